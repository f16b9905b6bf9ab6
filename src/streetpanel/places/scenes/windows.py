"""Windows, with what dresses them: shutters, balconies, flowers or boards."""

from random import Random

from streetpanel.places.scenes.architecture import Dressing
from streetpanel.places.scenes.colours import IRON, WHITE, Colour, mix, shaded
from streetpanel.places.scenes.plane import Plane, oval
from streetpanel.places.scenes.scene import Scene

GLASS = 0x3F5878

_HEIGHT = 1.65
_DETAIL_DISTANCE = 34
_MOST_BOARDED = 0.45
_MOST_FLOWERING = 0.35
_BLOSSOMS = (0xE2485C, 0xF28BA8, 0xF6B94A, 0xD9558F)


def draw_window(sill: Plane, scene: Scene, dressing: Dressing, trim: Colour, paint: Colour) -> None:
    """Draw a window whose sill has its middle at the plane's origin."""
    rng = scene.stream("window", *(round(metres * 10) for metres in sill.origin))
    half = 0.8 if dressing == "wide" else 0.46
    glass = mix(GLASS, sill.canvas.daylight.zenith, rng.choice((0.1, 0.25, 0.5)))
    neglect = 1 - scene.upkeep
    luck = rng.random()
    boarded = luck < _MOST_BOARDED * neglect**2.5

    if dressing == "arched":
        sill.disc(0, _HEIGHT - 0.1, half + 0.12, trim)
    sill.rect(-half - 0.12, -0.1, half + 0.12, _HEIGHT + 0.1 * (dressing != "arched"), trim)
    if dressing == "arched":
        sill.disc(0, _HEIGHT - 0.1, half, glass)
    sill.rect(-half, 0, half, _HEIGHT, 0x9A7650 if boarded else glass)
    if dressing == "shutters":
        for side in (-1, 1):
            sill.rect(side * (half + 0.06), 0, side * (half + 0.42), _HEIGHT, paint)
    if sill.distance > _DETAIL_DISTANCE:
        return

    if boarded:
        _boards(sill, half, rng)
    else:
        _panes(sill, half, trim, rng)
    if dressing == "balconies":
        _balcony(sill, trim)
    else:
        sill.ledge(-half - 0.18, -0.14, half + 0.18, 0, 0.13, trim)
    if luck > 1 - _MOST_FLOWERING * scene.upkeep**2:
        _flowers(sill.moved(w=0.55 if dressing == "balconies" else 0.2), half, rng)


def _panes(sill: Plane, half: float, trim: Colour, rng: Random) -> None:
    if rng.random() < 0.35:
        sill.rect(-half, rng.uniform(0.7, 1.2), half, _HEIGHT, 0xEADFC8, 0.8)
    sill.polygon([(-half, 0.2), (half, 1.0), (half, 1.4), (-half, 0.6)], WHITE, 0.13)
    sill.rect(-0.03, 0, 0.03, _HEIGHT, trim)
    sill.rect(-half, 1.12, half, 1.17, trim)


def _boards(sill: Plane, half: float, rng: Random) -> None:
    sill.rect(-half, 0, half, _HEIGHT, 0x2E2A2E)
    for plank in range(4):
        v, tilt = 0.22 + plank * 0.4, rng.uniform(-0.13, 0.13)
        ends = [(-half - 0.16, v - tilt), (half + 0.16, v + tilt)]
        sill.stroke(ends, 0.29, rng.choice((0xB98F5E, 0x9A7650, 0xC7A373)))


def _balcony(sill: Plane, trim: Colour) -> None:
    half, depth, floor, rail = 0.75, 0.5, -0.2, 0.65
    sill.ledge(-half, floor - 0.14, half, floor, depth, trim)
    railing = sill.moved(w=depth)
    railing.rect(-half, rail - 0.05, half, rail, IRON)
    for bar in range(8):
        u = -half + bar * (2 * half - 0.035) / 7
        railing.rect(u, floor, u + 0.035, rail, IRON)
    for u in (-half, half):
        top = [(u, rail, 0), (u, rail, depth), (u, rail - 0.05, depth), (u, rail - 0.05, 0)]
        sill.face(top, IRON, 0)


def _flowers(box: Plane, half: float, rng: Random) -> None:
    colour = rng.choice(_BLOSSOMS)
    box.rect(-half, -0.14, half, 0.1, 0x9C5A42)
    for blossom in range(9):
        u, v = half * (blossom / 4 - 1), rng.uniform(0.08, 0.3)
        tone = rng.choice((colour, shaded(colour, 0.3), mix(colour, WHITE, 0.35)))
        box.polygon(oval(u, v, 0.17, 0.11, corners=8), tone)
