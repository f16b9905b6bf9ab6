"""More photos than the cache keeps."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import streetpanel
from streetpanel import RunStopped, StreetpanelError, cache
from streetpanel.agents.backends.local.models import DEFAULT_ENCODER
from streetpanel.agents.single import hosted_reader, local_reader
from streetpanel.places import photos
from streetpanel.places.photos import reduce_to_jpeg
from tests.fakes import FakeEncoder, FakeLanguageModel
from tests.provider import Provider

PHOTOS, KEPT, BATCH = 40, 8, 4
FAST = {"model": "local:fast", "questions": ["safe"], "n": 20}


class Encoder(FakeEncoder):
    """The shipped calibration takes it for its own."""

    name = DEFAULT_ENCODER

    def __init__(self):
        self.encoded, self.dies_after = [], None

    def features(self, photos):
        if len(self.encoded) == self.dies_after:
            raise KeyboardInterrupt
        self.encoded += [photo.id for photo in photos]
        return np.tile(super().features(photos), 768)


@pytest.fixture
def many(tmp_path, monkeypatch):
    (folder := tmp_path / "many").mkdir()
    for index in range(PHOTOS):
        pixels = np.random.default_rng(index).integers(0, 99 + index, (200, 200, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"{index:02}.jpg", quality=95)
    monkeypatch.setattr(cache, "_BYTES_A_SHELF", 1_200_000)
    monkeypatch.setattr(photos, "PHOTOS_KEPT", KEPT)
    monkeypatch.setattr(local_reader, "FEATURES_A_BLOCK", BATCH)
    return folder


def use(monkeypatch, *models):
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: list(models))


def test_no_photo_is_decoded_twice_though_the_cache_evicts(many, monkeypatch):
    decoded = Counter()
    monkeypatch.setattr(
        photos,
        "reduce_to_jpeg",
        lambda path, how: decoded.update([path]) or reduce_to_jpeg(path, how),
    )
    use(monkeypatch, Encoder(), FakeLanguageModel())
    streetpanel.rate(many, **FAST)
    assert list(decoded.values()) == [1] * PHOTOS
    assert len(cache.shelf("photos")) < PHOTOS


@pytest.mark.parametrize("command", ["rate", "run"])
def test_a_stop_loses_one_batch_though_the_cache_is_gone(many, tmp_path, monkeypatch, command):
    def start(out, encoder):
        monkeypatch.setenv("STREETPANEL_CACHE", str(tmp_path / f"cache{id(encoder)}"))
        use(monkeypatch, encoder)
        done = getattr(streetpanel, command)(many, tmp_path / out, **FAST)
        return done.votes if command == "run" else done

    first, second, undisturbed = Encoder(), Encoder(), Encoder()
    first.dies_after = 24
    with pytest.raises(KeyboardInterrupt):
        start("out", first)
    resumed = start("out", second)
    pd.testing.assert_frame_equal(resumed, start("other", undisturbed), check_exact=True)
    assert first.encoded + second.encoded == undisturbed.encoded


def test_a_damaged_file_is_listed_first_wherever_it_is(many, monkeypatch):
    use(monkeypatch, encoder := Encoder())
    (many / "39.jpg").write_bytes((many / "39.jpg").read_bytes()[:5000])
    (many / "38.jpg").write_text("no photo")
    for kind in ("png", "webp", "tiff", "bmp", "gif"):
        Image.open(many / "00.jpg").save(cut := many / f"cut_{kind}.{kind}")
        cut.write_bytes(cut.read_bytes()[:5000])
    with pytest.raises(StreetpanelError, match=r"(?s)7 of 45.*38\.jpg.*39\.jpg: .*truncated"):
        streetpanel.rate(many, **FAST)
    assert not encoder.encoded


def test_before_a_paid_call_every_file_is_decoded(many, monkeypatch):
    content = bytearray((many / "39.jpg").read_bytes())
    content[content.index(b"\xff\xc4") + 5] = 255  # in a Huffman table: the structure is whole
    (many / "39.jpg").write_bytes(content)
    assert photos.looks_whole(many / "39.jpg")
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", provider.key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        with pytest.raises(StreetpanelError, match=r"(?s)1 of 40.*39\.jpg"):
            streetpanel.rate(many, model="openai:gpt-6-luna", base_url=provider.url)
        assert not provider.calls


def test_a_hosted_rates_cap_holds_over_all_starts(many, tmp_path, monkeypatch):
    monkeypatch.setattr(hosted_reader, "_CALLS_A_STRETCH", 16)
    with Provider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", provider.key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        asked = {"model": "openai:gpt-6-luna", "base_url": provider.url, "check": False, "n": 20}
        for start in range(2):
            monkeypatch.setenv("STREETPANEL_CACHE", str(tmp_path / f"cache{start}"))
            with pytest.raises(RunStopped, match="Raise --token-cap"):
                streetpanel.rate(many, tmp_path / "scores.csv", token_cap=7000, **asked)
            assert 5000 < sum(provider.billed_tokens) <= 7000
        scores = streetpanel.rate(many, tmp_path / "scores.csv", **asked)
        assert len(provider.calls) == PHOTOS and scores["score"].notna().all()


def test_a_small_rate_leaves_only_its_table_and_its_record(fake_model, photo_folder, tmp_path):
    streetpanel.rate(photo_folder, tmp_path / "out/scores.csv", n=5, questions=["safe"])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "scores.csv",
        ".scores.csv.streetpanel",
    }
