import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.single.probes import features
from streetpanel.places.photos import views_of
from streetpanel.workflows.preparation import prepare
from tests.calibrating.world import vote
from tests.fakes import FakeEncoder
from tests.places.spheres import paint_panoramas, textured

SAFE = {"questions": ["safe"], "n": 10}
VIEWS = ["view_front", "view_right", "view_back", "view_left"]


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])


def test_rate_gives_a_row_to_a_place_and_a_column_to_a_view(tmp_path):
    shades = [[60, 100, 140, 180], [180, 140, 100, 60], [170, 170, 170, 170]]
    paint_panoramas(tmp_path, np.array(shades)[..., None], contrast=20)
    textured(9, (100,) * 3, 20).save(tmp_path / "photo.png")
    table = streetpanel.rate(tmp_path, questions=["safe", "beautiful"], n=10)
    assert table["image"].tolist() == ["0", "1", "2", "photo"] * 2
    assert list(table)[-5:] == [*VIEWS, "unusual_views"]
    safe = table[table["question"] == "safe"].set_index("image")
    assert safe.loc["0", VIEWS].is_monotonic_increasing
    assert safe.loc["1", VIEWS].is_monotonic_decreasing and safe.loc["photo", VIEWS].isna().all()
    assert safe.loc["0", "view_right"] == pytest.approx(safe.loc["photo", "score"], abs=0.1)
    assert safe.loc["0", "score"] == pytest.approx(safe.loc["1", "score"], abs=0.1)
    assert safe.loc["0", "view_right"] < safe.loc["0", "score"] < safe.loc["0", "view_back"]
    assert table.loc[5, VIEWS].is_monotonic_decreasing
    assert table.loc[0, "unusual_views"].startswith("front: very small; right")


def test_without_panoramas_the_columns_are_as_ever(photo_folder):
    assert list(streetpanel.rate(photo_folder, **SAFE))[-1] == "unusual_reason"


def test_a_calibration_is_fitted_to_places_and_never_scores_a_view_that_it_saw(tmp_path):
    random = np.random.default_rng(0)
    red = random.normal(size=(40, 4)).clip(-2, 2)
    paint_panoramas(folder := tmp_path / "photos", 128 + 30 * red[..., None] * [1, 0, -1])
    true = pd.DataFrame({"safe": 2 * red.mean(axis=1)}, np.arange(40).astype(str))
    streetpanel.calibrate(folder, against=vote(true, people=300), out=(file := tmp_path / "c.json"))
    rated = streetpanel.rate(folder, calibration=file, **SAFE).set_index("image").loc[true.index]
    assert set(rated["basis"]) == {"out of fold"} and rated["score"].corr(true["safe"]) > 0.9
    assert np.corrcoef(rated[VIEWS].to_numpy().ravel(), red.ravel())[0, 1] > 0.9

    panel = prepare(folder, 10, {"questions": ["safe"], "calibration": file}).panel
    assert (panel.of_views.fold == np.repeat(panel.fold, 4)).all()
    model, seen = Calibration.load(file).images, features(FakeEncoder(), views_of(panel.photos))
    _, distance = model.from_features(seen, panel.of_views.fold)
    assert (distance > model.usual_distance).mean() < 0.03
