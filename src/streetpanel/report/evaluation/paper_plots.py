"""Figures of the SPECS paper's analyses: groups of raters, places, and pairs of questions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from streetpanel.core.responses import ALL
from streetpanel.evaluation.evidence import Evidence, where
from streetpanel.report.evaluation import drawing
from streetpanel.report.evaluation.drawing import of_first_questions, plotted
from streetpanel.report.evaluation.words import grouping, predicted_votes, side_label
from streetpanel.report.figures import (
    DIVERGING,
    GROUPS,
    INK,
    PANEL,
    SOFT,
    Plot,
    is_narrow,
    label,
    legend,
    panels,
)
from streetpanel.report.rendering import decimal
from streetpanel.scoring.scores import ALPHA

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EFFECTS_OF_A_TEST = 6
_MOST_GROUPS = 36
_MARKERS = "osD^vP<>"
_TESTS = {
    "taste": ("Taste", "Gap in an image's {}"),
    "tie_rate": ("Tie rate", "Gap in the share of ties"),
    "welch": ("Mean score (Welch's test)", "Gap in mean score"),
    "level": ("Level", "Gap in mean rating"),
    "scale_use": ("Use of the scale", "Gap in distance from the middle"),
}
_PAIRS_FITTED = 4
_DEGREES = {1: ("line", ":"), 2: ("quadratic", "--"), 3: ("cubic", "-")}


def effects(evidence: Evidence) -> Plot | None:
    if evidence.no_subgroups:
        return None
    prefixes = ("shared_human_", "synthetic_") if evidence.run else ("",)
    table = evidence.tables.effects.dropna(subset=[f"{prefix}p" for prefix in prefixes])
    fdr, p = (table[[prefix + end for prefix in prefixes]].min(axis=1) for end in ("fdr", "p"))
    table = table.loc[p[(table["country"] == ALL) | (fdr < ALPHA)].sort_values(kind="stable").index]
    if (table := table.groupby("test").head(_EFFECTS_OF_A_TEST)).empty:
        return None
    tests = dict(iter(table.groupby("test")))
    units = {"share of wins": "welch", "mean rating": "level"}
    kinds = set(evidence.tables.effects["test"])
    image_score = " or ".join(unit for unit, test in units.items() if test in kinds)
    if not evidence.run:
        table = table.assign(verdict=np.where(table["fdr"] < ALPHA, "found", "not found"))
    is_told = table["verdict"].isin(("assumed", "absent", "not found"))
    outcome = table["verdict"] + np.where(table["assumed"] & ~is_told, ", assumed", "")

    def draw(figure: Figure) -> None:
        narrow = is_narrow(figure)
        figure.set_figheight(0.5 + 0.7 * len(tests) + (0.32 if narrow else 0.23) * len(table))
        sizes = [len(own) for own in tests.values()]
        grid = figure.subplots(len(tests), squeeze=False, height_ratios=sizes)[:, 0]
        for axes, (test, own) in zip(grid, tests.items(), strict=True):
            sides = zip(evidence.sides, prefixes, drawing.offsets(len(prefixes)), strict=True)
            for side, prefix, offset in sides:
                gaps = own[[f"{prefix}gap{end}" for end in ("", "_low", "_high")]]
                gaps = gaps.set_axis(["value", "low", "high"], axis=1)
                style = {"color": drawing.colour(evidence, side)}
                drawing.dots(axes, [at + offset for at in range(len(own))], gaps, style)
            names = [
                f"{label(grouping(row.by))}: {label(row.question, 14)}"
                + ("" if row.country == ALL else f", {label(row.country, 12)}")
                + (f"\n{outcome[row.Index]}" if narrow else "")
                for row in own.itertuples()
            ]
            drawing.name_rows(axes, names, 28 if narrow else 44)
            for at, said in enumerate(() if narrow else outcome[own.index]):
                axes.text(
                    1.02, at, said, transform=axes.get_yaxis_transform(), va="center", color=SOFT
                )
            drawing.rule(axes, 0)
            axes.set(title=_TESTS[test][0], xlabel=_TESTS[test][1].format(image_score))
        legend(
            figure,
            {side_label(s): {"color": drawing.colour(evidence, s)} for s in evidence.sides},
        )

    caption = (
        "The typical gap between two groups once noise is taken out, with its 95% interval. These "
        "are each test's strongest results of many, so go by the word beside them, which allows "
        "for that."
    )
    if "welch" in tests:
        caption += " Welch's test, the paper's, mostly reflects ties and is blind to taste."
    if table["verdict"].isin(("absent", "untestable")).any():
        caption += (
            " “Absent” means shown on neither side, and “untestable” that one side is too small "
            "to check the other's effect."
        )
    return plotted(evidence, "effects", "Differences between groups", caption, draw, table)


def accuracy(evidence: Evidence) -> Plot | None:
    if (table := predicted_votes(evidence)[:_MOST_GROUPS]).empty:
        return None

    def draw(figure: Figure) -> None:
        (axes,) = panels(figure, 1, 1, 0.15 * len(table) + 0.1)
        drawing.dots(axes, range(len(table)), table, {"color": PANEL, "markersize": 3})
        names = [f"{grouping(row.by)}: {label(row.group)}" for row in table.itertuples()]
        drawing.name_rows(axes, names, 30 if is_narrow(figure) else 44)
        drawing.rule(axes, 0.5)
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
        axes.set_xlabel("Winners predicted")

    caption = (
        "The share of each group's decided votes whose winner is predicted, with its 95% interval. "
        "A coin gets 50%. A group that votes less consistently is harder for anyone to predict."
    )
    title, wide = "Whose votes are predicted", len(table) > 8
    return plotted(evidence, "for-whom", title, caption, draw, table, wide=wide)


def countries(evidence: Evidence) -> Plot | None:
    caption = (
        "The median score that each country's raters give, with its 95% interval. A country that "
        "ties more often has a lower median Q, whatever its taste."
    )
    table = where(evidence.tables.place_medians, split="country")
    return _by_place(
        evidence, table, "countries", "Raters of each country", caption, "Median score"
    )


def cities(evidence: Evidence) -> Plot | None:
    caption = "The median score of each city's images from all raters, with its 95% interval."
    table = where(evidence.tables.place_medians, split="city")
    return _by_place(evidence, table, "cities", "Images of each city", caption, "Median score")


def residents(evidence: Evidence) -> Plot | None:
    table = where(evidence.tables.residents, figure="favour")
    caption = (
        "How much higher than outsiders a country's raters score their own city, beyond how they "
        "differ on other cities, with its 95% interval. Of twenty such intervals, one misses zero "
        "by chance."
    )
    table, title = table.assign(group=table["country"]), "Residents against non-residents"
    return _by_place(evidence, table, "residents", title, caption, "Favour, in points", zero=True)


def _by_place(
    evidence: Evidence,
    table: pd.DataFrame,
    name: str,
    title: str,
    caption: str,
    unit: str,
    zero: bool = False,
) -> Plot | None:
    table = of_first_questions(evidence, table[table["group"] != ALL]).dropna(subset="value")
    if table.empty:
        return None
    sizes = table.groupby("group")["n"].sum()
    groups = sorted(sizes.nlargest(len(GROUPS)).index)
    table, rows = table[table["group"].isin(groups)], list(table["question"].unique())
    sides = [side for side in evidence.sides if side.name in set(table["source"])]
    styles = {
        group: {"color": fill, "marker": marker, "markersize": 2.8}
        for group, fill, marker in zip(groups, GROUPS, _MARKERS, strict=False)
    }

    def draw(figure: Figure) -> None:
        height = 0.5 + len(rows) * (0.08 + 0.058 * len(groups))
        grid = panels(figure, len(sides), 4, height, sharex=True, sharey=True)
        for axes, side in zip(grid, sides, strict=True):
            own = where(table, source=side.name)
            series = [(where(own, group=group), style) for group, style in styles.items()]
            drawing.forest(axes, rows, series, "question")
            drawing.name_rows(axes, rows, 12 if is_narrow(figure) else 18)
            axes.set_title(label(side_label(side), 18 if is_narrow(figure) else 36))
            if zero:
                drawing.rule(axes, 0)
        figure.supxlabel(unit)
        legend(figure, styles)

    if len(groups) < len(sizes):
        caption += f" The {len(groups)} with most images are shown."
    if name != "cities" and where(evidence.tables.place_tests, split="country")["assumed"].any():
        caption += " The panel's differences by country are assumptions."
    return plotted(evidence, name, title, caption, draw, table)


def correlations(evidence: Evidence) -> Plot | None:
    table = of_first_questions(evidence, evidence.tables.correlations)
    names = list(table["question"].unique())
    if (table := table[table["other"].isin(names)].dropna(subset="value")).empty:
        return None
    sides = [side for side in evidence.sides if side.name in set(table["source"])]

    def draw(figure: Figure) -> None:
        height = min(3.0, 0.9 + 0.45 * len(names))
        for axes, side in zip(panels(figure, len(sides), 2, height), sides, strict=True):
            wide = where(table, source=side.name).pivot(
                index="question", columns="other", values="value"
            )
            r = wide.reindex(index=names[1:], columns=names[:-1]).to_numpy(float, copy=True)
            r[np.triu_indices(len(r), 1)] = np.nan
            axes.pcolormesh(r, cmap=DIVERGING, vmin=-1, vmax=1, edgecolors="white", linewidth=1)
            for row, column in np.argwhere(~np.isnan(r)):
                value = r[row, column]
                ink = "white" if abs(value) > 0.6 else INK
                text = decimal(value).replace("0.", ".")
                place: drawing.Style = {"ha": "center", "va": "center", "in_layout": False}
                axes.text(column + 0.5, row + 0.5, text, color=ink, size=7, **place)
            centres, short = np.arange(len(r)) + 0.5, [label(name, 12) for name in names]
            axes.set_xticks(centres, short[:-1], rotation=45, ha="right", rotation_mode="anchor")
            axes.set_yticks(centres, short[1:])
            axes.set(title=label(side_label(side), 36), ylim=(len(r), 0), frame_on=False)
            axes.tick_params(length=0)

    caption = "Pearson's r between two questions' scores of the same images."
    if evidence.run:
        caption += " Noise weakens it, so the answers are first thinned to one design."
    title = "Correlations between questions"
    return plotted(evidence, "correlations", title, caption, draw, table, wide=len(sides) > 1)


def fits(evidence: Evidence) -> Plot | None:
    table = evidence.tables.fits
    if (chosen := where(table, source=evidence.reference.name, chosen=True)).empty:
        return None
    chosen = chosen.assign(curved=chosen["degree"] > 1).sort_values(
        ["curved", "r2"], ascending=False
    )
    unordered = {frozenset(pair): pair for pair in chosen[["question", "other"]].values[::-1]}
    order = dict.fromkeys(map(frozenset, chosen[["question", "other"]].values))
    pairs = [tuple(unordered[key]) for key in order][:_PAIRS_FITTED]
    scores = where(evidence.tables.place_scores, split="city", group=ALL)
    shown = []
    for question, other in pairs:
        for side in evidence.sides:
            own = where(scores, source=side.name)
            y, x = (where(own, question=q).set_index("image")["score"] for q in (question, other))
            points = drawing.some(pd.DataFrame({"x": x, "y": y}).dropna()).reset_index()
            shown.append(points.assign(source=side.name, question=question, other=other))
    data = pd.concat(shown)

    def draw(figure: Figure) -> None:
        grid = panels(figure, len(pairs), 4, 1.7 if len(pairs) > 1 or is_narrow(figure) else 3)
        for axes, (question, other) in zip(grid, pairs, strict=True):
            for side in evidence.sides:
                about = {"source": side.name, "question": question, "other": other}
                points, fill = where(data, **about), drawing.colour(evidence, side)
                axes.plot(points["x"], points["y"], "o", c=fill, ms=2.5, alpha=0.35, mew=0)
                for fit in where(table, **about).itertuples():
                    x = np.linspace(points["x"].min(), points["x"].max(), 30)
                    y = np.polyval([fit.c3, fit.c2, fit.c1, fit.c0], x)
                    style = _DEGREES[fit.degree][1]
                    axes.plot(x, y, style, color=fill, linewidth=1.8 if fit.chosen else 0.7)
            axes.set(xlabel=label(other, 20), ylabel=label(question, 20))
            axes.locator_params(nbins=4)
        sides = {side_label(s): {"color": drawing.colour(evidence, s)} for s in evidence.sides}
        lines = {n: {"color": INK, "marker": "", "linestyle": s} for n, s in _DEGREES.values()}
        legend(figure, {**sides, **lines})

    caption = (
        "The curved relations in the reference, and then the strongest straight ones. The thick "
        "line is the highest degree that survives false-discovery control."
    )
    title = "Linear, quadratic and cubic fits"
    return plotted(evidence, "fits", title, caption, draw, data, wide=len(pairs) > 1)
