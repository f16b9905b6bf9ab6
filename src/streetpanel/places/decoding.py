"""Any photo file, as an upright sRGB picture of the size that models see."""

import io
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

LONGEST_SIDE = 768
MAX_PIXELS = 170_000_000  # above a 16,384 x 8,192 panorama
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")


def reduce_to_jpeg(path: Path) -> bytes:
    """Decode by content, turn upright and reduce. Raises on a damaged or oversized file."""
    pillow_heif.register_heif_opener()
    # Pillow's own limit is lower than real panoramas; MAX_PIXELS stands in for it.
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=FORMATS) as opened,
    ):
        if opened.width * opened.height > MAX_PIXELS:
            raise ValueError(f"over the limit of {MAX_PIXELS // 10**6} million pixels")
        # A JPEG decodes several times faster at a fraction of its size.
        shrink = min(1.0, LONGEST_SIDE / max(opened.size))
        opened.draft(None, (int(opened.width * shrink) or 1, int(opened.height * shrink) or 1))
        picture = ImageOps.exif_transpose(opened)
    profile = picture.info.get("icc_profile")
    picture = _opaque_8_bit(picture)
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    picture = _in_srgb(picture, profile)
    picture.info.clear()  # no comment or coordinates may follow the picture to a model or a page
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=95, subsampling=0)
    return jpeg.getvalue()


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


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save wide-gamut colours, which look washed out when read as sRGB."""
    if profile:
        try:
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            return converted or picture
        except ImageCms.PyCMSError:
            pass  # a browser also shows a photo whose profile is damaged
    return picture.convert("RGB")
