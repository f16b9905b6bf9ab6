"""One source's answers, cut into cases by grouping, country and question."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.checks.caveats import Allows
from streetpanel.evaluation.checks.one_source import raters_allow
from streetpanel.evaluation.subgroups.cases import ALL_TESTS, Case, Settings, Test, opinions_once
from streetpanel.evaluation.subgroups.groupings import (
    MIN_PEOPLE,
    NESTED,
    By,
    Grouping,
    Groupings,
    Key,
    go_together,
    keys,
)
from streetpanel.evaluation.subgroups.opinions import Opinions
from streetpanel.scoring.arrays import Flags, Ints
from streetpanel.scoring.methods import MEAN
from streetpanel.scoring.scores import Scores

_SHUFFLING: list[Test] = [test for test in ALL_TESTS if test != "welch"]


class Cases:
    """`cases[key]` is a `Case`. What several of them share is worked out once."""

    def __init__(self, source: Responses, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.method = settings.method or source.method(source)
        self.groupings = Groupings.of(source)
        self._published = _PublishedScores(source.published)
        self._rows = source.votes.groupby("question", sort=False).indices
        given = source.ratings["question"].where(source.ratings["rating"].notna())
        self._rated = {
            f"{name} (ratings)" if name in self._rows else str(name): (str(name), rows)
            for name, rows in given.groupby(given, sort=False).indices.items()
        }
        """The question and its rows, by a name that no question with votes has."""

        people = self.groupings.people
        country = pd.Categorical(people.get("country", [None] * len(people)))
        self._country = country.codes.astype(np.int64) + 1  # 0 where it is not known
        self._codes = {str(name): at + 1 for at, name in enumerate(country.categories)}
        published = source.published
        self.countries: list[str] = sorted({*self._codes, *published["country"].unique()} - {ALL})
        asked = [*self._rows, *published["question"].unique(), *self._rated]
        self.questions = list[str](dict.fromkeys(asked))

        self._answers, self._sample = cache(self._answers_to), cache(self._sample_of)
        self._strata, self._assumed = cache(self._strata_of), cache(self._assumptions)
        self._of_one_person, self.shown = cache(self._is_of_one_person), cache(self._shown)

    def keys(self, groupings: Sequence[Grouping]) -> Iterator[Key]:
        return keys(groupings, self.countries if len(self.countries) > 1 else [], self.questions)

    def chosen(self, by: By) -> list[Grouping]:
        """As `Groupings.chosen`, but having nothing to test is an error."""
        name, attributes = self.source.name, self.groupings.attributes
        if not self.questions:
            raise StreetpanelError(f"{name} has no votes and no ratings. Give a file that has.")
        if not attributes:
            raise StreetpanelError(
                f"{name} says nothing about its participants. Give a table of their attributes "
                "with --participants."
            )
        if not (found := self.groupings.chosen(by) if by else self.groupings.by_default()):
            raise StreetpanelError(
                f"{name} has no attribute that makes a few groups of {MIN_PEOPLE} people. "
                f"Name one with --by: {', '.join(attributes)}."
            )
        return found

    def __getitem__(self, key: Key) -> Case:
        units, rated = self.groupings.units(key.grouping), self._rated.get(key.question)
        varies = self.groupings.varies_within(key.grouping)
        answers, opinions = self._sample(key.country, key.question, key.grouping if varies else ())
        published, barred = None, {}
        if not (len(answers) and len(units.groups.categories)):
            published = None if rated else self._published.of(self.groupings, key)
            needs = f"needs {'ratings' if rated else 'votes'} by participants whose group is known"
            barred = dict.fromkeys(_SHUFFLING, needs)
        elif not self.source.knows_participants:
            needs = f"needs to know who {'gave each rating' if rated else 'cast each vote'}"
            barred = dict.fromkeys(_SHUFFLING, needs)
        if self._of_one_person(key.question):
            barred = dict.fromkeys(ALL_TESTS, "one or two participants gave most of the answers")
        method = MEAN if rated else self.source.published_method if published else self.method
        return Case(
            answers=answers,
            opinions=opinions,
            names=units.groups.categories.tolist(),
            group=units.groups.codes.astype(np.int64),
            owner=units.person if varies else None,
            scale=self.source.scale(rated[0]) if rated else None,
            method=method,
            settings=self.settings,
            strata=self._strata(key.grouping) if key.country == ALL else None,
            published=published,
            images=self._published.images if published else answers.images,
            barred=barred,
            assumed=self._assumed(key.grouping, key.country),
        )

    def _answers_to(self, question: str) -> tuple[Ballots | Ratings, Ints]:
        """With their places among the source's votes and then its ratings."""
        if question in self._rated:
            rows = self._rated[question][1]
            ratings = self.source.ratings[["participant", "image", "rating"]].iloc[rows]
            return Ratings.of(ratings), len(self.source.votes) + rows
        rows = self._rows.get(question, np.zeros(0, np.int64))
        votes = self.source.votes[["participant", "left", "right", "choice"]].iloc[rows]
        return Ballots.of(votes), rows

    def _shown(self, question: str) -> pd.Index:
        """The images that have answers or scores on it."""
        return self._answers(question)[0].images.union(self._published.scored(question))

    def _sample_of(
        self, country: str, question: str, varying: Grouping
    ) -> tuple[Ballots | Ratings, Callable[[], Opinions] | None]:
        """With `person` numbered as the units of the grouping, or with none as the people."""
        (answers, rows), units = self._answers(question), self.groupings.units(varying)
        answers = replace(answers, person=units.of_answer[rows])
        if country != ALL:
            answers = answers[self._lives_in(country)[units.person][answers.person]]
        return answers, opinions_once(answers)

    def _lives_in(self, country: str) -> Flags:
        return np.asarray((self._country == self._codes.get(country, -1)) | (country == ALL))

    def _is_of_one_person(self, question: str) -> bool:
        """As the check of the data finds, which then allows no finding about people."""
        counts = np.bincount(self._sample(ALL, question, ())[0].person)
        if not (self.source.by_known_people and len(counts)):
            return False
        return raters_allow(counts) is Allows.ONE_PERSON

    def _strata_of(self, grouping: Grouping) -> Ints | None:
        """Countries, unless it is they that are tested: as such, merged, or split as by city."""
        units = self.groupings.units(grouping)
        code, of_unit = units.groups.codes, self._country[units.person]
        country, code = of_unit[code >= 0], code[code >= 0]
        cells = len(np.unique(country * len(code) + code))
        crossed = cells > max(len(np.unique(country)), len(np.unique(code)))
        return of_unit if crossed else None

    def _assumptions(self, grouping: Grouping, country: str) -> dict[Test, str]:
        """By test, the attributes whose assumed effects reach it. Those are no finding."""
        if not self.source.synthetic:
            return {}
        units = self.groupings.units(grouping)
        group = np.where(self._lives_in(country)[units.person], units.groups.codes, -1)
        none, strata = np.zeros(len(group), np.int64), self._strata(grouping)
        causes: dict[Test, dict[str, None]] = {test: {} for test in ALL_TESTS}
        for attribute, effect in sorted(self.source.synthetic.assumed_effects):
            theirs, other = self.groupings.units((attribute,)), np.full(len(group), -1)
            other[units.of_answer] = theirs.groups.codes[theirs.of_answer]
            reached: list[tuple[Test, Ints | None]] = [(effect, strata)]
            if effect in ("taste", "tie_rate"):
                # Both move mean scores, and Welch's test does not hold country fixed.
                reached.append(("welch", None))
            for test, within in reached:
                if attribute in grouping:
                    causes[test][attribute] = None
                elif go_together(group, other, none if within is None else within):
                    causes[test][f"{attribute} (indirectly)"] = None
        return {test: ", ".join(names) for test, names in causes.items() if names}


class _PublishedScores:
    """Ready-made scores of groups as arrays, since taking rows of a large data frame is slow."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._image, self.images = pd.factorize(table["image"], sort=True)
        self._group, names = pd.factorize(table["group"])
        self._names: list[str] = names.tolist()
        self._values = table[["score", "comparisons"]].to_numpy(float).T

    def scored(self, question: str) -> pd.Index:
        return self.images[np.unique(self._image[self._table["question"] == question])]

    def of(self, groupings: Groupings, key: Key) -> dict[str, Scores] | None:
        """By group, named with its attributes in the key's order."""
        by = groupings.published.get(frozenset(key.grouping), "")
        if (rows := self._rows.get((by, key.country, key.question))) is None:
            return None
        order = [by.split(NESTED).index(attribute) for attribute in key.grouping]
        found, group = {}, self._group[rows]
        for code in np.unique(group):
            own, name = rows[group == code], self._names[code]
            if order != sorted(order):
                name = NESTED.join(name.split(NESTED)[at] for at in order)
            by_image = np.full((2, len(self.images)), np.nan)
            by_image[:, self._image[own]] = self._values[:, own]
            found[name] = Scores(*by_image)
        return dict(sorted(found.items()))

    @cached_property
    def _rows(self) -> dict[tuple[str, str, str], Ints]:
        return dict(self._table.groupby(["by", "country", "question"], sort=False).indices)
