"""A calibration and its file. `streetpanel.calibrating` fits one."""

import base64
import json
import zlib
from collections.abc import Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from streetpanel.agents.people_parameters import (
    Attribute,
    ChoiceParameters,
    FilePart,
    PeopleFold,
    RatingScale,
    ReferenceSurvey,
)
from streetpanel.agents.understanding import Understanding
from streetpanel.errors import StreetpanelError, first_problem
from streetpanel.files import replacing
from streetpanel.places.near_duplicates import Likeness, group_of
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.choice_model import LEFT, RIGHT
from streetpanel.scoring.reading_fit import Linear, inverse_sd
from streetpanel.survey_engine.questions import Ends

_MOST_NUMBERS = 20_000_000
# Keeps a certain answer finite, and makes the lead of a near-certain tie small.
_FLOOR = 0.005
UNSEEN = -1
# Steps either side of zero. Their rounding moves a prediction by about 1% of the images' spread.
_WEIGHT_STEPS = 7
FORMAT_VERSION = 3
_OLDEST_FORMAT = 2  # has fewer keys, and is read as it is
SHIPPED = {
    "local": Path(__file__).with_name("calibrations") / "local.json",
    "local:fast": Path(__file__).with_name("calibrations") / "local-fast.json",
}
REFIT = "Drop --calibration, or fit one for it with `streetpanel calibrate`."
MAX_FILE_BYTES = 20 * 1024**2


class Packed(FilePart):
    shape: list[NonNegativeInt]
    type: Literal["i1", "<f2"]
    data: str  # base64 of zlib

    @classmethod
    def of(cls, values: Floats, type: Literal["i1", "<f2"]) -> Self:
        data = base64.b64encode(zlib.compress(values.astype(type).tobytes(), 9)).decode()
        return cls(shape=list(values.shape), type=type, data=data)

    def array(self) -> Floats:
        size = prod(self.shape) * np.dtype(self.type).itemsize
        raw = zlib.decompressobj().decompress(base64.b64decode(self.data), size + 1)
        return np.frombuffer(raw, self.type).reshape(self.shape).astype(float)

    @model_validator(mode="after")
    def _unpacks(self) -> Self:
        try:
            if prod(self.shape) > _MOST_NUMBERS or not np.isfinite(self.array()).all():
                raise ValueError("an array is too large, or not finite")
        except zlib.error:
            raise ValueError("an array is damaged") from None
        return self


class AskedInPairs(FilePart):
    prompt: str  # a hash of the question and of everything else that the model gets
    side_bias: float  # the mean log-odds of left
    error: float = Field(ge=0)  # of an image's utility, in logits
    tie_rate: float  # the model's own, which the choice model's replaces
    r_unseen_photos: float | None


class PairModel(FilePart):
    model: str
    questions: dict[str, AskedInPairs] = Field(min_length=1)
    folds: list[list[Likeness]]
    # One over the temperature, fitted without the left photo's fold and the right one's. The last
    # row and column are for photos in no fold.
    sharpness: list[list[float]]

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if [len(row) for row in self.sharpness] != [len(self.folds) + 1] * (len(self.folds) + 1):
            raise ValueError("its arrays differ in size")
        return self


def log_odds(chances: Floats) -> Floats:
    return np.asarray(np.log((chances[:, LEFT] + _FLOOR) / (chances[:, RIGHT] + _FLOOR)))


class QuestionReadings(FilePart):
    prompts: list[str]  # by model: a hash of what it was asked
    covariance: list[list[float]]  # between the models' readings, over the reference photos


class Readings(FilePart):
    """The range of the readings on reference photos. No human score goes into it."""

    photos: int
    models: list[str]
    questions: dict[str, QuestionReadings] = Field(min_length=1)


class Quality(FilePart):
    """Of one question, on photos that the fit did not see."""

    photos: int
    r_unseen_photos: float | None
    r_unseen_city: float | None
    slope: float | None  # of people's utilities on the predicted ones
    error: float = Field(ge=0)  # the standard deviation that is not explained, in logits
    worth: float | None  # in human comparisons of an image


class Taught(FilePart):
    """Of a question that was fitted to a model's readings, and to no person's answers."""

    teacher: str
    weights: str | None  # of a local one
    r: float = Field(ge=-1, le=1)  # with the teacher, on photos that the fit did not see
    photos: int = Field(ge=4)


def taught_name(question: str) -> str:
    """Apart from those that people answered, whose ties and tastes go by their names."""
    return f"{question} (taught)"


class FittedQuestion(FilePart):
    prompts: list[str]
    quality: Quality
    taught: Taught | None = None
    # As the study had it, where that is not simply a question of SPECS.
    name: str | None = None
    text: str | None = None
    understood: Understanding | None = None


class Fold(FilePart):
    """A linear model. Its outputs are the questions, then the factors that tastes refer to."""

    photos: list[Likeness]  # those that it was not fitted to
    level: list[float]
    slopes: list[list[float]]  # by output and model
    steps: list[float]
    weights: Packed  # by standardised feature and output, in steps
    loadings: list[list[float]] = Field(default_factory=list)  # by caption and output

    @classmethod
    def of(cls, photos: list[str], fit: Linear, mean: Floats, sd: Floats) -> Self:
        """The fit's features go on, after those of `mean`, with the readings of captions."""
        on_features, loadings = np.split(fit.weights, [len(mean)])
        weights = on_features * sd[:, None]
        steps = np.maximum(np.abs(weights).max(axis=0, initial=0), 1e-12) / _WEIGHT_STEPS
        return cls(
            photos=photos,
            level=(fit.level + mean @ on_features).tolist(),
            slopes=fit.slopes.tolist(),
            steps=steps.tolist(),
            weights=Packed.of((weights / steps).round(), "i1"),
            **({"loadings": loadings.tolist()} if len(loadings) else {}),
        )


class ImageModel(FilePart):
    models: list[str]
    questions: dict[str, FittedQuestion] = Field(min_length=1)
    feature_mean: Packed
    feature_sd: Packed
    # Features further than this from their means, in standard deviations, mark an unusual image.
    usual_distance: float = Field(gt=0)
    usual_oddity: dict[str, float]  # and so does more than this of a kind of oddity
    folds: list[Fold] = Field(min_length=1)  # the last was fitted to all photos
    # High and low, of other questions. The encoder's readings of them count like its features.
    captions: list[Ends] = Field(default_factory=list)

    @property
    def feature_count(self) -> int:
        return self.feature_mean.shape[0]

    def fold_of(self, likenesses: Sequence[str]) -> np.ndarray:
        """For each photo, the fold that was fitted without it, or UNSEEN."""
        return group_of(likenesses, [fold.photos for fold in self.folds])

    def from_features(self, features: Floats, fold: np.ndarray) -> tuple[Floats, Floats]:
        """Each photo's outputs before its readings are added, and its distance from the usual."""
        mean, factor, weights = self._unpacked
        standard = (features - mean) * factor
        distance = distances(standard)
        # A straight line says nothing far from its data, so it is not followed there.
        standard /= np.maximum(distance / self.usual_distance, 1)[:, None]
        outputs = np.array([each.level for each in self.folds])[fold]
        for index in np.unique(fold):
            outputs[fold == index] += standard[fold == index] @ weights[index]
        return outputs, distance

    def from_captions(self, readings: Floats, fold: np.ndarray) -> Floats:
        """What the readings of its own captions add to each photo's outputs."""
        loadings = np.array([each.loadings for each in self.folds])
        return np.asarray(np.einsum("pc,pco->po", readings, loadings[fold]))

    def linear(self) -> Linear:
        """The fit to all photos, as `Fold.of` took it."""
        (mean, factor, weights), whole = self._unpacked, self.folds[-1]
        on_features = weights[-1] * factor[:, None]
        stacked = np.vstack([on_features, *whole.loadings])
        return Linear(whole.level - mean @ on_features, np.array(whole.slopes), stacked)

    def slopes(self, fold: np.ndarray, output: int) -> Floats:
        """(photos, models)."""
        return np.asarray(np.array([each.slopes[output] for each in self.folds])[fold])

    @cached_property
    def _unpacked(self) -> tuple[Floats, Floats, list[Floats]]:
        weights = [fold.weights.array() * fold.steps for fold in self.folds]
        return self.feature_mean.array(), inverse_sd(self.feature_sd.array() ** 2), weights

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        features, outputs = self.feature_mean.shape, len(self.folds[0].level)
        fits = len(features) == 1 and self.feature_sd.shape == features
        for fold in self.folds:
            fits &= len(fold.level) == len(fold.steps) == outputs >= len(self.questions)
            fits &= fold.weights.shape == [*features, outputs]
            fits &= [len(row) for row in fold.slopes] == [len(self.models)] * outputs
            fits &= [len(row) for row in fold.loadings] == [outputs] * len(self.captions)
        if not fits:
            raise ValueError("its arrays differ in size")
        return self


def distances(standardised: Floats) -> Floats:
    return np.asarray(np.sqrt((standardised**2).sum(axis=1) / max(standardised.shape[1], 1)))


class Calibration(FilePart):
    format: Literal["streetpanel calibration"]
    version: int
    source: str
    taste_of: dict[str, str] = Field(default_factory=dict)  # by question that one or two answered
    choices: ChoiceParameters
    people_folds: list[PeopleFold] = Field(default_factory=list)
    scale: ReferenceSurvey = ReferenceSurvey()
    ratings: dict[str, RatingScale] = Field(default_factory=dict)  # by question
    attributes: dict[str, Attribute] = Field(default_factory=dict)
    # Of several attributes: the share of people in each combination of groups, in that order.
    crossed: list[tuple[list[str], PositiveFloat]] = Field(default_factory=list)
    readings: Readings | None = None
    images: ImageModel | None = None
    pairs: PairModel | None = None

    @classmethod
    def new(cls, **parts: Any) -> Self:
        return cls(format="streetpanel calibration", version=FORMAT_VERSION, **parts)

    @classmethod
    def shipped(cls, model: str = "local") -> Self:
        """Any other model takes what that of `local` says of people."""
        return cls.load(SHIPPED.get(model, SHIPPED["local"]))

    @classmethod
    def load(cls, path: Path) -> Self:
        remedy = "Give a file written by `streetpanel calibrate`."
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise StreetpanelError(f"{path} is no file of up to 20 MB. {remedy}")
        try:
            content = json.loads(path.read_bytes())
            if isinstance(content, dict):
                _require_format(path, int(content.get("version", FORMAT_VERSION)))
            return cls.model_validate(content)
        except (ValueError, TypeError, RecursionError) as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else error
            raise StreetpanelError(f"{path} is not a calibration ({cause}). {remedy}") from None

    def stored(self) -> dict[str, Any]:
        """What its file has and no more, so that a run of an earlier release compares equal."""
        return self.model_dump(mode="json", exclude_unset=True)

    def save(self, path: Path) -> None:
        # Digits past the sixth are noise, and would differ between computers.
        rounded = json.loads(
            json.dumps(self.stored()), parse_float=lambda x: float(f"{float(x):.6g}")
        )
        parts = (f"{json.dumps(key)}: {json.dumps(part)}" for key, part in rounded.items())
        with replacing(path) as stream:
            stream.write("{\n" + ",\n".join(parts) + "\n}\n")

    @model_validator(mode="after")
    def _crosses_its_own_groups(self) -> Self:
        known = [each.groups for each in self.attributes.values()]
        for cell, _ in self.crossed:
            if any(group not in groups for group, groups in zip(cell, known, strict=True)):
                raise ValueError("it crosses groups that it does not have")
        return self

    @model_validator(mode="after")
    def _tastes_have_their_factors(self) -> Self:
        factors = self.images and len(self.images.folds[0].level) - len(self.images.questions)
        by_question = [
            each for named in self.attributes.values() for each in named.effects.values()
        ]
        own = {each.taste for groups in by_question for each in groups.values()} - {None}
        shared = (factors or 0) - len(own)  # these follow the groups' own
        fits = shared >= 0 and own == set(range(len(own)))
        for choices in (self.choices, *(fold.choices for fold in self.people_folds)):
            groups = [group for groups in choices.tastes.values() for group in groups.values()]
            fits &= all(len(loadings) == shared for group in groups for loadings in group.values())
        if not fits:
            raise ValueError("its tastes do not fit its image model")
        return self


def _require_format(path: Path, version: int) -> None:
    """Of a file alone: a run keeps whichever calibration it was started with."""
    if version > FORMAT_VERSION:
        raise StreetpanelError(
            f"{path} has format {version}, and this streetpanel reads {FORMAT_VERSION}. "
            "Upgrade streetpanel."
        )
    if version < _OLDEST_FORMAT:
        raise StreetpanelError(
            f"{path} has format {version}, which is no longer read. Fit it anew with `streetpanel "
            "calibrate`. A run that was started with it resumes without --calibration."
        )
