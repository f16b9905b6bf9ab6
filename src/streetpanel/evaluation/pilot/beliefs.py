"""What is believed of a question before the study: its images' utilities, and people's ties."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from streetpanel.evaluation.pilot.raters import (
    NOISE_SD,
    SimulatedRaters,
    attentive,
    usual_raters,
    variances,
)
from streetpanel.evaluation.pilot.settings import USUAL_CARELESS
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.choice_model import EQUAL, LEFT, RIGHT, normal_nodes, probabilities
from streetpanel.scoring.rating_model import chances

# Bare readings correlate about this much with people's true utilities, on SPECS.
_UNFITTED_R = 0.5
_MOST_SHARPENING = 3
_RAREST = 1e-6
_GRID = np.linspace(-4, 4, 81)
_DENSITY = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
_GAPS = np.linspace(-8, 8, 2 * len(_GRID) - 1)
_GOLDEN = (5**0.5 - 1) / 2


class TieThresholds(NamedTuple):
    log_threshold: float = -np.inf
    sd: float = 0.0

    @classmethod
    def of(cls, thresholds: Floats, habit_sd: Floats) -> Self:
        """From each persona's. Groups' own habits count as personal ones, so that only a planted
        effect sets a group apart.
        """
        if not thresholds.all():
            return cls()
        logs = np.log(thresholds)
        return cls(float(logs.mean()), float(np.hypot(habit_sd.mean(), logs.std())))


@dataclass(frozen=True, eq=False)
class Belief:
    """In an attentive person's logits. The first axis holds equally likely states of the world."""

    mean: Floats
    """(states, images): the best guess at each utility."""
    error: Floats
    """(states, images): the standard deviation of the truth about it."""
    threshold: Floats
    """(states,): of the median person."""
    habit_sd: float
    basis: str
    raters: tuple[SimulatedRaters, ...] = ()
    """By state, where a human pilot shows how people rate."""

    @classmethod
    def matching(
        cls, mean: Floats, error: Floats, seen: Floats, habit_sd: float, basis: str
    ) -> Self:
        """`seen` has a row of `behaviour` for each state, of people with the usual carelessness.

        Those who look are sharper than that mixture, or its careless people would count twice.
        """
        rows = zip(spreads_of(mean, error), seen, strict=True)
        factor, threshold = np.array([_attentive(*row, habit_sd) for row in rows]).T
        return cls(factor[:, None] * mean, factor[:, None] * error, threshold, habit_sd, basis)

    @classmethod
    def fitted(cls, mean: Floats, error: Floats, ties: TieThresholds, basis: str) -> Self:
        """From the choice model as it was fitted to everyone."""
        threshold = np.exp(ties.log_threshold)
        seen = [behaviour(each, threshold, ties.sd) for each in spreads_of(mean, error)]
        return cls.matching(mean, error, np.array(seen), ties.sd, basis)

    @classmethod
    def of_spreads(cls, spreads: Sequence[float], ties: TieThresholds, basis: str) -> Self:
        """Of unknown images, which may differ by any of these."""
        error = np.sort(spreads)[:, None]
        return cls.fitted(0 * error, error, ties, basis)

    @classmethod
    def of_readings(
        cls,
        guess: Floats,
        spread: float,
        error: float | None,
        ties: TieThresholds,
        is_fitted: bool = True,
    ) -> Self:
        """`guess` is NaN for an unread photo. `error` is the guess's, if it is known."""
        basis = "calibrated readings" if is_fitted and error is not None else "unfitted readings"
        if error is None:
            guess, error = _UNFITTED_R * guess, spread * (1 - _UNFITTED_R**2) ** 0.5
        errors = np.where(np.isnan(guess), spread, error)
        return cls.fitted(np.nan_to_num(guess)[None], errors[None], ties, basis)

    @classmethod
    def of_rated(
        cls, guess: Floats, error: Floats, cuts: Floats, leniency_sd: float, values: Floats
    ) -> Self:
        """From a calibration to people's ratings, in the unit of `scoring.rating_model`."""
        mean, error = np.nan_to_num(guess)[None], error[None]
        spread, noise = float(spreads_of(mean, error)[0]), np.sqrt(1 - leniency_sd**2) / NOISE_SD
        own, leniency = attentive(spread / noise, leniency_sd / noise)
        shares = chances(cuts, 0, np.hypot(1, spread))
        raters = (SimulatedRaters(values, shares, own, leniency).with_cuts(),)
        factor = own / max(spread, 1e-9)
        return cls(
            factor * mean, factor * error, np.zeros(1), 0, "readings calibrated to ratings", raters
        )

    @property
    def spread(self) -> float:
        return float(spreads_of(self.mean, self.error).mean())

    @cached_property
    def rating_variances(self) -> Floats:
        """On the scale of the ratings: by image, by person, and of the rest."""
        return np.asarray(np.mean([variances(each.sample()) for each in self.raters], axis=0))

    def raters_of(self, values: Sequence[float], state: int) -> SimulatedRaters:
        """`values` are the question's, for a belief that has no raters of its own."""
        if self.raters:
            return self.raters[state]
        return usual_raters(tuple(values), float(spreads_of(self.mean, self.error)[state]))

    def state(self, repeat: int) -> int:
        """Any first few repeats cover the states evenly."""
        return int((0.5 + repeat * _GOLDEN) % 1 * len(self.mean))

    def utilities(self, state: int, images: int, random: np.random.Generator) -> Floats:
        """Further images take the known ones' places in turn, each with an error of its own."""
        known = self.mean.shape[1]
        rows = np.arange(images) % known if images >= known else random.permutation(known)[:images]
        guess = self.mean[state] - self.mean[state].mean()
        # A sample shows the whole set's spread only roughly.
        doubt = np.sqrt(max(1 - known / images, 0) / (2 * known))
        guess = guess[rows] * np.exp(doubt * random.standard_normal())
        return np.asarray(guess + self.error[state, rows] * random.standard_normal(images))


def behaviour(spread: float, threshold: float, habit_sd: float) -> Floats:
    """The mean product of two people's outcomes (1, 0 or -1) for an image, and the tie share."""
    habits, weights = normal_nodes(24)
    own = threshold * np.exp(habit_sd * habits)
    sides = np.tensordot(weights, probabilities(spread * _GAPS, own[:, None]), 1)
    lead = np.convolve(sides[:, LEFT] - sides[:, RIGHT], _DENSITY, "valid")
    ties = np.convolve(sides[:, EQUAL], _DENSITY, "valid")
    return np.array([lead**2 @ _DENSITY, ties @ _DENSITY])


def spreads_of(mean: Floats, error: Floats) -> Floats:
    return np.asarray(np.sqrt(mean.var(axis=1) + (error**2).mean(axis=1)))


def _attentive(spread: float, seen: Floats, habit_sd: float) -> Floats:
    """The factor on the utilities, and the threshold, at which the mixture behaves as seen."""
    from scipy.optimize import least_squares

    def scaled(shares: Floats) -> Floats:
        return np.asarray(logit(shares.clip(_RAREST**2, 1 - _RAREST)))

    wanted = scaled(np.array([seen[0] / (1 - USUAL_CARELESS) ** 2, max(seen[1], _RAREST)]))

    def gaps(logs: Floats) -> Floats:
        return scaled(behaviour(spread * np.exp(logs[0]), np.exp(logs[1]), habit_sd)) - wanted

    bounds = ([-1, -30], [np.log(_MOST_SHARPENING), 30])
    best = least_squares(gaps, [0.1, wanted[1]], bounds=bounds, xtol=1e-4)
    return np.asarray(np.exp(best.x))
