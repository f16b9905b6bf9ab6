"""What a vote file, or a second file, says of its participants. No attribute is ever refused."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.datasets.cells import are_codes, floats, missing, numbers, unclear
from streetpanel.datasets.columns.cues import MOST_SLIPS, ROWS_TRIED_FIRST, follows_from
from streetpanel.datasets.columns.doubts import as_flag
from streetpanel.datasets.columns.names import (
    NAMES,
    PERSONAL,
    ROW_IDS,
    column_called,
    first_of,
    names_a_weight,
)
from streetpanel.datasets.columns.sheet import Sheet
from streetpanel.datasets.spellings import commonest_spellings, plain_ids
from streetpanel.datasets.tables import described, read_table, say_taken, say_unused
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.specs_survey import (
    ANSWER_LABELS,
    ATTRIBUTES,
    DEMOGRAPHICS,
    EDUCATION_GROUPS,
    ITEM_COLUMNS,
    LABELS,
    SYNONYMS,
    TRAITS,
    US_CITY,
    trait_scores,
)
from streetpanel.text import folded

SPECS_NAMES = {
    "Respondent": "participant",
    "city_living": "city",
    "city_living_length": "years_in_country",
    "ahi": "income_bracket",
    "ahi_3_remapped": "income_group",
    "num_household": "household_size",
    "education_level": "education",
    "education_level_remapped": "education_group",
}
_SPECS_DERIVED = (
    "age_group_2",
    "ahi_2",
    "ahi_3",
    *(f"{trait}_{split}" for trait in TRAITS for split in ("median", "q3_q1")),
)
_SPECS_US_CITY_CODES = ("17", "17.0", "220", "220.0")
# The last two are a run's mark on its own files, and row numbers that passed through pandas.
NOT_ATTRIBUTES = (*_SPECS_DERIVED, "synthetic", "Unnamed: 0")
# A run counts those who did not finish, and gives its reasons for excluding anyone.
OF_A_RUN = ("finished", "excluded_for")
_MOST_LABELS = 1000
OUR_NAMES = {folded(name): name for name in (*ATTRIBUTES, *ITEM_COLUMNS, "age_group_2")} | {
    folded(theirs): ours for theirs, ours in SPECS_NAMES.items() if ours != "participant"
}
_IGNORED = {*map(folded, (*NOT_ATTRIBUTES, "bfi_items_imputed"))} - OUR_NAMES.keys()
_AGE_HALVES = {
    "18-20": "18-20",
    "21-29": "21-39",
    "30-39": "21-39",
    "40-49": "40+",
    "Above 50": "40+",
}


def is_known(name: str) -> bool:
    """Whether the column is one of a personas file's, or one that SPECS derives from them."""
    return folded(name) in OUR_NAMES or folded(name) in _IGNORED


def attributes_in_votes(
    table: pd.DataFrame, whose: pd.Series, place: str, declared: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each participant, and the columns that it is made from.

    Those are the `declared` ones, and any that stay the same in nearly everyone's rows.
    """
    positions, ids = pd.factorize(whose)
    constant, used = {}, []
    for written, column in table.items():
        name = OUR_NAMES.get(folded(written), written)
        if folded(name) in _IGNORED:
            used.append(written)
        elif name not in constant:
            column = pd.Series(column.array, index=positions, name=name)
            # In a large file, a row for each person is far less to tidy.
            if len(column) > ROWS_TRIED_FIRST and _never_changes(column):
                column = column[~column.index.duplicated()]
            if (answers := one_answer_each(column, place, written in declared)) is not None:
                constant[name] = answers.reindex(range(len(ids)), fill_value="")
                used.append(written)
    people = pd.DataFrame({"participant": ids, **constant})
    decode_answers(people)
    for name in people.columns[1:]:
        column = people[name].fillna("").astype("str")
        labelled = name in DEMOGRAPHICS and name != "household_size"
        people[name] = column.mask(column == "") if labelled else typed(column)
    _add_traits(people)
    return people, used


def _never_changes(column: pd.Series) -> bool:
    parts = (column.iloc[:ROWS_TRIED_FIRST], column)
    return all(follows_from(rows, rows.index.to_series()) for rows in parts)


def read_participants(source: Path | pd.DataFrame, id_column: str | None = None) -> Sheet:
    """A table with a row for each participant, whose ids are in `id_column` if it has that."""
    own = [folded(id_column)] if id_column else []
    keys = [*own, *NAMES["participant"], "id", *ROW_IDS]
    table = read_table(source, {name: name for name in keys} | OUR_NAMES)
    if (key := first_of(keys, {name: name for name in table})) is None:
        raise StreetpanelError(
            f"{described(source)} has no column of ids. Name that column 'participant'."
        )
    named = {"participant": key} if key in own else {}
    return Sheet(described(source), table, {"participant": key}, named=named)


def with_attributes(
    people: pd.DataFrame, sheet: Sheet, seen_to: Collection[str] = ()
) -> pd.DataFrame:
    """`people`, with what a table of participants says of them, which goes first.

    The columns in `seen_to` have a use besides, as weights or in `--keep`.
    """
    place, table, whose = sheet.place, sheet.table, plain_ids(sheet["participant"])
    others = table.columns.difference([whose.name, "participant"], sort=False)
    # Unless most people have several rows, as in a vote file, every column is about them.
    declared = others if 2 * whose.nunique() >= len(whose) else ()
    theirs, used = attributes_in_votes(table[others], whose, place, declared)
    say_unused(place, list(others.difference(used, sort=False)))
    say_taken(place, {} if sheet.named else sheet.columns)
    for name, column in table[others][whose.isin(people["participant"])].items():
        if is_known(name) or name in OF_A_RUN or folded(name) in map(folded, seen_to):
            continue
        if names_a_weight(name):
            remedy = f"weigh votes or ratings by it, give --columns {shlex.quote(f'weight={name}')}"
        elif as_flag(column):
            remedy = f"drop people by it, give --keep {shlex.quote(f'{name}=VALUE')}"
        else:
            continue
        warn(f"{place}: {name} is only an attribute. To {remedy}.")
    absent = people["participant"][~people["participant"].isin(whose)]
    if len(absent) and len(absent) == len(people):
        raise StreetpanelError(
            f"{place} has none of the participants who answered, such as '{absent.iloc[0]}'. "
            "Give both tables the same ids."
        )
    if len(absent):
        warn(f"{place} lacks {len(absent):,} of the participants, such as '{absent.iloc[0]}'.")
    return merged(people, theirs.set_index("participant"), "participant")


def weighted(responses: Responses, written: str) -> Responses:
    """With that attribute of the participants as their weights."""
    people = responses.participants.set_index("participant")
    if people.empty:
        raise StreetpanelError(
            f"--columns: {responses.name} has no people to weigh. Leave out weight=."
        )
    name = column_called(written, list(people), f"the table of participants of {responses.name}")
    cells = people.pop(name).astype("str").fillna("")
    weights = floats(cells)
    if not pd.api.types.is_numeric_dtype(responses.participants[name]):
        weights = weights.mask(unclear(cells))
    if len(bad := cells[~(np.isfinite(weights) & (weights > 0))]):
        found = f"{name} {bad.iloc[0]!r:.60}" if bad.iloc[0] else f"no {name}, or more than one"
        raise StreetpanelError(
            f"{responses.name}: participant '{bad.index[0]}' has {found}. Give each one "
            "plain number above 0, or leave such people out with --keep."
        )
    return replace(responses, participants=people.reset_index(), weights=weights.rename("weight"))


def merged(table: pd.DataFrame, further: pd.DataFrame, key: str) -> pd.DataFrame:
    """`table`, with the columns of `further`, which is indexed by `key` and overrules it."""
    further = further.reindex(table[key]).set_axis(table.index)
    for name in further.columns.intersection(table.columns):
        if further[name].dtype == table[name].dtype:
            further[name] = further[name].fillna(table[name])
    return pd.concat([table.drop(columns=further.columns, errors="ignore"), further], axis=1)


def completed(people: pd.DataFrame) -> pd.DataFrame:
    """With the paper's two halves of age, and without what is known of nobody."""
    if "age_group" in people and "age_group_2" not in people:
        ages = people["age_group"]
        if ages.dropna().isin(_AGE_HALVES).all():
            people = people.assign(age_group_2=ages.map(_AGE_HALVES).astype("str"))
    kept = [
        name
        for name in people
        if name == "participant" or (folded(name) not in _IGNORED and people[name].notna().any())
    ]
    return people[kept].reset_index(drop=True)


def typed(column: pd.Series) -> pd.Series:
    """Numbers if all are, unless they are written as codes. Empty is missing."""
    if column.name in (*TRAITS, "lat", "lon"):
        pointed = column.str.replace(",", ".").str.replace("\u2212", "-")
        values = pd.to_numeric(pointed, errors="coerce").astype(float)
        unreadable = (column != "") & ~np.isfinite(values)
        # A trait may also be given in words, such as high and low.
        if 2 * unreadable.sum() < (column != "").sum():
            if unreadable.any():
                warn(
                    f"{column.name} is left unknown where it is {column[unreadable].iloc[0]!r:.60}."
                )
            return values.mask(unreadable)
    elif not are_codes(column):
        with suppress(StreetpanelError):
            values = numbers(column, "")
            whole = (values.dropna() % 1 == 0).all() and values.abs().max() < 2**53
            return values.astype("Int64") if whole else values
    return column.mask(column == "")


def _add_traits(people: pd.DataFrame) -> None:
    items = people.filter(ITEM_COLUMNS).select_dtypes("number").astype(float)
    if items.shape[1] == len(ITEM_COLUMNS) and items.max().max() <= 5 and items.min().min() >= 1:
        for trait, scores in trait_scores([items[name] for name in ITEM_COLUMNS]).items():
            if trait not in people:
                people[trait] = scores


def tidied(column: pd.Series) -> pd.Series:
    """One spelling for each answer: SPECS's if it has one, or else the most common in the file."""
    if column.name != "participant":
        column = column.mask(missing(column), "")
    if column.name not in DEMOGRAPHICS:
        return column.str.strip()
    spellings = {folded(label): label for label in LABELS.get(column.name, ())}
    spellings |= {folded(other): label for other, label in SYNONYMS.get(column.name, {}).items()}
    tidy = {
        cell: spellings.setdefault(folded(cell), " ".join(cell.split()))
        for cell in column.value_counts().index
    }
    return column.map(tidy).astype("str")


def one_answer_each(column: pd.Series, place: str | Path, declared: bool) -> pd.Series | None:
    """By the index, which is the participant. One whose rows disagree has no answer.

    None if the column changes from vote to vote, unless it is `declared` or known to be personal.
    """
    personal = declared or column.name in ATTRIBUTES or folded(str(column.name)) in PERSONAL
    for rows in (column.iloc[:ROWS_TRIED_FIRST], column):
        answers = tidied(rows)
        if answers.nunique() <= _MOST_LABELS:
            answers = commonest_spellings(answers)
        answers = answers[answers != ""].rename_axis("index")
        repeaters = answers.index[answers.index.duplicated()].nunique()
        answers = answers.rename("answer").reset_index().drop_duplicates().set_index("index")
        disputed = answers.index.duplicated(keep=False)
        count = answers.index[disputed].nunique()
        is_slip = count <= max(1, repeaters * MOST_SLIPS) and 2 * count <= repeaters
        if not (personal or is_slip):
            return None
    if count:
        warn(
            f"{place}: {count:,} of the participants have more than one {column.name}, so theirs "
            "is left unknown. If they are different people, give each an id of their own."
        )
    return answers["answer"][~disputed].rename(column.name)


def decode_answers(table: pd.DataFrame) -> None:
    """Add the groups that the answers imply, name SPECS's coded cities, and number the items."""
    _add_groups(table)
    if {"country", "city"} <= set(table):
        coded = (table["country"] == "USA") & table["city"].isin(_SPECS_US_CITY_CODES)
        table.loc[coded, "city"] = US_CITY
    for name in table.columns.intersection(ITEM_COLUMNS):
        answers = {folded(label): str(at) for at, label in enumerate(ANSWER_LABELS, start=1)}
        table[name] = [answers.get(folded(cell), cell) for cell in table[name]]


def _add_groups(table: pd.DataFrame) -> None:
    """Fill in the group of an education or income bracket that is one of SPECS's."""
    if "education" in table:
        _fill(table, "education_group", table["education"].map(EDUCATION_GROUPS))
    if "income_bracket" in table and ("income_group" not in table or "" in {*table.income_group}):
        from streetpanel.personas import Population

        groups = {
            folded(str(bracket)): group
            for stratum in Population.specs().strata
            for counts in stratum.tables
            if "income_bracket" in counts.attributes
            for bracket, group, _ in counts.rows
        }
        _fill(table, "income_group", table["income_bracket"].map(folded).map(groups))


def _fill(table: pd.DataFrame, name: str, derived: pd.Series) -> None:
    table[name] = table[name].mask(table[name] == "", derived) if name in table else derived
