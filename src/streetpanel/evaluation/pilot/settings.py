"""What can be set in a pilot, beside the study itself, and what is assumed otherwise."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from streetpanel.errors import StreetpanelError, first_problem, suggest
from streetpanel.scoring.methods import SCORERS
from streetpanel.text import assignments

OF_MEANS = ("margin", "difference")
"""Goals on the scale of the answers, which are met from below."""
GOALS = ("reliability", "power", "comparisons", "coverage", "choice_power", *OF_MEANS)
USUAL_CARELESS = 0.1
"""Assumed: the share of careless people behind any fitted spread, such as those of SPECS."""
PEOPLE_BORROWED = 5
"""Everyone's habits count as those of so many more people in a group."""
_Listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class Pace(NamedTuple):
    seconds: float  # for a trial
    other_minutes: float  # for consent, instructions and questions about oneself
    source: str


# benchmarks/pilot.py measures the seconds. The minutes are assumed.
USUAL_PACE = Pace(12, 3, "the median rater's pace in Berlin (Costa et al. 2023)")


class PilotSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    image_count: int | None = None
    goal: dict[str, float] = {}
    by: Annotated[tuple[str, ...], _Listed] = ()
    paired: str | None = None
    method: str | None = None
    careless: float = Field(USUAL_CARELESS, ge=0, le=0.9)
    effect: float = Field(0.2, ge=0.001, le=10)  # of a stated choice's attribute, in logits
    repeats: int = Field(40, ge=4, le=2000)

    trial_seconds: float | None = Field(None, gt=0, le=3600)
    other_minutes: float | None = Field(None, ge=0, le=1440)
    max_minutes: float = Field(20, gt=0, le=1440)
    max_participants: int = Field(20_000, ge=4, le=1_000_000)
    fee: float | None = Field(None, gt=0, le=1e9)
    hourly: float | None = Field(None, gt=0, le=1e9)
    platform_share: float = Field(0, ge=0, le=2)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise StreetpanelError(f"{first_problem(error).rstrip('.')}.") from None

    def paced(self, pace: Pace) -> Pace:
        if self.trial_seconds:
            pace = pace._replace(seconds=self.trial_seconds, source="given")
        if self.other_minutes is not None:
            pace = pace._replace(other_minutes=self.other_minutes)
        return pace

    @field_validator("goal", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        """Such as "reliability=0.8,power=0.8", or a list of those."""
        is_text = isinstance(given, str | list | tuple)
        return by_key(given, "--goal reliability=0.8") if is_text else given

    @field_validator("goal")
    @classmethod
    def _can_be_met(cls, goal: dict[str, float]) -> dict[str, float]:
        for name, target in goal.items():
            if name not in GOALS:
                raise ValueError(f"there is no goal '{name}'. {suggest(name, GOALS)}")
            if name == "comparisons" and target <= 0:
                raise ValueError("give comparisons a number above 0, such as 22")
            if name in OF_MEANS and target <= 0:
                raise ValueError(f"give {name} above 0, on the scale of the answers, such as 0.1")
            if name not in ("comparisons", *OF_MEANS) and not 0.1 <= target < 1:
                raise ValueError(f"give {name} as a share from 0.1 to below 1, such as 0.8")
        return goal

    @field_validator("method")
    @classmethod
    def _is_known(cls, method: str | None) -> str | None:
        if method is not None and method not in SCORERS:
            raise ValueError(f"a pilot can't score by '{method}'. {suggest(method, SCORERS)}")
        return method

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.fee and self.hourly:
            raise ValueError("Give --fee for a participant or --hourly, not both")
        if self.platform_share and not (self.fee or self.hourly):
            raise ValueError("--platform-share is a share of the fee. Give --fee or --hourly too")
        if "coverage" in self.goal and not self.by:
            raise ValueError("Say which subgroups the coverage is for, as with --by gender")
        if self.paired and not self.by:
            raise ValueError("With --paired, say what differs between the photos, as --by phase")
        if "difference" in self.goal and not self.by:
            raise ValueError(
                "Say between which groups or sets the difference is, as with --by gender"
            )
        return self

    @property
    def is_for_means(self) -> bool:
        return any(goal in self.goal for goal in OF_MEANS)


def by_key(clauses: str | Iterable[str], example: str) -> dict[str, str]:
    """Names may be written like options, as `choice-power`."""
    given = assignments(clauses, example)
    found = {name.lower().replace("-", "_"): value for name, value in given}
    if len(found) < len(given):
        written = ",".join(map("=".join, given))
        raise StreetpanelError(f"'{written}' sets one thing twice. Give each once.")
    return found
