"""Whom a human pilot's plan is for, and which of its answers are theirs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError, all_of
from streetpanel.evaluation.pilot.people import matching
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.evaluation.subgroups.groupings import NESTED, Groupings
from streetpanel.messages import held_warnings, warn
from streetpanel.personas import PanelSettings, Persona, personas_table
from streetpanel.personas.categories import is_no_answer
from streetpanel.personas.selection import nobody_matches
from streetpanel.scoring.arrays import Flags, Floats
from streetpanel.specs_survey import ATTRIBUTES
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded, named, nesting
from streetpanel.workflows.as_fitted import fitted_people
from streetpanel.workflows.personas import build_panel, census_of

_NOT_ATTRIBUTES = ["seconds", "failed_checks", "finished", "excluded", "excluded_for"]
_MOST_QUOTAS = 20
_OPTIONS = {"where": "--where", "quotas": "--quota", "census": "--census"}


@dataclass(frozen=True)
class People:
    table: pd.DataFrame
    """Whom to draw participants from. Someone who answered in two roles has two rows."""
    keys: list[str] = field(default_factory=list)
    """The columns that tie a row to its answers. None do for people from the population."""
    who: Mapping[str, list[str]] = field(default_factory=dict)
    """By attribute, the values that --where names."""

    @property
    def attributes(self) -> pd.DataFrame:
        """Each twice if they are few, so that half of them can have an effect planted."""
        own = self.table.drop(columns="participant", errors="ignore")
        return own.loc[own.index.repeat(2 if self.who else 1)].reset_index(drop=True)

    def answers(self, given: pd.DataFrame, rows: Flags | slice = slice(None)) -> pd.DataFrame:
        """Those that these rows gave."""
        return given.merge(self.table[rows][self.keys], on=self.keys)

    def in_roles(self, given: pd.DataFrame) -> pd.DataFrame:
        """With a participant for each role, since a new one will answer in only one."""
        if not self.keys[1:]:
            return given
        return given.assign(participant=given.groupby(self.keys, dropna=False).ngroup())


def people_of(pilot: Responses, study: Study, settings: PilotSettings) -> People:
    """The pilot's own, if anything is known of them."""
    population = study.population
    asked = [*population.where, *population.quotas, *(study.plant.where if study.plant else ())]
    own = _own(pilot, [*asked, *(part for by in settings.by for part in nesting(by))])
    has_attributes = own.table.drop(columns="participant").notna().any(axis=None)
    by = {folded(each) for each in settings.by}
    others = population.model_copy(update={"where": {}, "quotas": {}}) != PanelSettings()
    of_specs = {*map(folded, ATTRIBUTES)}
    if unplanned := [name for name in population.quotas if {folded(name)} != by]:
        if folded(unplanned[0]) not in of_specs and not others:
            raise StreetpanelError(
                f"A --quota on the people of {pilot.name} goes with --by {unplanned[0]}, and no "
                "other. Each group then meets the goal."
            )
    elif has_attributes and not others:
        try:
            return _among(own, population)
        except StreetpanelError:
            if not of_specs.issuperset(map(folded, population.where)):
                raise
    if population != PanelSettings():
        given = [option for key, option in _OPTIONS.items() if getattr(population, key)]
        warn(
            f"The people to be recruited follow {all_of(given) if given else 'the population'}. "
            f"All of the answers in {pilot.name} are still used, but no attributes of those who "
            "gave them."
        )
    return People(personas_table(pool_of(study)))


def pool_of(study: Study) -> list[Persona]:
    """Enough people to show the population's shares, unless the study fixes who they are."""
    size = study.participants if study.population.quotas else None
    return build_panel(study.population, size, study.seed, fitted_people(study))


def census_shares(population: PanelSettings) -> dict[str, dict[str, float]]:
    """By attribute of a census that a survey can ask for, each answer's share."""
    with held_warnings() as said_when_sampling:
        margins = census_of(population).margins
        said_when_sampling.clear()
    answers = {
        name: {label: share for label, share in shares.items() if not is_no_answer(label)}
        for name, shares in margins.items()
    }
    return {name: shares for name, shares in answers.items() if len(shares) > 1}


def _own(pilot: Responses, asked: list[str]) -> People:
    """An attribute that varies within a person counts if it is asked for, or seldom varies."""
    table = pilot.participants.drop(columns=_NOT_ATTRIBUTES, errors="ignore")
    answers, keys = pd.concat([pilot.votes, pilot.ratings]), ["participant"]
    for name in (each for each in pilot.attribute_names() if each in answers):
        roles = len(answers[["participant", name]].drop_duplicates())
        if folded(name) in map(folded, asked) or roles <= 2 * answers["participant"].nunique():
            keys.append(name)
    if keys[1:]:
        roles = answers[keys].drop_duplicates().sort_values(keys)
        table = roles.merge(table.drop(columns=keys[1:], errors="ignore"), how="left")
    return People(table.reset_index(drop=True), keys)


def _among(people: People, population: PanelSettings) -> People:
    if not population.where:
        return people
    chosen, selection = matching(people.table.drop(columns="participant"), population.where)
    if not chosen.any():
        raise nobody_matches(population.where)
    who = {name: sorted(map(str, values)) for name, values in selection.items()}
    return People(people.table[chosen].reset_index(drop=True), people.keys, who)


def groups_to_recruit(
    people: People, study: Study, settings: PilotSettings
) -> tuple[str, pd.Categorical, Floats | None] | None:
    """The --by whose groups must each meet the goal, each row's group, and any shares given.

    Not for goals that are about people as they come: coverage, and an effect planted in some.
    """
    is_for_each = not (study.questions_for("votes") or study.plant)
    is_for_each &= not settings.goal.keys() & {"coverage", "power"}
    is_for_each |= settings.is_for_means or bool(study.population.quotas)
    if not (people.keys and len(settings.by) == 1 and is_for_each):
        return None
    groupings = Groupings(people.table.drop(columns="participant"))
    (grouping,) = groupings.chosen(settings.by)
    by, groups = NESTED.join(grouping), groupings.groups(grouping)
    if not (count := len(groups.categories)) or count > _MOST_QUOTAS:
        raise StreetpanelError(
            f"A pilot plans for up to {_MOST_QUOTAS} groups, and {by} makes {count}. Name some "
            "with --where, or add a column that merges them."
        )
    if not (quota := next(iter(study.population.quotas.values()), None)):
        return by, groups, None
    sizes = {named(name, groups.categories, by): size for name, size in quota.items() if size > 0}
    shares = np.array(list(sizes.values()))
    return by, groups.set_categories(list(sizes)), shares / shares.sum()
