"""The `pair` agent: a model gets a persona and two images, and answers as that person."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from scipy.special import expit

from streetpanel.agents.agent import Assumptions, Message
from streetpanel.agents.backends import LanguageModel, Query
from streetpanel.personas import Persona
from streetpanel.places.photos import Photo
from streetpanel.prompts import Prompts
from streetpanel.scoring.choice_model import Floats
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import PairAnswer, Trial

# One SPECS participant: enough for their prompts to share beginnings, little to lose in a crash.
_TRIALS_A_BATCH = 50
LEFT_SHARE = "left_share"


class RolePlayAgent:
    def __init__(
        self,
        study: Study,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        prompts: Prompts,
        model: LanguageModel,
    ) -> None:
        self._study, self._photos, self._prompts, self._model = study, photos, prompts, model
        self.model_name = model.name
        self.describe = lru_cache(lambda i: prompts.persona(personas[i], study.shown_attributes))
        self._prompt = lru_cache(prompts.pair)
        self._prompt(self.describe(0), study.questions[0].text, study.ties)  # fail before loading

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[PairAnswer]]:
        for start in range(0, len(trials), _TRIALS_A_BATCH):
            batch = trials[start : start + _TRIALS_A_BATCH]
            queries = [query for trial in batch for query in self._queries(trial)]
            logs = self._model.log_probabilities(queries)
            chances, left_shares = without_side_bias(logs.reshape(len(batch), -1, logs.shape[-1]))
            yield [
                PairAnswer(trial, "logprobs", row, details={LEFT_SHARE: share})
                for trial, row, share in zip(
                    batch, chances.tolist(), left_shares.tolist(), strict=True
                )
            ]

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        return [
            Message(self._model.name, self._study.questions[trial.question].name, query)
            for trial in trials
            for query in self._queries(trial)
        ]

    def settings(self) -> Mapping[str, object]:
        files = {name: self._prompts.files[name] for name in ("persona.jinja", "pair.jinja")}
        return {"model weights": [self._model.identity], "prompt": files}

    def assumptions(self) -> Assumptions:
        bias = (
            "Each pair was asked in both orders, which removes the model's preference for a side."
            if self._study.both_orders
            else "Each pair was asked in one order, so the model's preference for a side is kept."
        )
        own = (
            "Nothing is fitted to people: ties, certainty and persona effects are the model's own."
        )
        return Assumptions([], [own, bias])

    def _queries(self, trial: Trial) -> list[Query]:
        question = self._study.questions[trial.question].text
        prompt = self._prompt(self.describe(trial.participant), question, self._study.ties)
        shown = [self._photos[index] for index in trial.images]
        orders = [shown, shown[::-1]] if self._study.both_orders else [shown]
        return [Query.of(prompt, *order) for order in orders]


def without_side_bias(logs: Floats) -> tuple[Floats, Floats]:
    """From (trials, orders, options) log-probabilities: left, equal, right; and the raw left share.

    A preference for a side adds the same log-odds in both orders, while the images' part changes
    sign, so half the difference is free of it. Averaging the probabilities instead would shrink
    the images' part towards nothing wherever the preference is strong.
    """
    odds = logs[..., 0] - logs[..., -1]
    lead = (odds * [1, -1][: odds.shape[1]]).mean(axis=1)
    equal = np.exp(logs[..., 1:-1]).sum(axis=-1).mean(axis=1)
    chances = np.stack([(1 - equal) * expit(lead), equal, (1 - equal) * expit(-lead)], axis=-1)
    return chances, expit(odds).mean(axis=1)
