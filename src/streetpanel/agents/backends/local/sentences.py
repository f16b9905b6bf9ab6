"""A small multilingual sentence encoder. Torch is imported only for texts that are not cached."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streetpanel.agents.backends.local.checkpoint import Checkpoint, Files
from streetpanel.agents.backends.local.models import LocalModel
from streetpanel.cache import fingerprint, shelf

if TYPE_CHECKING:
    import torch

DEFAULT_SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BATCH_SIZE = 128
_MOST_TOKENS = 128  # as it was trained


class SentenceEncoder:
    def __init__(self, checkpoint: Checkpoint, device: "torch.device") -> None:
        from transformers import AutoModel

        from streetpanel.agents.backends.local.loading import load_weights

        self._tokenizer = self.processor(checkpoint)
        self._model = load_weights(AutoModel, checkpoint, device).requires_grad_(False)

    @staticmethod
    def processor(files: Checkpoint | Files) -> Any:
        from transformers import AutoTokenizer

        from streetpanel.agents.backends.local.loading import load

        return load(AutoTokenizer, files)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The mean of each text's tokens, at unit length."""
        tokens = self._tokenizer(
            list(texts), padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        ).to(self._model.device)
        states = self._model(**tokens).last_hidden_state
        sums = (states * tokens.attention_mask[..., None]).sum(dim=1)
        return np.asarray((sums / sums.norm(dim=1, keepdim=True)).cpu())


class LocalSentenceModel(LocalModel[SentenceEncoder]):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._largest_batch = _BATCH_SIZE

    def _network(self) -> type[SentenceEncoder]:
        return SentenceEncoder

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # One entry for the whole list, since the bank's questions are always asked for together.
        key = fingerprint("sentences", self.identity, list(texts))
        if (stored := shelf("features").get(key)) is None:
            distinct = sorted(dict.fromkeys(texts), key=len)  # so that a batch has little padding
            rows = np.concatenate(self._in_batches(SentenceEncoder.embed, distinct))
            by_text = dict(zip(distinct, rows, strict=True))
            stored = np.array([by_text[text] for text in texts]).tobytes()
            shelf("features").set(key, stored)
        return np.frombuffer(stored, np.float32).reshape(len(texts), -1)


def open_sentence_model() -> LocalSentenceModel:
    """Nothing is downloaded or loaded yet."""
    return LocalSentenceModel(DEFAULT_SENTENCE_MODEL)
