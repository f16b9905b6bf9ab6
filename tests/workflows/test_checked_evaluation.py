"""What the check of the data finds is said first, and limits `evaluate` and `benchmark`."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.core.responses import Provenance
from streetpanel.scoring.choice_model import CHOICES, draw, probabilities
from streetpanel.survey_engine.design import random_pairs, similar_pairs
from tests.evaluation.panels import as_table, survey, true_utilities

CHANCES = ["p_left", "p_equal", "p_right"]
TRUTH = true_utilities(0, images=40, spread=1.0)


def votes(seed, utilities=TRUTH, people=300):
    return survey(seed, utilities, people).votes.drop(columns=CHANCES)


HUMANS, MODEL = votes(1), votes(2).assign(synthetic=True)


def renamed(table, name):
    return table.assign(left=table["left"].map(name), right=table["right"].map(name))


def pictures(folder, names, seed):
    folder.mkdir()
    for at, name in enumerate(names):
        cells = np.random.default_rng([seed, at]).integers(256, size=(12, 16, 3), dtype=np.uint8)
        Image.fromarray(cells).resize((256, 192)).save(folder / f"{name}.jpg")
    return folder


@pytest.mark.parametrize("half_first", [True, False])
def test_a_study_is_not_compared_with_its_own_half(half_first):
    sides = (HUMANS[:750], HUMANS) if half_first else (HUMANS, HUMANS[:750])
    apart = (HUMANS[:750], HUMANS[750:]) if half_first else (HUMANS[750:], HUMANS[:750])
    found, expected = streetpanel.evaluate(*sides), streetpanel.evaluate(*apart)
    for figure in ("r", "accuracy_two_way"):
        assert found.metrics[figure]["value"] == pytest.approx(expected.metrics[figure]["value"])
    assert found.caveats[0].startswith("750 votes are on both sides")


def test_a_model_s_copy_of_half_the_votes_is_suspect():
    result = streetpanel.evaluate(HUMANS[:750].assign(synthetic=True), HUMANS)
    assert result.metrics["accuracy_two_way"]["value"] < 0.8
    assert result.verdict.headline.startswith("Suspect")
    assert result.metrics["questions"]["safe"]["trust"] == "suspect"


def test_scores_that_beat_the_ceiling_are_suspect():
    humans = votes(1, true_utilities(0, 100, spread=0.6))
    fitted = streetpanel.score(humans, "bradley-terry")[["image", "question", "score"]]
    assert "same scores" in streetpanel.evaluate(fitted, humans).caveats[0]
    bent = streetpanel.score(humans, "q")[["image", "question", "score"]].eval("score = score**1.5")
    result = streetpanel.evaluate(bent, humans)
    assert result.verdict.headline.startswith("Suspect")
    assert result.metrics["caveats"][0]["kind"] == "above the ceiling"


def test_a_correlation_a_little_above_its_ceiling_is_no_plain_yes():
    humans = votes(1, people=600)
    bent = streetpanel.score(humans, "q")[["image", "question", "score"]].eval("score = score**1.5")
    result = streetpanel.evaluate(bent, humans)
    assert "may be too good" in result.caveats[0]
    assert result.verdict.headline.startswith("In part")


def ratings(people=40):
    table = pd.concat(as_table(TRUTH).assign(participant=f"p{at}") for at in range(people))
    noise = np.random.default_rng(0).normal(3, 1.5, len(table))
    return table.assign(rating=(table.pop("score") / 2 + noise).round().clip(1, 5))


def test_rounded_or_rescaled_copies_of_a_study_s_scores_are_the_same_scores():
    means = ratings().groupby(["question", "image"])["rating"].mean().rename("score")
    for scores, humans in (
        (streetpanel.score(HUMANS)[["image", "question", "score"]].round(1), HUMANS),
        (means.round(1).reset_index(), ratings()),
        ((25 * means - 25).reset_index(), ratings()),
    ):
        assert "same scores" in streetpanel.evaluate(scores, humans).caveats[0]


def test_shared_ratings_are_found_on_another_scale():
    recoded = ratings().eval("rating = 25 * rating - 25")
    assert streetpanel.evaluate(recoded, ratings()).verdict.headline.startswith("Suspect")
    for part in (recoded[:800], recoded[:800].query("rating > 0")):
        said = streetpanel.evaluate(part, ratings()).caveats[0]
        assert said.startswith(f"{len(part)} ratings are on both sides")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_rater_can_be_judged_but_sets_no_ceiling():
    result = streetpanel.evaluate(votes(2).assign(participant="gpt"), HUMANS)
    assert result.caveats[0].startswith("One participant gave all")
    assert result.verdict.headline.startswith("Yes: this one rater's votes")
    boss = HUMANS.assign(participant=HUMANS["participant"].where(HUMANS.index >= 1400, "me"))
    assert streetpanel.evaluate(as_table(TRUTH), boss).verdict.headline.startswith("No verdict")


def test_two_files_of_one_name_are_called_by_their_folders(tmp_path):
    for name, table in (("a", MODEL), ("b", HUMANS)):
        (tmp_path / name).mkdir()
        table.to_csv(tmp_path / name / "votes.csv", index=False)
    metrics = streetpanel.evaluate(tmp_path / "a/votes.csv", tmp_path / "b/votes.csv").metrics
    assert (metrics["run"], metrics["against"]) == ("a/votes.csv", "b/votes.csv")


def test_a_withheld_verdict_does_not_repeat_itself():
    assert (
        str(streetpanel.evaluate(ratings().assign(rating=3)).verdict).count("no information") == 1
    )


def test_the_same_ratings_or_scores_on_both_sides_show_nothing():
    scores = as_table(TRUTH)
    assert streetpanel.evaluate(scores, scores).verdict.tone == "bad"
    rated = pd.concat(scores.assign(participant=name) for name in "abcdefghijkl")
    noise = np.random.default_rng(0).normal(0, 2, len(rated))
    rated = rated.assign(rating=(rated.pop("score") + noise).round())
    found, expected = (streetpanel.evaluate(rated[:240], rest) for rest in (rated, rated[240:]))
    assert found.metrics["r"]["value"] == pytest.approx(expected.metrics["r"]["value"])


@pytest.mark.parametrize("related", [False, True])
def test_the_shared_draws_of_one_seed_are_no_agreement(related):
    first, other = (true_utilities(seed, 150, spread=0.5 if related else 0.2) for seed in (0, 1))
    runs = [survey(3, own, 1200).votes for own in (first, first + other / 4 if related else other)]
    r = streetpanel.evaluate(*(run.assign(synthetic=True) for run in runs)).metrics["r"]["value"]
    assert 0.7 < r < 0.92 if related else abs(r) < 0.2


def test_one_person_s_votes_give_no_verdict_about_people(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("streetpanel.report.figures.draw_plot", lambda *_, **__: None)
    humans = HUMANS.assign(participant=HUMANS["participant"].where(HUMANS.index >= 1200, "me"))
    sides = [streetpanel.read_votes(table) for table in (MODEL, humans)]
    capsys.readouterr()
    result = streetpanel.evaluate(*sides, tmp_path)
    assert result.verdict.headline.startswith("No verdict")
    assert result.metrics["questions"]["safe"]["trust"] == "unmeasured"
    said, page = "One participant gave 80%", result.report.read_text()
    assert capsys.readouterr().err.startswith(said)
    assert page.index(said) < page.index("No verdict")
    assert json.loads((tmp_path / "metrics.json").read_text())["allows"] == "one person"
    assert streetpanel.evaluate(humans).verdict.headline.startswith("No verdict")


@pytest.mark.parametrize("links", [0, 1])
def test_unlinked_sets_are_compared_within_sets(links):
    truth = TRUTH.add(np.repeat([0, 4], 20), axis=0)
    link = HUMANS.assign(left=truth.index[0], right=truth.index[-1])
    humans = pd.concat([votes(1, truth[:20], 150), votes(2, truth[20:], 150), link[:links]])
    result = streetpanel.evaluate(as_table(truth), humans)
    r = result.metrics["r"]
    assert r["value"] > 0.9 and r["low"] < r["ceiling"] < r["high"]
    assert ("2 groups" if links else "2 unconnected groups") in result.caveats[0]
    assert result.verdict.headline.startswith("In part")


@pytest.mark.parametrize(
    ("theirs", "ours", "cause"),
    [("{:03}", "{}", "leading zeros"), ("Img{}", "img{}", "upper and lower case")],
)
def test_unmatched_ids_are_said_first_with_their_cause(theirs, ours, cause):
    def spelled(form):
        return lambda name: form.format(int(name[1:]) + 70) if name < "i030" else name

    scores = as_table(TRUTH).assign(image=lambda table: table["image"].map(spelled(ours)))
    result = streetpanel.evaluate(scores, renamed(votes(1, people=1200), spelled(theirs)))
    assert result.verdict.headline.startswith("In part")
    assert repr(result).startswith("30 of the 40 image ids")
    assert f"30 would match but for {cause}," in result.caveats[0]
    assert result.metrics["images"] == 10


def test_ids_that_are_simply_other_images_raise_no_alarm():
    result = streetpanel.evaluate(as_table(TRUTH[10:]), votes(1, TRUTH[:30]))
    assert result.caveats[0].startswith("Only 20 images are on both sides")


def test_a_run_on_some_of_the_images_is_not_marked_down():
    result = streetpanel.evaluate(votes(2, TRUTH[:25]).assign(synthetic=True), votes(1, people=800))
    assert result.verdict.headline.startswith("Yes")
    assert not result.metrics.get("caveats")


def test_own_numbered_photos_are_not_taken_for_those_of_specs(specs_folder, tmp_path):
    specs = streetpanel.read_votes(specs_folder)
    specs = replace(
        specs, published=specs.published[:0], participants=specs.participants.iloc[:, :1]
    )
    own = renamed(MODEL, lambda name: str(int(name[1:]) + 1))
    folder = pictures(tmp_path / "own", range(1, 41), 0)
    for run in (own, streetpanel.read_votes(own, images=folder)):
        with pytest.raises(StreetpanelError, match="people's answers of their own"):
            streetpanel.evaluate(run, specs)
    with pytest.raises(StreetpanelError, match="different pictures"):
        streetpanel.calibrate(folder, against=specs, out=tmp_path / "fit.json")

    real = specs.images.dropna(subset="path")[:12]
    (folder := tmp_path / "real").mkdir()
    for number, path in zip(real["number"], real["path"], strict=True):
        shutil.copy(path, folder / f"{number}.jpg")
    scores = pd.DataFrame({"image": real["number"], "question": "safe", "score": range(12)})
    assert (
        streetpanel.evaluate(streetpanel.read_votes(scores, images=folder), specs).metrics["images"]
        == 12
    )


def test_other_pictures_under_the_same_ids_are_refused(tmp_path):
    ours, theirs = (
        streetpanel.read_votes(table, images=pictures(tmp_path / str(seed), TRUTH.index, seed))
        for seed, table in enumerate((MODEL, HUMANS))
    )
    with pytest.raises(StreetpanelError, match="different pictures"):
        streetpanel.evaluate(ours, theirs)


@pytest.mark.parametrize("pairing", ["adaptive", "random"])
def test_the_ceiling_is_for_the_pairs_shown(pairing):
    true, people = TRUTH["safe"].to_numpy(), np.arange(800)
    rough = true + np.random.default_rng(0).normal(0, 0.3, len(true))
    pairs = [random_pairs(0, 0, people[:200], 5, 40), similar_pairs(0, 0, people[200:], 5, rough)]
    left, right = np.random.default_rng(1).permuted(np.vstack(pairs).reshape(-1, 2), axis=1).T
    chances = probabilities(true[left] - true[right], 0.3)
    choice = np.array(CHOICES)[draw(chances, np.random.default_rng(2).random(len(left)))]
    shown = {"left": TRUTH.index[left], "right": TRUTH.index[right], "choice": choice}
    table = pd.DataFrame({"participant": people.repeat(5), "question": "safe", **shown})
    humans = replace(streetpanel.read_votes(table), pairing=pairing)
    oracle = replace(streetpanel.read_votes(as_table(TRUTH)), synthetic=Provenance())
    found = streetpanel.evaluate(oracle, humans).metrics["accuracy_two_way"]
    assert found["ceiling"] == pytest.approx(found["value"], abs=0.02)


def test_options_without_effect_are_named(capsys):
    people = HUMANS[["participant"]].drop_duplicates().assign(gender=["female", "male"] * 150)
    streetpanel.evaluate(as_table(TRUTH), HUMANS, shuffles=99)
    assert "--shuffles is unused" in capsys.readouterr().err
    streetpanel.evaluate(
        HUMANS, participants=people.assign(shoes=range(300)).drop(columns="gender")
    )
    assert "--participants is unused" in capsys.readouterr().err
    streetpanel.evaluate(HUMANS, by="gender", participants=people.assign(gender="male"))
    assert "--by gender is unused" in capsys.readouterr().err
    streetpanel.evaluate(HUMANS, by="gender", shuffles=99, participants=people)
    assert "unused" not in capsys.readouterr().err
