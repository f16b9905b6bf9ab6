"""Models that run on this computer. Torch is imported only when one has work to do."""

import gc
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from streetpanel.agents.backends.local.checkpoint import Checkpoint
from streetpanel.cache import fingerprint, shelf
from streetpanel.errors import StreetpanelError
from streetpanel.files import user_path
from streetpanel.messages import say
from streetpanel.places.photos import Photo
from streetpanel.prompts.templates import Prompt

if TYPE_CHECKING:
    import torch

    from streetpanel.agents.backends.local.encoder import Encoder
    from streetpanel.agents.backends.local.segmenter import Segmenter
    from streetpanel.agents.backends.local.sentences import SentenceEncoder
    from streetpanel.agents.backends.local.vlm import GeneralVlm, SmolVlm

Network = TypeVar("Network", bound="SmolVlm | GeneralVlm | Encoder | Segmenter | SentenceEncoder")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Only CUDA's allocator has an exception of its own for this.
_OUT_OF_MEMORY = re.compile("out of memory|allocate|ALLOC_FAILED|invalid buffer size", re.I)
_ENCODER_TYPES = ("siglip", "siglip2", "clip")
_SMOL_TYPES = ("idefics3", "smolvlm")

DEFAULT_VLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
DEFAULT_SCENE_MODELS = {
    "shares": "openmmlab/upernet-convnext-tiny",
    "counts": "facebook/detr-resnet-50",
}

Found = dict[str, dict[str, float]]
"""Under "shares" and "counts", as far as the model gives them, the classes that are not zero."""


class Query(NamedTuple):
    """One message to a model, and the words that its reply may go on with."""

    parts: tuple[str | Photo, ...]
    reply_start: str
    options: tuple[str, ...]

    @property
    def photos(self) -> list[Photo]:
        return [part for part in self.parts if isinstance(part, Photo)]

    @classmethod
    def of(cls, prompt: Prompt, *photos: Photo) -> "Query":
        parts = tuple(photos[part] if isinstance(part, int) else part for part in prompt.parts)
        return cls(parts, prompt.reply_start, prompt.options)


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str:
        """The model and its exact weights. Known without loading it."""

    def unload(self) -> None:
        """Give memory back until the next call."""


@runtime_checkable
class LanguageModel(Model, Protocol):
    def log_probabilities(self, queries: Sequence[Query]) -> NDArray[np.float64]:
        """A row per query and a column per option, normalised over the options."""


class CaptionModel(Model, Protocol):
    def similarities(self, photos: Sequence[Photo], captions: Sequence[str]) -> NDArray[np.float64]:
        """A row per photo and a column per caption: how well they fit, in the model's logits."""

    def features(self, photos: Sequence[Photo]) -> NDArray[np.float32]:
        """A row per photo, for a calibration to learn from."""


class LocalModel(ABC, Generic[Network]):
    """It loads on first use, and gives way when a device fails."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._checkpoint = Checkpoint(name, lambda files: self._network().processor(files))
        self._is_on_cpu_instead = False
        self._largest_batch: int | None = None

    @abstractmethod
    def _network(self) -> type[Network]:
        """The class that runs it, imported now. Its `processor` tells whether files will do."""

    @property
    def identity(self) -> str:
        return self._checkpoint.identity

    def unload(self) -> None:
        if self.__dict__.pop("_loaded", None):
            gc.collect()  # a torch module refers to itself, so it outlives its last user

    @cached_property
    def _loaded(self) -> Network:
        say(f"Loading {self.name}")
        return self._network()(self._checkpoint, self._device())

    def _device(self) -> "torch.device":
        from streetpanel.agents.backends.local.loading import CPU, best_device

        return CPU if self._is_on_cpu_instead else best_device()

    def _in_batches(
        self, work: Callable[[Network, Sequence[Item]], Result], items: Sequence[Item]
    ) -> list[Result]:
        """A result for each batch. There is one batch, unless memory runs out."""
        results, done = [], 0
        while done < len(items):
            batch = items[done : done + (self._largest_batch or len(items))]
            try:
                results.append(work(self._loaded, batch))
                done += len(batch)
            except (RuntimeError, TypeError, MemoryError) as error:  # as torch raises them
                if not self._gives_way(error, len(batch)):
                    raise
        return results

    def _gives_way(self, error: Exception, batch_size: int) -> bool:
        """To a smaller batch, and then to the CPU, where a fault that is not the GPU's recurs."""
        device = self._device()
        is_full = isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))
        if is_full and batch_size > 1 and "_loaded" in self.__dict__:
            if self._largest_batch is None:
                say(f"{self.name} ran out of memory on {device}, and goes on in smaller batches.")
            self._largest_batch = batch_size // 2
        elif device.type != "cpu":
            cause = "out of memory" if is_full else str(error).strip().partition("\n")[0][:200]
            say(f"{self.name} can't run on {device} ({cause}). It goes on more slowly on the CPU.")
            self._is_on_cpu_instead, self._largest_batch = True, None
            self.unload()
        elif is_full:
            raise StreetpanelError(
                f"{self.name} does not fit in this computer's memory. Close other programs, or "
                "name a smaller model."
            ) from None
        else:
            return False
        return True


class LocalLanguageModel(LocalModel["SmolVlm | GeneralVlm"]):
    @cached_property
    def identity(self) -> str:
        # Readings that were once taken inside the thinking block must not be used again.
        weights = self._checkpoint.identity
        return f"{weights} without thinking" if self._checkpoint.can_think else weights

    def _network(self) -> "type[SmolVlm | GeneralVlm]":
        from streetpanel.agents.backends.local.vlm import GeneralVlm, SmolVlm

        return SmolVlm if self._checkpoint.model_type in _SMOL_TYPES else GeneralVlm

    def log_probabilities(self, queries: Sequence[Query]) -> NDArray[np.float64]:
        return np.concatenate(self._in_batches(lambda vlm, q: vlm.log_probabilities(q), queries))


class LocalCaptionModel(LocalModel["Encoder"]):
    def _network(self) -> "type[Encoder]":
        from streetpanel.agents.backends.local.encoder import Encoder

        return Encoder

    def similarities(self, photos: Sequence[Photo], captions: Sequence[str]) -> NDArray[np.float64]:
        rows = self._in_batches(lambda encoder, some: encoder.similarities(some, captions), photos)
        return np.concatenate(rows)

    def features(self, photos: Sequence[Photo]) -> NDArray[np.float32]:
        return np.concatenate(self._in_batches(lambda encoder, p: encoder.features(p), photos))


def open_local(name: str) -> LocalLanguageModel | LocalCaptionModel:
    if Checkpoint(name).model_type in _ENCODER_TYPES:
        return LocalCaptionModel(name)
    return LocalLanguageModel(name)


def open_models(model: str) -> list[LanguageModel | CaptionModel]:
    """The models whose readings are added up. None is loaded yet."""
    name = model.partition(":")[2]
    encoder = LocalCaptionModel(DEFAULT_ENCODER)
    if not name:
        return [encoder, LocalLanguageModel(DEFAULT_VLM)]
    if name == "fast":
        return [encoder]
    return [open_local(str(user_path(name)) if name.startswith("~") else name)]


def language_model(models: list[LanguageModel | CaptionModel], needed_for: str) -> LanguageModel:
    for model in models:
        if isinstance(model, LanguageModel):
            return model
    raise StreetpanelError(
        f"{needed_for} needs a model that reads a persona, and {models[0].name} only matches "
        "images with captions. Use --model local."
    )


def import_libraries(model: str) -> None:
    """That takes seconds of one core, while the others reduce photos."""
    with suppress(ImportError):  # explained when the model is used
        if any(isinstance(each, LocalCaptionModel) for each in open_models(model)):
            import_module("streetpanel.agents.backends.local.encoder")


class SceneModel(LocalModel["Segmenter"]):
    """Area shares and counts from a segmentation model or an object detector, cached."""

    def __init__(self, name: str, threshold: float | None) -> None:
        super().__init__(name)
        self._threshold = threshold
        _ = self.identity  # a model that can't be had fails here, before any photo is read

    def classes(self) -> list[str]:
        key = fingerprint("classes", self.identity)
        if (stored := shelf("readings").get(key)) is None:
            (classes,) = self._in_batches(lambda segmenter, _: segmenter.classes, [None])
            shelf("readings").set(key, stored := json.dumps(classes).encode())
        return list(json.loads(stored))

    def find(self, photo: Photo) -> Found:
        key = fingerprint("elements", self.identity, self._threshold, photo.sha256)
        if (stored := shelf("readings").get(key)) is None:
            (found,) = self._in_batches(
                lambda segmenter, _: segmenter.find(photo.picture(), self._threshold), [photo]
            )
            shelf("readings").set(key, stored := json.dumps(found).encode())
        return dict(json.loads(stored))

    def _network(self) -> "type[Segmenter]":
        from streetpanel.agents.backends.local.segmenter import Segmenter

        return Segmenter
