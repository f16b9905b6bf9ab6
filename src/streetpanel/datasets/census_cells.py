"""A census table as statistics offices lay it out, turned into a row for each count."""

import re

import pandas as pd

from streetpanel.datasets.cells import check_cells, floats
from streetpanel.datasets.columns.names import is_called, word_set
from streetpanel.datasets.tables import say_unused
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.messages import say, warn
from streetpanel.personas.categories import spans, stands_for
from streetpanel.text import folded, words

_SHARES = word_set(
    "share shares percent percentage pct perc proportion prop fraction anteil prozent porcentaje"
)
_COUNTS = word_set(
    "count counts n number num freq frequency total people persons person residents inhabitants "
    "population pop estimate observation obs value weight target thousands adults anzahl einwohner "
    "personen bevölkerung aantal inwoners personas población habitantes cantidad nombre effectif"
)
_TOTAL = re.compile(
    r"(grand|sub)?totaa?l[es]?\b.*|.*\btotal|all( (ages|age groups|persons|people|adults|sexes"
    r"|genders|levels|categories.*|usual residents.*|isced.*))?|both( sexes| genders)?|sum(me)?"
    r"|overall|(ins)?gesamt|zusammen|ensemble|todos|ambos sexos|合计|総数"
)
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
    """Such as count, "Population 2019" or "% of adults"."""
    return is_share(name) or is_called(re.sub(r"\d+|\(.*\)", "", str(name)), _COUNTS)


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


def long_form(
    cells: pd.DataFrame, across: str | None, place: str, notes: re.Pattern[str]
) -> tuple[pd.DataFrame, str]:
    """With named columns, and the name of that of counts. Those that match `notes` hold none."""
    cells = cells.loc[:, (cells != "").any()]
    if len(cells) < 2 or cells.shape[1] < 2:
        raise StreetpanelError(f"{place} is no table of a population. {_LAYOUTS}")
    names, body = cells.iloc[0].tolist(), cells.iloc[1:]
    if "" in names and all(body.iloc[0, 1:]) and _numbers(body.iloc[0, 1:]).isna().all():
        # A heading over the columns names their attribute.
        across = next((name for name in names[1:] if name and not counts_people(name)), None)
        names, body = [body.iat[0, 0] or names[0], *body.iloc[0, 1:]], body.iloc[1:]
    body = _without_footnotes(body, place)
    is_numeric = [_numbers(column[column != ""]).notna().mean() > 0.5 for _, column in body.items()]
    if names[0] in ("", "Unnamed: 0") and is_numeric[0] and not is_numeric[1]:
        names, body, is_numeric = names[1:], body.iloc[:, 1:], is_numeric[1:]  # row numbers
    first = max((at + 1 for at, is_so in enumerate(is_numeric) if not is_so), default=1)
    counting = [
        name for name, is_so in zip(names, is_numeric, strict=True) if is_so and counts_people(name)
    ]
    last = [name for name in names[first:] if not notes.fullmatch(folded(name))]
    categories = [name for name in last if not counts_people(name) and not is_total(name)]
    # Beside a count, a column of numbers is an attribute. Beside a total, it may be a part.
    are_parts = all(map(is_total, counting)) and not any(map(stands_for, categories))
    is_two_way = len(categories) > 1 and (are_parts or stands_for("", categories))
    if is_two_way and re.fullmatch(r"[^\\/]+(\\| / )[^\\/]+", names[first - 1]):
        names[first - 1], across = map(str.strip, re.split(r"\\| / ", names[first - 1]))
    names = [name or _called(body.iloc[:, at], place) for at, name in enumerate(names)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise StreetpanelError(f"{place} has two columns called '{twice[0]}'. {_LAYOUTS}")
    table = body.set_axis(names, axis=1)
    # A merged cell is filled in its first row only.
    for name in names[: first - 1]:
        if not notes.fullmatch(folded(name)):
            table[name] = table[name].mask(table[name] == "").ffill().fillna("")
    if is_two_way:
        say_unused(place, [name for name in last if name not in categories and not is_total(name)])
        return _stacked(table, names[:first], categories, across, place), "count"
    counting = [name for name in counting if folded(name) != "value"] or counting
    if not counting and not (len(last) == 1 and _is_unnamed_count(table, last[0])):
        raise StreetpanelError(f"{place} has no column of counts. {_LAYOUTS}")
    amount, *others = sorted(counting or last, key=is_share)
    if rivals := [name for name in others if not is_share(name)]:
        raise StreetpanelError(
            f"{place}: {amount} and {rivals[0]} could each be the count. Remove one of them."
        )
    if not counting:
        warn(f"{place}: taking {amount} as the count.")
    say_unused(place, others)
    return table.drop(columns=others), amount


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
    say(f"{place}: taking {some_of(distinct, 3)} as {name}.")
    return name


def _stacked(
    table: pd.DataFrame, down: list[str], categories: list[str], across: str | None, place: str
) -> pd.DataFrame:
    across = across or _called(categories, place)
    if folded(across) in map(folded, (*down, "count")):
        raise StreetpanelError(f"{place} has {across} both down and across. {_LAYOUTS}")
    totals = [name for name in table if name not in down and is_total(name)][:1]
    parts = (
        table[down].assign(**{across: name, "count": table[name]})
        for name in (*categories, *totals)
    )
    return pd.concat(parts)
