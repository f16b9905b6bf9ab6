"""From noisy measurements of images or raters to how much they truly differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from streetpanel.scoring.arrays import Floats, Ints

STATES = 20
_SPREADS = np.geomspace(0.02, 8, 400)


class Usual(NamedTuple):
    """A log-normal prior of a standard deviation, in logits."""

    spread: float
    log_sd: float


USUAL_IMAGES = Usual(0.8, 0.7)  # about the spreads of SPECS, with over twice their scatter
_USUAL_TERM = Usual(0.15, 1.2)  # a set, a place or a panel explains little until answers show more
LOG_SD_OF_GROUPS = 0.3
"""Assumed: how far a group's standard deviations may lie from everyone's."""


@dataclass(frozen=True)
class MeasuredUtilities:
    """By image: one normal measurement of its utility. The precision is 0 if it was not shown."""

    value: Floats
    precision: Floats
    usual: Usual = USUAL_IMAGES

    def weights(self, spread: float) -> Floats:
        """One over the variance of each value."""
        return self.precision / (1 + spread**2 * self.precision)

    @cached_property
    def spreads(self) -> Floats:
        """Evenly spaced quantiles of the posterior of the utilities' standard deviation."""
        # Those of much the same precision are taken together, for speed.
        shown = self.precision > 0
        logs, alike = np.unique(np.log(self.precision[shown]).round(2), return_inverse=True)
        variance = _SPREADS[:, None] ** 2 + np.exp(-logs)
        squares = np.bincount(alike, self.value[shown] ** 2)
        fit = -np.log(variance) @ np.bincount(alike) - variance**-1 @ squares
        prior = (np.log(_SPREADS / self.usual.spread) / self.usual.log_sd) ** 2
        posterior = softmax((fit - prior) / 2)
        levels = (np.arange(STATES) + 0.5) / STATES
        return np.interp(levels, np.cumsum(posterior) - posterior / 2, _SPREADS)

    @property
    def for_a_group(self) -> Usual:
        """The prior of a part of the people whose answers these are."""
        return Usual(float(np.median(self.spreads)), LOG_SD_OF_GROUPS)

    def given(self, spread: float | Floats) -> tuple[Floats, Floats]:
        """Each utility's posterior mean and standard deviation."""
        variance = 1 / (self.precision + spread**-2)
        return variance * self.precision * self.value, np.sqrt(variance)

    def posterior(self) -> tuple[Floats, Floats]:
        """As `given`, with a row for each of `spreads`."""
        return self.given(self.spreads[:, None])


class Term(NamedTuple):
    """By image: something that may explain its utility."""

    level: Ints
    """Such as its district. Each level has an effect."""
    loading: Floats | float = 1.0
    """Times that effect, such as a panel's standardised score."""


class Effects:
    """One block of a Gibbs sampler: normal effects about a common mean, and their spread."""

    def __init__(
        self, usual: Usual, random: np.random.Generator, terms: Sequence[Term] = ()
    ) -> None:
        self.spread, self._usual, self._random = usual.spread, usual, random
        # Every quantile has its turn, so that few draws cover the posterior evenly.
        self._turns = random.permutation(STATES)
        self._terms = {Effects(_USUAL_TERM, random): term for term in terms}
        self.drawn: Floats = np.zeros(1)

    def step(self, value: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of each, given this step's draws of all else."""
        own = MeasuredUtilities(value, precision, self._usual)
        weights = own.weights(self.spread)
        explained = self._explained(value, weights)
        if len(value) > 1:
            mean = np.average(value - explained, weights=weights)
            explained += mean + self._random.standard_normal() / np.sqrt(weights.sum())
        own = replace(own, value=value - explained)
        self._turns = np.roll(self._turns, 1)
        self.spread = float(own.spreads[self._turns[0]])
        rest, error = own.given(self.spread)
        self.drawn = explained + rest + error * self._random.standard_normal(len(value))
        return explained + rest, error

    def _explained(self, value: Floats, weights: Floats) -> Floats:
        def fitted(effects: Effects) -> Floats:
            level, loading = self._terms[effects]
            return np.asarray(effects.drawn.take(level, mode="clip") * loading)

        for effects, (level, loading) in self._terms.items():
            rest = value - sum(fitted(other) for other in self._terms if other is not effects)
            rest -= np.average(rest, weights=weights)
            precision = np.bincount(level, weights * loading**2).clip(1e-9)
            effects.step(np.bincount(level, weights * loading * rest) / precision, precision)
        return sum(map(fitted, self._terms), np.zeros(len(value)))


def posterior_with(
    measured: MeasuredUtilities, terms: Sequence[Term], seed: int
) -> tuple[Floats, Floats]:
    """As `MeasuredUtilities.posterior`, where terms also tell of the images that were not shown."""
    if not terms:
        return measured.posterior()
    effects = Effects(measured.usual, np.random.default_rng(seed), terms)
    steps = [effects.step(measured.value, measured.precision) for _ in range(2 * STATES)]
    mean, error = zip(*steps[STATES:], strict=True)
    return np.array(mean), np.array(error)
