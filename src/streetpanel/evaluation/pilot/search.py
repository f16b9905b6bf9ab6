"""The search for the cheapest design that meets the goals."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import ceil, floor, log10, sqrt

import numpy as np
from scipy.special import gammaincinv, ndtri

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.pilot.assessment import Assessment, Goals
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.settings import OF_MEANS
from streetpanel.scoring.methods import BRADLEY_TERRY
from streetpanel.scoring.scores import Z_95

RESIZED, RECOMMENDED, LARGEST = "resized", "recommended", "largest allowed"
# A smaller saving may be simulation error, and is no reason to change a design.
_WORTH_A_CHANGE = 0.95
_CLOSE_ENOUGH, _LONGEST_STEP, _MOST_STEPS = 1.04, 8, 14
_MOST_PAIRS, _FEWEST_RATED = 1000, 5
# For each goal, a scale on which it grows about in proportion to the participants.
_SCALES: dict[str, Callable[[float], float]] = {
    "reliability": lambda value: value / (1 - value),
    "comparisons": lambda value: value,
    "coverage": lambda value: gammaincinv(MIN_COMPARISONS, value),
    "power": lambda value: max(Z_95 + ndtri(value), 0.1) ** 1.3,
    "choice_power": lambda value: max(Z_95 + ndtri(value), 0.1) ** 2,
}


def meets(assessment: Assessment, goals: Goals) -> bool:
    return _shortfall(assessment, goals) <= 1


def search(planned: Assessment, goals: Goals) -> dict[str, Assessment | None]:
    """By name, the designs that it finds over participants, trials each and pairing.

    The resized one differs from the plan only in its participants, and the recommended one is the
    cheapest. If none meets the goals, the largest is the most that the limits allow.
    """
    scenario = planned.scenario
    is_sized = scenario.is_sized_by_goals and meets(planned, goals)
    resized = planned if is_sized else fewest(planned, goals)
    best = resized if _is_short_enough(scenario) else None
    allowed = [scenario] if _is_short_enough(scenario) else []
    for other in _variants(scenario):
        allowed.append(other)
        size, each = scenario.participants, other.outlay / other.participants
        if best:
            size = floor(_WORTH_A_CHANGE * best.scenario.outlay / each)
            if size < other.fewest_participants:
                continue
        start = _sized(other, size)
        # A simulation at the price to beat rules most designs out.
        if best and "reliability" in goals and start.clearly_misses(goals["reliability"]):
            continue
        if best is None or meets(start, goals):
            best = fewest(start, goals) or best
    found = {RESIZED: None if resized in (best, planned) else resized, RECOMMENDED: best}
    if allowed and not best:
        longest = max(allowed, key=lambda each: (each.minutes, each.study.pairing == "balanced"))
        found[LARGEST] = _sized(longest, scenario.settings.max_participants)
    return found


def _is_short_enough(scenario: Scenario) -> bool:
    return scenario.minutes <= scenario.settings.max_minutes + 1e-9


def _variants(scenario: Scenario) -> Iterator[Scenario]:
    """Longest first, since those are usually the cheapest."""
    if not scenario.compared:
        yield from _other_lengths(scenario)
        return
    own = scenario.design.pairs
    minutes_a_pair = len(scenario.compared) * scenario.pace.seconds / 60
    most = own + floor((scenario.settings.max_minutes - scenario.minutes) / minutes_a_pair + 1e-9)
    most = min(most, _MOST_PAIRS)
    while most > own and not _is_possible(
        scenario.changed(pairs_per_question=most, pairing="random")
    ):
        most -= 1
    pairings = [scenario.study.pairing, "random", "balanced"]
    # Adaptive pairing needs Bradley-Terry scores. Against Q, the gain would be the scorer's.
    if scenario.pair_method == BRADLEY_TERRY and not scenario.sets:
        pairings.append("adaptive")
    for pairs in sorted({most, most // 2, most // 4, min(own, most)}, reverse=True):
        for pairing in dict.fromkeys(pairings):
            if pairs < 1 or (pairs, pairing) == (own, scenario.study.pairing):
                continue
            other = scenario.changed(pairs_per_question=pairs, pairing=pairing)
            other = other.changed(max(scenario.participants, ceil(scenario.images / pairs)))
            if _is_possible(other) and other.fewest_participants <= _most_participants(other):
                yield other


def _other_lengths(scenario: Scenario) -> Iterator[Scenario]:
    """Of a survey of ratings. Where raters' leniency is the noise, many short ones do best."""
    if not scenario.rated:
        return
    own = [scenario.trials(question) for question in scenario.rated]
    photos = int(scenario.image_sets.sizes.sum())
    spare = (scenario.settings.max_minutes - scenario.minutes) * 60 / scenario.pace.seconds
    most = min(floor((sum(own) + spare) / len(own) + 1e-9), photos, _MOST_PAIRS)
    for each in dict.fromkeys(most // share for share in (1, 2, 4, 8)):
        if each >= min(max(most, 1), _FEWEST_RATED) and {each} != {*own}:
            other = scenario.rating(each)
            if other.fewest_participants <= _most_participants(other):
                yield other


def _is_possible(scenario: Scenario) -> bool:
    try:
        return scenario.design.trials_each > 0
    except StreetpanelError:
        return False


def _most_participants(scenario: Scenario) -> int:
    return min(scenario.most_participants, scenario.settings.max_participants)


def _sized(scenario: Scenario, participants: int) -> Assessment:
    size = max(min(participants, _most_participants(scenario)), scenario.fewest_participants)
    return Assessment(scenario.changed(size))


def _shortfall(assessment: Assessment, goals: Goals) -> float:
    """About how many times as many participants the goals need. 1 or less if they are met."""
    factors = []
    for goal, target in goals.items():
        if goal in OF_MEANS:
            factors.append((np.nan_to_num(assessment.attained(goal), nan=2 * target) / target) ** 2)
            continue
        if goal == "power" and "difference" in goals:  # that is found with this power
            continue
        value = float(np.nan_to_num(assessment.attained(goal)))
        top = np.inf if goal == "comparisons" else 0.9999
        factor = _SCALES[goal](target) / _SCALES[goal](float(np.clip(value, 1e-4, top)))
        factors.append(min(factor, 1) if value >= target - 1e-9 else max(factor, 1 + 1e-9))
    return float(max(factors))


def fewest(start: Assessment, goals: Goals) -> Assessment | None:
    """Steps to the size that the shortfall suggests, within the sizes known to fail and to do."""
    scenario, here, found = start.scenario, start, None
    most, too_few = _most_participants(scenario), scenario.fewest_participants - 1
    if too_few >= most:
        return None
    if not too_few < scenario.participants <= most:
        here = _sized(scenario, scenario.participants)
    for step in range(_MOST_STEPS):
        size, factor = here.scenario.participants, _shortfall(here, goals)
        if factor <= 1:
            found = here
        else:
            too_few = size
        enough = found.scenario.participants if found else most + 1
        if enough <= too_few + 1 or (found and enough <= _CLOSE_ENOUGH * too_few):
            break
        # Past the mark, and further each time, so that the other end is soon found as well.
        past = (1 + 0.01 * 1.5**step) ** (1 if factor > 1 else -1)
        wanted = size * float(np.clip(factor * past, 1 / _LONGEST_STEP, _LONGEST_STEP))
        if found and not too_few < wanted < enough:
            wanted = sqrt(too_few * enough)
        here = _sized(scenario, int(np.clip(_rounded(wanted), too_few + 1, enough - 1)))
    return found


def _rounded(size: float) -> int:
    """To 1% or so: the simulation is no more exact."""
    return int(round(size, min(1 - floor(log10(max(size / 3, 1))), 0)))
