"""From a user's file or data frame to a sheet with a row for each answer, whatever its layout."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from streetpanel.datasets.cells import missing
from streetpanel.datasets.columns.answer_codes import (
    SKIP,
    outcome_words,
    spelled_choices,
    vocabulary,
)
from streetpanel.datasets.columns.cues import (
    are_whole,
    describes_images,
    few_labels,
    holds_counts,
    holds_questions,
    is_steady,
)
from streetpanel.datasets.columns.marked_rows import counted_rows, valid_rows
from streetpanel.datasets.columns.names import (
    COUNT_WORDS,
    HEADER_NAMES,
    ROLES,
    ROW_IDS,
    by_spelling,
    column_called,
    find_columns,
    first_of,
    image_roles,
    is_answer_name,
    is_called,
    is_complete,
)
from streetpanel.datasets.columns.sheet import (
    SHARED_ROLES,
    Sheet,
    checked_options,
    shared_roles,
    sheet_of,
)
from streetpanel.datasets.conditions import Condition
from streetpanel.datasets.layouts.finding import as_long
from streetpanel.datasets.layouts.rows import without_other_trials
from streetpanel.datasets.spellings import numbered_apart, specs_question
from streetpanel.datasets.tables import (
    described,
    first_row,
    read_cells,
    under_header,
    without_total,
)
from streetpanel.datasets.votes.headers import (
    evident_columns,
    looks_like_data,
    with_spanning_titles,
    without_labels,
)
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.text import folded, nesting

_CODES = (*CHOICES, SKIP, "scale", "question", "invalid")
_VAGUE_QUESTIONS = ("attribute", "category", "categoryid", "studyid")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a file of answers is read."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """From `checked_columns`."""
    codes: Mapping[str, str] = field(default_factory=dict)
    key: pd.DataFrame | None = None
    keep: Sequence[Condition] = ()
    known_images: Collection[str] = ()
    elsewhere: Collection[str] = ()
    """The columns of other tables, which `keep` and the weight may be about."""
    by: Sequence[str] = ()
    """Groupings that will be compared. A column that one of them names is an attribute."""


def read_answers(source: Path | pd.DataFrame, options: Options) -> Sheet:
    key, elsewhere = options.key, options.elsewhere
    codes = checked_options(options.codes, _CODES, "--codes")
    question, invalid = codes.pop("question", None), codes.pop("invalid", None)
    in_key = () if key is None else key["column"]
    table, header, named = _table(source, dict(options.columns), codes, in_key)
    place = described(source)
    table, labels = without_labels(table, place) if header else (table, {})
    table, labels = with_spanning_titles(table, labels)
    if table.empty:
        raise StreetpanelError(f"{place} has a header and no rows. Give a table with answers.")

    found = _roles(list(table), named, place)
    sheet = sheet_of(table, place, found, named, options.keep, elsewhere)
    if "weight" in named:
        weight = column_called(named["weight"], [*sheet.table, *elsewhere], place)
        sheet = replace(sheet, attributes=[*sheet.attributes, weight])
    spelled = {folded(name): name for name in sheet.free()}
    parts = {folded(part) for grouping in options.by for part in nesting(grouping, spelled)}
    compared = [name for spelling, name in spelled.items() if spelling in parts]
    sheet = replace(sheet, attributes=[*sheet.attributes, *compared])
    free = [name for name in sheet.free() if name not in sheet.kept_by]
    sheet = replace(
        sheet,
        table=valid_rows(sheet.table, free, sheet.shared(), invalid, place),
        codes=codes,
        question=question and (specs_question(question) or question),
        labels=labels,
        key=key,
        known_images=options.known_images,
    )
    sheet = _with_evident_roles(without_other_trials(as_long(sheet, header or first_row(table))))
    if question and "question" in sheet:
        aside = shlex.quote("ignore=" + sheet.columns["question"])
        remedy = "" if "question" in sheet.settled else f", or add --columns {aside}"
        raise StreetpanelError(
            f"--codes: {place} names its own questions, in {sheet.columns['question']}. "
            f"Leave out question={remedy}."
        )
    if "count" in sheet:
        sheet = replace(sheet, table=counted_rows(sheet.table, str(sheet["count"].name), place))
    return sheet


def checked_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    return checked_options(columns or {}, (*ROLES, *SHARED_ROLES, "images", "weight"), "--columns")


def _roles(names: Sequence[str], named: Mapping[str, str], place: str) -> dict[str, str]:
    given = {role: name for role, name in named.items() if role in ROLES}
    taken = {name for listed in shared_roles(named, names, place).values() for name in listed}
    return find_columns(names, given, place, taken)


def _table(
    source: Path | pd.DataFrame,
    named: dict[str, str],
    codes: Mapping[str, str],
    in_key: Collection[str],
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """The table, its header if it has one, and `--columns` with any that its cells make evident."""
    place = described(source)
    given = {role: name for role, name in named.items() if role in ROLES}
    numbered = isinstance(source, Path) and given and all(map(str.isdecimal, given.values()))
    by_position = numbered and is_complete(given)
    cells = read_cells(source, () if by_position else [*HEADER_NAMES, *given.values(), *in_key])
    if cells.empty:
        raise StreetpanelError(f"{place} is empty. Give a table with a row for each vote.")
    if len(cells) > 2:
        cells = without_total(cells, place)
    header = first_row(cells)
    by_number = cells.rename(columns=lambda at: f"column {at + 1}")
    # A number may also be a column's name, as pandas calls its counts 0.
    if by_position or (numbered and not set(given.values()) <= set(header)):
        return by_number, [], named
    if is_complete(found := find_columns(header, {}, place)) or is_complete(given):
        return under_header(cells, place, _roles(header, named, place).values()), header, named
    if not given and not len(in_key) and "images" not in named:
        if evident := evident_columns(cells, vocabulary(codes)):
            at = {role: str(evident[role] + 1) for role in sorted(evident, key=evident.__getitem__)}
            listed = ",".join(map("=".join, at.items()))
            warn(f"{place} has no header. It is read as with --columns {listed}.")
            return by_number, [], at | named
        if isinstance(source, Path) and not found and looks_like_data(cells):
            return by_number, [], named
    # Forms repeat a question's title, and a square of wins has none in its corner.
    names = [
        name or (f"column {at + 1}" if cells[at].str.strip().any() else "")
        for at, name in enumerate(header)
    ]
    return under_header(cells, place, (), numbered_apart(names)), header, named


def _with_evident_roles(sheet: Sheet) -> Sheet:
    """With the roles that a column's name alone does not settle, but its cells do."""
    table, found = sheet.table.drop(columns=sheet.attributes, errors="ignore"), dict(sheet.columns)

    def take(role: str, name: str | None) -> None:
        if name is not None:
            found[role] = name

    def free() -> dict[str, str]:
        return by_spelling(name for name in table if name not in found.values())

    # A response's id that is new in every row says no more than the row's number, but in Qualtrics.
    if "participant" not in found and (session := first_of(ROW_IDS[:4], free())):
        is_telling = sheet.labels or 1 < table[session].nunique() < len(table)
        take("participant", session if is_telling else None)
    if "question" not in found:
        take("question", _question(table, found, free(), sheet.place))
    if image_roles(found) == ("winner", "loser") and "choice" not in found:
        outcomes = (name for name in free().values() if _is_outcome(table[name], sheet.codes))
        take("choice", next(outcomes, None))
    counts = list({name for name in free().values() if is_called(name, COUNT_WORDS)})
    if "count" not in found and len(counts) == 1 and _counts_rows(table, counts[0], found):
        take("count", counts[0])
    return replace(sheet, columns=found)


def _question(
    table: pd.DataFrame, found: Mapping[str, str], free: Mapping[str, str], place: str
) -> str | None:
    if asking := [name for name in table if name in free.values() and holds_questions(table[name])]:
        return str(asking[0])
    if not (name := first_of(_VAGUE_QUESTIONS, free)) or not (labels := few_labels(table[name])):
        return None
    if len(labels) == 1:
        return None if folded(name).endswith("id") else name
    images = [table[found[role]] for role in image_roles(found)]
    # In a small sample of a large study, no image is seen twice.
    is_sample = folded(name) == "categoryid" and pd.concat(images).is_unique
    if folded(name) != "studyid" and not is_sample and describes_images(table[name], images):
        warn(f"{place}: {name} is not taken as the question, since it goes with the images.")
        return None
    return name


def _is_outcome(column: pd.Series, codes: Mapping[str, str]) -> bool:
    if not is_answer_name(column.name) or not (labels := few_labels(column)):
        return False
    return bool(spelled_choices(pd.Series(labels), outcome_words(codes)).notna().all())


def _counts_rows(table: pd.DataFrame, name: str, found: Mapping[str, str]) -> bool:
    """A table of counts lists each answer once. Any other `n` is left to be asked about."""
    whose = table[found["participant"]] if "participant" in found else None
    others = table.columns.difference([name, *found.values()])
    # In a fuller table, `frequency` could be how often someone cycles.
    if folded(name) != "count" and (whose is not None or len(others)):
        return False
    if image_roles(found) == ("image",):
        # An image's only row holds a mean, which is not what each of its raters said.
        asked = [found[role] for role in ("image", "question") if role in found]
        if "rating" not in found or not table.duplicated(asked).any():
            return False
    if folded(name) == "count" and whose is None and not are_whole(table[name]):
        return not missing(table[name]).all()  # so that the cell at fault is named
    return (
        holds_counts(table[name])
        and not is_steady(table[name], whose)
        and not table.drop(columns=name).duplicated().any()
    )
