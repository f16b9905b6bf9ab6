"""`score`: a score for each image and question, from votes or ratings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.answers import by_question
from streetpanel.core.outputs import OwnFile
from streetpanel.core.responses import Responses
from streetpanel.datasets.conditions import Conditions, conditions_in
from streetpanel.datasets.tables import Sources, each_of
from streetpanel.datasets.votes.reading import checked_columns
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.evaluation.checks import DataCheck
from streetpanel.evaluation.question_scores import Effort, Scored, score_answers, score_with_prior
from streetpanel.evaluation.source_scores import (
    point_scores,
    score_table,
    with_even_ratings,
    with_even_sliders,
)
from streetpanel.messages import warn
from streetpanel.report.score_notes import about_method, listed, notes, unused
from streetpanel.report.weighting import about_weights
from streetpanel.scoring.methods import BRADLEY_TERRY, FROM_0_TO_10, MEAN, MULTINOMIAL, SCORERS
from streetpanel.text import several
from streetpanel.workflows.checking import (
    checked,
    say_unused_people,
    with_unusual,
)
from streetpanel.workflows.priors import predictors, prior_for
from streetpanel.workflows.sources import read_votes

if TYPE_CHECKING:
    from streetpanel.workflows.run_files import Run

_SCORED_BY = ["participant", "question", "left", "right", "choice", "slider", "time"]


def score(
    votes: str | Path | pd.DataFrame | Responses | Run,
    method: str | None = None,
    out: str | Path | None = None,
    *,
    prior: str | Path | pd.DataFrame | None = None,
    by: str | Sequence[str] | None = None,
    pairwise: bool = False,
    paired: str | None = None,
    standardise: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    census: Sources | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """`image, question, score, comparisons, low, high, ...`, best first within each linked group.

    The default `method` is q, or bradley-terry for adaptive pairs and with a `prior`: scores or
    features of the images. `standardise` evens out each rater's use of a scale or slider, and
    `seed` draws the intervals' samples. `columns` to `census` are as for `read_votes`.
    What each question's method fitted is in `attrs["settings"]`, and what the check of the data
    found in `attrs["caveats"]`.

    With `by`, a column of `images` or an attribute of people, it gives `question, by, set, versus,
    score, low, high, ...`: each set's mean, and the difference of two sets, or of each two if
    `pairwise`. `paired` is the column that links photos of one place before and after.
    """
    by = several(by)
    asked = checked_method(method, prior is not None and not by, seed)
    _check_by(by, asked, standardise, pairwise, paired)
    inputs = (votes, prior, key, participants, images, *each_of(census))
    file = OwnFile(out, "score", force=force, inputs=inputs) if out else None
    read = partial(
        read_votes, votes, codes=codes, key=key, participants=participants, images=images
    )
    named = [*by, *several(paired)]
    source = read(columns=columns, keep=keep, census=census, by=named)
    if by:
        from streetpanel.workflows.score_sets import score_sets

        # Those whom `keep` leaves out need not have a weight.
        roles = {role: name for role, name in checked_columns(columns).items() if role != "weight"}
        named += [each.column for each in conditions_in(keep)]
        _check_answers(source, asked, standardise)
        table = score_sets(
            _ratings_alone(source) if asked == MEAN else source,
            by,
            images=images,
            participants=participants,
            keep=keep,
            read=lambda some: read(columns=roles, keep=list(map(str, some)), by=named),
            prior=prior,
            paired=paired,
            pairwise=pairwise,
            seed=seed,
        )
    else:
        table, _ = checked_scores(source, asked, prior=prior, standardise=standardise, seed=seed)
        say_unused_people(source, participants, keep, "score")
    if file:
        file.write(table)
    return table


def checked_scores(
    source: Responses,
    asked: str | None,
    *,
    beside: Sequence[Responses] = (),
    prior: str | Path | pd.DataFrame | None = None,
    standardise: bool = False,
    seed: int = 0,
    intervals: bool = True,
) -> tuple[pd.DataFrame, DataCheck]:
    """`score`'s table of what has been read, and the check of the data. It warns as `score` does.

    `asked` is from `checked_method`, and `beside` is as for `Responses.method`.
    """
    if prior is not None and not asked:
        asked = BRADLEY_TERRY if len(source.votes) or source.ratings.empty else MEAN
    _check_answers(source, asked, standardise)
    if asked == MEAN:
        source = _ratings_alone(source)
    method = asked or source.method(*beside)
    weighted = source.votes.empty or method in FROM_0_TO_10
    check = checked(source, weighted=weighted)
    unit = "participants" if source.knows_participants else "answers"
    effort = Effort(len(source.votes) + len(source.ratings), seed, unit, intervals)

    source = replace(
        source, votes=source.votes.filter(_SCORED_BY), weights=source.weights if weighted else None
    )
    if method == MULTINOMIAL:
        source = _sliders_alone(source)
    if standardise:
        source = with_even_ratings(with_even_sliders(source) if method == MULTINOMIAL else source)
    scored = _by_method(source, method, asked, prior, effort)
    table = with_unusual(score_table(source, scored, check.of_one_person), source)
    if source.weights is not None and prior is None:
        for note in about_weights(table, point_scores(replace(source, weights=None), method)):
            warn(note)
    if not intervals:
        table = table.drop(columns=["low", "high"]).assign(interval="none")
    for note in (
        *about_method(source, asked),
        *unused(table, source, asked, prior is not None, standardise, seed),
        *notes(table, scored),
    ):
        warn(note)
    table.attrs["settings"] = {question: each.settings for question, each in scored.items()}
    table.attrs["caveats"] = check.texts
    return table, check


def checked_method(method: str | None, has_prior: bool = False, seed: int = 0) -> str | None:
    known = (*SCORERS, MULTINOMIAL, MEAN)
    if method is not None:
        method = method.strip().lower().replace("_", "-")
        if method not in known:
            raise StreetpanelError(f"There is no method '{method}'. {suggest(method, known)}")
    if has_prior and method not in (None, BRADLEY_TERRY, MEAN):
        raise StreetpanelError(
            f"--prior works only with {BRADLEY_TERRY} for votes, and {MEAN} for ratings. Leave out "
            "--method."
        )
    if seed < 0:
        raise StreetpanelError(f"The seed is {seed}. Give a whole number from 0 up.")
    return method


def _check_by(
    by: Sequence[str], method: str | None, standardise: bool, pairwise: bool, paired: str | None
) -> None:
    if not by and (pairwise or paired):
        raise StreetpanelError(
            f"{'--paired' if paired else '--pairwise'} compares sets of images. Name their column "
            "with --by."
        )
    if paired and pairwise:
        raise StreetpanelError("--paired compares after with before. Leave out --pairwise.")
    if by and (standardise or method not in (None, MEAN, "win-rate")):
        raise StreetpanelError(
            "--by gives means of the ratings as they were given, or of win rates, as only those "
            f"have valid intervals. Leave out {'--standardise' if standardise else '--method'}."
        )


def _check_answers(responses: Responses, method: str | None, standardise: bool) -> None:
    name, votes, rated = responses.name, responses.votes, len(responses.ratings) > 0
    if len(responses.choices) and votes.empty and not rated:
        raise StreetpanelError(
            f"{name} has stated choices, and no votes or ratings. Use `choices`."
        )
    if method == MEAN and not rated:
        raise StreetpanelError(f"{name} has no ratings of single images. Leave out --method.")
    if method not in (None, MEAN, responses.published_method) and votes.empty:
        raise StreetpanelError(
            f"{method} needs votes on pairs, and {name} has none. Leave out --method and --prior."
        )
    if method == MULTINOMIAL and ("slider" not in votes or votes["slider"].isna().all()):
        raise StreetpanelError(
            f"{MULTINOMIAL} needs slider votes, and {name} has none. Use --method trueskill."
        )
    if standardise and not (rated or method == MULTINOMIAL):
        raise StreetpanelError(
            f"--standardise is for ratings, and for sliders with --method {MULTINOMIAL}. Other "
            "methods use only the side that was chosen, so leave it out."
        )
    if standardise and not responses.knows_participants:
        raise StreetpanelError(
            f"--standardise needs to know who answered, and {name} does not say. Name that "
            "column with --columns participant=NAME."
        )


def _ratings_alone(source: Responses) -> Responses:
    if len(source.votes):
        warn(f"{len(source.votes):,} votes on pairs are left out, as {MEAN} scores ratings.")
    return replace(source, votes=source.votes[:0])


def _sliders_alone(source: Responses) -> Responses:
    votes = source.votes
    unknown = votes["slider"].isna() & (votes["choice"] != "equal")
    if unknown.any():
        warn(
            f"{unknown.sum():,} votes have no slider position and are left out, on "
            f"{listed(votes['question'][unknown].unique())}."
        )
    answered = votes["question"].isin(votes["question"][votes["slider"].notna()].unique())
    return replace(source, votes=votes[answered & ~unknown])


def _by_method(
    source: Responses,
    method: str,
    asked: str | None,
    prior: str | Path | pd.DataFrame | None,
    effort: Effort,
) -> dict[str, Scored]:
    features = None if prior is None else prior_for(prior, source)
    scored = {}
    for question, answers in by_question(source, method).items():
        if features and answers.arrays:
            scored[question] = score_with_prior(answers, effort, predictors(features, question))
        elif answers.arrays or asked in (None, source.published_method):
            scored[question] = score_answers(answers, effort, mend=asked is None)
    return scored
