"""Each analysis says what the check of the data found, and claims no more than that allows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.evaluation.pilot import simulation
from streetpanel.places.scenes import Scene, draw
from tests.calibrating.world import paint, vote
from tests.evaluation.explain.towns import scores_of, town, utilities, votes_on
from tests.fakes import FakeEncoder

QUICK = {"repeats": 4, "goal": "comparisons=22"}
UTILITIES = pd.DataFrame(
    {"safe": np.random.default_rng(0).normal(0, 0.9, 40)}, [f"0-{index}" for index in range(40)]
)
VOTES = vote(UTILITIES, 150, 20)
RATINGS = VOTES[["participant", "question"]].assign(
    image=VOTES["left"], rating=np.random.default_rng(0).integers(1, 6, len(VOTES))
)
EMPTY = {
    "coin flips": vote(0 * UTILITIES, 150, 20),
    "always left": VOTES.assign(choice="left"),
    "all ties": VOTES.assign(choice="equal"),
    "random ratings": RATINGS,
}


def mostly_by_one(answers, share):
    is_theirs = np.random.default_rng(0).random(len(answers)) < share
    return answers.assign(participant=answers["participant"].astype(str).mask(is_theirs, "0"))


def first_line(capsys):
    return capsys.readouterr().err.splitlines()[0]


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])
    paint(tmp_path / "photos", 24)
    return lambda against, **options: streetpanel.calibrate(
        tmp_path / "photos", against=against, out=tmp_path / "c.json", **options
    )


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        *((answers, "carry no information") for answers in EMPTY.values()),
        (mostly_by_one(VOTES, 0.8), "One participant gave"),
        (mostly_by_one(VOTES[:600], 1), "One participant gave all"),
    ],
    ids=[*EMPTY, "most by one", "all by one"],
)
def test_a_pilot_that_shows_nothing_of_people_gives_no_number(answers, said, tmp_path, capsys):
    result = streetpanel.pilot(answers, tmp_path, n=20, **QUICK)
    assert result.recommendation.startswith("No number") and result.designs.empty
    assert said in first_line(capsys)
    record = json.loads((tmp_path / "pilot.json").read_text())
    assert said in record["caveats"][0] and record["split_half_r"] == {"safe": None}
    page = (tmp_path / "report.html").read_text()
    assert page.index(said) < page.index("No number")


@pytest.mark.parametrize("answers", [vote(UTILITIES / 2, 8, 6), RATINGS[:80]])
def test_a_pilot_too_small_to_tell_from_chance_gives_no_number(answers, tmp_path):
    result = streetpanel.pilot(answers, tmp_path, n=20, **QUICK)
    assert "too few" in " ".join(result.caveats) and result.designs.empty
    record = json.loads((tmp_path / "pilot.json").read_text())
    assert record["questions"][0]["low"] == 0
    page = (tmp_path / "report.html").read_text()
    for said in (repr(result), page, record["recommendation"]):
        assert "No number of participants can be given" in said and "as low as 0 " in said
        assert "recruit" not in said.lower() and "meets the goal" not in said


def test_a_pilot_that_leans_to_one_person_gets_a_first_guess(tmp_path):
    result = streetpanel.pilot(mostly_by_one(VOTES[:400], 0.3), tmp_path, n=60, repeats=4)
    assert result.recommendation.startswith("As a first guess, recruit ")
    best = result.designs.set_index("design").loc["recommended"]
    assert best["reliability_low"] < 0.8 <= best["reliability"]
    assert f"as low as {best['reliability_low']:.2f}" in result.recommendation
    page = (tmp_path / "report.html").read_text()
    assert page.index("lean to that person") < page.index("As a first guess")


@pytest.mark.parametrize(
    ("lively", "said"),
    [(EMPTY["coin flips"], "carry no information"), (vote(UTILITIES / 2, 8, 6), "too few votes")],
)
def test_a_question_of_noise_is_named_and_left_out_of_the_plan(lively, said, capsys):
    result = streetpanel.pilot(pd.concat([VOTES, lively.assign(question="lively")]), n=20, **QUICK)
    assert list(result.split_half_r) == ["safe"]
    assert "on lively: " in (first := first_line(capsys)) and said in first
    headline = "This pilot can't give a number for lively. For the rest: recruit "
    assert result.recommendation.startswith(headline)
    assert "leave out lively" in result.recommendation


def test_a_pilot_of_photos_names_a_blank_one(fake_model, tmp_path):
    for number in range(6):
        draw(Scene(seed=number, trees=number / 6)).save(tmp_path / f"{number}.jpg")
    Image.new("RGB", (640, 480), "grey").save(tmp_path / "blank.jpg")
    (said,) = streetpanel.pilot(tmp_path, n=8, questions="safe", **QUICK).caveats
    assert said.endswith("can't be trusted: blank.")


def test_a_long_survey_is_planned_for_few_people_and_its_trials_are_drawn_seldom(monkeypatch):
    steps, design_of = [], simulation._design

    def counted(plan, question, repeat):
        steps.append(plan.participants * plan.trials(question) ** 2)
        assert sum(steps) < 500_000_000  # about three seconds
        return design_of(plan, question, repeat)

    monkeypatch.setattr(simulation, "_design", counted)
    result = streetpanel.pilot(vote(UTILITIES, 10, 600), **QUICK)
    assert result.designs.iloc[0][["participants", "pairs"]].tolist() == [50, 600]


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        (12, {"model": "openai:x", "effort": "low", "budget": 1}, "--model, --effort and --budget"),
        (
            12,
            {"codes": {"left": "0"}, "participants": "p.csv"},
            "read: --codes and --participants.",
        ),
        (12, {"effect": 0.5}, '"choice": --effect.'),
        (
            12,
            {"questions": [{"kind": "rating", "name": "safe"}], "method": "q"},
            "pairs: --method.",
        ),
        (VOTES, {"api_key_env": "KEY", "base_url": "x"}, "--base-url and --api-key-env."),
        (VOTES, {"population": {"where": {"gender": "female"}}}, "answers in the table are still"),
    ],
)
def test_a_pilot_names_what_it_does_not_use(source, options, said, capsys):
    streetpanel.pilot(source, n=8, **{"questions": ["safe"]} | QUICK | options)
    assert said in capsys.readouterr().err


def test_a_pilot_refuses_a_repeated_goal_and_spares_its_input(tmp_path):
    with pytest.raises(StreetpanelError, match="twice"):
        streetpanel.pilot(12, n=8, repeats=4, goal=["comparisons=2", "comparisons=3"])
    VOTES.to_csv(path := tmp_path / "report.html", index=False)
    with pytest.raises(StreetpanelError, match="also an input"):
        streetpanel.pilot(path, tmp_path, force=True)


@pytest.mark.parametrize("share", [0.8, 1])
def test_a_calibration_to_one_person_says_so(calibrate, share, capsys, tmp_path):
    calibrate(mostly_by_one(VOTES, share))
    assert "One participant gave" in first_line(capsys)
    assert '"taste_of": {"safe": "one person' in (tmp_path / "c.json").read_text()


def test_calibrate_names_what_it_does_not_fit(calibrate, capsys):
    person = VOTES["participant"].astype(int)
    about = {"gender": np.where(person % 2, "female", "male"), "cyclist": person % 3}
    calibrate(VOTES.assign(**about, country=np.where(person < 5, "Chile", "USA")), n=7)
    said = capsys.readouterr().err
    assert "Not fitted: cyclist." in said and "Not fitted: country." in said
    assert "only for how often people tie: gender." in said and ": -n." in said


@pytest.mark.parametrize("method", ["q", "trueskill", "bradley-terry"])
def test_one_persons_scores_have_no_interval(method, capsys):
    table = streetpanel.score(mostly_by_one(VOTES, 0.8), method)
    assert table["score"].count() == 40 and table[["low", "high"]].isna().all(axis=None)
    assert first_line(capsys) == table.attrs["caveats"][0]


def test_noise_is_still_scored_and_unusual_images_are_flagged(capsys):
    responses = streetpanel.read_votes(EMPTY["coin flips"])
    images = responses.images.assign(unusual=responses.images["image"] == "0-3")
    table = streetpanel.score(replace(responses, images=images))
    assert "carry no information" in first_line(capsys)
    assert table["image"][table["unusual"]].tolist() == ["0-3"] and len(table) == 40


def test_score_names_the_questions_that_an_option_does_not_reach(capsys):
    ratings = streetpanel.read_votes(RATINGS.assign(question="green")).ratings
    both = replace(streetpanel.read_votes(VOTES), ratings=ratings)
    streetpanel.score(both, prior=UTILITIES.rename_axis("image"), standardise=True)
    said = capsys.readouterr().err
    assert "green: the ratings do not bear" in said
    assert "--standardise is not used on safe" in said


@pytest.mark.parametrize("pairs", [False, True])
def test_no_groups_are_compared_on_one_persons_answers(pairs, capsys):
    votes = mostly_by_one(VOTES, 0.6)
    votes["gender"] = np.where(votes["participant"].astype(int) % 2, "female", "male")
    table = streetpanel.subgroups(votes, "gender", shuffles=19, pairwise=pairs)
    assert table.filter(regex="(^|_)p$").isna().all(axis=None)
    said = capsys.readouterr().err
    assert said.startswith("One participant") and ("shuffled: --shuffles" in said) == pairs


def test_nor_is_a_group_that_is_mostly_one_person():
    person = VOTES["participant"].astype(int)
    votes = VOTES.assign(participant=person.where(person > 25, 0), team=person < 30)
    row = streetpanel.subgroups(votes, "team", shuffles=19).iloc[0]
    assert np.isnan(row["welch_p"]) and "one person" in row["welch_reason"]


def test_explain_claims_nothing_of_people_from_one_person_or_from_noise(tmp_path, capsys):
    elements = town(40, rng := np.random.default_rng(0))
    truth = utilities(elements, rng, 0.1, tree=10)
    alone = mostly_by_one(votes_on(truth, 1000, rng), 0.8)
    votes = pd.concat([alone, votes_on(0 * truth, 2000, rng).assign(question="calm")])
    found = streetpanel.explain(votes, elements, tmp_path, models="linear")
    calm, _, safe, *_ = found.findings
    assert "nothing to explain" in calm and "says nothing of people" in safe
    assert capsys.readouterr().err.splitlines()[:2] == found.caveats
    assert json.loads((tmp_path / "explain.json").read_text())["caveats"] == found.caveats
    page = found.report.read_text()
    assert page.index("One participant gave") < page.index("nothing to explain")

    panel = scores_of(truth).assign(synthetic=True)
    found = streetpanel.explain(panel, elements, against=alone, models="linear")
    assert found.differences["value"].isna().all() and "One participant" in found.caveats[0]


def test_explain_says_unmatched_ids_first_and_compares_no_copy(capsys):
    elements = town(40, rng := np.random.default_rng(0))
    votes = votes_on(utilities(elements, rng, 0.1, tree=10), 600, rng)
    copy = votes.assign(synthetic=True).replace({"i00001": "i1"})
    found = streetpanel.explain(copy, elements, against=votes, models="linear")
    assert "but for leading zeros" in first_line(capsys)
    assert found.differences["reason"].tolist() == ["the two sides share answers"]


def test_calibrate_says_unmatched_ids_first(calibrate, capsys):
    calibrate(VOTES.replace({"0-1": "0-01", "0-2": "0-02"}))
    assert first_line(capsys).startswith("2 of the 24 image ids of the photos match none")


@pytest.mark.parametrize("share", [0.8, 1])
def test_one_persons_choices_get_no_tests(share, capsys):
    design = streetpanel.design_choices({"width": [1, 2, 4]}, tasks=3, alternatives=2)
    table = pd.DataFrame({"participant": range(60)}).merge(design, how="cross")
    table["task"] = table.index // 2
    utility = table["width"] / 2 + np.random.default_rng(0).gumbel(size=len(table))
    table["chosen"] = utility == utility.groupby(table["task"]).transform("max")
    table.loc[table.index < share * len(table), "participant"] = 0
    capsys.readouterr()
    effects = streetpanel.choices(table, participants=pd.DataFrame({"participant": range(60)}))
    assert effects["estimate"].item() > 0 and effects[["p", "low"]].isna().all(axis=None)
    said = capsys.readouterr().err
    assert said.startswith("One participant gave") and "--participants is not used" in said
