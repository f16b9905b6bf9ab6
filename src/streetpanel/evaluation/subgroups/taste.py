"""Do groups prefer different images? This has the statistic for votes.

Under the null, a group's mean opinion of an image is the image's appeal times a scale of the
group's own. The statistic sets the departures from that against the disagreement between people
of one group, like the F ratio of an interaction. So ties, which change a group's number of
opinions and their consistency, move neither its centre nor its spread.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from streetpanel.core.ballots import Ratings
from streetpanel.evaluation.subgroups.opinions import Opinions, contrariness, scales
from streetpanel.evaluation.subgroups.rated_taste import (
    FEWEST_IMAGES_FOR_CURVES,
    Curves,
    SharedResiduals,
    crossover_p,
    rated_opinions,
)
from streetpanel.evaluation.subgroups.shuffling import (
    Members,
    group_sums,
    renumbered,
    shuffle_test,
)
from streetpanel.evaluation.welch import Significance
from streetpanel.scoring.arrays import Floats, Ints

_FEWEST_OVERLAPS = 3
_FEWEST_IMAGES_FOR_BENDS = 10


def taste_test(
    *arrays: Any, strata: Ints | None = None, shuffles: int = 1000, seed: int = 0, **named: Any
) -> Significance:
    """Takes `person, left, right, choice, group` for votes, or `Ratings, group`.

    The first four are by vote; `group` (-1 for none) and `strata` are by person.
    """
    rated = bool(arrays) and isinstance(arrays[0], Ratings)
    opinions, group = (_of_ratings if rated else _of_votes)(*arrays, **named)
    return shuffled_opinions(opinions, group, strata, shuffles, seed, rated=rated)


def _of_votes(
    person: Ints, left: Ints, right: Ints, choice: Ints, group: Ints
) -> tuple[Opinions, Ints]:
    return Opinions.of(person, left, right, choice), group


def _of_ratings(ratings: Ratings, group: Ints) -> tuple[Opinions, Ints]:
    return rated_opinions(ratings, group), group


def shuffled_opinions(
    opinions: Opinions,
    group: Ints,
    strata: Ints | None,
    shuffles: int,
    seed: int,
    *,
    owner: Ints | None = None,
    rated: bool = False,
) -> Significance:
    """`owner` is as in `shuffle_test`."""
    opinions = opinions.comparable(group)
    if reason := _obstacle(opinions, group, "" if rated else ", ties aside"):
        return Significance(reason=reason)
    # People who always tie keep their label: shuffling them would only move empty rows.
    people, row = np.unique(opinions.person, return_inverse=True)
    opinions, labels = Opinions(row, opinions.image, opinions.value), renumbered(group[people])
    statistic = SharedResiduals(opinions, labels) if rated else _Interaction(opinions)
    found = shuffle_test(
        statistic,
        labels,
        np.zeros_like(people) if strata is None else renumbered(strata[people]),
        shuffles=shuffles,
        seed=seed,
        rows=statistic.images,
        owner=None if owner is None else owner[people],
    )
    if rated and not found.reason and statistic.images < FEWEST_IMAGES_FOR_CURVES:
        return Significance(found.statistic, max(found.p, crossover_p(opinions, labels)))
    return found


def departures(
    opinions: Opinions, group: Ints, groups: int, images: int, *, rated: bool = False
) -> tuple[Floats, Floats]:
    """Groups by images: the count of opinions, and their mean less what one taste would give."""
    opinions = opinions.where(group[opinions.person] >= 0)
    if rated:
        shared = opinions.comparable(group)
        present = np.unique(group[shared.person])
        fit = Curves(shared, np.searchsorted(present, group).clip(max=len(present) - 1))
        found = np.zeros((2, groups, images))
        kept = np.flatnonzero(np.bincount(opinions.image) > 1)
        found[:, present[:, None], kept] = fit.count, fit.departure
        return found[0], found[1]
    label, others = group[opinions.person], opinions.of_others()
    sums = [np.bincount(label, x * others, groups) for x in (opinions.value, others)]
    agreement, exposure = np.array(sums, float)
    scale = scales(agreement, exposure, float(np.mean(opinions.value**2)))
    count, total = opinions.cells(label, groups, images)
    appeal = scale @ total / np.maximum(scale**2 @ count, 1e-9)
    return count, total / np.maximum(count, 1) - np.outer(scale, appeal)


def _obstacle(opinions: Opinions, group: Ints, aside: str) -> str | None:
    images = len(np.unique(opinions.image))
    cells = len(np.unique(group[opinions.person] * images + opinions.image))
    if cells - images < _FEWEST_OVERLAPS:
        return f"too few images were judged by more than one group{aside}"
    if len(opinions.image) - cells < _FEWEST_OVERLAPS:
        return f"too few images were judged by two people of one group{aside}"
    if np.abs(opinions.value).max() < 1e-9:
        return "nobody prefers any image"
    return None


def _bends(appeal: Floats, count: Ints) -> Floats:
    """The square and cube of the images' appeal, orthogonal to it and to each other."""
    if len(appeal) < _FEWEST_IMAGES_FOR_BENDS:
        return np.zeros((0, len(appeal)))
    root = np.sqrt(count)[:, None]
    basis = np.linalg.qr(root * appeal[:, None] ** [0, 1, 2, 3])[0]
    return np.asarray(basis / root).T[2:]


class _Interaction:
    def __init__(self, opinions: Opinions) -> None:
        person, image, value = opinions.person, opinions.image, opinions.value
        count, others = np.bincount(image), opinions.of_others()
        self.images = len(count)
        self._sums = csr_array((value.astype(np.float32), (image, person)))
        ones = np.ones(len(value), np.min_scalar_type(count.max()))  # small integers add fastest
        self._counts = csr_array((ones, (image, person)))
        each = (np.ones(len(value)), value**2, value * others, others**2, 1 / count[image])
        appeal = np.bincount(image, value) / count
        bends = _bends(appeal, count)[:, image]
        terms = np.concatenate([bends * value, bends * appeal[image], bends**2])
        self._by_person = np.array([np.bincount(person, x) for x in (*each, *terms)], np.float32)

        square = float(np.mean(value**2))
        noise = (value @ value - count @ appeal**2) / (len(value) - self.images)
        self._noise = max(float(noise), 0.01 * square)
        # Groups can differ in noise only as far as the images explain their votes at all.
        self._prior_df = 2 / (0.3 * max(square / self._noise - 1, 0.03)) ** 2 + 2

    def __call__(self, members: Members) -> Floats:
        flat, shape = members.reshape(len(members), -1), (self.images, *members.shape[1:])
        floats = flat.astype(np.float32)
        total = (self._sums @ floats).reshape(shape)
        count = (self._counts @ flat.view(np.uint8)).astype(np.float32).reshape(shape)
        sums = group_sums(self._by_person, floats.reshape(members.shape))
        opinions, squares, agreement, exposure, leverage = sums[:5]
        inverse = count + np.float32(1e-30)  # an empty cell has a total of 0, and so adds nothing
        np.divide(np.float32(1), inverse, out=inverse)
        cells = np.rint(np.einsum("igs,igs->gs", count, inverse))
        explained = np.einsum("igs,igs->gs", total, np.multiply(total, inverse, out=inverse))
        within_df, within = opinions - cells, np.maximum(squares - explained, 0)
        all_within_df = np.maximum(within_df.sum(axis=0), 1)

        scale, square = scales(agreement, exposure, self._noise), squares / opinions
        signal = (within_df * square - within).sum(axis=0)
        signal /= np.maximum((within_df * scale**2).sum(axis=0), 1e-9)
        expected = np.maximum(square - signal * scale**2, 0.1 * self._noise)
        noise = (within + self._prior_df * expected) / (within_df + self._prior_df)
        noise = np.maximum(noise, 0.01 * self._noise)

        pull = np.einsum("igs,gs->is", total, (scale / noise).astype(np.float32))
        weight = np.einsum("igs,gs->is", count, (scale**2 / noise).astype(np.float32))
        shared = np.einsum("is,is->s", pull, pull / weight)
        bent, bend_df = _bent(sums[5:], scale, noise)
        df = np.maximum(cells.sum(axis=0) - self.images - bend_df, 1)
        ratio = np.maximum((explained / noise).sum(axis=0) - shared - bent, 0) / df

        # The ratio's variance has a part from each group's own estimate of its noise.
        share, trust = (cells - leverage) / df, 1 / (within_df + self._prior_df)
        pooled = (share * self._prior_df * trust).sum(axis=0) / all_within_df
        variance = 2 / df + 2 * (within_df * (share * trust + pooled) ** 2).sum(axis=0)
        # The cube root makes a mean square nearly normal (Wilson and Hilferty 1931).
        interaction = 3 * (np.cbrt(ratio) - 1) / np.sqrt(variance)
        contrary = contrariness(agreement, exposure, square, opinions)
        return np.asarray(np.maximum(interaction, contrary))


def _bent(sums: Floats, scale: Floats, noise: Floats) -> tuple[Floats, int]:
    """The sum of squares that a curve for each group explains, and its degrees of freedom.

    Shares of wins level off at the ends, and sooner in a group that votes more consistently.
    """
    found, common, size = np.split(sums, 3)
    excess, weight = (found - scale * common) / noise, size / noise + 1e-12
    shared = (scale * excess).sum(axis=1) ** 2 / (scale**2 * weight).sum(axis=1)
    squares = (excess**2 / weight).sum(axis=1) - shared
    return squares.sum(axis=0), len(found) * (len(scale) - 1)
