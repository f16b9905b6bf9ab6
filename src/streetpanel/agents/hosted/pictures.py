"""Photos as they are sent: small, since tokens follow pixels, and encoded once."""

import io
from functools import lru_cache

from PIL import Image

from streetpanel.agents.backends.remote import Picture
from streetpanel.places.photos import Photo

_PICTURES_KEPT = 600  # a SPECS-sized study, in about 70 MB
_GAP = 16


class Pictures:
    def __init__(self, longest_side: int) -> None:
        self._longest_side = longest_side
        self.of = lru_cache(_PICTURES_KEPT)(lambda photo: self.encode(photo.id, photo.picture()))

    def encode(self, name: str, image: Image.Image) -> Picture:
        image.thumbnail((self._longest_side,) * 2, Image.Resampling.LANCZOS)
        return _as_picture(name, image)

    def shown(self, left: Photo, right: Photo, composite: bool) -> list[Picture]:
        pictures = [self.of(left), self.of(right)]
        return [side_by_side(*pictures)] if composite else pictures


def side_by_side(left: Picture, right: Picture) -> Picture:
    """Equal halves, so that neither photo is favoured by its shape."""
    width, height = map(max, left.size, right.size)
    canvas = Image.new("RGB", (2 * width + _GAP, height), "white")
    for offset, picture in ((0, left), (width + _GAP, right)):
        corner = (offset + (width - picture.size[0]) // 2, (height - picture.size[1]) // 2)
        canvas.paste(Image.open(io.BytesIO(picture.jpeg)), corner)
    return _as_picture(f"{left.name} | {right.name}", canvas)


def _as_picture(name: str, image: Image.Image) -> Picture:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return Picture(name, image.size, jpeg.getvalue())
