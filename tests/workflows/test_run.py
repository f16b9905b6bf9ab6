import csv
import shutil

import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel.agents.backends.local.models import DEFAULT_ENCODER, DEFAULT_VLM
from streetpanel.datasets.specs import Specs
from streetpanel.errors import StreetpanelError


def header(path):
    return path.read_text().splitlines()[0]


def test_a_run_writes_its_files(fake_model, photo_folder, tmp_path):
    run = streetpanel.run(photo_folder, tmp_path / "run", n=30)
    assert header(run.folder / "votes.csv").startswith(
        "participant,question,left,right,choice,p_left,p_equal,p_right,"
    )
    assert (
        header(run.folder / "scores.csv")
        == "image,question,score,comparisons,win_rate,too_few,synthetic,unusual,"
        "unusual_reason,method"
    )
    assert header(run.folder / "participants.csv").startswith(
        "participant,country,gender,age_group,"
    )
    votes = pd.read_csv(run.folder / "votes.csv")
    assert len(votes) == 1500 and votes["synthetic"].all()
    assert run.scores["comparisons"].sum() == 3000
    assert run.scores["score"].corr(run.scores["image"].str[1].astype(int)) > 0.6
    assert "with 5,000 votes by 1,000 people" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("kept", [2, 3, 4])
def test_the_best_of_very_few_images_scores_highest(fake_model, photo_folder, tmp_path, kept):
    for path in sorted(photo_folder.iterdir())[kept:]:
        path.unlink()
    settings = {"n": 2000, "questions": ["safe"]}
    drawn = streetpanel.run(photo_folder, tmp_path / "run", **settings).scores["score"]
    assert (drawn.diff()[1:] > 0.05).all()
    assert (streetpanel.rate(photo_folder, **settings)["score"].diff()[1:] > 0.05).all()


def test_the_same_seed_gives_the_same_files_and_another_does_not(
    fake_model, photo_folder, tmp_path
):
    def votes(name, seed):
        return (
            streetpanel.run(photo_folder, tmp_path / name, n=5, seed=seed).folder / "votes.csv"
        ).read_bytes()

    assert votes("a", 1) == votes("a", 1) == votes("b", 1) != votes("c", 2)


def test_a_run_resumes_after_its_photos_have_moved(fake_model, photo_folder, tmp_path):
    first = streetpanel.run(photo_folder, tmp_path / "run", n=2, ask="pair")
    fake_model.queries.clear()
    again = streetpanel.run(
        photo_folder.rename(tmp_path / "moved"), tmp_path / "run", n=2, ask="pair"
    )
    assert not fake_model.queries
    pd.testing.assert_frame_equal(first.votes, again.votes)


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda study, _: append(study / "prompts/single.jinja", "Please."),
            "prompt: single.jinja changed",
        ),
        (
            lambda study, _: Image.new("RGB", (9, 9)).save(study / "images/p3.png"),
            "images replaced: p3",
        ),
        (lambda study, _: (study / "images/p3.png").unlink(), "images removed: p3"),
        (
            lambda study, _: append(study / "study.toml", '[population.where]\ngender = "male"'),
            "population: where was",
        ),
        (lambda _, model: setattr(model, "identity", "fake@2"), r"model weights was \['fake@1'\]"),
    ],
)
def test_resuming_after_a_change_is_refused_by_name(
    fake_model, photo_folder, tmp_path, change, named
):
    study = streetpanel.init(tmp_path / "study", with_prompts=True)
    shutil.copytree(photo_folder, study.parent / "images", dirs_exist_ok=True)
    before = (streetpanel.run(study, tmp_path / "run", n=2).folder / "votes.csv").read_bytes()
    change(study.parent, fake_model)
    with pytest.raises(StreetpanelError, match=named):
        streetpanel.run(study, tmp_path / "run", n=2)
    assert (tmp_path / "run/votes.csv").read_bytes() == before


def test_someone_elses_votes_are_not_overwritten(fake_model, photo_folder, tmp_path):
    (tmp_path / "votes.csv").write_text("real people")
    with pytest.raises(StreetpanelError, match="not written by `run`"):
        streetpanel.run(photo_folder, tmp_path, n=2)
    (tmp_path / "run.db").touch()
    with pytest.raises(StreetpanelError, match="is not a run's database"):
        streetpanel.run(photo_folder, tmp_path, n=2)
    assert (tmp_path / "votes.csv").read_text() == "real people"


def test_hostile_text_stays_text_in_every_file(fake_model, photo_folder, tmp_path):
    (photo_folder / "p0.png").rename(photo_folder / "=1+1.png")
    (tmp_path / "people.csv").write_text("participant,country\n@x,<script>{{ age }}{#\n")
    question = {"name": "=2+2", "text": "Which looks <script>alert(1)</script>?"}
    population = {"personas": tmp_path / "people.csv"}
    run = streetpanel.run(
        photo_folder, tmp_path / "run", ask="pair", questions=[question], population=population
    )
    assert "<script>{{ age }}{#" in fake_model.queries[0].parts[0]
    assert "<script" not in (run.folder / "report.html").read_text()
    for table in run.folder.glob("*.csv"):
        cells = [cell for row in csv.reader(table.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_specs_photos_are_set_beside_the_human_scores(
    fake_model, specs_folder, photo_folder, tmp_path
):
    def page(source, name, **settings):
        return (
            streetpanel.run(source, tmp_path / name, n=50, **settings).folder / "report.html"
        ).read_text()

    assert "ViT-PP2" in page(specs_folder / "svi", "a", questions=["safe"])
    reworded = {"name": "safe", "text": "Which place looks safer at night?"}
    assert "ViT-PP2" not in page(specs_folder / "svi", "b", questions=[reworded])
    assert "at night" in fake_model.queries[-1].parts[-1]
    assert "ViT-PP2" not in page(photo_folder, "c", questions=["safe"])


def test_the_demo_uses_specs_when_it_is_there(fake_model, specs_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("STREETPANEL_SPECS", str(specs_folder))
    run = streetpanel.demo(tmp_path / "demo")
    page = (run.folder / "report.html").read_text()
    assert len(run.votes) == 50_000
    assert "ViT-PP2" in page and page.count("By nature you are") == 5
    assert "Describe this place in one word" in page


def test_the_demo_says_so_and_draws_scenes_when_specs_cannot_be_had(
    fake_model, tmp_path, monkeypatch
):
    def unreachable():
        raise StreetpanelError("The hub can't be reached.")

    monkeypatch.setattr(Specs, "open", unreachable)
    run = streetpanel.demo(tmp_path / "demo")
    assert run.votes["left"].str.startswith("scene-").all()
    assert "could not be had" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("local:fast", [DEFAULT_ENCODER]),
        pytest.param("local", [DEFAULT_ENCODER, DEFAULT_VLM], marks=pytest.mark.slow),
    ],
)
def test_real_models_follow_the_published_scores(real_model, specs_folder, model, names):
    for name in names:
        real_model(name)
    photos = Specs.open(specs_folder).photos(per_city=4 if model == "local:fast" else 2)
    rated = streetpanel.rate(specs_folder / "svi", model=model, images=photos)
    both = rated.merge(Specs.open(specs_folder).published_scores(), on=["image", "question"])
    by_question = [asked["score_x"].corr(asked["score_y"]) for _, asked in both.groupby("question")]
    assert len(by_question) == 10
    assert set(rated["basis"]) == {"out of fold"} and not rated["unusual"].any()
    assert sum(by_question) / 10 >= 0.55


def test_scores_from_few_votes_are_flagged(fake_model, photo_folder, tmp_path):
    scores = streetpanel.run(
        photo_folder, tmp_path / "run", n=3, questions=["safe"], pairing="balanced"
    ).scores
    assert (
        sorted(zip(scores["comparisons"], scores["too_few"], strict=True))
        == [(3, True)] * 2 + [(4, False)] * 6
    )


def test_an_input_is_never_overwritten(fake_model, photo_folder, tmp_path):
    (people := tmp_path / "people.csv").write_text("participant,country\n1,Chile\n")
    with pytest.raises(StreetpanelError, match="also an input"):
        streetpanel.rate(photo_folder, people, population={"personas": people})
    streetpanel.sample_personas(100, out=(many := tmp_path / "many.csv"))
    with pytest.raises(StreetpanelError, match="also an input"):
        streetpanel.sample_personas(5, population=many, out=many)
    assert people.read_text() == "participant,country\n1,Chile\n"


def test_an_unusable_cache_is_named_and_not_the_photos(photo_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("STREETPANEL_CACHE", str(photo_folder / "p0.png"))
    with pytest.raises(StreetpanelError, match="STREETPANEL_CACHE"):
        streetpanel.run(photo_folder, tmp_path / "run")
