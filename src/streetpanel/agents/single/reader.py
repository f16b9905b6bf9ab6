"""What the `single` agent needs from whatever reads the images, and as whom they are read."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, Self

import numpy as np

from streetpanel.agents.agent import Message
from streetpanel.agents.backends.local.models import CaptionModel
from streetpanel.agents.calibration import REFIT, UNSEEN, ImageModel
from streetpanel.agents.hosted.costs import CostEstimate
from streetpanel.agents.single.described import Related
from streetpanel.agents.single.probes import block_features, odd_ones, read_captions
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.personas import Persona
from streetpanel.personas.persona import known_attributes
from streetpanel.places.flaws import Flaws
from streetpanel.places.near_duplicates import likeness
from streetpanel.places.photos import Photo
from streetpanel.prompts.templates import Prompts
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import FailureKind

MAX_KINDS = 250
ODD = 1  # the column of `see` that is above 0 where the encoder finds a flaw


class Unread(NamedTuple):
    kind: FailureKind
    detail: str


class Seen(NamedTuple):
    """What a calibration's image model makes of photos: a few numbers each, not features."""

    fold: Ints  # of the model that was fitted without it
    outputs: Floats

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """From what `see` gave."""
        return cls(rows[:, 0].astype(int), rows[:, ODD + 1 :])


def see(model: ImageModel, encoder: CaptionModel | None, photos: Sequence[Photo]) -> Floats:
    """A row for each of a block of photos."""
    fold = _folds(model, photos)
    if views := [at for at, photo in enumerate(photos) if photo.place is not photo]:
        # A calibration knows a panorama as a whole, and has then seen each of its views.
        of_places = _folds(model, [photos[at].place for at in views])
        fold[views] = np.where(of_places == UNSEEN, fold[views], of_places)
    features = block_features(encoder, photos) if encoder else np.zeros((len(photos), 0))
    if features.shape[1] != model.feature_count:
        raise StreetpanelError(
            f"The model is not the one that the calibration was fitted for. {REFIT}"
        )
    outputs, distance = model.from_features(features, fold)
    if encoder and model.captions:
        outputs += model.from_captions(read_captions(encoder, photos, model.captions), fold)
    odd = odd_ones(model, encoder, photos, distance) if encoder else np.zeros(len(photos))
    return np.column_stack([fold, odd, outputs])


def _folds(model: ImageModel, photos: Sequence[Photo]) -> Ints:
    distinct = {photo.sha256: photo for photo in photos}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = dict(zip(distinct, pool.map(likeness, distinct.values()), strict=True))
    return model.fold_of([found[photo.sha256] for photo in photos])


class Reader(Protocol):
    model_names: list[str]
    encoder: CaptionModel | None  # only this gives features
    related: Related | None  # the encoder's fits, where a question can start from them

    @property
    def model_ids(self) -> list[str]:
        """The names, but a folder is known by its contents."""

    def working(self, store: Store) -> AbstractContextManager[None]: ...
    def settings(self) -> Mapping[str, object]: ...
    def estimate(self) -> CostEstimate | None: ...
    def messages(self, question: int, kind: int) -> list[Message]: ...

    def prompt_hashes(self, question: int, is_reversed: bool = False) -> list[str]:
        """By model, to tell whether a calibration was asked this or its reverse, personas apart."""

    def see(self, model: ImageModel) -> Seen:
        """Ask this before `read`, and a local model does both in one pass."""

    def flaws(self) -> Flaws:
        """Ask this after `read`, and an image encoder adds what it can tell to the pixels."""

    def read(self) -> Floats:
        """(questions, kinds of persona, photos, models), with NaN where there is no reading."""

    def related_scores(self) -> Floats:
        """(photos, related questions). They are read with the rest, if a question is described."""

    def why_unread(self, kind: int, photo: int) -> Unread: ...


class Kinds(NamedTuple):
    """The distinct descriptions of the personas by the `read_as` attributes, and whose is which."""

    descriptions: list[str]
    of: np.ndarray


def kinds_of_persona(study: Study, personas: Sequence[Persona], prompts: Prompts) -> Kinds:
    if not study.read_as:
        return Kinds([""], np.zeros(len(personas), int))
    known = known_attributes(personas)
    extras = {name for persona in personas for name, _ in persona.extra}
    for attribute in study.read_as:
        if attribute not in known:
            raise StreetpanelError(
                f"read_as: personas have no '{attribute}'. {suggest(attribute, known)}"
            )
        if ("extra" if attribute in extras else attribute) not in study.shown_attributes:
            raise StreetpanelError(
                f"read_as names '{attribute}', which persona = \"{study.persona}\" hides. Drop one."
            )
    values = list(zip(*(known[attribute] for attribute in study.read_as), strict=True))
    examples = dict(zip(values, personas, strict=True))
    words = {key: prompts.persona(persona, study.read_as) for key, persona in examples.items()}
    kinds, kind_of = np.unique([words[key] for key in values], return_inverse=True)
    if len(kinds) > MAX_KINDS:
        raise StreetpanelError(
            f"read_as makes {len(kinds):,} kinds of persona, each of which reads every image; the "
            f"limit is {MAX_KINDS}. Name fewer attributes, or use --ask pair."
        )
    return Kinds(kinds.tolist(), kind_of)
