"""The people of one simulated study, and how they answer."""

from typing import Final

import numpy as np
from scipy.special import ndtr, ndtri

from streetpanel.evaluation.pilot.raters import KINDS, NOISE_SD, USUAL_TASTE_FOR_SETS
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.scoring.arrays import Ints
from streetpanel.scoring.choice_model import draw, own_taste, probabilities
from streetpanel.survey_engine.questions import Asked, RatingQuestion
from streetpanel.survey_engine.trials import uniform

# The share of the noise in a vote that is the person's lasting opinion of the images. From how
# well the Berlin raters of Costa et al. (2023) agree with themselves: see benchmarks/pilot.py.
PERSONAL_TASTE = 0.9

# What is planted. Each effect has the name of the test that is meant to find it.
NO_EFFECT: Final = "none"
TASTE: Final = "taste"
TIE_RATE: Final = "tie_rate"
LEVEL: Final = "level"
SCALE_USE: Final = "scale_use"


class Crowd:
    """The photos, their true utilities and the people of one repeat.

    With an `effect`, even `NO_EFFECT`, groups differ in nothing else.
    """

    def __init__(
        self, scenario: Scenario, question: Asked, repeat: int, effect: str | None, seed: int
    ) -> None:
        self._seed, self._random = seed, np.random.default_rng(seed)
        random, people, quotas = self._random, scenario.participants, scenario.quotas
        beliefs = [scenario.beliefs[question.name]]
        if quotas and not effect:
            beliefs = [own[question.name] for own in quotas.beliefs.values()]
        belief, state = beliefs[0], beliefs[0].state(repeat)
        self.photos = scenario.photos(np.random.default_rng([seed, 1]))
        truths = {
            own: own.utilities(state, scenario.images, random) for own in dict.fromkeys(beliefs)
        }
        self.truths = np.stack([truths[own][self.photos] for own in beliefs])
        """By group of the quotas."""
        r = scenario.planted.taste_r if effect == TASTE else 1.0
        apart = random.standard_normal(len(self.photos))
        planted = self.truths.copy()
        if r != 1:
            planted[0] = r * planted[0] + own_taste(planted[0], r, apart)
        self._raters = []
        if isinstance(question, RatingQuestion):
            self._raters = [own.raters_of(question.ratings, state) for own in beliefs]
        if effect == LEVEL:
            planted += self._raters[0].shift_for(scenario.difference(question))
        self._utilities = np.stack([self.truths, planted])

        self.like = np.resize(random.permutation(len(scenario.people)), people)
        self.group = np.zeros(people, np.int64)
        if quotas:
            sizes = scenario.group_sizes
            self.group = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
            for at, name in enumerate(quotas.beliefs):
                rows = np.flatnonzero(scenario.groups[quotas.by] == name)
                self.like[self.group == at] = np.resize(random.permutation(rows), sizes[at])
        self._own = self.group if len(beliefs) > 1 else 0 * self.group
        self._planted = scenario.planted.among_people[self.like].astype(np.int64)
        self._careless = random.random(people) < scenario.settings.careless
        careless, attentive = scenario.excluded_share(True), scenario.excluded_share(False)
        self._kept = random.random(people) >= np.where(self._careless, careless, attentive)
        self._habit = random.standard_normal(people)
        factor = scenario.planted.tie_factor if effect in (TIE_RATE, SCALE_USE) else 1.0
        self._wider = factor**self._planted
        usual = scenario.study.ties * np.array([own.threshold[state] for own in beliefs])
        self._threshold = usual[self._own] * self._wider * np.exp(belief.habit_sd * self._habit)
        if self._raters:
            self._leniency = random.standard_normal(people)
            self._draw_tastes(None if effect else scenario.sets)
        self._sets = (
            scenario.sets.of_image[self.photos] if scenario.sets and scenario.sets.by else None
        )

    def _draw_tastes(self, sets: ImageSets | None) -> None:
        """Each person's liking for each set, or else for each of a few kinds of image."""
        if sets and sets.by:
            self._kind = sets.of_image[self.photos] + 1
            self._taste = np.array([each.taste_for_sets for each in self._raters])
        else:
            self._kind = self._random.permutation(len(self.photos)) % KINDS
            self._taste = np.array([each.taste for each in self._raters])
        shares = np.bincount(self._kind) / len(self._kind)
        liking = self._random.standard_normal((len(self._own), len(shares)))
        # Their mean is in the leniency already, and their variance in the noise.
        self._liking = (liking - liking @ shares[:, None]) * np.sqrt(self._taste[self._own, None])
        self._rest = np.sqrt(1 - self._taste * (1 - shares @ shares))

    def take(self, people: Ints, trials: Ints) -> list[Ints]:
        """Person, images and answer, for each trial of those who are not excluded."""
        kept = self._kept[people]
        person = np.repeat(people[kept], trials.shape[1])
        shown = trials[kept].reshape(-1, trials.shape[2])
        return [person, shown, self.answer(person, shown)]

    def answer(self, person: Ints, shown: Ints, taste: float = PERSONAL_TASTE) -> Ints:
        """A choice, or a point of the rating scale."""
        # The careless answer as if to other images, which keeps their use of ties and scales.
        careless, seen = self._careless[person], shown.copy()
        seen[careless] = self._random.integers(len(self.photos), size=seen[careless].shape)
        utility = self._utilities[self._planted[person, None], self._own[person, None], seen]
        noise = self._random.standard_normal(len(person))
        if self._raters:  # nobody rates an image twice
            noise = (
                self._rest[self._own[person]] * noise + self._liking[person, self._kind[seen[:, 0]]]
            )
            impression, point = utility[:, 0] + NOISE_SD * noise, np.zeros_like(person)
            for at, raters in enumerate(self._raters):
                who = person[own := self._own[person] == at]
                habits = self._leniency[who], self._habit[who], self._wider[who]
                point[own] = raters.point(impression[own], *habits)
            return point
        # The fitted noise holds personal taste already, so taste takes a share of it and adds
        # none: each vote keeps the choice model's chances, and one person's votes go together.
        own = ndtri(uniform(self._seed, "taste", person[:, None] * len(self.photos) + seen))
        if self._sets is not None:
            cell = person[:, None] * (self._sets.max() + 2) + self._sets[seen] + 1
            liking = ndtri(uniform(self._seed, "sets", cell))
            own = np.sqrt(1 - USUAL_TASTE_FOR_SETS) * own + np.sqrt(USUAL_TASTE_FOR_SETS) * liking
        noise = np.sqrt(taste / 2) * (own[:, 1] - own[:, 0]) + np.sqrt(1 - taste) * noise
        chances = probabilities(utility[:, 0] - utility[:, 1], self._threshold[person])
        return np.asarray(draw(chances, ndtr(noise)), np.int64)
