"""Coverage, width and saving of `score --by`, by resampling real answers, and ppi_py beside it.

Usage: python benchmarks/sets.py STUDIES_FOLDER [--parts PART ...] [--repeats N]

The parts are ratings, photos, paired, scores, votes, peer and speed. `peer` needs
`pip install ppi-python`.
"""

import argparse
import logging
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import streetpanel
from streetpanel.core.answers import by_question
from streetpanel.core.responses import Responses
from streetpanel.datasets.elements import read_elements
from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.sets.division import Division
from streetpanel.evaluation.sets.table import sets_table
from streetpanel.scoring.set_means import set_means
from streetpanel.workflows.priors import predictors, read_prior

ASKED = {"walkability": "walk", "enclosure": "enclosed"}
Trial = dict[str, object]


def rated(folder: Path, question: str, images: pd.Index) -> np.ndarray:
    scores = streetpanel.rate(folder / "photos", questions=[question], model="local:fast")
    return scores.set_index("image")["score"][images].to_numpy()


def panels(real: np.ndarray, sets: np.ndarray, random: np.random.Generator) -> dict:
    """The biased one has another level and scale in each set, and is upside down in the last."""
    scale = np.where(sets == sets.max(), -1, 1 + sets)
    return {
        "real": real,
        "biased": scale * real + 3 * real.std() * sets,
        "noise": random.normal(size=len(real)),
    }


def drawn(sets: np.ndarray, judged: int, random: np.random.Generator) -> np.ndarray:
    own = (np.flatnonzero(sets == each) for each in np.unique(sets))
    return np.concatenate([random.permutation(each)[:judged] for each in own])


def trials(
    answers: tuple, sets: np.ndarray, given: dict, truth: np.ndarray, area: bool, **options: object
) -> Iterator[Trial]:
    """Each mean, and the difference of each two, with each panel and with none."""
    alone = set_means(*answers, sets, **options)
    own = np.eye(len(alone.value))
    first, second = np.triu_indices(len(own), 1)
    contrasts = np.vstack([own, own[second] - own[first]])
    plain = alone.intervals(contrasts)
    for name, panel in {"none": None, **given}.items():
        found = plain
        if panel is not None:
            found = set_means(*answers, sets, panel, **options).intervals(contrasts)
        times = alone.growth(contrasts, (found.high - found.low) / 2)
        low, high = (found.area_low, found.area_high) if area else (found.low, found.high)
        covered = (low <= contrasts @ truth) & (contrasts @ truth <= high)
        for kind, rows in (("mean", slice(len(own))), ("difference", slice(len(own), None))):
            yield {
                "panel": name,
                "of": "area" if area else "photos",
                "kind": kind,
                "covered": covered[rows].mean(),
                "width": (found.high - found.low)[rows].mean(),
                "times": times[rows].mean(),
                "alone": (plain.high - plain.low)[rows].mean(),
            }


def report(title: str, rows: list[Trial]) -> None:
    """Coverage in percent, the width beside people's alone, and the answers that it is worth."""
    table = pd.DataFrame(rows)
    covered = 100 * table.pivot_table("covered", "panel", ["of", "kind"], sort=False)
    covered.columns = [f"{kind} ({of})" for of, kind in covered.columns]
    own = table[table["of"] == "photos"].groupby(["panel", "kind"], sort=False).mean(True)
    width = (own["width"] / own["alone"]).unstack().add_suffix(" width")
    worth = own["times"].unstack().add_suffix(" worth")
    print(f"\n{title}\n{covered.round(1).join([width.round(3), worth.round(2)]).to_string()}")


def resampled(
    title: str,
    sets: np.ndarray,
    real: np.ndarray,
    truth: np.ndarray,
    answer: Callable[[np.ndarray, np.random.Generator], tuple],
    judged: int,
    repeats: int,
) -> None:
    """For an area, the photos are drawn with replacement first, so that they are a sample of it."""
    random, rows = np.random.default_rng(0), []
    for _ in range(repeats):
        for area in (False, True):
            photos = np.arange(len(sets))
            if area:
                photos = np.array([random.choice(photos[sets == each]) for each in sets])
            chosen = drawn(sets, judged, random)
            at, person, value = answer(photos[chosen], random)
            given = panels(real[photos], sets, random)
            rows += trials((chosen[at], person, value), sets, given, truth, area)
    report(title, rows)


def sidewalk(studies: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """People by photos, for those who rated all with their first aid. Then barriers and panel."""
    ratings = pd.read_csv(studies / "sidewalk/ratings.csv", dtype={"image": "str"})
    wide = ratings.drop_duplicates(["participant", "image"])
    wide = wide.pivot(index="participant", columns="image", values="rating").dropna()
    images = pd.read_csv(studies / "sidewalk/images.csv", dtype="str").set_index("image")
    barrier = images["barrier"][wide.columns].str.replace("NoCurb", "Curb")
    panel = rated(studies / "sidewalk", "passable", wide.columns)
    return wide.to_numpy(), pd.factorize(barrier, sort=True)[0], panel


def raters(pool: np.ndarray, people: int, each: int) -> Callable:
    """People are drawn with replacement, so that the pool's mean is exactly the truth."""

    def answer(photos: np.ndarray, random: np.random.Generator) -> tuple:
        who = random.integers(len(pool), size=people)
        at = np.repeat(random.permutation(len(photos)), each)
        if len(at) <= people:
            person = np.arange(len(at))
        else:
            person = random.random((len(photos), people)).argsort()[:, :each].ravel()
        return at, person, pool[who[person], photos[at]]

    return answer


def ratings(studies: Path, repeats: int) -> None:
    pool, sets, panel = sidewalk(studies)
    truth = np.bincount(sets, pool.mean(axis=0)) / np.bincount(sets)
    r = np.corrcoef(panel, pool.mean(axis=0))[0, 1]
    print(f"\nSidewalk: {len(pool)} people, sets of {np.bincount(sets)} photos, panel r {r:.2f}")
    for judged, each, people in ((8, 1, 24), (10, 1, 10), (8, 4, 20), (8, 30, 30), (22, 3, 20)):
        title = f"Sidewalk: {judged} photos a set, each rated by {each} of {people} people"
        resampled(title, sets, panel, truth, raters(pool, people, each), judged, repeats)


def paired(studies: Path, repeats: int) -> None:
    """There are no real redesigns. Neighbours in the panel's order stand in for one street."""
    pool, _, panel = sidewalk(studies)
    streets = panel.argsort().reshape(-1, 2).T
    truth, sets = pool.mean(axis=0)[streets].mean(axis=1), np.zeros(streets.shape[1], np.int64)
    for judged, each, people in ((10, 1, 20), (10, 10, 10), (26, 5, 20)):
        random, rows = np.random.default_rng(0), []
        for _ in range(repeats):
            for area in (False, True):
                own = streets[:, random.integers(len(sets), size=len(sets))] if area else streets
                chosen = drawn(sets, judged, random)
                at, person, value = raters(pool, people, each)(own[:, chosen].ravel(), random)
                phase, street = np.divmod(at, judged)
                given = panels(panel[own].ravel(), np.repeat([0, 1], len(sets)), random)
                given = {name: scores.reshape(2, -1) for name, scores in given.items()}
                answers = (chosen[street], person, value)
                rows += trials(answers, sets, given, truth, area, group=phase, paired=True)
        report(f"Pairs: {judged} of 26 streets, each photo rated by {each} of {people}", rows)


def design_qualities(studies: Path, question: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(studies / "design_qualities/scores.csv")
    own = table[table["question"] == question].set_index("image")["score"].sort_index()
    return own.to_numpy(), rated(studies / "design_qualities", ASKED[question], own.index)


def scores(studies: Path, repeats: int) -> None:
    for question, judged in (("walkability", 8), ("walkability", 30), ("enclosure", 15)):
        own, panel = design_qualities(studies, question)
        sets = np.arange(len(own)) * 3 // len(own)
        truth = np.bincount(sets, own) / np.bincount(sets)

        def answer(photos: np.ndarray, _: object, own: np.ndarray = own) -> tuple:
            return np.arange(len(photos)), np.arange(len(photos)), own[photos]

        r = np.corrcoef(own, panel)[0, 1]
        title = f"Design qualities, {question}: {judged} of 160 photos a set, panel r {r:.2f}"
        resampled(title, sets, panel, truth, answer, judged, repeats)


def table_trials(panel: str, found: pd.DataFrame, truth: pd.Series) -> Iterator[Trial]:
    """As `trials`, from the table that `score --by` gives."""
    for kind, part in found.groupby(found["versus"].notna()):
        true, saved = truth[part.index], part["answers_saved"].fillna(0)
        yield {
            "panel": panel,
            "of": "photos",
            "kind": "difference" if kind else "mean",
            "covered": ((part["low"] <= true) & (true <= part["high"])).mean(),
            "width": (part["high"] - part["low"]).mean(),
            "times": 1 + (saved / part["answers"]).mean(),
            "alone": (part["people_high"] - part["people_low"]).mean(),
        }


def photos(studies: Path, repeats: int) -> None:
    """With the folder of photos as the prior, whose features are fitted to the same answers."""
    pool, sets, _ = sidewalk(studies)
    names = pd.Index(sorted(path.stem for path in (studies / "sidewalk/photos").iterdir()))
    read = predictors(read_prior(studies / "sidewalk/photos", names, ["passable"]), "passable")
    barrier, random = (
        Division("barrier", pd.Series(sets.astype(str), names, "category")),
        np.random.default_rng(0),
    )
    means = np.bincount(sets, pool.mean(axis=0)) / np.bincount(sets)
    truth = pd.Series([*means, *(a - b for a, b in combinations(means, 2))])
    rows: list[Trial] = []
    for _ in range(repeats // 2):
        chosen = drawn(sets, 8, random)
        at, person, value = raters(pool, 30, 30)(chosen, random)
        table = pd.DataFrame({"participant": person, "image": names[chosen[at]], "rating": value})
        source = Responses(name="sidewalk", ratings=table.assign(question="passable"))
        noise = pd.DataFrame(random.normal(size=(len(names), 20)), names)
        given = {
            "scores": read._replace(embedding=None),
            "and features": read,
            "20 of noise": Predictors(noise, is_own=False),
        }
        for name, prior in given.items():
            found = sets_table(by_question(source)["passable"], barrier, prior, pairwise=True)
            rows += table_trials(name, found, truth)
    report("Sidewalk: 8 photos a set, each rated by 30 of 30 people", rows)


def votes(studies: Path, repeats: int) -> None:
    """The real votes among a sample of photos. They are 6% of all, which give the truth."""
    source = streetpanel.read_votes(studies / "larkin_slider/mechTurkRecords.csv")
    question = next(name for name in source.votes["question"].unique() if "green" in name)
    every = source.votes[source.votes["question"] == question]
    path = studies / "larkin_slider/trainingPSP.csv"
    north = pd.read_csv(path, index_col="joinVal")["lat"].sort_index()
    district = pd.qcut(north, [0, 0.2, 0.5, 1], ["south", "centre", "north"])
    shares = read_elements(path, north.index.tolist()).loc[north.index]
    green = shares[["tree", "grass", "plant"]].sum(axis=1).to_numpy()
    sets, random, rows = district.cat.codes.to_numpy(np.int64), np.random.default_rng(0), []

    def table(own: pd.DataFrame, features: pd.DataFrame | None = None) -> pd.DataFrame:
        answers = by_question(Responses(name="Larkin", votes=own))[question]
        prior = None if features is None else Predictors(features, is_own=False)
        return sets_table(answers, Division("district", district), prior, pairwise=True)

    truth = table(every)["score"]
    for _ in range(repeats // 2):
        chosen = north.index[drawn(sets, 100, random)]
        own = every[every["left"].isin(chosen) & every["right"].isin(chosen)]
        given = {k: pd.DataFrame(v, north.index) for k, v in panels(green, sets, random).items()}
        given = {"none": None, **given, "cross-fitted": shares.loc[:, shares.mean() > 0.005]}
        for name, features in given.items():
            rows += table_trials(name, table(own, features), truth)
    report(f"Larkin, {question}: 100 photos of each district of {np.bincount(sets)}", rows)


def peer(studies: Path, repeats: int) -> None:
    """One set, one answer a photo and a person, and the photos a sample of an area."""
    from ppi_py import ppi_mean_ci

    own, panel = design_qualities(studies, "walkability")
    # ppi_py keeps its weight from 0 to 1, and so needs a panel on about people's scale.
    panel = panel * own.std() / panel.std()
    random, sets = np.random.default_rng(0), np.zeros(len(own), np.int64)
    print("\nBeside ppi_py. Gaps are between the two intervals' limits, as shares of the width.")
    for judged in (10, 30, 100, 200):
        rows, order = [], np.arange(judged)
        for _ in range(repeats):
            photos = random.integers(len(own), size=len(own))
            value, score = own[photos[:judged]], panel[photos]
            started = time.process_time()
            found = set_means(order, order, value, sets, score).intervals()
            between = time.process_time()
            theirs = np.ravel(ppi_mean_ci(value, score[:judged], score[judged:], alpha=0.05))
            ours = np.r_[found.area_low, found.area_high]
            rows.append(
                {
                    "covered": 100 * (ours[0] <= own.mean() <= ours[1]),
                    "ppi_py covered": 100 * (theirs[0] <= own.mean() <= theirs[1]),
                    "gap": np.abs(ours - theirs).mean() / np.ptp(theirs),
                    "width ratio": np.ptp(ours) / np.ptp(theirs),
                    "ms": 1000 * (between - started),
                    "ppi_py ms": 1000 * (time.process_time() - between),
                }
            )
        print(f"{judged} judged of 480:", pd.DataFrame(rows).mean().round(3).to_dict())


def speed(_: Path, __: int) -> None:
    random = np.random.default_rng(0)
    for photos, districts, count in ((10_000, 20, 10_000), (100_000, 200, 100_000)):
        names = np.char.add("p", np.arange(photos).astype(str))
        true = random.normal(size=photos)
        images = pd.DataFrame({"image": names, "district": random.integers(districts, size=photos)})
        prior = pd.DataFrame({"image": names, "score": true + random.normal(size=photos)})
        shown = random.integers(photos // 5, size=count)
        given = (true[shown] + random.normal(3, size=count)).round().clip(1, 5)
        people = random.integers(count // 20, size=count)
        table = pd.DataFrame({"participant": people, "image": names[shown], "rating": given})
        started = time.process_time()
        streetpanel.score(table, images=images, by="district", prior=prior)
        seconds = time.process_time() - started
        print(f"{photos:,} photos, {districts} districts, {count:,} ratings: {seconds:.2f} s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ratings, photos, paired, scores, votes, peer, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    logging.getLogger("streetpanel").setLevel(logging.ERROR)
    for part in arguments.parts:
        parts[part](arguments.studies, arguments.repeats)
