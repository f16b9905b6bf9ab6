import json
import re
import shlex
import tomllib

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.cli import app
from streetpanel.places.photos import find_photos
from streetpanel.survey_engine.study_file import load_study
from streetpanel.workflows.pilot.plan import _shown, as_toml
from tests.evaluation.pilot.raters import World
from tests.web.people import EVERY_KIND, Person

QUICK = {"repeats": 4}
WORDING = 'Could you pass "this", \\ or\nnot?'


@pytest.fixture
def world(tmp_path):
    world = World(12)
    (folder := tmp_path / "my pictures").mkdir()
    for at, image in enumerate(world.ids):
        Image.new("RGB", (64, 48), (20 * at,) * 3).save(folder / f"{image}.png")
    world.folder, world.pilot = folder, world.table(30, 12, ("cane", "scooter"))
    return world


def study_in(folder, name="study.toml"):
    return tomllib.loads((folder / name).read_text())


def test_a_plan_for_a_named_group_is_served_to_that_group_alone(world, tmp_path):
    world.pilot.to_csv(file := tmp_path / "ratings.csv", index=False)
    options = ["--where", "aid=Scooter", "--goal", "margin=0.1", "--labels", "No,Unsure,Yes"]
    options += ["--question", f"passable={WORDING}", "--question", "aid=Which aid do you use?"]
    options += ["--images", str(world.folder), "--out", str(plan := tmp_path / "plan")]
    done = CliRunner().invoke(app, ["pilot", str(file), "--repeats", "4", *options])
    assert done.exit_code == 0, done.output
    result, study = streetpanel.load(plan), load_study(plan / "study.toml")
    best = result.designs.set_index("design").loc["recommended"]
    (question,) = study.questions
    assert (study.participants, question.images_each) == (best["participants"], best["images_each"])
    assert (question.text, question.values) == (WORDING, (0, 0.5, 1))
    assert re.search(f"whose aid is scooter.* {best['answers']} answers.*not counted", repr(result))
    assert "People would be asked" not in (plan / "study.toml").read_text()

    with streetpanel.serve(plan / "study.toml", tmp_path / "field", port=0, wait=False) as serving:
        other, person = (Person(serving.url).until("about") for _ in range(2))
        assert "Which aid do you use?" in person.page
        field = re.search(r'name="([^"]+)"[^>]* value="scooter"', person.page)[1]
        other.send(**{field: "cane"})
        person.send(**{field: "scooter"})
        assert other.screen == "screened-out" and "Unsure" in person.until("trial").page
        while person.screen == "trial":
            person.send(answer="2")
    fielded = streetpanel.read_votes(tmp_path / "field")
    assert fielded.ratings["rating"].tolist() == [0.5] * question.images_each
    assert set(fielded.attribute("aid", fielded.ratings)) == {"scooter"}
    assert set(fielded.ratings["image"]) <= set(result.photos["image"])


def test_each_group_gets_a_quota_by_its_own_noise_and_unworded_text_is_named(world, tmp_path):
    result = streetpanel.pilot(
        world.pilot, tmp_path / "plan", by="aid", goal="margin=0.08", images=world.folder, **QUICK
    )
    sizes = result.allocation.set_index("group")["participants"].to_dict()
    assert sizes["cane"] > 1.5 * sizes["scooter"] and result.allocation["margin"].max() <= 0.08
    assert study_in(tmp_path / "plan")["fieldwork"]["quotas"] == {"aid": sizes}
    for said in (" ".join(result.notes), result.report.read_text()):
        assert all(each in said for each in ("passable=TEXT", "--labels", "aid=TEXT"))


def test_a_plan_asks_a_census_and_gives_the_command_that_scores_it(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.pilot.to_csv("ratings.csv", index=False)
    paths = [f"my pictures/{image}.png" for image in world.ids]
    images = {"image": world.ids, "path": paths, "the area": ["north", "south"] * 6}
    pd.DataFrame(images).to_csv("images.csv", index=False)
    (tmp_path / "our census.csv").write_text(
        "attribute,category,n\nage,0-17,9\nage,18-44,1\nage,45+,3\ngender,Frau,1\ngender,Mann,1\n"
    )
    typed = "pilot ratings.csv --images images.csv --by 'the area' --census 'our census.csv' -n 8 "
    typed += "--goal margin=0.3 --repeats 4 --question 'age=How old?' --out 'my plan'"
    done = CliRunner().invoke(app, shlex.split(typed))
    assert done.exit_code == 0 and "--where" not in done.output, done.output
    study, text = study_in(tmp_path / "my plan"), (tmp_path / "my plan/study.toml").read_text()
    fieldwork, n = study["fieldwork"], study["participants"]
    assert fieldwork["quotas"]["age"] == {"18-44": np.ceil(n / 4), "45+": np.ceil(3 * n / 4)}
    assert [each["text"] for each in fieldwork["background"]] == ["How old?", "gender"]
    assert not {"age_group", "gender"} & {*fieldwork["about"]}
    assert "gender=TEXT" in text and "assumes a sample that matches" in text

    open_to_all = re.sub(r"(?m)^(participants|quotas) = .*", "", text)
    (tmp_path / "my plan/study.toml").write_text(
        re.sub("(?m)^about = .*", "about = []", open_to_all)
    )
    with streetpanel.serve("my plan/study.toml", "field", port=0, wait=False) as serving:
        for at in range(8):
            person = Person(serving.url).until("about")
            own = (["18-44", "45+"][at % 2], ["Frau", "Mann"][at // 4])
            field = r'name="([^"]+)"[^>]* value="{}"'.format
            person.send(**{re.search(field(re.escape(v)), person.page)[1]: v for v in own})
            person.until("trial")
            while person.screen == "trial":
                person.send(answer=str(1 + at % 3))
    command = re.search("To score it: streetpanel (.*)", text)[1]
    done = CliRunner().invoke(app, [*shlex.split(command), "--out", "means.csv"])
    assert done.exit_code == 0 and "Weights run from 0.50 to 1.50" in done.output, done.output
    means = pd.read_csv("means.csv").query("versus.isna()")
    assert means.set_index("set")["photos"].to_dict() == {"north": 6, "south": 6}


def test_an_edited_plan_stays_and_the_new_one_goes_beside_it(world, tmp_path, capsys):
    first = streetpanel.pilot(
        world.pilot, plan := tmp_path / "plan", n=20, images=world.folder, **QUICK
    )
    first.save(plan)
    assert not (plan / "recommended.toml").exists()
    (plan / "study.toml").write_text(edited := (plan / "study.toml").read_text() + "# mine\n")
    streetpanel.load(plan).save(plan, force=True)
    assert (plan / "study.toml").read_text() == edited
    assert "recommended.toml" in capsys.readouterr().err
    first.save(moved := tmp_path / "far" / "away")
    assert study_in(plan, "recommended.toml")["images"][0] == "../my pictures/p000.png"
    assert load_study(moved / "study.toml").images[0].is_file()


def test_a_folder_of_the_release_before_still_loads(tmp_path, monkeypatch):
    streetpanel.pilot(12, tmp_path, n=8, questions="safe", goal="comparisons=4", **QUICK)
    contents, record = (
        json.loads((tmp_path / n).read_text()) for n in ("result.json", "pilot.json")
    )
    for name in ("study", "notes", "allocation", "photos"):
        contents["fields" if name in contents["fields"] else "columns"].pop(name)
    del record["sha256"]["result.json"]
    (tmp_path / "result.json").write_text(json.dumps(contents))
    (tmp_path / "pilot.json").write_text(json.dumps(record))
    assert streetpanel.load(tmp_path).allocation.empty


def test_with_a_prior_a_sample_of_each_set_is_drawn_by_the_seed(tmp_path):
    world = World(600)
    table = world.table(60, 10, ["scooter"], photos=np.arange(100))
    given = {"by": "district", "images": world.images, "prior": world.prior(0.95), "repeats": 8}
    result = streetpanel.pilot(table, tmp_path, goal="margin=0.07", seed=1, **given)
    designs = result.designs.set_index("design")
    saved = designs.loc["people alone", "answers"] - designs.loc["recommended", "answers"]
    assert saved > 0 and f"saves about {saved:,}" in result.recommendation
    chosen = pd.read_csv(tmp_path / "photos.csv").merge(world.images)
    assert (chosen["set"] == chosen["district"]).all() and len(chosen) < 300
    assert (
        chosen["set"].value_counts().to_dict()
        == result.allocation.set_index("group")["photos"].to_dict()
    )
    assert chosen["image"].isin(world.ids[100:]).mean() > 0.7
    assert "no study.toml" in result.notes[0] and not (tmp_path / "study.toml").exists()


def test_before_and_after_are_drawn_together():
    world = World(400)
    images = world.redesigned()
    table = world.table(80, 10, ["scooter"], photos=np.arange(80))
    given = {"by": "phase", "images": images, "goal": "difference=0.15", "repeats": 4}
    paired = streetpanel.pilot(table, paired="street", **given)
    assert set(paired.photos.merge(images)["street"].value_counts()) == {2}
    assert "between before and after" in paired.recommendation
    assert len(paired.photos) < 400


def test_a_study_file_keeps_all_that_people_would_meet(photo_folder, tmp_path, fake_model):
    (streets := tmp_path / "streets").mkdir()
    for trees, cars in np.ndindex(2, 2):
        name = f"{['no', 'yes'][trees]}_{['no', 'yes'][cars]}.png"
        Image.new("RGB", (64, 48), (90 * trees, 90 * cars, 0)).save(streets / name)
    more = '[population]\nwhere = { country = "Chile" }\n[fieldwork]\ntitle = "Ours"\n'
    (file := tmp_path / "study.toml").write_text(
        EVERY_KIND.replace("Where to?", "Which place looks safer?") + more
    )
    streetpanel.pilot(file, tmp_path, n=12, goal="comparisons=1", max_minutes=5, **QUICK)
    own, planned = load_study(file), load_study(tmp_path / "recommended.toml")
    assert (planned.questions, planned.checks) == (own.questions, own.checks)
    assert (planned.fieldwork.title, planned.fieldwork.where) == ("Ours", {"country": ["Chile"]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": "margin=5"}, "runs from 0 to 1"),
        ({"goal": "difference=0.1"}, "between which groups"),
        ({"goal": "margin=0.1", "by": "distrct"}, "neither the images nor the people"),
        ({"goal": "margin=0.1", "by": ["district", "aid"]}, "one --by"),
        ({"population": {"where": {"aid": "scoter"}}}, "Did you mean 'scooter'"),
        ({"population": {"where": {"aids": "cane"}}}, "Did you mean 'aid'"),
        ({"population": {"quotas": {"aid": {"cane": 1}}}}, "goes with --by aid"),
        ({"labels": "No,Yes"}, "has the points 0, 0.5, 1"),
        ({"by": "district", "image_count": 500}, "those very photos"),
    ],
)
def test_mistakes_name_their_remedy(settings, message):
    world = World(12)
    with pytest.raises(StreetpanelError, match=message):
        streetpanel.pilot(world.table(20, 12, ("cane", "scooter")), images=world.images, **settings)


def test_votes_have_no_mean_of_all_photos():
    with pytest.raises(StreetpanelError, match="--by district"):
        streetpanel.pilot(40, questions="safe", goal="margin=0.5")


def test_chosen_photos_keep_their_ids_where_folders_repeat_a_name(tmp_path):
    for name in ("north/1.png", "north/2.png", "south/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    paths, chosen = find_photos([tmp_path]), ["2", "north/1"]
    keys, renamed = _shown(chosen, paths)
    (tmp_path / "study.toml").write_text(as_toml(keys, [], tmp_path))
    study = load_study(tmp_path / "study.toml")
    assert list(find_photos(study.images, study.image_ids)) == chosen and not renamed
