"""A study's settings. The defaults are those of SPECS."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    field_validator,
    model_validator,
)

from streetpanel.errors import suggest
from streetpanel.personas import PanelSettings
from streetpanel.personas.selection import Conditions
from streetpanel.places.photos import LONGEST_SIDE
from streetpanel.places.scenes.scene import AMOUNTS
from streetpanel.specs_survey import DEMOGRAPHICS, SPECS_QUESTIONS, TRAITS
from streetpanel.survey_engine.background import MAX_BACKGROUND, Background
from streetpanel.survey_engine.questions import (
    AnswerTable,
    Asked,
    AttentionCheck,
    ChoiceQuestion,
    PairQuestion,
    Question,
    Text,
    drawn_check,
)
from streetpanel.text import folded

Topic = Literal[
    "gender",
    "age_group",
    "country",
    "city",
    "years_in_country",
    "nationality",
    "income_group",
    "household_size",
    "education",
    "race_ethnicity",
    "personality",
]


def web_address(given: str) -> str:
    parts = urlsplit(given)
    if parts.scheme not in ("http", "https") or not parts.netloc or len(given.split()) > 1:
        raise ValueError("give a whole address that starts with https://")
    return given


_Link = Annotated[Text, AfterValidator(web_address)]
_Listed = BeforeValidator(lambda given: [given] if isinstance(given, str | Path | dict) else given)


class Fieldwork(BaseModel):
    """What only people need. It decides no trial."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    title: Text = "How do these streets look to you?"
    consent: str | None = Field(None, min_length=1, max_length=50_000)
    contact: Text | None = None
    about: tuple[Topic, ...] = get_args(Topic)
    background: Annotated[tuple[Background, ...], _Listed] = Field((), max_length=MAX_BACKGROUND)

    where: dict[str, str | list[str]] = {}
    quotas: dict[str, dict[str, NonNegativeFloat]] = {}
    hold_minutes: float = Field(30, gt=0, le=1_000_000)
    arrivals_per_minute: int = Field(600, ge=1)
    exclude_unfinished: bool = False

    id_parameter: Text | None = None
    completion_code: Text | None = None
    completion_url: _Link | None = None
    screen_out_code: Text | None = None
    screen_out_url: _Link | None = None

    @field_validator("background")
    @classmethod
    def _named_apart(cls, asked: tuple[Background, ...]) -> tuple[Background, ...]:
        uses = Counter(folded(question.name) for question in asked)
        if twice := [question.name for question in asked if uses[folded(question.name)] > 1]:
            raise ValueError(f"'{twice[0]}' is there twice. Give each question its own name")
        return asked


_AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
_CommaSeparated = BeforeValidator(
    lambda given: given.replace(",", " ").split() if isinstance(given, str) else given
)
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]  # of reasoning
# What a Python keyword takes for the key of study.toml that it is named after.
Paths = str | Path | Sequence[str | Path]
Table = Mapping[str, Any]
Questions = str | Table | Sequence[str | Table]
Checks = int | Table | Sequence[Table]

MAX_CHECKS = 20
EXCLUSION_SETTINGS = ("min_seconds", "failed_checks_allowed")
CALL_SETTINGS = ("budget", "token_cap", "price", "flex", "concurrency", "timeout", "reply_tokens")
HOSTED_SETTINGS = ("method", "image_size", "temperature", "effort")
TEACHER_SETTINGS = ("teacher", "teacher_photos")
FEWEST_TO_TEACH, MOST_TO_TEACH = 20, 2000
ONE_IMAGE_AT_A_TIME = {"ask": "single", "reasons": False, "composite": False, "language": "en"}


def _is_local(model: str) -> bool:
    return model.partition(":")[0] == "local"


def _require_drawable(question: ChoiceQuestion) -> None:
    own = 'For pictures of your own, name their folder: renderings = "renderings"'
    for name, levels in question.attributes.items():
        if name not in AMOUNTS:
            raise ValueError(f"drawn scenes have no '{name}'. {suggest(name, AMOUNTS)} {own}")
        amounts = {amount for amount in levels.values() if amount is not None and 0 <= amount <= 1}
        if len(amounts) < len(levels):
            raise ValueError(
                f"give each level of {name} its own amount from 0 to 1, as in {name} = [0, 1] or "
                f"{name} = {{ few = 0.2, many = 1 }}. {own}"
            )


class Plant(BaseModel):
    """An effect of a known size, for studies of power."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    where: Conditions = Field(min_length=1)
    taste_r: float = Field(1, ge=-1, le=1)  # between these people's utilities and the others'
    tie_factor: float = Field(1, ge=0.01, le=100)  # on their tie threshold

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if self.taste_r == self.tie_factor == 1:
            raise ValueError("give the effect a size, such as taste_r = 0.5 or tie_factor = 2")
        return self


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    images: Annotated[tuple[Path, ...], _Listed] = ()
    image_ids: Annotated[tuple[Text, ...], _Listed] = ()  # if only these are shown
    questions: Annotated[tuple[Question, ...], _Listed, Field(min_length=1, max_length=200)] = (
        Field(default_factory=lambda: tuple(map(PairQuestion.model_validate, SPECS_QUESTIONS)))
    )
    participants: int | None = Field(None, ge=1, le=1_000_000)
    pairs_per_question: int | None = Field(None, ge=1, le=1000)
    ties: bool = True
    pairing: Annotated[Literal["random", "balanced", "adaptive"], _AnyCase] = "random"
    strata: str | None = None  # "folders", or a column of image_table
    image_table: Path | None = None
    checks: tuple[AttentionCheck, ...] = Field((), max_length=MAX_CHECKS)
    failed_checks_allowed: int = Field(0, ge=0)
    min_seconds: float | None = Field(None, gt=0)  # for the whole survey
    seed: int = Field(0, ge=0, lt=2**63)
    population: PanelSettings = Field(default_factory=PanelSettings)
    fieldwork: Fieldwork = Field(default_factory=Fieldwork)

    model: str = "local"
    ask: Annotated[Literal["single", "pair"], _AnyCase] = "single"
    persona: Annotated[Literal["full", "demographics", "personality", "none"], _AnyCase] = "full"
    read_as: Annotated[tuple[str, ...], _CommaSeparated] = ()
    both_orders: bool | None = None  # None: always for a local model, and by the check for others
    prompts: Path | None = None
    calibration: Path | None = None
    plant: Plant | None = None
    teacher: str | None = Field(None, min_length=1)  # whose readings the image encoder learns
    teacher_photos: int = Field(300, ge=FEWEST_TO_TEACH, le=MOST_TO_TEACH)

    # How a hosted model, or a hosted teacher, is asked.
    method: Annotated[Literal["auto", "logprobs", "stated", "sampled", "decisions"], _AnyCase] = (
        "auto"
    )
    reasons: bool = False
    composite: bool = False
    language: Annotated[Literal["en", "es", "nl", "persona"], _AnyCase] = "en"
    image_size: int = Field(512, ge=64, le=LONGEST_SIDE)
    temperature: float | None = Field(None, ge=0, le=2)
    effort: Annotated[Effort | None, _AnyCase] = None  # None: the least that the model allows

    # How its calls are made and paid for. These may change when a run is resumed.
    budget: float | None = Field(None, ge=0)
    token_cap: int | None = Field(None, ge=0)
    price: Annotated[tuple[NonNegativeFloat, NonNegativeFloat] | None, _CommaSeparated] = None
    flex: bool = False
    concurrency: int = Field(32, ge=1, le=1000)
    timeout: float | None = Field(None, gt=0)
    reply_tokens: int | None = Field(None, ge=4, le=100_000)

    @property
    def is_local(self) -> bool:
        return _is_local(self.model)

    @property
    def makes_calls(self) -> bool:
        return not _is_local(self.teacher or self.model)

    @model_validator(mode="before")
    @classmethod
    def _hosted_models_role_play(cls, given: Any) -> Any:
        if isinstance(given, dict) and not _is_local(str(given.get("model", "local"))):
            return {"ask": "pair", **given}
        return given

    @model_validator(mode="before")
    @classmethod
    def _the_encoder_learns(cls, given: Any) -> Any:
        """Alone, as the point of a teacher is that no language model reads every photo."""
        if not isinstance(given, dict) or not given.get("teacher"):
            return given
        if str(given["teacher"]).strip().lower() == "none":  # overrides a study file's
            return {**given, "teacher": None, "teacher_photos": _default("teacher_photos")}
        return {**given, "model": "local:fast"} if given.get("model", "local") == "local" else given

    @model_validator(mode="after")
    def _settings_suit_a_teacher(self) -> Self:
        if not self.teacher:
            if self.teacher_photos != _default("teacher_photos"):
                raise ValueError("teacher_photos goes with a teacher. Drop it, or add --teacher")
        elif not self.is_local:
            raise ValueError(
                f"a teacher teaches the local image encoder, not {self.model}. Drop the model, or "
                "give --teacher none"
            )
        elif self.ask == "pair" or self.read_as:
            raise ValueError(
                "the image encoder that a teacher teaches reads no persona. Drop "
                f"{'read_as' if self.read_as else '--ask pair'}, or give --teacher none"
            )
        elif not self.needs_photos:
            raise ValueError("a teacher reads photos, and a choice question has none. Drop it")
        return self

    @model_validator(mode="after")
    def _settings_suit_the_model(self) -> Self:
        """A setting that changes answers is never ignored in silence."""
        for_pairs = ["reasons", "composite", "language"]
        for key in [*for_pairs, *HOSTED_SETTINGS]:
            if getattr(self, key) != _default(key):
                if not self.makes_calls:
                    raise ValueError(
                        f"{key} is for hosted models. Drop it, or choose another model"
                    )
                if self.ask == "single" and key in for_pairs:
                    raise ValueError(f"{key} is for role-play. Drop it, or use --ask pair")
        if self.ask == "single" and self.method in ("logprobs", "sampled"):
            raise ValueError(f"method {self.method} is for role-play. Drop it, or use --ask pair")
        if self.ask == "pair" and (self.read_as or self.plant):
            raise ValueError("read_as and plant go with --ask single. Drop them, or use that")
        if self.method == "sampled" and self.both_orders:
            raise ValueError("sampled answers in two orders can't be combined. Drop both_orders")
        return self

    @field_validator("questions")
    @classmethod
    def _one_experiment(cls, questions: tuple[Question, ...]) -> tuple[Question, ...]:
        experiments = [question for question in questions if isinstance(question, ChoiceQuestion)]
        if len(experiments) > 1:
            raise ValueError("a study has one choice question at most. Make a study of each")
        for question in experiments:
            if question.renderings is None:
                _require_drawable(question)
        return questions

    @field_validator("checks", mode="before")
    @classmethod
    def _numbered_checks(cls, given: Any) -> Any:
        """A number stands for so many drawn ones."""
        if isinstance(given, int):
            if not 0 <= given <= MAX_CHECKS:
                raise ValueError(f"use 0 to {MAX_CHECKS}")
            return [drawn_check(number + 1) for number in range(given)]
        given = [given] if isinstance(given, dict) else given
        if not isinstance(given, list | tuple):
            raise ValueError("give a number, or [[checks]] tables with text, correct and wrong")
        return [
            {"name": f"check {number}", **check} if isinstance(check, dict) else check
            for number, check in enumerate(given, 1)
        ]

    @model_validator(mode="after")
    def _design_is_whole(self) -> Self:
        name, uses = Counter(question.name for question in self.asked).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"'{name}' is there {uses} times. Give each question its own name")
        if not self.images and self.needs_photos:
            raise ValueError('images: Field required. Name a folder, as in images = "photos"')
        is_for_pairs = self.strata or (self.pairing != "random" and not self.balances_ratings)
        if is_for_pairs and not self.questions_for("votes"):
            raise ValueError("pairing and strata are for pair and slider questions. Drop them")
        if self.image_table is None and self.strata not in (None, "folders"):
            raise ValueError('strata is "folders", or a column of an image_table. Name that file')
        if self.image_table and not self.strata:
            raise ValueError("image_table goes with strata. Name its column there, or drop it")
        for check in self.checks:
            own = (check.correct, check.wrong)
            if None in own and (any(own) or check.text != drawn_check(1).text):
                raise ValueError(f"checks: give '{check.name}' two images, correct and wrong")
        return self

    @property
    def asked(self) -> tuple[Asked, ...]:
        """A trial's question is an index into these."""
        return (*self.questions, *self.checks)

    def questions_for(self, table: AnswerTable) -> list[Question]:
        return [question for question in self.questions if question.table == table]

    @property
    def balances_ratings(self) -> bool:
        """Where there are pairs, `pairing` is about those alone."""
        tables = {question.table for question in self.questions}
        return self.pairing == "balanced" and "ratings" in tables and "votes" not in tables

    @property
    def needs_photos(self) -> bool:
        return any(question.table != "choices" for question in self.questions)

    @property
    def files(self) -> list[Path]:
        """Those that it reads, apart from photos and prompts."""
        named = (
            self.population.source,
            self.population.personas,
            *self.population.census_files,
            self.image_table,
            self.calibration,
        )
        return [path for path in named if path]

    @property
    def choice_question(self) -> ChoiceQuestion | None:
        return next((q for q in self.questions if isinstance(q, ChoiceQuestion)), None)

    @property
    def shown_attributes(self) -> tuple[str, ...]:
        """The parts of a persona that may affect its answers."""
        demographics = (*DEMOGRAPHICS, "extra")
        return {
            "full": (*demographics, *TRAITS),
            "demographics": demographics,
            "personality": TRAITS,
            "none": (),
        }[self.persona]


def _default(key: str) -> Any:
    return Study.model_fields[key].default
