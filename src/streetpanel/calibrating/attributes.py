"""The attributes that `--by` names: their groups, and which of their effects the answers show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from streetpanel.agents.calibration import Attribute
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
        return values.map(found).astype("str")

    def codes(self, name: str, humans: Responses, answers: pd.DataFrame) -> Ints:
        return codes(self.groups(name, humans, answers), self.attribute.groups)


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


def _grouped(name: str, humans: Responses) -> Attribute:
    given = (
        pd.DataFrame({"participant": table["participant"], name: humans.attribute(name, table)})
        for table in (humans.votes, humans.ratings)
        if len(table)
    )
    people = pd.concat(given).drop_duplicates().dropna().reset_index(drop=True)
    amounts = pd.to_numeric(people[name], errors="coerce").dropna()
    is_amount = name in TRAITS or amounts.nunique() > _MOST_NUMBERS_AS_GROUPS
    if is_amount and len(amounts) > 0.9 * len(people) and name != "country":
        return _in_thirds(name, amounts)
    sizes = pd.Series(groups_of(people, (name,))).value_counts(sort=False)
    if len(small := sizes.index[sizes < MIN_PEOPLE]):
        warn(
            f"Fewer than {MIN_PEOPLE} people have the {name} {some_of(list(small))}, so they are "
            "fitted as people in general."
        )
    sizes = sizes[sizes >= MIN_PEOPLE]
    _require_groups(name, len(sizes))
    return Attribute(shares=(sizes / sizes.sum()).to_dict(), groups=list(sizes.index))


def _in_thirds(name: str, amounts: pd.Series) -> Attribute:
    edges = np.unique(np.quantile(amounts, [1 / 3, 2 / 3], method="lower"))
    edges = edges[edges < amounts.max()]
    groups = [f"up to {edge:g}" for edge in edges] + [f"over {edge:g}" for edge in edges[-1:]]
    _require_groups(name, len(groups))
    # Rounded, and so nobody's own income.
    shares = amounts.map(lambda amount: f"{float(f'{amount:.2g}'):.15g}").value_counts(True)
    return Attribute(shares=shares.sort_index().to_dict(), groups=groups, edges=edges.tolist())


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
        table.assign(**{name: named.groups(name, humans, table)})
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
