"""A hosted teacher is asked, capped and resumed like any hosted model."""

import io

import pytest
from PIL import Image

import streetpanel
from streetpanel import RunStopped, StreetpanelError
from tests.calibrating.world import paint
from tests.cli.usual import status_of
from tests.fakes import FakeEncoder
from tests.provider.scripting import Reply

LUNA = "openai:gpt-6-luna"
QUESTIONS = [
    {
        "name": name,
        "text": f"Which place looks {name}?",
        "high": "a fine street",
        "low": "a bad one",
    }
    for name in ("sunnier", "airier")
]
TAUGHT = {"teacher": LUNA, "teacher_photos": 30, "questions": QUESTIONS, "n": 4, "check": False}


@pytest.fixture
def photos(tmp_path, monkeypatch, provider):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])
    paint(tmp_path / "photos", 60)
    return tmp_path / "photos"


def test_one_call_a_photo_with_the_hosted_settings_and_the_check(photos, provider, tmp_path):
    settings = TAUGHT | {"check": True, "image_size": 64, "temperature": 0.5}
    run = streetpanel.run(photos, tmp_path / "run", **settings)
    assert len(provider.calls) == 2 + 30
    last = provider.calls[-1]
    assert "sunnier" in last.text and "airier" in last.text and last.body["temperature"] == 0.5
    assert Image.open(io.BytesIO(last.images[0])).size == (64, 64)
    page = run.report.read_text()
    assert f"{LUNA} (gpt-6-luna" in page and "32 calls" in page


@pytest.mark.parametrize("command", [streetpanel.run, streetpanel.rate])
def test_a_stop_at_the_cap_resumes_without_paying_twice(
    command, photos, provider, tmp_path, monkeypatch
):
    out = tmp_path / "out.csv"
    with pytest.raises(RunStopped, match=r"cap of 3,000 tokens.*same command then resumes"):
        command(photos, out, token_cap=3000, **TAUGHT)
    assert 0 < len(provider.calls) < 30 and sum(provider.billed_tokens) <= 3000
    monkeypatch.setenv("STREETPANEL_CACHE", str(tmp_path / "another cache"))
    command(photos, out, **TAUGHT)
    assert len(provider.calls) == len({call.encoded_images[0] for call in provider.calls}) == 30


def test_a_refusal_is_no_target_and_too_many_can_be_retried(photos, provider, tmp_path, caplog):
    provider.script = lambda call: Reply(refusal="No.") if call.number % 2 else None
    with pytest.raises(StreetpanelError, match=r"15 of its 30 photos.*refused.*--retry-failed"):
        streetpanel.rate(photos, tmp_path / "out.csv", **TAUGHT)
    provider.script = lambda call: Reply(refusal="No.") if call.number % 5 == 0 else None
    rated = streetpanel.rate(photos, tmp_path / "out.csv", retry_failed=True, **TAUGHT)
    assert len(provider.calls) == 45 and "on 27 photos" in caplog.text
    assert rated["score"].notna().all() and rated["teacher_r"].min() > 0.9


def test_a_study_file_consents_to_nothing_for_its_teacher(photos, provider, tmp_path, monkeypatch):
    study = photos / "study.toml"
    study.write_text(f'images = "."\nteacher = "{LUNA}"\nprice = [10000, 10000]\nbudget = 5000')
    with pytest.raises(StreetpanelError, match="not your consent"):
        streetpanel.rate(study, questions=QUESTIONS)
    monkeypatch.setenv("MY_KEY", provider.key)
    with pytest.raises(StreetpanelError, match="would decide where the key"):
        streetpanel.rate(study, questions=QUESTIONS, model="local:fast", api_key_env="MY_KEY")
    assert "teacher_r" not in streetpanel.rate(study, questions="safe", teacher="none")
    assert not provider.calls + provider.rejected


def test_a_dry_run_prices_the_teachers_photos_alone(photos, provider, capsys):
    line = ["run", str(photos), "--dry-run", "--question=safe", "--teacher", LUNA]
    assert status_of([*line, "--teacher-photos=25"]) == 0
    said = capsys.readouterr().out
    assert f"(to {LUNA})" in said and "The whole run: 25 calls" in said and not provider.calls
