"""From a model's readings and an image's features to people's utilities.

A multi-task Gaussian process (Bonilla, Chai and Williams 2008) with a linear kernel. The readings
are its prior mean, with one slope a model for all questions. The features correct them, and
questions borrow from each other as far as people's scores of them go together. Its two settings,
the variance that features explain and the variance that nothing does, maximise the marginal
likelihood of the training images. With a `Prior`, it fits what that leaves unexplained, so that a
few images correct a good guess and do not replace it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats

_LEAST_SHARE = 0.03  # of a question's variance: the floor of its signal, and of its noise
_PAIRS_TO_HALVE = 10  # a correlation from this few images counts by half
# With a prior. Variances are in units of a question's own.
SHARE_OF_DIRECTIONS = 0.45  # of what features explain
_SLOPE_SD = 0.25
_USUAL_VARIANCES, _LOG_SD_OF_VARIANCES = (0.45, 0.25), 0.7


@dataclass(frozen=True)
class Targets:
    """People's utilities, as (images, questions), with NaN where there is none."""

    utility: Floats
    noise: Floats  # the variance of each
    assumed_sd: Floats | float = np.nan  # by question, where the answers are too few to show it

    def of(self, images: np.ndarray) -> "Targets":
        return Targets(self.utility[images], self.noise[images], self.assumed_sd)

    def covariance(self) -> Floats:
        """Between the questions' true utilities, which is without the noise."""
        weight = np.nan_to_num(1 / (self.noise + np.nanvar(self.utility, axis=0)))
        utility = np.nan_to_num(self.utility)
        centred = (utility - np.average(utility, 0, weight)) * np.sqrt(weight)
        known = (weight > 0).astype(float)
        shared = known.T @ known
        observed = centred.T @ centred / np.maximum(np.sqrt(weight).T @ np.sqrt(weight), 1e-12)
        variance = np.diag(observed).copy()
        observed *= shared / (shared + _PAIRS_TO_HALVE)
        true = variance - np.average(np.nan_to_num(self.noise), 0, weight)
        sd = np.sqrt(np.maximum(true, _LEAST_SHARE * variance))
        sd = np.where(np.isnan(self.assumed_sd), sd, self.assumed_sd)
        correlation = observed / np.outer(sd, sd)
        np.fill_diagonal(correlation, 1)
        sizes, directions = np.linalg.eigh(correlation)
        correlation = directions * np.maximum(sizes, _LEAST_SHARE) @ directions.T
        sd /= np.sqrt(np.diag(correlation))
        return np.asarray(correlation * np.outer(sd, sd))


@dataclass(frozen=True)
class Linear:
    level: Floats  # by question
    slopes: Floats  # (questions, models)
    weights: Floats  # (features, questions)

    def __call__(self, readings: Floats, features: Floats) -> Floats:
        """(images, questions), from (images, questions, models) and (images, features)."""
        return np.asarray(self.level + (readings * self.slopes).sum(-1) + features @ self.weights)


def joined(fits: Sequence[Linear]) -> Linear:
    """With the outputs of all."""
    return Linear(
        np.concatenate([fit.level for fit in fits]),
        np.concatenate([fit.slopes for fit in fits]),
        np.concatenate([fit.weights for fit in fits], axis=1),
    )


@dataclass(frozen=True)
class Prior:
    """A guess at a `Linear`, in standard deviations of the utilities."""

    slopes: Floats
    weights: Floats
    directions: Floats  # (features, any): along these, corrections are likelier than along others


def fit_readings(
    readings: Floats,
    features: Floats,
    targets: Targets,
    covariance: Floats,
    prior: Prior | None = None,
) -> Linear:
    """There may be no models, or no features. A missing reading leaves its target out."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow, and most commands only apply a fit

    sd = np.sqrt(np.diag(covariance))
    together = covariance / np.outer(sd, sd)
    known = np.isfinite(targets.utility) & np.isfinite(readings).all(axis=-1)
    utility = np.where(known, targets.utility / sd, 0)
    noise = np.where(known, np.maximum(targets.noise / sd**2, _LEAST_SHARE), 1)
    read, read_mean, read_factor = _standardised(readings, known[..., None])
    seen, seen_mean, seen_factor = _standardised(features, np.ones((len(features), 1), bool))
    kernel = seen @ seen.T
    size = _size(kernel)
    kernel /= size
    if prior:
        centred = features - seen_mean
        guess = (np.nan_to_num(readings - read_mean) * prior.slopes).sum(
            -1
        ) + centred @ prior.weights
        utility = np.where(known, utility - guess, 0)
        read, read_factor = _SLOPE_SD * read, _SLOPE_SD * read_factor
        along = centred @ prior.directions
        stretch = SHARE_OF_DIRECTIONS / (1 - SHARE_OF_DIRECTIONS) / _size(along @ along.T)
        kernel += stretch * along @ along.T
    explained, unexplained = _likeliest(kernel, read, utility, noise, known, together, bool(prior))

    def covariance_times(flat: Floats) -> Floats:
        values = flat.reshape(known.shape) * known
        images = (explained * kernel @ values + unexplained * values) @ together
        slopes = read @ np.einsum("iqm,iq->m", read, values)
        return np.asarray((known * (images + slopes + values.sum(0) + noise * values)).ravel())

    system = LinearOperator((known.size,) * 2, covariance_times, dtype=float)
    solution, failed = cg(system, utility.ravel(), rtol=1e-6)
    if failed:
        raise StreetpanelError("The fit to people's scores did not converge. Give more images.")
    dual = solution.reshape(known.shape)
    slopes = np.einsum("iqm,iq->m", read, dual) * read_factor * sd[:, None]
    weights = seen.T @ dual @ together * (explained / size * sd) * seen_factor[:, None]
    if prior:
        turn = prior.directions @ along.T @ dual @ together * explained * stretch
        slopes, weights = slopes + prior.slopes * sd[:, None], weights + (prior.weights + turn) * sd
    level = dual.sum(0) * sd - (slopes * read_mean).sum(-1) - seen_mean @ weights
    return Linear(level, slopes, weights)


def _size(kernel: Floats) -> float:
    return max(float(np.diag(kernel).mean()), 1e-12)


def _standardised(values: Floats, known: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """Also the mean and the factor. Values that differ by rounding alone become zero."""
    count = np.maximum(known.sum(0), 1)
    mean = np.where(known, values, 0).sum(0) / count
    centred = np.where(known, values - mean, 0)
    factor = inverse_sd((centred**2).sum(0) / count)
    return centred * factor, mean, factor


def inverse_sd(variance: Floats) -> Floats:
    """Zero for values that differ by rounding alone, which must not be blown up into taste."""
    return np.where(variance > 1e-8, np.maximum(variance, 1e-8) ** -0.5, 0.0)


def _likeliest(
    kernel: Floats,
    read: Floats,
    utility: Floats,
    noise: Floats,
    known: np.ndarray,
    together: Floats,
    near_the_usual: bool,
) -> Floats:
    """The two variances. With one noise a question, the covariance is a Kronecker product."""
    from scipy import optimize

    weight = known / (noise + 0.5)
    weight = weight / np.maximum(weight.mean(0), 1e-12)
    even_noise = np.maximum((weight**2 * noise).mean(0) + weight.var(0), _LEAST_SHARE)
    by_question, turn = np.linalg.eigh(together / np.sqrt(np.outer(even_noise, even_noise)))
    turn = turn / np.sqrt(even_noise)[:, None]
    by_image, basis = np.linalg.eigh(kernel)
    centred = weight * (utility - (weight * utility).mean(0))
    columns = np.concatenate([centred[None], np.moveaxis(read * weight[..., None], -1, 0)])
    turned = (basis.T @ columns @ turn).reshape(len(columns), -1)
    y, x = turned[0], turned[1:]

    def loss(logs: Floats) -> float:
        explained, unexplained = np.exp(logs)
        variance = np.outer(explained * by_image.clip(0) + unexplained, by_question).ravel() + 1
        slopes = np.linalg.solve(x / variance @ x.T + np.eye(len(x)), x @ (y / variance))
        unusual = (logs - np.log(_USUAL_VARIANCES)) / _LOG_SD_OF_VARIANCES
        misfit = ((y - slopes @ x) ** 2 / variance + np.log(variance)).sum()
        return float(misfit + near_the_usual * unusual @ unusual)

    return np.asarray(np.exp(optimize.minimize(loss, [-1.5, -1.5], bounds=[(-7, 1)] * 2).x))
