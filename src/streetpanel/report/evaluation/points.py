"""The points of the verdict: a few sentences on each topic. "" is nothing to say."""

import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.core.responses import ALL
from streetpanel.evaluation.evidence import Evidence, where
from streetpanel.evaluation.fidelity.images import CITY
from streetpanel.evaluation.fidelity.votes import BASE_RATES
from streetpanel.evaluation.verdict import NO_BIAS, biases, graded
from streetpanel.report.evaluation import rated_groups
from streetpanel.report.evaluation.words import (
    TESTS,
    answers_word,
    effect,
    grouping,
    how_many,
    listed,
    predicted_votes,
    reference_word,
    scores_word,
    share,
    shift,
    with_interval,
)
from streetpanel.report.rendering import counted, decimal
from streetpanel.scoring.scores import ALPHA

_GRADES = {
    "close": "Close agreement on {}.",
    "limited": "Good figures on {}, but only within the limits of the data.",
    "suspect": "A suspect result on {}.",
    "partial": "Some agreement, not shown to be close, on {}.",
    "stable": "Stable {scores} on {}.",
    "noisy": "Real differences between images, but {scores} not shown to be stable, on {}.",
    "unproven": "Too little data to tell on {}.",
    "none": "Little or no agreement on {}.",
    "opposite": "The opposite order on {}.",
    "unmeasured": "Not measured on {}.",
}
_BIASES = {
    "median_shift": ("too low", "too high"),
    "spread_ratio": ("too close together", "too far apart"),
    "calibration_slope": ("overstating real differences", "understating real differences"),
}
_OUTCOMES = {
    "reproduced": ("Reproduced", ""),
    "assumed": ("", "Matched only because it was put in"),
    "missed": ("Missed", "Put in, but weaker than the real difference"),
    "reversed": ("Reversed", "Put in, and the reverse of the real difference"),
    "unrelated": (
        "Present on both sides, but not shown to be alike",
        "Put in, but not shown to be like the real difference",
    ),
    "invented": ("Invented", "Invented because it was put in"),
    "too faint": (
        "Neither matched nor ruled out",
        "Put in, so no test of the model, and too faint to confirm in a panel of this size",
    ),
    "unchecked": (
        "Found here, with too little data to check it",
        "Put in, with too little data to check it",
    ),
}
"""What to call an effect that the model gave of itself, and one that was put in."""
_HABITS = {
    "tie_rate": ("tie less often", "tie more often"),
    "left_share": ("favour the right image more", "favour the left image more"),
    "tie_habit": ("are more alike in how often they tie", "differ more in how often they tie"),
    "image_agreement": ("disagree with each other more", "agree with each other more"),
}


def agreement(evidence: Evidence) -> str:
    r, within = evidence.overall["r"], evidence.overall["r_within_city"]
    if pd.isna(r.value):
        return f"The images' scores give no correlation, for this reason: {r.reason}."
    mean = "On average, the" if len(evidence.comparison.questions) > 1 else "The"
    text = (
        f"{mean} two sides' {scores_word(evidence)} of an image correlate at r = {with_interval(r)}"
    )
    if any(caveat.kind == "connection" for caveat in evidence.check.caveats):
        text += " within groups of linked images"
    if pd.notna(r.ceiling):
        text += f", where noise in the reference allows about {decimal(r.ceiling)}"
    if r.baseline_is == CITY and pd.notna(r.baseline) and pd.notna(within.value):
        text += (
            f". Knowing only the city gives {decimal(r.baseline)}, so the verdict rests on the "
            f"correlation within a city: {with_interval(within)}"
        )
        if pd.notna(within.ceiling):
            text += f", of a possible {decimal(within.ceiling)}"
    return text + "."


def reliability(evidence: Evidence) -> str:
    if pd.isna((row := evidence.overall["reliability"]).value):
        return ""
    each = "ratings" if answers_word(evidence) == "ratings" else "comparisons"
    mean = ", on average" if len(evidence.comparison.questions) > 1 else ""
    return (
        f"On the images with {MIN_COMPARISONS} {each} or more, a second panel of this size would "
        f"give {scores_word(evidence)} that correlate with these at {with_interval(row)}{mean}."
    )


def questions(evidence: Evidence) -> str:
    said = [
        text.format(listed(names), scores=scores_word(evidence))
        for grade, text in _GRADES.items()
        if (names := graded(evidence, grade))
    ]
    if run := evidence.run:
        tables = run.votes, run.ratings, run.published
        asked = [name for table in tables for name in table["question"].unique()]
        if unchecked := [name for name in asked if name not in evidence.comparison.questions]:
            said.append(f"Nothing to check against on {listed(unchecked)}.")
    return " ".join(said)


def single_votes(evidence: Evidence) -> str:
    row, people = evidence.overall["accuracy_two_way"], reference_word(evidence)
    if pd.isna(row.value):
        is_rated = scores_word(evidence) == "mean ratings"
        return f"Not measured: {row.reason}." if evidence.run and not is_rated else ""
    who = f"Predictions from these {answers_word(evidence)}"
    who = who if evidence.run else "The other participants' votes"
    text = f"{who} pick the winner in {with_interval(row, share)} of the {row.n:,} decided votes"
    text += f" of {people} that could be checked" if evidence.run else ""
    if row.covers != ", ".join(evidence.comparison.questions):
        text += f", which are on {listed(row.covers.split(', '), 3)}"
    gap = where(evidence.tables.vote_differences, question=ALL, figure="accuracy_2")
    low, high = row.low - 0.5, row.high - 0.5
    if len(gap := where(gap, other=BASE_RATES)):
        low, high = gap["low"].iloc[0], gap["high"].iloc[0]
    standing = "better than" if low > 0 else "worse than" if high < 0 else "not shown to beat"
    text += f": {standing} a coin."
    if pd.notna(row.ceiling):
        best = f"{share(row.ceiling)} ({share(row.ceiling_low)} to {share(row.ceiling_high)})"
        text += f" Raters disagree, so even the true scores would reach about {best}."
    return text


def magnitude(evidence: Evidence) -> str:
    if not evidence.run:
        return ""
    table = where(evidence.tables.magnitude, role="run", city=ALL)
    if table["value"].isna().all():
        return f"Not compared: {table['reason'].iloc[0]}."
    biased, faults = biases(evidence, evidence.run.name), []
    for figure, (below, above) in _BIASES.items():
        own, ideal = where(biased, figure=figure), NO_BIAS[figure]
        for fault, rows in ((below, own["value"] < ideal), (above, own["value"] > ideal)):
            if rows.any():
                faults.append(f"{fault} on {listed(own['question'][rows], 5)}")
    scores = scores_word(evidence)
    text = f"{scores.capitalize()} are {'; '.join(faults)}." if faults else "No bias is shown."
    if pd.notna((row := evidence.overall["median_shift"]).value):
        median = (
            "median score" if scores == "scores" else "median, counted from the scale's bottom,"
        )
        text += f" The {median} is off by {with_interval(row, shift)} on average"
        text += ", a level that was put in." if row.assumed else "."
    if scores == "scores" and evidence.run.votes.empty and not evidence.run.published_method:
        text += f" This takes {evidence.run.name}, which has no column `method`, to be Q."
    return text


def other_models(evidence: Evidence) -> str:
    said, tables = [], evidence.tables
    figure = where(tables.trust, question=ALL)["figure"].iloc[0] if evidence.run else "r"
    rows = where(tables.image_fidelity, question=ALL, figure=figure, role="scorer")
    for row in rows.dropna(subset="value").itertuples():
        within = "" if figure == "r" else " within a city"
        text = (
            f"{row.rater} has r = {with_interval(row)}{within} on its "
            f"{counted(row.questions, 'question')}"
        )
        gaps = where(tables.image_differences, question=ALL, figure=figure, other=row.rater)
        for gap in where(gaps, rater=evidence.subject.name).dropna(subset="value").itertuples():
            standing = "better" if gap.low > 0 else "worse" if gap.high < 0 else ""
            text += f". There, these {answers_word(evidence)} "
            text += f"do {standing}" if standing else "cannot be told from it"
            text += f": the difference is {with_interval(gap)}"
        if not evidence.run and len(shifts := biases(evidence, row.rater)):
            each = (f"{shift(own.value)} on {own.question}" for own in shifts.itertuples())
            text += f". Its median score is off by {listed(each)}"
        said.append(text + ".")
    return " ".join(said)


def data(evidence: Evidence) -> str:
    comparison, source = evidence.comparison, evidence.reference
    answers = comparison.of_humans.values()
    counts = pd.concat([each.scores["comparisons"].reindex(comparison.images) for each in answers])
    text = counted(len(comparison.images), "image")
    text += " that both sides scored" if evidence.run else ""
    if counts.notna().any():
        median = counted(round(counts.median()), "answer")
        text += f", with a median of {median} an image and question"
        text += f" in {source.name}" if evidence.run else ""
    parts = []
    for basis in ("votes", "ratings"):
        if own := [each for each in answers if each.basis == basis]:
            table = pd.concat([getattr(each, basis) for each in own])
            given = how_many(table, basis.removesuffix("s"), "participant", source)
            parts.append(f"{given} on {listed((each.question for each in own), 3)}")
    if published := sum(each.basis == "published" for each in answers):
        parts.append(f"scores without votes on {counted(published, 'question')}")
    text += f". {'The reference' if evidence.run else 'It'} has {', and '.join(parts)}."
    if evidence.run:
        text += " Nothing here shows how other kinds of places or people would fare."
    return text


def for_whom(evidence: Evidence) -> str:
    if evidence.no_subgroups:
        return f"Not known. {evidence.no_subgroups}"
    if not evidence.run:
        return _differences(evidence)
    rated = rated_groups.agreement(evidence)
    return " ".join(filter(None, (_effects(evidence), *rated, _accuracy(evidence))))


def _named(rows: pd.DataFrame, by: str) -> str:
    return listed(map(effect, rows.sort_values(by, kind="stable").itertuples()), 4)


def _differences(evidence: Evidence) -> str:
    table = evidence.tables.effects
    if (tested := table[table["p"].notna()]).empty:
        return f"No groups could be compared: {table['reason'].iloc[0]}."
    found = tested[tested["fdr"] < ALPHA]
    tests = f"{counted(len(tested), 'test')} of differences between groups"
    if found.empty:
        return (
            f"None of {tests} survives the correction for testing so many. Small differences "
            "are not ruled out."
        )
    text = f"Of {tests}, the correction for testing so many leaves {len(found):,}."
    for label, rows in (("Found", ~found["assumed"]), ("Put in, so no finding", found["assumed"])):
        if rows.any():
            text += f" {label}: {_named(found[rows], 'p')}."
    return text


def _effects(evidence: Evidence) -> str:
    table, people = evidence.tables.effects, reference_word(evidence)
    if (tested := table.dropna(subset=["shared_human_p", "synthetic_p"])).empty:
        why = table["reason"].iloc[0]
        return f"No difference between groups could be tested on both sides ({why})."
    real, shown = (tested[f"{side}_fdr"] < ALPHA for side in ("shared_human", "synthetic"))
    said = [
        f"In {counted(len(tested), 'test')} of groups on what both sides share, {people} show "
        f"{counted(real.sum(), 'difference') if real.any() else 'no difference'}."
    ]
    unsettled = tested["verdict"] == "untestable"
    outcomes = tested["verdict"].mask(unsettled & real, "too faint")
    outcomes = outcomes.mask(unsettled & shown, "unchecked")
    for outcome, labels in _OUTCOMES.items():
        first = "synthetic_p" if outcome in ("invented", "unchecked") else "shared_human_p"
        for put_in, rows in tested[outcomes == outcome].groupby("assumed"):
            said.append(f"{labels[bool(put_in)]}: {_named(rows, first)}.")
    if (ratio := evidence.overall["caricature_ratio"]).low > 1 or ratio.high < 1:
        fault = "exaggerated" if ratio.low > 1 else "understated"
        said.append(f"Real differences are {fault}, at {with_interval(ratio)} times their size.")
    if not (tested["verdict"] == "reproduced").any():
        said.insert(0, f"Do not use these {answers_word(evidence)} to compare groups.")
    return " ".join(said)


def _accuracy(evidence: Evidence) -> str:
    table = predicted_votes(evidence)
    if table.empty:
        return ""
    text = (
        f"Single votes are shown to be predicted better than by a coin in "
        f"{(table['low'] > 0.5).sum():,} of {counted(len(table), 'group')}, with a median of "
        f"{table['n'].median():,.0f} votes to check in each."
    )
    # Among many groups, one in forty would seem worse than a coin if all were like one.
    if len(worse := table[table["high"] + (table["high"] - table["value"]) / 2 < 0.5]):
        names = (f"{grouping(row.by)} {row.group}" for row in worse.itertuples())
        text += f" They are predicted worse than by a coin for {listed(names, 5)}."
    return text


def habits(evidence: Evidence) -> str:
    ties, left = evidence.overall["tie_rate"], evidence.overall["left_share"]
    if pd.isna(ties.value):
        return ""
    text = f"“The same” is the answer in {share(ties.value)} of these votes"
    votes = evidence.subject.votes
    rates = where(evidence.tables.panel_fidelity, figure="tie_rate").dropna(subset="value")
    role = "gap" if pd.notna(ties.ceiling) else rates["role"].iloc[0]
    asked = [name for name in where(rates, role=role)["question"] if name != ALL]
    if len(asked) < (voted := votes["question"].nunique()):
        everywhere = share((votes["choice"] == "equal").mean())
        text = (
            f"“The same” is the answer in {everywhere} of these votes, over {voted:,} questions. "
            f"On {listed(asked, 3)}, it is in {share(ties.value)} of them"
        )
    elif len(asked) < len(evidence.comparison.questions):
        text += f" on {listed(asked, 3)}"
    if pd.notna(ties.ceiling):
        text += f", and in {share(ties.ceiling)} of those of {reference_word(evidence)}"
    if pd.notna(left.value):
        text += f". The left image wins {with_interval(left, share)} of the rest"
    gaps = where(evidence.tables.panel_fidelity, question=ALL, role="gap").dropna(subset="value")
    gaps = gaps[gaps["figure"].isin(list(_HABITS))]
    faults = [
        _HABITS[gap.figure][gap.low > 0]
        for gap in gaps.itertuples()
        if not gap.low <= 0 <= gap.high
    ]
    people = reference_word(evidence)
    if faults:
        text += f". Beside {people}, these raters {listed(faults)}"
    elif "image_agreement" in gaps["figure"].tolist():
        text += f". These raters are not shown to disagree more or less than {people} do"
    return text + "."


def assumptions(evidence: Evidence) -> str:
    if not (made := evidence.subject.synthetic):
        return ""
    said, answers = [], evidence.answers_of(evidence.subject)
    bases = {each.basis for each in answers}
    if made.fitted_to and "votes" in bases:
        said.append(
            "The tie rate and the level and spread of the scores come from the calibration, so a "
            "match there is no test."
        )
    if made.fitted_to and "ratings" in bases:
        said.append(
            "The ratings' place on the scale, their spread and the raters' leniency were put in, "
            "so a match there is no test."
        )
    if fitted := [each.question for each in answers if each.question in made.absolute]:
        said.append(
            f"On {listed(fitted)}, the level and spread of the scores were fitted to people, so a "
            "match there is no test."
        )
    if effects := [
        f"{TESTS[test]} by {grouping(by)}"
        for by, test in sorted(made.assumed_effects)
        if test == "taste" or ("votes" if test == "tie_rate" else "ratings") in bases
    ]:
        said.append(f"These differences were put in: {listed(effects)}.")
    if made.out_of_fold:
        said.append(
            f"The calibration saw {made.out_of_fold:,} of the photos. Each was predicted out of "
            "fold, by a fit that left it out."
        )
    return " ".join(said)
