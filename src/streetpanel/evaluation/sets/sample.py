"""Showings, arranged as `set_means` takes them: by photo and group, or by place and phase."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetpanel.core.responses import ALL
from streetpanel.errors import some_of
from streetpanel.evaluation.sets.division import Division
from streetpanel.evaluation.subgroups.groupings import NESTED
from streetpanel.messages import warn
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.set_means import SetMeans, set_means
from streetpanel.scoring.two_way import cross_products


@dataclass(frozen=True)
class Sample:
    rows: pd.DataFrame
    """Those of `showings`, with the `unit` (a photo or a place) and the `mean` that each is of."""
    sets: Ints
    """By unit."""
    panel: Floats | None
    """A row for each group or phase, and a column for each unit."""
    names: Sequence[str]
    photos: Ints
    family: Ints
    """By mean: its name, its photos, judged or not, and its group of people."""
    paired: bool = False
    has_gaps: bool = False
    """Whether a judged place has photos that nobody judged. Its mean is then not fully known."""

    def fitted(
        self, with_panel: bool, span: float | None, clusters: Ints | None = None
    ) -> SetMeans:
        """`clusters` stand in for people."""
        rows, count = self.rows, self.sets.max() + 1
        return set_means(
            rows["unit"].to_numpy(),
            rows["person"].to_numpy() if clusters is None else clusters,
            rows["value"].to_numpy(float),
            self.sets,
            self.panel if with_panel else None,
            weights=rows["weight"].to_numpy(),
            group=rows["mean"].to_numpy() // count,
            paired=self.paired,
            photo=rows["image"].to_numpy() if self.paired else None,
            span=span,
        )

    def counts(self, first: Ints, second: Ints) -> dict[str, Ints]:
        """What each mean rests on, or two means together. A `second` of -1 is none."""
        found = {"photos": self.photos[first]}
        sets = self.sets.max() + 1
        other_photos = (second >= 0) & (self.paired | (first % sets != second % sets))
        found["photos"] += self.photos[second] * other_photos
        for name, column in (("judged", "image"), ("answers", "answer"), ("people", "person")):
            own, mean = self.rows[[column, "mean"]].drop_duplicates().to_numpy().T
            shared = cross_products(own, mean, np.ones(len(own)), len(self.names)).astype(np.int64)
            further = (shared[second, second] - shared[first, second]) * (second >= 0)
            found[name] = shared[first, first] + further
        return found


def samples(
    rows: pd.DataFrame, division: Division, panel: Floats | None, question: str
) -> Iterator[Sample]:
    """One, or for pairs one for each group of people."""
    rows = rows.assign(group=rows["group"].cat.remove_unused_categories())
    if division.places is not None:
        for group, own in rows.groupby("group", observed=True):
            yield from _of_pairs(own, division, panel, str(group), question)
        return
    sets, groups = division.sets.cat, rows["group"].cat
    own_set, count = sets.codes.to_numpy(np.int64), len(sets.categories)
    mean = groups.codes.to_numpy(np.int64) * count + own_set[rows["image"]]
    yield Sample(
        rows.assign(unit=rows["image"], mean=mean),
        own_set,
        panel,
        names=[name_of(each, group) for group in groups.categories for each in sets.categories],
        photos=np.tile(np.bincount(own_set), len(groups.categories)),
        family=np.repeat(np.arange(len(groups.categories)), count),
    )


def name_of(*parts: str) -> str:
    return NESTED.join(part for part in parts if part not in ("", ALL)) or ALL


def _of_pairs(
    rows: pd.DataFrame, division: Division, panel: Floats | None, group: str, question: str
) -> Iterator[Sample]:
    assert division.places is not None
    assert division.phases is not None
    sets, phases = division.sets.cat, division.phases.cat
    place, count = division.places.to_numpy(), len(sets.categories)
    own_set, phase = sets.codes.to_numpy(np.int64), phases.codes.to_numpy(np.int64)
    places = place.max() + 1
    side = phase * places + place
    answers = np.bincount(rows["image"], minlength=len(place))
    judged = np.bincount(side, answers > 0).reshape(2, places)
    whole = np.asarray(judged.all(axis=0))
    if halves := np.flatnonzero(judged.any(axis=0) & ~whole).tolist():
        warn(
            f"{name_of(question, group)}: {len(halves):,} places were judged in one phase only, "
            f"and are left out: {some_of([division.place_names[at] for at in halves])}."
        )
    if (rows := rows[whole[place[rows["image"]]]]).empty:
        return
    image = rows["image"].to_numpy()
    if panel is not None:
        panel = pd.Series(panel).groupby(side).mean().to_numpy().reshape(2, places)
    mean = phase * count + own_set
    yield Sample(
        rows.assign(unit=place[image], mean=mean[image]),
        own_set[np.unique(place, return_index=True)[1]],
        panel,
        names=[
            name_of(each, when, group) for when in phases.categories for each in sets.categories
        ],
        photos=np.bincount(mean),
        family=np.zeros(2 * count, np.int64),
        paired=True,
        has_gaps=bool((whole[place] & (answers == 0)).any()),
    )
