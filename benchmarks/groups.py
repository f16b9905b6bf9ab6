"""How well a calibrated panel answers as groups that really differ, and what a prior saves.

    python -m benchmarks.groups [PART ...]

The parts are held_out, shuffled and prior. With none named, all are measured. It needs
../shared/studies/sidewalk, whose ratings are those of Li et al. (2025).
"""

import argparse
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import streetpanel
from benchmarks.teacher import STUDIES
from streetpanel.core.answers import by_question
from streetpanel.evaluation.question_scores import Effort, score_with_prior
from streetpanel.workflows.priors import predictors, prior_for

PHOTOS = STUDIES / "sidewalk/photos"
AID, CANE = "mobility_aid", "Walking cane"
WHEELCHAIRS = ["Manual wheelchair", "Motorized wheelchair"]
ASKED = {"questions": "passable", "model": "local:fast"}
PHOTO_FOLDS, PEOPLE_FOLDS, SPLITS, SHUFFLES, DRAWS = 10, 5, 5, 200, 200
SHARES = ["share_0", "share_0.5", "share_1"]
Rows = Iterator[tuple[str, str, float]]


def sidewalk() -> streetpanel.Responses:
    return streetpanel.read_votes(STUDIES / "sidewalk/ratings.csv")


def with_shuffled_aids(ratings: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each person's ratings with one aid get the aid of another such set."""
    block = ratings.groupby(["participant", AID]).ngroup().to_numpy()
    aids = ratings.groupby(block)[AID].first().to_numpy()
    return ratings.assign(**{AID: random.permutation(aids)[block]})


def has_effects(file: Path) -> bool:
    return bool(json.loads(file.read_text())["attributes"][AID]["effects"])


def predictions(humans: streetpanel.Responses, file: Path, seed: int) -> pd.DataFrame:
    """For every rating and each persona, by a fit that saw neither its photo nor its rater."""
    ratings, random = humans.ratings, np.random.default_rng(seed)
    photo, person = (pd.factorize(ratings[name], sort=True)[0] for name in ("image", "participant"))
    photo_fold = (random.permutation(photo.max() + 1) % PHOTO_FOLDS)[photo]
    person_fold = (random.permutation(person.max() + 1) % PEOPLE_FOLDS)[person]
    paths, found = {path.stem: path for path in PHOTOS.iterdir()}, []
    for photos, people in product(range(PHOTO_FOLDS), range(PEOPLE_FOLDS)):
        rest = replace(humans, ratings=ratings[(photo_fold != photos) & (person_fold != people)])
        streetpanel.calibrate(PHOTOS, against=rest, by=AID, out=file, **ASKED)
        own = ratings[(photo_fold == photos) & (person_fold == people)].reset_index(names="row")
        images = [paths[image] for image in own["image"].unique()]
        for aid in (*ratings[AID].unique(), "none"):
            where = {} if aid == "none" or not has_effects(file) else {"where": {AID: aid}}
            rated = streetpanel.rate(
                PHOTOS, images=images, calibration=file, population=where, n=200, **ASKED
            )
            found.append(
                own.merge(rated[["image", "score", "low", "high", *SHARES]]).assign(persona=aid)
            )
    return pd.concat(found, ignore_index=True)


def held_out() -> Rows:
    """The mean of several splits, as an r on 52 photos moves by 0.03 from one to the next."""
    columns = ["figure", "target", "measured"]
    table = pd.concat(pd.DataFrame(of_split(seed), columns=columns) for seed in range(SPLITS))
    for (figure, target), own in table.groupby(columns[:2], sort=False)["measured"]:
        yield f"{figure} ({own.min():.3f} to {own.max():.3f})", target, own.mean()


def of_split(seed: int) -> Rows:
    humans = sidewalk()
    with TemporaryDirectory() as scratch:
        every = predictions(humans, Path(scratch) / "fit.json", seed)
    own = every[every["persona"] == every[AID]]
    alike = every.groupby("row")["score"].nunique() == 1
    yield "share of the ratings whose fit found no effect", "", alike.mean()
    means = own.groupby(AID)[["rating", "score"]].mean()
    for aid, (people, panel) in means.iterrows():
        yield f"mean of {aid}, where people's is {people:.3f}", "within 0.04", panel
    yield "largest miss of a group's mean", "0.04", means.diff(axis=1).abs().max(axis=None)
    missed = 100 * (own[SHARES] - pd.get_dummies(own["rating"], dtype=float).to_numpy())
    yield "largest miss of an answer's share, in points", "3", missed.mean().abs().max()
    yield "the same within a group", "", missed.groupby(own[AID]).mean().abs().max(axis=None)

    cells = own.groupby(["image", AID])[["rating", "score", "low", "high"]].mean().unstack()
    r = cells["score"].corrwith(cells["rating"])
    yield from ((f"r over the photos' means, {aid}", "", each) for aid, each in r.items())
    yield "mean r over the groups", "0.65", r.mean()
    for name, others in {"both wheelchairs": WHEELCHAIRS, **{w: [w] for w in WHEELCHAIRS}}.items():
        gaps = [cells[of][CANE] - cells[of][others].mean(axis=1) for of in ("score", "rating")]
        yield f"r of each photo's gap, cane less {name}", "0.45", gaps[0].corr(gaps[1])
    inside = cells["rating"].ge(cells["low"]) & cells["rating"].le(cells["high"])
    yield "share of the groups' photo means inside the 95% intervals", "", inside.mean(axis=None)

    given = every[SHARES].to_numpy()[np.arange(len(every)), (2 * every["rating"]).astype(int)]
    losses = every.assign(loss=-np.log(given)).set_index(["row", "persona"])["loss"]
    ratings, random = humans.ratings, np.random.default_rng(seed)

    def loss(aids: pd.Series | str) -> float:
        asked = ratings.assign(persona=aids).set_index("persona", append=True).index
        return losses[asked].mean()

    yield "log loss", "the least", loss(ratings[AID])
    yield "log loss with no persona", "", loss("none")
    others = [loss(with_shuffled_aids(ratings, random)[AID]) for _ in range(SHUFFLES)]
    yield "log loss with a shuffled persona", "", np.mean(others)


def shuffled() -> Rows:
    humans, random, fitted = sidewalk(), np.random.default_rng(0), 0
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "fit.json"
        for _ in range(SHUFFLES):
            mixed = replace(humans, ratings=with_shuffled_aids(humans.ratings, random))
            streetpanel.calibrate(PHOTOS, against=mixed, by=AID, out=file, **ASKED)
            fitted += has_effects(file)
    yield f"of {SHUFFLES} shuffles of the aids, those that get any effect", "about 1%", fitted


def prior() -> Rows:
    """Scores from a few random ratings a photo, against the mean of that photo's other raters."""
    humans, random = sidewalk(), np.random.default_rng(0)
    ratings, effort = humans.ratings, Effort(1, 0, "participants", wanted=False)
    photos = predictors(prior_for(PHOTOS, humans), "passable")
    priors = {"the photos": photos, "a table of their scores": photos._replace(embedding=None)}
    found = []
    for count, _ in product((1, 2, 4, 8), range(DRAWS)):
        few = ratings.groupby("image").sample(count, random_state=random)
        keys = ["image", "participant"]
        others = ratings[~ratings.set_index(keys).index.isin(few.set_index(keys).index)]
        truth = others.groupby("image")["rating"].mean()
        answers = by_question(replace(humans, ratings=few))["passable"]
        found.append((count, "no prior", answers.scores["score"].corr(truth), np.nan))
        for (name, own), mixed in product(priors.items(), (False, True)):
            ids = random.permutation(own.table.index) if mixed else own.table.index
            seen = (
                None if own.embedding is None else own.embedding.loc[own.table.index].set_axis(ids)
            )
            own = own._replace(table=own.table.set_axis(ids), embedding=seen)
            rows = score_with_prior(answers, effort, own).table.set_index("image")
            inside = ((rows["score"] - truth).abs() <= rows["margin"])[rows["margin"].notna()]
            label = f"{name}, shuffled" if mixed else name
            found.append((count, label, rows["score"].corr(truth), inside.mean()))
    table = pd.DataFrame(found, columns=["count", "prior", "r", "inside"]).astype({"inside": float})
    for (count, name), (r, inside) in (
        table.groupby(["count", "prior"], sort=False).mean().iterrows()
    ):
        target = "0.67" if (count, name) == (1, "the photos") else ""
        yield f"{count} a photo, {name}: r", target, r
        if not np.isnan(inside):
            yield f"{count} a photo, {name}: coverage", "", inside


PARTS = {"held_out": held_out, "shuffled": shuffled, "prior": prior}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS])
    logging.getLogger("streetpanel").setLevel(logging.ERROR)
    for part in parser.parse_args().parts or PARTS:
        table = pd.DataFrame(PARTS[part](), columns=["figure", "target", "measured"])
        print(f"\n{table.round(3).to_string(index=False)}", flush=True)
