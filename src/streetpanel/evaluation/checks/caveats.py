"""What a check finds, and how much a verdict may then claim."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

from streetpanel.core.responses import ALL
from streetpanel.errors import some_of
from streetpanel.evaluation.checks.information import Finding

Kind = Literal[
    "matched ids",
    "two ids",
    "shared answers",
    "duplicates",
    "information",
    "one person",
    "connection",
    "unusual images",
    "basis",
    "weights",
    "above the ceiling",
]
NEARLY_ALL_IMAGES = 0.9

# By how much the whole interval must pass the ceiling. The ceiling on votes knows nothing of
# individuals, so a model that does may honestly pass it by a little.
_MARGINS = {"r": 0.02, "r_within_city": 0.02, "accuracy_2": 0.03, "accuracy_3": 0.08}
_CORRELATIONS = ("r", "r_within_city")
_ACCURACIES = {"accuracy_2": "two-way accuracy", "accuracy_3": "three-way accuracy"}


class Allows(IntEnum):
    """The most that a verdict may claim, from the least."""

    NOTHING = 0
    ONE_PERSON = 1  # something about the taste of one or two people, and nothing about people
    A_PART = 2  # something about some of the images or questions, or something rough
    ALL = 3


def if_nearly_all(sound: int, total: int) -> Allows:
    """A few strays change no verdict."""
    return Allows.ALL if sound >= NEARLY_ALL_IMAGES * total else Allows.A_PART


@dataclass(frozen=True)
class Caveat:
    kind: Kind
    text: str
    """Full sentences that name the source, for the terminal and the page alike."""
    allows: Allows
    questions: tuple[str, ...] = ()
    """Those that it limits, if it spares others."""

    @property
    def suspect(self) -> bool:
        """Whether agreement between two sides may not be their own."""
        doubted = self.kind in ("shared answers", "above the ceiling")
        return doubted and self.allows is Allows.NOTHING


@dataclass(frozen=True)
class DataCheck:
    caveats: tuple[Caveat, ...] = ()
    information: Mapping[str, Finding] = field(default_factory=dict)
    """By the name of each source that has votes: what they show, over all questions."""
    questions: tuple[str, ...] = ()
    """Those that were checked."""

    @property
    def allows(self) -> Allows:
        """Of all questions together. Where only some are lost, a part is left."""
        each = [self.allows_on(question) for question in self.questions or ("",)]
        return min(max(each), max(min(each), Allows.A_PART))

    def allows_on(self, question: str) -> Allows:
        return min((caveat.allows for caveat in self.on(question)), default=Allows.ALL)

    def on(self, question: str) -> list[Caveat]:
        return [each for each in self.caveats if not each.questions or question in each.questions]

    @property
    def of_one_person(self) -> set[str]:
        """The questions that one or two people answered, by and large, informatively or not."""
        own = (each for each in self.caveats if each.allows is Allows.ONE_PERSON)
        return {question for caveat in own for question in caveat.questions or self.questions}

    @property
    def texts(self) -> list[str]:
        return [caveat.text for caveat in self.caveats]

    def record(self) -> dict[str, object]:
        """For a JSON file."""

        def plain(allows: Allows) -> str:
            return allows.name.lower().replace("_", " ")

        caveats = [
            vars(each) | {"allows": plain(each.allows), "questions": [*each.questions]}
            for each in self.caveats
        ]
        return {"caveats": caveats, "allows": plain(self.allows)}

    def __add__(self, other: DataCheck) -> DataCheck:
        return DataCheck(
            self.caveats + other.caveats,
            {**self.information, **other.information},
            tuple(dict.fromkeys(self.questions + other.questions)),
        )


def check_ceilings(name: str, rows: Iterable[Mapping[Any, Any]], check: DataCheck) -> DataCheck:
    """Results that are better than people's own disagreement allows are suspect.

    `rows` hold a rater's `question, figure, value, low, ceiling, ceiling_high`.
    """
    # A ceiling comes from two halves of the people, which one person's answers don't have.
    untested = {ALL, *check.of_one_person} if check.of_one_person else set()
    rows = [row for row in rows if row["figure"] in _MARGINS and row["question"] not in untested]
    if above := [row for row in rows if _excess(row) > 0]:
        return _above_ceiling(name, above, Allows.NOTHING)
    above = [row for row in rows if row["figure"] in _CORRELATIONS and _outside(row)]
    return _above_ceiling(name, above, Allows.A_PART) if above else DataCheck()


def _outside(row: Mapping[Any, Any]) -> bool:
    """Whether the figure and its ceiling each lie beyond the other's interval."""
    return bool(row["low"] > row["ceiling"] and row["value"] > row["ceiling_high"])


def _above_ceiling(name: str, above: list[Mapping[Any, Any]], allows: Allows) -> DataCheck:
    questions = tuple(dict.fromkeys(row["question"] for row in above if row["question"] != ALL))
    worst = max(above, key=_excess)
    where = f"{name} on {some_of(questions)}" if questions else name
    text = (
        f"The result of {where} {'is suspect' if allows is Allows.NOTHING else 'may be too good'}. "
        f"Its {_ACCURACIES.get(worst['figure'], 'correlation')} reaches {worst['value']:.2f}, "
        f"where even the images' true scores would reach about {worst['ceiling']:.2f}. Check "
        "whether it was copied from, or fitted to, the answers that it is compared with."
    )
    return DataCheck((Caveat("above the ceiling", text, allows, questions),))


def _excess(row: Mapping[Any, Any]) -> float:
    """The lower limit of the figure less its ceiling, past the margin. NaN if either is missing."""
    reach = math.hypot(row["value"] - row["low"], row["ceiling_high"] - row["ceiling"])
    return float(row["value"] - row["ceiling"] - reach - _MARGINS[row["figure"]])
