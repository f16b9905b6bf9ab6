"""The table of `score`: every question of one source, with limits that honour its scale."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from streetpanel.core.answers import by_question
from streetpanel.core.estimate import within_range
from streetpanel.core.responses import Provenance, Responses
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.question_scores import FEW_PEOPLE, Scored, without_intervals
from streetpanel.scoring.choice_model import attenuation, differences
from streetpanel.scoring.mean_rating import standardised_ratings
from streetpanel.scoring.methods import BRADLEY_TERRY, FROM_0_TO_10, MEAN
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.scores import Z_95
from streetpanel.scoring.true_skill import standardised_slider

NOISE_ONLY = "simulation noise only"
_COLUMNS = (
    *("image", "question", "score", "comparisons", "low", "high", "too_few", "group"),
    *("method", "source", "synthetic", "interval"),
)


def score_table(
    source: Responses, scored: Mapping[str, Scored], of_one_person: Collection[str]
) -> pd.DataFrame:
    """Best first within each question and linked group."""
    tables = []
    for question in sorted(scored):
        rows = scored[question].table
        if source.synthetic:
            rows = _with_model_error(rows, source.synthetic, question)
        if question in of_one_person:
            rows = without_intervals(rows, FEW_PEOPLE)
        rows = _with_limits(rows, source, question).assign(question=question)
        tables.append(rows.sort_values(["group", "score"], ascending=[True, False]))
    table = pd.concat(tables, ignore_index=True)
    table["synthetic"] = table["synthetic"] | (source.synthetic is not None)
    return table[[*_COLUMNS, *table.columns.intersection(["prior_worth"])]]


def point_scores(source: Responses, method: str | None = None) -> pd.DataFrame:
    """`image, question, score, comparisons, win_rate, method`, with no intervals."""
    tables = []
    for question, answers in by_question(source, method).items():
        table = answers.scores.assign(win_rate=np.nan, method=answers.method)
        if not (ballots := answers.ballots):
            table["method"] = MEAN
        elif answers.method in Q_METHODS:  # pairs that bias Q bias the win rate too
            table["win_rate"] = pd.Series(ballots.scores("win-rate").score / 10, ballots.images)
            table.loc[ballots.images[ballots.misranked], "method"] = "win-rate"
        tables.append(table.reset_index().assign(question=question))
    table = pd.concat(tables, ignore_index=True).astype({"image": "str"})
    return table[["image", "question", "score", "comparisons", "win_rate", "method"]]


def with_even_sliders(source: Responses) -> Responses:
    """Each rater's use of the slider is evened out, over all their questions."""
    votes = source.votes
    person = pd.factorize(votes["participant"])[0]
    slider = standardised_slider(votes["slider"].to_numpy(float), person)
    return replace(source, votes=votes.assign(slider=slider))


def with_even_ratings(source: Responses) -> Responses:
    """The same for scales, by question. NaN for a rater who gave every image the same rating."""
    ratings, even = source.ratings, np.full(len(source.ratings), np.nan)
    for question, rows in ratings.groupby("question").indices.items():
        person = pd.factorize(ratings["participant"].iloc[rows])[0]
        even[rows] = standardised_ratings(ratings["rating"].to_numpy(float)[rows], person)
        if np.isnan(even[rows]).all():
            raise StreetpanelError(
                f"Nobody gave two different ratings on '{question}', so they can't be "
                "standardised. Leave out --standardise."
            )
    scales = {question: source.scale(question) for question in ratings["question"].unique()}
    return replace(source, ratings=ratings.assign(rating=even), scales=scales)


def model_errors(
    votes: pd.DataFrame, errors: Mapping[str, float]
) -> tuple[dict[str, float], dict[str, float]]:
    """A `Provenance`'s `model_error` and `utility_error`, from a calibration's `errors`."""
    in_logits = {question: error * attenuation(error) for question, error in errors.items()}
    relative = {}
    for question, error in in_logits.items():
        own = votes.loc[votes["question"] == question, ["p_left", "p_equal", "p_right"]]
        spread = differences(own.to_numpy()).std() / np.sqrt(2) if len(own) > 1 else 0
        if spread > 0:
            relative[question] = float(error / spread)
    return relative, in_logits


def _with_model_error(rows: pd.DataFrame, made: Provenance, question: str) -> pd.DataFrame:
    """More personas narrow the noise of a synthetic panel's scores, but never the model's error."""
    known = rows["margin"].notna()
    if question in made.utility_error and rows["method"].iloc[0] == BRADLEY_TERRY:
        error = made.utility_error[question]
    elif question in made.model_error:
        error = made.model_error[question] * rows["score"].std(ddof=0)
    else:
        return rows.assign(interval=rows["interval"].mask(known, NOISE_ONLY))
    return rows.assign(
        margin=np.hypot(rows["margin"], Z_95 * error),
        interval=rows["interval"].mask(known, "simulation noise and model error"),
    )


def _with_limits(rows: pd.DataFrame, source: Responses, question: str) -> pd.DataFrame:
    """`low` and `high` in place of `margin`, kept on the scale where it has ends."""
    score, margin, ends = rows["score"], rows["margin"], (-np.inf, np.inf)
    if rows["source"].str.startswith("ratings").any():
        scale = source.scale(question)
        # Standardised scores may lie beyond the scale.
        ends = min(scale.low, score.min()), max(scale.high, score.max())
    bounded = rows["method"].isin(list(FROM_0_TO_10))
    least, most = np.where(bounded, 0, ends[0]), np.where(bounded, 10, ends[1])
    # A prior's interval has its width from the model, however few the answers.
    answers = rows["comparisons"].astype(float).mask(rows["source"].str.endswith("prior"), np.inf)
    _, low, high = within_range(score, score - margin, score + margin, answers, least, most)
    return rows.drop(columns="margin").assign(low=low, high=high)
