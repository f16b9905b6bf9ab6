"""The sky, its clouds and the distant skyline."""

from random import Random

from streetpanel.places.scenes.canvas import Canvas
from streetpanel.places.scenes.colours import WHITE, channels, mix
from streetpanel.places.scenes.plane import Plane, oval


def draw_sky(canvas: Canvas, rng: Random) -> None:
    width, height = canvas.image.size
    zenith, haze, _ = canvas.daylight
    bands = 96
    for band in range(bands):
        colour = mix(zenith, haze, min(1, (1.15 * band / bands) ** 1.3))
        top, bottom = (round(canvas.horizon * edge / bands) for edge in (band, band + 1))
        canvas.image.paste(channels(colour), (0, top, width, bottom))
    canvas.image.paste(channels(haze), (0, round(canvas.horizon), width, height))
    side = rng.choice((-1, 1))
    for level in rng.sample(range(4), rng.randint(1, 4)):
        _cloud(canvas, 0.24 + 0.11 * level, (-1) ** level * side * rng.uniform(0.02, 0.25), rng)
    _skyline(canvas, rng)


def _cloud(canvas: Canvas, elevation: float, bearing: float, rng: Random) -> None:
    x = canvas.centre_x + bearing * canvas.focal
    base = canvas.horizon - elevation * canvas.focal
    size = canvas.focal * elevation * rng.uniform(0.1, 0.16)
    puffs = [(step * 0.75, rng.uniform(0.8, 1.45) - 0.17 * abs(step)) for step in range(-3, 4)]
    cloud = canvas.daylight.cloud
    for colour, lift in ((mix(cloud, canvas.daylight.zenith, 0.16), 0), (cloud, 0.14)):
        for offset, radius in puffs:
            outline = oval(offset, radius * 0.35, radius, radius * 0.85, corners=32)
            flat_based = [(x + u * size, base - max(v, lift) * size) for u, v in outline]
            canvas.paint(flat_based, colour)


def _skyline(canvas: Canvas, rng: Random) -> None:
    for distance in (330, 240):
        backdrop = Plane(canvas, (0, 0, distance))
        x = -70.0
        while x < 70:
            width, height = rng.uniform(9, 17), distance * rng.uniform(0.09, 0.19)
            backdrop.rect(x, 0, x + width, height, 0x5F7FAE)
            backdrop.rect(x + width / 4, 0, x + width / 2, height + 2, 0x5F7FAE)
            x += width + rng.uniform(0, 6)
    if rng.random() < 0.4:
        tower = Plane(canvas, (rng.uniform(-7, 7), 0, 140), scale=rng.uniform(0.9, 1.15))
        tower.rect(-3, 0, 3, 27, 0xB98A6C)
        tower.rect(-3.5, 26, 3.5, 27, 0x8E6550)
        tower.polygon([(-3, 27), (3, 27), (0, rng.uniform(32, 39))], 0x3F5570)
        tower.disc(0, 22.5, 1.7, WHITE)
        tower.stroke([(0, 23.8), (0, 22.5), (0.9, 22.1)], 0.35, 0x3F5570)
