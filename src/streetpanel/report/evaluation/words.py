"""Figures and names as they stand in a sentence."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import all_of
from streetpanel.evaluation.evidence import Evidence
from streetpanel.report.rendering import counted, decimal, percent

TESTS = {"taste": "taste", "tie_rate": "tie rate", "welch": "mean score"}
TESTS |= {"level": "level", "scale_use": "use of the scale"}
FIGURES = {
    "r": "Correlation of image scores",
    "r_within_city": "The same, within each city",
    "accuracy_two_way": "Winner predicted, ties aside",
    "accuracy_three_way": "Answer predicted, with ties",
    "log_loss": "Log loss (lower is better)",
    "brier": "Brier score (lower is better)",
    "tie_rate": "Tie rate",
    "left_share": "Left image's share of wins",
    "tie_habit": "Ties as a personal habit",
    "image_agreement": "Two raters agree on an image",
    "reliability": "Reliability of scores, from all answers",
    "matched_reliability": "The same, with both sides thinned to as many answers an image",
    "median_shift": "Shift of the median score",
    "spread_ratio": "Spread ratio",
    "calibration_slope": "Calibration slope",
    "caricature_ratio": "Caricature ratio",
}
_SHARES = ("accuracy", "tie_rate", "left_share", "image_agreement")


def reference_word(evidence: Evidence) -> str:
    """What to call those of the reference, as a plural."""
    if evidence.reference.synthetic:
        return "the reference personas" if evidence.run else "personas"
    return "the reference participants" if evidence.run and not evidence.run.synthetic else "people"


def answers_word(evidence: Evidence) -> str:
    """What is judged: votes, ratings, or scores that came ready made."""
    bases = {each.basis for each in evidence.answers_of(evidence.subject)}
    return next((basis for basis in ("votes", "ratings") if basis in bases), "scores")


def scores_word(evidence: Evidence, side: Responses | None = None) -> str:
    """Of one side, or else of all."""
    sides = [side] if side else evidence.sides
    bases = {each.basis for one in sides for each in evidence.answers_of(one)}
    return "mean ratings" if bases == {"ratings"} else "scores"


def side_label(side: Responses) -> str:
    return f"{side.name} ({'synthetic' if side.synthetic else 'people'})"


def how_many(answers: pd.DataFrame, noun: str, who: str, source: Responses) -> str:
    """Such as "5,000 votes by 1,000 participants"."""
    by = (
        f" by {counted(answers['participant'].nunique(), who)}" if source.knows_participants else ""
    )
    return counted(len(answers), noun) + by


def share(value: float) -> str:
    return percent(round(min(max(value, 0), 1), 12), 0)


def shift(value: float) -> str:
    return f"{value:+z.1%}".replace("-", "\N{MINUS SIGN}") if value else "0%"


def format_of(figure: str) -> Callable[[float], str]:
    return shift if figure == "median_shift" else share if figure.startswith(_SHARES) else decimal


def with_interval(row: Any, shown: Callable[[float], str] = decimal) -> str:
    return f"{shown(row.value)} ({shown(row.low)} to {shown(row.high)})"


def listed(names: Iterable[str], most: int = 10) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > most:
        distinct[most - 1 :] = [f"{len(distinct) - most + 1:,} more"]
    return all_of(distinct)


def grouping(by: str) -> str:
    return by.replace("_group", "").replace("race_", "").replace("_", " ")


def predicted_votes(evidence: Evidence) -> pd.DataFrame:
    """The rows of `group_accuracy` that are about votes, and have a figure."""
    table = evidence.tables.group_accuracy.dropna(subset="value")
    return table[table["figure"] != "r"] if "figure" in table else table


def effect(row: Any) -> str:
    """A row of the effects, such as "tie rate by gender (safe, Chile)"."""
    place = "" if row.country == ALL else f", {row.country}"
    return f"{TESTS[row.test]} by {grouping(row.by)} ({row.question}{place})"
