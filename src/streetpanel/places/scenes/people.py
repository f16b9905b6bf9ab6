"""People walking beside the road."""

from random import Random

from streetpanel.places.scenes.canvas import Canvas
from streetpanel.places.scenes.colours import ACCENTS, INK, WHITE, Colour, shaded
from streetpanel.places.scenes.layout import BUILDING_LINE, SIDES, TREE_LINE, Spot, filled
from streetpanel.places.scenes.plane import Plane, oval
from streetpanel.places.scenes.scene import Scene

_SKINS = (0xF5CFB0, 0xE4B08A, 0xC68A60, 0x96603F, 0x6A432E)
_HAIRS = (0x2A2326, 0x2A2326, 0x573826, 0x9A5B2E, 0xD8B065, 0xC9C6C4)
_TOPS = (*ACCENTS, WHITE, 0xF08FA0, 0xF4CC4E)
_TROUSERS = (0x2F3D5C, 0x33343F, 0x4E6E9A, 0x8A6E52)


def place_people(scene: Scene) -> list[Spot]:
    rng = scene.stream("people")
    spots = []
    for side in SIDES:
        for place in range(16):
            # Neighbours take different parts of the walk, so that they seldom hide each other.
            lane = (place * 0.618 + rng.uniform(0, 0.15)) % 1
            x = TREE_LINE + 0.55 + lane * (BUILDING_LINE - TREE_LINE - 1.15)
            spots.append(Spot(side * x, 11.3 * 1.1**place + rng.uniform(-0.3, 0.3)))
    return filled(spots, scene.people, rng)


def draw_person_shadow(ground: Plane, spot: Spot) -> None:
    ground.shadow(oval(*ground.canvas.shadow_of(spot.x, 0.45, spot.z), 0.42, 0.24))


def draw_person(canvas: Canvas, scene: Scene, spot: Spot) -> None:
    rng = scene.stream("person", spot)
    stature = rng.uniform(0.68, 0.78) if rng.random() < 0.1 else rng.uniform(0.96, 1.1)
    # Mirroring the plane turns the walker the other way.
    figure = Plane(canvas, (spot.x, 0, spot.z), across=(rng.choice(SIDES), 0, 0), scale=stature)
    skin, top, trousers = rng.choice(_SKINS), rng.choice(_TOPS), rng.choice(_TROUSERS)
    outfit = rng.choice(("shirt", "shirt", "coat", "dress"))
    stride = rng.uniform(0.02, 0.17)

    legs = skin if outfit == "dress" else trousers
    for side, lift in ((-1, 0.07), (1, 0.0)):
        foot = side * (0.06 + stride)
        leg = [(side * 0.08, 0.92), (side * 0.08 + stride / 3, 0.5), (foot, lift + 0.05)]
        figure.stroke(leg, 0.1 if outfit == "dress" else 0.135, shaded(legs, lift * 4))
        figure.polygon(oval(foot + 0.03, lift + 0.04, 0.1, 0.045, corners=8), INK)
    for side in SIDES:
        hand = (side * (0.25 + stride / 3), 0.84)
        figure.stroke([(side * 0.16, 1.4), (side * 0.24, 1.12), hand], 0.09, shaded(top, 0.25))
        figure.disc(*hand, 0.048, skin)
    figure.rect(-0.04, 1.42, 0.04, 1.55, shaded(skin, 0.2))
    hem = {"shirt": (0.17, 0.86), "coat": (0.22, 0.62), "dress": (0.26, 0.55)}[outfit]
    edge = [hem, (0.155, 1.08), (0.2, 1.36), (0.16, 1.44), (0.05, 1.47)]
    figure.polygon(edge + [(-u, v) for u, v in reversed(edge)], top)
    if rng.random() < 0.35:
        bag = figure.moved(0.26 + stride / 3, 0.84)
        bag.stroke([(-0.07, -0.12), (0, 0.02), (0.07, -0.12)], 0.02, INK)
        bag.rect(-0.12, -0.38, 0.12, -0.1, rng.choice(_TOPS))
    _head(figure.moved(v=1.62), skin, rng)


def _head(head: Plane, skin: Colour, rng: Random) -> None:
    hair, style = rng.choice(_HAIRS), rng.choice(("short", "short", "long", "bun"))
    if style == "long":
        head.polygon(oval(-0.02, -0.07, 0.135, 0.2), hair)
    elif style == "bun":
        head.disc(-0.07, 0.14, 0.06, hair)
    head.disc(-0.01, 0.025, 0.12, hair)
    walking_away = rng.random() < 0.3
    if not walking_away:
        head.polygon(oval(0.02, -0.025, 0.09, 0.105), skin)
