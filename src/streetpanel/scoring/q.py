"""Q scores (strength of schedule), from 0 to 10.

Salesses, Schechtner and Hidalgo (2013), as given in Appendix D of Quintana et al. (2025):
Q = 10/3 (W + mean W of the images beaten - mean L of the images lost to + 1), where W and L are
an image's shares of wins and losses. The means are over distinct images; an empty mean is zero.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streetpanel.scoring.choice_model import EQUAL, LEFT, RIGHT, Floats

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Scores:
    """By image index. An image that was never compared has no score (NaN)."""

    score: Floats
    comparisons: Ints


def q_scores(left: Ints, right: Ints, choice: Ints, images: int) -> Scores:
    return _q(left, right, choice, images, opponent_of_right=left)


def q_scores_as_published(left: Ints, right: Ints, choice: Ints, images: int) -> Scores:
    """As in the SPECS tables, where an image shown on the right counts as its own opponent."""
    return _q(left, right, choice, images, opponent_of_right=right)


def q_formula(win_share: Floats, wins_of_beaten: Floats, losses_of_betters: Floats) -> Floats:
    return 10 / 3 * (win_share + wins_of_beaten - losses_of_betters + 1)


def _q(left: Ints, right: Ints, choice: Ints, images: int, opponent_of_right: Ints) -> Scores:
    image = np.concatenate([left, right])
    opponent = np.concatenate([right, opponent_of_right])
    won = np.concatenate([choice == LEFT, choice == RIGHT])
    lost = ~won & np.tile(choice != EQUAL, 2)
    comparisons = np.bincount(image, minlength=images)

    def share(outcome: NDArray[np.bool_]) -> Floats:
        return np.bincount(image[outcome], minlength=images) / np.maximum(comparisons, 1)

    def mean_over_opponents(outcome: NDArray[np.bool_], values: Floats) -> Floats:
        owner, other = np.divmod(np.unique(image[outcome] * images + opponent[outcome]), images)
        total = np.bincount(owner, values[other], minlength=images)
        return total / np.maximum(np.bincount(owner, minlength=images), 1)

    wins, losses = share(won), share(lost)
    score = q_formula(wins, mean_over_opponents(won, wins), mean_over_opponents(lost, losses))
    return Scores(np.where(comparisons > 0, score, np.nan), comparisons)
