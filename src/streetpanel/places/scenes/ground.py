"""The road, its markings and the sidewalks."""

from itertools import pairwise

from streetpanel.places.scenes.colours import WHITE, Colour, mix, shaded
from streetpanel.places.scenes.layout import BUILDING_LINE, FAR, NEAR, ROAD_EDGE, SIDES
from streetpanel.places.scenes.plane import Plane, oval
from streetpanel.places.scenes.scene import Scene

_ASPHALTS = (0x6C707E, 0x73747C, 0x666D7A)
_PAVINGS = (0xE3D7C3, 0xDCD6CC, 0xE6CDB6, 0xD9D7D4)
_GRAVEL = 0x8F8275
_KERB_WIDTH = 0.2
_SLAB = 0.9


def draw_road(ground: Plane, scene: Scene) -> None:
    rng = scene.stream("road")
    asphalt = rng.choice(_ASPHALTS)
    _strip(ground, -BUILDING_LINE - 1, BUILDING_LINE + 1, _GRAVEL)
    for _ in range(120):
        x, z = rng.choice(SIDES) * rng.uniform(ROAD_EDGE, BUILDING_LINE), rng.uniform(6, 16)
        ground.polygon(oval(x, z, 0.05, 0.06, 5), rng.choice((0x7A6E64, 0xA59889)))
    _strip(ground, -ROAD_EDGE, ROAD_EDGE, asphalt)

    paint = mix(asphalt, WHITE, 0.2 + 0.7 * scene.upkeep)
    centre_paint = mix(asphalt, rng.choice((WHITE, WHITE, 0xF2C75C)), 0.2 + 0.7 * scene.upkeep)
    crossing = rng.choice((rng.uniform(7.5, 10), rng.uniform(12, 20), FAR - 8))
    for stripe in range(-4, 5):
        ground.rect(stripe - 0.26, crossing, stripe + 0.26, crossing + 2.8, paint)
    for z in range(int(NEAR), int(FAR), 4):
        if not crossing - 3 < z < crossing + 3.6:
            ground.rect(-0.06, z, 0.06, z + 2, centre_paint)
            for side in SIDES:
                ground.rect(side * 2.5, z, side * 2.57, z + 0.8, paint)
                ground.rect(side * 2.5, z + 2, side * 2.57, z + 2.8, paint)
    x, z = rng.choice(SIDES) * rng.uniform(0.8, 1.8), crossing + rng.uniform(4, 6)
    ground.disc(x, z, 0.42, shaded(asphalt, 0.4))
    ground.disc(x, z, 0.33, shaded(asphalt, 0.15))


def draw_sidewalks(ground: Plane, scene: Scene) -> None:
    """Pave the gravel verge, from the buildings towards the road."""
    if scene.sidewalk == 0:
        return
    rng = scene.stream("sidewalk")
    paving = rng.choice(_PAVINGS)
    narrowest = 0.5
    kerb = BUILDING_LINE - narrowest - scene.sidewalk * (BUILDING_LINE - ROAD_EDGE - narrowest)
    for side in SIDES:
        _strip(ground, side * kerb, side * (BUILDING_LINE + 1), paving)
        joints = shaded(paving, 0.16)
        ground.rect(side * kerb, 5 * _SLAB, side * BUILDING_LINE, 28 * _SLAB, joints)
        for row in range(5, 28):
            for column in range(4):
                slab = mix(paving, WHITE, rng.choice((0, 0.1, 0.25)))
                outer, z = BUILDING_LINE - column * _SLAB, (row + column % 2 / 2) * _SLAB
                inner = max(outer - _SLAB + 0.03, kerb)
                if inner < outer:
                    ground.rect(side * inner, z, side * outer, z + _SLAB - 0.04, slab)
        _strip(ground, side * kerb, side * (kerb + _KERB_WIDTH), mix(paving, WHITE, 0.65))
        # A dark band reads as the kerb's face, and lets everything stand at one level.
        _strip(ground, side * (kerb - 0.2), side * kerb, shaded(paving, 0.62))


def _strip(ground: Plane, left: float, right: float, colour: Colour) -> None:
    """A band along the whole street, in lengths that each take their own haze."""
    lengths = 24
    cuts = [NEAR + (FAR + 10) * (cut / lengths) ** 1.4 for cut in range(lengths + 1)]
    for near, far in pairwise(cuts):
        ground.rect(left, near, right, far, colour)
