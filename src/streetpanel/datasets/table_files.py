"""The cells of a CSV, TSV, Excel or Parquet file or a data frame, as the text that CSV holds.

A table starts below any title. One that would fill the memory is refused.
"""

import csv
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from streetpanel.core.writing import FORMULA
from streetpanel.errors import StreetpanelError
from streetpanel.text import folded

_ROWS_SEARCHED = 50

LARGEST_FILE_MB = 1000
LARGEST_WORKBOOK_MB = 300
MOST_ROWS = 10_000_000
MOST_COLUMNS = 120_000  # Qualtrics gives each loop a column
MOST_CELLS = 100_000_000
_REMEDY = "Remove the columns or rows that are not needed."


_SEPARATORS = ",;\t|"
_GORILLAS_END = ["END OF FILE"]
_LINES_AT_ONCE = 20_000


_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


class _Start(NamedTuple):
    """Of several ways to read one file, the likeliest has the greatest `evidence`."""

    row: int
    known_names: int
    evidence: tuple[int, ...]


def file_cells(path: Path, known: Mapping[str, str], footnotes: bool = False) -> pd.DataFrame:
    """With `footnotes`, a line of one cell is filled with empty ones, as it is in a workbook."""
    try:
        _check_size(path, path.stat().st_size, LARGEST_FILE_MB)
        if path.suffix.lower() in _PARQUET:
            return _parquet_cells(path)
        is_workbook = path.suffix.lower() in _WORKBOOKS
        cells = _workbook_cells(path, known) if is_workbook else _text_cells(path, known, footnotes)
    except OSError as error:
        raise StreetpanelError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from error
    except UnicodeDecodeError as error:
        raise StreetpanelError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for at, column in cells.items():
        if column.str.startswith("'").any():
            cells[at] = column.str.replace(f"^'({FORMULA.pattern})", r"\1", regex=True)
    return cells


def _find_start(rows: Sequence[Sequence[str]], known: Mapping[str, str]) -> _Start:
    """The row that names most known columns or, if none names any, the first full row."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    names = [{(at, key) for at, key in enumerate(map(folded, row)) if key in known} for row in rows]
    # A name that fills a column of different rows is a value, as a log's `choice` is.
    uses = Counter(itertools.chain(*dict(zip(map(tuple, rows), names, strict=True)).values()))
    named = [len({known[key] for at, key in own if uses[at, key] <= 2}) for own in names]
    if any(named):
        most, width = max(zip(named, filled, strict=True))
        # A title is narrower than the table. A full row is the header, even if data looks like one.
        row = next(at for at, count in enumerate(named) if count and filled[at] >= width)
        return _Start(row, most, (most, width))
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    if not widths:
        return _Start(0, 0, ())
    width = max(widths, key=lambda width: (widths[width], width))
    fullest = max(count for row, count in zip(rows, filled, strict=True) if len(row) == width)
    row = next(at for at, row in enumerate(rows) if len(row) >= width and 2 * filled[at] > fullest)
    return _Start(row, 0, (0, width > 1, widths[width], width))


def _check_size(described: str | Path, size: int, limit_mb: int) -> None:
    if size > limit_mb * 1e6:
        raise StreetpanelError(f"{described} is larger than the limit of {limit_mb} MB. {_REMEDY}")


def _check_shape(path: Path, rows: int, columns: int) -> None:
    limits = {"rows": MOST_ROWS, "columns": MOST_COLUMNS, "cells": MOST_CELLS}
    for (unit, most), count in zip(limits.items(), (rows, columns, rows * columns), strict=True):
        if count > most:
            raise StreetpanelError(f"{path} is past the limit of {most:,} {unit}. {_REMEDY}")


def _text_cells(path: Path, known: Mapping[str, str], footnotes: bool) -> pd.DataFrame:
    """From the header down, indexed by the line on which each row starts."""
    with path.open(encoding="utf-8-sig", newline="") as stream:
        top = list(itertools.islice(stream, _ROWS_SEARCHED))
        split = {s: [_split(line, s) for line in top] for s in _SEPARATORS}
        for own in split.values():
            while footnotes and own and len(own[-1]) < 2:
                own.pop()
        starts = {s: _find_start(own, known) for s, own in split.items()}
        separator = max(starts, key=lambda s: starts[s].evidence)
        start = starts[separator]
        if not start.evidence:
            return pd.DataFrame()
        lines: Iterator[str] = itertools.chain(top[start.row :], stream)
        [(line, header)], next_line = _rows(path, [next(lines)], lines, separator, start.row + 1)
        _check_shape(path, 1, len(header))
        # Separators at the end of the header are padding, unless each row has a value there.
        below = [_split(text, separator) for text in top[start.row + 1 :] if text.strip()]
        while start.known_names and not header[-1].strip():
            if below and all("".join(cells[len(header) - 1 : len(header)]) for cells in below):
                break
            header.pop()
        if all(f'"{name}"' in top[start.row] for name in header):
            lines = _without_bare_na(lines, separator)
        pieces = [_even_frame(path, [(line, header)], len(header))]
        while block := list(itertools.islice(lines, _LINES_AT_ONCE)):
            piece = _regular_frame(block, separator, len(header), next_line)
            if piece is None:
                rows, next_line = _rows(path, block, lines, separator, next_line)
                for _, cells in rows:
                    if footnotes and len(cells) == 1:
                        cells += [""] * (len(header) - 1)
                piece = _even_frame(path, rows, len(header))
            else:
                next_line += len(block)
            pieces.append(piece)
            _check_shape(path, next_line - 1, len(header))
    return pd.concat(pieces)


def _without_bare_na(lines: Iterator[str], separator: str) -> Iterator[str]:
    """R quotes every name and text, so its NA without quotation marks is an empty cell."""
    cells = re.compile(rf'("[^"]*"?)|(?<![^{separator}])NA(?![^{separator}\r\n])')
    return (cells.sub(r"\1", line) if "NA" in line else line for line in lines)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator), [])


def _regular_frame(
    block: Sequence[str], separator: str, width: int, first_line: int
) -> pd.DataFrame | None:
    """The fast way, for lines that are each one row of `width` cells. None for any others.

    Arrow knows no line numbers and lets a stray quotation mark pass, so it gets only such lines.
    """
    text = "".join(block)
    if '"' in text:
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{separator}\r\n][^{separator}\r\n]*)?'
        whole = pd.Series([text], dtype="str")
        if not whole.str.fullmatch(rf"(?:{cell}[{separator}\r\n])*{cell}").all():
            return None
    names, data = list(map(str, range(width))), text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = {at: pd.array(column, dtype="str") for at, column in enumerate(table.columns)}
    return pd.DataFrame(columns, index=np.arange(len(block)) + first_line)


def _rows(
    path: Path, block: Sequence[str], further: Iterator[str], separator: str, first_line: int
) -> tuple[list[tuple[int, list[str]]], int]:
    """The rows that start in `block`, each with its line, and the line after the last."""
    reader = csv.reader(itertools.chain(block, further), delimiter=separator, strict=True)
    rows, line = [], first_line
    try:
        while reader.line_num < len(block):
            rows.append((line, next(reader)))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise StreetpanelError(
            f"{path}, line {line}: {error}. Check the quotation marks in that row."
        ) from error
    return rows, line


def _even_frame(path: Path, rows: Sequence[tuple[int, list[str]]], width: int) -> pd.DataFrame:
    filled = {
        line: cells for line, cells in rows if any(map(str.strip, cells)) and cells != _GORILLAS_END
    }
    for line, cells in filled.items():
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise StreetpanelError(
                f"{path}, line {line}: {len(cells)} cells, but the header names {width}. Give "
                "every row one cell for each column, and quote text that contains the separator."
            )
    columns = {at: [cells[at] for cells in filled.values()] for at in range(width)}
    return pd.DataFrame(columns, index=np.array(list(filled), int), dtype="str")


def _workbook_cells(path: Path, known: Mapping[str, str]) -> pd.DataFrame:
    """The visible sheet that names most known columns, indexed by the sheet's row numbers."""
    import python_calamine as calamine

    try:
        _check_unpacked(path)
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(False)
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        }
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise StreetpanelError(
            f"{path} is not a readable workbook ({error}). Save it anew, without a password."
        ) from error
    starts = {
        name: _find_start([list(map(_text, row)) for row in rows[:_ROWS_SEARCHED]], known)
        for name, rows in sheets.items()
        if rows
    }
    if not starts:
        return pd.DataFrame()
    most = max(start.known_names for start in starts.values())
    name, *others = (name for name, start in starts.items() if start.known_names == most)
    if others:
        raise StreetpanelError(
            f"{path}: the sheets '{name}' and '{others[0]}' could each be the table. "
            "Put all its rows on one sheet, and hide or remove the other."
        )
    first = starts[name].row
    rows = [list(map(_text, row)) for row in sheets[name][first:]]
    return pd.DataFrame(rows, index=np.arange(len(rows)) + first + 1, dtype="str")


def _check_unpacked(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        _check_size(f"{path}, unpacked,", size, LARGEST_WORKBOOK_MB)
        # A sheet is loaded as a full grid, however few of its cells are used.
        for name in archive.namelist():
            with archive.open(name) as part:
                if last := _LAST_CELL.search(part.read(4096)):
                    columns = sum((c - 64) * 26**at for at, c in enumerate(reversed(last[1])))
                    _check_shape(path, int(last[2]), columns)


def _parquet_cells(path: Path) -> pd.DataFrame:
    """Columns of lists or records are left out."""
    from pyarrow.parquet import ParquetFile

    try:
        with path.open("rb") as stream:
            file = ParquetFile(stream)
            flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
            _check_shape(path, file.metadata.num_rows, len(flat))
            table = file.read([name for name in flat if not name.startswith("__index_level_")])
        # Without the option, whole numbers beside a missing one become floats and lose digits.
        return frame_cells(table.to_pandas(ignore_metadata=True, integer_object_nulls=True))
    except pa.ArrowException as error:
        raise StreetpanelError(
            f"{path} is not a readable Parquet file ({error}). Write it anew."
        ) from error


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The names are row 0. Further levels of them are further header rows."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    columns = {}
    for at, (name, column) in enumerate(frame.items()):
        names = name if frame.columns.nlevels > 1 else [name]
        header = pd.Series(list(map(_text, names)), dtype="str")
        columns[at] = pd.concat([header, _texts(column)], ignore_index=True)
    return pd.DataFrame(columns)


def _texts(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype("str").fillna("")
    if column.dtype == object:
        return pd.Series(list(map(_text, column.where(column.notna(), ""))), dtype="str")
    positions, values = pd.factorize(column)
    # A missing value has position -1.
    return pd.Series([*map(_text, values.tolist()), ""], dtype="str").take(positions)


def _text(value: object) -> str:
    """The id 7 is stored as 7.0 in a workbook, and beside a missing value in a data frame."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    # A file's name need not be valid text, and Arrow holds no other. Photos' ids are spelled so.
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
