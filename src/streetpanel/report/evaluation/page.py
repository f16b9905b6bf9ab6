"""The evaluation as a page."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from streetpanel.evaluation.evidence import Evidence
from streetpanel.report.evaluation import group_plots, methods, paper_plots, score_plots, words
from streetpanel.report.evaluation.drawing import MOST_QUESTIONS
from streetpanel.report.evaluation.verdict import Verdict
from streetpanel.report.figures import Plot
from streetpanel.report.rendering import NO_FIGURE, decimal, render_page

_MOST_ROWS = 60
_P_VALUES = r"(?:^|_)(?:p|fdr|q)$"


@dataclass(frozen=True)
class _Listing:
    """A table's first rows, as text."""

    name: str
    title: str
    columns: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    rows_in_all: int


class _Section(NamedTuple):
    heading: str
    plots: tuple[Callable[[Evidence], Plot | None], ...]
    tables: dict[str, str]
    """The first says why, if there is nothing to draw."""


_SECTIONS = {
    "scores": _Section(
        "The images' scores",
        (score_plots.agreement, score_plots.reliability, score_plots.photos, score_plots.scatter),
        {
            "trust": "The verdict on each question",
            "image_fidelity": "Correlations, ceilings and baselines",
            "image_differences": "One rater's correlation less another's",
        },
    ),
    "groups": _Section(
        "Groups of raters",
        (
            group_plots.levels,
            group_plots.image_means,
            paper_plots.effects,
            group_plots.agreement,
            paper_plots.accuracy,
        ),
        {
            "effects": "Tests of differences between groups",
            "group_pairs": "Games-Howell tests, on each side's own images",
            "groups": "The groups' sizes and answers, on each side's own images",
            "group_accuracy": "Agreement with each group",
        },
    ),
    "magnitude": _Section(
        "Magnitude bias",
        (score_plots.distributions,),
        {"magnitude": "Median shift, spread ratio and calibration slope"},
    ),
    "places": _Section(
        "Countries, cities and residents",
        (paper_plots.countries, paper_plots.cities, paper_plots.residents),
        {
            "place_tests": "Welch's tests of countries and of cities",
            "place_medians": "Median scores",
            "residents": "Residents against non-residents",
        },
    ),
    "questions": _Section(
        "Between questions",
        (paper_plots.correlations, paper_plots.fits),
        {"correlations": "Correlations", "fits": "Fits"},
    ),
}
_UNDER_THE_FIGURES = {
    "vote_fidelity": "Predicting single votes",
    "vote_differences": "One predictor less another, on the same votes",
    "panel_fidelity": "Ties, sides and disagreement",
}


def render_evaluation(evidence: Evidence, verdict: Verdict, notices: Sequence[str]) -> str:
    def listings(titles: dict[str, str]) -> list[_Listing]:
        tables = ((name, title, getattr(evidence.tables, name)) for name, title in titles.items())
        return [_listing(*each) for each in tables if len(each[2])]

    sections = {
        name: {
            "heading": section.heading,
            "plots": [plot for draw in section.plots if (plot := draw(evidence))],
            "tables": listings(section.tables),
            "lacking": _lacking(evidence, name, next(iter(section.tables))),
        }
        for name, section in _SECTIONS.items()
    }
    figure_tables = listings(_UNDER_THE_FIGURES)
    # Ratings can never give what takes votes, so its absence needs no section or row.
    if any(words.scores_word(evidence, side) == "mean ratings" for side in evidence.sides):
        sections = {name: own for name, own in sections.items() if own["plots"] or name == "scores"}
        panel = evidence.tables.panel_fidelity
        reliability = panel[panel["figure"].str.endswith("reliability")]
        figure_tables = [_listing("panel_fidelity", "Reliability", reliability)]
    return render_page(
        "evaluation/page.html",
        evidence=evidence,
        caveats=evidence.check.texts,
        verdict=verdict,
        notices=notices,
        questions=words.listed(evidence.comparison.questions),
        sections=sections,
        figures=list(_figures(evidence)),
        figure_tables=figure_tables,
        most_questions=MOST_QUESTIONS,
        paragraph=methods.paragraph(evidence),
        parameters=[(words.side_label(s), methods.parameters(evidence, s)) for s in evidence.sides],
        credits=methods.credits(evidence),
    )


def _lacking(evidence: Evidence, section: str, first: str) -> str:
    table = getattr(evidence.tables, first)
    if section == "groups" and evidence.no_subgroups:
        return evidence.no_subgroups
    if table.empty:
        return "It takes two questions." if section == "questions" else "There is no data for it."
    reasons = (f"{reason[:1].upper()}{reason[1:]}." for reason in table["reason"].dropna().unique())
    return " ".join(list(reasons)[:2])


def _figures(evidence: Evidence) -> Iterator[dict[str, Any]]:
    is_rated = words.answers_word(evidence) == "ratings"  # so most figures could never be had
    every_question = ", ".join(evidence.comparison.questions)
    for row in evidence.overall.values():
        if pd.isna(row.value) and (is_rated or not evidence.run):
            continue
        shown = words.format_of(row.figure)
        cells = {
            name: NO_FIGURE if pd.isna(value := getattr(row, name)) else shown(value)
            for name in ("value", "low", "high", "ceiling", "baseline")
        }
        notes = {
            name: "" if pd.isna(value := getattr(row, name)) else value
            for name in ("reason", "ceiling_is", "baseline_is")
        }
        notes["only_on"] = (
            row.covers if pd.notna(row.covers) and row.covers != every_question else ""
        )
        yield {"label": words.FIGURES[row.figure], "assumed": row.assumed} | cells | notes


def _listing(name: str, title: str, table: pd.DataFrame) -> _Listing:
    """Rows without a figure come last, and the smallest p-values first."""
    shown = table.drop(columns="synthetic", errors="ignore")
    if "value" in shown:
        shown = shown.iloc[shown["value"].isna().to_numpy().argsort(kind="stable")]
    elif len((tests := shown.filter(regex=_P_VALUES)).columns):
        shown = shown.loc[tests.min(axis=1).sort_values(kind="stable").index]
    shown = shown[:_MOST_ROWS].dropna(axis=1, how="all")
    tests = shown.filter(regex=_P_VALUES).columns
    cells = [[_cell(value, key in tests) for value in shown[key].tolist()] for key in shown]
    return _Listing(
        name,
        title,
        [key.replace("_", " ") for key in shown],
        [kind.kind in "fiu" for kind in shown.dtypes],
        list(zip(*cells, strict=True)),
        len(table),
    )


def _cell(value: object, is_p: bool) -> str:
    if pd.isna(value):
        return NO_FIGURE
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "<0.001" if is_p and value < 0.001 else decimal(value, 3)
    return f"{value:,}" if isinstance(value, int) else str(value)
