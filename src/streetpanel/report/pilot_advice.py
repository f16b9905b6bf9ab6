"""A pilot's recommendation, in plain sentences."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from math import floor, isnan, log10
from typing import Any

import pandas as pd

from streetpanel.errors import all_of
from streetpanel.evaluation.checks import Allows
from streetpanel.evaluation.pilot.assessment import USUAL_GOAL, goals_of
from streetpanel.evaluation.pilot.forecast import (
    ALONE,
    PLANNED,
    Grounds,
    Tables,
)
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.search import LARGEST, RECOMMENDED, RESIZED
from streetpanel.evaluation.pilot.settings import OF_MEANS
from streetpanel.report.rendering import counted

Row = Mapping[Hashable, Any]

_FIGURES = {
    "reliability": ("a reliability of {}", "on every question"),
    "power": ("a power of {}", "for each planted effect"),
    "comparisons": ("{} showings an image", "on every question"),
    "coverage": ("a coverage of {}", "in every subgroup"),
    "choice_power": ("a power of {}", "for every attribute of the choices"),
    "margin": ("a margin of ±{}", ""),
    "difference": ("power to find a difference of {}", ""),
}
_MOST_LISTED = 8


def _no_recommendation(grounds: Grounds) -> tuple[str, str]:
    check, could_be_chance = grounds.check, grounds.could_be_chance
    if check.allows is Allows.NOTHING:
        cause = (
            "The answers carry no information about the photos, so they can't show how many people "
            "it would take. Check how the file was read, and that the question was understood."
        )
    elif any(check.allows_on(question) >= Allows.A_PART for question in could_be_chance):
        cause = (
            f"The answers on {all_of(could_be_chance)} can't be told from chance, so the "
            "reliability could be as low as 0 however many people answer. Have more people "
            "answer, or pilot fewer images, and plan again."
        )
    else:
        cause = (
            "The answers can't show how far people disagree, which is what decides the number. "
            "Have several more people answer."
        )
    return (
        "No number of participants can be given from this pilot.",
        f"{cause} For a plan that assumes images as varied as those of SPECS, give their number: "
        f"streetpanel pilot {grounds.images}.",
    )


def recommendation(grounds: Grounds, tables: Tables) -> tuple[str, str]:
    """A headline, and the reasons, within what the check of a human pilot allows."""
    if (scenario := grounds.scenario) is None:
        return _no_recommendation(grounds)
    check, left_out = grounds.check, grounds.left_out
    rows = {row["design"]: row for row in tables["designs"].to_dict("records")}
    goals = goals_of(scenario)
    headline, reasons = _advice(rows, goals, scenario, _whose(grounds.who))
    doubts = []
    if best := rows.get(RECOMMENDED):
        reasons = " ".join([*_details(scenario, best, tables["allocation"]), reasons])
        if alone := _saving(scenario, best, rows.get(ALONE)):
            reasons += f" {alone}"
        if grounds.pilot:
            reasons += " The pilot's own answers are not counted: this is a new sample."
    if any(check.allows_on(question.name) < Allows.ALL for question in scenario.scored):
        headline = f"As a first guess, {headline[0].lower()}{headline[1:]}"
        if best and "reliability" in goals and not isnan(low := best["reliability_low"]):
            doubts.append(f"Its reliability could be as low as {low:.2f}.")
        doubts.append("The pilot leaves much in doubt, so plan again when more have answered.")
    if left_out:
        headline = (
            f"This pilot can't give a number for {all_of(left_out)}. For the rest: "
            f"{headline[0].lower()}{headline[1:]}"
        )
        doubts.append(
            f"The plan, its goal and its cost leave out {all_of(left_out)}, for lack of usable "
            "answers. There, the reliability could be as low as 0."
        )
    return headline, " ".join([*doubts, reasons])


def _advice(
    rows: Mapping[str, Row], goals: Mapping[str, float], scenario: Scenario, whose: str
) -> tuple[str, str]:
    planned, limits = rows[PLANNED], scenario.settings
    if "difference" in goals:  # the power is part of that goal
        goals = {goal: target for goal, target in goals.items() if goal != "power"}
    wanted = " and ".join(_wanted(goal, target, scenario) for goal, target in goals.items())
    verdict = "meets the goal" if planned["meets_goals"] else "falls short"
    about_plan = (
        f"Your plan of {_design(planned)} {verdict}, with {_attained(planned, goals)} at the "
        f"weakest, for {_price(planned)}."
    )
    if scenario.is_sized_by_goals and planned["meets_goals"]:
        about_plan = (
            f"With the survey as it is, it takes {_design(planned)}, for {_price(planned)}."
        )
    if planned["minutes"] > limits.max_minutes:
        about_plan += f" It takes {planned['minutes']:.1f} minutes, which is over the limit."
    if (best := rows.get(RECOMMENDED)) is None:
        most = min(limits.max_participants, scenario.most_participants)
        headline = f"No design of up to {limits.max_minutes:g} minutes"
        if (largest := rows.get(LARGEST)) is None:
            remedy = "Raise --max-minutes or --max-participants, or ask fewer questions."
            return f"{headline} and {most:,} participants is possible.", f"{remedy} {about_plan}"
        return (
            f"{headline} and {largest['participants']:,} participants gives {wanted}.",
            f"The largest gives {_attained(largest, goals)}. Use fewer images or questions, raise "
            f"--max-minutes or --max-participants, or lower the goal. {about_plan}",
        )
    minutes = f"{best['minutes']:.{0 if best['minutes'] >= 2 else 1}f}"
    reasons = [
        f"Of the designs tried, that is the cheapest with {wanted}: {minutes} minutes "
        f"a person, and {_price(best)} in all."
    ]
    if _design(best) != _design(planned):
        reasons.append(about_plan)
    if (resized := rows.get(RESIZED)) is not None:
        reasons.append(f"With no other change, it needs {resized['participants']:,} participants.")
    return f"Recruit {_design(best, whose)}.", " ".join(reasons)


def _wanted(goal: str, target: float, scenario: Scenario) -> str:
    figure, scope = _FIGURES[goal]
    sets, quotas = scenario.image_sets, scenario.quotas
    unit = "group" if quotas else "set"
    if goal == "margin":
        scope = f"for the mean of each {unit}" if quotas or sets.by else "for the mean"
        scope = "for the mean change" if sets.paired else scope
    elif goal == "difference":
        two = " and ".join(sets.names) if sets.paired else f"any two {unit}s"
        power = scenario.settings.goal.get("power", USUAL_GOAL)
        return f"a power of {power:g} to find a difference of {target:g} between {two}"
    elif quotas and goal in ("reliability", "comparisons"):
        scope = "in each group"
    return f"{figure.format(f'{target:g}')} {scope}"


def _whose(who: Mapping[str, Sequence[str]]) -> str:
    conditions = (f"{_spaced(name)} is {' or '.join(values)}" for name, values in who.items())
    return f" whose {' and whose '.join(conditions)}," if who else ""


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _details(scenario: Scenario, best: Row, allocation: pd.DataFrame) -> Iterator[str]:
    """How many answers, on which photos and from whom."""

    def listed(counts: Mapping[Any, Any]) -> str:
        if len(counts) > _MOST_LISTED:
            low, high = min(counts.values()), max(counts.values())
            return f"{low:,} each" if low == high else f"from {low:,} to {high:,} each"
        return all_of([f"{count:,} for {name}" for name, count in counts.items()])

    sets, each = scenario.image_sets, allocation.set_index("group") if len(allocation) else None
    if scenario.scored and (scenario.rated or scenario.sets or scenario.is_sized_by_goals):
        photos, total = f"all {best['photos']:,} photos", sets.sizes.sum()
        if best["photos"] < total:
            photos = f"{best['photos']:,} of the {total:,} photos, drawn at random"
            if sets.paired:
                photos += f" in pairs of one {sets.paired}"
            elif sets.by and each is not None:
                photos += f" in each {_spaced(sets.by)}: {listed(each['photos'].to_dict())}"
        yield f"That is {best['answers']:,} answers in all, on {photos}."
    if scenario.quotas and each is not None:
        yield f"By {_spaced(scenario.quotas.by)}, recruit {listed(each['participants'].to_dict())}."
    elif len(scenario.settings.by) == 1 and not sets.by and scenario.scored:
        ((by, groups),) = scenario.groups.items()
        counts = (best["participants"] * groups.value_counts() / len(groups)).round().astype(int)
        yield f"By {_spaced(by)}, as people come, expect {listed(counts.to_dict())}."


def _saving(scenario: Scenario, best: Row, alone: Row | None) -> str | None:
    if not (scenario.sets and scenario.sets.panel and scenario.samples_photos):
        return None
    if alone is None:
        return "Without the panel, no number of people within the limits would meet the goal."
    if (saved := alone["answers"] - best["answers"]) <= 0:
        has_all = best["photos"] >= scenario.sets.sizes.sum()
        cause = ", as people judge every photo anyway" if has_all else ""
        return f"The panel saves no answers here{cause}."
    return (
        f"People alone would need {alone['answers']:,} answers, so the panel saves about {saved:,} "
        f"({saved / alone['answers']:.0%})."
    )


def _design(row: Row, whose: str = "") -> str:
    people = counted(row["participants"], "participant") + whose
    if not isinstance(row["pairing"], str):
        if pd.isna(row["images_each"]):
            return people.rstrip(",")
        return f"{people} with {counted(row['images_each'], 'photo')} each to rate"
    return f"{people} with {counted(row['pairs'], row['pairing'] + ' pair')} a question"


def _attained(row: Row, goals: Mapping[str, float]) -> str:
    def figure(goal: str) -> str:
        if isnan(row[goal]):
            return f"too little data to work out {goal}"
        value, places = round(row[goal], 6), 1 if goal == "comparisons" else 2
        # As in the tables, but a near miss must not read as the goal itself.
        sign = -1 if goal in OF_MEANS else 1
        places = max(1 - floor(log10(goals[goal])), 0) if goal in OF_MEANS else places
        while sign * value < sign * goals[goal] <= sign * round(value, places):
            places += 1
        return _FIGURES[goal][0].format(f"{round(value, places):g}")

    return " and ".join(map(figure, goals))


def _price(row: Row) -> str:
    places = 1 if row["hours"] < 10 else 0
    hours = f"{row['hours']:,.{places}f} paid hours"
    return hours if isnan(row["cost"]) else f"a cost of {row['cost']:,.0f} ({hours})"
