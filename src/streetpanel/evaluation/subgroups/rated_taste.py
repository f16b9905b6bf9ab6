"""Do groups rank the images differently, when they rate them?

Under the null, each group's mean ratings are a rising curve of one appeal. The curve takes up the
group's level, its spread, and its floor and ceiling. It is the residuals from those curves that
are shuffled (Freedman and Lane 1983), and the statistic is how far people of one group share them.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

from streetpanel.core.ballots import Ratings
from streetpanel.evaluation.subgroups.level import likeness
from streetpanel.evaluation.subgroups.opinions import Opinions, contrariness, scales
from streetpanel.evaluation.subgroups.shuffling import Members, group_sums, renumbered
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.mean_rating import means_by

FEWEST_IMAGES_FOR_CURVES = 8
"""With fewer, a floor or a ceiling cannot be fitted, so `crossover_p` must be small too."""
_IMAGES_A_TERM = 5
_MOST_TERMS = 6
# A group's noise is averaged with this many ratings' worth of everyone's.
_PRIOR_DF = 10


def rated_opinions(ratings: Ratings, group: Ints) -> Opinions:
    """Of those with a group: each rating, less the level of the group and that of the person."""
    ratings = ratings[group[ratings.person] >= 0]
    met, entry = np.unique(ratings.image * len(group) + ratings.person, return_inverse=True)
    image, unit = np.divmod(met, len(group))
    value, label = np.bincount(entry, ratings.rating) / np.bincount(entry), group[unit]
    if not len(value):
        return Opinions(unit, image, value)
    # Each group is centred on the images that it shares with others.
    cell = renumbered(image * (label.max() + 1) + label)
    shared = 1 - np.bincount(cell)[cell] / np.bincount(image)[image] + 1e-9
    value = value - means_by(label, value, shared)

    # A person's level is judged by their other ratings, and shrunk if those are few.
    others = Opinions(unit, image, value).of_others(prior=1)
    slope = np.maximum(means_by(label, value * others), 0) / (means_by(label, others**2) + 1e-300)
    residual = value - slope * others
    residual -= means_by(label, residual)
    alike, count = likeness(unit, residual), np.bincount(unit)[unit] - 1
    rest = np.bincount(unit, residual)[unit] - residual
    value -= alike * rest / (1 + (np.maximum(count, 1) - 1) * alike)
    return Opinions(unit, image, value - means_by(label, value, shared))


class Curves:
    """The null's fit to comparable opinions. `group` is by person, without gaps."""

    def __init__(self, opinions: Opinions, group: Ints) -> None:
        image, value, label = opinions.image, opinions.value, group[opinions.person]
        groups, images = int(group.max()) + 1, int(image.max()) + 1
        count, total = opinions.cells(label, groups, images)
        mean, others = total / np.maximum(count, 1), opinions.of_others()
        square = float(np.mean(value**2))
        sums = [np.bincount(label, x * others) for x in (value, others)]
        agreement, exposure = np.array(sums, float)
        scale = scales(agreement, exposure, square)

        within, df = np.bincount(label, (value - mean[label, image]) ** 2), (count - (count > 0))
        pooled = max(within.sum() / df.sum(), 1e-3 * square)
        noise = (within + _PRIOR_DF * pooled) / (df.sum(axis=1) + _PRIOR_DF)
        weight = count / noise[:, None]
        pull = weight * scale[:, None]
        precision = scale @ pull

        def appeal(means: Floats) -> Floats:
            return np.asarray((pull * means).sum(axis=0) / precision)

        self.basis = basis = _basis(appeal(mean), count.sum(axis=0))
        """Images by terms."""
        # Weighted least squares for the curves, with each image's appeal profiled out.
        pulls = (pull[:, None] * basis.T).reshape(-1, images)
        normal = -(pulls / precision) @ pulls.T
        blocks = normal.reshape(groups, basis.shape[1], groups, -1)
        blocks[range(groups), :, range(groups)] += (weight[:, None] * basis.T) @ basis
        left = (weight * (mean - np.outer(scale, appeal(mean)))) @ basis
        curves = np.linalg.lstsq(normal, left.ravel(), 1e-9)[0].reshape(groups, -1) @ basis.T
        fitted = curves + np.outer(scale, appeal(mean - curves))

        self.count, self.departure = count, mean - fitted
        """Groups by images."""
        self.residual = (value - fitted[label, image]) / np.sqrt(noise[label])
        self.direction = (scale / np.sqrt(noise))[label]
        """By opinion, as `residual` is: how far it moves with the image's appeal."""


def _basis(appeal: Floats, count: Floats) -> Floats:
    """Polynomials that are orthogonal over the ratings. More images allow a higher degree."""
    terms = min(2 + len(appeal) // _IMAGES_A_TERM, _MOST_TERMS, len(np.unique(appeal.round(12))))
    root = np.sqrt(count)[:, None]
    standard = (appeal - appeal.mean()) / (appeal.std() + 1e-300)
    return np.asarray(np.linalg.qr(root * standard[:, None] ** np.arange(terms))[0] / root)


def crossover_p(opinions: Opinions, group: Ints) -> float:
    """Of one group putting two images in one order and another group in the other.

    After Piantadosi and Gail (1993), with Bonferroni's correction. It needs no curve.
    """
    groups, images = int(group.max()) + 1, int(opinions.image.max()) + 1
    label, image = group[opinions.person], opinions.image
    count, total = opinions.cells(label, groups, images)
    mean = total / np.maximum(count, 1)
    residual, influence = opinions.value - mean[label, image], np.zeros((len(group), images))
    influence[opinions.person, image] = residual / np.maximum(count[label, image] - 1, 1)
    # One more person's noise, so that a unanimous group does not seem exact.
    prior = np.mean(residual**2) / np.maximum(count, 1) ** 2 + 1e-12
    falls = np.ones((images, images))
    for at in range(groups):
        covariance = influence[group == at].T @ influence[group == at] + np.diag(prior[at])
        variance = np.add.outer(np.diag(covariance), np.diag(covariance)) - 2 * covariance
        t = np.subtract.outer(mean[at], mean[at]) / np.sqrt(np.maximum(variance, 1e-12))
        falls = np.fmin(falls, stdtr(np.minimum.outer(count[at], count[at]) - 1, t))
    return min(1.0, float(np.maximum(falls, falls.T).min()) * math.comb(images, 2) * (groups - 1))


class SharedResiduals:
    """The statistic. People count from 0 without gaps."""

    def __init__(self, opinions: Opinions, group: Ints) -> None:
        person, image, value = opinions.person, opinions.image, opinions.value
        fit, others = Curves(opinions, group), opinions.of_others()
        residual, basis = fit.residual, fit.basis[image].T
        self.images, self._terms = fit.basis.shape
        self._sums = csr_array((residual.astype(np.float32), (image, person)))
        self._counts = csr_array((np.ones(len(value), np.float32), (image, person)))
        each = (
            np.ones(len(value)),
            fit.direction,
            residual**2,
            value**2,
            value * others,
            others**2,
        )
        terms = (*each, *(basis * residual), *(basis**2))
        self._by_person = np.array([np.bincount(person, x) for x in terms], np.float32)

    def __call__(self, members: Members) -> Floats:
        floats = members.astype(np.float32)
        flat, shape = floats.reshape(len(members), -1), (self.images, *members.shape[1:])
        total, count = ((each @ flat).reshape(shape) for each in (self._sums, self._counts))
        sums = group_sums(self._by_person, floats)
        opinions, direction, squares, value_squares, agreement, exposure = sums[:6]
        direction /= opinions
        explained = (total**2 / np.maximum(count, 1)).sum(axis=(0, 1), dtype=float)
        cells = np.count_nonzero(count, axis=(0, 1))
        within_df = np.maximum(opinions.sum(axis=0) - cells, 1)
        noise = np.maximum((squares.sum(axis=0) - explained) / within_df, 1e-3)

        # What appeal and curves would explain, which is nothing for the real groups.
        pull = np.einsum("igs,gs->is", total, direction)
        shared = (pull**2 / np.einsum("igs,gs->is", count, direction**2)).sum(axis=0)
        found, size = np.split(sums[6:], 2)
        common = (direction * found).sum(axis=1) ** 2 / (direction**2 * size).sum(axis=1)
        bent = ((found**2 / (size + 1e-12)).sum(axis=1) - common).sum(axis=0)
        df = np.maximum(cells - self.images - self._terms * (len(opinions) - 1), 1)
        ratio = np.maximum(explained - shared - bent, 0) / df / noise
        # The cube root makes a mean square nearly normal (Wilson and Hilferty 1931).
        interaction = 3 * (np.cbrt(ratio) - 1) / np.sqrt(2 / df + 2 / within_df)
        contrary = contrariness(agreement, exposure, value_squares / opinions, opinions)
        return np.asarray(np.maximum(interaction, contrary))
