"""`frames`: photos along a route, from a video and its GPS track."""

import math
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.core.outputs import PHOTOS, OwnFolder
from streetpanel.core.writing import read_written, write_table
from streetpanel.datasets.geo.tracks import Track, check_overlap, read_track, synchronised
from streetpanel.datasets.tables import table_at
from streetpanel.errors import StreetpanelError
from streetpanel.extras import require
from streetpanel.files import user_path
from streetpanel.messages import progress, say, warn
from streetpanel.places.panoramas import LEAST_HIGH

_TABLE, _RECORD = "frames.csv", "frames.json"
_TYPES = {"image": "str", "path": "str", "seconds": "float64", "time": "str"}
_TYPES |= dict.fromkeys(("lat", "lon", "heading"), "float64")
_USUAL_METRES, _USUAL_GAP = 20, 30
_SHORTEST_SECONDS = 0.01
_MOST_OFF_A_SPHERE = 0.5 - LEAST_HIGH / 180


def frames(
    video: str | Path,
    out: str | Path,
    *,
    track: str | Path | pd.DataFrame | None = None,
    metres: float | None = None,
    seconds: float | None = None,
    start: str | datetime | None = None,
    offset: float = 0,
    timezone: str | None = None,
    max_gap: float = _USUAL_GAP,
    crop_bottom: float = 0,
    force: bool = False,
) -> pd.DataFrame:
    """`image, path, seconds, time, lat, lon, heading` of a frame every 20 `metres`, or `seconds`.

    The video began at `start`: a time, "track" for the track's first, or by default the one in the
    file. `offset` seconds are added to that. `timezone` is that of times which name none.
    No frame is taken between fixes of the `track` that are over `max_gap` seconds apart.
    `crop_bottom` is the share of each frame to cut off. A 360° video's frames are panoramas.
    """
    require("video", "frames")
    from streetpanel.places.video import Video, save_frame, whole_sphere

    _check(track is not None, metres, seconds, offset, max_gap, crop_bottom)
    video = user_path(video)
    if not video.is_file():
        raise StreetpanelError(f"{video} is not a file. Give a video.")
    track = None if track is None else table_at(track)
    inputs = (video, track)
    folder = OwnFolder(out, "frames", (_TABLE, PHOTOS), force=force, inputs=inputs, record=_RECORD)
    identity = f"{video.name} ({video.stat().st_size:,} bytes)"
    if folder.earlier.get("video", identity) != identity and not force:
        raise StreetpanelError(
            f"{folder.path} holds the frames of {folder.earlier['video']}. Give each video a "
            "folder of its own."
        )
    film, fixes = Video(video), None if track is None else read_track(track)
    if sphere := film.sphere():
        if crop_bottom > _MOST_OFF_A_SPHERE:
            raise StreetpanelError(
                f"--crop-bottom {crop_bottom:g} leaves too little of a 360° video for level views. "
                "Leave it out: they show nothing of the bottom quarter."
            )
        say("This is a 360° video, so its frames are marked as panoramas.")
    began, fixes = synchronised(fixes, start, film.start, offset, timezone)
    route = None if fixes is None else Track(fixes, max_gap)
    if route:
        if began:
            warn(f"Taking the video to begin at {began.isoformat(timespec='seconds')}.")
        check_overlap(route, film.duration)
    elif max_gap != _USUAL_GAP:
        warn("Not used: --max-gap, as there is no --track.")
    if route and not seconds:
        moments = route.every(metres or _USUAL_METRES, film.duration)
    else:
        moments = np.arange(0, film.duration, max(seconds or 0, _SHORTEST_SECONDS))
        moments = moments[route.at(moments)["lat"].notna()] if route else moments

    rows, stem = [], re.sub(r"[^\w-]", "_", video.stem)
    with (
        folder.filling({"video": identity}) as draft,
        progress("Frames", len(moments)) as advance,
    ):
        for second, picture in film.frames(moments):
            advance(1)
            lat, lon = route.at(np.array([second])).iloc[0].round(7) if route else (np.nan, np.nan)
            if route and math.isnan(lat):
                continue
            image = f"{stem}_{round(1000 * second):08}"
            time = began and began + timedelta(seconds=second)
            picture = whole_sphere(picture, sphere) if sphere else picture
            picture = picture.crop(
                (0, 0, picture.width, math.ceil(picture.height * (1 - crop_bottom)))
            )
            place = (lat, lon) if route else None
            save_frame(picture, draft / PHOTOS / f"{image}.jpg", time, place, bool(sphere))
            written = time and time.isoformat(timespec="milliseconds")
            rows.append((image, f"{PHOTOS}/{image}.jpg", round(second, 3), written, lat, lon))
        if not rows:
            raise StreetpanelError(
                f"{video} has no frame at any of those moments. Take them closer."
            )
        table = pd.DataFrame(rows, columns=list(_TYPES)[:-1])
        table["heading"] = route.headings(table["seconds"].to_numpy()) if route else np.nan
        write_table(table, draft / _TABLE)
    return table.astype(_TYPES)


def load_frames(folder: Path) -> pd.DataFrame:
    OwnFolder.unchanged(folder, _RECORD)
    return read_written(folder / _TABLE, _TYPES)


def _check(
    tracked: bool,
    metres: float | None,
    seconds: float | None,
    offset: float,
    max_gap: float,
    crop_bottom: float,
) -> None:
    if metres is not None and seconds is not None:
        raise StreetpanelError("Give --metres or --seconds, not both.")
    if not all(0 < step < math.inf for step in (metres, seconds, max_gap) if step is not None):
        raise StreetpanelError("Give --metres, --seconds and --max-gap a number above 0.")
    if not tracked and not seconds:
        raise StreetpanelError("Give --track a GPX file or a table, or take frames by --seconds.")
    if not 0 <= crop_bottom < 1:
        raise StreetpanelError(f"--crop-bottom is {crop_bottom:g}. Give a share, such as 0.15.")
    if not abs(offset) < 1e9:
        raise StreetpanelError(
            f"--offset is {offset:g}. Give seconds, or the time itself to --start."
        )
