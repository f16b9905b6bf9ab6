"""Where images, addresses and points of interest are, from tables, map files or photos."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.datasets.cells import check_cells
from streetpanel.datasets.columns.names import NAMES, by_spelling, first_of
from streetpanel.datasets.geo.degrees import (
    coordinate_columns,
    coordinates,
    read_as_written,
    without_coordinates,
)
from streetpanel.datasets.geo.map_files import (
    MAP_SUFFIXES,
    POINT_KEYS,
    is_osm,
    read_features,
    read_tagged,
)
from streetpanel.datasets.images import KEYS, id_column
from streetpanel.datasets.spellings import image_ids, plain_ids
from streetpanel.datasets.tables import described, row_numbers, say_taken, say_unused
from streetpanel.errors import StreetpanelError
from streetpanel.messages import progress, warn
from streetpanel.places.coordinates import in_space
from streetpanel.text import folded

_KINDS = (*NAMES["kind"], *map(folded, POINT_KEYS))
_SAME_PLACE_METRES = 2


class NoCoordinates(StreetpanelError):
    """A table has no columns for them."""


def read_locations(
    source: Path | pd.DataFrame,
    images: Collection[str] | None = None,
    crs: str | None = None,
    *,
    only_use: bool = False,
) -> pd.DataFrame:
    """`image, lat, lon` from a table, a map file or the EXIF of a folder of photos.

    Only images that have a location get a row and, if `images` is given, only those.
    If this is the table's `only_use`, its other columns are named as unused.
    """
    place = described(source)
    if isinstance(source, Path) and source.is_dir():
        from streetpanel.places.photos import find_photos  # decoders are slow to import

        paths = {str(path): path for path in find_photos([source]).values()}
        ids = image_ids(list(paths), () if images is None else images)
        wanted = set(ids.values() if images is None else images)
        named = {ids[name]: path for name, path in paths.items() if ids[name] in wanted}
        if not named:
            example = f", such as '{min(wanted)}'" if wanted else ""
            raise StreetpanelError(
                f"{place} has none of the images{example}. "
                "An image's id is its file's name without the extension."
            )
        return photo_locations(named)
    table, found = _placed(source, KEYS, crs)
    found.insert(0, "image", ids := id_column(without_coordinates(table), images, place))
    if only_use:
        say_unused(place, list(table.columns.drop([ids.name, *coordinate_columns(table)])))
    found = found[found["image"] != ""].dropna()
    if images is not None:
        found = found[found["image"].isin(images)]
    first = found.groupby("image")[["lat", "lon"]].transform("first")
    agrees = np.linalg.norm(in_space(found) - in_space(first), axis=1) <= _SAME_PLACE_METRES
    remedy = "An earlier line puts that image somewhere else. Give each image one location."
    check_cells(pd.Series(agrees, found.index), found["image"], place, remedy)
    return found.drop_duplicates("image", ignore_index=True)


def photo_locations(paths: dict[str, Path]) -> pd.DataFrame:
    """`image, lat, lon` of the photos whose EXIF has a position."""
    from streetpanel.places.image_files import exif_location

    rows = []
    with progress("Locations", len(paths)) as advance:
        for image, path in paths.items():
            if position := exif_location(path):
                rows.append((image, *position))
            advance(1)
    types = {"image": "str", "lat": float, "lon": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def read_addresses(source: Path | pd.DataFrame, crs: str | None = None) -> pd.DataFrame:
    """`address, lat, lon` for every row, located or not. Without ids, rows are counted from 1."""
    table, found = _placed(source, NAMES["address"], crs)
    if found["lat"].isna().all():
        raise StreetpanelError(f"{described(source)} has no row with a location. Fill some in.")
    key = first_of(NAMES["address"], by_spelling(table))
    if key is None:
        key = next(iter(without_coordinates(table)), None)
        key = key if key and table[key].is_unique else None
    say_taken(described(source), {"address": key} if key else {})
    numbered = row_numbers(table)
    found.insert(0, "address", plain_ids(table[key]) if key else numbered)
    return found.reset_index(drop=True)


def read_points(path: Path | pd.DataFrame, crs: str | None = None) -> pd.DataFrame:
    """`lat, lon, kind` from a table, a map file or an OpenStreetMap extract.

    In an extract, the kind is the amenity (`cafe`) or else the key (`shop`, `leisure` ...).
    """
    if isinstance(path, Path) and is_osm(path):
        tagged = read_tagged(path, dict.fromkeys(POINT_KEYS, True))
        inside = tagged.geometry.representative_point()
        keys = tagged[list(POINT_KEYS)].notna().idxmax(axis=1)
        kind = tagged["amenity"].fillna(keys).astype("str")
        return pd.DataFrame({"lat": inside.y, "lon": inside.x, "kind": kind})
    table, found = _placed(path, _KINDS, crs)
    names = by_spelling(table)
    kinds = [table[names[kind]].str.strip() for kind in _KINDS if kind in names]
    say_taken(described(path), {"kind": ", or else ".join(str(k.name) for k in kinds) or "kind"})
    found["kind"] = "" if kinds else "point"
    for kind in kinds:
        found["kind"] = found["kind"].mask(found["kind"] == "", kind)
    whole = found["lat"].notna() & (found["kind"] != "")
    if not whole.any():
        raise StreetpanelError(
            f"{described(path)} has no row with a location and a kind. Add some."
        )
    if not whole.all():
        warn(f"{described(path)}: left out {(~whole).sum():,} rows without a location or a kind.")
    return found[whole].reset_index(drop=True)


def _placed(
    source: Path | pd.DataFrame, keys: Sequence[str], crs: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's text, and the `lat, lon` of its rows."""
    place = described(source)
    is_map_file = isinstance(source, Path) and source.suffix.lower() in MAP_SUFFIXES
    if is_map_file or (getattr(source, "crs", None) is not None and hasattr(source, "to_crs")):
        source, crs = read_features(source, crs), None
    table = read_as_written(source, ["image", *keys])
    if (found := coordinates(table, place, crs)) is None:
        raise NoCoordinates(
            f"{place} has no coordinates. Name their columns 'lat' and 'lon', or 'x' and 'y'. "
            "Street addresses must be geocoded first."
        )
    return table, found
