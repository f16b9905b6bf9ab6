"""A command replaces its own earlier output, and anything else only with --force."""

import json
import os
import shutil
from pathlib import Path

import pytest

import streetpanel
from streetpanel import StreetpanelError
from tests.cli.usual import COMMANDS, FILES, parameters_of, status_of, words_for

HUMAN = FILES["votes.csv"]
RESULTS = ("votes.csv", "report.html", "key.csv", "frames.csv", "selected.csv")


@pytest.fixture
def here(photo_folder, fake_model, monkeypatch):
    monkeypatch.chdir(photo_folder.parent)
    monkeypatch.setenv("STREETPANEL_SPECS", "photos")  # so that nothing is downloaded
    for name, text in FILES.items():
        Path(name).write_text(text)
    return photo_folder.parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_command_replaces_votes_a_database_or_a_photo(here, capsys):
    streetpanel.run("photos", "run", n=2)
    streetpanel.export_qualtrics("photos", "key", n=1)
    Path("theirs").mkdir()
    for name in (*RESULTS, "votes.json"):
        Path("theirs", name).write_text(HUMAN)
    before = contents(here)
    writers = [name for name in COMMANDS if "out" in parameters_of(name)]
    assert set(COMMANDS) - set(writers) == {"describe", "init", "status"}
    unexplained = []
    for name in writers:
        for out in (
            "theirs/votes.csv",
            "theirs/votes.json",
            "run/run.db",
            "photos/p0.png",
            "theirs",
        ):
            capsys.readouterr()
            status = status_of(words := words_for(name, out=out))
            assert before.items() <= contents(here).items(), words
            if status != 1 or "--out" not in capsys.readouterr().err:
                unexplained.append(words)
    assert not unexplained and contents(here) == before


@pytest.mark.parametrize(
    "line",
    [
        "score votes.csv --out out/scores.csv",
        "score votes.csv --out out/scores.xlsx",
        "rate photos --question safe --out out/scores.csv",
        "personas -n 3 --out out/people.csv",
        "fit-population votes.csv --out out/population.json",
        "design-choices trees=none,many cars=few,many --tasks 4 --out out/design.csv",
        "run photos -n 2 --question safe --out out",
        "select photos --size 4 --keep-alike --out out",
        "export-qualtrics photos --question safe --out out",
        "init out",
    ],
)
def test_a_command_runs_twice_but_keeps_an_edit_unless_forced(here, capsys, line):
    assert status_of(words := line.split()) == status_of(words) == 0
    file = next(
        path
        for path in sorted(Path("out").glob("[a-z]*.*"))
        if path.name not in ("run.db", "selection.json", "key.json")
    )
    file.write_text(HUMAN)
    assert status_of(words) == 1
    assert f"{file} " in capsys.readouterr().err and file.read_text() == HUMAN
    assert status_of([*words, "--force"]) == 0
    assert file.read_bytes() != HUMAN.encode()
    assert status_of(words) == 0


def test_another_commands_output_is_not_its_own(here):
    streetpanel.score("votes.csv", out="scores.csv")
    with pytest.raises(StreetpanelError, match="not written by `rate`"):
        streetpanel.rate("photos", "scores.csv")


def test_output_that_has_moved_with_its_folder_is_still_its_own(here):
    streetpanel.score("votes.csv", out="first/scores.csv")
    shutil.move("first", "second")
    streetpanel.score("votes.csv", "win-rate", "second/scores.csv")
    assert "win-rate" in Path("second/scores.csv").read_text()


def test_an_empty_file_has_nothing_to_lose(here):
    Path("scores.csv").touch()
    streetpanel.score("votes.csv", out="scores.csv")
    assert Path("scores.csv").read_text().startswith("image,")


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        ("photos", "is a folder"),
        ("pipe", "a device or pipe"),
        ("photos/../votes.csv", "also an input"),
        ("link.csv", "also an input"),
        ("scores.ods", "writes no .ods file"),
        ("scores.json", "writes no .json file"),
        ("run.db", "writes no .db file"),
        ("photos/p0.png", "writes no .png file"),
        ("votes.csv/below/scores.csv", "not a folder that you may write to"),
    ],
)
def test_not_even_force_replaces_an_input_or_a_device(here, out, complaint):
    os.mkfifo("pipe")
    Path("link.csv").symlink_to("votes.csv")
    with pytest.raises(StreetpanelError, match=complaint):
        streetpanel.score(".", out=out, force=True)


def test_force_replaces_no_run_and_deletes_nothing(here):
    streetpanel.run("photos", "run", n=2)
    with pytest.raises(StreetpanelError, match="differs"):
        streetpanel.run("photos", "run", n=3, force=True)
    shutil.copytree("photos", "out/photos/mine")
    streetpanel.select("photos", "out", size=4, keep_alike=True, force=True)
    assert len(list(Path("out/photos/mine").iterdir())) == 8


def test_a_folder_whose_record_has_no_digests_is_still_its_own(here):
    streetpanel.select("photos", "out", size=4, keep_alike=True)
    record = json.loads(Path("out/selection.json").read_text())
    del record["sha256"], record["format"]
    Path("out/selection.json").write_text(json.dumps(record))
    streetpanel.select("photos", "out", size=2, keep_alike=True)
    assert len(list(Path("out/photos").iterdir())) == 2


def test_a_kill_while_files_are_moved_does_not_make_them_foreign(here, monkeypatch):
    streetpanel.select("photos", "out", size=4, keep_alike=True)
    move = Path.replace

    def until_the_last(path, target):
        if target == Path("out/selected.csv"):
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", until_the_last)
        streetpanel.select("photos", "out", size=2, keep_alike=True)
    assert len(streetpanel.select("photos", "out", size=4, keep_alike=True).selected) == 4


def test_a_name_may_start_with_a_tilde(here):
    streetpanel.score("votes.csv", out="~scores.csv")
    assert len(streetpanel.read_votes("~scores.csv").published) == 30


def test_a_run_with_no_record_keeps_peoples_votes_that_were_put_in_its_folder(here):
    streetpanel.run("photos", "run", n=2)
    Path("run/.run.streetpanel").unlink()
    streetpanel.run("photos", "run", n=2)
    Path("run/.run.streetpanel").unlink()
    Path("run/votes.csv").write_text(HUMAN)
    with pytest.raises(StreetpanelError, match=r"votes\.csv was not written by `run`"):
        streetpanel.run("photos", "run", n=2)
