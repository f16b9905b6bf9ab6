"""The bank's questions as gists, and which of them another gist agrees with."""

from collections import Counter
from functools import cache
from math import log
from typing import NamedTuple

from streetpanel.qualities.entries import bank
from streetpanel.qualities.gists import JUDGING, Gist, Term, Word, english, gist, meaning_of, scales

# Whatever else a question names is what it asks about: "a poorer view" is not of poverty.
VAGUE = {"good", "easy", "want", "avoid", "poor", "rich"}


class Match(NamedTuple):
    name: str
    is_reversed: bool


class Phrasing(NamedTuple):
    match: Match
    words: list[Word]
    terms: Gist
    stems: frozenset[str]


def turned(match: Match, is_turned: bool = True) -> Match:
    return Match(match.name, match.is_reversed != is_turned)


def listed(words: list[Word]) -> Match | None:
    terms = gist(map(meaning_of, words))
    return _agreed(terms) if terms else None


def _agreed(terms: Gist) -> Match | None:
    """The quality of the fullest phrasings within the terms, if it explains all of them."""
    stems = stems_of(terms)
    if len(stems) < len(terms):  # "safe or unsafe"
        return None
    within = [each for each in phrasings() if each.stems <= stems]
    if same := {each.match for each in within if each.terms == terms}:
        return same.pop() if len(same) == 1 else None
    within = [each for each in within if each.stems == stems or not each.stems <= VAGUE]
    within = [each for each in within if not each.stems <= optional()] or within
    fullest = [a for a in within if not any(a.stems < b.stems for b in within)]
    matches = {_directed(each, terms) for each in fullest if _explains(each, terms)} - {None}
    return matches.pop() if len(matches) == 1 else None


def sharing(stems: set[str]) -> list[str]:
    """The qualities whose phrasings have any of the stems: rare ones, and little else, first."""
    stems = stems - VAGUE - optional()
    uses = {(stem, each.match.name) for each in phrasings() for stem in each.stems}
    rarity = {stem: log(len(bank()) / n) for stem, n in Counter(stem for stem, _ in uses).items()}
    found = [each for each in phrasings() if each.stems & stems]
    found.sort(key=lambda each: sum(rarity[s] * (-1 if s in stems else 1) for s in each.stems))
    return [each.match.name for each in found]


def _directed(phrasing: Phrasing, terms: Gist) -> Match | None:
    """Only a phrasing's own scale may be turned: "worse danger" is no reverse of "worse safety"."""
    opposed = stems_of(phrasing.terms - terms)
    if not opposed:
        return phrasing.match
    if any(word.text == "and" for word in phrasing.words):
        return None  # "lively and empty" is no reverse of "lifeless and empty"
    own = phrasing.stems & JUDGING or phrasing.stems & scales() or opposed
    is_rest_plain = all(term.sign > 0 for term in phrasing.terms & terms)
    is_clear = len(opposed) == 1 and opposed == own and is_rest_plain
    return turned(phrasing.match) if is_clear else None


def _explains(phrasing: Phrasing, terms: Gist) -> bool:
    """Whether each term that it lacks is in a phrasing of the same end that goes with it.

    Being in any of them is too little: "overflowing bins" are litter, and "litter bins" are not.
    """
    end, known = _directed(phrasing, terms), set(map(Term, optional()))
    for other in phrasings():
        if other.match.name != phrasing.match.name:
            continue
        is_said_too = other.stems <= stems_of(terms) and _directed(other, terms) == end
        if is_said_too and not other.stems <= VAGUE:
            known |= {term for term in terms if term.stem in other.stems}
        elif other.match == phrasing.match and phrasing.terms <= other.terms:
            known |= {term for term in other.terms if term.stem not in VAGUE}
    return stems_of(terms - known) <= phrasing.stems


def stems_of(terms: Gist) -> frozenset[str]:
    return frozenset(term.stem for term in terms)


@cache
def phrasings() -> list[Phrasing]:
    found = []
    for name, entry in bank().items():
        for is_reversed, texts in enumerate((entry.more, entry.less)):
            for words in map(english().read, texts):
                if terms := gist(map(meaning_of, words)):
                    match = Match(name, bool(is_reversed))
                    found.append(Phrasing(match, words, terms, stems_of(terms)))
    return found


@cache
def optional() -> frozenset[str]:
    return stems_of(gist(map(meaning_of, english().read(english().optional))) or frozenset())
