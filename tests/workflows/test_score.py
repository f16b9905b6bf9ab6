from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import streetpanel
from streetpanel import StreetpanelError, read_votes, score
from streetpanel.cli import app
from streetpanel.core.responses import Provenance
from streetpanel.workflows.priors import read_prior
from tests.conftest import SHARED, missing
from tests.scoring.panels import panel

METHODS = ["q", "q-published", "win-rate", "trueskill", "bradley-terry"]
UTILITIES = np.random.default_rng(0).normal(size=60)
NAMES = [f"i{index:03}" for index in range(60)]


def votes_of(*rows):
    """From "A>B" and "A=B", each by a different person."""
    choices = {">": "left", "=": "equal", "<": "right"}
    return pd.DataFrame(
        [(f"p{at}", "safe", a, b, choices[sign]) for at, (a, sign, b) in enumerate(rows)],
        columns=["participant", "question", "left", "right", "choice"],
    )


def by_image(*given, **settings):
    return score(*given, **settings).set_index("image").sort_index()


@pytest.fixture(scope="module")
def votes():
    """On the first 50 images."""
    return panel(UTILITIES[:50], 80, 5, np.random.default_rng(1))


@pytest.fixture(scope="module")
def larkin():
    if not (folder := SHARED / "studies" / "larkin_slider").is_dir():
        missing("the Larkin data is not in ../shared/studies")
    return folder, read_votes(folder / "mechTurkRecords.csv")


@pytest.mark.parametrize("method", METHODS)
def test_unconnected_groups_are_reported_and_listed_apart(method, capsys):
    table = score(votes_of("A>B", "C>D", "D>E"), method)
    assert table["image"].tolist() == ["C", "D", "E", "A", "B"]
    assert table["group"].tolist() == [1, 1, 1, 2, 2]
    assert "2 unconnected groups" in capsys.readouterr().err


@pytest.mark.parametrize("method", [None, *METHODS])
def test_three_ties(method):
    table = score(votes_of("A=B", "A=B", "A=B"), method)
    assert table["comparisons"].tolist() == [3, 3]
    assert table["score"][0] == pytest.approx(
        10 / 3 if method in (None, "q") else table["score"][1]
    )
    assert not (table["low"] == table["high"]).any()


def test_q_is_never_silently_upside_down(capsys):
    rows = votes_of(*["A>B"] * 7, *["A<B"] * 3, "C>D", "D>E", "E>F")
    table = by_image(rows)
    assert table["score"][["A", "B"]].tolist() == [7, 3]
    assert table["method"].tolist() == ["win-rate"] * 2 + ["q"] * 4
    assert "win rate instead" in capsys.readouterr().err
    assert by_image(rows, "q")["score"][["A", "B"]].tolist() == pytest.approx([13 / 3, 17 / 3])
    assert "upside down" in capsys.readouterr().err


def test_an_image_with_one_vote_is_flagged_and_has_no_interval(votes):
    table = by_image(pd.concat([votes, votes[:1].assign(right="rare")], ignore_index=True))
    assert table.index[table["too_few"]].tolist() == ["rare"]
    assert table.index[table["low"].isna()].tolist() == ["rare"]
    assert table["interval"]["rare"] == "none: too few raters"
    assert table[["score", "low", "high"]].stack().dropna().between(0, 10).all()


@pytest.mark.parametrize("method", ["q", "bradley-terry"])
def test_row_order_changes_neither_scores_nor_intervals(votes, method):
    shuffled = votes.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(score(votes, method), score(shuffled, method))


def test_trueskill_follows_time_where_it_is_known(votes, capsys):
    given = score(votes, "trueskill")
    assert "the order given" in capsys.readouterr().err
    responses = read_votes(votes)
    timed = responses.votes.assign(time=pd.date_range("2024", periods=len(votes), freq="min"))
    backwards = score(replace(responses, votes=timed[::-1]), "trueskill")
    assert "the order of time" in capsys.readouterr().err
    pd.testing.assert_series_equal(backwards["score"], given["score"])


def test_a_synthetic_panels_intervals_have_the_models_error_where_it_is_known(votes):
    def scored(method, **known):
        return by_image(replace(read_votes(votes), synthetic=Provenance(**known)), method)

    noise = scored("bradley-terry")
    assert noise["synthetic"].all()
    assert set(noise["interval"]) == {"simulation noise only"}
    wider = scored("bradley-terry", utility_error={"safe": 1.0})
    assert set(wider["interval"]) == {"simulation noise and model error"}
    expected = np.hypot(noise["high"] - noise["score"], 1.96)
    np.testing.assert_allclose(wider["high"] - wider["score"], expected, rtol=1e-4)
    q = scored("q", model_error={"safe": 1.0})
    assert (q["high"] - q["low"] > 1.96 * q["score"].std()).all()


def test_published_scores_stand_in_for_missing_votes(specs_folder, capsys):
    specs = read_votes(specs_folder)
    sources = score(specs).groupby("question")[["source", "method"]].first()
    assert sources.loc["safe"].tolist() == ["votes", "q"]
    assert sources.drop("safe").to_numpy().tolist() == [["published", "q-published"]] * 9
    assert set(score(specs, "bradley-terry")["question"]) == {"safe"}
    assert "bradley-terry needs votes" in capsys.readouterr().err
    ours = score(specs, "q-published").query("source == 'votes'")
    both = ours.merge(specs.published.query("by == 'All' == country"), on=["image", "question"])
    assert len(both) == 400
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-9, rtol=0)


@pytest.mark.parametrize("table", ["Abs", "Rel"])
def test_multinomial_trueskill_matches_larkins_scores(larkin, table):
    folder, responses = larkin
    ours = by_image(responses, "multinomial-trueskill", standardise=table == "Rel")
    published = pd.read_csv(folder / f"mechTurkStats{table}.csv", index_col="image_id")
    assert ours["question"].nunique() == 4
    for question, own in ours.groupby("question"):
        column = published.filter(like=f"avg_mu_{question[:4]}").squeeze()
        assert own["score"].corr(column) > (0.993 if table == "Rel" else 0.985)


def test_ratings_get_their_mean_and_standardising_removes_a_raters_leniency(votes, capsys):
    given = {"kind": (70, 90, None), "harsh": (None, 30, 10), "flat": (5, 5, 5)}
    ratings = pd.DataFrame(
        [
            (person, "nice", image, float(rating))
            for person, own in given.items()
            for image, rating in zip("ABC", own, strict=True)
            if rating
        ],
        columns=["participant", "question", "image", "rating"],
    )
    responses = replace(read_votes(votes), ratings=ratings)
    plain = by_image(responses).query("source == 'ratings'")
    assert plain["score"].tolist() == pytest.approx([37.5, 125 / 3, 7.5])
    even = by_image(responses, "mean", standardise=True)
    assert even["score"].tolist() == pytest.approx([40, 60, 40])
    assert "3 ratings are left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "bradly-terry"}, "Did you mean 'bradley-terry'"),
        ({"method": "multinomial-trueskill"}, "needs slider votes"),
        ({"method": "mean"}, "no ratings"),
        ({"standardise": True}, "is for ratings"),
        ({"method": "q", "prior": "any.csv"}, "works only with bradley-terry"),
        ({"prior": pd.DataFrame({"image": ["x"], "trees": [1]})}, "names none of the images"),
        ({"prior": pd.DataFrame({"image": NAMES, "note": "text"})}, "no column of numbers"),
        ({"prior": pd.DataFrame({"image": NAMES * 2, "trees": 1})}, "has a row already"),
        ({"prior": pd.DataFrame({"a": NAMES[:50], "b": NAMES[49::-1]})}, "two columns that could"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_remedy(votes, settings, message):
    with pytest.raises(StreetpanelError, match=message):
        score(votes, **settings)


def test_the_command_prints_csv_and_never_overwrites_its_input(votes, tmp_path):
    votes.to_csv(path := tmp_path / "votes.csv", index=False)
    printed = CliRunner().invoke(app, ["score", str(path), "--method", "bradley-terry"]).stdout
    assert printed.startswith("image,question,score,comparisons,")
    assert len(printed.splitlines()) == 51
    with pytest.raises(StreetpanelError, match="also an input"):
        score(path, out=path)


def test_a_table_of_features_as_the_prior(votes, tmp_path, capsys):
    features = pd.DataFrame({"trees": UTILITIES, "file": NAMES, "note": "text"})[1:]
    features.assign(file=features["file"] + ".jpg").to_csv(path := tmp_path / "f.csv", index=False)
    table = by_image(votes, prior=path)
    assert table["source"].tolist() == ["votes"] + ["votes and prior"] * 49 + ["prior"] * 10
    assert (table["prior_worth"] > 0).tolist() == [False] + [True] * 59
    assert not table["synthetic"].any()
    assert np.corrcoef(table["score"][50:], UTILITIES[50:])[0, 1] > 0.95
    assert "comparisons of each" in capsys.readouterr().err


def test_a_panels_readings_mark_the_scores_only_if_they_are_used(votes, capsys):
    readings = pd.DataFrame({"image": NAMES, "question": "safe", "synthetic": True})
    assert score(votes, prior=readings.assign(score=UTILITIES))["synthetic"].all()
    useless = by_image(votes, prior=readings.assign(score=UTILITIES[::-1]))
    assert "so it was not used" in capsys.readouterr().err
    assert not useless["synthetic"].any()
    plain = by_image(votes, "bradley-terry")["score"]
    np.testing.assert_allclose(useless["score"], [*plain, *[np.nan] * 10], atol=1e-9)


def test_a_folder_or_a_run_as_the_prior(photo_folder, fake_model, tmp_path):
    people = panel(np.linspace(-2, 2, 8), 60, 5, np.random.default_rng(2))
    people = people.replace(r"^i00", "p", regex=True).query("'p7' != left and 'p7' != right")
    streetpanel.run(photo_folder, tmp_path / "run", n=600, questions=["safe"])
    for prior in (photo_folder, tmp_path / "run", tmp_path / "run" / "votes.csv"):
        table = by_image(people, prior=prior)
        assert table["synthetic"].all()
        assert table["score"]["p7"] > table["score"]["p4"]
    with pytest.raises(StreetpanelError, match="also an input"):
        score(tmp_path / "run", out=tmp_path / "run" / "votes.csv")


def test_a_prior_is_read_in_any_spelling():
    rows = [("a", " Safer", 1), ("b", "SAFE", 2), ("a", "quiet", 3), ("Total", "", 6)]
    table = pd.DataFrame(rows, columns=["Image", "Question", "Score"])
    prior = read_prior(table, pd.Index(["a", "b"]), ["safe", "Quiet"])
    assert prior.of("safe").to_dict() == {"safe": {"a": 1, "b": 2}}
    assert prior.of("Quiet").to_dict() == {"quiet": {"a": 3}}
