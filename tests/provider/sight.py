"""What the model sees in an image: leaves, and a little of how light it is."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_TOKENS_PER_PIXEL = 308 / 512**2
_BRIGHTNESS_WEIGHT = 0.05
_SEEN_AT = (192, 96)


class Sight(NamedTuple):
    media_type: str
    tokens: int
    appeals: tuple[float, ...]  # two for a side-by-side composite


# Keyed by hash, so that hundreds of camera-size photos aren't kept.
_sights = {}


def look(encoded):
    """The sight of a base64 image, or None if it isn't one."""
    key = len(encoded), hash(encoded)
    if key not in _sights:
        try:
            _sights[key] = _decode(encoded)
        except (OSError, ValueError):
            return None
    return _sights[key]


def _decode(encoded):
    with Image.open(io.BytesIO(base64.b64decode(encoded, validate=True))) as image:
        media_type, (width, height) = image.get_format_mimetype(), image.size
        image.draft("RGB", _SEEN_AT)
        pixels = np.asarray(image.convert("RGB").resize(_SEEN_AT, Image.Resampling.BOX), float)
    views = np.hsplit(pixels, 2) if width > 2 * height else [pixels]
    tokens = max(1, round(width * height * _TOKENS_PER_PIXEL))
    return Sight(media_type, tokens, tuple(map(_appeal, views)))


def _appeal(pixels):
    red, green, blue = pixels.transpose(2, 0, 1)
    foliage = (green > red + 12) & (green > blue + 15)
    return float(foliage.mean() + _BRIGHTNESS_WEIGHT * pixels.mean() / 255)
