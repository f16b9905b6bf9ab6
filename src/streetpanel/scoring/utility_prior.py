"""What is believed of images' utilities before their votes, and how the votes set that belief.

A utility is a given mean, plus a weighted sum of the image's features, plus a normal remainder.
The remainder's spread and the weights' size maximise the marginal likelihood (MacKay 1992,
"Bayesian interpolation"), with each image's votes standing as one normal measurement of it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from streetpanel.scoring.arrays import Floats

# The variance of utilities that features may account for, in squared logits.
_FEATURE_VARIANCES = np.geomspace(1e-4, 1e2, 700)
_SHARES_LEFT = (1, 0.6, 0.3, 0.1)
_ROWS_AT_ONCE = 10_000
_OTHER_SPREADS = 2 ** np.linspace(-2, 3, 41)  # times the likeliest
# Sparse votes hide a wide spread. So intervals take this quantile of it, times this factor. Both
# were set by simulation, for a coverage of 92% or more at spreads up to twice that of SPECS.
_WARY, _UNDERSTATED = 0.8, 1.25
# Standard deviations past which a value is cut, so that one odd image can't own a weight.
_CLIP = 3.0
# More columns than this are reduced to their principal components.
_MOST_COLUMNS = 200
_ROWS_FOR_COMPONENTS = 2000


@dataclass(frozen=True)
class Prior:
    mean: Floats
    features: Floats
    """A row for each image, of zeros where it is not `covered`. There may be no columns."""
    covered: NDArray[np.bool_]
    scale: FeatureScale | None = None
    spread: float = 1.0
    """The standard deviation of what the mean and the features leave."""
    spread_uncovered: float = 1.0
    weight_variance: float = 0.0
    unexplained: float = 1.0
    """The variance that is left when the weights' own error is counted too."""

    @classmethod
    def around(cls, mean: Floats) -> Self:
        return cls(mean, np.empty((len(mean), 0)), np.ones(len(mean), bool))

    def with_features(self, features: Floats, compared: NDArray[np.bool_], scaled: int = 0) -> Self:
        """A row of NaN is an image without features. Any other gap takes its column's mean."""
        covered = np.asarray(~np.isnan(features).all(axis=1))
        scale = FeatureScale(features[covered & compared], scaled)
        return replace(
            self,
            features=scale(features),
            covered=covered,
            scale=scale,
            spread_uncovered=self.spread,
        )

    @cached_property
    def precision(self) -> Floats:
        """Of each image's remainder."""
        return np.where(self.covered, self.spread, self.spread_uncovered) ** -2.0

    def pull(self, offsets: Floats) -> Floats:
        """The inverse covariance times columns of offsets from the mean, by Woodbury's identity."""
        pulled = self.precision[:, None] * offsets
        if self.weight_variance:
            pulled -= self.features @ (self._coupling @ (self.features.T @ offsets))
        return pulled

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Columns of offsets from the mean."""
        images, features = self.features.shape
        weights = np.sqrt(self.weight_variance) * random.standard_normal((features, count))
        remainder = random.standard_normal((images, count)) / np.sqrt(self.precision)[:, None]
        return np.asarray(self.features @ weights + remainder)

    def relearnt(self, utilities: Floats, information: Floats) -> Self:
        """One step towards the likeliest prior, from utilities that were fitted under this one."""
        features, measured, noise = self._measurements(utilities, information)
        variance = self.spread**2
        trust = 1 / (variance + noise)
        fitted, error, weight_variance, _ = _ridge(features, measured, trust)
        free = trust * (1 - trust * error)
        # A gamma(2, 1) prior keeps the spread from 0 and from infinity (Chung et al. 2013).
        slope = ((trust * (measured - fitted)) ** 2 - free).sum() + (1 - self.spread) / variance
        step = slope / ((free**2).sum() + (1 + self.spread) / variance**2)
        variance = float(np.clip(variance + step, variance / 4, variance * 4))
        return replace(
            self,
            spread=variance**0.5,
            weight_variance=weight_variance,
            unexplained=variance + float(error.sum()) / max(len(error), 1),
        )

    def doubt(self, utilities: Floats, information: Floats) -> Floats:
        """What each utility's squared error gains if the spread is as wide as it may be."""
        features, measured, noise = self._measurements(utilities, information)
        squares = (measured - _ridge(features, measured, 1 / (self.spread**2 + noise))[0]) ** 2
        spreads = self.spread * _OTHER_SPREADS
        misfit = [(np.log(s**2 + noise) + squares / (s**2 + noise)).sum() / 2 for s in spreads]
        chances = softmax(2 * np.log(spreads) - spreads - misfit)  # the prior of `relearnt`
        wide = _UNDERSTATED * np.interp(_WARY, np.cumsum(chances) - chances / 2, spreads)
        more = wide**2 / (wide**2 + noise) - self.spread**2 / (self.spread**2 + noise)
        gain = np.zeros(len(utilities))
        gain[self._measured(information)] = more * noise + more**2 * squares
        return np.maximum(gain, 0)

    def predict(
        self, features: Floats, utilities: Floats, information: Floats
    ) -> tuple[Floats, Floats]:
        """The utilities of further images from their features, and the standard deviations."""
        if self.scale is None:
            return np.full(len(features), np.nan), np.full(len(features), np.nan)
        seen, _, noise = self._measurements(utilities, information)
        trusted = seen.T / (self.spread**2 + noise)
        doubt = np.linalg.inv(trusted @ seen + np.eye(len(trusted)) / self.weight_variance)
        weights = (
            self.weight_variance * self.features.T @ self.pull((utilities - self.mean)[:, None])
        )
        blocks = map(self.scale, np.array_split(features, 1 + len(features) // _ROWS_AT_ONCE))
        means, errors = np.hstack(
            [(block @ weights[:, 0], (block @ doubt * block).sum(axis=1)) for block in blocks]
        )
        return means, np.sqrt(self.spread**2 + errors)

    def evidence(self, utilities: Floats, information: Floats) -> float:
        """The log of how much likelier the votes are with the features than without them."""
        features, measured, noise = self._measurements(utilities, information)
        plain, gains = [], []
        for share in _SHARES_LEFT:
            trust = 1 / (share * self.spread**2 + noise)
            plain.append((np.log(trust) - trust * measured**2).sum() / 2)
            gains.append(_ridge(features, measured, trust)[-1])
        return float(np.add(plain, gains).max() - max(plain))

    def _measured(self, information: Floats) -> NDArray[np.bool_]:
        return self.covered & (information > 1e-12)

    def _measurements(
        self, utilities: Floats, information: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The compared images' features, what the votes alone say of them, and its variance."""
        own = self._measured(information)
        offsets, noise = utilities - self.mean, 1 / information[own]
        return self.features[own], offsets[own] + self.pull(offsets[:, None])[own, 0] * noise, noise

    @cached_property
    def _coupling(self) -> Floats:
        ridge = self.spread**2 / self.weight_variance * np.eye(self.features.shape[1])
        return np.asarray(np.linalg.inv(self.features.T @ self.features + ridge) / self.spread**2)


def _ridge(
    features: Floats, measured: Floats, trust: Floats
) -> tuple[Floats, Floats, float, float]:
    """The likeliest ridge regression: its fit, the fit's variance, the weights', the evidence."""
    if not features.size:
        return np.zeros_like(measured), np.zeros_like(measured), 0.0, 0.0
    strengths, axes = np.linalg.eigh(features.T @ (trust[:, None] * features))
    strengths, rotated = np.maximum(strengths, 0), features @ axes
    signal = rotated.T @ (trust * measured)
    variances = _FEATURE_VARIANCES[:, None]
    shrunk = 1 / (strengths + 1 / variances)
    evidence = (signal**2 * shrunk - np.log1p(variances * strengths)).sum(axis=1) / 2
    best = evidence.argmax()
    fitted, error = rotated @ (signal * shrunk[best]), rotated**2 @ shrunk[best]
    return fitted, error, float(_FEATURE_VARIANCES[best]), float(evidence[best])


class FeatureScale:
    """Each feature as its value and as its rank, since features such as shares are very skewed.

    On the images `seen`, the columns have mean 0 and variances that add up to about 1. A missing
    value becomes 0. The last `scaled` features are weighed against each other already, and are
    only centred.
    """

    def __init__(self, seen: Floats, scaled: int = 0) -> None:
        seen, ready = np.hsplit(seen, [seen.shape[1] - scaled])
        self._ready_mean = np.nansum(ready, axis=0) / np.maximum(np.isfinite(ready).sum(axis=0), 1)
        self._varies = np.fmax.reduce(seen, initial=-np.inf) > np.fmin.reduce(seen, initial=np.inf)
        self._axes: Floats | None = None
        if not self._varies.any():
            return
        own = seen[:, self._varies]
        self._mean, self._sd = np.nanmean(own, axis=0), np.nanstd(own, axis=0)
        self._ordered = [np.sort(column[~np.isnan(column)]) for column in own.T]
        forms = self._forms(own)
        self._centres = [np.nanmean(form, axis=0) for form in forms]
        self._sizes = [np.sqrt(2 * np.nanvar(form, axis=0).sum()) for form in forms]
        if 2 * own.shape[1] > _MOST_COLUMNS:
            sample = self._of_raw(seen[:: 1 + len(seen) // _ROWS_FOR_COMPONENTS])
            self._axes = np.linalg.svd(sample, full_matrices=False).Vh[:_MOST_COLUMNS].T

    def __call__(self, features: Floats) -> Floats:
        raw, ready = np.hsplit(features, [len(self._varies)])
        return np.hstack([self._of_raw(raw), np.nan_to_num(ready - self._ready_mean)])

    def _of_raw(self, features: Floats) -> Floats:
        own = features[:, self._varies]
        if not self._varies.any():
            return own
        parts = zip(self._forms(own), self._centres, self._sizes, strict=True)
        scaled = np.hstack([(form - centre) / size for form, centre, size in parts])
        scaled[np.isnan(scaled)] = 0
        return scaled if self._axes is None else scaled @ self._axes

    def _forms(self, own: Floats) -> tuple[Floats, Floats]:
        ranks = [
            (ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right"))
            / len(ordered)
            for ordered, column in zip(self._ordered, own.T, strict=True)
        ]
        values = np.clip((own - self._mean) / self._sd, -_CLIP, _CLIP)
        return values, np.where(np.isnan(own), np.nan, np.column_stack(ranks))
