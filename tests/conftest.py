import gc
import os
import shutil
import socket
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from PIL import Image

from tests.fakes import FakeLanguageModel, UnrelatedSentences

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
    """Long files go first, so that no worker is left alone with one at the end."""
    sizes = Counter(item.path for item in items)
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow, -sizes[item.path], item.path))


def pytest_collection_finish():
    """Or the collector would search all that was imported, again and again."""
    gc.collect()
    gc.freeze()


def missing(reason):
    """Skip for want of data or a program, except in CI, where everything must be there."""
    if os.environ.get("STREETPANEL_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STREETPANEL_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("STREETPANEL_SPECS", raising=False)


@pytest.fixture(scope="session")
def specs_folder():
    if not (SHARED / "specs").is_dir():
        missing("the SPECS data is not in ../shared/specs")
    return SHARED / "specs"


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: its event loop would go on running under other tests."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        missing("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        launched = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def postgres():
    """The URL, with a password, of a throw-away PostgreSQL server on loopback."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if initdb is None:
        missing("PostgreSQL is not installed")
    user, password = "postgres" if os.geteuid() == 0 else None, "a-password-to-keep"  # not as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        call("initdb", "-U", "tester", "-E", "UTF8", "--no-sync", "-A", "md5", "--pwfile=password")
        call("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield f"postgresql://tester:{password}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def photo_folder(tmp_path):
    """Eight plain photos, p0 the darkest. The fake models prefer brighter ones."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for index in range(8):
        Image.new("RGB", (64, 48), (20 + 30 * index,) * 3).save(folder / f"p{index}.png")
    return folder


@pytest.fixture
def fake_model(monkeypatch):
    """Stands in for whatever local model is named."""
    model = FakeLanguageModel()
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [model])
    return model


@pytest.fixture(scope="session")
def real_model():
    """Gigabytes are not downloaded unasked: outside CI, only a model that is already here runs."""

    def find(name):
        from huggingface_hub import try_to_load_from_cache

        cached = isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
        if not (cached or os.environ.get("STREETPANEL_TEST_EVERYTHING")):
            pytest.skip(f"{name} has not been downloaded")
        return name

    return find


@pytest.fixture(autouse=True)
def no_sentence_encoder(request, monkeypatch):
    """Only slow tests download it."""
    if not request.node.get_closest_marker("slow"):
        name = "streetpanel.agents.understanding.open_sentence_model"
        monkeypatch.setattr(name, UnrelatedSentences)
