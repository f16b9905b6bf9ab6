"""A case: the tests of one grouping, sample and question."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.estimate import Estimate
from streetpanel.core.responses import Scale
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.evaluation.subgroups.groupings import MIN_PEOPLE
from streetpanel.evaluation.subgroups.level import Levels
from streetpanel.evaluation.subgroups.opinions import Opinions
from streetpanel.evaluation.subgroups.rated_taste import rated_opinions
from streetpanel.evaluation.subgroups.scale_use import scale_use
from streetpanel.evaluation.subgroups.shuffling import TieHabits
from streetpanel.evaluation.subgroups.taste import shuffled_opinions
from streetpanel.evaluation.subgroups.taste_size import taste_size
from streetpanel.evaluation.welch import Means, welch
from streetpanel.scoring.arrays import Flags, Floats, Ints
from streetpanel.scoring.mean_rating import means_by
from streetpanel.scoring.methods import FROM_0_TO_10, SCORERS
from streetpanel.scoring.reliability import effective_raters
from streetpanel.scoring.scores import Scores

Test = Literal["welch", "level", "taste", "tie_rate", "scale_use"]
TESTS: tuple[Test, ...] = ("welch", "taste", "tie_rate")
"""Of votes."""
RATING_TESTS: tuple[Test, ...] = ("level", "taste", "scale_use")
ALL_TESTS: tuple[Test, ...] = ("welch", "level", "taste", "tie_rate", "scale_use")

_MOST_SHUFFLES = 1_000_000
# In people with equal shares. A group in which one person cast half of the votes has fewer.
_FEWEST_VOICES = 4


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The thresholds, which apply to Welch's test alone, are those of Quintana et al. (2025)."""

    method: str | None = None
    """By default, what `Responses.method` says."""
    shuffles: int = 1000
    seed: int = 0
    min_comparisons: int = MIN_COMPARISONS
    min_images: int = 20
    quick: bool = False
    """Whether `effect_table` has only the whole sample's tests, and no effect sizes."""

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in SCORERS:
            raise StreetpanelError(
                f"Subgroups can't be scored by '{self.method}'. {suggest(self.method, SCORERS)}"
            )
        if not 19 <= self.shuffles <= _MOST_SHUFFLES:
            raise StreetpanelError(
                f"Can't test with {self.shuffles:,} shuffles. Ask for 19 to {_MOST_SHUFFLES:,}."
            )
        if self.seed < 0:
            raise StreetpanelError(f"The seed is {self.seed}. Give a whole number from 0 up.")
        if self.min_comparisons < 1 or self.min_images < 2:
            raise StreetpanelError(
                "A test needs scores. Ask for at least 1 comparison an image and 2 images a group."
            )


@dataclass(frozen=True, kw_only=True)
class GroupEffect:
    """What one test found. Where it is undefined, `reason` says why."""

    p: float = math.nan
    reason: str | None = None
    groups: Sequence[str] = ()
    gap: Estimate = field(default_factory=Estimate)
    """The root mean square difference between two groups, without noise."""
    means: Means | None = None
    """Where each group has one number: its mean score, tie rate, level or extremity."""
    sd: float = math.nan
    """With a level: the standard deviation of single ratings within a group."""
    correlation: Estimate = field(default_factory=Estimate)
    """Of the groups' tastes."""

    def standardised(self, difference: Estimate) -> Estimate:
        """Cohen's d."""
        return difference.through(lambda value: value / self.sd)

    def contrast(self, pair: tuple[int, int] | None = None) -> tuple[str | None, Estimate]:
        """Two groups, by default those furthest apart, and the first less the second."""
        if not self.means:
            return None, Estimate()
        first, second = pair or self.means.extremes()
        return f"{self.groups[first]} - {self.groups[second]}", self.means.difference(first, second)


@dataclass(frozen=True, kw_only=True)
class Case:
    """Its people are units: someone who answers in several groups is one in each."""

    answers: Ballots | Ratings
    opinions: Callable[[], Opinions] | None
    """Of votes. Every grouping needs the same, so they are worked out once."""
    names: Sequence[str]
    group: Ints
    """By person: an index into `names`, or -1."""
    owner: Ints | None = None
    """By person: who they really are, if anyone may be several."""
    scale: Scale | None = None
    method: str | None
    settings: Settings
    strata: Ints | None = None
    """By person. People are shuffled only within these."""
    published: Mapping[str, Scores] | None = None
    """By group, in place of votes."""
    images: pd.Index
    """Those that `answers`, or else `published`, point to."""
    only: pd.Index | None = None
    """The images whose scores and opinions count, if not all do."""
    barred: Mapping[Test, str] = field(default_factory=dict)
    """Why a test may not be run."""
    assumed: Mapping[Test, str] = field(default_factory=dict)
    """The attributes whose effects were put into the answers, and reach a test."""

    @property
    def rated(self) -> bool:
        return isinstance(self.answers, Ratings)

    @property
    def tests(self) -> tuple[Test, ...]:
        return RATING_TESTS if self.rated else TESTS

    @cached_property
    def people(self) -> dict[str, int]:
        """How many answered, in each group that did."""
        answered = np.bincount(self.answers.person, minlength=len(self.group)) > 0
        counts = np.bincount(self.group[answered] + 1, minlength=len(self.names) + 1)[1:]
        return {name: int(n) for name, n in zip(self.names, counts, strict=True) if n}

    def answers_of(self, name: str) -> Ballots | Ratings:
        return self.answers[np.flatnonzero(self._group_of_answer == self.names.index(name))]

    @cached_property
    def scores(self) -> dict[str, Floats]:
        """Each group's scores of the images that it compared often enough."""

        def kept(own: Scores) -> Floats:
            # A published score whose comparisons are not known (NaN) is kept.
            seldom = own.comparisons < (1 if self.rated else self.settings.min_comparisons)
            return own.score[self._counted & ~seldom & ~np.isnan(own.score)]

        if self.published:
            return {name: kept(own) for name, own in self.published.items()}
        return {name: kept(self.answers_of(name).scores(str(self.method))) for name in self.people}

    @cached_property
    def of_few(self) -> set[str]:
        """Groups whose scores are the taste of a few of their people."""
        voices = effective_raters(
            self.answers.person, self._group_of_answer + 1, len(self.names) + 1
        )
        by_name = zip(self.names, voices[1:], strict=True)
        return {name for name, n in by_name if 0 < n < _FEWEST_VOICES}

    def counted_opinions(self, labels: Ints) -> Opinions:
        if not self.opinions:
            return rated_opinions(self._ratings, labels)
        opinions = self.opinions()
        return opinions if self.only is None else opinions.where(self._counted[opinions.image])

    def labels(self, groups: Collection[str]) -> Ints:
        """By person: the place of their group among these, or -1."""
        place = {name: at for at, name in enumerate(groups)}
        return np.array([*(place.get(name, -1) for name in self.names), -1])[self.group]

    def eligible(self, test: Test) -> list[str]:
        """The groups that are large enough for it."""
        if test != "welch":
            return [name for name, people in self.people.items() if people >= MIN_PEOPLE]
        scored = (name for name, own in self.scores.items() if len(own) >= self.settings.min_images)
        return [name for name in scored if name not in self.of_few]

    def obstacle(self, test: Test) -> str | None:
        if test in self.barred:
            return self.barred[test]
        if not (self.published or len(self.answers)):
            return "needs votes or a published table of these groups"
        if len(self.eligible(test)) >= 2:
            return None
        if test != "welch":
            return f"fewer than two groups have {MIN_PEOPLE} people"
        if any(len(self.scores[name]) >= self.settings.min_images for name in self.of_few):
            return "a group's votes are mostly those of one person or a few"
        return (
            f"fewer than two groups have {self.settings.min_images} images with "
            f"{self.settings.min_comparisons} comparisons"
        )

    def effect(self, test: Test, groups: Sequence[str] = (), *, sized: bool = True) -> GroupEffect:
        """Among these eligible groups, or all. Unless `sized`, it has only its p or its reason."""
        if reason := self.obstacle(test):
            return GroupEffect(reason=reason)
        groups = groups or self.eligible(test)
        if test == "taste":
            return self._taste(groups, sized)
        if test != "welch":
            return self._shuffled(test, groups, sized)
        found = welch(samples := [self.scores[name] for name in groups])
        if found.reason or not sized:
            return GroupEffect(p=found.p, reason=found.reason, groups=groups)
        means = Means.of(samples, 10 if self.method in FROM_0_TO_10 else math.inf)
        return GroupEffect(p=found.p, groups=groups, gap=means.gap(), means=means)

    def habits(self, test: Test, groups: Sequence[str]) -> TieHabits | Levels:
        """For a test that shuffles people to compare one number of each group."""
        about = self.labels(groups), self.strata, self.owner
        if isinstance(self.answers, Ballots):
            return TieHabits(self.answers.person, self.answers.choice, *about)
        if test == "level":
            return Levels(self._ratings, *about, self._span)
        return scale_use(self._ratings, *about, self.scale)

    def sd(self, groups: Sequence[str]) -> float:
        """Of single ratings about their group's mean."""
        label = self.labels(groups)[self._ratings.person]
        rating, label = self._ratings.rating[label >= 0], label[label >= 0]
        squares = np.sum((rating - means_by(label, rating)) ** 2)
        return math.sqrt(squares / (len(rating) - len(groups))) or math.nan

    def _shuffled(self, test: Test, groups: Sequence[str], sized: bool) -> GroupEffect:
        habits = self.habits(test, groups)
        found = habits.test(self.settings.shuffles, self.settings.seed)
        if found.reason or not sized:
            return GroupEffect(p=found.p, reason=found.reason, groups=groups)
        means, sd = habits.means(), self.sd(groups) if test == "level" else math.nan
        return GroupEffect(p=found.p, groups=groups, gap=means.gap(), means=means, sd=sd)

    def _taste(self, groups: Sequence[str], sized: bool) -> GroupEffect:
        labels, shuffles, seed = self.labels(groups), self.settings.shuffles, self.settings.seed
        opinions, owner = self.counted_opinions(labels), self.owner
        found = shuffled_opinions(
            opinions, labels, self.strata, shuffles, seed, owner=owner, rated=self.rated
        )
        if found.reason or not sized:
            return GroupEffect(p=found.p, reason=found.reason, groups=groups)
        span = self._span if self.rated else None
        gap, correlation = taste_size(opinions, labels, seed, owner, span)
        return GroupEffect(p=found.p, groups=groups, gap=gap, correlation=correlation)

    @property
    def _span(self) -> float:
        return self.scale.high - self.scale.low if self.scale else math.inf

    @cached_property
    def _ratings(self) -> Ratings:
        """Those that count."""
        assert isinstance(self.answers, Ratings)
        return self.answers[self._counted[self.answers.image]]

    @cached_property
    def _group_of_answer(self) -> Ints:
        return self.group[self.answers.person]

    @cached_property
    def _counted(self) -> Flags:
        if self.only is None:
            return np.ones(len(self.images), bool)
        return np.asarray(self.only.get_indexer(self.images) >= 0)


def group_test(
    test: Test, answers: Ballots | Ratings, group: Ints, method: str, settings: Settings
) -> GroupEffect:
    """The p of one test, or its reason, under the thresholds of `subgroups`.

    `group` is by person, and counts from 0, with -1 for none. `method` scores Welch's test.
    """
    case = Case(
        answers=answers,
        opinions=opinions_once(answers),
        images=answers.images,
        names=[str(at) for at in range(group.max() + 1)],
        group=group,
        method=method,
        settings=settings,
    )
    return case.effect(test, sized=False)


def opinions_once(votes: Ballots | Ratings) -> Callable[[], Opinions] | None:
    """Those from ratings depend on the groups, and so cannot be shared."""
    if isinstance(votes, Ratings):
        return None
    return cache(partial(Opinions.of, votes.person, votes.left, votes.right, votes.choice))
