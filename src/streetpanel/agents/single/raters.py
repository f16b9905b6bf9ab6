"""A panel's answers on a rating scale that was fitted to people's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from streetpanel.agents.people_parameters import RatingScale
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.rating_model import chances, stretched

_USUAL_SD, _RARE = 1.2, 0.05


@dataclass(frozen=True, eq=False)
class Raters:
    """Methods take people's indices, and the utilities that they are expected to see."""

    scale: RatingScale
    level: Floats  # by person, as is the stretch of their cuts
    stretch: Floats
    unknown: Floats  # the variance that their groups would add, where those are not known
    error: float  # of a utility

    def chances(self, person: int, utility: Floats, error: float) -> Floats:
        """(images, points), for a real person with this persona, if utilities have this error."""
        mean, sd = (
            self._mean(person, utility),
            np.sqrt(1 + self.unknown[person] + (self.scale.slope * error) ** 2),
        )
        return chances(stretched(np.array(self.scale.cuts), self.stretch[person]), mean, sd)

    def points(self, person: Ints, utility: Floats, leniency: Floats, uniform: Floats) -> Ints:
        """`leniency` is a standard normal for each rater. The model's error adds to the noise."""
        scale, cuts = self.scale, np.array(self.scale.cuts)
        noise = np.sqrt(1 - scale.leniency_sd**2 + (scale.slope * self.error) ** 2)
        seen = (
            self._mean(person, utility)
            + np.sqrt(scale.leniency_sd**2 + self.unknown[person]) * leniency
            + noise * ndtri(uniform)
        )
        unstretched = cuts.mean() + (seen - cuts.mean()) / np.exp(self.stretch[person])
        return np.asarray(np.searchsorted(cuts, unstretched))

    def _mean(self, person: Ints | int, utility: Floats) -> Floats:
        return np.asarray(self.scale.slope * utility + self.level[person])


def is_same(scale: RatingScale, asked: Sequence[float]) -> bool:
    """People may have left out an end of it, if few gave the answer beside that end."""
    shares = chances(np.array(scale.cuts), 0, _USUAL_SD)[[0, -1]]
    ends = np.equal([scale.points[0], scale.points[-1]], [asked[0], asked[-1]]) | (shares < _RARE)
    return bool(np.isin(scale.points, asked).all() and ends.all())


def places_on(scale: RatingScale, asked: Sequence[float]) -> Ints:
    """For each of people's points, its place among those of a study's question.

    That is the same rating on the same scale, and else the same part of the way up.
    """
    points = np.array(scale.points)
    if is_same(scale, asked):
        return np.searchsorted(asked, points)
    if len(points) == len(asked):
        return np.arange(len(points))
    return np.asarray(np.round((points - points[0]) / np.ptp(points) * (len(asked) - 1)), np.int64)
