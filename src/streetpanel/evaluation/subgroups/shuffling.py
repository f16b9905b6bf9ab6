"""Permutation tests that deal the group labels out again among the people, and that of ties."""

import functools
import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, gammaincc, gammaln

from streetpanel.evaluation.welch import Means, Significance, heterogeneity
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import EQUAL
from streetpanel.scoring.scores import ALPHA
from streetpanel.survey_engine.trials import name_key

Labels = NDArray[np.int16]
Members = NDArray[np.bool_]
"""People by groups by shuffles: whether the person is in the group."""

_LABELS_AT_ONCE = 2_000_000
_CELLS_AT_ONCE = 400_000
_LABELS_REMEMBERED = 250_000
_SMALLEST_P = 1e-12
_FEWEST_SHUFFLES = 100
_RISK_OF_STOPPING = 1e-4

# A small group in which nobody ties would seem to be known exactly. Its variance is averaged
# with that of this many ordinary people.
_PRIOR_PEOPLE = 10


def shuffle_test(
    statistic: Callable[[Members], Floats],
    group: Ints,
    strata: Ints,
    *,
    shuffles: int,
    seed: int,
    rows: int = 0,
    owner: Ints | None = None,
) -> Significance:
    """How often a shuffle within `strata` gives as large a statistic as the real groups do.

    Groups and strata count from 0 without gaps. `rows` is the size of the statistic's own
    arrays for one group in one shuffle, which bounds how many shuffles it gets at once.

    Where a person answers in several groups, the arrays are by unit, which is one person in one
    group, and `owner` says whose each is. People with equally many groups then swap whole sets of
    them, and each set is dealt out anew within its person.
    """
    sets = _sets(strata, owner)
    strata = strata if owner is None else exchangeable(strata, owner)
    groups, people = int(group.max()) + 1, len(group)
    counts = np.bincount(strata * groups + group, minlength=(strata.max() + 1) * groups)
    counts = counts.reshape(-1, groups)
    if not (np.count_nonzero(counts, axis=1) > 1).any():
        return Significance(reason="no two people of different groups can be swapped")
    ids = np.arange(groups, dtype=np.int16)[:, None]
    # Few enough to stay in the processor's cache, and enough to fill its vector registers.
    size = groups * max(rows, people // 4, 1)
    step = max(_CELLS_AT_ONCE // size, min(32, 10 * _CELLS_AT_ONCE // size), 1)

    def of(labels: Labels) -> Floats:
        parts = (labels[:, None, at : at + step] for at in range(0, labels.shape[1], step))
        return np.concatenate([statistic(part == ids) for part in parts])

    labels = group.astype(np.int16)
    block = max(min(_LABELS_AT_ONCE // people, max(_FEWEST_SHUFFLES, shuffles // 10)), 1)
    blocks = (
        _dealt(labels, strata, sets, seed, at, min(block, shuffles - at))
        for at in range(0, shuffles, block)
    )
    first = of(np.column_stack([labels, next(blocks)]))
    observed, null = float(first[0]), first[1:]
    # The margin is for single precision: the same groups in another order must count as reached.
    mark = observed - 1e-3 * max(1, abs(observed))
    while not _plainly_large(null >= mark) and len(null) < shuffles:
        null = np.append(null, of(next(blocks)))
    reached = int(np.sum(null >= mark))
    p = (reached + 1) / (len(null) + 1)
    if not reached:
        by_stratum = gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
        for units in sets:
            alike = np.unique(np.sort(group[units]), axis=0, return_counts=True)[1]
            between = gammaln(len(units) + 1) - gammaln(alike + 1).sum()
            by_stratum[strata[units[0, 0]]] = between + len(units) * gammaln(units.shape[1] + 1)
        log_deals = by_stratum.sum()
        rarest = math.exp(min(0, gammaln(groups + 1) - log_deals))
        p = min(p, max(_beyond(observed, null), rarest, _SMALLEST_P))
    return Significance(observed, p)


def exchangeable(strata: Ints, owner: Ints) -> Ints:
    """The strata, split by how many groups a person answers in."""
    several = np.bincount(owner)[owner]
    return renumbered(strata * (several.max(initial=0) + 1) + several)


def _sets(strata: Ints, owner: Ints | None) -> list[Ints]:
    """For each stratum of people in equally many groups, more than one: people by their units."""
    if owner is None:
        return []
    several, order = np.bincount(owner)[owner], np.argsort(owner, kind="stable")
    order, strata = order[several[order] > 1], exchangeable(strata, owner)
    parts = (order[strata[order] == each] for each in np.unique(strata[order]))
    return [units.reshape(-1, several[units[0]]) for units in parts]


def renumbered(codes: Ints) -> Ints:
    return np.unique(codes, return_inverse=True)[1]


def group_sums(values: NDArray[np.float32], members: NDArray[np.float32]) -> Floats:
    """Quantities by people, summed into quantities by groups by shuffles."""
    sums = members.reshape(len(members), -1).T @ values.T
    return np.ascontiguousarray(sums.T, float).reshape(len(values), *members.shape[1:])


def _plainly_large(reached: NDArray[np.bool_]) -> bool:
    """So far above the level that further shuffles are spared, after Besag and Clifford (1991)."""
    chance = bdtrc(reached.sum() - 1, len(reached), ALPHA)
    return len(reached) >= _FEWEST_SHUFFLES and bool(chance < _RISK_OF_STOPPING)


def _dealt(
    labels: Labels, strata: Ints, sets: list[Ints], seed: int, first: int, count: int
) -> Labels:
    """People by shuffles."""
    dealt = np.empty((len(labels), count), np.int16)
    seen: Counter[int] = Counter()
    for own in np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1]):
        seen[len(own)] += 1  # strata of one size must not be shuffled in step
        orders = _remembered_orders if len(own) * count <= _LABELS_REMEMBERED else _orders
        key = name_key(f"{seed} shuffles from {first} of {len(own)}, stratum {seen[len(own)]}")
        dealt[own] = labels[own].take(orders(key, len(own), count))
    for at, units in enumerate(sets):
        rng = np.random.default_rng(name_key(f"{seed} shuffles from {first} of sets {at}"))
        swapped = labels[units][rng.permuted(np.tile(np.arange(len(units)), (count, 1)), axis=1)]
        dealt[units] = rng.permuted(swapped, axis=2).transpose(1, 2, 0)
    return dealt


def _orders(key: int, people: int, count: int) -> NDArray[np.unsignedinteger]:
    orders = np.tile(np.arange(people), (count, 1))
    np.random.default_rng(key).permuted(orders, axis=1, out=orders)
    return np.ascontiguousarray(orders.T, np.min_scalar_type(people))


# Drawing orders costs as much as a test, and the same few sizes come up for every question.
_remembered_orders = functools.lru_cache(maxsize=256)(_orders)


def _beyond(observed: float, null: Floats) -> float:
    """The tail of a gamma distribution with the shuffles' first three moments.

    A count of shuffles stops at 1 / (shuffles + 1), which no correction for hundreds of tests
    would pass. The spread and skewness are raised by a standard error, to err on the safe side.
    """
    if len(null) < _FEWEST_SHUFFLES or np.ptp(null) < 1e-6:
        return 1.0
    z = (null - null.mean()) / null.std()
    skewness = max(float(np.mean(z**3)), 0) + np.std(z**3 - 3 * z) / math.sqrt(len(z))
    spread = null.std() * (1 + np.std(z**2) / 2 / math.sqrt(len(z)))
    shape = 4 / skewness**2
    return float(gammaincc(shape, shape + (observed - null.mean()) / spread * math.sqrt(shape)))


def tie_rate_test(
    person: Ints,
    choice: Ints,
    group: Ints,
    *,
    strata: Ints | None = None,
    shuffles: int = 1000,
    seed: int = 0,
) -> Significance:
    """The first two arrays are by vote; `group` (-1 for none) and `strata` are by person."""
    return TieHabits(person, choice, group, strata).test(shuffles, seed)


class TieHabits:
    """Do groups answer "the same" equally often? Ties are a personal habit, so people are the unit.

    Each one's ties and votes are discounted as far as one person's votes repeat each other.
    `owner` is as in `shuffle_test`.
    """

    def __init__(
        self,
        person: Ints,
        choice: Ints,
        group: Ints,
        strata: Ints | None,
        owner: Ints | None = None,
    ) -> None:
        votes = np.bincount(person, minlength=len(group)).astype(float)
        ties = np.bincount(person, choice == EQUAL, len(group))
        kept = (votes > 0) & (group >= 0)
        votes, ties, self._group = votes[kept], ties[kept], renumbered(group[kept])
        self._strata = np.zeros_like(self._group) if strata is None else renumbered(strata[kept])
        self._owner = None if owner is None else renumbered(owner[kept])
        rate = ties.sum() / max(votes.sum(), 1)
        overdispersion = np.sum((ties - rate * votes) ** 2) - rate * (1 - rate) * votes.sum()
        habit = overdispersion / max(rate * (1 - rate) * (votes @ (votes - 1)), 1e-9)
        design_effect = 1 + (votes - 1) * np.clip(habit, 0, 1)
        self._votes, self._ties = votes / design_effect, ties / design_effect
        self._rate = float(self._ties.sum() / max(self._votes.sum(), 1))

    def test(self, shuffles: int, seed: int) -> Significance:
        if not self._group.any():
            return Significance(reason="fewer than two groups voted")
        if not 0 < self._rate < 1:
            return Significance(reason="every vote is a tie" if self._rate else "nobody tied")
        strata = self._strata if self._owner is None else exchangeable(self._strata, self._owner)
        terms = self._terms(0, strata).astype(np.float32)

        def statistic(members: Members) -> Floats:
            share, variance, _ = self._estimates(group_sums(terms, members.astype(np.float32)))
            return heterogeneity(share, variance)

        return shuffle_test(
            statistic, self._group, strata, shuffles=shuffles, seed=seed, owner=self._owner
        )

    def means(self) -> Means:
        """Each group's share of ties, were all groups spread over the strata alike.

        They come from a regression on group and stratum, with errors clustered by person. For
        data on which the test is defined.
        """
        group = self._group
        table = np.zeros((self._strata.max() + 1, group.max() + 1))
        np.add.at(table, (self._strata, group), self._votes)
        size = table.sum(axis=0)
        information = np.diag(size) - table.T @ (table / table.sum(axis=1, keepdims=True))
        excess = np.bincount(group, self._terms(0, self._strata)[0])
        effect = np.linalg.lstsq(information, excess, rcond=1e-10)[0]
        effect += self._rate - np.average(effect, weights=size)
        terms = self._terms(effect[group], self._strata)
        _, variance, df = self._estimates(np.array([np.bincount(group, x) for x in terms], float))
        # A group that fills its strata has few people to be compared with.
        inflation = size * (1 - size / size.sum()) / np.maximum(np.diag(information), 1e-6)
        variance *= inflation
        if self._owner is None:
            return Means(effect, variance, df, span=1)
        by_person = np.zeros((self._owner.max() + 1, len(size)))
        by_person[self._owner, group] = terms[0]
        by_person *= np.sqrt(inflation * (df - _PRIOR_PEOPLE + 1) / df) / size  # as the variances
        covariance = by_person.T @ by_person
        return Means(effect, variance, df, 1, covariance - np.diag(np.diag(covariance)))

    def _terms(self, group_effect: Floats | float, strata: Ints) -> Floats:
        """By person, from their ties beyond what is usual in their stratum."""
        votes, ties = self._votes, self._ties - group_effect * self._votes
        excess = ties - votes * (np.bincount(strata, ties) / np.bincount(strata, votes))[strata]
        return np.array([excess, votes, excess**2, excess * votes, votes**2])

    def _estimates(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """Each group's excess share of ties, its variance, and the degrees of freedom of that."""
        excess, votes, squares, products, vote_squares = sums
        share = excess / votes
        scatter = np.maximum(squares - 2 * share * products + share**2 * vote_squares, 0)
        usual = self._rate * (1 - self._rate) * votes
        people = votes**2 / vote_squares  # fewer than there are, if some cast most of the votes
        df = people - 1 + _PRIOR_PEOPLE
        return share, (people * scatter + _PRIOR_PEOPLE * usual) / df / votes**2, df
