"""The Q scores that a panel's votes scatter around, worked out without drawing any."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streetpanel.scoring.choice_model import LEFT, Floats, probabilities
from streetpanel.scoring.q import q_formula
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q

# Past this many images, an evenly spread sample stands for the opponents, so time is linear.
_MAX_OPPONENTS = 500
_BLOCK = 1000
_DIFFERENCES = np.linspace(-20, 20, 1601)


class Group(NamedTuple):
    """Respondents who share their utilities. The weights of all groups add up to one."""

    utilities: Floats
    thresholds: Floats
    weights: Floats


def expected_q(groups: Sequence[Group], votes_per_pair: float) -> Floats:
    """Q with each share and each set of opponents at its expectation under random pairing.

    With too few images for Q, the expected win rate.
    """
    images = len(groups[0].utilities)
    ranked = np.argsort(sum(g.weights.sum() * g.utilities for g in groups), kind="stable")
    sampled = min(images, _MAX_OPPONENTS)
    opponents = ranked[((np.arange(sampled) + 0.5) * images / sampled).astype(int)]
    curves = [
        probabilities(_DIFFERENCES[:, None], group.thresholds)[..., LEFT] @ group.weights
        for group in groups
    ]

    def chances(sign: int) -> Iterator[tuple[Floats, Floats]]:
        """In blocks of images: the chance to win (sign 1) or lose (-1), and who is an opponent."""
        for start in range(0, images, _BLOCK):
            block = np.arange(start, min(start + _BLOCK, images))
            is_other = (block[:, None] != opponents).astype(float)
            chance = np.zeros_like(is_other)
            for group, curve in zip(groups, curves, strict=True):
                difference = group.utilities[block, None] - group.utilities[opponents]
                chance += np.interp(sign * difference, _DIFFERENCES, curve)
            yield chance * is_other, is_other

    def share_and_opponents_mean(sign: int) -> tuple[Floats, Floats]:
        share = np.concatenate([chance.sum(1) / other.sum(1) for chance, other in chances(sign)])
        # An opponent counts once, however often it is met: weigh by the chance of at least once.
        met = (-np.expm1(-votes_per_pair * chance) for chance, _ in chances(sign))
        return share, np.concatenate([m @ share[opponents] / m.sum(1) for m in met])

    wins, wins_of_beaten = share_and_opponents_mean(1)
    losses, losses_of_betters = share_and_opponents_mean(-1)
    if images < MIN_IMAGES_FOR_Q:
        return 5 * (1 + wins - losses)
    return q_formula(wins, wins_of_beaten, losses_of_betters)
