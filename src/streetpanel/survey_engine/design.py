"""A study's trials, issued in rounds."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, comb

import numpy as np
import pandas as pd

from streetpanel.errors import StreetpanelError
from streetpanel.survey_engine.pairing import balanced_pairs, random_pairs
from streetpanel.survey_engine.streams import name_key, uniform
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import Trial

SPECS_PAIRS_PER_QUESTION = 5
MAX_TRIALS = 100_000_000
_TRIALS_A_ROUND = 10_000
_PAIRINGS = {"random": random_pairs, "balanced": balanced_pairs}


@dataclass(frozen=True)
class Design:
    study: Study
    participants: int
    images: int

    def __post_init__(self) -> None:
        if self.pairs > (possible := comb(self.images, 2)):
            raise StreetpanelError(
                f"pairs_per_question is {self.pairs}, but {self.images} images make only "
                f"{possible} distinct pairs. Lower it, or add images."
            )
        if self.study.pairing == "balanced" and self.participants * self.pairs < self.images - 1:
            raise StreetpanelError(
                f"{self.participants * self.pairs} pairs a question can't connect {self.images} "
                f"images. Use {ceil((self.images - 1) / self.pairs)} participants or more."
            )
        if self.trial_count > MAX_TRIALS:
            raise StreetpanelError(
                f"{self.trial_count:,} trials are over the limit of {MAX_TRIALS:,}. "
                "Use fewer participants or pairs."
            )

    @property
    def pairs(self) -> int:
        return self.study.pairs_per_question or min(SPECS_PAIRS_PER_QUESTION, comb(self.images, 2))

    @property
    def trial_count(self) -> int:
        return self.participants * self._trials_a_person

    @property
    def rounds(self) -> int:
        return ceil(self.participants / self._people_a_round)

    @property
    def _trials_a_person(self) -> int:
        return len(self.study.questions) * self.pairs

    @property
    def _people_a_round(self) -> int:
        return ceil(_TRIALS_A_ROUND / self._trials_a_person)

    def trials(self, round_number: int, earlier_votes: Callable[[], pd.DataFrame]) -> list[Trial]:
        """A round may depend on the seed and on `earlier_votes()`; these pairings need no votes.

        Draws are keyed by the question's name, so adding a question changes no other's trials.
        """
        study, first = self.study, round_number * self._people_a_round
        people = np.arange(first, min(first + self._people_a_round, self.participants))
        shown = []
        for question in study.questions:
            key = name_key(question.name)
            pairs = _PAIRINGS[study.pairing](study.seed, key, people, self.pairs, self.images)
            swap = uniform(study.seed, "side", key, people[:, None], np.arange(self.pairs)) < 0.5
            shown.append(np.where(swap[..., None], pairs[..., ::-1], pairs))
        images = np.stack(shown, axis=1)
        person, question_index, position = np.indices(images.shape[:3]).reshape(3, -1)
        ids = first * self._trials_a_person + np.arange(len(person))
        columns = (ids, first + person, question_index, position)
        pairs_shown = map(tuple, images.reshape(-1, 2).tolist())
        return list(map(Trial, *(column.tolist() for column in columns), pairs_shown))
