"""What a small human pilot shows, with all that it leaves in doubt: beliefs, design and pace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers
from streetpanel.core.ballots import Ballots
from streetpanel.core.responses import Responses
from streetpanel.evaluation.pilot.beliefs import Belief, behaviour
from streetpanel.evaluation.pilot.measured import STATES, MeasuredUtilities, Term, posterior_with
from streetpanel.evaluation.pilot.settings import PEOPLE_BORROWED, USUAL_PACE, Pace
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.bradley_terry import fit_utilities
from streetpanel.scoring.choice_model import draw, probabilities
from streetpanel.scoring.scores import Z_95

_VOTES_FOR_BIAS = (10_000, 10_000, 40_000)
_MOST_REFITS, _MOST_STRETCH = 20, 1.3
_LONGEST_SECONDS = 60  # more is a pause
_MOST_TRIALS, _MOST_LABELS, _SLIDER_POINTS = 1000, 11, 101

ALIKE = 0.9
_SURELY = 0.7  # the near end of a 95% interval must reach this, so that few votes flag nothing
_FEWEST_PHOTOS = 10


class VoteFit(NamedTuple):
    belief: Belief
    measured: MeasuredUtilities
    tie_shares: Floats


def from_votes(
    votes: Ballots,
    images: pd.Index,
    habit_sd: float,
    seed: int,
    terms: Sequence[Term] = (),
    everyone: VoteFit | None = None,
) -> VoteFit:
    """These votes may show only some of `images`. A group's fit is shrunk towards `everyone`'s."""
    place = images.get_indexer(votes.images)
    left, right, choice = place[votes.left], place[votes.right], votes.choice
    raw, threshold = _measure(left, right, choice, len(images))
    usual = everyone.measured.for_a_group if everyone else raw.usual
    measured, stretch, random = replace(raw, usual=usual), 1.0, np.random.default_rng(seed)
    for answers in _VOTES_FOR_BIAS:  # the bias grows with the spread, so each pass finds more
        refits = min(answers // len(left) + 1, _MOST_REFITS)
        stretch = _stretch(left, right, measured, stretch * threshold, refits, random)
        measured = MeasuredUtilities(stretch * raw.value, raw.precision / stretch**2, usual)
    # That fit has one threshold for all, so it is its behaviour that carries over, not its logits.
    agreement = [behaviour(spread, stretch * threshold, 0)[0] for spread in measured.spreads]
    ties = _tie_shares(votes, seed)
    if everyone:
        people = [votes.person.max() + 1, PEOPLE_BORROWED]
        ties = np.average([ties, everyone.tie_shares], axis=0, weights=people)
    seen = np.column_stack([agreement, ties])
    mean, error = posterior_with(measured, terms, seed)
    belief = Belief.matching(mean, error, seen, habit_sd, f"{len(votes):,} votes")
    return VoteFit(belief, measured, ties)


def _measure(left: Ints, right: Ints, choice: Ints, images: int) -> tuple[MeasuredUtilities, float]:
    """Bradley-Terry's utilities with the pull of their prior undone, and its tie threshold."""
    fit = fit_utilities(left, right, choice, images)
    precision = fit.deviation**-2 - fit.prior.precision
    shown = precision > 1e-9
    value = np.divide(fit.utilities / fit.deviation**2, precision, where=shown, out=0 * precision)
    return MeasuredUtilities(value, np.where(shown, precision, 0)), fit.threshold


def _stretch(
    left: Ints,
    right: Ints,
    measured: MeasuredUtilities,
    threshold: float,
    refits: int,
    random: np.random.Generator,
) -> float:
    """With three votes an image, the fit makes very different images look a tenth more alike.

    So votes on the same pairs are simulated with a known spread, to see how much of it is found.
    """
    spread, found, known = float(np.median(measured.spreads)), 0.0, 0.0
    for _ in range(refits):
        truth = random.normal(0, spread, len(measured.value))
        chances = probabilities(truth[left] - truth[right], threshold)
        again = _measure(left, right, draw(chances, random.random(len(left))), len(truth))[0]
        weights = again.weights(spread)
        found += float(weights**2 @ again.value**2 - weights @ (1 - spread**2 * weights))
        known += float(weights**2 @ (truth - truth.mean()) ** 2)
    return float(np.clip(found / max(known, 1e-12), _MOST_STRETCH**-2, 1) ** -0.5)


def _tie_shares(votes: Ballots, seed: int) -> Floats:
    """By a Bayesian bootstrap of people, since ties are their habit."""
    ties, asked = votes.ties_and_votes()
    weights = np.random.default_rng(seed).exponential(size=(STATES, len(asked)))
    return np.asarray(weights @ ties / (weights @ asked))


def pace_of(pilot: Responses) -> Pace:
    """The median person's mean, from seconds by answer, seconds by person, or times of day."""
    if pilot.synthetic:
        return USUAL_PACE
    answers = pd.concat([pilot.votes, pilot.ratings], ignore_index=True)
    who, nothing = answers["participant"], pd.Series(dtype=float)

    def typical(seconds: pd.Series) -> float:
        return float(
            seconds.astype(float).clip(upper=_LONGEST_SECONDS).groupby(who).mean().median()
        )

    if (seconds := typical(answers.get("seconds", nothing))) > 0:
        return Pace(seconds, USUAL_PACE.other_minutes, "the pilot's seconds an answer")
    whole = pilot.participants.set_index("participant").get("seconds", nothing)
    each = pd.to_numeric(whole, errors="coerce").astype(float) / who.value_counts()
    if (seconds := float(each.dropna().median())) > 0:
        return Pace(seconds, 0, "the pilot's time for a whole survey, over its answers")
    if "time" in answers:
        gaps = answers.sort_values("time").groupby("participant")["time"].diff()
        if (seconds := typical(gaps.dt.total_seconds())) > 0:
            return Pace(seconds, USUAL_PACE.other_minutes, "the gaps between the pilot's answers")
    return USUAL_PACE


def finishers_of(pilot: Responses, everyone: pd.Series) -> pd.Series:
    """They show the survey's length. Everyone, unless some are known to have finished."""
    said = pilot.participants.set_index("participant").get("finished", pd.Series(dtype=object))
    finishers = everyone[everyone.map(said).astype(str) == "True"]
    return finishers if len(finishers) else everyone


def trials_each(asked: Sequence[Answers], finishers: pd.Series) -> int | None:
    """How many of one of these questions a person got, if that is known."""
    if not (asked and asked[0].source.knows_participants):
        return None
    answers = sum(int(respondents(each).isin(finishers).sum()) for each in asked)
    return min(max(round(answers / len(finishers) / len(asked)), 1), _MOST_TRIALS)


def respondents(answers: Answers) -> pd.Series:
    """Who gave each."""
    return (answers.votes if answers.ballots else answers.ratings)["participant"]


def question_of(answers: Answers, finishers: pd.Series) -> dict[str, Any]:
    """As a study file would have it."""
    named = {"name": answers.question, "text": answers.question}
    if answers.ballots:
        has_slider = "slider" in answers.votes and answers.votes["slider"].count()
        return named | {"kind": "slider" if has_slider else "pair"}
    # Someone who answered in two roles met the same images twice.
    once = replace(answers, ratings=answers.ratings.drop_duplicates(["participant", "image"]))
    each = trials_each([once], finishers)
    images_each = each and min(each, len(answers.scores))
    rated = named | {"kind": "rating", "images_each": images_each}
    if len(values := values_of(answers)) > _MOST_LABELS:
        return rated
    return rated | {"scale": [f"{value:g}" for value in values], "values": values.tolist()}


def values_of(answers: Answers) -> Floats:
    """The points of the ratings' scale, or 101 of them if it is finer than that."""
    low, high = answers.source.scale(answers.question)
    given = np.unique([low, high, *answers.ratings["rating"].dropna().unique()])
    if len(given) < 2:
        return np.linspace(low, low + 1, _SLIDER_POINTS)
    is_short_and_whole = high - low < _MOST_LABELS and not (given % 1).any()
    steps = (given - low) / (1 if is_short_and_whole else np.diff(given).min())
    is_even = np.allclose(steps, steps.round(), atol=0.01)
    if not is_even and len(given) <= _MOST_LABELS:
        return given
    points = min(round(steps[-1]) + 1, _SLIDER_POINTS) if is_even else _SLIDER_POINTS
    return np.linspace(low, high, points).round(10)


class SimilarQuestions(NamedTuple):
    """They order the images alike, or the one as the other reversed."""

    first: str
    second: str
    r: float
    std_error: float
    basis: str


def similar_readings(guesses: Mapping[str, Floats]) -> list[SimilarQuestions]:
    """A model may read two questions alike that people tell apart, so these have no error."""
    r = pd.DataFrame(guesses).corr(min_periods=_FEWEST_PHOTOS).to_dict()
    pairs = (
        SimilarQuestions(a, b, r[a][b], np.nan, "readings") for a, b in combinations(guesses, 2)
    )
    return sorted((each for each in pairs if abs(each.r) >= ALIKE), key=lambda each: -abs(each.r))


def similar_votes(measured: Mapping[str, MeasuredUtilities]) -> list[SimilarQuestions]:
    """With the votes' noise taken out."""
    found = []
    for a, b in combinations(measured, 2):
        r, error = _correlation(measured[a], measured[b])
        if abs(r) >= max(ALIKE, _SURELY + Z_95 * error):
            found.append(SimilarQuestions(a, b, r, error, "votes"))
    return sorted(found, key=lambda each: -abs(each.r))


def _correlation(first: MeasuredUtilities, second: MeasuredUtilities) -> tuple[float, float]:
    """Between two questions' true utilities, with its standard error. NaN without shared images."""
    both = (first.precision > 0) & (second.precision > 0)
    if both.sum() < _FEWEST_PHOTOS:
        return np.nan, np.nan
    own = [float(np.median(each.spreads)) for each in (first, second)]
    weight = (first.weights(own[0]) * second.weights(own[1]))[both]
    x, y = (
        each.value[both] - np.average(each.value[both], weights=weight) for each in (first, second)
    )
    products = x * y / (own[0] * own[1])
    r = np.average(products, weights=weight)
    error = np.linalg.norm(weight * (products - r)) / weight.sum()
    return float(np.clip(r, -1, 1)), float(error)
