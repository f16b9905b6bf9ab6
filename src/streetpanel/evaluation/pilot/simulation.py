"""Imagined fieldings of a design, and what they yield: reliability and coverage.

A fielding is the engine's trials of one question, answered by the choice model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import ndtr

from streetpanel.core.answers import MIN_COMPARISONS, STABLE_COMPARISONS
from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.estimate import Row
from streetpanel.core.responses import ALL
from streetpanel.evaluation.pilot.crowd import Crowd
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.settings import USUAL_CARELESS
from streetpanel.evaluation.subgroups import Settings
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.bradley_terry import fit_utilities
from streetpanel.scoring.choice_design import efficient_design, sample_sizes
from streetpanel.scoring.reliability import spearman_brown
from streetpanel.scoring.scores import ALPHA, ONE_SIDED_Z_95, Z_95, Scores
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.questions import Asked, RatingQuestion
from streetpanel.survey_engine.trials import name_key

# The engine refits before each adaptive round, which would make a pilot four times as slow.
_ROUNDS_A_FIT = 4
_SHOWINGS_KEPT = 2_000_000
# Drawing a person's distinct pairs takes steps in the square of their number. So the repeats of a
# long survey share a few sets of trials, whose luck averages out over so many answers anyway.
_STEPS_OF_DRAWING = 20_000_000

COVERAGE_COLUMNS = ["by", "group", "participants", "comparisons", "images", "share", "testable"]
CHOICE_COLUMNS = ["question", "term", "effect", "std_error", "power", "participants_needed"]
# A study with more answers than these gets fewer repeats.
_ANSWERS_FOR_RELIABILITY, _ANSWERS_FOR_COVERAGE = 10_000, 2_500
_UNDEFINED = "too few images get scores that differ from both halves"


@dataclass(frozen=True)
class Fielding:
    answers: Ballots | Ratings
    """Of those who are not excluded."""
    photos: Ints
    """By image of the answers: which of the scenario's it is."""
    truths: Floats
    """By quota and image."""
    like: Ints
    """By person: their row of the scenario's people."""
    group: Ints
    """By person: their quota."""
    mends_q: bool

    def scores(self, method: str, rows: Ints | slice = slice(None)) -> Scores:
        if not (part := self.answers[rows]):
            return Scores(np.full(len(self.photos), np.nan), np.zeros_like(self.photos))
        if isinstance(part, Ratings):
            return part.scores()
        return part.scores(method, mend=self.mends_q)


def simulate(
    scenario: Scenario, question: Asked, repeat: int, effect: str | None = None
) -> Fielding:
    """A repeat has the same images under every design, so that designs differ by less chance."""
    seed = name_key(f"{scenario.study.seed} {question.name} {repeat}")
    crowd = Crowd(scenario, question, repeat, effect, seed)
    if scenario.study.pairing == "adaptive" and not isinstance(question, RatingQuestion):
        person, shown, given = _adaptively(_design(scenario, question, repeat), crowd)
    else:
        trials = _trials(scenario, question, repeat)
        person, shown, given = crowd.take(np.arange(scenario.participants), trials)
    images = pd.RangeIndex(len(crowd.photos))
    answers: Ballots | Ratings
    if isinstance(question, RatingQuestion):
        answers = Ratings(person, shown[:, 0], scenario.values(question)[given], images)
    else:
        answers = Ballots(person, shown[:, 0], shown[:, 1], given, images)
    return Fielding(answers, crowd.photos, crowd.truths, crowd.like, crowd.group, scenario.mends_q)


def _design(scenario: Scenario, question: Asked, repeat: int) -> Design:
    """Without the question's name, so that its trials are those of any other of its kind."""
    alone = {
        "questions": (question.model_copy(update={"name": ""}),),
        "checks": (),
        "pairing": scenario.study.pairing if question.table == "votes" else "random",
        "seed": name_key(f"{scenario.study.seed} {repeat}"),
    }
    return replace(scenario.design, study=scenario.study.model_copy(update=alone))


def _trials(scenario: Scenario, question: Asked, repeat: int) -> Ints:
    repeat %= _STEPS_OF_DRAWING // (scenario.participants * scenario.trials(question) ** 2) + 1
    key = (isinstance(question, RatingQuestion), scenario.trials(question), repeat)
    if (shown := scenario.drawn.get(key)) is None:
        shown = _design(scenario, question, repeat).shown(0, np.arange(scenario.participants))
        if shown.size * (len(scenario.drawn) + 1) <= _SHOWINGS_KEPT:
            scenario.drawn[key] = shown
    return shown


def _adaptively(design: Design, crowd: Crowd) -> list[Ints]:
    starts = [design.people_of(number)[0] for number in range(design.rounds)]
    adaptive = [first for first in starts if design.needs_standing(first)]
    batches = np.split(np.arange(design.participants), adaptive[::_ROUNDS_A_FIT])
    so_far: list[Ints] = []
    for people in batches:
        standing = None
        if so_far and len(so_far[0]):
            left, right = so_far[1].T
            standing = fit_utilities(left, right, so_far[2], design.images).utilities
        new = crowd.take(people, design.shown(0, people, standing))
        so_far = [np.concatenate(each) for each in zip(so_far, new, strict=True)] if so_far else new
    return so_far


def reliability_of(
    scenario: Scenario, question: Asked, repeats: int, *, whole: bool = False
) -> Row:
    """With quotas, that of the least reliable group."""
    return weakest(reliabilities(scenario, question, repeats, whole=whole))


def weakest(rows: Sequence[Row]) -> Row:
    return min(rows, key=lambda row: np.nan_to_num(row["reliability"], nan=-np.inf))


def reliabilities(
    scenario: Scenario, question: Asked, repeats: int, *, whole: bool = False
) -> list[Row]:
    """A row for each quota, or one. `low` and `high` hold the split-half r of 95% of studies.

    `reliability_low` is one-sided: one study in twenty falls below it. The figures that need
    everyone's answers scored together are NaN without `whole`.
    """
    repeats = scenario.repeats(question, repeats, _ANSWERS_FOR_RELIABILITY)
    method, design, sizes = scenario.method(question), scenario.design, scenario.group_sizes
    stratum = np.unique(design.strata or np.zeros(design.images), return_inverse=True)[1]
    figures = np.full((len(sizes), repeats, 4), np.nan)
    random = np.random.default_rng(scenario.study.seed)
    for repeat in range(repeats):
        fielding = simulate(scenario, question, repeat)
        for group, size in enumerate(sizes):
            half = np.full(scenario.participants, -1)
            half[fielding.group == group] = random.permutation(size) % 2
            half = half[fielding.answers.person]
            first, second = (fielding.scores(method, np.flatnonzero(half == at)) for at in (0, 1))
            figures[group, repeat, 0] = within_strata_r(first.score, second.score, stratum)
            if whole:
                scores = fielding.scores(method, np.flatnonzero(half >= 0))
                figures[group, repeat, 1:] = (
                    within_strata_r(scores.score, fielding.truths[group], stratum),
                    np.percentile(scores.comparisons, 5),
                    np.mean(scores.comparisons >= STABLE_COMPARISONS),
                )
    return [_reliability_row(scenario, question, *each) for each in enumerate(figures)]


def _reliability_row(scenario: Scenario, question: Asked, group: int, figures: Floats) -> Row:
    r, deviation, count = _summary(figures[:, 0])
    return {
        "question": question.name,
        "kind": question.kind,
        "method": scenario.method(question),
        "participants": scenario.participants,
        "comparisons": scenario.showings(question) * scenario.group_shares[group],
        "comparisons_low": figures[:, 2].mean(),
        "share_stable": figures[:, 3].mean(),
        "split_half_r": r,
        "low": np.maximum(r - Z_95 * deviation, -1),
        "high": np.minimum(r + Z_95 * deviation, 1),
        "simulation_error": deviation / np.sqrt(count),
        "reliability": spearman_brown(r),
        "reliability_low": spearman_brown(r - ONE_SIDED_Z_95 * deviation),
        "r_with_truth": _summary(figures[:, 1])[0],
        "simulations": len(figures),
        "basis": scenario.beliefs[question.name].basis,
        "reason": _UNDEFINED if np.isnan(r) else None,
        "group": list(scenario.quotas.beliefs)[group] if scenario.quotas else ALL,
    }


def within_strata_r(first: Floats, second: Floats, stratum: Ints) -> float:
    """Pearson's r over the images that have both. No vote compares two strata's levels."""
    both = np.isfinite(first + second)
    stratum, centred = stratum[both], []
    sizes = np.bincount(stratum)
    for values in (first[both], second[both]):
        centred.append(values - np.bincount(stratum, values)[stratum] / sizes[stratum])
    x, y = centred
    if len(x) - np.count_nonzero(sizes) < 2 or min(x @ x, y @ y) < 1e-18:
        return np.nan
    return float(x @ y / np.sqrt((x @ x) * (y @ y)))


def _summary(values: Floats) -> tuple[float, float, int]:
    """Mean, standard deviation and count. A figure that most studies lack is missing."""
    known = values[np.isfinite(values)]
    if 2 * len(known) < len(values):
        return np.nan, np.nan, len(values)
    return float(known.mean()), float(known.std(ddof=1)), len(known)


def coverage_table(scenario: Scenario) -> pd.DataFrame:
    """For the question that shows images least.

    `images` and `share` are those with four comparisons or more. `testable` is the chance that
    they are enough for Welch's test.
    """
    if not scenario.scored or not scenario.groups:
        return pd.DataFrame(columns=COVERAGE_COLUMNS)
    if scenario.study.pairing == "adaptive":  # it shows each image as often as random pairing does
        scenario = scenario.changed(pairing="random")
    photos = scenario.design.images
    question = min(scenario.scored, key=scenario.showings)
    repeats = scenario.repeats(question, scenario.settings.repeats, _ANSWERS_FOR_COVERAGE)
    sums = {by: np.zeros((4, len(groups.categories))) for by, groups in scenario.groups.items()}
    for repeat in range(repeats):
        fielding = simulate(scenario, question, repeat)
        person, image = fielding.answers.showings
        like = fielding.like[person]
        for by, groups in scenario.groups.items():
            cells = (groups.codes[like].astype(np.int64) + 1) * photos + image
            size = (len(groups.categories) + 1) * photos
            counts = np.bincount(cells, minlength=size).reshape(-1, photos)[1:]
            showings, cleared = counts.sum(axis=1), (counts >= MIN_COMPARISONS).sum(axis=1)
            people = showings / scenario.showings_each(question)
            testable = cleared >= Settings.min_images
            sums[by] += [people, showings / photos, cleared, testable]
    tables = [
        pd.DataFrame(total.T / repeats, columns=[*COVERAGE_COLUMNS[2:5], "testable"]).assign(
            by=by, group=scenario.groups[by].categories.astype(str)
        )
        for by, total in sums.items()
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.assign(share=table["images"] / photos)[COVERAGE_COLUMNS]


def choice_table(scenario: Scenario) -> pd.DataFrame:
    """By the formula of de Bekker-Grob et al. (2015), for each level against the first."""
    if (question := scenario.study.choice_question) is None:
        return pd.DataFrame(columns=CHOICE_COLUMNS)
    variances = _choice_design(
        tuple(question.level_counts),
        tasks=question.task_count,
        alternatives=question.alternatives,
        blocks=question.blocks,
        seed=scenario.study.seed,
    ).variances
    # The effect is one as studies report it, diluted by their usual careless answers.
    settings = scenario.settings
    effect = settings.effect * scenario.attentive_kept / scenario.kept / (1 - USUAL_CARELESS)
    error = np.sqrt(variances / scenario.kept)
    wanted = settings.goal.get("choice_power", 0.8)
    needed = sample_sizes(variances * scenario.participants / scenario.kept, effect, ALPHA, wanted)
    levels = question.attributes.items()
    columns = (
        question.name,
        [f"{name}={level}" for name, own in levels for level in list(own)[1:]],
        settings.effect,
        error,
        ndtr(effect / error - Z_95) + ndtr(-effect / error - Z_95),
        (question.blocks * np.ceil(needed / question.blocks)).astype(int),
    )
    return pd.DataFrame(dict(zip(CHOICE_COLUMNS, columns, strict=True)))


_choice_design = lru_cache(8)(efficient_design)
