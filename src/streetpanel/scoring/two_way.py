"""The variance of means whose answers share images and share people.

It is clustered both ways (Cameron, Gelbach and Miller 2011, "Robust inference with multiway
clustering"). Residuals are smaller than errors, and the correction for that makes it equal to
the analysis of variance where everyone judged every image. Matrices are means by means.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from streetpanel.scoring.arrays import Floats, Ints

# The correlation of one person's answers that is assumed in counting degrees of freedom.
_LENIENCY = 0.3
_LARGEST_DENSE = 1_000_000
_FEWEST_SHARED = 5
_TINY = 1e-9


@dataclass(frozen=True)
class TwoWay:
    by_person: Floats
    """From each answer with itself and with its person's other answers."""
    by_answer: Floats
    """The part of that from a person's answers on one image."""
    by_image: Floats
    """From different people's answers on one image."""
    finite: Floats
    """What the sum of `by_person` and `by_image` loses as the sets have only so many images."""
    noise: Floats
    """From people's disagreement on the same images. No variance is taken as less."""
    judged_share: Floats
    """By mean."""
    concentration: Floats
    """For people, answers and images: one over the degrees of freedom that they give."""

    def of(self, contrasts: Floats, *, finite: bool) -> tuple[Floats, Floats]:
        """The variance of each row's sum of means, and Satterthwaite's degrees of freedom."""
        person, answer, image, saved, noise = (
            np.maximum(quadratic(contrasts, each), 0)
            for each in (self.by_person, self.by_answer, self.by_image, self.finite, self.noise)
        )
        variance = np.maximum(person + image - finite * saved, noise)
        size = np.diag(self.by_person + np.maximum(self.by_image, 0))
        shares = contrasts**2 * np.maximum(size, _TINY * size.max() + 1e-300)
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        of_people, of_answers, of_images = (
            quadratic(shares, each).clip(_TINY, 1) for each in self.concentration
        )
        left = 1 - finite * shares @ self.judged_share
        image = np.minimum(left * image, variance)
        person = variance - image
        answer = left * np.minimum(answer, person)
        doubt = person**2 * of_people + (image + answer) ** 2 * of_images - answer**2 * of_answers
        known = doubt > 0
        return variance, np.divide(variance**2, doubt, out=1 / of_people, where=known)


def quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.asarray((rows @ matrix * rows).sum(axis=1))


def two_way(
    mean: Ints,
    image: Ints,
    person: Ints,
    share: Floats,
    weighted: Floats,
    residual: Floats,
    sizes: Ints,
    sets: Ints,
) -> TwoWay:
    """By answer: the mean that it is part of, its image, person, share of that mean and residual.

    `weighted` is the share with people's weights, which says on how few of them a mean rests.
    By mean: how many images it is about, judged or not, and a number for that set of images.
    """
    count = len(sizes)
    link = np.unique(image * (person.max() + 1) + person, return_inverse=True)[1]
    _, first, entry = np.unique(link * count + mean, return_index=True, return_inverse=True)
    # From here on, a person's answers on one image are one answer.
    share, weighted, part = (
        np.asarray(np.bincount(entry, each), float) for each in (share, weighted, share * residual)
    )
    mean, image, person, link = mean[first], image[first], person[first], link[first]

    clusters = (person, link, image)
    people, answers, images = (cross_products(each, mean, part, count) for each in clusters)
    people_h, answers_h, images_h = (cross_products(each, mean, share, count) for each in clusters)
    unlinked = 1 - (people_h + images_h - answers_h)
    total = np.where(unlinked > _TINY, people + images - answers, 0) / np.maximum(unlinked, _TINY)
    by_image = images - answers + total * (images_h - answers_h)

    judged, unit = np.unique(image * count + mean, return_inverse=True)
    of_unit, weight, sums = judged % count, np.bincount(unit, share), np.bincount(unit, part)
    pairs = weight**2 - np.bincount(unit, share**2)
    repeated = np.bincount(unit) > 1
    pairs = np.where(repeated, pairs, np.inf)
    # One answer can't tell its image from its person, and so earns no finite correction.
    agreed = (sums**2 - np.bincount(unit, part**2)) / pairs + repeated * np.diag(total)[of_unit]
    between = np.bincount(of_unit, weight * agreed, count)
    overlap = cross_products(judged // count, of_unit, np.ones(len(judged)), count)
    shared = np.where(
        overlap >= np.minimum(_FEWEST_SHARED, sizes),
        by_image / np.maximum(images_h - answers_h, 1e-300),
        np.sqrt(np.outer(between.clip(0), between.clip(0))),
    )
    np.fill_diagonal(shared, between)

    apart = (part - share * (sums / weight)[unit]) * (weight / np.sqrt(pairs))[unit]
    # Heavily weighted people pull the mean towards themselves, so their residuals are smaller yet.
    pull = cross_products(person, mean, weighted, count) - people_h
    return TwoWay(
        by_person=people + total * people_h + (total - shared * images_h) * pull,
        by_answer=answers + total * answers_h,
        by_image=by_image,
        finite=shared * (sets == sets[:, None]) / np.maximum(sizes, 1),
        noise=cross_products(person, mean, apart, count),
        judged_share=np.diag(overlap) / np.maximum(sizes, 1),
        concentration=np.array([_concentration(each, mean, weighted, count) for each in clusters]),
    )


def _concentration(cluster: Ints, mean: Ints, share: Floats, count: int) -> Floats:
    whole = np.unique(cluster * count + mean, return_inverse=True)[1]
    variance = share * (share + _LENIENCY * (np.bincount(whole, share)[whole] - share))
    squares = cross_products(cluster, mean, variance / np.bincount(mean, variance)[mean], count)
    kept = np.sqrt(np.maximum(1 - np.diag(squares), _TINY))  # each mean takes one degree
    return np.asarray(squares / np.outer(kept, kept))


def cross_products(cluster: Ints, column: Ints, values: Floats, count: int) -> Floats:
    """X'X, where X has the sum of the values for each cluster and column."""
    rows = int(cluster.max()) + 1
    if rows * count <= _LARGEST_DENSE:
        sums = np.bincount(cluster * count + column, values, rows * count).reshape(rows, count)
        return np.asarray(sums.T @ sums, float)
    from scipy.sparse import csr_array  # slow to import

    sparse = csr_array((values, (cluster, column)), (rows, count))
    return np.asarray((sparse.T @ sparse).toarray())
