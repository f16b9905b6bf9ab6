"""How far groups' tastes are apart, without the noise in their scores."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from streetpanel.core.estimate import Estimate
from streetpanel.evaluation.subgroups.opinions import Opinions
from streetpanel.evaluation.subgroups.shuffling import renumbered
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.scores import ALPHA

_FOLDS = 30
_CELLS_AT_ONCE = 1_000_000


class TasteSize(NamedTuple):
    gap: Estimate
    """The root mean square difference between two groups in an image's share of decided votes,
    or in its mean rating beyond their difference in level."""
    correlation: Estimate
    """Of two groups' true scores."""


def taste_size(
    opinions: Opinions,
    group: Ints,
    seed: int = 0,
    owner: Ints | None = None,
    span: float | None = None,
) -> TasteSize:
    """Where the test is defined. `owner` is as in `shuffle_test`, and `span` of a rating scale.

    The intervals are from a jackknife over folds of people. A bootstrap would not do: a person
    who is drawn twice agrees with themself, which looks like signal.
    """
    opinions = opinions.comparable(group)
    units, row = np.unique(opinions.person, return_inverse=True)
    labels = renumbered(group[units])
    whose = units if owner is None else owner[units]
    people, first_unit, person = np.unique(whose, return_index=True, return_inverse=True)
    groups, images, folds = labels.max() + 1, opinions.image.max() + 1, min(_FOLDS, len(people))
    order = np.lexsort((np.random.default_rng(seed).random(len(people)), labels[first_unit]))
    fold, label = (np.argsort(order) % folds)[person[row]], labels[row]

    count, total = opinions.cells(label, groups, images)
    squares = np.bincount(fold * groups + label, opinions.value**2, folds * groups)
    squares = squares.reshape(folds, groups)
    moments = [_moments(count[None], total[None], squares.sum(axis=0)[None])]
    step = max(_CELLS_AT_ONCE // count.size, 1)
    for first in range(0, folds, step):
        size, out = min(step, folds - first), (first <= fold) & (fold < first + step)
        cells = opinions.where(out).cells(
            (fold[out] - first) * groups + label[out], size * groups, images
        )
        lost_count, lost_total = (each.reshape(size, groups, images) for each in cells)
        rest = squares.sum(axis=0) - squares[first : first + size]
        moments.append(_moments(count - lost_count, total - lost_total, rest))
    cross, spread, own, whole = (np.concatenate(each) for each in zip(*moments, strict=True))
    if len(people) < len(units):
        echo = np.bincount(fold, _echoes(opinions, person[row], label, count, total), folds)
        cross -= (echo.sum() - np.append(0, echo)) / whole

    t = stdtrit(folds - 1, 1 - ALPHA / 2)
    # Opinions from votes run from -1 to 1, and shares from 0 to 1.
    square = (spread - cross) * (2 if span else 0.5)
    reach = t * math.sqrt(_covariance(square, square))
    # Centred on 0 at the least: an estimate far below it does not prove a gap of exactly 0.
    gap, low, high = (math.sqrt(max(max(square[0], 0) + by, 0)) for by in (0, -reach, reach))
    if groups == 2:
        spread = np.sqrt(own.prod(axis=1)) if own.min() > 0 else np.zeros_like(spread)
    return TasteSize(
        Estimate(gap, low, high, len(people)).within(0, span or 1),
        _correlation(cross, spread, t, len(people)),
    )


def _echoes(opinions: Opinions, person: Ints, label: Ints, count: Floats, total: Floats) -> Floats:
    """By opinion: what it adds to the groups' products because one person spoke for both."""
    image, peers = opinions.image, count[label, opinions.image]
    own = (opinions.value - total[label, image] / peers) * np.sqrt(peers / np.maximum(peers - 1, 1))
    met = renumbered(image * (person.max() + 1) + person)
    return np.asarray(own * (np.bincount(met, own)[met] - own) / count.sum(axis=0)[image])


def _moments(count: Floats, total: Floats, squares: Floats) -> tuple[Floats, ...]:
    """The mean product of two groups' true scores, the mean square, each group's, and the weight.

    Arrays are samples by groups by images. Two groups weigh in on an image with the product of
    their counts over its whole count, as in an analysis of variance.
    """
    size, seen, square = count.sum(axis=2), np.count_nonzero(count, axis=2), total**2
    explained = np.einsum("sgi,sgi->sg", square, 1 / np.maximum(count, 1))
    within, df = squares - explained, size - seen
    pooled = within.sum(axis=1, keepdims=True) / np.maximum(df.sum(axis=1, keepdims=True), 1)
    noise = (within + pooled) / (df + 1)
    per_opinion = 1 / np.maximum(count.sum(axis=1), 1)

    def shared_out(values: Floats) -> Floats:
        return np.asarray(values @ per_opinion[:, :, None])[:, :, 0]

    weight, with_itself = size - shared_out(count**2), shared_out(square)
    own = explained - with_itself - noise * (seen - shared_out(count))
    products = (total.sum(axis=1) ** 2 * per_opinion).sum(axis=1) - with_itself.sum(axis=1)
    whole = np.maximum(weight.sum(axis=1), 1e-9)
    return products / whole, own.sum(axis=1) / whole, own / np.maximum(weight, 1e-9), whole


def _covariance(x: Floats, y: Floats) -> float:
    """By the jackknife. The first value is the whole sample's, and each other lacks a fold."""
    return float((len(x) - 2) * np.mean((x[1:] - x[1:].mean()) * (y[1:] - y[1:].mean())))


def _correlation(cross: Floats, spread: Floats, t: float, people: int) -> Estimate:
    """With Fieller's interval for a ratio, which is unbounded if the divisor may be zero."""
    a = spread[0] ** 2 - t**2 * _covariance(spread, spread)
    if spread[0] <= 0 or a <= 0:
        return Estimate(reason="the groups' scores cannot be told from noise")
    b = cross[0] * spread[0] - t**2 * _covariance(cross, spread)
    c = cross[0] ** 2 - t**2 * _covariance(cross, cross)
    reach = math.sqrt(max(b**2 - a * c, 0))
    return Estimate(cross[0] / spread[0], (b - reach) / a, (b + reach) / a, people).within(-1, 1)
