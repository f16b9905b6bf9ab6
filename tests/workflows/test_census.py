"""--census in the commands that draw a panel."""

import re

import pandas as pd
import pytest

import streetpanel
from streetpanel import StreetpanelError

ASKED = {"questions": ["safe"], "n": 20}
CENSUS = "attribute,category,count\ngender,Frau,{}\ngender,Mann,1\ncountry,Kenya,1\n"


def test_a_run_resumes_only_with_the_same_census(photo_folder, fake_model, tmp_path):
    study, census, out = tmp_path / "study.toml", tmp_path / "census.csv", tmp_path / "run"
    study.write_text('images = "photos"\n[population]\ncensus = ["census.csv"]')
    census.write_text(CENSUS.format(3))
    streetpanel.run(study, out, **ASKED)
    people = pd.read_csv(out / "participants.csv")
    assert people["gender"].value_counts().to_dict() == {"Frau": 15, "Mann": 5}
    page = (out / "report.html").read_text()
    assert "census.csv" in page
    # The calibration has no Kenyans, but knows a woman by any name.
    assert re.findall(r"The (\w+) [^.]* gets the pooled values", page) == ["country"]

    streetpanel.run(photo_folder, out, population={"census": pd.read_csv(census)}, **ASKED)
    census.write_text(CENSUS.format(1))
    with pytest.raises(StreetpanelError, match="the personas changed"):
        streetpanel.run(study, out, **ASKED)


def test_a_census_is_not_overwritten_or_ignored(tmp_path):
    census = tmp_path / "census.csv"
    census.write_text(CENSUS.format(1))
    with pytest.raises(StreetpanelError, match=r"census\.csv"):
        streetpanel.sample_personas(census=census, out=census)
    with pytest.raises(StreetpanelError, match="cannot go with 'source', 'census'"):
        streetpanel.run(
            tmp_path, tmp_path / "run", population={"census": census, "personas": census}
        )


def test_a_label_with_no_rank_is_named(caplog):
    census = pd.DataFrame({"education": ["primary", "tertiary", "madrasa"], "count": [5, 3, 1]})
    streetpanel.sample_personas(10, census=census)
    assert "the rank of madrasa is not known" in caplog.text
