import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.calibrating.teaching import HOSTED_TEACHER_R, LOCAL_TEACHER_R, representatives
from streetpanel.workflows import teaching
from tests.calibrating.world import paint, vote
from tests.fakes import FakeEncoder, FakeLanguageModel
from tests.places.spheres import paint_panoramas

WARM = {
    "name": "warm",
    "text": "Which place looks warmer?",
    "high": "a fine one",
    "low": "a bad one",
}
USUAL = {"questions": [WARM], "teacher_photos": 40, "n": 10}


class Teacher:
    """By default it likes red, which the encoder's captions miss."""

    name = "large"

    def __init__(self, *tastes):
        self.tastes, self.seen = tastes or [lambda red, _: 50 + red], []

    def complete(self, request):
        (picture,) = (part for part in request.parts if not isinstance(part, str))
        self.seen.append(picture.name)
        red, green, blue = np.asarray(Image.open(io.BytesIO(picture.jpeg))).mean(axis=(0, 1))
        given = [taste((red - blue) / 2, green - 128) for taste in self.tastes]
        return json.dumps({f"q{number}": round(each) for number, each in enumerate(given, 1)})


def rate(photos, teacher, out=None, **settings):
    settings = USUAL | {"teacher": teacher, "check": False, "yes": True} | settings
    return streetpanel.rate(photos, out, **settings).set_index("image")


def implied_r(rated):
    """Of the scores with people's, by their spread and their standard errors."""
    return rated["score"].std() / np.hypot(rated["score"].std(), rated["std_error"].mean())


@pytest.fixture(autouse=True)
def local_model(monkeypatch):
    model = FakeLanguageModel()
    named = {"local": [FakeEncoder(), model], "local:fast": [FakeEncoder()]}
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda n: named.get(n, [model]))
    return model


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return folder, paint(folder, 100)


def test_the_encoder_scores_the_rest_and_nothing_claims_people(
    world, local_model, tmp_path, caplog
):
    folder, traits = world
    rated = rate(folder, teacher := Teacher(), tmp_path / "rated.csv", model="local")
    assert len(teacher.seen) == len(set(teacher.seen)) == 40 and not local_model.queries
    assert rated["score"].drop(teacher.seen).corr(traits["red"]) > 0.95
    assert set(rated["basis"]) == {"taught"} and rated["worth"].isna().all()
    r, low, high = rated.filter(like="teacher_r").iloc[0]
    assert 0.9 < low < r < high and f"follows the teacher at r = {r:.2f}" in caplog.text
    assert "Fitted" not in caplog.text and "worth" not in caplog.text
    caplog.clear()
    made = streetpanel.read_votes(tmp_path / "rated.csv").synthetic
    assert made.fitted_to is None and not made.absolute and "teacher_r" not in caplog.text


@pytest.mark.parametrize("unseen", [0, 1])
def test_intervals_allow_for_the_teacher_and_for_the_encoder(world, unseen):
    """`unseen` is how much of the teacher's taste the encoder can't see."""
    (folder, _), random = world, np.random.default_rng(0)
    teacher = Teacher(lambda red, _: 50 + (red + 14 * unseen * random.normal()) / 2)
    rated = rate(folder, teacher, teacher_photos=100, concurrency=1)
    r = HOSTED_TEACHER_R / np.sqrt(1 + unseen**2)  # of the scores with people's
    assert implied_r(rated) == pytest.approx(r, abs=0.06)


def test_a_local_teacher_is_the_language_model_on_its_photos_alone(world, local_model, caplog):
    folder, traits = world
    rated = streetpanel.rate(folder, teacher="local", **USUAL).set_index("image")
    assert len({query.photos[0].id for query in local_model.queries}) == 40
    assert rated["score"].corr(traits["bright"]) > 0.95
    assert implied_r(rated) == pytest.approx(LOCAL_TEACHER_R, abs=0.06)
    assert "follows them at r = 0.35" in caplog.text and "name a larger model" in caplog.text


def test_a_local_teacher_that_sees_something_else_is_refused(world, monkeypatch):
    folder, traits = world
    monkeypatch.setattr(
        FakeLanguageModel,
        "_logits",
        lambda _, query: [
            traits["red"][query.photos[0].id] * (-1 if "bad" in str(query.parts) else 1),
            0,
        ],
    )
    with pytest.raises(StreetpanelError, match="may be noise or run backwards"):
        streetpanel.rate(folder, teacher="local", **USUAL)


def test_questions_that_the_encoder_is_asked_alike_are_taught_apart(world, caplog):
    folder, traits = world
    teacher = Teacher(lambda red, _: 50 + red, lambda _, bright: 50 + bright / 2)
    rated = rate(folder, teacher, questions=[WARM, WARM | {"name": "light"}])
    scores = rated.pivot(columns="question", values="score")
    assert scores["warm"].corr(traits["red"]) > 0.95 < scores["light"].corr(traits["bright"])
    assert "On 'warm', the scores of custom:large do not clearly agree" in caplog.text
    assert "On 'light'" not in caplog.text


def test_a_teacher_that_runs_against_the_ends_is_refused(world):
    with pytest.raises(StreetpanelError, match="one of them has the scale backwards"):
        rate(world[0], Teacher(lambda _, bright: 50 - bright / 2))


def test_a_question_that_is_not_understood_takes_a_teacher_that_reads_words(world, caplog):
    (folder, traits), unknown = world, "llamas=Where would a parade of llamas rather go?"
    rated = rate(folder, Teacher(), questions=unknown)
    assert rated["score"].corr(traits["red"]) > 0.95 and "misread" not in caplog.text
    with pytest.raises(StreetpanelError, match="Can't tell what to look for"):
        streetpanel.rate(folder, teacher="local", questions=unknown)


def test_a_question_and_its_reverse_each_follow_the_teacher(world):
    folder, traits = world
    teacher = Teacher(lambda red, _: 50 + red, lambda red, _: 50 - red)
    rated = rate(folder, teacher, questions=["safe", "risky=Which place looks less safe?"])
    scores = rated.pivot(columns="question", values="score")
    assert scores["safe"].corr(traits["red"]) > 0.95 < -scores["risky"].corr(traits["red"])


def test_a_fit_to_people_stays_unless_nothing_else_is_asked(world, tmp_path, caplog):
    (folder, traits), file = world, tmp_path / "people.json"
    votes = vote(traits[["bright"]].rename(columns={"bright": "safe"}))
    streetpanel.calibrate(folder, against=votes, out=file, model="local:fast", questions="safe")
    fitted = rate(folder, "none", calibration=file, questions="safe", model="local:fast")
    both = rate(folder, Teacher(), calibration=file, questions=["safe", WARM])
    assert "Not taught, as they are fitted to people's scores: safe" in caplog.text
    pd.testing.assert_frame_equal(both[both["question"] == "safe"][fitted.columns], fitted)
    alone = rate(folder, Teacher())
    assert both[both["question"] == "warm"]["score"].tolist() == pytest.approx(
        alone["score"].tolist(), abs=0.4
    )
    replaced = rate(folder, Teacher(), calibration=file, questions="safe")
    assert "takes the place of the fit to people's scores on safe" in caplog.text
    assert set(replaced["basis"]) == {"taught"} and replaced["score"].corr(traits["red"]) > 0.95


def test_a_run_says_who_taught_it_and_resumes_with_what_it_learnt(world, tmp_path, monkeypatch):
    (folder, traits), out = world, tmp_path / "run"
    settings = USUAL | {"teacher": Teacher(), "check": False, "yes": True, "n": 200}
    first = streetpanel.run(folder, out, **settings)
    scores, page = streetpanel.load(out).scores.set_index("image"), first.report.read_text()
    assert scores["score"].corr(traits["red"]) > 0.4 and "expected_score" not in scores
    assert f"follows the teacher at r = {scores['teacher_r'].iloc[0]:.2f}" in page
    assert "Intervals assume" in page and "fitted to people&#39;s scores" not in page
    assert set(streetpanel.score(out)["interval"].dropna()) == {"simulation noise and model error"}
    monkeypatch.setattr(teaching, "_learn", pytest.fail)
    again = streetpanel.run(folder, out, retry_failed=True, **settings)
    pd.testing.assert_frame_equal(again.scores, first.scores)
    with pytest.raises(StreetpanelError, match="rest on --teacher-photos 40"):
        streetpanel.run(folder, out, **settings | {"teacher_photos": 50})
    with pytest.raises(StreetpanelError, match="teacher was 'custom:large'"):
        streetpanel.run(folder, out, **settings | {"teacher": "local"})


def test_noise_is_refused_and_more_photos_are_added_to_those_paid_for(world, tmp_path):
    random = np.random.default_rng(0)
    teacher, out = Teacher(lambda *_: random.uniform(0, 100)), tmp_path / "rated.csv"
    for count in (30, 50):
        with pytest.raises(StreetpanelError, match=f"does not follow custom:large.* {count} held"):
            rate(world[0], teacher, out, teacher_photos=count, concurrency=1)
        assert len(teacher.seen) == count and not out.exists()
    with pytest.raises(StreetpanelError, match="all photos the same score on 'warm'"):
        rate(world[0], Teacher(lambda *_: 50))


def test_it_is_shown_no_copy_and_no_faulty_image_from_a_bounded_pool(tmp_path, monkeypatch):
    monkeypatch.setattr("streetpanel.places.flaws._SMALLEST", 0)
    monkeypatch.setattr("streetpanel.places.flaws._flaw_of", lambda photo: int(photo.id == "0-3"))
    paint(folder := tmp_path / "photos", 30)
    shutil.copy(folder / "0-0.png", folder / "same.png")
    Image.open(folder / "0-1.png").resize((80, 80)).save(folder / "smaller.jpg")
    assert len(rate(folder, teacher := Teacher())) == 32
    assert len(teacher.seen) == 29 and "0-3" not in teacher.seen
    monkeypatch.setattr(teaching, "_POOL", 19)
    with pytest.raises(StreetpanelError, match="Teaching takes 20 photos"):
        rate(folder, Teacher())


def test_panoramas_are_taught_by_their_views(tmp_path):
    red = np.random.default_rng(0).normal(0, 14, (15, 4))
    paint_panoramas(tmp_path, 128 + red[..., None] * [1, 0, -1])
    rated = rate(tmp_path, teacher := Teacher()).loc[map(str, range(15))]
    assert len(set(teacher.seen)) == 40 and all(name.endswith(")") for name in teacher.seen)
    assert np.corrcoef(rated["score"], red.mean(axis=1))[0, 1] > 0.9
    assert np.corrcoef(rated["view_front"], red[:, 0])[0, 1] > 0.9


def test_a_panoramas_views_are_held_out_together(tmp_path, monkeypatch):
    paint_panoramas(tmp_path, np.random.default_rng(0).normal(128, 14, (15, 4, 3)))
    fit, held_out_by = teaching.fit_images, []

    def noting(photos, *others, **settings):
        held_out_by.extend(photos.likenesses)
        return fit(photos, *others, **settings)

    monkeypatch.setattr(teaching, "fit_images", noting)
    rate(tmp_path, teacher := Teacher())
    assert len(held_out_by) == 40
    assert len(set(held_out_by)) == len({name.split()[0] for name in teacher.seen})


def test_a_rare_kind_of_scene_is_not_missed():
    random = np.random.default_rng(0)
    kind = np.repeat(np.arange(6), [480, 4, 4, 4, 4, 4])
    features = 5 * random.normal(size=(6, 30))[kind] + random.normal(size=(500, 30))
    chosen = representatives(features, 30, seed=0)
    assert len(set(chosen)) == 30 and set(kind[chosen]) == set(kind)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"teacher": "local", "model": "openai:x"}, "teaches the local image encoder"),
        ({"teacher": "local", "model": "local:some/vlm"}, "is none. Drop --model"),
        ({"teacher": "local:fast"}, "a teacher is a language model"),
        ({"teacher": "local", "ask": "pair"}, "Drop --ask pair"),
        ({"teacher": "local", "read_as": "gender"}, "Drop read_as"),
        ({"teacher": "local", "temperature": 1}, "for hosted models"),
        ({"teacher": 3}, "teacher must be a name"),
        ({}, "goes with a teacher"),
    ],
)
def test_what_does_not_go_with_a_teacher_is_refused(world, tmp_path, settings, said):
    with pytest.raises(StreetpanelError, match=said):
        streetpanel.run(world[0], tmp_path / "run", **USUAL | settings)


def test_a_command_that_has_no_use_for_a_files_teacher_says_so(photo_folder, tmp_path, caplog):
    study = photo_folder / "study.toml"
    study.write_text('images = "."\nquestions = "safe"\nteacher = "openai:x"\ntemperature = 1')
    streetpanel.pilot(study, repeats=4, n=20)
    assert "Not used by `pilot`: teacher." in caplog.text
    assert "Not used by a local model: temperature." in caplog.text
