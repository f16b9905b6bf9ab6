"""What a survey can ask.

A kind of question is a class here. The engine, a run's files, the survey for people and the
Qualtrics export know it only by its `table`, `form`, `options` and `trials_each`.
"""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from math import ceil, comb, prod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, Union, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from streetpanel.errors import suggest
from streetpanel.qualities.entries import bank
from streetpanel.scoring.scales import MIDDLE
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.text import folded, several

_ABOUT_ONE_IMAGE = {name: f"How {name} does this place look?" for name in SPECS_QUESTIONS} | {
    "live nearby": "How much would you like to live near this place?",
    "walk": "How good does this place look to walk?",
    "cycle": "How good does this place look to cycle?",
}
# What people see: the names of a trial's images, which a phone shows one above another, and a tie.
SIDE_NAMES = "ABCDEFGH"
TIE = "Both are the same to me"
CHOICE_COLUMNS = ("participant", "task", "alternative", "chosen")
# What `choices` reads as the structure of a file, and so never as an attribute.
NO_ATTRIBUTES = (*CHOICE_COLUMNS, "available", "avail", "id", "question", "synthetic")
_NAME_AND_TEXT = re.compile(r"(?P<name>\w+(?:[ -]\w+){0,2})=(?P<text>[¿¡]?\w+ .+|¿?\w+[?\uff1f])")
_IMAGES_RATED = 10  # as many as the five pairs of SPECS show
_CHOICE_TASKS = 12

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
MAX_CAPTIONS = 32  # for each end of a question


def _one_as_text(given: Any) -> Any:
    """So that a list of one and its text are the same study."""
    return given[0] if isinstance(given, list | tuple) and len(given) == 1 else given


End = Annotated[
    Annotated[Text, Tag("text")]
    | Annotated[tuple[Text, ...], Field(min_length=1, max_length=MAX_CAPTIONS), Tag("list")],
    Discriminator(lambda given: "list" if isinstance(given, list | tuple) else "text"),
    BeforeValidator(_one_as_text),
]
Ends = tuple[tuple[str, ...], tuple[str, ...]]
AnswerTable = Literal["votes", "ratings", "choices", "checks"]
Form = Literal["pictures", "points", "slider"]


class Asked(BaseModel):
    """What all kinds have."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    _specs_texts: ClassVar[dict[str, str]] = SPECS_QUESTIONS
    table: ClassVar[AnswerTable]
    """Where its answers go, and so what a trial shows: two photos for votes, one for ratings, and
    pictures of their own for choices and checks."""

    kind: str
    name: Text
    text: Text
    # What a winning and a losing place look like, for models that see one image at a time.
    high: End | None = None
    low: End | None = None
    translations: dict[Literal["es", "nl"], Text] = {}
    section: Text | None = None  # shown to people before this question's first trial

    @property
    def specs_name(self) -> str | None:
        """The SPECS question with this very wording, whatever the study calls it."""
        return self._named_by_specs(self.text)

    @property
    def wording_key(self) -> str | None:
        """Its entry in wordings.toml. Another text under a SPECS name must not get SPECS's."""
        return self.specs_name or (None if self.name in SPECS_QUESTIONS else self.name)

    @property
    def ends(self) -> Ends | None:
        """The captions of `high` and of `low`, if they are given."""
        if self.high is None or self.low is None:
            return None
        return tuple(several(self.high)), tuple(several(self.low))

    @property
    def form(self) -> Form:
        """What a person picks: one of the pictures, one of the `labels`, or a slider's position."""
        return "pictures"

    @property
    def labels(self) -> tuple[str, ...]:
        """Of its options, where the form is "points"."""
        return ()

    def options(self, ties: bool) -> Sequence[str] | Sequence[int]:
        """The answers that it takes, from the left. `ties` says whether the study offers them."""
        return ("left", "right", "equal") if ties else ("left", "right")

    def trials_each(self, pairs: int, photos: int) -> int:
        return pairs

    @classmethod
    def _named_by_specs(cls, text: str) -> str | None:
        known = cls._specs_texts.items()
        return next((name for name, own in known if own.lower() == text.strip().lower()), None)

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        """A known name is a whole question, and so is a text, or NAME=TEXT."""
        if isinstance(given, str) and (named := _NAME_AND_TEXT.fullmatch(given)):
            given = named.groupdict()
        if isinstance(given, str):
            is_text = "?" in given or len(given.split()) > 2 or not given.isascii()
            given = {"text" if is_text else "name": given}
        if not isinstance(given, dict):
            return given
        if "text" not in given and isinstance(given.get("name"), str):
            name = given["name"].strip().lower().replace("_", " ")
            texts = cls._specs_texts
            if name not in texts and cls.table != "ratings":  # the bank's texts compare two places
                texts = {**{each: entry.more[0] for each, entry in bank().items()}, **texts}
            if name not in texts:
                near = get_close_matches(name, texts, n=1, cutoff=0.7) or SPECS_QUESTIONS
                raise ValueError(
                    f"'{given['name']}' is not a known question. {suggest(name, near)} "
                    "`streetpanel describe` lists more. For your own, give its full text."
                )
            return {**given, "name": name, "text": texts[name]}
        if "name" not in given and isinstance(text := given.get("text"), str):
            return {**given, "name": cls._named_by_specs(text) or text}
        return given

    @model_validator(mode="after")
    def _has_both_ends(self) -> Self:
        if (self.high is None) != (self.low is None):
            raise ValueError("give both high and low, or neither")
        if self.ends and {*map(folded, self.ends[0])} == {*map(folded, self.ends[1])}:
            raise ValueError("high and low are the same. Describe opposite places")
        return self


class PairQuestion(Asked):
    """Two images: left, right or the same."""

    table: ClassVar[AnswerTable] = "votes"
    kind: Literal["pair"] = "pair"


class SliderQuestion(Asked):
    """Two images and a slider from 0 to 100. Below 50 is left, and 50 is "the same"."""

    table: ClassVar[AnswerTable] = "votes"
    kind: Literal["slider"] = "slider"

    @property
    def form(self) -> Form:
        return "slider"

    def options(self, ties: bool) -> Sequence[int]:
        return [position for position in range(101) if ties or position != MIDDLE]


class RatingQuestion(Asked):
    """One image, from 0 to 100, or from 1 to the number of labels on its `scale`."""

    _specs_texts: ClassVar[dict[str, str]] = _ABOUT_ONE_IMAGE
    table: ClassVar[AnswerTable] = "ratings"

    kind: Literal["rating"] = "rating"
    scale: tuple[Text, ...] | None = Field(None, min_length=2, max_length=11)
    values: tuple[float, ...] | None = None  # what the labels count as, if not 1, 2 and so on
    images_each: int | None = Field(None, ge=1, le=1000)

    @property
    def points(self) -> range:
        return range(1, len(self.scale) + 1) if self.scale else range(101)

    @property
    def ratings(self) -> Sequence[float]:
        """What each of the `points`, which a run stores, stands for in its tables."""
        return self.values or self.points

    @property
    def form(self) -> Form:
        return "points" if self.scale else "slider"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.scale or ()

    def options(self, ties: bool) -> Sequence[int]:
        return self.points

    def trials_each(self, pairs: int, photos: int) -> int:
        return self.images_each or min(_IMAGES_RATED, photos)

    @model_validator(mode="after")
    def _values_suit_the_labels(self) -> Self:
        values = list(self.values or ())
        if self.values is not None and not 0 < len(values) == len(self.labels):
            raise ValueError("give one of the values for each label of the scale")
        if values != sorted(set(values)):
            raise ValueError("values must rise. Put the scale's lowest label first")
        return self


def _as_levels(given: Any) -> Any:
    """From labels and their amounts, or from a list, in which a number is its own amount."""
    if not isinstance(given, list | tuple):
        return given
    if len({str(level) for level in given}) < len(given):
        raise ValueError("give each level once")
    return {str(level): None if isinstance(level, str) else level for level in given}


class ChoiceQuestion(Asked):
    """A stated-choice experiment: one must be chosen of streets that differ in `attributes`."""

    table: ClassVar[AnswerTable] = "choices"
    kind: Literal["choice"] = "choice"
    # By attribute, each level's label, and its amount in a drawn scene.
    attributes: dict[
        Text, Annotated[dict[Text, float | None], BeforeValidator(_as_levels), Field(min_length=2)]
    ] = Field(min_length=1)
    alternatives: int = Field(2, ge=2, le=8)
    tasks: int | None = Field(None, ge=1)  # in all blocks together
    blocks: int = Field(1, ge=1)
    renderings: Path | None = None

    @property
    def level_counts(self) -> list[int]:
        return [len(levels) for levels in self.attributes.values()]

    @property
    def task_count(self) -> int:
        counts = self.level_counts
        needed = (sum(counts) - len(counts)) / (self.alternatives - 1)
        wanted = ceil(max(_CHOICE_TASKS, needed) / self.blocks)
        possible = comb(prod(counts), self.alternatives) // self.blocks
        return self.tasks or self.blocks * max(min(wanted, possible), 1)

    def options(self, ties: bool) -> Sequence[int]:
        return range(self.alternatives)

    def trials_each(self, pairs: int, photos: int) -> int:
        return self.task_count // self.blocks

    @model_validator(mode="after")
    def _attributes_can_be_columns(self) -> Self:
        for name in self.attributes:
            if folded(name) in NO_ATTRIBUTES:
                raise ValueError(f"'{name}' has a meaning in choices.csv. Rename the attribute")
        return self


class AttentionCheck(Asked):
    """A pair with a known answer (Larkin et al. 2022). Without images, scenes are drawn."""

    table: ClassVar[AnswerTable] = "checks"
    kind: Literal["check"] = "check"
    correct: Path | None = None
    wrong: Path | None = None

    def trials_each(self, pairs: int, photos: int) -> int:
        return 1


def drawn_check(number: int) -> AttentionCheck:
    return AttentionCheck(
        name=f"check {number}",
        text="Which place has more cars?",
        translations={"es": "¿Qué lugar tiene más autos?", "nl": "Welke plek heeft meer auto's?"},
    )


def _kind_of(given: Any) -> str:
    kind = given.get("kind", "pair") if isinstance(given, dict) else getattr(given, "kind", "pair")
    return str(kind)


_AnyKind = PairQuestion | SliderQuestion | RatingQuestion | ChoiceQuestion
KINDS: dict[str, type[Asked]] = {
    each.model_fields["kind"].default: each for each in get_args(_AnyKind)
}
TABLE_OF: dict[str, AnswerTable] = {kind: each.table for kind, each in KINDS.items()}
TABLE_OF["check"] = AttentionCheck.table

if TYPE_CHECKING:
    Question = _AnyKind
else:
    *_others, _last = map(repr, KINDS)
    Question = Annotated[
        Union[*(Annotated[each, Tag(kind)] for kind, each in KINDS.items())],
        Discriminator(
            _kind_of,
            custom_error_type="unknown_kind",
            custom_error_message=f"kind should be {', '.join(_others)} or {_last}",
        ),
    ]
