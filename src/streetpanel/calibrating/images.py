"""Fitting a model's readings or role-play to people's utilities, also without each fold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import (
    AskedInPairs,
    Calibration,
    FittedQuestion,
    Fold,
    ImageModel,
    Packed,
    PairModel,
    Quality,
    QuestionReadings,
    Readings,
    distances,
    log_odds,
)
from streetpanel.agents.single.described import DESCRIBED_R
from streetpanel.agents.single.panel import covariance
from streetpanel.calibrating.effects import fit_effects
from streetpanel.calibrating.people import HumanFit, people_folds, with_tastes
from streetpanel.core.ballots import codes
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError
from streetpanel.messages import progress
from streetpanel.places.near_duplicates import first_alike, likeness
from streetpanel.places.photos import Photo
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import CHOICES, EQUAL
from streetpanel.scoring.reading_fit import Linear, Prior, Targets, fit_readings, inverse_sd, joined
from streetpanel.survey_engine.questions import Ends

FOLDS = 10
_FEWEST_CITIES = 3
_FEWEST_PHOTOS = 10  # outside a fold, for each question
_FACTOR_NOISE = 0.2  # any share will do: the fit finds how much the features leave unexplained
_LEAST_UNEXPLAINED = 0.05
_SHARE_OF_A_GUESS, _SD_OF_SHARES = 1 - DESCRIBED_R**2, 0.3  # unexplained, over questions
_BEYOND_THE_USUAL = 1.15
_ODDER_BY = 2.5  # logits: twelve times the odds of nearly the oddest photo
_FEWEST_ANSWERS = 20
_PARTS_OF_AN_ENCODER, _FEWEST_FEATURES = 6, 500  # tastes follow the last part
_CAPTIONS_BESIDE_LAYERS = 0.25


@dataclass(frozen=True)
class ReadPhotos:
    """Photos that people judged and a model has read."""

    rows: Ints  # among HumanFit.images
    likenesses: list[str]
    cities: pd.Series
    readings: Floats  # (photos, questions, models)
    features: Floats  # (photos, features), and last the readings of `captions`
    out_of_domain: dict[str, Floats]
    model_names: list[str]
    models: list[str]  # as `Reader.model_ids` gives them
    prompts: list[list[str]]  # by question and model
    prior: Prior | None = None
    captions: Sequence[Ends] = ()
    least_oddity: Mapping[str, float] = field(default_factory=dict)  # a few photos set no limit
    asked_as: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # to be stored


def calibration_of_readings(
    photos: ReadPhotos, humans: Responses, people: HumanFit, scant: Collection[str] = ()
) -> Calibration:
    # Tastes are weights on factors, which only features predict.
    by_taste = photos.features.shape[1] > 0
    choices = with_tastes(people.choices, humans, people) if by_taste else people.choices
    folds = people_folds(humans, people, by_taste)
    has_tastes = any(each.tastes for each in (choices, *(fold.choices for fold in folds)))
    effects = fit_effects(humans, people, scant, photos.rows if by_taste else None)
    asked = zip(people.questions, photos.prompts, photos.readings.swapaxes(0, 1), strict=True)
    ranges = {
        name: QuestionReadings(prompts=prompts, covariance=covariance(readings[None]).tolist())
        for name, prompts, readings in asked
    }
    return Calibration.new(
        source=people.source,
        choices=choices,
        scale=people.scale,
        people_folds=folds,
        readings=Readings(photos=len(photos.rows), models=photos.model_names, questions=ranges),
        images=fit_images(photos, people, has_tastes, effects.tastes),
        **({"ratings": effects.ratings} if effects.ratings else {}),
        **({"attributes": effects.attributes} if effects.attributes else {}),
    )


def photo_folds(likenesses: list[str]) -> Ints:
    """Copies of one photo share a fold. A photo's fold does not depend on its file's name."""
    names = pd.Series(likenesses).groupby(first_alike(likenesses)).transform("min").to_numpy(str)
    distinct, index = np.unique(names, return_inverse=True)
    return np.random.default_rng(0).permutation(len(distinct))[index] % FOLDS


def fit_images(
    photos: ReadPhotos, people: HumanFit, with_factors: bool, tastes: Sequence[Targets] = ()
) -> ImageModel:
    fold, city = photo_folds(photos.likenesses), _city_folds(photos, people)
    by_fold = [fold == index for index in np.unique(fold)]
    by_city = [city == index for index in np.unique(city[city >= 0])]
    features = photos.features[:, : photos.features.shape[1] - len(photos.captions)]
    mean, sd = (Packed.of(each(features, axis=0), "<f2") for each in (np.mean, np.std))
    unseen, unseen_city = np.full((2, *photos.readings.shape[:2]), np.nan)
    levels, folds = np.zeros(unseen.shape), []
    with progress("Fitting", len(by_fold) + len(by_city) + 1) as advance:
        for held_out in (*by_fold, np.zeros(len(fold), bool)):
            fit = fit_without(held_out, photos, people)
            unseen[held_out] = fit(photos.readings[held_out], photos.features[held_out])
            if photos.prior:
                fitted = fit(photos.readings, photos.features)[~held_out]
                levels[held_out] = np.nanmean(fitted, axis=0)
            fit = joined([fit, *(_taste(each, held_out, photos) for each in tastes)])
            if with_factors:
                fit = joined([fit, _factors(held_out, photos, people)])
            left_out = np.array(photos.likenesses)[held_out].tolist()
            folds.append(Fold.of(left_out, fit, mean.array(), sd.array()))
            advance(1)
        for held_out in by_city:
            fit = fit_without(held_out, photos, people)
            unseen_city[held_out] = fit(photos.readings[held_out], photos.features[held_out])
            advance(1)
    qualities = quality_of(
        unseen, unseen_city, photos.cities, people, photos.rows, levels if photos.prior else None
    )
    return ImageModel(
        models=photos.models,
        questions={
            name: FittedQuestion(prompts=prompts, quality=quality, **photos.asked_as.get(name, {}))
            for name, prompts, quality in zip(
                people.questions, photos.prompts, qualities, strict=True
            )
        },
        feature_mean=mean,
        feature_sd=sd,
        usual_distance=_usual_distance(features, by_city or by_fold),
        usual_oddity={
            kind: max(np.quantile(values, 0.99) + _ODDER_BY, photos.least_oddity.get(kind, -np.inf))
            for kind, values in photos.out_of_domain.items()
        },
        folds=folds,
        **({"captions": photos.captions} if photos.captions else {}),
    )


def fit_without(held_out: np.ndarray, photos: ReadPhotos, people: HumanFit) -> Linear:
    """Images without a photo still show how the questions go together."""
    others = np.setdiff1d(np.arange(len(people.images)), photos.rows[held_out])
    kept = ~held_out
    return fit_readings(
        photos.readings[kept],
        photos.features[kept],
        people.targets.of(photos.rows[kept]),
        people.targets.of(others).covariance(),
        photos.prior,
    )


def _factors(held_out: np.ndarray, photos: ReadPhotos, people: HumanFit) -> Linear:
    """From features alone, since a study may not ask the questions that make up the factors."""
    factors = people.factors[photos.rows[~held_out]]
    targets = Targets(factors, np.full(factors.shape, _FACTOR_NOISE))
    no_readings = np.zeros((*factors.shape, photos.readings.shape[-1]))
    covariance = (1 - _FACTOR_NOISE) * np.eye(factors.shape[1])
    return fit_readings(no_readings, photos.features[~held_out], targets, covariance)


def _taste(departures: Targets, held_out: np.ndarray, photos: ReadPhotos) -> Linear:
    """From what is in a photo, and not its light or wear: the last layers, and the captions."""
    targets, count = departures.of(photos.rows[~held_out]), photos.features.shape[1]
    end = count - len(photos.captions)
    late = np.arange(end)[-max(end // _PARTS_OF_AN_ENCODER, _FEWEST_FEATURES) :]
    # Each column has the same say, so the few captions are repeated up to their share.
    times = 1 + int(_CAPTIONS_BESIDE_LAYERS * len(late) / max(count - end, 1))
    columns = np.append(late, np.repeat(np.arange(end, count), times))
    features = photos.features[~held_out][:, columns]
    no_readings = np.zeros((*targets.utility.shape, photos.readings.shape[-1]))
    fit = fit_readings(no_readings, features, targets, targets.covariance())
    weights = np.zeros((count, len(fit.level)))
    np.add.at(weights, columns, fit.weights)
    return Linear(-features.mean(axis=0) @ fit.weights, fit.slopes, weights)


def _city_folds(photos: ReadPhotos, people: HumanFit) -> Ints:
    """All -1, unless every question keeps enough photos whichever city is left out."""
    city, names = pd.factorize(photos.cities, sort=True)
    city = np.where(city < 0, -1, city % FOLDS)
    judged = np.isfinite(people.targets.utility[photos.rows])
    kept = [judged[city != index].sum(axis=0).min() for index in np.unique(city)]
    usable = len(names) >= _FEWEST_CITIES and min(kept) >= _FEWEST_PHOTOS
    return city if usable else np.full(len(city), -1)


def _usual_distance(features: Floats, parts: list[np.ndarray]) -> float:
    """A little further than nearly any of these photos is from the rest."""
    found = []
    for part in parts:
        rest = features[~part]
        found.append(distances((features[part] - rest.mean(0)) * inverse_sd(rest.var(0))))
    return max(_BEYOND_THE_USUAL * float(np.quantile(np.concatenate(found), 0.95)), 1.0)


def quality_of(
    unseen: Floats,
    unseen_city: Floats,
    cities: pd.Series,
    people: HumanFit,
    rows: Ints,
    levels: Floats | None = None,
) -> list[Quality]:
    """From (photos, questions) predictions. Without cities, the second is all NaN.

    A user's city may be like the calibration's or not, so the error is the mean of both.

    A fit with a prior may have few photos, and gives the mean of each photo's fit as `levels`. That
    falls as the held-out score rises, which would make r negative where there is nothing to find.
    """
    targets, variance = people.targets.of(rows), np.diag(people.targets.covariance())
    estimates = [
        unexplained_share(targets.utility - predicted, targets.noise, variance)
        for predicted in (unseen, unseen_city)
        if np.isfinite(predicted).any()
    ]
    share, doubt = np.mean(estimates, axis=0)
    if levels is not None:  # a few photos, or noisy ones, say little of an error
        noise = pd.DataFrame(targets.noise).median().to_numpy() / variance
        chance = 2 * (_SHARE_OF_A_GUESS + noise) ** 2 / np.isfinite(targets.utility).sum(axis=0)
        own = _SD_OF_SHARES**2 / (_SD_OF_SHARES**2 + chance)
        share = _SHARE_OF_A_GUESS + own * (share - _SHARE_OF_A_GUESS)
    # Near the ceiling the worth rises without bound, so it takes one standard error more.
    cautious = np.minimum(share + doubt, 1)
    worth = (1 / cautious - 1) / variance / people.information
    qualities, unseen = [], unseen if levels is None else unseen - levels
    for index, human in enumerate(targets.utility.T):
        both = pd.DataFrame({"human": human, "model": unseen[:, index]}).dropna()
        apart = pd.DataFrame({"human": human, "model": unseen_city[:, index]}).dropna()
        apart -= apart.groupby(cities.to_numpy()[apart.index]).transform("mean")
        r = correlation(both)
        qualities.append(
            Quality(
                photos=len(both),
                r_unseen_photos=r,
                r_unseen_city=correlation(apart),
                slope=None if r is None else r * both["human"].std() / both["model"].std(),
                error=np.sqrt(share[index] * variance[index]),
                worth=None if np.isnan(worth[index]) else worth[index],
            )
        )
    return qualities


def unexplained_share(residual: Floats, noise: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """By question: the share of the true variance that is missed, and its standard error.

    People's own noise is taken out. On few photos that difference is uncertain, so each question
    is drawn towards the mean of all, by as much as chance accounts for their differences.
    """
    weight = np.where(np.isfinite(residual), np.nan_to_num((noise + variance / 2) ** -2), 0)
    weight /= np.maximum(weight.sum(axis=0), 1e-300)
    excess = np.nan_to_num((residual**2 - noise) / variance)
    share = (weight * excess).sum(axis=0)
    chance = (weight**2 * (excess - share) ** 2).sum(axis=0) + 1e-12
    between = max(share.var() - chance.mean(), chance.mean() / 2)
    own = between / (between + chance)
    shrunk = share.mean() + own * (share - share.mean())
    doubt = np.sqrt(own * chance + (1 - own) ** 2 * chance.mean() / len(share))
    return np.maximum(shrunk, _LEAST_UNEXPLAINED), doubt


def correlation(both: pd.DataFrame) -> float | None:
    """Of the columns `human` and `model`, if both vary."""
    return float(both["human"].corr(both["model"])) if (both.std() > 1e-9).all() else None


def fit_pairs(
    votes: pd.DataFrame,
    photos: Sequence[Photo],
    rows: Ints,
    people: HumanFit,
    model: str,
    prompts: Mapping[str, str],
) -> PairModel:
    """From the model's votes. `rows` are the photos' among people's images, and `prompts` are
    by the name of each question in the votes, in the order of people's questions.

    Sides were drawn at random, so the mean log-odds of left is the bias and needs no human score.
    The differences in people's utilities are regressed on the rest, which their noise leaves
    unbiased. A model that runs against people gets a sharpness of zero.
    """
    question = codes(votes["question"], list(prompts))
    left, right = (codes(votes[side], [p.id for p in photos]) for side in ("left", "right"))
    likenesses = [likeness(photo) for photo in photos]
    certain = np.eye(len(CHOICES))[codes(votes["choice"], CHOICES)]
    chances = votes[[f"p_{choice}" for choice in CHOICES]].to_numpy(float)
    chances = np.where(np.isnan(chances), certain, chances)
    targets, asked = people.targets.of(rows), np.eye(len(people.questions), dtype=bool)[question]
    human = targets.utility[left, question] - targets.utility[right, question]
    noise = targets.noise[left, question] + targets.noise[right, question]
    known = asked & np.isfinite(human)[:, None]
    if (fewest := known.sum(axis=0)).min() < _FEWEST_ANSWERS:
        raise StreetpanelError(
            f"The model gave {fewest.min()} usable answers on "
            f"'{people.questions[fewest.argmin()]}', and a fit needs {_FEWEST_ANSWERS}. Raise -n."
        )
    odds = log_odds(chances)
    bias = odds @ asked / asked.sum(axis=0)
    lead, variance = odds - bias[question], np.diag(people.targets.covariance())
    weight = np.nan_to_num(lead / (noise + variance[question]))

    fold = photo_folds(likenesses)
    count = fold.max() + 1
    sharpness = np.zeros((count + 1, count + 1))
    for without in np.ndindex(sharpness.shape):
        kept = weight * ~(np.isin(fold[left], without) | np.isin(fold[right], without))
        sharpness[without] = max(kept @ np.nan_to_num(human), 0) / max(kept @ lead, 1e-9)
    predicted = sharpness[fold[left], fold[right]] * lead
    residual = np.where(known, (human - predicted)[:, None], np.nan)
    share, _ = unexplained_share(residual, noise[:, None] + 0 * residual, 2 * variance)
    both = pd.DataFrame({"human": human, "model": lead})
    return PairModel(
        model=model,
        questions={
            name: AskedInPairs(
                prompt=prompt,
                side_bias=bias[index],
                error=np.sqrt(share[index] * variance[index]),
                tie_rate=chances[asked[:, index], EQUAL].mean(),
                r_unseen_photos=correlation(both[known[:, index]]),
            )
            for index, (name, prompt) in enumerate(
                zip(people.questions, prompts.values(), strict=True)
            )
        },
        folds=[np.array(likenesses)[fold == index].tolist() for index in range(count)],
        sharpness=sharpness.tolist(),
    )
