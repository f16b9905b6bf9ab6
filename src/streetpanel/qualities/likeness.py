"""What a sentence encoder may decide, in a language that has no lists of words.

It puts "safer at night" as near to "safer" as a true paraphrase, and "slower" near to "faster". So
its nearest question counts only if it is very near, and the other end is far behind.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from streetpanel.qualities.entries import bank
from streetpanel.qualities.phrasings import Match, turned

# Cosines, chosen on model-written questions that are not those of the benchmark.
_LIKE_WORD = 0.7
_TRANSLATION = 0.85
_AHEAD_OF_THE_REVERSE = 0.15
_AHEAD_OF_OTHERS = 0.05
_NEGATIONS = ["less", "least", "fewer", "not", "no", "without", "little", "worse"]


class SentenceModel(Protocol):
    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of unit length for each text."""


class Space:
    """Cosines among known texts, without what those share, or what unreadable texts do."""

    def __init__(self, known: list[str], model: SentenceModel) -> None:
        self._model = model
        rows = model.embed(known)
        self._common = rows.mean(axis=0)
        backwards = [text[::-1] for text in known[::20]]
        self._nonsense = _unit(model.embed(backwards).mean(axis=0) - self._common)
        self._known = self._placed(rows)

    def cosines(self, text: str) -> NDArray[np.float32]:
        return np.asarray(self._known @ self.rows([text])[0])

    def rows(self, texts: list[str]) -> NDArray[np.float32]:
        return self._placed(self._model.embed(texts))

    def _placed(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        rows = rows - self._common
        return _unit(rows - np.outer(rows @ self._nonsense, self._nonsense))


def as_a_whole(text: str, model: SentenceModel) -> Match | None:
    """For a language without lists: a close translation of a known question, with no negation."""
    space, ends = questions(model)
    cosines = space.cosines(text)
    best = int(cosines.argmax())
    others = cosines[[end.name != ends[best].name for end in ends]]
    if cosines[best] < max(_TRANSLATION, others.max() + _AHEAD_OF_OTHERS):
        return None
    words = space.rows(text.split())
    has_negation = (words @ space.rows(_NEGATIONS).T).max() >= _LIKE_WORD
    is_sure = not has_negation and _is_ahead_of_its_reverse(best, cosines, ends)
    return ends[best] if is_sure else None


def questions(model: SentenceModel) -> tuple[Space, list[Match]]:
    """The first few of each end, since reading them all would take a CPU a minute."""
    known = {
        question: Match(name, is_reversed)
        for name, entry in bank().items()
        for is_reversed, some in ((False, entry.more), (True, entry.less))
        for question in some[:3]
    }
    return Space(list(known), model), list(known.values())


def _is_ahead_of_its_reverse(index: int, cosines: NDArray[np.float32], ends: list[Match]) -> bool:
    reverse = turned(ends[index])
    nearest = cosines[[end == reverse for end in ends]].max(initial=0)
    return bool(cosines[index] - nearest >= _AHEAD_OF_THE_REVERSE)


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9))
