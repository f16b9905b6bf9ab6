"""What is known of images: from a table, a folder of photos, or the vote file itself."""

import os
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from streetpanel.datasets.cells import check_cells, flags, floats
from streetpanel.datasets.columns.names import NAMES, first_of
from streetpanel.datasets.columns.sheet import Sheet
from streetpanel.datasets.participants import merged, tidied, typed
from streetpanel.datasets.spellings import image_ids, plain_ids
from streetpanel.datasets.tables import described, read_cells, read_table, say_taken, under_header
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.text import folded

_FACTS = {
    "city": ("city", "placename"),
    "country": ("country",),
    "lat": NAMES["lat"],
    "lon": NAMES["lon"],
}
_TEXTS = ("city", "country", "path", "sha256")

KEYS = (*NAMES["image"], "filenamekey", "panoid", "id", "path", "name")
_FOLDERS_AND_ENDING = r"(?i)^.*[/\\]|\.(jpe?g|png|webp|heic|tiff?)$"


def read_images(source: Path | pd.DataFrame, labels: Collection[str] = ()) -> pd.DataFrame:
    """`image`, then the table's other columns, or for a folder `path` and perhaps `city`.

    Columns whose folded names are in `labels` keep their decimals as they were written.
    """
    if isinstance(source, Path) and source.is_dir():
        return _in_folder(source)
    place, keys = described(source), [*NAMES["image"], "id", "path", "name"]
    table = read_table(source, ["image", *_FACTS, *_TEXTS, *keys])
    if (key := first_of(keys, {name: name for name in table})) is None:
        raise StreetpanelError(f"{place} has no column of ids. Name that column 'image'.")
    say_taken(place, {"image": key})
    written = plain_ids(table[key])
    if "path" in table and key != "path" and typed(table["path"]).dtype.kind in "if":
        table = table.rename(columns={"path": "path_share"})  # a class of segmentation models
    images = _typed(table if key == "path" else table.drop(columns=key))
    for name in images.select_dtypes(float):
        if folded(name) in labels:
            images[name] = tidied(table[name]).where(images[name].notna())
    images.insert(0, "image", written.map(image_ids(written.unique().tolist())).astype("str"))
    images = images[written != ""].drop_duplicates()
    check_cells(~images["image"].duplicated(), images["image"], place, "Give each image one row.")
    if "path" in images:
        folder = source.parent if isinstance(source, Path) else Path()
        paths = images["path"].map(lambda path: folder / path, na_action="ignore")
        images["path"] = path_column(paths)
    return images.reset_index(drop=True)


def path_column(paths: pd.Series) -> pd.Series:
    """Plain objects, since a file's name need not be the valid text that pandas' `str` wants."""
    absolute = [None if pd.isna(path) else os.path.abspath(path) for path in paths]  # noqa: PTH100
    return pd.Series(absolute, index=paths.index, dtype=object)


def _in_folder(folder: Path) -> pd.DataFrame:
    from streetpanel.places.photos import find_photos

    if not (photos := find_photos([folder])):
        raise StreetpanelError(
            f"{folder} has no photos. Give a folder of photos, or a table of them."
        )
    paths = pd.Series(list(photos.values()))
    images = pd.DataFrame({"image": list(photos), "path": path_column(paths)})
    top = Path(os.path.commonpath(list(paths)))
    below = [path.relative_to(top).parts[:-1] for path in paths]
    cities = [os.fsencode(parts[0]).decode(errors="replace") if parts else None for parts in below]
    return images.assign(city=cities) if len(set(cities) - {None}) > 1 else images


def with_images(images: pd.DataFrame, further: pd.DataFrame) -> pd.DataFrame:
    """`images`, with what `read_images` gave, which goes first."""
    absent = images["image"][~images["image"].isin(further["image"])]
    if len(absent) and len(absent) == len(images):
        raise StreetpanelError(
            f"--images has none of the images that were judged, such as '{absent.iloc[0]}'. "
            "An image's id is its file's name without the extension."
        )
    if len(absent):
        warn(f"--images lacks {len(absent):,} of the images, such as '{absent.iloc[0]}'.")
    if "unusual" in further:
        marked = flags(further["unusual"].astype("str").fillna(""), "--images")
        further = further.assign(unusual=marked.astype("boolean"))
    return merged(images, further.set_index("image"), "image")


def images_in_votes(sheet: Sheet, votes: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    """Each image, with what columns such as `left_city` or Place Pulse's `lat_left` say of it."""
    # Drawn at random, the sides are no longer those that such columns describe.
    names = sheet.unread() if "left" in sheet else {}
    sides = []
    for side in ("left", "right"):
        first = kept & ~votes[side].where(kept).duplicated()
        columns = {"image": votes[side][first]}
        for fact, words in _FACTS.items():
            if name := first_of((s for w in words for s in (side + w, w + side)), names):
                columns[fact] = sheet.take(name)[first]
        sides.append(pd.DataFrame(columns))
    both = pd.concat(sides, ignore_index=True, join="inner")
    both = both.drop_duplicates("image", ignore_index=True)
    return _typed(both.drop(columns="image")).assign(image=both["image"])[list(both)]


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    columns = {name: tidied(column) for name, column in table.items()}
    return pd.DataFrame(
        {
            name: column.mask(column == "") if name in _TEXTS else typed(column)
            for name, column in columns.items()
        },
        index=table.index,
    )


def read_features(source: Path | pd.DataFrame) -> pd.DataFrame:
    """As `read_table`, with any header. A data frame may have its ids in the index."""
    if isinstance(source, pd.DataFrame) and source.index.name is None:
        source = source.reset_index(drop=source.index.dtype.kind in "iu")
    return under_header(read_cells(source, KEYS), described(source), ())


def id_column(table: pd.DataFrame, images: Collection[str] | None, place: str) -> pd.Series:
    """Each row's image, under the name of the column that gave it.

    That is the column that names most of `images`, or without them one with a usual name.
    """
    spellings = {folded(name): name for name in reversed(table.columns)}
    if "path" in spellings and floats(table[spellings["path"]]).notna().any():
        del spellings["path"]  # a class of segmentation models
    named = first_of(KEYS, spellings)
    key = named if images is None else _naming_most(table, images, named, place)
    if key is None:
        raise StreetpanelError(f"{place} has no column of ids. Name that column 'image'.")
    say_taken(place, {"image": key})
    written = plain_ids(table[key])
    ids = image_ids(written.unique().tolist(), () if images is None else images)
    return written.map(ids).astype("str")


def _naming_most(
    table: pd.DataFrame, images: Collection[str], named: str | None, place: str
) -> str:
    def bare(cells: pd.Series) -> pd.Series:
        return plain_ids(cells).str.replace(_FOLDERS_AND_ENDING, "", regex=True)

    wanted = pd.Index(bare(pd.Series(list(images), dtype="str")).unique())

    def shared(name: str) -> int:
        return int((wanted.get_indexer(bare(table[name].drop_duplicates()).unique()) >= 0).sum())

    if named and folded(named) not in ("id", "name", "path") and shared(named):
        return named
    counts = {name: shared(name) for name in table}
    if not (most := max(counts.values(), default=0)):
        raise StreetpanelError(
            f"{place} names none of the images, such as '{next(iter(images), '')}'. Give a table "
            "that uses the same ids."
        )
    # Where ids are numbers, a column that merely counts the rows matches about as well.
    best, *close = (name for name, count in counts.items() if count > 0.9 * most)
    for other in close:
        if (bare(table[other]) != bare(table[best])).any():
            raise StreetpanelError(
                f"{place} has two columns that could name the images, '{best}' and '{other}'. "
                "Rename the right one to 'image'."
            )
    return str(best)
