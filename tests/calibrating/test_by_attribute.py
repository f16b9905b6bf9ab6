"""`calibrate --by`, on simulated people whose groups differ in known ways."""

import json

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.people_parameters import RatingScale
from streetpanel.agents.single.raters import places_on
from streetpanel.calibrating.ratings import Grouped, fit_ratings, points_of
from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Scale
from streetpanel.errors import StreetpanelError
from streetpanel.scoring.rating_model import chances, stretched
from tests.calibrating import world
from tests.fakes import FakeEncoder

AIDS = ("cane", "chair", "scooter")
ASKED = {"questions": ["safe"], "model": "local:fast"}


def aid_of(table):
    return table["participant"].str.strip("p").astype(int).map(lambda person: AIDS[person % 3])


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])


def answers(traits, seed=0, people=120):
    """Cane users rate higher, chair users like red, and scooter users are often unsure."""

    def worth(person):
        return 0.7 * traits["bright"] + [0.6, 0.6 * traits["red"], 0][person % 3]

    def cuts(person):
        return (-0.8, 0.8) if person % 3 == 2 else (-0.2, 0.2)

    table = world.rate(worth, people, cuts=cuts, seed=seed)
    return table.assign(question="safe", aid=aid_of(table))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A fit to some photos and people, and other people's ratings of other photos."""
    folder = tmp_path_factory.mktemp("aids")
    seen, unseen = world.paint(folder / "seen", 60), world.paint(folder / "unseen", 60, seed=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STREETPANEL_CACHE", str(folder / "cache"))
        patch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])
        file = folder / "fit.json"
        streetpanel.calibrate(folder / "seen", against=answers(seen), by="AID", out=file, **ASKED)
    return folder, answers(unseen, seed=1, people=450)


def rated(folder, photos="unseen", **settings):
    given = ASKED | {"calibration": folder / "fit.json"} | settings
    return streetpanel.rate(folder / photos, **given).set_index("image")


def test_each_group_is_predicted_on_its_own_scale(study):
    folder, others = study
    means, scores = others.pivot_table("rating", "image", "aid"), {}
    for aid, own in others.groupby("aid"):
        table = rated(folder, population={"where": {"aid": aid.upper()}})
        scores[aid] = table["score"]
        assert set(table["method"]) == {"mean"}
        assert table["score"].mean() == pytest.approx(own["rating"].mean(), abs=0.05)
        assert table["share_0.5"].mean() == pytest.approx((own["rating"] == 0.5).mean(), abs=0.04)
        assert means[aid].between(table["low"], table["high"]).mean() > 0.85
    assert (scores["chair"] - scores["cane"]).corr(means["chair"] - means["cane"]) > 0.85
    everyone = rated(folder)["score"]
    assert everyone.to_numpy() == pytest.approx(sum(scores.values()) / 3, abs=0.01)


def test_a_run_draws_what_rate_expects(study, tmp_path):
    folder, _ = study
    settings = ASKED | {"calibration": folder / "fit.json", "n": 900}
    quotas = {"quotas": {"aid": dict.fromkeys(AIDS, 300)}}
    streetpanel.run(folder / "unseen", out=tmp_path / "run", population=quotas, **settings)
    panel = streetpanel.read_votes(tmp_path / "run")
    assert panel.scale("safe") == (0, 1) and panel.votes.empty
    assert {
        ("aid", "level"),
        ("aid", "taste"),
        ("aid", "scale_use"),
    } <= panel.synthetic.assumed_effects
    assert set(pd.read_csv(tmp_path / "run/ratings.csv")["rating"]) == {0, 0.5, 1}
    for aid, own in panel.ratings.groupby(panel.attribute("aid", panel.ratings))["rating"]:
        expected = rated(folder, population={"where": {"aid": aid}}).filter(like="share_").mean()
        assert own.value_counts(True).sort_index().to_numpy() == pytest.approx(expected, abs=0.035)


def test_a_study_keeps_the_kind_and_the_scale_that_it_states(study, tmp_path):
    folder, _ = study
    settings = {"model": "local:fast", "calibration": folder / "fit.json", "n": 60}

    def run(name, **question):
        asked = [{"name": "safe", **question}]
        streetpanel.run(folder / "unseen", out=tmp_path / name, questions=asked, **settings)
        return streetpanel.read_votes(tmp_path / name)

    assert len(run("pairs", kind="pair").votes) == 300
    assert set(run("five", kind="rating", scale=list("abcde")).ratings["rating"]) == {1, 3, 5}
    assert set(run("three", kind="rating", scale=list("abc")).ratings["rating"]) == {0, 0.5, 1}


def test_q_can_still_be_asked_for_and_a_mean_needs_ratings(study):
    folder, _ = study
    q = rated(folder, scale="q")
    assert q["score"].max() > 5 and not len(q.filter(like="share_").columns)
    with pytest.raises(StreetpanelError, match="fitted to ratings"):
        streetpanel.rate(folder / "unseen", scale="mean", **ASKED)


def test_without_a_persona_the_groups_do_not_differ(study):
    with pytest.raises(StreetpanelError, match="has no effect of its own"):
        rated(study[0], persona="none", population={"where": {"aid": "cane"}})


@pytest.mark.parametrize("seed", range(4))
def test_a_shuffled_attribute_gets_no_effect(study, tmp_path, seed, caplog):
    table = answers(world.paint(tmp_path / "seen", 20))
    people = table.groupby("participant")["aid"].first()
    people[:] = np.random.default_rng(seed).permutation(people)
    table["aid"], file = table["participant"].map(people), tmp_path / "fit.json"
    streetpanel.calibrate(tmp_path / "seen", against=table, by="aid", out=file, **ASKED)
    assert Calibration.load(file).attributes["aid"].effects == {}
    with pytest.raises(StreetpanelError, match="has no effect of its own"):
        rated(tmp_path, "seen", population={"where": {"aid": "cane"}})


def test_an_amount_is_fitted_in_thirds(tmp_path):
    traits = world.paint(tmp_path / "seen", 20)
    table = world.rate(lambda person: 0.7 * traits["bright"] + (person - 30) / 30)
    table["years"] = table["participant"].str.strip("p").astype(int) + 1940
    file = tmp_path / "fit.json"
    streetpanel.calibrate(tmp_path / "seen", against=table, by="years", out=file, **ASKED)
    young, old = (
        rated(tmp_path, "seen", population={"where": {"years": years}})["score"].mean()
        for years in ("..1950", "1990..")
    )
    assert old - young > 0.3


def test_votes_show_a_groups_taste_and_ties_though_people_are_in_several(tmp_path):
    seen, unseen = world.paint(tmp_path / "seen", 60), world.paint(tmp_path / "unseen", 40, seed=1)
    parts = [
        world.vote((seen["bright"] + turn * seen["red"]).to_frame("safe"), 80, 20, seed, ties, 0.4)
        for seed, (turn, ties) in enumerate([(0.8, -1.8), (-0.8, -0.4)])
    ]
    votes = pd.concat([parts[0].assign(mode="walk"), parts[1].assign(mode="cycle")])
    file = tmp_path / "fit.json"
    streetpanel.calibrate(tmp_path / "seen", against=votes, by="mode", out=file, **ASKED)
    ties = Calibration.load(file).choices.threshold_effects["mode"]
    assert ties["cycle"] - ties["walk"] == pytest.approx(1.4, abs=0.3)
    walk, cycle = (
        rated(tmp_path, population={"where": {"mode": mode}})["score"] for mode in ("walk", "cycle")
    )
    assert (walk - cycle).corr(unseen["red"]) > 0.8


@pytest.mark.parametrize(
    ("change", "by", "message"),
    [
        (lambda table: table, "age", "no attribute 'age'"),
        (lambda table: table.assign(aid="cane"), "aid", "needs 2 to 20 groups"),
        (lambda table: table.drop(columns="participant"), "aid", "needs to know who"),
    ],
)
def test_an_attribute_that_cannot_be_fitted_is_refused(tmp_path, change, by, message):
    table = change(answers(world.paint(tmp_path / "seen", 12), people=30))
    with pytest.raises(StreetpanelError, match=message):
        streetpanel.calibrate(
            tmp_path / "seen", against=table, by=by, out=tmp_path / "f.json", **ASKED
        )


def test_a_file_whose_tastes_point_nowhere_is_refused(study, tmp_path):
    content = json.loads((study[0] / "fit.json").read_text())
    content["attributes"]["aid"]["effects"]["safe"]["cane"]["taste"] = 9
    (tmp_path / "fit.json").write_text(json.dumps(content))
    with pytest.raises(StreetpanelError, match="tastes do not fit"):
        Calibration.load(tmp_path / "fit.json")


def number_of(table):
    return table["participant"].str.strip("p").astype(int)


def means_after(folder, table, by, *wheres):
    streetpanel.calibrate(folder / "seen", against=table, by=by, out=folder / "fit.json", **ASKED)
    return [rated(folder, "seen", population={"where": each})["score"].mean() for each in wheres]


def test_photos_that_more_people_rated_do_not_shift_the_scale(tmp_path):
    worth = 0.7 * world.paint(tmp_path / "seen", 40)["bright"]
    table = world.rate(lambda person: worth if person < 100 else worth.nlargest(8), 300, 8)
    (mean,) = means_after(tmp_path, table, None, {})
    assert table["rating"].mean() > mean + 0.15
    assert mean == pytest.approx(table.groupby("image")["rating"].mean().mean(), abs=0.03)


def test_people_of_no_group_do_not_pull_the_groups(tmp_path):
    worth = 0.7 * world.paint(tmp_path / "seen", 20)["bright"]
    table = world.rate(lambda person: worth + [0.5, -0.2, -1.2][person % 3], 150)
    table["aid"] = aid_of(table).replace("scooter", None)
    cane, everyone = means_after(tmp_path, table, "aid", {"aid": "cane"}, {})
    assert cane == pytest.approx(table["rating"][table["aid"] == "cane"].mean(), abs=0.03)
    assert everyone == pytest.approx(table["rating"].mean(), abs=0.03)


def test_attributes_that_go_together_stay_together(tmp_path):
    worth = 0.7 * world.paint(tmp_path / "seen", 20)["bright"]
    table = world.rate(lambda p: worth + 0.6 * (p % 2) + 0.6 * ((p % 2) ^ (p % 7 == 0)), 200)
    person = number_of(table)
    table["car"] = np.where(person % 2, "owner", "none")
    table["area"] = np.where((person % 2 == 1) ^ (person % 7 == 0), "suburb", "centre")
    (mean,) = means_after(tmp_path, table, "car,area", {"car": "owner"})
    assert mean == pytest.approx(table["rating"][table["car"] == "owner"].mean(), abs=0.025)


def test_a_group_that_the_fit_lacks_is_named(study, tmp_path, caplog):
    people = pd.DataFrame({"participant": ["1", "2"], "AID": ["cane", "crutch"]})
    people.to_csv(file := tmp_path / "people.csv", index=False)
    rated(study[0], population={"personas": file})
    assert "The aid \u201ccrutch\u201d gets the pooled values" in caplog.text
    assert "These personas, in place of the default ones, move" in caplog.text
    with pytest.raises(StreetpanelError, match="has no aid crutch"):
        rated(study[0], population={"personas": file, "where": {"aid": "crutch"}})


def test_a_shorter_scale_is_stretched_unless_its_end_is_merely_unused():
    def places(cuts, asked):
        scale = {"points": [1, 2, 3, 4, 5], "slope": 1, "leniency_sd": 0, "error": 0, "people": 9}
        return places_on(RatingScale(cuts=cuts, **scale), asked).tolist()

    assert places([-1, -0.3, 0.3, 1], range(1, 8)) == [0, 2, 3, 4, 6]
    assert places([-1, 0, 1, 2.5], range(1, 8)) == [0, 1, 2, 3, 4]


def fit_of(table, groups=None):
    ratings = Ratings.of(table)
    grouped = {} if groups is None else {"g": Grouped(groups, 2, True, True)}
    ends = Scale(table["rating"].min(), table["rating"].max())
    return fit_ratings(ratings, ends, 1.0, grouped, is_scant=False)


@pytest.mark.parametrize(
    ("cuts", "each"),
    [([0.8], 30), ([-1.5, -0.5, 0.2, 1.8], 4), (np.linspace(-2.5, 2.5, 100), 10)],
)
def test_the_rating_model_is_recovered_on_any_scale(cuts, each):
    worth = pd.Series(np.random.default_rng(0).normal(size=300), map(str, range(300)))
    worth = 0.8 * (worth - worth.mean()) / worth.std()
    table = world.rate(lambda _: worth, 9000 // each, each, 1, cuts, range(len(cuts) + 1), 0.5)
    scale, unit = fit_of(table).scale, np.hypot(1, 0.5)
    assert scale.slope == pytest.approx(0.8 / unit, abs=0.07)
    assert scale.leniency_sd == pytest.approx(0.5 / unit, abs=0.06)
    assert scale.cuts == pytest.approx(np.array(cuts) / unit, abs=0.12)


def test_groups_that_rated_different_photos_are_compared_like_with_like():
    worth = pd.Series(np.linspace(-1.5, 1.5, 60), map(str, range(60)))
    table = world.rate(lambda person: worth[:40] if person % 2 else worth[20:], 200, leniency=0.1)
    groups = table["participant"].str.strip("p").astype(int).to_numpy() % 2
    assert abs(table["rating"].groupby(groups).mean().diff().iloc[-1]) > 0.2
    assert np.ptp(fit_of(table, groups).levels["g"].values) < 0.12


def test_a_point_that_nobody_gave_stays_possible():
    assert points_of(np.array([1.0, 2, 5]), Scale(1, 5))[0].tolist() == [1, 2, 3, 4, 5]
    assert points_of(np.array([0.0, 5, 10]), Scale(0, 10))[0].tolist() == [0, 5, 10]
    assert len(points_of(np.linspace(0, 1, 500), Scale(0, 1))[0]) == 101
    wide = chances(stretched(np.array([-0.2, 0.2]), np.array([0, 1])), np.zeros(2))
    assert wide.sum(axis=1) == pytest.approx(1) and wide[1, 1] > 2 * wide[0, 1]
