"""A pilot's tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.estimate import Row
from streetpanel.core.responses import ALL, Responses
from streetpanel.evaluation.checks import DataCheck
from streetpanel.evaluation.pilot.assessment import Assessment, Goals, goals_of
from streetpanel.evaluation.pilot.human_pilot import SimilarQuestions
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.search import LARGEST, RECOMMENDED, fewest, meets, search
from streetpanel.evaluation.pilot.settings import GOALS
from streetpanel.evaluation.pilot.simulation import (
    choice_table,
    reliability_of,
)
from streetpanel.places.photos import Photo

Tables = dict[str, pd.DataFrame]

PLANNED, ALONE = "planned", "people alone"
STAGES = 5
_SIZES = (0.25, 0.5, 2, 4)  # times the planned one
_CURVE = ["question", "participants", "comparisons", "split_half_r", "low", "high", "reliability"]


@dataclass(frozen=True, kw_only=True)
class Grounds:
    """What a source gives a pilot to go on."""

    name: str
    images: int
    scenario: Scenario | None = None
    """None for a human pilot whose check allows no advice on any question."""
    basis: str = ""
    """Completes "It rests on"."""
    similar: Sequence[SimilarQuestions] = ()
    duplicates: Sequence[tuple[Photo, Photo]] | None = None
    """None if there were no photos to look at."""
    check: DataCheck = field(default_factory=DataCheck)
    left_out: Sequence[str] = ()
    """Questions of a human pilot that the check allows no advice on."""
    could_be_chance: Sequence[str] = ()
    """Those of them whose answers can't be told from chance."""
    ids: Sequence[str] = ()
    """Of the images that the beliefs know."""
    paths: Mapping[str, Path] = field(default_factory=dict)
    """By id, the photos that are at hand."""
    pilot: Responses | None = None
    wordings: Mapping[str, str] = field(default_factory=dict)
    """By attribute of a human pilot, how to ask for it."""
    to_edit: Sequence[str] = ()
    """What people would see that the user did not word."""
    who: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By attribute of a human pilot, the values of those whom the plan is for."""

    def overlaps(self) -> Tables:
        pairs = [(first.id, second.id) for first, second in self.duplicates or ()]
        return {
            "similar_questions": pd.DataFrame(list(self.similar), columns=SimilarQuestions._fields),
            "near_duplicates": pd.DataFrame(pairs, columns=["first", "second"]),
        }


class Forecast(NamedTuple):
    tables: Tables
    """One that does not apply to the study has no rows."""
    planned: Scenario | None = None
    recommended: Scenario | None = None


def forecast(
    scenario: Scenario, others: Mapping[str, Scenario], advance: Callable[[int], None]
) -> Forecast:
    """`advance` hears of each of `STAGES`."""
    goals, planned = goals_of(scenario), Assessment(scenario)
    if scenario.is_sized_by_goals:
        planned = fewest(planned, goals) or planned
        scenario = planned.scenario
    questions = pd.DataFrame([planned.reliability(each, whole=True) for each in scenario.scored])
    advance(1)
    curve = _curve(planned)
    advance(1)
    power = planned.power_table()
    advance(1)
    designs = {PLANNED: planned} | search(planned, goals)
    best = designs[RECOMMENDED]
    if best and (sets := best.scenario.sets) and sets.panel and best.scenario.samples_photos:
        alone = replace(best.scenario, sets=replace(sets, panel={}))
        is_of_use = best.scenario.design.images < sets.sizes.sum()
        designs[ALONE] = fewest(Assessment(alone), goals) if is_of_use else best
    advance(1)
    designs |= {name: Assessment(other) for name, other in others.items()}
    rows = [_row(name, each, goals) for name, each in designs.items() if each]
    advance(1)
    types = {"pairs": "Int64", "images_each": "Int64", "cost": float}
    tables = {
        "designs": pd.DataFrame(rows).astype(types),
        "allocation": _allocation(best or designs.get(LARGEST) or planned),
        "questions": questions.drop(columns="reliability_low", errors="ignore"),
        "curve": curve,
        "subgroups": planned.coverage,
        "power": power,
        "choices": choice_table(scenario),
    }
    return Forecast(tables, scenario, best.scenario if best else None)


def _allocation(assessment: Assessment) -> pd.DataFrame:
    """A row for each quota or set of images, with the figures of its weakest question."""
    scenario = assessment.scenario
    if not assessment.means:
        return pd.DataFrame()
    sets, quotas, people = scenario.image_sets, scenario.quotas, scenario.group_sizes
    judged = sets.sizes if scenario.judged is None else scenario.judged
    showings = people * sum(map(scenario.showings_each, scenario.scored))
    by_group = [
        [row["reliability"] for row in assessment.reliabilities(q)]
        for q in scenario.rated
        if quotas
    ]
    columns = {
        "by": quotas.by if quotas else sets.by or ALL,
        "group": list(quotas.beliefs if quotas else sets.names),
        "participants": people,
        "images": sets.sizes,
        "photos": judged,
        "showings": showings * judged / scenario.design.images,
        "margin": np.max([each.margins for each in assessment.means.values()], axis=0),
        "reliability": np.min(by_group, axis=0) if quotas else np.nan,
    }
    rows = len(columns["group"])
    return pd.DataFrame({name: np.resize(own, rows) for name, own in columns.items()})


def no_forecast(grounds: Grounds) -> Forecast:
    undefined = dict.fromkeys(("split_half_r", "low", "high", "reliability"), float("nan"))
    table = pd.DataFrame({"question": grounds.check.questions, **undefined})
    table.loc[table["question"].isin(grounds.could_be_chance), "low"] = 0.0
    empty = ("allocation", "curve", "subgroups", "power", "choices")
    tables = {
        "designs": pd.DataFrame(columns=["design", "participants", "meets_goals"]),
        "questions": table.assign(reason="the answers allow no forecast"),
    }
    return Forecast(tables | {name: pd.DataFrame() for name in empty})


def _curve(planned: Assessment) -> pd.DataFrame:
    scenario, rows = planned.scenario, []
    sizes = {round(share * scenario.participants) for share in _SIZES}
    possible = [
        size for size in sizes if scenario.fewest_participants <= size <= scenario.most_participants
    ]
    for question in scenario.scored:
        states = len(scenario.beliefs[question.name].mean)
        repeats = min(max(scenario.settings.repeats // 4, states, 4), scenario.settings.repeats)
        own = [reliability_of(scenario.changed(size), question, repeats) for size in possible]
        rows += sorted([*own, planned.reliability(question)], key=lambda r: r["participants"])
    return pd.DataFrame(rows, columns=_CURVE)


def _row(name: str, assessment: Assessment, goals: Goals) -> Row:
    scenario = assessment.scenario
    return {
        "design": name,
        "participants": scenario.participants,
        "kept": scenario.kept,
        "images": scenario.images,
        "photos": scenario.design.images,
        "images_each": max(map(scenario.trials, scenario.rated), default=None),
        "pairs": scenario.design.pairs if scenario.compared else None,
        "pairing": scenario.study.pairing if scenario.compared else None,
        "method": scenario.pair_method if scenario.compared else None,
        "checks": len(scenario.study.checks),
        "trials": scenario.design.trials_each,
        "answers": scenario.participants * scenario.answers_each,
        "minutes": scenario.minutes,
        "hours": scenario.hours,
        "cost": scenario.cost,
        **{goal: assessment.attained(goal) for goal in GOALS},
        "reliability_low": assessment.low_reliability(),
        "meets_goals": meets(assessment, goals),
    }
