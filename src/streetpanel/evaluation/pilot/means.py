"""Forecasts of the intervals of `score --by`, and of the differences that they would find."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, cycle

import numpy as np
from scipy.special import ndtr, stdtrit

from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.simulation import Fielding, simulate
from streetpanel.evaluation.sets.showings import WIN
from streetpanel.evaluation.subgroups.level import Levels
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import RIGHT
from streetpanel.scoring.scores import ALPHA
from streetpanel.scoring.set_means import SetMeans, set_means
from streetpanel.survey_engine.questions import Asked

_ANSWERS_FOR_MEANS = 5_000  # a study with more gets fewer repeats
_MOST_COMPARED = 6  # sets: those with the widest intervals
_FITS, _HALVINGS = 4, 40


@dataclass(frozen=True)
class MeansForecast:
    margins: Floats
    """By set or group: the half-width of its 95% interval, on average. NaN if it has none."""
    reach: Floats
    """(simulations, pairs of sets or groups): how large a difference must be to be significant."""
    error: Floats
    """Likewise: its standard error."""

    def power(self, difference: float) -> float:
        """For the pair in which that difference is the hardest to find."""
        if not self.reach.size:
            return np.nan
        found = ndtr((difference - self.reach) / self.error.clip(1e-12))
        return float(np.nan_to_num(found).mean(axis=0).min())

    def detectable(self, power: float) -> float:
        """The smallest difference that is found so often."""
        low, high = 0.0, 10 * float(np.nan_to_num(self.reach).max(initial=0))
        if not self.power(high) >= power:
            return np.nan
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.power(middle) >= power else (middle, high)
        return high


def means_of(scenario: Scenario, question: Asked) -> MeansForecast:
    repeats = scenario.repeats(question, scenario.settings.repeats, _ANSWERS_FOR_MEANS)
    fieldings = [simulate(scenario, question, repeat) for repeat in range(repeats)]
    sets, showings = scenario.image_sets, [_showings(scenario, each) for each in fieldings]
    # Fitting many features is slow, and a fit serves other simulations as well as its own.
    fits = [
        sets.scores(question.name, own[1], own[2], seed)
        for seed, own in enumerate(showings[:_FITS])
    ]
    found = [
        _estimated(scenario, *own, panel, fielding.group)
        for own, fielding, panel in zip(showings, fieldings, cycle(fits))
    ]
    units, sizes = np.eye(len(found[0].value)), sets.sizes
    # A win rate is against any photo, of which the judged opponents are a sample.
    means = units - sizes / sizes.sum() if question.table == "votes" else units
    margins = _usual(np.array([(own := each.intervals(means)).high - own.value for each in found]))
    widest = np.argsort(-np.nan_to_num(margins, nan=np.inf))[:_MOST_COMPARED]
    if not (pairs := list(combinations(widest, 2))):
        return MeansForecast(margins, np.zeros((0, 0)), np.zeros((0, 0)))
    contrasts = np.array([units[first] - units[second] for first, second in pairs])
    reach = np.array([(own := each.intervals(contrasts)).high - own.value for each in found])
    error = np.sqrt([each.variance.of(contrasts, finite=True)[0] for each in found])
    if scenario.quotas:
        reach, error = np.transpose([_levels(each, pairs) for each in fieldings], (2, 0, 1))
    if sets.paired:  # the margin that counts is the change's
        margins = np.repeat(_usual(reach), 2)
    return MeansForecast(margins, reach, error)


def _showings(scenario: Scenario, fielding: Fielding) -> tuple[Ints, Ints, Floats]:
    """Person, image and outcome, for the images that are in a set."""
    person, shown = fielding.answers.showings
    image = fielding.photos[shown]
    counts = scenario.image_sets.of_image[image] >= 0
    return person[counts], image[counts], outcomes(fielding.answers)[counts]


def _estimated(
    scenario: Scenario, person: Ints, image: Ints, value: Floats, panel: Floats | None, group: Ints
) -> SetMeans:
    """As `score --by` would, from these showings. `group` is by person."""
    sets = scenario.image_sets
    if sets.place is not None:
        scores = None if panel is None else panel[np.array(sets.members)]
        place, side = sets.place[image], sets.of_image[image]
        in_both = np.isin(place, np.intersect1d(place[side == 0], place[side == 1]))
        place, person, side, value = place[in_both], person[in_both], side[in_both], value[in_both]
        one_set = np.zeros(sets.sizes[0], np.int64)
        return set_means(place, person, value, one_set, scores, group=side, paired=True)
    inside = sets.of_image >= 0
    return set_means(
        (np.cumsum(inside) - 1)[image],
        person,
        value,
        sets.of_image[inside],
        None if panel is None else panel[inside],
        group=group[person] if scenario.quotas else None,
    )


def outcomes(answers: Ballots | Ratings) -> Floats:
    """Of each of the `showings`: its rating, or 10 for a win and 5 for a tie."""
    if isinstance(answers, Ratings):
        return answers.rating
    return np.concatenate([RIGHT - answers.choice, answers.choice]) * WIN / RIGHT


def _levels(fielding: Fielding, pairs: Sequence[tuple[int, int]]) -> Floats:
    """(pairs, 2): the reach and the standard error, by the regression of the test of level."""
    assert isinstance(fielding.answers, Ratings)
    levels = Levels(fielding.answers, fielding.group)
    if levels.reason or len(set(fielding.group[fielding.answers.person])) <= fielding.group.max():
        return np.full((len(pairs), 2), np.nan)
    means = levels.means()
    error, degrees = np.transpose([((own := means.pair(*at)).std_error, own.df) for at in pairs])
    return np.column_stack([stdtrit(degrees, 1 - ALPHA / 2) * error, error])


def _usual(reach: Floats) -> Floats:
    """The mean over simulations. NaN where more than one in ten gave no interval."""
    known = np.isfinite(reach)
    mean = np.nansum(reach, axis=0) / known.sum(axis=0).clip(1)
    return np.where(known.mean(axis=0) >= 0.9, mean, np.nan)
