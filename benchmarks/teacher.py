"""How closely the encoder follows people on design_qualities, once a teacher has read 200 photos.

    python -m benchmarks.teacher [--studies FOLDER] [--local]

People's scores stand in for the teacher. With --local, the local language model teaches too, which
takes some seconds a photo. Each question is asked alone, so that none borrows from another.
"""

import argparse
import json
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import streetpanel
from streetpanel.agents.backends.local.models import DEFAULT_VLM
from streetpanel.qualities.entries import bank

STUDIES = Path(__file__).resolve().parents[2] / "shared" / "studies"
QUESTIONS = {
    "walkability": "Which street would you most want to walk down?",
    "complexity": "Which street has the most visual richness and diversity of activities?",
    "enclosure": "Which street feels enclosed and room-like?",
    "disorder": "Which street seems most disorderly?",
}
# A local teacher needs a question that is understood, and this does not measure the matching.
QUALITIES = dict(zip(QUESTIONS, ("walk", "complex", "enclosed", "disorderly"), strict=True))
PHOTOS = 200
TARGETS = {"people teach: r with people on the rest, mean": ">= 0.80"}


class People:
    """Replies like a hosted model, with people's score of the photo that it is shown."""

    name = "people"

    def __init__(self, scores: pd.Series) -> None:
        self._scores, self.seen = scores, []

    def complete(self, request: streetpanel.ChatRequest) -> str:
        (photo,) = (part.name for part in request.parts if not isinstance(part, str))
        self.seen.append(photo)
        return json.dumps({"q1": 100 * self._scores[photo]})


def figures(photos: Path, name: str, people: pd.Series, local: bool) -> Iterator[tuple[str, float]]:
    def rate(**settings: object) -> pd.DataFrame:
        is_words = isinstance(settings.get("teacher"), People)
        text = QUESTIONS[name] if is_words else bank()[QUALITIES[name]].more[0]
        asked = {"name": name, "text": text}
        return streetpanel.rate(photos, questions=asked, **settings).set_index("image")

    def taught_by(teacher: object, **settings: object) -> pd.DataFrame:
        rated = rate(teacher=teacher, teacher_photos=PHOTOS, **settings)
        assert set(rated["basis"]) == {"taught"}
        return rated

    teacher = People(people)
    rest = taught_by(teacher, check=False, yes=True).drop(teacher.seen)
    assert len(rest) == len(people) - PHOTOS
    yield "people teach: r with people on the rest", rest["score"].corr(people)
    yield "people teach: r that the output states", rest["teacher_r"].iloc[0]
    if not local:
        return
    # The photos are chosen by their features alone, so both teachers read the same.
    read = [path for path in photos.iterdir() if path.stem in teacher.seen]
    own = rate(images=read, model=f"local:{DEFAULT_VLM}")
    untaught = rate(model="local:fast").drop(teacher.seen)
    yield "no teacher: r with people on the rest", untaught["score"].corr(people)
    yield "local model teaches: its own r with people", own["score"].corr(people)
    try:
        rest = taught_by("local").drop(teacher.seen)
    except streetpanel.StreetpanelError as refusal:  # it has no figures, and so their mean has none
        print(refusal)
        return
    yield "local model teaches: r that the output states", rest["teacher_r"].iloc[0]
    yield "local model teaches: r with people on the rest", rest["score"].corr(people)
    yield "local model teaches: coverage of 95% intervals", coverage(rest, people)


def coverage(rated: pd.DataFrame, people: pd.Series) -> float:
    """People's scores are no Q, so they get the mean and the spread that the output implies."""
    spread = np.sqrt(rated["score"].var() + (rated["std_error"] ** 2).mean())
    standard = (people[rated.index] - people.mean()) / people.std()
    return (rated["score"].mean() + spread * standard).between(rated["low"], rated["high"]).mean()


def measure(studies: Path = STUDIES, local: bool = False) -> pd.DataFrame:
    folder = studies / "design_qualities"
    scores = pd.read_csv(folder / "scores.csv").set_index(["question", "image"])["score"]
    table = pd.DataFrame(
        {name: dict(figures(folder / "photos", name, scores[name], local)) for name in QUESTIONS}
    )
    table["mean"] = table.mean(axis=1, skipna=False)
    measured = {f"{figure}, {name}": r for (figure, name), r in table.stack().items()}
    rows = [(figure, TARGETS.get(figure, ""), round(r, 3)) for figure, r in measured.items()]
    return pd.DataFrame(rows, columns=["figure", "target", "measured"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=Path, default=STUDIES)
    parser.add_argument("--local", action="store_true")
    logging.getLogger("streetpanel").setLevel(logging.ERROR)
    print(measure(**vars(parser.parse_args())).to_string(index=False))
