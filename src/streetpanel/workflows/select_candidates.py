"""The images that `select` chooses from, and why each one left the running."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from PIL import Image

from streetpanel.datasets.conditions import Conditions, column_named, first_unmet
from streetpanel.datasets.elements import (
    COMPLEXITY,
    NO_COMPLEXITY,
    read_elements,
    share_columns,
    visual_complexity,
)
from streetpanel.datasets.geo.locations import NoCoordinates, photo_locations, read_locations
from streetpanel.datasets.images import read_images
from streetpanel.datasets.participants import merged
from streetpanel.datasets.spellings import commonest_spellings, image_ids
from streetpanel.datasets.tables import described
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.messages import warn
from streetpanel.places.near_duplicates import originals, signature
from streetpanel.places.photos import Rendition, sift
from streetpanel.places.sampling import (
    ROUGH_PARTS,
    rough_shares,
    spaced_out,
)
from streetpanel.text import folded

Table: TypeAlias = Path | pd.DataFrame
_GLANCE = Rendition(96, 90, Image.Resampling.BOX)
_UNREADABLE_NAMED = 10
_LEAST_CONTRAST = 0.1  # of the median photo's: a lens cap or a bare wall has less


class Candidates:
    def __init__(self, source: Table, tables: Sequence[Table]) -> None:
        self.left = read_images(source).set_index("image").sort_index()
        """What is known of each image that is still in the running, by id."""
        if self.left.index.empty:
            raise StreetpanelError(f"{described(source)} lists no images. Give one that does.")
        self.elements = pd.DataFrame()
        """By id, those that were given."""
        self._rough: pd.DataFrame | None = None
        self._dropped: list[pd.DataFrame] = []
        for table in tables:
            self._join(table)
        self.left = self.left.rename(columns={"cluster": "given_cluster"})

    def drop(self, reason: str, details: pd.Series) -> None:
        """`details` is indexed by image."""
        rows = pd.DataFrame({"reason": reason, "detail": details.astype("str")})
        self._dropped.append(rows.rename_axis("image").reset_index())
        if len(details) == len(self.left):
            raise StreetpanelError(
                f"No image is left: the last {len(details):,} are '{reason}', such as "
                f"{details.index[0]} ({details.iloc[0]}). Loosen the filters, or check the input."
            )
        self.left = self.left[~self.left.index.isin(details.index)]

    def drop_all(self, reason: str, which: pd.Series | np.ndarray, detail: str = "") -> None:
        self.drop(reason, pd.Series(detail, self.left.index[which], dtype="str"))

    def dropped(self) -> pd.DataFrame:
        table = pd.concat(self._dropped, ignore_index=True).astype("str")
        return table.assign(detail=table["detail"].mask(table["detail"] == ""))

    def _join(self, source: Table) -> None:
        table = read_images(source).drop(
            columns=["path"] if "path" in self.left else [], errors="ignore"
        )
        ids = table["image"].map(image_ids(table["image"].tolist(), self.left.index.tolist()))
        table = table.drop(columns="image").set_axis(pd.Index(ids, dtype="str"))
        if not (listed := self.left.index.isin(table.index)).any():
            raise StreetpanelError(
                f"{described(source)} has none of the images, such as '{self.left.index[0]}'. "
                "An image's id is its file's name without the extension."
            )
        if unused := len(table) - listed.sum():
            warn(f"{described(source)}: {unused:,} rows are of other images, and are left out.")
        self.drop_all("not in the table", ~listed, described(source))
        self.left = merged(self.left.reset_index(), table, "image").set_index("image")

    def group_column(self, balance: str | None) -> str | None:
        """The one to sample evenly by. Its labels get one spelling each."""
        if balance == "none" or (balance is None and "city" not in self.left):
            return None
        name = column_named(balance or "city", self.left, "--balance")
        if not pd.api.types.is_numeric_dtype(self.left[name]):
            self.left[name] = commonest_spellings(self.left[name].dropna().astype("str"))
        return name

    def add_elements(self, source: Table) -> None:
        self.elements = values = read_elements(source, self.left.index.tolist())
        shares = share_columns(values)
        whole = values[shares or list(values)].dropna().index
        detail = f"{described(source)} has no row, or an empty cell"
        self.drop_all("no elements", ~self.left.index.isin(whole), detail)
        if shares and COMPLEXITY not in self.left:
            self.left = self.left.assign(**{COMPLEXITY: visual_complexity(values[shares]).round(6)})

    def drop_unmet(self, keep: Conditions | None) -> None:
        further = self.elements.drop(columns=self.left.columns, errors="ignore")
        self.drop("filtered out", first_unmet(self.left.join(further), keep))

    def drop_simple(self, least: Mapping[str, float], group: str | None) -> None:
        """`least` is by group, with "" for all the others."""
        if COMPLEXITY not in self.left:
            raise StreetpanelError(
                "--min-complexity needs area shares. Give --elements the output of `streetpanel "
                f"elements`, or --table a column '{COMPLEXITY}'."
            )
        if not pd.api.types.is_numeric_dtype(self.left[COMPLEXITY]):
            raise StreetpanelError(f"The column '{COMPLEXITY}' holds text. Give numbers only.")
        floor = pd.Series(least.get("", 0), self.left.index, dtype=float)
        groups = self.left[group].dropna().astype("str") if group else pd.Series([], dtype="str")
        for name in filter(None, least):
            if (own := groups.index[groups.map(folded) == folded(name)]).empty:
                remedy = (
                    suggest(name, groups.unique()) if group else "Name a column with --balance."
                )
                raise StreetpanelError(f"--min-complexity: no image is of '{name}'. {remedy}")
            floor[own] = least[name]
        found = self.left[COMPLEXITY].astype(float)
        self.drop_all("no complexity", found.isna(), NO_COMPLEXITY)
        self.drop("too simple", found[found < floor].map("visual complexity is {:.3f}".format))

    def look(self, keep_alike: bool) -> None:
        """Drop unreadable, featureless and repeated photos."""
        self.drop_all("no photo", self.left["path"].isna())
        unreadable, copies, first_with = (dict[str, str]() for _ in range(3))
        signatures, rough, contrasts = [], [], []
        for image, photo in sift(self.left["path"].map(Path).to_dict(), _GLANCE, "Photos"):
            if isinstance(photo, str):
                if len(unreadable) < _UNREADABLE_NAMED:
                    warn(f"Skipped {photo}")
                unreadable[image] = photo
            elif (first := first_with.setdefault(photo.sha256, image)) != image:
                copies[image] = f"of {first}"
            else:
                views = [view.picture() for view in photo.views]
                signatures.append(signature(views[0] if len(views) == 1 else photo.picture()))
                rough.append(np.mean([rough_shares(view) for view in views], axis=0))
                contrasts.append(np.mean([np.std(np.asarray(view.convert("L"))) for view in views]))
        self.drop("unreadable", pd.Series(unreadable, dtype=object).map(_printable))
        self.drop("copy", pd.Series(copies, dtype="str"))
        self._rough = pd.DataFrame(np.stack(rough), self.left.index, ROUGH_PARTS)
        is_bare = np.array(contrasts) < _LEAST_CONTRAST * np.median(contrasts)
        self.drop_all("featureless", is_bare)
        if not keep_alike:
            self._drop_repeats("near-duplicate", "of ", originals(np.stack(signatures)[~is_bare]))

    def thin(self, metres: float, rng: np.random.Generator) -> None:
        """Until no two are within `metres`."""
        places = _places(self.left)
        self.drop_all("no location", ~self.left.index.isin(places.index))
        keepers = spaced_out(places.loc[self.left.index], metres, rng)
        self._drop_repeats("too close", f"within {metres:g} m of ", keepers)

    def composition(self) -> tuple[pd.DataFrame, str]:
        """What the images that are left can be clustered by, and which kind of figures that is."""
        images = self.left.index
        if not self.elements.empty:
            if shares := share_columns(self.elements):
                return self.elements.loc[images, shares], "shares"
            # So that the step from 20 to 25 cars does not outweigh that from no bus to one.
            return np.arcsinh(self.elements.loc[images]), "counts"
        if self._rough is not None:
            return self._rough.loc[images], "pixels"
        return pd.DataFrame(index=images), "nothing"

    def _drop_repeats(self, reason: str, relation: str, original: np.ndarray) -> None:
        ids = self.left.index
        details = pd.Series(relation + ids[original], ids)
        self.drop(reason, details[original != np.arange(len(ids))])


def _places(images: pd.DataFrame) -> pd.DataFrame:
    try:
        places = read_locations(images.drop(columns="path", errors="ignore").reset_index())
    except NoCoordinates:
        places = photo_locations(images["path"].map(Path).to_dict() if "path" in images else {})
    if places.empty:
        raise StreetpanelError(
            "--apart needs locations, and no image has one. Give --table columns 'lat' and 'lon'."
        )
    return places.set_index("image")


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
