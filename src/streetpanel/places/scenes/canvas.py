"""A pinhole camera that paints flat shapes, given in metres, over one another.

x runs to the right from the middle of the road, y up from the ground, z along the street.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from PIL import Image, ImageDraw

from streetpanel.places.scenes.colours import DAYLIGHTS, Colour, channels, mix, shaded

Point = tuple[float, float, float]
Pixel = tuple[float, float]

# The eye is above every head and car roof and below every tree crown. The painting order
# relies on that.
EYE_HEIGHT = 2.5
_HAZE_DISTANCE = 190


@lru_cache(maxsize=8192)
def _seen(colour: Colour, shade: float, distance: int, haze: Colour) -> Colour:
    """How a colour looks in this shade and through this much air."""
    return mix(shaded(colour, shade), haze, 1 - math.exp(-((distance / _HAZE_DISTANCE) ** 1.25)))


class Canvas:
    def __init__(self, size: tuple[int, int], rng: Random) -> None:
        width, height = size
        self.image = Image.new("RGB", size)
        self._pen = ImageDraw.Draw(self.image)
        self._blending_pen = ImageDraw.Draw(self.image, "RGBA")
        self.daylight = rng.choice(DAYLIGHTS)
        self.sun_side = rng.choice((-1, 1))
        self.shadow_reach = rng.uniform(0.28, 0.48)
        # Standing nearer to the shaded side gives more of the picture to the sunny one.
        self.eye: Point = (self.sun_side * rng.uniform(0.6, 1.7), EYE_HEIGHT, 0)
        # Any shape of picture is a crop of the same 4:3 view.
        view = max(width, height * 4 / 3)
        self.focal = view * rng.uniform(0.68, 0.76)
        self.centre_x = width / 2 + view * self.sun_side * rng.uniform(0.02, 0.11)
        self.horizon = height * rng.uniform(0.60, 0.64)

    def project(self, points: Sequence[Point]) -> list[Pixel]:
        focal, centre_x, horizon, eye_x = self.focal, self.centre_x, self.horizon, self.eye[0]
        return [
            (centre_x + (x - eye_x) * focal / z, horizon + (EYE_HEIGHT - y) * focal / z)
            for x, y, z in points
        ]

    def fill(
        self, points: Sequence[Point], colour: Colour, shade: float = 0, opacity: float = 1
    ) -> None:
        self.paint(
            self.project(points),
            _seen(colour, shade, round(points[0][2]), self.daylight.haze),
            opacity,
        )

    def paint(self, outline: list[Pixel], colour: Colour, opacity: float = 1) -> None:
        # Blending is several times slower than overwriting, so only translucent shapes pay for it.
        if opacity == 1:
            self._pen.polygon(outline, channels(colour))
        else:
            self._blending_pen.polygon(outline, (*channels(colour), round(255 * opacity)))

    def shadow_of(self, x: float, y: float, z: float) -> tuple[float, float]:
        """The x and z at which a point's shadow meets the ground."""
        return x - self.sun_side * self.shadow_reach * y, z + 0.15 * y

    def wall_shade(self, facing: float) -> float:
        """The shade on an upright face that looks left (-1), at the camera (0) or right (1)."""
        return 0.2 - 0.2 * facing * self.sun_side
