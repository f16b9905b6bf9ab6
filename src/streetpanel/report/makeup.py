"""Who is on the panel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetpanel.evaluation.habits import NOT_GIVEN, groups_of
from streetpanel.personas import TRAITS
from streetpanel.personas.labels import SCALES

ATTRIBUTES = {
    "country": "Country",
    "gender": "Gender",
    "age_group": "Age",
    "income_group": "Household income",
    "education_group": "Education",
    "race_ethnicity": "Race or ethnicity",
}
LADDERS = SCALES["income_group"] + SCALES["education_group"]
MAX_GROUPS = 12


@dataclass(frozen=True)
class Trait:
    name: str
    mean: float
    heights: list[float]
    """Of the bars for 1, 1.5 ... 5, on one scale for all traits whose top is 1."""


def grouping(participants: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each attribute that anyone has, with each participant's group. Rare groups are pooled."""
    for attribute in ATTRIBUTES:
        groups = groups_of(participants, attribute)
        sizes = groups.value_counts()
        if len(sizes) > MAX_GROUPS:
            rare = sizes.index[MAX_GROUPS - 1 :].difference([NOT_GIVEN])
            groups = groups.mask(groups.isin(rare), f"other ({len(rare)} smaller groups)")
        if not groups.empty:
            yield attribute, groups


def in_order(groups: Iterable[str]) -> list[str]:
    def place(group: str) -> tuple[bool, int, str]:
        rung = LADDERS.index(group) if group in LADDERS else len(LADDERS)
        return group == NOT_GIVEN, rung, group

    return sorted(groups, key=place)


def attribute_shares(participants: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Heading to group to its share of the panel."""
    return {
        ATTRIBUTES[attribute]: groups.value_counts(normalize=True)[
            in_order(groups.unique())
        ].to_dict()
        for attribute, groups in grouping(participants)
    }


def trait_histograms(participants: pd.DataFrame) -> list[Trait]:
    scores = {
        trait: participants[trait].dropna().to_numpy(float)
        for trait in TRAITS
        if trait in participants and participants[trait].notna().any()
    }
    edges = np.arange(0.75, 5.5, 0.5)
    shares = {trait: np.histogram(each, edges)[0] / len(each) for trait, each in scores.items()}
    tallest = max((each.max() for each in shares.values()), default=0) or 1
    return [Trait(t, float(scores[t].mean()), (shares[t] / tallest).tolist()) for t in scores]
