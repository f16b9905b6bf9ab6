import pytest

import streetpanel
from streetpanel.errors import StreetpanelError
from streetpanel.qualities import entries
from tests.fakes import FakeEncoder, FakeLanguageModel

UNKNOWN = "Which place looks more like a postcard from Mars?"
HISTORIC = "old=Which place looks more historic?"
ENDS = {"high": ["a lively street", "a market"], "low": ["a deserted road", "a poor lane"]}


@pytest.fixture(autouse=True)
def language_model(monkeypatch):
    models = [FakeEncoder(), FakeLanguageModel()]
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: models)
    return models[1]


@pytest.mark.parametrize("command", ["run", "rate", "dry_run", "pilot"])
def test_a_question_that_is_not_understood_is_refused(photo_folder, tmp_path, command):
    out = {"out": tmp_path / "out"} if command in ("run", "pilot") else {}
    with pytest.raises(StreetpanelError, match="a guess would be noise"):
        getattr(streetpanel, command)(photo_folder, questions=[UNKNOWN], **out)
    assert not (tmp_path / "out").exists()


def test_the_entry_of_a_refusal_works_once_it_is_filled_in(photo_folder, tmp_path):
    with pytest.raises(StreetpanelError) as refusal:
        streetpanel.rate(photo_folder, questions=[f"mars={UNKNOWN}"])
    blank = str(refusal.value).split("\n\n")[2]
    file = tmp_path / "study.toml"
    file.write_text(f'images = "photos"\n{blank}')
    with pytest.raises(StreetpanelError, match="high"):
        streetpanel.rate(file)
    filled = blank.replace('""', '"a lively street"', 4).replace('""', '"a deserted road"')
    file.write_text(f'images = "photos"\n{filled}')
    rated = streetpanel.rate(file)
    assert set(rated["basis"]) == {"described"} and rated["score"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("given", "name", "quality", "is_reversed"),
    [
        ("peligro=¿Qué lugar parece más peligroso?", "peligro", "safe", True),
        ("safety=哪个地方看起来更安全\uff1f", "safety", "safe", False),
        ("哪个地方看起来更安全", "哪个地方看起来更安全", "safe", False),
        ("Human_scale", "human scale", "human scale", False),
    ],
)
def test_a_question_is_a_name_or_a_text_in_any_script(given, name, quality, is_reversed):
    (row,) = streetpanel.describe(questions=[given]).to_dict("records")
    assert (row["question"], row["quality"], row["reversed"]) == (name, quality, is_reversed)


def test_every_caption_of_a_list_reaches_the_encoder_and_none_the_language_model(
    photo_folder, language_model
):
    questions = [{"name": "q", "text": UNKNOWN, **ENDS}]
    shown = "".join(streetpanel.dry_run(photo_folder, questions=questions).messages["message"])
    assert all(caption in shown for end in ENDS.values() for caption in end)
    streetpanel.rate(photo_folder, questions=questions)
    assert not language_model.queries
    streetpanel.rate(photo_folder, questions=questions, read_as="gender", n=10)
    assert language_model.queries


def test_a_description_has_wider_intervals_than_its_scores_differ(photo_folder, caplog):
    rated = streetpanel.rate(photo_folder, questions=[{"text": UNKNOWN, **ENDS}])
    assert (rated["high"] - rated["low"]).min() > 2 * rated["score"].std() > 0
    assert "Described, and not fitted to people" in caplog.text


def test_a_run_says_how_it_understood_and_keeps_that(photo_folder, tmp_path, monkeypatch, caplog):
    settings = {"questions": [HISTORIC, {"text": UNKNOWN, "high": "<b>old", "low": "new"}], "n": 5}
    first = streetpanel.run(photo_folder, tmp_path / "run", **settings)
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    for said in (caplog.text, page):
        assert "which the bank of qualities calls" in said and "model-written" in said
    assert "&lt;b&gt;old" in page

    changed = entries.bank()["historic"].model_copy(update={"high": ("a deserted road",)})
    monkeypatch.setitem(entries.bank(), "historic", changed)
    assert streetpanel.run(photo_folder, tmp_path / "run", **settings).votes.equals(first.votes)
    assert not streetpanel.run(photo_folder, tmp_path / "new", **settings).votes.equals(first.votes)
