"""A local model's reading of single images: a number an image and question, cached across runs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streetpanel.agents.backends.local.models import CaptionModel, LanguageModel, Query
from streetpanel.agents.calibration import UNSEEN, ImageModel
from streetpanel.cache import fingerprint, shelf
from streetpanel.messages import progress
from streetpanel.places.flaws import Flaws
from streetpanel.places.photos import Photo, reduce_ahead, views_of
from streetpanel.places.unusual import Flaw
from streetpanel.prompts.templates import Prompt, Prompts, Wording
from streetpanel.scoring.arrays import Floats
from streetpanel.survey_engine.executor import shards_of
from streetpanel.survey_engine.questions import Ends

PHOTOS_A_BATCH = 4
FEATURES_A_BLOCK = 64
# Calibrations store a limit for each. New captions need new names.
OUT_OF_DOMAIN = {
    "indoors": ("a photo of a room indoors", "a photo taken inside a building"),
    "night": ("a photo of a street at night", "a dark photo taken at night"),
    "drawing": ("a drawing or computer rendering of a street", "a cartoon illustration"),
}
_FLAWS = {"drawing": Flaw.DRAWING, "indoors": Flaw.INDOORS, "night": Flaw.NIGHT}
_ORDINARY = ("a photo of a street in daylight",)


class Probe(NamedTuple):
    """Its reading is the mean score of the high prompts minus that of the low ones."""

    high: tuple[Prompt, ...]
    low: tuple[Prompt, ...]


def probe(
    model: LanguageModel | CaptionModel, prompts: Prompts, wording: Wording, persona: str
) -> Probe:
    if isinstance(model, LanguageModel):
        ends = (wording.ask_high, wording.ask_low)
        return Probe(*(tuple(prompts.single(persona, ask) for ask in end) for end in ends))
    return _of_captions(wording.caption_high, wording.caption_low)


def _of_captions(*ends: Sequence[str]) -> Probe:
    return Probe(*(tuple(Prompt((0, caption), "", ()) for caption in end) for end in ends))


def read_captions(model: CaptionModel, photos: Sequence[Photo], ends: Iterable[Ends]) -> Floats:
    return read(model, photos, [_of_captions(*each) for each in ends])


def read(
    model: LanguageModel | CaptionModel, photos: Sequence[Photo], probes: Sequence[Probe]
) -> Floats:
    """(photos, probes). The model is loaded only if some reading is not in the cache."""
    if not any(each.high or each.low for each in probes):
        return np.zeros((len(photos), len(probes)))
    distinct = list(dict.fromkeys(probes))
    keys = [fingerprint(model.identity, each) for each in distinct]
    cache, unread = shelf("readings"), np.float64("nan").tobytes()
    cached = b"".join(cache.get(photo.sha256 + key) or unread for photo in photos for key in keys)
    readings = np.frombuffer(cached).reshape(len(photos), len(keys)).copy()
    rows = np.flatnonzero(np.isnan(readings).any(axis=1)).tolist()
    reduce_ahead([photos[row] for row in rows[:FEATURES_A_BLOCK]])
    for batch in shards_of(rows, PHOTOS_A_BATCH):
        columns = np.flatnonzero(np.isnan(readings[batch]).any(axis=0)).tolist()
        fresh = _ask(model, [photos[r] for r in batch], [distinct[c] for c in columns])
        readings[np.ix_(batch, columns)] = fresh
        for (row, column), value in np.ndenumerate(fresh):
            cache.set(photos[batch[row]].sha256 + keys[columns[column]], value.tobytes())
    column_of = {each: column for column, each in enumerate(distinct)}
    return readings[:, [column_of[each] for each in probes]]


def features(model: CaptionModel, photos: Sequence[Photo]) -> Floats:
    """(photos, features). A panorama has the mean of its views'."""
    blocks = []
    with progress(f"Looking with {model.name}", len(photos)) as advance:
        for block in shards_of(photos, FEATURES_A_BLOCK):
            blocks.append(by_place(block, block_features(model, views_of(block))))
            advance(len(block))
    return np.concatenate(blocks)


def by_place(photos: Sequence[Photo], rows: Floats, pooled: np.ufunc | None = None) -> Floats:
    """From a row for each view to one for each photo: by default, the mean. NaN if any view is."""
    counts = np.array([len(photo.views) for photo in photos])
    joined = (pooled or np.add).reduceat(rows, counts.cumsum() - counts)
    return np.asarray(joined if pooled else (joined.T / counts).T)


def block_features(model: CaptionModel, photos: Sequence[Photo]) -> Floats:
    """Cached too."""
    cache, identity = shelf("readings"), fingerprint(model.identity, "features")
    rows = {photo.sha256: cache.get(photo.sha256 + identity) for photo in photos}
    if unseen := [photo for photo in photos if rows[photo.sha256] is None]:
        reduce_ahead(unseen)
        for photo, row in zip(unseen, model.features(unseen), strict=True):
            rows[photo.sha256] = stored = row.astype(np.float16).tobytes()
            cache.set(photo.sha256 + identity, stored)
    joined = b"".join(rows[photo.sha256] or b"" for photo in photos)
    return np.frombuffer(joined, np.float16).reshape(len(photos), -1).astype(float)


def _ask(model: LanguageModel | CaptionModel, photos: list[Photo], probes: list[Probe]) -> Floats:
    prompts = list(dict.fromkeys(prompt for each in probes for prompt in each.high + each.low))
    if not prompts:
        scores = np.zeros((len(photos), 0))
    elif isinstance(model, LanguageModel):
        logs = model.log_probabilities([Query.of(p, photo) for photo in photos for p in prompts])
        scores = (logs[:, 0] - logs[:, 1]).reshape(len(photos), len(prompts))
    else:
        scores = model.similarities(photos, [str(prompt.parts[1]) for prompt in prompts])

    column_of = {prompt: column for column, prompt in enumerate(prompts)}

    def mean(end: tuple[Prompt, ...]) -> Floats:
        return np.asarray(scores[:, [column_of[p] for p in end]].sum(axis=1) / max(len(end), 1))

    return np.stack([mean(each.high) - mean(each.low) for each in probes], axis=1)


def out_of_domain(model: CaptionModel, photos: Sequence[Photo]) -> dict[str, Floats]:
    """How far an encoder takes each photo for something other than a street by day, in logits.

    Features alone can't tell: a dark or a drawn street is no further from them than another city.
    """
    ends = [(texts, _ORDINARY) for texts in OUT_OF_DOMAIN.values()]
    oddest = by_place(photos, read_captions(model, views_of(photos), ends), np.maximum)
    return dict(zip(OUT_OF_DOMAIN, oddest.T, strict=True))


def odd_ones(
    limits: ImageModel,
    encoder: CaptionModel,
    photos: Sequence[Photo],
    distance: Floats | None = None,
) -> Flaws:
    """Those beyond a calibration's limits. `distance` is that of their features, if it is known."""
    if distance is None:
        features = block_features(encoder, photos)
        _, distance = limits.from_features(features, np.full(len(photos), UNSEEN))
    values = out_of_domain(encoder, photos)
    beyond = [values[kind] > limits.usual_oddity.get(kind, np.inf) for kind in _FLAWS]
    flaws = np.select(
        [*beyond, distance > limits.usual_distance], [*_FLAWS.values(), Flaw.UNFAMILIAR]
    )
    return flaws.astype(np.uint8)
