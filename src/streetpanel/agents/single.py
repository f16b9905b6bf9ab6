"""The `single` agent: models read each image once, and the choice model makes the votes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from streetpanel.agents.agent import Assumptions, Message
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.reading_plan import ReadingPlan
from streetpanel.agents.scaling import reference_covariance, standardise
from streetpanel.personas import Persona
from streetpanel.places.photos import Photo
from streetpanel.scoring.choice_model import Floats, normal_nodes, probabilities
from streetpanel.scoring.expected_q import Group, expected_q
from streetpanel.survey_engine.streams import uniform
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import PairAnswer, Trial


class SingleAgent:
    def __init__(
        self,
        study: Study,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        plan: ReadingPlan,
        calibration: Calibration,
    ) -> None:
        self._study, self._personas, self._photos = study, personas, photos
        self._plan, self._calibration = plan, calibration
        choices = calibration.choices
        self._questions = [choices.of(question.specs_name) for question in study.questions]
        self._effects = {
            attribute: effects
            for attribute, effects in choices.threshold_effects.items()
            if attribute in study.shown_attributes
        }
        # A group that the calibration has not seen gets no effect, which is the pooled value.
        self._group_effect = np.zeros(len(personas))
        for attribute, effects in self._effects.items():
            self._group_effect += [effects.get(getattr(p, attribute), 0.0) for p in personas]
        self._habit = choices.habit_sd * ndtri(
            uniform(study.seed, "habit", np.arange(len(personas)))
        )
        self._threshold = (
            np.exp([question.log_threshold for question in self._questions]) * study.ties
        )

    @cached_property
    def utilities(self) -> Floats:
        """(questions, kinds of persona, photos)."""
        reference = self._calibration.readings
        return np.stack(
            [
                self._questions[index].spread * standardise(readings, reference, self._plan, index)
                for index, readings in enumerate(self._plan.read(self._photos))
            ]
        )

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[PairAnswer]]:
        person, question, left, right = np.array([(*t[1:3], *t.images) for t in trials]).T
        kind = self._plan.kind_of[person]
        difference = self.utilities[question, kind, left] - self.utilities[question, kind, right]
        threshold = self._threshold[question] * np.exp(
            self._group_effect[person] + self._habit[person]
        )
        chances = probabilities(difference, threshold).tolist()
        yield [PairAnswer(t, "choice model", row) for t, row in zip(trials, chances, strict=True)]

    def expected_scores(self, votes_per_pair: float) -> Floats:
        """(questions, photos): Q for this panel's make-up, averaged over habits and draws."""
        habits, habit_weights = normal_nodes()
        habits = self._calibration.choices.habit_sd * habits
        people = []
        for kind in range(len(self._plan.kinds)):
            effects, counts = np.unique(
                self._group_effect[self._plan.kind_of == kind], return_counts=True
            )
            weights = np.outer(counts / len(self._personas), habit_weights)
            people.append((np.exp(effects[:, None] + habits).ravel(), weights.ravel()))
        scores = []
        for by_kind, threshold in zip(self.utilities, self._threshold, strict=True):
            groups = [Group(u, threshold * f, w) for u, (f, w) in zip(by_kind, people, strict=True)]
            scores.append(expected_q(groups, votes_per_pair))
        return np.stack(scores)

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        kind_of, photo = self._plan.kind_of, self._photos[0]
        return [
            message
            for trial in trials
            for message in self._plan.messages(trial.question, kind_of[trial.participant], photo)
        ]

    def settings(self) -> Mapping[str, object]:
        return {
            "model weights": [model.identity for model in self._plan.models],
            "prompt": self._plan.files,
            "calibration": self._calibration.model_dump(mode="json"),
        }

    def assumptions(self) -> Assumptions:
        choices, reference = self._calibration.choices, self._calibration.readings
        asked = self._study.questions
        ties = self._study.ties
        by_group = f", by {' and '.join(self._effects)}" if self._effects else ""
        fitted = [
            f"Fitted to {choices.votes:,} votes by {choices.people:,} people on "
            f"{_listed(choices.questions)} ({self._calibration.source}): how strongly images "
            "differ"
            + (
                f"; how often people tie{by_group}; and how much that habit varies."
                if ties
                else "."
            )
        ]
        extrapolated = [
            "Which image wins is the models' own reading, not fitted to any image's human score. "
            "The votes are as decided as people's, but more personas do not make the reading right."
        ]
        if pooled := [q.name for q in asked if q.specs_name not in choices.questions]:
            extrapolated.append(
                f"With no human votes of their own, {_listed(pooled)} use the pooled values."
            )
        for attribute, effects in self._effects.items():
            if unseen := {getattr(p, attribute) or "unknown" for p in self._personas} - {*effects}:
                extrapolated.append(
                    f"The {attribute} {_listed(sorted(unseen))} gets the pooled tie threshold."
                )
        if unscaled := [
            question.name
            for index, question in enumerate(asked)
            if reference_covariance(reference, self._plan, index) is None
        ]:
            extrapolated.append(
                f"The readings for {_listed(unscaled)} have no reference range, so this study's "
                "images are assumed to differ about as much as the images that people judged."
            )
        if not ties:
            extrapolated.append(
                "People could tie; a forced choice is their model with no threshold."
            )
        extrapolated.append(
            f"Differences in taste by {_listed(self._study.read_as)} are the model's own, and have "
            "not been checked against people."
            if self._study.read_as
            else "All personas share one taste. They differ only in how often they tie, so a "
            "difference between groups in this panel is an assumption, not a finding."
        )
        return Assumptions(fitted, extrapolated)


def _listed(names: Sequence[str] | Mapping[str, object]) -> str:
    return ", ".join(f"\u201c{name}\u201d" for name in names)
