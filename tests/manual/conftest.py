"""A newcomer's folder, with stand-ins for the photos, the models and the people."""

import random
import re
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.places.scenes import draw, varied_scenes
from tests.calibrating import world
from tests.provider import Provider
from tests.web.people import Person, filled_in

PHOTOS, PEOPLE, VISITORS = 12, 30, 10
SCOOTER = "Mobility scooter"


@pytest.fixture(scope="session")
def material(tmp_path_factory):
    """Drawn streets, and votes for the brighter of two, which the fake model prefers too."""
    folder = tmp_path_factory.mktemp("material")
    (folder / "photos").mkdir()
    light = np.zeros(PHOTOS)
    for index, scene in enumerate(varied_scenes(PHOTOS)):
        picture = draw(scene, size=(128, 96))
        picture.save(folder / f"photos/{index}.png")
        light[index] = np.mean(picture)
    rng = np.random.default_rng(0)
    left, right = np.array([rng.choice(PHOTOS, 2, replace=False) for _ in range(8 * PEOPLE)]).T
    lead = 2 * (light[left] - light[right]) / light.std() + rng.logistic(size=len(left))
    people = pd.DataFrame({"participant": range(PEOPLE), "gender": ["female", "male"] * 15})
    people.to_csv(folder / "people.csv", index=False)
    votes = {
        "participant": np.arange(len(left)) % PEOPLE,
        "question": "safe",
        "left": left,
        "right": right,
        "choice": np.select([lead > 0.5, lead < -0.5], ["left", "right"], "equal"),
    }
    pd.DataFrame(votes).to_csv(folder / "votes.csv", index=False)
    worth = pd.Series((light - light.mean()) / light.std(), map(str, range(PHOTOS)))
    ratings = world.rate(lambda person: worth + person % 2, 2 * PEOPLE, leniency=0.2)
    is_cane = ratings["participant"].str.strip("p").astype(int) % 2 == 1
    ratings.insert(1, "mobility_aid", np.where(is_cane, "Walking cane", SCOOTER))
    ratings.assign(question="passable").to_csv(folder / "ratings.csv", index=False)
    barriers = {"image": range(PHOTOS), "barrier": ["kerb", "pole"] * (PHOTOS // 2)}
    pd.DataFrame(barriers).to_csv(folder / "images.csv", index=False)
    return folder


@pytest.fixture
def desk(material, tmp_path, monkeypatch, fake_model):
    """The working folder. A survey gets its visitors and closes, and a pilot is cut short."""
    real_serve = streetpanel.serve

    def serve_to_visitors(*arguments, **settings):
        with real_serve(*arguments, **settings | {"port": 0, "wait": False}) as survey:
            for number in range(VISITORS):
                visit(survey.url, number)
        return survey

    monkeypatch.setattr(streetpanel, "serve", serve_to_visitors)
    monkeypatch.setattr(streetpanel, "pilot", partial(streetpanel.pilot, repeats=4))
    monkeypatch.chdir(shutil.copytree(material, tmp_path / "desk"))
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", provider.key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        yield tmp_path / "desk"
    assert not provider.rejected


def visit(url, number):
    person, rng = Person(url, gender=("female", "male")[number % 2]), random.Random(number)
    while person.screen not in ("finished", "screened-out"):
        form = filled_in(person.page, rng.choice)
        if aid := re.search(f'name="([^"]+)"[^>]* value="{SCOOTER}"', person.page):
            form[aid[1]] = SCOOTER if number % 3 else "Walking cane"
        assert person.send(form) == 200
