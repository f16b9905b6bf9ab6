"""Street lamps, which every scene has."""

from streetpanel.places.scenes.canvas import Canvas
from streetpanel.places.scenes.colours import IRON
from streetpanel.places.scenes.layout import SIDES, TREE_LINE, Spot, staggered
from streetpanel.places.scenes.plane import Plane
from streetpanel.places.scenes.scene import Scene

_LIGHT = 0xFFF0C2


def place_lamps(scene: Scene) -> list[Spot]:
    """Between the places kept for trees."""
    distances = (15.5, 27, 40.5, 56, 72)
    return [
        Spot(side * (TREE_LINE - 0.3), z + staggered(scene, side))
        for side in SIDES
        for z in distances
    ]


def draw_lamp(canvas: Canvas, scene: Scene, spot: Spot) -> None:
    # u points at the road on either side.
    lamp = Plane(canvas, (spot.x, 0, spot.z), across=(1 if spot.x < 0 else -1, 0, 0))
    lamp.polygon([(-0.12, 0), (0.12, 0), (0.07, 0.9), (-0.07, 0.9)], IRON)
    if scene.stream("lamps").random() < 0.6:
        lamp.rect(-0.04, 0, 0.04, 4, IRON)
        lamp.rect(-0.11, 3.9, 0.11, 4, IRON)
        lamp.polygon([(-0.13, 4), (0.13, 4), (0.23, 4.5), (-0.23, 4.5)], IRON)
        lamp.polygon([(-0.09, 4.04), (0.09, 4.04), (0.18, 4.47), (-0.18, 4.47)], _LIGHT)
        lamp.polygon([(-0.29, 4.5), (0.29, 4.5), (0.05, 4.72), (0, 4.9), (-0.05, 4.72)], IRON)
    else:
        lamp.stroke([(0, 0), (0, 5), (0.08, 5.4), (0.35, 5.7), (0.8, 5.8), (1.1, 5.8)], 0.08, IRON)
        lamp.disc(1.15, 5.6, 0.13, _LIGHT)
        lamp.polygon([(0.85, 5.6), (1.45, 5.6), (1.27, 5.86), (1.03, 5.86)], IRON)
