"""How like the real SPECS respondents the sampled personas are, and how fast they are drawn.

Also how closely personas and weighted respondents match invented censuses.

Usage: python -m benchmarks.personas SPECS_FOLDER [--census]
"""

import argparse
import logging
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler

from streetpanel import read_votes, sample_personas
from streetpanel.datasets.respondents import read_respondents
from streetpanel.personas import Persona, Population, personas_table, sample
from streetpanel.personas.population import fitted_population
from streetpanel.specs_survey import ATTRIBUTES, DEMOGRAPHICS, NUMERIC, TRAITS
from tests.personas.censuses import AGES, CENSUSES, SCHOOLING, crossed, largest_gap, margin

PERSONAS = 20_000
CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "boosted trees": HistGradientBoostingClassifier(early_stopping=False, random_state=0),
}


def attributes(people: Sequence[Persona]) -> pd.DataFrame:
    return personas_table(people)[list(ATTRIBUTES)]


def largest_share_gap(real: pd.DataFrame, drawn: pd.DataFrame) -> float:
    """The largest difference, over every country, attribute and value, in share of people."""

    def shares(table: pd.DataFrame) -> pd.Series:
        long = table.astype(str).melt("country")
        return long.groupby(["country", "variable"])["value"].value_counts(normalize=True)

    return shares(real).sub(shares(drawn), fill_value=0).abs().max()


def largest_two_way_gap(real: pd.DataFrame, drawn: pd.DataFrame) -> float:
    """The same for every pair of values of two attributes."""
    dummies = pd.get_dummies(pd.concat([real, drawn], ignore_index=True).astype(str), dtype=float)
    gaps = []
    for country in real["country"].unique():
        rows = dummies[dummies[f"country_{country}"] == 1]
        ours, theirs = rows[rows.index < len(real)], rows[rows.index >= len(real)]
        gaps.append((ours.T @ ours / len(ours) - theirs.T @ theirs / len(theirs)).abs())
    return np.max(gaps)


def largest_correlation_gap(
    real: pd.DataFrame, drawn: pd.DataFrame, columns: Sequence[str] = TRAITS
) -> float:
    return (real[list(columns)].corr() - drawn[list(columns)].corr()).abs().max(axis=None)


def on_scales(table: pd.DataFrame) -> pd.DataFrame:
    """The traits and, as numbers, the demographics that have an order."""
    scales = {
        "gender": ["female", "male"],
        "age_group": ["21-29", "30-39", "40-49", "Above 50"],
        "years_in_country": ["Less than 1 year", "1-3 years", "3-5 years", "Above 5 years"],
        "income_group": ["bottom", "middle", "upper"],
        "education_group": [
            "primary_secondary",
            "college_vocational_diploma",
            "undergraduate",
            "postgraduate",
        ],
    }
    ranks = {
        name: table[name].map({value: at for at, value in enumerate(scale)})
        for name, scale in scales.items()
    }
    return table[list(NUMERIC)].assign(**ranks).astype(float)


def auc(real: pd.DataFrame, drawn: pd.DataFrame, classifier: str) -> float:
    """Five-fold AUC for telling the real people from as many personas."""
    both = pd.concat([real, drawn.head(len(real))], ignore_index=True)
    ranks = on_scales(both)
    features = np.column_stack([pd.get_dummies(both.astype(str)), ranks.fillna(ranks.mean())])
    is_real = np.arange(len(both)) < len(real)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    features = StandardScaler().fit_transform(features.astype(float))
    model = CLASSIFIERS[classifier]
    return cross_val_score(model, features, is_real, cv=folds, scoring="roc_auc").mean()


def independent_within_countries(population: Population) -> Population:
    strata = [
        stratum.model_copy(update={"correlations": np.eye(len(stratum.tables)).tolist()})
        for stratum in population.strata
    ]
    return population.model_copy(update={"strata": strata})


def independent(real: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.choice(real[name].to_numpy(), n) for name in real})


def share_found_in(table: pd.DataFrame, other: pd.DataFrame, columns: Sequence[str]) -> float:
    rows, others = (pd.MultiIndex.from_frame(t[list(columns)]) for t in (table, other))
    return rows.isin(others).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", help="a folder with the SPECS data set")
    parser.add_argument("--census", action="store_true", help="measure censuses instead")
    arguments = parser.parse_args()
    respondents = read_respondents(arguments.specs).people
    if arguments.census:
        logging.getLogger("streetpanel").setLevel(logging.ERROR)
        census_margins()
        census_dependence(attributes(respondents))
        census_weights(arguments.specs)
        return
    real, population = attributes(respondents), Population.specs()
    drawn = attributes(sample(population, PERSONAS, seed=0))
    samplers = {
        "streetpanel": drawn,
        "independent within a country": attributes(
            sample(independent_within_countries(population), PERSONAS, seed=0)
        ),
        "all independent": independent(real, PERSONAS, seed=0),
    }
    print(pd.DataFrame({name: fidelity(real, t) for name, t in samplers.items()}).round(3))

    halves = train_test_split(respondents, test_size=0.5, stratify=real["country"], random_state=0)
    print("\nFitted on one half and judged against the other (mean of both directions)")
    print(sum(held_out(*pair) for pair in (halves, halves[::-1])).div(2).round(3))

    for label, columns in (("every attribute", ATTRIBUTES), ("demographics", DEMOGRAPHICS)):
        share = share_found_in(drawn, real, columns)
        print(f"Personas equal to some respondent in {label}: {share:.3%}")
    quotas = {
        "gender": {"female": 0.6},
        "age_group": {"21-29": 0.5},
        "income_group": {"upper": 0.1},
    }
    sample(population, 10, seed=0, quotas=quotas)
    for n, asked in ((1000, None), (1000, quotas), (200_000, None)):
        start = time.process_time()
        sample(population, n, seed=0, quotas=asked)
        print(f"{n:,} personas, {len(asked or ())} quotas: {time.process_time() - start:.2f} s CPU")


def fidelity(real: pd.DataFrame, drawn: pd.DataFrame) -> dict[str, float]:
    countries = zip(real.groupby("country"), drawn.groupby("country"), strict=True)
    ranks = on_scales(real), on_scales(drawn)
    return {
        "largest gap, share in a country": largest_share_gap(real, drawn),
        "largest gap, two-way share in a country": largest_two_way_gap(real, drawn),
        "largest gap, trait correlation": largest_correlation_gap(real, drawn),
        "  within a country": max(largest_correlation_gap(a, b) for (_, a), (_, b) in countries),
        "  with ordered demographics too": largest_correlation_gap(*ranks, columns=list(ranks[0])),
        **{f"AUC, {name}": mean_auc(real, drawn, name) for name in CLASSIFIERS},
    }


def mean_auc(real: pd.DataFrame, drawn: pd.DataFrame, classifier: str, panels: int = 3) -> float:
    return np.mean([auc(real, drawn[at * len(real) :], classifier) for at in range(panels)])


def held_out(seen: Sequence[Persona], unseen: Sequence[Persona]) -> pd.DataFrame:
    judges, population = attributes(unseen), fitted_population(seen)
    rivals = {
        "streetpanel": attributes(sample(population, PERSONAS, seed=0)),
        "independent within a country": attributes(
            sample(independent_within_countries(population), PERSONAS, seed=0)
        ),
        # What a sampler that knew the fitted half perfectly would give.
        "the fitted half, resampled": attributes(seen).sample(
            PERSONAS, replace=True, random_state=0
        ),
    }
    return pd.DataFrame(
        {
            name: {
                **{f"AUC, {c}": mean_auc(judges, table, c) for c in CLASSIFIERS},
                "% equal to an unseen person in demographics": 100
                * share_found_in(table, judges, DEMOGRAPHICS),
                "% equal to a seen person in demographics": 100
                * share_found_in(table, attributes(seen), DEMOGRAPHICS),
            }
            for name, table in rivals.items()
        }
    )


def census_margins() -> None:
    print("Largest gap in a category or cell, in points, over three seeds")
    for name, tables in CENSUSES.items():
        gaps = {
            n: max(largest_gap(sample_personas(n, seed=s, census=tables), tables) for s in range(3))
            for n in (200, PERSONAS)
        }
        print(f"  {name}: " + ", ".join(f"{100 * gap:.2f} of {n:,}" for n, gap in gaps.items()))
    for n, where in ((1000, None), (1000, {"age": "85.."}), (PERSONAS, None), (200_000, None)):
        start = time.process_time()
        sample_personas(n, census=CENSUSES["overlapping tables"], where=where)
        print(f"{n:,} personas, where {where}: {time.process_time() - start:.2f} s CPU")


def census_dependence(real: pd.DataFrame) -> None:
    """Kenyans in other categories, against the respondents' correlations within countries."""
    people = sample_personas(
        PERSONAS, census=[margin("country", {"Kenya": 1}), *CENSUSES["margins"]]
    )
    scales = {
        "age_group": ("age", AGES),
        "education_group": ("education", SCHOOLING),
        "income_group": ("income", [*CENSUSES["margins"][3]["income"]]),
    }
    drawn = on_scales(people)
    for ours, (name, order) in scales.items():
        drawn[ours] = people[name].map({label: at for at, label in enumerate(order)})
    rng = np.random.default_rng(0)
    control = drawn.assign(**{name: rng.permutation(drawn[name]) for name in ("gender", *scales)})
    within = sum(on_scales(own).corr() for _, own in real.groupby("country")) / 5
    table = pd.DataFrame(
        {
            name: r.loc[["gender", *scales]].stack()
            for name, r in {
                "SPECS": within,
                "census": drawn.corr(),
                "control": control.corr(),
            }.items()
        }
    )
    table = table[table["SPECS"] < 0.999].drop_duplicates("SPECS")
    print(f"\nThe strongest of {len(table)} correlations of the census's attributes")
    print(table.sort_values("SPECS", key=abs, ascending=False).head(8).round(2))
    print("Largest gap:", table.sub(table["SPECS"], axis=0).abs().max().round(3).to_dict())


def census_weights(specs: str) -> None:
    tables = [
        crossed(0, age_group=["21-29", "30-39", "40-49", "Above 50"], gender=["female", "male"]),
        margin(
            "country", {"Chile": 19, "Netherlands": 18, "Nigeria": 30, "Singapore": 6, "USA": 27}
        ),
    ]
    source = read_votes(specs)
    start = time.process_time()
    weights = read_votes(source, census=tables).weights.to_numpy()
    seconds = time.process_time() - start
    people, plain = source.participants, pd.Series(1.0, source.participants.index)
    for table in tables * 200:
        names = [*table.columns[:-1]]
        target = people.merge(table, "left", names)["count"] / table["count"].sum()
        plain *= target * len(people) / plain.groupby([people[n] for n in names]).transform("sum")
    weighted = people.assign(share=weights / len(people))
    gap = max(
        (
            weighted.groupby([*t.columns[:-1]])["share"].sum()
            - t.set_index([*t.columns[:-1]])["count"] / t["count"].sum()
        )
        .abs()
        .max()
        for t in tables
    )
    print(
        f"\nSPECS's respondents, raked in {seconds:.2f} s CPU: largest gap in a share {gap:.1e}, "
        f"and from a plain loop's weights {np.abs(weights - plain).max():.1e}"
    )


if __name__ == "__main__":
    pd.set_option("display.width", 140, "display.max_columns", None)
    main()
