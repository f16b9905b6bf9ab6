"""Ratings as an image's true mean, plus the rater's leniency, plus noise: a crossed mixed model."""

from typing import NamedTuple

import numpy as np

from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import NOISE_OF_A_RATING, means_by, shared_covariance

_SD_OF_SHARES = 0.15  # between studies, of the images' share of the ratings' variance
_LEAST_SHARE = 0.02  # of that variance, for the images' part and for the noise
_ROUNDS = 20


class RaterEffects(NamedTuple):
    of_images: float
    of_people: float
    noise: float
    """The three variances, by moments."""
    is_assumed: bool
    """Whether too few images were rated twice to show their variance."""
    leniency: Floats
    doubt: Floats
    """By person, and the variance of its error."""


def rater_effects(
    person: Ints, image: Ints, rating: Floats, usual_share: float = 1 - NOISE_OF_A_RATING
) -> RaterEffects:
    """The ratings must vary. The images' share of that is drawn towards the usual one."""
    centred, total = rating - rating.mean(), float(rating.var())
    counts, answers = np.bincount(image), np.bincount(person)
    shown, usual = shared_covariance(centred, image, person), total * usual_share
    repeats = counts @ (counts - 1) / 2
    likely = usual + ((shown or usual) - usual) * repeats / (repeats + _SD_OF_SHARES**-2)
    of_images = float(np.clip(likely, _LEAST_SHARE * total, (1 - _LEAST_SHARE) * total))

    # Beside others on the same images, or those who got the best images would pass for lenient.
    others = counts[image] - 1
    apart, has_others = centred - means_by(image, centred), others > 0
    between = None
    if has_others.mean() > 0.5:
        apart *= np.sqrt((others + 1) / others.clip(1))
        between = shared_covariance(apart[has_others], person[has_others], image[has_others])
    between = shared_covariance(centred, person, image) if between is None else between
    of_people = float(np.clip(between or 0, 0, (1 - _LEAST_SHARE) * (total - of_images)))

    noise = total - of_images - of_people
    doubt, leniency = of_people * noise / (noise + of_people * answers), np.zeros(len(answers))
    for _ in range(_ROUNDS):
        means = np.bincount(image, centred - leniency[person]) / (counts + noise / of_images)
        leniency = np.bincount(person, centred - means[image]) * doubt / noise
    leniency -= leniency[person].mean()
    return RaterEffects(of_images, of_people, noise, shown is None, leniency, doubt)
