"""From human data to the choice model's parameters, and to each image's utility."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from streetpanel.agents.people_parameters import (
    AttributeTests,
    ChoiceParameters,
    PeopleFold,
    QuestionChoices,
    ReferenceSurvey,
    Trend,
    respondent_key,
)
from streetpanel.calibrating.attributes import Named
from streetpanel.calibrating.groups import (
    attributes_by_person,
    fit_tastes,
    in_their_groups,
    taste_factors,
    tie_attributes,
)
from streetpanel.core.answers import Answers, by_question
from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.bradley_terry import fit_utilities
from streetpanel.scoring.choice_fit import NoSpread, fit_choices
from streetpanel.scoring.choice_model import EQUAL, normal_nodes
from streetpanel.scoring.mean_rating import FEWEST_REPEATS, NOISE_OF_A_RATING
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.rater_effects import rater_effects
from streetpanel.scoring.reading_fit import Targets
from streetpanel.scoring.score_curve import ScoredSurvey, matching_survey
from streetpanel.specs_survey import TRAITS

_LOWEST_LOG_THRESHOLD = -20  # where nobody tied
_WIDEST_SPREAD = 4
_LONGEST_SCALE = 10
_PEOPLE_FOLDS = 5
_FEWEST_FOR_HABITS = 20  # people with several votes
# Outside this, a fold leaves too few to fit, or one person no longer moves the fit.
_FEWEST_FOR_FOLDS, _MOST_FOR_FOLDS = 10, 20_000


@dataclass(frozen=True)
class HumanFit:
    """What people's answers show by themselves, before any model has read a photo."""

    source: str
    choices: ChoiceParameters
    scale: ReferenceSurvey
    images: pd.Index
    questions: list[str]
    targets: Targets
    information: Floats  # by question: of one comparison, or NaN where the noise is unknown
    factors: Floats  # by image: the directions along which groups' tastes differ, if they do
    named: Mapping[str, Named] = field(default_factory=dict)
    tastes_of_scores: dict[str, Any] = field(default_factory=dict)  # the same in every fold


def answers_of(humans: Responses) -> dict[str, Answers]:
    """On the scale of `rate`, which predicts a survey of random pairs to stand beside this one."""
    return by_question(humans, replace(humans, pairing="random").method(humans))


def judged_images(answers: Answers) -> pd.Index:
    return answers.arrays.images if answers.arrays else answers.scores.index


def fit_people(
    humans: Responses,
    questions: Sequence[str],
    usual: ChoiceParameters,
    scant: Collection[str] = (),
    named: Mapping[str, Named] | None = None,
) -> HumanFit:
    """What the answers can't show is taken from `usual`.

    The `scant` questions have too few answers or people for their agreement to show the spread.
    """
    answered, named = answers_of(humans), named or {}
    asked = [answered[question] for question in questions]
    images = pd.Index(np.unique(np.concatenate([judged_images(answers) for answers in asked])))
    assumed = {a.question: _assumed_spread(a, usual) for a in asked if a.question in scant}
    others = from_votes(humans, [name for name in questions if name not in assumed], usual, named)
    spreads = {name: assumed.get(name, others.of(name).spread) for name in questions}
    choices = from_votes(humans, questions, usual, named, spreads) if assumed else others
    utility, noise, counts = np.full((3, len(images), len(questions)), np.nan)
    fitted = {}
    for index, answers in enumerate(asked):
        question = answers.question
        fitted[question], found = _of_question(answers, choices, usual)
        found = found.reindex(images)
        utility[:, index], noise[:, index], counts[:, index] = found.to_numpy(float).T
        if not np.nanstd(utility[:, index]) > 0:
            raise StreetpanelError(
                f"In {humans.name}, all images score alike on '{question}'. Leave that question "
                "out, by naming the others with --question."
            )
    targets = Targets(utility, noise, np.array([assumed.get(name, np.nan) for name in questions]))
    choices = choices.model_copy(update={"questions": fitted})
    compared = counts[counts > 0]
    scale = ReferenceSurvey(
        method=asked[0].method,
        images=len(images),
        comparisons=compared.mean() if len(compared) else ReferenceSurvey().comparisons,
    )
    precision = np.nansum(np.divide(1, noise, where=counts > 0, out=0 * noise), axis=0)
    total = np.nansum(counts, axis=0)
    is_counted = (total > 0) & ~np.isin(questions, list(scant))
    information = np.where(is_counted, precision / np.maximum(total, 1), np.nan)
    factors = taste_factors(targets)
    source = humans.credit.removeprefix("Derived from ") if humans.credit else humans.name
    return HumanFit(
        source, choices, scale, images, list(questions), targets, information, factors, named
    )


def _assumed_spread(answers: Answers, usual: ChoiceParameters) -> float:
    """The usual one, unless votes are more decided: one person agrees with themselves."""
    own = fit_utilities(*answers.ballots.arguments).prior.spread if answers.ballots else 0
    return float(np.clip(own, usual.of(answers.question).spread, _WIDEST_SPREAD))


def with_tastes(choices: ChoiceParameters, humans: Responses, people: HumanFit) -> ChoiceParameters:
    utility = pd.DataFrame(people.targets.utility, people.images, people.questions)
    tastes, p_values = fit_tastes(humans, utility, people.factors, people.tastes_of_scores)
    evidence = dict(choices.evidence)
    for attribute, p in p_values.items():
        evidence[attribute] = evidence.get(attribute, AttributeTests()).model_copy(
            update={"taste_p": p}
        )
    return choices.model_copy(update={"tastes": tastes, "evidence": evidence})


def people_folds(humans: Responses, people: HumanFit, by_taste: bool) -> list[PeopleFold]:
    """Published scores can't be had without some people, so what rests on them stays."""
    voters = humans.participants[
        humans.participants["participant"].isin(humans.votes["participant"])
    ]
    if not _FEWEST_FOR_FOLDS <= people.choices.people <= _MOST_FOR_FOLDS:
        return []
    keys = np.array([respondent_key(person) for person in voters.to_dict("records")])
    fold = np.argsort(np.argsort(keys)) % _PEOPLE_FOLDS
    folds = []
    for index in range(_PEOPLE_FOLDS):
        left_out = humans.votes["participant"].isin(voters["participant"][fold == index])
        rest = replace(humans, votes=humans.votes[~left_out])
        try:
            choices = from_votes(rest, people.questions, people.choices, people.named)
        except StreetpanelError:  # too few votes are left to show the spread
            spreads = {name: each.spread for name, each in people.choices.questions.items()}
            choices = from_votes(rest, people.questions, people.choices, people.named, spreads)
        choices = choices.model_copy(
            update={"questions": people.choices.questions | choices.questions}
        )
        folds.append(
            PeopleFold(
                people=keys[fold == index].tolist(),
                choices=with_tastes(choices, rest, people) if by_taste else choices,
            )
        )
    return folds


def from_votes(
    humans: Responses,
    questions: Sequence[str],
    usual: ChoiceParameters,
    named: Mapping[str, Named] | None = None,
    spreads: Mapping[str, float] | None = None,
) -> ChoiceParameters:
    votes = humans.votes[humans.votes["question"].isin(questions)]
    if votes.empty:
        return usual.model_copy(update={"votes": 0, "people": 0, "tastes": {}, "evidence": {}})
    ballots = Ballots.of(votes)
    question, asked = pd.factorize(votes["question"])
    people = attributes_by_person(humans, votes, ballots)
    count, tying = len(people), {}
    for name, own in (named or {}).items():
        if any(effect == "tie_rate" for _, effect in own.shown):
            tying[name] = own.groups(name, humans, votes)
    ballots, people = in_their_groups(
        ballots, people.drop(columns=list(tying), errors="ignore"), tying
    )
    tied = ballots.choice == EQUAL
    kept, p_values = tie_attributes(people, ballots.person, question, tied, list(tying))
    columns = np.column_stack([np.empty((len(people), 0)), *(each.columns for each in kept)])
    voted_again = (np.bincount(ballots.person) > 1).sum()
    shows_habits = EQUAL in ballots.choice and voted_again >= _FEWEST_FOR_HABITS
    if spreads is None and humans.pairing == "adaptive":
        by_name = votes.groupby("question")
        spreads = {str(name): _spread_of_pairs(Ballots.of(rows)) for name, rows in by_name}
    try:
        fit = fit_choices(
            *(ballots.person, question, ballots.left, ballots.right, ballots.choice, columns),
            habit_sd=None if shows_habits else usual.habit_sd,
            spreads=None if spreads is None else np.array([spreads[name] for name in asked]),
        )
    except NoSpread as error:
        raise StreetpanelError(
            f"In {humans.name}, the votes on '{asked[error.question]}' agree {error.how} to show "
            "how much the images differ. Add votes, or name the other questions with --question."
        ) from None

    effects, trends, raw = {}, {}, iter(fit.effects)
    for each in kept:
        shrunk = {str(level): each.share_kept * float(next(raw)) for level in each.columns}
        if each.name in TRAITS and each.name not in tying:
            trends[each.name] = Trend(centre=people[each.name].mean(), slope=shrunk[each.name])
        else:
            effects[each.name] = shrunk
    thresholds = np.maximum(fit.log_threshold, _LOWEST_LOG_THRESHOLD)
    return ChoiceParameters(
        votes=len(votes),
        people=count if humans.knows_participants else 0,
        questions={
            name: QuestionChoices(spread=spread, log_threshold=threshold)
            for name, spread, threshold in zip(asked, fit.spread, thresholds, strict=True)
        },
        threshold_effects=effects,
        threshold_trends=trends,
        habit_sd=fit.habit_sd,
        evidence={attribute: AttributeTests(ties_p=p) for attribute, p in p_values.items()},
    )


def _spread_of_pairs(ballots: Ballots) -> float:
    """The spread at which random pairs would be as close as these, which were chosen to be."""
    fit, (_, shown) = fit_utilities(*ballots.arguments), ballots.showings
    apart = np.mean((fit.utilities[ballots.left] - fit.utilities[ballots.right]) ** 2)
    return float(np.sqrt(apart / 2 + np.mean(fit.deviation[shown] ** 2)))


def _of_question(
    answers: Answers, choices: ChoiceParameters, usual: ChoiceParameters
) -> tuple[QuestionChoices, pd.DataFrame]:
    """Its parameters, and by image the `utility`, its `noise` and the `counts` of comparisons."""
    if answers.ballots:
        fitted = choices.of(answers.question)
        found = _of_votes(answers.ballots, fitted, choices.habit_sd)
        if answers.source.pairing == "adaptive":  # that of all images, not of the pairs shown
            alone = Targets(found[["utility"]].to_numpy(), found[["noise"]].to_numpy())
            fitted = fitted.model_copy(update={"spread": alone.covariance().item() ** 0.5})
        return fitted, found
    if answers.scored_by_method and answers.scores["comparisons"].notna().all():
        return _of_q(answers.scores, answers.method, choices.habit_sd)
    fitted, arrays = usual.of(answers.question), answers.arrays
    means = _means(arrays) if isinstance(arrays, Ratings) else _of_scores(answers.scores)
    return fitted, _of_means(means["score"], means["noise"], fitted.spread)


def _of_votes(ballots: Ballots, fitted: QuestionChoices, habit_sd: float) -> pd.DataFrame:
    """Bradley-Terry utilities with the pull of their prior undone, which would bias a fit."""
    fit, counts = fit_utilities(*ballots.arguments), ballots.comparisons()
    variance = fit.deviation**2
    reliability = np.maximum(1 - variance * fit.prior.precision, 1e-6)
    # That fit has one threshold for all. Those who tie a lot flatten its logits.
    habits, weights = normal_nodes()
    own = np.exp(fitted.log_threshold + habit_sd * habits)
    steeper = expit(fit.threshold) * expit(-fit.threshold) / (expit(own) * expit(-own) @ weights)
    utility, noise = steeper * fit.utilities / reliability, steeper**2 * variance / reliability
    return pd.DataFrame({"utility": utility, "noise": noise, "counts": counts}, ballots.images)


def _of_q(
    scores: pd.DataFrame, method: str, habit_sd: float
) -> tuple[QuestionChoices, pd.DataFrame]:
    """The mean of Q shows how often people tied, and its spread how much the images differ."""
    score, counts = scores["score"], scores["comparisons"].clip(lower=1)
    survey = ScoredSurvey(Q_METHODS[method], len(scores), counts.mean())
    curve, log_threshold = matching_survey(survey, score.to_numpy(), habit_sd)
    utility, noise = (score - score.mean()) / curve.slope, curve.noise / counts / curve.slope**2
    return (
        QuestionChoices(spread=curve.spread, log_threshold=log_threshold),
        pd.DataFrame({"utility": utility, "noise": noise, "counts": counts}),
    )


def _of_means(score: pd.Series, noise: pd.Series, spread: float) -> pd.DataFrame:
    """Scores in units of their own. Noise that is not known counts as the model's error."""
    variance = max(score.var() - noise.mean(), 0.1 * score.var(), 1e-12)
    utility = (score - score.mean()) * spread / np.sqrt(variance)
    return pd.DataFrame({"utility": utility, "noise": noise * spread**2 / variance, "counts": 0})


def _of_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers on a short scale are single ratings, whatever their column is called."""
    score = scores["score"].dropna()
    are_ratings = (score == score.round()).all() and score.max() - score.min() <= _LONGEST_SCALE
    return scores.assign(noise=NOISE_OF_A_RATING * score.var() if are_ratings else 0.0)


def _means(ratings: Ratings) -> pd.DataFrame:
    rating = ratings.rating
    if np.ptp(rating):
        rating = (
            rating - rater_effects(ratings.person, ratings.image, rating).leniency[ratings.person]
        )
    by_image = pd.Series(rating).groupby(ratings.images[ratings.image])
    is_repeated = len(rating) - by_image.ngroups >= FEWEST_REPEATS
    within = by_image.var().mean() if is_repeated else NOISE_OF_A_RATING * rating.var()
    return pd.DataFrame({"score": by_image.mean(), "noise": within / by_image.count()})
