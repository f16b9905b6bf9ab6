"""A study's settings, and the study.toml that holds them. The defaults are those of SPECS."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from streetpanel.errors import StreetpanelError, first_problem, suggest
from streetpanel.personas import DEMOGRAPHICS, TRAITS, PanelSettings
from streetpanel.survey_engine.questions import SPECS_QUESTIONS, PairQuestion, Question

FORMAT_VERSION = 1
MAX_FILE_BYTES = 20 * 1024**2

_Listed = BeforeValidator(lambda given: [given] if isinstance(given, str | Path | dict) else given)
_AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    images: Annotated[tuple[Path, ...], _Listed, Field(min_length=1)]
    questions: Annotated[tuple[Question, ...], _Listed, Field(min_length=1, max_length=200)] = (
        Field(default_factory=lambda: tuple(map(PairQuestion.model_validate, SPECS_QUESTIONS)))
    )
    participants: int | None = Field(None, ge=1, le=1_000_000)
    pairs_per_question: int | None = Field(None, ge=1, le=1000)
    ties: bool = True
    pairing: Annotated[Literal["random", "balanced"], _AnyCase] = "random"
    seed: int = Field(0, ge=0, lt=2**63)
    population: PanelSettings = Field(default_factory=PanelSettings)

    model: str = "local"
    ask: Annotated[Literal["single", "pair"], _AnyCase] = "single"
    persona: Annotated[Literal["full", "demographics", "personality", "none"], _AnyCase] = "full"
    read_as: tuple[str, ...] = ()
    both_orders: bool = True
    prompts: Path | None = None
    calibration: Path | None = None

    @field_validator("questions")
    @classmethod
    def _distinct_names(cls, questions: tuple[Question, ...]) -> tuple[Question, ...]:
        name, uses = Counter(question.name for question in questions).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"'{name}' is there {uses} times. Give each question its own name")
        return questions

    @field_validator("read_as", mode="before")
    @classmethod
    def _split_on_commas(cls, given: Any) -> Any:
        if isinstance(given, str):
            return [name.strip() for name in given.split(",") if name.strip()]
        return given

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


def load_study(source: Path, **overrides: Any) -> Study:
    """From a folder of images or a study file. Overrides that are None are not applied."""
    if source.is_dir() and (source / "study.toml").is_file():
        source = source / "study.toml"
    if source.is_dir():
        settings: dict[str, Any] = {"images": [source]}
    elif source.is_file():
        settings = _read_study_file(source)
    else:
        raise StreetpanelError(f"{source} does not exist. Give a folder of images or a study.toml.")
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if isinstance(overrides.get("population"), dict):
        overrides["population"] = settings.get("population", {}) | overrides["population"]
    return _validated(settings | overrides, "")


def _read_study_file(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise StreetpanelError(f"{path} is over 20 MB. Give a folder of images or a study.toml.")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise StreetpanelError(
            f"{path} is not UTF-8 text. Give a folder of images, or a study.toml saved as UTF-8."
        ) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StreetpanelError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a Windows path "
            "needs single ones."
        ) from None
    version = settings.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise StreetpanelError(
            f"{path} has version = {version!r}, and this streetpanel reads {FORMAT_VERSION}. "
            "Upgrade streetpanel."
        )
    study = _validated(settings, f"{path}: ")

    def beside_file(named: Path | None) -> Path | None:
        if named is None or named == Path("specs"):  # the data set's name, wherever it is
            return named
        return path.parent / named.expanduser()

    people = {key: beside_file(getattr(study.population, key)) for key in ("source", "personas")}
    return settings | {
        "images": [path.parent / images.expanduser() for images in study.images],
        "prompts": beside_file(study.prompts),
        "calibration": beside_file(study.calibration),
        "population": dict(study.population) | people,
    }


def _validated(settings: dict[str, Any], prefix: str) -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing: name the cause, not the effect.
        unknown = [p["loc"] for p in error.errors() if p["type"] == "extra_forbidden"]
        problem = _unknown_key(unknown[0]) if unknown else first_problem(error)
        raise StreetpanelError(prefix + problem) from None


def _unknown_key(location: tuple[int | str, ...]) -> str:
    table, key = location[0], str(location[-1])
    if len(location) == 1:
        return f"unknown key '{key}'. {suggest(key.lower(), Study.model_fields)}"
    if key in Study.model_fields:
        return f"'{key}' is inside the {table} table. Move it above the first [table] heading."
    known = (PanelSettings if table == "population" else PairQuestion).model_fields
    return f"unknown key '{key}' in {table}. {suggest(key.lower(), known)}"
