"""Reading people from a personas file, a user's own respondents file or SPECS's vote file."""

import math
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from streetpanel.datasets.cells import check_cells, floats, numbers
from streetpanel.datasets.columns.cues import few_labels, holds_counts
from streetpanel.datasets.columns.doubts import as_flag
from streetpanel.datasets.columns.marked_rows import GOOD_STATES, valid_rows
from streetpanel.datasets.columns.names import (
    COUNT_WORDS,
    NAMES,
    PERSONAL,
    WEIGHT_WORDS,
    about_votes,
    first_of,
    is_called,
    names_a_weight,
    sided_names,
    word_set,
)
from streetpanel.datasets.participants import (
    NOT_ATTRIBUTES,
    OF_A_RUN,
    SPECS_NAMES,
    decode_answers,
    one_answer_each,
    tidied,
)
from streetpanel.datasets.specs import CREDIT, Specs
from streetpanel.datasets.spellings import plain_ids
from streetpanel.datasets.tables import (
    ends_in_a_total,
    read_table,
    row_numbers,
    say_taken,
    say_unused,
)
from streetpanel.errors import StreetpanelError, all_of, first_problem
from streetpanel.files import user_path
from streetpanel.messages import say, warn
from streetpanel.personas import Persona
from streetpanel.personas.population import Weights
from streetpanel.specs_survey import COLUMNS, ITEM_COLUMNS, NUMERIC, trait_scores
from streetpanel.text import folded, words

_KNOWN = {
    **{name: name for name in (*COLUMNS, *NOT_ATTRIBUTES, "question", "choice", "id", "count")},
    # Where people have a row each, `worker` may be an answer, and `worker_id` is best left out.
    **dict.fromkeys(("participant_id", "respondent_id"), "participant"),
    **SPECS_NAMES,
}


_PEOPLE = word_set("people persons person respondents residents inhabitants population pop total")
_SHARES = word_set("share percent percentage pct proportion fraction")
_OF_A_SURVEY = word_set("survey sample sampling design post strat stratification raking")
_TOTALS = word_set("total subtotal grandtotal all allages bothsexes")
_BODY_WEIGHTS = (35, 250)  # in kilograms or pounds
_MOST_PEOPLE = 10**12
_TOTAL_OF_SHARES = 10**6


class PeopleFile(NamedTuple):
    people: list[Persona]
    credit: str | None = None
    weighted_by: str | None = None
    """The column that gave the weights."""
    weights: Weights | None = None

    def as_they_are(self, place: Path) -> list[Persona]:
        if self.weighted_by:
            raise StreetpanelError(
                f"{place}: by {self.weighted_by}, its rows are not one person each. To sample a "
                "panel in those proportions, give it as --population, or as 'source' in a study. "
                "To use each row once, remove that column, or name it with --include-column."
            )
        return self.people


def read_respondents(
    source: str | Path, attributes: Collection[str] = (), *, in_each_group: bool = False
) -> PeopleFile:
    """The people of a file, a SPECS folder or "specs", and the credit that is due for them."""
    path = user_path(source)
    if path.is_dir() or str(source) == "specs":
        return PeopleFile(read_personas(Specs.open(source).vote_file()), CREDIT)
    return read_people(path, attributes, in_each_group=in_each_group)


def read_personas(path: Path) -> list[Persona]:
    return read_people(path).as_they_are(path)


def read_people(
    path: Path, attributes: Collection[str] = (), *, in_each_group: bool = False
) -> PeopleFile:
    """The people of a file that has a row for each person, group of people or vote.

    The columns in `attributes` describe a person, whatever they are called. With `in_each_group`,
    someone who answered in several groups, as for two mobility aids, is read once for each.
    """
    table = read_table(path, _KNOWN)
    if path.name == "participants.csv" or "excluded_for" in table:
        say_unused(path, of_a_run := [name for name in OF_A_RUN if name in table])
        table = table.drop(columns=of_a_run)
    table = table.drop(columns=list(NOT_ATTRIBUTES), errors="ignore")
    if table.empty:
        raise StreetpanelError(f"{path} has no people in it. Add a row for each person.")
    if ends_in_a_total(table):
        raise StreetpanelError(
            f"{path}, line {table.index[-1]}: '{table.iat[-1, 0]}' is no person. Remove that row."
        )
    declared = {*map(folded, (*COLUMNS, *attributes)), *PERSONAL}
    free = [name for name in table if folded(name) not in declared]
    table = valid_rows(table, free, {"valid": (), "invalid": ()}, None, str(path)).apply(tidied)
    if "question" in table or "choice" in table or {"image", "rating"} <= {*map(folded, table)}:
        table = _of_voters(table, path, in_each_group)
    table = _without_states(table, free, path)
    table, weighted_by, weights = _weighted_rows(table, attributes, path)
    table = _with_ids(table, weights is None, path)
    decode_answers(table)
    for name in table.columns.intersection([*NUMERIC, *ITEM_COLUMNS]):
        table[name] = numbers(table[name], path)
    people = [_persona(row, f"{path}, line {at}") for at, row in table.to_dict("index").items()]
    return PeopleFile(people, None, weighted_by, weights)


def _without_states(table: pd.DataFrame, free: list[str], path: Path) -> pd.DataFrame:
    """Whether someone's answers were approved says nothing of them, and may rule them out."""
    states = []
    for name, column in table.filter(free).items():
        if doubt := as_flag(column):
            raise StreetpanelError(
                f"{path}: {name} {doubt.suspicion}. If so, remove those rows and the column. If "
                f"it describes the person, give --include-column {shlex.quote(name)}."
            )
        if (labels := few_labels(column)) and GOOD_STATES.issuperset(map(folded, labels)):
            states.append(name)
    say_unused(path, states)
    return table.drop(columns=states)


def _of_voters(table: pd.DataFrame, path: Path, in_each_group: bool) -> pd.DataFrame:
    """A row for each person of a vote file, on the line of their first vote."""
    if not (whose := first_of(NAMES["participant"], {folded(name): name for name in table})):
        raise StreetpanelError(
            f"{path} has a row for each vote but does not say whose it is. "
            "Name the column of ids 'participant'."
        )
    say_taken(path, {"participant": whose})
    table = table.rename(columns={whose: "participant"})
    people, changing = table[["participant"]].drop_duplicates(), []
    # Without a `b_id` beside it, `aid` is not the id of image A.
    of_votes = about_votes(list(table)) - ({"aid"} - sided_names(list(table)))
    for name, column in table.set_index("participant").items():
        if name in of_votes:
            continue
        if (answers := one_answer_each(column, path, declared=False)) is None:
            changing.append(name)
        else:
            people[name] = answers.reindex(people["participant"], fill_value="").array
    # What describes a photo or a trial changes for nearly everyone.
    steady = table.groupby("participant")[changing].nunique().le(1).mean() >= 0.5
    if groups := [name for name in changing if in_each_group and steady[name]]:
        rows = table[["participant", *groups]].drop_duplicates()
        people = rows.join(people.set_index("participant"), on="participant")
        people["participant"] = row_numbers(people)
        say(f"{path}: someone with more than one {all_of(groups)} counts once for each.")
    if changing := [name for name in changing if name not in groups]:
        warn(f"{path}: left out {', '.join(changing)}, as they change from vote to vote.")
    return people


def _with_ids(table: pd.DataFrame, may_repeat: bool, path: Path) -> pd.DataFrame:
    """Each person once."""
    if "participant" not in table:
        table = table.rename(columns={"id": "participant"})
    if "participant" not in table:
        return table.assign(participant=row_numbers(table))
    whose = table["participant"]
    check_cells(whose != "", whose, path, "Give every row an id.")
    check_cells(may_repeat | ~whose.duplicated(), whose, path, "With weights, list each once.")
    differs = table != table.groupby("participant")[list(table)].transform("first")
    if changing := [name for name in table if differs[name].any()]:
        line = differs[changing[0]].idxmax()
        raise StreetpanelError(
            f"{path}, line {line}: participant '{whose[line]}' has another {changing[0]} on an "
            "earlier line. Make the rows agree, or give each person their own id."
        )
    return table.drop_duplicates("participant")


def _persona(row: dict[str, Any], place: str) -> Persona:
    given = {name: cell for name, cell in row.items() if cell != "" and not pd.isna(cell)}
    fields = {name: cell for name, cell in given.items() if name in COLUMNS}
    fields["extra"] = tuple((name, cell) for name, cell in given.items() if name not in COLUMNS)
    items = [fields.pop(name, None) for name in ITEM_COLUMNS]
    if any(item is not None for item in items):
        for name, item in zip(ITEM_COLUMNS, items, strict=True):
            if item not in (1, 2, 3, 4, 5):
                raise StreetpanelError(
                    f"{place}: {name} is {'missing' if item is None else f'{item:g}'}. "
                    "Give all ten items as whole numbers from 1 to 5, or none of them."
                )
        fields = trait_scores(items) | fields | {"bfi_items": items}
    try:
        return Persona.model_validate(fields)
    except ValidationError as error:
        raise StreetpanelError(f"{place}: {first_problem(error)}. Correct that row.") from error


def _weighted_rows(
    table: pd.DataFrame, attributes: Collection[str], path: Path
) -> tuple[pd.DataFrame, str | None, Weights | None]:
    """The table without that column and the rows that stand for nobody, its name, and weights.

    The user has said of `attributes` that they describe a person.
    """
    declared = {*COLUMNS, *map(folded, attributes)}
    own = [name for name in table if name not in declared and folded(name) not in declared]
    own = [name for name in own if name == "count" or _values(table[name]).notna().mean() >= 0.5]
    if not (names := _weighing(table, own, path)):
        return table, None, None
    name, *shares = sorted(names, key=lambda name: not words(name).isdisjoint(_SHARES))
    if rivals := [other for other in shares if words(other).isdisjoint(_SHARES)]:
        raise StreetpanelError(
            f"{path}: {name} and {rivals[0]} could each say how many people a row stands for. "
            "Remove one of them."
        )
    say_unused(path, shares)
    cells, table = table[name].str.removesuffix("%"), table.drop(columns=names)
    is_count = words(name).isdisjoint(WEIGHT_WORDS | _SHARES)
    values = numbers(plain_ids(cells) if is_count else cells, path)
    remedy = "Give a number from 0 to a million million, or remove the row."
    check_cells(values.between(0, _MOST_PEOPLE), cells, path, remedy)
    if (values == 1).all():
        return table, None, None
    if not values.any():
        raise StreetpanelError(f"{path}: {name} is 0 in every row. Give a table with some people.")
    are_groups = words(name).isdisjoint(WEIGHT_WORDS) or _is_cross_table(table)
    for _, column in table.items() if are_groups else ():
        totals = column.map(folded).isin(_TOTALS) & (column.nunique() > 1)
        check_cells(~totals, column, path, "That would count people twice. Remove such rows.")
    if (values % 1).any() or not is_count:
        values = np.ceil((values * (_TOTAL_OF_SHARES / values.sum())).round(6))
    counts = values[values > 0].to_numpy(np.int64)
    return table[values > 0], name, Weights(counts, counts if are_groups else np.ones_like(counts))


def _values(column: pd.Series) -> pd.Series:
    return floats(column.str.removesuffix("%").str.strip())


def _weighing(table: pd.DataFrame, own: list[str], path: Path) -> list[str]:
    counting = [name for name in own if is_called(name, COUNT_WORDS | _PEOPLE | _SHARES)]
    weights = [name for name in own if words(name) & WEIGHT_WORDS]
    weights = [name for name in weights if is_called(name, WEIGHT_WORDS | _PEOPLE | _OF_A_SURVEY)]
    rest = table.drop(columns=[*counting, *weights])
    has_ids = "participant" in table or "id" in table
    unclear = [
        name
        for name in weights
        if folded(name) == "weight"
        and _BODY_WEIGHTS[0] < _values(table[name]).median() < _BODY_WEIGHTS[1]
        and not _is_cross_table(rest)
    ]
    if has_ids:
        # Beside an id, `frequency` is how often that person does something.
        counting = [name for name in counting if folded(name) in ("count", "counts")]
    elif rest.duplicated().any():
        unclear += [name for name in counting if folded(name) not in ("count", "counts")]
    elif not counting and not weights:
        unnamed = [name for name in own if folded(name) not in PERSONAL]
        unnamed = [name for name in unnamed if holds_counts(table[name])]
        unclear += [name for name in unnamed if _is_cross_table(table.drop(columns=unnamed), 1)]
    if not counting and not weights:
        unclear += [name for name in own if names_a_weight(name) or _averages_one(table[name])]
    if unclear:
        raise StreetpanelError(
            f"{path}: {unclear[0]} may say how many people each row stands for. If so, call it "
            "count, or survey_weight if each row is a person. If it describes the person, give "
            f"--include-column {unclear[0]}."
        )
    return [*counting, *weights]


def _averages_one(column: pd.Series) -> bool:
    """Surveys scale their weights so, and little else about a person is a fraction around 1."""
    values = _values(column)
    fractions = values[values % 0.25 > 0].nunique()
    return bool(fractions >= 5 and values.min() > 0 and 0.85 < values.mean() < 1.15)


def _is_cross_table(table: pd.DataFrame, filled: float = 0.5) -> bool:
    """Whether the rows are the combinations of their columns' values, each once."""
    if table.shape[1] == 0 or len(table) < 2 or not {"participant", "id"}.isdisjoint(table):
        return False
    return not table.duplicated().any() and len(table) >= filled * math.prod(
        table.nunique().tolist()
    )
