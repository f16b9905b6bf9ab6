"""Drawing personas from a population, with quotas for how many of each kind a panel gets."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streetpanel.errors import StreetpanelError
from streetpanel.personas.copula import Floats, Integers, Mask, Restricted, cut_points
from streetpanel.personas.persona import Persona, Value, impute_items
from streetpanel.personas.population import Population, Stratum
from streetpanel.personas.selection import (
    Allowed,
    Known,
    Where,
    attribute_named,
    nobody_matches,
    resolve,
    values_meant,
)
from streetpanel.specs_survey import ATTRIBUTES, TRAITS

MOST_PERSONAS = 1_000_000
_MOST_COMBINATIONS = 2_000

Columns = dict[str, NDArray[np.object_]]
# The keys are labels, numbers or ranges.
Quotas = Mapping[str, Mapping[Any, float]]

# Three shares of 0.333 are meant as the whole.
_ROUNDING_OF_SHARES = 0.0021
_RAKING_ROUNDS = 200


@dataclass(frozen=True)
class Kind:
    """`count` people have one of `values` as their `attribute`."""

    attribute: str
    label: str
    values: frozenset[Value]
    count: int


@dataclass(frozen=True)
class _Cell:
    """The people of one stratum who pass the restrictions and are of one kind in every quota."""

    stratum: Stratum
    kinds: tuple[Kind, ...]
    copula: Restricted

    def draw(self, n: int, rng: np.random.Generator) -> Columns:
        positions = self.copula.draw(n, rng)
        return {
            name: np.array(table.values(name), dtype=object)[positions[:, at]]
            for at, table in enumerate(self.stratum.tables)
            for name in table.attributes
        }


def sample(
    population: Population,
    n: int,
    seed: int,
    where: Where | None = None,
    quotas: Quotas | None = None,
) -> list[Persona]:
    """`n` synthetic people who pass `where` and meet `quotas` exactly, in random order."""
    rng = panel_generator(n, seed)
    known = population.values()
    selection = resolve(where or {}, known)
    kinds = resolve_quotas(quotas or {}, known, n)
    if all(_allowed(stratum, selection.items()) is None for stratum in population.strata):
        raise nobody_matches(where or {})
    cells = [cell for stratum in population.strata for cell in _cells(stratum, selection, kinds)]
    shares = np.array([cell.stratum.respondents * cell.copula.probability(rng) for cell in cells])
    counts = allocate(shares, [cell.kinds for cell in cells], kinds, n, rng)
    drawn = [cell.draw(count, rng) for cell, count in zip(cells, counts, strict=True) if count]
    order = rng.permutation(n)
    columns = {name: np.concatenate([d[name] for d in drawn])[order] for name in known}
    return as_personas(columns, rng)


def panel_generator(n: int, seed: int) -> np.random.Generator:
    """The random stream for a panel, once its size and seed are known to be usable."""
    if not 1 <= n <= MOST_PERSONAS:
        raise StreetpanelError(f"A panel cannot have {n} people. Ask for 1 to {MOST_PERSONAS:,}.")
    if seed < 0:
        raise StreetpanelError(f"The seed cannot be {seed}. Give a whole number, 0 or more.")
    return np.random.default_rng(seed)


def _cells(
    stratum: Stratum, selection: Allowed, quotas: Sequence[Sequence[Kind]]
) -> Iterator[_Cell]:
    cuts = [cut_points(table.counts) for table in stratum.tables]
    correlations = np.array(stratum.correlations)
    for kinds in itertools.product(*quotas):
        conditions = [*selection.items(), *((kind.attribute, kind.values) for kind in kinds)]
        if (allowed := _allowed(stratum, conditions)) is not None:
            yield _Cell(stratum, kinds, Restricted(cuts, correlations, allowed))


def _allowed(
    stratum: Stratum, conditions: Iterable[tuple[str, frozenset[Value]]]
) -> dict[int, Mask] | None:
    """The rows of each table that meet the conditions, or None if nobody here can."""
    masks: dict[int, Mask] = {}
    for name, values in conditions:
        for at, table in enumerate(stratum.tables):
            if name in table.attributes:
                masks[at] = masks.get(at, True) & np.array(
                    [v in values for v in table.values(name)]
                )
    return masks if all(mask.any() for mask in masks.values()) else None


def as_personas(columns: Columns, rng: np.random.Generator) -> list[Persona]:
    n = len(next(iter(columns.values())))
    digits = max(4, len(str(n)))
    scores = np.column_stack([columns.get(trait, np.full(n, None)) for trait in TRAITS])
    items = impute_items(scores.astype(float), rng)
    fields: dict[str, Iterable[Any]] = {
        "participant": (f"synthetic-{number:0{digits}}" for number in range(1, n + 1)),
        **{name: values for name, values in columns.items() if name in ATTRIBUTES},
        "bfi_items": items,
        "bfi_items_imputed": (answers is not None for answers in items),
    }
    if extras := [name for name in columns if name not in ATTRIBUTES]:
        fields["extra"] = (
            tuple((name, columns[name][at]) for name in extras if columns[name][at] is not None)
            for at in range(n)
        )
    rows = zip(*fields.values(), strict=True)
    given, people = set(fields), []
    for row in rows:
        people.append(Persona.model_validate(dict(zip(fields, row, strict=True))))
        # Pydantic's record of the fields given would be two thirds of a persona's memory.
        object.__setattr__(people[-1], "__pydantic_fields_set__", given)
    return people


def resolve_quotas(quotas: Quotas, known: Known, n: int) -> list[list[Kind]]:
    """For each quota, kinds of people that do not overlap and whose counts add up to `n`."""
    kinds = [_kinds(attribute_named(name, known), each, known, n) for name, each in quotas.items()]
    if math.prod(map(len, kinds)) > _MOST_COMBINATIONS:
        raise StreetpanelError(
            f"The quotas cross into more than {_MOST_COMBINATIONS:,} kinds of people. "
            "Set fewer quotas, or join values into ranges."
        )
    return kinds


def _kinds(attribute: str, sizes: Mapping[Any, float], known: Known, n: int) -> list[Kind]:
    labels = [f"'{wanted}'" for wanted in sizes]
    values = [values_meant(attribute, wanted, known) for wanted in sizes]
    amounts = list(sizes.values())
    total = math.fsum(amounts)
    subject = f"The quota on {attribute}"
    if not amounts or not all(0 <= amount < math.inf for amount in amounts):
        raise StreetpanelError(f"{subject} needs a share or a count, 0 or more, for each value.")
    named = frozenset[Value]().union(*values)
    if len(named) < sum(map(len, values)):
        raise StreetpanelError(f"{subject} covers a value twice. Name each value once.")
    if total > 1 + _ROUNDING_OF_SHARES and (total != n or any(amount % 1 for amount in amounts)):
        raise StreetpanelError(
            f"{subject} adds up to {total:g}. Give shares that add up to at most 1, or whole "
            f"counts that add up to the panel's size, {n}."
        )
    others = frozenset(known[attribute]) - named
    if others and total < 1 - 1e-9 and not (len(amounts) > 2 and total > 1 - _ROUNDING_OF_SHARES):
        labels.append("of another value")
        values.append(others)
        amounts.append(1 - total)
    elif total < 1 - _ROUNDING_OF_SHARES:
        raise StreetpanelError(
            f"{subject} adds up to {total:g}, and no other value is left. Make it add up to 1."
        )
    counts = largest_remainder(np.array(amounts, dtype=float), n)
    kinds = zip(labels, values, counts.tolist(), strict=True)
    return [Kind(attribute, *kind) for kind in kinds if kind[-1]]


def largest_remainder(weights: Floats, n: int) -> Integers:
    """Whole numbers in proportion to `weights` that add up to `n`. The first of a tie gains."""
    exact = (weights / weights.sum() * n).round(7)
    counts: Integers = exact.astype(np.int64)
    counts[np.argsort((counts - exact).round(7), kind="stable")[: n - counts.sum()]] += 1
    return counts


def allocate(
    shares: Floats,
    cells: Sequence[Sequence[Kind]],
    quotas: Sequence[Sequence[Kind]],
    n: int,
    rng: np.random.Generator,
) -> Integers:
    """People for each cell (a kind from every quota): near `shares`, and meeting every quota."""
    if not quotas:
        # Systematic rounding: exact where it can be, and no country is favoured where it cannot.
        edges = np.append(0, (shares.cumsum() / shares.sum() * n).round(7))
        return np.asarray(np.diff(np.floor(edges + rng.random())), dtype=np.int64)
    kinds = [kind for quota in quotas for kind in quota]
    membership = np.array([[kind in cell for cell in cells] for kind in kinds], dtype=bool)
    targets = np.array([kind.count for kind in kinds])
    for kind, members in zip(kinds, membership, strict=True):
        if not members.any():
            raise StreetpanelError(
                f"The quota asks for {kind.count} people with {kind.attribute} {kind.label}, but "
                "the restrictions and other quotas leave nobody of that kind. Loosen one of them."
            )
    # Raking changes the shares but keeps the odds ratios, and so the dependence, between quotas.
    expected = shares.copy()
    for _ in range(_RAKING_ROUNDS):
        for members, target in zip(membership, targets, strict=True):
            expected[members] *= target / expected[members].sum()
    counts = _round_to_margins(expected, membership.astype(float), targets, rng)
    if counts is None:
        attributes = " and ".join(quota[0].attribute for quota in quotas)
        raise StreetpanelError(
            f"No panel of {n} from this population meets the quotas on {attributes} at once, "
            "because some of their values never occur together. Loosen one of them."
        )
    return counts


def _round_to_margins(
    expected: Floats, membership: Floats, targets: Integers, rng: np.random.Generator
) -> Integers | None:
    """Whole numbers near `expected` with exactly these margins, or None if there are none."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    floor = np.floor(expected)
    fraction = (expected - floor).clip(1e-9, 1 - 1e-9)
    # With logistic noise a cell is rounded up about as often as its fraction says (Pareto
    # sampling). Without it, a small panel would never hold anyone from a small cell.
    cost_of_rounding_up = rng.logistic(size=len(floor)) - np.log(fraction / (1 - fraction))
    # Rounding alone cannot always meet three quotas, so cells may also move further, at a price.
    price = np.abs(cost_of_rounding_up).max() + 1
    ones = np.ones_like(floor)
    missing = targets - membership @ floor
    result = milp(
        np.concatenate([cost_of_rounding_up, price * ones, price * ones]),
        constraints=LinearConstraint(
            np.hstack([membership, membership, -membership]), missing, missing
        ),
        integrality=1,
        bounds=Bounds(0, np.concatenate([ones, ones * targets.max(), floor])),
        options={"mip_rel_gap": 0.01},
    )
    if not result.success:
        return None
    rounded_up, added, removed = result.x.round().reshape(3, -1)
    return np.asarray(floor + rounded_up + added - removed, dtype=np.int64)
