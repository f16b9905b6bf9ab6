"""Readings from local models, in one pass over any number of photos, stored shard by shard."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streetpanel.agents.agent import Message
from streetpanel.agents.backends.local.models import (
    CaptionModel,
    LanguageModel,
    Query,
    language_model,
)
from streetpanel.agents.calibration import ImageModel
from streetpanel.agents.single.described import Related
from streetpanel.agents.single.probes import (
    FEATURES_A_BLOCK,
    OUT_OF_DOMAIN,
    PHOTOS_A_BATCH,
    Probe,
    odd_ones,
    probe,
    read,
)
from streetpanel.agents.single.reader import ODD, Seen, Unread, see
from streetpanel.agents.understanding import Understanding
from streetpanel.cache import fingerprint
from streetpanel.errors import StreetpanelError
from streetpanel.messages import progress
from streetpanel.places import flaws
from streetpanel.places import photos as places
from streetpanel.places.flaws import Flaws, check_photos
from streetpanel.places.photos import Photo
from streetpanel.places.unusual import Flaw
from streetpanel.prompts.templates import Prompts, Wording
from streetpanel.scoring.arrays import Floats
from streetpanel.survey_engine.executor import Executor, shards_of
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study

Models = Callable[[], list[LanguageModel | CaptionModel]]
_DOUBLE = np.dtype("<f8")
_DIGEST_BYTES = 32


@dataclass(frozen=True, eq=False)
class Looking:
    """One model's work on a shard: a row a photo, with its readings, what `see` gives, its flaw.

    The scores of `related` questions count among the readings, as the last.
    """

    models: Models
    index: int
    identity: str
    probes: list[Probe]
    image_model: ImageModel | None = None
    finds_flaws: bool = False
    limits: ImageModel | None = None
    related: Related | None = None

    @property
    def reading_count(self) -> int:
        return len(self.probes) + (len(self.related.spreads) if self.related else 0)

    @property
    def has_a_task(self) -> bool:
        return self.finds_flaws or any(each.high or each.low for each in self.probes)

    @property
    def model(self) -> LanguageModel | CaptionModel:
        return self.models()[self.index]

    @property
    def shard_size(self) -> int:
        return PHOTOS_A_BATCH if isinstance(self.model, LanguageModel) else FEATURES_A_BLOCK

    def parts(self) -> dict[str, slice]:
        """The columns by the name that they are stored under. New checks spare the readings."""
        width = self.reading_count
        width += 2 + len(self.image_model.folds[0].level) if self.image_model else 0
        models = [self.image_model, *([self.related.model] if self.related else [])]
        parts = {fingerprint(self.identity, self.probes, *map(_known, models)): slice(0, width)}
        if self.finds_flaws:
            name = fingerprint(self.identity, flaws.VERSION, _known(self.limits))
            parts[name] = slice(width, width + 1)
        return parts

    def __call__(self, photos: Sequence[Photo]) -> Floats:
        if (model := self.model).identity != self.identity:
            raise StreetpanelError(
                f"it has the weights {model.identity}, and the run has {self.identity}. "
                "Give every machine the same copy of the model."
            )
        encoder = None if isinstance(model, LanguageModel) else model
        seen = [see(self.image_model, encoder, photos)] if self.image_model else []
        columns = [read(model, photos, self.probes), *seen]
        if self.related:
            outputs = Seen.of(see(self.related.model, encoder, photos)).outputs
            columns.insert(1, self.related.standardised(outputs))
        if self.finds_flaws:
            found = flaws.flaws_of(photos)
            if encoder and self.limits:
                odd = seen[0][:, ODD] if seen else odd_ones(self.limits, encoder, photos)
                found = np.where(found, found, odd)
            columns.append(found[:, None].astype(float))
        return np.hstack(columns)


def _known(model: ImageModel | None) -> object:
    return model and (model.model_dump(mode="json", exclude_unset=True), OUT_OF_DOMAIN)


def _read_all(
    works: Sequence[Looking], photos: Sequence[Photo], store: Store | None, executor: Executor
) -> list[Floats]:
    """By work. Models take turns on as many photos as the cache keeps, so one is in memory."""
    parts = [work.parts() for work in works]
    stored = [[_stored(store, *part, photos) for part in own.items()] for own in parts]
    unread = [np.asarray(np.isnan(readings).all(axis=1)) for readings, *_ in stored]
    tables = [np.hstack(stored.pop(0)) for _ in works]
    asked = {work: wanted for work, wanted in zip(works, unread, strict=True) if work.has_a_task}
    label = f"Reading with {' and '.join(work.model.name for work in asked)}"
    with progress(label, int(np.sum(list(asked.values())))) as advance:
        for stretch in shards_of(range(len(photos)), places.PHOTOS_KEPT * executor.size):
            for work, names, table, wanted in zip(works, parts, tables, unread, strict=True):
                blocks = shards_of(stretch, work.shard_size)
                shards = [rows for block in blocks if (rows := [r for r in block if wanted[r]])]
                shown = [[photos[row] for row in rows] for rows in shards]
                for rows, own, fresh in zip(shards, shown, executor.map(work, shown), strict=True):
                    table[rows] = fresh
                    if store:
                        _keep(store, names, own, fresh)
                    advance(len(rows) if work in asked else 0)
                if len(works) > 1 or stretch[-1] == len(photos) - 1:
                    work.model.unload()
    return tables


def _keep(store: Store, parts: dict[str, slice], photos: Sequence[Photo], rows: Floats) -> None:
    with store.transaction():
        for name, columns in parts.items():
            store.add_readings(name, _digests(photos), rows[:, columns].astype(_DOUBLE).tobytes())


def _stored(store: Store | None, name: str, columns: slice, photos: Sequence[Photo]) -> Floats:
    """NaN for a photo that has not been read. Photos are known by their content."""
    width = columns.stop - columns.start
    table = np.full((len(photos), width), np.nan)
    digests, numbers = store.readings(name) if store else (b"", b"")
    if digests:
        stored, wanted = (
            np.frombuffer(d, f"S{_DIGEST_BYTES}") for d in (digests, _digests(photos))
        )
        known, first = np.unique(stored, return_index=True)
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        found = known[at] == wanted
        table[found] = np.frombuffer(numbers, _DOUBLE).reshape(-1, width)[first[at[found]]]
    return table


def _digests(photos: Sequence[Photo]) -> bytes:
    return bytes.fromhex("".join(photo.sha256 for photo in photos))


def ids_of(models: Sequence[LanguageModel | CaptionModel]) -> list[str]:
    """Not a hub model's revision, which changes with every edit of its description."""
    return [model.identity if Path(model.name).is_dir() else model.name for model in models]


def hashes_of(
    models: Sequence[LanguageModel | CaptionModel], prompts: Prompts, wording: Wording
) -> list[str]:
    return [fingerprint([probe(model, prompts, wording, "")])[:16] for model in models]


class LocalReader:
    def __init__(
        self,
        study: Study,
        kinds: Sequence[str],
        photos: Sequence[Photo],
        prompts: Prompts,
        understood: Sequence[Understanding],
        opened: Models,
        executor: Executor,
        limits: ImageModel | None,
        related: Related | None,
    ) -> None:
        """`limits` are a calibration's, on what is usual. They hold for its own models alone."""
        models = opened()
        if study.read_as:
            language_model(models, "--read-as")
        self._opened, self._models, self._executor = opened, models, executor
        self._questions, self._photos, self._prompts = study.questions, photos, prompts
        self._limits, self._is_odd = limits, np.zeros(len(photos), bool)
        self._store: Store | None = None
        self._readings: Floats | None = None
        self._flaws: Floats | None = None
        self.model_names = [model.name for model in models]
        self.encoder = next((m for m in models if not isinstance(m, LanguageModel)), None)
        self._seer = models.index(self.encoder or models[0])
        is_alike = related and self.encoder and related.model.models == ids_of([self.encoder])
        self.related = related if is_alike else None
        self._borrows = bool(study.calibration) or any(each.is_described for each in understood)
        self._related_scores = np.zeros((len(photos), 0))
        # On a description, a small language model adds nothing to an encoder, in ten times as long.
        unasked = {"ask_high": (), "ask_low": ()} if self.encoder and not study.read_as else {}
        self._wordings = [
            each.wording.model_copy(update=unasked if each.is_described else {})
            for each in understood
        ]
        # By model, question and kind.
        self._probes = [
            [[probe(model, prompts, wording, kind) for kind in kinds] for wording in self._wordings]
            for model in models
        ]

    def working(self, store: Store) -> AbstractContextManager[None]:
        self._store = store
        return nullcontext()

    def settings(self) -> dict[str, object]:
        files = ("persona.jinja", "en.toml", "single.jinja", "wordings.toml", "own_question.jinja")
        return {
            "model weights": [model.identity for model in self._models],
            "prompt": self._prompts.texts(*files),
        }

    def estimate(self) -> None:
        return None

    def prompt_hashes(self, question: int, is_reversed: bool = False) -> list[str]:
        wording = self._wordings[question]
        return hashes_of(
            self._models, self._prompts, wording.reversed() if is_reversed else wording
        )

    @property
    def model_ids(self) -> list[str]:
        return ids_of(self._models)

    def see(self, model: ImageModel) -> Seen:
        self._readings, seen = self._pass(model)
        self._is_odd = seen[:, ODD] > 0
        return Seen.of(seen)

    def read(self) -> Floats:
        if self._readings is None:
            self._readings, _ = self._pass(None)
        return self._readings

    def related_scores(self) -> Floats:
        self.read()
        return self._related_scores

    def flaws(self) -> Flaws:
        """As found while reading. No photo is read again for this, so the pixels may have to do."""
        flaws = self._flaws
        if flaws is None:
            *_, part = self._works(None)[self._seer].parts().items()
            flaws = _stored(self._store, *part, self._photos)[:, 0]
        if rows := np.flatnonzero(np.isnan(flaws)).tolist():
            found = check_photos([self._photos[row] for row in rows])
            flaws[rows] = np.where(found, found, self._is_odd[rows] * Flaw.UNFAMILIAR)
        return flaws.astype(np.uint8)

    def _works(self, image_model: ImageModel | None) -> list[Looking]:
        works = [
            Looking(self._opened, index, model.identity, [p for kinds in probes for p in kinds])
            for index, (model, probes) in enumerate(zip(self._models, self._probes, strict=True))
        ]
        limits = self._limits if self._limits and self._limits.models == self.model_ids else None
        seer = replace(works[self._seer], image_model=image_model, finds_flaws=True, limits=limits)
        works[self._seer] = replace(seer, related=self.related if self._borrows else None)
        return works

    def _pass(self, image_model: ImageModel | None) -> tuple[Floats, Floats]:
        works = self._works(image_model)
        tables = _read_all(works, self._photos, self._store, self._executor)
        count = len(works[0].probes)
        shape = (len(self._questions), -1, len(self._photos), len(self._models))
        readings = np.stack([table[:, :count].T for table in tables], axis=-1).reshape(shape)
        own, first_seen = tables[self._seer], works[self._seer].reading_count
        self._related_scores, self._flaws = own[:, count:first_seen].copy(), own[:, -1].copy()
        return readings, own[:, first_seen:-1].copy()

    def why_unread(self, kind: int, photo: int) -> Unread:
        return Unread("error", f"{self._photos[photo].id}: the model gave no number")

    def messages(self, question: int, kind: int) -> list[Message]:
        return [
            Message(model.name, self._questions[question].name, *Query.of(prompt, self._photos[0]))
            for model, probes in zip(self._models, self._probes, strict=True)
            for end in probes[question][kind]
            for prompt in end
        ]
