"""Putting trials to a respondent, round by round, and drawing the votes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from streetpanel.progress import progress
from streetpanel.scoring.choice_model import CHOICES, draw
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.store import REPLIED, Store
from streetpanel.survey_engine.streams import name_key, uniform
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.tables import votes_table
from streetpanel.survey_engine.trials import Call, Failure, PairAnswer, Respondent


def run_survey(design: Design, respondent: Respondent, store: Store) -> None:
    """Ask whatever the store has no reply to yet."""
    with progress("Votes", design.trial_count, store.count(REPLIED)) as advance:
        for round_number in range(design.rounds):
            if store.has_round(round_number):
                pending = store.pending(round_number)
            else:
                pending = design.trials(round_number, partial(votes_table, store, round_number))
                store.add_round(round_number, pending)
            if not pending:
                continue
            for replies in respondent.answer(pending):
                answers = [reply for reply in replies if isinstance(reply, PairAnswer)]
                failures = [reply for reply in replies if isinstance(reply, Failure)]
                votes, invalid = _votes(design.study, answers)
                calls = [reply for reply in replies if isinstance(reply, Call)]
                store.record(votes, failures + invalid, calls)
                advance(len(answers) + len(failures))


def _votes(study: Study, answers: Sequence[PairAnswer]) -> tuple[list[PairAnswer], list[Failure]]:
    """Each answer with its choice. The draw is keyed by the trial, so order does not matter."""
    votes = [answer for answer in answers if answer.choice is not None]
    undrawn = [answer for answer in answers if answer.choice is None]
    if not undrawn:
        return votes, []
    chances = np.array([answer.probabilities for answer in undrawn], float)
    valid = (chances >= 0).all(axis=1) & np.isclose(chances.sum(axis=1), 1)
    person, question, position = np.array([answer.trial[1:4] for answer in undrawn]).T
    question_keys = np.array([name_key(asked.name) for asked in study.questions])
    drawn = draw(chances, uniform(study.seed, "vote", question_keys[question], person, position))
    invalid = []
    for answer, is_valid, index in zip(undrawn, valid.tolist(), drawn.tolist(), strict=True):
        if is_valid:
            votes.append(answer._replace(choice=CHOICES[index]))
        else:
            detail = f"not probabilities: {answer.probabilities}"
            invalid.append(Failure(answer.trial, "error", detail))
    return votes, invalid
