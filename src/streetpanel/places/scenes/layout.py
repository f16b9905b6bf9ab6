"""The street's cross-section, and the choice of which places along it are filled."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

# Metres from the middle of the road.
DRIVING_LANE = 1.3
PARKING_LANE = 3.55
ROAD_EDGE = 4.6
TREE_LINE = 5.25
BUILDING_LINE = 8.2

# Metres from the camera.
NEAR = 2.0
FAR = 96.0

SIDES = (-1, 1)


class Spot(NamedTuple):
    x: float
    z: float


def filled(spots: Sequence[Spot], amount: float, rng: Random) -> list[Spot]:
    """The share `amount` of the spots, taken in an order that does not depend on it.

    Near things cover far more of the picture than distant ones. So the order takes one from each
    band of distance in turn, and every step of the amount adds something near.
    """
    by_distance = sorted(spots, key=lambda spot: spot.z)
    turns = 8
    order: list[tuple[int, Spot]] = []
    for start in range(0, len(spots), turns):
        band = by_distance[start : start + turns]
        order += zip(rng.sample(range(turns), len(band)), band, strict=True)
    order.sort(key=lambda entry: entry[0])
    return [spot for _, spot in order[: math.ceil(amount * len(spots))]]


def far_to_near(spots: Sequence[Spot]) -> list[Spot]:
    return sorted(spots, key=lambda spot: -spot.z)
