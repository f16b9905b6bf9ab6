"""The sets of images whose means are wanted, and how many photos of each people must judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from streetpanel.evaluation.pilot.beliefs import Belief
from streetpanel.evaluation.pilot.measured import Term
from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.sets.division import Division
from streetpanel.evaluation.sets.panel import panel_scores
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.set_means import MIN_JUDGED

_HALVINGS = 30
_AS_GOOD = 1.05  # in variance. For so small a gain, no photos are left out


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageSets:
    """Arrays are by image. Without `by`, all are in one set."""

    by: str | None = None
    names: Sequence[str]
    of_image: Ints
    """An index into `names`, or -1 for none."""
    paired: str | None = None
    place: Ints | None = None
    """If paired: from 0, or -1. A place has one photo in each of the two sets."""
    panel: Mapping[str, Predictors] = field(default_factory=dict)
    """By question, from `--prior`."""
    ids: pd.Index | None = None
    """By which that knows the images."""

    @cached_property
    def members(self) -> list[Ints]:
        """By set. If paired, in the order of the places."""
        order = np.arange(len(self.of_image)) if self.place is None else np.argsort(self.place)
        return [order[self.of_image[order] == at] for at in range(len(self.names))]

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(own) for own in self.members])

    @property
    def fewest(self) -> Ints:
        """By set: the judged photos that an interval needs."""
        return np.minimum(self.sizes, MIN_JUDGED)

    def scores(self, question: str, image: Ints, value: Floats, seed: int) -> Floats | None:
        """The panel's, as `score` makes them from these showings of images and their outcomes."""
        if question not in self.panel:
            return None
        sets = pd.Series(self.of_image * (self.place is None), self.ids, dtype="category")
        places = None if self.place is None else pd.Series(self.place + 1)
        rows = pd.DataFrame({"image": image, "value": value})
        return panel_scores(self.panel[question], rows, Division("", sets, places=places), seed)

    def terms(self, panel: Floats | None) -> list[Term]:
        """What a human pilot may show to explain the images' utilities."""
        found = [Term(self.of_image + 1)] if self.by else []
        if self.place is not None:
            found.append(Term(self.place + 1))
        if panel is not None:
            scores = self._within_sets(panel)
            found.append(Term(np.zeros_like(self.of_image), scores / (scores.std() or 1)))
        return found

    def variance_within(self, belief: Belief) -> float:
        """The variance of the utilities within sets, or if paired within places."""
        known = self._within_sets(np.resize(belief.mean[0], len(self.of_image)))
        if self.paired:
            known = (known[self.members[1]] - known[self.members[0]]) / np.sqrt(2)
        return float(known.var() + np.mean(belief.error**2))

    def allocated(self, showings: float, fewest_each: int, noise: float, at_least: int) -> Ints:
        """By set, the photos to judge so that the widest interval is as narrow as it can be.

        A survey shows all its photos equally often, so a small set that needs many answers a photo
        leaves few photos to the others. `noise` is an answer's variance, over `variance_within`.
        """
        sizes, fewest = self.sizes, self.fewest

        def variances(judged: Ints) -> Floats:
            return np.asarray((1 + noise * judged.sum() / showings) / judged - 1 / sizes)

        def of_total(total: float) -> Ints:
            each, low, high = 1 + noise * total / showings, 1e-12, 1e6
            for _ in range(_HALVINGS):
                variance = (low * high) ** 0.5
                judged = (each / (variance + 1 / sizes)).clip(fewest, sizes)
                low, high = (variance, high) if judged.sum() > total else (low, variance)
            return np.asarray(np.ceil(judged - 1e-3), np.int64)

        least = max(fewest.sum(), min(at_least, sizes.sum()))
        most = np.clip(showings / fewest_each, least, sizes.sum())
        tried = [of_total(total) for total in np.geomspace(most, least, 12)]
        widest = np.array([variances(judged).max() for judged in tried])
        return tried[np.argmax(widest <= _AS_GOOD * widest.min())]

    def drawn(self, judged: Ints, random: np.random.Generator) -> Ints:
        """So many images of each set, at random, as the intervals assume. Pairs stay together."""
        picks = [random.permutation(size)[:n] for size, n in zip(self.sizes, judged, strict=True)]
        picks = picks if self.place is None else [picks[0]] * 2
        return np.sort(np.concatenate([a[b] for a, b in zip(self.members, picks, strict=True)]))

    def _within_sets(self, values: Floats) -> Floats:
        """Less their set's mean. A missing one becomes 0."""
        own, known = self.of_image + 1, np.isfinite(values)
        sums = np.bincount(own, np.where(known, values, 0))
        return np.where(known, values - (sums / np.bincount(own, known).clip(1))[own], 0)
