"""Image-level fidelity: how a rater's scores correlate with people's, by resampling images."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from streetpanel.core.answers import MIN_PHOTOS, Answers, scorer_columns
from streetpanel.core.estimate import ESTIMATE, Estimate, Row, exactly, tidy, too_few
from streetpanel.core.intervals import CONSTANT, around, fisher_interval, p_value
from streetpanel.core.responses import ALL
from streetpanel.evaluation.fidelity.alignment import Comparison
from streetpanel.evaluation.fidelity.matching import as_given
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.reliability import ceiling

CEILING, CITY, CHANCE = "the true scores", "the city alone", "chance"
NO_HALVES = "there are no votes or ratings, and no scores of women and men, to split"
POINTS = ("question", "rater", "role", "image", "city", "human", "score")
_RESAMPLES = 400
_MOST_RESAMPLED = 3000


@dataclass(frozen=True)
class ImageFidelity:
    """`figure` is "r" or "r_within_city". The question "All" is the mean over `questions`,
    which `covers` names.

    Where either side's votes leave groups of images unlinked, both are within those groups.
    """

    figures: pd.DataFrame
    """question, figure, rater, role, value, low, high, n, reason, questions, covers."""
    differences: pd.DataFrame
    """question, figure, rater, other, value, low, high, n, reason, p, questions: the rater's r
    less the other's, on the images and questions that both have."""
    scores: pd.DataFrame
    """question, rater, role, image, city, human, score: the points, for plots."""


@dataclass(frozen=True)
class _R:
    estimate: Estimate
    resampled: Floats = field(default_factory=lambda: np.zeros(1))
    """Of the data, and then of each resample. An exact figure has none."""


def image_fidelity(
    comparison: Comparison, others: Mapping[str, pd.DataFrame] | None = None
) -> ImageFidelity:
    """`others` are further contestants' `image, question, score` tables, with the humans' ids."""
    images, scorers = comparison.images, {**comparison.humans.scorers, **(others or {})}
    cities = comparison.humans.image_attribute("city")
    city, several_cities = cities.reindex(images), cities.nunique() > 1
    resamples = Resamples(len(images), comparison.random("images"))
    roles = {comparison.run_name: "run", CEILING: "ceiling", CITY: "baseline", CHANCE: "baseline"}
    found: dict[tuple[str, str], dict[str, _R]] = defaultdict(dict)
    gaps: dict[tuple[str, str, str], dict[str, _R]] = defaultdict(dict)
    points = []
    for question, answers in comparison.of_humans.items():
        everywhere, raters = answers.enough(), scorer_columns(scorers, question)
        rows = everywhere.index.get_indexer(images)
        people = _at(everywhere.to_numpy(float)[:, None], rows)
        columns = {name: _column(scores, images) for name, scores in raters.items()}
        if run := comparison.of_run.get(question):
            columns = {comparison.run_name: _column(run.enough(), images)} | columns
            people += 0 * columns[comparison.run_name]  # NaN where the run has no score
        in_order = np.argsort(rows)
        for name, column in columns.items():
            at = in_order[~np.isnan(people + column)[in_order, 0]]
            about = {"question": question, "rater": name, "role": roles.get(name, "scorer")}
            values = images[at], city.array[at], people[at, 0], column[at, 0]
            points.append(pd.DataFrame(about | dict(zip(POINTS[3:], values, strict=True))))
        if several_cities:
            columns[CITY] = _at(_other_images_of_the_city(everywhere, cities), rows)
        halves = [_at(half, rows) + 0 * people for half in comparison.halves(answers) or ()]
        for figure, group in _groups(comparison.linked(question), city).items():
            own = {n: c for n, c in columns.items() if figure == "r" or n != CITY}
            for name, column in own.items():
                found[figure, name][question] = _r(resamples, people, column, group, name == CITY)
            if CITY not in own:
                found[figure, CHANCE][question] = _R(exactly(0, int(np.isfinite(people).sum())))
            found[figure, CEILING][question] = _ceiling(resamples, halves, group)
            for pair in combinations(own, 2):
                shared = people + 0 * own[pair[0]] * own[pair[1]]
                first, second = (_r(resamples, shared, own[n], group, n == CITY) for n in pair)
                gaps[figure, *pair][question] = _gap(first, second)

    figures = [
        {"figure": figure, "rater": name, "role": roles.get(name, "scorer")} | row
        for (figure, name), by_question in found.items()
        for row, _ in _with_mean(by_question)
    ]
    differences = [
        {"figure": figure, "rater": name, "other": other}
        | row
        | {"p": p_value(gap, 0, gap.n - 1) if gap else None}
        for (figure, name, other), by_question in gaps.items()
        for row, gap in _with_mean(by_question)
    ]
    return ImageFidelity(
        tidy(figures, ("question", "figure", "rater", "role", *ESTIMATE, "questions", "covers")),
        tidy(differences, ("question", "figure", "rater", "other", *ESTIMATE, "p", "questions")),
        pd.concat(points, ignore_index=True) if points else tidy([], POINTS),
    )


def mean_correlations(comparison: Comparison, scores: Mapping[str, pd.DataFrame]) -> list[Row]:
    """Only the rows of `image_fidelity` that hold these contestants' means over the questions."""
    images = comparison.images
    city = comparison.humans.image_attribute("city").reindex(images)
    resamples = Resamples(len(images), comparison.random("images"))
    found: dict[tuple[str, str], dict[str, _R]] = defaultdict(dict)
    for question, answers in comparison.of_humans.items():
        people, raters = _column(answers.enough(), images), scorer_columns(scores, question)
        for figure, group in _groups(comparison.linked(question), city).items():
            for name, own in raters.items():
                found[figure, name][question] = _r(resamples, people, _column(own, images), group)
    return [
        {"figure": figure, "rater": name} | row
        for (figure, name), by_question in found.items()
        for row, _ in _with_mean(by_question)
        if row["question"] == ALL
    ]


def correlations_and_ceiling(
    comparison: Comparison, people: Answers, scores: Sequence[pd.Series]
) -> tuple[list[Estimate], Estimate]:
    """Of raters' `scores` with those of some of the humans. The ceiling is the first's."""
    images, theirs, linked = comparison.images, people.enough(), comparison.linked(people.question)
    resamples = Resamples(len(images), comparison.random("images"))
    raters = [_column(each, images) for each in scores]
    found = [_r(resamples, _column(theirs, images), rater, linked).estimate for rater in raters]
    if not found[0]:
        return found, found[0]
    split = as_given(people, theirs.index, comparison.random("halves", people.question)).halves
    halves = [_at(half, theirs.index.get_indexer(images)) + 0 * raters[0] for half in split or ()]
    return found, _ceiling(resamples, halves, linked).estimate


def _column(scores: pd.Series, images: pd.Index) -> Floats:
    return _at(scores.to_numpy(float)[:, None], scores.index.get_indexer(images))


def _groups(linked: Ints, cities: pd.Series) -> dict[str, Ints]:
    """By figure, each image's group. Scores that no vote links have no common level."""
    city = pd.factorize(cities)[0]
    in_city = pd.factorize(linked * len(city) + city)[0]
    return {"r": linked, "r_within_city": np.where(city < 0, -1, in_city)}


def _at(values: Floats, rows: Ints) -> Floats:
    """Rows of `values`, and NaN for a row of -1."""
    return np.vstack([values, np.full(values.shape[1], np.nan)])[rows]


def _other_images_of_the_city(scores: pd.Series, cities: pd.Series) -> Floats:
    """Their mean score. NaN for an image that has no city, or is alone in it."""
    city, own = pd.factorize(cities.reindex(scores.index))[0] + 1, scores.to_numpy(float)
    others = np.where(city > 0, np.bincount(city)[city] - 1, 0)
    return np.asarray((np.bincount(city, own)[city] - own) / positive(others))[:, None]


def _r(resamples: Resamples, x: Floats, y: Floats, group: Ints, floored: bool = False) -> _R:
    """After each group's mean is removed. An image of group -1 is left out."""
    if (group < 0).all():
        return _R(Estimate(reason="the images' cities are not known"))
    known = ~np.isnan(x + y) & (group >= 0)[:, None]
    used = known.any(axis=1)
    n, groups = int(used.sum()), max(1, len(np.unique(group[used])))
    # Each further group's mean uses up one image.
    if n - (groups - 1) < MIN_PHOTOS:
        return _R(Estimate(reason=too_few(n, MIN_PHOTOS + groups - 1)))

    def centred(values: Floats) -> Floats:
        values = np.where(known, values, np.nan)
        totals = np.bincount(group + 1, np.nansum(values, axis=1))
        means = totals / np.maximum(np.bincount(group + 1, known.sum(axis=1)), 1)
        return np.asarray(values - means[group + 1, None])

    r = resamples.correlation(centred(x), centred(y))
    if np.isnan(r[0]):
        return _R(Estimate(reason=CONSTANT))
    interval = fisher_interval(float(r[0]), n, groups)
    if floored:
        # Leaving an image out makes its city's mean run against it if cities do not differ.
        return _R(interval.through(lambda value: max(value, 0.0)), np.maximum(r, 0))
    return _R(interval, r)


def _ceiling(resamples: Resamples, halves: Sequence[Floats], group: Ints) -> _R:
    if not halves:
        return _R(Estimate(reason=NO_HALVES))
    r = _r(resamples, halves[0], halves[1], group)
    if r.estimate.value <= 0:
        return _R(Estimate(reason="the two halves of the humans do not agree on these images"))
    return _R(r.estimate.through(ceiling), ceiling(r.resampled))


def _gap(first: _R, second: _R) -> _R:
    if not (first.estimate and second.estimate):
        return second if first.estimate else first
    gap = first.resampled - second.resampled
    return _R(estimate(gap, first.estimate.n), gap)


def _with_mean(by_question: Mapping[str, _R]) -> Iterator[tuple[Row, Estimate]]:
    for question, r in by_question.items():
        count = 1 if r.estimate else 0
        yield {"question": question, "questions": count} | r.estimate.cells(), r.estimate
    measured = {question: r for question, r in by_question.items() if r.estimate}
    mean = next(iter((measured or by_question).values())).estimate
    if len(measured) > 1:
        resampled = np.mean([r.resampled for r in measured.values()], 0)
        n = max(r.estimate.n for r in measured.values())
        mean = estimate(resampled, n) if resampled[1:].size else exactly(0, n)
    about = {"question": ALL, "questions": len(measured), "covers": ", ".join(measured) or None}
    yield about | mean.cells(), mean


class Resamples:
    """One set of resamples, so that figures which share images can be added and subtracted."""

    def __init__(self, images: int, rng: np.random.Generator) -> None:
        # Sums of very many images are normal, so a sample of them shows how the sums vary.
        size = min(images, _MOST_RESAMPLED)
        self._sample = rng.permutation(images)[:size]
        cells = rng.integers(size, size=(_RESAMPLES, size)) + size * np.arange(_RESAMPLES)[:, None]
        counts = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
        self._surplus = np.vstack([np.zeros(size), (counts - 1) * math.sqrt(images / max(size, 1))])

    def sums(self, features: Floats) -> Floats:
        """(1 + resamples, features) from (images, features). Row 0 is of the data itself."""
        return np.asarray(features.sum(axis=0) + self._surplus @ features[self._sample])

    def moments(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Both variances and the covariance, from (images, draws) arrays with NaN for missing."""
        known = ~np.isnan(x + y)
        count = max(known.sum(), 1)
        x, y = (np.where(known, v - np.where(known, v, 0).sum() / count, 0) for v in (x, y))
        features = np.stack([v.sum(axis=1) for v in (known, x, y, x * x, y * y, x * y)], axis=1)
        n, *totals = self.sums(features).T
        mx, my, xx, yy, xy = totals / np.where(n > 0, n, np.nan)
        return xx - mx**2, yy - my**2, xy - mx * my

    def correlation(self, x: Floats, y: Floats) -> Floats:
        """NaN where a side does not vary."""
        xx, yy, xy = self.moments(x, y)
        return np.asarray(np.clip(xy / np.sqrt(positive(xx) * positive(yy)), -1, 1))

    def median(self, values: Floats) -> Floats:
        """Of (images, draws). Resampled medians are read off a fine grid around the real one."""
        known = ~np.isnan(values)
        reach = min(0.5, 3 / math.sqrt(len(values)))
        grid = np.quantile(values[known], np.linspace(0.5 - reach, 0.5 + reach, 65))
        below = np.stack([(values <= point).sum(axis=1) for point in grid], axis=1)
        short = self.sums(below - known.sum(axis=1)[:, None] / 2) < 0
        medians = grid[np.minimum(short.sum(axis=1), len(grid) - 1)]
        medians[0] = np.median(values[known])
        return np.asarray(medians)


def positive(values: Floats) -> Floats:
    return np.where(values > 1e-12, values, np.nan)


def estimate(
    resampled: Floats, images: int, other_error: float = 0.0, degrees: int | None = None
) -> Estimate:
    """From a figure for the data and then for each resample."""
    error = float(np.nanstd(resampled[1:])) * math.sqrt(images / (images - 1))
    return around(
        float(resampled[0]), math.hypot(error, other_error), degrees or images - 1, images
    )
