"""One design to be simulated, and what follows from it by arithmetic: time, cost and exclusions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, islice
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.pilot.beliefs import Belief
from streetpanel.evaluation.pilot.people import Planted, Quotas, groups_by, planted_in
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.evaluation.pilot.settings import OF_MEANS, USUAL_PACE, Pace, PilotSettings
from streetpanel.evaluation.subgroups.groupings import MIN_PEOPLE
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.methods import BRADLEY_TERRY, MEAN
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.questions import Asked, RatingQuestion
from streetpanel.survey_engine.study import Study

MOST_IMAGES, MOST_ANSWERS = 100_000, 1_000_000
FEWEST_PARTICIPANTS = 4
# Assumed: the chance of failing one attention check.
CARELESS_FAIL, ATTENTIVE_FAIL = 0.5, 0.02
_FEWEST_REPEATS = 4
_ANSWERS_FOR_STATES = 2_000_000
# Per answer, against one that is scored by Q.
_SLOWER = {BRADLEY_TERRY: 5, "trueskill": 5}
_USUAL_DIFFERENCE = 0.1  # of the scale
_FIRST_TRY = 50  # participants
# Of a photo in a sample. With fewer, nothing would show whether people agree on it.
_FEWEST_SHOWINGS = {"ratings": 2, "votes": MIN_COMPARISONS}
# Roughly, the variance of one answer in logits. It decides only how the photos are shared out.
_NOISE = {"ratings": 3.0, "votes": 5.0}


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    study: Study
    participants: int
    images: int
    strata: tuple[str, ...]
    """Of the images that the beliefs know."""
    beliefs: Mapping[str, Belief]
    people: pd.DataFrame
    """Participants are drawn from these."""
    groups: Mapping[str, pd.Categorical]
    """By grouping, the group of each of those people."""
    planted: Planted
    pace: Pace
    settings: PilotSettings
    sets: ImageSets | None = None
    quotas: Quotas | None = None
    is_sized_by_goals: bool = False
    """Whether `participants` is only where the search for the planned number starts."""
    drawn: dict[tuple[int, ...], Ints] = field(default_factory=dict, init=False)
    """The simulation's trials, kept for its other questions and effects."""

    @classmethod
    def of(
        cls,
        study: Study,
        settings: PilotSettings,
        *,
        participants: int,
        images: int,
        beliefs: Mapping[str, Belief],
        people: pd.DataFrame,
        strata: tuple[str, ...] = (),
        pace: Pace = USUAL_PACE,
        sets: ImageSets | None = None,
        quotas: Quotas | None = None,
        is_for_a_group: bool = False,
    ) -> Self:
        """What a source suggests, with the settings laid over it."""
        scenario = cls(
            study=study,
            participants=participants,
            images=images if settings.image_count is None else settings.image_count,
            strata=strata,
            beliefs=beliefs,
            people=people,
            groups=groups_by(people, () if sets and sets.by else settings.by),
            planted=planted_in(people, study.plant),
            pace=settings.paced(pace),
            settings=settings,
            sets=sets,
        )
        if sets and not settings.goal:
            step = scenario.difference(scenario.scored[0])
            goal = {"difference": step} if sets.paired else {"margin": step / 2}
            settings = settings.model_copy(update={"goal": goal})
        if settings.is_for_means and settings.by and not (quotas or (sets and sets.by)):
            ((by, groups),) = scenario.groups.items()
            quotas = Quotas(by, dict.fromkeys(groups.categories, beliefs))
        is_open = not study.participants and (is_for_a_group or quotas or settings.is_for_means)
        own = replace(scenario, settings=settings, quotas=quotas, is_sized_by_goals=bool(is_open))
        in_sets = int(own.image_sets.sizes.sum()) if sets else own.images
        if sets and own.samples_photos and max(map(own.trials, own.rated), default=0) > in_sets:
            own = own.rating(in_sets)  # those in no set are not shown
        if is_open:
            own = own.changed(min(max(_FIRST_TRY, own.fewest_participants), own.most_participants))
        return own.checked()

    def checked(self) -> Self:
        if self.beliefs and not 3 <= self.images <= MOST_IMAGES:
            raise StreetpanelError(
                f"A pilot takes 3 to {MOST_IMAGES:,} images, not {self.images:,}. "
                "Set --image-count."
            )
        if self.sets and self.images != len(self.sets.of_image):
            raise StreetpanelError(
                "With --prior or sets of images, the plan is for those very photos. Drop the count "
                "of images, and list them all in --images."
            )
        if (
            self.compared
            and self.sets
            and self.sets.by
            and (self.strata or self.study.pairing == "adaptive")
        ):
            raise StreetpanelError(
                "Sets' win rates compare only if any photo may meet any other. Use random or "
                "balanced pairs, without strata."
            )
        if self.quotas and "difference" in self.settings.goal and len(self.quotas.beliefs) < 2:
            raise StreetpanelError(f"A difference needs two groups, and {self.quotas.by} has one.")
        if self.images < len(self.strata):
            raise StreetpanelError(
                f"With strata, a pilot can't take fewer than the {len(self.strata):,} images."
            )
        fewest = self.fewest_participants if self.quotas else FEWEST_PARTICIPANTS
        if not fewest <= self.participants <= self.most_participants:
            raise StreetpanelError(
                f"A pilot of this design takes {fewest} to {self.most_participants:,} "
                f"participants ({MOST_ANSWERS:,} answers a question), not {self.participants:,}. "
                "Set -n."
            )
        return self

    def changed(self, participants: int | None = None, **study: Any) -> Self:
        own = self.study.model_copy(update=study)
        return replace(self, study=own, participants=participants or self.participants)

    def rating(self, images_each: int) -> Self:
        """With so many images for each person on every rating question."""
        each = {"images_each": images_each}
        questions = self.study.questions
        own = (q.model_copy(update=each) if q in self.rated else q for q in questions)
        return self.changed(questions=tuple(own))

    @cached_property
    def design(self) -> Design:
        strata = tuple(islice(cycle(self.strata), self.images))
        photos = self.images if self.judged is None else int(self.judged.sum())
        return Design(self.study, self.participants, photos, strata)

    @cached_property
    def pairs(self) -> int:
        """For each person and question, however many people there are."""
        study = self.study.model_copy(update={"pairing": "random"})
        return Design(study, 1, self.images, tuple(islice(cycle(self.strata), self.images))).pairs

    @cached_property
    def image_sets(self) -> ImageSets:
        return self.sets or ImageSets(names=[ALL], of_image=np.zeros(self.images, np.int64))

    @property
    def samples_photos(self) -> bool:
        """A mean needs only a sample of the photos, and every other goal needs them all."""
        goals = self.settings.goal.keys()
        if "difference" in goals and self.quotas:
            return False
        of_means = {*OF_MEANS, "power"} if "difference" in goals else {*OF_MEANS}
        return self.settings.is_for_means and goals <= of_means and not self.strata

    @cached_property
    def judged(self) -> Ints | None:
        """By set, how many photos are shown. None if all are."""
        if not self.samples_photos:
            return None
        question, sets = min(self.scored, key=self.showings_each), self.image_sets
        return sets.allocated(
            self.kept * self.group_shares.min() * self.showings_each(question),
            _FEWEST_SHOWINGS[question.table],
            _NOISE[question.table] / sets.variance_within(self.beliefs[question.name]),
            at_least=max(map(self.showings_each, self.scored)),
        )

    def photos(self, random: np.random.Generator) -> Ints:
        """Those that are shown."""
        if self.judged is None:
            return np.arange(self.images)
        return self.image_sets.drawn(self.judged, random)

    @cached_property
    def group_shares(self) -> Floats:
        """By quota, or 1."""
        if not self.quotas:
            return np.ones(1)
        each = {question.name: self.trials(question) for question in self.rated}
        return self.quotas.shares_for(each, self.images, self.settings.is_for_means)

    @property
    def group_sizes(self) -> Ints:
        ends = np.round(self.participants * self.group_shares.cumsum()).astype(np.int64)
        return np.asarray(np.diff(ends, prepend=0))

    @cached_property
    def mends_q(self) -> bool:
        """Whether to look for images that Q can't rank, as `score` does unless a method is named.

        That costs a third of a simulation, and outside small strata there are hardly ever any.
        """
        smallest = min(Counter(self.design.strata).values(), default=self.design.images)
        return self.settings.method is None and smallest < MIN_IMAGES_FOR_Q

    @property
    def scored(self) -> list[Asked]:
        """The questions that give each image a score."""
        return [question for question in self.study.questions if question.kind != "choice"]

    @property
    def compared(self) -> list[Asked]:
        return [question for question in self.scored if question.table == "votes"]

    @property
    def rated(self) -> list[RatingQuestion]:
        return [each for each in self.study.questions if isinstance(each, RatingQuestion)]

    @property
    def averaged(self) -> Sequence[Asked]:
        """Votes only compare images, so their mean says something only of a part of them."""
        return self.scored if self.image_sets.by else self.rated

    @property
    def fewest_participants(self) -> int:
        fewest = ceil(MIN_PEOPLE / self.group_shares.min()) if self.quotas else FEWEST_PARTICIPANTS
        photos = self.images
        if self.samples_photos:
            photos = max(self.image_sets.fewest.sum(), *map(self.showings_each, self.scored))
            fewest = max(fewest, ceil(2 * photos / min(map(self.showings_each, self.scored))))
        if self.compared and self.study.pairing == "balanced":
            fewest = max(fewest, ceil((photos - 1) / self.pairs))
        return fewest

    @property
    def most_participants(self) -> int:
        return MOST_ANSWERS // max(map(self.trials, self.study.asked))

    @property
    def answers_each(self) -> int:
        """Without attention checks."""
        return sum(map(self.trials, self.study.questions))

    def trials(self, question: Asked) -> int:
        return question.trials_each(self.pairs, self.images)

    def values(self, question: Asked) -> Floats:
        """The scale of its means: a rating's points, or the ends of a win rate."""
        if not isinstance(question, RatingQuestion):
            return np.array([0.0, 10.0])
        raters = self.beliefs[question.name].raters
        return raters[0].values if raters else np.array(question.ratings, float)

    def difference(self, question: Asked) -> float:
        """In level: the one to find."""
        usual = _USUAL_DIFFERENCE * float(np.ptp(self.values(question)))
        return self.settings.goal.get("difference", usual)

    def showings_each(self, question: Asked) -> int:
        return self.trials(question) * (2 if question.table == "votes" else 1)

    def showings(self, question: Asked) -> float:
        """The mean comparisons or ratings of an image, by those who are not excluded."""
        return self.kept * self.showings_each(question) / self.design.images

    def method(self, question: Asked) -> str:
        return self.pair_method if question.table == "votes" else MEAN

    @cached_property
    def pair_method(self) -> str:
        return self.settings.method or Responses(name="", pairing=self.study.pairing).method()

    def repeats(self, question: Asked, wanted: int, answers_each: int) -> int:
        """Fewer of a large study, whose results vary less, unless what is believed varies too."""
        slower = _SLOWER.get(self.method(question), 1)
        if self.study.pairing == "adaptive":
            slower *= 2
        answers = self.participants * self.trials(question)
        affordable = wanted * answers_each // (slower * answers)
        states = min(len(self.beliefs[question.name].mean), _ANSWERS_FOR_STATES // answers)
        return min(wanted, max(affordable, wanted // 5, states, _FEWEST_REPEATS))

    def excluded_share(self, careless: bool) -> float:
        checks, allowed = len(self.study.checks), self.study.failed_checks_allowed
        chance = CARELESS_FAIL if careless else ATTENTIVE_FAIL
        return float(bdtrc(allowed, checks, chance)) if checks > allowed else 0.0

    @property
    def attentive_kept(self) -> float:
        return self.participants * (1 - self.settings.careless) * (1 - self.excluded_share(False))

    @property
    def kept(self) -> float:
        careless = self.participants * self.settings.careless * (1 - self.excluded_share(True))
        return self.attentive_kept + careless

    @property
    def minutes(self) -> float:
        return self.pace.other_minutes + self.design.trials_each * self.pace.seconds / 60

    @property
    def hours(self) -> float:
        return self.participants * self.minutes / 60

    @property
    def cost(self) -> float | None:
        """Those who are excluded are paid too."""
        fee, hourly = self.settings.fee, self.settings.hourly
        paid = fee * self.participants if fee else hourly and hourly * self.hours
        return paid and paid * (1 + self.settings.platform_share)

    @property
    def outlay(self) -> float:
        """What a recommendation keeps small."""
        return self.cost or self.hours
