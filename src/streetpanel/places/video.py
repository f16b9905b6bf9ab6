"""Upright frames of a video, and saving one with its place and time."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import av
import pandas as pd
from av.container import InputContainer
from av.sidedata.sidedata import Type
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.places import panoramas

# Nearer than this, decoding on is faster than starting again from a key frame.
_SEEK_SECONDS = 3
_QUALITY = 92
_LOOKED_AT = (0.1, 0.3, 0.5, 0.7, 0.9)  # of a video's length, for whether its edges join
# FFmpeg's AVSphericalProjection and AVStereo3DType.
_EQUIRECTANGULAR, _RECTILINEAR = 0, 4
_ONE_EYE = {0: (1, 1), 1: (0.5, 1), 2: (1, 0.5)}  # of the width and height


class Video:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file, self._opened(file) as container:
            stream = container.streams.video[0]
            if stream.duration and stream.time_base:
                self.duration = float(stream.duration * stream.time_base)
            else:
                self.duration = (container.duration or 0) / av.time_base
            self._pixel_shape = float(stream.sample_aspect_ratio or 1)
            self.start = _start({**stream.metadata, **container.metadata}, self.duration)
            """When the recording began, by the camera's clock, if the file says."""
        if not self.duration:
            raise StreetpanelError(f"{path} does not say how long it is. Save it anew as MP4.")

    def _opened(self, file: BinaryIO) -> InputContainer:
        try:
            # A playlist passes for a video, and must not reach the network.
            options = {"protocol_whitelist": "file"}
            container = av.open(file, "r", options=options)
        except av.FFmpegError as error:
            raise StreetpanelError(
                f"{self._path} is not a readable video ({error.strerror}). Copy it from the "
                "camera again."
            ) from error
        if not container.streams.video:
            container.close()
            raise StreetpanelError(f"{self._path} has no picture. Give a video.")
        return container

    def sphere(self) -> tuple[float, float] | None:
        """Of a 360° video, the shares of a frame's width and height that hold one whole sphere.

        It is decided once, so that a dark or a plain frame is taken for what the others are.
        """
        for _, frame in self._decoded([0]):
            projection, eyes = (_code(frame, kind) for kind in (Type.SPHERICAL, Type.STEREO3D))
            if projection == _EQUIRECTANGULAR and (eyes or 0) in _ONE_EYE:
                return _ONE_EYE[eyes or 0]
            if projection not in (None, _RECTILINEAR):
                warn(
                    f"{self._path} is spherical, but not a whole equirectangular sphere, so its "
                    "frames count as ordinary photos. For level views, export it as one."
                )
                return None
            if frame.width != 2 * frame.height:
                return None
        joined = []
        with suppress(StreetpanelError):  # damage matters only where frames are wanted
            for _, picture in self.frames(part * self.duration for part in _LOOKED_AT):
                joined.append(panoramas.used_by_a_sphere(picture) == (1, 1))
        return (1, 1) if 2 * sum(joined) > len(joined) else None

    def frames(self, moments: Iterable[float]) -> Iterator[tuple[float, Image.Image]]:
        """The frame nearest to each moment, with its own time. No frame comes twice."""
        return ((now, _upright(frame, self._pixel_shape)) for now, frame in self._decoded(moments))

    def _decoded(self, moments: Iterable[float]) -> Iterator[tuple[float, av.VideoFrame]]:
        with self._path.open("rb") as file, self._opened(file) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            tick, zero = float(stream.time_base or 1), stream.start_time or 0
            half_a_frame = 0.5 / float(stream.average_rate or 30)
            decoded, now = container.decode(stream), -1.0
            try:
                for moment in moments:
                    if now >= moment - half_a_frame:
                        continue
                    if moment - now > _SEEK_SECONDS:
                        decoded = _from_before(container, zero + int(moment / tick), int(1 / tick))
                    for frame in decoded:
                        if (now := ((frame.pts or 0) - zero) * tick) >= moment - half_a_frame:
                            yield now, frame
                            break
            except av.FFmpegError as error:
                raise StreetpanelError(
                    f"{self._path} is damaged after {max(now, 0):.0f} s ({error.strerror}). Copy "
                    "it from the camera again, or cut it there."
                ) from error


def _from_before(container: InputContainer, pts: int, second: int) -> Iterator[av.VideoFrame]:
    """A camcorder's stream seeks to a key frame after the time asked for, so ask earlier."""
    stream = container.streams.video[0]
    for seconds_early in (0, 2, 8, 32):
        container.seek(max(0, pts - seconds_early * second), stream=stream)
        decoded = container.decode(stream)
        first = list(islice(decoded, 1))
        if first and (first[0].pts or 0) <= pts:
            break
    return chain(first, decoded)


def _start(tags: dict[str, str], duration: float) -> datetime | None:
    for name in ("com.apple.quicktime.creationdate", "creation_time"):
        stated = tags.get(name, "").rpartition(";")[2]  # FFmpeg joins the values of a repeated tag
        time = pd.to_datetime(stated, format="ISO8601", utc=True, errors="coerce")
        # A clock that was never set gives 1904 or 1970.
        if pd.notna(time) and time.year > 1980:
            # Android writes the time at which the recording ended.
            ago = timedelta(seconds=duration if "com.android.version" in tags else 0)
            return datetime.fromtimestamp(time.timestamp(), UTC) - ago
    return None


def _code(frame: av.VideoFrame, kind: Type) -> int | None:
    """The enum with which such side data begins."""
    found = frame.side_data.get(kind)
    return None if found is None else int.from_bytes(bytes(found)[:4], sys.byteorder)


def whole_sphere(picture: Image.Image, shares: tuple[float, float]) -> Image.Image:
    """Twice as wide as high, which a frame need not be."""
    width, height = picture.width * shares[0], picture.height * shares[1]
    rows = round(width / 2)
    return picture.resize((2 * rows, rows), Image.Resampling.LANCZOS, (0, 0, width, height))


def _upright(frame: av.VideoFrame, pixel_shape: float) -> Image.Image:
    pixels = frame.to_ndarray(format="rgb24", width=round(frame.width * pixel_shape))
    return Image.fromarray(pixels).rotate(frame.rotation, expand=True)


def save_frame(
    picture: Image.Image,
    path: Path,
    time: datetime | None,
    place: tuple[float, float] | None,
    is_sphere: bool = False,
) -> None:
    exif, gps = Image.Exif(), ExifTags.GPS
    if time:
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        tags[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %H:%M:%S}"
        tags[ExifTags.Base.SubsecTimeOriginal] = f"{time.microsecond // 1000:03}"
        if offset := f"{time:%z}":
            tags[ExifTags.Base.OffsetTimeOriginal] = f"{offset[:3]}:{offset[3:5]}"
    if place:
        lat, lon = place
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(
            {
                gps.GPSVersionID: bytes([2, 3, 0, 0]),
                gps.GPSLatitudeRef: "NS"[int(lat < 0)],
                gps.GPSLatitude: _degrees_minutes_seconds(lat),
                gps.GPSLongitudeRef: "EW"[int(lon < 0)],
                gps.GPSLongitude: _degrees_minutes_seconds(lon),
            }
        )
    path.parent.mkdir(exist_ok=True)
    xmp = panoramas.xmp_of(*picture.size) if is_sphere else None
    picture.save(path, "JPEG", quality=_QUALITY, exif=exif, xmp=xmp)


def _degrees_minutes_seconds(angle: float) -> tuple[IFDRational, ...]:
    minutes, fine = divmod(round(abs(angle) * 36_000_000), 600_000)
    return *map(IFDRational, divmod(minutes, 60)), IFDRational(fine, 10_000)
