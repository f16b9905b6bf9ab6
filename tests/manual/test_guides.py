"""The guides' own blocks, run as they are written."""

import json
import shlex
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from streetpanel.cli import app
from tests.manual.conftest import SCOOTER, VISITORS
from tests.manual.pages import ROOT, fences, shell_lines


def follow(guide):
    """What the commands print. A TOML block is saved under the name in its first line."""
    printed = ""
    for language, text in fences(ROOT / "docs/guides" / guide):
        if language == "toml":
            Path(text.split()[1]).write_text(text)
            continue
        for program, *arguments in map(shlex.split, shell_lines(text)):
            assert (language, program) == ("sh", "streetpanel")
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code == 0, done.output
            printed += done.output
    return printed


def test_own_photos(desk):
    printed = follow("own-photos.md")
    votes = pd.read_csv("results/votes.csv")["question"].value_counts().to_dict()
    assert votes == {"safe": 5000, "Which place looks more historic?": 5000}
    assert set(pd.read_csv("waiting/participants.csv")["country"]) == {"Netherlands"}
    assert "Where would you rather wait for a bus?" in printed
    assert len(pd.read_csv("hosted/votes.csv")) == 100
    assert json.loads((desk / "check/metrics.json").read_text())["r"]["value"] > 0.5


def test_benchmark(desk):
    assert "taste_p" in follow("benchmark.md")
    models = {"local", "openai:gpt-6-luna"}
    assert models <= set(pd.read_csv("board/leaderboard.csv")["model"])
    groups = json.loads((desk / "board/metrics.json").read_text())["subgroups"]
    assert {row["group"] for row in groups} == {"female", "male"}


def test_field_study(desk):
    follow("field-study.md")
    assert 0 < json.loads((desk / "plan/pilot.json").read_text())["split_half_r"]["safe"] < 1
    assert len(pd.read_csv("people/completions.csv")) == VISITORS
    scores = pd.read_csv("scores.csv")
    assert scores["score"].between(0, 10).any() and not scores["synthetic"].any()
    assert set(pd.read_csv("groups.csv")["by"]) == {"gender"}
    assert (desk / "analysis/report.html").is_file()


def test_groups(desk):
    assert "Effects fitted: level" in follow("groups.md")
    assert pd.read_csv("groups.csv")["level_p"].item() < 0.001
    people = pd.read_csv("ratings.csv").groupby("mobility_aid")["rating"].mean()
    assert abs(pd.read_csv("scooter.csv")["score"].mean() - people[SCOOTER]) < 0.04
    panel = pd.read_csv("panel/ratings.csv").merge(
        pd.read_csv("panel/participants.csv"), on="participant"
    )
    assert (panel.groupby("mobility_aid")["rating"].mean() - people).abs().max() < 0.04
    assert pd.read_csv("barriers.csv")["low"].count() == 3
    recruited = pd.read_csv("field/participants.csv")["mobility_aid"]
    assert set(recruited) == {SCOOTER} and len(recruited) == 6
    follow_up = pd.read_csv("follow-up.csv").iloc[0]
    assert 0 <= follow_up["low"] < follow_up["score"] < follow_up["high"] <= 1
