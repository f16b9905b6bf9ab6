"""Where a census's categories lie on the lines of a population's copula."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streetpanel.personas.categories import Span, as_label, counterparts, ranks, spans, stands_for
from streetpanel.personas.census import Census
from streetpanel.personas.copula import Floats, Integers, Mask
from streetpanel.personas.population import Answer, OneWayTable, Stratum, natural_order
from streetpanel.specs_survey import ATTRIBUTES
from streetpanel.text import folded

OF_ONE_COUNTRY = ("country", "nationality", "city", "income_bracket", "race_ethnicity")
# Incomes are in other currencies and years, and schooling in other systems.
_BY_ORDER = ("income_bracket", "education")
_OPEN_BAND = 30  # as of "Above 50", in years


class Link(NamedTuple):
    """A census attribute, on the line of one of a stratum's tables."""

    table: int
    attribute: str
    """Of that table."""
    rows: Floats
    """For each category, the share of its people in each row. All 0 if it has no place."""
    agrees: Mask
    """For each category, whether those rows' values are true of its people."""
    order: Sequence[str] = ()
    """From low to high, if only the categories' order is known."""


def other_forms(census: Census, name: str, stratum: Stratum) -> list[tuple[int, str]]:
    """The tables and attributes that say what this one of the census says, likeliest first."""
    meant = census.meanings[name]
    stated = {folded(each) for labels in census.same_as.get(name, {}).values() for each in labels}
    found: list[tuple[int, str]] = []
    for at, table in enumerate(stratum.tables):
        for attribute in table.attributes:
            labels = _labels(table, attribute)
            if folded(attribute) == folded(name):
                found.insert(0, (at, attribute))
            elif meant and meant == stands_for(attribute, labels):
                is_it = name in ATTRIBUTES or name == census.standing_for(meant)
                found += [(at, attribute)] if is_it else []
            elif not meant and len(stated.intersection(map(folded, labels))) > 1:
                found.append((at, attribute))
    return found


def linked(census: Census, name: str, stratum: Stratum) -> Link | None:
    """By labels or numbers if those correspond, and else by order. None if neither is known."""
    forms = other_forms(census, name, stratum)
    by_labels = [_by_labels(census, name, stratum.tables[at], at, other) for at, other in forms]
    shares = np.array([*census.margins[name].values()])
    best = max(by_labels, key=lambda link: shares @ link.rows.sum(axis=1), default=None)
    placed = 0 if best is None else shares @ best.rows.sum(axis=1)
    if placed < 0.9 or name in census.order:
        for at, other in forms:
            if link := _by_order(census, name, stratum.tables[at], at, other):
                return link
    return best if placed > 0.5 else None


def _labels(table: OneWayTable, attribute: str) -> list[str]:
    return ["" if value is None else as_label(value) for value in table.values(attribute)]


def _by_labels(census: Census, name: str, table: OneWayTable, at: int, attribute: str) -> Link:
    categories, labels = [*census.margins[name]], _labels(table, attribute)
    meant, same_as = stands_for(attribute, labels), census.same_as.get(name, {})
    found = counterparts(categories, labels, meant, same_as)
    ours, theirs = spans(categories), spans(labels)
    rows = np.zeros((len(categories), len(labels)))
    agrees = np.ones(len(categories), bool)
    for code, category in enumerate(categories):
        matches = {*found[category]}
        is_named = category in same_as or folded(category) in map(folded, matches)
        if is_named or category not in ours or not theirs:
            rows[code] = [label in matches for label in labels]
        elif meant not in _BY_ORDER:
            span = ours[category]
            rows[code] = [_part_in(theirs[each], span) if each in theirs else 0 for each in labels]
            if not rows[code].any():
                gaps = {
                    label: max(their.low - span.stop, span.low - their.stop)
                    for label, their in theirs.items()
                }
                rows[code, labels.index(min(gaps, key=gaps.__getitem__))] = 1
                agrees[code] = False
    rows *= table.counts
    return Link(at, attribute, _as_shares(rows), agrees & rows.any(axis=1))


def _part_in(band: Span, span: Span) -> float:
    """How much of a band lies in `span`, if its people are spread evenly."""
    if not (overlap := band.overlap(span)):
        return 0
    width = band.stop - band.low
    return min(overlap, _OPEN_BAND) / _OPEN_BAND if math.isinf(width) else overlap / width


def _by_order(
    census: Census, name: str, table: OneWayTable, at: int, attribute: str
) -> Link | None:
    """The lowest tenth of the census is like the lowest tenth of the population, and so on."""
    shares, labels = census.margins[name], _labels(table, attribute)
    ours, theirs = census.order.get(name) or ranks([*shares]), ranks([*dict.fromkeys(labels)])
    if not ours or not theirs:
        return None
    low, high = _intervals([ours.get(each, np.nan) for each in shares], [*shares.values()])
    bottom, top = _intervals([theirs.get(each, np.nan) for each in labels], table.counts)
    rows = (np.minimum.outer(high, top) - np.maximum.outer(low, bottom)).clip(0)
    order = sorted(ours.keys() & shares, key=lambda label: (ours[label], label))
    return Link(at, attribute, _as_shares(rows), np.zeros(len(shares), bool), order)


def _intervals(ranked: Sequence[float], sizes: Sequence[float] | Integers) -> tuple[Floats, Floats]:
    """Of the cumulative share. One without a rank gets an empty interval."""
    order = np.argsort(ranked, kind="stable")
    shares = _as_shares(np.where(np.isnan(ranked), 0.0, sizes))
    high = shares[order].cumsum()[np.argsort(order)]
    return high - shares, high


def _as_shares(amounts: Floats) -> Floats:
    return np.asarray(amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1e-300))


def pooled(strata: Sequence[Stratum]) -> Stratum | None:
    """For any other country: the mean correlations, without what is true of one country only."""
    sizes = np.array([stratum.respondents for stratum in strata])
    kept, tables, signs = [], [], []
    for at, first in enumerate(strata[0].tables):
        if not (names := [name for name in first.attributes if name not in OF_ONE_COUNTRY]):
            continue
        own = [stratum.tables[at] for stratum in strata]
        answers = [list(zip(*map(table.values, names), strict=True)) for table in own]
        counts = Counter[Answer]()
        for table, given in zip(own, answers, strict=True):
            for answer, count in zip(given, table.counts.tolist(), strict=True):
                counts[answer] += count
        order = natural_order(names, counts) or sorted(counts, key=repr)
        kept.append(at)
        tables.append(OneWayTable(attributes=names, rows=[(*a, counts[a]) for a in order]))
        signs.append([_direction(t, given, order) for t, given in zip(own, answers, strict=True)])
    if not tables:
        return None
    matrices = [
        np.array(stratum.correlations)[np.ix_(kept, kept)] * np.outer(sign, sign)
        for stratum, sign in zip(strata, np.transpose(signs), strict=True)
    ]
    mean = np.average(matrices, axis=0, weights=sizes)
    np.fill_diagonal(mean, 1)
    return Stratum(respondents=int(sizes.sum()), tables=tables, correlations=mean.tolist())


def _direction(table: OneWayTable, answers: Sequence[Answer], order: Sequence[Answer]) -> float:
    """1 if a country's line runs as the pooled one does, -1 if against it, and else 0."""
    if len({*answers}) < 2:
        return 0
    position = {answer: at for at, answer in enumerate(order)}
    both = np.cov([position[a] for a in answers], range(len(answers)), aweights=table.counts)
    r = both[0, 1] / np.sqrt(both[0, 0] * both[1, 1])
    return float(np.sign(r)) if abs(r) > 0.7 else 0
