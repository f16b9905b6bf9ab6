"""Colours as 0xRRGGBB, their mixing, and the palettes that several elements share."""

from functools import lru_cache
from typing import NamedTuple

Colour = int

WHITE = 0xFBF7EE
INK = 0x2B2D3A
IRON = 0x343B48
ACCENTS = (0xC8473C, 0x24707F, 0xE5A038, 0x2F4B7C, 0x8E3B5A, 0xE2724B, 0x4A86B8)

_FULL_SHADE = (0.42, 0.46, 0.60)  # Shade is lit by the sky alone, so it keeps more blue.


class Daylight(NamedTuple):
    zenith: Colour
    haze: Colour
    cloud: Colour


DAYLIGHTS = (
    Daylight(0x4F9FDF, 0xDDEDF4, 0xFFFFFF),
    Daylight(0x62B0E2, 0xF3EEDF, 0xFFFFFF),
    Daylight(0x6FA5DA, 0xFCE5C8, 0xFFF6E8),
    Daylight(0x84B6DC, 0xE8EEF0, 0xFFFFFF),
    Daylight(0x7C9FD6, 0xFADFD2, 0xFFF2EC),
)


def channels(colour: Colour) -> tuple[int, int, int]:
    return colour >> 16, colour >> 8 & 255, colour & 255


@lru_cache(maxsize=8192)
def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """`colour` with the given share of `other` in it."""
    (red, green, blue), (to_red, to_green, to_blue) = channels(colour), channels(other)
    return (
        round(red + (to_red - red) * share) << 16
        | round(green + (to_green - green) * share) << 8
        | round(blue + (to_blue - blue) * share)
    )


@lru_cache(maxsize=8192)
def shaded(colour: Colour, shade: float) -> Colour:
    """`colour` in full sun at a shade of 0, and in deep shade at 1."""
    darkest = bytes(round(a * b) for a, b in zip(channels(colour), _FULL_SHADE, strict=True))
    return mix(colour, int.from_bytes(darkest), shade)
