"""A pilot's forecasts against real studies, and the figures that it takes from Berlin's raters.

python benchmarks/pilot.py SPECS_FOLDER STUDIES_FOLDER [--only sidewalk|districts|votes]
"""

import argparse
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import streetpanel
from streetpanel.agents.hosted.costs import Budget
from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Responses
from streetpanel.evaluation.pilot.assessment import Assessment
from streetpanel.evaluation.pilot.crowd import NO_EFFECT, PERSONAL_TASTE, Crowd
from streetpanel.evaluation.pilot.human_pilot import pace_of
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.evaluation.pilot.simulation import (
    coverage_table,
    reliability_of,
)
from streetpanel.evaluation.subgroups import level_test, taste_test
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.scoring.methods import SCORERS
from streetpanel.scoring.reliability import spearman_brown
from streetpanel.scoring.set_means import set_means
from streetpanel.survey_engine.design import Design, balanced_images
from streetpanel.workflows.pilot.grounds import grounds_of

SPLITS, PILOTS, DRAWS = 40, 9, 100


def planned(source: object, n: int, images: int | None = None, **settings: object) -> Scenario:
    own = PilotSettings.of({"image_count": images, **settings})
    return grounds_of(source, {"n": n}, own, Budget()).scenario


def forecast_r(scenario: Scenario, method: str) -> pd.DataFrame:
    scenario = replace(scenario, settings=PilotSettings(method=method))
    rows = [
        reliability_of(scenario, question, scenario.settings.repeats)
        for question in scenario.scored
    ]
    return pd.DataFrame(rows).set_index("question")


def arrays(votes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    left, right = pd.factorize(pd.concat([votes["left"], votes["right"]]))[0].reshape(2, -1)
    choice = pd.Index(CHOICES).get_indexer(votes["choice"])
    return pd.factorize(votes["participant"])[0], left, right, choice


def real_r(votes: pd.DataFrame, method: str) -> float:
    person, left, right, choice = arrays(votes)
    images, random, found = max(left.max(), right.max()) + 1, np.random.default_rng(0), []
    for _ in range(SPLITS):
        first = (random.permutation(person.max() + 1) % 2 == 0)[person]
        a, b = (
            pd.Series(SCORERS[method](left[own], right[own], choice[own], images).score)
            for own in (first, ~first)
        )
        found.append(a.corr(b))
    return float(np.mean(found))


def specs_reliability(specs: Responses, photos: Path) -> None:
    gender = specs.published.query("by == 'gender' and country == 'All'")
    wide = gender.pivot_table("score", ["question", "image"], "group")
    table = wide.groupby("question").corr().xs("female", level=1)["male"].to_frame("published")
    scenarios = {"400": planned(400, 1000), "70 photos": planned(photos, 1000, 400)}
    for name, scenario in scenarios.items():
        for method in ("q-published", "q"):
            table[f"{name}, {method}"] = forecast_r(scenario, method)["split_half_r"]
    table.loc["mean miss"] = table.sub(table["published"], axis=0).abs().mean()
    print("SPECS: women's against men's scores, and the forecast split-half r", table, sep="\n")


@dataclass(frozen=True)
class FieldedDesign(Design):
    """As SPECS was fielded: a person's images all differ, except `again` that come back once."""

    again: int = 0

    def shown(self, question: int, people: np.ndarray, scores: object = None) -> np.ndarray:
        lots = np.random.default_rng(self.study.seed).random((len(people), self.images))
        slots = lots.argsort(axis=1)[:, : 2 * self.pairs]
        for at in range(self.again):
            slots[:, -1 - 2 * at] = slots[:, 2 * at]
        return slots.reshape(len(people), self.pairs, 2)


def shown_again(specs: Responses) -> pd.Series:
    """By question. Each such image adds 0.2 to the variance over the mean of the comparisons.

    It is read from the table by gender, where nearly every image clears four.
    """
    counts = specs.published.query("by == 'gender' and country == 'All'")
    counts = counts.groupby(["question", "group"])["comparisons"]
    dispersion = (counts.var() / counts.mean()).groupby("question").mean()
    return ((dispersion - (1 - 10 / 400)) / 0.2).round().clip(lower=0).astype(int)


def specs_subgroups(specs: Responses) -> None:
    votes = specs.votes.assign(pair=specs.votes.groupby("participant").cumcount() + 1)
    seen = votes.melt(["participant", "pair"], ["left", "right"], value_name="image")
    twice = seen[seen.duplicated(["participant", "image"], keep=False)].sort_values("pair")
    places = twice.groupby("participant")["pair"].agg(tuple).value_counts()
    again = shown_again(specs)
    print(f"\nSPECS: people who met one image twice on safe, by its pairs: {places.to_dict()}")
    print(f"Images shown again, inferred: {again.to_dict()}")

    published = specs.published[~specs.published["by"].isin(["All", "age_group_2"])]
    within = np.where(published["country"] == "All", "", "country x ")
    counts = published.groupby([within + published["by"], "question"]).size().unstack()

    def forecast(again: int | None) -> pd.Series:
        scenario = planned(400, 1000, by=list(counts.index), repeats=400)
        if again is not None:
            vars(scenario)["design"] = FieldedDesign(scenario.study, 1000, 400, again=again)
        return coverage_table(scenario).groupby("by")["images"].sum()

    fielded = pd.DataFrame({count: forecast(count) for count in set(again)})
    table = counts.mean(axis=1).to_frame("published")
    table["random pairs"] = forecast(None) / table["published"] - 1
    table["as fielded"] = fielded[again].mean(axis=1) / table["published"] - 1
    table["safe"] = counts["safe"]
    table["safe as fielded"] = fielded[1] / counts["safe"] - 1
    print("Images with four comparisons, over a table's groups, and the misses", table, sep="\n")


def from_first_quarter(study: Responses, methods: tuple[str, ...], share: float = 1) -> None:
    """Against the earliest `share` of the study. Without times, the file's order stands in."""
    votes = study.votes
    times = votes.get("time", votes.index.to_series())
    place = times.groupby(votes["participant"]).transform("min").rank(method="max", pct=True)
    early, votes = votes[place <= 0.25], votes[place <= share]
    people = votes["participant"].nunique()
    images = pd.concat([votes["left"], votes["right"]]).nunique()
    scenario = planned(replace(study, votes=early), people, images)
    print(f"\n{study.name}: from {len(early):,} of {len(votes):,} votes, {people:,} people")
    for method in methods:
        table = forecast_r(scenario, method)[["split_half_r", "low", "high"]].copy()
        table["real"] = {name: real_r(own, method) for name, own in votes.groupby("question")}
        print(table.assign(miss=table["split_half_r"] - table["real"], method=method))


def self_agreement(person: np.ndarray, shown: np.ndarray, choice: np.ndarray) -> pd.Series:
    """Products of one person's outcomes (1, 0 or -1) for one image against different others."""
    sides = [
        pd.DataFrame(
            {"person": person, "image": own, "other": other, "outcome": sign * (1 - choice)}
        )
        for own, other, sign in ((*shown.T, 1), (*shown.T[::-1], -1))
    ]
    both = pd.concat(sides).merge(pd.concat(sides), on=["person", "image"])
    both = both[both["other_x"] < both["other_y"]]
    return both["outcome_x"] * both["outcome_y"]


def personal_taste(study: Responses) -> None:
    person, left, right, choice = arrays(study.votes)
    shown, scenario = np.column_stack([left, right]), planned(study, person.max() + 1)
    real = self_agreement(person, shown, choice)
    print(f"\n{study.name}: a person agrees with themselves {real.mean():.3f} ± {real.sem():.3f}")
    for taste in sorted({0, 0.5, PERSONAL_TASTE, 1}):
        crowds = (
            Crowd(scenario, scenario.scored[0], repeat, NO_EFFECT, repeat) for repeat in range(20)
        )
        simulated = [self_agreement(person, shown, c.answer(person, shown, taste)) for c in crowds]
        print(f"  simulated with a personal taste of {taste}: {pd.concat(simulated).mean():.3f}")


def forecast_for(source: Responses, n: int, settings: dict, **given: object) -> Scenario:
    return grounds_of(source, {"n": n, **given}, PilotSettings.of(settings), Budget()).scenario


def drawn(pool: np.ndarray, n: int, each: int, random: np.random.Generator, again: bool) -> Ratings:
    """So many of the pool's people (rows), each with their real ratings of so many photos."""
    rows, photos = random.choice(len(pool), n, replace=again), pool.shape[1]
    image = balanced_images(int(random.integers(2**31)), 0, np.arange(n), each, photos).ravel()
    person = np.repeat(np.arange(n), each)
    return Ratings(person, image, pool[rows[person], image], pd.RangeIndex(photos))


def real_figures(
    pool: np.ndarray, n: int, each: int, random: np.random.Generator, sets: np.ndarray | None = None
) -> list[float]:
    found, sets = [], np.zeros(pool.shape[1], int) if sets is None else sets
    for _ in range(DRAWS):
        own = drawn(pool, n, each, random, again=False)
        mean = set_means(own.image, own.person, own.rating, sets).intervals()
        first, second = (pd.Series(own[own.person % 2 == at].scores().score) for at in (0, 1))
        found.append([np.mean(mean.high - mean.value), first.corr(second)])
    margin, r = np.mean(found, axis=0)
    return [margin, spearman_brown(r)]


def real_power(
    test: Callable, pools: list, n: int, each: int, random: np.random.Generator
) -> float:
    """People are drawn with replacement, so that the pools' own difference is the true one."""
    found = []
    for seed in range(DRAWS):
        a, b = (drawn(pool, n, each, random, again=True) for pool in pools)
        columns = (
            np.r_[a.person, n + b.person],
            np.r_[a.image, b.image],
            np.r_[a.rating, b.rating],
        )
        result = test(Ratings(*columns, a.images), np.repeat([0, 1], n), shuffles=99, seed=seed)
        found.append(result.p <= 0.05)
    return float(np.mean(found))


def sidewalk(file: Path) -> None:
    """Each random third of the people in turn is the pilot. The others are resampled."""
    whole, random, rows = (
        streetpanel.read_votes(file, images=file.with_name("images.csv")),
        np.random.default_rng(0),
        [],
    )
    ratings, aid = whole.ratings, "mobility_aid"
    cane, wheelchair, scooter = "Walking cane", "Motorized wheelchair", "Mobility scooter"
    orders = (random.permutation(ratings["participant"].unique()) for _ in range(PILOTS // 3))
    for people in [third for order in orders for third in np.array_split(order, 3)]:
        in_pilot = ratings["participant"].isin(people)
        pilot, rest = replace(whole, ratings=ratings[in_pilot]), ratings[~in_pilot]
        rest = rest.pivot_table("rating", [aid, "participant"], "image").dropna()
        pools = {name: own.to_numpy() for name, own in rest.groupby(aid)}
        pools["everyone"] = (
            rest.sample(frac=1, random_state=0).groupby("participant").first().values
        )

        for who, n, each in (
            ("everyone", 16, 52),
            ("everyone", 60, 13),
            (cane, 20, 26),
            (scooter, 10, 52),
        ):
            where = {} if who == "everyone" else {"population": {"where": {aid: who}}}
            goal = {"goal": "margin=0.1,reliability=0.8"}
            plan = Assessment(forecast_for(pilot, n, goal, **where).rating(each))
            real = real_figures(pools[who], min(n, len(pools[who])), each, random)
            for figure, value in zip(("margin", "reliability"), real, strict=True):
                rows.append((figure, who, n, each, plan.attained(figure), value))

        sets = pd.factorize(whole.image_attribute("barrier")[rest.columns], sort=True)[0]
        goal = {"goal": "margin=0.1,reliability=0.8", "by": "barrier"}
        plan = Assessment(forecast_for(pilot, 40, goal).rating(26))
        real = real_figures(pools["everyone"], 40, 26, random, sets)[0]
        margin = plan.means["passable"].margins.mean()
        rows.append(("margin, by barrier", "everyone", 40, 26, margin, real))

        two, both = [pools[cane], pools[wheelchair]], {aid: [cane, wheelchair]}
        means = [pool.mean(axis=0) for pool in two]
        gap, r = abs(np.mean(means[0] - means[1])), np.corrcoef(means)[0, 1]
        for n, each in ((12, 52), (40, 13)):
            population = {"where": both, "quotas": {aid: {cane: 0.5, wheelchair: 0.5}}}
            goal = {"goal": {"difference": gap}, "by": aid}
            plan = Assessment(forecast_for(pilot, 2 * n, goal, population=population).rating(each))
            real = real_power(level_test, two, n, each, random)
            rows.append(("power, level", "cane, motorized", n, each, plan.attained("power"), real))
        plant = {"where": {aid: cane}, "taste_r": r}
        plan = forecast_for(pilot, 24, {"by": aid}, population=population, plant=plant)
        real = real_power(taste_test, two, 12, 52, random)
        forecast = Assessment(plan).attained("power")
        rows.append(("power, taste", "cane, motorized", 12, 52, forecast, real))
    raters = forecast_for(whole, 40, {"by": "barrier"}).beliefs["passable"].raters[0]
    print(f"\nA person's taste for a kind of barrier, over the noise: {raters.taste_for_sets:.2f}")
    show(f"Sidewalk: means over {PILOTS} pilots", rows, ["figure", "who", "people", "photos each"])


def larkin_districts(larkin: Responses, folder: Path) -> None:
    """The sets are the three kinds of area sampled. The panel is a photo's share of greenery.

    A third of the votes on random pairs are the pilot. From the others, a study of some photos
    takes the votes between two of them, and is given to `score --by`.
    """
    table = pd.read_csv(folder / "trainingPSP.csv").drop_duplicates("joinVal")
    images = pd.DataFrame({"image": table["joinVal"], "area": table["sampleCat"]})
    green = images[["image"]].assign(green=table[["tree", "grass", "plant"]].sum(axis=1))
    votes = larkin.votes.query("question == 'greenspace'")
    votes = votes.sort_values("time").head(len(votes) * 3 // 4)[list(larkin.votes)[:5]]
    random, rows, goal = np.random.default_rng(0), [], {"goal": "margin=1", "by": "area"}
    for _ in range(PILOTS // 2):
        in_pilot = random.random(len(votes)) < 1 / 3
        pilot, rest = streetpanel.read_votes(votes[in_pilot], images=images), votes[~in_pilot]
        for share in (0.3, 0.6):
            real, sizes = [], []
            for seed in range(DRAWS // 10):
                shown = images.groupby("area").sample(frac=share, random_state=random)["image"]
                own = rest[rest["left"].isin(shown) & rest["right"].isin(shown)]
                found = streetpanel.score(own, by="area", images=images, prior=green, seed=seed)
                found = found[found["versus"].isna()]
                widths = found["high"] - found["low"], found["people_high"] - found["people_low"]
                real.append([each.mean() / 2 for each in widths])
                sizes.append(len(own))
            plan = forecast_for(pilot, int(np.mean(sizes)), goal, images=images, prior=green)
            alone = replace(plan, sets=replace(plan.sets, panel={}))
            for name, each, value in zip(
                ("panel", "alone"), (plan, alone), np.mean(real, axis=0), strict=True
            ):
                vars(each)["judged"] = np.round(share * plan.sets.sizes).astype(int)
                forecast = Assessment(each).means["greenspace"].margins.mean()
                rows.append((name, share, forecast, value))
    show("Larkin, greenspace: the margin of an area's win rate", rows, ["with", "share of photos"])


def show(title: str, rows: list[tuple], keys: list[str]) -> None:
    table = pd.DataFrame(rows, columns=[*keys, "forecast", "real"])
    table["mean miss"] = (table["forecast"] - table["real"]).abs()
    print(f"\n{title}", table.groupby(keys).mean(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", type=Path)
    parser.add_argument(
        "studies", type=Path, help="holds larkin_slider/, berlin_cycling/, sidewalk/"
    )
    parser.add_argument("--only", choices=["sidewalk", "districts", "votes"])
    given = parser.parse_args()
    pd.set_option(
        "display.float_format", "{:.3f}".format, "display.width", 160, "display.max_columns", 20
    )
    specs = streetpanel.read_votes(given.specs)
    larkin = streetpanel.read_votes(given.studies / "larkin_slider/mechTurkRecords.csv")
    berlin = streetpanel.read_votes(given.studies / "berlin_cycling/comparisons_berlin.csv")

    logging.getLogger("streetpanel").setLevel(logging.ERROR)
    if given.only in (None, "sidewalk"):
        sidewalk(given.studies / "sidewalk/ratings.csv")
    if given.only in (None, "districts"):
        larkin_districts(larkin, given.studies / "larkin_slider")
    if given.only not in (None, "votes"):
        return
    specs_reliability(specs, given.specs / "svi")
    specs_subgroups(specs)
    from_first_quarter(larkin, ("q", "win-rate", "bradley-terry"))
    # Larkin's last quarter paired similar images, and the first three did not.
    from_first_quarter(larkin, ("q",), share=0.75)
    for study in (berlin, specs):
        from_first_quarter(study, ("q",))
        personal_taste(study)
    print(f"\nSeconds a trial: Berlin {pace_of(berlin).seconds:.1f}")
    for source, size in ((20, {"n": 30}), (400, {}), (given.specs / "svi", {"image_count": 400})):
        started = time.process_time()
        streetpanel.pilot(source, **size)
        print(f"pilot {source}: {time.process_time() - started:.0f} s of CPU")


if __name__ == "__main__":
    main()
