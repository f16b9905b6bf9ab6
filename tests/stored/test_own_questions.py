"""Release 0.2.0 wrote the files in v2/own, with the fake models. Never edit them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import streetpanel
from tests.fakes import FakeEncoder, FakeLanguageModel

OWN = Path(__file__).parent / "v2/own"
OF_SPECS = OWN.parent / "calibration.json"


def use(monkeypatch, *models):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: list(models))


def test_a_run_resumes_with_the_wording_that_it_began_with(tmp_path, monkeypatch, caplog):
    use(monkeypatch, FakeEncoder())
    with closing(sqlite3.connect(tmp_path / "run.db")) as db:
        db.executescript((OWN / "run.sql").read_text(encoding="utf-8"))
        db.executescript("DELETE FROM answers WHERE trial % 2; DELETE FROM readings")
    streetpanel.run(OWN / "study.toml", tmp_path, calibration=OF_SPECS)
    pd.testing.assert_frame_equal(*(pd.read_csv(each / "votes.csv") for each in (tmp_path, OWN)))
    assert "a street that looks more dangerous" in caplog.text
    with pytest.raises(streetpanel.StreetpanelError, match="postcard from Mars"):
        streetpanel.run(OWN / "study.toml", tmp_path / "anew", calibration=OF_SPECS)


def test_a_calibration_keeps_the_wording_that_it_was_fitted_with(monkeypatch):
    use(monkeypatch, FakeEncoder(), FakeLanguageModel())
    rated = streetpanel.rate(OWN / "study.toml", calibration=OWN / "calibration.json")
    released = pd.read_csv(OWN / "rated.csv")
    assert list(rated["basis"]) == list(released["basis"])
    assert list(rated["score"]) == pytest.approx(list(released["score"]), abs=0.03)
