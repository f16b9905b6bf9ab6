"""What people will read in a human pilot's follow-up. A file of answers does not hold it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from streetpanel.core.answers import Answers
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError
from streetpanel.files import RUN_DB, user_path
from streetpanel.survey_engine.outline import Outline
from streetpanel.survey_engine.questions import KINDS
from streetpanel.survey_engine.study import Questions
from streetpanel.text import several

Keys = dict[str, Any]
"""Of a question in a study file."""


def wordings_in(
    given: Questions | None, pilot: Responses, of_census: Collection[str]
) -> tuple[dict[str, Keys], dict[str, str]]:
    """By name: the questions that --question picks, and the texts that it gives attributes."""
    asked = {*pilot.votes["question"].unique(), *pilot.ratings["question"].unique()}
    wanted, of_attributes = {}, {}
    for each in [given] if isinstance(given, str | Mapping) else given or ():
        if not isinstance(each, str):
            wanted[str(each.get("name"))] = dict(each)
            continue
        name, _, text = (each, "", "") if each in asked else map(str.strip, each.partition("="))
        if text and name not in asked and name in (*pilot.attribute_names(), *of_census):
            of_attributes[name] = text
        else:
            wanted[name] = {"text": text} if text else {}
    return wanted, of_attributes


def worded(
    questions: Sequence[Keys],
    wanted: Mapping[str, Keys],
    answers: Sequence[Answers],
    beside: Mapping[str, Any],
) -> tuple[list[Keys], list[str]]:
    """With the user's words, or else those of a served pilot, and notes on any that are neither."""
    served, labels = _served(beside.get("source")), _labels(beside.get("labels"))
    found, notes = [], []
    for question, own in zip(questions, answers, strict=True):
        name, points = question["name"], question.get("scale", ())
        given = served.get(name, {}) | wanted.get(name, {})
        if labels and question["kind"] == "rating":
            given["scale"] = labels
        if len(given.get("scale") or points) != len(points):
            scale = f"the points {', '.join(points)}" if points else "a slider's scale"
            raise StreetpanelError(
                f"{len(given['scale'])} labels were given, but '{name}' has {scale}. Give one for "
                "each point, lowest first."
            )
        if "text" not in given and not name.endswith(("?", "\uff1f")):
            given["text"] = _known_text(question) or name
            notes.append(unworded(name, given["text"]))
        if points and "scale" not in given:
            notes.append(
                f"The answers to {name} would be labelled {', '.join(points)}. Give words with "
                "--labels, lowest first, or edit its scale."
            )
        elif not (points or own.ballots) and (ends := own.source.scale(name)) != (0, 100):
            notes.append(
                f"{name} would be answered on a slider from 0 to 100, which stands for the "
                f"pilot's {ends.low:g} to {ends.high:g}."
            )
        found.append(question | given)
    return found, notes


def unworded(name: str, text: str) -> str:
    return (
        f'People would be asked {"just" if text == name else "the usual wording,"} "{text}". Give '
        f'your wording with --question "{name}=TEXT", or edit its text.'
    )


def _labels(given: str | Sequence[str] | None) -> list[str]:
    """One text has them all, between commas."""
    labels = several(given)
    return [each.strip() for each in labels[0].split(",")] if len(labels) == 1 else labels


def _served(source: object) -> dict[str, Keys]:
    folder = getattr(source, "folder", source)
    outline = Outline.peek(user_path(folder) / RUN_DB) if isinstance(folder, str | Path) else None
    kept = {"text", "scale", "section", "translations"}
    questions = outline.questions if outline else ()
    return {each.name: each.model_dump(include=kept, exclude_defaults=True) for each in questions}


def _known_text(question: Keys) -> str | None:
    """That of SPECS or of the bank, for a question of that name."""
    try:
        return KINDS[question["kind"]].model_validate({"name": question["name"]}).text
    except ValueError:
        return None
