from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from streetpanel.errors import StreetpanelError
from streetpanel.places import panoramas
from streetpanel.places.flaws import check_photos, of_places
from streetpanel.places.image_files import content_hash, decoded
from streetpanel.places.photos import (
    FOR_LOCAL_MODELS,
    Panorama,
    find_photos,
    for_sending,
    load_photo,
    load_photos,
)
from streetpanel.places.unusual import Flaw
from tests.places.spheres import padded, panorama, textured, xmp

FOUR = [textured(seed) for seed in range(4)]


@pytest.fixture
def load(tmp_path):
    def saved(picture, name="a.jpg", rendition=FOR_LOCAL_MODELS, **how):
        picture.save(tmp_path / name, quality=90, **how)
        return load_photos({name: tmp_path / name}, rendition)[0]

    return saved


@pytest.fixture(scope="module")
def streets(specs_folder):
    return [Image.open(path) for path in list(find_photos([specs_folder / "svi"]).values())[::4]]


def apart(view, photo):
    """In shades, of 255. A shift by a hundredth of the width makes it about 10."""
    picture = view.picture()
    return np.abs(np.asarray(picture, float) - ImageOps.fit(photo, picture.size)).mean()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_each_view_is_the_photo_in_its_direction(load, name, capsys):
    photo = load(panorama(FOUR), name)
    assert [view.direction for view in photo.views] == ["front", "right", "back", "left"]
    assert max(map(apart, photo.views, FOUR)) < 4
    assert photo.views[0].picture().size == (326, 244)  # not enlarged
    assert len({each.sha256 for each in (photo, photo.uncut, *photo.views)}) == 6
    assert "cut into level views: 1 of" in capsys.readouterr().err


@pytest.mark.parametrize(("pitch", "roll"), [(12, 0), (0, 15), (-20, -10)])
def test_a_tilted_camera_gives_level_views(load, pitch, roll):
    tags = xmp(PosePitchDegrees=pitch, PoseRollDegrees=roll, as_elements=roll < 0)
    photo = load(panorama(FOUR, pitch=pitch, roll=roll), xmp=tags)
    assert max(map(apart, photo.views, FOUR)) < 4


def cropped(left, top, width, height):
    """With sizes from before it was reduced to a quarter."""
    sizes = {"Left": left, "Top": top, "ImageWidth": width, "ImageHeight": height}
    tags = {f"CroppedArea{name}Pixels": 4 * size for name, size in sizes.items()}
    picture = panorama(FOUR).crop((left, top, left + width, top + height))
    return picture, xmp(FullPanoWidthPixels=4096, FullPanoHeightPixels=2048, **tags)


@pytest.mark.parametrize(
    ("box", "directions"),
    [
        ((0, 60, 1024, 330), {"front": 0, "right": 1, "back": 2, "left": 3}),
        ((0, 190, 1024, 200), {"front": 0, "right": 1, "back": 2, "left": 3}),
        ((128, 100, 768, 300), {"left": 3, "front": 0, "right": 1}),
        ((384, 100, 512, 300), {"left": 0, "right": 1}),
    ],
)
def test_part_of_a_sphere_gives_the_views_that_it_holds(load, box, directions):
    picture, tags = cropped(*box)
    views = load(picture, xmp=tags).views
    assert [view.direction for view in views] == list(directions)
    assert max(apart(view, FOUR[directions[view.direction]]) for view in views) < 4


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(("width", "tiles"), [(1664, (2048, 1024)), (3328, (3584, 2048))])
def test_the_padding_of_tiles_is_left_out(load, width, tiles, repeated):
    whole = panorama(FOUR).resize((width, width // 2), Image.Resampling.BICUBIC)
    photo = load(padded(whole, tiles, repeated), rendition=for_sending(256))
    assert len(photo.views) == 4 and max(map(apart, photo.views, FOUR)) < 5


def test_a_band_all_round_is_cut_only_once_it_is_marked(load, capsys):
    band = panorama(FOUR).crop((0, 128, 1024, 384))
    assert not isinstance(load(band), Panorama) and "mark it" in capsys.readouterr().err
    assert max(map(apart, load(band, "b.jpg", xmp=xmp()).views, FOUR)) < 4
    load(FOUR[0].resize(band.size), "c.jpg")
    assert "mark it" not in capsys.readouterr().err


def test_a_black_nadir_is_no_padding(load):
    picture = panorama(FOUR)
    picture.paste(0, (0, 416, 1024, 512))
    assert load(picture).sphere == panoramas.WHOLE


@pytest.mark.parametrize("background", [(0, 0, 0), (128, 128, 128)])
def test_one_photo_on_a_blank_sphere(load, background):
    photo = load(panorama(FOUR[:1], background=background))
    assert apart(photo.views[0], FOUR[0]) < 7
    assert check_photos([photo]).tolist() == [Flaw.BLANK]


@pytest.mark.parametrize(("wide", "size"), [(90, (320, 180)), (60, (320, 240))])
def test_blank_margins_are_no_part_of_a_view(load, wide, size):
    photo = ImageOps.fit(FOUR[0], size)
    place = load(panorama([photo], 2048, wide=wide, background=(128, 128, 128)))
    assert apart(place.views[0], photo) < 8
    assert place.picture().width > place.views[1].picture().width  # of views that differ in size


def test_black_poles_are_left_out_but_a_white_sky_is_not(load):
    picture = panorama([textured(seed, contrast=20) for seed in range(4)])
    picture.paste("white", (0, 0, 1024, 190))
    assert load(picture, "sky.jpg").views[0].picture().size == (326, 244)
    for box in ((0, 0, 1024, 190), (0, 330, 1024, 512)):
        picture.paste(0, box)
    for view in load(picture).views:
        assert np.min(view.picture()) > 30 and view.picture().height > 135


def test_fine_detail_does_not_turn_into_coarse_stripes(load):
    stripes = np.tile(np.arange(4096) // 2 % 2 * 255, (2048, 1)).astype("u1")
    photo = load(Image.fromarray(stripes), rendition=for_sending(200), xmp=xmp())
    assert np.asarray(photo.views[0].picture()).std() < 3


def in_two_circles(photo):
    down, across = np.ogrid[-200:200, :800]
    inside = np.hypot(across % 400 - 199.5, down + 0.5) < 200
    return Image.fromarray(ImageOps.fit(photo, (800, 400)) * inside[..., None])


@pytest.mark.parametrize(
    "shaped",
    [
        lambda photo: ImageOps.fit(photo, (800, 400)),
        lambda photo: ImageOps.pad(photo, (800, 400)),
        lambda photo: ImageOps.pad(ImageOps.fit(photo, (800, 280)), (800, 400)),
        lambda photo: ImageOps.expand(ImageOps.fit(photo, (560, 280)), (120, 60), "white"),
        lambda photo: padded(ImageOps.fit(photo, (832, 416)), (1024, 512)),
        lambda photo: Image.fromarray(
            np.hstack([half := np.asarray(photo.resize((400, 400))), half[:, ::-1]])
        ),
        in_two_circles,
    ],
    ids=["cropped", "bars beside", "bars above", "framed", "padded", "symmetrical", "fisheyes"],
)
def test_an_ordinary_photo_of_that_shape_is_not_cut(streets, shaped, tmp_path, capsys):
    for at, street in enumerate(streets):
        shaped(street).save(tmp_path / f"{at}.jpg")
    photos = load_photos(find_photos([tmp_path]), for_sending(64))
    assert all(each.views == (each,) and each.sha256 == content_hash(each.path) for each in photos)
    said = capsys.readouterr().err
    assert "a panorama's shape: 0, 1," in said and "level views" not in said


def test_real_streets_are_cut_and_not_unusual_for_it(streets, load):
    photos = [
        load(panorama(streets[at : at + 4], 1536), f"{at}.jpg", for_sending(512))
        for at in range(0, 16, 4)
    ]
    assert all(isinstance(photo, Panorama) for photo in photos)
    assert not check_photos(photos).any()


def test_a_seam_through_fine_detail_joins():
    grain = np.random.default_rng(0).integers(0, 256, (512, 1025), np.uint8)
    around = (grain[:, :-1] // 2 + np.roll(grain[:, :-1], 1, axis=1) // 2).astype("u1")
    assert panoramas.used_by_a_sphere(Image.fromarray(around).convert("RGB")) == (1, 1)
    around[:, 0] = grain[:, -1]
    assert panoramas.used_by_a_sphere(Image.fromarray(around).convert("RGB")) is None


def test_what_a_file_says_of_itself_decides(load):
    flat = textured(0).resize((800, 400))
    assert isinstance(load(flat, "marked.jpg", xmp=xmp(PosePitchDegrees="nan")), Panorama)
    narrow, of_narrow = cropped(450, 150, 200, 200)
    for name, picture, tags in [
        ("flat.jpg", panorama(FOUR), xmp(UsePanoramaViewer=False)),
        ("cylinder.jpg", panorama(FOUR), xmp(ProjectionType="cylindrical")),
        ("cut from one.jpg", FOUR[0], xmp()),
        ("narrow.jpg", narrow, of_narrow),
    ]:
        assert not isinstance(load(picture, name, xmp=tags), Panorama), name


def test_a_file_is_decoded_once_for_all_views_and_the_sheet(tmp_path, monkeypatch):
    panorama(FOUR).save(path := tmp_path / "a.jpg", xmp=xmp())
    times = []
    monkeypatch.setattr(panoramas, "decoded", lambda *how: times.append(how) or decoded(*how))
    photo = load_photo("a", path, FOR_LOCAL_MODELS, keep=False)
    assert not times
    with ThreadPoolExecutor(5) as pool:
        *_, sheet = pool.map(lambda each: each.picture(), (*photo.views, photo))
    assert len(times) == 1
    last = sheet.crop((sheet.width - 326, sheet.height - 244, *sheet.size))
    assert apart(photo.views[3], last) < 2


def test_a_cut_off_panorama_is_named(tmp_path):
    panorama(FOUR).save(path := tmp_path / "a.jpg", xmp=xmp())
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(StreetpanelError, match=r"a\.jpg: .*truncated"):
        load_photos({"a": path})


def test_one_odd_view_does_not_make_a_place_unusual_but_a_missing_one_does(load):
    place, photo = load(panorama(FOUR)), load(FOUR[0], "b.jpg")
    views = [0, Flaw.INDOORS, 0, 0, Flaw.PALE, 0, Flaw.DARK, Flaw.DARK, 0, 0, 0, Flaw.BLANK, 0]
    found = of_places([place, photo, place, place], np.array(views, np.uint8))
    assert found.tolist() == [0, Flaw.PALE, Flaw.DARK, Flaw.COVERED]


ODD_NUMBERS = st.sampled_from(["nan", "inf", "1e308", "-1e308", "1e-320", "", "x", -1, 0])


@given(
    size=st.tuples(st.integers(1, 200), st.integers(1, 60)),
    around=st.floats(0.9, 5),
    others=st.dictionaries(
        st.sampled_from(
            ["PosePitchDegrees", "PoseRollDegrees", "CroppedAreaTopPixels", "FullPanoHeightPixels"]
        ),
        st.integers(-100, 200) | ODD_NUMBERS,
    ),
)
def test_no_tags_make_a_sound_picture_unreadable(tmp_path_factory, size, around, others):
    sizes = {"CroppedAreaImageWidthPixels": size[0], "CroppedAreaImageHeightPixels": size[1]}
    tags = xmp(FullPanoWidthPixels=round(around * size[0]), **sizes, **others)
    FOUR[0].resize(size).save(path := tmp_path_factory.mktemp("tags") / "a.jpg", xmp=tags)
    photo = load_photo("a", path, for_sending(64))
    assert not isinstance(photo, str), photo
    assert all(max(each.picture().size) <= 64 for each in (photo, *photo.views))
