"""The default local run on the SPECS photos: time, memory, ties, and agreement with people.

    python benchmarks/main_job.py SPECS_FOLDER

It starts with an empty cache. The models must have been downloaded. Needs Unix.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import streetpanel
from streetpanel.datasets.specs import Specs


def command(label: str, *arguments: object, repeats: int = 1) -> None:
    program, times = Path(sys.executable).with_name("streetpanel"), []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(
            [program, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, f"{label} failed"
        times.append(time.perf_counter() - start)
    print(
        f"{label}: {pd.Series(times).median():.2f} s, {usage.ru_maxrss / 1024:,.0f} MB", flush=True
    )


def ties(votes: pd.DataFrame) -> str:
    votes = votes[votes["question"] == "safe"]
    tied = votes["choice"] == "equal"
    never = ~tied.groupby([votes["participant"], votes["question"]]).any()
    return f"{tied.mean():.1%} ties on safe, {never.mean():.1%} never tie in five votes"


def agreement(scores: pd.DataFrame, specs: Specs) -> dict[str, float]:
    both = scores.merge(specs.published_scores(), on=["image", "question"]).merge(specs.images())
    pair = ["score_x", "score_y"]
    within = both[pair] - both.groupby(["question", "city"])[pair].transform("mean")
    overall, in_city = (
        table[pair].groupby(both["question"]).corr().xs("score_x", level=1)["score_y"]
        for table in (both, within)
    )
    return {**overall, "mean": overall.mean(), "mean within city": in_city.mean()}


def main(folder: Path, scratch: Path) -> None:
    os.environ["STREETPANEL_CACHE"] = str(scratch / "cache")
    photos, specs = folder / "svi", Specs.open(folder)
    command("--help", "--help", repeats=11)
    command("run, 50,000 votes, empty cache", "run", photos, "--out", scratch / "first")
    command("run, another seed", "run", photos, "--out", scratch / "second", "--seed", 1)
    command("run, 500,000 votes", "run", photos, "--out", scratch / "large", "-n", 10_000)
    command("rate, cached", "rate", photos)
    start = time.perf_counter()
    streetpanel.run(photos, scratch / "python", seed=2)
    print(f"streetpanel.run, another seed: {time.perf_counter() - start:.2f} s")

    print("people:", ties(specs.votes()))
    for name in ("first", "second", "large"):
        print(f"{name} run:", ties(pd.read_csv(scratch / name / "votes.csv")))

    own = streetpanel.rate(photos)
    raters = {
        "local": own,
        "ViT-PP2": specs.vit_scores().merge(own[["image"]].drop_duplicates()),
    }
    print(
        pd.DataFrame({name: agreement(scores, specs) for name, scores in raters.items()}).round(2)
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
