from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel import StreetpanelError
from streetpanel.datasets.geo.tracks import Track, read_track
from streetpanel.places.image_files import exif_location
from streetpanel.places.photos import Panorama, find_photos, load_photos
from tests.places.spheres import panorama
from tests.places.test_panoramas import FOUR, apart

av = pytest.importorskip("av")

START = datetime(2025, 6, 1, 12, tzinfo=UTC)
DEGREES_A_METRE = 1 / 110_574  # of latitude, at the equator


def film(path, tags, rotation=0):
    """20 s at 10 frames a second. The left half's brightness is the frame's number."""
    options = {"movflags": "use_metadata_tags"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream("libx264", 10, {"crf": "5", "g": "25"}, width=64, height=32)
        if rotation:
            stream.set_display_rotation(rotation)
        for number in range(200):
            pixels = np.full((32, 64, 3), 255, np.uint8)
            pixels[:, :32] = number
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(
        tmp_path_factory.mktemp("v") / "ride.mp4", {"creation_time": "2025-06-01T12:00:00Z"}
    )


def southward(seconds=range(-5, 26), written=datetime.isoformat):
    """At 10 m/s, passing the equator as the video begins."""
    times = [written(START + timedelta(seconds=second)) for second in seconds]
    return pd.DataFrame(
        {"time": times, "lat": -10 * DEGREES_A_METRE * np.array(seconds), "lon": -50}
    )


def metres_south(table):
    return (-table["lat"] / DEGREES_A_METRE).tolist()


def test_frames_show_their_moment_and_carry_their_place(video, tmp_path):
    points = "".join(
        f'<trkpt lat="{lat:.9f}" lon="{lon}"><time>{time}</time></trkpt>'
        for time, lat, lon in southward().to_numpy()
    )
    (gpx := tmp_path / "t.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    table = streetpanel.frames(video, out := tmp_path / "out", track=gpx, metres=45)
    assert metres_south(table) == pytest.approx([0, 45, 90, 135, 180], abs=0.05)
    assert set(table["heading"]) == {180}
    assert table["time"][1] == "2025-06-01T12:00:04.500+00:00"
    for row in table.itertuples():
        assert exif_location(out / row.path) == pytest.approx((row.lat, row.lon), abs=1e-7)
        assert Image.open(out / row.path).getpixel((5, 5))[0] == pytest.approx(
            10 * row.seconds, abs=2
        )
    pd.testing.assert_frame_equal(streetpanel.load(out), table)
    assert len(streetpanel.select(out / "frames.csv", keep_alike=True, apart=100).selected) <= 2


def in_amsterdam(time):
    return f"{time + timedelta(hours=2):%Y-%m-%d %H:%M:%S}"


@pytest.mark.parametrize(
    ("written", "settings", "first"),
    [
        (datetime.timestamp, {}, 0),
        (lambda time: int(1000 * time.timestamp()), {"offset": 2.5}, 25),
        (lambda time: in_amsterdam(time) + "+02:00", {"start": "track"}, -50),
        (in_amsterdam, {"timezone": "Europe/Amsterdam"}, 0),
        (in_amsterdam, {"start": "2025-06-01 14:00:01"}, 10),
        (datetime.isoformat, {"start": "2025-06-01 14:00:01", "timezone": "Europe/Paris"}, 10),
        (lambda time: (time - START).total_seconds(), {"offset": 1}, 10),
    ],
)
def test_clocks(video, tmp_path, written, settings, first):
    track = southward(written=written)
    table = streetpanel.frames(video, tmp_path, track=track, seconds=10, **settings)
    assert metres_south(table) == pytest.approx([first, first + 100], abs=0.05)


def test_a_phone_held_upright_that_stamps_the_end(tmp_path):
    tags = {"creation_time": "2025-06-01T12:00:20Z", "com.android.version": "15"}
    video = film(tmp_path / "v.mp4", tags, rotation=-90)
    table = streetpanel.frames(video, tmp_path, track=southward(), seconds=30, crop_bottom=0.25)
    assert metres_south(table) == [0]
    picture = Image.open(tmp_path / table["path"][0])
    assert picture.size == (32, 48)
    assert picture.getpixel((16, 5))[0] < 10 < picture.getpixel((16, 44))[0]


def test_a_camcorders_stream_gives_the_moments_asked_for(tmp_path):
    table = streetpanel.frames(film(tmp_path / "v.ts", {}), tmp_path, seconds=6.2)
    assert table["seconds"].tolist() == [0, 6.2, 12.4, 18.6]


def test_no_frame_is_placed_in_a_gap(video, tmp_path):
    track = southward([0, 1, 2, 3, 15, 16, 17])
    table = streetpanel.frames(video, tmp_path, track=track, seconds=2, max_gap=5)
    assert table["seconds"].tolist() == [0, 2, 16]


def test_a_spreadsheets_total_row_is_no_fix(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "time,lat,lon\n0,60,25\n9,60.001,25\nTotal,120.001,50\n"
    )
    assert read_track(table)["time"].tolist() == [0, 9]


def test_a_wavering_receiver_and_a_stray_fix_make_no_frames():
    north = np.r_[0, 10, 20, 30, 30 + np.random.default_rng(0).normal(0, 2, 200), 30, 40, 50]
    north[100] = 5000
    fixes = pd.DataFrame({"seconds": np.arange(207), "lat": north * DEGREES_A_METRE, "lon": 9})
    assert Track(fixes, 30).every(24, 300) == pytest.approx([0, 2.4, 205.8], abs=0.03)


def test_a_track_crosses_the_antimeridian():
    track = Track(pd.DataFrame({"seconds": [0, 4], "lat": 0, "lon": [179.9999, -179.9997]}), 30)
    assert track.at(np.array([2.0]))["lon"][0] == pytest.approx(-179.9999, abs=1e-7)
    assert track.headings(np.array([1.0])) == [90]


@pytest.mark.parametrize(
    ("written", "settings", "message"),
    [
        (in_amsterdam, {}, "Give --timezone"),
        (in_amsterdam, {"timezone": "UTC"}, "runs from 7,195 to 7,225 s"),
        (in_amsterdam, {"timezone": "Mars"}, "no time zone"),
        (lambda time: f"{time:%d/%m/%Y %H:%M:%S}", {}, "year first"),
        (lambda time: f"{time:%Y-%m-%d %H:%M}", {}, "to the minute"),
        (datetime.isoformat, {"max_gap": 0.5, "metres": 1, "seconds": 1}, "not both"),
    ],
)
def test_faults_are_named(video, tmp_path, written, settings, message):
    with pytest.raises(StreetpanelError, match=message):
        streetpanel.frames(video, tmp_path, track=southward(written=written), **settings)


def test_one_videos_frames_never_replace_anothers(video, tmp_path):
    streetpanel.frames(video, tmp_path, seconds=30)
    (other := tmp_path / "other.mp4").write_text("no video")
    with pytest.raises(StreetpanelError, match="holds the frames of"):
        streetpanel.frames(other, tmp_path, seconds=30)
    with pytest.raises(StreetpanelError, match="not a readable video"):
        streetpanel.frames(other, tmp_path / "new", seconds=30)


def test_options_of_a_track_are_named_without_one(video, tmp_path, capsys):
    table = streetpanel.frames(video, tmp_path, seconds=10, timezone="UTC", max_gap=5)
    said = capsys.readouterr().err
    assert "Not used: --timezone" in said and "Not used: --max-gap" in said
    pd.testing.assert_frame_equal(streetpanel.load(tmp_path), table)


def film_all_round(path, picture, stereo=None):
    """Two seconds, with black at the start. `stereo` adds Google's Spherical Video V1 box."""
    with av.open(str(path), "w") as container:
        size = {"width": picture.width, "height": picture.height}
        stream = container.add_stream("libx264", 5, {"crf": "10", "preset": "ultrafast"}, **size)
        for shown in [Image.new("RGB", picture.size), *[picture] * 9]:
            container.mux(stream.encode(av.VideoFrame.from_image(shown)))
        container.mux(stream.encode())
    if stereo:
        tags = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "none"}
        tags |= {"ProjectionType": "equirectangular", "StereoMode": stereo}
        xml = "".join(f"<GSpherical:{k}>{v}</GSpherical:{k}>" for k, v in tags.items()).encode()
        box = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml
        box, content = (len(box) + 4).to_bytes(4) + box, bytearray(path.read_bytes())
        for parent in (b"moov", b"trak"):
            at = content.rindex(parent) - 4
            length = int.from_bytes(content[at : at + 4])
            content[at : at + 4] = (length + len(box)).to_bytes(4)
        path.write_bytes(content[: at + length] + box + content[at + length :])
    return path


@pytest.mark.parametrize(
    ("stereo", "size", "crop_bottom"),
    [(None, (1024, 512), 0.35), ("mono", (1024, 576), 0.15), ("top-bottom", (1024, 512), 0)],
)
def test_each_frame_of_a_360_degree_video_is_a_panorama(tmp_path, stereo, size, crop_bottom):
    picture = panorama(FOUR).resize(size)
    if stereo == "top-bottom":
        picture = Image.fromarray(np.vstack([picture, picture]))
    video = film_all_round(tmp_path / "ride.mp4", picture, stereo)
    streetpanel.frames(video, out := tmp_path / "out", seconds=1, crop_bottom=crop_bottom)
    black, street = load_photos(find_photos([out / "photos"]))
    assert isinstance(black, Panorama) and len(street.views) == 4
    assert max(map(apart, street.views, FOUR)) < 5
    with pytest.raises(StreetpanelError, match="too little of a 360° video"):
        streetpanel.frames(video, out, seconds=1, crop_bottom=0.45)


def test_an_ordinary_video_of_that_shape_stays_ordinary(tmp_path):
    video = film_all_round(tmp_path / "ride.mp4", FOUR[0].resize((512, 256)))
    streetpanel.frames(video, out := tmp_path / "out", seconds=1, crop_bottom=0.5)
    assert [len(each.views) for each in load_photos(find_photos([out / "photos"]))] == [1, 1]
