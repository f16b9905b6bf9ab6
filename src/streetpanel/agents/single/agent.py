"""The `single` agent: models read each image once, and the choice model makes the answers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from scipy.special import ndtri

from streetpanel.agents.agent import Message
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.hosted.costs import CostEstimate, total_estimate
from streetpanel.agents.hosted.session import Session
from streetpanel.agents.people_parameters import respondent_key
from streetpanel.agents.single.panel import SinglePanel, Voters
from streetpanel.agents.single.raters import places_on
from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.scoring import scales
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import probabilities
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.executor import Executor, shards_of
from streetpanel.survey_engine.questions import RatingQuestion
from streetpanel.survey_engine.runner import answer_draws
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import (
    NO_IMAGE,
    Answer,
    AnswerBatch,
    Failure,
    Reply,
    Trial,
    TrialBatch,
    uniform,
)

_LARGEST_SHARD = 100_000


class SingleAgent:
    """A choice experiment's pictures have a panel of their own, the last, for that question.

    A panel's utilities are relative to its images, so drawings would shift those of the photos.
    """

    def __init__(
        self, design: Design, panels: list[SinglePanel], session: Session | None, executor: Executor
    ) -> None:
        self.study, self._photo_count = design.study, design.images
        self.panels, self._session, self._executor = panels, session, executor

    def working(self, store: Store, trials: int | None = None) -> AbstractContextManager[None]:
        if self._session:  # one consent for both panels
            return self._session.open(store, lambda _: total_estimate(self._estimates()), trials)
        return self.panels[0].reader.working(store)

    def settings(self) -> Mapping[str, object]:
        return self.panels[0].settings()

    def estimate(self, trials: int | None = None) -> CostEstimate | None:
        """The cost follows the images, however many trials show them."""
        return total_estimate(estimates) if (estimates := self._estimates()) else None

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[Reply]]:
        if not trials:  # nothing is read for none
            return
        size = min(ceil(len(trials) / self._executor.size), _LARGEST_SHARD)
        shards = shards_of(TrialBatch.of(trials), size)
        for answers, unread in self._executor.map(self._choosing, shards):
            failed = unread != NO_IMAGE
            failures = map(self._failure, answers.trials[failed], unread[failed].tolist())
            yield [answers.only(~failed), *failures]

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        messages = []
        for trial in trials:
            if self.study.asked[trial.question].table != "checks":
                panel, question = self._read_by(trial.question)
                messages += panel.reader.messages(question, panel.kinds.of[trial.participant])
        return messages

    @cached_property
    def _choosing(self) -> "_Choosing":
        read_by = map(self._read_by, range(len(self.study.questions)))
        voters = [panel.voters(question) for panel, question in read_by]
        return _Choosing(self.study, voters, self._photo_count)

    def _read_by(self, question: int) -> tuple[SinglePanel, int]:
        """The panel, and its own index for this question."""
        if self.study.asked[question].table == "choices":
            return self.panels[-1], 0
        return self.panels[0], question

    def _failure(self, trial: Trial, unread: int) -> Failure:
        panel, _ = self._read_by(trial.question)
        return Failure(trial, *panel.reader.why_unread(panel.kinds.of[trial.participant], unread))

    def _estimates(self) -> list[CostEstimate]:
        return [each for panel in self.panels if (each := panel.reader.estimate())]


@dataclass(frozen=True, eq=False)
class _Choosing:
    """The choice model's answers to a shard of trials, once the images have been read."""

    study: Study
    voters: list[Voters]  # by question
    photo_count: int  # a design counts a choice question's pictures after the photos

    def __call__(self, trials: TrialBatch) -> tuple[AnswerBatch, Ints]:
        """With each trial's first image that has no reading, or NO_IMAGE: no answer, if it has."""
        count = len(trials)
        chances, unread = np.full((count, 3), np.nan), np.full(count, NO_IMAGE)
        method, choice, value = np.full((3, count), None)
        method[:] = "choice model"
        for question in np.unique(trials.numbers[:, 2]).tolist():
            rows = np.flatnonzero(trials.numbers[:, 2] == question)
            own, table = trials[rows], self.study.asked[question].table
            shown = own.images[:, own.images[0] != NO_IMAGE]
            if table == "checks":  # the correct image is stored first
                method[rows] = "assumed"
                choice[rows] = np.where(shown[:, 0] < shown[:, 1], "left", "right")
                continue
            if table == "choices":
                shown = shown - self.photo_count
            person, voters = own.numbers[:, 1], self.voters[question]
            utility = np.stack([voters.utility(person, side) for side in shown.T], axis=1)
            missing = np.isnan(utility)
            first_missing = shown[np.arange(len(rows)), missing.argmax(axis=1)]
            unread[rows] = np.where(missing.any(axis=1), first_missing, NO_IMAGE)
            chances[rows], value[rows] = self._answers(own, np.nan_to_num(utility))
        fields = {"method": method, "choice": choice, "value": value}
        return AnswerBatch(trials, chances, fields), unread

    def _answers(self, trials: TrialBatch, utility: Floats) -> tuple[Floats | float, Any]:
        """The probabilities and the values, for trials of one question."""
        _, person, question, position = trials.numbers.T
        study, asked, voters = self.study, self.study.asked[question[0]], self.voters[question[0]]
        options, draws = asked.options(study.ties), answer_draws(study, person, question, position)
        difference = utility[:, 0] - utility[:, -1]
        threshold = (
            voters.threshold(person) if "equal" in options or scales.MIDDLE in options else 0.0
        )
        habit = ndtri(uniform(study.seed, f"{asked.kind} habit", person))
        match asked.table, asked.form:
            case "votes", "pictures":
                return probabilities(difference, threshold), None
            case "votes", "slider":
                positions = scales.slider_positions(difference, threshold, habit, draws)
                return probabilities(difference, threshold), positions
            case "ratings", _ if voters.raters and isinstance(asked, RatingQuestion):
                expected = np.nan_to_num(voters.expected_utility(person, trials.images[:, 0]))
                point = voters.raters.points(person, expected, habit, draws)
                at = places_on(voters.raters.scale, asked.ratings)[point]
                return np.nan, np.asarray(options)[at]
            case "ratings", "points" | "slider":
                at = scales.ratings(utility[:, 0], voters.spread, habit, draws, range(len(options)))
                return np.nan, np.asarray(options)[at]
            case "choices", "pictures":
                return np.nan, scales.chosen_alternatives(utility, draws)
        raise StreetpanelError(
            f"The choice model gives no {asked.table} in the form of {asked.form}, which "
            f"'{asked.name}' asks for. Leave that question out."
        )


class StandIns:
    """Personas in place of real people, whose habits of tying are unknown and so averaged over."""

    def __init__(self, panel: SinglePanel) -> None:
        self._panel = panel

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[Reply]]:
        by_question = defaultdict(list)
        for trial in trials:
            by_question[trial.question].append(trial)
        for question, own in by_question.items():
            person, left, right = np.array([(t.participant, *t.images) for t in own]).T
            chances = self._panel.voters(question).chances(person, left, right)
            rows = zip(own, chances.tolist(), np.isnan(chances.sum(axis=1)), strict=True)
            yield [
                self._failure(trial) if unread else Answer(trial, "choice model", row)
                for trial, row, unread in rows
            ]

    def _failure(self, trial: Trial) -> Failure:
        kind = self._panel.kinds.of[trial.participant]
        utilities = self._panel.utilities[trial.question, kind, list(trial.images)]
        unread = trial.images[np.isnan(utilities).argmax()]
        return Failure(trial, *self._panel.reader.why_unread(kind, unread))


def held_out_like(
    calibration: Calibration, people: Sequence[Persona], stand_ins: Sequence[Persona]
) -> Calibration:
    """With each stand-in in the fold of the person whose votes it is to predict.

    A control would otherwise get parameters that were fitted to those very votes. `stand_ins`
    are blocks, each in the order of `people`.
    """
    if not calibration.people_folds:
        return calibration
    keys: dict[str, list[str]] = defaultdict(list)
    for index, person in enumerate(people):
        own = stand_ins[index :: len(people)]
        keys[respondent_key(vars(person))] += [respondent_key(vars(each)) for each in own]
    folds = [
        fold.model_copy(update={"people": [key for seen in fold.people for key in keys[seen]]})
        for fold in calibration.people_folds
    ]
    return calibration.model_copy(update={"people_folds": folds})
