"""Which groupings are analysed, and each participant's group in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from streetpanel.core.answers import is_answered_for
from streetpanel.core.ballots import codes
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.scoring.arrays import Ints
from streetpanel.specs_survey import DECLINED, LABELS, TRAITS
from streetpanel.text import folded, nesting, several

Grouping = tuple[str, ...]
"""Attributes. More than one make a nesting."""
By = str | Sequence[str] | None
"""One grouping, several, or None for the usual ones."""

NESTED = " x "
MIN_PEOPLE = 5
"""A smaller group takes no part in the tests that shuffle."""

_GENDER, _AGE, _INCOME = "gender", "age_group", "income_group"
PAPER: tuple[Grouping, ...] = (
    *((name,) for name in (_GENDER, _AGE, _INCOME, "education_group", "race_ethnicity")),
    (_GENDER, _AGE),
    (_GENDER, _INCOME),
    (_AGE, _INCOME),
    (_GENDER, _AGE, _INCOME),
    *((trait,) for trait in TRAITS),
    ("country",),
)
"""The usual groupings: those of Quintana et al. (2025)."""
_OTHER_NAMES = {
    "sex": _GENDER,
    "age": _AGE,
    "income": _INCOME,
    "ahi_3_remapped": _INCOME,
    "ahi": "income_bracket",
    "education_level_remapped": "education_group",
    "education_level": "education",
    "ethnicity": "race_ethnicity",
    "race": "race_ethnicity",
    "city_living": "city",
    "city_living_length": "years_in_country",
    "num_household": "household_size",
    **{f"{trait}_q3_q1": trait for trait in TRAITS},
}
_NO_ANSWER = ("", DECLINED, "Prefer not to say")
_EXCLUDED = {
    "education": ("Less than Secondary/High school", "Other"),
    "education_group": ("other",),
    "race_ethnicity": ("A race/ethnicity not listed here",),
}
_MOST_NUMBERS_AS_GROUPS = 7
_MOST_GROUPS = 100
_MOST_GROUPS_UNASKED = 12
# Strict enough that unrelated attributes are seldom named among hundreds of rows.
_ASSOCIATED = 0.005


class Key(NamedTuple):
    grouping: Grouping
    country: str
    question: str

    def cells(self) -> dict[str, str]:
        by = NESTED.join(self.grouping)
        return {"by": by, "country": self.country, "question": self.question}


def keys(
    groupings: Sequence[Grouping], countries: Sequence[str], questions: Sequence[str]
) -> Iterator[Key]:
    for grouping in groupings:
        for country in [ALL] if "country" in grouping else [ALL, *countries]:
            yield from (Key(grouping, country, question) for question in questions)


class Units(NamedTuple):
    """A unit is a person in one group. Unless an attribute varies within people, it is a person."""

    groups: pd.Categorical
    person: Ints
    of_answer: Ints
    """By the source's votes, and then its ratings."""


class Groupings:
    """What the attributes of some people, and any published tables of groups, allow."""

    def __init__(self, people: pd.DataFrame, source: Responses | None = None) -> None:
        """`people` has a column for each attribute. `source` adds its answers and tables."""
        self.people, self._source = people.dropna(axis=1, how="all"), source or Responses(name="")
        tables = self._source.published["by"].unique()
        self.published = {frozenset(by.split(NESTED)): by for by in tables if by != ALL}
        """The tables' own name for a grouping, whatever the order of its attributes."""
        self._answers = self._source.votes, self._source.ratings
        self._varying = [
            name
            for name in self._source.attribute_names()
            if any(name in answers and answers[name].count() for answers in self._answers)
        ]
        of_tables = sorted(set().union(*self.published))
        self.attributes = list(dict.fromkeys([*self.people, *self._varying, *of_tables]))
        self._groups: dict[Grouping, pd.Categorical] = {}
        self._units: dict[Grouping, Units] = {}

    @classmethod
    def of(cls, source: Responses) -> Groupings:
        """Of those who answered, sorted by id, so that the order of rows cannot reach a shuffle."""
        ids = [answers["participant"] for answers in (source.votes, source.ratings) if len(answers)]
        answered = pd.Index(pd.concat(ids).unique() if ids else [], dtype="str").sort_values()
        return cls(source.participants.set_index("participant").reindex(answered), source)

    def chosen(self, by: By, *, nested: bool = True) -> list[Grouping]:
        """Those named, or else the usual ones that the data has, with or without nestings."""
        if by:
            return list(dict.fromkeys(parse(each, self.attributes) for each in several(by)))
        return [each for each in PAPER if (nested or len(each) == 1) and self._varies(each)]

    def by_default(self) -> list[Grouping]:
        """The usual ones. Without any, whichever attributes make a few groups."""
        return self.chosen(None) or self.few_valued()

    def few_valued(self) -> list[Grouping]:
        """So not ids, nor measurements, nor the details of an answer."""
        found: list[Grouping] = []
        for name in self.attributes:
            tables = (self.people, *self._answers)
            values = max((table[name].nunique() for table in tables if name in table), default=0)
            if not 2 <= values <= _MOST_GROUPS_UNASKED:
                continue
            if not all(is_answered_for(t[name], t) for t in self._answers if name in t):
                continue
            if np.sum(self.units((name,)).groups.value_counts() >= MIN_PEOPLE) >= 2:
                found.append((name,))
        return found

    def varies_within(self, grouping: Grouping) -> bool:
        """Whether a person may be in several of its groups."""
        return not set(grouping).isdisjoint(self._varying)

    def units(self, grouping: Grouping) -> Units:
        if grouping not in self._units:
            self._units[grouping] = self._units_of(grouping)
        return self._units[grouping]

    def _units_of(self, grouping: Grouping) -> Units:
        if not (self.varies_within(grouping) and set(grouping) <= {*self.people, *self._varying}):
            groups = self.groups(() if self.varies_within(grouping) else grouping)
            return Units(groups, np.arange(len(self.people)), self._person)
        source, person = self._source, self._person
        own = {
            name: pd.concat([source.attribute(name, each).astype(object) for each in self._answers])
            for name in grouping
        }
        given = pd.DataFrame({name: column.to_numpy() for name, column in own.items()})
        # Each person counts once for each value, in quartiles and in the limit on groups.
        kind = given.groupby([person, *grouping], dropna=False).ngroup()
        _, first, kind = np.unique(kind, return_index=True, return_inverse=True)
        kinds = self.people.iloc[person[first]].reset_index(drop=True)
        groups = groups_of(kinds.assign(**given.iloc[first].reset_index(drop=True)), grouping)
        size = len(groups.categories) + 1
        found, unit = np.unique(person * size + groups.codes[kind] + 1, return_inverse=True)
        return Units(
            pd.Categorical.from_codes(found % size - 1, groups.categories), found // size, unit
        )

    @cached_property
    def _person(self) -> Ints:
        return np.concatenate(
            [codes(each["participant"], self.people.index) for each in self._answers]
        )

    def groups(self, grouping: Grouping) -> pd.Categorical:
        """In the order of `people`. Nobody has a group where an attribute is not known."""
        if grouping not in self._groups:
            known = bool(grouping) and set(grouping) <= set(self.people)
            nobody = pd.Categorical([None] * len(self.people))
            self._groups[grouping] = groups_of(self.people, grouping) if known else nobody
        return self._groups[grouping]

    def of_votes(self, grouping: Grouping) -> pd.Series:
        """The group of each of the source's votes."""
        units, votes = self.units(grouping), self._source.votes
        return pd.Series(units.groups[units.of_answer[: len(votes)]], votes.index)

    def by_participant(self, grouping: Grouping) -> pd.Series:
        return pd.Series(self.groups(grouping), self.people.index)

    def _varies(self, grouping: Grouping) -> bool:
        parts = (self.units((attribute,)).groups for attribute in grouping)
        return frozenset(grouping) in self.published or all(len(p.categories) > 1 for p in parts)


def parse(by: str, attributes: Sequence[str]) -> Grouping:
    own = {folded(name): name for name in attributes}
    known = {folded(other): name for other, name in _OTHER_NAMES.items() if name in attributes}
    known |= own
    if "education_group" in attributes:
        known["education"] = "education_group"  # the paper's grouping, not its raw answers
    parts = nesting(by, known)
    for part in parts:
        if folded(part) not in known:
            remedy = "Give a table of theirs with --participants."
            raise StreetpanelError(
                f"The participants have no attribute '{part}'. "
                + (suggest(part, attributes) if attributes else remedy)
            )
    return tuple(dict.fromkeys(known[folded(part)] for part in parts))


def groups_of(people: pd.DataFrame, grouping: Grouping) -> pd.Categorical:
    """Missing for those who are left out. Groups are in their natural order."""
    parts = [_levels(people, attribute) for attribute in grouping]
    levels = np.column_stack([part.codes for part in parts])
    known = (levels >= 0).all(axis=1)
    found, code, sizes = np.unique(levels[known], axis=0, return_inverse=True, return_counts=True)
    if len(found) > _MOST_GROUPS and not 2 <= np.sum(sizes >= MIN_PEOPLE) <= _MOST_GROUPS:
        raise StreetpanelError(
            f"{NESTED.join(grouping)} makes {len(found):,} groups, and the limit is "
            f"{_MOST_GROUPS}. Add a column that merges them into fewer."
        )
    names = [
        NESTED.join(part.categories[at] for part, at in zip(parts, each, strict=True))
        for each in found
    ]
    everyone = np.full(len(people), -1)
    everyone[known] = code.ravel()
    groups = pd.Categorical.from_codes(everyone, names)
    if len(found) > _MOST_GROUPS:
        return groups.remove_categories(groups.categories[sizes < MIN_PEOPLE])
    return groups


def _levels(people: pd.DataFrame, attribute: str) -> pd.Categorical:
    text = people[attribute].astype("str").str.strip()
    unwanted = set(map(folded, (*_NO_ANSWER, *_EXCLUDED.get(attribute, ()))))
    text = text.mask(
        text.isin([each for each in text.dropna().unique() if folded(each) in unwanted])
    )
    if attribute == "education_group" and "education" in people:
        text = text.mask(people["education"].isin(_EXCLUDED["education"]))
    found = pd.Series(text.dropna().unique())
    are_codes = attribute == "country" or found.str.match(r"0\d").any()
    if are_codes or pd.to_numeric(found, errors="coerce").hasnans:
        labels, natural = set(found), LABELS.get(attribute, ())
        order = [*filter(labels.__contains__, natural), *sorted(labels.difference(natural))]
        return pd.Categorical(text, order)
    number = pd.to_numeric(text)
    if attribute not in TRAITS and number.nunique() <= _MOST_NUMBERS_AS_GROUPS:
        return pd.Categorical(number).rename_categories(lambda value: f"{value:.15g}")
    return _outer_quartiles(number, people.get("country", pd.Series("", people.index)))


def _outer_quartiles(number: pd.Series, country: pd.Series) -> pd.Categorical:
    within = number.groupby(country, dropna=False)
    low = number <= within.transform("quantile", 0.25)
    high = number >= within.transform("quantile", 0.75)
    # Where the two quartiles are one value, those who have it belong to neither end.
    return pd.Categorical.from_codes(np.where(low == high, -1, low), ["high", "low"])


def go_together(first: Ints, second: Ints, strata: Ints) -> bool:
    """Whether two groupings (-1 for no group) are associated within strata, by Pearson's test."""
    known = (first >= 0) & (second >= 0)
    statistic, df = 0.0, 0
    for stratum in np.unique(strata[known]):
        own = known & (strata == stratum)
        row, column = (np.unique(each[own], return_inverse=True)[1] for each in (first, second))
        counts = np.zeros((row.max() + 1, column.max() + 1))
        np.add.at(counts, (row, column), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(row)
        statistic += np.sum((counts - expected) ** 2 / expected)
        df += int(row.max() * column.max())
    return df > 0 and bool(chdtrc(df, statistic) < _ASSOCIATED)
