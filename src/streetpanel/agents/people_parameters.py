"""What a calibration stores of people: how they vote and rate, and how their groups differ."""

from bisect import bisect_left
from collections.abc import Mapping
from math import isnan
from statistics import fmean
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from streetpanel.cache import fingerprint
from streetpanel.core.responses import Effect
from streetpanel.personas.categories import middle_of
from streetpanel.specs_survey import TRAITS
from streetpanel.text import folded

OTHERS = "other or unknown"
"""Those of an attribute who are in none of its groups."""
MOST_POINTS = 101  # of a rating scale


class FilePart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class QuestionChoices(FilePart):
    spread: float = Field(gt=0, le=10)  # the standard deviation of images' utilities
    log_threshold: float = Field(ge=-20, le=5)


class Trend(FilePart):
    centre: float
    slope: float


class AttributeTests(FilePart):
    """Of one attribute's effect. None where the data could not test it."""

    ties_p: float | None = None
    taste_p: float | None = None


class ChoiceParameters(FilePart):
    """The choice model's parameters, fitted to people's votes or scores."""

    votes: int
    people: int
    questions: dict[str, QuestionChoices] = Field(min_length=1)
    # On the log threshold: by attribute and group, and by personality trait.
    threshold_effects: dict[str, dict[str, float]]
    threshold_trends: dict[str, Trend] = Field(default_factory=dict)
    habit_sd: float = Field(ge=0, le=5)  # between people, of the log threshold
    # By attribute, group and question: what each of the image model's factors adds to a utility.
    tastes: dict[str, dict[str, dict[str, list[float]]]] = Field(default_factory=dict)
    evidence: dict[str, AttributeTests] = Field(default_factory=dict)

    def of(self, question: str | None) -> QuestionChoices:
        """The question's own values, or else the pooled ones."""
        if question in self.questions:
            return self.questions[question]
        return QuestionChoices(
            spread=fmean(each.spread for each in self.questions.values()),
            log_threshold=fmean(each.log_threshold for each in self.questions.values()),
        )


class PeopleFold(FilePart):
    """The same, fitted without the votes of these people."""

    people: list[str]
    choices: ChoiceParameters


class RatingScale(FilePart):
    """The rating model's parameters, fitted to people's ratings on one question."""

    points: list[float] = Field(min_length=2, max_length=MOST_POINTS)  # the answers, rising
    cuts: list[float]
    slope: float = Field(ge=0, le=1000)  # of what is perceived, on an image's utility
    leniency_sd: float = Field(ge=0, lt=1)
    error: float = Field(ge=0)  # of the level of all ratings, as these raters are a sample
    people: int

    @model_validator(mode="after")
    def _cuts_part_the_points(self) -> Self:
        rise = all(each == sorted(each) for each in (self.points, self.cuts))
        if not rise or len(self.cuts) != len(self.points) - 1:
            raise ValueError("its cuts do not fit its scale")
        return self

    def mirrored(self) -> Self:
        """For the reverse question."""
        points = [self.points[0] + self.points[-1] - point for point in self.points[::-1]]
        return self.model_copy(update={"points": points, "cuts": [-c for c in self.cuts[::-1]]})


class GroupEffect(FilePart):
    """How one group answers one question, unlike people in general."""

    level: float = Field(0, ge=-20, le=20)  # in the rating model's unit
    stretch: float = Field(0, ge=-5, le=5)  # of its cuts, as a logarithm
    slope: float = Field(0, ge=-20, le=20)  # is added to 1, and multiplies an image's utility
    taste: NonNegativeInt | None = None  # the image model's factor that is added to a utility
    error: float = Field(0, ge=0)  # of all these together, in logits of utility

    @property
    def kinds(self) -> list[Effect]:
        sizes: dict[Effect, bool] = {
            "level": self.level != 0,
            "taste": self.taste is not None or self.slope != 0,
            "scale_use": self.stretch != 0,
        }
        return [effect for effect, has in sizes.items() if has]


class Attribute(FilePart):
    """One that `calibrate --by` named."""

    shares: dict[str, PositiveFloat] = Field(min_length=1)  # of people, by their value
    groups: dict[str, PositiveFloat]  # and by their group. OTHERS may come last
    edges: list[float] = []  # between the groups, where the values are amounts
    p: dict[Effect, float] = {}  # the least over the questions, adjusted for their number
    effects: dict[str, dict[str, GroupEffect]] = {}  # by question and group

    @model_validator(mode="after")
    def _edges_part_the_groups(self) -> Self:
        if self.edges and len(self.edges) != len(self.groups.keys() - {OTHERS}) - 1:
            raise ValueError("its edges do not fit its groups")
        return self

    def group_of(self, value: object) -> str | None:
        """None for a value that no group has."""
        text = f"{value:.15g}" if isinstance(value, int | float) else str(value)
        if not self.edges or text == OTHERS:
            return next((group for group in self.groups if folded(group) == folded(text)), None)
        try:
            number = float(text)
        except ValueError:
            number = middle_of(text)  # a census has bands, such as 65-74
        return None if isnan(number) else [*self.groups][bisect_left(self.edges, number)]


class ReferenceSurvey(FilePart):
    """The survey whose scores `rate` predicts."""

    method: Literal["q", "q-published"] = "q"
    images: int = Field(400, ge=2)
    comparisons: float = Field(25, gt=0)


def respondent_key(person: Mapping[str, object]) -> str:
    """An id alone would also match the fourth participant of every other study."""
    known_by = [person.get(name) for name in ("participant", "country", "gender", "age_group")]
    traits = [person.get(name) for name in TRAITS]
    return fingerprint(
        [text if isinstance(text, str) else None for text in known_by],
        [score if isinstance(score, float) and score > 0 else None for score in traits],
    )[:10]
