"""A question of the researcher's own about a person. Its answer becomes an attribute."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from streetpanel.specs_survey import ATTRIBUTES, COLUMNS
from streetpanel.survey_engine.questions import Text
from streetpanel.text import folded, nesting

NOT_SAID = "Prefer not to say"
MAX_BACKGROUND = 20
_OF_A_RUN = (
    *("question", "left", "right", "choice", "image", "rating", "slider", "seconds", "time"),
    *("p_left", "p_equal", "p_right", "method", "censored", "reason", "reason_for"),
    *("finished", "excluded", "excluded_for", "synthetic", "weight", "age_group_2"),
)
_OF_SPECS = {*map(folded, (*ATTRIBUTES, "personality"))}
_RESERVED = {*map(folded, (*COLUMNS, *_OF_A_RUN))}


def option_key(option: str) -> str:
    """Without its commas, which on the command line would divide it in two."""
    return folded(option.replace(",", ""))


def _one_line(given: str) -> str:
    """As a browser sends it back."""
    if not (line := " ".join(given.replace("\0", " ").split())):
        raise ValueError("it is empty. Give it some text")
    return line


_Line = Annotated[str, AfterValidator(_one_line)]


class Background(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: Annotated[_Line, Field(max_length=60)]
    text: Text
    options: tuple[Annotated[_Line, Field(max_length=200)], ...] = Field(max_length=300)

    @field_validator("name")
    @classmethod
    def _can_be_an_attribute(cls, name: str) -> str:
        if folded(name) in _OF_SPECS:
            raise ValueError(
                f"'{name}' is asked as in SPECS, through `about`. For options of your own, choose "
                f"another name, such as own_{name}"
            )
        if folded(name) in _RESERVED:
            raise ValueError(f"'{name}' has a meaning in a run's files. Choose another name")
        if not re.match(r"\w", name) or re.search("[=<>]", name) or len(nesting(name)) > 1:
            raise ValueError(
                f"'{name}' can't be typed after --where or --by. Use words such as mobility_aid"
            )
        return name

    @field_validator("options")
    @classmethod
    def _are_distinct(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        """Less the one for declining, which every question has."""
        options: dict[str, str] = {}
        for option in given:
            if (key := option_key(option)) in options:
                raise ValueError(f"'{options[key]}' and '{option}' count as the same. Keep one")
            options[key] = option
        options.pop(option_key(NOT_SAID), None)
        if len(options) < 2:
            raise ValueError(f"give two or more. '{NOT_SAID}' is always offered besides")
        return tuple(options.values())
