"""What a reader of a score table must be told beside it."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.core.responses import Responses
from streetpanel.errors import some_of
from streetpanel.evaluation.question_scores import FEW_ANSWERS, FEW_PEOPLE, UNSAMPLED, Scored
from streetpanel.evaluation.source_scores import NOISE_ONLY
from streetpanel.scoring.methods import BRADLEY_TERRY, FROM_0_TO_10, MEAN, MULTINOMIAL
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q

_MOST_LISTED = 10


def listed(names: Iterable[str]) -> str:
    return some_of(sorted(names), _MOST_LISTED)


def about_method(source: Responses, asked: str | None) -> Iterator[str]:
    if source.pairing == "adaptive" and len(source.votes):
        if asked is None:
            yield f"Images were paired by scores, so the method is {BRADLEY_TERRY}."
        elif asked in FROM_0_TO_10:
            yield f"Images were paired by scores, but {asked} takes pairs as random."
    if source.weights is not None:
        yield "Each participant counts by their weight."
    if flat := source.ratings["rating"].isna().sum():
        yield f"{flat:,} ratings are left out: their raters gave every image the same one."


def unused(
    table: pd.DataFrame,
    responses: Responses,
    method: str | None,
    prior: bool,
    standardise: bool,
    seed: int,
) -> Iterator[str]:
    """What was given, and reached only some of the questions."""
    of_ratings = table["question"].isin(
        table["question"][table["source"].str.startswith("ratings")].unique()
    )
    rated, others = (set(table["question"][rows].unique()) for rows in (of_ratings, ~of_ratings))
    if unscored := set(responses.overall_scores["question"].unique()) - rated - others:
        yield (
            f"Left out: {listed(unscored)}. They have only published scores, and {method} needs "
            "votes."
        )
    if len(responses.choices):
        yield "The stated choices are not used. `choices` analyses them."
    if both := others & set(responses.ratings["question"]):
        yield f"The ratings on {listed(both)} are not used beside votes. Use --method {MEAN}."
    if rated and method not in (None, MEAN) and not prior:
        yield f"{method} is for votes, and is not used on {listed(rated)}: ratings get their mean."
    if standardise and others and method != MULTINOMIAL:
        yield f"--standardise is not used on {listed(others)}, which has no ratings to even out."
    if seed and not table["interval"].str.contains("half-samples|simulation").any():
        yield "--seed is not used, as no interval comes from resampling."


def notes(table: pd.DataFrame, scored: Mapping[str, Scored]) -> Iterator[str]:
    yield from _on_ranking(table, scored)
    if len(published := table["question"][table["source"] == "published"].unique()):
        yield (
            f"There are no votes on {listed(published)}, so the scores that came with the data are "
            "shown. The method column says how each was scored."
        )
    if few := table["too_few"].sum():
        yield (
            f"{few:,} of {len(table):,} scores rest on fewer than {MIN_COMPARISONS} answers, "
            "and are marked too_few."
        )
    for order in {each.settings["order"] for each in scored.values() if "order" in each.settings}:
        yield f"TrueSkill depends on the order of the votes. It took them in {order}."
    kinds = set(table["interval"].unique())
    if none := table["interval"].isin([FEW_ANSWERS, FEW_PEOPLE]).sum():
        yield (
            f"{none:,} of {len(table):,} scores have no interval: their answers are too few, or "
            "from too few people, to show how far other people's would differ."
        )
    if UNSAMPLED in kinds:
        yield (
            "These are too many votes to resample, so the intervals come from the model's own "
            "deviation, which takes the votes as independent."
        )
    if NOISE_ONLY in kinds:
        yield (
            "These scores are synthetic. Intervals of simulation noise only do not show how far "
            "the model is from people."
        )
    for question, each in scored.items():
        is_rated = each.settings["method"] == MEAN
        kind, unit = ("ratings", "ratings") if is_rated else ("votes", "comparisons")
        if (worth := each.settings.get("prior_worth")) == 0:
            yield f"{question}: the {kind} do not bear the prior out, so it was not used."
        elif worth:
            yield (
                f"{question}: the prior predicts {each.settings['prior_explained']:.0%} of the "
                f"variance between images, and is worth {worth:.1f} {unit} of each."
            )


def _on_ranking(table: pd.DataFrame, scored: Mapping[str, Scored]) -> Iterator[str]:
    if (table["group"] > 1).any():
        yield "Compare scores only within one number of the group column."
    if misranked := [question for question, each in scored.items() if each.misranked]:
        outcome = (
            "Those images have their win rate instead, from 0 to 10, as the method column shows."
            if (table["method"] == "win-rate").any()
            else "Their order may be upside down. Use --method win-rate or bradley-terry."
        )
        yield (
            f"Q can't rank a group of fewer than {MIN_IMAGES_FOR_Q} images that have beaten each "
            f"other, as on {listed(misranked)}. {outcome}"
        )
