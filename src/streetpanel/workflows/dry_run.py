"""`run --dry-run`: what the models would get, and what that would cost."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from streetpanel.agents.backends.remote import Picture
from streetpanel.agents.hosted.costs import CostEstimate
from streetpanel.messages import say
from streetpanel.places.photos import Photo
from streetpanel.report.understanding import say_understanding
from streetpanel.survey_engine.study import Checks, Paths, Questions, Study, Table
from streetpanel.workflows.preparation import prepare, study_keywords
from streetpanel.workflows.teaching import teaching_preview


class DryRun(NamedTuple):
    messages: pd.DataFrame
    """`model, question, message, reply_start, options` for the first trial of each question."""
    estimate: CostEstimate | None
    """`calls, tokens_low, tokens_high, cost_low, cost_high`, for a hosted model."""


def dry_run(
    source: str | Path | Study,
    *,
    n: int | None = None,
    images: Paths | None = None,
    questions: Questions | None = None,
    pairs_per_question: int | None = None,
    ties: bool | None = None,
    pairing: str | None = None,
    strata: str | None = None,
    image_table: str | Path | None = None,
    image_ids: Sequence[str] | None = None,
    checks: Checks | None = None,
    failed_checks_allowed: int | None = None,
    min_seconds: float | None = None,
    seed: int | None = None,
    population: Table | None = None,
    fieldwork: Table | None = None,
    model: object = None,
    ask: str | None = None,
    persona: str | None = None,
    read_as: str | Sequence[str] | None = None,
    both_orders: bool | None = None,
    prompts: str | Path | None = None,
    calibration: str | Path | None = None,
    plant: Table | None = None,
    teacher: object = None,
    teacher_photos: int | None = None,
    elicitation: str | None = None,
    reasons: bool | None = None,
    composite: bool | None = None,
    language: str | None = None,
    image_size: int | None = None,
    temperature: float | None = None,
    effort: str | None = None,
    budget: float | None = None,
    token_cap: int | None = None,
    price: str | tuple[float, float] | None = None,
    flex: bool | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    reply_tokens: int | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    yes: bool = False,
    check: bool = True,
    retry_failed: bool = False,
) -> DryRun:
    """What `run` would send to the models, and what that would cost.

    The parameters are those of `run`, but for where the work is done and kept. It loads no model,
    makes no call and needs no key.
    """
    survey = prepare(source, n, study_keywords(locals()))
    trials = survey.design.trials(0)
    messages = survey.agent.preview([t for t in trials if t.participant == t.position == 0])
    estimate = survey.agent.estimate()
    say_understanding(survey)
    if survey.study.teacher:
        to_teacher, estimate = teaching_preview(survey)
        messages = [*to_teacher, *messages]
    say(
        f"{survey.design.trial_count:,} trials for {len(survey.personas):,} personas on "
        f"{len(survey.shown):,} images, with prompts {survey.prompts.version}. "
        "The first trial of each question follows."
    )
    if not survey.study.is_local and survey.study.ask == "pair":
        say("The check before the run may choose another form of answer, or ask in both orders.")
    texts = {question.name: question.text for question in survey.study.asked}
    rows = [
        (model, texts.get(question, question), "".join(map(_shown, parts)), reply_start, options)
        for model, question, parts, reply_start, options in messages
    ]
    table = pd.DataFrame(rows, columns=["model", "question", "message", "reply_start", "options"])
    return DryRun(table, estimate)


def _shown(part: str | Photo | Picture) -> str:
    if isinstance(part, str):
        return part
    name, (width, height) = (
        (part.id, part.picture().size) if isinstance(part, Photo) else (part.name, part.size)
    )
    return f"[image {name}, {width}x{height}]"
