"""A question without its frame: "Where would you feel less secure after dark?" is -safe, +night.

Each file in languages/ has model-written lists of words, in which `_` joins a phrase and `*` stands
for an ending. Under [words], an English key has the words that mean it, and after `|` those that
mean its opposite. A word that no list has is kept, so that a qualifier is never lost.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

LANGUAGES = Path(__file__).with_name("languages")
_LONGEST_ENDING = 5
_ENGLISH_ENDING = re.compile(r"(?<=\w{3})(i?(est|er|es|ed|ness)|ing|ly|(?<![su])s)$")
_POINT_OF_A_SCALE = re.compile(r"\bq\d+[a-z]?\b|(?<!\d)(\d\d?|100)(?!\d)")
# A number that counts things is no point of a scale: "has 0 trees", "1-storey buildings".
_COUNT = re.compile(
    r"\b(has|have|with|only|just) (\d+|one|two|five|ten) (?!of|to|being|as|mean|is)(?=[a-z])"
    r"|\b(\d+|one|two|five|ten)-(?!point|to)(?=[a-z])|^\D*\b0 \D*$"
)
_OF_THE_RESPONDENT = re.compile(r"\bare you\W*$")  # "How confident a cyclist are you?"
# Only the upper end of "1 = very unsafe, 5 = very safe" says which way the scale runs.
_LOWER_END = re.compile(r"(?<![\d.-])[01] ?(=|being\b|means\b|meaning\b|is\b|\((?=\D+\) to))")
_DESCRIBED_END = re.compile(rf"{_LOWER_END.pattern}\D{{1,40}}(?=\d)")
_PUNCTUATION = re.compile("[,.;:?!()=\u3001\u3002\u060c\u061f]")


class Term(NamedTuple):
    stem: str
    sign: int = 1

    @property
    def opposite(self) -> "Term":
        return Term(self.stem, -self.sign)


Meaning = tuple[Term, ...]  # of a word; that of a word of the frame is empty
Gist = frozenset[Term]
NOT, PAUSE, UNCLEAR = Term("not"), Term(","), Term("unclear")
_WISHES = {"want": 1, "avoid": -1}
_ACTIVITIES = {"walk", "cycle", "live", "jog", "drive", "visit", "linger", "play", "exercise"}
_USERS = {"women", "children", "elderly", "family", "pedestrian", "tourist", "dog"}
_FACILITIES = {"lane", "parking", "facility"}
JUDGING = {"good", "easy", "encourage", "lift", "worry", *_WISHES}  # another term


class Word(NamedTuple):
    text: str
    meaning: Meaning | None  # None where no list has it


@dataclass(frozen=True, eq=False)
class Language:
    frame: str  # words that ask, compare or point
    negations: str  # "less", "not"
    negative: str  # a pattern of the affixes that turn a word into its opposite
    words: dict[str, str]
    optional: str = ""  # words that may mean something, or be part of the frame
    ignored: str = "(?!)"  # a pattern, such as of an article that is joined to its noun
    is_spaced: bool = True
    longest_ending: int = _LONGEST_ENDING

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        lists: list[tuple[str, Meaning]] = [(self.frame, ()), (self.negations, (NOT,))]
        if self is english():  # its keys are words of its own
            lists += [(word, (Term(word),)) for key in self.words for word in key.split()]
        for key, listed in self.words.items():
            first, *rest = map(Term, key.split()) if self is english() else terms_of(key)
            same, _, opposite = listed.partition("|")
            lists += [(same, (first, *rest)), (opposite, (first.opposite, *rest))]
        found = {
            word.replace("_", " "): meaning
            for listed, meaning in lists
            for word in _folded(listed).split()
        }
        if self is not english():  # whose pattern is for whole questions
            found = {re.sub(self.ignored, "", word): meaning for word, meaning in found.items()}
        unaccented = _unaccented("|".join(found)).split("|")
        return dict(zip(unaccented, found.values(), strict=True)) | found

    def read(self, text: str) -> list[Word]:
        """Takes the longest listed phrase each time."""
        pieces = self._pieces(text)
        words: list[Word] = []
        while pieces:
            count, word = self._first_word(pieces)
            if word.meaning is None and not self.is_spaced and words and words[-1].meaning is None:
                word = Word(words.pop().text + word.text, None)
            words.append(word)
            del pieces[:count]
        return words

    def negates(self, word: str) -> bool:
        return bool(re.search(self.negative, word))

    def _pieces(self, text: str) -> list[str]:
        """Its words, or its characters if the language has no spaces."""
        text = _LOWER_END.sub(f" {UNCLEAR.stem} ", _DESCRIBED_END.sub(" ", _folded(text)))
        text = _COUNT.sub(f" {UNCLEAR.stem} ", re.sub(self.ignored, "", text))
        text = _OF_THE_RESPONDENT.sub(f" {UNCLEAR.stem} ", text)
        text = _letters(_POINT_OF_A_SCALE.sub(" ", text))
        return text.split() if self.is_spaced else list(text.replace(" ", ""))

    def _first_word(self, pieces: Sequence[str]) -> tuple[int, Word]:
        for count in range(min(self._longest_phrases.get(pieces[0], 1), len(pieces)), 0, -1):
            text = (" " if self.is_spaced else "").join(pieces[:count])
            if (meaning := self._listed(text)) is not None:
                return count, Word(text, meaning)
        return 1, Word(pieces[0], (PAUSE,) if pieces[0] == PAUSE.stem else None)

    def _listed(self, text: str) -> Meaning | None:
        if text in self.meanings or not self._has_endings:
            return self.meanings.get(text)
        for end in range(len(text), max(len(text) - self.longest_ending - 1, text.rfind(" ")), -1):
            meaning = self.meanings.get(f"{text[:end]}*")
            is_listed = meaning or (meaning == () and len(text) - end <= _LONGEST_ENDING)
            if is_listed and not self.negates(f"-{text[end:]}"):
                return meaning
        return None

    @cached_property
    def _has_endings(self) -> bool:
        return "*" in self.frame

    @cached_property
    def _longest_phrases(self) -> dict[str, int]:
        """The most pieces that a listed phrase has, by its first."""
        phrases = (text.split() if self.is_spaced else list(text) for text in self.meanings)
        return {pieces[0]: len(pieces) for pieces in sorted(filter(None, phrases), key=len)}


@cache
def language(name: str) -> Language:
    return Language(**tomllib.loads((LANGUAGES / f"{name}.toml").read_text("utf-8")))


def english() -> Language:
    return language("english")


def languages_of(text: str) -> list[Language]:
    """Those whose lists leave least of it unread. English is first, if it is among them."""
    names = sorted(path.stem for path in LANGUAGES.glob("*.toml"))
    unread = {
        each: sum(len(word.text) for word in each.read(text) if word.meaning is None)
        for each in map(language, dict.fromkeys(["english", *names]))
    }
    return [each for each, letters in unread.items() if letters == min(unread.values())]


def meaning_of(word: Word) -> Meaning:
    """What a word is listed as, or is an English inflection of. Any other stands for itself."""
    return _inflected(word.text) if word.meaning is None else word.meaning


def gist(meanings: Iterable[Meaning]) -> Gist | None:
    """None if it is unclear what a negation is of."""
    found: list[Term] = []
    for runs in _clauses(meanings):
        terms = _negated(runs)
        if terms is None or UNCLEAR.stem in (term.stem for term in terms):
            return None
        if any(_describes_users(*run[-2:]) for run in runs if len(run) > 1):
            return None
        found += terms
    # To want to walk there is to find it good for that. To want trees there is another matter.
    stems = {term.stem for term in found}
    if stems & _ACTIVITIES and not stems & _FACILITIES:
        found = [Term("good", t.sign * _WISHES[t.stem]) if t.stem in _WISHES else t for t in found]
    return frozenset(found)


@cache
def scales() -> set[str]:
    """The terms that have an opposite."""
    return {key.split()[0] for key, listed in english().words.items() if "|" in listed}


def _clauses(meanings: Iterable[Meaning]) -> Iterator[list[list[Term]]]:
    """Each as its runs of terms, which words of the frame separate."""
    runs: list[list[Term]] = [[]]
    for meaning in (*meanings, (PAUSE,)):
        if meaning == (PAUSE,):
            yield runs
            runs = [[]]
        elif meaning:
            is_repeated = meaning != (NOT,) and tuple(runs[-1][-len(meaning) :]) == meaning
            runs[-1] += () if is_repeated else meaning
        else:
            runs.append([])


def _negated(runs: list[list[Term]]) -> list[Term] | None:
    """A negation goes to the run of terms that follows it, or else to those that came before."""
    terms = [term for run in runs for term in run]
    if NOT not in terms:
        return terms
    before, after = terms[: terms.index(NOT)], terms[terms.index(NOT) + 1 :]
    if NOT in after:  # two cancel in English, and don't in Spanish
        return None
    if after and before[-1:] != [Term("want")]:  # as in German, which puts "not" after it
        if any(term.stem in scales() for term in before):  # "safer for less confident cyclists"
            return None
        ends = accumulate(map(len, runs), initial=-len(before) - 1)
        head = len(before) + after.index(_head(after[: next(end for end in ends if end > 0)]))
    elif before:
        head = before.index(_head(before[::-1]))
    else:
        return None
    return [term.opposite if at == head else term for at, term in enumerate(before + after)]


def _describes_users(adjective: Term, noun: Term) -> bool:
    """A street with "dangerous dogs" is not one that is dangerous for dogs."""
    return noun.stem in _USERS and adjective.stem in {"safe", "good", "friendly", "comfortable"}


def _head(terms: list[Term]) -> Term:
    """In "lower building density" the density is lower; in "few safety concerns", the concerns."""
    return min(terms, key=lambda term: (term.stem not in JUDGING, term.stem not in scales()))


def terms_of(text: str) -> list[Term]:
    return [term for word in english().read(text) for term in meaning_of(word)]


@cache
def _inflected(text: str) -> Meaning:
    root = _ENGLISH_ENDING.sub("", text)
    single = re.sub(r"(.)\1$", r"\1", root)
    lost = "y" if re.match("i(?!ng)", text[len(root) :]) else "e"  # "lovelier", "wider"
    bases = (text, text.removesuffix("s"), root + lost, root, single) if root != text else (text,)
    for base in bases:
        meaning = english().meanings.get(base)
        # "Shows" is of the frame, as "show" is, but "shower" and "marker" are not.
        is_frame = meaning == () and (base == text or text.endswith(("s", "ed", "ing")))
        if is_frame or (meaning and (meaning != (NOT,) or text in (base, f"{base}s"))):
            return meaning or ()
    return (Term(f"{re.sub('[ey]$', '', single)}*"),)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("İ", "i").casefold()


@cache
def _letters(text: str) -> str:
    text = re.sub(r"n['\u2019]t\b", " not", text)
    text = _PUNCTUATION.sub(" , ", re.sub(r"\b(\w+)-free\b", r"no \1", text))
    return "".join(c if c == "," or unicodedata.category(c)[0] in "LMN" else " " for c in text)


def _unaccented(text: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)
