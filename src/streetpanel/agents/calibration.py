"""The calibration file: how people choose, and how widely the models' readings range."""

import json
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streetpanel.errors import StreetpanelError, first_problem
from streetpanel.files import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("specs_calibration.json")
MAX_FILE_BYTES = 20 * 1024**2


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class QuestionChoices(_Frozen):
    spread: float = Field(gt=0, le=10)  # the standard deviation of images' utilities
    log_threshold: float = Field(ge=-20, le=5)


class Choices(_Frozen):
    """The choice model's parameters, fitted to people's votes."""

    votes: int
    people: int
    questions: dict[str, QuestionChoices] = Field(min_length=1)
    threshold_effects: dict[Literal["gender", "country"], dict[str, float]]
    habit_sd: float = Field(ge=0, le=5)  # between people, of the log threshold

    def of(self, specs_name: str | None) -> QuestionChoices:
        """The question's own values, or else the pooled ones."""
        if specs_name in self.questions:
            return self.questions[specs_name]
        return QuestionChoices(
            spread=fmean(each.spread for each in self.questions.values()),
            log_threshold=fmean(each.log_threshold for each in self.questions.values()),
        )


class QuestionReadings(_Frozen):
    prompts: list[str]  # by model: a hash of what it was asked
    covariance: list[list[float]]  # between the models' readings, over the reference photos


class Readings(_Frozen):
    """The range of the readings on reference photos. No human score goes into it."""

    photos: int
    models: list[str]
    questions: dict[str, QuestionReadings] = Field(min_length=1)


class Calibration(_Frozen):
    format: Literal["streetpanel calibration"] = "streetpanel calibration"
    version: int = FORMAT_VERSION
    source: str
    choices: Choices
    readings: Readings

    @classmethod
    def load(cls, path: Path | None = None) -> "Calibration":
        path = path or SHIPPED
        remedy = "Give a file written by `streetpanel calibrate`."
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise StreetpanelError(f"{path} is no file of up to 20 MB. {remedy}")
        try:
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and content.get("version", 0) > FORMAT_VERSION:
                raise StreetpanelError(
                    f"{path} has format {content['version']}, and this streetpanel reads up to "
                    f"{FORMAT_VERSION}. Upgrade streetpanel."
                )
            return cls.model_validate(content)
        except (ValueError, TypeError, RecursionError) as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else error
            raise StreetpanelError(f"{path} is not a calibration ({cause}). {remedy}") from None

    def save(self, path: Path) -> None:
        # Digits past the fifth are noise, and would differ between computers.
        rounded = json.loads(self.model_dump_json(), parse_float=lambda x: float(f"{float(x):.5g}"))
        with replacing(path) as stream:
            stream.write(json.dumps(rounded, indent=2) + "\n")
