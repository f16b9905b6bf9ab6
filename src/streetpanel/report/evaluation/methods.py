"""A methods paragraph, and the parameters that Quintana et al. (2025) report in their Table 1."""

import re
from importlib.metadata import version

import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS, by_question
from streetpanel.core.responses import Responses
from streetpanel.evaluation.evidence import Evidence
from streetpanel.report.evaluation.words import TESTS, grouping, how_many, listed, with_interval
from streetpanel.report.rendering import counted, percent

_SCORES = {
    "q": "Q scores (Salesses et al., 2013)",
    "q-published": "Q scores (Salesses et al., 2013), computed as in the published SPECS tables",
    "bradley-terry": "Bradley-Terry scores with ties, since pairs were not random",
}
_DEMOGRAPHICS = ("country", "gender", "age_group", "income_group", "education_group")
_TO_ADD = "(yours to add)"


def paragraph(evidence: Evidence) -> str:
    comparison, settings = evidence.comparison, evidence.settings
    described = [_described(side) for side in reversed(evidence.sides)]
    said = [
        f"Using streetpanel {version('streetpanel')}, we "
        + (f"compared {' with '.join(described)}" if evidence.run else f"analysed {described[0]}")
        + f", on {counted(len(comparison.images), 'shared image' if evidence.run else 'image')} "
        f"and {counted(len(comparison.questions), 'question')} ({listed(comparison.questions)})."
    ]
    if methods := _methods(evidence, *evidence.sides):
        said.append(
            f"Votes were turned into {listed(methods)}. An image needed {MIN_COMPARISONS} "
            "comparisons to count."
        )
    if any(
        each.basis == "ratings" for side in evidence.sides for each in evidence.answers_of(side)
    ):
        said.append(f"Ratings were averaged. An image needed {MIN_COMPARISONS} ratings to count.")
    if (made := evidence.subject.synthetic) and made.fitted_to:
        seen = f"; the {made.out_of_fold:,} images that it saw were predicted out of fold"
        said.append(
            f"The model was calibrated on {made.fitted_to}{seen if made.out_of_fold else ''}."
        )
    if pd.notna((r := evidence.overall["r"]).value):
        within = evidence.overall["r_within_city"]
        said.append(
            f"The mean Pearson correlation of image scores was {with_interval(r)}"
            + (f", and {with_interval(within)} within cities." if pd.notna(within.value) else ".")
        )
    if evidence.tables.magnitude["matched_comparisons"].notna().any():
        said.append(
            "Before the sizes of scores were compared, both sides were thinned to the same number "
            "of answers an image."
        )
    forms = {comparison.for_sizes(q).method for q, a in comparison.of_humans.items() if a.ballots}
    if other := forms - {each.method for each in comparison.of_humans.values()}:
        said.append(f"To compare sizes, the reference's votes became {_SCORES[other.pop()]}.")
    tests = set(evidence.tables.effects.get("test", ()))
    if "welch" in tests:
        said.append(
            f"Following Quintana et al. (2025), groups' mean scores were compared by Welch's test "
            f"and Games-Howell's, with at least {settings.min_images} images a group."
        )
    if "level" in tests:
        said.append(
            "Groups' levels of rating were compared by a regression with an effect for each image "
            "and errors clustered by participant, their tastes after a curve for each group, and "
            "their use of the scale beyond a shift in an ordinal regression."
        )
    if shuffled := [name for test, name in TESTS.items() if test in tests and test != "welch"]:
        said.append(
            f"{listed(shuffled).capitalize()} were tested by {settings.shuffles:,} "
            "permutations of the participants, "
            "stopped early where p was plainly above 0.05 (Besag and Clifford, 1991). The "
            "false discovery rate was held at 5% (Benjamini and Hochberg, 1995) for each kind of "
            "test, in the whole sample and within countries separately."
        )
    said.append(
        "Intervals are 95%, and allow for the sampling of images (for scores) or of participants "
        f"(for votes and groups). The seed was {settings.seed}."
    )
    said += evidence.check.texts
    said += [f"{credit}." for credit in credits(evidence)]
    return " ".join(said)


def credits(evidence: Evidence) -> list[str]:
    return list(dict.fromkeys(side.credit for side in evidence.sides if side.credit))


def parameters(evidence: Evidence, side: Responses) -> dict[str, str]:
    answers, votes = by_question(side, side.method(side)).values(), side.votes
    scores = pd.concat([each.scores for each in answers])
    cities = side.image_attribute("city").value_counts()
    found = {"Questions": listed((each.question for each in answers), 30)}
    if len(votes):
        if side.knows_participants:
            each = votes.groupby(["participant", "question"]).size().median()
            found["Allocation"] = f"a median of {each:g} pairs a participant and question"
            found["Sample size"] = f"{votes['participant'].nunique():,}"
        found["Votes"] = (
            f"{len(votes):,}, of which {percent((votes['choice'] == 'equal').mean())} ties"
        )
    if rated := [each for each in answers if each.basis == "ratings"]:
        scales = (side.scale(each.question) for each in rated)
        found["Ratings"] = (
            f"{how_many(side.ratings, 'rating', 'participant', side)}, "
            f"from {listed(f'{low:g} to {high:g}' for low, high in scales)}"
        )
    if side.pairing == "adaptive":
        found["Pairing"] = "adaptive, by the scores so far"
    elif "stratum" in side.images:
        found["Pairing"] = "within strata"
    for name in filter(side.participants.__contains__, _DEMOGRAPHICS):
        if len(shares := side.participants[name].value_counts(normalize=True)):
            groups = (f"{group} {percent(share, 0)}" for group, share in shares.items())
            found[grouping(name).capitalize()] = listed(groups, 8)
    if len(counts := scores["comparisons"].dropna()):
        span = f"{counts.min():,.0f} to {counts.max():,.0f}"
        found["Answers an image"] = f"a median of {counts.median():,.0f} a question ({span})"
    scoring = [*_methods(evidence, side), *(["mean ratings"] if rated else [])]
    found["Scoring"] = listed(scoring) or side.published_method or "as given"
    found["Images"] = f"{scores.index.nunique():,}"
    if len(cities):
        found["Cities"] = listed((f"{city} ({count:,})" for city, count in cities.items()), 8)
    if side.synthetic:
        found |= {"Model": side.synthetic.model, **side.synthetic.settings}
    else:
        found["Recruitment and consistency checks"] = _TO_ADD
    return found | {"Image type, source and choice": _TO_ADD}


def _methods(evidence: Evidence, *sides: Responses) -> list[str]:
    answers = (each for side in sides for each in evidence.answers_of(side))
    return [_SCORES[each.method] for each in answers if each.basis == "votes"]


def _described(side: Responses) -> str:
    kind, who = ("synthetic", "persona") if side.synthetic else ("human", "participant")
    tables = {"vote": side.votes, "rating": side.ratings}
    parts = [how_many(t, f"{kind} {noun}", who, side) for noun, t in tables.items() if len(t)]
    if len(side.published):
        parts.append(f"{kind} scores of {counted(side.published['image'].nunique(), 'image')}")
    model = side.synthetic and side.synthetic.settings.get("Model")
    model = model and re.sub(r"(@[0-9a-f]{8})[0-9a-f]+", r"\1", model)
    return f"{' and '.join(parts)} ({f'model: {model}' if model else side.name})"
