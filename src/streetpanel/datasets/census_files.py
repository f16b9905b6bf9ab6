"""Reading a census: margins, or a table of counts that is long or has an attribute across it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from streetpanel.datasets.cells import check_cells, numbers
from streetpanel.datasets.census_cells import (
    NOTE,
    amounts,
    counts_people,
    is_note,
    is_share,
    is_total,
    long_form,
    margin_columns,
)
from streetpanel.datasets.columns.names import word_set
from streetpanel.datasets.participants import OUR_NAMES, tidied
from streetpanel.datasets.spellings import commonest_spellings
from streetpanel.datasets.tables import (
    Sources,
    described,
    each_of,
    read_cells,
    say_unused,
    table_at,
)
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.messages import warn
from streetpanel.personas.categories import spans, stands_for
from streetpanel.personas.census import Census, CensusTable
from streetpanel.specs_survey import ATTRIBUTES, COLUMNS
from streetpanel.text import folded, words

MOST_CATEGORIES = 10_000
_OF_TIME = word_set(
    "year date period time timeperiod jahr stichtag zeit año ano anno année annee jaar perioden "
    "periodo período"
)
_BESIDE_TIME = word_set("census censo survey reference ref data of the de do del")
_DATE = r"(\d\d?[./-]){0,2}(19[5-9]|20[0-5])\d([./-]\d\d?){0,2}( 00:00:00)?"
# These can look like the years of a census, but each person has only one.
_OWN_YEAR = re.compile(
    r"birth|born|cohort|geb[ou]|jahrgang|na[sc]+i|naiss|arriv|entry|migra|moved|buil|constr|bauj"
    r"|code|zip|plz|tract"
)
_BOTH_SEXES = ("persons", "people", "personen", "personas", "pessoas")
_ROUNDING = 0.02


def read_census(sources: Sources) -> Census:
    """From a file or data frame, or from several."""
    tables = []
    same_as: dict[str, dict[str, list[str]]] = {}
    order: dict[str, dict[str, float]] = {}
    for source in each_of(sources):
        table, amount, place = _long_table(source)
        notes = [name for name in table if is_note(name)]
        for part, rows in _parts(table.drop(columns=notes), amount, place):
            counts, labels = _counts(rows, amount, part)
            tables.append(CensusTable.of(list(labels), counts, place))
            for note in notes:
                cells = table[note].groupby(level=0).first()[labels.index]
                if not (is_given := (cells != "").to_numpy()).any():
                    continue
                name = _noted(note, list(labels), place)
                is_order = folded(note).endswith("order")
                values = numbers(cells, place) if is_order else cells.str.split(r"\s*[|;]\s*")
                stated = dict(zip(labels[name][is_given], values[is_given], strict=True))
                (order if is_order else same_as)[name] = stated
    return Census.of(tables, same_as, order)


def _long_table(source: object) -> tuple[pd.DataFrame, str, str]:
    """A row for each cell, the name of its column of counts or shares, and what to call it."""
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name if counts_people(source.name) else "count")
    if not isinstance(source, str | Path | pd.DataFrame):
        raise StreetpanelError(
            f"A census cannot be a {type(source).__name__}. Give a file or a data frame."
        )
    source, across = table_at(source), None
    place = described(source)
    if isinstance(source, pd.DataFrame):
        across = source.columns.name
        if source.index.name is None and pd.api.types.is_string_dtype(source.index):
            source = source.reset_index(names=[""], allow_duplicates=True)
    cells = read_cells(source, (), footnotes=True)
    cells = cells.apply(lambda column: column.str.replace(r"\s+", " ", regex=True).str.strip())
    return *long_form(cells, across and str(across), place), place


def _parts(table: pd.DataFrame, amount: str, place: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """A list of margins is a table for each attribute."""
    if not (listed := margin_columns(table.columns.drop(amount))):
        yield place, table
        return
    attribute, category = listed
    check_cells(table[attribute] != "", table[attribute], place, "Name the attribute.")
    for name, rows in table.groupby(commonest_spellings(table[attribute]), sort=False):
        if not is_total(name):
            rows = rows.drop(columns=[attribute, *({name} & {*rows} - {category, amount})])
            yield f"{place} ({name})", rows.rename(columns={category: name})


def _noted(note: str, attributes: Sequence[str], place: str) -> str:
    """The attribute that a column such as `order` or `education_order` is about."""
    about = NOTE.sub(r"\1", folded(note))
    names = [name for name in attributes if folded(name) == about or not about]
    if len(names) != 1:
        raise StreetpanelError(
            f"{place}: it is not clear which attribute {note} is about. Name it as "
            f"{attributes[-1]}_order or {attributes[-1]}_same_as."
        )
    return names[0]


def _counts(
    table: pd.DataFrame, amount: str, place: str
) -> tuple[dict[tuple[str, ...], float], pd.DataFrame]:
    """By cell, and the labels of the rows that are no totals."""
    if not isinstance(table[amount], pd.Series):
        raise StreetpanelError(f"{place}: an attribute cannot be called {amount}. Rename it.")
    counts = amounts(table[amount], place)
    labels = _attributes(table.drop(columns=amount), place)
    totals = labels.apply(lambda column: column.isin(_totals(column, counts, place)))
    whole = counts[totals.all(axis=1)]
    is_cell = ~totals.any(axis=1).to_numpy()
    are_shares = is_share(amount) or table[amount].str.endswith("%").any()
    labels, counts = labels[is_cell], counts[is_cell]
    if not counts.any():
        raise StreetpanelError(
            f"{place} counts nobody, apart from totals. Give a count for each combination of "
            "categories, or margins in the columns attribute, category and count."
        )
    for name, column in labels.items():
        check_cells(column != "", column, place, "Give each row its category.")
        _check_categories(counts.groupby(column.to_numpy()).sum(), name, place)
    if labels.duplicated().any():
        again = labels[labels.duplicated()]
        raise StreetpanelError(
            f"{place}, line {again.index[0]}: {', '.join(again.iloc[0])} is counted on an earlier "
            "line too. Give each once, or add the column that tells them apart."
        )
    _check_sum(labels, counts, whole, are_shares, place)
    cells = zip(*(labels[name].tolist() for name in labels), strict=True)
    return dict(zip(cells, counts.tolist(), strict=True)), labels


def _totals(column: pd.Series, counts: pd.Series, place: str) -> list[str]:
    """A label such as "both" is a category if it has fewer people than the others together."""
    sums = counts.groupby(column.to_numpy()).sum()
    everyone = _BOTH_SEXES if stands_for("", sums.index) == "gender" else ()
    named = [label for label in sums.index if is_total(label) or folded(label) in everyone]
    small = [label for label in named if sums[label] < 0.9 * sums.drop(named).sum()]
    categories = [label for label in small if folded(label) in ("both", "all")]
    if subtotals := [label for label in small if label not in categories]:
        warn(f"{place}: left out {column.name} {some_of(subtotals)}, as a sum of other rows.")
    return [label for label in named if label not in categories]


def _attributes(labels: pd.DataFrame, place: str) -> pd.DataFrame:
    """Without the codes of labels, and without what is the same in every row, as the year is."""
    unused = []
    for name, column in labels.items():
        is_code = "code" in words(name) and any(
            "code" not in words(other) and words(name) - {"code"} <= words(other)
            for other in labels
        )
        distinct = column.nunique()
        is_constant = distinct == 1 and (stands_for(name) is None or is_total(column.iloc[0]))
        if is_code or (column == "").all() or (is_constant and labels.shape[1] > 1):
            unused.append(name)
        elif _is_time(name, column):
            raise StreetpanelError(f"{place} has more than one {name}. Keep the rows of one.")
    say_unused(place, unused)
    tidy: dict[str, pd.Series] = {}
    for written, column in labels.drop(columns=unused).items():
        name = OUR_NAMES.get(folded(written), written)
        if folded(name) in map(folded, tidy) or (name in COLUMNS and name not in ATTRIBUTES):
            raise StreetpanelError(
                f"{place}: a census cannot have {written} as a further attribute. Rename that "
                "column. If each row is a person, give the file as --population."
            )
        # A label such as NA is a category here.
        column = tidied(column.rename(name)).where(lambda cells: cells != "", column)
        tidy[name] = commonest_spellings(column)
    if not tidy:
        raise StreetpanelError(f"{place} has no categories. Give a column such as age or gender.")
    return pd.DataFrame(tidy)


def _is_time(name: str, column: pd.Series) -> bool:
    """By a name such as "Census year", but not "Travel time", or by its years or dates."""
    if (telling := words(name) - _BESIDE_TIME) and telling <= _OF_TIME:
        return True
    is_own = stands_for(name) or _OWN_YEAR.search(name.casefold())
    return bool(not is_own and column.nunique() > 1 and column.str.fullmatch(_DATE).all())


def _check_categories(counts: pd.Series, name: str, place: str) -> None:
    """Nobody may be counted twice."""
    if len(counts) > MOST_CATEGORIES:
        raise StreetpanelError(
            f"{place}: {name} has more than {MOST_CATEGORIES:,} categories. Join some of them."
        )
    twice = "which would count people twice. Remove the rows of subtotals."
    if stands_for(name) == "age_group":
        bands = sorted(spans(counts.index).items(), key=lambda band: band[1])
        for (label, span), (following, its_span) in itertools.pairwise(bands):
            if span.overlap(its_span):
                raise StreetpanelError(f"{place}: {name} has '{label}' and '{following}', {twice}")
    # Round numbers and shares often add up so by chance.
    most = counts.max()
    if len(counts) > 2 and most > 1000 and most % 50 and abs(counts.sum() - 2 * most) < 0.5:
        raise StreetpanelError(f"{place}: {name} '{counts.idxmax()}' sums up the others, {twice}")


def _check_sum(
    labels: pd.DataFrame, counts: pd.Series, whole: pd.Series, are_shares: bool, place: str
) -> None:
    found = counts.sum()
    for name in labels if labels.shape[1] > 1 else ():
        sums = counts.groupby(labels[name].to_numpy()).sum()
        are_whole = any((sums / each - 1).abs().max() < _ROUNDING for each in (1, 100))
        if are_whole and len(sums) > 1 and (are_shares or (counts % 1).any()):
            raise StreetpanelError(
                f"{place}: the shares add up to 100% for each {name}, so they do not say how "
                "large those groups are. Give counts, or shares of the whole population."
            )
    if len(whole) == 1 and whole.iloc[0] > 0:
        expected = whole.iloc[0]
    elif are_shares:
        expected = 1 if found < 5 else 100
    else:
        return
    problem = f"{place}: the categories add up to {found:,.10g}, and not to {expected:,.10g}."
    if found > expected * (1 + 2 * _ROUNDING):
        raise StreetpanelError(f"{problem} Remove subtotals, so that everyone is counted once.")
    if found < expected * (1 - _ROUNDING):
        warn(f"{problem} They are taken as the whole population.")
