"""What passes between the engine and a respondent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol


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
    kind: Literal["refused", "unparsable", "truncated", "error"]
    detail: str


Reply = PairAnswer | Failure


class Respondent(Protocol):
    def answer(self, trials: Sequence[Trial]) -> Iterator[Sequence[Reply]]:
        """Reply to every trial, in any order. Each batch is stored before the next is asked for."""
