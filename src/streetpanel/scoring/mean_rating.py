"""Scores from ratings of one image at a time."""

import numpy as np

from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.scores import Scores

# The share of a lone rating's variance that is noise, where too few are repeated to show it.
NOISE_OF_A_RATING, FEWEST_REPEATS = 0.75, 10


def mean_ratings(image: Ints, rating: Floats, images: int, weights: Floats | None = None) -> Scores:
    counts = np.bincount(image, minlength=images)
    sizes = counts if weights is None else np.bincount(image, weights, images)
    totals = np.bincount(image, rating if weights is None else rating * weights, images)
    means = totals / np.where(sizes > 0, sizes, np.nan)
    return Scores(means, counts, {"method": "mean"})


def means_by(code: Ints, value: Floats, weight: Floats | None = None) -> Floats:
    """For each value, the mean of those with its code."""
    total = np.bincount(code, value if weight is None else weight * value)
    return np.asarray(total[code] / np.bincount(code, weight)[code])


def shared_covariance(
    centred: Floats, same: Ints, other: Ints, weight: Floats | float = 1
) -> float | None:
    """Of two ratings with the same image and another rater, or the reverse. None if few are."""
    both = np.unique(same * (other.max() + 1) + other, return_inverse=True)[1]
    if both.max() + 1 - np.count_nonzero(np.bincount(same)) < FEWEST_REPEATS:
        return None

    def products(values: Floats) -> float:
        return float(
            sum(sign * np.sum(np.bincount(by, values) ** 2) for sign, by in ((1, same), (-1, both)))
        )

    return products(weight * centred) / products(weight * np.ones(len(centred)))


def standardised_ratings(rating: Floats, person: Ints) -> Floats:
    """Each rater's z-scores, put back on the scale with the average rater's mean and spread.

    NaN for a rater whose ratings do not vary, since they set no image above another.
    """
    people = int(person.max()) + 1
    centred = rating - mean_ratings(person, rating, people).score[person]
    spread = np.sqrt(mean_ratings(person, centred**2, people).score)[person]
    varies = spread > 1e-9 * np.abs(rating).max()
    if not varies.any():
        return np.full(len(rating), np.nan)
    z = centred / np.where(varies, spread, np.nan)
    return np.asarray(rating[varies].mean() + spread[varies].mean() * z)
