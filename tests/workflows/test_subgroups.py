import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import streetpanel
from streetpanel.cli import app
from streetpanel.core.responses import Provenance
from streetpanel.evaluation.subgroups import Settings, compare_effects
from tests.evaluation.subgroups.panels import panel, rated, raters, responses


@pytest.fixture(scope="module")
def specs(specs_folder):
    return streetpanel.read_votes(specs_folder)


def test_the_gender_findings_of_specs(specs):
    table = streetpanel.subgroups(specs, by="gender").set_index(["country", "question"])
    assert table["welch_p"].count() == 60
    assert table["welch_p"][table["welch_p"] < 0.05].to_dict() == pytest.approx(
        {
            ("All", "safe"): 0.013,
            ("Nigeria", "cycle"): 0.0077,
            ("USA", "live nearby"): 0.038,
            ("Chile", "live nearby"): 0.0496,
        },
        rel=0.005,
    )
    safe, cycle = table.loc["All", "safe"], table.loc["Nigeria", "cycle"]
    assert safe["taste_p"] > 0.1 and safe["tie_rate_p"] < 0.005
    assert safe["tie_rate_difference"] == pytest.approx(0.061, abs=0.001)
    assert cycle["scores_from"] == "published table" and "needs votes" in cycle["taste_reason"]


def test_countries_differ_in_taste(specs):
    table = streetpanel.subgroups(specs, by="country").dropna(subset="taste_p")
    assert table["country"].tolist() == ["All"] and table["taste_p"].item() < 0.05


def test_pairs_of_a_nesting_in_either_order(specs):
    by = ["gender x ahi_3_remapped", "income,gender"]
    table = streetpanel.subgroups(specs, by=by, pairwise=True)
    found = table[(table["p"] < 0.05) & (table["country"] == "Netherlands")]
    assert found["first"].tolist() == ["female x middle", "middle x female"]
    assert found["p"].tolist() == pytest.approx([0.016] * 2, abs=1e-4)
    assert table.groupby("by")["p"].count().nunique() == 1


def test_a_panel_is_scored_as_the_published_table_is(specs):
    people = replace(specs, votes=specs.votes.iloc[:0])
    copy = replace(specs, published=specs.published.iloc[:0], published_method=None)
    table = compare_effects(people, copy, "gender", Settings(method="trueskill"))
    welch = table[table["test"] == "welch"]
    assert set(welch["method"]) == {"q-published"}
    assert welch["synthetic_p"].tolist() == pytest.approx(welch["human_p"].tolist(), rel=0.1)


def test_the_command_prints_csv_and_keeps_its_input(tmp_path):
    given, path = responses(panel(0, (60, 60), images=25)), tmp_path / "votes.csv"
    given.votes.merge(given.participants).to_csv(path, index=False)
    result = CliRunner().invoke(app, ["subgroups", str(path), "--by", "gender"])
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table)[:5] == ["country", "question", "welch_p", "taste_p", "tie_rate_p"]
    assert table.iloc[0, :5].notna().all()
    with pytest.raises(streetpanel.StreetpanelError, match="also an input"):
        streetpanel.subgroups(path, "gender", out=path)
    with pytest.raises(streetpanel.StreetpanelError, match="--participants"):
        streetpanel.subgroups(given.votes, "gender")


KEY = ["by", "country", "question", "test"]


def assert_one_value(people, synthetic, by=None):
    """In `subgroups`, in `evaluate` alone and against a panel. Returns the last one's effects."""
    wide = streetpanel.subgroups(people, by, shuffles=40)
    alone = streetpanel.evaluate(people, out=None, by=by, shuffles=40)
    against = streetpanel.evaluate(synthetic, people, out=None, by=by, shuffles=40)
    own = alone.effects.set_index(KEY)
    for test in ("welch", "taste", "tie_rate"):
        expected = wide.set_index(KEY[:3])[[f"{test}_p", f"{test}_fdr"]]
        found = own.xs(test, level="test").loc[expected.index, ["p", "fdr"]]
        np.testing.assert_array_equal(found, expected)
    compared = against.effects.set_index(KEY)
    np.testing.assert_array_equal(
        compared[["human_p", "human_fdr", "human_gap"]],
        own.loc[compared.index, ["p", "fdr", "gap"]],
    )
    pairs = streetpanel.subgroups(people, by, pairwise=True)
    for result in (alone, against):
        theirs = result.group_pairs[result.group_pairs["source"] == people.name]
        expected = pairs[pairs["by"].isin(theirs["by"])]
        np.testing.assert_array_equal(theirs[["p", "fdr"]], expected[["p", "fdr"]])
    assert compared["human_fdr"].count() > 5
    return compared


def study(seed, questions, synthetic=None, **design):
    rng = np.random.default_rng(seed)
    about = {"country": rng.choice(["Chile", "USA"], 200)}
    if not synthetic:
        about["age_group"] = rng.choice(["21-39", "40+"], 200)
    each = [
        responses(panel(seed + at, (100, 100), images=40, votes=10, scenery=at, **design), **about)
        for at in range(len(questions))
    ]
    votes = [one.votes.assign(question=name) for one, name in zip(each, questions, strict=True)]
    return replace(each[0], name=f"study {seed}", votes=pd.concat(votes), synthetic=synthetic)


@pytest.mark.parametrize(
    ("sees", "pairing", "narrower"),
    [(1, "random", set()), (0.7, "random", {"welch", "taste"}), (1, "adaptive", {"welch"})],
)
def test_peoples_tests_have_one_value_whatever_the_panel_lacks(sees, pairing, narrower):
    synthetic = replace(study(5, ["safe"], Provenance(), sees=(0, sees)), pairing=pairing)
    table = assert_one_value(study(0, ["safe", "lively"]), synthetic).reset_index()
    other = (table["shared_human_p"] != table["human_p"]) | (
        table["shared_human_fdr"] != table["human_fdr"]
    )
    assert set(table["test"][other]) == narrower


def test_the_tests_of_specs_have_one_value(specs):
    synthetic = study(5, ["safe"], Provenance())
    names = dict(zip(synthetic.images["image"], specs.images["image"], strict=False))
    votes = synthetic.votes.replace({"left": names, "right": names})
    assert_one_value(specs, replace(synthetic, votes=votes, images=specs.images[:40]), "gender")


def test_no_command_tests_a_question_that_one_person_answered():
    people = study(0, ["safe"])
    busy = study(1, ["safe"]).votes.assign(participant="P00000")
    people = replace(people, votes=pd.concat([people.votes, busy]))
    effects = streetpanel.evaluate(people, out=None, by="gender", shuffles=40).effects
    assert effects["p"].isna().all() and "one or two participants" in effects["reason"][0]
    assert streetpanel.subgroups(people, "gender").filter(regex="_p$").isna().all(axis=None)


def test_weights_are_said_to_be_unused(capsys):
    people = study(0, ["safe"])
    weighted = replace(people, weights=pd.Series(2.0, people.participants["participant"]))
    streetpanel.subgroups(weighted, "gender", shuffles=20)
    streetpanel.evaluate(weighted, out=None, by="gender", shuffles=20)
    assert capsys.readouterr().err.count("weights in study 0 are not used") == 2


def test_an_attribute_that_varies_within_people_is_not_called_unused(capsys):
    table = rated(raters(0, (12, 12), images=10, level=(0, 1.5), twice=0.3)).ratings
    found = streetpanel.subgroups(table, shuffles=99).iloc[0]
    assert found["by"] == "aid" and found["level_p"] < 0.05
    assert "not used" not in capsys.readouterr().err
