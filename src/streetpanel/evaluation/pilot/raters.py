"""How people turn an image's utility into a rating on their own scale: an ordered probit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from scipy.special import ndtri

from streetpanel.evaluation.pilot.settings import USUAL_CARELESS
from streetpanel.scoring import scales
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.rating_model import extremity

NOISE_SD = float(np.pi / np.sqrt(6))
"""Of one look at one image in the choice model, so that utilities stay in its logits."""
USUAL_LENIENCY = 0.7  # assumed, in logits
USUAL_TASTE_FOR_SETS = 0.24  # of the noise, as for kinds of barrier: see benchmarks/pilot.py
KINDS = 4
_PEOPLE, _IMAGES = 240, 50
_STEPS, _MOST_STRETCH = 5, 4
_HABITS = np.array([0, 0.2, 0.4, 0.6, 0.9, 1.3, 1.8, 2.5])


@dataclass(frozen=True, eq=False)
class SimulatedRaters:
    values: Floats
    """The points of the scale."""
    shares: Floats
    """How often each is given."""
    spread: float
    """The standard deviation of the utilities at which it is."""
    leniency_sd: float
    habit_sd: float = 0.0
    """Of the logarithm of how wide a person makes the points between the scale's ends."""
    taste: float = 0.0
    """The variance of a person's own liking for each of `KINDS` of image, over the noise's."""
    taste_for_sets: float = USUAL_TASTE_FOR_SETS
    """Likewise, for each set of images."""
    cuts: Floats | None = None
    middle: float = 0.0
    """The impression that stands for the middle of the scale."""

    def point(
        self, impression: Floats, leniency: Floats, habit: Floats, wider: Floats | float
    ) -> Ints:
        """An impression is a utility with its noise. `leniency` and `habit` are standard normal."""
        assert self.cuts is not None
        return np.searchsorted(self.cuts, self._felt(impression, leniency, habit, wider))

    def _felt(
        self, impression: Floats, leniency: Floats, habit: Floats, wider: Floats | float
    ) -> Floats:
        off_middle = impression + self.leniency_sd * leniency - self.middle
        return np.asarray(off_middle / np.exp(self.habit_sd * habit) / wider)

    def sample(self, shift: float = 0) -> Floats:
        """(people, images): everyone rates everything."""
        utility, noise, leniency, habit = _standard()
        return self.values[self.point(self.spread * utility + shift + noise, leniency, habit, 1)]

    def with_cuts(self) -> SimulatedRaters:
        """Those at which each point gets its share."""
        utility, noise, leniency, habit = _standard()
        sides = np.sign((self.values - self.values[[0, -1]].mean()).round(9))
        below = float(np.clip((1 - self.shares @ sides) / 2, 0.001, 0.999))
        total = np.sqrt(self.spread**2 + self.leniency_sd**2 + NOISE_SD**2)
        own = replace(self, middle=float(total * ndtri(below)))
        felt = np.sort(own._felt(self.spread * utility + noise, leniency, habit, 1), axis=None)
        cuts = np.interp(self.shares.cumsum()[:-1], np.linspace(0, 1, len(felt)), felt)
        return replace(own, cuts=cuts)

    def matched(self, spread: float, leniency_sd: float) -> SimulatedRaters:
        """So that the ratings themselves vary so much by image and by rater, against their noise.

        A coarse scale adds noise of its own, so the impressions behind it must differ more.
        """
        wanted = np.array([spread, leniency_sd])
        own = replace(self, spread=spread, leniency_sd=leniency_sd).with_cuts()
        for _ in range(_STEPS):
            *found, noise = np.maximum(variances(own.sample()), 1e-12) ** 0.5
            sizes = wanted * [own.spread, own.leniency_sd] * noise / NOISE_SD / found
            sizes = sizes.clip(wanted / _MOST_STRETCH, wanted * _MOST_STRETCH)
            own = replace(own, spread=sizes[0], leniency_sd=sizes[1]).with_cuts()
        return own

    def habit_for(self, scatter: float) -> float:
        """The `habit_sd` at which people's mean `extremity` has this variance."""
        tried = (replace(self, habit_sd=sd) for sd in _HABITS)
        samples = (each.matched(self.spread, self.leniency_sd).sample() for each in tried)
        found = [variances(extremity(each, self.values))[1] for each in samples]
        return float(np.interp(scatter, np.maximum.accumulate(found), _HABITS))

    @lru_cache(256)  # noqa: B019 (they are small)
    def shift_for(self, difference: float) -> float:
        """In the utilities, to move the mean rating that far towards the end with more room."""
        mean, (low, high) = self.sample().mean(), self.values[[0, -1]]
        shifts = np.geomspace(0.01, 30, 24) * (1 if high - mean > mean - low else -1)
        moved = [abs(self.sample(shift).mean() - mean) for shift in shifts]
        return float(np.interp(difference, [0, *moved], [0, *shifts]))


@lru_cache(64)
def usual_raters(values: tuple[float, ...], spread: float) -> SimulatedRaters:
    """Without a human pilot, they use the scale as an uncalibrated panel does."""
    utility, _, leniency, _ = _standard()
    lots = np.random.default_rng(0).random((_PEOPLE, _IMAGES))
    given = scales.ratings(spread * utility, spread, leniency, lots, range(len(values)))
    shares = np.bincount(given.ravel(), minlength=len(values)) / given.size
    return SimulatedRaters(np.array(values, float), shares, spread, USUAL_LENIENCY).with_cuts()


def attentive(spread: float, leniency_sd: float) -> tuple[float, float]:
    """Those who look tell images apart better than the mixture, which holds careless people."""
    own = spread / (1 - USUAL_CARELESS)
    noise = np.sqrt(max(1 - (own**2 - spread**2) / NOISE_SD**2, 0.1))
    return own / noise, leniency_sd / noise


def variances(sample: Floats) -> Floats:
    """Of a `SimulatedRaters.sample`: by image, by person, and of the rest."""
    by_image, by_person = sample.mean(axis=0).var(), sample.mean(axis=1).var()
    return np.array([by_image, by_person, sample.var() - by_image - by_person])


@cache
def _standard() -> tuple[Floats, Floats, Floats, Floats]:
    """Utilities, noise, leniency and habits, with the luck of the draw taken out."""

    def even(count: int) -> Floats:
        quantiles = ndtri((np.arange(count) + 0.5) / count)
        return np.asarray(quantiles / quantiles.std())

    noise = np.random.default_rng(0).permuted(np.tile(even(_IMAGES), (_PEOPLE, 1)), axis=1)
    noise -= noise.mean(axis=0)
    habit = even(_PEOPLE)[np.argsort(np.argsort(np.arange(_PEOPLE) * (5**0.5 - 1) / 2 % 1))]
    return even(_IMAGES), NOISE_SD * noise / noise.std(), even(_PEOPLE)[:, None], habit[:, None]
