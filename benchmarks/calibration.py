"""How well the default models follow people, on photos and cities that their fit did not see.

    python benchmarks/calibration.py SPECS [fidelity] [choices] [personas] [unusual] [speed]

In `fidelity`, each held-out photo's scores and votes are removed from the human data, a whole
calibration is fitted to the rest, and `rate` is run with it.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance

import streetpanel
from streetpanel.agents.calibration import Calibration
from streetpanel.calibrating.images import ReadPhotos, fit_images, fit_without
from streetpanel.calibrating.people import HumanFit, fit_people
from streetpanel.core.responses import Responses
from streetpanel.datasets.specs import Specs
from streetpanel.evaluation.fidelity import align, image_fidelity
from streetpanel.places.scenes import save_scenes, varied_scenes
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.score_curve import ScoredSurvey, score_curve
from streetpanel.scoring.scores import Z_95
from streetpanel.workflows.calibrate import read_photos
from streetpanel.workflows.judged import Judged, judged_photos

MODELS = ("local", "local:fast")
SPLITS = 10
LAYERS = 12
PANELS = 60


class Data:
    def __init__(self, specs: Path, models: Iterable[str] = MODELS) -> None:
        self.specs, self.humans = specs, streetpanel.read_votes(specs)
        self.judged = {
            m: judged_photos(specs / "svi", self.humans, 1, {"model": m}) for m in models
        }
        self.any: Judged = next(iter(self.judged.values()))
        self.people = self.fit(self.humans)
        self.photos = {m: read_photos(judged, self.people) for m, judged in self.judged.items()}
        self.published = self.humans.published.query("by == 'All'")
        wide = self.published.pivot(index="image", columns="question", values="score")
        self.scores = wide.loc[self.any.images, self.any.questions].to_numpy()
        self.city = pd.factorize(self.any.cities)[0]
        scale, choices = self.people.scale, self.people.choices
        survey = ScoredSurvey(Q_METHODS[scale.method], scale.images, scale.comparisons)
        self.curves = [
            score_curve(survey, each.spread, np.exp([each.log_threshold]), choices.habit_sd)
            for each in choices.questions.values()
        ]

    def fit(self, humans: Responses) -> HumanFit:
        return fit_people(humans, self.any.questions, Calibration.shipped().choices)

    def tenths(self, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(len(self.city)) % 10

    def r(self, predicted: np.ndarray, within_city: bool, rows: object = slice(None)) -> pd.Series:
        both = [pd.DataFrame(each[rows]) for each in (predicted, self.scores)]
        if within_city:
            both = [each - each.groupby(self.city[rows]).transform("mean") for each in both]
        return both[0].corrwith(both[1]).set_axis(self.any.questions)

    def out_of_fold(
        self, photos: ReadPhotos, fold: np.ndarray, banned: object = False
    ) -> np.ndarray:
        predicted = np.full(self.scores.shape, np.nan)
        for index in np.unique(fold[~np.broadcast_to(banned, fold.shape)]):
            own = fold == index
            fit = fit_without(own | banned, photos, self.people)
            predicted[own] = fit(photos.readings[own], photos.features[own])
        return np.column_stack(
            [curve(own) for curve, own in zip(self.curves, predicted.T, strict=True)]
        )


def fidelity(data: Data) -> None:
    people = Specs.open(data.specs).overall()
    figures = image_fidelity(align(None, replace(people, votes=people.votes[:0]))).figures
    ceilings = figures.query("role == 'ceiling' and figure == 'r' and question != 'All'")
    reliability = ceilings.set_index("question")["value"] ** 2
    by_question = data.published.groupby("question")
    noise = by_question["score"].var() * (1 - reliability) * by_question["comparisons"].mean()
    for name, fold in {"unseen photos": data.tenths(0), "unseen city": data.city}.items():
        rated = pd.concat(_rated_without(data, fold == index) for index in np.unique(fold))
        both = rated.merge(data.published, on=["image", "question"], suffixes=("", "_human"))
        both["noise"] = both["question"].map(noise) / both["comparisons"]
        both["city"] = both["image"].map(dict(zip(data.any.images, data.city, strict=True)))
        for model, own in both.groupby("model"):
            table = own.groupby("question", sort=False).apply(_figures)
            table.loc["mean"] = table.mean()
            print(f"\n{model}, {name}\n{table.round(3).to_string()}")
    for model, photos in data.photos.items():
        rs = [data.r(data.out_of_fold(photos, data.tenths(s)), False).mean() for s in range(SPLITS)]
        print(f"{model}, {SPLITS} splits: r {np.mean(rs):.3f} ({min(rs):.3f} to {max(rs):.3f})")


def _rated_without(data: Data, held_out: np.ndarray) -> pd.DataFrame:
    hidden, humans = np.array(data.any.images)[held_out], data.humans
    votes = humans.votes[~(humans.votes["left"].isin(hidden) | humans.votes["right"].isin(hidden))]
    published = humans.published[~humans.published["image"].isin(hidden)]
    people = data.fit(replace(humans, votes=votes, published=published))
    tables, kept = [], ~held_out
    for model, photos in data.photos.items():
        rest = replace(
            photos,
            rows=people.images.get_indexer(np.array(data.any.images)[kept]),
            likenesses=list(np.array(photos.likenesses)[kept]),
            cities=photos.cities[kept].reset_index(drop=True),
            readings=photos.readings[kept],
            features=photos.features[kept],
            out_of_domain={kind: values[kept] for kind, values in photos.out_of_domain.items()},
        )
        parts = {"choices": people.choices, "scale": people.scale}
        with TemporaryDirectory() as folder:
            file = Path(folder, "calibration.json")
            Calibration.new(source="", **parts, images=fit_images(rest, people, False)).save(file)
            rated = streetpanel.rate(data.specs / "svi", model=model, calibration=file)
        tables.append(rated[rated["image"].isin(hidden)].assign(model=model))
        assert set(tables[-1]["basis"]) == {"fitted"}
    return pd.concat(tables)


def _figures(own: pd.DataFrame) -> pd.Series:
    both = own[["score", "score_human"]]
    within = both - both.groupby(own["city"]).transform("mean")
    apart = (own["score"] - own["score_human"]).abs() / np.sqrt(
        own["std_error"] ** 2 + own["noise"]
    )
    return pd.Series(
        {
            "r": both.corr().iat[0, 1],
            "r within city": within.corr().iat[0, 1],
            "slope": np.polyfit(*both.to_numpy().T, 1)[0],
            "offset %": 100 * (own["score"].mean() / own["score_human"].mean() - 1),
            "coverage": (apart < Z_95).mean(),
            "flagged": own["unusual"].mean(),
        }
    )


def choices(data: Data) -> None:
    """The features were chosen on these photos. Choosing them anew in each fold shows the cost."""
    for model, photos in data.photos.items():
        added = photos.features.reshape(len(photos.rows), LAYERS, -1)
        states = added.cumsum(axis=1)
        kinds = {"no features": added[:, :0], "all layers' states": states}
        kinds |= {f"layer {layer}": states[:, layer - 1] for layer in (4, 8, 10, 12)}
        kinds["what each layer adds"] = added
        options = {n: replace(photos, features=f.reshape(len(f), -1)) for n, f in kinds.items()}
        rows = {name: {} for name in (*options, "chosen inside each fold")}
        for figure, fold, within in (("photos", data.tenths(0), False), ("city", data.city, True)):
            predicted = {name: data.out_of_fold(own, fold) for name, own in options.items()}
            nested = np.zeros(data.scores.shape)
            for index in np.unique(fold):
                own = fold == index
                inner = {
                    name: data.r(
                        data.out_of_fold(each, data.city if within else fold % 5, own), within, ~own
                    ).mean()
                    for name, each in options.items()
                }
                nested[own] = predicted[max(inner, key=inner.__getitem__)][own]
            for name, values in {**predicted, "chosen inside each fold": nested}.items():
                rows[name][f"unseen {figure}"] = data.r(values, within).mean()
        print(f"\n{model}\n{pd.DataFrame(rows).T.round(3).to_string()}")


def personas(data: Data) -> None:
    """Default panels, tested as people are. Within a country, so that none stands for another."""
    tables = []
    by = ["gender", "age_group", "income_group", "education_group", "race_ethnicity"]
    by += ["extraversion", "agreeableness", "conscientiousness", "neuroticism", "openness"]
    for seed in range(PANELS):
        with TemporaryDirectory() as folder:
            run = streetpanel.run(data.specs / "svi", folder, seed=seed, questions=["safe"])
            tables.append(streetpanel.subgroups(run.folder, [*by, "country"], shuffles=200))
    tests = pd.concat(tables).query("country == 'All'").set_index("by")[["taste_p", "tie_rate_p"]]
    print(
        "\nShare of tests with p < 0.05\n", (tests < 0.05).groupby("by", sort=False).mean().round(2)
    )


def unusual(data: Data) -> None:
    def at_night(picture: Image.Image) -> Image.Image:
        return ImageEnhance.Brightness(picture.point(lambda v: v**2 / 255)).enhance(0.25)

    edits: dict[str, Callable[[Image.Image], Image.Image]] = {
        "darkened": at_night,
        "mirrored": lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    }
    with TemporaryDirectory() as folder:
        save_scenes(varied_scenes(10), Path(folder, "drawn"))
        for name, edit in edits.items():
            Path(folder, name).mkdir()
            for photo in data.any.survey.photos[:10]:
                edit(photo.picture()).save(Path(folder, name, f"{photo.id}.jpg"))
        for name in ("drawn", *edits):
            rated = streetpanel.rate(Path(folder, name), model="local:fast", questions=["safe"])
            print(f"{name}: {rated['unusual'].sum()} of {len(rated)} flagged")


def speed(data: Data) -> None:
    """From an empty cache, through the command line. The difference leaves out the start."""
    seconds = {}
    for copies in (1, 4):
        with TemporaryDirectory() as folder:
            Path(folder, "photos").mkdir()
            for photo in data.any.survey.photos:
                for copy in range(copies):
                    with Image.open(photo.path) as picture:
                        cut = picture.crop((8 * copy, 0, picture.width, picture.height))
                        cut.save(Path(folder, "photos", f"{photo.id}-{copy}.jpg"), quality=90)
            command = ["rate", "photos", "--model", "local:fast", "--out", "scores.csv"]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "streetpanel", *command],
                cwd=folder,
                env={**os.environ, "STREETPANEL_CACHE": str(Path(folder, "cache"))},
                check=True,
            )
            seconds[copies * len(data.city)] = time.perf_counter() - start
    (few, short), (many, long) = seconds.items()
    print(f"local:fast: {few} photos in {short:.0f} s, {many} in {long:.0f} s: ", end="")
    print(f"{(many - few) / (long - short):.2f} a second after the start")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fidelity, choices, personas, unusual, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(parts)}. The default is all.")
    arguments = parser.parse_args()
    loaded = Data(arguments.specs)
    for chosen in arguments.parts or parts:
        parts[chosen](loaded)
