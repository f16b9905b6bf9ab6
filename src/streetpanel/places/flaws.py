"""The checks for unusual images that need only pixels, and no model.

Their limits lie beyond the photos of SPECS (Quintana et al., 2025). benchmarks/unusual.py
tries them on other studies, and fits ORIENTATION.
"""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dctn

from streetpanel.cache import shelf
from streetpanel.messages import progress
from streetpanel.places.photos import Photo, for_sending, views_of
from streetpanel.places.unusual import REASONS, Flaw

Numbers = NDArray[np.floating]
Flaws = NDArray[np.uint8]  # a Flaw for each photo

# In the keys of cached and stored results. Raise it with any change to the checks or to Flaw.
VERSION = 1
_SIDE = 256
_SMALLEST = 200  # on the longer side; encoders look at 224
_NARROWEST = 100
_ENOUGH_TO_CHECK = for_sending(512)
_AT_ONCE = 64
_NOT_BLACK = [shade > 24 for shade in range(256)]
_MISSING = frozenset({Flaw.BLANK, Flaw.NOISE, Flaw.COVERED})
_BY_QUARTER_TURNS = (Flaw.NONE, Flaw.SIDEWAYS, Flaw.UPSIDE_DOWN, Flaw.SIDEWAYS)

ORIENTATION = Path(__file__).with_name("orientation.json")
_SQUARE, _CELLS, _DIRECTIONS = 128, 8, 16
_WAVES = np.cos(np.pi * np.outer(np.arange(3), np.arange(_CELLS) + 0.5) / _CELLS)
_WAVES[1:] *= np.sqrt(2)
# Three waves down and two across. Finer layouts did no better in a city that the fit had not seen.
_LAYOUTS = np.einsum("iy,jx->ijyx", _WAVES, _WAVES[:2]).reshape(-1, _CELLS**2) / _CELLS


def reasons_of(photos: Sequence[Photo], flaws: Flaws) -> dict[str, str]:
    """By id, for the photos that have a flaw."""
    return {photos[at].id: REASONS[flaws[at]] for at in np.flatnonzero(flaws).tolist()}


def check_photos(photos: Sequence[Photo]) -> Flaws:
    """`flaws_of` any number of photos, with a progress bar."""
    flaws = np.zeros(len(photos), np.uint8)
    with progress("Checking the images", len(photos)) as advance:
        for start in range(0, len(photos), _AT_ONCE):
            block = photos[start : start + _AT_ONCE]
            flaws[start : start + _AT_ONCE] = flaws_of(block)
            advance(len(block))
    return flaws


def flaws_of(photos: Sequence[Photo]) -> Flaws:
    """Of a block of photos. Cached."""
    return of_places(photos, _flaws_of_views(views_of(photos)))


def of_places(photos: Sequence[Photo], of_views: Flaws) -> Flaws:
    """A panorama has a flaw if half its views have one, or if a view is missing in whole or part.

    One view may well face a bare wall, a shop window or the sun.
    """
    if len(of_views) == len(photos):
        return of_views
    flaws, views = np.zeros(len(photos), np.uint8), iter(of_views.tolist())
    for at, photo in enumerate(photos):
        own = list(islice(views, len(photo.views)))
        if 2 * len(found := sorted(filter(None, own))) >= len(own):
            flaws[at] = max(found, key=found.count)
        elif _MISSING.intersection(found):
            flaws[at] = Flaw.COVERED
    return flaws


def _flaws_of_views(photos: Sequence[Photo]) -> Flaws:
    cache = shelf("readings")
    keys = [f"flaw {VERSION} {photo.sha256} {photo.rendition.longest_side}" for photo in photos]
    found = {key: cache.get(key) for key in keys}
    if new := {key: photo for key, photo in zip(keys, photos, strict=True) if not found[key]}:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for key, flaw in zip(new, pool.map(_flaw_of, new.values()), strict=True):
                found[key] = stored = bytes([flaw])
                cache.set(key, stored)
    return np.frombuffer(b"".join(found[key] or b"" for key in keys), np.uint8)


def _flaw_of(photo: Photo) -> Flaw:
    if photo.rendition.longest_side < _ENOUGH_TO_CHECK.longest_side:
        photo = replace(photo, rendition=_ENOUGH_TO_CHECK)
    picture = photo.picture()
    # A photo is never enlarged, so a small one still has the size of its file.
    is_tiny = max(picture.size) < _SMALLEST or min(picture.size) < _NARROWEST
    scale = _SIDE / max(picture.size)
    size = (round(picture.width * scale) or 1, round(picture.height * scale) or 1)
    picture.draft(None, size)
    decoded = picture.convert("L")
    grey = np.asarray(decoded.resize(size, Image.Resampling.LANCZOS))
    shares = np.bincount(grey.ravel(), minlength=256) / grey.size
    if np.convolve(shares, np.ones(9)).max() > 0.85:  # with room for a line of text
        return Flaw.BLANK
    if is_tiny:
        return Flaw.TINY
    if shares[:80].sum() > 0.95 or grey.mean() < 30:
        return Flaw.DARK
    power = dctn(grey.astype(np.float32), norm="ortho") ** 2
    middling, fine = _detail(power, 112, 144), _detail(power, 168, 208)
    if fine.min() > -0.5:
        return Flaw.NOISE
    if shares[:6].sum() > 0.35 or _blank_lines(grey) > 0.3:
        return Flaw.COVERED
    if shares[245:].sum() > 0.5 or shares[185:].sum() > 0.75 or grey.std() < 16:
        return Flaw.PALE
    is_soft = middling.min() < -2.3 or (scale <= 1 and fine.mean() < -2.1)
    if is_soft or _blockiness(np.asarray(decoded)) > 0.45:
        return Flaw.BLURRED
    without_black_bars = picture.crop(decoded.point(_NOT_BLACK).getbbox())
    return _BY_QUARTER_TURNS[_quarter_turns(without_black_bars)]


def _detail(power: Numbers, low: int, high: int) -> Numbers:
    """Down and across: log10 of the power that a picture gains from `low` to `high` px.

    That is against its power from 24 to 64 px. Sharp photos have about -1.3, and noise has 0.
    """

    def band(waves: Numbers, start: int, end: int) -> float:
        along, across = (length / _SIDE for length in waves.shape)
        own = waves[int(start * along) : int(end * along), : int(64 * across)]
        return float(own.mean()) + 1e-3

    return np.log10([band(waves, low, high) / band(waves, 24, 64) for waves in (power, power.T)])


def _blank_lines(grey: NDArray[np.uint8]) -> float:
    """The largest share of rows, or of columns, that have one and the same shade throughout."""
    rows, columns = (lines[np.ptp(lines, axis=1) <= 4, 0] for lines in (grey, grey.T))
    rows = rows[rows < 235]  # an overcast sky is often white from side to side
    return max(
        float(np.convolve(np.bincount(shades, minlength=1), np.ones(5)).max()) / int(count)
        for shades, count in zip((rows, columns), grey.shape, strict=True)
    )


def _blockiness(grey: NDArray[np.uint8]) -> float:
    """Enlarged in square blocks, a picture changes at some rows and columns and not at the next."""
    steps = [np.abs(np.diff(lines.astype(np.int16))).mean(axis=0) for lines in (grey, grey.T)]
    return float(min(np.abs(np.diff(step)).mean() / (step.mean() + 1e-3) for step in steps))


def _quarter_turns(picture: Image.Image) -> int:
    """How many, anticlockwise, would set it upright. 0 unless another way is clearly better.

    That is by a linear model of where a street photo's sky, ground and edges lie.
    """
    fit = _fitted()
    uprightness = upright_cues(picture) @ fit["weights"]
    margins = fit["margins"]["tall" if picture.height > picture.width else "wide"]
    return int(uprightness.argmax()) if (uprightness - margins > uprightness[0]).any() else 0


def upright_cues(picture: Image.Image) -> Numbers:
    """A row for the RGB picture after each of 0 to 3 quarter turns."""
    square = (
        np.asarray(picture.resize((_SQUARE, _SQUARE), Image.Resampling.BILINEAR), np.float32) / 255
    )
    red, green, blue = square.transpose(2, 0, 1)
    light = (red + green + blue) / 3
    shade = (light - light.mean()) / (light.std() + 0.02) / 5
    # Against the photo's own median, since each camera has a tint.
    blueness, greenness = (
        (share := part / (3 * light + 0.1)) - np.median(share[::4, ::4])
        for part in (blue - red, 2 * green - red - blue)
    )
    smooth = np.exp(-np.hypot(*np.gradient(shade)) / 0.02)
    grey = np.exp(-np.hypot(blueness, greenness) / 0.03)
    bright = light > 0.85 * np.quantile(light[::2, ::2], 0.98)
    plain = (3 * shade, np.tanh(15 * blueness), np.tanh(15 * greenness))
    surfaces = (smooth, grey, bright, shade < -0.2)
    cloud, road = 2 * smooth * bright, 2 * smooth * grey * ~bright
    sky = 2 * smooth * (blueness > 0.03) * (shade > 0)
    leaves = (1 - smooth) * (greenness > 0.02) * (blueness < 0)
    layers = (*plain, *(2 * layer for layer in (*surfaces, cloud, road, sky, leaves)))
    colours = _means(np.stack(layers, dtype=np.float32), _CELLS)
    edges = [_edges(shade), _edges(_means(shade, _SQUARE // 4))]
    rows = []
    for turns in range(4):
        turned = [np.roll(each, -turns * _DIRECTIONS // 4, axis=0) for each in edges]
        cells = np.rot90(np.concatenate([colours, *turned]), turns, axes=(1, 2))
        rows.append((cells.reshape(len(cells), -1) @ _LAYOUTS.T).ravel())
    return np.array(rows)


def _means(layers: Numbers, cells: int) -> Numbers:
    side = layers.shape[-1] // cells
    pooling = np.repeat(np.eye(cells, dtype=np.float32), side, axis=1) / side
    return np.asarray(pooling @ layers @ pooling.T)


def _edges(shade: Numbers) -> Numbers:
    """(directions, cells, cells): a histogram of oriented gradients."""
    down, across = np.gradient(shade)
    direction = np.rint(np.arctan2(down, across) / (2 * np.pi) * _DIRECTIONS).astype(int)
    cell = np.arange(len(shade)) * _CELLS // len(shade)
    bins = (direction % _DIRECTIONS * _CELLS + cell[:, None]) * _CELLS + cell
    strength = np.sqrt(np.hypot(down, across)) * _CELLS**2 / shade.size
    sums = np.bincount(bins.ravel(), strength.ravel(), _DIRECTIONS * _CELLS**2)
    histogram = sums.reshape(_DIRECTIONS, _CELLS, _CELLS)
    return np.asarray(histogram / (histogram.sum(axis=0) + 0.05) * _DIRECTIONS / 3)


@cache
def _fitted() -> Any:
    return json.loads(ORIENTATION.read_text(encoding="utf-8"))
