"""Figures of the groups of people who rated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.evaluation.evidence import Evidence
from streetpanel.evaluation.fidelity.groups import on_one_scale, ratings_by_group
from streetpanel.evaluation.subgroups.group_tables import SHARE
from streetpanel.evaluation.subgroups.groupings import NESTED
from streetpanel.report.evaluation import drawing
from streetpanel.report.evaluation.drawing import plotted
from streetpanel.report.evaluation.rated_groups import correlations, rated_cases, rows_of
from streetpanel.report.evaluation.words import grouping, side_label
from streetpanel.report.figures import CONTROL, INK, PANEL, Plot, is_narrow, label, legend, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_GROUPS = 12
_MOST_PANELS = 6
_MOST_ROWS = 36


def _strongest(
    evidence: Evidence,
) -> tuple[pd.DataFrame, list[tuple[Responses, pd.DataFrame]]] | None:
    """The tests of the case with the smallest p, and each side's rows for its largest groups."""
    if not (cases := rated_cases(evidence)):
        return None
    tables = [rows_of(evidence.tables.groups, side.name, cases[0]) for side in evidence.sides]
    largest = tables[0].nlargest(_MOST_GROUPS, "people")
    order = pd.Index(
        largest.sort_values(["level", "mean_rating"], ascending=False)["group"], name="group"
    )
    found = [
        table.set_index("group").reindex(order).reset_index().dropna(subset="mean_rating")
        for table in tables
    ]
    return cases[0], [each for each in zip(evidence.sides, found, strict=True) if len(each[1])]


def _title(start: str, tests: pd.DataFrame) -> str:
    return f"{start}, by {grouping(tests['by'].iloc[0])} ({tests['question'].iloc[0]})"


def levels(evidence: Evidence) -> Plot | None:
    if not (found := _strongest(evidence)):
        return None
    tests, sides = found
    table, names = (
        pd.concat([own for _, own in sides]).dropna(axis=1, how="all"),
        list(sides[0][1]["group"]),
    )
    shares = sorted(
        (name for name in table if name.startswith(SHARE)),
        key=lambda name: float(name.removeprefix(SHARE).split("_")[0]),
    )
    figure_name = "level" if "level" in table else "mean_rating"
    ends = {figure_name: "value", f"{figure_name}_low": "low", f"{figure_name}_high": "high"}
    styles = {side_label(side): {"color": drawing.colour(evidence, side)} for side, _ in sides}

    def draw(figure: Figure) -> None:
        height = 0.2 * len(names) * (1 + len(sides) / 2) + 0.3
        means, answers = panels(figure, 2, 2, height)
        series = zip(sides, styles.values(), strict=True)
        drawing.forest(
            means, names, [(own.rename(columns=ends), s) for (_, own), s in series], "group"
        )
        drawing.name_rows(means, names, 22)
        means.set(title="Level", xlabel="Mean rating")
        drawing.name_rows(answers, names if is_narrow(figure) else [""] * len(names), 22)
        for offset, (_, own) in zip(
            np.arange(len(sides)) - (len(sides) - 1) / 2, sides, strict=True
        ):
            places = pd.Index(names).get_indexer(own["group"]) + 0.4 * offset
            _stack(answers, places, own.reindex(columns=shares).fillna(0), 0.72 / len(sides))
        answers.xaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
        answers.set(title="Answers", xlabel="Share of the group's ratings", xlim=(0, 1))
        keys = {
            name.removeprefix(SHARE).replace("_", " "): {"color": shade, "marker": "s"}
            for name, shade in zip(shares, _shades(len(shares)), strict=True)
        }
        legend(figure, styles | keys)

    caption = (
        "Each group's mean rating, had all rated the same images, with its 95% interval, and the "
        "share of each answer. Two groups may differ though their intervals overlap."
    )
    if len(sides) > 1:
        caption += " The upper bar is the reference's. Each side is on its own images."
    if len(rated_cases(evidence)) > 1:
        caption += " This is the strongest of several results, and the tables have the rest."
    return plotted(evidence, "group-levels", _title("Ratings", tests), caption, draw, table)


def _shades(count: int) -> list[tuple[float, ...]]:
    from matplotlib import colormaps

    return [tuple(shade) for shade in colormaps["Purples"](np.linspace(0.25, 0.95, count))]


def _stack(axes: Axes, places: np.ndarray, shares: pd.DataFrame, height: float) -> None:
    starts = shares.cumsum(axis=1) - shares
    for name, shade in zip(shares, _shades(shares.shape[1]), strict=True):
        axes.barh(
            places,
            shares[name],
            height,
            starts[name],
            color=shade,
            edgecolor="white",
            linewidth=0.4,
        )


def image_means(evidence: Evidence) -> Plot | None:
    if not (found := _strongest(evidence)):
        return None
    tests, sides = found
    by, question = tests[["by", "question"]].iloc[0]
    first, *others = sides[0][1].nlargest(_MOST_PANELS + 1, "people")["group"]
    parts = []
    for side, _ in sides:
        given = ratings_by_group(on_one_scale(side, evidence.reference), tuple(by.split(NESTED)))
        means = {
            g: own.groupby("image")["rating"].mean()
            for (q, g), own in given.items()
            if q == question
        }
        for group in (each for each in others if {first, each} <= means.keys()):
            both = pd.DataFrame({"first_mean": means[first], "mean": means[group]}).dropna()
            parts.append(both.reset_index().assign(source=side.name, first=first, group=group))
    if not parts or (table := pd.concat(parts, ignore_index=True)).empty:
        return None
    low, high = evidence.reference.scales.get(question) or (
        table.filter(like="mean").min(axis=None),
        table.filter(like="mean").max(axis=None),
    )
    margin = 0.04 * (high - low) or 0.5

    def draw(figure: Figure) -> None:
        columns = 4 if len(others) == 4 else 3
        for axes, group in zip(panels(figure, len(others), columns, 1.5), others, strict=True):
            axes.axline((low, low), slope=1, color=CONTROL, linewidth=0.8)
            for side, _ in sides:
                own = drawing.some(
                    table[(table["source"] == side.name) & (table["group"] == group)]
                )
                shade = drawing.colour(evidence, side)
                axes.plot(
                    own["first_mean"], own["mean"], "o", markersize=2.5, alpha=0.7, color=shade
                )
            limits = low - margin, high + margin
            axes.set(xlabel=label(first, 22), ylabel=label(group, 22), xlim=limits, ylim=limits)
        legend(figure, {side_label(s): {"color": drawing.colour(evidence, s)} for s, _ in sides})

    caption = (
        "A dot is an image, at its mean rating in the largest group and in another. Dots to one "
        "side of the line show a difference in level. Scatter beyond noise shows one in taste."
    )
    return plotted(
        evidence,
        "group-images",
        _title("The images' means", tests),
        caption,
        draw,
        table,
        wide=len(others) > 1,
    )


def agreement(evidence: Evidence) -> Plot | None:
    if (table := correlations(evidence)[:_MOST_ROWS]).empty:
        return None
    marks: dict[str, drawing.Style] = {
        "ceiling": {"color": INK, "marker": "|", "markersize": 9},
        "baseline": {"color": CONTROL, "marker": "x"},
    }

    def draw(figure: Figure) -> None:
        (axes,) = panels(figure, 1, 1, 0.2 * len(table) + 0.2)
        drawing.dots(axes, range(len(table)), table, {"color": PANEL})
        for name, style in marks.items():
            drawing.dots(axes, range(len(table)), table[name].to_frame("value"), style)
        several = table["question"].nunique() > 1
        names = [row.group + (f": {row.question}" if several else "") for row in table.itertuples()]
        drawing.name_rows(axes, names, 30 if is_narrow(figure) else 44)
        axes.set_xlabel("Correlation of the images' means")
        legend(
            figure,
            {
                "The run": {"color": PANEL},
                "Ceiling": marks["ceiling"],
                "Personas of any group": marks["baseline"],
            },
        )

    caption = (
        "How the run follows each group's mean ratings, with its 95% interval. Noise in the "
        "group's own means sets the ceiling. Personas help only as far as they beat as many "
        "from any group."
    )
    return plotted(evidence, "group-agreement", "Whose ratings are followed", caption, draw, table)
