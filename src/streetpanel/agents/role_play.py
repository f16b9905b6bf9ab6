"""The `pair` way of asking: a model gets a persona and both images, and answers as that person."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from math import isfinite

import numpy as np
from scipy.special import expit

from streetpanel.agents.agent import Agent, Message
from streetpanel.agents.backends.local.models import LanguageModel, Query
from streetpanel.agents.calibration import REFIT, Calibration, log_odds
from streetpanel.agents.hosted.asking import (
    Asking,
    AskingPlan,
    Job,
    ask_for_vote,
    picture_of,
    side_by_side,
)
from streetpanel.agents.hosted.costs import CostEstimate
from streetpanel.agents.hosted.replies.parsing import ParsedReply
from streetpanel.agents.hosted.session import Session
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.agents.understanding import as_written
from streetpanel.cache import fingerprint
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.personas import Persona
from streetpanel.places.near_duplicates import group_of, likeness
from streetpanel.places.panoramas import TO_PEOPLE
from streetpanel.places.photos import Panorama, Photo
from streetpanel.prompts.templates import Prompt, Prompts, Wording
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.choice_model import CHOICES, EQUAL, LEFT, RIGHT, attenuation, probabilities
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.executor import shards_of
from streetpanel.survey_engine.question_entry import entry_to_fill_in
from streetpanel.survey_engine.questions import Asked
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import Answer, Failure, Reply, Trial

LEFT_SHARE = "left_share"  # stored with a vote: left's part of left and right, before the removal
# One SPECS participant: enough for their prompts to share beginnings, little to lose in a crash.
TRIALS_A_BATCH = 50
_ORDERS = ("as stored", "swapped")
_PEOPLE_SAMPLED = 20
_PICTURES_KEPT = 600  # a SPECS-sized study, in about 70 MB
_HOW_IT_IS_ASKED = {
    *("ties", "both_orders", "method", "reasons", "composite"),
    *("language", "image_size", "temperature"),
}


def without_side_bias(chances: Floats) -> tuple[Floats, Floats]:
    """From (trials, orders, choices), the second order swapped: fair chances, and the left share.

    A preference for a side adds the same log-odds in both orders, while the images' part changes
    sign, so half the difference is free of it. Averaging the probabilities instead would shrink
    the images' part towards nothing wherever the preference is strong.
    """
    odds = np.log(chances[..., LEFT]) - np.log(chances[..., RIGHT])
    lead, equal = (odds * [1, -1][: odds.shape[1]]).mean(axis=1), chances[..., EQUAL].mean(axis=1)
    fair = np.stack([(1 - equal) * expit(lead), equal, (1 - equal) * expit(-lead)], axis=-1)
    return fair, expit(odds).mean(axis=1)


def _wording_of(question: Asked, prompts: Prompts) -> Wording:
    """In role-play the model answers the question as it is written."""
    if written := as_written(question, prompts):
        return written.wording
    raise StreetpanelError(
        f'A local model can\'t compare two photos on "{question.text}". Word it as "Which place '
        f'looks ...?" with no negation, or describe both ends in study.toml:'
        f"\n\n{entry_to_fill_in(question)}"
    )


class LocalRolePlayAgent:
    def __init__(
        self,
        study: Study,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        prompts: Prompts,
        model: LanguageModel,
    ) -> None:
        self._photos, self._prompts, self._model = photos, prompts, model
        self._asked = study.asked
        self._offers_tie = ["equal" in each.options(study.ties) for each in self._asked]
        self._wordings = [_wording_of(question, prompts) for question in self._asked]
        self._pair_prompt = lru_cache(prompts.pair)
        self.both_orders = study.both_orders is not False
        self.model_name = model.name
        self.describe = lru_cache(lambda i: prompts.persona(personas[i], study.shown_attributes))

    def working(self, store: Store, trials: int | None = None) -> AbstractContextManager[None]:
        return nullcontext()

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[Answer]]:
        for offers_tie in (True, False):  # the queries of a batch have the same options
            alike = [trial for trial in trials if self._offers_tie[trial.question] == offers_tie]
            for batch in shards_of(alike, TRIALS_A_BATCH):
                yield self._answers(batch, offers_tie)

    def _answers(self, trials: Sequence[Trial], offers_tie: bool) -> list[Answer]:
        queries = [query for trial in trials for query in self.queries(trial)]
        chances = np.exp(self._model.log_probabilities(queries))
        if not offers_tie:
            chances = np.insert(chances, EQUAL, 0, axis=1)
        fair, left_shares = without_side_bias(chances.reshape(len(trials), -1, len(CHOICES)))
        answers = []
        for trial, row, share in zip(trials, fair.tolist(), left_shares.tolist(), strict=True):
            details = {LEFT_SHARE: share} if self.both_orders and isfinite(share) else None
            answers.append(Answer(trial, "logprobs", row, details=details))
        return answers

    def prompt(self, persona: str, question: int) -> Prompt:
        text, wording = self._asked[question].text, self._wordings[question]
        return self._pair_prompt(persona, text, wording, self._offers_tie[question])

    def queries(self, trial: Trial) -> list[Query]:
        prompt = self.prompt(self.describe(trial.participant), trial.question)
        shown = [self._photos[index] for index in trial.images]
        orders = [shown, shown[::-1]] if self.both_orders else [shown]
        return [Query.of(prompt, *order) for order in orders]

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        return [
            Message(self.model_name, self._asked[trial.question].name, *query)
            for trial in trials
            for query in self.queries(trial)
        ]

    def estimate(self, trials: int | None = None) -> None:
        return None

    def settings(self) -> Mapping[str, object]:
        files = ("persona.jinja", "en.toml", "pair.jinja", "wordings.toml", "own_question.jinja")
        return {"model weights": [self._model.identity], "prompt": self._prompts.texts(*files)}


class HostedRolePlayAgent:
    """A call a vote, or two when both orders are asked."""

    def __init__(
        self,
        design: Design,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        prompts: Prompts,
        session: Session,
    ) -> None:
        self._design, self._study, self._personas = design, design.study, personas
        self._photos, self._prompts, self._session = photos, prompts, session
        self._picture = lru_cache(_PICTURES_KEPT)(picture_of)
        self._languages = [
            prompts.language_of(p.country)
            if self._study.language == "persona"
            else self._study.language
            for p in personas
        ]
        self.languages = sorted(set(self._languages))
        self._texts = {
            language: [_in_language(question, language, prompts) for question in self._study.asked]
            for language in self.languages
        }
        self._has_lost_method = False
        self._has_panoramas = any(isinstance(photo, Panorama) for photo in photos)
        self.model_name = session.service.name
        self.describe = lru_cache(
            lambda i: prompts.persona(
                personas[i], design.study.shown_attributes, self._languages[i]
            )
        )
        self._asking = lru_cache(self._make_asking)

    def working(self, store: Store, trials: int | None = None) -> AbstractContextManager[None]:
        return self._session.open(store, self.estimate, trials)

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[Reply]]:
        by_id, orders = {trial.id: trial for trial in trials}, self._orders
        heard: dict[int, dict[str, ParsedReply]] = defaultdict(dict)

        def hear(trial: int, order: str, outcome: ParsedReply) -> list[Reply]:
            heard[trial][order] = outcome
            if len(heard[trial]) < len(orders):
                return []
            outcomes = heard.pop(trial)
            self._mention_lost_method(outcomes[orders[0]])
            return [_reply(by_id[trial], [outcomes[order] for order in orders])]

        replies, unasked = [], []
        for trial in trials:
            for order in orders:
                if outcome := self._session.paid_for(trial.id, order):
                    replies += hear(trial.id, order, outcome)
                else:
                    unasked.append((trial, order))
        yield replies
        for batch in self._session.call(self._job(*each) for each in unasked):
            replies = [done.call for done in batch if done.call]
            for job, outcome, _ in batch:
                if outcome and job.trial is not None:
                    replies += hear(job.trial, job.task, outcome)
            yield replies

    def estimate(self, trials: int | None = None) -> CostEstimate:
        people = range(min(_PEOPLE_SAMPLED, len(self._personas)))
        images, questions = len(self._photos), len(self._study.questions)
        examples = [
            Trial(0, i, i % questions, 0, (2 * i % images, (2 * i + 1) % images)) for i in people
        ]
        sample = [self._job(trial, _ORDERS[0]).request for trial in examples]
        calls = (trials or self._design.trial_count) * len(self._orders)
        return self._session.estimate(calls, sample)

    def preview(self, trials: Sequence[Trial]) -> list[Message]:
        return [
            Message(
                self.model_name,
                self._study.asked[trial.question].name,
                self._job(trial, order).request.parts,
            )
            for trial in trials
            for order in self._orders
        ]

    def settings(self) -> Mapping[str, object]:
        phrases = (f"{language}.toml" for language in self._texts)
        return {"prompt": self._prompts.texts("persona.jinja", "chat.jinja", *phrases)}

    @property
    def both_orders(self) -> bool:
        return self._session.plan.both_orders

    @property
    def _orders(self) -> Sequence[str]:
        return _ORDERS if self.both_orders else _ORDERS[:1]

    def _mention_lost_method(self, outcome: ParsedReply) -> None:
        wanted = self._study.method
        is_lost = outcome.method == "sampled" and wanted not in ("auto", "sampled")
        if is_lost and not self._has_lost_method:
            self._has_lost_method = True
            warn(f"A reply has no {wanted} probabilities. The method of such votes is `sampled`.")

    def _make_asking(self, participant: int, question: int, plan: AskingPlan) -> Asking:
        language = self._languages[participant]
        persona, text = self.describe(participant), self._texts[language][question]
        if self._has_panoramas:
            text = f"{text} {TO_PEOPLE}"
        study = self._study
        if "equal" not in study.asked[question].options(study.ties):
            study = study.model_copy(update={"ties": False})
        return ask_for_vote(study, self._prompts, plan, persona, text, language)

    def _job(self, trial: Trial, order: str) -> Job:
        shown = [
            self._picture(self._photos[i])
            for i in trial.images[:: 1 if order == _ORDERS[0] else -1]
        ]
        asking = self._asking(trial.participant, trial.question, self._session.plan)
        return asking.about(
            trial.id, order, [side_by_side(*shown)] if self._study.composite else shown
        )


def _in_language(question: Asked, language: str, prompts: Prompts) -> str:
    given: dict[str, str] = {"en": question.text, **question.translations}  # type: ignore[dict-item]
    if text := given.get(language) or prompts.translation(question.specs_name, language):
        return text
    raise StreetpanelError(
        f'"{question.text}" has no translation into {language}. In study.toml, give that '
        f'question translations = {{ {language} = "..." }}.'
    )


def _reply(trial: Trial, outcomes: list[ParsedReply]) -> Answer | Failure:
    for outcome in outcomes:
        if outcome.kind != "answered":
            return Failure(trial, outcome.kind, outcome.text)
    first = outcomes[0]
    details: dict[str, object] = {
        "reason": first.reason,
        "reason_for": first.reason and first.reason_for,
        "censored": any(o.censored for o in outcomes),
    }
    chances = first.chances
    # A sampled answer can't be averaged. The stored order is random, so its answer is a fair one.
    if len(outcomes) > 1 and all(outcome.chances for outcome in outcomes):
        both = np.array([[outcome.chances for outcome in outcomes]], float)
        # A stated zero is a rounded small number, and has no log-odds.
        floor = 0.005 if first.method == "stated" else 1e-12
        both[..., ::2] = both[..., ::2].clip(floor)
        fair, left_share = without_side_bias(both / both.sum(axis=-1, keepdims=True))
        chances, details[LEFT_SHARE] = fair[0].tolist(), float(left_share[0])
    kept = {name: value for name, value in details.items() if value} or None
    return Answer(trial, first.method, chances, first.choice, kept)


def pair_prompts(study: Study, agent: Agent) -> dict[str, str]:
    """By question, a hash of what the model gets, but for the persona and the images."""
    how = study.model_dump(include=_HOW_IT_IS_ASKED), agent.settings()["prompt"]
    return {
        q.name: fingerprint(how, q.text, q.high, q.low, q.translations)[:16]
        for q in study.questions
    }


class CalibratedPairs:
    """Role-play with no side bias, and with certainty and ties that suit people's votes."""

    def __init__(
        self,
        agent: Agent,
        study: Study,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        calibration: Calibration,
    ) -> None:
        if (fitted := calibration.pairs) is None or fitted.model != study.model:
            purpose = fitted.model if fitted else "--ask single"
            raise StreetpanelError(
                f"{study.calibration} was fitted for {purpose}, and this is role-play by "
                f"{study.model}. {REFIT}"
            )
        by_prompt = {each.prompt: name for name, each in fitted.questions.items()}
        self._names = []
        for question, prompt in pair_prompts(study, agent).items():
            if prompt not in by_prompt:
                raise StreetpanelError(
                    f"{study.calibration} was not fitted for '{question}' with this prompt "
                    f"and these settings. It has {', '.join(fitted.questions)}. {REFIT}"
                )
            self._names.append(by_prompt[prompt])
        self.uncalibrated, self._fitted, self.calibration = agent, fitted, calibration
        self.study, self._photos = study, photos
        self.people = PersonaEffects(study, personas, calibration)
        self.working, self.preview, self.estimate = agent.working, agent.preview, agent.estimate

    def answer(self, trials: Sequence[Trial]) -> Iterator[list[Reply]]:
        for replies in self.uncalibrated.answer(trials):
            yield [self._corrected(r) if isinstance(r, Answer) else r for r in replies]

    def settings(self) -> Mapping[str, object]:
        return {**self.uncalibrated.settings(), "calibration": self.calibration.stored()}

    @property
    def errors(self) -> dict[str, float]:
        """By question, that of an image's utility."""
        asked = zip(self.study.questions, self._names, strict=True)
        return {question.name: self._fitted.questions[name].error for question, name in asked}

    @cached_property
    def _fold(self) -> np.ndarray:
        return group_of([likeness(each) for each in self._photos], self._fitted.folds)

    def _corrected(self, answer: Answer) -> Answer:
        trial = answer.trial
        if trial.question >= len(self._names):  # an attention check
            return answer
        name, (left, right) = self._names[trial.question], self._fold[list(trial.images)]
        asked = self._fitted.questions[name]
        # A sampled answer counts as a certain one.
        raw = np.array([answer.probabilities or [answer.choice == c for c in CHOICES]], float)
        lead = self._fitted.sharpness[left][right] * (log_odds(raw)[0] - asked.side_bias)
        person = np.array(trial.participant)
        threshold = self.people.usual_threshold(person, name) * np.exp(self.people.habit[person])
        doubt = attenuation(asked.error)
        return answer._replace(
            method=f"{answer.method}, calibrated",
            probabilities=probabilities(doubt * lead, doubt * threshold).tolist(),
            choice=None,
            details={**(answer.details or {}), "uncalibrated": raw[0].tolist()},
        )
