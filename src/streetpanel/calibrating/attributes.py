"""The attributes that `--by` names: their groups, and which of their effects the answers show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from streetpanel.agents.people_parameters import OTHERS, Attribute
from streetpanel.core.ballots import codes
from streetpanel.core.responses import Effect, Responses
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.subgroups import Settings
from streetpanel.evaluation.subgroups.groupings import MIN_PEOPLE, groups_of, parse
from streetpanel.evaluation.subgroups.tables import effect_table
from streetpanel.messages import warn
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.scores import ALPHA
from streetpanel.specs_survey import TRAITS
from streetpanel.text import several

MOST_GROUPS = 20
# How often an attribute that has no effect is given one, over all its tests. An effect that is
# invented does more harm than one that is missed.
FALSE_FITS = 0.01
_MOST_NUMBERS_AS_GROUPS = 7
_STEPS_IN_THE_MIDDLE = 3


@dataclass(frozen=True)
class Named:
    attribute: Attribute
    """As it is stored, with no effects yet."""
    shown: frozenset[tuple[str, Effect]] = frozenset()
    """The question and the effect, of each that the answers show."""

    def groups(self, name: str, humans: Responses, answers: pd.DataFrame) -> pd.Series:
        """Of each answer. Missing where there is none."""
        values = humans.attribute(name, answers)
        found = {
            value: self.attribute.group_of(value) for value in values.dropna().unique().tolist()
        }
        groups = values.map(found).astype("str")
        return groups.fillna(OTHERS) if OTHERS in self.attribute.groups else groups

    def codes(self, name: str, humans: Responses, answers: pd.DataFrame) -> Ints:
        return codes(self.groups(name, humans, answers), [*self.attribute.groups])


def named_attributes(
    humans: Responses, by: str | Sequence[str] | None, questions: Sequence[str], seed: int
) -> dict[str, Named]:
    """Each part of a nesting is an attribute of its own, whose effects add to the others'."""
    if not by:
        return {}
    votes, ratings = (t[t["question"].isin(questions)] for t in (humans.votes, humans.ratings))
    humans = replace(humans, votes=votes, ratings=ratings, published=humans.published[:0])
    if not humans.knows_participants or (votes.empty and ratings.empty):
        raise StreetpanelError(
            f"--by needs to know who gave each vote or rating, and {humans.name} does not say. "
            "Leave it out, or name that column with --columns participant=COLUMN."
        )
    names = [name for each in several(by) for name in parse(each, humans.attribute_names())]
    return {
        name: _tested(name, _grouped(name, humans), humans, seed) for name in dict.fromkeys(names)
    }


def _people(humans: Responses, of: Callable[[pd.DataFrame], dict[str, pd.Series]]) -> pd.DataFrame:
    """What `of` says of the answers, once for each person and each group of theirs."""
    tables = (table for table in (humans.votes, humans.ratings) if len(table))
    rows = pd.concat(pd.DataFrame({"participant": t["participant"], **of(t)}) for t in tables)
    return rows.drop_duplicates().drop(columns="participant").reset_index(drop=True)


def crossed(humans: Responses, named: Mapping[str, Named]) -> list[tuple[list[str], float]]:
    """Effects add, so a group's mean depends on which other groups its people are in."""
    if len(named) < 2:
        return []
    people = _people(humans, lambda t: {n: each.groups(n, humans, t) for n, each in named.items()})
    shares = people.value_counts(normalize=True).sort_index()
    return list(zip(map(list, shares.index), shares, strict=True))


def _grouped(name: str, humans: Responses) -> Attribute:
    values = _people(humans, lambda table: {name: humans.attribute(name, table)})[name]
    amounts = pd.to_numeric(values, errors="coerce").dropna()
    is_amount = name in TRAITS or amounts.nunique() > _MOST_NUMBERS_AS_GROUPS
    edges: list[float] = []
    if is_amount and len(amounts) > 0.9 * values.count() and name != "country":
        of_values, sizes, edges = _in_thirds(name, amounts)
    else:
        sizes = pd.Series(groups_of(values.to_frame(), (name,))).value_counts(sort=False)
        if len(small := sizes.index[sizes < MIN_PEOPLE]):
            warn(
                f"Fewer than {MIN_PEOPLE} people have the {name} {some_of(list(small))}, so they "
                "get no effects of their own."
            )
        of_values = sizes = sizes[sizes >= MIN_PEOPLE]
    _require_groups(name, len(sizes))
    # Left out, they would pass for average, and pull every group towards themselves.
    others = {OTHERS: rest} if (rest := len(values) - sizes.sum()) >= MIN_PEOPLE else {}
    shares, groups = (
        {
            label: count / (sizes.sum() + sum(others.values()))
            for label, count in (each.to_dict() | others).items()
        }
        for each in (of_values, sizes)
    )
    return Attribute(shares=shares, groups=groups, edges=edges)


def _in_thirds(name: str, amounts: pd.Series) -> tuple[pd.Series, pd.Series, list[float]]:
    """The count of each amount and of each third, and the edges between the thirds."""
    if name in TRAITS and not amounts.between(1, 5).all():
        raise StreetpanelError(
            f"{name} runs from {amounts.min():g} to {amounts.max():g}, and a persona's from 1 to "
            f"5. Call the column {name}_score, or rescale it."
        )
    # Rounded up, and so nobody's own income.
    middle_half = np.ptp(np.quantile(amounts, [0.25, 0.75])) or np.ptp(amounts) or 1
    step = 10 ** np.floor(np.log10(middle_half / _STEPS_IN_THE_MIDDLE))
    amounts = (np.ceil((amounts / step).round(6)) * step).round(12)
    edges = np.unique(np.quantile(amounts, [1 / 3, 2 / 3], method="lower"))
    edges = edges[edges < amounts.max()]
    labels = [f"up to {edge:g}" for edge in edges] + [f"over {edge:g}" for edge in edges[-1:]]
    sizes = pd.Series(np.bincount(np.searchsorted(edges, amounts))[: len(labels)], labels)
    return amounts.value_counts().sort_index().rename("{:.15g}".format), sizes, edges.tolist()


def _require_groups(name: str, count: int) -> None:
    if not 2 <= count <= MOST_GROUPS:
        raise StreetpanelError(
            f"--by needs 2 to {MOST_GROUPS} groups of {MIN_PEOPLE} people or more, and {name} has "
            f"{count}. Add a column that merges its values, or name another attribute."
        )


def _tested(name: str, attribute: Attribute, humans: Responses, seed: int) -> Named:
    """By the tests of `subgroups`. They must pass a bar together before any one counts."""
    named = Named(attribute)
    votes, ratings = (
        table.assign(**{name: named.groups(name, humans, table).replace(OTHERS, None)})
        for table in (humans.votes, humans.ratings)
    )
    people = humans.participants.drop(columns=name, errors="ignore")
    source = replace(humans, votes=votes, ratings=ratings, participants=people)
    table = effect_table(source, name, Settings(seed=seed, quick=True)).dropna(subset="p")
    table = table[table["test"].isin(get_args(Effect))]
    # Half of the risk goes to one strong effect, and half to several weaker ones (Fisher 1925).
    logs = np.log(table["p"].astype(float)).groupby(table["question"])
    together = chdtrc(2 * logs.size(), -2 * logs.sum())
    passes = any((p * len(p) <= FALSE_FITS / 2).any() for p in (table["p"], together))
    adjusted = table.groupby("test")["fdr"].min().to_dict()
    shown = table[(table["fdr"] <= ALPHA) & passes]
    attribute = attribute.model_copy(update={"p": adjusted})
    return Named(attribute, frozenset(zip(shown["question"], shown["test"], strict=True)))


def showing(named: Mapping[str, Named], question: str, *effects: Effect) -> dict[str, Named]:
    """Those that show any of these effects."""
    wanted = {(question, effect) for effect in effects}
    return {name: each for name, each in named.items() if each.shown & wanted}


class Shrunk(NamedTuple):
    values: Floats
    errors: Floats


def shrunk(before: Floats, group: Ints, person: Ints, miss: Floats, slope: Floats) -> Shrunk:
    """A Newton step for each group's effect, drawn towards the groups' mean, which becomes zero.

    `miss` is what each answer leaves unexplained, and `slope` how fast the effect would explain it.
    A person is one cluster, and the groups' true variance is DerSimonian and Laird's (1986).
    """
    known, count = group >= 0, len(before)
    block, of_block = pd.factorize(person[known] * count + group[known])
    misses, slopes = (np.bincount(block, each[known]) for each in (miss, slope))
    member = of_block % count
    total = np.bincount(member, slopes, count)
    seen = np.abs(total) > 1e-9
    total = np.where(seen, total, 1)
    step = np.bincount(member, misses, count) / total
    freedom = max(len(misses) - seen.sum(), 1) / max(len(misses), 1)
    # One scatter for all groups, as a small one shows its own too roughly.
    scatter = np.sum((misses - step[member] * slopes) ** 2) / max(slopes @ slopes, 1e-12) / freedom
    chance = np.maximum(scatter * np.bincount(member, slopes**2, count) / total**2, 1e-12)
    if seen.sum() < 2:
        return Shrunk(np.zeros(count), np.zeros(count))
    trust, raw = seen / chance, before + step.clip(-1, 1)
    excess = trust @ (raw - np.average(raw, weights=trust)) ** 2 - (seen.sum() - 1)
    between = max(excess, 0) / max(trust.sum() - trust @ trust / trust.sum(), 1e-12)
    kept = seen * between / (between + chance)
    values = kept * (raw - np.average(raw, weights=seen / (between + chance)))
    return Shrunk(values - np.average(values, weights=trust), np.sqrt(between * (1 - kept)))
