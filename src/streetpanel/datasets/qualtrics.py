"""A Qualtrics survey: the files that set it up, and the key from which its answers are read."""

import html
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ValidationError, field_validator

from streetpanel.core.responses import Pairing
from streetpanel.errors import StreetpanelError, first_problem
from streetpanel.places.panoramas import TO_PEOPLE
from streetpanel.survey_engine.background import NOT_SAID, Background
from streetpanel.survey_engine.questions import SIDE_NAMES, TABLE_OF, AnswerTable, Asked

KEY_FILE = "key.json"
_STEPS = """\
1. Host the files of images/ at {address}
   Keep key.json and key.csv to yourself.
2. In Qualtrics, create a survey from the file survey.txt. Add your consent and other questions.
3. For each block below, turn on Loop & Merge and paste its file into Field 1 of the first row.
   Tick "Randomize loop order" and "Present only", with the number given.
   Keep the questions' names, and the order of the rows and of the choices.

{blocks}

4. Export the responses as CSV, and run:
   streetpanel import-qualtrics responses.csv --key THIS_FOLDER --out answers
"""


class Block(BaseModel):
    tag: str  # the question's name in Qualtrics, and so in the columns of its data
    question: str
    kind: str
    present: int  # of the loops, to each person
    labels: list[str]  # the choices in order, or none for a slider
    loops: list[list[str]]  # image ids from the left
    correct: str | None = None  # of a check
    values: tuple[float, ...] | None = None  # what the labels of a rating count as

    @property
    def table(self) -> AnswerTable:
        return TABLE_OF[self.kind]

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in TABLE_OF:
            raise ValueError(f"there is no kind of question '{kind}'")
        return kind


class QualtricsKey(BaseModel):
    version: Literal[1, 2] = 2
    blocks: list[Block]
    files: dict[str, str]  # by image id
    alternatives: dict[str, dict[str, str]]  # image id to attribute to level
    ties: bool
    failed_checks_allowed: int
    min_seconds: float | None
    # These two decide no loop, and a key from 0.2.0 lacks them.
    pairing: Pairing = "random"
    strata: dict[str, str] = {}  # by image id
    background: dict[str, Background] = {}  # by the question's name in Qualtrics

    def reads_like(self, other: "QualtricsKey") -> bool:
        design: dict[str, Any] = dict.fromkeys(("version", "pairing", "strata"), True)
        design["blocks"] = {"__all__": {"values"}}
        return self.model_dump(exclude=design) == other.model_dump(exclude=design)

    @classmethod
    def load(cls, path: Path) -> "QualtricsKey":
        file = path / KEY_FILE if path.is_dir() else path
        remedy = "Give the folder that export-qualtrics wrote."
        if not file.is_file():
            raise StreetpanelError(f"{file} does not exist. {remedy}")
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise StreetpanelError(f"{file}: {first_problem(error)}. {remedy}") from None


def survey_files(
    key: QualtricsKey, asked: Sequence[Asked], address: str, panoramas: Collection[str] = ()
) -> dict[str, str]:
    """By name, the text of each file that sets the survey up, for images hosted at `address`."""
    questions = (_importable(*each, panoramas) for each in zip(key.blocks, asked, strict=True))
    files = {
        KEY_FILE: key.model_dump_json(indent=1),
        "survey.txt": "\n\n".join(["[[AdvancedFormat]]", *_about(key), *questions]) + "\n",
        "instructions.txt": _STEPS.format(
            address=address, blocks="\n".join(map(_set_up, key.blocks))
        ),
    }
    for block in key.blocks:
        rows = ("\t".join(address + key.files[image] for image in loop) for loop in block.loops)
        files[f"loops/{block.tag}.tsv"] = "\n".join(rows)
    return files


def _importable(block: Block, question: Asked, panoramas: Collection[str]) -> str:
    """Qualtrics' Advanced Format has no sliders, so those come in as text entries."""
    count = len(block.loops[0])
    pictures = "".join(
        f'<div style="flex:1 1 {100 // min(count, 3) - 5}%;text-align:center">'
        f'<img src="${{lm://Field/{at + 1}}}" alt="Place {name}" style="width:100%">'
        f"{name if count > 1 else ''}</div>"
        for at, name in enumerate(SIDE_NAMES[:count])
    )
    text = (
        f'{_plain(question.text)}<div style="display:flex;flex-wrap:wrap;gap:8px">{pictures}</div>'
    )
    if any(image in panoramas for loop in block.loops for image in loop):
        text += f"<small>{TO_PEOPLE}</small>"
    kind = "MC:SingleAnswer:Horizontal" if block.labels else "TE:SingleLine"
    lines = [f"[[Block:{block.tag}]]", "", f"[[Question:{kind}]]", f"[[ID:{block.tag}]]", text]
    if block.labels:
        lines += ["[[Choices]]", *map(_plain, block.labels)]
    if question.section:
        opening = (
            f"[[Block:{block.tag} introduction]]\n\n[[Question:DB]]\n{_plain(question.section)}"
        )
        lines = [opening, "", *lines]
    return "\n".join(lines)


def _about(key: QualtricsKey) -> list[str]:
    parts = ["[[Block:About you]]"] if key.background else []
    for tag, question in key.background.items():
        opening = ("[[Question:MC:SingleAnswer:Vertical]]", f"[[ID:{tag}]]", _plain(question.text))
        choices = map(_plain, (*question.options, NOT_SAID))
        parts.append("\n".join([*opening, "[[Choices]]", *choices]))
    return parts


def _plain(text: str) -> str:
    """Neither HTML, nor a tag of the format, nor piped text."""
    return html.escape(" ".join(text.split())).translate({ord(c): f"&#{ord(c)};" for c in "[]$"})


def _set_up(block: Block) -> str:
    ends = "A at 0 and B at 100" if block.table == "votes" else "from 0 to 100"
    slider = "" if block.labels else f" Change its type to Slider, with one statement, {ends}."
    return f"   {block.tag}: loops/{block.tag}.tsv, present {block.present}.{slider}"


def key_table(key: QualtricsKey) -> pd.DataFrame:
    return pd.DataFrame(
        {"column": f"{number}_{block.tag}", "question": block.question, "kind": block.kind}
        | {f"image_{name}": image for name, image in zip(SIDE_NAMES, loop, strict=False)}
        | {f"file_{name}": key.files[image] for name, image in zip(SIDE_NAMES, loop, strict=False)}
        for block in key.blocks
        for number, loop in enumerate(block.loops, 1)
    )
