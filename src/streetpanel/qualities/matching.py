"""Which quality of the bank a question means, and in which direction.

Every word must be accounted for, so that a negation or a qualifier is never lost. The sentence
encoder is no judge of a single word, since it takes "affordable" for "wealthy".
"""

from difflib import get_close_matches

import numpy as np

from streetpanel.qualities.asides import apart_from_asides, parts
from streetpanel.qualities.gists import NOT, Word, english, languages_of, meaning_of
from streetpanel.qualities.likeness import SentenceModel, as_a_whole, questions
from streetpanel.qualities.phrasings import Match, listed, phrasings, sharing

__all__ = ["Match", "SentenceModel", "match", "nearest"]

_MOST_UNREAD = 8  # words that no list has
_MISSPELT = 0.92  # a letter too many or too few, in a word of six or more


def match(text: str, model: SentenceModel) -> Match | None:
    """None for a question that means no quality of the bank, and for one that is in doubt."""
    if found := listed(english().read(text)):
        return found
    if found := apart_from_asides(text):
        return found
    languages = languages_of(text)
    readings = [each.read(text) for each in languages]
    if len({sum(word.meaning == (NOT,) for word in words) for words in readings}) > 1:
        return None  # "no" is a preposition in Portuguese
    if matches := set(map(listed, readings)) - {None}:
        return matches.pop() if len(matches) == 1 else None
    words = readings[0]
    if sum(word.meaning is None for word in words) > _MOST_UNREAD:
        return None
    if _is_of_no_list(words):
        return as_a_whole(text, model)
    return listed(list(map(_respelt, words))) if languages[0] is english() else None


def nearest(text: str, model: SentenceModel, count: int = 3) -> list[str]:
    """The names of up to `count` qualities that are most like it, whether or not it means one."""
    words = languages_of(text)[0].read(text)
    names = sharing({term.stem for word in words for term in meaning_of(word)})
    if not names or _is_of_no_list(words):
        space, ends = questions(model)
        names = [ends[index].name for index in np.argsort(-space.cosines(text))]
    bare = listed(english().read(parts(text)[0]))
    return list(dict.fromkeys([bare.name, *names] if bare else names))[:count]


def _respelt(word: Word) -> Word:
    if word.meaning is not None:
        return word
    known = {*english().meanings, *(each.text for some in phrasings() for each in some.words)}
    for close in get_close_matches(word.text, known, n=1, cutoff=_MISSPELT):
        if close[0] == word.text[0] and english().negates(close) == english().negates(word.text):
            return Word(close, english().meanings.get(close))
    return word


def _is_of_no_list(words: list[Word]) -> bool:
    """In a question of any listed language, some of the frame at least is known."""
    unread = [word.text for word in words if word.meaning is None and meaning_of(word)]
    letters = sum(len(word.text) for word in words)
    return len(unread) > 2 and sum(map(len, unread)) > 0.8 * letters
