"""Scoring of the ten-item Big Five Inventory (BFI-10; Rammstedt and John, 2007)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# The numbers of each trait's plain item and of its reversed item.
TRAIT_ITEMS = {
    "extraversion": (6, 1),
    "agreeableness": (2, 7),
    "conscientiousness": (8, 3),
    "neuroticism": (9, 4),
    "openness": (10, 5),
}
TRAITS = tuple(TRAIT_ITEMS)
ITEM_COLUMNS = tuple(f"bfi_{number}" for number in range(1, 11))
ANSWER_LABELS = (
    "Disagree strongly",
    "Disagree a little",
    "Neither agree nor disagree",
    "Agree a little",
    "Agree strongly",
)


def trait_scores(items: Sequence[int]) -> dict[str, float]:
    """Each trait is the mean of its plain item and 6 minus its reversed item."""
    return {
        trait: (items[plain - 1] + 6 - items[reverse - 1]) / 2
        for trait, (plain, reverse) in TRAIT_ITEMS.items()
    }


def impute_items(
    scores: NDArray[np.float64], rng: np.random.Generator
) -> list[tuple[int, ...] | None]:
    """Ten answers for each row of five scores, or None where no answers give those scores.

    Nothing is known of how far a person's two answers differ, so they differ as little as they can.
    """
    possible = (scores * 2 % 1 == 0).all(axis=1)
    scores = np.nan_to_num(scores)
    plain = np.floor(scores + rng.integers(2, size=scores.shape) / 2)
    plain_at, reversed_at = np.array(list(TRAIT_ITEMS.values())).T - 1
    items = np.empty((len(scores), len(ITEM_COLUMNS)), dtype=int)
    items[:, plain_at] = plain
    items[:, reversed_at] = 6 - (2 * scores - plain)
    rows = zip(*items.T.tolist(), strict=True)
    return [row if exists else None for row, exists in zip(rows, possible, strict=True)]
