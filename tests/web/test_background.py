import json
import time

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.core.responses import _OF_AN_ANSWER
from streetpanel.places.photos import find_photos
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.study_file import load_study
from streetpanel.web import visits
from tests.web.people import NOT_SAID, Person
from tests.web.test_in_browser import PHONE, ready

AID = {"name": "aid", "text": "Which aid?", "options": ["Cane", "Scooter, electric", "middle"]}
PASSABLE = {"kind": "rating", "name": "pass", "text": "Can you pass?", "images_each": 3}
PASSABLE |= {"scale": ["no", "unsure", "yes"]}
BALANCED = {"questions": [PASSABLE], "pairing": "balanced"}


def using(serving, aid):
    return Person(serving.url, **{"own-aid": aid})


def test_answers_become_attributes(serve):
    serving = serve(about=[], background=[AID], study={"pairs_per_question": 5})
    page = using(serving, "Cane").until("about").page
    assert "> middle<" in page  # which is also a label of SPECS, with words of its own
    assert using(serving, "Skates").until("about").send() == 422
    for aid in ("Cane", "Scooter, electric") * 3 + (NOT_SAID,):
        using(serving, aid).until("finished")
    serving.stop()
    aids = pd.read_csv(serving.folder / "participants.csv")["aid"]
    assert aids.fillna("").tolist() == ["Cane", "Scooter, electric"] * 3 + [""]
    assert set(streetpanel.subgroups(serving.folder, by="aid")["by"]) == {"aid"}


def test_where_and_quotas(serve):
    other = AID | {"name": "second aid"}
    rules = {"where": {"Aid": ["cane", "scooter electric"]}, "quotas": {"aid": {"Cane": 1}}}
    serving = serve(about=[], background=[other, AID], **rules)
    screens = [
        Person(serving.url, **{"own-aid": aid, "own-second_aid": "Cane"}).until("trial").screen
        for aid in ("Scooter, electric", "Cane", "Cane", "middle", NOT_SAID)
    ]
    assert screens == ["trial"] * 2 + ["screened-out"] * 3
    with pytest.raises(StreetpanelError, match=r"nobody can answer 'Scooter'.*leave out"):
        serve(background=[AID], where={"aid": ["Scooter", "electric"]})


@pytest.mark.parametrize(
    ("background", "message"),
    [
        ([AID, AID | {"name": "Aid"}], "'aid' is there twice"),
        ([AID | {"name": "Age group"}], "through `about`"),
        *(([AID | {"name": name}], "has a meaning") for name in ("Finished", "rating", "bfi_1")),
        *(([AID | {"name": name}], "can't be typed") for name in ("a=b", "a,b", "a x b", "@a")),
        ([AID | {"options": ["Yes, often", "yes often"]}], "count as the same"),
        ([AID | {"options": ["Yes", "prefer not to say"]}], "two or more"),
        ([AID | {"options": ["Yes", " "]}], "is empty"),
        ([AID | {"options": range(301)}], "at most 300"),
        ([AID | {"where": {}}], "'where' in fieldwork.background"),
        ([AID | {"name": f"a{at}"} for at in range(21)], "at most 20"),
    ],
)
def test_mistakes_are_named(photo_folder, background, message):
    with pytest.raises(StreetpanelError, match=message):
        load_study(photo_folder, fieldwork={"background": background})


def test_no_column_of_answers_can_hide_an_attribute(photo_folder):
    for name in _OF_AN_ANSWER:
        with pytest.raises(StreetpanelError, match="has a meaning"):
            load_study(photo_folder, fieldwork={"background": AID | {"name": name}})


def test_the_longest_answers_fit_in_a_form(serve):
    options = ["\U0001f9bd" * 200, "b"]
    names = ["\U00020000" * 58 + str(at) for at in range(20)]
    serving = serve(background=[{"name": n, "text": "?", "options": options} for n in names])
    person = Person(serving.url, **{f"own-{name}": options[0] for name in names})
    assert person.until("trial").screen == "trial"


def test_an_answered_question_keeps_its_meaning(serve):
    serve(about=[], background=[AID | {"text": "A draft"}]).stop()
    with serve(about=[], background=[AID]) as serving:
        using(serving, "Cane").until("finished")
    serve(about=[]).stop()
    for change in ({"text": "Which other aid?"}, {"options": ["Cane", "Crutch"]}, {"name": "Aid"}):
        with pytest.raises(StreetpanelError, match=f"answers to 'aid' with the {min(change)}"):
            serve(about=[], background=[AID | change])
    cars = {"name": "cars", "text": "How many?", "options": [0, 1, 2]}
    reordered = AID | {"options": AID["options"][::-1]}
    serving = serve(about=[], background=[cars, reordered], where={"cars": 0})
    Person(serving.url, **{"own-aid": "middle", "own-cars": "0"}).until("finished")
    people = serving.tables().participants[["aid", "cars"]].fillna("")
    assert people.to_numpy().tolist() == [["Cane", ""], ["middle", "0"]]


def test_in_a_browser_by_keyboard(browser, serve):
    hostile = "\"'><img src=x onerror=alert(1)><u>{{ 7*7 }} &amp;"
    few = {"name": "action", "text": hostile, "options": [hostile, "=1+1"]}
    many = {"name": "connection", "text": "Which line?", "options": [*range(20), hostile]}
    serving = serve(about=[], background=[few, many], study=BALANCED)
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        page.goto(serving.url)
        page.get_by_role("button", name="I agree").click()
        ready(page, "about")
        assert not page.locator("u, [onerror]").count()
        expect(page.get_by_role("group", name=hostile).get_by_role("radio")).to_have_count(3)
        for key in ("Tab", "ArrowDown", "Tab"):
            page.keyboard.press(key)
        expect(page.get_by_label("Which line?")).to_be_focused()
        for key in ("End", "ArrowUp", "Tab", "Enter"):
            page.keyboard.press(key)
        ready(page, "section")
    serving.stop()
    person = streetpanel.read_votes(serving.folder).participants.iloc[0]
    assert person[["action", "connection"]].tolist() == ["=1+1", hostile]
    assert "'=1+1" in (serving.folder / "participants.csv").read_text()


@pytest.mark.parametrize(("photos", "each"), [(25, 20), (52, 20), (400, 20)])
def test_balanced_ratings_are_even_shuffled_and_linked(photo_folder, photos, each):
    study = load_study(photo_folder, **BALANCED | {"questions": [PASSABLE | {"images_each": each}]})
    hands = Design(study, 2000, photos).shown(0, np.arange(2000))[..., 0]
    for people in (7, 40):
        assert np.ptp(np.bincount(hands[:people].ravel(), minlength=photos)) <= 1
    position = np.bincount(hands.ravel(), np.tile(np.arange(each), 2000)) / np.bincount(hands.flat)
    assert position.std() < 1.4 * np.arange(each).std() / np.sqrt(2000 * each / photos)
    seen = np.zeros((40, photos))
    np.put_along_axis(seen, hands[:40], 1, axis=1)
    assert (seen.sum(axis=1) == each).all() and np.linalg.matrix_power(seen @ seen.T, 8).all()


def test_later_people_make_up_for_leavers_and_the_excluded(serve, photo_folder, monkeypatch):
    study = BALANCED | {"min_seconds": 1}
    serving = serve(about=[], background=[AID], where={"aid": "Cane"}, study=study)
    for _ in range(3):
        using(serving, "Cane").until("finished")
        using(serving, "middle").until("finished")
    planned = Design(load_study(photo_folder, **BALANCED), 3, 8).shown(0, np.arange(3))
    assert serving.tables().ratings["image"].tolist() == [f"p{at}" for at in planned.flat]
    for _ in range(4):
        using(serving, "Cane").until("trial").send()
        hasty = using(serving, "Cane").until("trial")
        assert [hasty.send(seconds="0.1") for _ in range(3)] == [200] * 3
    time.sleep(0.01)
    left, moment = visits.moment(), visits.moment
    monkeypatch.setattr(visits, "moment", lambda ago=0: left if ago else moment())
    for person in [using(serving, "Cane").until("trial") for _ in range(9)]:
        person.until("finished")
    assert serving.tables().ratings["image"].value_counts().tolist() == [5] * 8


@pytest.mark.parametrize("in_numbers", [False, True])
def test_through_qualtrics(photo_folder, tmp_path, capsys, in_numbers):
    fieldwork = {"background": [AID], "where": {"aid": "Cane"}}
    own = BALANCED | {"questions": [PASSABLE | {"values": [0, 0.5, 1]}], "fieldwork": fieldwork}
    streetpanel.export_qualtrics(load_study(photo_folder, **own), key := tmp_path / "key")
    assert "set up in Qualtrics: fieldwork's where" in capsys.readouterr().err
    choices = f"Which aid?\n[[Choices]]\nCane\nScooter, electric\nmiddle\n{NOT_SAID}\n"
    assert f"[[ID:B1]]\n{choices}" in (key / "survey.txt").read_text()

    def imported(aids):
        rows = {"ResponseId": ["R_1", "R_2", "R_3"], "Status": 0, "Duration (in seconds)": 90}
        rows |= {"Finished": 1 if in_numbers else "True", "B1": aids}
        rows["1_S1"] = [1, 2, 3] if in_numbers else PASSABLE["scale"]
        pd.DataFrame(rows).to_csv(tmp_path / "responses.csv", index=False)
        return streetpanel.import_qualtrics(tmp_path / "responses.csv", key, tmp_path / "answers")

    aids = [2, 4, ""] if in_numbers else ["Scooter, electric", NOT_SAID, ""]
    tables = imported(aids)
    assert tables["participants"]["aid"].fillna("").tolist() == ["Scooter, electric", "", ""]
    ratings = tables["ratings"][["rating", "scale_low", "scale_high"]]
    assert ratings.to_numpy().tolist() == [[0, 0, 1], [0.5, 0, 1], [1, 0, 1]]
    with pytest.raises(StreetpanelError, match="B1 is '9'"):
        imported([9, "", ""])

    earlier = json.loads((key / "key.json").read_text()) | {"version": 1}
    del earlier["background"], earlier["blocks"][0]["values"]
    (key / "key.json").write_text(json.dumps(earlier))
    assert imported(aids)["ratings"]["rating"].tolist() == [1, 2, 3]


def test_selected_photos_keep_the_ids_of_their_folder(tmp_path):
    for name in ("north/1.jpg", "north/2.jpg", "north/2.png", "south/3.jpg", "east/old/1.jpg"):
        (file := tmp_path / "city" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (tmp_path / "plan").mkdir()
    keys = 'images = "../city"\nimage_ids = ["north/1", "2.png", "3"]'
    (tmp_path / "plan/study.toml").write_text(keys)
    study = load_study(tmp_path / "plan")
    found = find_photos(study.images, study.image_ids)
    with pytest.raises(StreetpanelError, match="image_ids has 1, which no photo has"):
        find_photos(study.images, ["1"])
    assert list(found) == ["2.png", "3", "north/1"]
    assert found.items() <= find_photos([tmp_path / "city"]).items()
