"""The street's cross-section, and the choice of which places along it are filled."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from streetpanel.places.scenes.scene import Scene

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

# When each of the nearest spots is filled. The very nearest come late, or they would hide the rest.
_NEAREST_TURNS = (7, 5, 3, 1, 0, 6, 2, 4)


class Spot(NamedTuple):
    x: float
    z: float


def filled(spots: Sequence[Spot], amount: float, rng: Random) -> list[Spot]:
    """The share `amount` of the spots, taken in an order that does not depend on it.

    Near things cover far more of the picture than distant ones. So the order takes one from each
    band of distance in turn, and every step of the amount adds something near.
    """
    by_distance = sorted(spots, key=lambda spot: spot.z)
    turns = len(_NEAREST_TURNS)
    order: list[tuple[int, Spot]] = []
    for start in range(0, len(spots), turns):
        band = by_distance[start : start + turns]
        band_turns = rng.sample(range(turns), turns) if start else _NEAREST_TURNS
        order += zip(band_turns, band, strict=False)
    order.sort(key=lambda entry: entry[0])
    return [spot for _, spot in order[: math.ceil(amount * len(spots))]]


def staggered(scene: Scene, side: int) -> float:
    """How far one side's things are moved along, so that the sides do not mirror."""
    return side * scene.stream("stagger").choice((-1.3, 1.3))


def far_to_near(spots: Sequence[Spot]) -> list[Spot]:
    return sorted(spots, key=lambda spot: -spot.z)
