"""Drawing personas who match a census, and otherwise resemble a population.

Each attribute of the census is dealt out in its exact shares, in the order of people's places on
the copula's line for it. The remaining attributes are then drawn given those places.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from streetpanel.errors import StreetpanelError, all_of, some_of
from streetpanel.personas.categories import spans, specs_label
from streetpanel.personas.census import Census
from streetpanel.personas.copula import Floats, Integers, cut_points, normal_quantile
from streetpanel.personas.links import Link, linked, other_forms, pooled
from streetpanel.personas.persona import Persona, Value
from streetpanel.personas.population import OneWayTable, Population, Stratum
from streetpanel.personas.sampling import (
    Kind,
    Quotas,
    allocate,
    as_personas,
    panel_generator,
    resolve_quotas,
)
from streetpanel.personas.selection import Where, nobody_matches, resolve
from streetpanel.specs_survey import NUMERIC
from streetpanel.text import folded

Codes = dict[str, Integers]
"""For each attribute, everyone's position among its values."""

_FIRST_CANDIDATES, _LARGEST_BATCH, _MOST_CANDIDATES = 20_000, 250_000, 2_000_000
_NOTHING_KNOWN = Stratum(
    respondents=1,
    tables=(OneWayTable(attributes=("country",), rows=((None, 1),)),),
    correlations=((1.0,),),
)


class CensusPopulation:
    """`anywhere` says that the population's countries are not the census's, unless it names them.

    The attributes in `unknown` stay so, unless the census gives them.
    """

    def __init__(
        self,
        census: Census,
        population: Population,
        *,
        anywhere: bool = False,
        unknown: Collection[str] = (),
    ) -> None:
        self.census, self._country = census, census.standing_for("country")
        self._pooled = pooled(population.strata) or _NOTHING_KNOWN
        self._strata = [self._pooled] if anywhere else list(population.strata)
        if self._country:
            own = {_country_of(stratum): stratum for stratum in population.strata}
            others = own.get("", self._pooled)
            countries = (specs_label("country", each) for each in census.margins[self._country])
            homes = [own.get(folded(country), others) for country in countries]
            self._strata = list({id(stratum): stratum for stratum in homes}.values())
            self._home = np.array([self._strata.index(stratum) for stratum in homes])
        self._links = [self._links_in(stratum) for stratum in self._strata]
        first = [self._country] if self._country else []
        first += sorted({name for links in self._links for name in links}, key=self._size)
        self._conditionals = census.conditionals(first)

        self._columns = {name: _column(name, shares) for name, shares in census.margins.items()}
        given = dict(self._columns.values())
        self._shown = [
            [
                (at, name)
                for at, name in self._kept(stratum, links)
                if name not in (*given, *unknown)
            ]
            for stratum, links in zip(self._strata, self._links, strict=True)
        ]
        found: dict[str, dict[Value, None]] = {}
        for stratum, shown in zip(self._strata, self._shown, strict=True):
            for at, name in shown:
                values = dict.fromkeys(stratum.tables[at].values(name))
                found.setdefault(name, {None: None}).update(values)
        self.values = {name: [*values] for name, values in found.items() if len(values) > 1} | given

    def _size(self, name: str) -> tuple[int, str]:
        return len(self.census.margins[name]), name

    def _links_in(self, stratum: Stratum) -> dict[str, Link]:
        names = (name for name in self.census.margins if name != self._country)
        return {name: link for name in names if (link := linked(self.census, name, stratum))}

    def _kept(self, stratum: Stratum, links: Mapping[str, Link]) -> list[tuple[int, str]]:
        """The population's attributes that cannot contradict the census's."""
        names = (name for name in self.census.margins if name != self._country)
        rivals = {at for name in names for at, _ in other_forms(self.census, name, stratum)}
        rivals -= {link.table for link in links.values() if link.agrees.any()}
        tables = enumerate(stratum.tables)
        return [(at, name) for at, t in tables if at not in rivals for name in t.attributes]

    def described(self, source: str) -> Iterator[str]:
        """How the census was joined to the population, which is called `source`."""
        links = {name: link for each in self._links[::-1] for name, link in each.items()}
        joined = [
            name
            + ("" if link.attribute == name else f" as {link.attribute}")
            + (f" (from low to high: {some_of(link.order, 12)})" if link.order else "")
            for name, link in sorted(links.items())
        ]
        if joined:
            yield f"Of the census, these keep their dependence in {source}: {'; '.join(joined)}."
        margins = self.census.margins
        for name, link in sorted(links.items()):
            if link.order and (unranked := [c for c in margins[name] if c not in link.order]):
                yield (
                    f"In {name}, the rank of {some_of(unranked, 12)} is not known, and is taken "
                    "as the middle. To set it, give the census a column 'order' (1 is lowest)."
                )
        apart = [n for n in margins if n not in (*links, self._country) and len(margins[n]) > 1]
        if apart:
            yield f"Drawn independently of all that the census does not cross: {all_of(apart)}."
        if unplaced := [
            n for n in apart if any(other_forms(self.census, n, s) for s in self._strata)
        ]:
            yield (
                f"To keep the dependence of {all_of(unplaced)}, give the census a column 'order' "
                "(1 is lowest) or 'same_as'."
            )
        if any(stratum is self._pooled for stratum in self._strata):
            whose = "a country that it lacks" if self._country else "a census that names no country"
            yield (
                f"The other attributes are like those of all countries in {source} together. For "
                f"{whose}, city, nationality, income bracket and ethnicity are left unknown."
            )

    def draw(self, n: int, rng: np.random.Generator) -> Codes:
        everyone = np.zeros(n, np.int64)
        drawn = {name: np.zeros(n, np.int64) for name in self.values}
        if self._country:
            country = _dealt(rng.random(n), everyone, self._conditionals[0].shares[None], rng)
            home = self._home[country]
        else:
            sizes = np.array([[stratum.respondents for stratum in self._strata]], float)
            home = _dealt(rng.random(n), everyone, sizes, rng)
        for at in np.unique(home):
            people = np.flatnonzero(home == at)
            given = {self._country: country[people]} if self._country else {}
            for name, codes in self._draw_in(at, len(people), given, rng).items():
                drawn[name][people] = codes
        return drawn

    def _draw_in(self, home: int, n: int, categories: Codes, rng: np.random.Generator) -> Codes:
        stratum, links = self._strata[home], self._links[home]
        lines = [links[c.attribute].table for c in self._conditionals if c.attribute in links]
        lines = list(dict.fromkeys([*lines, *range(len(stratum.tables))]))
        factor = np.linalg.cholesky(np.array(stratum.correlations)[np.ix_(lines, lines)])
        noise, rows = rng.standard_normal((len(lines), n)), {}
        for name, given, shares in self._conditionals[len(categories) :]:
            group = np.zeros(n, np.int64)
            for other, size in zip(given, shares.shape, strict=False):
                group = group * size + categories[other]
            shares = shares.reshape(-1, shares.shape[-1])
            if (link := links.get(name)) is None:
                categories[name] = _dealt(rng.random(n), group, shares, rng)
                continue
            step, counts = lines.index(link.table), stratum.tables[link.table].counts
            latent = factor[step] @ noise
            order = _along_the_line(link, [*self.census.margins[name]], counts)
            place = _dealt(latent, group, shares[:, order], rng)
            categories[name] = own = order[place]
            if link.table in rows:
                continue
            # Each moves to where their category is on the line, and the rest follows from there.
            on = link.rows.sum(axis=1)[own] > 0
            row = np.zeros(n, np.int64)
            row[on] = _dealt(latent[on], own[on], link.rows, rng)
            within = _quantiles(row[on], (latent[on], place[on]), rng.random(len(counts)))
            below = (counts.cumsum() - counts)[row[on]] + within * counts[row[on]]
            moved = normal_quantile((below / counts.sum()).clip(1e-9, 1 - 1e-9))
            noise[step, on] += (moved - latent[on]) / factor[step, step]
            rows[link.table] = np.where(link.agrees[own], row, -1)
        for step, at in enumerate(lines[len(rows) :], start=len(rows)):
            cuts = cut_points(stratum.tables[at].counts)[1:-1]
            rows[at] = np.searchsorted(cuts, factor[step] @ noise)
        drawn = {self._columns[name][0]: codes for name, codes in categories.items()}
        for at, name in self._shown[home]:
            if name in self.values:
                code = {value: code for code, value in enumerate(self.values[name])}
                values = [*stratum.tables[at].values(name), None]
                drawn[name] = np.array([code[value] for value in values])[rows[at]]
        return drawn

    def sample(
        self, n: int, seed: int, where: Where | None = None, quotas: Quotas | None = None
    ) -> list[Persona]:
        """As `sampling.sample`. Restrictions and quotas choose among many more who are drawn."""
        rng = panel_generator(n, seed)
        drawn = self._chosen(n, where or {}, quotas or {}, rng) if where or quotas else None
        drawn, order = drawn or self.draw(n, rng), rng.permutation(n)
        columns = {
            name: np.array(values, dtype=object)[drawn[name][order]]
            for name, values in self.values.items()
        }
        return as_personas(columns, rng)

    def _chosen(self, n: int, where: Where, quotas: Quotas, rng: np.random.Generator) -> Codes:
        selection, kinds = resolve(where, self.values), resolve_quotas(quotas, self.values, n)
        pool = {name: np.zeros(0, np.int64) for name in self.values}
        cell, tried = np.zeros(0, np.int64), 0
        while True:
            size = min(max(_FIRST_CANDIDATES, n, 2 * tried), _LARGEST_BATCH)
            drawn, tried = self.draw(size, rng), tried + size
            own = self._cells(drawn, selection, kinds)
            pool = {name: np.append(pool[name], drawn[name][own >= 0]) for name in pool}
            cell, is_last = np.append(cell, own[own >= 0]), tried >= _MOST_CANDIDATES
            cells, sizes = np.unique(cell, return_counts=True)
            shape = [len(quota) for quota in kinds]
            of_cells = [
                [quota[at] for quota, at in zip(kinds, np.unravel_index(c, shape), strict=True)]
                for c in cells
            ]
            try:
                if not len(cells):
                    raise nobody_matches(where or {name: [*q] for name, q in quotas.items()})
                counts = allocate(sizes.astype(float), of_cells, kinds, n, rng)
            except StreetpanelError:
                if is_last:
                    raise
                continue
            if is_last or (counts <= sizes).all():
                break
        # Every so-manyth in the order of their categories, so that those keep their shares.
        keys = [pool[self._columns[each.attribute][0]] for each in self._conditionals[::-1]]
        order = np.lexsort([rng.permutation(len(cell)), *keys, cell])
        steps = [
            start + ((np.arange(count) + rng.random()) * size / count).astype(np.int64)
            for start, size, count in zip(sizes.cumsum() - sizes, sizes, counts, strict=True)
            if count
        ]
        return {name: codes[order[np.concatenate(steps)]] for name, codes in pool.items()}

    def _cells(
        self, drawn: Codes, selection: Mapping[str, Collection[Value]], quotas: Sequence[list[Kind]]
    ) -> Integers:
        """A number for each person's kinds in all the quotas, or -1 if they are not wanted."""

        def has(name: str, values: Collection[Value]) -> Integers:
            return np.array([value in values for value in self.values[name]], int)[drawn[name]]

        cell = np.zeros(len(next(iter(drawn.values()))), np.int64)
        wanted = np.all([cell == 0, *(has(*each) for each in selection.items())], axis=0)
        for quota in quotas:
            kind = sum(at * has(k.attribute, k.values) for at, k in enumerate(quota, start=1))
            cell, wanted = cell * len(quota) + kind - 1, wanted & (kind > 0)
        return np.where(wanted, cell, -1)


def _country_of(stratum: Stratum) -> str:
    tables = (table for table in stratum.tables if "country" in table.attributes)
    return folded(str(next((table.values("country")[0] for table in tables), None) or ""))


def _column(name: str, labels: Collection[str]) -> tuple[str, list[Value]]:
    """A persona's attribute and its values. One that holds numbers can't hold bands such as 5+."""
    if name not in NUMERIC:
        return name, [label or None for label in labels]
    kind, most = (int, math.inf) if name == "household_size" else (float, 5)
    try:
        numbers = [kind(label) if label else None for label in labels]
        if all(number is None or 1 <= number <= most for number in numbers):
            return name, [*numbers]
    except ValueError:
        pass
    return f"{name}_group", [label or None for label in labels]


def _along_the_line(link: Link, categories: Sequence[str], counts: Integers) -> Integers:
    """Those without a place go in the middle, where they imply least."""
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    places = np.where(link.rows.any(axis=1), link.rows @ middles, 0.5).round(9)
    own = {label: float(at) for at, label in enumerate(link.order)} or {
        label: span.low for label, span in spans(categories).items()
    }
    return np.lexsort([np.array([own.get(label, 0) for label in categories]), places])


def _quantiles(group: Integers, keys: Sequence[Floats | Integers], offsets: Floats) -> Floats:
    """Evenly spaced from 0 to 1 within each group, in the order of `keys`. The last key leads."""
    order, sizes = np.lexsort([*keys, group]), np.bincount(group, minlength=len(offsets))
    rank = np.empty(len(group))
    rank[order] = np.arange(len(group))
    return np.asarray((rank - (sizes.cumsum() - sizes)[group] + offsets[group]) / sizes[group])


def _dealt(latent: Floats, group: Integers, shares: Floats, rng: np.random.Generator) -> Integers:
    """A category for each person, rising with `latent`, in their group's row of `shares`."""
    present, group = np.unique(group, return_inverse=True)
    edges = (shares[present] + 1e-300).cumsum(axis=1)
    edges = edges / edges[:, -1:] + np.arange(len(present))[:, None]
    quantiles = _quantiles(group, [latent], rng.uniform(1e-6, 1 - 1e-6, len(present)))
    return np.asarray(np.searchsorted(edges.ravel(), group + quantiles) - group * shares.shape[1])
