"""Invented censuses, each a list of tables."""

import numpy as np
import pandas as pd


def margin(name, counts):
    return pd.DataFrame({name: [*counts], "count": [*counts.values()]})


def crossed(seed, **categories):
    """Uneven cells, so that no table follows from its margins."""
    index = pd.MultiIndex.from_product(categories.values(), names=[*categories])
    counts = np.random.default_rng(seed).lognormal(8, 0.7, len(index)).round()
    return index.to_frame(index=False).assign(count=counts)


AGES = ["18-24", "25-34", "35-49", "50-64", "65-84", "85 years and over"]
SCHOOLING = ["none", "primary", "secondary", "tertiary"]
SEXES = ["Frau", "Mann"]
CENSUSES = {
    "margins": [
        margin("age", dict(zip(AGES, (11, 17, 24, 26, 19, 3), strict=True))),
        margin("gender", {"female": 52, "male": 48}),
        margin("education", dict(zip(SCHOOLING, (3, 20, 45, 32), strict=True))),
        margin("income", {"under 20k": 30, "20k-50k": 45, "over 50k": 25}),
    ],
    "a joint table": [crossed(0, age=AGES, Geschlecht=SEXES, education=SCHOOLING)],
    "overlapping tables": [
        (whole := crossed(1, age=AGES, sex=SEXES, education=SCHOOLING, district=[*"ABCDEFGH"]))
        .groupby(["age", "sex"], as_index=False)["count"]
        .sum(),
        *(
            whole.groupby(names, as_index=False)["count"].sum()
            for names in (["sex", "education"], ["education", "district"], ["district", "age"])
        ),
    ],
    "Kenya and Chile": [
        crossed(2, country=["Kenya", "Chile"], age=AGES),
        margin("residence", {"urban": 31, "rural": 69}),
    ],
    "odd categories": [
        margin("age", {str(year): 100 - year for year in range(18, 100)}),
        margin("gender", {"Women": 70, "Men": 27, "Another gender": 3}),
        margin("education", {"KCPE": 5, "KCSE": 4, "Not stated": 1}),
        margin("tract", {f"T{number}": 1 + number % 7 for number in range(500)}),
    ],
}


def largest_gap(people, tables):
    """In the share of any category or cell."""
    gaps = []
    for table in tables:
        names = [*table.columns[:-1]]
        for own in (names, *([name] for name in names)):
            target = table.groupby(own)["count"].sum() / table["count"].sum()
            found = people.groupby(own).size() / len(people)
            gaps.append(target.sub(found, fill_value=0).abs().max())
    return max(gaps)
