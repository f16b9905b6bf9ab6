"""Equirectangular panoramas: how one is known, and how it is cut into level views.

benchmarks/panoramas.py measures both.
"""

import json
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from streetpanel.cache import shelf
from streetpanel.places.image_files import decoded, in_srgb, opened_image

Pixels = NDArray[np.float32]
Rgb = NDArray[np.uint8]

# In the hashes of panoramas, which runs store. Raise it with any change to what a view shows.
CUT_VERSION = "level views 2"
_EVIDENCE_VERSION = 2  # in the keys of cached verdicts
HOW_TO_MARK = "If one is a panorama, mark it: exiftool -XMP-GPano:ProjectionType=equirectangular"
TO_PEOPLE = "A picture in several parts is one place, seen in each direction. Judge it as a whole."
_WIDE = 90  # degrees
_HIGH = math.degrees(math.atan(3 / 4))  # above and below the horizon, for the shape 4:3
LEAST_HIGH = 15
_ALL_ROUND = {"front": 0.0, "right": 90.0, "back": 180.0, "left": -90.0}
_PART_WAY = (
    ("front",),
    ("left", "right"),
    ("left", "front", "right"),
    ("far_left", "left", "right", "far_right"),
)
# Pixels around the sphere for each across a view. Bilinear sampling would skip some with more, and
# blur with fewer. For 768 they are 4,096, at which the usual JPEG files decode without resizing.
_SAMPLED_AROUND, _ENOUGH_AROUND = 16 / 3, 4
_FRINGE, _SPECKS = 2, 12  # pixels by which a margin runs into the picture, and that into it
_DARK = "#222"
_TILE = 512  # Street View's
_LOOKED_AT = 1024  # pixels across, enough to find where padding begins
_BLACK, _SAME = 12, 2  # shades
_GPANO = re.compile(rb"GPano:(\w+)\s*(?:=\s*[\"']|>)\s*([^\"'<\s]+)")


class Sphere(NamedTuple):
    """What a file shows of all that is around the camera. Angles are in degrees."""

    across: float = 360
    top: float = 90
    bottom: float = -90
    pitch: float = 0
    roll: float = 0
    # Of the file's width and height. The rest is padding.
    used: tuple[float, float] = (1, 1)

    def headings(self) -> dict[str, float]:
        """By the name of each view, clockwise from the middle of the picture."""
        if self.across >= 359:
            return _ALL_ROUND
        names, furthest = _PART_WAY[round(self.across / _WIDE) - 1], (self.across - _WIDE) / 2
        step = 2 * furthest / max(len(names) - 1, 1)
        return {name: (at - (len(names) - 1) / 2) * step for at, name in enumerate(names)}

    @property
    def tilt(self) -> float:
        return math.hypot(self.pitch, self.roll)

    @property
    def high(self) -> float:
        """How far a view reaches above and below the horizon."""
        limits = [edge - self.tilt for edge in (self.top, -self.bottom) if edge < 89]
        return min([_HIGH, *limits])


WHOLE = Sphere()


def recognised(path: Path, sha256: str) -> tuple[Sphere | None, bool]:
    """Its sphere, if it is a panorama, and whether its shape leaves room for doubt if not.

    Of most photos, only the header is read.
    """
    with opened_image(path) as opened:
        (width, height), xmp = opened.size, opened.info.get("xmp") or b""
    found = _GPANO.findall(xmp.encode() if isinstance(xmp, str) else xmp)
    tags = {name.decode(): value.decode(errors="replace").lower() for name, value in found}
    if tags.get("UsePanoramaViewer") == "false":
        return None, False
    if "ProjectionType" in tags:
        if tags["ProjectionType"] != "equirectangular":
            return None, False
        if sphere := _declared(tags, width / height):
            can_be_cut = sphere.across >= _WIDE and sphere.high >= LEAST_HIGH
            return (sphere if can_be_cut else None), False
    is_wide = _is_near(width / height, 2)
    is_tiled = width % _TILE == height % _TILE == 0 and 1.7 < width / height <= 2
    if is_wide or is_tiled:
        used = _evidence(used_by_a_sphere, path, sha256)
        return (used and (WHOLE if used == [1, 1] else Sphere(used=tuple(used)))), is_wide
    # A band all round is not cut, since nothing tells where its horizon lies.
    return None, width > 2 * height and _evidence(_edges_join, path, sha256)


def _evidence(look: Callable[[Image.Image], object], path: Path, sha256: str) -> Any:
    key = f"sphere {_EVIDENCE_VERSION} {sha256}"
    if (verdict := shelf("readings").get(key)) is None:
        verdict = json.dumps(look(decoded(path, _LOOKED_AT)[0].convert("RGB"))).encode()
        shelf("readings").set(key, verdict)
    return json.loads(verdict)


def xmp_of(width: int, height: int) -> bytes:
    """For the top `height` rows of a whole sphere."""
    cropped = {"Left": 0, "Top": 0, "ImageWidth": width, "ImageHeight": height}
    tags: dict[str, object] = {
        "ProjectionType": "equirectangular",
        "FullPanoWidthPixels": width,
        "FullPanoHeightPixels": width // 2,
        **{f"CroppedArea{name}Pixels": pixels for name, pixels in cropped.items()},
    }
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in tags.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
        f"{attributes}/></rdf:RDF></x:xmpmeta>"
    ).encode()


def _is_near(one: float, other: float) -> bool:
    return abs(one / other - 1) <= 0.01


def _declared(tags: dict[str, str], shape: float) -> Sphere | None:
    """By Google's Photo Sphere XMP. None if that does not fit the picture, as after a crop."""

    def number(name: str, default: float) -> float:
        try:
            return value if abs(value := float(tags[name])) < 1e9 else default  # nor NaN
        except (KeyError, ValueError):
            return default

    pose = {"pitch": number("PosePitchDegrees", 0), "roll": number("PoseRollDegrees", 0)}
    around = number("FullPanoWidthPixels", 0)
    width, height = (number(f"CroppedAreaImage{side}Pixels", 0) for side in ("Width", "Height"))
    if min(around, width, height) <= 0:
        around, width, height = 2, 2, min(2 / shape, 1)  # all round, about the horizon
    if not _is_near(shape, width / height) or width > 1.01 * around or height > 0.51 * around:
        return None
    horizon, degrees = number("FullPanoHeightPixels", around / 2) / 2, 360 / around
    if _is_near(height * degrees, 180):
        top, bottom = 90.0, -90.0
    else:
        top = min((horizon - number("CroppedAreaTopPixels", horizon - height / 2)) * degrees, 90)
        bottom = max(top - height * degrees, -90)
    if width * degrees < 359:  # its pose is that of a middle which it may not even hold
        return Sphere(width * degrees, top, bottom)
    return Sphere(360, top, bottom, pose["pitch"], pose["roll"])


def used_by_a_sphere(picture: Image.Image) -> tuple[float, float] | None:
    """Joined from tiles, it may be padded: below with black, to the right also with a repeat."""
    width, height = picture.size
    # Not by the brightest pixel, since compression leaves specks in the black beside an edge.
    lit = np.asarray(picture.convert("L")) > _BLACK
    rows, columns = (np.flatnonzero(lit.mean(axis=axis) > 0.05) for axis in (1, 0))
    if min(len(rows), len(columns)) < 16 or _is_two_circles(lit):
        return None
    across = [width] if _is_near(width / height, 2) else []
    if rows[-1] + 1 < height:
        across += [columns[-1] + 1, 2 * (rows[-1] + 1)]
    for own in dict.fromkeys(map(int, across)):
        if own == width and _is_near(width / height, 2):
            used, part = (1.0, 1.0), picture
        elif width / 2 < own <= min(width, 2 * height):
            used, part = (own / width, own / 2 / height), picture.crop((0, 0, own, own // 2))
        else:
            continue
        if _edges_join(part) or (part is picture and _has_blank_poles(part)):
            return used
    return None


def _is_two_circles(lit: NDArray[np.bool_]) -> bool:
    """As a 360° camera saves what its lenses saw, before stitching. Their rims do join."""
    down = np.linspace(-1, 1, lit.shape[0])[:, None]
    radius = np.hypot(np.linspace(0, 4, lit.shape[1]) % 2 - 1, down)
    return bool(
        lit[radius > 1.1].mean() < 0.05 and lit[(radius < 0.95) & (down < -0.7)].mean() > 0.5
    )


def _edges_join(picture: Image.Image) -> bool:
    """The first and last columns are about as alike as neighbours, and those further in are not.

    So neither a frame passes, nor a symmetrical street, nor a plain horizon.
    """
    if (coarse := _edges(picture, 256)) is None:
        return False
    # Fine detail tells best, unless compression or a slip in stitching has spoilt it.
    if picture.width > _LOOKED_AT / 2 and (fine := _edges(picture, _LOOKED_AT)):
        seam, neighbours, further_in = map(_alike, fine)
        if seam > max(0.35, 0.5 * neighbours, further_in + 0.25):
            return True
    seam, neighbours, further_in = map(_alike, coarse)
    if further_in > neighbours:
        return False
    if seam > max(0.5, 0.65 * neighbours, further_in + 0.15):
        return True
    # By the colours themselves, where there is too little detail for that.
    step, usual, wider = (np.abs(one - other).mean() for one, other in coarse)
    return bool(seam > 0.35 and step < 1.7 * usual and step < 0.5 * wider)


def _edges(picture: Image.Image, across: int) -> list[Pixels] | None:
    """Pairs of columns: at the seam, beside it, and as far from it on either side."""
    size = (min(across, max(picture.width, 256)), across // 4)
    pixels = np.asarray(picture.resize(size, Image.Resampling.BOX), np.float32)
    # Without bars, and the rows that they reach into.
    rows = pixels[np.ptp(pixels, axis=1).max(axis=-1) > _BLACK][across // 256 : -across // 256]
    if len(rows) < across // 16:
        return None
    inner = np.arange(across // 64, across // 16)
    pairs = (([0], [-1]), ([0, 1, -1, -2], [1, 2, -2, -3]), (inner, -1 - inner))
    return [np.stack([rows[:, one], rows[:, other]]) for one, other in pairs]


def _alike(columns: Pixels) -> float:
    """By the changes from row to row, which a step in exposure at the seam leaves alone."""
    changes = np.diff(columns, axis=1)
    one, other = np.sign(changes) * np.sqrt(np.abs(changes))  # or one strong line would decide
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum() + 1))


def _has_blank_poles(picture: Image.Image) -> bool:
    """Above and below is one plain colour, which ends in a curve, unlike a bar or a frame."""
    pixels = np.asarray(picture.resize((256, 128), Image.Resampling.BOX), np.float32)
    for rows in (pixels, pixels[::-1]):
        apart = np.abs(rows - np.median(rows[0], axis=0)).max(axis=-1)
        shown = apart > 2 * _BLACK
        first = np.flatnonzero(shown.mean(axis=1) > 0.02)
        if apart[:16].max() > _SAME or not len(first):
            return False
        if shown[first[0] : first[0] + 2].sum(axis=1).max() > 0.7 * shown.any(axis=0).sum():
            return False
    return True


def level_views(path: Path, sphere: Sphere, longest_side: int) -> list[Image.Image]:
    """In the order of `sphere.headings()`. As with any photo, none is enlarged."""
    from py360convert import e2p  # slow to import, as is SciPy
    from scipy.spatial.transform import Rotation

    part = sphere.across / 360 / sphere.used[0]  # of the full turn, for the file's whole width
    picture, profile = decoded(path, math.ceil(_ENOUGH_AROUND * longest_side * part))
    # A view that is 90 degrees wide has, at its middle, pi times its width to the full turn.
    width = max(min(longest_side, math.ceil(picture.width / part / math.pi)), 2)
    shape = (max(round(width * math.tan(math.radians(sphere.high))), 2), width)
    # The library's angles are those between the middles of the outermost pixels.
    high, wide = (2 * math.degrees(math.atan((side - 1) / width)) for side in shape)
    pixels = _at_eye_level(picture, profile, sphere, 2 * round(_SAMPLED_AROUND * width / 2))
    fill = _fill(picture, profile)
    del picture

    levelled = Rotation.from_euler("XY", [sphere.pitch, sphere.roll], degrees=True).inv()
    views = []
    for heading in sphere.headings().values():
        turned = levelled * Rotation.from_euler("Z", -heading, degrees=True)
        left, up, roll = turned.as_euler("ZXY", degrees=True, suppress_warnings=True).tolist()
        view = e2p(pixels, (wide, high), -left, up, shape, roll)
        views.append(Image.fromarray(view if fill is None else _without_margins(view, fill)))
    return views


def _at_eye_level(picture: Image.Image, profile: bytes | None, sphere: Sphere, around: int) -> Rgb:
    """A whole sphere so many pixels `around`, true only in the rows that views reach."""
    reach = sphere.high + sphere.tilt + 1
    top, bottom = min(sphere.top, reach), max(sphere.bottom, -reach)
    first, end = (round((90 - edge) / 360 * around) for edge in (top, bottom))
    rows = picture.height * sphere.used[1]
    upper, lower = (
        np.clip((sphere.top - 90 + 360 * row / around) / (sphere.top - sphere.bottom), 0, 1) * rows
        for row in (first, end)
    )
    size = (round(around * sphere.across / 360), max(end - first, 1))
    box = (0, upper, picture.width * sphere.used[0], lower)
    band = np.asarray(in_srgb(picture.resize(size, Image.Resampling.LANCZOS, box), profile))
    beside = max(around - size[0], 0) // 2
    padding = ((first, around // 2 - first - size[1]), (beside, around - beside - size[0]), (0, 0))
    return np.pad(band, padding, mode="edge")


def _fill(picture: Image.Image, profile: bytes | None) -> Pixels | None:
    """The colour that stands for what the camera missed, if both poles are wholly of one.

    One pole is no sign of that, as a sky may be white throughout.
    """
    poles = (picture.crop((0, row, picture.width, row + 1)) for row in (0, picture.height - 1))
    pixels = np.concatenate([np.asarray(in_srgb(pole, profile), np.float32)[0] for pole in poles])
    return pixels[0] if np.ptp(pixels, axis=0).max() <= _SAME else None


def _without_margins(view: Rgb, fill: Pixels) -> Rgb:
    """A model takes those for part of the street. A view that is mostly margin stays so."""
    apart = np.abs(view - fill).max(axis=-1)
    kept = []
    for lines in (apart, apart.T):
        lines = lines[:, (lines > _BLACK).mean(axis=0) > 0.2]
        if not lines.size:
            return view
        kept.append(slice(_margin(lines), len(lines) - _margin(lines[::-1])))
    inside = view[*kept]
    return inside if (3 * np.array(inside.shape) > view.shape).all() else view


def _margin(apart: Pixels) -> int:
    """How many of the first rows it takes, where its edge may be curved.

    Compression leaves specks in a margin, but a road may be like it in colour too.
    """
    like, same = (np.quantile((apart > most).argmax(axis=0), 0.8) for most in (_BLACK, _SAME))
    return int(min(like, same + min(same, _SPECKS))) + _FRINGE


def sheet(views: Sequence[Image.Image]) -> Image.Image:
    """Two to a row, in reading order, with a dark line between."""
    width, height = map(max, zip(*(view.size for view in views), strict=True))
    columns = min(len(views), 2)
    gap, rows = max(width // 64, 1), math.ceil(len(views) / columns)
    whole = Image.new("RGB", (columns * (width + gap) - gap, rows * (height + gap) - gap), _DARK)
    for at, view in enumerate(views):
        cell = ImageOps.pad(view, (width, height), color=_DARK)
        whole.paste(cell, (at % columns * (width + gap), at // columns * (height + gap)))
    return whole
