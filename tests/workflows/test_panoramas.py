"""Each command that takes photos, on a folder of panoramas and an ordinary photo."""

from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel.places.photos import find_photos, load_photos
from tests.calibrating.world import vote
from tests.fakes import FakeEncoder
from tests.places.spheres import paint_panoramas, textured
from tests.web.people import Person

VIEWS = ["view_front", "view_right", "view_back", "view_left"]
ASKED = {"questions": ["safe", "beautiful"], "n": 20}


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])


@pytest.fixture
def uncut():
    """Within it, no file is known for a panorama, as in 0.2.0."""
    return partial(patch, "streetpanel.places.panoramas.recognised", lambda *_: (None, False))


@pytest.fixture
def mixed(tmp_path):
    shades = [[60, 100, 140, 180], [180, 140, 100, 60], [170, 170, 170, 170]]
    folder = paint_panoramas(tmp_path / "mixed", np.array(shades)[..., None], contrast=20)
    textured(9, (100,) * 3, 20).save(folder / "photo.png")
    return folder


def test_a_run_has_the_scores_of_views_that_rate_gives(mixed, tmp_path):
    run = streetpanel.run(mixed, out=tmp_path / "run", **ASKED)
    columns = ["question", "image", *VIEWS]
    rated = streetpanel.rate(mixed, **ASKED)[columns]
    pd.testing.assert_frame_equal(run.scores[columns], rated, atol=1e-3)
    page = (tmp_path / "run" / "report.html").read_text()
    assert f"back {rated.loc[0, 'view_back']:.1f}<" in page and "3, cut into level views" in page
    assert page.count('<small class="views">') == 6 and " nan<" not in page


def test_a_run_that_began_with_uncut_panoramas_goes_on_so(mixed, tmp_path, uncut, capsys):
    with uncut():
        first = streetpanel.run(mixed, out=tmp_path / "run", **ASKED)
    again = streetpanel.run(mixed, out=tmp_path / "run", **ASKED)
    assert "began with its panoramas uncut (3)" in capsys.readouterr().err
    pd.testing.assert_frame_equal(again.scores, first.scores)
    assert "Uncut panoramas" in (tmp_path / "run" / "report.html").read_text()


def test_a_survey_of_people_that_began_uncut_goes_on_so(mixed, tmp_path, uncut):
    settings = {"questions": ["safe"], "port": 0, "n": 5, "wait": False}
    with uncut(), streetpanel.serve(mixed, tmp_path / "run", **settings) as serving:
        Person(serving.url).until("trial")
    with streetpanel.serve(mixed, tmp_path / "run", **settings) as serving:
        (person := Person(serving.url)).until("trial")
        assert len(person.images) == 2


def test_a_folder_without_answers_begins_again_with_views(mixed, tmp_path, uncut):
    settings = {"questions": ["safe"], "port": 0, "n": 5, "wait": False}
    with uncut(), streetpanel.serve(mixed, tmp_path / "run", **settings):
        pass
    with streetpanel.serve(mixed, tmp_path / "run", **settings) as serving:
        (person := Person(serving.url)).until("trial")
        assert len(person.images) >= 5


@pytest.fixture
def judged(tmp_path):
    """Panoramas, and people's votes for the redder ones."""
    red = np.random.default_rng(0).normal(size=(20, 4)).clip(-2, 2)
    folder = paint_panoramas(tmp_path / "photos", 128 + 30 * red[..., None] * [1, 0, -1])
    true = pd.DataFrame({"safe": 2 * red.mean(axis=1)}, np.arange(20).astype(str))
    return folder, vote(true, people=100)


def test_a_calibration_on_uncut_panoramas_is_named(judged, tmp_path, uncut, capsys):
    folder, votes = judged
    for context, file in ((uncut, "old.json"), (nullcontext, "new.json")):
        with context():
            streetpanel.calibrate(folder, against=votes, out=tmp_path / file)
        streetpanel.rate(folder, calibration=tmp_path / file, questions=["safe"], n=10)
        assert ("these panoramas uncut" in capsys.readouterr().err) == (context is uncut)


def test_a_benchmark_that_began_uncut_goes_on_so(judged, tmp_path, uncut, monkeypatch, capsys):
    monkeypatch.setattr("streetpanel.report.figures.draw_plot", lambda *_, **__: None)
    settings = {"images": judged[0], "against": judged[1]}
    with uncut():
        first = streetpanel.benchmark("local:fast", tmp_path / "out", **settings)
    again = streetpanel.benchmark("local:fast", tmp_path / "out", **settings)
    assert "began with its panoramas uncut (20)" in capsys.readouterr().err
    pd.testing.assert_series_equal(again.leaderboard["r"], first.leaderboard["r"])


def test_qualtrics_gets_a_sheet_of_the_views_and_says_what_it_is(mixed, tmp_path):
    key = streetpanel.export_qualtrics(mixed, out := tmp_path / "out", questions=["safe"])
    file = key.set_index("image_A")["file_A"]["0"].iloc[0]
    sheet = np.asarray(Image.open(out / "images" / file).resize((2, 2), Image.Resampling.BOX))
    assert sheet[..., 0].ravel() == pytest.approx([60, 100, 140, 180], abs=8)
    assert "one place, seen in each direction" in (out / "survey.txt").read_text()


def test_select_passes_on_the_whole_panorama(mixed, tmp_path):
    streetpanel.select(mixed, out=(out := tmp_path / "out"), size=4)
    views = {p.id: len(p.views) for p in load_photos(find_photos([out / "photos"]))}
    assert views == {"0": 4, "1": 4, "2": 4, "photo": 1}


def test_a_map_has_the_places_scores(mixed, tmp_path):
    rated = streetpanel.rate(mixed, out=tmp_path / "rated.csv", questions=["safe"], n=10)
    where = pd.DataFrame({"image": rated["image"], "lat": [60, 60.1, 60.2, 60.3], "lon": 25})
    streetpanel.map_scores(tmp_path / "rated.csv", locations=where, out=tmp_path / "map")
    mapped = pd.read_csv(tmp_path / "map" / "places.csv")
    assert mapped["safe"].tolist() == pytest.approx(rated["score"].tolist(), abs=1e-3)
