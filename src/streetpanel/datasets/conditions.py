"""`--keep`: conditions on a table's columns, such as `quality=good,fair` or `year=2018..2022`."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.datasets.cells import (
    TRUTH,
    are_codes,
    are_flags,
    code_of,
    floats,
    missing,
    unclear,
)
from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.messages import say, warn
from streetpanel.text import assignments, folded

Wanted = str | int | float
Conditions = Mapping[str, Wanted | Sequence[Wanted]] | Sequence[str]
"""As {"year": "2018..", "weather!": ["rain", "snow"]}, or ["year=2018..", "weather!=rain,snow"]."""

_VALUES_LISTED = 20

_ANSWERS = ("votes", "ratings", "choices")
_IMAGES = ("left", "right", "image")


class Condition(NamedTuple):
    """An empty cell meets none, unless the empty value is asked for, as by `remark=`."""

    column: str
    values: tuple[str, ...]
    excludes: bool

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.excludes else '='}{','.join(self.values)}"

    def among(self, columns: Iterable[str]) -> str | None:
        """The column that it is about, in any case and spacing."""
        alike = [name for name in columns if folded(name) == folded(self.column)]
        return self.column if self.column in alike else next(iter(alike), None)

    def met(self, column: pd.Series, place: str) -> pd.Series:
        """Whether each cell meets it. A value that no cell has is refused, as it may be a slip."""
        positions, distinct = pd.factorize(column.astype("str").fillna(""))
        cells = pd.Series(distinct, dtype="str", name=column.name).str.strip()
        cells = cells.mask(missing(cells), "")
        matches = pd.Series(False, cells.index)
        for written in self.values:
            # A value may hold a comma itself, as in "Seattle, WA".
            is_one = folded(written) in set(map(folded, cells))
            for value in [written] if is_one else written.split(","):
                matches |= _matching(cells, value.strip(), place)
        meets = ~matches & (cells != "") if self.excludes else matches
        return pd.Series(meets.to_numpy()[positions], column.index)


def conditions_in(keep: Conditions | None) -> list[Condition]:
    if not isinstance(keep, Mapping):
        clauses = keep if isinstance(keep, str) else map(str, keep or ())
        example = "--keep quality=good,fair or year=2018..2022 or weather!=rainy"
        return [_condition(*each) for each in assignments(clauses, example, may_be_empty=True)]
    return [_condition(str(name), wanted) for name, wanted in keep.items()]


def _condition(name: str, wanted: Wanted | Sequence[Wanted]) -> Condition:
    values = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted
    name = name.strip()
    return Condition(name.removesuffix("!").strip(), tuple(map(str, values)), name.endswith("!"))


def _matching(cells: pd.Series, value: str, place: str) -> pd.Series:
    """Which of a column's distinct cells a value stands for."""
    matches, filled = cells.map(folded) == folded(value), cells[cells != ""]
    numbers = floats(cells)
    is_numeric = bool(numbers[filled.index].notna().all()) and not unclear(filled).any()
    low, dots, high = value.partition("..")
    if dots and is_numeric:
        try:
            matches = numbers.between(float(low or -math.inf), float(high or math.inf))
        except ValueError:
            raise StreetpanelError(
                f"--keep: {cells.name} cannot be '{value}'. Give a number, or a range such as "
                "2..4, 4.. or ..2."
            ) from None
    elif value and code_of(value) in TRUTH and are_flags(filled.tolist()) and not matches.any():
        matches = (cells.map(code_of).map(TRUTH) == TRUTH[code_of(value)]) & (cells != "")
    elif is_numeric and not are_codes(filled):
        matches |= numbers == floats(pd.Series([value], dtype="str"))[0]
    if not matches.any():
        ordered = filled[numbers[filled.index].sort_values().index] if is_numeric else filled
        listed = some_of([f"{cell:.60}" for cell in ordered], _VALUES_LISTED) or "only empty cells"
        if is_numeric:
            remedy = " Give one of those, or a range such as 2..4, 4.. or ..2."
        elif dots:
            remedy = " A range needs a column of numbers only, written plainly."
        else:
            nearest = difflib.get_close_matches(value, filled.tolist()[:1000], n=1, cutoff=0.7)
            remedy = f" Did you mean '{nearest[0]}'?" if nearest else ""
        raise StreetpanelError(
            f"--keep: no row of {place} has {cells.name} '{value}'. It has {listed}.{remedy}"
        )
    return matches


def no_such_column(condition: Condition, columns: Iterable[str], place: str) -> StreetpanelError:
    return StreetpanelError(
        f"--keep: {place} has no column '{condition.column}'. "
        f"{suggest(condition.column, dict.fromkeys(columns)):.500}"
    )


def rows_kept(
    table: pd.DataFrame, conditions: Sequence[Condition], place: str, unit: str = "rows"
) -> pd.Series:
    """Whether each row meets all the conditions. It says how many do. Some must."""
    kept = pd.Series(True, table.index)
    for condition in conditions:
        if (name := condition.among(table.columns)) is None:
            raise no_such_column(condition, table.columns, place)
        meets = condition.met(table[name], place)
        drops_empty = condition.excludes and "" not in condition.values
        if drops_empty and (empty := missing(table[name][kept].astype("str").fillna("")).sum()):
            warn(f"{place}: {condition} also leaves out {empty:,} {unit} with no {name}.")
        kept &= meets
    listed = " and ".join(map(str, conditions))
    if conditions and not kept.any():
        raise StreetpanelError(f"--keep: {place} has no {unit} with {listed}. Ask for less.")
    if conditions:
        say(f"{place}: kept {kept.sum():,} of {len(kept):,} {unit}, those with {listed}.")
    return kept


def column_named(name: str, columns: Iterable[str], option: str) -> str:
    known = {folded(column): column for column in columns}
    if folded(name) not in known:
        raise StreetpanelError(
            f"{option}: the images have no column '{name}'. {suggest(name, known.values())} "
            "Further columns come from --table."
        )
    return known[folded(name)]


def first_unmet(images: pd.DataFrame, keep: Conditions | None) -> pd.Series:
    """For each image that fails, its value on the first condition that it fails."""
    unmet = pd.Series(None, images.index, dtype="str")
    for condition in conditions_in(keep):
        column = images[column_named(condition.column, images, "--keep")]
        failing = column[~condition.met(column, "the table of images")]
        unmet = unmet.fillna(f"{column.name} is " + failing.astype("str").fillna("empty"))
    return unmet.dropna()


def subset(responses: Responses, conditions: Sequence[Condition]) -> Responses:
    """A name is looked for among the answers' columns, then the participants', then the images'.

    A vote is kept by a column of the images if both of its images are.
    """
    for condition in conditions:
        responses = _meeting(responses, condition)
    return responses


def _meeting(whole: Responses, condition: Condition) -> Responses:
    tables = {kind: table for kind in _ANSWERS if len(table := getattr(whole, kind))}
    people, images, published = whole.participants, whole.images, whole.published
    # Scores that came with the answers are everyone's, so they stand only beside whole questions.
    if len(published) and (not tables or folded(condition.column) == "question"):
        tables["published"] = published
    answers = pd.concat(
        {
            kind: table.filter([condition.among(table.columns) or ""])
            for kind, table in tables.items()
        }
        or {"votes": whole.votes[[]]}
    )
    if condition.among(answers.columns):
        meets = rows_kept(answers, [condition], whole.name)
        kept = {kind: table[meets[kind]] for kind, table in tables.items()}
    elif condition.among(people.columns) and len(people):
        ids = people["participant"][rows_kept(people, [condition], whole.name, "participants")]
        kept = {kind: table[table["participant"].isin(ids)] for kind, table in tables.items()}
    elif condition.among(images.columns):
        images = images[rows_kept(images, [condition], whole.name, "images")]
        kept = {
            kind: table[table.filter(_IMAGES).isin(set(images["image"])).all(axis=1)]
            for kind, table in tables.items()
        }
        before, after = (sum(map(len, each.values())) for each in (tables, kept))
        say(f"{whole.name}: those images have {after:,} of its {before:,} answers.")
    else:
        names = (name for table in (*tables.values(), people, images) for name in table)
        raise no_such_column(condition, names, whole.name)
    if not any(map(len, kept.values())):
        raise StreetpanelError(
            f"--keep: {whole.name} has no answer with {condition}. Ask for less."
        )
    if len(published) and "published" not in kept:
        warn(f"{whole.name}: left out the published scores, which are of all the answers.")
        kept["published"] = published[:0]
    part = replace(whole, **{kind: table.reset_index(drop=True) for kind, table in kept.items()})
    people = people[people["participant"].isin(_named_in(part, ["participant"]))]
    unseen = _named_in(whole, _IMAGES) - _named_in(part, _IMAGES)
    return replace(
        part,
        participants=people.reset_index(drop=True),
        weights=None if whole.weights is None else whole.weights[people["participant"]],
        images=images[~images["image"].isin(unseen)].reset_index(drop=True),
    )


def _named_in(responses: Responses, columns: Sequence[str]) -> set[str]:
    tables = (getattr(responses, kind).filter(columns) for kind in (*_ANSWERS, "published"))
    return {name for table in tables for _, column in table.items() for name in column.unique()}
