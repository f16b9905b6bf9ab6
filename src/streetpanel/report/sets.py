"""What a table of sets' means says, in sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from streetpanel.core.responses import ALL
from streetpanel.errors import some_of
from streetpanel.evaluation.sets.table import HEAD_TO_HEAD, WIN_RATE

_MOST_FINDINGS = 10
_NO_INTERVAL = "none: "
_MEANINGS = {
    WIN_RATE: "Votes give win rates from 0 to 10, against a random photo of the study.",
    HEAD_TO_HEAD: "Votes give win rates from 0 to 10, against the same place's other photos.",
}


def findings(table: pd.DataFrame, paired: bool) -> Iterator[str]:
    """For each question and division: the main finding, and what the panel saved."""
    yield from (text for method, text in _MEANINGS.items() if (table["method"] == method).any())
    blocks = list(table.dropna(subset="low").groupby(["question", "by"], sort=False))
    for (question, _), block in blocks[:_MOST_FINDINGS]:
        compares = block["versus"].notna()
        of_differences = compares.sum() == 1 or (paired and compares.any())
        rows = block[compares == of_differences].sort_values("score").to_dict("records")
        first, last = rows[0], rows[-1]
        if len(rows) > 1:
            places = _places(first, last)
            finding = (
                f"the {'changes' if of_differences else 'means'} run from {_figure(first, places)} "
                f"for {_called(first)} to {_figure(last, places)} for {_called(last)}."
            )
        elif of_differences:
            finding = _difference(first)
        else:
            finding = f"the mean of {_called(first)} is {_figure(first, _places(first))}."
        yield f"{question}: {finding}{_saving(rows)}"
    if len(blocks) > _MOST_FINDINGS:
        yield f"The table has {len(blocks) - _MOST_FINDINGS:,} more."


def missing_intervals(table: pd.DataFrame) -> Iterator[str]:
    lacking = table[table["versus"].isna() & table["interval"].str.startswith(_NO_INTERVAL)]
    reasons = (
        lacking["interval"].str.removeprefix(_NO_INTERVAL).str.replace(r": .*", "", regex=True)
    )
    for reason, rows in lacking.groupby(reasons, sort=False):
        yield f"No interval for {some_of(list(rows['set'].unique()))}: {reason}."


def _places(*rows: dict[Any, Any]) -> int:
    """As many decimals as the narrowest interval calls for."""
    return max(0, *(1 - math.floor(math.log10(row["high"] - row["low"] or 1)) for row in rows))


def _figure(row: dict[Any, Any], places: int) -> str:
    score, low, high = (f"{row[name]:,.{places}f}" for name in ("score", "low", "high"))
    return f"{score} (95% interval {low} to {high})"


def _called(row: dict[Any, Any], column: str = "set") -> str:
    name = str(row[column])
    if name == ALL:
        return "all the photos"
    return name if name[:1].isalpha() else f"{row['by']} {name}"


def _difference(row: dict[Any, Any]) -> str:
    first, second = _called(row), _called(row, "versus")
    places = _places(row)
    text = f"{first} minus {second} is {_figure(row, places)}"
    if row["low"] <= 0 <= row["high"]:
        return f"{text}, so the answers do not show which is higher."
    text += f", so {first if row['score'] > 0 else second} is higher on these photos."
    if row["area_low"] <= 0 <= row["area_high"]:
        text += (
            f" For the whole area the interval is {row['area_low']:,.{places}f} to "
            f"{row['area_high']:,.{places}f}, which does not show which is higher."
        )
    return text


def _saving(rows: list[dict[Any, Any]]) -> str:
    if all(pd.isna(row["answers_saved"]) for row in rows):
        return ""
    if all(row["judged"] == row["photos"] for row in rows):
        return " People judged every photo, so the panel had nothing to add."
    saved, given = (sum(row[name] for row in rows) for name in ("answers_saved", "answers"))
    if saved < 0.05 * given:
        return (
            " The panel saved next to no answers: it follows people too poorly here, or most of "
            "the doubt is about people, which only more people can lessen."
        )
    if len(rows) == 1:
        return f" The panel saved about {saved:,.0f} human answers, beside the {given:,} given."
    return f" Without the panel, that would take about {saved / given:.0%} more human answers."
