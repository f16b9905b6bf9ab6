"""Does one group rate the same images higher than another?

The levels are the groups' effects in a regression with an effect for each image, with errors
clustered by person (Liang and Zeger 1986). Wald's statistic is worked out anew in each shuffle, so
that groups may differ in size, in variance and in the images that they rated (Chung and Romano
2013).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from streetpanel.core.ballots import Ratings
from streetpanel.evaluation.subgroups.shuffling import (
    Members,
    exchangeable,
    renumbered,
    shuffle_test,
)
from streetpanel.evaluation.welch import Means, Significance
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import means_by

# A small group that is unanimous would seem to be known exactly. It gets the noise of this many
# more people.
_PRIOR_PEOPLE = 0.5
_SWEEPS = 10
_DENSE_FROM = 0.05


def level_test(
    ratings: Ratings,
    group: Ints,
    *,
    strata: Ints | None = None,
    shuffles: int = 1000,
    seed: int = 0,
) -> Significance:
    """`group` (-1 for none) and `strata` are by person."""
    return Levels(ratings, group, strata).test(shuffles, seed)


def likeness(person: Ints, residual: Floats) -> float:
    """The correlation of two residuals of one person."""
    count, total, squares = np.bincount(person), np.bincount(person, residual), residual @ residual
    expected = squares / len(residual) * (count @ (count - 1))
    return float(np.clip((total @ total - squares) / max(expected, 1e-300), 0, 1))


class _Fit(NamedTuple):
    """The first axis is the shuffle, and the last the group."""

    score: Floats
    information: Floats
    effect: Floats
    by_person: Floats
    """Each person's part of the score, at the fitted effects."""
    prior: Floats
    """What `_PRIOR_PEOPLE` add to the score's covariance."""


class Levels:
    """`group`, `strata` and `owner` are by unit, as in `shuffle_test`, and `ratings.person` is one.

    Each unit's ratings are discounted as far as they repeat each other. `span` is the most that
    two groups can differ.
    """

    def __init__(
        self,
        ratings: Ratings,
        group: Ints,
        strata: Ints | None = None,
        owner: Ints | None = None,
        span: float = math.inf,
    ) -> None:
        self._span = span
        ratings = ratings[group[ratings.person] >= 0]
        groups = len(np.unique(group[ratings.person]))
        met = np.unique(ratings.image * len(group) + ratings.person) // len(group)
        ratings = ratings[np.bincount(met)[ratings.image] > 1]
        units, self._unit = np.unique(ratings.person, return_inverse=True)
        self._image, self._value = renumbered(ratings.image), ratings.rating
        self._group = renumbered(group[units])
        self._owner = renumbered(units if owner is None else owner[units])
        self._strata = np.zeros_like(units) if strata is None else renumbered(strata[units])
        self.reason = self._obstacle(groups)
        if not self.reason:
            alike = likeness(self._unit, self._value - means_by(self._image, self._value))
            self._weight = (1 / (1 + (np.bincount(self._unit) - 1) * alike))[self._unit]

    def _obstacle(self, groups: int) -> str | None:
        if groups < 2:
            return "fewer than two groups gave ratings"
        if len(self._value) and np.ptp(self._value) < 1e-9:
            return "all ratings are the same"
        if len(self._value) and np.ptp(self._value - means_by(self._image, self._value)) < 1e-9:
            return "everyone gave each image the same rating"
        if len(np.unique(self._group)) == groups:
            rated = csr_array((np.ones(len(self._unit)), (self._group[self._unit], self._image)))
            shared = (rated @ rated.T).toarray()
            if np.linalg.matrix_rank(np.diag(shared.sum(axis=0)) - shared) == groups - 1:
                return None
        return "the groups rated different images, so like cannot be compared with like"

    def test(self, shuffles: int, seed: int) -> Significance:
        if self.reason:
            return Significance(reason=self.reason)
        strata = exchangeable(self._strata, self._owner)
        regression = _Regression(self, strata)
        if regression.noise < 1e-18:
            return Significance(reason="people of one country gave each image the same rating")

        def statistic(members: Members) -> Floats:
            fit = regression(members)
            covariance = fit.by_person.mT @ fit.by_person + fit.prior
            return np.asarray((fit.score * _solve(covariance, fit.score)).sum(axis=1))

        rows = 4 * max(len(strata), int(self._image.max()))
        return shuffle_test(
            statistic,
            self._group,
            strata,
            shuffles=shuffles,
            seed=seed,
            rows=rows,
            owner=self._owner,
        )

    def means(self) -> Means:
        """Each group's mean, had all rated the same images and been spread over the strata alike.

        For data on which the test is defined.
        """
        group, regression = self._group, _Regression(self, self._strata)
        members = group[:, None, None] == np.arange(group.max() + 1)[:, None]
        fit = _Fit(*(each[0] for each in regression(members)))
        size = np.bincount(group, regression.size)
        share = size / size.sum()
        # From the score to the departures from everyone's mean.
        slopes = np.linalg.pinv(fit.information, 1e-9, hermitian=True)
        slopes -= (slopes @ share)[:, None]
        effect = fit.effect - share @ fit.effect
        left = regression.total - regression.size * effect[group]
        people = size**2 / np.bincount(group, regression.size**2)
        left *= np.sqrt(people / np.maximum(people - 1, 1))[group]
        influence = fit.by_person @ slopes + np.bincount(self._owner, left)[:, None] / size.sum()
        covariance = regression.excess * influence.T @ influence + slopes.T @ fit.prior @ slopes
        level = np.average(self._value, weights=self._weight) + effect
        variance = np.diag(covariance)
        df = np.maximum(people - 1, 1)
        return Means(level, variance, df, self._span, covariance - np.diag(variance))


class _Regression:
    """Of the ratings on the groups, with images and strata partialled out, for many shuffles."""

    def __init__(self, levels: Levels, strata: Ints) -> None:
        unit, image, weight, owner = levels._unit, levels._image, levels._weight, levels._owner
        residual = levels._value - means_by(image, levels._value, weight)
        for _ in range(_SWEEPS if strata.any() else 0):
            residual -= means_by(strata[unit], residual, weight)
            residual -= means_by(image, residual, weight)
        self.size, self.total = np.bincount(unit, weight), np.bincount(unit, weight * residual)
        self._of_image, self._strata = np.bincount(image, weight), strata
        units = np.arange(len(strata))
        in_stratum = self.size / np.bincount(strata, self.size)[strata]
        self._stratum_means = csr_array((in_stratum, (strata, units)))
        self._people = csr_array((np.ones(len(units)), (owner, units)))

        # Where an image has few ratings, its mean follows each of them. So residuals are taken
        # from the other people's mean, unless the person is compared with themself on that image.
        own, whole = (renumbered(image * len(units) + each) for each in (unit, owner[unit]))
        mine = np.bincount(own, weight)[own]
        alone = np.isclose(mine, np.bincount(whole, weight)[whole])
        leverage = np.where(alone, mine / self._of_image[image], 0)
        raised = weight / (1 - leverage)
        squares, totals = (raised * residual) ** 2, np.bincount(unit, raised * residual)
        self.excess = max(1 - leverage @ squares / (totals @ totals + 1e-300), 0.5)
        """That adds the noise of the others' mean, which this factor on a variance takes out."""
        self.noise = float(np.mean(residual**2)) * (1 - likeness(unit, residual) / 1.01)
        self._unit_noise = self.noise * np.bincount(unit, weight**2) / self.size**2

        def by_image(values: Floats) -> csr_array | Floats:
            table = csr_array((values, (unit, image)))
            return table.toarray() if table.nnz > _DENSE_FROM * np.prod(table.shape) else table

        self._weights, self._raised = by_image(weight), by_image(raised)
        self._residuals = by_image(raised * residual)
        self._raised_size, self._raised_total = np.bincount(unit, raised), totals

    def __call__(self, members: Members) -> _Fit:
        """Until the end, arrays are units or images, by groups, by shuffles."""
        inside = members.astype(float)
        own = inside - _times(self._stratum_means, inside)[self._strata]
        usual = _times(self._weights.T, own) / self._of_image[:, None, None]
        exposure = self.size[:, None, None] * own - _times(self._weights, usual)
        information = _by_shuffle(own).mT @ _by_shuffle(exposure)
        score = np.einsum("u,ugs->sg", self.total, own)
        effect = _solve(information, score)

        of_unit, of_image = (np.einsum("ugs,sg->us", each, effect) for each in (own, usual))
        left = self._raised_total[:, None] - self._raised_size[:, None] * of_unit
        parts = own * (left + self._raised @ of_image)[:, None]
        parts += of_unit[:, None] * _times(self._raised, usual)
        parts -= _times(self._residuals, usual) + _times(self._raised, usual * of_image[:, None])
        size, squares = (np.tensordot(self.size**power, inside, 1) for power in (1, 2))
        people = np.einsum("ugs,gs->us", inside, np.maximum(size**2 / squares, 2))
        parts *= np.sqrt(people / (people - 1))[:, None]
        exposure *= np.sqrt(_PRIOR_PEOPLE * self._unit_noise[:, None] / people)[:, None]
        prior = _by_shuffle(exposure)
        by_person = _by_shuffle(_times(self._people, parts))
        return _Fit(score, information, effect, by_person, prior.mT @ prior)


def _times(matrix: csr_array | Floats, values: Floats) -> Floats:
    return np.asarray(matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _by_shuffle(values: Floats) -> Floats:
    return np.ascontiguousarray(values.transpose(2, 0, 1))


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """Only differences between groups are determined, so a little is added to the diagonal."""
    ridge = 1e-10 * np.trace(matrices, axis1=1, axis2=2)[:, None, None] + 1e-100
    return np.linalg.solve(matrices + ridge * np.eye(vectors.shape[1]), vectors[..., None])[..., 0]
