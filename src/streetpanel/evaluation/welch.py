"""Comparing means of unequal variance: Welch (1951), Games and Howell (1976), and effect sizes.

scipy and statsmodels give the same tests, but too slowly for thousands of them, and with a warning
or an error where these give a reason.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtr, chndtrinc, fdtrc, ndtr, stdtrit

from streetpanel.core.estimate import Estimate
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.scores import ALPHA

_ONE_SCORE = "a group has fewer than two scores"


@dataclass(frozen=True)
class Significance:
    """Where the test is undefined, the numbers are NaN and `reason` says why."""

    statistic: float = math.nan
    p: float = math.nan
    reason: str | None = None


@dataclass(frozen=True)
class Pair:
    """Two samples, by position, and the first's mean less the second's."""

    first: int
    second: int
    difference: float
    std_error: float = math.nan
    df: float = math.nan
    p: float = math.nan
    reason: str | None = None


@dataclass(frozen=True)
class Means:
    """By group: an estimate, its variance, and the degrees of freedom of that variance."""

    value: Floats
    variance: Floats
    df: Floats
    span: float = math.inf
    """Of the scale, and so the most that two groups can differ."""
    covariance: Floats | None = None
    """Between groups, with 0 on the diagonal, where they share people or images."""

    @classmethod
    def of(cls, samples: Sequence[Floats], span: float = math.inf) -> Means:
        """NaNs are left out."""
        mean, variance, df = np.array([_moments(sample) for sample in samples]).T
        return cls(mean, variance, df, span)

    def extremes(self) -> tuple[int, int]:
        """The two groups furthest apart in standard errors, in their own order."""
        apart = np.subtract.outer(self.value, self.value) ** 2
        apart /= np.add.outer(self.variance, self.variance) - 2 * self._shared + 1e-300
        first, second = np.triu_indices(len(self.value), 1)
        best = np.argmax(apart[first, second])
        return int(first[best]), int(second[best])

    def pair(self, first: int, second: int) -> Pair:
        both = [first, second]
        difference = float(self.value[first] - self.value[second])
        variance, df = self.variance[both], self.df[both]
        if df.min() <= 0:
            return Pair(first, second, difference, reason=_ONE_SCORE)
        shared = self._shared[first, second]
        if (apart := variance.sum() - 2 * shared) <= 0:
            return Pair(first, second, difference, reason="neither group's scores vary")
        # Satterthwaite's, which halves where the same people give both variances.
        spread = np.sum(variance**2 / df) + 2 * shared**2 / df.min()
        return Pair(
            first, second, difference, math.sqrt(apart), float(variance.sum() ** 2 / spread)
        )

    def games_howell(self) -> list[Pair]:
        """Every pair, with p adjusted for the number of groups that have a variance."""
        groups, pairs = int(np.sum(self.df > 0)), []
        for first, second in itertools.combinations(range(len(self.value)), 2):
            pair = self.pair(first, second)
            if not pair.reason:
                q = math.sqrt(2) * abs(pair.difference) / pair.std_error
                pair = replace(pair, p=_studentised_range_tail(q, groups, pair.df))
            pairs.append(pair)
        return pairs

    def difference(self, first: int, second: int) -> Estimate:
        """The interval holds for all pairs at once (Bonferroni), so the pair may be picked."""
        pair, pairs = self.pair(first, second), math.comb(len(self.value), 2)
        reach = float(stdtrit(pair.df, 1 - ALPHA / 2 / pairs)) * pair.std_error
        low, high = pair.difference - reach, pair.difference + reach
        return Estimate(pair.difference, low, high, round(pair.df)).within(-self.span, self.span)

    def gap(self) -> Estimate:
        """The root mean square difference between two groups, less the part that noise gives.

        Cochran's Q is a noncentral chi-square, whose noncentrality is in proportion to its square.
        """
        variance = self._as_if_independent()
        weight, df = 1 / variance, len(variance) - 1
        q = float(heterogeneity(self.value, variance))
        low = chndtrinc(q, df, 1 - ALPHA / 2) if chdtr(df, q) > 1 - ALPHA / 2 else 0
        # Groups that happen to agree more than chance allows do not prove a gap of exactly 0.
        high = chndtrinc(max(q, df), df, ALPHA / 2)
        unit = 2 / (weight.sum() - weight @ weight / weight.sum())
        value, low, high = (math.sqrt(unit * max(each, 0)) for each in (q - df, low, high))
        gap = Estimate(value, low, high, round(self.df.sum()))
        return gap.within(0, self.span) if high > self.span else gap

    def along(self, other: Means) -> float:
        """In standard errors, how far these groups differ in the way that the other's do."""
        weight = 1 / self._as_if_independent()
        pattern = other.value - np.average(other.value, weights=weight)
        return float((weight * pattern) @ self.value / math.sqrt(weight @ pattern**2 + 1e-300))

    @property
    def _shared(self) -> Floats:
        return np.zeros((len(self.value),) * 2) if self.covariance is None else self.covariance

    def _as_if_independent(self) -> Floats:
        """The variances, scaled so that Cochran's Q has its usual mean despite any covariance."""
        variance = np.maximum(self.variance, 1e-6 * self.variance.max())
        weight = 1 / variance
        lost = weight @ self._shared @ weight / weight.sum() / (len(weight) - 1)
        return np.asarray(variance * max(1 - lost, 1e-6))


def heterogeneity(value: Floats, variance: Floats) -> Floats:
    """Cochran's Q, over the first axis."""
    centre = (value / variance).sum(axis=0) / (1 / variance).sum(axis=0)
    return np.asarray(((value - centre) ** 2 / variance).sum(axis=0))


def welch(samples: Sequence[Floats]) -> Significance:
    """Welch's analysis of variance, which for two samples is his t test. NaNs are left out."""
    if len(samples) < 2:
        return Significance(reason="there are fewer than two groups")
    means, k = Means.of(samples), len(samples)
    if k == 2:
        # Unlike the general formula, this one allows one constant sample.
        pair = means.pair(0, 1)
        if pair.reason:
            return Significance(reason=pair.reason)
        return _f_test((pair.difference / pair.std_error) ** 2, 1, pair.df)
    if means.df.min() <= 0:
        return Significance(reason=_ONE_SCORE)
    if means.variance.min() == 0:
        return Significance(reason="a group's scores do not vary")
    weight = 1 / means.variance
    between = float(heterogeneity(means.value, means.variance)) / (k - 1)
    imbalance = np.sum((1 - weight / weight.sum()) ** 2 / means.df) / (k**2 - 1)
    return _f_test(between / (1 + 2 * (k - 2) * imbalance), k - 1, 1 / (3 * imbalance))


def games_howell(samples: Sequence[Floats]) -> list[Pair]:
    """Every pair of samples, with p adjusted for the number that have two scores or more."""
    return Means.of(samples).games_howell()


def _moments(sample: Floats) -> tuple[float, float, int]:
    """Its mean, the variance of that mean, and the degrees of freedom."""
    values = np.asarray(sample, float)
    values = values[~np.isnan(values)]
    if not len(values):
        return math.nan, math.nan, 0
    # Equal scores that were summed in another order differ in their last digits.
    varies = np.ptp(values) > 1e-12 * np.abs(values).max()
    return values.mean(), values.var(ddof=1) / len(values) if varies else 0, len(values) - 1


def _f_test(statistic: float, between: float, within: float) -> Significance:
    return Significance(float(statistic), float(fdtrc(between, within, statistic)))


def _studentised_range_tail(q: float, groups: int, df: float) -> float:
    """By the trapezoid rule over the log of the estimated deviation.

    scipy.stats takes tens of milliseconds a value, and nested groups have thousands of pairs.
    """
    log_s = np.linspace(-12 / math.sqrt(df) - 20 / df, 6 / math.sqrt(df), 400)
    density = np.exp(df * (log_s - np.expm1(2 * log_s) / 2))
    tail = np.exp(np.interp(q * np.exp(log_s), *_log_range_tail(groups)))
    return min(1.0, float(density @ tail / density.sum()))


@functools.cache
def _log_range_tail(groups: int) -> tuple[Floats, Floats]:
    """Widths, and the log chance that the range of standard normal values exceeds each."""
    width, top = np.linspace(0, 16, 1601), np.linspace(-8, 16, 121)
    below, far_below = ndtr(top), ndtr(top - width[:, None])
    density = np.exp(-(top**2) / 2) * below ** (groups - 1)
    none_far = (groups - 1) * np.log1p(-np.minimum(far_below / below, 1 - 1e-16))
    return width, np.log(-np.expm1(none_far) @ density / density.sum())
