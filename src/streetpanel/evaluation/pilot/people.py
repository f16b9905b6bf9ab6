"""The groups among a design's people: to cover, to recruit, or to plant an effect in."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.pilot.beliefs import Belief
from streetpanel.evaluation.subgroups.groupings import NESTED, Groupings
from streetpanel.personas.selection import Allowed, Where, resolve
from streetpanel.scoring.arrays import Flags, Floats
from streetpanel.survey_engine.study import Plant

_USUAL_TASTE_R, _USUAL_TIE_FACTOR = 0.5, 2.0

_MOST_GROUPS_UNASKED = 12

_MOST_UNEQUAL = 4  # between two quotas


class Planted(NamedTuple):
    who: str
    among_people: Flags
    taste_r: float
    tie_factor: float


class Quotas(NamedTuple):
    """Groups of people that are each recruited until they meet the goal."""

    by: str
    beliefs: Mapping[str, Mapping[str, Belief]]
    """By group and question."""
    shares: Floats | None = None
    """By group, if the user set them."""

    def shares_for(self, rated: Mapping[str, int], images: int, is_for_means: bool) -> Floats:
        """More of those whose answers vary more, so that all meet the goal together.

        `rated` has, by question, how many of the `images` a person rates.
        """

        def need(belief: Belief, each: int) -> float:
            if not belief.raters:
                return 1
            image, person, noise = belief.rating_variances
            unseen = 1 - each / images
            if is_for_means:
                return float(person + (noise + unseen * image) / each)
            return float((noise + unseen * person) / image)

        if self.shares is not None:
            return self.shares
        by_question = [
            [need(own[q], each) for q, each in rated.items()] for own in self.beliefs.values()
        ]
        needs = np.max(by_question, axis=1, initial=1e-12)
        needs = needs.clip(needs.max() / _MOST_UNEQUAL)
        return np.asarray(needs / needs.sum())


def groups_by(people: pd.DataFrame, by: tuple[str, ...]) -> dict[str, pd.Categorical]:
    """Those that `subgroups` would test, or else any attribute with a few values."""
    groupings = Groupings(people.drop(columns="participant", errors="ignore"))
    if not (chosen := groupings.chosen(by)):
        values = groupings.people.nunique()
        chosen = [(name,) for name, count in values.items() if 1 < count <= _MOST_GROUPS_UNASKED]
    return {NESTED.join(each): groupings.groups(each) for each in chosen}


def matching(people: pd.DataFrame, where: Where) -> tuple[Flags, Allowed]:
    """Who meets the conditions, and the values that those mean."""
    cells = people.astype(object).where(people.notna(), None).dropna(axis=1, how="all")
    selection = resolve(where, {str(name): own.tolist() for name, own in cells.items()})
    return np.all([cells[name].isin(own) for name, own in selection.items()], axis=0), selection


def planted_in(people: pd.DataFrame, plant: Plant | None) -> Planted:
    if plant is None:
        half = np.arange(len(people)) % 2 == 1
        return Planted("half of the participants", half, _USUAL_TASTE_R, _USUAL_TIE_FACTOR)
    chosen = matching(people, plant.where)[0]
    who = " and ".join(
        f"{name}={','.join(map(str, wanted)) if isinstance(wanted, list) else wanted}"
        for name, wanted in plant.where.items()
    )
    if chosen.all() or not chosen.any():
        raise StreetpanelError(
            f"{'Everyone' if chosen.any() else 'Nobody'} has {who}, so there are no two groups to "
            "compare. Plant the effect in some of the participants."
        )
    return Planted(f"those with {who}", chosen, plant.taste_r, plant.tie_factor)
