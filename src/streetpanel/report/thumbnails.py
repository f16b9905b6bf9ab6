"""Small copies of the photos on a page, each embedded once."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PIL import Image

# Base64 adds a third, which leaves the page under 2 MB.
JPEG_BYTES_IN_ALL = 1_200_000
LARGEST_SIDE = 360
SMALLEST_SIDE = 48
QUALITY = 68
# A street photo at that quality, for each pixel of its longer side squared.
TYPICAL_BYTES = 0.14


@dataclass(frozen=True)
class Thumbnail:
    key: str
    """Its id in the page. The photo's own id may hold any character."""
    width: int
    height: int
    uri: str


def make_thumbnails(
    images: Iterable[str], photo: Callable[[str], Image.Image]
) -> dict[str, Thumbnail]:
    """The more photos there are, the smaller each one is."""
    distinct = list(dict.fromkeys(images))
    return {
        image: _thumbnail(f"photo-{number}", photo(image), JPEG_BYTES_IN_ALL / len(distinct))
        for number, image in enumerate(distinct)
    }


def _thumbnail(key: str, photo: Image.Image, allowance: float) -> Thumbnail:
    side = min(LARGEST_SIDE, max(SMALLEST_SIDE, math.sqrt(allowance / TYPICAL_BYTES)))
    while True:
        scale = min(1.0, side / max(photo.size))
        width, height = (max(1, round(length * scale)) for length in photo.size)
        small = photo.resize((width, height), Image.Resampling.HAMMING, reducing_gap=1.0)
        small.info.clear()  # a camera's comment would otherwise be published with the page
        jpeg = io.BytesIO()
        small.save(jpeg, "JPEG", quality=QUALITY, optimize=True)
        if jpeg.tell() <= allowance or side <= SMALLEST_SIDE:
            uri = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
            return Thumbnail(key, width, height, uri)
        side *= 0.95 * math.sqrt(allowance / jpeg.tell())
