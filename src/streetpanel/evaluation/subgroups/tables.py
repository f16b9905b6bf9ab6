"""One source's effects of groups: the long table, and the wide one of `subgroups`."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from streetpanel.core.estimate import Estimate, Row, false_discovery
from streetpanel.core.responses import ALL, Responses
from streetpanel.evaluation.subgroups.cases import ALL_TESTS, Case, GroupEffect, Settings, Test
from streetpanel.evaluation.subgroups.groupings import By, Key
from streetpanel.evaluation.subgroups.samples import Cases

_KEY = ["by", "country", "question"]


def adjusted(tests: pd.DataFrame) -> pd.Series:
    """The adjusted p of rows with `country, test, p`: the one rule for what makes a family.

    Each kind of test is corrected over all groupings and questions. The whole sample's tests are
    the main ones, and would drown among the countries', so they are corrected apart.
    """
    families = [tests["test"], tests["country"] == ALL]
    return tests["p"].astype(float).groupby(families).transform(false_discovery)


def effect_table(
    source: Responses, by: By = None, settings: Settings | None = None
) -> pd.DataFrame:
    """The long table: a row for each grouping, country, question and test."""
    rows = [
        about_test(key, test, case.method, case.assumed)
        | _found(case.effect(test, sized=not case.settings.quick), case.rated)
        | _about_groups(case)
        for key, case in cases_of(source, by, settings)
        for test in case.tests
    ]
    table = pd.DataFrame(rows)
    return table.assign(fdr=adjusted(table))


def about_test(key: Key, test: Test, method: str | None, assumed: Mapping[Test, str]) -> Row:
    return key.cells() | {
        "test": test,
        "assumed": test in assumed,
        "assumed_through": assumed.get(test),
        "method": method if test == "welch" else None,
    }


def subgroup_table(
    source: Responses, by: By = None, settings: Settings | None = None
) -> pd.DataFrame:
    """The long table with the tests of a grouping, country and question side by side.

    It has the columns of the kinds of answers that the source has.
    """
    long = effect_table(source, by, settings)
    cases = long.drop_duplicates(_KEY).set_index(_KEY, drop=False)
    tests = {
        test: rows.set_index(_KEY).reindex(cases.index)
        for test in ALL_TESTS
        if len(rows := long[long["test"] == test])
    }

    def of_each(column: str) -> dict[str, pd.Series]:
        return {f"{test}_{column}": rows[column] for test, rows in tests.items()}

    def of(test: Test, prefix: str, *columns: str) -> dict[str, pd.Series]:
        return {prefix + name: tests[test][name] for name in columns if test in tests}

    assumed_through = [
        _listed({test: cause for test, cause in zip(tests, causes, strict=True) if pd.notna(cause)})
        for causes in zip(*of_each("assumed_through").values(), strict=True)
    ]
    difference, taste = ("contrast", *with_limits("difference")), tests["taste"]
    columns = {
        **cases[["country", "question"]],
        **of_each("p"),
        "by": cases["by"],
        **of_each("fdr"),
        **of("welch", "score_", *difference),
        **of("level", "level_", *difference, *with_limits("standardised")),
        **of("taste", "taste_", *with_limits("gap"), *with_limits("correlation")),
        **of("tie_rate", "tie_rate_", *difference),
        **of("scale_use", "scale_use_", *difference),
        **cases[["people_per_group", "images_per_group"]],
        **of("welch", "", "groups_of_few"),
        **of_each("reason"),
        "taste_correlation_reason": taste["reason"].fillna(taste["correlation_reason"]),
        **of("welch", "", "method", "scores_from"),
        "within_country": cases["within_country"],
        **{name: marks.eq(True) for name, marks in of_each("assumed").items()},
        "assumed_through": assumed_through,
        "synthetic": source.synthetic is not None,
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def with_limits(name: str) -> tuple[str, ...]:
    return tuple(Estimate().columns(name))


def cases_of(source: Responses, by: By, settings: Settings | None) -> Iterator[tuple[Key, Case]]:
    cases = Cases(source, settings or Settings())
    keys = cases.keys(cases.chosen(by))
    return ((key, cases[key]) for key in keys if key.country == ALL or not cases.settings.quick)


def _found(effect: GroupEffect, rated: bool) -> Row:
    contrast, difference = effect.contrast()
    return {
        "reason": effect.reason,
        "groups": "; ".join(effect.groups) or None,
        "p": effect.p,
        "fdr": math.nan,
        **effect.gap.columns("gap"),
        "contrast": contrast,
        **difference.columns("difference"),
        **(effect.standardised(difference).columns("standardised") if rated else {}),
        **effect.correlation.columns("correlation"),
        "correlation_reason": effect.correlation.reason,
    }


def _about_groups(case: Case) -> Row:
    return {
        "people_per_group": _listed(case.people),
        "images_per_group": _listed({name: len(own) for name, own in case.scores.items()}),
        "groups_of_few": "; ".join(sorted(case.of_few)) or None,
        "scores_from": "published table"
        if case.published
        else "ratings"
        if case.rated
        else "votes",
        "within_country": case.strata is not None,
    }


def _listed(values: Mapping[str, object]) -> str | None:
    return "; ".join(f"{name}: {value}" for name, value in values.items()) or None
