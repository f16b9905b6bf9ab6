"""A synthetic panel: the images' utilities, and the people who act on them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np
from scipy.special import ndtri

from streetpanel.agents.calibration import REFIT, UNSEEN, Calibration, Quality, Readings, Taught
from streetpanel.agents.people_parameters import RatingScale
from streetpanel.agents.single.described import DESCRIBED_R, weight_of_captions
from streetpanel.agents.single.fits import fit_of, require_no_other_fit
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.agents.single.raters import Raters
from streetpanel.agents.single.reader import Kinds, Reader, Seen
from streetpanel.agents.understanding import Understanding
from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.places.photos import Photo
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import attenuation, normal_nodes, own_taste, probabilities
from streetpanel.scoring.reading_fit import inverse_sd
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.trials import name_key, uniform

# The pooled range counts as this many images, so that two similar photos are not pulled apart.
_POOLED_WEIGHT = 5


@dataclass(frozen=True, eq=False)
class Voters:
    """How a panel's people see its images, on one question. It holds no photo and no model.

    Methods take arrays of people's and images' indices.
    """

    people: PersonaEffects
    kind: Ints  # by person: as whom the images were read
    key: str | None  # the question's name among the calibration's choice parameters
    utilities: Floats  # (kinds, photos)
    planted_utilities: Floats | None  # the same, for those in whom a taste was planted
    slopes: Floats  # by person: what the shared utility is multiplied by
    tastes: Floats  # (types of persona, factors)
    factors: Floats  # (photos, factors)
    spread: float
    attenuation: float
    raters: Raters | None  # if people rated this question

    def expected_utility(self, person: Ints, image: Ints) -> Floats:
        """The best guess at how people like these see the images. NaN for an unread one."""
        shared = self.utilities[self.kind[person], image]
        if self.planted_utilities is not None:
            planted = self.planted_utilities[self.kind[person], image]
            shared = np.where(self.people.planted[person], planted, shared)
        turn = self.tastes[self.people.type[person]] * self.factors[image]
        return np.asarray(self.slopes[person] * shared + turn.sum(axis=-1))

    def utility(self, person: Ints, image: Ints) -> Floats:
        """What a vote is drawn from: about a mean of zero, and flattened by the model's error."""
        return np.asarray(self.attenuation * (self.expected_utility(person, image) - self._mean))

    def threshold(self, person: Ints) -> Floats:
        """The difference in utility below which this person tends to answer "the same"."""
        return np.asarray(self._usual_threshold(person) * np.exp(self.people.habit[person]))

    def chances(self, person: Ints, left: Ints, right: Ints) -> Floats:
        """Left, equal and right for a real person with this persona, whose habit is unknown."""
        lead = self.utility(person, left) - self.utility(person, right)
        habits, weights = normal_nodes()
        habit = np.exp(habits[:, None] * self.people.habit_sd[person])
        return np.tensordot(weights, probabilities(lead, self._usual_threshold(person) * habit), 1)

    def _usual_threshold(self, person: Ints) -> Floats:
        return self.attenuation * self.people.usual_threshold(person, self.key)

    @cached_property
    def _mean(self) -> float:
        return float(np.nansum(self.utilities) / max(np.isfinite(self.utilities).sum(), 1))


class SinglePanel:
    """Methods take a question's index. The images are read when they are first needed."""

    def __init__(
        self,
        study: Study,
        personas: Sequence[Persona],
        photos: Sequence[Photo],
        kinds: Kinds,
        reader: Reader,
        calibration: Calibration,
        understood: Mapping[str, Understanding],
    ) -> None:
        self.study, self.photos, self.kinds = study, photos, kinds
        self.reader, self.calibration, self.understood = reader, calibration, understood
        self.people = PersonaEffects(study, personas, calibration)
        self._voters: dict[int, Voters] = {}
        fitted = calibration.images
        self.model = fitted if fitted and fitted.models == reader.model_ids else None
        if study.calibration and calibration.pairs:
            raise StreetpanelError(
                f"{study.calibration} was fitted for --ask pair, not for single. {REFIT}"
            )
        if study.calibration and fitted and not self.model:
            raise StreetpanelError(
                f"{study.calibration} was fitted for {' and '.join(fitted.models)}, and this is "
                f"{' and '.join(reader.model_ids)}. {REFIT}"
            )

    def with_people(self, personas: Sequence[Persona]) -> Self:
        """Others in its people's place, on the same readings. Not with `read_as` or a `plant`."""
        other = copy(self)
        other.people, other._voters = PersonaEffects(self.study, personas, self.calibration), {}
        other.kinds = self.kinds._replace(of=np.zeros(len(personas), int))
        return other

    @cached_property
    def fitted_as(self) -> list[str | None]:
        """By question: the calibration's question that was asked the same, or its reverse."""
        known = self.model.questions if self.model else {}
        found = []
        for index, question in enumerate(self.study.questions):
            ways, understood = [self.reader.prompt_hashes(index)], self._understanding(index)
            if understood and understood.quality:
                ways.append(self.reader.prompt_hashes(index, is_reversed=True))
            found.append(fit_of(question, ways, known))
            if self.study.calibration and not found[-1]:
                require_no_other_fit(question, known, self.study.calibration)
        return found

    def related_as(self, question: int) -> int | None:
        """A built-in question that a user's calibration lacks keeps the encoder's shipped fit."""
        related, understood = self.reader.related, self._understanding(question)
        if not self.study.calibration or self.study.read_as or self.fitted_as[question]:
            return None
        return related.column_of(understood) if related and understood else None

    def _understanding(self, question: int) -> Understanding | None:
        return self.understood.get(self.study.questions[question].name)

    def sign(self, question: int) -> int:
        """-1 for the reverse of the question that was fitted."""
        if self.related_as(question) is not None:
            return -1 if self.understood[self.study.questions[question].name].is_reversed else 1
        name, asked = self.fitted_as[question], self.reader.prompt_hashes(question)
        return -1 if self.model and name and self.model.questions[name].prompts != asked else 1

    def is_described(self, question: int) -> bool:
        """Whether its scores rest on a description, which only an encoder is known to follow."""
        understood = self._understanding(question)
        is_bare = not self.fitted_as[question] and self.reader.encoder
        return bool(is_bare and understood and understood.is_described)

    def basis(self, question: int) -> str:
        if self.is_described(question):
            return "described"
        if not self.quality(question):
            return "unfitted"
        if self.taught(question):
            return "taught"
        return "relative" if self.study.read_as else "fitted"

    def key(self, question: int) -> str | None:
        """The question's name among the calibration's choice parameters."""
        understood = self._understanding(question)
        built_in = understood.quality if understood and understood.basis == "built in" else None
        return self.fitted_as[question] or built_in or self.study.questions[question].wording_key

    def quality(self, question: int) -> Quality | None:
        if (related := self.reader.related) and (column := self.related_as(question)) is not None:
            return list(related.model.questions.values())[column].quality
        name = self.fitted_as[question]
        return self.model.questions[name].quality if self.model and name else None

    def taught(self, question: int) -> Taught | None:
        name = self.fitted_as[question]
        return self.model.questions[name].taught if self.model and name else None

    @cached_property
    def utilities(self) -> Floats:
        """(questions, kinds of persona, photos), in logits. NaN for an image that was not read.

        Fitted to people where the calibration can, and zero is then the mean of the images that
        they judged. Otherwise about the mean of these images.
        """
        seen, values = self.seen, []
        for index, readings in enumerate(self.reader.read()):
            if (column := self.related_as(index)) is not None:
                scores = self.reader.related_scores()[None, :, column]
                values.append(self.sign(index) * self.spread(index) * scores)
                continue
            if (name := self.fitted_as[index]) is None or not (seen and self.model):
                standard = standardise(readings, self.calibration.readings, self.reader, index)
                guess = (
                    self._of_description(index, standard) if self.is_described(index) else standard
                )
                values.append(self.spread(index) * guess)
                continue
            output = list(self.model.questions).index(name)
            if self.study.read_as:  # a persona in the prompt moves all readings alike
                readings = centred(readings)
            slopes = self.model.slopes(self.fold, output)
            own = self.sign(index) * seen.outputs[:, output] + (readings * slopes).sum(axis=-1)
            values.append(centred(own[..., None])[..., 0] if self.study.read_as else own)
        return np.stack(values)

    def _of_description(self, question: int, readings: Floats) -> Floats:
        related, understood = self.reader.related, self._understanding(question)
        guess = weight_of_captions(related) * readings
        if not (related and understood):
            return guess
        scores = self.reader.related_scores()
        borrowed = scores @ related.weights(understood, readings.mean(axis=0), scores)
        guess = guess + borrowed - np.nanmean(borrowed)
        # How widely a guess spreads says nothing of how good it is, so it gets the assumed width.
        own = 1 - _POOLED_WEIGHT / (_POOLED_WEIGHT + len(borrowed) - 1)
        width = np.sqrt(own * np.nanvar(guess) + (1 - own) * DESCRIBED_R**2)
        return np.asarray(guess * DESCRIBED_R / width)

    @property
    def fold(self) -> np.ndarray:
        """By photo. One that the calibration saw gets the model that was fitted without it."""
        return self.seen.fold if self.seen else np.full(len(self.photos), UNSEEN)

    @cached_property
    def seen(self) -> Seen | None:
        return self.reader.see(self.model) if self.model and any(self.fitted_as) else None

    @cached_property
    def factors(self) -> Floats:
        """(photos, factors), on which groups' tastes differ."""
        if self.seen and self.model:
            return self.seen.outputs[:, len(self.model.questions) :]
        return np.zeros((len(self.photos), 0))

    def voters(self, question: int) -> Voters:
        if question not in self._voters:
            tastes = self.people.tastes(self.fitted_as[question], self.factors.shape[1])
            used = tastes.any(axis=0)
            self._voters[question] = Voters(
                people=self.people,
                kind=self.kinds.of,
                key=self.key(question),
                utilities=self.utilities[question],
                planted_utilities=self._planted_utilities(question),
                slopes=1 + self.people.summed("slope", self.fitted_as[question]),
                tastes=self.sign(question) * tastes[:, used],
                factors=self.factors[:, used],
                spread=self.spread(question),
                attenuation=attenuation(self.error(question) or 0),
                raters=self._raters(question),
            )
        return self._voters[question]

    def scale(self, question: int) -> RatingScale | None:
        """That on which people rated it, if they did."""
        scale = self.calibration.ratings.get(self.fitted_as[question] or "")
        return scale.mirrored() if scale and self.sign(question) < 0 else scale

    def _raters(self, question: int) -> Raters | None:
        if (scale := self.scale(question)) is None:
            return None
        name = self.fitted_as[question]
        level, stretch = (self.people.summed(part, name) for part in ("level", "stretch"))
        unknown = self.people.unknown_levels(name)
        return Raters(
            scale, self.sign(question) * level, stretch, unknown, self.error(question) or 0
        )

    def spread(self, question: int) -> float:
        """The standard deviation of true utilities, among images like those that people judged."""
        if related := self.reader.related:  # a user's calibration knows its own questions alone
            if (column := self.related_as(question)) is not None:
                return float(related.spreads[column])
            if self.is_described(question):
                return float(related.spreads.mean())
        return self.calibration.choices.of(self.key(question)).spread

    def error(self, question: int) -> float | None:
        """The standard deviation of true utilities about the expected ones, if it is known."""
        if self.is_described(question):
            return self.spread(question) * sqrt(1 - DESCRIBED_R**2)
        quality = self.quality(question)
        return quality.error if quality else None

    def settings(self) -> Mapping[str, object]:
        return {**self.reader.settings(), "calibration": self.calibration.stored()}

    def _planted_utilities(self, question: int) -> Floats | None:
        if (plant := self.study.plant) is None:
            return None
        name = name_key(self.study.questions[question].name)
        photos = [name_key(photo.sha256) for photo in self.photos]
        normal = ndtri(uniform(self.study.seed, "plant", name, photos))
        r, by_kind = plant.taste_r, self.utilities[question]
        return np.stack([r * shared + own_taste(shared, r, normal) for shared in by_kind])


def covariance(readings: Floats) -> Floats:
    """Between the models, over the photos that were read, from (kinds, photos, models)."""
    apart = np.nan_to_num(centred(readings))
    freedom = np.maximum(np.isfinite(readings).all(axis=-1).sum(axis=1) - 1, 0).sum()
    return np.asarray(np.einsum("kpm,kpn->mn", apart, apart) / max(freedom, 1))


def reference_covariance(
    reference: Readings | None, reader: Reader, question: int
) -> Floats | None:
    """The range on the reference photos, if it was measured with these models and prompts."""
    if reference and (rows := _rows(reference, reader)) is not None:
        asked = reader.prompt_hashes(question)
        for known in reference.questions.values():
            if [known.prompts[row] for row in rows] == asked:
                return np.array(known.covariance)[np.ix_(rows, rows)]
    return None


def standardise(
    readings: Floats, reference: Readings | None, reader: Reader, question: int
) -> Floats:
    """(kinds, photos). Each model has the same say. Zero is the mean of these photos.

    With a reference, a set of similar photos gets small differences, as it would from people.
    Without one, the study's own images set the range.
    """
    spread = reference_covariance(reference, reader, question)
    if spread is None:
        spread = covariance(readings)
        if reference and (rows := _rows(reference, reader)) is not None:
            pooled = np.mean([known.covariance for known in reference.questions.values()], axis=0)
            share = _POOLED_WEIGHT / (_POOLED_WEIGHT + readings.shape[1] - 1)
            spread = share * pooled[np.ix_(rows, rows)] + (1 - share) * spread
    weights = inverse_sd(np.diag(spread)) * readings.any(
        axis=(0, 1)
    )  # of the models that are asked
    weights = weights * inverse_sd(weights @ spread @ weights)
    return np.asarray((centred(readings) * weights).sum(axis=-1))


def centred(readings: Floats) -> Floats:
    known = np.isfinite(readings).all(axis=-1, keepdims=True)
    means = np.where(known, readings, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    return np.where(known, readings - means[:, None], np.nan)


def _rows(reference: Readings, reader: Reader) -> list[int] | None:
    if any(name not in reference.models for name in reader.model_names):
        return None
    return [reference.models.index(name) for name in reader.model_names]
