"""What is said of the questions that a model taught, in sentences and in columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.intervals import fisher_interval
from streetpanel.errors import all_of

if TYPE_CHECKING:
    from streetpanel.agents.calibration import Taught
    from streetpanel.agents.single.panel import SinglePanel

_COLUMNS = ["teacher_r", "teacher_r_low", "teacher_r_high"]


def taught_questions(panel: SinglePanel) -> dict[str, Taught]:
    asked = enumerate(panel.study.questions)
    return {each.name: taught for index, each in asked if (taught := panel.taught(index))}


def teacher_r(panel: SinglePanel) -> dict[str, list[float]]:
    """By question, with the ends of its 95% interval."""
    found = {name: fisher_interval(t.r, t.photos) for name, t in taught_questions(panel).items()}
    return {name: [r.value, r.low, r.high] for name, r in found.items()}


def with_teacher_r(
    scores: pd.DataFrame, by_question: Mapping[str, Sequence[float]]
) -> pd.DataFrame:
    if not by_question:
        return scores
    figures = pd.DataFrame(by_question.values(), list(by_question), _COLUMNS)
    return scores.join(figures, on="question")


def about_teaching(panel: SinglePanel) -> Iterator[str]:
    figures = teacher_r(panel)
    for name, taught in taught_questions(panel).items():
        r, low, high = figures[name]
        yield (
            f"\u201c{name}\u201d was taught by {taught.teacher}, and not by people. On photos held "
            f"out, the encoder follows the teacher at r = {r:.2f} (95% interval {low:.2f} to "
            f"{high:.2f}, by cross-validation on {taught.photos:,} photos)."
        )


def assumed_of_teacher(panel: SinglePanel) -> Iterator[str]:
    from streetpanel.calibrating.teaching import assumed_r

    if taught := taught_questions(panel):
        names, r = [f"\u201c{name}\u201d" for name in taught], assumed_r(taught.values())
        yield (
            f"The teacher has not been checked against people on {all_of(names)}. Intervals assume "
            f"that it follows them at r = {r:.2f}, and add the encoder's own error. Scores are "
            "drawn towards their mean by as much, and are relative to the photos that it read. "
            "Their spread and ties are pooled over the calibration's questions."
        )
