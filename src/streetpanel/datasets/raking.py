"""Weights that give the people who answered a census's shares (Deming and Stephan, 1940)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError, all_of, some_of
from streetpanel.messages import say, warn
from streetpanel.personas.categories import as_label, counterparts, is_no_answer, stands_for
from streetpanel.personas.census import Census, CensusTable
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.text import folded

_ROUNDS, _TOLERANCE = 1000, 1e-9
_SAID_GAP, _REFUSED_GAP = 0.001, 0.05
_MOST_UNREPRESENTED = 0.25
_EXTREME = 5  # times the mean weight


class _Match(NamedTuple):
    """The groups that an attribute's categories in the census and among the people both fit."""

    column: str
    of_category: dict[str, str]
    of_label: dict[str, str]


class _Margin(NamedTuple):
    """`people` and `cells` have an entry for each person in each cell that they belong to."""

    name: str
    people: Ints
    cells: Ints
    target: Floats

    def shares(self, weights: Floats) -> Floats:
        totals = np.bincount(self.cells, weights[self.people], len(self.target))
        return np.asarray(totals / totals.sum())


def raked(responses: Responses, census: Census) -> Responses:
    """With weights that average 1. Any weights that it has are the ones to start from."""
    ids = pd.Index(responses.participants["participant"])
    if ids.empty:
        raise StreetpanelError(
            f"--census: {responses.name} does not say who answered, so nobody can be weighted. "
            "Give answers with a participant and their attributes, or leave out --census."
        )
    people = _attributes(responses, ids)
    matches = _matches(census, people, responses.name)
    census = _represented(census, matches)
    for name, match in matches.items():
        people[f" {name}"] = people[match.column].map(match.of_label)
        if unknown := len(ids) - people["person"][people[f" {name}"].notna()].nunique():
            warn(f"{unknown:,} participants have no {match.column}, and are not weighted by it.")
    margins = [each for table in census.tables for each in _margins(table, matches, people)]
    start = np.ones(len(ids)) if responses.weights is None else responses.weights[ids].to_numpy()
    weights = _fitted(start, margins)
    _say_how_well(weights, margins)
    return replace(responses, weights=pd.Series(weights, ids, name="weight"))


def _attributes(responses: Responses, ids: pd.Index) -> pd.DataFrame:
    """A row for each person, or for each group that they answered in."""
    names = responses.attribute_names()
    answers = [table for table in (responses.votes, responses.ratings) if len(table)]
    varying = [name for name in names if any(name in table for table in answers)]
    people = responses.participants.drop(columns=varying, errors="ignore")
    if varying:
        groups = pd.concat([table.filter(["participant", *varying]) for table in answers])
        people = people.merge(groups.drop_duplicates(), "left", "participant")
    labels = {name: people[name].astype(object).map(as_label, "ignore") for name in names}
    return pd.DataFrame(labels).assign(person=ids.get_indexer(people["participant"]))


def _matches(census: Census, people: pd.DataFrame, place: str) -> dict[str, _Match]:
    labels = {name: [*people[name].dropna().unique()] for name in people if name != "person"}
    matches = {}
    for name, meant in census.meanings.items():
        alike = [n for n in labels if meant and stands_for(n, labels[n][:10]) == meant]
        # A survey asks own_gender where the options are not those of SPECS's gender.
        keys = (folded(f"own_{name}"), folded(name))
        columns = [other for key in keys for other in labels if folded(other) == key]
        columns += sorted(alike, key=lambda other: -len(labels[other]))
        problems = []
        for column in (other for other in columns if labels[other]):
            try:
                matches[name] = _match(census, name, column, labels[column])
                break
            except StreetpanelError as error:
                problems.append(error)
        if problems and name not in matches:
            raise problems[0]
    lacking = [name for name in census.margins if name not in matches]
    remedy = "Give a column of that name, or a table with one as --participants."
    if not matches:
        raise StreetpanelError(f"--census: {place} has no {' or '.join(lacking)}. {remedy}")
    if lacking := [name for name in lacking if len(census.margins[name]) > 1]:
        warn(f"Not weighted by {all_of(lacking)}, which {place} lacks. {remedy}")
    return matches


def _match(census: Census, name: str, column: str, labels: Sequence[str]) -> _Match:
    """The finer side is joined into the coarser one's groups."""
    categories = [*census.margins[name]]
    found = counterparts(categories, labels, census.meanings[name], census.same_as.get(name))
    homes: dict[str, list[str]] = {label: [] for label in labels}
    for category, own in found.items():
        for label in own:
            homes[label].append(category)
    for label, own in homes.items():
        if not own and not is_no_answer(label):
            raise StreetpanelError(
                f"--census: some participants have {column} '{label}', and the census counts no "
                f"such people: its {name} is {some_of(categories, 8)}. Add that category, name it "
                "in a column same_as of the one that covers it, or leave them out with --keep."
            )
        if len(own) > 1 and any(len(found[category]) > 1 for category in own):
            raise StreetpanelError(
                f"--census: the participants' {column} '{label}' cuts across the census's "
                f"'{own[0]}' and '{own[1]}'. Give the census in their bands, or in narrower ones "
                "that fit into them."
            )
    of_label = {label: own[0] for label, own in homes.items() if own}
    of_category = {category: of_label[own[0]] for category, own in found.items() if own}
    return _Match(column, of_category, of_label)


def _represented(census: Census, matches: dict[str, _Match]) -> Census:
    """Without the categories in which nobody answered, as no weight can make up for those."""
    ages = matches.get(census.standing_for("age_group") or "")
    census = census.of_adults(ages.of_category if ages else ())
    for name, match in matches.items():
        shares = census.margins[name]
        if not (empty := [label for label in shares if label not in match.of_category]):
            continue
        share = sum(shares[label] for label in empty)
        problem = f"No participant has {name} {some_of(empty)}, as {share:.1%} of the census have."
        if share > _MOST_UNREPRESENTED:
            raise StreetpanelError(
                f"--census: {problem} Join those to other categories, or take them out of the "
                "census to describe the others only."
            )
        warn(f"{problem} The weighted results are those of the others.")
        census = census.without(name, empty)
    return census


def _margins(table: CensusTable, matches: dict[str, _Match], people: pd.DataFrame) -> list[_Margin]:
    """The table's cells or, if some have no participant, its margins."""

    def margin(names: list[str]) -> tuple[_Margin, list[tuple[str, ...]]]:
        target: dict[tuple[str, ...], float] = defaultdict(float)
        at = [table.attributes.index(name) for name in names]
        for cell, share in table.shares.items():
            groups = (matches[n].of_category[cell[i]] for n, i in zip(names, at, strict=True))
            target[tuple(groups)] += share
        own = people[["person", *(f" {name}" for name in names)]].dropna().drop_duplicates()
        cells = list(own.iloc[:, 1:].itertuples(index=False, name=None))
        code = {cell: code for code, cell in enumerate(target)}
        odd = sorted(code.keys() ^ {*cells})
        codes = np.array([code.get(cell, 0) for cell in cells], int)
        shares = np.array([*target.values()], float)
        return _Margin(" by ".join(names), own["person"].to_numpy(), codes, shares), odd

    if not (names := [name for name in table.attributes if name in matches]):
        return []
    whole, odd = margin(names)
    if not odd:
        return [whole]
    apart = [margin([name]) for name in names]
    if strange := [f"{each.name} '{cells[0][0]}'" for each, cells in apart if cells]:
        raise StreetpanelError(
            f"--census: {table.place} counts nobody with {strange[0]}, as some participants have. "
            "Add that category, or leave them out with --keep."
        )
    warn(
        f"{len(odd):,} cells of {whole.name}, such as {', '.join(odd[0])}, are empty among the "
        "participants or in the census. The weights match that table's margins only."
    )
    return [each for each, _ in apart]


def _fitted(start: Floats, margins: Sequence[_Margin]) -> Floats:
    """Someone in several cells of a margin moves by the geometric mean of their factors."""
    weights = start / start.mean()
    for _ in range(_ROUNDS):
        before = weights
        for each in margins[::-1]:
            logs = np.log(each.target / each.shares(weights))[each.cells]
            cells = np.bincount(each.people, minlength=len(weights)).clip(1)
            weights = weights * np.exp(np.bincount(each.people, logs, len(weights)) / cells)
        weights = (weights / weights.mean()).clip(1e-12)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return np.asarray(weights)


def _say_how_well(weights: Floats, margins: Sequence[_Margin]) -> None:
    gap, name = max((np.abs(m.shares(weights) - m.target).max(), m.name) for m in margins)
    problem = f"No weights match the whole census: {name} stays {100 * gap:.1f} points off."
    if gap > _REFUSED_GAP:
        raise StreetpanelError(
            f"--census: {problem} Its tables disagree, or too few kinds of people answered. Give "
            "fewer attributes or wider categories."
        )
    if gap > _SAID_GAP:
        warn(problem)
    effective = weights.sum() ** 2 / (weights**2).sum()  # Kish, 1965
    say(
        f"Weighted {len(weights):,} participants to the census by "
        f"{all_of(list(dict.fromkeys(each.name for each in margins)))}. Weights run from "
        f"{weights.min():.2f} to {weights.max():.2f}, and the effective sample size is "
        f"{effective:,.0f}."
    )
    if heavy := (weights > _EXTREME).sum():
        share = weights[weights > _EXTREME].sum() / len(weights)
        warn(
            f"{heavy:,} of the participants count for more than {_EXTREME} people each, and for "
            f"{share:.0%} of the result together. Wider categories would even that out."
        )
