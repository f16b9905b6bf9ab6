"""What a human pilot's ratings show: how images and raters differ, and how the scale is used."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ratings
from streetpanel.evaluation.pilot.beliefs import Belief, spreads_of
from streetpanel.evaluation.pilot.measured import (
    LOG_SD_OF_GROUPS,
    STATES,
    USUAL_IMAGES,
    Effects,
    MeasuredUtilities,
    Term,
    Usual,
)
from streetpanel.evaluation.pilot.raters import (
    KINDS,
    NOISE_SD,
    USUAL_LENIENCY,
    SimulatedRaters,
    attentive,
)
from streetpanel.evaluation.pilot.settings import PEOPLE_BORROWED
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.rating_model import extremity, nearest_point

_LEAST_NOISE = 0.1  # of the ratings' standard deviation
_HABITS = ("habit_sd", "taste", "taste_for_sets")
_MOST_TASTE, _FEWEST_PAIRS, _MOST_COMPARED = 0.8, 100, 200


class RatingFit(NamedTuple):
    belief: Belief
    measured: MeasuredUtilities
    leniency_sd: float
    noise_sd: float
    """On the scale of the ratings."""


def from_ratings(
    ratings: Ratings,
    images: pd.Index,
    values: Floats,
    seed: int,
    terms: Sequence[Term] = (),
    sets: Ints | None = None,
    everyone: RatingFit | None = None,
) -> RatingFit:
    """A rating is its image's effect, its rater's, and noise. Those are drawn by Gibbs sampling.

    `values` are the points of the scale, and `sets` are by image. A group's fit is shrunk towards
    that of `everyone`.
    """
    random, person = np.random.default_rng(seed), ratings.person
    image, rating = images.get_indexer(ratings.images)[ratings.image], ratings.rating
    usual, lenient = USUAL_IMAGES, Usual(USUAL_LENIENCY, USUAL_IMAGES.log_sd)
    whole = float(rating.std() or np.ptp(values))
    usual_noise, weight = 0.75 * whole, 2
    if everyone:
        usual = everyone.measured.for_a_group
        lenient = Usual(everyone.leniency_sd, LOG_SD_OF_GROUPS)
        usual_noise, weight = everyone.noise_sd, PEOPLE_BORROWED
    of_images, of_people = Effects(usual, random, terms), Effects(lenient, random)
    shown, given = np.bincount(image, minlength=len(images)), np.bincount(person)
    noise, by_person, steps = usual_noise, np.zeros(len(rating)), []
    for _ in range(2 * STATES):
        unit = noise / NOISE_SD  # of a logit
        value = _means(image, rating - by_person, shown) / unit
        mean, error = of_images.step(value, shown / NOISE_SD**2)
        rest = rating - unit * of_images.drawn[image]
        of_people.step(_means(person, rest, given) / unit, given / NOISE_SD**2)
        by_person = unit * of_people.drawn[person]
        squares = np.sum((rest - by_person) ** 2) + weight * usual_noise**2
        noise = max(np.sqrt(squares / random.chisquare(len(rest) + weight)), _LEAST_NOISE * whole)
        steps.append((mean, error, value - value[image].mean(), of_people.spread, noise))
    mean, error, value, leniency, noises = map(np.array, zip(*steps[STATES:], strict=True))

    spreads = spreads_of(mean, error)
    shares = _shares(ratings, values, random, everyone)
    typical = SimulatedRaters(values, shares.mean(axis=0), spreads.mean(), leniency.mean())
    habit_sd = typical.habit_for(_covariance(person, extremity(rating, values)))
    typical = replace(typical, habit_sd=habit_sd).matched(typical.spread, typical.leniency_sd)
    # A coarse scale hides as much of a person's taste as it does of their leniency.
    hidden = (typical.leniency_sd / leniency.mean()) ** 2
    taste = _taste(person, image, rest - by_person, typical)
    for_sets = 0 if sets is None else _taste_for(sets[image], person, rest) / noises.mean() ** 2
    habits = np.array([habit_sd, *np.clip([hidden * taste, hidden * for_sets], 0, _MOST_TASTE)])
    if everyone:
        theirs = [getattr(everyone.belief.raters[0], name) for name in _HABITS]
        habits = np.average([habits, theirs], axis=0, weights=[len(given), PEOPLE_BORROWED])
    typical = replace(typical, **dict(zip(_HABITS, habits, strict=True)))
    raters = tuple(
        replace(typical, shares=own).matched(*attentive(spread, lenient))
        for own, spread, lenient in zip(shares, spreads, leniency, strict=True)
    )
    factor = np.array([[each.spread] for each in raters]) / spreads[:, None]
    basis = f"{len(ratings):,} ratings"
    belief = Belief(factor * mean, factor * error, np.zeros(STATES), 0, basis, raters)
    measured = MeasuredUtilities(value.mean(axis=0) * (shown > 0), shown / NOISE_SD**2, usual)
    return RatingFit(belief, measured, float(leniency.mean()), float(noises.mean()))


def _means(level: Ints, values: Floats, counts: Ints) -> Floats:
    return np.asarray(np.bincount(level, values, len(counts)) / counts.clip(1))


def _shares(
    ratings: Ratings, values: Floats, random: np.random.Generator, everyone: RatingFit | None
) -> Floats:
    """(states, points), by a Bayesian bootstrap of people."""
    point = nearest_point(values, ratings.rating)
    people, rows = ratings.person.max() + 1, []
    for state in range(STATES):
        weights = random.exponential(size=people)[ratings.person]
        own = np.bincount(point, weights, len(values)) / weights.sum()
        others = everyone.belief.raters[state].shares if everyone else own
        rows.append(np.average([own, others], axis=0, weights=[people, PEOPLE_BORROWED]))
    return np.array(rows)


def _pairs(cluster: Ints, values: Floats) -> Floats:
    """Of two answers in one cluster: the sum of their products, and how many there are."""
    values, counts = values - values.mean(), np.bincount(cluster)
    products = np.sum(np.bincount(cluster, values) ** 2) - values @ values
    return np.array([products, counts @ (counts - 1)])


def _covariance(person: Ints, values: Floats) -> float:
    products, count = _pairs(person, values)
    return float(products / max(count, 1))


def _taste_for(sets: Ints, person: Ints, values: Floats) -> float:
    """How much more a person's answers go together within a set than between two."""
    cell = np.unique(person * (sets.max() + 2) + sets + 1, return_inverse=True)[1]
    within = _pairs(cell, values)
    between = _pairs(person, values) - within
    if min(within[1], between[1]) < _FEWEST_PAIRS:
        return 0
    return float(within[0] / within[1] - between[0] / between[1])


def _taste(person: Ints, image: Ints, residual: Floats, typical: SimulatedRaters) -> float:
    """Those who depart from everyone on one image do so on others like it, which costs power.

    That is measured as the mean squared correlation of two images' residuals, less what the scale
    alone would cause.
    """

    def squared(table: Floats, rated: Floats) -> float:
        table = table / np.sqrt(np.sum(table**2) / rated.sum() + 1e-300)
        shared, apart = rated @ rated.T, ~np.eye(len(table), dtype=bool)
        products = (table @ table.T) ** 2 - table**2 @ table.T**2
        count = np.sum(shared * (shared - 1), where=apart)
        return float(products[apart].sum() / count) if count >= _FEWEST_PAIRS**2 else 0

    own = person < _MOST_COMPARED
    column = np.unique(image[own], return_inverse=True)[1]
    table, rated = np.zeros((2, person[own].max() + 1, column.max() + 1))
    table[person[own], column], rated[person[own], column] = residual[own], 1
    plain = typical.sample()
    plain = plain - plain.mean(axis=0) - plain.mean(axis=1, keepdims=True) + plain.mean()
    excess = squared(table, rated) - squared(plain, np.ones_like(plain))
    return float(KINDS * np.sqrt(max(excess, 0) / (KINDS - 1)))
