"""Image and caption encoders: SigLIP, SigLIP 2 and CLIP."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from streetpanel.agents.backends.local.checkpoint import Checkpoint
from streetpanel.agents.backends.local.loading import cached_features, load, load_weights
from streetpanel.places.photos import Photo


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._model = load_weights(AutoModel, checkpoint)
        self._image_processor = load(AutoImageProcessor, checkpoint)

    @torch.inference_mode()
    def similarities(self, photos: Sequence[Photo], captions: Sequence[str]) -> NDArray[np.float64]:
        checkpoint, unit = self._checkpoint, torch.nn.functional.normalize
        seen = cached_features(checkpoint, photos, lambda photo: photo.sha256, self._see, 32)
        read = cached_features(checkpoint, captions, lambda text: f"text {text}", self._read, 32)
        cosines = unit(seen.double()) @ unit(read.double()).T
        return (cosines * self._model.logit_scale.exp().item()).numpy()  # type: ignore[no-any-return]

    @cached_property
    def _tokenizer(self) -> Any:
        return load(AutoTokenizer, self._checkpoint)

    def _see(self, photos: list[Photo]) -> Any:
        pixels = self._image_processor([photo.picture() for photo in photos], return_tensors="pt")
        return self._model.get_image_features(**pixels.to(self._model.device)).pooler_output

    def _read(self, captions: list[str]) -> Any:
        # SigLIP was trained on lower case, padded to full length, and pools the last position.
        tokens = self._tokenizer(
            [caption.lower() for caption in captions],
            padding="max_length",
            max_length=self._model.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return self._model.get_text_features(tokens.input_ids.to(self._model.device)).pooler_output
