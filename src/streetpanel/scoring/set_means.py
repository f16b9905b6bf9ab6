"""The mean of a set of images, from a panel's scores of all and people's answers on some.

This is prediction-powered inference (Angelopoulos et al. 2023, Science 382): people's mean, plus
what the panel says of how the judged images differ from their whole set. Each set has its own
correction, so a wrong panel costs precision only. It needs the judged images to be a random sample
of their set, and the people a random sample who were not matched to images.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from streetpanel.scoring.arrays import Flags, Floats, Ints
from streetpanel.scoring.power_tuning import tuned
from streetpanel.scoring.scores import ALPHA, Z_95
from streetpanel.scoring.two_way import TwoWay, cross_products, quadratic, two_way

MIN_JUDGED = 5
"""Images that a mean needs, unless they are its whole set and each has two people's answers."""
MIN_RATERS = 3
_STEPS = 8
# From before and after to their mean and their difference, and back.
_TO_CHANGE = np.array([[0.5, 0.5], [-1, 1]])
_FROM_CHANGE = np.linalg.inv(_TO_CHANGE)


class Intervals(NamedTuple):
    """Limits are NaN where there are too few judged images or people."""

    value: Floats
    low: Floats
    high: Floats
    """For the mean that very many people would give these very images."""
    area_low: Floats
    area_high: Floats
    """For the mean of an area, of whose streets the images are a random sample."""


@dataclass(frozen=True)
class SetMeans:
    """Arrays have a place for each set, or with groups for each `group * sets + set`."""

    value: Floats
    judged: Ints
    people: Ints
    enough: Flags
    """Whether it has an interval."""
    variance: TwoWay
    predicted_variance: Floats
    """What the panel's own mean adds, if the images are a sample of an area."""
    unanimous: Floats
    """The half-width that is left where all of a mean's answers are the same, and otherwise 0."""

    def intervals(self, contrasts: Floats | None = None) -> Intervals:
        """Of each mean, or of each row's weighted sum of them."""
        rows = np.eye(len(self.value)) if contrasts is None else np.atleast_2d(contrasts)
        used = rows != 0
        value = np.where(used @ np.isnan(self.value), np.nan, rows @ np.nan_to_num(self.value))
        reach = _reach(*self.variance.of(rows, finite=True))
        sampled, degrees = self.variance.of(rows, finite=False)
        whole = sampled + quadratic(rows, self.predicted_variance).clip(0)
        # The panel's mean rests on all the images, and so adds degrees of freedom.
        gained = np.divide(whole, sampled, out=np.ones(len(rows)), where=sampled > 0)
        area = np.maximum(_reach(whole, degrees * np.minimum(gained, 2) ** 2), reach)
        reach, area = np.hypot([reach, area], np.sqrt(rows**2 @ self.unanimous**2))
        reach[used @ ~self.enough] = np.nan
        area[used @ ~(self.enough & (self.judged >= MIN_JUDGED))] = np.nan
        return Intervals(value, value - reach, value + reach, value - area, value + area)

    def difference(self, first: int, second: int) -> Intervals:
        """The first mean less the second, in arrays of one."""
        own = np.eye(len(self.value))
        return self.intervals(own[first] - own[second])

    def growth(self, contrasts: Floats, reach: Floats) -> Floats:
        """How many times the people and answers would bring each interval to this half-width.

        The new people judge further images of the sets, while there are any.
        """
        variance, degrees = self.variance.of(contrasts, finite=True)
        saved = self.variance.of(contrasts, finite=False)[0] - variance
        times = np.ones(len(contrasts))
        with np.errstate(invalid="ignore", divide="ignore"):
            for _ in range(_STEPS):
                wanted = (reach / _reach(np.ones(1), (degrees + 1) * times.clip(1) - 1)) ** 2
                times = np.sqrt(times * (variance + saved) / (wanted + saved))
        return times


def set_means(
    image: Ints,
    person: Ints,
    value: Floats,
    sets: Ints,
    panel: Floats | None = None,
    *,
    weights: Floats | None = None,
    group: Ints | None = None,
    paired: bool = False,
    photo: Ints | None = None,
    span: float | None = None,
) -> SetMeans:
    """By answer: `image`, `person`, `value`, and perhaps its person's `weights` and `group`.

    By image, judged or not: `sets`, numbered from 0, and the `panel`'s score, on any scale, or NaN.
    With groups of people, `panel` may have a row for each. Without it, the means are people's.

    If `paired`, an "image" is a place, and groups 0 and 1 are its photos before and after. A place
    has answers in both or in neither. The change is `.difference(1, 0)`. `photo`, by answer, tells
    a place's several photos apart. `span` is the length of the scale, if the answers do not reach
    both its ends.

        means = set_means(image, person, rating, district, scores)
        means.intervals().low, means.difference(0, 1).high
    """
    group = np.zeros(len(image), np.int64) if group is None else group
    groups, images, count = int(group.max()) + 1, len(sets), int(sets.max()) + 1
    if panel is not None and panel.ndim > 1:
        groups = len(panel)
    means = groups * count
    mean_of_unit = (count * np.arange(groups)[:, None] + sets).ravel()
    unit = group * images + image
    mean, answers = mean_of_unit[unit], np.bincount(unit, minlength=groups * images)

    # Each image counts once, and so does each photo within a place.
    photo = unit if photo is None else photo
    share = 1 / (np.bincount(photo)[photo] * _distinct(unit, photo, len(answers))[unit])
    share /= np.bincount(mean, share)[mean]
    weighted = share * (1 if weights is None else weights)
    weighted /= np.bincount(mean, weighted)[mean]
    predicted, held_out = np.zeros((2, groups * images))
    if panel is not None:
        with np.errstate(invalid="ignore"):
            sums = (np.bincount(unit, each, len(answers)) for each in (weighted * value, weighted))
            measured = np.divide(*sums).reshape(groups, images)
        predicted, held_out = _predictions(measured, panel, sets, paired)
    people = _distinct(mean, person, means)
    apart = _from_other_raters(photo, person, value) * (1 - 1 / people[mean])

    def centred(given: Floats) -> tuple[Floats, Floats]:
        """The means, and each answer's residual. Weights act only on how raters differ."""
        plain = np.bincount(mean, share * given, means)
        own = given - plain[mean]
        gap, extra = np.where(np.isnan(apart), own, apart), weighted / share - 1
        shift = np.bincount(mean, share * extra * gap, means)
        return np.asarray(plain + shift, float), own - shift[mean] + extra * (gap - shift[mean])

    estimate, residual = centred(value - predicted[unit])[0], centred(value - held_out[unit])[1]

    sizes = np.bincount(mean_of_unit)
    judged = np.bincount(mean_of_unit[answers > 0], minlength=means)
    repeated = np.bincount(mean_of_unit, _distinct(unit, person, len(answers)) > 1)
    varies = np.bincount(mean, value != _last(mean, value, means)[mean], means) > 0
    # Wilson's limit for a share of 0, as answers that all agree still leave doubt.
    units = np.where(judged < sizes, np.minimum(judged, people), people)
    doubt = (np.ptp(value) if span is None else span) * Z_95**2 / (units + Z_95**2)
    return SetMeans(
        value=np.where(judged > 0, estimate, np.nan),
        judged=judged,
        people=people,
        enough=((judged >= MIN_JUDGED) | (repeated == sizes)) & (people >= MIN_RATERS),
        variance=two_way(
            mean, image, person, share, weighted, residual, sizes, np.arange(means) % count
        ),
        predicted_variance=cross_products(
            np.tile(np.arange(images), groups), mean_of_unit, predicted / sizes[mean_of_unit], means
        ),
        unanimous=np.where(varies, 0, doubt),
    )


def _predictions(
    measured: Floats, panel: Floats, sets: Ints, paired: bool
) -> tuple[Floats, Floats]:
    """As `tuned`, group after group. A panel may know streets well, and their change poorly."""
    panel = np.broadcast_to(panel, measured.shape)
    if paired:
        measured, panel = _TO_CHANGE @ measured, _TO_CHANGE @ panel
    both = np.stack([tuned(*each, sets) for each in zip(measured, panel, strict=True)], axis=1)
    predicted, held_out = _FROM_CHANGE @ both if paired else both
    return predicted.ravel(), held_out.ravel()


def _from_other_raters(photo: Ints, person: Ints, value: Floats) -> Floats:
    """Each answer less the mean of other people's on its photo, or NaN if there are none."""
    own = np.unique(photo * (person.max() + 1) + person, return_inverse=True)[1]
    total, count = (
        np.bincount(photo, each)[photo] - np.bincount(own, each)[own] for each in (value, None)
    )
    return np.asarray(value - total / np.where(count > 0, count, np.nan))


def _last(owner: Ints, value: Floats, count: int) -> Floats:
    last = np.zeros(count)
    last[owner] = value
    return last


def _distinct(owner: Ints, person: Ints, count: int) -> Ints:
    return np.bincount(np.unique(person * count + owner) % count, minlength=count)


def _reach(variance: Floats, degrees: Floats) -> Floats:
    return np.asarray(stdtrit(np.maximum(degrees, 1), 1 - ALPHA / 2) * np.sqrt(variance))
