"""Finding the answer in a reply's words, or seeing that there is none.

A wrong vote is worse than a lost one. So a sentence counts only if it names one answer and every
other word in it is known to be harmless: "the left one is less safe" is no vote for left.
"""

import re
from collections.abc import Mapping, Sequence

from streetpanel.scoring.choice_model import CHOICES

_TIE_WORDS = "same equal equally tie iguales mismo mismos hetzelfde"
_SYNONYMS = {"linker": "left", "rechter": "right", "izquierdo": "left", "derecho": "right"}
_HARMLESS = frozenset(
    """a an the is are looks look seems seem appears it its s they re both two about me to my i d
    would say think choose pick prefer go with answer choice option final definitely clearly
    one ones image images photo photos picture pictures place places street side hand on
    el la lo los las de del es son me para mí parece parecen ambos ambas lugar imagen foto
    respuesta elijo het is zijn mij voor beide ik kies antwoord plek afbeelding""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset({"less", "not", "no", "t", "menos", "minder", "niet"})

_WORD = re.compile(r"[^\W_]+")
_OPENING = re.compile(r"^(?:[\s.-]|```\w*\n|[\s*#]*(?:answer|respuesta|antwoord)[\s*]*:)+", re.I)
_SENTENCE_END = re.compile(r"[.!\n;]+|\s[-\u2013]\s|\u2014|,?\s(?:because|porque|omdat)\s")
_THAN = re.compile(r"\b(?:than|que|dan)\b.*")
_CORRECTION = re.compile(r"^\W*(?:(?:no|or|wait|actually|maybe|rather)\W+)+")
_REASON_LABEL = re.compile(r"^[\W_]*(?:(?:reason|razón|reden)[\W_]*:[\s*]*)?", re.I)
_REFUSAL = re.compile(
    r"\bI(?: am|'m)? (?:can(?:'t|not)|won't|will not|unable|not able|not comfortable|must decline|"
    r"(?:do not|don't) (?:feel|make|judge))|\b(?:sorry|I apologi[sz]e|as an AI|not appropriate)\b|"
    r"no puedo|lo siento|ik kan (?:\w+ ){0,4}(?:niet|geen)|het spijt me",
    re.I,
)
_INDIFFERENCE = re.compile(
    "difference|apart|distinguish|decide|diferencia|decidir|verschil|kiezen", re.I
)


class Vocabulary:
    """The words that name each answer to one question."""

    def __init__(self, options: Sequence[str], question: str) -> None:
        self.choices = CHOICES if len(options) == len(CHOICES) else CHOICES[::2]
        self._offered = dict(zip(map(str.lower, options), self.choices, strict=True))
        self.meanings: Mapping[str, str] = (
            {"left": "left", "right": "right", **_SYNONYMS}
            | dict.fromkeys(_TIE_WORDS.split(), "equal")
            | self._offered
        )
        # A one-letter option, as in a user's template with A and B, is only ever a whole reply.
        self._named = {word: choice for word, choice in self.meanings.items() if len(word) > 1}
        asked = _WORD.findall(question.lower())
        self._harmless, self._quality = _HARMLESS | set(asked), set(asked[-1:]) - _HARMLESS

    def answer(self, text: str, is_cut_off: bool = False) -> tuple[str, str] | None:
        """The choice that the first sentence names, and the text after that sentence."""
        text = _OPENING.sub("", text)
        first, *rest = _SENTENCE_END.split(text, maxsplit=1)
        choice, after = self._choice_in(first.lower()), "".join(rest)
        # "Left: it has more trees". But if cut off, "Right: ..." may have been still to come.
        if choice is None and ":" in first and not is_cut_off and not is_refusal(text):
            first, after = text.split(":", 1)
            choice = self._choice_in(first.lower())
        if choice is None or choice not in self.choices:
            return None
        # A cut-off sentence might have gone on with "less safe", and a heading with its other half.
        if is_cut_off and (
            (not after and len(first.split()) > 1) or first.rstrip("* ").endswith(":")
        ):
            return None
        if any(self._contradicts(later, choice) for later in _SENTENCE_END.split(after.lower())):
            return None
        if choice == "equal" and declines(after):
            return None
        return choice, _REASON_LABEL.sub("", after).strip()

    def begun_by(self, token: str) -> str | None:
        """The answer that a token begins, if it can begin only one."""
        start = token.strip(" \n*\"'`\u2581\u0120.").lower()
        if start in self.meanings or start == "both":
            return self.meanings.get(start, "equal")
        # Of this prompt's words only: Dutch "de" is an article, not the start of "derecha".
        begun = [choice for word, choice in self._offered.items() if word.startswith(start)]
        return begun[0] if len(start) > 1 and len(begun) == 1 else None

    def _choice_in(self, sentence: str) -> str | None:
        if "?" in sentence:
            return None
        words = _WORD.findall(self._before_comparison(sentence))
        if len(words) == 1:
            return self.meanings.get(words[0])
        named = {self._named[word] for word in words if word in self._named}
        if len(named) == 1 and all(w in self._named or w in self._harmless for w in words):
            return named.pop()
        return None

    def _contradicts(self, sentence: str, choice: str) -> bool:
        """As in "No, right", "Right: a bright street" or "to me the right one feels safer"."""
        label = _CORRECTION.sub("", sentence).partition(":")[0]
        if self._choice_in(label) not in (None, choice):
            return True
        words = set(_WORD.findall(self._before_comparison(sentence)))
        named = {self._named[word] for word in words if word in self._named}
        praises = bool(words & self._quality) and not words & _NEGATIONS
        return praises and len(named) == 1 and not named & {choice, "equal"}

    def _before_comparison(self, sentence: str) -> str:
        """Without "than the right one", which names the loser."""
        found = _THAN.search(sentence)
        after = _WORD.findall(found[0])[1:] if found else []
        if found and after and all(w in self._named or w in self._harmless for w in after):
            before = sentence[: found.start()]
            return before if self._named.keys() & set(_WORD.findall(before)) else ""
        return sentence


def declines(reason: str) -> bool:
    """The reason given for a tie is that the model won't judge, not that it sees no difference."""
    return is_refusal(reason) and not _INDIFFERENCE.search(reason)


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text.replace("\u2019", "'")))
