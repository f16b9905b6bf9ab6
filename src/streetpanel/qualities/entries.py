"""The bank of qualities: a file for each topic, and a table for each quality."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

BANK = Path(__file__).with_name("bank")


class BankEntry(BaseModel):
    """All its texts are model-written."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    topic: str
    more: tuple[str, ...] = Field(min_length=1)  # questions that ask for it; the first is its own
    less: tuple[str, ...] = Field(min_length=1)  # and that ask for its reverse
    high: tuple[str, ...] = Field(min_length=1)  # captions of what can be seen at each end
    low: tuple[str, ...] = Field(min_length=1)
    ask_high: str  # yes/no questions for a language model
    ask_low: str
    resembles: dict[str, float] = {}  # a guess at its correlation with the questions of SPECS
    checked: str | None = None  # the study whose people it was measured against, and the result


@cache
def bank() -> dict[str, BankEntry]:
    """By name. A question of SPECS has its own name here."""
    return {
        name: BankEntry(topic=path.stem.replace("_", " "), **entry)
        for path in sorted(BANK.glob("*.toml"))
        for name, entry in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }
