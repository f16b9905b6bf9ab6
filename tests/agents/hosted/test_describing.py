"""A hosted model writes the ends of questions that are not understood."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streetpanel
from streetpanel import ChatReply, RunStopped, StreetpanelError
from streetpanel.agents.hosted.describing import read_ends
from tests.provider import Fault, Reply

LUNA = "openai:gpt-6-luna"
HIGH, LOW = ([f"a {word} street {n}" for n in range(5)] for word in ("wide", "narrow"))


def asked(*numbers):
    return [f"parade {n}=Which route suits a parade of {n} llamas?" for n in numbers]


def reply(*ends):
    pairs = {f"q{n}": dict(zip(("high", "low"), e, strict=True)) for n, e in enumerate(ends, 1)}
    return json.dumps({f"{q}_{end}": own for q in pairs for end, own in pairs[q].items()})


@pytest.mark.parametrize(
    ("service", "through"),
    [
        ("luna", "openai"),
        ("sonnet", "anthropic"),
        ("haiku", "anthropic"),
        ("gemini flash", "gemini"),
    ],
)
def test_one_call_describes_those_that_are_not_understood(service, through, serve, provider):
    model = serve(service, through)
    found = streetpanel.describe(questions=["safe", *asked(1, 2)], model=model, yes=True)
    assert found["basis"].tolist() == ["built in", "model-written", "model-written"]
    assert found["high"][2][0] == "q2_high street 0" and found["low"][1][7] == "q1_low street 7"
    (call,) = provider.calls
    assert "2 llamas" in call.text and "safer" not in call.text and not call.images
    assert model in found["entry"][1] and "not been checked" in found["note"][1]


def test_a_question_is_paid_for_once_and_keeps_its_ends(provider):
    streetpanel.describe(questions="safe", model=LUNA)
    first = streetpanel.describe(questions=asked(*range(10)), model=LUNA)
    assert len(provider.calls) == 2 and first["high"][9][0] == "q2_high street 0"
    again = streetpanel.describe(questions=asked(10, 9), model=LUNA)
    assert again["high"][1] == first["high"][9]
    assert len(provider.calls) == 3 and "9 llamas" not in provider.calls[-1].text


def test_only_captions_that_an_encoder_can_read_are_kept(provider, caplog):
    flawed = ["a street with no cars", f"a sign with {provider.key}", "a\x1b[2J", 3, "a road"]
    twins = ["a jam", "a wall", "a yard", "a lot", "a road"]
    text = reply((flawed + HIGH, twins + LOW), ([], []), (flawed, LOW))
    provider.script = lambda _: Reply(f"Here:\n```json\n{text}\n```")
    found = streetpanel.describe(questions=asked(1, 2, 3), model=LUNA)
    assert found[["high", "low"]].to_numpy().tolist() == [[HIGH, LOW], [[], []], [[], []]]
    assert "finds nothing in a street photo" in found["note"][1]
    assert "wrote no usable ends" in found["note"][2]
    assert "Not understood: “parade 2”, “parade 3”." in caplog.text
    streetpanel.describe(questions=asked(1, 2, 3), model=LUNA)
    assert 'q1: "Which route suits a parade of 3' in provider.calls[-1].text


def test_a_fault_is_retried_and_a_refusal_is_neither_ends_nor_kept(provider):
    replies = iter([Fault(503), Reply(refusal=f"No, {provider.key}."), Reply("Hm."), None])
    provider.script = lambda _: next(replies)
    for kind in (r"refused: 'No, \[hidden\]", "unparsable"):
        with pytest.raises(StreetpanelError, match=kind):
            streetpanel.describe(questions=asked(1), model=LUNA)
    assert streetpanel.describe(questions=asked(1), model=LUNA)["basis"][0] == "model-written"


def test_nothing_is_spent_past_a_cap_or_without_consent(provider, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'model = "{LUNA}"\ntoken_cap = 100\nquestions = {json.dumps(asked(1))}')
    assert streetpanel.describe(study)["basis"][0] == "not understood"
    with pytest.raises(RunStopped, match="cap of 100 tokens"):
        streetpanel.describe(study, model=LUNA)
    with pytest.raises(RunStopped, match=r"cap of \$0 "):
        streetpanel.describe(study, model=LUNA, token_cap=9000, budget=0)
    with pytest.raises(StreetpanelError, match="accept with --yes"):
        streetpanel.describe(questions=asked(1), model=LUNA, price=(1e5, 1e5))
    assert not provider.calls + provider.rejected


captions = st.lists(st.sampled_from([*HIGH, *LOW, "", " ", "isn't", None]), max_size=12)


@given(captions | st.text(max_size=3), captions, st.integers(0, 3))
def test_any_reply_gives_opposite_ends_or_none(high, low, cut):
    text = reply((high, low))
    parsed = read_ends(["q1"], str, ChatReply(text[: len(text) - cut // 3]))
    assert (parsed.kind == "answered") == bool(parsed.ends)
    for kept_high, kept_low in parsed.ends or ():
        assert len(kept_high) == len(kept_low) and set(kept_high).isdisjoint(kept_low)
        assert {*kept_high, *kept_low} <= {*HIGH, *LOW}
