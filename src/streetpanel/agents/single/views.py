"""Panoramas under `single`: each view is read as a photo, and a place has their mean utility."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np
import pandas as pd

from streetpanel.agents.agent import Message
from streetpanel.agents.calibration import UNSEEN, Calibration, ImageModel
from streetpanel.agents.hosted.costs import CostEstimate
from streetpanel.agents.single.expected import expected_scores
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.agents.single.probes import FEATURES_A_BLOCK, block_features, by_place
from streetpanel.agents.single.reader import Seen, Unread
from streetpanel.messages import warn
from streetpanel.personas import Persona
from streetpanel.places.flaws import Flaws, of_places
from streetpanel.places.near_duplicates import likeness
from streetpanel.places.photo_names import VIEW_COLUMN
from streetpanel.places.photos import Panorama, Photo, View, views_of
from streetpanel.places.unusual import REASONS
from streetpanel.scoring.arrays import Floats
from streetpanel.survey_engine.executor import shards_of
from streetpanel.survey_engine.store import Store

_TRIED_UNCUT = 16  # each is decoded for it


class PlaceReader:
    """A `Reader` of places, by a panel of their views. A place with an unread view is unread."""

    def __init__(self, of_views: SinglePanel, photos: Sequence[Photo]) -> None:
        self._panel, self._of_views, self._photos = of_views, of_views.reader, photos
        self.model_names, self.encoder = of_views.reader.model_names, of_views.reader.encoder
        self.related = of_views.reader.related

    @property
    def model_ids(self) -> list[str]:
        return self._of_views.model_ids

    def working(self, store: Store) -> AbstractContextManager[None]:
        return self._of_views.working(store)

    def settings(self) -> Mapping[str, object]:
        return self._of_views.settings()

    def estimate(self) -> CostEstimate | None:
        return self._of_views.estimate()

    def messages(self, question: int, kind: int) -> list[Message]:
        return self._of_views.messages(question, kind)

    def prompt_hashes(self, question: int, is_reversed: bool = False) -> list[str]:
        return self._of_views.prompt_hashes(question, is_reversed)

    def see(self, model: ImageModel) -> Seen:
        return _seen_places(self._photos, self._of_views.see(model))

    def flaws(self) -> Flaws:
        return of_places(self._photos, self._of_views.flaws())

    def read(self) -> Floats:
        return by_place(self._photos, self._of_views.read().swapaxes(0, 2)).swapaxes(0, 2)

    def related_scores(self) -> Floats:
        return by_place(self._photos, self._of_views.related_scores())

    def why_unread(self, kind: int, photo: int) -> Unread:
        first, end = self._firsts[photo : photo + 2]
        unread = np.isnan(self._panel.utilities[:, kind, first:end]).any(axis=0)
        return self._of_views.why_unread(kind, first + int(unread.argmax()))

    @cached_property
    def _firsts(self) -> list[int]:
        return [0, *np.cumsum([len(photo.views) for photo in self._photos]).tolist()]


class PanoramaPanel(SinglePanel):
    """Of photos among which are panoramas. An ordinary photo is its own one view."""

    def __init__(
        self, of_views: SinglePanel, personas: Sequence[Persona], photos: Sequence[Photo]
    ) -> None:
        self.of_views, reader = of_views, PlaceReader(of_views, photos)
        shared = (of_views.calibration, of_views.understood)
        super().__init__(of_views.study, personas, photos, of_views.kinds, reader, *shared)

    @cached_property
    def utilities(self) -> Floats:
        if self.study.calibration and _knows_uncut(self.calibration.images, self.photos):
            warn(
                f"{self.study.calibration} was fitted to these panoramas uncut, and its scores of "
                "their views can't be trusted. Run `calibrate` again."
            )
        return by_place(self.photos, self.of_views.utilities.T).T

    @cached_property
    def seen(self) -> Seen | None:
        return _seen_places(self.photos, seen) if (seen := self.of_views.seen) else None


def _knows_uncut(model: ImageModel | None, photos: Sequence[Photo]) -> bool:
    cut = [photo for photo in photos if isinstance(photo, Panorama)]
    tried = (photo.uncut for photo in cut[:: math.ceil(len(cut) / _TRIED_UNCUT)])
    return bool(model and (model.fold_of(list(map(likeness, tried))) != UNSEEN).any())


def _seen_places(photos: Sequence[Photo], views: Seen) -> Seen:
    fold = by_place(photos, views.fold.astype(float), np.maximum)  # UNSEEN is below any fold
    return Seen(fold.astype(int), by_place(photos, views.outputs))


def view_scores(panel: SinglePanel, method: str | None = None) -> pd.DataFrame:
    """Further columns for the rows of `expected_scores`. There are none without a panorama."""
    if not isinstance(panel, PanoramaPanel):
        return pd.DataFrame()
    views, places = panel.of_views.photos, len(panel.photos)
    place = np.repeat(np.arange(places), [len(photo.views) for photo in panel.photos])
    directions = pd.Series([view.direction if isinstance(view, View) else None for view in views])
    scores = expected_scores(panel.of_views, method)["score"].to_numpy().reshape(-1, len(views))
    columns = {}
    for direction, own in directions.groupby(directions, sort=False):
        column = np.full((len(scores), places), np.nan)
        column[:, place[own.index]] = scores[:, own.index]
        columns[f"{VIEW_COLUMN}{direction}"] = column.ravel()
    reasons = pd.Series(panel.of_views.reader.flaws()).map(REASONS)
    named = (directions.astype("str") + ": " + reasons.astype("str")).dropna()
    unusual = named.groupby(place[named.index]).agg("; ".join).reindex(range(places))
    every_question = pd.Series(np.tile(unusual, len(scores)), dtype="str")
    return pd.DataFrame({**columns, "unusual_views": every_question})


def fit_for_views(calibration: Calibration, panel: SinglePanel) -> Calibration:
    """One that was fitted to places' mean features is applied to views, which vary more.

    So its limit on what is usual widens by as much, or most views would lie beyond it.
    """
    model, encoder = calibration.images, panel.reader.encoder
    if not (isinstance(panel, PanoramaPanel) and model and encoder):
        return calibration
    of_views, of_means = list[float](), list[float]()
    for block in shards_of(panel.photos, FEATURES_A_BLOCK):
        features = block_features(encoder, views_of(block))
        for found, rows in ((of_views, features), (of_means, by_place(block, features))):
            found += model.from_features(rows, np.full(len(rows), UNSEEN))[1].tolist()
    wider = max(np.quantile(of_views, 0.95) / np.quantile(of_means, 0.95), 1)
    model = model.model_copy(update={"usual_distance": float(model.usual_distance * wider)})
    return calibration.model_copy(update={"images": model})
