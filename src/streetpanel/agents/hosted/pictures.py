"""Photos as they are sent."""

import io

from PIL import Image

from streetpanel.agents.backends.remote import Picture
from streetpanel.places.decoding import for_sending
from streetpanel.places.photos import Photo

_GAP = 16


def picture_of(photo: Photo) -> Picture:
    jpeg = photo.jpeg()
    return Picture(photo.id, Image.open(io.BytesIO(jpeg)).size, jpeg)


def as_picture(name: str, image: Image.Image) -> Picture:
    return Picture(name, image.size, for_sending(max(image.size)).encode(image))


def side_by_side(left: Picture, right: Picture) -> Picture:
    """Equal halves, so that neither photo is favoured by its shape."""
    width, height = map(max, left.size, right.size)
    canvas = Image.new("RGB", (2 * width + _GAP, height), "white")
    for offset, picture in ((0, left), (width + _GAP, right)):
        corner = (offset + (width - picture.size[0]) // 2, (height - picture.size[1]) // 2)
        canvas.paste(Image.open(io.BytesIO(picture.jpeg)), corner)
    return as_picture(f"{left.name} | {right.name}", canvas)
