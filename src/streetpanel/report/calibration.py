"""What `calibrate` and `rate` say of their results."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.people_parameters import OTHERS, ChoiceParameters
from streetpanel.calibrating.attributes import Named
from streetpanel.calibrating.groups import FURTHER, MIN_GROUP, PLANNED
from streetpanel.core.responses import ALL, Effect, Responses
from streetpanel.errors import all_of, some_of
from streetpanel.places.unusual import counted_reasons, unusual_in
from streetpanel.report.understanding import DESCRIBED
from streetpanel.scoring.methods import MEAN

_FITTED = (*PLANNED, *FURTHER)
_MOST_NAMED = 30
_EFFECTS: dict[Effect, str] = {
    "level": "level",
    "taste": "taste",
    "scale_use": "use of the scale",
    "tie_rate": "ties",
}
_Rows = Iterator[tuple[str, str, float | None]]


def unknown_attributes(humans: Responses, named: Collection[str]) -> Iterator[str]:
    if unknown := [name for name in _attributes(humans) if name not in (*_FITTED, *named)]:
        yield f"Not fitted: {some_of(unknown, _MOST_NAMED)}. To fit an attribute, name it in --by."


def about_attributes(calibration: Calibration, named: Mapping[str, Named]) -> Iterator[str]:
    """What was found of those that --by named, and what was made of it."""
    choices = calibration.choices
    for name, attribute in calibration.attributes.items():
        tests = all_of([f"{_EFFECTS[effect]} (p = {p:.2g})" for effect, p in attribute.p.items()])
        effects = [each for groups in attribute.effects.values() for each in groups.values()]
        fitted: set[str] = {kind for each in effects for kind in each.kinds if kind != "taste"}
        fitted |= {"tie_rate"} if choices.votes and name in choices.threshold_effects else set()
        fitted |= {"taste"} if any(each.taste is not None for each in effects) else set()
        count = len(attribute.groups.keys() - {OTHERS})
        found = all_of(
            [words for effect, words in _EFFECTS.items() if effect in fitted] or ["none"]
        )
        yield (
            f"The {count} groups of {name} were tested for {tests}. Effects fitted: {found}."
            if tests
            else f"The groups of {name} have too few answers to be tested, so no effect is fitted."
        )
        if "taste" in {effect for _, effect in named[name].shown} - fitted:
            yield (
                f"The groups of {name} rank images differently. Learning how takes --ask single, "
                "a local model, and 10 photos that several groups judged."
            )


def untested_attributes(humans: Responses, calibration: Calibration) -> Iterator[str]:
    fitted, named = calibration.choices, calibration.attributes
    known = [name for name in _attributes(humans) if name in _FITTED and name not in named]
    if untested := [name for name in known if name not in fitted.evidence]:
        yield (
            f"Not fitted: {all_of(untested)}. Unless it is named in --by, that takes votes with "
            f"ties by known participants, and two groups of {MIN_GROUP} of them, or "
            f"{2 * MIN_GROUP} with a trait from 1 to 5."
        )
    tested = [name for name in known if name not in untested]
    if ties_alone := [name for name in tested if fitted.evidence[name].taste_p is None]:
        yield (
            f"Tested only for how often people tie: {all_of(ties_alone)}. Tastes are fitted with "
            "--ask single and a local model, from three questions or more that go together."
        )


def _attributes(humans: Responses) -> list[str]:
    """Without the halves of age, which are made from `age_group`."""
    columns = [
        *humans.attribute_names(),
        *(n for by in humans.published["by"].unique() for n in by.split(" x ")),
    ]
    return [
        name for name in dict.fromkeys(columns) if name not in ("participant", "age_group_2", ALL)
    ]


def about_scale(rated: pd.DataFrame, calibration: Calibration) -> str | None:
    """A run has a column `score` too, which is another quantity."""
    fitted = rated[rated["basis"].isin(["fitted", "out of fold"])]
    if fitted.empty:
        return None
    if (fitted["method"] == MEAN).all():
        return "Fitted scores are the mean rating that such people would give, on their own scale."
    fitted = fitted[fitted["method"] != MEAN]
    return (
        f"Fitted scores are on the scale {fitted['method'].iloc[0]}, and relative to the "
        f"calibration's {calibration.scale.images:,} images. A run's `score` is relative to the "
        "run's own."
    )


def about_worth(rated: pd.DataFrame) -> str | None:
    if (worth := rated["worth"].dropna()).empty:
        return None
    span = f" ({worth.min()} to {worth.max()} by question)" if worth.nunique() > 1 else ""
    return f"A score is worth about {worth.median():.0f} human comparisons of its image{span}."


def caveats_of_rated(rated: pd.DataFrame) -> Iterator[str]:
    if len(unusual := unusual_in(rated)):
        yield f"The table marks unusual images. {counted_reasons(unusual)}"
    if unscored := rated["score"].isna().sum():
        yield f"{unscored:,} of {len(rated):,} scores are missing, since the model gave no reading."
    if len(bare := rated.loc[rated["basis"] == "unfitted", "question"].unique()):
        yield (
            f"Not fitted to people: {', '.join(bare)}. Those scores are relative to these images, "
            "and their intervals allow for a reading that is unrelated to people's."
        )
    if len(described := rated.loc[rated["basis"] == "described", "question"].unique()):
        yield (
            f"Described, and not fitted to people: {', '.join(described)}. Those scores are "
            f"relative to these images. {DESCRIBED}"
        )
    if (rated["basis"] == "relative").any():
        yield "With --read-as, scores and their intervals are relative to these images."


def calibration_table(calibration: Calibration) -> pd.DataFrame:
    """Its parameters and quality, as `parameter, of, value`."""
    measured = pd.DataFrame(_about_the_model(calibration), columns=["parameter", "of", "value"])
    measured = measured.astype({"value": float}).dropna()
    is_r = measured["parameter"].str.startswith("r_")
    means = measured[is_r].groupby("parameter", as_index=False, sort=False)["value"].mean()
    people = pd.DataFrame(_about_people(calibration), columns=measured.columns).dropna()
    tables = [means.assign(of="mean")[measured.columns], measured, people.astype({"value": float})]
    return pd.concat(tables, ignore_index=True)


def _about_the_model(calibration: Calibration) -> _Rows:
    for name, fitted in calibration.images.questions.items() if calibration.images else ():
        yield from ((parameter, name, value) for parameter, value in fitted.quality)
    if pairs := calibration.pairs:
        sharpness = pairs.sharpness[-1][-1]
        yield "temperature", "all questions", 1 / sharpness if sharpness else np.inf
        for name, asked in pairs.questions.items():
            yield from ((key, name, value) for key, value in asked if key != "prompt")


def _about_people(calibration: Calibration) -> _Rows:
    choices = calibration.choices
    for name, fitted in choices.questions.items():
        yield from ((parameter, name, value) for parameter, value in fitted)
    if choices.votes:  # or else they are the shipped file's
        yield from _about_ties(choices)
    for groups in choices.tastes.values():
        for group, by_question in groups.items():
            yield "taste_sd", group, np.sqrt(np.square([*by_question.values()]).sum(1).mean())
    for attribute, evidence in choices.evidence.items():
        yield from ((parameter, attribute, p) for parameter, p in evidence)
    for name, scale in calibration.ratings.items():
        yield from (("rating_slope", name, scale.slope), ("leniency_sd", name, scale.leniency_sd))
    for attribute, named in calibration.attributes.items():
        yield from ((f"{effect}_fdr", attribute, p) for effect, p in named.p.items())
        for question, effects in named.effects.items():
            for group, effect in effects.items():
                sizes = effect.model_dump(include={"level", "stretch", "slope"}).items()
                of = f"{question}, {attribute}: {group}"
                yield from ((f"group_{part}", of, size) for part, size in sizes if size)


def _about_ties(choices: ChoiceParameters) -> _Rows:
    for effects in choices.threshold_effects.values():
        yield from (("threshold_effect", group, value) for group, value in effects.items())
    for trait, trend in choices.threshold_trends.items():
        yield "threshold_slope", trait, trend.slope
    yield "habit_sd", "everyone", choices.habit_sd
