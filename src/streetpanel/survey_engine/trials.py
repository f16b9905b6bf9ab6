"""What passes between the engine and a respondent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

FailureKind = Literal["refused", "unparsable", "truncated", "error"]


class Trial(NamedTuple):
    """One question to one participant. Participants, questions and images are indices."""

    id: int
    participant: int
    question: int
    position: int
    images: tuple[int, ...]  # as shown, from the left


class PairAnswer(NamedTuple):
    """The answer to a pair question: probabilities, a choice or both.

    Without a choice, the engine draws one from the probabilities of left, equal and right.
    """

    trial: Trial
    method: str
    probabilities: Sequence[float] | None = None
    choice: str | None = None
    details: Mapping[str, object] | None = None


class Failure(NamedTuple):
    trial: Trial
    kind: FailureKind
    detail: str


class Call(NamedTuple):
    """One request to a hosted model that was billed, or may have been."""

    trial: int | None
    task: str
    time: str
    model: str | None  # as the reply names it
    input_tokens: int
    output_tokens: int
    cost: float | None
    reported: bool  # if not, tokens and cost are the worst case
    outcome: str
    result: Mapping[str, Any] | None


Reply = PairAnswer | Failure | Call


class Respondent(Protocol):
    def answer(self, trials: Sequence[Trial]) -> Iterator[Sequence[Reply]]:
        """Answer or fail every trial, in any order. A batch is stored before the next is made."""
