"""Figures of how the images' scores agree, as dots and as photos, and of their sizes."""

from __future__ import annotations

import base64
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from streetpanel.core.responses import ALL
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.evidence import Evidence, where
from streetpanel.evaluation.fidelity.images import CITY
from streetpanel.places.photos import for_sending, picture_at
from streetpanel.report.evaluation import drawing
from streetpanel.report.evaluation.drawing import Style, of_first_questions, plotted
from streetpanel.report.evaluation.words import scores_word, side_label
from streetpanel.report.figures import (
    CONTROL,
    GROUPS,
    INK,
    OTHER,
    PANEL,
    Plot,
    is_narrow,
    label,
    legend,
    panels,
)
from streetpanel.report.rendering import decimal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CEILING: Style = {"color": INK, "marker": "|", "markersize": 10, "markeredgewidth": 1.4}
_BASELINE: Style = {"color": CONTROL, "marker": "x", "markeredgewidth": 1.2}
_PHOTO_SIDE = 240
_PIXELS = (160, 120)
_SIZE = np.array([0.1, 0.115])  # of the scores' ranges
_PNG = re.compile(r"data:image/png;base64,([^\"]+)(?=\" id=)")


def agreement(evidence: Evidence) -> Plot | None:
    table = of_first_questions(evidence, evidence.tables.image_fidelity).dropna(subset="value")
    if (raters := table[table["role"].isin(("run", "scorer"))]).empty:
        return None
    titles = {"r": "All images", "r_within_city": "Within a city"}
    shown = [name for name in titles if name in raters["figure"].tolist()]
    shown = shown if CITY in table["rater"].tolist() else shown[:1]
    rows = [name for name in raters["question"].unique() if name != ALL]
    if len(rows) > 1:
        rows.append(ALL)
    # A mean over fewer questions cannot stand in one row with the others.
    whole = (table["question"] != ALL) | (table["questions"] == raters["questions"].max())
    table = table[table["question"].isin(rows) & table["figure"].isin(shown) & whole]
    styles: dict[str, Style] = {
        name: {"color": PANEL} if role == "run" else {"color": OTHER, "marker": "s", "ms": 3}
        for name, role in raters[["rater", "role"]].drop_duplicates().to_numpy()
    }
    marks = {"ceiling": ("ceiling", _CEILING), "baseline": (CITY, _BASELINE)}
    table = table[table["rater"] != "chance"]

    def draw(figure: Figure) -> None:
        grid = panels(figure, len(shown), 2, 0.5 + 0.21 * len(rows), sharex=True, sharey=True)
        for axes, name in zip(grid, shown, strict=True):
            own = where(table, figure=name)
            series = [(where(own, rater=rater), style) for rater, style in styles.items()]
            drawing.forest(axes, rows, series, "question")
            for role, (_, style) in marks.items():
                drawing.forest(
                    axes, rows, [(where(own, role=role)[["question", "value"]], style)], "question"
                )
            drawing.name_rows(axes, ["mean" if row == ALL else row for row in rows])
            drawing.rule(axes, 0)
            axes.set(title=titles[name], xlim=(min(-0.05, table["low"].min() - 0.05), 1.02))
        scores = scores_word(evidence, evidence.reference)
        figure.supxlabel(f"Correlation with the {scores} of {label(evidence.reference.name)}")
        used = {name: style for role, (name, style) in marks.items() if role in set(table["role"])}
        legend(figure, styles | used)

    caption = (
        "Pearson's r with its 95% interval. The ceiling is what the true scores would reach, given "
        "the noise in the reference."
    )
    if len(shown) > 1:
        caption += " The crosses need no look at the image."
    title, wide = "Agreement by question", len(shown) > 1
    return plotted(evidence, "agreement", title, caption, draw, table, wide=wide)


def reliability(evidence: Evidence) -> Plot | None:
    table = of_first_questions(evidence, evidence.tables.panel_fidelity)
    table = where(table, figure="reliability", rater=evidence.reference.name)
    table = table[table["question"] != ALL].dropna(subset="value")
    if evidence.run or table.empty:
        return None

    def draw(figure: Figure) -> None:
        (axes,) = panels(figure, 1, 1, 0.2 + 0.2 * len(table))
        drawing.dots(
            axes, range(len(table)), table, {"color": drawing.colour(evidence, evidence.reference)}
        )
        drawing.name_rows(axes, table["question"].tolist())
        drawing.rule(axes, 0)
        axes.set(xlabel="Reliability", xlim=(min(-0.05, table["low"].min() - 0.05), 1))

    caption = (
        "The correlation to expect with a second panel of the same size, from two halves of this "
        "one, with its 95% interval."
    )
    return plotted(evidence, "reliability", "Reliability", caption, draw, table, wide=False)


def _judged_scores(evidence: Evidence) -> pd.DataFrame:
    """The run's scores beside the reference's, or else the first other model's."""
    points = of_first_questions(evidence, evidence.tables.image_scores)
    return points if points.empty else where(points, rater=points["rater"].iloc[0])


def scatter(evidence: Evidence) -> Plot | None:
    if (points := _judged_scores(evidence)).empty:
        return None
    rater, cities = points["rater"].iloc[0], sorted(points["city"].dropna().unique())
    colours = dict(zip(cities, GROUPS, strict=False)) if 1 < len(cities) <= len(GROUPS) else {}
    shown = {name: drawing.some(own) for name, own in points.groupby("question", sort=False)}
    r = where(evidence.tables.image_fidelity, figure="r", rater=rater)
    r = dict(zip(r["question"], r["value"], strict=True))
    across = 5 if len(shown) in (5, 9, 10) else 3 if len(shown) in (3, 6) else 4

    def draw(figure: Figure) -> None:
        columns = min(len(shown), 2 if is_narrow(figure) or len(shown) == 1 else across)
        height = min(3, 1.05 * figure.get_figwidth() / columns)
        grid = panels(
            figure,
            len(shown),
            max(across, 4) if is_narrow(figure) else across,
            height,
            sharex=True,
            sharey=True,
        )
        for axes, (question, own) in zip(grid, shown.items(), strict=True):
            for fill, dots in own.groupby(np.array([colours.get(c, PANEL) for c in own["city"]])):
                axes.plot(dots["human"], dots["score"], "o", c=fill, ms=3, alpha=0.8, mew=0)
            axes.set_title(label(question, 16))
            axes.text(0.05, 0.97, f"r = {decimal(r[question])}", transform=axes.transAxes, va="top")
            axes.locator_params(nbins=4)
        figure.supxlabel(drawing.score_label(evidence, evidence.reference.name))
        figure.supylabel(drawing.score_label(evidence, rater))
        if colours:
            legend(figure, {city: {"color": fill} for city, fill in colours.items()})

    data = pd.concat(shown.values())
    caption = "A dot is an image."
    if len(data) < len(points):
        caption += " A random sample is shown."
    title = f"{scores_word(evidence).capitalize()}, image by image"
    return plotted(evidence, "scatter", title, caption, draw, data, wide=len(shown) > 1)


def distributions(evidence: Evidence) -> Plot | None:
    table = of_first_questions(evidence, evidence.tables.distributions)
    if table.empty:
        return None
    reference, parts = side_label(evidence.reference), []
    for question, own in table.groupby("question", sort=False):
        first = where(own, rater=own["rater"].iloc[0])
        people = first.assign(rater=reference, role="human", score=first["human"])
        scores = pd.concat([people, own[own["image"].isin(first["image"])]])
        spread = scores.groupby(["role", "rater"], sort=False)["score"]
        summary = spread.describe([0.05, 0.25, 0.5, 0.75, 0.95]).reset_index()
        parts.append(summary.assign(question=question))
    data = pd.concat(parts).rename(columns={"count": "images"})
    rows, word = list(data["question"].unique()), scores_word(evidence)
    fills = {
        "human": drawing.colour(evidence, evidence.reference),
        "run": PANEL,
        "scorer": OTHER,
        "baseline": CONTROL,
    }
    raters = {r: fill for role, fill in fills.items() for r in where(data, role=role)["rater"]}

    def draw(figure: Figure) -> None:
        (axes,) = panels(figure, 1, 1, 0.4 + len(rows) * (0.06 + 0.085 * len(raters)))
        for offset, (rater, fill) in zip(drawing.offsets(len(raters)), raters.items(), strict=True):
            own = where(data, rater=rater)
            y = np.asarray(pd.Index(rows).get_indexer(own["question"])) + offset
            axes.hlines(y, own["5%"], own["95%"], color=fill, linewidth=0.9)
            axes.hlines(y, own["25%"], own["75%"], color=fill, linewidth=4.5)
            axes.plot(own["50%"], y, "|", color="white", markersize=4.5, markeredgewidth=1.4)
        drawing.name_rows(axes, rows)
        axes.set_xlabel("Score" if word == "scores" else "Mean rating")
        legend(figure, {rater: {"color": fill, "marker": "s"} for rater, fill in raters.items()})

    caption = f"The median, the middle half and the middle 90% of the same images' {word}."
    if "baseline" in set(data["role"]):
        caption += (
            " The coin flips come from a panel that never looks but ties as often: to match its "
            "median is no feat."
        )
    columns = ["question", "rater", "role", "images", "5%", "25%", "50%", "75%", "95%"]
    title = f"Distributions of {word}"
    return plotted(evidence, "bias", title, caption, draw, data[columns], wide=len(rows) > 2)


def photos(evidence: Evidence) -> Plot | None:
    if (points := _judged_scores(evidence)).empty:
        return None
    rater = points["rater"].iloc[0]
    r = where(evidence.tables.image_fidelity, figure="r", rater=rater).dropna(subset="value")
    if (r := r[r["question"].isin(points["question"].unique())].sort_values("value")).empty:
        return None
    question = r["question"].iloc[(len(r) - 1) // 2]
    points = drawing.some(where(points, question=question))
    xy = points[["human", "score"]].to_numpy(float)
    size = _SIZE * np.ptp(xy, axis=0)
    if not (shown := _spaced(evidence, points["image"], xy, size)):
        return None

    def draw(figure: Figure) -> None:
        figure.set_figheight(2.9 if is_narrow(figure) else 5)
        axes = figure.subplots()
        axes.scatter(xy[:, 0], xy[:, 1], 10, PANEL, alpha=0.6, linewidths=0)
        for at, photo in shown.items():
            (left, bottom), (right, top) = xy[at] - size / 2, xy[at] + size / 2
            extent = (left, right, bottom, top)
            axes.imshow(photo, extent=extent, aspect="auto", interpolation="none", zorder=2)
        (left, bottom), (right, top) = xy.min(axis=0) - 0.6 * size, xy.max(axis=0) + 0.6 * size
        axes.set(xlim=(left, right), ylim=(bottom, top), title=label(question, 40))
        axes.set_xlabel(drawing.score_label(evidence, evidence.reference.name))
        axes.set_ylabel(drawing.score_label(evidence, rater))

    caption = "The question with the median correlation. " if len(r) > 2 else ""
    caption += (
        "Each photo stands at its two scores, and a dot is an image for which there is no room or "
        "no photo. The two sides disagree on those at the top left and the bottom right."
    )
    plot = plotted(evidence, "photos", "Where the sides agree", caption, draw, points)
    return replace(plot, svg=_as_jpeg(plot.svg), for_phone=_as_jpeg(plot.for_phone or ""))


def _spaced(
    evidence: Evidence, images: pd.Series, xy: np.ndarray, size: np.ndarray
) -> dict[int, Image.Image]:
    """By row, photos that do not overlap. The outermost choose first."""
    shown: dict[int, Image.Image] = {}
    paths = {
        image: Path(path)
        for side in reversed(evidence.sides)
        for image, path in side.image_attribute("path").items()
    }
    for at in np.argsort(-np.hypot(*((xy - xy.mean(axis=0)) / size).T), kind="stable"):
        crowded = (np.abs(xy[list(shown)] - xy[at]) < 1.02 * size).all(axis=1).any()
        if not crowded and (photo := _photo(paths.get(images.iloc[at]))):
            shown[int(at)] = ImageOps.fit(photo, _PIXELS)
    return shown


def _photo(path: Path | None) -> Image.Image | None:
    if path is None:
        return None
    try:
        return picture_at(path, for_sending(_PHOTO_SIDE))
    except (StreetpanelError, OSError, ValueError, Image.DecompressionBombError):
        return None  # moved or damaged since the survey: its scores stand, as a dot


def _as_jpeg(svg: str) -> str:
    """Matplotlib embeds PNG, which is ten times as large."""

    def recoded(found: re.Match[str]) -> str:
        jpeg = io.BytesIO()
        with Image.open(io.BytesIO(base64.b64decode(found[1]))) as photo:
            photo.convert("RGB").save(jpeg, "JPEG", quality=70, optimize=True)
        return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()

    return _PNG.sub(recoded, svg)
