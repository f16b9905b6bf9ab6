import os
import subprocess
import sys
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError
from scipy.ndimage import binary_dilation

from streetpanel.errors import StreetpanelError
from streetpanel.places.scenes import AMOUNTS, Scene, draw, save_scenes, varied_scenes

SIZE = (192, 144)
LEVELS = (0, 0.3, 0.65, 1)
SEEDS = (1, 2)
BARE = dict.fromkeys(AMOUNTS, 0) | {"upkeep": 1}
BUSY = dict.fromkeys(AMOUNTS, 0.65)


@cache
def _pixels(scene):
    return np.asarray(draw(scene, SIZE), dtype=int)


def pixels(street, seed, **amounts):
    return _pixels(Scene(seed=seed, **street | amounts))


def changed(first, second, by=0):
    return np.abs(first - second).max(axis=2) > by


def foliage(picture):
    red, green, blue = np.moveaxis(picture, 2, 0)
    return ((green > red + 12) & (green > blue + 20)).mean()


@pytest.mark.parametrize("seed", SEEDS)
def test_more_trees_give_more_foliage(seed):
    shares = [foliage(pixels(BARE, seed, trees=level)) for level in LEVELS]
    assert shares[0] == 0
    assert all(more > fewer + 0.015 for fewer, more in pairwise(shares))
    assert shares[-1] > 0.08


@pytest.mark.parametrize("seed", SEEDS)
def test_more_sidewalk_gives_more_pale_ground(seed):
    ground = [pixels(BARE, seed, sidewalk=level)[SIZE[1] * 3 // 4 :] for level in LEVELS]
    brightness = [picture.mean() for picture in ground]
    assert all(more > less + 1 for less, more in pairwise(brightness))


@pytest.mark.parametrize("seed", SEEDS)
def test_neglect_makes_the_street_dingy(seed):
    brightness = [pixels(BARE, seed, upkeep=level).mean() for level in LEVELS]
    assert all(kept > worn + 1 for worn, kept in pairwise(brightness))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("element", AMOUNTS)
def test_every_step_moves_the_picture_further_from_none(element, seed):
    pictures = [pixels(BARE, seed, **{element: level}) for level in LEVELS]
    distances = [np.abs(picture - pictures[0]).mean() for picture in pictures]
    assert all(far > near * 1.02 for near, far in pairwise(distances))
    assert all(changed(*step, by=20).mean() > 0.002 for step in pairwise(pictures))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("element", ["trees", "sidewalk", "cars", "people", "shops"])
def test_a_higher_amount_keeps_what_a_lower_one_shows(element, seed):
    none, *pictures = (pixels(BARE, seed, **{element: level}) for level in LEVELS)
    for lower, higher in pairwise(pictures):
        shown = changed(lower, none, by=20)
        assert changed(higher, none)[shown].mean() > 0.99


@pytest.mark.parametrize("element", AMOUNTS)
def test_one_amount_leaves_everything_else_in_place(element):
    """Among the other elements, a change touches no pixel that it would not touch alone."""
    alone, among_others = (
        changed(pixels(street, 1, **{element: 0.3}), pixels(street, 1, **{element: 0.65}))
        for street in (BARE, BUSY)
    )
    strays = among_others & ~binary_dilation(alone)
    assert among_others.sum() > 100
    assert strays.sum() < 0.01 * among_others.sum()


def test_another_seed_is_another_street():
    assert changed(pixels(BARE, 1), pixels(BARE, 2), by=20).mean() > 0.3


@pytest.mark.parametrize("size", [(1, 1), (60, 200), (300, 50)])
def test_any_shape_is_painted_to_its_edges(size):
    picture = draw(Scene(), size)
    assert (picture.mode, picture.size) == ("RGB", size)
    assert np.asarray(picture).max(axis=2).min() > 10


def test_an_empty_size_is_refused():
    with pytest.raises(StreetpanelError, match="0x10"):
        draw(Scene(), (0, 10))


@pytest.mark.parametrize("element", AMOUNTS)
@pytest.mark.parametrize("amount", [-0.01, 1.01, float("nan"), "lots"])
def test_bad_amounts_are_refused(element, amount):
    with pytest.raises(ValidationError, match=element):
        Scene(**{element: amount})


def test_a_misspelt_element_is_refused():
    with pytest.raises(ValidationError, match="tres"):
        Scene(tres=0.5)


@pytest.mark.parametrize(("count", "most"), [(12, 0.15), (40, 0.02)])
def test_varied_scenes_are_spread_evenly_and_nearly_uncorrelated(count, most):
    scenes = varied_scenes(count, seed=3)
    amounts = np.array([[getattr(scene, element) for element in AMOUNTS] for scene in scenes])
    for column in amounts.T:
        assert sorted((column * count).astype(int)) == list(range(count))
    assert np.abs(np.corrcoef(amounts.T) - np.eye(len(AMOUNTS))).max() < most
    assert len({scene.seed for scene in scenes}) == count


def test_varied_scenes_follow_their_seed():
    assert varied_scenes(3, seed=1) == varied_scenes(3, seed=1) != varied_scenes(3, seed=2)


def test_no_scenes_are_refused():
    with pytest.raises(StreetpanelError, match="at least one"):
        varied_scenes(0)


def test_saved_scenes_match_their_table(tmp_path):
    scenes = varied_scenes(2)
    table = save_scenes(scenes, tmp_path / "new" / "folder")
    assert list(table.columns) == ["image", *AMOUNTS]
    assert table["image"].tolist() == ["scene-01", "scene-02"]
    assert table["cars"].tolist() == [scene.cars for scene in scenes]
    with Image.open(tmp_path / "new" / "folder" / "scene-02.png") as saved:
        assert saved.tobytes() == draw(scenes[1]).tobytes()


def test_another_process_writes_the_same_bytes(tmp_path):
    script = "import sys, streetpanel.places.scenes as s; s.save_scenes([s.Scene()], sys.argv[1])"
    other_hashes = os.environ | {"PYTHONHASHSEED": "12345"}
    subprocess.run([sys.executable, "-c", script, tmp_path / "there"], check=True, env=other_hashes)
    save_scenes([Scene()], tmp_path / "here")
    here, there = (tmp_path / place / "scene-01.png" for place in ("here", "there"))
    assert here.read_bytes() == there.read_bytes()
