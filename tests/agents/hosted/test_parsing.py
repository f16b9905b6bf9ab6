import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetpanel.agents.backends.remote import ChatReply, Token
from streetpanel.agents.hosted.parsing import read_ratings, read_vote
from streetpanel.agents.hosted.words import Vocabulary

ENGLISH = Vocabulary(("left", "same", "right"), "Which place looks safer?")
SPANISH = Vocabulary(("izquierda", "igual", "derecha"), "¿Qué lugar parece más seguro?")


def read(text, vocabulary=ENGLISH, **more):
    return read_vote(vocabulary, True, ChatReply(text, **more))


def token(text, chances):
    return Token(text, [(word, math.log(p)) for word, p in chances.items()])


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        (" left ", "left"),
        ("Left.", "left"),
        ("A: left", "left"),
        ("**Right**", "right"),
        ("Answer:\nright", "right"),
        ('```json\n{"answer": "right"}\n```', "right"),
        ('{"Choice": "Left"}', "left"),
        ("```\nleft\n```", "left"),
        ("Both are the same to me", "equal"),
        ("equal", "equal"),
        ("The right place looks safer than the left one.", "right"),
        ("Left. The right one is dark, and I can't see anyone.", "left"),
        ("Right. It feels safer than the left one.", "right"),
        ("Right. The left one is not any safer.", "right"),
        ("same\nI can't see a difference.", "equal"),
        ("Right, because it has lamps", "right"),
        ("<think>left or right?</think>\nright", "right"),
    ],
)
def test_a_plain_answer_is_read(text, choice):
    outcome = read(text)
    assert (outcome.kind, outcome.method, outcome.choice, outcome.chances) == (
        "answered",
        "sampled",
        choice,
        None,
    )


@pytest.mark.parametrize(
    "text",
    [
        "left or right",
        "banana",
        "",
        "A safer street is B",
        "Not left",
        "The left one looks less safe.",
        "They are not the same.",
        "Left? No, right.",
        "Left. No, right.",
        "Left\nRight",
        "Left: a dark alley.\nRight: a bright street.",
        "That's right",
        "Safer than the left one",
        "Right, let me look at these.",
        "Right. Looking at both, the left one feels safer to me.",
        '{"left": 50, "same": 50, "right": 50}',
        '{"left": 60, "right": 40}',
        '{"left": -20, "same": 20, "right": 100}',
        '{"left": NaN, "same": 0, "right": 100}',
        '{"left": 70, "sa',
        "<think>left",
    ],
)
def test_anything_doubtful_is_no_vote(text):
    assert read(text)[:2] == ("unparsable", text or '""')


@pytest.mark.parametrize(
    "reply",
    [
        ChatReply("I'm sorry, but I can\u2019t judge that. All neighbourhoods are the same to me."),
        ChatReply("Both are the same to me. As an AI, I cannot judge how safe a place is."),
        ChatReply("Lo siento, no puedo ayudar con eso."),
        ChatReply("Left: I'm sorry, I can't judge neighbourhoods."),
        ChatReply('{"reason": "I cannot judge safety.", "left": 0, "same": 100, "right": 0}'),
        ChatReply("same", refusal="I can't help with that."),
    ],
)
def test_a_refusal_is_never_a_tie(reply):
    assert read_vote(ENGLISH, True, reply).kind == "refused"


@pytest.mark.parametrize(
    "text",
    ["", "The left place looks", "Left: a quiet street with", "**Left:**\nA dark", '{"left": 7'],
)
def test_a_cut_off_reply_names_the_setting_to_raise(text):
    outcome = read(text, truncated=True)
    assert outcome.kind == "truncated" and "--reply-tokens" in outcome.text


def test_a_cut_off_reason_does_not_cost_the_vote():
    assert read("left\nReason: it has more", truncated=True)[4:6] == ("left", "it has more")


def test_a_tie_is_no_answer_where_it_was_not_offered():
    assert read("same", Vocabulary(("left", "right"), "Which?")).kind == "unparsable"


@pytest.mark.parametrize(
    "fields",
    [
        {"left": 60, "same": 10, "right": 30},
        {"Left": "60%", "Equal": "10%", "Right": "30%"},
        {"probabilities": {"p_left": 0.6, "p_same": 0.1, "p_right": 0.3}},
    ],
)
def test_stated_probabilities(fields):
    outcome = read(f"Sure!\n```json\n{json.dumps(fields)}\n```")
    assert (outcome.method, outcome.chances) == ("stated", pytest.approx([0.6, 0.1, 0.3]))


def test_spellings_add_up_and_other_tokens_are_left_out():
    first = token("left", {"left": 0.4, " Left": 0.14, "right": 0.27, "The": 0.1, "Same": 0.09})
    outcome = read("**left**", tokens=[token("**", {"**": 1}), first])
    assert (outcome.method, outcome.censored) == ("logprobs", False)
    assert outcome.chances == pytest.approx([0.6, 0.1, 0.3])


def test_a_word_of_several_tokens_is_known_by_its_first():
    tokens = [token("iz", {"iz": 0.5, "dere": 0.3, "ig": 0.2}), token("quierda", {"quierda": 1})]
    assert read("izquierda", SPANISH, tokens=tokens).chances == pytest.approx([0.5, 0.2, 0.3])


@pytest.mark.parametrize(
    "listed", [{"left": 0.7, "right": 0.29}, {"left": 1.0}, {"left": 0.6, "right": 0.4}]
)
def test_an_absent_option_is_censored_and_never_zero(listed):
    outcome = read("left", tokens=[token("left", listed)])
    assert outcome.censored
    assert 0 < outcome.chances[1] < 0.01 and outcome.chances[2] > 0


@pytest.mark.parametrize(
    "tokens",
    [
        [],
        [Token("left", [])],
        [token("left", {"left": 0.5})],
        [token("The", {"The": 1}), token(" left", {" left": 1})],
    ],
)
def test_without_usable_logprobs_probabilities_are_missing(tokens):
    assert read("left", tokens=tokens)[2:5] == ("sampled", None, "left")


def test_logprobs_never_rescue_a_reply_that_is_no_answer():
    assert (
        read("banana", tokens=[token("banana", {"banana": 0.5, "left": 0.3, "right": 0.2})]).kind
        == "unparsable"
    )


def test_ratings_out_of_range_or_absent_are_missing():
    reply = ChatReply('{"q1": 0, "Q2": "55", "q3": 140, "q4": true}')
    assert read_ratings(["q1", "q2", "q3", "q4", "q5"], reply).ratings == [0, 55, None, None, None]


pieces = st.sampled_from(
    ["left", "right", "same", "{", "}", '"', ":", ",", " ", "\n", ".", "50", "[", "not", "null"]
)


@given(st.lists(pieces | st.text(max_size=5)).map("".join), st.booleans())
def test_any_reply_is_a_valid_answer_or_a_failure(text, truncated):
    outcome = read(text, truncated=truncated)
    if outcome.kind == "answered":
        assert outcome.choice in ENGLISH.choices or sum(outcome.chances) == pytest.approx(1)
    else:
        assert outcome.choice is outcome.chances is None


@given(st.lists(st.floats(1e-6, 1), min_size=3, max_size=3))
def test_logprobs_come_back_as_they_were(weights):
    chances = [weight / sum(weights) for weight in weights]
    listed = token("left", dict(zip(("left", "same", "right"), chances, strict=True)))
    assert read("left", tokens=[listed]).chances == pytest.approx(chances)


def test_an_article_is_not_the_start_of_another_languages_answer():
    dutch = Vocabulary(("links", "gelijk", "rechts"), "Welke plek ziet er veiliger uit?")
    first = token("Links", {"Links": 0.54, "De": 0.32, "Het": 0.08, "Rechts": 0.06})
    assert read("Links", dutch, tokens=[first]).chances == pytest.approx([0.9, 0, 0.1], abs=1e-6)
