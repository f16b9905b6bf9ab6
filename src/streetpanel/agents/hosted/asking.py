"""The calls that put a pair, or one image, before a hosted model, and the check before a run."""

import io
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.special import logit

from streetpanel.agents.backends.remote import ChatReply, ChatRequest, Picture
from streetpanel.agents.hosted.costs import Rates
from streetpanel.agents.hosted.replies.parsing import ParsedReply, read_ratings, read_vote
from streetpanel.agents.hosted.replies.words import Vocabulary
from streetpanel.errors import StreetpanelError
from streetpanel.places.photos import Photo, for_sending
from streetpanel.places.scenes import Scene, draw
from streetpanel.prompts.templates import Form, Prompt, Prompts
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.survey_engine.store import CHECK
from streetpanel.survey_engine.study import Study

_WORD_TOKENS = 16
_JSON_TOKENS = 100  # a tool call, as Anthropic makes for JSON, has a long preamble
_REASON_TOKENS = 100
_RATING_TOKENS = 16
_LOW_RESOLUTION_SIDE = 512  # what OpenAI keeps with `detail` low
_RATING_LEVELS = tuple(str(level) for level in range(0, 101, 10))
_GAP = 16
STRONG_SIDE_BIAS = 0.25  # away from an even share
_SKIP = "To run all the same, add --no-check."
_BARE, _MIDDLE, _LEAFY = (Scene(trees=trees, seed=0) for trees in (0, 0.4, 1))
# Each image in turn changes while the other stays. Swapping two would not do: a model that sees
# only the first can still guess from how green that one is.
_SIGHT = [(_LEAFY, _MIDDLE), (_BARE, _MIDDLE), (_MIDDLE, _BARE), (_MIDDLE, _LEAFY)]
# Heights for each unit of width. Two sizes show how the model counts a picture's tokens.
_USUAL, _WIDE = 3 / 4, 9 / 16
# Where the answer is plain, a preference for a side does not show. These are close calls.
_CLOSE = [(Scene(seed=seed, people=0.5), Scene(seed=seed, people=0.75)) for seed in (1, 2)]


class AskingPlan(NamedTuple):
    """How this model is best asked. The check and the replies find it, and the run keeps it."""

    method: str
    both_orders: bool = False
    thinking_tokens: int = 0
    refused: tuple[str, ...] = ()
    token_ratio: float | None = None  # reported input tokens for each one estimated
    served_model: str | None = None  # a server may keep its name and address, and swap its model
    effort: str | None = None  # of reasoning; None where that is left to the model
    rates: tuple[Rates, Rates] | None = None  # the least and the most
    is_checked: bool = False
    # False for a run from before the least reasoning and resolution were asked for.
    is_economical: bool = True


def unchecked_plan(study: Study, effort: str | None) -> AskingPlan:
    """Log-probabilities are asked for, and a plain answer is read if none come back."""
    usual = "logprobs" if study.ask == "pair" else "stated"
    method = usual if study.method == "auto" else study.method
    return AskingPlan(method, bool(study.both_orders), effort=effort)


class Job(NamedTuple):
    """One call. Within a run, `trial` and `task` name it."""

    trial: int | None
    task: str
    request: ChatRequest
    read: Callable[[ChatReply], ParsedReply]


class Asking(NamedTuple):
    """A job without its pictures."""

    prompt: Prompt
    request: ChatRequest
    read: Callable[[ChatReply], ParsedReply]

    def about(self, trial: int | None, task: str, pictures: Sequence[Picture]) -> Job:
        parts = tuple(pictures[p] if isinstance(p, int) else p for p in self.prompt.parts)
        return Job(trial, task, self.request._replace(parts=parts), self.read)


def ask_for_vote(
    study: Study, prompts: Prompts, plan: AskingPlan, persona: str, question: str, language: str
) -> Asking:
    form = Form(plan.method, study.ties, study.reasons, study.composite)
    prompt = prompts.chat(persona, question, language, form)
    is_stated, with_logprobs = plan.method == "stated", plan.method == "logprobs"
    answers = ("left", "same", "right") if study.ties else ("left", "right")
    fields = ({"reason": "string"} if study.reasons else {}) | dict.fromkeys(answers, "number")
    needed = _JSON_TOKENS if is_stated else _WORD_TOKENS
    if study.reasons:
        needed += _REASON_TOKENS
    request = _request(study, plan, needed)._replace(
        logprobs=with_logprobs,
        schema=_schema(fields) if is_stated else None,
        choices={"vote": (question, prompt.options)} if plan.method == "decisions" else None,
    )
    read = partial(read_vote, Vocabulary(prompt.options, question), with_logprobs)
    return Asking(prompt, request, read)


def ask_for_ratings(
    study: Study, prompts: Prompts, plan: AskingPlan, persona: str, texts: Sequence[str]
) -> Asking:
    # Numbered, because a user's name for a question may not be a valid key in a schema.
    questions = {f"q{number}": text for number, text in enumerate(texts, 1)}
    request = _request(study, plan, _JSON_TOKENS + _RATING_TOKENS * len(questions))
    if plan.method == "decisions":
        request = request._replace(
            choices={name: (text, _RATING_LEVELS) for name, text in questions.items()}
        )
    else:
        request = request._replace(schema=_schema(dict.fromkeys(questions, "number")))
    read = partial(read_ratings, list(questions))
    return Asking(prompts.ratings(persona, questions, plan.method), request, read)


def _request(study: Study, plan: AskingPlan, needed: int) -> ChatRequest:
    is_small = study.image_size <= _LOW_RESOLUTION_SIDE and not study.composite
    return ChatRequest(
        (),
        study.reply_tokens or needed,
        temperature=study.temperature,
        low_resolution=is_small and plan.is_economical and plan.method != "decisions",
    )


def _schema(types: dict[str, str]) -> dict[str, Any]:
    return json_schema({name: {"type": kind} for name, kind in types.items()})


def json_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def picture_of(photo: Photo) -> Picture:
    jpeg = photo.jpeg()
    return Picture(photo.id, Image.open(io.BytesIO(jpeg)).size, jpeg)


def as_picture(name: str, image: Image.Image) -> Picture:
    return Picture(name, image.size, for_sending(max(image.size)).encode(image))


def side_by_side(left: Picture, right: Picture) -> Picture:
    """Equal halves, so that neither photo is favoured by its shape."""
    width, height = map(max, left.size, right.size)
    canvas = Image.new("RGB", (2 * width + _GAP, height), "white")
    for offset, picture in ((0, left), (width + _GAP, right)):
        corner = (offset + (width - picture.size[0]) // 2, (height - picture.size[1]) // 2)
        canvas.paste(Image.open(io.BytesIO(picture.jpeg)), corner)
    return as_picture(f"{left.name} | {right.name}", canvas)


class Check:
    """A few calls on drawn scenes: can the model do the job, and how is it best asked?"""

    def __init__(
        self, study: Study, prompts: Prompts, call: Callable[[Sequence[Job]], list[ParsedReply]]
    ) -> None:
        self._study, self._prompts, self._call = study, prompts, call

    def plan(self, plan: AskingPlan) -> AskingPlan:
        return self._for_pairs(plan) if self._study.ask == "pair" else self._for_ratings(plan)

    def _for_pairs(self, plan: AskingPlan) -> AskingPlan:
        wanted = self._study.method
        for method in ("logprobs", "stated", "sampled") if wanted == "auto" else (wanted,):
            plan = plan._replace(method=method)
            (first,) = self._votes(plan, "green", _SIGHT[:1])
            if first.method == method:
                break
        else:
            _require_answers([first])
            if wanted != "auto":
                raise StreetpanelError(
                    f"The model gives no {wanted} probabilities. Leave --elicitation out."
                )
        others = [
            *self._votes(plan, "green", _SIGHT[1:2]),
            *self._votes(plan, "green", _SIGHT[2:], _WIDE),
        ]
        seen = _left_shares([first, *others])
        self._require_sight(seen, plan.method)
        # Without probabilities, a second order would only repeat what random sides already do.
        if plan.method == "sampled":
            return plan._replace(both_orders=False)
        if self._study.both_orders is None:
            pairs = [order for pair in _CLOSE for order in (pair, pair[::-1])]
            share = _left_shares(self._votes(plan, "beautiful", pairs)).mean()
            plan = plan._replace(both_orders=bool(abs(share - 0.5) > STRONG_SIDE_BIAS))
        return plan

    def _require_sight(self, shares: np.ndarray, method: str) -> None:
        leads = logit(shares.clip(1e-6, 1 - 1e-6))
        effects = leads[0::2] - leads[1::2]  # of the left image, and of the right one
        # A weak model may misjudge one image, but it reacts to it; an unseen one changes nothing.
        reactions = np.abs(effects) if method == "logprobs" else effects
        if reactions.min() > max(0.02, 0.05 * reactions.max()):
            return
        if reactions.max() > 0.02 and not self._study.composite:
            raise StreetpanelError(
                "The check failed: the model's answers follow only one of the two images. "
                f"Send both side by side as one image, with --composite. {_SKIP}"
            )
        raise StreetpanelError(
            "The check failed: the model can't tell which of two streets has more trees. Choose a "
            f"model that reads images, or try --composite or --ask single. {_SKIP}"
        )

    def _for_ratings(self, plan: AskingPlan) -> AskingPlan:
        outcomes = [*self._ratings(plan, _LEAFY, _USUAL), *self._ratings(plan, _BARE, _WIDE)]
        _require_answers(outcomes)
        high, low = ((outcome.ratings or [0])[0] or 0 for outcome in outcomes)
        if high <= low:
            raise StreetpanelError(
                f"The check failed: for greenery, the model gave a street full of trees {high:g} "
                f"and a bare one {low:g}. Choose a model that reads images. {_SKIP}"
            )
        return plan

    def _votes(
        self,
        plan: AskingPlan,
        question: str,
        pairs: Sequence[tuple[Scene, Scene]],
        shape: float = _USUAL,
    ) -> list[ParsedReply]:
        asking = ask_for_vote(self._study, self._prompts, plan, "", SPECS_QUESTIONS[question], "en")
        shown = [[self._picture(scene, shape) for scene in pair] for pair in pairs]
        if self._study.composite:
            shown = [[side_by_side(*pair)] for pair in shown]
        return self._call([asking.about(None, CHECK, pictures) for pictures in shown])

    def _ratings(self, plan: AskingPlan, scene: Scene, shape: float) -> list[ParsedReply]:
        # As many questions as the run has, so that the reply is as long.
        texts = [SPECS_QUESTIONS["green"], *(each.text for each in self._study.questions[1:])]
        asking = ask_for_ratings(self._study, self._prompts, plan, "", texts)
        return self._call([asking.about(None, CHECK, [self._picture(scene, shape)])])

    def _picture(self, scene: Scene, shape: float) -> Picture:
        side = self._study.image_size
        return _drawn(scene, (side, int(side * shape)))


@lru_cache(32)  # a benchmark checks many models
def _drawn(scene: Scene, size: tuple[int, int]) -> Picture:
    return as_picture("scene", draw(scene, size))


def _require_answers(outcomes: Sequence[ParsedReply]) -> None:
    for outcome in outcomes:
        if outcome.kind != "answered":
            raise StreetpanelError(
                f"The check failed: the model's reply was {outcome.kind} ({outcome.text!r:.300}). "
                f"Choose a model that follows instructions, or try --ask single. {_SKIP}"
            )


def _left_shares(outcomes: Sequence[ParsedReply]) -> np.ndarray:
    """Left's part of left and right."""
    _require_answers(outcomes)
    chances = np.array(
        [o.chances or [o.choice == "left", 0, o.choice == "right"] for o in outcomes], float
    )
    sides = chances[:, ::2] + 1e-9
    return np.asarray(sides[:, 0] / sides.sum(axis=1))
