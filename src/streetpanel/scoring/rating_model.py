"""The rating model: an ordered probit (McCullagh 1980), in which a person cuts what they perceive.

What is perceived is the image's worth, plus the rater's leniency, plus noise. The unit is the
standard deviation of the last two together.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import normal_nodes

MOST_LABELS = 11
"""A scale with more points is a slider's."""
_CORRELATIONS = np.linspace(0, 0.95, 39)
_FAR = 40.0  # stands for an infinite cut


def nearest_point(points: Floats, rating: Floats) -> Ints:
    return np.asarray(np.searchsorted((points[:-1] + points[1:]) / 2, rating))


def extremity(rating: Floats, points: Floats) -> Floats:
    """From 0 in the middle of the scale to 1 at its ends."""
    return np.asarray(np.abs(2 * (rating - points[0]) / np.ptp(points) - 1))


def stretched(cuts: Floats, stretch: ArrayLike) -> Floats:
    """Cuts on the last axis, exp(stretch) times as far apart. Wide ones give middling answers."""
    return np.asarray(cuts.mean() + np.exp(stretch)[..., None] * (cuts - cuts.mean()))


def chances(cuts: Floats, mean: ArrayLike, sd: ArrayLike = 1.0) -> Floats:
    """Of each point of the scale, on the last axis."""
    below = ndtr((cuts - np.asarray(mean)[..., None]) / np.asarray(sd)[..., None])
    return np.asarray(np.diff(below, prepend=0, append=1))


def surprises(point: Ints, cuts: Floats, mean: Floats, stretch: Floats) -> Floats:
    """The slope of each answer's log likelihood in its mean."""
    ends = np.concatenate([[-_FAR], cuts - cuts.mean(), [_FAR]])
    low, high = (cuts.mean() + np.exp(stretch) * ends[point + side] - mean for side in (0, 1))
    return _mean_between(low, high)


def normal_scores(shares: Floats) -> Floats:
    """By point: the mean of a standard normal variable, among those who gave it."""
    ends = ndtri(np.append(0, shares.cumsum()).clip(0, 1)).clip(-_FAR, _FAR)
    return _mean_between(ends[:-1], ends[1:])


def latent_correlation(shares: Floats, covariance: float) -> float:
    """The polychoric correlation of two answers whose `normal_scores` have this covariance."""
    nodes, weights = normal_nodes()
    shared, own = np.sqrt(_CORRELATIONS)[:, None], np.sqrt(1 - _CORRELATIONS)[:, None]
    expected = chances(ndtri(shares.cumsum()[:-1]), shared * nodes, own) @ normal_scores(shares)
    return float(np.interp(covariance, expected**2 @ weights, _CORRELATIONS))


def _mean_between(low: Floats, high: Floats) -> Floats:
    # In the lower tail, where the normal curve keeps its digits.
    side = np.where(low + high > 0, -1, 1)
    mass = np.maximum(side * (ndtr(side * high) - ndtr(side * low)), 1e-300)
    mean = (np.exp(-(low**2) / 2) - np.exp(-(high**2) / 2)) / np.sqrt(2 * np.pi) / mass
    return np.asarray(mean.clip(low, high))
