"""Does one group keep to the middle of the scale, and another go to its ends?

A group that rates higher is pushed against the top of the scale, and so seems to like its ends.
An ordered logit (McCullagh 1980) with the same thresholds for all says how much of that a shift
explains. What is left is compared between the groups as their levels are.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Scale
from streetpanel.evaluation.subgroups.level import Levels, means_by
from streetpanel.evaluation.subgroups.shuffling import renumbered
from streetpanel.evaluation.welch import Significance
from streetpanel.scoring.arrays import Floats, Ints

MOST_POINTS = 11
"""A finer scale, such as a slider's, is cut into ranges."""
_PRIOR_RATINGS = 2
_STEPS = 30
# A weak prior, which keeps the shift finite for a group that gave only the top answer.
_RIDGE = 0.01
_BEND_SD = 0.1


def scale_use_test(
    ratings: Ratings,
    group: Ints,
    *,
    strata: Ints | None = None,
    shuffles: int = 1000,
    seed: int = 0,
) -> Significance:
    """`group` (-1 for none) and `strata` are by person."""
    return scale_use(ratings, group, strata).test(shuffles, seed)


def scale_use(
    ratings: Ratings,
    group: Ints,
    strata: Ints | None = None,
    owner: Ints | None = None,
    scale: Scale | None = None,
) -> Levels:
    """The levels of extremity, from 0 at the middle to 1 at the ends, that no shift explains."""
    ratings = ratings[group[ratings.person] >= 0]
    levels = Levels(ratings, group, strata, owner)
    if levels.reason:
        return levels
    value = ratings.rating
    if len(np.unique(value)) < 3:
        levels.reason = "with only two answers, groups can differ in level but not in scale use"
        return levels
    if scale is None or not value.min() < (scale.low + scale.high) / 2 < value.max():
        scale = Scale(value.min(), value.max())
    position = (value - scale.low) / (scale.high - scale.low)
    left = _beyond_a_shift(position, ratings.image, renumbered(group[ratings.person]))
    return Levels(replace(ratings, rating=left), group, strata, owner, span=1)


def _beyond_a_shift(position: Floats, image: Ints, group: Ints) -> Floats:
    """For each rating, given by its position from 0 to 1."""
    point, extremity = _points(position), np.abs(2 * position - 1)
    groups = np.eye(group.max() + 1)[group]
    thresholds, index = _ordered_logit(point, groups, _appeal(position, image, group))
    above = expit(index[:, None] - thresholds)

    def residual_and_slope(values: Floats) -> tuple[Floats, Floats]:
        by_point = np.bincount(point, values) / np.bincount(point)
        steps = np.diff(by_point)
        return values - by_point[0] - above @ steps, means_by(group, (above * (1 - above)) @ steps)

    (left, slope), (level, level_slope) = map(residual_and_slope, (extremity, position))
    # So that neither an error in a group's shift nor a person's own level moves the result.
    left -= slope / np.maximum(level_slope, 1e-9) * level

    # People follow no logistic curve exactly. Low and high images show how, within each group.
    bends = (2 * (position - level) - 1)[:, None] ** [1, 2, 3, 4]
    within = bends - np.column_stack([means_by(group, each) for each in bends.T])
    ridge = left.var() / _BEND_SD**2 * np.eye(bends.shape[1]) + 1e-12
    left -= bends @ np.linalg.solve(within.T @ within + ridge, within.T @ left)
    return left - left.mean() + extremity.mean()


def _points(position: Floats) -> Ints:
    given, point = np.unique(position, return_inverse=True)
    if len(given) <= MOST_POINTS:
        return point
    # The two ends stay apart, since answers pile up there.
    cuts = np.quantile(position[(point > 0) & (point < len(given) - 1)], np.linspace(0, 1, 10)[:-1])
    return renumbered(np.searchsorted([*cuts, given[-1]], position, side="right"))


def _appeal(position: Floats, image: Ints, group: Ints) -> Floats:
    """In logits, from the image's other ratings, with the groups' levels taken out."""
    own = position - means_by(group, position) + position.mean()
    total, count = np.bincount(image, own)[image] - own, np.bincount(image)[image] - 1
    mean = (total + _PRIOR_RATINGS * position.mean()) / (count + _PRIOR_RATINGS)
    appeal = logit(np.clip(mean, 0.02, 0.98))
    return np.asarray(appeal - appeal.mean())


def _ordered_logit(point: Ints, groups: Floats, appeal: Floats) -> tuple[Floats, Floats]:
    """The thresholds and each rating's index, by Newton's method."""
    terms, cuts = np.column_stack([groups, appeal]), int(point.max())
    below, above = (np.hstack([np.eye(cuts + 1, cuts, by)[point], -terms]) for by in (-1, 0))
    ridge = np.repeat([0, _RIDGE], [cuts, terms.shape[1]])
    fitted = np.zeros(len(ridge))
    fitted[:cuts] = logit(np.cumsum(np.bincount(point))[:-1] / len(point))

    def at(values: Floats) -> tuple[Floats, Floats, float]:
        low = np.where(point > 0, expit(below @ values), 0)
        high = np.where(point < cuts, expit(above @ values), 1)
        return low, high, np.log(np.maximum(high - low, 1e-300)).sum() - ridge @ values**2 / 2

    low, high, likelihood = at(fitted)
    for _ in range(_STEPS):
        down, up = (each * (1 - each) / np.maximum(high - low, 1e-12) for each in (low, high))
        scores = up[:, None] * above - down[:, None] * below
        curvature = scores.T @ scores + np.diag(ridge + 1e-9)
        curvature += (below.T * down * (1 - 2 * low)) @ below
        curvature -= (above.T * up * (1 - 2 * high)) @ above
        step = np.linalg.solve(curvature, scores.sum(axis=0) - ridge * fitted)
        while (tried := at(fitted + step))[2] < likelihood - 1e-6:
            step /= 2
        fitted += step
        gain, (low, high, likelihood) = tried[2] - likelihood, tried
        if gain < 1e-3:
            break
    return fitted[:cuts], terms @ fitted[cuts:]
