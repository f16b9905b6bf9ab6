"""A census: the shares of a population's categories, in tables of one attribute or several."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streetpanel.errors import StreetpanelError, all_of, some_of
from streetpanel.messages import warn
from streetpanel.personas.categories import as_label, counterparts, spans, stands_for
from streetpanel.personas.copula import Floats
from streetpanel.personas.persona import Value
from streetpanel.text import folded, words

ADULT = 18
UNKNOWN = ""
_MOST_CELLS = 2_000_000
_ROUNDS = 100
# Tables of one census differ a little, by rounding or by whom they count.
_SAID_GAP, _REFUSED_GAP = 0.005, 0.05


class CensusTable(NamedTuple):
    attributes: tuple[str, ...]
    shares: Mapping[tuple[str, ...], float]
    """Of each combination of categories that anyone has. They add up to 1."""
    place: str = ""

    @classmethod
    def of(
        cls, attributes: Sequence[str], counts: Mapping[tuple[str, ...], float], place: str = ""
    ) -> CensusTable:
        total = math.fsum(counts.values())
        shares = {cell: count / total for cell, count in sorted(counts.items()) if count > 0}
        return cls(tuple(attributes), shares, place)

    def margin(self, attribute: str) -> dict[str, float]:
        at = self.attributes.index(attribute)
        totals: dict[str, float] = {}
        for cell, share in self.shares.items():
            totals[cell[at]] = totals.get(cell[at], 0) + share
        return dict(sorted(totals.items()))

    def divided(self, attribute: str, name: str, shares: Mapping[str, float]) -> CensusTable:
        """With that attribute's categories split into those of `name`, by their `shares`."""
        at, own = self.attributes.index(attribute), self.margin(attribute)
        if attribute == name and own.keys() <= shares.keys():
            return self
        parts = counterparts([*own], [*shares], stands_for(name, shares))
        claims = Counter(part for each in parts.values() for part in each)
        if odd := [c for c in own if max(map(claims.__getitem__, parts[c]), default=0) != 1]:
            raise StreetpanelError(
                f"{self.place} has {attribute} '{odd[0]}', which does not fit {name} in another "
                "table of the census. Give both the same categories, or ones that nest."
            )
        sizes = {category: sum(shares[part] for part in each) for category, each in parts.items()}
        cells = {
            (*cell[:at], part, *cell[at + 1 :]): share * shares[part] / sizes[cell[at]]
            for cell, share in self.shares.items()
            for part in parts[cell[at]]
        }
        return self.of((*self.attributes[:at], name, *self.attributes[at + 1 :]), cells, self.place)

    def without(self, attribute: str, labels: Collection[str]) -> CensusTable:
        if attribute not in self.attributes:
            return self
        at = self.attributes.index(attribute)
        kept = {cell: share for cell, share in self.shares.items() if cell[at] not in labels}
        return self.of(self.attributes, kept, self.place)


class Conditional(NamedTuple):
    """An attribute's shares, on the last axis, for each combination of those it is `given`."""

    attribute: str
    given: tuple[str, ...]
    shares: Floats


@dataclass(frozen=True)
class Census:
    tables: tuple[CensusTable, ...] = ()
    same_as: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """By attribute and category, where the user says so: the labels of others that it covers."""
    order: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Likewise, each category's rank from low to high."""

    @classmethod
    def of(
        cls,
        tables: Sequence[CensusTable],
        same_as: Mapping[str, Mapping[str, Sequence[str]]],
        order: Mapping[str, Mapping[str, float]],
    ) -> Census:
        """Where tables share an attribute, all get its narrowest categories, under their name."""

        def key(table: CensusTable, name: str) -> str:
            meant = stands_for(name, table.margin(name))
            is_plain = meant in ("age_group", "gender", "country") and len(words(name)) < 3
            return meant if meant and is_plain else folded(name)

        tables, forms = list(tables), dict[str, list[tuple[int, str]]]()
        for at, table in enumerate(tables):
            for name in table.attributes:
                forms.setdefault(key(table, name), []).append((at, name))
        for shared in forms.values():
            source, finest = max(shared, key=lambda form: len(tables[form[0]].margin(form[1])))
            shares = tables[source].margin(finest)
            for at, name in shared:
                if name == finest or finest not in tables[at].attributes:
                    tables[at] = tables[at].divided(name, finest, shares)
        return cls(tuple(tables), same_as, order)

    @cached_property
    def margins(self) -> dict[str, dict[str, float]]:
        """Each from the first table that has all its categories."""
        found: dict[str, dict[str, float]] = {}
        for table in self.tables:
            for name in table.attributes:
                found[name] = max(found.get(name, {}), table.margin(name), key=len)
        return dict(sorted(found.items()))

    @cached_property
    def meanings(self) -> dict[str, str | None]:
        """The attribute of SPECS that each stands for."""
        return {name: stands_for(name, shares) for name, shares in self.margins.items()}

    def standing_for(self, attribute: str | None) -> str | None:
        """Of several, the one with the plainest name."""
        names = [name for name, meant in self.meanings.items() if meant and meant == attribute]
        return min(names, key=len, default=None)

    def without(self, attribute: str, labels: Collection[str]) -> Census:
        tables = tuple(table.without(attribute, labels) for table in self.tables)
        return replace(self, tables=tuple(table for table in tables if table.shares))

    def of_adults(self, wanted: Collection[str] = ()) -> Census:
        """Without its bands of children, but for the `wanted` ones, or if it has no others."""
        if (age := self.standing_for("age_group")) is None:
            return self
        shares = self.margins[age]
        bands = {label: span for label, span in spans(shares).items() if label not in wanted}
        children = sorted((b for b in bands if bands[b].stop <= ADULT), key=bands.__getitem__)
        if len(children) == len(spans(shares)):
            children = []
        if young := [b for b in bands if bands[b].low < ADULT and b not in children]:
            warn(f"Kept {age} {some_of(young)} of the census, which counts people under {ADULT}.")
        if not children:
            return self
        others = any(age not in table.attributes for table in self.tables)
        warn(
            f"Left out the children of the census ({age} {some_of(children)}), who are "
            f"{sum(shares[band] for band in children):.0%} of it."
            + (" Its tables without ages are taken as they are." if others else "")
        )
        return self.without(age, children)

    def with_margin(self, name: str, shares: Mapping[Value, float]) -> Census:
        """If it has that attribute, it only takes the spelling. Another form is made to agree."""
        if own := next((each for each in self.margins if folded(each) == folded(name)), None):
            return self._renamed(own, name)
        counts: dict[str, float] = defaultdict(float)
        for value, share in shares.items():
            if share > 0:
                counts[UNKNOWN if value is None else as_label(value)] += share
        if not counts:
            return self
        meant = stands_for(name, counts)
        if (other := self.standing_for(meant)) is None:
            table = CensusTable.of([name], {(label,): count for label, count in counts.items()})
            return replace(self, tables=(*self.tables, table))
        theirs, cells = self.margins[other], dict[tuple[str, ...], float]()
        found = counterparts([*theirs], [*counts], meant, self.same_as.get(other))
        for category, labels in found.items():
            total = sum(counts[label] for label in labels)
            within = {label: counts[label] / total for label in labels} or {UNKNOWN: 1.0}
            cells |= {(category, label): theirs[category] * s for label, s in within.items()}
        return replace(self, tables=(*self.tables, CensusTable.of([other, name], cells)))

    def _renamed(self, old: str, new: str) -> Census:
        def name(each: str) -> str:
            return new if each == old else each

        return Census(
            tuple(t._replace(attributes=tuple(map(name, t.attributes))) for t in self.tables),
            {name(each): labels for each, labels in self.same_as.items()},
            {name(each): ranks for each, ranks in self.order.items()},
        )

    def conditionals(self, first: Sequence[str]) -> list[Conditional]:
        """Drawn in this order, people meet every table. The attributes in `first` come first.

        An attribute is given only those that it must be for that, so that a dependence of which no
        table speaks is left open. This is variable elimination on the graph of the tables.
        """
        order = list(dict.fromkeys([*first, *self.margins]))
        groups, found = [{*table.attributes} for table in self.tables], []
        joints = [self._joint(block) for block in self._blocks()]
        for name in reversed(order):
            near = set().union(*(group for group in groups if name in group)) - {name}
            groups = [*(group for group in groups if name not in group), near]
            given = tuple(other for other in order if other in near)
            names, joint = next(each for each in joints if name in each[0])
            axes = [names.index(each) for each in (*given, name)]
            shares = np.moveaxis(joint, axes, range(len(axes)))
            found.append(Conditional(name, given, shares.sum(tuple(range(len(axes), len(names))))))
        return found[::-1]

    def _blocks(self) -> list[list[CensusTable]]:
        """Tables that share attributes, directly or through others."""
        blocks: list[set[str]] = []
        for table in self.tables:
            apart = [block for block in blocks if block.isdisjoint(table.attributes)]
            joined = (block for block in blocks if block not in apart)
            blocks = [*apart, set(table.attributes).union(*joined)]
        return [[table for table in self.tables if table.attributes[0] in b] for b in blocks]

    def _joint(self, tables: Sequence[CensusTable]) -> tuple[list[str], Floats]:
        """By iterative proportional fitting (Deming and Stephan, 1940). The first table wins."""
        names = sorted({name for table in tables for name in table.attributes})
        shape = [len(self.margins[name]) for name in names]
        if math.prod(shape) > _MOST_CELLS or len(names) > 20:
            raise StreetpanelError(
                f"In the census, {some_of(names)} cross into more than {_MOST_CELLS:,} kinds of "
                "people. Give some of them as margins, or join categories."
            )
        joint, targets = np.ones(shape), [self._array(table, names) for table in tables]

        def margin(target: Floats) -> Floats:
            others = tuple(at for at, size in enumerate(target.shape) if size == 1)
            return np.asarray(joint.sum(axis=others, keepdims=True))

        for _ in range(_ROUNDS):
            for target in targets[::-1]:
                joint *= target / np.maximum(margin(target), 1e-300)
            gaps = [float(np.abs(margin(target) - target).sum()) / 2 for target in targets]
            if max(gaps) < 1e-6:
                break
        if max(gaps) > _SAID_GAP:
            places = list(dict.fromkeys(table.place for table in tables if table.place))
            problem = f"The tables in {all_of(places)} disagree on {max(gaps):.1%} of the people."
            if max(gaps) > _REFUSED_GAP:
                raise StreetpanelError(f"{problem} Give tables that count the same people.")
            warn(f"{problem} Where they do, the first is followed.")
        return names, joint

    def _array(self, table: CensusTable, names: Sequence[str]) -> Floats:
        """With an axis for each of `names`, of length 1 where the table lacks it."""
        array = np.zeros([len(self.margins[n]) if n in table.attributes else 1 for n in names])
        index: list[int | list[int]] = [0] * len(names)
        for name, labels in zip(table.attributes, zip(*table.shares, strict=True), strict=True):
            codes = {label: at for at, label in enumerate(self.margins[name])}
            index[names.index(name)] = [codes[label] for label in labels]
        array[tuple(index)] = list(table.shares.values())
        return array
