"""What a design attains, and what it is meant to."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from streetpanel.core.estimate import Row
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.pilot.crowd import NO_EFFECT
from streetpanel.evaluation.pilot.means import MeansForecast, means_of
from streetpanel.evaluation.pilot.power import (
    POWER_COLUMNS,
    planted_effects,
    power_rows,
    tested,
    tests_of,
)
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.settings import OF_MEANS
from streetpanel.evaluation.pilot.simulation import (
    choice_table,
    coverage_table,
    reliabilities,
    reliability_of,
    weakest,
)
from streetpanel.evaluation.subgroups.cases import Test
from streetpanel.scoring.reliability import spearman_brown
from streetpanel.survey_engine.questions import Asked

Goals = Mapping[str, float]
USUAL_GOAL = 0.8

_NEARLY_AS_WEAK = 1.1  # in spread: such a question's ties may make it the less reliable one
_GLANCE, _CLEARLY = 8, 3  # simulations, and their standard errors


class Assessment:
    """A scenario's figures, each simulated only when it is first asked for."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._reliability: dict[str, list[Row]] = {}
        self._power: dict[tuple[str, str, str], Row] = {}

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return coverage_table(self.scenario)

    @cached_property
    def means(self) -> dict[str, MeansForecast]:
        """By question, if means are of interest."""
        scenario = self.scenario
        is_wanted = scenario.settings.is_for_means or scenario.sets or scenario.quotas
        return {each.name: means_of(scenario, each) for each in scenario.averaged if is_wanted}

    def reliabilities(self, question: Asked, *, whole: bool = False) -> list[Row]:
        """By quota. With `whole`, also how the whole study turns out."""
        if whole or question.name not in self._reliability:
            repeats = self.scenario.settings.repeats
            rows = reliabilities(self.scenario, question, repeats, whole=whole)
            self._reliability[question.name] = rows
        return self._reliability[question.name]

    def reliability(self, question: Asked, *, whole: bool = False) -> Row:
        return weakest(self.reliabilities(question, whole=whole))

    def power_table(self) -> pd.DataFrame:
        scenario, rows = self.scenario, []
        for question in tested(scenario):
            effects, tests = planted_effects(scenario, question), tests_of(scenario, question)
            for effect in [NO_EFFECT, *effects] if effects else []:
                rows += power_rows(scenario, question, effect, tests)
        self._power |= {(row["question"], row["effect"], row["test"]): row for row in rows}
        return pd.DataFrame(rows, columns=POWER_COLUMNS)

    def attained(self, goal: str) -> float:
        """By the weakest question, effect, subgroup or set. NaN if it is absent or undefined."""
        scenario, goals = self.scenario, self.scenario.settings.goal
        if goal == "reliability":
            values = [self.reliability(each)["reliability"] for each in self._weakest()]
        elif goal == "comparisons":
            share = scenario.group_shares.min()
            values = [share * scenario.showings(question) for question in scenario.scored]
        elif goal == "margin":
            values = [each.margins.max() for each in self.means.values()]
        elif goal == "difference":
            values = [
                each.detectable(goals.get("power", USUAL_GOAL)) for each in self.means.values()
            ]
        elif goal == "power" and "difference" in goals:
            values = [each.power(goals["difference"]) for each in self.means.values()]
        elif goal == "power":
            planted = ((q, e) for q in tested(scenario) for e in planted_effects(scenario, q))
            values = [self._own_power(*each) for each in planted]
        elif goal == "coverage":
            values = self.coverage["share"].tolist() if scenario.settings.by else []
        else:
            values = choice_table(scenario)["power"].tolist()
        return float((np.max if goal in OF_MEANS else np.min)(values)) if values else np.nan

    def low_reliability(self) -> float:
        """What the weakest question falls below in one study of twenty."""
        lows = [self.reliability(each)["reliability_low"] for each in self._weakest()]
        return float(np.min(lows)) if lows else np.nan

    def clearly_misses(self, reliability: float) -> bool:
        """By a few simulations of the weakest question, which is enough to drop most designs."""
        if self.scenario.settings.repeats <= _GLANCE:
            return False
        row = reliability_of(self.scenario, self._weakest()[0], _GLANCE)
        at_best = float(row["split_half_r"] + _CLEARLY * row["simulation_error"])
        return spearman_brown(at_best) < reliability

    def _own_power(self, question: Asked, effect: Test) -> float:
        if (key := (question.name, effect, effect)) not in self._power:
            rough = "power" not in self.scenario.settings.goal
            (self._power[key],) = power_rows(self.scenario, question, effect, [effect], rough=rough)
        return float(self._power[key]["power"])

    def _weakest(self) -> list[Asked]:
        scenario, compared = self.scenario, self.scenario.compared
        spreads = {question.name: scenario.beliefs[question.name].spread for question in compared}
        limit = _NEARLY_AS_WEAK * min(spreads.values(), default=0)
        weak = sorted(compared, key=lambda question: spreads[question.name])[:3]
        rated = [question for question in scenario.scored if question not in compared]
        return [*(question for question in weak if spreads[question.name] <= limit), *rated]


def goals_of(scenario: Scenario) -> dict[str, float]:
    """Those that were stated, or else a reliability and a choice experiment's power of 0.8."""
    stated, has_choice = scenario.settings.goal, scenario.study.choice_question is not None
    effects = [each for own in tested(scenario) for each in planted_effects(scenario, own)]
    of_means = "ratings, or sets of images as with --by district: votes only compare images"
    needs = {
        "power": (effects or "difference" in stated, "an effect that the answers can show"),
        "choice_power": (has_choice, "a choice question"),
        **dict.fromkeys(OF_MEANS, (scenario.averaged, of_means)),
    }
    for goal in stated:
        is_possible, what = needs.get(goal, (scenario.scored, "a pair, slider or rating question"))
        if not is_possible:
            raise StreetpanelError(f"The goal '{goal}' needs {what}. Choose another --goal.")
    for question in scenario.averaged:
        low, high = scenario.values(question)[[0, -1]]
        if wide := [goal for goal in OF_MEANS if stated.get(goal, 0) > (high - low) / 2]:
            raise StreetpanelError(
                f"A {wide[0]} of {stated[wide[0]]:g} is over half the scale of '{question.name}', "
                f"which runs from {low:g} to {high:g}. Give it on that scale."
            )
    usual = {"reliability": bool(scenario.scored), "choice_power": has_choice}
    return dict(stated) or {goal: USUAL_GOAL for goal, fits in usual.items() if fits}
