"""Fidelity for each group of people who rated: their images' means against the run's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers, with_enough
from streetpanel.core.estimate import ESTIMATE, Row, tidy
from streetpanel.core.responses import Responses
from streetpanel.evaluation.fidelity.alignment import Comparison
from streetpanel.evaluation.fidelity.images import correlations_and_ceiling
from streetpanel.evaluation.subgroups.groupings import NESTED, Grouping, Groupings

_DRAWS = 10


def on_one_scale(run: Responses, humans: Responses) -> Responses:
    """`run`, with ratings that are on another scale than the humans' stretched to theirs.

    A scale that is not stated, and lies inside theirs, is taken to be a part of it.
    """
    ratings, scales = run.ratings, dict(run.scales)
    for question in set(ratings["question"].unique()) & set(humans.ratings["question"].unique()):
        ours, theirs = run.scale(question), humans.scale(question)
        inside = question not in run.scales and theirs.low <= ours.low <= ours.high <= theirs.high
        if ours != theirs and not inside and ours.low < ours.high:
            stretched = np.interp(ratings["rating"], ours, theirs)
            other = ratings["question"] != question
            ratings = ratings.assign(rating=ratings["rating"].where(other, stretched))
        scales[question] = theirs
    return replace(run, ratings=ratings, scales=scales)


def ratings_by_group(source: Responses, grouping: Grouping) -> dict[tuple[str, str], pd.DataFrame]:
    """By question and group."""
    units, ratings = Groupings.of(source).units(grouping), source.ratings
    groups = pd.Series(units.groups[units.of_answer[len(source.votes) :]], ratings.index)
    return dict(iter(ratings.groupby([ratings["question"], groups], observed=True)))


def group_correlations(comparison: Comparison, by: Sequence[Grouping]) -> pd.DataFrame:
    """`by, group, question, figure, value, low, high, n, reason, ceiling, baseline, personas`.

    The figure is r, with the run's own group, or with all its answers if it has no such
    `personas`. The `baseline` is that of as many personas from any group, since more would be
    less noisy.
    """
    rows = (row for grouping in by for row in _correlations(comparison, grouping))
    return tidy(
        rows, ("by", "group", "question", "figure", *ESTIMATE, "ceiling", "baseline", "personas")
    )


def _correlations(comparison: Comparison, grouping: Grouping) -> Iterator[Row]:
    if not comparison.run or comparison.humans.ratings.empty:
        return
    panel = ratings_by_group(comparison.run, grouping)
    for (question, group), ratings in ratings_by_group(comparison.humans, grouping).items():
        if (whole := comparison.of_humans.get(question)) is None:
            continue
        everyone, theirs = comparison.of_run[question], panel.get((question, group))
        scores, personas = [everyone.enough()] * 2, 0
        if theirs is not None and everyone.basis == "ratings":
            personas, rng = theirs["participant"].nunique(), comparison.random("personas", question)
            drawn = (_of_any(everyone, personas, rng) for _ in range(_DRAWS))
            scores = [replace(everyone, ratings=theirs).enough(), *drawn]
        people = replace(whole, votes=whole.votes[:0], ratings=ratings)
        (r, *controls), ceiling = correlations_and_ceiling(comparison, people, scores)
        baseline = pd.Series([each.value for each in controls]).mean()
        about = {"by": NESTED.join(grouping), "group": group, "question": question, "figure": "r"}
        beside = {"ceiling": ceiling.value, "baseline": baseline, "personas": personas}
        yield about | r.cells() | beside


def _of_any(answers: Answers, personas: int, rng: np.random.Generator) -> pd.Series:
    """The scores that so many of the raters give, drawn at random."""
    given = answers.arrays
    assert given
    drawn = rng.permutation(given.person.max() + 1) < personas
    return with_enough(answers.score(given[drawn[given.person]]))["score"]
