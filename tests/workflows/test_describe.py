import io
import tomllib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.qualities.entries import bank
from streetpanel.survey_engine.study_file import load_study
from tests.cli.usual import status_of

UNKNOWN = "llamas=Which route suits a parade of llamas?"
STUDY = """
images = "nowhere"
model = "openai:never-called"
pairs_per_question = 900
questions = [
    "safe",
    "risky=Which place looks less safe?",
    { name = "old", text = "Which place looks more historic?", translations = { es = "¿Cuál?" } },
    { kind = "rating", name = "rated", text = "How safe does this place look?", scale = ["a", "b"] },
    { kind = "slider", text = "Which is mine?", high = "a lane", low = ["a road", "a yard"] },
    { kind = "choice", name = "pick", text = "Which place looks better to walk?", renderings = "r", attributes = { trees = [0, 0.5], paving = ["brick", "tar"] } },
]
"""  # noqa: E501


def printed(capsys, *words):
    assert status_of(["describe", *map(str, words)]) == 0
    return capsys.readouterr().out


def test_pasting_its_output_changes_no_question_but_for_the_banks_ends(tmp_path, capsys):
    (file := tmp_path / "study.toml").write_text(STUDY, encoding="utf-8")
    before, found = load_study(file).questions, streetpanel.describe(file)
    assert found["basis"].tolist() == ["built in"] * 2 + ["bank", "built in", "ends", "built in"]
    assert found["reversed"].tolist() == [False, True, *[False] * 4]
    assert found["high"][1] == found["low"][0]
    file.write_text(f'images = "nowhere"\n{printed(capsys, file)}', encoding="utf-8")
    ends = {"high": bank()["historic"].high, "low": bank()["historic"].low}
    assert load_study(file).questions == (
        *before[:2],
        before[2].model_copy(update=ends),
        *before[3:],
    )


def test_a_question_that_is_not_understood_gets_an_entry_that_must_be_filled_in(tmp_path, capsys):
    text = printed(capsys, "--question", UNKNOWN)
    (file := tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert "“llamas” is not understood" in text
    with pytest.raises(StreetpanelError, match="high"):
        streetpanel.describe(file)
    file.write_text(text.replace('""', '"a wide lawn"', 4).replace('""', '"an alley"'), "utf-8")
    assert streetpanel.describe(file)["basis"].tolist() == ["ends"]


texts = st.text(st.sampled_from("\\\"'\n\r\x00\x1b\x7f\x85\u2028#]}é😀 a"), max_size=12).map(
    "a{}z".format
)


@given(texts, texts)
def test_any_text_stays_text(name, caption):
    asked = {"name": name, "text": f"{name}?", "high": [caption, "up"], "low": ["in", "out"]}
    built_in = {"name": f"{name}!", "text": "Which place looks safer?"}
    entries = "\n".join(streetpanel.describe(questions=[asked, built_in])["entry"])
    assert tomllib.loads(f"questions = [\n{entries}\n]")["questions"] == [asked, built_in]
    assert entries.replace("\n", "").isprintable()


def test_with_no_question_it_lists_the_bank(capsys, monkeypatch):
    listed = pd.read_csv(io.StringIO(printed(capsys)), index_col="name")
    assert len(listed) >= 100 and listed["model_written"].all() and listed["fitted"].sum() == 10
    assert set(listed["checked"].dropna().index) == {n for n, e in bank().items() if e.checked}
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = printed(capsys)
    assert all(question in shown for question in listed["question"])
    assert "Which place looks safer? (fitted)" in shown and "model-written" in shown


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"source": "Which place looks older?"}, "give a question as --question"),
        ({"questions": UNKNOWN, "model": "local:fast"}, "can't write ends"),
        ({"model": "openai:gpt-6-luna"}, "Say what to describe"),
    ],
)
def test_a_slip_gets_its_remedy(settings, said):
    with pytest.raises(StreetpanelError, match=said):
        streetpanel.describe(**settings)


def test_options_for_calls_are_named_where_none_is_made(caplog):
    streetpanel.describe(questions="safe", budget=1, yes=True)
    assert "Not used without a hosted model: budget, yes." in caplog.text
