"""Which groups tie more or weigh a place's qualities differently, and how much to believe.

A group's own score for each image would be mostly noise, and no use on new images. So each group
gets a weight on a few factors of the questions' scores, such as green against lively. One
question's factors come from the other questions, and the direction of everyone's own taste is
set aside: a group that only ties more, or is smaller, differs along that one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from streetpanel.core.ballots import Ballots
from streetpanel.core.responses import ALL, Responses
from streetpanel.scoring.arrays import Flags, Floats, Ints
from streetpanel.scoring.choice_model import LEFT, RIGHT
from streetpanel.scoring.reading_fit import Targets
from streetpanel.specs_survey import TRAITS

# Surveys are stratified by these, so each is a planned test. The others are many, and an effect
# that is invented does more harm than one that is missed.
PLANNED = ("gender", "country")
FURTHER = ("age_group", "income_group", "education_group", "race_ethnicity", *TRAITS)
MIN_GROUP = 30
_TIES_PLANNED, _TIES_FURTHER = 0.05, 0.001  # the tests' levels
Tastes = dict[str, dict[str, dict[str, list[float]]]]

_FACTORS = 3
# Strict, since published tables do not show which answers are one person's.
_TASTE_PLANNED, _TASTE_FURTHER = 0.001, 0.0001
_LEAST_T = 3  # of the factors' prediction of a question, which sets the unit of its weights


class TieAttribute(NamedTuple):
    name: str
    columns: pd.DataFrame  # by person: 0 or 1 for each group, or a centred trait
    share_kept: float


def attributes_by_person(humans: Responses, votes: pd.DataFrame, ballots: Ballots) -> pd.DataFrame:
    """A row for each of the ballots' people.

    If participants are not known it has no columns: one person's many votes would pass for a group.
    """
    first_vote = np.unique(ballots.person, return_index=True)[1]
    people = humans.participants.set_index("participant")
    people = people.reindex(votes["participant"].iloc[first_vote])
    return people if humans.knows_participants else people[[]]


def in_their_groups(
    ballots: Ballots, people: pd.DataFrame, groups: Mapping[str, pd.Series]
) -> tuple[Ballots, pd.DataFrame]:
    """With each vote's `groups` as attributes. Whoever voted in several has a habit in each."""
    if not groups:
        return ballots, people
    keys = pd.DataFrame(groups).set_axis(ballots.person).rename_axis("participant")
    person = keys.groupby(["participant", *groups], dropna=False).ngroup().to_numpy()
    own = keys.iloc[np.unique(person, return_index=True)[1]]
    people = pd.concat([people.iloc[own.index].set_axis(own.index), own], axis=1)
    return replace(ballots, person=person), people.reset_index(drop=True)


def tie_attributes(
    people: pd.DataFrame, person: Ints, question: Ints, tied: Flags, shown: Sequence[str] = ()
) -> tuple[list[TieAttribute], dict[str, float]]:
    """Those that pass an F test on people's tie shares, given those before; and every p value.

    An effect is shrunk by 1 - 1/F, which is the share of it that is not chance (James-Stein).
    Those that are `shown` already have passed a test of their own.
    """
    ties = np.asarray(tied, float)
    usual = np.bincount(question, ties) / np.bincount(question)
    share = np.bincount(person, ties - usual[question]) / np.bincount(person)
    kept, p_values, known = [], {}, np.ones((len(people), 1))
    for name in filter(people.__contains__, dict.fromkeys((*shown, *PLANNED, *FURTHER))):
        values = people[name]
        columns = pd.get_dummies(values, dtype=float) if name in shown else _columns(values)
        if columns.empty:
            continue
        wider = np.column_stack([known, columns])
        (before, rank_before), (after, rank) = _residual(known, share), _residual(wider, share)
        if rank == rank_before or after < 1e-12:
            continue
        f = max(before - after, 0) / (rank - rank_before) / (after / (len(share) - rank))
        p_values[name] = p = float(fdtrc(rank - rank_before, len(share) - rank, f))
        if f > 1 if name in shown else p < (_TIES_PLANNED if name in PLANNED else _TIES_FURTHER):
            kept.append(TieAttribute(name, columns, 1 - 1 / f))
            known = wider
    return kept, p_values


def _columns(values: pd.Series) -> pd.DataFrame:
    if values.name in TRAITS:
        trait = pd.to_numeric(values, errors="coerce")
        on_scale = trait.between(1, 5).sum() == trait.count() >= 2 * MIN_GROUP
        return (trait - trait.mean()).fillna(0).to_frame() if on_scale else pd.DataFrame()
    groups = pd.get_dummies(values, dtype=float)
    groups = groups.loc[:, groups.sum() >= MIN_GROUP]
    return groups if groups.shape[1] > 1 else pd.DataFrame()


def _residual(columns: Floats, share: Floats) -> tuple[float, int]:
    coefficients, _, rank, _ = np.linalg.lstsq(columns, share)
    return float(np.sum((share - columns @ coefficients) ** 2)), int(rank)


class _Weights(NamedTuple):
    """A group's: on everyone's taste, then on the directions at right angles to it."""

    values: Floats
    covariance: Floats


_ByAttribute = dict[str, dict[str, _Weights]]  # and by group


def taste_factors(targets: Targets) -> Floats:
    """(images, factors): principal components. There are none for fewer than three questions."""
    standard = np.nan_to_num(targets.utility / np.nanstd(targets.utility, axis=0))
    count = min(_FACTORS, standard.shape[1] - 1) if standard.shape[1] > 2 else 0
    return np.asarray(np.linalg.svd(standard, False)[0][:, :count] * np.sqrt(len(standard)))


def fit_tastes(
    humans: Responses,
    utility: pd.DataFrame,
    factors: Floats,
    of_scores: dict[str, _ByAttribute] | None = None,
) -> tuple[Tastes, dict[str, float]]:
    """The shrunk weights of the attributes that pass a test over all questions; every p value.

    `of_scores` keeps what published scores show, for further calls that differ only in their votes.
    """
    if not factors.size:
        return {}, {}
    directions = {question: _directions(utility, question, factors) for question in utility}
    of_scores, measured = {} if of_scores is None else of_scores, {}
    for question, along in directions.items():
        if len(votes := humans.votes[humans.votes["question"] == question]):
            measured[question] = _from_votes(humans, votes, along)
            continue
        if question not in of_scores:
            published = humans.published[humans.published["question"] == question]
            of_scores[question] = _from_scores(published, along)
        measured[question] = of_scores[question]
    tastes: Tastes = {}
    p_values = {}
    for attribute in (*PLANNED, *FURTHER):
        statistic, freedom = 0.0, 0
        found: list[tuple[str, str, Floats]] = []
        for question, along in directions.items():
            groups = measured[question].get(attribute, {})
            if len(groups) < 2:
                continue
            sizes = np.array([1 / each.covariance[0, 0] for each in groups.values()])
            a_logit = np.average([each.values[0] for each in groups.values()], weights=sizes)
            if a_logit * np.sqrt(sizes.sum()) < _LEAST_T:
                continue
            values = np.array([each.values[1:] for each in groups.values()])
            precision = np.linalg.inv([each.covariance[1:, 1:] for each in groups.values()])
            apart = values - np.linalg.solve(
                precision.sum(0), np.einsum("gij,gj->i", precision, values)
            )
            statistic += float(np.einsum("gi,gij,gj->", apart, precision, apart))
            freedom += apart[1:].size
            in_factors = np.linalg.lstsq(factors, along.to_numpy()[:, 1:])[0]
            found += zip(
                groups, [question] * len(groups), apart @ in_factors.T / a_logit, strict=True
            )
        if freedom:
            p_values[attribute] = float(chdtrc(freedom, statistic))
        level = _TASTE_PLANNED if attribute in PLANNED else _TASTE_FURTHER
        # A trait is tested by its halves, which personas do not have.
        if freedom and p_values[attribute] < level and attribute not in TRAITS:
            for group, question, weights in found:
                own = tastes.setdefault(attribute, {}).setdefault(group, {})
                own[question] = ((1 - freedom / statistic) * weights).tolist()
    return tastes, p_values


def _directions(utility: pd.DataFrame, question: str, factors: Floats) -> pd.DataFrame:
    """By image: the question's utility as the others predict it, then what is left of them."""
    others = (utility.drop(columns=question) / utility.std()).dropna(axis=1, how="all").fillna(0)
    apart = others.to_numpy() @ np.linalg.lstsq(factors, others)[0].T
    known = utility[question].notna().to_numpy()
    shared = apart @ np.linalg.lstsq(apart[known], utility[question][known])[0]
    apart -= np.outer(shared, np.linalg.lstsq(shared[:, None], apart)[0])
    rest = np.linalg.svd(apart, False)[0][:, : factors.shape[1] - 1] * np.sqrt(len(apart))
    return pd.DataFrame(np.column_stack([shared, rest]), utility.index)


def _from_votes(humans: Responses, votes: pd.DataFrame, along: pd.DataFrame) -> _ByAttribute:
    ballots = Ballots.of(votes)
    people, person = attributes_by_person(humans, votes, ballots), ballots.person
    lead = (ballots.choice == LEFT).astype(float) - (ballots.choice == RIGHT)
    place = along.loc[ballots.images].to_numpy()
    apart = place[ballots.left] - place[ballots.right]
    everyone = humans.participants.set_index("participant")  # the same halves in every fold
    found: _ByAttribute = {}
    for attribute in people.columns.intersection([*PLANNED, *FURTHER]):
        groups = people[attribute]
        if attribute in TRAITS:
            trait = pd.to_numeric(everyone[attribute], errors="coerce").dropna()
            groups = (trait > trait.median()).reindex(people.index)
        codes, names = pd.factorize(groups, sort=True)
        for code, group in enumerate(names):
            own = codes[person] == code
            if weights := _regress(apart[own], lead[own], pd.factorize(person[own])[0]):
                found.setdefault(attribute, {})[str(group)] = weights
    return found


def _from_scores(published: pd.DataFrame, along: pd.DataFrame) -> _ByAttribute:
    found: _ByAttribute = {}
    for attribute in (*PLANNED, *FURTHER):
        table = _published(published, attribute)
        for group, own in table[table["image"].isin(along.index)].groupby("group"):
            weight = own["comparisons"].fillna(1).to_numpy()
            columns = np.column_stack([own["score"], along.loc[own["image"]]])
            columns = (columns - np.average(columns, 0, weight)) * np.sqrt(weight)[:, None]
            if weights := _regress(columns[:, 1:], columns[:, 0], np.arange(len(own))):
                found.setdefault(attribute, {})[str(group)] = weights
    return found


def _published(table: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """The attribute's groups, from the one table that keeps the most votes."""
    table = table[(table["country"] != ALL) == (attribute == "country")].dropna(subset="score")
    usable = [by for by in table["by"].unique() if attribute in (*by.split(" x "), "country")]
    if not usable:
        return table[:0]
    by = table.groupby("by")["comparisons"].sum()[usable].idxmax()
    table = table[table["by"] == by]
    if attribute == "country":
        return table.assign(group=table["country"])
    return table.assign(group=table["group"].str.split(" x ").str[by.split(" x ").index(attribute)])


def _regress(x: Floats, y: Floats, cluster: np.ndarray) -> _Weights | None:
    """Least squares, with errors clustered."""
    clusters = cluster.max() + 1
    if clusters < MIN_GROUP or np.linalg.matrix_rank(x) < x.shape[1]:
        return None
    bread = np.linalg.inv(x.T @ x)
    values = bread @ x.T @ y
    pulls = np.zeros((clusters, x.shape[1]))
    np.add.at(pulls, cluster, x * (y - x @ values)[:, None])
    if np.linalg.matrix_rank(pulls, 1e-9) < x.shape[1]:
        return None
    return _Weights(
        values, bread @ pulls.T @ pulls @ bread * clusters / (clusters - 2 * len(values))
    )
