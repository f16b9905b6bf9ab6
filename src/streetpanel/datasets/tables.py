"""Reading the CSV and TSV files that users bring, and writing ones that are safe to open."""

import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.errors import StreetpanelError
from streetpanel.files import replacing
from streetpanel.personas.labels import folded

LARGEST_FILE_MB = 250
_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50
_ROWS_WRITTEN_AT_ONCE = 50_000

# A cell that already starts with apostrophes gets one more, so that reading can always take one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The separators of other locales are quoted too, or a spreadsheet there would split "a;=1+1".
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def read_table(path: Path, known_columns: Iterable[str] | Mapping[str, str]) -> pd.DataFrame:
    """A file's cells as text, exactly as written, indexed by line number.

    The header is the row that names most of `known_columns`, in any case and spacing. Those
    columns get their known spelling or, if a mapping is given, the name that it maps them to.
    An empty cell is "". Empty rows and columns without a name are dropped.
    """
    if not isinstance(known_columns, Mapping):
        known_columns = {name: name for name in known_columns}
    known = {folded(spelling): name for spelling, name in known_columns.items()}
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise StreetpanelError(
                f"{path} is larger than the limit of {LARGEST_FILE_MB} MB. "
                "Remove the columns or rows that are not needed."
            )
        with path.open(encoding="utf-8-sig", newline="") as stream:
            top = list(itertools.islice(stream, _LINES_SEARCHED_FOR_HEADER))
            separator, above = _find_header(path, top, known)
            rows = _rows(path, itertools.chain(top[above:], stream), separator, above + 1)
            return _table(path, rows, known)
    except OSError as error:
        raise StreetpanelError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise StreetpanelError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _find_header(path: Path, lines: Sequence[str], known: Mapping[str, str]) -> tuple[str, int]:
    """The separator and the line, counted from 0, of the header."""
    candidates = []
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            if matches := len({known[key] for key in map(folded, cells) if key in known}):
                candidates.append((matches, len(list(filter(str.strip, cells))), separator, number))
    if not candidates:
        names = ", ".join(list(dict.fromkeys(known.values()))[:8])
        raise StreetpanelError(
            f"{path} has no header that names a known column. Give a CSV file whose first row "
            f"has names such as {names}."
        )
    _, width, separator, _ = max(candidates, key=lambda candidate: candidate[:2])
    # A title is narrower than the table. A full line is the header, even if data looks like one.
    return next(
        (s, number) for _, cells, s, number in candidates if s == separator and cells >= width
    )


def _rows(
    path: Path, lines: Iterable[str], separator: str, first_line: int
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, strict=True)
    line = first_line
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise StreetpanelError(
            f"{path}, line {line}: {error}. Check the quotation marks in that row."
        ) from error


def _table(
    path: Path, rows: Iterator[tuple[int, list[str]]], known: Mapping[str, str]
) -> pd.DataFrame:
    _, header = next(rows)
    names = [known.get(folded(cell), _unguarded(cell).strip()) for cell in header]
    while not names[-1]:
        names.pop()
    for name in filter(None, names):
        if names.count(name) > 1:
            raise StreetpanelError(f"{path} has two columns for '{name}'. Remove or rename one.")
    width = len(names)
    # Long tables repeat a few labels. Keeping one copy of each saves most of the memory.
    unguarded = functools.lru_cache(2**16)(_unguarded)
    lines: list[int] = []
    texts: list[str] = []
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise StreetpanelError(
                f"{path}, line {line}: {len(cells)} cells, but the header names {width}. Give "
                "every row one cell for each column, and quote text that contains the separator."
            )
        # Files that were joined end to end repeat their header.
        if cells != header or width == 1:
            lines.append(line)
            texts.extend(map(unguarded, cells[:width]))
    columns = {name: texts[at::width] for at, name in enumerate(names) if name}
    return pd.DataFrame(columns, index=lines, dtype="str")


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def numbers(column: pd.Series, path: Path) -> pd.Series:
    """A column of `read_table` as floats, with a decimal point or comma. Empty cells are NaN."""
    text = column.str.strip()
    pointed = text.str.replace(",", ".")
    plain = pointed.str.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
    values = pointed.where(plain, "nan").map(float).astype(float)
    # 1,234 is a thousand to some people and little more than one to others.
    unclear = text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if (bad := (text != "") & (unclear | ~np.isfinite(values))).any():
        line = bad.idxmax()
        raise StreetpanelError(
            f"{path}, line {line}: {column.name} is {text[line]!r:.60}. Give a plain number such "
            "as 1234 or 3.5, or leave the cell empty."
        )
    return values


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which no text cell can run as a formula. `read_table` undoes the guard."""
    return "".join(_csv_pieces(frame))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    try:
        with replacing(path) as stream:
            stream.writelines(_csv_pieces(frame))
    except OSError as error:
        raise StreetpanelError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another path."
        ) from error


def _csv_pieces(frame: pd.DataFrame) -> Iterator[str]:
    # Not to_csv: it is slower, and leaves a lone carriage return unquoted, which splits the row.
    yield ",".join(map(_written, frame.columns)) + "\n"
    for start in range(0, len(frame), _ROWS_WRITTEN_AT_ONCE):
        piece = frame.iloc[start : start + _ROWS_WRITTEN_AT_ONCE]
        rows = zip(*(_written_column(column) for _, column in piece.items()), strict=True)
        yield "\n".join(map(",".join, rows)) + "\n"


def _written_column(column: pd.Series) -> list[str]:
    write = functools.lru_cache(None, typed=True)(_written) if column.dtype.kind == "O" else str
    cells = list(map(write, column.tolist()))
    for at in column.isna().to_numpy().nonzero()[0]:
        cells[at] = ""
    return cells


def _written(value: object) -> str:
    cell = f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
