"""How often the tests of `subgroups` find an effect that is planted in a simulated study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streetpanel.core.estimate import Row
from streetpanel.evaluation.pilot.crowd import LEVEL, SCALE_USE, TASTE, TIE_RATE
from streetpanel.evaluation.pilot.people import planted_in
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.simulation import simulate
from streetpanel.evaluation.subgroups import Settings
from streetpanel.evaluation.subgroups.cases import (
    RATING_TESTS,
    TESTS,
    GroupEffect,
    Test,
    group_test,
)
from streetpanel.scoring.scores import ALPHA
from streetpanel.survey_engine.questions import Asked

POWER_COLUMNS = ["question", "effect", "test", "power", "simulation_error", "simulations", "reason"]
_ANSWERS_FOR_POWER = 7_500  # a study with more gets fewer repeats
_SHUFFLES = 99
_REPEATS_A_REPEAT = 5  # a share needs more of them than a correlation does
_SLOWER_ON_RATINGS = 2
_ROUGHER = 4  # times fewer, for a design's figure that is no goal


def tested(scenario: Scenario) -> list[Asked]:
    """Of the pair questions, and of the rating questions: the one whose images differ least."""
    kinds: list[Sequence[Asked]] = [scenario.compared, scenario.rated]
    return [min(own, key=lambda each: scenario.beliefs[each.name].spread) for own in kinds if own]


def tests_of(scenario: Scenario, question: Asked) -> list[Test]:
    if question.table == "votes":
        return [test for test in TESTS if scenario.study.ties or test != TIE_RATE]
    has_middle = len(scenario.values(question)) > 2
    return [test for test in RATING_TESTS if has_middle or test != SCALE_USE]


def planted_effects(scenario: Scenario, question: Asked) -> list[Test]:
    """Those that its answers could show."""
    planted = scenario.planted
    is_planted = {
        LEVEL: scenario.study.plant is None or "difference" in scenario.settings.goal,
        TASTE: planted.taste_r != 1,
        **dict.fromkeys((TIE_RATE, SCALE_USE), planted.tie_factor != 1),
    }
    return [test for test in tests_of(scenario, question) if is_planted.get(test)]


def as_tested(scenario: Scenario) -> Scenario:
    """With quotas and no --plant, the effect is between two groups like the largest."""
    if not scenario.quotas or scenario.study.plant:
        return scenario
    name = list(scenario.quotas.beliefs)[scenario.group_sizes.argmax()]
    size, people = int(scenario.group_sizes.max()), scenario.people.iloc[[0, 0]]
    who = f"one of two groups of {size:,} who answer like those of {name}"
    return replace(
        scenario.changed(2 * size),
        beliefs=scenario.quotas.beliefs[name],
        quotas=None,
        people=people,
        planted=planted_in(people, None)._replace(who=who),
    )


def power_rows(
    scenario: Scenario, question: Asked, effect: str, tests: Sequence[Test], *, rough: bool = False
) -> list[Row]:
    """A test that can't be run finds nothing."""
    scenario, method = as_tested(scenario), scenario.method(question)
    is_goal = "power" in scenario.settings.goal and effect in tests
    wanted = _REPEATS_A_REPEAT * scenario.settings.repeats // (_ROUGHER if rough else 1)
    if question.table == "ratings" and not is_goal:
        wanted //= _SLOWER_ON_RATINGS
    most = scenario.repeats(question, wanted, _ANSWERS_FOR_POWER)
    outcomes: dict[Test, list[GroupEffect]] = {test: [] for test in tests}

    def hits(test: Test) -> int:
        return sum(each.p <= ALPHA for each in outcomes[test])

    def is_open(test: Test) -> bool:
        # A share near 0 or 1 is sooner as exact as one of a half would be. A goal gets all repeats.
        done = len(outcomes[test])
        is_exact = done >= most / 4 and _error(hits(test), done) <= _error(most / 2, most)
        return (is_goal and test == effect) or not is_exact

    for repeat in range(most):
        if not (still := list(filter(is_open, tests))):
            break
        fielding = simulate(scenario, question, repeat, effect)
        group = scenario.planted.among_people[fielding.like].astype(np.int64)
        settings = Settings(shuffles=_SHUFFLES, seed=repeat + 1)
        for test in still:
            outcomes[test].append(group_test(test, fielding.answers, group, method, settings))
    rows = []
    for test, results in outcomes.items():
        never_ran, repeats = all(np.isnan(each.p) for each in results), len(results)
        figures = (hits(test) / repeats, _error(hits(test), repeats))
        power, error = (np.nan, np.nan) if never_ran else figures
        cells = (question.name, effect, test, power, error, repeats)
        reason = results[0].reason if never_ran else None
        rows.append(dict(zip(POWER_COLUMNS, (*cells, reason), strict=True)))
    return rows


def _error(found: float, repeats: int) -> float:
    """With one more success and failure, so that 0% and 100% do not look exact."""
    smoothed = (found + 1) / (repeats + 2)
    return float((smoothed * (1 - smoothed) / repeats) ** 0.5)
