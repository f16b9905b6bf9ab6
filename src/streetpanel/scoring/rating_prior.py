"""Mean ratings, drawn towards what the images' features predict (Fay and Herriot 1979).

A rating is the image's true mean, plus the rater's leniency, plus noise. The true means follow a
ridge regression, or they don't. Both are fitted and the more probable is taken, so that features
which the ratings contradict drop out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import NOISE_OF_A_RATING
from streetpanel.scoring.rater_effects import rater_effects

# As shares of the true means' variance: what features explain, and what is left. Each has a
# log-normal prior, which matters only where ratings are few.
_SHARES = np.geomspace(0.02, 2, 81)
_USUAL_EXPLAINED, _LOG_SD = 0.4, 0.7
_USUAL_R = 0.55  # of a score on the same question, with the true means
_SLOPE_SD = 0.2
_UNRELATED = 0.1  # how often such a score is of use in some other way, as when it is reversed
_LEVEL_SD = 10  # of the mean of all images, in standard deviations of the true means
_MOST_PREDICTABLE, _LARGEST_SHARE = 0.7, 0.9


@dataclass(frozen=True)
class PriorFit:
    """By row of the features."""

    score: Floats
    deviation: Floats
    """NaN where too few images were rated twice to show the noise."""
    explained: float
    """The share of the true means' variance that features predict."""
    worth: float
    """How many ratings of an image tell as much as its features do."""


class _Measured(NamedTuple):
    """What the ratings alone say, less their overall mean. An unrated image has no precision."""

    means: Floats
    precision: Floats
    level: float
    level_variance: float
    spread: float
    noise: float  # the variance of one rating about its image's true mean
    knows_noise: bool


class _Posterior(NamedTuple):
    evidence: float
    mean: Floats
    variance: Floats
    unexplained: float
    predicted: Floats  # by the features alone


def fit_rating_prior(
    person: Ints,
    image: Ints,
    rating: Floats,
    features: Floats,
    guess: Floats | None = None,
    belief: float = 0.5,
    weights: Floats | None = None,
    share: float = 1 - NOISE_OF_A_RATING,
) -> PriorFit | None:
    """None if the ratings do not bear the features out. `belief` is the chance that they will.

    `features` has a row for each image, of zeros where it has none, and a total variance near 1.
    `guess` is a standardised score on the same question. `weights` are by person. `share` is the
    images' part of the ratings' variance, as far as no repeats show it.
    """
    if not np.ptp(rating):
        return None
    own = np.ones(len(rating)) if weights is None else weights[person]
    measured = _measured(person, image, rating, own, len(features), share)
    given, bare = features, np.zeros(len(features))
    fits = [_posterior(measured, features[:, :0], bare, usual_left=1)]
    chances = [1 - belief]
    if guess is not None:
        columns = np.column_stack([features, guess * _SLOPE_SD / _USUAL_EXPLAINED**0.5])
        left = 1 - _USUAL_R**2 - (_USUAL_EXPLAINED if features.size else 0)
        fits.append(_posterior(measured, columns, _USUAL_R * guess, left))
        chances.append(belief * (1 - _UNRELATED))
        features = np.column_stack([features, guess])
    fits.append(_posterior(measured, features, bare, 1 - _USUAL_EXPLAINED))
    chances.append(1 - sum(chances))
    best = fits[int(np.argmax(np.log(chances) + [fit.evidence for fit in fits]))]
    before, after = fits[0].unexplained, best.unexplained
    if after >= before:
        return None
    if not measured.knows_noise:
        # What the features predict is no noise, so the raters may agree more than is usual.
        predicted = np.mean((best.predicted - best.predicted[image].mean())[image] ** 2) * share
        if (shown := min(predicted / _MOST_PREDICTABLE, _LARGEST_SHARE)) > 1.2 * share:
            return fit_rating_prior(person, image, rating, given, guess, belief, weights, shown)
    deviation = np.sqrt(best.variance * measured.spread**2 + measured.level_variance)
    return PriorFit(
        measured.level + best.mean * measured.spread,
        deviation if measured.knows_noise else np.full(len(deviation), np.nan),
        explained=float(1 - after / before),
        worth=float((1 / after - 1 / before) * measured.noise / measured.spread**2),
    )


def _measured(
    person: Ints, image: Ints, rating: Floats, weight: Floats, images: int, share: float
) -> _Measured:
    of_images, of_people, noise, is_assumed, leniency, doubt = rater_effects(
        person, image, rating, share
    )
    level = float(np.average(rating, weights=weight))
    centred, leniency = rating - level, leniency - np.average(leniency[person], weights=weight)
    # One person's repeats of an image are no further opinions.
    pairs, pair = np.unique(person * images + image, return_inverse=True)
    squares = np.bincount(pair, weight) ** 2 * (noise + doubt[pairs // images])
    sizes = np.bincount(image, weight, images)
    precision = sizes**2 / np.maximum(np.bincount(pairs % images, squares, images), 1e-300)
    means = np.bincount(image, weight * (centred - leniency[person]), images) / np.maximum(
        sizes, 1e-300
    )
    voices = np.bincount(person, weight) / weight.sum()
    spread = of_images**0.5
    return _Measured(
        *(means / spread, precision * of_images, level, of_people * (voices @ voices), spread),
        noise=noise + of_people,
        knows_noise=not is_assumed,
    )


def _posterior(
    measured: _Measured, features: Floats, guess: Floats, usual_left: float
) -> _Posterior:
    """The evidence is averaged over the two variances. The rest takes their posterior means."""
    rated = measured.precision > 0
    seen, left_over = features[rated], (measured.means - guess)[rated]
    # Most images have one of a few precisions, so the features are multiplied out once for each.
    steps, step = np.unique(np.log(measured.precision[rated]).round(1), return_inverse=True)
    blocks = (
        np.column_stack([seen[step == at], np.ones((step == at).sum())]) for at in range(len(steps))
    )
    grams = np.array([block.T @ block for block in blocks])
    columns = np.column_stack([seen, np.ones(len(seen))])

    def trust_of(left: float) -> tuple[Floats, Floats]:
        trust = 1 / (left + np.exp(-steps))
        return trust[step], np.tensordot(trust, grams, 1)

    evidence = np.empty((len(_SHARES), len(_SHARES)))
    for row, left in enumerate(_SHARES):
        trust, gram = trust_of(left)
        pull = columns.T @ (trust * left_over)
        # The level is integrated out first, and then the weights along their principal axes.
        level = gram[-1, -1] + _LEVEL_SD**-2
        sizes, axes = np.linalg.eigh(
            gram[:-1, :-1] - np.outer(gram[-1, :-1], gram[-1, :-1]) / level
        )
        along, sizes = (pull[:-1] - gram[-1, :-1] * pull[-1] / level) @ axes, sizes.clip(0)
        plain = np.sum(np.log(trust) - trust * left_over**2) + pull[-1] ** 2 / level - np.log(level)
        gains = along**2 / (sizes + 1 / _SHARES[:, None]) - np.log1p(_SHARES[:, None] * sizes)
        evidence[row] = (plain + gains.sum(axis=1)) / 2
    unusual = [
        np.log(softmax(-((np.log(_SHARES / usual) / _LOG_SD) ** 2) / 2))
        for usual in (usual_left, _USUAL_EXPLAINED)
    ]
    evidence += unusual[0][:, None] + unusual[1]
    chances = softmax(evidence)
    left, explained = chances.sum(axis=1) @ _SHARES, chances.sum(axis=0) @ _SHARES
    # Few ratings hide a wide remainder, so intervals take one standard deviation more of it.
    wide = left + np.sqrt(chances.sum(axis=1) @ (_SHARES - left) ** 2)

    trust, gram = trust_of(left)
    doubt = np.linalg.inv(gram + np.diag([*[1 / explained] * seen.shape[1], _LEVEL_SD**-2]))
    everyone = np.column_stack([features, np.ones(len(features))])
    predicted = guess + everyone @ (doubt @ (columns.T @ (trust * left_over)))
    error = np.sum(everyone @ doubt * everyone, axis=1)
    kept = 1 / (1 + left * measured.precision)  # of the prediction
    # As for an image that was left out, which is what the features are worth.
    afresh = error[rated] / np.maximum(1 - trust * error[rated], 1e-6)
    return _Posterior(
        float(evidence.max() - np.log(chances.max())),
        kept * predicted + (1 - kept) * measured.means,
        kept * left + kept**2 * (error + wide - left),
        float(left + afresh.mean()),
        predicted,
    )
