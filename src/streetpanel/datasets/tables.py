"""Reading the CSV and TSV files that users bring, and writing ones that are safe to open."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

from streetpanel.errors import StreetpanelError
from streetpanel.files import replacing
from streetpanel.personas.labels import folded

LARGEST_FILE_MB = 250
_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50

# A cell that already starts with apostrophes gets one more, so that reading can always take one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_table(path: Path, known_columns: Iterable[str] | Mapping[str, str]) -> pd.DataFrame:
    """A file's cells as text, exactly as written, indexed by line number.

    The header is the row that names most of `known_columns`, in any case and spacing. Those
    columns get their known spelling or, if a mapping is given, the name that it maps them to.
    An empty cell is "". Empty rows and columns without a name are dropped.
    """
    if not isinstance(known_columns, Mapping):
        known_columns = {name: name for name in known_columns}
    known = {folded(spelling): name for spelling, name in known_columns.items()}
    text = _text_of(path)
    separator, header_line = _find_header(path, text, known)
    header, *rows = _rows(path, text, separator, header_line)
    names = [known.get(folded(cell), _unguarded(cell).strip()) for cell in header[1]]
    while not names[-1]:
        names.pop()
    for name in filter(None, names):
        if names.count(name) > 1:
            raise StreetpanelError(f"{path} has two columns for '{name}'. Remove or rename one.")
    for line, cells in rows:
        if len(cells) < len(names) or "".join(cells[len(header[1]) :]).strip():
            raise StreetpanelError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(names)}. Give "
                f"every row a cell for each column, and quote text that contains {separator!r}."
            )
    columns = {name: [cells[at] for _, cells in rows] for at, name in enumerate(names) if name}
    table = pd.DataFrame(columns, index=[line for line, _ in rows], dtype="str")
    return _with_text_changed(table, _unguarded) if "'" in text else table


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise StreetpanelError(
                f"{path} is larger than the limit of {LARGEST_FILE_MB} MB. "
                "Remove the columns or rows that are not needed."
            )
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise StreetpanelError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise StreetpanelError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _find_header(path: Path, text: str, known: Mapping[str, str]) -> tuple[str, int]:
    """The separator and the line, counted from 0, that give the most known columns."""
    best, found = (0, 0), None
    lines = itertools.islice(io.StringIO(text[:1_000_000], newline=""), _LINES_SEARCHED_FOR_HEADER)
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])
            matches = len({known[key] for key in map(folded, cells) if key in known})
            if matches and (fit := (matches, sum(map(bool, cells)))) > best:
                best, found = fit, (separator, number)
    if found is None:
        names = ", ".join(list(dict.fromkeys(known.values()))[:8])
        raise StreetpanelError(
            f"{path} has no header that names a known column. Give a CSV file whose first row "
            f"has names such as {names}."
        )
    return found


def _rows(path: Path, text: str, separator: str, skipped: int) -> list[tuple[int, tuple[str, ...]]]:
    """The rows that are not empty, each with the line on which it starts."""
    lines = itertools.islice(io.StringIO(text, newline=""), skipped, None)
    reader = csv.reader(lines, delimiter=separator, strict=True)
    rows, line = [], skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append((line, tuple(cells)))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise StreetpanelError(
            f"{path}, line {line}: {error}. Check the quotation marks in that row."
        ) from error
    return rows


def numbers(column: pd.Series, path: Path) -> pd.Series:
    """A column of `read_table` as floats, with a decimal point or comma. Empty cells are NaN."""
    text = column.str.strip()
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    # 1,234 is a thousand to some people and little more than one to others.
    unclear = text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    if (bad := (text != "") & (unclear | ~(values.abs() < float("inf")))).any():
        line = bad.idxmax()
        raise StreetpanelError(
            f"{path}, line {line}: {column.name} is {text[line]!r:.60}. Give a plain number such "
            "as 1234 or 3.5, or leave the cell empty."
        )
    return values


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which no text cell can run as a formula. `read_table` undoes the guard."""
    safe = _with_text_changed(frame, _guarded).rename(columns=lambda name: _guarded(str(name)))
    text: str = safe.to_csv(index=False, lineterminator="\n")
    return text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    try:
        with replacing(path) as stream:
            stream.write(csv_text(frame))
    except OSError as error:
        raise StreetpanelError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another path."
        ) from error


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _with_text_changed(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    changed = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype.kind != "O":
            continue
        # Long tables repeat a few labels, so each is looked at once.
        texts = (cell for cell in column.unique() if isinstance(cell, str))
        if new := {cell: other for cell in texts if (other := change(cell)) != cell}:
            changed[name] = [new.get(cell, cell) for cell in column.tolist()]
    return changed
