"""Real runs against llama.cpp's server, through the command line, with the check on.

    python benchmarks/llama_run.py SPECS_FOLDER

It needs llama-server on PATH: see llama_server.py. The model is far too small to give useful
votes. The point is that the check, the calls and the parsing meet a server that we did not write.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import llama_server
import pandas as pd

import streetpanel
from streetpanel.datasets.specs import Specs


def main(specs: Specs, scratch: Path) -> None:
    (photos := scratch / "photos").mkdir()
    for path in specs.photos(per_city=1):
        shutil.copy(path, photos)
    with llama_server.serve() as url:
        for ask in ("pair", "single"):
            command = [sys.executable, "-m", "streetpanel", "run", photos, "--out", scratch / ask]
            command += ["--model", f"openai:{llama_server.MODEL}", "--base-url", url, "--ask", ask]
            command += ["-n", "2", "--question", "green", "--concurrency", "1"]
            print(f"=== {ask}", flush=True)
            if subprocess.run(command).returncode:
                print("=== the same with --no-check", flush=True)
                subprocess.run([*command, "--no-check"], check=True)
            print(streetpanel.status(scratch / ask).iloc[0].dropna().to_string())
            print(pd.read_csv(scratch / ask / "votes.csv").iloc[:, 4:9].round(3))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Specs.open(sys.argv[1]), Path(temporary))
