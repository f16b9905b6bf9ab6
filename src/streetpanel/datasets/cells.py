"""What cells of text hold: nothing, a number as some country writes it, a flag or a time."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from streetpanel.errors import StreetpanelError
from streetpanel.text import folded

# How R, Excel, pandas and databases write an empty cell.
MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL")
_CODE = re.compile(r"(?!YES$)[A-Z]{2,5}")
_REGIONS = {"APAC", "EMEA", "LATAM"}

_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LEAD = "[-+]?[1-9][0-9]{0,2}"
_SPACES = "[ \u00a0\u202f'\u2019]"
_TRUE = "1 true t yes y ja si sí oui wahr verdadero vrai"
_FALSE = "0 false f no n nein nee non falsch falso faux"
TRUTH = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(
    (*_FALSE.split(), "", *map(folded, MISSING)), False
)
"""The one list of how true and false are written, by `code_of` a cell. Empty is false."""


_ODD_SPACES = "[\u00a0\u202f]"
# Hours from UTC. CST, IST and BST each stand for several zones.
_ZONES = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


def missing(column: pd.Series) -> pd.Series:
    """Whether each cell is empty, or says so. Among codes such as EU and AS, NA is one too."""
    cells = column.str.strip()
    absent = cells.isin(("", *MISSING))
    if (is_na := cells == "NA").any():
        others = cells[~absent].unique().tolist()
        alike = any((len(code) == 2 and code != "NO") or code in _REGIONS for code in others)
        if alike and all(map(_CODE.fullmatch, others)):
            return absent & ~is_na
    return absent


def numbers(column: pd.Series, path: str | Path) -> pd.Series:
    """A column of `read_table` as floats, with a decimal point or comma. Empty cells are NaN."""
    text = column.str.strip()
    values = floats(text)
    check_cells(
        (text == "") | (~unclear(text) & np.isfinite(values)),
        text,
        path,
        "Give a plain number such as 1234 or 3.5, or leave the cell empty.",
    )
    return values


def optional_numbers(column: pd.Series, path: str | Path) -> pd.Series:
    """As `numbers`, and NA and the like are NaN too."""
    is_missing = column.str.strip().isin(MISSING)
    return numbers(column.mask(is_missing, "") if is_missing.any() else column, path)


def check_cells(good: pd.Series, column: pd.Series, path: str | Path, remedy: str) -> None:
    """Refuse the first cell that is not good, by its line."""
    if not good.all():
        at = np.argmin(good)
        found = f"{column.iloc[at]!r:.60}" if column.iloc[at] else "empty"
        raise StreetpanelError(
            f"{path}, line {column.index[at]}: {column.name} is {found}. {remedy}"
        )


def floats(cells: pd.Series) -> pd.Series:
    """NaN where a cell is no number. A lone comma is a decimal one, but see `unclear`."""
    # Arrow is many times faster, where every cell is a plain number.
    with suppress(pa.ArrowInvalid):
        values = (
            pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False)
        )
        if np.isfinite(values).all():
            return pd.Series(values, cells.index, name=cells.name, copy=True)
    text = cells.str.replace("\u2212", "-")
    plain = text.str.fullmatch(_PLAIN)
    if not (plain | (text == "")).all():
        for group, decimal in ((_SPACES, "[.,]"), (",", r"\."), (r"\.", ",")):
            grouped = text.str.fullmatch(_grouped(group, decimal, group == _SPACES))
            if grouped.any():
                text = text.mask(grouped, text.str.replace(group, "", regex=True))
        text = text.str.replace(",", ".")
        plain = text.str.fullmatch(_PLAIN)
    return text.where(plain, "nan").astype(float)


def _grouped(group: str, decimal: str, once_is_clear: bool) -> str:
    thousand = f"(?:{group}[0-9]{{3}})"
    return f"{_LEAD}(?:{thousand}+{decimal}[0-9]+|{thousand}{{{1 if once_is_clear else 2},}})"


def unclear(cells: pd.Series) -> pd.Series:
    """1,234 and 1.200 may be thousands or little more than one, unless the other cells tell."""
    either = cells.str.fullmatch(f"{_LEAD}[.,][0-9]{{3}}")
    if not either.any():
        return either
    others, with_comma = cells[~either], either & cells.str.contains(",")
    commas = others.str.fullmatch("[-+\u2212]?[0-9]+,[0-9]+").any()
    points = others.str.fullmatch(r"[^,.]*\.[^,.]*").any()
    if commas and not points:
        return either & ~with_comma
    # Whoever writes 1.200 for 1.2 would not write 800 for 800.000.
    padded = cells[either].str.endswith("0").any() and others.str.fullmatch("[1-9][0-9]+").any()
    grouped = others.str.fullmatch(_grouped(r"\.", ",", once_is_clear=False)).any()
    return either if (padded or grouped) and not points else with_comma


def respelled(column: pd.Series, spell: Callable[[str], str | None]) -> pd.Series:
    """Like `map`, but with one call for each distinct cell."""
    positions, cells = pd.factorize(column)
    spelled = pd.array(list(map(spell, cells.tolist())), dtype="str")
    return pd.Series(spelled.take(positions), index=column.index, name=column.name)


def code_of(cell: str) -> str:
    """+1, 1.0, 1,0 and 1E+00 are the code 1."""
    key = folded(cell)
    if re.fullmatch(r"[-+]?\d{1,9}(?:[.,]0{1,2})?(?:e\+00)?", key):
        return str(int(float(key.replace(",", "."))))
    return key


def are_codes(cells: pd.Series) -> bool:
    """Whether numbers would lose something: 007 is not 7, and 1.10 beside 1.1 is another label."""
    distinct = pd.Series(cells.unique(), dtype="str").str.strip().str.replace(",", ".")
    if distinct.str.match(r"0\d").any():
        return True
    decimals = floats(distinct[distinct.str.fullmatch(r"\d+\.\d*[1-9]0*")].drop_duplicates())
    return not decimals.is_unique


def are_flags(labels: Sequence[str] | None) -> bool:
    return labels is not None and all(code_of(label) in TRUTH for label in labels)


def flags(column: pd.Series, place: str | Path) -> pd.Series:
    """True and false in any spelling of `TRUTH`."""
    codes = respelled(column, code_of)
    check_cells(codes.isin(TRUTH), column, place, "Give true or false, or 1 or 0.")
    return codes.isin([code for code, is_true in TRUTH.items() if is_true])


def evident_times(cells: pd.Series) -> pd.Series | None:
    """In UTC. 01/02/2024 is two different days, unless another row has a day after the 12th."""
    cells, readings = _with_offsets(cells), []
    for form in _forms(cells.dropna()):
        with suppress(ValueError):
            readings.append(pd.to_datetime(cells, utc=True, format=form))
    return readings[0] if readings and readings[0].equals(readings[-1]) else None


def _with_offsets(cells: pd.Series) -> pd.Series:
    """With each zone written as +0100, which is the only form that pandas reads in every format."""
    if not cells.dropna().iloc[:1000].str.contains(f"[A-Z]{{3}}|{_ODD_SPACES}").any():
        return cells
    cells = cells.str.replace(_ODD_SPACES, " ", regex=True)
    # JavaScript adds the zone's full name in brackets.
    cells = cells.str.replace(r" \(.*\)$", "", regex=True)
    cells = cells.str.replace(r" ?(?:UTC|GMT) ?([-+])(\d(?::\d\d)?)$", r" \g<1>0\2", regex=True)
    cells = cells.str.replace(r" ?(?:UTC|GMT) ?([-+]\d)", r" \1", regex=True)
    for zone, hours in _ZONES.items():
        if cells.str.contains(zone, regex=False).any():
            # Unix puts the year after the zone.
            written = rf"(\d|[AP]M) ?{zone}( \d{{4}})?$"
            cells = cells.str.replace(written, rf"\1\2 {hours:+03}00", regex=True)
    return cells


def _forms(cells: pd.Series) -> set[str]:
    if cells.str.match(r"\d{4}-\d\d-\d\d").all():
        return {"ISO8601"}
    # pandas recognises a 12-hour clock only by a time in the morning.
    first = re.sub(r"(?i)\d+(:[\d: ]+)[AP]M", r"09\1AM", cells.iloc[0][:100])
    if not re.search(r"\d\D+\d", first):
        return set()  # a bare number could be anything
    orders = (False,) if re.match(r"\d{4}", first) else (False, True)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only the other order fits
        forms = {guess_datetime_format(first, dayfirst=order) for order in orders}
    return {form for form in forms if form and "%Y" in form and "%d" in form}
