"""The page of a pilot, with its assumptions in plain sentences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.core.writing import csv_text
from streetpanel.evaluation.checks import Allows
from streetpanel.evaluation.pilot.assessment import goals_of
from streetpanel.evaluation.pilot.forecast import (
    Grounds,
    Tables,
)
from streetpanel.evaluation.pilot.human_pilot import ALIKE
from streetpanel.evaluation.pilot.power import as_tested
from streetpanel.evaluation.pilot.scenario import ATTENTIVE_FAIL, CARELESS_FAIL
from streetpanel.evaluation.pilot.search import RECOMMENDED
from streetpanel.evaluation.pilot.settings import USUAL_CARELESS
from streetpanel.report import figures
from streetpanel.report.pilot_advice import recommendation
from streetpanel.report.rendering import counted, render_page
from streetpanel.report.thumbnails import make_thumbnails
from streetpanel.scoring.reliability import spearman_brown
from streetpanel.survey_engine.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DUPLICATES_SHOWN = 12


def pilot_page(
    grounds: Grounds,
    tables: Tables,
    caveats: Sequence[str],
    chosen: pd.DataFrame,
    notes: Sequence[str],
    has_study: bool,
) -> str:
    """`chosen` are the photos of the recommended design, and `notes` are on its study.toml."""
    advice = recommendation(grounds, tables)
    top = {"grounds": grounds, "caveats": caveats, "recommendation": advice}
    if (scenario := grounds.scenario) is None:
        return render_page("pilot/no-plan.html", **top)
    goals, shown = goals_of(scenario), (grounds.duplicates or [])[:_DUPLICATES_SHOWN]
    photos = {photo.id: photo for pair in shown for photo in pair}
    listed = ("designs", "allocation", "questions", "subgroups", "choices")
    return render_page(
        "pilot/page.html",
        **top,
        plan=scenario,
        goals=goals,
        is_met=RECOMMENDED in set(tables["designs"]["design"]),
        is_sure=grounds.check.allows is Allows.ALL,
        assumptions=assumptions(grounds),
        curve=_curve(tables["curve"], scenario.participants, goals.get("reliability")),
        groupings=_groupings(tables["subgroups"]),
        powers=[
            {effect: rows.to_dict("records") for effect, rows in own.groupby("effect", sort=False)}
            for _, own in tables["power"].groupby("question", sort=False)
        ],
        tested=as_tested(scenario),
        chosen=chosen.get("image", pd.Series()).tolist(),
        notes=notes,
        has_study=has_study,
        alike=ALIKE,
        duplicates=[(first.id, second.id) for first, second in shown],
        thumbnails=make_thumbnails(photos, lambda image: photos[image].picture()),
        **{name: tables[name].to_dict("records") for name in listed},
    )


def _groupings(subgroups: pd.DataFrame) -> list[dict[str, object]]:
    return [
        {
            "by": by,
            "groups": len(rows),
            "testable": int((rows["testable"] >= 0.5).sum()),
            "lowest": rows["share"].min(),
            "highest": rows["share"].max(),
        }
        for by, rows in subgroups.groupby("by", sort=False)
    ]


def _curve(curve: pd.DataFrame, planned: int, goal: float | None) -> figures.Plot | None:
    if curve["split_half_r"].isna().all():
        return None
    questions = dict(list(curve.groupby("question", sort=False)))
    weakest = curve.groupby("question")["reliability"].mean().idxmin()

    def draw(figure: Figure) -> None:
        axes, own = figure.add_subplot(), questions[weakest]
        size, styles = own["participants"], {}
        for rows in questions.values():
            axes.plot(rows["participants"], rows["reliability"], color=figures.CONTROL, lw=0.7)
        band = (own[end].map(spearman_brown) for end in ("low", "high"))
        axes.fill_between(size, *band, color=figures.PANEL, alpha=0.15, linewidth=0)
        axes.plot(size, own["reliability"], "o-", color=figures.PANEL)
        axes.axvline(planned, color=figures.INK, linewidth=0.6)
        axes.set(xscale="log", ylim=(0, 1), xlabel="Participants", ylabel="Reliability")
        axes.set_xticks(size, [f"{count:,}" for count in size])
        axes.minorticks_off()
        styles[figures.label(weakest, 14)] = {"color": figures.PANEL}
        if len(questions) > 1:
            styles["The others"] = {"color": figures.CONTROL, "linestyle": "-", "marker": "none"}
        if goal:
            axes.axhline(goal, color=figures.INK, linestyle=":", linewidth=0.8)
            styles["The goal"] = {"color": figures.INK, "linestyle": ":", "marker": "none"}
        figures.legend(figure, styles)

    return figures.draw_plot(
        "reliability",
        "Reliability against the number of participants",
        "The upright line is your plan. The band holds the weakest question in 95% of studies.",
        draw,
        csv_text(curve.assign(synthetic=True)),
        synthetic=True,
    )


def basis_of_number(study: Study) -> str:
    fitted_to = "the calibration" if study.calibration else "SPECS, which are from five cities"
    return (
        f"images that differ as much as those of {fitted_to}. Images that are more alike need "
        "more participants"
    )


def basis_of_photos(study: Study, photos: int) -> str:
    if not photos:
        return "the choice experiment's design alone"
    return (
        f"a model's readings of {photos:,} photos ({study.model}), and on what such readings miss "
        "of people's scores"
    )


def basis_of_answers(pilot: Responses, who: pd.Series, theirs: pd.Series | None) -> str:
    """`who` gave each answer, and `theirs` each of a named group's."""

    def answers(given: pd.Series) -> str:
        by_whom = f" by {counted(given.nunique(), 'participant')}"
        kind = "synthetic answers" if pilot.synthetic else "answers"
        return f"the {len(given):,} {kind}{by_whom if pilot.knows_participants else ''}"

    whole = f"{answers(who)} in {pilot.name}"
    if theirs is None:
        return f"{whole}, with all that they leave uncertain"
    return f"{answers(theirs)} of that group, and where those are few on {whole}"


def assumptions(grounds: Grounds) -> dict[str, str]:
    if (scenario := grounds.scenario) is None:
        return {}
    settings, pace = scenario.settings, scenario.pace
    said = {"Basis": f"It rests on {grounds.basis}."}
    if scenario.study.population.census:
        said["Census"] = (
            "The forecast assumes a sample that matches the census, and the study's quotas are "
            "set for that. Weighting a sample that does not match makes the intervals wider."
        )
    if scenario.compared:
        said["People"] = (
            "Each has a habit of answering “the same”, and a lasting opinion of each image, as far "
            "from everyone's as those of the Berlin raters of Costa et al. (2023)."
        )
    if any(question.kind == "slider" for question in scenario.scored):
        said["Sliders"] = "Scored by their side. Scores that use the distance may do better."
    if any(question.kind == "rating" for question in scenario.scored):
        said["Ratings"] = (
            "Scored by their mean. People differ in leniency and in their use of the scale as the "
            "pilot's do."
            if grounds.pilot
            else "Scored by their mean. Their noise is assumed, unless a calibration measured it."
        )
    if scenario.rated and grounds.pilot and not grounds.pilot.knows_participants:
        said["Raters"] = "The pilot does not say who answered, so their leniency is assumed."
    if scenario.settings.is_for_means:
        said["Means"] = (
            "A margin is half the width of the 95% interval that score --by gives for the photos, "
            "on the scale of the ratings, or of win rates from 0 to 10. It is the average "
            "over simulated studies, so about half of them get a wider one. A difference is tested "
            "at p ≤ 0.05, with no correction for the number of groups or sets."
        )
    if scenario.sets and scenario.sets.panel:
        said["Panel"] = "It follows people as far as " + (
            "the pilot's answers show." if grounds.pilot else "the calibration's error implies."
        )
    said["Careless answers"] = (
        f"{settings.careless:.0%} of participants answer without looking. The data behind the "
        f"forecast is assumed to hold {USUAL_CARELESS:.0%} of such people already."
    )
    if scenario.study.checks:
        excluded = scenario.participants - scenario.kept
        said["Attention checks"] = (
            f"Assumed: the careless fail each with a chance of {CARELESS_FAIL:.0%}, and others "
            f"with {ATTENTIVE_FAIL:.0%}. About {excluded:,.0f} people are excluded, and are "
            "paid too."
        )
    if scenario.study.min_seconds:
        said["Speeders"] = "min_seconds is not simulated. Recruit more, for those it excludes."
    said["Time"] = (
        f"{pace.seconds:.3g} seconds a trial: {pace.source}. And {pace.other_minutes:g} minutes "
        "for all else. Nobody tires or drops out."
    )
    pay = f"{settings.fee:g} a participant, however long the survey" if settings.fee else ""
    pay = f"{settings.hourly:g} an hour" if settings.hourly else pay
    said["Cost"] = (
        f"{pay}, plus {settings.platform_share:.0%} for the platform."
        if pay
        else "No --fee or --hourly was given, so the cheapest design has the fewest paid hours."
    )
    return said
