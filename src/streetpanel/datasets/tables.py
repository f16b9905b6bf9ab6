"""A file or data frame as a table of text, with its header found."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from streetpanel.datasets.cells import floats
from streetpanel.datasets.table_files import file_cells, frame_cells
from streetpanel.errors import StreetpanelError, all_of, some_of
from streetpanel.files import user_path
from streetpanel.messages import warn
from streetpanel.text import folded, words

MOST_NAMED = 12
_TOTALS = {
    *("total", "totals", "sum", "mean", "average", "avg", "median", "stdev", "deviation"),
    *("summe", "gesamt", "mittelwert", "durchschnitt", "promedio", "moyenne", "gemiddelde"),
}
# These could also be someone's name or initials, so they count only with one of the others.
_STATISTICS = {
    *("sd", "se", "std", "dev", "standard", "error", "variance", "n", "count", "min", "max"),
    *("minimum", "maximum", "grand", "overall", "rating", "score"),
}
_MOST_SUMMARIES = 9
_FRACTION = re.compile(r"-?\d+[.,]0*[1-9]\d*")

Known = Iterable[str] | Mapping[str, str]


def read_table(source: Path | pd.DataFrame, known_columns: Known = ()) -> pd.DataFrame:
    """The cells of a CSV, TSV, Excel or Parquet file as text, as written, indexed by line number.

    The header is the row that names most of `known_columns`, in any case and spacing, or the
    first full row if none are given. Those columns get their known spelling or, if a mapping is
    given, the name that it maps them to. An empty cell is "". Empty rows and columns without a
    name are dropped.
    """
    known = _by_spelling(known_columns)
    cells = read_cells(source, known)
    if known and not any(folded(name) in known for name in first_row(cells)):
        names = ", ".join(list(dict.fromkeys(known.values()))[:8])
        raise StreetpanelError(
            f"{described(source)} has no header that names a known column. Give a table whose "
            f"first row has names such as {names}."
        )
    return under_header(cells, described(source), known)


Sources: TypeAlias = str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame]


def each_of(sources: Sources | None) -> list[str | Path | pd.DataFrame]:
    if isinstance(sources, Sequence) and not isinstance(sources, str):
        return list(sources)
    return [] if sources is None else [sources]


def table_at(source: str | Path | pd.DataFrame) -> Path | pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else user_path(source)


def described(source: Path | pd.DataFrame) -> str:
    return "The data frame" if isinstance(source, pd.DataFrame) else str(source)


def read_cells(
    source: Path | pd.DataFrame, known_columns: Known, footnotes: bool = False
) -> pd.DataFrame:
    """As `read_table`, but the header is still the first row, and columns are numbered from 0."""
    if isinstance(source, pd.DataFrame):
        cells = frame_cells(source)
    else:
        cells = file_cells(source, _by_spelling(known_columns), footnotes)
    return _without(cells, lambda column: column.str.strip() == "")


def first_row(cells: pd.DataFrame) -> list[str]:
    return [] if cells.empty else [cell.strip() for cell in cells.iloc[0]]


def under_header(
    cells: pd.DataFrame, place: str, known_columns: Known, names: Sequence[str] = ()
) -> pd.DataFrame:
    """What `read_cells` gave, with its first row as its names, or these `names` in their place."""
    if cells.empty:
        raise StreetpanelError(f"{place} is empty. Give a table with a header and rows.")
    known = _by_spelling(known_columns)
    names = [known.get(folded(cell), cell) for cell in names or first_row(cells)]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise StreetpanelError(f"{place} has two columns for '{name}'. Remove or rename one.")
    header, body = cells.iloc[0], cells.iloc[1:]
    if len(names) > 1:
        # Files that were joined end to end repeat their header, and their byte order mark.
        body = _without(body, lambda column: column.str.lstrip("\ufeff") == header[column.name])
    return body.set_axis(names, axis=1)[list(filter(None, names))]


def _by_spelling(known: Known) -> dict[str, str]:
    pairs = known.items() if isinstance(known, Mapping) else ((name, name) for name in known)
    return {folded(spelling): name for spelling, name in pairs}


def _without(cells: pd.DataFrame, holds: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """Less the rows in which every cell is such. Mostly, the first column settles it."""
    rows = cells
    for at in cells:
        if (rows := rows[holds(rows[at])]).empty:
            return cells
    return cells.drop(index=rows.index)


def ends_in_a_total(table: pd.DataFrame) -> bool:
    return _summary_rows(table) > 0


def without_total(table: pd.DataFrame, place: str) -> pd.DataFrame:
    if not (count := _summary_rows(table)):
        return table
    lines = all_of([f"line {line}" for line in table.index[-count:]])
    warn(f"{place}: left out {lines}, which {'sums' if count == 1 else 'sum'} up the others.")
    return table.iloc[:-count]


def _summary_rows(table: pd.DataFrame) -> int:
    """How many of the last rows are a spreadsheet's summary of the others."""
    top, rows = table.iloc[:_MOST_SUMMARIES].to_numpy(), table.iloc[-_MOST_SUMMARIES:].to_numpy()
    labels = [words(next(filter(str.strip, row), "")) for row in rows]
    for back in range(len(rows), 0, -1):
        below, row, above = set().union(*labels[-back:]), rows[-back], top[: len(table) - back]
        is_labelled = all(labels[-back:]) and below <= _TOTALS | _STATISTICS and below & _TOTALS
        if is_labelled and labels[-back] & {*_TOTALS, "n", "count"}:
            return back
        # Only a row unlike the first ones is worth reading whole columns for.
        broken = [at for at, cell in enumerate(row) if _FRACTION.fullmatch(cell)]
        is_broken = broken and not any(map(_FRACTION.fullmatch, above[:, broken].flat))
        if (is_broken or (all(above[:, 0]) and not row[0])) and _sums_up(table, back):
            return back
    return 0


def _sums_up(table: pd.DataFrame, back: int) -> bool:
    """Whether a row has the sums of the whole numbers above it, or their means to one decimal."""
    row = floats(table.iloc[-back].str.strip()).dropna()
    if len(row) < 2 or not row.any() or len(table) < back + 2:
        return False
    above = table.iloc[:-back][row.index].apply(floats)
    if above.count().max() < 2 or (above % 1 > 0).any(axis=None):
        return False
    are_means = (row % 1 > 0).any() and ((above.mean() - row).abs() < 0.051).all()
    return bool(are_means or (above.sum() == row).all())


def row_numbers(table: pd.DataFrame | pd.Series) -> pd.Series:
    """From 1, as ids for rows that have none."""
    return pd.Series(range(1, len(table) + 1), table.index).astype("str")


def say_taken(place: str | Path, columns: Mapping[str, object]) -> None:
    """Each role's column, unless it has the role's own name."""
    guesses = [f"{n} as {role}" for role, n in columns.items() if folded(str(n)) != folded(role)]
    if guesses:
        warn(f"{place}: taking {all_of(guesses)}.")


def say_unused(place: str | Path, columns: Sequence[str]) -> None:
    if columns:
        warn(f"{place}: not used: {some_of(columns, MOST_NAMED)}.")
