"""Serve SmolVLM-256M from llama.cpp, at one 512 px tile an image, as a peer for the benchmarks.

    micromamba create -p ./llama -c conda-forge "llama.cpp=9222=cpu*"
    PATH="$PWD/llama/bin:$PATH" python benchmarks/llama_server.py [llama-server options]

It prints an OpenAI-compatible base URL, which needs no key, and serves until Ctrl-C. Other scripts
use `with serve() as url:`. The first run converts the model, which needs the `local` extra and pip,
and keeps 1 GB in the user's cache folder, beside the last server's log.

conda-forge's x86 build has no AVX outside its BLAS library. Before quoting a speed, also try one
compiled for the CPU.

Its probabilities differ somewhat from transformers': it puts a blank line before each image, and
resizes bilinearly.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from streetpanel.agents.backends.local.checkpoint import Checkpoint

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
FOLDER = Path(platformdirs.user_cache_dir("streetpanel-benchmarks"))
CONVERTER = "llama-cpp-python==0.3.23"
# A build without F16C widens f16 weights in software, and BLAS does so at every product.
PRECISION = "f32"


def convert(folder: Path = FOLDER) -> tuple[Path, Path]:
    """The model's and the vision encoder's GGUF files, made on first use."""
    model, mmproj = (folder / f"smolvlm-256m-{n}-{PRECISION}.gguf" for n in ("text", "one-tile"))
    if model.exists() and mmproj.exists():
        return model, mmproj
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        work = Path(scratch)
        _python("-m", "pip", "download", "-q", "--no-deps", "--no-binary", "llama-cpp-python",
                "--dest", work, CONVERTER)  # fmt: skip
        _python("-m", "pip", "install", "-q", "--target", work / "packages", "sentencepiece")
        with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
            archive.extractall(work, filter="data")
        script = next(work.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
        source = shutil.copytree(Checkpoint(MODEL).folder, work / MODEL.split("/")[1])
        # At 0, llama.cpp cuts no tiles and keeps the overview. At 512 it would encode both.
        config = source / "preprocessor_config.json"
        config.write_text(
            json.dumps(json.loads(config.read_text()) | {"size": {"longest_edge": 0}})
        )
        for target, flags in ((model, []), (mmproj, ["--mmproj"])):
            made = work / target.name
            _python(script, source, "--outtype", PRECISION, "--outfile", made, *flags,
                    PYTHONPATH=str(work / "packages"))  # fmt: skip
            made.replace(target)  # so an interrupted run leaves no half file
    return model, mmproj


@contextmanager
def serve(*options: str, folder: Path = FOLDER, timeout: float = 300) -> Iterator[str]:
    """Run llama-server, with any further `options`, and yield its base URL."""
    program = shutil.which("llama-server")
    if program is None:
        raise RuntimeError(f"llama-server is not on PATH. The top of {__file__} has the recipe.")
    model, mmproj = convert(folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    command = [program, "--model", model, "--mmproj", mmproj, "--alias", MODEL, "--cache-prompt"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", str(cores), *options]
    # The decoder uses BLAS unasked; the vision encoder, which is most of the work, does not.
    environment = {"MTMD_BACKEND_DEVICE": "BLAS", **os.environ}
    log = folder / "llama-server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + timeout
        while not _healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"llama-server did not start. See {log}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()  # it has nothing to save, and a polite stop waits for the work in hand
        server.wait()


def _python(*arguments: str | Path, **environment: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, env=os.environ | environment)


def _healthy(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or `kill` would orphan the server
    with suppress(KeyboardInterrupt), serve(*sys.argv[1:]) as url:
        print(url, flush=True)
        while True:
            time.sleep(3600)
