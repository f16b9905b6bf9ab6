"""Sentences on the groups of people who rated: which differ, and how the run follows each."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from streetpanel.core.responses import ALL
from streetpanel.evaluation.evidence import Evidence, where
from streetpanel.report.evaluation.words import answers_word, grouping, listed, reference_word
from streetpanel.report.rendering import decimal
from streetpanel.scoring.scores import ALPHA

_MOST_TOLD = 2


def rated_cases(evidence: Evidence) -> list[pd.DataFrame]:
    """The whole sample's tests of each grouping and rated question, the strongest first.

    `p` and `fdr` are the reference's own.
    """
    if evidence.no_subgroups:
        return []
    table = evidence.tables.effects.rename(columns={"human_p": "p", "human_fdr": "fdr"})
    table = where(table, country=ALL).sort_values("p", kind="stable")
    cases = (rows for _, rows in table.groupby(["by", "question"], sort=False))
    return [rows for rows in cases if "level" in rows["test"].tolist() and rows["p"].count()]


def rows_of(table: pd.DataFrame, source: str, tests: pd.DataFrame) -> pd.DataFrame:
    """Those of one side, in the case of these tests."""
    return where(table, source=source, **tests[["by", "country", "question"]].iloc[0])


def differences(evidence: Evidence) -> Iterator[str]:
    differing = [tests for tests in rated_cases(evidence) if (tests["fdr"] < ALPHA).any()]
    for tests in differing[:_MOST_TOLD]:
        found, case = set(tests["test"][tests["fdr"] < ALPHA]), tests.iloc[0]
        pairs = rows_of(evidence.tables.group_pairs, evidence.reference.name, tests)
        among = f"Among {reference_word(evidence)}, on" if evidence.run else "On"
        said = list(_level(evidence, tests, pairs)) if "level" in found else []
        if "taste" in found and len(known := pairs.dropna(subset="taste_correlation")):
            pair = known.loc[known["taste_correlation"].idxmin()]
            said.append(
                f"The groups {pair['first']} and {pair['second']} rank the images "
                f"{'least alike' if len(pairs) > 1 else 'differently'}: without noise, their means "
                f"correlate at {_interval(pair, 'taste_correlation')}."
            )
        if "scale_use" in found and len(known := pairs.dropna(subset="scale_use_p")):
            more, less = _in_order(known.loc[known["scale_use_p"].idxmin()], "scale_use_difference")
            said.append(
                f"The group {more} keeps nearer to the ends of the scale than the group {less}, "
                "beyond what their levels explain."
            )
        if said:
            yield f"{among} {case['question']} by {grouping(case['by'])}, t{' '.join(said)[1:]}"
        if "level" in found and evidence.run:
            yield from _level_in_the_run(evidence, evidence.run.name, tests)


def _levels(evidence: Evidence, source: str, tests: pd.DataFrame) -> pd.DataFrame:
    """By group, the highest first."""
    rows = rows_of(evidence.tables.groups, source, tests).dropna(subset="level")
    return rows.set_index("group").sort_values("level", ascending=False)


def _level(evidence: Evidence, tests: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[str]:
    own = _levels(evidence, evidence.reference.name, tests)
    top, bottom = own.iloc[0], own.iloc[-1]
    yield (
        f"The group {top.name} rates highest, at {_interval(top, 'level')}, and the group "
        f"{bottom.name} lowest, at {_interval(bottom, 'level')}."
    )
    above: dict[str, list[str]] = {}
    for _, pair in pairs[pairs["p"] < ALPHA].sort_values("p", kind="stable").iterrows():
        higher, lower = _in_order(pair, "difference")
        above.setdefault(higher, []).append(lower)
    if len(own) > 2 and above:
        told = [f"{higher} is above {listed(lower, 5)}" for higher, lower in above.items()]
        yield f"Pair by pair, {'; '.join(told[:4])}."


def _level_in_the_run(evidence: Evidence, run: str, tests: pd.DataFrame) -> Iterator[str]:
    ends = _levels(evidence, evidence.reference.name, tests).index[[0, -1]]
    if ends.isin((theirs := _levels(evidence, run, tests)).index).all():
        each = (f"{name} has {_interval(theirs.loc[name], 'level')}" for name in ends)
        yield f"In {run}, {listed(each)}."


def _in_order(pair: Any, difference: str) -> tuple[str, str]:
    """The higher first."""
    first, second = pair["first"], pair["second"]
    return (first, second) if pair[difference] > 0 else (second, first)


def _interval(row: Any, name: str) -> str:
    value, low, high = (decimal(row[name + end]) for end in ("", "_low", "_high"))
    return f"{value} ({low} to {high})"


def correlations(evidence: Evidence) -> pd.DataFrame:
    table = evidence.tables.group_accuracy.dropna(subset="value")
    return where(table, figure="r") if "figure" in table else table[:0]


def agreement(evidence: Evidence) -> Iterator[str]:
    if (table := correlations(evidence)).empty:
        return
    worst, mean = table.loc[table["value"].idxmin()], table[["value", "ceiling", "baseline"]].mean()
    text = (
        f"Group by group, these {answers_word(evidence)} follow the images' means at "
        f"r = {decimal(mean['value'])} on average"
    )
    if table["ceiling"].notna().all():
        text += f", of a possible {decimal(mean['ceiling'])}"
    text += f", and least for {worst['group']}, at {decimal(worst['value'])}."
    if table["personas"].any():
        yield f"{text} As many personas from any group get {decimal(mean['baseline'])}."
    else:
        yield f"{text} They have no such groups, so all of them are held against each."
