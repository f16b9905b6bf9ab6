"""Does one group keep to the middle of the scale, and another go to its ends?

A group that rates higher is pushed against the top of the scale, and so seems to like its ends.
An ordinal regression (McCullagh 1980) with the same thresholds for all says how much of that a
shift explains. What is left is compared between the groups as their levels are.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, ndtr

from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Scale
from streetpanel.evaluation.subgroups.level import Levels
from streetpanel.evaluation.subgroups.shuffling import renumbered
from streetpanel.evaluation.welch import Significance
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import means_by
from streetpanel.scoring.rating_model import MOST_LABELS

_PRIOR_RATINGS = 2
_STEPS = 30
_FAR = 40
# A weak prior, which keeps the shift finite for a group that gave only the top answer.
_RIDGE = 0.01


def _logistic(x: Floats) -> tuple[Floats, Floats, Floats]:
    """A distribution function, with its first and second derivatives."""
    share = expit(x)
    return share, share * (1 - share), share * (1 - share) * (1 - 2 * share)


def _normal(x: Floats) -> tuple[Floats, Floats, Floats]:
    """About as wide as the logistic, so that the same start serves both."""
    z = x / 1.7
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) / 1.7
    return ndtr(z), density, -z * density / 1.7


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
    terms = np.column_stack([np.eye(group.max() + 1)[group], _appeal(position, image, group)])
    fits = np.array([link(_ordinal_fit(point, terms, link))[:2] for link in (_logistic, _normal)])
    # What a large shift explains depends on the tails, so the data choose between logit and probit.
    chances = np.diff(fits[:, 0], axis=2, prepend=0, append=1)[:, np.arange(len(point)), point]
    blends = np.column_stack([np.linspace(0, 1, 11), np.linspace(1, 0, 11)])
    best = blends[np.log(np.maximum(blends @ chances, 1e-300)).sum(axis=1).argmax()]
    below, density = np.tensordot(best, fits, 1)

    def residual_and_slope(values: Floats) -> tuple[Floats, Floats]:
        by_point = np.bincount(point, values) / np.bincount(point)
        steps = np.diff(by_point)
        return values - by_point[-1] + below @ steps, means_by(group, density @ steps)

    (left, slope), (level, level_slope) = map(residual_and_slope, (extremity, position))
    # So that neither an error in a group's shift nor a person's own level moves the result.
    left -= slope / np.maximum(level_slope, 1e-9) * level
    return np.asarray(left - left.mean() + extremity.mean())


def _points(position: Floats) -> Ints:
    given, point = np.unique(position, return_inverse=True)
    if len(given) <= MOST_LABELS:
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


def _ordinal_fit(
    point: Ints, terms: Floats, link: Callable[[Floats], tuple[Floats, Floats, Floats]]
) -> Floats:
    """Ratings by thresholds: each threshold less the rating's index, by Newton's method."""
    cuts = int(point.max())
    below, above = (np.hstack([np.eye(cuts + 1, cuts, by)[point], -terms]) for by in (-1, 0))
    ridge = np.repeat([0, _RIDGE], [cuts, terms.shape[1]])
    fitted = np.zeros(len(ridge))
    fitted[:cuts] = logit(np.cumsum(np.bincount(point))[:-1] / len(point))

    def at(values: Floats) -> tuple[float, list[Floats]]:
        low = link(np.where(point > 0, below @ values, -_FAR))
        high = link(np.where(point < cuts, above @ values, _FAR))
        chance = np.maximum(high[0] - low[0], 1e-100)
        slopes = [each / chance for each in (*low[1:], *high[1:])]
        return np.log(chance).sum() - ridge @ values**2 / 2, slopes

    likelihood, slopes = at(fitted)
    for _ in range(_STEPS):
        down, down_bend, up, up_bend = slopes
        scores = up[:, None] * above - down[:, None] * below
        curvature = scores.T @ scores + (below.T * down_bend) @ below - (above.T * up_bend) @ above
        gradient = scores.sum(axis=0) - ridge * fitted
        step = np.linalg.solve(curvature + np.diag(ridge + 1e-9), gradient)
        while (tried := at(fitted + step))[0] < likelihood - 1e-6:
            step /= 2
        fitted += step
        gain, (likelihood, slopes) = tried[0] - likelihood, tried
        if gain < 0.01:
            break
    return np.asarray(fitted[:cuts] - (terms @ fitted[cuts:])[:, None])
