"""Size, power, coverage and speed of the subgroup tests, on simulated panels and on real ratings.

    python -m benchmarks.subgroup_tests [PART ...] [--studies N]

The peers are Welch's test on Q, and a shuffle test of the plain correlation of two groups' scores.
"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import streetpanel
from streetpanel.core.estimate import Estimate
from streetpanel.evaluation.subgroups import Settings, compare_effects, taste_test, tie_rate_test
from streetpanel.evaluation.subgroups.cases import RATING_TESTS
from streetpanel.evaluation.subgroups.groupings import Key
from streetpanel.evaluation.subgroups.opinions import Opinions
from streetpanel.evaluation.subgroups.samples import Cases
from streetpanel.evaluation.subgroups.shuffling import TieHabits
from streetpanel.evaluation.subgroups.tables import effect_table, subgroup_table
from streetpanel.evaluation.subgroups.taste_size import taste_size
from streetpanel.evaluation.welch import welch
from streetpanel.scoring.q import q_scores
from tests.evaluation.subgroups.panels import (
    Panel,
    Raters,
    panel,
    rated,
    rated_case,
    raters,
    responses,
    voted_twice,
)

SHUFFLES = 39  # with the real groups, 40 deals: 5% is then a level that can be met exactly
UNEVEN = {"people": (800, 200)}
SCENARIOS = {
    "no difference": {},
    "800 and 200 people": UNEVEN,
    "60 and 5 votes a person, personal tastes": {
        "people": (30, 300),
        "votes": (60, 5),
        "images": 60,
        "personal": 0.5,
    },
    "partly different images": {"images": 100, "sees": ((0, 0.7), (0.3, 1))},
    "the 200 tie far more": UNEVEN | {"threshold": (0.1, 1.5)},
    "the 800 tie far more": UNEVEN | {"threshold": (1.5, 0.1)},
    "four groups, ties differ": {
        "people": (400, 100, 50, 20),
        "images": 100,
        "threshold": (0.1, 1, 0.3, 2),
    },
    "30 distinct images, ties differ": {
        "people": (300, 100),
        "votes": 20,
        "images": 30,
        "spread": 1.2,
        "threshold": (0.1, 1.5),
        "habit": 0.5,
    },
    "the 200 are less consistent": UNEVEN | {"scale": (1, 0.6)},
    "the 200 vote at random": UNEVEN | {"scale": (1, 0)},
    "ties as SPECS's women and men": {"threshold": (0.336, 0.239)},
    "opposite taste": {"alike": -1},
    "opposite taste in the 200": UNEVEN | {"alike": -1},
    "tastes correlate 0.5": {"alike": 0.5},
    "tastes correlate 0.8": {"alike": 0.8},
    "tastes correlate 0.9, 70 images": {"alike": 0.9, "images": 70},
}


SIDEWALK, AID = "../shared/studies/sidewalk/ratings.csv", "mobility_aid"
FEW_AND_MANY, SPARSE = {"people": (70, 12)}, {"people": (200, 100), "images": 300, "each": 4}
SHIFT = {"level": (0, 0.7)}
RATED = {
    "no difference": {},
    "three groups, a third of the people in two": {"people": (30, 20, 10), "twice": 0.33},
    "30 people, all in both groups": {"people": (15, 15), "twice": 1},
    "4 ratings a person, 4 an image": SPARSE,
    "partly different images": {"sees": ((0, 0.7), (0.3, 1))},
    "12 noisy people and 70 steady ones": FEW_AND_MANY | {"noise": (0.6, 1.6), "habit": (0.4, 1.2)},
    "70 noisy people and 12 steady ones": FEW_AND_MANY | {"noise": (1.6, 0.6), "habit": (1.2, 0.4)},
    "a shift in level": SHIFT,
    "the shift, on 2 points": SHIFT | {"points": 2},
    "the shift, on 3 points": SHIFT | {"points": 3},
    "the shift, on 101 points": SHIFT | {"points": 101},
    "the shift, with 4 ratings a person": SHIFT | SPARSE,
    "the shift, with everyone in both groups": SHIFT | {"people": (15, 15), "twice": 1},
    "three times the shift, into the ceiling": {"level": (0, 2.1)},
    "twice the shift, on 4 images and 3 points": {"level": (0, 1.4), "images": 4, "points": 3},
    "one group's steps are 30% narrower": {"width": (1, 0.7)},
    "tastes correlate 0.9": {"alike": 0.9},
    "tastes correlate 0.5, with 4 ratings a person": SPARSE | {"alike": 0.5},
}


def welch_on_q(made: Panel) -> float:
    samples = []
    for group in range(made.group.max() + 1):
        own = made.group[made.person] == group
        images = max(made.left.max(), made.right.max()) + 1
        scores = q_scores(made.left[own], made.right[own], made.choice[own], images)
        samples.append(scores.score[scores.comparisons >= 4])
    return welch([sample for sample in samples if len(sample) >= 20]).p


def plain_correlation(made: Panel, seed: int) -> float:
    """Of the images' win rates in the first group and in the others."""
    image = np.concatenate([made.left, made.right])
    won, person = np.concatenate([1 - made.choice, made.choice - 1]), np.tile(made.person, 2)
    images, rng = image.max() + 1, np.random.default_rng(seed)

    def correlation(first: np.ndarray) -> float:
        cell = first[person] * images + image
        count, total = (np.bincount(cell, x, 2 * images).reshape(2, -1) for x in (None, won))
        both = count.all(axis=0)
        return np.corrcoef(total[:, both] / count[:, both])[0, 1]

    first = made.group == 0
    observed = correlation(first)
    reached = sum(correlation(rng.permutation(first)) <= observed for _ in range(SHUFFLES))
    return (reached + 1) / (SHUFFLES + 1)


def rates(studies: int) -> None:
    print("| groups | Welch on Q | plain correlation | taste | tie rate |\n|---|---|---|---|---|")
    for name, settings in SCENARIOS.items():
        p = []
        for seed in range(studies):
            made, how = panel(seed, **settings), {"shuffles": SHUFFLES, "seed": seed}
            ties = tie_rate_test(made.person, made.choice, made.group, **how)
            peers = welch_on_q(made), plain_correlation(made, seed)
            p.append((*peers, taste_test(*made, **how).p, ties.p))
        shares = (np.array(p) <= 0.05).mean(axis=0)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def coverage(studies: int) -> None:
    for alike in (0, 0.5, 0.8):
        sizes, differences = [], []
        for seed in range(studies):
            made = panel(seed, alike=alike)
            sizes.append(taste_size(Opinions.of(*made[:4]), made.group).correlation)
            shares = TieHabits(made.person, made.choice, made.group, None).means()
            differences.append(shares.difference(0, 1))
        for name, truth, found in (("correlation", alike, sizes), ("ties", 0, differences)):
            value, low, high = np.array([(each.value, each.low, each.high) for each in found]).T
            covered = np.mean((low <= truth) & (truth <= high))
            print(f"{name}: true {truth}, mean {np.nanmean(value):.3f}, covered {covered:.1%}")


def several_groups(studies: int) -> None:
    """Votes, where half of the people are in both groups and nothing differs."""
    cases = [voted_twice(seed, SHUFFLES) for seed in range(2 * studies)]
    found = [(case.effect("taste"), case.effect("tie_rate")) for case in cases]
    print(f"taste | tie rate: {_shares([[each.p for each in both] for both in found])}")
    differences = [ties.contrast()[1] for _, ties in found]
    print(f"ties covered: {np.mean([each.low <= 0 <= each.high for each in differences]):.1%}")


def tail(studies: int) -> None:
    """With 100 shuffles, every p under 0.0099 comes from the fitted tail."""
    p = []
    for seed in range(10 * studies):
        made, how = panel(seed, (80, 40), images=30), {"shuffles": 100, "seed": seed}
        ties = tie_rate_test(made.person, made.choice, made.group, **how)
        p.append((taste_test(*made, **how).p, ties.p))
    for level in (0.005, 0.001):
        print(f"true nulls under {level}, taste and ties: {(np.array(p) < level).mean(axis=0)}")


def family(studies: int) -> None:
    """Women tie more than men, as in SPECS, and no groups differ in taste."""
    people = streetpanel.sample_personas(1000).drop(
        columns=["participant", "synthetic", "gender", "country"], errors="ignore"
    )
    found = []
    for seed in range(studies):
        made = panel(seed, **SCENARIOS["ties as SPECS's women and men"])
        table = effect_table(responses(made, **people), settings=Settings(seed=seed))
        taste, ties = (
            table[table["test"] == test].set_index("by") for test in ("taste", "tie_rate")
        )
        # With one question and no countries, a grouping's own family is a single test.
        found.append(
            {
                "a false taste, groupings apart": (taste["p"] < 0.05).any(),
                "a false taste, groupings together": (taste["fdr"] < 0.05).any(),
                "the ties, gender alone": ties.at["gender", "p"] < 0.05,
                f"the ties, among {len(ties)} groupings": ties.at["gender", "fdr"] < 0.05,
            }
        )
    print(pd.DataFrame(found).mean().to_string(float_format="{:.1%}".format))


def rating_p(made: Raters, seed: int) -> list[float]:
    case = rated_case(made, Settings(shuffles=SHUFFLES, seed=seed))
    return [case.effect(test, sized=False).p for test in RATING_TESTS]


def _shares(p: list[list[float]]) -> str:
    tested = (each[~np.isnan(each)] for each in np.array(p).T)
    return " | ".join(f"{np.mean(each <= 0.05):.1%}" if len(each) else "" for each in tested)


def rating_rates(studies: int) -> None:
    print("| groups | level | taste | scale use |\n|---|---|---|---|")
    for name, settings in RATED.items():
        p = [rating_p(raters(seed, **settings), seed) for seed in range(studies)]
        print(f"| {name} | {_shares(p)} |", flush=True)


def rating_coverage(studies: int) -> None:
    """The truth is the figure of many people who rate all of the same images."""
    planted = {"level": (0, 0.5), "alike": 0.7, "width": (1, 0.8), "scenery": 0}
    designs = {
        "40 and 40 people": {},
        "70 and 12": {"people": (70, 12)},
        "a third in both groups": {"twice": 0.33},
        "20 people, all in both": {"people": (10, 10), "twice": 1},
        "4 ratings a person, 4 an image": {"people": (150, 150), "each": 4, "images": 300},
    }

    def sizes(made: Raters) -> list[Estimate]:
        case = rated_case(made, Settings(shuffles=19))
        level, taste, use = map(case.effect, RATING_TESTS)
        difference = level.contrast()[1]
        return [
            difference,
            level.standardised(difference),
            taste.correlation,
            taste.gap,
            use.contrast()[1],
        ]

    print(
        "| design | level | standardised | taste correlation | taste gap | scale use |\n|"
        + "---|" * 6
    )
    for name, design in designs.items():
        images = design.get("images", 40)
        whole = (
            raters(seed, (40_000 // images,) * 2, images=images, **planted)
            for seed in range(10_000, 10_030)
        )
        truth = np.mean([[each.value for each in sizes(made)] for made in whole], axis=0)
        found = [sizes(raters(seed, **planted, **design)) for seed in range(studies)]
        low, high = np.array([[(each.low, each.high) for each in own] for own in found]).T
        covered = ((low <= truth[:, None]) & (truth[:, None] <= high)).sum(axis=1)
        shares = covered / np.isfinite(low).sum(axis=1)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def sidewalk(studies: int) -> None:
    """Li et al.'s ratings as they are, and then with the aids shuffled in three ways."""
    source = streetpanel.read_votes(SIDEWALK, by=AID)
    print(
        effect_table(source, AID)[
            ["test", "p", "contrast", "difference", "correlation"]
        ].to_string()
    )
    case = Cases(source, Settings())[Key((AID,), "All", "passable")]
    owner, aid = case.owner, case.group
    sets = [aid[owner == person] for person in range(owner.max() + 1)]

    def one_each(rng: np.random.Generator) -> np.ndarray:
        return rng.permutation([rng.choice(own) for own in sets])[owner]

    def whole_sets(rng: np.random.Generator) -> np.ndarray:
        dealt, sizes = list(sets), np.bincount(owner)
        for alike in (np.flatnonzero(sizes == size) for size in np.unique(sizes)):
            for person, other in zip(alike, rng.permutation(alike), strict=True):
                dealt[person] = rng.permutation(sets[other])
        return np.concatenate(dealt)

    ways = {
        "one aid a person, between people": one_each,
        "whole sets of aids, between people with as many": whole_sets,
        "each person's block for an aid, between all blocks": lambda rng: rng.permutation(aid),
    }
    print("| aids shuffled | level | taste | scale use |\n|---|---|---|---|")
    for name, dealt in ways.items():
        p = []
        for seed in range(2 * studies):
            key = owner * len(case.names) + dealt(np.random.default_rng(seed))
            units, unit = np.unique(key, return_inverse=True)
            ratings = replace(case.answers, person=unit[case.answers.person])
            p.append(rating_p(Raters(ratings, *np.divmod(units, len(case.names))[::-1]), seed))
        print(f"| {name} | {_shares(p)} |", flush=True)


def rating_speed(_: int) -> None:
    sizes = {
        "as sidewalk": {"people": (35,) * 4, "images": 52, "twice": 0.3},
        "ten times the people": {"people": (350,) * 4, "images": 52, "twice": 0.3},
        "sparse": {"people": (1000,) * 4, "images": 4000, "each": 20},
    }
    for name, size in sizes.items():
        source = rated(raters(0, level=(0, 0.2, 0.4, 0.6), alike=0.9, width=(1, 1, 1, 0.7), **size))
        start = time.process_time()
        subgroup_table(source, "aid")
        print(
            f"{name}: {len(source.ratings):,} ratings, {time.process_time() - start:.1f} s of CPU"
        )


def speed(_: int) -> None:
    people = streetpanel.sample_personas(1000).drop(
        columns=["participant", "synthetic"], errors="ignore"
    )

    def survey(seed: int) -> object:
        each = [responses(panel(seed + at), **people) for at in range(10)]
        votes = [one.votes.assign(question=f"question {at}") for at, one in enumerate(each)]
        return replace(each[0], votes=pd.concat(votes, ignore_index=True))

    human, synthetic = survey(0), survey(10)
    for job, sources in ((subgroup_table, [human]), (compare_effects, [human, synthetic])):
        start = time.process_time()
        rows = len(job(*sources))
        print(f"{job.__name__}: {rows:,} rows in {time.process_time() - start:.1f} s of CPU")


def large(_: int) -> None:
    source = responses(panel(0, (40_000, 40_000), images=110_000))
    start = time.process_time()
    subgroup_table(source, "gender")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(source.votes):,} votes: {time.process_time() - start:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (large, speed, rates, coverage, several_groups, tail, family)
    }
    parts |= {
        part.__name__: part for part in (rating_speed, rating_rates, rating_coverage, sidewalk)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--studies", type=int, default=500)
    arguments = parser.parse_args()
    for chosen in arguments.parts or parts:
        parts[chosen](arguments.studies)
