"""`import-qualtrics`: the answers to an exported survey, as a run's CSV files."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.outputs import OwnFolder
from streetpanel.core.responses import Responses, Scale
from streetpanel.core.writing import write_table
from streetpanel.datasets.cells import check_cells, numbers
from streetpanel.datasets.qualtrics import Block, QualtricsKey
from streetpanel.datasets.tables import read_table
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.files import RUN_DB, user_path
from streetpanel.messages import say, warn
from streetpanel.scoring.scales import MIDDLE
from streetpanel.survey_engine.background import NOT_SAID
from streetpanel.survey_engine.outline import FAILED_CHECKS, TOO_FAST
from streetpanel.survey_engine.questions import CHOICE_COLUMNS
from streetpanel.workflows.stored_run import ANSWER_FILES, CSV_FILES, as_written

_ID, _DURATION = "ResponseId", "Duration (in seconds)"
_LOOPED = re.compile(r"(\d+)_(S\d+)(?:_\d+)?")  # a slider's column ends in its statement's number
# A status is a sum of flags, such as 17 for an offline preview. Its label joins their words.
_NOT_A_PERSON = {1: "preview", 2: "test", 8: "spam"}
_A_PERSON = re.compile(r"ip ?address|normal|imported|offline|ex( offline)?")
# Qualtrics' own columns, among them addresses, names and coordinates, are not carried over.
_ITS_OWN = re.compile(
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Finished|ResponseId|Recipient\w+|"
    r"External\w*Reference|Location\w+|DistributionChannel|UserLanguage|Duration .*|\d+_.*"
)
_SIDES = ("left", "right", "equal")  # in the order of the choices


class _Answer(NamedTuple):
    participant: str
    block: Block
    images: list[str]
    value: int  # a choice's index, or a slider's position


def import_qualtrics(
    responses: str | Path, key: str | Path, out: str | Path, *, force: bool = False
) -> dict[str, pd.DataFrame]:
    """Write votes, ratings, choices and participants, as far as the survey has them, to `out`.

    `responses` is the file that Qualtrics exported, and `key` the folder of `export_qualtrics`.
    The tables are returned by name. `force` replaces the answers of other people, and files that
    this did not write.
    """
    path, known = user_path(responses), QualtricsKey.load(user_path(key))
    if (user_path(out) / RUN_DB).exists():
        raise StreetpanelError(
            f"{out} holds a run, which would be read in place of these answers. Choose another "
            "--out folder."
        )
    folder = OwnFolder(out, "import-qualtrics", CSV_FILES, force=force, inputs=[path])
    table = _responses(path)
    answers = list(_answers(table, known, path))
    if not answers:
        raise StreetpanelError(
            f"{path} has no answers in columns such as 1_S1. Export the responses to the survey "
            "that this key was made for, and keep its questions' names."
        )
    people = _participants(table, answers, known, path)
    if not force:
        _require_the_same_people(folder.path / "participants.csv", people, path)
    excluded = set(people["participant"][people["excluded"]])
    tables = {"participants": people}
    gathered = _gathered(answers, known, path.name)
    for name in ANSWER_FILES:
        if len(getattr(gathered, name)):
            own = as_written(gathered, name)
            is_excluded = own["participant"].isin(excluded)
            tables[name] = own[~is_excluded].reset_index(drop=True)
            if excluded:
                tables[f"excluded_{name}"] = own[is_excluded].reset_index(drop=True)
    with folder.filling() as draft:
        for stem, own in tables.items():
            write_table(own, draft / f"{stem}.csv")
    say(f"Read {len(people):,} people, of whom {len(excluded):,} are excluded, into {folder.path}.")
    if excluded:
        warn("Their answers are in no score, and are kept in the files named excluded_.")
    return tables


def _require_the_same_people(earlier: Path, people: pd.DataFrame, path: Path) -> None:
    """A later export holds the earlier responses too. A second wave does not."""
    before = read_table(earlier, ["participant"])["participant"] if earlier.is_file() else ()
    if lost := len({*before} - {*people["participant"]}):
        raise StreetpanelError(
            f"{earlier.parent} has the answers of {lost:,} people who are not in {path}, and they "
            "would be lost. Choose another --out folder, or add --force."
        )


def _responses(path: Path) -> pd.DataFrame:
    table = read_table(path, [_ID])
    if missing := [name for name in (_ID, "Status", "Finished", _DURATION) if name not in table]:
        raise StreetpanelError(
            f"{path} lacks {missing[0]}. Export it from Qualtrics with all fields."
        )
    # The header goes on for two more rows, which have no response's id.
    table = table[table[_ID].str.startswith("R_")]
    statuses = table["Status"].str.strip().str.casefold()
    is_person = statuses.map({status: _is_person(status) for status in statuses.unique()})
    check_cells(is_person.notna(), table["Status"], path, "Export the responses with numbers.")
    check_cells(~table[_ID].duplicated(), table[_ID], path, "It is there twice. Remove one.")
    if others := len(table) - is_person.sum():
        warn(f"{path}: left out {others:,} previews, tests and spam.")
    return table.loc[is_person.astype(bool)]


def _is_person(status: str) -> bool | None:
    """None for a label that is not known, such as one in another language."""
    if status.isdecimal():
        return not int(status) & sum(_NOT_A_PERSON)
    if any(word in status for word in _NOT_A_PERSON.values()):
        return False
    return True if _A_PERSON.fullmatch(status) else None


def _is_in_numbers(table: pd.DataFrame) -> bool:
    """A label may itself be a number, so another column must tell which kind of export this is."""
    return bool(table["Finished"].isin(["0", "1"]).all())


def _label(cell: str) -> str:
    return " ".join(html.unescape(cell).split())


def _background(
    table: pd.DataFrame, key: QualtricsKey, path: Path
) -> Iterator[tuple[str, pd.Series]]:
    """Each attribute's name, and its answers as `serve` stores them."""
    for tag, question in key.background.items():
        if tag not in table:
            warn(f"{path} has no column {tag}, so nobody's {question.name} is known.")
            continue
        labels = (*question.options, NOT_SAID)
        offered = map(str, range(1, len(labels) + 1)) if _is_in_numbers(table) else labels
        meant = dict(zip(offered, (*question.options, None), strict=True)) | {"": None}
        cells = table[tag].map(lambda cell, known=meant: cell if cell in known else _label(cell))
        check_cells(cells.isin(meant), table[tag], path, "Undo any change to its choices.")
        yield question.name, cells.map(meant).astype("str")


def _answers(table: pd.DataFrame, key: QualtricsKey, path: Path) -> Iterator[_Answer]:
    in_numbers = _is_in_numbers(table)
    blocks, ids = {block.tag: block for block in key.blocks}, table[_ID].tolist()
    looped = {
        name: found for name in table if (found := _LOOPED.fullmatch(name)) and found[2] in blocks
    }
    if others := [name for name in table if re.match(r"\d+_", name) and name not in looped]:
        warn(f"{path}: not used, as the key has no such question: {some_of(others)}.")
    cells = table[list(looped)].to_numpy()
    columns = list(looped.values())
    for row, at in zip(*np.nonzero(cells != ""), strict=True):
        column, cell = columns[at], _label(cells[row, at])
        block = blocks[column[2]]
        if in_numbers or not block.labels:
            offered = list(map(str, _points(block)))
        else:
            offered = [" ".join(label.split()) for label in block.labels]
        if cell not in offered or not 1 <= int(column[1]) <= len(block.loops):
            raise StreetpanelError(
                f"{path}, line {table.index[row]}: {cell!r:.60} in {column[0]} does not fit the "
                "key. Give the key of this very survey, and undo any change to its choices."
            )
        yield _Answer(ids[row], block, block.loops[int(column[1]) - 1], offered.index(cell))


def _participants(
    table: pd.DataFrame, answers: list[_Answer], key: QualtricsKey, path: Path
) -> pd.DataFrame:
    given = table[_ID].map(Counter(answer.participant for answer in answers))
    failed = Counter(
        participant
        for participant, block, images, value in answers
        if block.correct and value != images.index(block.correct)
    )
    least = (key.min_seconds or 0) * given / sum(block.present for block in key.blocks)
    rules = {
        FAILED_CHECKS: table[_ID].map(failed) > key.failed_checks_allowed,
        TOO_FAST: numbers(table[_DURATION], path) < least,
    }
    why = [" and ".join(row.index[row]) for _, row in pd.DataFrame(rules).iterrows()]
    further = [name for name in table if not _ITS_OWN.fullmatch(name)]
    people = (
        table[further]
        .drop(columns=list(key.background), errors="ignore")
        .assign(
            **dict(_background(table, key, path)),
            participant=table[_ID],
            finished=table["Finished"].str.lower().isin(["1", "true"]),
            excluded=list(map(bool, why)),
            excluded_for=why,
        )
    )
    return people[["participant", *people.columns.drop("participant")]].reset_index(drop=True)


def _gathered(answers: list[_Answer], key: QualtricsKey, name: str) -> Responses:
    votes: list[tuple[object, ...]] = []
    ratings, choices, without_side = [], [], 0
    for task, (who, block, images, value) in enumerate(answers, 1):
        if block.table == "ratings":
            ratings.append((who, block.question, images[0], _ratings(block)[value]))
        elif block.table == "choices":
            choices += [
                dict(zip(CHOICE_COLUMNS, (who, task, at + 1, int(at == value)), strict=True))
                | key.alternatives[image]
                for at, image in enumerate(images)
            ]
        elif block.table == "votes" and block.labels:
            votes.append((who, block.question, *images, _SIDES[value], None))
        elif block.table == "votes" and value == MIDDLE and not key.ties:
            without_side += 1
        elif block.table == "votes":
            side = "equal" if value == MIDDLE else _SIDES[value > MIDDLE]
            votes.append((who, block.question, *images, side, value))
    if without_side:
        warn(f"Left out {without_side:,} sliders at the middle, as the study offers no ties.")
    of_votes = ["participant", "question", "left", "right", "choice", "slider"]
    rated = {block.question: _ratings(block) for block in key.blocks if block.table == "ratings"}
    return Responses(
        name=name,
        votes=pd.DataFrame(votes, columns=of_votes).dropna(axis=1, how="all"),
        ratings=pd.DataFrame(ratings, columns=["participant", "question", "image", "rating"]),
        choices=pd.DataFrame(choices),
        scales={question: Scale(points[0], points[-1]) for question, points in rated.items()},
        images=pd.DataFrame(key.strata.items(), columns=["image", "stratum"]),
        pairing=key.pairing,
    )


def _ratings(block: Block) -> Sequence[float]:
    return block.values or _points(block)


def _points(block: Block) -> range:
    """The number of each label, or the positions of a slider."""
    return range(1, len(block.labels) + 1) if block.labels else range(101)
