"""Panoramas made of photos, by geometry that shares nothing with the library that cuts them."""

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates


def directions(width, pitch=0, roll=0):
    """East, north and up for each pixel of a sphere, whose camera has this Photo Sphere pose."""
    longitude = ((np.arange(width, dtype="f4") + 0.5) / width - 0.5) * 2 * np.pi
    latitude = (0.5 - (np.arange(width // 2, dtype="f4")[:, None] + 0.5) / (width // 2)) * np.pi
    x, y = np.cos(latitude) * np.sin(longitude), np.cos(latitude) * np.cos(longitude)
    x, z = _turned(x, np.sin(latitude) + 0 * x, -roll)
    y, z = _turned(y, z, pitch)
    return x, y, z


def _turned(one, other, degrees):
    cos, sin = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    return cos * one - sin * other, sin * one + cos * other


def panorama(photos, width=1024, heading=0, wide=90, background=None, **pose):
    """The first photo lies at `heading`, `wide` degrees across, and the others at right angles.

    Each is a flat picture, as a camera sees it. Their top and bottom rows run on to the poles,
    unless there is a `background`.
    """
    east, north, up = directions(width, **pose)
    pixels = np.zeros((*east.shape, 3), np.uint8)
    pixels[:] = background or 0
    for at, photo in reversed(list(enumerate(photos))):
        half = np.tan(np.radians(wide if at == 0 else 90) / 2)
        right, ahead = _turned(east, north, heading + 90 * at)
        tall = half * photo.height / photo.width if background else np.inf
        seen = (np.abs(right) <= half * ahead + 1e-6) & (np.abs(up) / tall <= ahead)
        # No finer than the sphere, as a camera's sensor would have it.
        side = round(width / np.pi * half * 1.3)
        photo = photo.convert("RGB")
        photo.thumbnail((side, side), Image.Resampling.LANCZOS)
        focal = photo.width / 2 / half / ahead[seen].clip(1e-6)
        at_pixel = [
            ((photo.height - 1) / 2 - focal * up[seen]).clip(0, photo.height - 1),
            (photo.width - 1) / 2 + focal * right[seen],
        ]
        for colour, layer in enumerate(np.asarray(photo).transpose(2, 0, 1)):
            pixels[seen, colour] = map_coordinates(layer, at_pixel, order=1, mode="nearest")
    return Image.fromarray(pixels)


def xmp(as_elements=False, **tags):
    tags = {"ProjectionType": "equirectangular", **tags}
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in tags.items())
    elements = "".join(f"<GPano:{name}>{value}</GPano:{name}>" for name, value in tags.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description '
        'xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
        f"{'>' + elements if as_elements else attributes + '>'}"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def padded(picture, size, repeated=False):
    """As Street View's tiles are when joined: black below, and to the right black or more of it."""
    tiles = Image.new("RGB", size)
    for left in (0, picture.width) if repeated else (0,):
        tiles.paste(picture, (left, 0))
    return tiles


def textured(seed, colour=(128, 128, 128), contrast=60):
    """A photo of blotches, which no other seed has."""
    blotches = colour + np.random.default_rng(seed).normal(0, contrast, (18, 24, 1))
    small = Image.fromarray(blotches.clip(0, 255).astype("u1"))
    return small.resize((320, 240), Image.Resampling.BICUBIC)


def paint_panoramas(folder, colours, contrast=12, width=256):
    """0.jpg and so on, from a colour for each of their four views."""
    folder.mkdir(exist_ok=True)
    for at, own in enumerate(colours):
        views = [
            textured(4 * at + turn, colour * np.ones(3), contrast)
            for turn, colour in enumerate(own)
        ]
        panorama(views, width).save(folder / f"{at}.jpg", quality=95, xmp=xmp())
    return folder
