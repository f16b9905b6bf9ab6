import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel.agents.calibration import SHIPPED, UNSEEN, Calibration
from streetpanel.errors import StreetpanelError
from streetpanel.workflows.preparation import prepare
from tests.calibrating.world import paint, vote
from tests.fakes import FakeEncoder

SAFE = {"questions": ["safe"], "n": 20}


def use(monkeypatch, model):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [model])


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    use(monkeypatch, model := FakeEncoder())
    return model


def truth(traits):
    return pd.DataFrame({"safe": 0.5 * traits["bright"] + 0.6 * traits["red"]})


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """People like red, which the captions miss, and have reasons that no model sees."""
    folder = tmp_path_factory.mktemp("fitted")
    utilities = truth(paint(folder / "photos", 80))
    utilities += np.random.default_rng(1).normal(0, 0.35, utilities.shape)
    votes = vote(utilities, people=300)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STREETPANEL_CACHE", str(folder / "cache"))
        use(patch, FakeEncoder())
        table = streetpanel.calibrate(folder / "photos", against=votes, out=folder / "c.json")
    return folder, utilities, votes, table.set_index(["parameter", "of"])["value"]


def test_it_learns_what_the_readings_miss_and_its_intervals_cover(fitted, tmp_path):
    true = truth(paint(tmp_path / "new", 200, seed=5))
    true += np.random.default_rng(2).normal(0, 0.35, true.shape)
    bare, rated = (
        streetpanel.rate(tmp_path / "new", calibration=file, **SAFE).set_index("image")
        for file in (None, fitted[0] / "c.json")
    )
    assert bare["score"].corr(true["safe"]) < 0.7 < 0.85 < rated["score"].corr(true["safe"])
    assert (set(bare["basis"]), set(rated["basis"])) == ({"unfitted"}, {"fitted"})
    assert bare["worth"].isna().all() and 10 < rated["worth"].iloc[0] < 200
    assert fitted[3]["error", "safe"] == pytest.approx(0.35, abs=0.13)

    # A second survey of the new photos, of the first one's design.
    people = streetpanel.score(vote(true, people=750, seed=3)).set_index("image")["score"]
    slope, offset = (
        np.polyfit(rated["score"], people[rated.index], 1)[0],
        people.mean() / rated["score"].mean(),
    )
    assert slope == pytest.approx(1, abs=0.15) and offset == pytest.approx(1, abs=0.03)
    again = streetpanel.score(vote(true, people=750, seed=4)).set_index("image")["score"]
    margin = 1.645 * np.sqrt(rated["std_error"] ** 2 + (people - again).var() / 2)
    assert 0.82 < ((people - rated["score"]).abs() - margin < 0).mean() < 0.97


def test_low_and_high_are_a_95_percent_interval(fitted, tmp_path):
    paint(tmp_path, 20, seed=5)
    rated = streetpanel.rate(tmp_path, calibration=fitted[0] / "c.json", **SAFE)
    half_width = (rated["high"] - rated["low"]) / 2 / rated["std_error"]
    assert list(half_width) == pytest.approx([1.96] * 20, abs=0.08)


def test_rate_names_its_scale_and_what_scores_are_relative_to(fitted, tmp_path, caplog):
    paint(tmp_path, 3, seed=5)
    rated = streetpanel.rate(tmp_path, calibration=fitted[0] / "c.json", **SAFE)
    assert set(rated["method"]) == {"q"}
    assert "on the scale q, and relative to the calibration's 80 images" in caplog.text
    caplog.clear()
    streetpanel.rate(tmp_path, **SAFE)
    assert "relative to these images" in caplog.text and "calibration's" not in caplog.text


def test_unusual_images_are_named_once(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("streetpanel.places.flaws._flaw_of", lambda _: 0)  # all of these are tiny
    utilities = truth(paint(tmp_path / "photos", 24))
    by_people, by_both, by_pixels = utilities.index[:3]
    found = {by_both: "is blurred", by_pixels: "is blurred"}
    monkeypatch.setattr("streetpanel.workflows.judged.reasons_of", lambda *_: found)
    images = pd.DataFrame({"image": utilities.index})
    images["unusual"] = images["image"].isin([by_people, by_both])
    humans = replace(streetpanel.read_votes(vote(utilities, 80)), images=images)
    table = streetpanel.calibrate(tmp_path / "photos", against=humans, out=tmp_path / "c.json")
    (said,) = [text for text in caplog.messages if "not ordinary street photos" in text]
    assert said.startswith("3 of the images") and table.attrs["caveats"].count(said) == 1


def test_format_1_is_refused_but_a_run_that_has_it_resumes(tmp_path, photo_folder, monkeypatch):
    shipped = Calibration.shipped().stored()
    parts = {name: shipped[name] for name in ("format", "source", "choices")}
    parts["choices"]["tastes"] = {}
    (old := tmp_path / "old.json").write_text(json.dumps(parts | {"version": 1}))
    with monkeypatch.context() as as_released:
        as_released.setattr("streetpanel.agents.calibration._require_format", lambda *_: None)
        votes = streetpanel.run(photo_folder, tmp_path / "run", calibration=old, **SAFE).votes
    with pytest.raises(StreetpanelError, match=r"format 1, .* resumes without --calibration"):
        streetpanel.run(photo_folder, tmp_path / "run", calibration=old, **SAFE)
    assert streetpanel.run(photo_folder, tmp_path / "run", **SAFE).votes.equals(votes)


def test_a_photo_s_own_score_never_reaches_its_prediction(fitted, tmp_path):
    folder, utilities, *_ = fitted
    scores = (
        utilities["safe"].rename("score").rename_axis("image").reset_index().assign(question="safe")
    )
    swapped, ends = scores.copy(), [scores["score"].idxmin(), scores["score"].idxmax()]
    lifted = scores["image"][ends[0]]
    swapped.loc[ends[0], "score"] = scores["score"][ends[1]]

    def prediction(table):
        streetpanel.calibrate(folder / "photos", against=table, out=tmp_path / "c.json")
        panel = prepare(
            folder / "photos", 5, {"calibration": tmp_path / "c.json", **{"questions": ["safe"]}}
        ).panel
        values = pd.Series(panel.utilities[0, 0], [photo.id for photo in panel.photos])
        fold = pd.Series(panel.fold, values.index)
        assert (fold != UNSEEN).all()
        return values[fold == fold[lifted]], values[fold != fold[lifted]]

    (own, others), (own_after, others_after) = prediction(scores), prediction(swapped)
    # The lifted score changes the unit and the zero of all scores, and nothing else in its fold.
    assert own.corr(own_after) > 0.9995 > others.corr(others_after)


def test_a_photo_is_known_after_resizing_and_renaming(fitted, tmp_path):
    paint(tmp_path, 10, seed=9)
    for index in range(10):
        picture = Image.open(fitted[0] / f"photos/0-{index}.png").resize((300, 300))
        picture.save(tmp_path / f"copy{index}.jpg", quality=60)
    rated = streetpanel.rate(tmp_path, calibration=fitted[0] / "c.json", **SAFE)
    assert (rated["basis"] == "out of fold").equals(rated["image"].str.startswith("copy"))


def test_an_image_unlike_the_calibration_s_is_flagged_and_not_extrapolated(
    fitted, tmp_path, monkeypatch
):
    monkeypatch.setattr("streetpanel.places.flaws._flaw_of", lambda _: 0)  # all of these are tiny
    paint(tmp_path, 30, seed=7)
    Image.new("RGB", (96, 96), "red").save(tmp_path / "red.png")
    rated = streetpanel.rate(tmp_path, calibration=fitted[0] / "c.json", **SAFE).set_index("image")
    assert rated["unusual"]["red"] and rated["unusual"].sum() <= 3


def test_a_score_does_not_depend_on_the_other_images(fitted, tmp_path):
    paint(tmp_path, 12, seed=7)
    settings = {"calibration": fitted[0] / "c.json", **SAFE}
    among_all = streetpanel.rate(tmp_path, **settings)
    for name in among_all["image"][3:]:
        (tmp_path / f"{name}.png").unlink()
    pd.testing.assert_frame_equal(streetpanel.rate(tmp_path, **settings), among_all[:3])


def test_one_photo_is_rated_only_where_its_score_is_not_relative(fitted):
    photos, settings = fitted[0] / "photos", {"calibration": fitted[0] / "c.json", **SAFE}
    alone = streetpanel.rate(photos / "0-0.png", **settings)
    pd.testing.assert_frame_equal(alone, streetpanel.rate(photos, **settings)[:1])
    with pytest.raises(StreetpanelError, match="only one"):
        streetpanel.rate(photos / "0-0.png", **SAFE)


def test_a_respondent_that_it_saw_gets_parameters_fitted_without_them(fitted, tmp_path):
    calibration = Calibration.load(fitted[0] / "c.json")
    (tmp_path / "people.csv").write_text("participant\n" + "\n".join(map(str, range(295, 305))))
    settings = {
        "calibration": fitted[0] / "c.json",
        "population": {"personas": tmp_path / "people.csv"},
    }
    people = prepare(fitted[0] / "photos", None, settings | {"questions": ["safe"]}).panel.people
    assert (people.fold[:5] >= 0).all() and (people.fold[5:] == -1).all()
    assert [fold.choices.people for fold in calibration.people_folds] == [240] * 5
    thresholds = people.usual_threshold(np.arange(10), "safe")
    assert (thresholds[:5] != thresholds[5]).all() and np.ptp(thresholds[5:]) == 0


def test_a_run_records_the_model_s_error_for_its_scores(fitted, tmp_path):
    settings = {"calibration": fitted[0] / "c.json", "questions": ["safe"], "n": 3000}
    run = streetpanel.run(fitted[0] / "photos", tmp_path / "run", **settings)
    assert 0.2 < streetpanel.read_votes(run.folder).synthetic.model_error["safe"] < 0.7
    assert "80 of these images are among them" in (run.folder / "report.html").read_text()


def test_another_model_or_prompt_is_refused(fitted, encoder, tmp_path):
    photos, settings = fitted[0] / "photos", {"calibration": fitted[0] / "c.json", "n": 5}
    reworded = [{"name": "safe", "high": "a calm street", "low": "a dangerous street"}]
    with pytest.raises(StreetpanelError, match="another prompt for 'safe'"):
        streetpanel.rate(photos, questions=reworded, **settings)
    with pytest.raises(StreetpanelError, match="fitted for --ask single"):
        use_pair = {"ask": "pair", "model": "openai:x", "base_url": "http://127.0.0.1:9"}
        streetpanel.run(photos, tmp_path / "run", **use_pair, **settings)
    mixed = streetpanel.rate(photos, questions=["safe", "green"], **settings)
    assert mixed.groupby("question")["basis"].first().to_dict() == {
        "safe": "out of fold",
        "green": "unfitted",
    }
    encoder.name = "another"
    with pytest.raises(StreetpanelError, match="fitted for fake encoder, and this is another"):
        streetpanel.rate(photos, **settings)


def test_ratings_calibrate_too(fitted, tmp_path):
    folder, utilities, *_ = fitted
    random = np.random.default_rng(0)
    image = random.choice(utilities.index, 1500)
    rating = 50 + 12 * utilities["safe"][image].to_numpy() + random.normal(0, 12, 1500)
    ratings = pd.DataFrame(
        {"participant": np.arange(1500) // 15, "image": image, "rating": rating.clip(0, 100)}
    )
    table = streetpanel.calibrate(
        folder / "photos",
        against=ratings,
        out=tmp_path / "c.json",
        questions=["Which place looks calmer?"],
    )
    assert table.iloc[0].tolist() == ["r_unseen_photos", "mean", pytest.approx(0.86, abs=0.1)]


def test_data_that_can_t_calibrate_is_refused_before_anything_is_read(fitted, encoder, tmp_path):
    folder, _, votes, _ = fitted
    encoder.similarities = encoder.features = None
    shutil.copytree(folder / "photos", tmp_path / "few")
    for path in sorted((tmp_path / "few").iterdir())[9:]:
        path.unlink()
    paint(tmp_path / "others", 3, seed=4)
    for photos, against, message in [
        (tmp_path / "few", votes, "'safe' has 9 photos"),
        (tmp_path / "others", votes, "No photo is in"),
        (folder / "photos", votes.assign(question="calm"), "asks none of them"),
        (folder / "photos", votes.assign(synthetic=True), "is synthetic"),
    ]:
        with pytest.raises(StreetpanelError, match=message):
            streetpanel.calibrate(photos, against=against, out=tmp_path / "c.json")


def test_role_play_loses_its_side_bias_and_gets_people_s_ties(
    fitted, fake_model, monkeypatch, tmp_path
):
    use(monkeypatch, fake_model)
    folder, utilities, votes, _ = fitted
    fake_model.side_bias, fake_model.taste = 1.5, lambda text: 20.0
    asked = {"ask": "pair", "both_orders": False, "questions": ["safe"]}
    table = streetpanel.calibrate(
        folder / "photos", against=votes, out=tmp_path / "c.json", n=80, **asked
    )
    found = table.set_index("parameter")["value"]
    assert found["side_bias"] == pytest.approx(1.5, abs=0.4)
    # A unit of brightness is 20 * 22 / 255 logits to the model, and 0.5 to people.
    assert found["temperature"] == pytest.approx(3.4, rel=0.35)

    asked |= {"calibration": tmp_path / "c.json", "n": 200, "seed": 1}
    run = streetpanel.run(folder / "photos", tmp_path / "run", **asked).votes
    assert run["p_left"].mean() == pytest.approx(run["p_right"].mean(), abs=0.03)
    assert run["p_equal"].mean() == pytest.approx((votes["choice"] == "equal").mean(), abs=0.04)
    lead = utilities["safe"][run["left"]].to_numpy() - utilities["safe"][run["right"]].to_numpy()
    assert np.corrcoef(lead, run["p_left"] - run["p_right"])[0, 1] > 0.4
    for change, message in [
        ({"both_orders": True}, "this prompt"),
        ({"ask": "single"}, "--ask pair"),
    ]:
        with pytest.raises(StreetpanelError, match=message):
            streetpanel.run(folder / "photos", tmp_path / "other", **asked | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.update(version=4), "Upgrade streetpanel"),
        (lambda file: file.update(version="x"), "not a calibration"),
        (lambda file: file.update(choices={}), "choices.votes"),
        (lambda file: file["images"]["folds"][0]["weights"].update(data="AAAA"), "damaged"),
        (lambda file: file["images"]["folds"][0]["weights"].update(shape=[10**9, 13]), "large"),
        (lambda file: file["images"]["folds"][0]["level"].pop(), "differ in size"),
        (lambda file: file.pop("images"), "tastes do not fit"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, change, message):
    change(content := json.loads(SHIPPED["local"].read_text()))
    (tmp_path / "c.json").write_text(json.dumps(content))
    with pytest.raises(StreetpanelError, match=message):
        Calibration.load(tmp_path / "c.json")
