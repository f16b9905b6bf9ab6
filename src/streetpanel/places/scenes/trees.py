"""Street trees and their dappled shadows."""

import math
from random import Random

from streetpanel.places.scenes.canvas import Canvas
from streetpanel.places.scenes.colours import mix, shaded
from streetpanel.places.scenes.layout import FAR, SIDES, TREE_LINE, Spot, filled, staggered
from streetpanel.places.scenes.plane import Flat, Plane, oval, unit_circle
from streetpanel.places.scenes.scene import Scene

# The darkest and the lightest leaves.
_GREENS = ((0x27603F, 0x9CCB5B), (0x2F6438, 0xB4D160), (0x1F5C45, 0x7FC069))
_BARK = 0x75563F
_CROWN_HEIGHT = 5.4
_DETAIL_DISTANCE = 28


def place_trees(scene: Scene) -> list[Spot]:
    rng = scene.stream("trees")
    spots = [
        Spot(side * TREE_LINE, z + staggered(scene, side) + rng.uniform(-0.7, 0.7))
        for side in SIDES
        for z in (12, 17.5, 24, 30, 37, 44, 52, 60, 68, 76, 84, FAR - 4)
    ]
    return filled(spots, scene.trees, rng)


def draw_tree_base(ground: Plane, scene: Scene, spot: Spot) -> None:
    x, z = spot
    ground.rect(x - 0.5, z - 0.6, x + 0.5, z + 0.6, 0xB5AA9A)
    ground.rect(x - 0.42, z - 0.5, x + 0.42, z + 0.5, 0x5E4A3C)
    rng = scene.stream("tree shadow", spot)
    crown_x, crown_z = ground.canvas.shadow_of(x, _CROWN_HEIGHT, z)
    ground.shadow(
        [(x, z - 0.15), (crown_x, crown_z - 0.1), (crown_x, crown_z + 0.1), (x, z + 0.15)]
    )
    for u, v in oval(crown_x, crown_z, 0.9, 0.9, corners=5):
        ground.shadow(_clump(u, v, rng.uniform(0.9, 1.3), 4, rng), 0.13)


def draw_tree(canvas: Canvas, scene: Scene, spot: Spot) -> None:
    rng = scene.stream("tree", spot)
    tree = Plane(canvas, (spot.x, 0, spot.z), scale=rng.uniform(0.92, 1.12))
    dark, light = rng.choice(_GREENS)
    # One street is planted with one kind of tree, broad or upright.
    spread = scene.stream("tree kind").uniform(1.15, 1.65)
    rise = 2.9 - spread
    clumps = []
    for index in range(17):
        # The golden angle spreads the clumps evenly over the crown.
        turn, reach = index * 2.4 + rng.uniform(-0.3, 0.3), math.sqrt((index + 0.5) / 17)
        u, v = reach * math.cos(turn), reach * math.sin(turn)
        clumps.append((u * (1 - 0.18 * v), v, rng.uniform(0.62, 0.88)))
    lobes = max(3, round(11 - spot.z / 6))

    for u, v, radius in clumps[7:]:
        tree.polygon(_clump(u * spread, _CROWN_HEIGHT + v * rise - 0.1, radius, lobes, rng), dark)
    _trunk(tree, rng)
    tree.polygon(oval(0, _CROWN_HEIGHT + 0.2, spread, rise * 0.8), dark)
    for u, v, radius in sorted(clumps, key=lambda clump: -clump[1]):
        if v < -0.7:
            continue
        sun = 0.42 + 0.26 * v + 0.2 * u * canvas.sun_side
        u, v = u * spread, _CROWN_HEIGHT + v * rise
        tree.polygon(_clump(u, v, radius, lobes, rng), mix(dark, light, round(max(sun, 0.1), 1)))
        u, v = u + 0.16 * canvas.sun_side, v + 0.2
        bright = mix(dark, light, round(min(sun + 0.18, 1), 1))
        tree.polygon(_clump(u, v, radius * 0.66, lobes, rng), bright)
        if spot.z < _DETAIL_DISTANCE:
            for _ in range(5):
                leaf = oval(
                    u + rng.uniform(-0.5, 0.5), v + rng.uniform(-0.4, 0.4), 0.085, 0.055, corners=6
                )
                tree.polygon(leaf, mix(bright, light, 0.5))


def _trunk(tree: Plane, rng: Random) -> None:
    lean = rng.uniform(-0.12, 0.12)
    for side in SIDES:
        fork = rng.uniform(2.5, 3.1)
        tree.stroke([(lean / 2, fork), (side * 0.45, fork + 0.8), (side * 0.7, 5)], 0.11, _BARK)
    edge = [(0.22, 0.0), (0.15, 0.35), (0.11, 3.0), (0.06, 5.0)]
    for side in SIDES:
        bark = _BARK if side == tree.canvas.sun_side else shaded(_BARK, 0.45)
        half = [(side * u + lean * v / 5, v) for u, v in edge]
        tree.polygon([(0, -0.03), *half, (lean, 5)], bark)


def _clump(u: float, v: float, radius: float, lobes: int, rng: Random) -> list[Flat]:
    """A round outline with a scalloped edge."""
    bulges = [rng.uniform(0.1, 0.28) for _ in range(lobes)]
    reaches = [radius * (0.85 + bulge * lift) for bulge in bulges for lift in (0, 0.8, 1, 0.8)]
    return [
        (u + reach * cos, v + 0.88 * reach * sin)
        for reach, (cos, sin) in zip(reaches, unit_circle(4 * lobes), strict=True)
    ]
