"""What one image file holds: its pixels, their colours, and where it was taken."""

import hashlib
import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from streetpanel.places.photo_names import SUFFIXES

MAX_PIXELS = 170_000_000  # above a 16,384 x 8,192 panorama
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
_USUAL_FORMATS = ("JPEG", "PNG", "WEBP")
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


@contextmanager
def opened_image(path: Path, formats: tuple[str, ...] = FORMATS) -> Iterator[Image.Image]:
    pillow_heif.register_heif_opener()
    # Pillow's own limit is lower than real panoramas; MAX_PIXELS stands in for it.
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=formats) as opened,
    ):
        yield opened


def decoded(path: Path, longest_side: int) -> tuple[Image.Image, bytes | None]:
    """Upright, opaque and no smaller than asked, with its colour profile. Raises on a bad file."""
    with opened_image(path) as opened:
        if opened.width * opened.height > MAX_PIXELS:
            raise ValueError(f"over the limit of {MAX_PIXELS // 10**6} million pixels")
        # A JPEG decodes several times faster at a fraction of its size.
        shrink = min(1.0, longest_side / max(opened.size))
        opened.draft(None, (int(opened.width * shrink) or 1, int(opened.height * shrink) or 1))
        picture = ImageOps.exif_transpose(opened)
    return _opaque_8_bit(picture), picture.info.get("icc_profile")


def _opaque_8_bit(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips to 255, which leaves a white picture.
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no fixed range of brightness")
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    return picture if picture.mode in ("RGB", "CMYK", "L") else picture.convert("RGB")


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save wide-gamut colours, which look washed out when read as sRGB."""
    if profile:
        # A browser also shows a photo whose profile is damaged.
        with suppress(ImageCms.PyCMSError):
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, source, srgb, outputMode="RGB") or picture
    picture = picture.convert("RGB")
    picture.info.clear()  # no comment or coordinates may follow the picture to a model or a page
    return picture


def looks_whole(path: Path) -> bool:
    """Without decoding: by a JPEG's end, a PNG's checksums, a WebP's length. Others can't tell."""
    content = path.read_bytes()
    try:
        with opened_image(path, _USUAL_FORMATS) as opened:
            opened.verify()
    except UnidentifiedImageError:
        return False
    is_jpeg = opened.format in ("JPEG", "MPO")
    is_cut = is_jpeg and content.rfind(_JPEG_END) < content.rfind(_JPEG_SCAN)
    return not is_cut and opened.width * opened.height <= MAX_PIXELS


def content_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_photo(path: Path) -> bool:
    """A camera's raw file would pass for a TIFF, so only a bare name is judged by its content."""
    if path.suffix or not path.is_file():
        return path.suffix.lower() in SUFFIXES
    try:
        Image.open(path, formats=_USUAL_FORMATS).close()
    except (OSError, Image.DecompressionBombError):
        return False
    return True


def exif_location(path: Path) -> tuple[float, float] | None:
    """(latitude, longitude), or None if the file has no whole and possible position."""
    try:
        with opened_image(path) as opened:
            tags = opened.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        gps = ExifTags.GPS
        lat = _signed(tags[gps.GPSLatitude], tags[gps.GPSLatitudeRef], "NS")
        lon = _signed(tags[gps.GPSLongitude], tags[gps.GPSLongitudeRef], "EW")
    except (OSError, KeyError, TypeError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    # Cameras without a fix write zeros, or the status V for void.
    fixed = (lat, lon) != (0, 0) and tags.get(gps.GPSStatus) != "V"
    return (lat, lon) if fixed and abs(lat) <= 90 and abs(lon) <= 180 else None


def _signed(parts: tuple[float, ...] | float, hemisphere: str | bytes, both: str) -> float:
    letter = hemisphere.decode() if isinstance(hemisphere, bytes) else str(hemisphere)
    sign = {both[0]: 1, both[1]: -1}[letter[:1].upper()]
    whole, *finer = map(float, parts if isinstance(parts, tuple) else (parts,))
    # Unused seconds are often stored as 0/0.
    fraction = sum(part / 60**at for at, part in enumerate(finer, 1) if not math.isnan(part))
    return sign * (abs(whole) + fraction)
