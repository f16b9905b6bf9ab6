"""`describe`: how questions are understood, and their ends as entries of study.toml."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from streetpanel.agents.factory import AgentFactory
from streetpanel.agents.hosted.describing import written_ends
from streetpanel.agents.hosted.service import Controls
from streetpanel.agents.understanding import Understanding
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.messages import say, warn
from streetpanel.prompts.templates import Prompts
from streetpanel.qualities.entries import bank
from streetpanel.report.run.words import spending_in_words
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.question_entry import TO_FILL_IN, question_entry
from streetpanel.survey_engine.questions import Asked, Ends
from streetpanel.survey_engine.resuming import open_run
from streetpanel.survey_engine.store import Setup
from streetpanel.survey_engine.study import Questions, Study
from streetpanel.survey_engine.study_file import load_study, study_file_at
from streetpanel.workflows.preparation import located, study_and_controls, study_keywords

_NO_PHOTOS = [Path()]  # a study must name some, and none is read
_COMMENT_WIDTH = 90


def describe(
    source: str | Path | Study | None = None,
    *,
    questions: Questions | None = None,
    model: object = None,
    prompts: str | Path | None = None,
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
) -> pd.DataFrame:
    """How a local model understands `questions`, or those of a study.toml. No photo is read.

    Returns `question, text, basis, quality, reversed, high, low, note, entry`. `basis` is "built
    in", "bank", "ends", "prompt file", "model-written" or "not understood". `entry` is an item for
    the list `questions` in study.toml.

    A hosted `model` writes `high` and `low` for those that are not understood. A study's own model
    is never called. The other parameters are those of `run`.

    With no question, it returns the bank: `name, topic, question, model_written, checked, fitted`.
    """
    calls = study_keywords(locals(), but=("questions", "prompts"))
    if not yes:
        del calls["yes"]
    if calls and model is None:
        warn(f"Not used without a hosted model: {', '.join(calls)}.")
    if source is None and questions is None:
        if model is not None or prompts:
            raise StreetpanelError("Say what to describe: give --question, or a study.toml.")
        return _bank_table()
    study = _study_of(located(source), questions, prompts)
    writer = None if model is None else _writer(study, calls)
    understood = _factory(study, Controls()).understood
    unknown = [each for each in study.questions if understood[each.name].basis == "text"]
    written = _written(writer, unknown) if writer else {}
    rows = [
        _unknown_row(each, writer.study.model if writer else None, written.get(each.text))
        if each in unknown
        else _understood_row(each, understood[each.name])
        for each in study.questions
    ]
    if left := [
        f"\u201c{row['question']}\u201d" for row in rows if row["basis"] == "not understood"
    ]:
        remedy = "" if writer else ", or add a hosted --model to write them"
        warn(f"Not understood: {some_of(left)}. Fill in high and low{remedy}.")
    return pd.DataFrame(rows)


def _bank_table() -> pd.DataFrame:
    rows = [
        (name, entry.topic, entry.more[0], True, entry.checked, name in SPECS_QUESTIONS)
        for name, entry in bank().items()
    ]
    return pd.DataFrame(
        rows, columns=["name", "topic", "question", "model_written", "checked", "fitted"]
    )


def _study_of(
    source: Path | Study | None, questions: Questions | None, prompts: str | Path | None
) -> Study:
    """As a local model takes it, since a hosted one gets the questions themselves."""
    if isinstance(source, Path) and not study_file_at(source):
        raise StreetpanelError(
            f"{source} is no study.toml. Give one, or give a question as --question TEXT."
        )
    study = load_study(source, images=_NO_PHOTOS, questions=questions, prompts=prompts)
    if "questions" not in study.model_fields_set:  # only a whole study stands for SPECS's ten
        load_study(source)
    as_local = {} if study.is_local else {"model": "local", "calibration": None}
    return study.model_copy(update={"ask": "single", **as_local})


def _factory(study: Study, controls: Controls) -> AgentFactory:
    no_trials = Design(study.model_copy(update={"questions": ()}), 1, 0)
    return AgentFactory(study, no_trials, [], [], Prompts(study.prompts), controls, learns=True)


def _writer(study: Study, calls: dict[str, Any]) -> AgentFactory:
    """Of the study's settings only its caps hold, as the others are those of another model."""
    if isinstance(model := calls["model"], str) and model.partition(":")[0] == "local":
        raise StreetpanelError(
            f"{model} can't write ends. Drop --model, or give a hosted one such as "
            "openai:gpt-6-luna."
        )
    own, controls = study_and_controls(None, None, calls | {"images": _NO_PHOTOS, "check": False})
    caps = study.model_dump(include={"budget", "token_cap"} - calls.keys())
    return _factory(own.model_copy(update=caps), controls)


def _written(writer: AgentFactory, questions: Sequence[Asked]) -> dict[str, Ends]:
    session = writer.session
    if not questions:
        say(f"Every question is understood, so {writer.study.model} was not asked.")
        return {}
    no_run = Setup({"questions": []}, [], {})  # the store only counts what is spent
    with TemporaryDirectory() as folder, open_run(Path(folder), no_run) as store:
        try:
            return written_ends(session, store, [question.text for question in questions])
        finally:
            if (spent := store.spending()).replies:
                say(f"Spent: {spending_in_words(spent)}.")


def _understood_row(question: Asked, found: Understanding) -> dict[str, object]:
    ends = (found.wording.caption_high, found.wording.caption_low)
    note, entry = found.sentence(question.name), question_entry(question, ends)
    if found.basis == "built in":  # pasting the entry must not cost a question its fit
        loss = _comment("With ends of its own, it would lose its fit to people's scores:")
        entry = f"{question_entry(question)}\n{loss}\n{textwrap.indent(entry, '# ')}"
    elif not question.ends:
        note += " It needs these ends in the study only if you change them."
    row = _row(question, found.basis, ends, note, entry)
    return row | {"quality": found.quality, "reversed": found.is_reversed}


def _unknown_row(question: Asked, writer: str | None, ends: Ends | None) -> dict[str, object]:
    note = f"\u201c{question.name}\u201d is not understood."
    if ends and all(ends):
        note += (
            f" {writer} wrote these ends, which have not been checked against people. Read them "
            "first: high must be what people would pick."
        )
        return _row(question, "model-written", ends, note, question_entry(question, ends))
    if writer:
        why = "finds nothing in a street photo that bears on it" if ends else "wrote no usable ends"
        note += f" {writer} {why}."
    note += (
        " Fill in high with places that people would pick, and low with their opposites. Name "
        "things that can be seen, in English and without negation."
    )
    return _row(question, "not understood", ((), ()), note, question_entry(question, TO_FILL_IN))


def _row(question: Asked, basis: str, ends: Ends, note: str, entry: str) -> dict[str, object]:
    return {
        "question": question.name,
        "text": question.text,
        "basis": basis,
        "quality": None,
        "reversed": False,
        "high": list(ends[0]),
        "low": list(ends[1]),
        "note": note,
        "entry": f"{_comment(note)}\n{entry}",
    }


def _comment(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return textwrap.indent(textwrap.fill(printable, _COMMENT_WIDTH, break_on_hyphens=False), "# ")
