"""A question of the user's own, beside a fit of other questions to other photos."""

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.agents.calibration import SHIPPED, Calibration
from streetpanel.errors import StreetpanelError
from streetpanel.qualities import entries
from tests.calibrating.world import paint, vote
from tests.fakes import FakeEncoder

FAST = {"model": "local:fast"}
CLEAN = {"questions": ["clean=Which place looks cleaner?"], **FAST}
UNKNOWN = {"questions": ["clean=Which place looks more like a postcard from Mars?"], **FAST}


class Encoder(FakeEncoder):
    """It knows the bank's ends of `clean`, by brightness alone."""

    def similarities(self, photos, captions):
        low = entries.bank()["clean"].low
        return super().similarities(photos, ["bad" if text in low else text for text in captions])


@pytest.fixture(scope="module")
def related(tmp_path_factory):
    """People find red places safe and wealthy, which no caption shows."""
    folder = tmp_path_factory.mktemp("related")
    traits = paint(folder / "photos", 60, seed=7)
    red, bright = traits["red"], traits["bright"]
    utilities = pd.DataFrame({"safe": 0.8 * red + 0.3 * bright, "wealthy": red})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STREETPANEL_CACHE", str(folder / "cache"))
        patch.setattr("streetpanel.agents.factory.open_models", lambda _: [Encoder()])
        votes = vote(utilities, people=200)
        streetpanel.calibrate(folder / "photos", against=votes, out=folder / "c.json")
    return folder


@pytest.fixture(autouse=True)
def shipped(related, monkeypatch):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [Encoder()])
    monkeypatch.setitem(SHIPPED, "local:fast", related / "c.json")


@pytest.fixture
def traits(tmp_path):
    return paint(tmp_path / "photos", 60)


def scores(folder, **settings):
    return streetpanel.rate(folder / "photos", **settings).set_index("image")["score"]


def calibrated(folder, answers, settings=CLEAN):
    file = folder / "own.json"
    streetpanel.calibrate(folder / "photos", against=answers, out=file, **settings)
    return scores(folder, calibration=file, **settings)


def rated(utilities, **more):
    return (
        utilities.rename("rating")
        .rename_axis("image")
        .reset_index()
        .assign(question="clean", **more)
    )


def test_a_paraphrase_uses_the_fit_and_its_reverse_turns_it(traits, tmp_path, caplog):
    texts = ["safe", "same=Where would you feel more secure?", "turned=Which place is less safe?"]
    table = streetpanel.rate(tmp_path / "photos", questions=texts, **FAST)
    wide = table.pivot(index="image", columns="question", values="score")
    assert set(table["basis"]) == {"fitted"} and wide["same"].equals(wide["safe"])
    assert wide["turned"].corr(wide["safe"], method="spearman") == pytest.approx(-1)
    assert "the reverse of" in caplog.text and "answers of people, reversed" in caplog.text


def test_a_near_miss_does_not_use_the_fit(traits, tmp_path):
    asked = ["Which place looks safer at night?"]
    assert set(streetpanel.rate(tmp_path / "photos", questions=asked, **FAST)["basis"]) == {
        "described"
    }


def test_a_description_borrows_what_its_captions_miss(traits, tmp_path):
    clean = scores(tmp_path, **CLEAN)
    assert clean.corr(traits["red"]) > 0.4 and clean.corr(traits["bright"]) > 0.4
    dirty = scores(tmp_path, questions=["Which place looks less clean?"], **FAST)
    assert clean.corr(dirty, method="spearman") == pytest.approx(-1)


@pytest.mark.parametrize("seed", range(3))
def test_ten_noisy_ratings_keep_a_good_guess(traits, tmp_path, seed):
    truth = traits["bright"] + traits["red"]
    noisy = truth + np.random.default_rng(seed).normal(0, 1.2, len(truth))
    given = noisy.sample(10, random_state=seed)
    after = calibrated(tmp_path, rated(given)).drop(given.index)
    assert after.corr(truth) > scores(tmp_path, **CLEAN).corr(truth) - 0.1


def test_answers_overturn_a_wrong_guess(traits, tmp_path):
    truth = traits["bright"] - traits["red"]
    assert scores(tmp_path, **CLEAN).corr(truth) < 0.3
    assert calibrated(tmp_path, rated(truth[:15]))[truth.index[15:]].corr(truth) > 0.7


@pytest.mark.parametrize("votes", [0, 25, 150])
def test_one_person_is_fitted_and_named(traits, tmp_path, caplog, votes):
    truth = 2 * traits["bright"]
    given = truth[:12]
    answers = vote(given.to_frame("clean"), 1, votes) if votes else rated(given)
    answers.assign(participant="rater-7").to_csv(tmp_path / "mine.csv", index=False)
    before = scores(tmp_path, **CLEAN).corr(truth)
    assert calibrated(tmp_path, tmp_path / "mine.csv").corr(truth) > before
    assert "the taste of one person: rater-7" in caplog.text
    assert "rater-7" not in (tmp_path / "own.json").read_text()
    streetpanel.run(
        tmp_path / "photos", tmp_path / "run", calibration=tmp_path / "own.json", n=5, **CLEAN
    )
    for said in (caplog.text, (tmp_path / "run/report.html").read_text(encoding="utf-8")):
        assert "the taste of one person in mine.csv" in said


def test_a_question_that_is_not_understood_must_be_learnt(traits, tmp_path):
    noise = pd.Series(np.random.default_rng(0).normal(size=len(traits)), traits.index)
    with pytest.raises(StreetpanelError, match="Add photos, or give it a start"):
        calibrated(tmp_path, rated(noise), UNKNOWN)
    assert not (tmp_path / "own.json").exists()
    assert calibrated(tmp_path, rated(-traits["red"]), UNKNOWN).corr(traits["red"]) < -0.9


def test_a_fit_keeps_its_description_when_the_bank_changes(traits, tmp_path, monkeypatch):
    first = calibrated(tmp_path, rated(traits["bright"][:20]))
    changed = entries.bank()["clean"].model_copy(update={"high": ("a poor street",)})
    monkeypatch.setitem(entries.bank(), "clean", changed)
    assert scores(tmp_path, calibration=tmp_path / "own.json", **CLEAN).equals(first)


def test_a_fit_of_the_reverse_serves_the_question(traits, tmp_path):
    dirty = {"questions": ["clean=Which place looks less clean?"], **FAST}
    turned = calibrated(tmp_path, rated(-traits["bright"][:20]), dirty)
    clean = scores(tmp_path, calibration=tmp_path / "own.json", **CLEAN)
    assert clean.corr(turned, method="spearman") == pytest.approx(-1)
    assert clean.corr(traits["bright"]) > 0.9


def test_no_start_is_taken_from_a_fit_that_saw_the_photos(related, traits, tmp_path):
    calibrated(tmp_path, rated(traits["bright"][:20]))
    assert Calibration.load(tmp_path / "own.json").images.captions
    seen = paint(tmp_path / "seen" / "photos", 20, seed=7)
    for path in (tmp_path / "seen" / "photos").iterdir():
        path.write_bytes((related / "photos" / path.name).read_bytes())
    calibrated(tmp_path / "seen", rated(seen["bright"]))
    assert not Calibration.load(tmp_path / "seen" / "own.json").images.captions


def test_two_groups_answers_to_one_question_keep_their_own_fits(traits, tmp_path):
    text, file = "Which place looks safer?", tmp_path / "own.json"
    tastes = {"day": traits["bright"] + traits["red"], "night": traits["bright"] - traits["red"]}
    answers = pd.concat(rated(own).assign(question=name) for name, own in tastes.items())
    asked = [f"{name}={text}" for name in tastes]
    streetpanel.calibrate(tmp_path / "photos", against=answers, out=file, questions=asked, **FAST)
    for name, own in tastes.items():
        found = scores(tmp_path, calibration=file, questions=[f"{name}={text}"], **FAST)
        assert found.corr(own) > 0.8
    with pytest.raises(StreetpanelError, match="2 fits for 'safe': day and night"):
        scores(tmp_path, calibration=file, questions=["safe"], **FAST)


def test_other_questions_lose_nothing_beside_a_calibrated_one(traits, tmp_path, caplog):
    votes = vote(3 * traits[["bright"]][:12].rename(columns={"bright": "clean"}), 1, 150)
    calibrated(tmp_path, votes)
    for asked in ("safe", "Which place is less safe?", "historic"):
        settings = {"questions": [asked], **FAST}
        alone = streetpanel.rate(tmp_path / "photos", **settings)
        beside = streetpanel.rate(
            tmp_path / "photos", calibration=tmp_path / "own.json", **settings
        )
        assert beside["basis"].equals(alone["basis"])
        assert beside["score"].corr(alone["score"]) > 0.99
        assert beside["score"].std() == pytest.approx(alone["score"].std(), rel=0.25)
    assert "fits none of these questions. It has: Which place looks cleaner?" in caplog.text


def test_answers_on_a_scale_that_runs_backwards_are_refused(traits, tmp_path, caplog):
    with pytest.raises(StreetpanelError, match="has the scale backwards"):
        calibrated(tmp_path, rated(-traits["bright"][:20]).assign(question="dirty"))
    assert "The answers on 'dirty' are taken as answers to 'clean'" in caplog.text


def test_a_few_answers_of_nobody_in_particular_are_not_people_s(traits, tmp_path, caplog):
    rated(traits["bright"][:12]).to_csv(tmp_path / "mine.csv", index=False)
    calibrated(tmp_path, tmp_path / "mine.csv")
    settings = {"calibration": tmp_path / "own.json", **CLEAN}
    table = streetpanel.rate(tmp_path / "photos", **settings)
    assert set(table["taste_of"]) == {"whoever answered in mine.csv"}
    streetpanel.pilot(tmp_path / "photos", tmp_path / "plan", n=20, repeats=4, **settings)
    assert "taste of whoever" in (tmp_path / "plan/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["rate", "run"])
@pytest.mark.parametrize("said", ["come from a description", "are the taste of whoever"])
def test_a_map_says_what_its_scores_rest_on(traits, tmp_path, command, said):
    settings = {"questions": [*CLEAN["questions"], "safe"], **FAST}
    if "taste" in said:
        rated(traits["bright"][:12]).to_csv(tmp_path / "mine.csv", index=False)
        calibrated(tmp_path, tmp_path / "mine.csv")
        settings["calibration"] = tmp_path / "own.json"
    source = tmp_path / ("scores.csv" if command == "rate" else "run")
    getattr(streetpanel, command)(tmp_path / "photos", out=source, **settings)
    places = pd.DataFrame({"image": traits.index, "lat": np.linspace(52, 52.01, 60), "lon": 4.0})
    places.to_csv(tmp_path / "places.csv", index=False)
    streetpanel.map_scores(source, tmp_path / "map", locations=tmp_path / "places.csv")
    assert f" on clean {said}" in (tmp_path / "map/report.html").read_text(encoding="utf-8")
