import re

import pytest

from streetpanel.qualities.entries import bank
from streetpanel.qualities.gists import LANGUAGES, english, language
from streetpanel.specs_survey import SPECS_QUESTIONS

NEGATION = re.compile(r"\b(no|not|never|without|nothing|nobody|none|neither|nor|lacking)\b|n't")


def test_it_has_the_questions_of_specs_and_a_hundred_more():
    assert set(SPECS_QUESTIONS) <= set(bank())
    assert len(bank()) >= len(SPECS_QUESTIONS) + 100


def test_no_caption_has_a_negation():
    """An image encoder takes "no trees" for trees."""
    captions = [text for entry in bank().values() for text in entry.high + entry.low]
    assert [text for text in captions if NEGATION.search(text.lower())] == []


def test_a_quality_resembles_only_questions_of_specs():
    for entry in bank().values():
        assert set(entry.resembles) <= set(SPECS_QUESTIONS)
        assert all(-1 <= r <= 1 for r in entry.resembles.values())


@pytest.mark.parametrize("name", sorted(path.stem for path in LANGUAGES.glob("*.toml")))
def test_no_word_is_listed_with_two_meanings(name):
    lists = language(name)
    sides = [side for listed in lists.words.values() for side in listed.split("|")]
    words = [word for side in (lists.frame, lists.negations, *sides) for word in set(side.split())]
    assert sorted({word for word in words if words.count(word) > 1}) == []


def test_the_keys_of_other_languages_are_words_that_english_has():
    asked = " ".join(text for entry in bank().values() for text in entry.more + entry.less)
    known = {*english().meanings, *re.findall(r"\w+", asked.lower())}
    keys = {key for path in LANGUAGES.glob("*.toml") for key in language(path.stem).words}
    assert {word for key in keys - set(english().words) for word in key.split()} <= known
