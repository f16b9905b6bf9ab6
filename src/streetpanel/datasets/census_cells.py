"""A census table as statistics offices lay it out, turned into a row for each count."""

import re
from collections.abc import Iterable

import pandas as pd

from streetpanel.datasets.cells import check_cells, floats
from streetpanel.datasets.columns.names import is_called, word_set
from streetpanel.datasets.tables import say_unused
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.messages import warn
from streetpanel.personas.categories import spans, stands_for
from streetpanel.text import folded, words

_SHARES = word_set(
    "share shares percent percentage pct perc proportion prop fraction anteil prozent porcentaje"
)
_COUNTS = word_set(
    "count counts n number num freq frequency total people persons person residents inhabitants "
    "population pop respondents estimate observation obs value weight target thousands adults "
    "anzahl einwohner personen bevölkerung aantal inwoners personas población habitantes cantidad "
    "nombre effectif"
)
_TOTAL = re.compile(
    r"(grand|sub)?totaa?l[es]?\b.*|.*\btotal|all( (ages|age groups|persons|people|adults|sexes"
    r"|genders|levels|categories.*|usual residents.*|isced.*))?|both( sexes| genders)?|sum(me)?"
    r"|overall|(ins)?gesamt|zusammen|ensemble|todos|ambos sexos|合计|総数"
)
NOTE = re.compile(r"(.*?)((?<!dis)order|sameas)")
"""A column that says what categories mean, such as `order` or `education_same_as`."""
_ATTRIBUTE = ("attribute", "variable", "characteristic", "dimension", "margin", "var", "topic")
_CATEGORY = ("category", "level", "label", "group", "class", "answer", "value")
_ERROR = re.compile(r"\bmoe\b|margins? of error|(standard|std\.?) err|confidence (int|lim)")
_DERIVED = re.compile(r"\b(ratio|razão|razón|density|median|mean|average|p[eo]r 1,?0+|je 10+)\b")
_NIL = ("-", "\u2013", "\u2014")
_IN_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|[1-9]\d{0,2}(?:\.\d{3})+"
_LAYOUTS = (
    "Give a column for each attribute and one called count or share, or the columns attribute, "
    "category and count. If each row is a person, give the file as --population."
)


def is_total(label: str) -> bool:
    return _TOTAL.fullmatch(label.casefold().replace("_", " ").strip(" :")) is not None


def is_share(name: object) -> bool:
    return "%" in str(name) or not words(name).isdisjoint(_SHARES)


def counts_people(name: object) -> bool:
    """Such as count, "Population 2019", "Ohio!!Estimate" or "% of adults"."""
    return is_share(name) or is_called(re.sub(r".*!!|\d+|\(.*\)", "", str(name)), _COUNTS)


def amounts(cells: pd.Series, place: str) -> pd.Series:
    """1,234 and 1.234 are thousands among whole counts. A dash is nobody."""
    values = _numbers(cells)
    remedy = "Give a count or a share, 0 or more."
    check_cells(values.between(0, 1e15), cells, place, remedy)
    return values


def _numbers(cells: pd.Series) -> pd.Series:
    text = cells.mask(cells.isin(_NIL), "0")
    grouped = text.str.fullmatch(_IN_THOUSANDS)
    has_fractions = text[~grouped].str.contains(r"\d[.,]\d|%").any() or is_share(cells.name)
    if not has_fractions:
        text = text.mask(grouped, text.str.replace("[.,]", "", regex=True))
    elif not is_share(cells.name) and text[~grouped].str.contains(r"\d\.\d").any():
        text = text.mask(grouped, text.str.replace(",", ""))
    elif not is_share(cells.name):
        text = text.mask(grouped, text.str.replace(".", ""))
    return floats(text.str.removesuffix("%").str.strip())


def is_note(name: str) -> bool:
    return NOTE.fullmatch(folded(name)) is not None


def margin_columns(names: Iterable[str]) -> list[str]:
    """Those of the attribute and the category, if the table is a list of margins."""
    spelled = {folded(name): name for name in names}
    found = [[spelled[key] for key in keys if key in spelled] for keys in (_ATTRIBUTE, _CATEGORY)]
    return [each[0] for each in found] if all(found) else []


def long_form(cells: pd.DataFrame, across: str | None, place: str) -> tuple[pd.DataFrame, str]:
    """And the name of its column of counts. `across` is the attribute of a two-way table's."""
    table, across = _under_header(cells, across, place)
    if "participant" in map(folded, table):
        raise StreetpanelError(f"{place} lists participants, and is no census. {_LAYOUTS}")
    say_unused(place, figures := [name for name in table.columns[1:] if _is_derived(table[name])])
    table = _unnested(table.drop(columns=figures), place)
    numeric = [name for name in table if not is_note(name) and _is_numeric(table[name])]
    numeric = [name for name in numeric if name not in margin_columns(table)]
    counting = [name for name in numeric if counts_people(name) or is_total(name)]
    parts = [name for name in numeric if name not in counting and not stands_for(name)]
    if parts[:1] == [table.columns[0]] and not stands_for("", parts[:2]):
        parts = parts[1:]
    down = [name for name in table if name not in (*parts, *counting)]
    # A merged cell is filled in its first row only.
    for name in [name for name in down if not is_note(name)][:-1]:
        table[name] = table[name].mask(table[name] == "").ffill().fillna("")
    # Beside a count, a column of numbers is an attribute. Beside a total, it is a part.
    if len(parts) > 1 and (all(map(is_total, counting)) or stands_for("", parts)):
        totals = [name for name in counting if is_total(name) and not is_share(name)][:1]
        say_unused(place, [name for name in counting if name not in totals])
        across = across or _called(parts, place)
        if folded(across) in map(folded, (*down, "count")):
            raise StreetpanelError(f"{place} has {across} both down and across. {_LAYOUTS}")
        columns = ({across: name, "count": table[name]} for name in (*parts, *totals))
        return pd.concat(table[down].assign(**each) for each in columns), "count"

    counting = [name for name in counting if folded(name) != "value"] or counting
    if not counting:
        if len(parts) != 1 or not _is_unnamed_count(table, parts[0]):
            raise StreetpanelError(f"{place} has no column of counts. {_LAYOUTS}")
        warn(f"{place}: taking {parts[0]} as the count.")
    amount, *others = sorted(counting or parts, key=is_share)
    if rivals := [name for name in others if is_share(name) == is_share(amount)]:
        raise StreetpanelError(
            f"{place}: {amount} and {rivals[0]} could each be the count. Remove one of them, or "
            "head the columns of a two-way table with their categories alone."
        )
    say_unused(place, others)
    return table.drop(columns=others), amount


def _under_header(
    cells: pd.DataFrame, across: str | None, place: str
) -> tuple[pd.DataFrame, str | None]:
    """Also the attribute that a heading over the columns names, or a corner such as age\\sex."""
    cells = cells.loc[:, (cells.iloc[1:] != "").any()]
    if cells.shape[1] < 2:
        raise StreetpanelError(f"{place} is no table of a population. {_LAYOUTS}")
    names, body = cells.iloc[0].tolist(), cells.iloc[1:]
    below = body.iloc[0].tolist()
    if "" in names and len(body) > 1 and all(below[1:]) and not _numbers(body.iloc[0]).count():
        across = next((name for name in names[1:] if name and not counts_people(name)), None)
        names, body = [below[0] or names[0], *below[1:]], body.iloc[1:]
    body = _without_footnotes(body, place)
    is_numbered = _is_numeric(body.iloc[:, 0]) and not _is_numeric(body.iloc[:, 1])
    if names[0] in ("", "Unnamed: 0") and is_numbered:
        names, body = names[1:], body.iloc[:, 1:]
    if len(corner := re.split(r"\s*\\\s*| / ", names[0])) == 2 and len(names) > 2:
        names[0], across = corner
    names = [name or _called(body.iloc[:, at], place) for at, name in enumerate(names)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise StreetpanelError(f"{place} has two columns called '{twice[0]}'. {_LAYOUTS}")
    return body.set_axis(names, axis=1), across


def _is_derived(column: pd.Series) -> bool:
    """A figure about the counts, such as their margin of error or a sex ratio."""
    name = str(column.name).casefold().replace("_", " ")
    return bool(_ERROR.search(name) or (_DERIVED.search(name) and _is_numeric(column)))


def _unnested(table: pd.DataFrame, place: str) -> pd.DataFrame:
    """Rows such as "Male:" and "Female:", each above the same labels, are a further attribute."""
    labels = table.iloc[:, 0]
    is_heading = labels.str.endswith(":")
    outer = labels.where(is_heading).ffill().fillna("Total").str.rstrip(":")
    below = labels[~is_heading].groupby(outer[~is_heading]).agg(tuple)
    below = below.drop("Total", errors="ignore")
    if len(below) < 2 or below.nunique() > 1:
        return table
    inner, rest = labels.mask(is_heading, "Total"), table.iloc[:, 1:]
    names = [_called(each, place) for each in (outer, inner)]
    if len({*names, *rest}) < table.shape[1] + 1:
        return table
    nested = pd.concat([outer.rename(names[0]), inner.rename(names[1]), rest], axis=1)
    return nested[~is_heading | (outer == "Total")]


def _is_numeric(column: pd.Series) -> bool:
    return bool(2 * _numbers(column).count() > (column != "").sum())


def _is_unnamed_count(table: pd.DataFrame, name: str) -> bool:
    """A table without a header has a count in its place, but a year can head one."""
    is_number = _numbers(pd.Series([name], dtype="str")).notna().all()
    is_named = not is_number or re.fullmatch(r"(19|20)\d\d", name)
    return bool(
        is_named and not stands_for(name) and not table.drop(columns=name).duplicated().any()
    )


def _without_footnotes(body: pd.DataFrame, place: str) -> pd.DataFrame:
    end = len(body)
    while end > 1 and not any(body.iloc[end - 1, 1:]):
        end -= 1
    if end < len(body):
        warn(f"{place}: left out '{body.iat[end, 0]:.40}' and any line below, with no count.")
    return body.iloc[:end]


def _called(labels: pd.Series | list[str], place: str) -> str:
    """A name for an attribute that has none."""
    distinct = [label for label in dict.fromkeys(labels) if label and not is_total(label)]
    bands = spans(distinct).values()
    if stands_for("", distinct):
        return "sex"
    if 2 * len(bands) > len(distinct) and 40 <= max(band.low for band in bands) <= 110:
        name = "age"
    else:
        raise StreetpanelError(
            f"{place} does not say which attribute {some_of(distinct, 3)} belong to. Name it in "
            "the header. For a two-way table, write both names in its corner, as age\\tenure."
        )
    warn(f"{place}: taking {some_of(distinct, 3)} as {name}.")
    return name
