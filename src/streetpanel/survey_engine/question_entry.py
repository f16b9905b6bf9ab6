"""A question written as an item of the list `questions` in study.toml."""

import json
from pathlib import Path
from textwrap import indent

from streetpanel.survey_engine.questions import Asked, Ends

TO_FILL_IN: Ends = (("",) * 4, ("",) * 4)  # a study refuses these as they are


def entry_to_fill_in(*questions: Asked) -> str:
    entries = "\n".join(question_entry(question, TO_FILL_IN) for question in questions)
    return f"questions = [\n{indent(entries, '    ')}\n]"


def question_entry(question: Asked, ends: Ends | None = None) -> str:
    """With all its keys. `ends` take the place of its own, and get a line for each caption."""
    keys = question.model_dump(exclude={"high", "low"}, exclude_defaults=True)
    if question.kind != "pair":
        keys["kind"] = question.kind
    parts = [f"{key} = {_toml(value)}" for key, value in keys.items()]
    for key, end in zip(("high", "low"), ends or question.ends or (), strict=False):
        captions = "".join(f"    {_toml(caption)},\n" for caption in end)
        parts.append(f"{key} = [\n{captions}]")
    return f"{{ {', '.join(parts)} }},"


def _toml(value: object) -> str:
    if isinstance(value, dict) and None not in value.values():
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())} }}"
    if isinstance(value, dict | tuple):  # levels without amounts are listed by their labels
        return f"[{', '.join(map(_toml, value))}]"
    text = json.dumps(
        str(value.absolute()) if isinstance(value, Path) else value, ensure_ascii=False
    )
    # JSON leaves some control characters as they are, which TOML forbids and a terminal obeys.
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
