"""Which two images each participant compares. Both methods give distinct pairs to a person."""

from math import comb

import numpy as np
from numpy.typing import NDArray

from streetpanel.survey_engine.streams import uniform

Ints = NDArray[np.int64]


def random_pairs(seed: int, question_key: int, people: Ints, pairs: int, images: int) -> Ints:
    """(people, pairs, 2): every set of distinct pairs is equally likely, as in SPECS."""
    chosen = np.empty((len(people), pairs), np.int64)
    for position in range(pairs):
        draws = uniform(seed, "pair", question_key, people, position)
        rank = (draws * (comb(images, 2) - position)).astype(np.int64)
        # The rank is among the pairs not yet taken: step over those that are.
        taken = np.sort(chosen[:, :position], axis=1) - np.arange(position)
        chosen[:, position] = rank + (taken <= rank[:, None]).sum(axis=1)
    larger = ((1 + np.sqrt(1 + 8 * chosen)) / 2).astype(np.int64)
    return np.stack([chosen - larger * (larger - 1) // 2, larger], axis=-1)


def balanced_pairs(seed: int, question_key: int, people: Ints, pairs: int, images: int) -> Ints:
    """(people, pairs, 2): consecutive games of a shuffled round-robin tournament.

    However many are played, exposures differ by one at most, and the first `images` games
    connect all images. No pair returns before all have been used.
    """
    game = (people[:, None] * pairs + np.arange(pairs)) % comb(images, 2)

    def shuffled(purpose: str, count: int) -> Ints:
        return np.argsort(uniform(seed, purpose, question_key, np.arange(count)))

    hub = images - 1  # the other seats stand on a circle around it
    if images % 2:
        # Walecki's cycles through all images, each played as every other edge, twice around.
        cycle, step = np.divmod(game, images)
        seat = (2 * step[..., None] + np.arange(2)) % images
        zigzag = np.where(seat % 2, -(seat // 2), seat // 2)
        seats = np.where(seat == 0, hub, (shuffled("days", hub // 2)[cycle, None] + zigzag) % hub)
    else:
        # The circle method. Days 0 and 1 stay first: together they are a cycle through all images.
        day, table = np.divmod(game, images // 2)
        day = np.concatenate([[0, 1], 2 + shuffled("days", max(hub - 2, 0))])[day]
        seats = np.stack([(day + table) % hub, np.where(table, (day - table) % hub, hub)], axis=-1)
    return shuffled("seats", images)[seats]
