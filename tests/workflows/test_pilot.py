import inspect
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.cli import app
from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Scale
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.places.scenes import Scene, draw
from streetpanel.report.pilot_advice import _attained
from streetpanel.survey_engine.study import Study
from streetpanel.workflows.pilot.answers import from_answers
from tests.provider.server import Provider
from tests.web.people import Person

QUICK = {"repeats": 4, "goal": "comparisons=22"}
HOSTILE = "<script>=1+1 {{ x }}"


def record(folder):
    return json.loads((folder / "pilot.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def votes():
    random = np.random.default_rng(0)
    left = random.integers(30, size=200)
    right = (left + random.integers(1, 30, 200)) % 30
    lead = (left - right) / 10 + random.logistic(size=200)
    person = np.arange(200) // 8
    return pd.DataFrame(
        {
            "participant": person,
            "question": HOSTILE,
            "left": left,
            "right": right,
            "choice": np.select([lead > 0.3, lead < -0.3], ["left", "right"], "equal"),
            "seconds": 6.0,
            "team": np.where(person % 2, "red", "blue"),
        }
    )


def test_the_command_costs_and_compares_designs(tmp_path):
    options = "-n 100 --question safe --fee 2 --platform-share 0.25 --goal comparisons=22"
    options += " --repeats 4 --compare pairs=10,pairing=adaptive,n=40 --by gender"
    options += " --plant gender=female --tie-factor 3"
    done = CliRunner().invoke(app, ["pilot", "40", "--out", str(tmp_path), *options.split()])
    assert done.exit_code == 0, done.exception
    found = record(tmp_path)
    assert (found["version"], found["synthetic"]) == (1, True)
    assert found["split_half_r"] == {"safe": pytest.approx(0.3, abs=0.2)}
    planned, *_, other = found["designs"]
    assert (planned["cost"], planned["minutes"], planned["comparisons"]) == (250, 4, 25)
    assert (other["cost"], other["method"], other["meets_goals"]) == (100, "bradley-terry", False)
    assert {row["effect"] for row in found["power"]} == {"none", "tie_rate"}
    assert found["recommendation"].split(".")[0] in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("has_plan", [True, False])
def test_a_folder_loads_as_what_was_returned_and_saves_alike(votes, has_plan, tmp_path):
    source = votes if has_plan else votes.assign(choice="left")
    result = streetpanel.pilot(source, tmp_path / "a", n=20, **QUICK)
    loaded = streetpanel.load(tmp_path / "a")
    assert (repr(loaded), loaded.goals) == (repr(result), result.goals)
    assert result.designs.empty != has_plan
    for name, table in result.tables.items():
        saved = loaded.tables[name]
        pd.testing.assert_frame_equal(saved, table.astype(saved.dtypes))
    loaded.save(tmp_path / "b")
    first, second = ({f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in "ab")
    assert first == second
    assert pd.read_csv(tmp_path / "b/questions.csv")["synthetic"].all()


def test_every_key_of_a_study_and_every_setting_is_a_keyword():
    keywords = inspect.signature(streetpanel.pilot).parameters
    keys = {*Study.model_fields, *PilotSettings.model_fields} - {"teacher", "teacher_photos"}
    assert keys <= keywords.keys()


def test_stated_choices_beside_votes_are_named_as_not_planned(votes, capsys):
    task = pd.DataFrame({"participant": "0", "task": 1, "alternative": [1, 2], "chosen": [1, 0]})
    from_answers(replace(streetpanel.read_votes(votes), choices=task), {}, PilotSettings())
    assert "Not planned: the stated choices" in capsys.readouterr().err


def test_a_method_is_not_called_unused(capsys):
    streetpanel.pilot(12, n=8, questions="safe", method="win-rate", **QUICK)
    assert "Not used" not in capsys.readouterr().err


@pytest.mark.parametrize("design", [{}, {"pairing": "adaptive"}, {"strata": "folders"}])
def test_the_scorer_is_that_of_the_fielded_study(design, tmp_path, fake_model):
    for number in range(6):
        (folder := tmp_path / "photos" / str(number % 2)).mkdir(parents=True, exist_ok=True)
        draw(Scene(seed=number, trees=number / 6)).resize((96, 72)).save(folder / f"{number}.png")
    study = {"n": 12, "questions": "safe", "pairs_per_question": 2, **design}
    fielded = streetpanel.read_votes(streetpanel.run(tmp_path / "photos", tmp_path / "r", **study))
    result = streetpanel.pilot(tmp_path / "photos", **study, **QUICK)
    assert result.questions["method"].tolist() == [fielded.method()]


def rated(people, edges):
    random = np.random.default_rng(0)
    utility = random.normal(0, 0.5, 200)
    image = random.random((people, 200)).argsort()[:, :20].ravel()
    rating = np.digitize(utility[image] + random.standard_normal(len(image)), edges)
    person = np.arange(len(image)) // 20
    return pd.DataFrame({"participant": person, "question": "q", "image": image, "rating": rating})


@pytest.mark.parametrize(
    ("step", "stated", "points"),
    [(1, None, 3), (0.5, None, 3), (1, Scale(0, 4), 5), (1, Scale(0, 100), 101), (0.07, None, 3)],
)
def test_a_pilot_of_ratings_keeps_their_scale(step, stated, points):
    ratings = rated(40, [-0.5, 0.5])
    pilot = streetpanel.read_votes(ratings.assign(rating=step * ratings["rating"]))
    pilot = replace(pilot, scales={"q": stated} if stated else {})
    (question,) = from_answers(pilot, {}, PilotSettings()).scenario.study.questions
    assert len(question.points) == points


def test_yes_and_no_forecast_a_study_of_yes_and_no():
    ratings = rated(200, [0])
    whole, random, found = Ratings.of(ratings), np.random.default_rng(0), []
    for _ in range(10):
        fold = whole.folds(2, random)
        found.append(np.corrcoef([whole[fold == half].scores().score for half in (0, 1)])[0, 1])
    forecast = streetpanel.pilot(ratings, n=200, repeats=20, goal="comparisons=22").split_half_r
    assert forecast["q"] == pytest.approx(np.mean(found), abs=0.05)


def test_a_seed_fixes_the_result():
    first, again, other = (
        streetpanel.pilot(30, n=40, questions=["safe"], seed=seed, **QUICK) for seed in (1, 1, 2)
    )
    assert first.split_half_r == again.split_half_r != other.split_half_r


def test_a_human_pilot_sets_the_study_and_its_page_fits_a_phone(tmp_path, votes, browser):
    result = streetpanel.pilot(votes, tmp_path, n=100, **QUICK)
    planned = result.designs.iloc[0]
    assert (planned["pairs"], planned["images"]) == (8, 30)
    assert planned["minutes"] == pytest.approx(3 + 8 * 6 / 60)
    assert "<script>" not in result._repr_html_() and len(repr(result)) < 600
    assert set(result.subgroups["group"]) == {"red", "blue"}
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert HOSTILE in page.inner_text("#reliability")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def test_photos_with_every_kind_of_question(tmp_path, fake_model):
    (photos := tmp_path / "photos").mkdir()
    for number in range(10):
        draw(Scene(seed=number, trees=number / 10)).resize((96, 72)).save(photos / f"{number}.png")
    shutil.copy(photos / "3.png", photos / "copy.png")
    (tmp_path / "study.toml").write_text(
        'images = "photos"\nquestions = ["safe", {kind = "slider", name = "boring"}, '
        '{kind = "rating", name = "green"}, '
        '{kind = "choice", name = "walk", tasks = 1, attributes = {trees = [0, 1]}}]'
    )
    result = streetpanel.pilot(tmp_path, tmp_path / "out", n=40, image_count=20, **QUICK)
    assert result.questions["method"].tolist() == ["q", "q", "mean"]
    assert result.questions["comparisons"].tolist() == pytest.approx([20, 20, 20])
    assert result.choices["term"].tolist() == ["trees=1"]
    assert ["3", "copy"] in result.near_duplicates.to_numpy().tolist()
    assert ["safe", "boring"] in result.similar_questions[["first", "second"]].to_numpy().tolist()


def test_a_hosted_panel_reads_once_and_under_one_cap_for_two_studies(tmp_path, monkeypatch):
    (photos := tmp_path / "photos").mkdir()
    for number in range(6):
        draw(Scene(seed=number, trees=number / 6)).resize((96, 72)).save(photos / f"{number}.png")
    study = 'images = "photos"\nmodel = "openai:gpt-6-luna"\nquestions = ["green"]\n'
    (first := tmp_path / "study.toml").write_text(study + "participants = 20")
    (other := tmp_path / "short.toml").write_text(
        study + "participants = 30\npairs_per_question = 2"
    )
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", provider.key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        result = streetpanel.pilot(first, compare=other, base_url=provider.url, **QUICK)
        assert len(provider.calls) == 6 + 2 + 2  # each study checks the model on two scenes

        # Enough for either study alone, and too little for both.
        cap, before = (
            int(1.5 * sum(call.usage.input for call in provider.calls[:8])),
            len(provider.calls),
        )
        for path, question in ((first, "safe"), (other, "walk")):
            path.write_text(study.replace("green", question))
        with pytest.raises(streetpanel.RunStopped, match="cap"):
            streetpanel.pilot(first, compare=other, base_url=provider.url, token_cap=cap, **QUICK)
    assert cap / 2 < sum(sum(call.usage) for call in provider.calls[before:]) <= cap
    assert result.questions["basis"].tolist() == ["unfitted readings"]
    designs = result.designs.set_index("design").loc[["planned", str(other)]]
    assert designs[["participants", "pairs"]].to_numpy().tolist() == [[20, 5], [30, 2]]


def brighter_side(person, url):
    shown = re.findall(r'<img[^>]* src="/?([^"]+)"', person.page)[:2]
    files = (io.BytesIO(person.browser.get(url + each).content) for each in shown)
    left, right = (np.mean(Image.open(file)) for file in files)
    return "left" if left > right else "right"


def test_a_served_pilot_has_the_length_that_finishers_met(photo_folder, tmp_path):
    study = {"questions": ["safe"], "pairs_per_question": 8, "fieldwork": {"about": []}}
    with streetpanel.serve(photo_folder, tmp_path / "run", port=0, wait=False, **study) as serving:
        for _ in range(8):
            person = Person(serving.url).until("trial")
            while person.screen == "trial":
                person.send(answer=brighter_side(person, serving.url))
            Person(serving.url).until("trial").send()
        result = streetpanel.pilot(serving.folder, n=20, **QUICK)
    planned = result.designs.iloc[0]
    assert (planned["pairs"], planned["minutes"]) == (8, pytest.approx(3 + 8 * 1.5 / 60))
    assert "finished" not in set(result.subgroups["by"])


def test_what_is_undefined_is_null_with_a_reason(tmp_path):
    streetpanel.pilot(5000, tmp_path, n=4, questions=["safe"], max_participants=8, **QUICK)
    found = record(tmp_path)
    assert found["split_half_r"] == {"safe": None}
    assert "too few" in found["questions"][0]["reason"]
    assert found["recommendation"].startswith("No design")


def test_anothers_report_is_not_replaced(tmp_path):
    (tmp_path / "report.html").write_text("a run's")
    with pytest.raises(StreetpanelError, match="would be lost"):
        streetpanel.pilot(40, tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_count": 10**9}, "3 to 100,000 images"),
        ({"n": 900_000}, "200,000 participants"),
        ({"goal": "reliabilty=0.8"}, "Did you mean 'reliability'"),
        ({"goal": "power=80"}, "as a share"),
        ({"goal": "coverage=0.8"}, "--by gender"),
        ({"goal": "choice_power=0.8"}, "needs a choice question"),
        ({"fee": 1, "hourly": 9}, "not both"),
        ({"compare": "pears=3"}, "Did you mean 'pairs'"),
        ({"by": "gendre"}, "Did you mean 'gender'"),
    ],
)
def test_mistakes_name_their_remedy(settings, message):
    with pytest.raises(StreetpanelError, match=message):
        streetpanel.pilot(40, questions=["safe"], **settings)


def test_too_few_votes_are_refused(votes):
    with pytest.raises(StreetpanelError, match="a pilot needs 20"):
        streetpanel.pilot(votes.head(8))


@pytest.mark.parametrize(("value", "said"), [(0.628, "0.63"), (0.796, "0.796"), (0.8, "0.8")])
def test_a_sentence_rounds_as_the_tables_do_but_keeps_a_near_miss(value, said):
    assert _attained({"reliability": value}, {"reliability": 0.8}) == f"a reliability of {said}"
