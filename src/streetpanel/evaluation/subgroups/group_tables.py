"""The tables that go with the tests: a row for each group, and one for each pair of groups."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ratings
from streetpanel.core.estimate import Estimate, Row
from streetpanel.core.intervals import around, clustered_ratio
from streetpanel.core.responses import ALL, Responses
from streetpanel.evaluation.subgroups.cases import Case, GroupEffect, Settings, Test
from streetpanel.evaluation.subgroups.groupings import By
from streetpanel.evaluation.subgroups.level import Levels
from streetpanel.evaluation.subgroups.tables import adjusted, cases_of, with_limits
from streetpanel.evaluation.welch import games_howell
from streetpanel.scoring.choice_model import EQUAL
from streetpanel.scoring.rating_model import MOST_LABELS

SHARE = "share_"
"""Begins the name of a column that has the share of one answer."""

_KEY = ("country", "question", "by")
_PAIR = (*_KEY, "first", "second", "p", "fdr", "difference", "std_error", "df")
_OF_VOTED_PAIRS = ("first_images", "second_images")
_OF_RATED_PAIRS = (
    *("difference_low", "difference_high", *with_limits("standardised")),
    *("taste_p", "taste_fdr", *with_limits("taste_correlation"), "taste_reason"),
    *("scale_use_p", "scale_use_fdr", *with_limits("scale_use_difference")),
    *("taste_assumed", "scale_use_assumed"),
)
_OF_VOTED_GROUPS = ("votes", "tie_share", "images", "enough_images", "mean_score")
_OF_RATED_GROUPS = ("ratings", "images", *with_limits("mean_rating"), *with_limits("level"))
_COUNTS = ("people", "votes", "ratings", *_OF_VOTED_PAIRS)
_RANGES = 5
_MOST_GROUPS_FOR_TASTE = 10


def group_and_pair_tables(
    source: Responses, by: By = None, settings: Settings | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each has the columns of the kinds of answers that the source has."""
    of_groups: list[Row] = []
    of_pairs: list[Row] = []
    kinds = set()
    for key, case in cases_of(source, by, settings):
        kinds.add(case.rated)
        about = key.cells() | {"method": case.method, "assumed": case.tests[0] in case.assumed}
        about["test"] = case.tests[0]
        if case.rated:
            level, use = _means(case, "level"), _means(case, "scale_use")
            groups, pairs = _rated_groups(case, level), _rated_pairs(case, level, use, key.country)
        else:
            groups, pairs = _voted_groups(case), _voted_pairs(case)
        of_groups += (about | row for row in groups)
        of_pairs += (about | row for row in pairs)

    def of_kinds(voted: tuple[str, ...], rated: tuple[str, ...]) -> list[str]:
        return [name for kind in sorted(kinds) for name in (rated if kind else voted)]

    def table(rows: list[Row], *columns: str) -> pd.DataFrame:
        whole = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
        whole = whole.astype({name: "Int64" for name in _COUNTS if name in whole})
        return whole.assign(synthetic=source.synthetic is not None)

    shares = (name for row in of_groups for name in row if name.startswith(SHARE))
    own = of_kinds(_OF_VOTED_GROUPS, _OF_RATED_GROUPS)
    by_group = table(of_groups, *_KEY, "group", "people", *own, *shares, "method")
    own = of_kinds(_OF_VOTED_PAIRS, _OF_RATED_PAIRS)
    by_pair = table(of_pairs, *_PAIR, *own, "reason", "method", "assumed", "test")
    for prefix in ("", "taste_", "scale_use_") if True in kinds else ("",):
        by_pair[f"{prefix}fdr"] = adjusted(by_pair.assign(p=by_pair[f"{prefix}p"]))
    return by_group, by_pair.drop(columns="test")


def _voted_groups(case: Case) -> Iterator[Row]:
    for name, scores in case.scores.items():
        row = {
            "group": name,
            "images": len(scores),
            "enough_images": len(scores) >= case.settings.min_images,
            "mean_score": scores.mean() if len(scores) else math.nan,
        }
        if name in case.people:
            ties = case.answers_of(name).choice == EQUAL  # type: ignore[union-attr]
            row |= {"people": case.people[name], "votes": len(ties), "tie_share": ties.mean()}
        yield row


def _voted_pairs(case: Case) -> Iterator[Row]:
    """Games and Howell's tests, of the groups that have enough images."""
    if reason := case.obstacle("welch"):
        yield {"reason": reason}
        return
    names = case.eligible("welch")
    for pair in games_howell([case.scores[name] for name in names]):
        groups = {"first": names[pair.first], "second": names[pair.second]}
        images = {f"{side}_images": len(case.scores[name]) for side, name in groups.items()}
        yield vars(pair) | groups | images


def _means(case: Case, test: Test) -> GroupEffect:
    """Of the eligible groups, without the shuffles that their p would take."""
    if reason := case.obstacle(test):
        return GroupEffect(reason=reason)
    levels = case.habits(test, groups := case.eligible(test))
    assert isinstance(levels, Levels)
    if levels.reason:
        return GroupEffect(reason=levels.reason)
    return GroupEffect(groups=groups, means=levels.means(), sd=case.sd(groups))


def _rated_groups(case: Case, level: GroupEffect) -> Iterator[Row]:
    assert isinstance(case.answers, Ratings) and case.scale
    given, (low, high) = np.unique(case.answers.rating), case.scale
    labels = [f"{value:.6g}" for value in given]
    if len(given) > MOST_LABELS:
        ends = np.linspace(low, high, _RANGES + 1)
        given = ends[:-1]
        labels = [f"{first:.6g}_to_{last:.6g}" for first, last in zip(given, ends[1:], strict=True)]
    for name, people in case.people.items():
        own = case.answers_of(name)
        assert isinstance(own, Ratings)
        totals, sizes = (np.bincount(own.person, x).astype(float) for x in (own.rating, None))
        mean = clustered_ratio(totals, sizes)
        mean = mean.within(low, high) if mean else Estimate(float(own.rating.mean()))
        answer = np.searchsorted(given, own.rating, side="right") - 1
        shares = np.bincount(answer, minlength=len(given)) / len(own)
        row = {"group": name, "people": people, "ratings": len(own)}
        row |= {"images": len(np.unique(own.image)), **mean.columns("mean_rating")}
        if (means := level.means) and name in level.groups:
            at = level.groups.index(name)
            found = around(means.value[at], math.sqrt(means.variance[at]), means.df[at], people)
            row |= found.within(low, high).columns("level")
        yield row | {SHARE + label: share for label, share in zip(labels, shares, strict=True)}


def _rated_pairs(case: Case, level: GroupEffect, use: GroupEffect, country: str) -> Iterator[Row]:
    """Games and Howell's tests of level and of scale use, and each pair's own test of taste."""
    if not level.means:
        yield {"reason": level.reason}
        return
    of_use = use.means.games_howell() if use.means else None
    for at, pair in enumerate(level.means.games_howell()):
        both = level.groups[pair.first], level.groups[pair.second]
        difference = level.means.difference(pair.first, pair.second)
        row = vars(pair) | {"first": both[0], "second": both[1]} | difference.columns("difference")
        row |= level.standardised(difference).columns("standardised")
        if use.means and of_use:
            row |= use.means.difference(pair.first, pair.second).columns("scale_use_difference")
            row["scale_use_p"] = of_use[at].p
        taste = GroupEffect(
            reason=f"pairs are tested in the whole sample, of up to {_MOST_GROUPS_FOR_TASTE} groups"
        )
        if country == ALL and len(level.groups) <= _MOST_GROUPS_FOR_TASTE:
            taste = case.effect("taste", both)
        row |= {"taste_p": taste.p, **taste.correlation.columns("taste_correlation")}
        row["taste_reason"] = taste.reason or taste.correlation.reason
        yield row | {f"{test}_assumed": test in case.assumed for test in ("taste", "scale_use")}
