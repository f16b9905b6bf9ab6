"""Many token sequences through a decoder, each shared beginning computed once.

In sorted order, a sequence shares its longest beginning with the one before it. So one buffer of
keys and values a layer is enough: each sequence overwrites it from where it branches off. Only
the new tokens are packed into the batch, where the linear layers see one large matrix.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

ATTENTION = "streetpanel_shared_prefixes"
_BATCH_TOKENS = {"cpu": 384}  # more no longer fits the processor's caches
_GPU_BATCH_TOKENS = 8192

Tokens = NDArray[np.int64]


@dataclass
class _Branch:
    """The part of one sequence that the sequence before it does not have."""

    owner: int
    start: int
    tokens: Tokens

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


@dataclass
class _Memory:
    longest: int
    causal_mask: torch.Tensor
    branches: list[_Branch] = field(default_factory=list)
    layers: dict[int, torch.Tensor] = field(default_factory=dict)


def use_shared_prefixes(decoder: Any) -> None:
    AttentionInterface.register(ATTENTION, _attend)
    decoder.set_attn_implementation(ATTENTION)


def last_hidden_states(
    decoder: Any, sequences: Sequence[Tokens], embed: Callable[[Tokens], torch.Tensor]
) -> torch.Tensor:
    """The decoder's output at the last token of each sequence."""
    device, dtype = decoder.device, decoder.dtype
    longest = max(map(len, sequences))
    mask = torch.full((longest, longest), -torch.inf, device=device, dtype=dtype).triu(1)
    memory = _Memory(longest, mask)
    states = torch.empty(len(sequences), decoder.config.hidden_size, device=device, dtype=dtype)
    for batch in _batches(branches(sequences), _BATCH_TOKENS.get(device.type, _GPU_BATCH_TOKENS)):
        memory.branches = batch
        positions = np.concatenate([np.arange(branch.start, branch.end) for branch in batch])
        hidden = decoder(
            inputs_embeds=embed(np.concatenate([branch.tokens for branch in batch]))[None],
            position_ids=torch.from_numpy(positions).to(device)[None],
            use_cache=False,
            prefix_memory=memory,
        ).last_hidden_state[0]
        ends = np.cumsum([len(branch.tokens) for branch in batch]) - 1
        states[[branch.owner for branch in batch]] = hidden[ends.tolist()]
    return states


def branches(sequences: Sequence[Tokens]) -> Iterator[_Branch]:
    previous = np.empty(0, np.int64)
    for owner in sorted(range(len(sequences)), key=lambda index: sequences[index].tobytes()):
        tokens = sequences[owner]
        # The last token is always computed, even in a repeat: its output is the answer.
        comparable = min(len(previous), len(tokens) - 1)
        differences = np.flatnonzero(previous[:comparable] != tokens[:comparable])
        start = int(differences[0]) if len(differences) else comparable
        yield _Branch(owner, start, tokens[start:])
        previous = tokens


def _batches(pending: Iterator[_Branch], size: int) -> Iterator[list[_Branch]]:
    batch, count = [], 0
    for branch in pending:
        batch.append(branch)
        count += len(branch.tokens)
        if count >= size:
            yield batch
            batch, count = [], 0
    if batch:
        yield batch


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    scaling: float,
    prefix_memory: _Memory,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Transformers' attention interface: tensors are (1, heads, packed tokens, head size)."""
    memory = prefix_memory
    if module.layer_idx not in memory.layers:
        shape = (2, 1, key.shape[1], memory.longest, key.shape[3])
        memory.layers[module.layer_idx] = key.new_empty(shape)
    keys, values = memory.layers[module.layer_idx]
    outputs, offset = [], 0
    for branch in memory.branches:
        packed = slice(offset, offset := offset + len(branch.tokens))
        start, end = branch.start, branch.end
        keys[:, :, start:end] = key[:, :, packed]
        values[:, :, start:end] = value[:, :, packed]
        attended = torch.nn.functional.scaled_dot_product_attention(
            query[:, :, packed],
            keys[:, :, :end],
            values[:, :, :end],
            attn_mask=memory.causal_mask[start:end, :end],
            scale=scaling,
            enable_gqa=True,
        )
        outputs.append(attended.transpose(1, 2))
    return torch.cat(outputs, dim=1), None
