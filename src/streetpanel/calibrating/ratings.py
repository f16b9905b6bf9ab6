"""The rating model of one question: people's own scale, and each group's level and use of it.

Every parameter matches a moment of the answers, such as a group's mean or each answer's share.
Those are what a panel is judged by, and they then hold where people are not quite normal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from streetpanel.agents.people_parameters import MOST_POINTS, RatingScale
from streetpanel.calibrating.attributes import Shrunk, shrunk
from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Scale
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import NOISE_OF_A_RATING, means_by, shared_covariance
from streetpanel.scoring.rating_model import (
    MOST_LABELS,
    chances,
    extremity,
    latent_correlation,
    nearest_point,
    normal_scores,
    stretched,
    surprises,
)

_USUAL_LENIENCY = 0.2  # as a share of the variance, where nobody rated twice
_LEAST_SHARE = 0.02  # of the variance: the floor of the images' part, and of the noise
_UNSEEN_POINT = 0.25  # as a count of answers, so that no point of the scale is impossible
_ROUNDS, _BACKFITS = 12, 30
_NUDGE, _GRAIN = 0.01, 0.02


@dataclass(frozen=True)
class Grouped:
    """One attribute: each answer's group, or -1, and whether each effect is to be fitted."""

    group: Ints
    count: int
    has_level: bool
    has_stretch: bool


@dataclass(frozen=True)
class RatingFit:
    scale: RatingScale
    levels: dict[str, Shrunk] = field(default_factory=dict)
    stretches: dict[str, Shrunk] = field(default_factory=dict)


def fit_ratings(
    ratings: Ratings, ends: Scale, spread: float, grouped: Mapping[str, Grouped], is_scant: bool
) -> RatingFit:
    """`spread` is that of the images' utilities. Answers that are `scant` can't show their own."""
    points, point = points_of(ratings.rating, ends)
    # Each image counts the same, as it does in the mean and the spread of the utilities.
    weight = 1 / ratings.comparisons()[ratings.image]
    given, shares = (_shares(point, len(points), each) for each in (None, weight / weight.mean()))
    z = normal_scores(shares)[point]
    of_images = None if is_scant else _shared(z, ratings.image, ratings.person, shares, weight)
    of_images = 1 - NOISE_OF_A_RATING if of_images is None else of_images
    of_images = float(np.clip(of_images, _LEAST_SHARE, 1 - 2 * _LEAST_SHARE))
    worth_sd, total_sd = np.sqrt(np.array([of_images, 1]) / (1 - of_images))
    # On this scale, an answer is the image's worth plus noise.
    worth, doubt = _by_others(
        z / (shares @ normal_scores(shares) ** 2) * total_sd, ratings, worth_sd, grouped
    )

    cuts = ndtri(shares.cumsum()[:-1]) * total_sd
    nothing = {name: Shrunk(*np.zeros((2, each.count))) for name, each in grouped.items()}
    levels, stretches = dict(nothing), dict(nothing)
    # Answers that are expected to be alike are worked out once.
    rounded = (np.round(each / _GRAIN).astype(int) for each in (worth, doubt))
    keys = pd.DataFrame(dict(enumerate([*rounded, *(each.group for each in grouped.values())])))
    kind = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    first, sizes = np.unique(kind, return_index=True)[1], np.bincount(kind)
    middling = -extremity(points, points)

    def predicted(level: float = 0, stretch: float = 0) -> Floats:
        own = stretched(cuts, _added(stretches, grouped, len(z))[first] + stretch)
        mean = (worth + _added(levels, grouped, len(z)))[first] + level
        return chances(own, mean, np.hypot(1, doubt[first]))

    def step(before: Shrunk, group: Ints, moment: Floats, **nudge: float) -> Shrunk:
        here, there = (each @ moment for each in (predicted(), predicted(**nudge)))
        slope = ((there - here) / _NUDGE)[kind]
        return shrunk(before.values, group, ratings.person, moment[point] - here[kind], slope)

    for _ in range(_ROUNDS):
        for name, each in grouped.items():
            if each.has_level:
                levels[name] = step(levels[name], each.group, points, level=_NUDGE)
            if each.has_stretch and np.ptp(middling):
                stretches[name] = step(stretches[name], each.group, middling, stretch=_NUDGE)
        below = (sizes @ predicted() / len(z)).cumsum()[:-1].clip(1e-12, 1 - 1e-12)
        moved = cuts + (ndtri(given.cumsum()[:-1]) - ndtri(below)) * total_sd
        cuts = np.maximum.accumulate(moved)

    # The groups' levels are a part of how people differ, which the unit must no longer hold.
    between = float(np.var(_added(levels, grouped, len(z))))
    of_people = _shared(normal_scores(given)[point], ratings.person, ratings.image, given)
    of_people = _USUAL_LENIENCY if of_people is None else of_people
    leniency = np.clip(of_people * total_sd**2 - between, 0, 1 - _LEAST_SHARE)
    answers = np.bincount(ratings.person)
    scale = RatingScale(
        points=points.tolist(),
        cuts=cuts.tolist(),
        slope=worth_sd / spread,
        leniency_sd=np.sqrt(leniency),
        error=np.sqrt(leniency * (answers @ answers) / len(z) ** 2 + total_sd**2 / len(z)),
        people=len(answers),
    )
    return RatingFit(scale, levels, stretches)


def points_of(rating: Floats, ends: Scale) -> tuple[Floats, Ints]:
    """The scale, with any whole number on a short one that nobody gave, and each rating's place."""
    points = np.union1d(rating, ends)
    if len(points) > MOST_POINTS:
        points = np.linspace(*ends, MOST_POINTS)
    elif not (points % 1).any() and ends.high - ends.low < MOST_LABELS:
        whole = np.arange(ends.low, ends.high + 1)
        # Even steps, as in 0, 5 and 10, are the scale itself.
        points = points if len(points) > 1 and not np.diff(points, 2).any() else whole
    return points, nearest_point(points, rating)


def misses(
    ratings: Ratings, utility: Floats, fit: RatingFit, grouped: Mapping[str, Grouped]
) -> tuple[Floats, Floats]:
    """By answer: the slope of its log likelihood in the utility of its image, and its information.

    A person's leniency is taken out, as far as their answers show it.
    """
    scale, count = fit.scale, len(ratings)
    points, cuts = np.array(scale.points), np.array(scale.cuts)
    point = nearest_point(points, ratings.rating)
    mean = scale.slope * utility[ratings.image] + _added(fit.levels, grouped, count)
    stretch = _added(fit.stretches, grouped, count)
    miss, here = (surprises(point, cuts, mean + nudge, stretch) for nudge in (0, _NUDGE))
    information = (miss - here) / _NUDGE
    variance = scale.leniency_sd**2
    of_person = (np.bincount(ratings.person, each) for each in (miss, information))
    leniency = variance * next(of_person) / (1 - variance + variance * next(of_person))
    return (
        miss - leniency[ratings.person] * information
    ) * scale.slope, information * scale.slope**2


def _added(effects: Mapping[str, Shrunk], grouped: Mapping[str, Grouped], count: int) -> Floats:
    """By answer. The zero that is appended is for those of no group."""
    parts = (np.append(effects[name].values, 0)[each.group] for name, each in grouped.items())
    return np.asarray(sum(parts, np.zeros(count)))


def _shares(point: Ints, points: int, weight: Floats | None) -> Floats:
    counts = np.maximum(np.bincount(point, weight, points), _UNSEEN_POINT)
    return np.asarray(counts / counts.sum())


def _shared(
    z: Floats, same: Ints, other: Ints, shares: Floats, weight: Floats | float = 1
) -> float | None:
    """The correlation of two answers that have this in common and not the other, if enough do."""
    covariance = shared_covariance(z, same, other, weight)
    return None if covariance is None else latent_correlation(shares, covariance)


def _by_others(
    latent: Floats, ratings: Ratings, worth_sd: float, grouped: Mapping[str, Grouped]
) -> tuple[Floats, Floats]:
    """By answer: its image's worth as the other answers show it, and the error of that.

    So groups that rated different images are compared like with like.
    """
    image, others = ratings.image, ratings.comparisons()[ratings.image] - 1
    noise = max(float(latent.var()) - worth_sd**2, 1)
    trust = 1 / (others + noise / worth_sd**2)
    levels, worth = np.zeros((len(grouped), len(latent))), np.zeros(len(latent))
    groups = [each.group + 1 for each in grouped.values()]
    for _ in range(_BACKFITS if grouped else 1):
        for level, group, each in zip(levels, groups, grouped.values(), strict=True):
            level += each.has_level * means_by(group, latent - worth - levels.sum(axis=0))
        own = latent - levels.sum(axis=0)
        # An image is drawn towards those that its raters' groups saw (Mundlak 1978).
        centre = np.average(own, weights=1 / (others + 1))
        usual = np.full(len(own), centre)
        for group in groups:
            usual += means_by(group, own - usual, 1 / (others + 1))
        usual = means_by(image, usual)
        worth = usual + (np.bincount(image, own - usual)[image] - (own - usual)) * trust
    return worth - centre, np.sqrt(noise * trust)
