"""Any transformers model that reads images and text: one plain forward pass a query."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForImageTextToText, AutoProcessor

from streetpanel.agents.backends import Query
from streetpanel.agents.backends.local.chat import Chat, over_options
from streetpanel.agents.backends.local.checkpoint import Checkpoint
from streetpanel.agents.backends.local.loading import best_device, load, load_weights
from streetpanel.errors import StreetpanelError


class GeneralVlm:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._processor = load(AutoProcessor, checkpoint)
        if not (hasattr(self._processor, "image_processor") and self._processor.chat_template):
            raise StreetpanelError(
                f"{checkpoint.name} is not a chat model that reads images. Name one that is."
            )
        # A large model fits a GPU only in its own precision; a CPU is fastest in float32.
        dtype = torch.float32 if best_device().type == "cpu" else "auto"
        self._model = load_weights(AutoModelForImageTextToText, checkpoint, dtype)
        positions = getattr(self._model.config.get_text_config(), "max_position_embeddings", 2**20)
        self._chat = Chat(self._processor.tokenizer, self._processor.chat_template, positions)

    def log_probabilities(self, queries: Sequence[Query]) -> NDArray[np.float64]:
        return np.concatenate([self._answer(query) for query in queries])

    @torch.inference_mode()
    def _answer(self, query: Query) -> NDArray[np.float64]:
        text, opener = self._chat.text(query), self._processor.tokenizer.bos_token
        inputs = self._processor(
            text=[text],
            images=[[photo.picture() for photo in query.photos]],
            add_special_tokens=not (opener and text.startswith(opener)),
            return_tensors="pt",
        ).to(self._model.device, dtype=self._model.dtype)
        self._chat.check_length(inputs["input_ids"].shape[1])
        logits = self._model(**inputs, use_cache=False).logits[:, -1]
        return over_options([logits[:, ids] for ids in self._chat.option_tokens(query.options)])
