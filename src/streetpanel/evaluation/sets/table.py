"""One question's means of sets and their differences, with the panel and from people alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers
from streetpanel.core.estimate import too_few
from streetpanel.core.responses import Scale
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.sets.division import (
    MOST_MEANS,
    Division,
    before_then_after,
    too_many,
)
from streetpanel.evaluation.sets.panel import panel_scores, unlike_their_set
from streetpanel.evaluation.sets.sample import Sample, samples
from streetpanel.evaluation.sets.showings import (
    WIN,
    fixed_pairs,
    head_to_head,
    require_random_pairs,
    showings,
)
from streetpanel.messages import warn
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.methods import MEAN
from streetpanel.scoring.set_means import MIN_JUDGED, MIN_RATERS, Intervals, SetMeans

COLUMNS = (
    *("question", "by", "set", "versus", "score", "low", "high", "area_low", "area_high"),
    *("people_score", "people_low", "people_high", "photos", "judged", "answers", "people"),
    *("answers_saved", "method", "interval", "synthetic"),
)
WITH_PANEL, ALONE = "prediction-powered", "people alone"
WIN_RATE, HEAD_TO_HEAD = "win-rate", "head-to-head"
_SYNTHETIC = "none: synthetic answers"
_MOST_FOR_PAIRWISE = 100


@dataclass(frozen=True)
class _Asked:
    answers: Answers
    division: Division
    pairwise: bool
    method: str

    @property
    def scale(self) -> Scale | None:
        if self.answers.basis == "ratings":
            return self.answers.source.scale(self.answers.question)
        return Scale(0.0, WIN) if self.answers.ballots else None

    def fitted(self, sample: Sample, with_panel: bool, clusters: Ints | None = None) -> SetMeans:
        scale = self.scale
        return sample.fitted(with_panel, scale and scale.high - scale.low, clusters)


def sets_table(
    answers: Answers,
    division: Division,
    prior: Predictors | None = None,
    *,
    pairwise: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each mean, then for each difference."""
    rows = showings(answers, division)
    if rows.empty:
        warn(f"{answers.question} is left out: none of its answers has a {division.by}.")
        return pd.DataFrame(columns=COLUMNS)
    if (means := len(rows["group"].cat.categories) * division.sets.nunique()) > MOST_MEANS:
        raise too_many(division.by, means)
    method = WIN_RATE if answers.ballots else MEAN
    if head_to_head(rows, division):
        method = HEAD_TO_HEAD
    elif answers.ballots:
        require_random_pairs(answers, rows, division)
    panel = None
    if prior is not None:
        panel = panel_scores(prior, rows, division, seed)
        if unlike := unlike_their_set(panel, rows, division.sets):
            warn(
                f"{answers.question}: by the panel's scores, the judged photos of "
                f"{some_of(unlike)} are unlike the others there. The intervals hold only if the "
                "photos that people judged were drawn at random from their set."
            )
    asked = _Asked(answers, division, pairwise, method)
    parts = [_rows(asked, sample) for sample in samples(rows, division, panel, answers.question)]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)
    table = table.assign(question=answers.question, by=division.by, method=method)
    if answers.basis == "published":
        table["people"] = np.nan
    if answers.source.synthetic:
        limits = [name for name in table if name.endswith(("low", "high")) or "people_" in name]
        table[[*limits, "answers_saved"]] = np.nan
        table["interval"] = _SYNTHETIC
    return table.reindex(columns=COLUMNS)


def _rows(asked: _Asked, sample: Sample) -> pd.DataFrame:
    alone = asked.fitted(sample, with_panel=False)
    count = len(sample.names)
    first, second = np.array([*((at, -1) for at in range(count)), *_compared(asked, sample)]).T
    means, offset = np.eye(count), 0.0
    if asked.method == WIN_RATE:
        means, offset = _against_any_photo(sample, alone), WIN / 2
    is_mean = second < 0
    contrasts = means[first] - means[second] * ~is_mean[:, None]
    least, most = asked.scale or (-np.inf, np.inf)
    ends = np.where(is_mean, least, least - most), np.where(is_mean, most, most - least)

    def intervals(fit: SetMeans, with_panel: bool) -> Intervals:
        found = fit.intervals(contrasts)
        reach, area = found.high - found.value, found.area_high - found.value
        if asked.method == WIN_RATE and (pair := fixed_pairs(sample.rows)) is not None:
            # Luck in a photo's few opponents does not average out over people.
            other = asked.fitted(sample, with_panel, pair).intervals(contrasts)
            reach = np.maximum(reach, other.high - other.value)
            area = np.maximum(area, other.area_high - other.value)
        if sample.has_gaps:
            reach = area
        value = found.value + offset * is_mean
        reach, area = (np.where(each > 1e-12, each, np.nan) for each in (reach, area))
        return Intervals(value, value - reach, value + reach, value - area, value + area)

    people = best = intervals(alone, False)
    saved = np.full(len(first), np.nan)
    counts = sample.counts(first, second)
    if sample.panel is not None:
        best = intervals(asked.fitted(sample, with_panel=True), True)
        plain = alone.intervals(contrasts)
        narrowing = (best.high - best.low) / (people.high - people.low)
        times = alone.growth(contrasts, (plain.high - plain.value) * narrowing)
        saved = np.round(counts["answers"] * np.maximum(times - 1, 0))
    kinds = np.where((best.low == people.low) & (best.high == people.high), ALONE, WITH_PANEL)
    figures = dict(zip(COLUMNS[4:12], np.clip([*best, *people[:3]], *ends), strict=True))
    return pd.DataFrame(
        {
            "set": [sample.names[at] for at in first],
            "versus": pd.array([None if at < 0 else sample.names[at] for at in second], "str"),
            **figures,
            **counts,
            "answers_saved": saved,
            "interval": [
                f"none: {_reason(alone, pair, sample)}" if np.isnan(low) else str(kind)
                for low, kind, *pair in zip(best.low, kinds, first, second, strict=True)
            ],
        }
    )


def _compared(asked: _Asked, sample: Sample) -> Iterator[tuple[int, int]]:
    """The means whose difference is given: the first less the second."""
    count = len(sample.names)
    if sample.paired:
        yield from ((count // 2 + at, at) for at in range(count // 2))
    elif before_then_after(sample.names):
        yield 1, 0
    elif asked.pairwise and count > _MOST_FOR_PAIRWISE:
        raise StreetpanelError(
            f"--pairwise compares at most {_MOST_FOR_PAIRWISE} sets, and {asked.division.by} has "
            f"{count:,}. Choose some with --keep, or leave it out."
        )
    elif asked.pairwise or count == 2:
        yield from combinations(range(count), 2)


def _against_any_photo(sample: Sample, fit: SetMeans) -> Floats:
    """Each win rate less that of the whole study, of which the judged opponents are a sample."""
    if len(set(sample.family)) == len(sample.names):
        raise StreetpanelError(
            "In votes on pairs, all the photos together win half of the time, whoever votes. Give "
            "--by a column of --images with two sets or more. To compare groups of people, use "
            "`subgroups`, or nest them with that column."
        )
    sizes = (sample.family == sample.family[:, None]) * sample.photos * fit.enough
    # A set that is the only one with enough votes has nothing to be set against.
    lone = np.count_nonzero(sizes, axis=1) < 2
    sizes[lone] = ((sample.family == sample.family[:, None]) * sample.photos)[lone]
    return np.asarray(np.eye(len(sizes)) - sizes / sizes.sum(axis=1, keepdims=True))


def _reason(fit: SetMeans, means: list[int], sample: Sample) -> str:
    own = [at for at in means if at >= 0]
    has_all = (fit.variance.judged_share == 1) & (not sample.has_gaps)
    few = [at for at in own if fit.judged[at] < MIN_JUDGED and not (has_all & fit.enough)[at]]
    people = fit.people[own].min()
    if people < MIN_RATERS and has_all[few].all():
        return too_few(people, MIN_RATERS, "people")
    if few:
        what = "judged places" if sample.paired else "judged photos"
        return too_few(fit.judged[few].min(), MIN_JUDGED, what)
    return "the answers do not vary" if fit.enough.all() else "the other sets have too few answers"
