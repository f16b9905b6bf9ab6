import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from streetpanel.errors import StreetpanelError
from streetpanel.places import photos
from streetpanel.places.photos import find_photos, load_photos, reduce_to_jpeg

RED = (200, 30, 30)


def load(folder):
    return load_photos(find_photos([folder]))


def colour(photo):
    return np.asarray(photo.picture()).mean(axis=(0, 1))


def save(path, picture=None, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture or Image.new("RGB", (64, 48), RED)).save(path, **settings)


def test_exif_orientation_is_applied_and_metadata_dropped(tmp_path):
    sideways = Image.new("RGB", (2000, 1000), "black")
    sideways.paste("white", (0, 0, 1000, 1000))
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "Main Street 1"
    save(tmp_path / "a.jpg", sideways, exif=exif, comment="Main Street 1")
    (photo,) = load(tmp_path)
    pixels = np.asarray(photo.picture())
    assert pixels.shape == (768, 384, 3)
    assert pixels[:300].min() > 240 and pixels[-300:].max() < 15
    assert b"Main Street" not in photo.jpeg()


@pytest.mark.parametrize(
    ("name", "picture", "kind", "expected"),
    [
        ("a.heic", Image.new("RGB", (64, 48), RED), "HEIF", RED),
        ("a.jpg", Image.new("RGB", (64, 48), RED).convert("CMYK"), "JPEG", RED),
        ("a.png", Image.fromarray(np.full((48, 64), 100 * 257, np.uint16)), "PNG", (100,) * 3),
        ("a.png", Image.new("RGBA", (64, 48), (0, 0, 0, 0)), "PNG", (255,) * 3),
        ("a.png", Image.new("RGB", (64, 48), RED).quantize(), "PNG", RED),
        ("a.jpg", Image.new("RGB", (64, 48), RED), "PNG", RED),
        ("A.JPG", Image.new("L", (64, 48), 77), "JPEG", (77,) * 3),
        ("a.webp", Image.new("RGB", (64, 48), RED), "WEBP", RED),
    ],
)
def test_photos_are_read_by_content(tmp_path, name, picture, kind, expected):
    pillow_heif.register_heif_opener()
    save(tmp_path / name, picture, format=kind)
    assert colour(load(tmp_path)[0]) == pytest.approx(expected, abs=4)


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    save(tmp_path / "a.png", icc_profile=swapped)
    save(tmp_path / "b.png", icc_profile=b"nonsense")
    assert [colour(photo).argmax() for photo in load(tmp_path)] == [2, 0]


def test_system_files_are_skipped(tmp_path):
    save(tmp_path / "a.jpg")
    for name in ("._a.jpg", "Thumbs.db", ".DS_Store", "notes.txt", "__MACOSX/b.jpg", ".git/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    assert [photo.id for photo in load(tmp_path)] == ["a"]


def test_all_unreadable_files_are_listed(tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8))
    save(tmp_path / "good.jpg", noise)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:5000])
    (tmp_path / "empty.png").touch()
    with pytest.raises(StreetpanelError, match=r"(?s)2 of 3.*cut\.jpg: .*truncated.*empty\.png"):
        load(tmp_path)


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("streetpanel.places.image_files.MAX_PIXELS", 64 * 48 - 1)
    save(tmp_path / "a.png")
    with pytest.raises(StreetpanelError, match="over the limit"):
        load(tmp_path)


def test_ids_take_only_as_much_of_the_path_as_they_need(tmp_path):
    for name in ("x/1.jpg", "y/1.jpg", "y/007.jpg", "y/7.jpg", "z/a.jpg", "z/a.png", "z/v1.2.jpg"):
        save(tmp_path / name)
    assert list(find_photos([tmp_path])) == ["007", "7", "a.jpg", "a.png", "v1.2", "x/1", "y/1"]


def test_a_link_back_to_its_parent_adds_nothing(tmp_path):
    save(tmp_path / "a.jpg")
    (tmp_path / "again").symlink_to(tmp_path)
    assert list(find_photos([tmp_path])) == ["a"]


def test_a_photo_is_decoded_once(tmp_path, monkeypatch):
    save(tmp_path / "a.jpg")
    decoded = []
    monkeypatch.setattr(
        photos, "reduce_to_jpeg", lambda *how: decoded.append(how) or reduce_to_jpeg(*how)
    )
    for _ in range(2):
        assert Image.open(io.BytesIO(load(tmp_path)[0].jpeg())).size == (64, 48)
    assert len(decoded) == 1


def test_a_photo_without_an_extension_is_found_and_a_copy_is_named(tmp_path, capsys):
    save(tmp_path / "a.png")
    save(tmp_path / "b", format="PNG")
    (tmp_path / "README").write_text("Photos")
    assert [photo.id for photo in load(tmp_path)] == ["a", "b"]
    assert "b = a" in capsys.readouterr().err
