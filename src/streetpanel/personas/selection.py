"""Whom a user asks for: a study's `[population]`, and the values that `Chile` or `3.5..5` mean."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, field_serializer, model_validator

from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.files import user_path
from streetpanel.personas.categories import spans, specs_label, stands_for
from streetpanel.personas.persona import Persona, Value, known_attributes
from streetpanel.specs_survey import NUMERIC
from streetpanel.text import folded

Wanted = str | int | float
Where = Mapping[str, Wanted | Sequence[Wanted]]
Known = Mapping[str, Sequence[Value]]
Allowed = dict[str, frozenset[Value]]
"""The values that each restricted attribute may take."""

_NUMBER = r"\d+(?:\.\d+)?"
_NUMBER_OR_RANGE = re.compile(rf"({_NUMBER})?\s*(\.\.|-)?\s*({_NUMBER})?")


def attribute_named(name: str, known: Known) -> str:
    for attribute in known:
        if folded(attribute) == folded(name):
            return attribute
    raise StreetpanelError(f"The population has no attribute '{name}'. {suggest(name, known)}")


def values_meant(attribute: str, wanted: Wanted, known: Known) -> frozenset[Value]:
    values = [value for value in dict.fromkeys(known[attribute]) if value is not None]
    text = str(wanted).strip()
    if attribute in NUMERIC:
        low, high = _bounds(attribute, text)
        found = frozenset(value for value in values if low <= float(value) <= high)
        values.sort(key=float)
        remedy = f"Its values run from {values[0]} to {values[-1]}; a range is written 2..4."
    else:
        labels = list(map(str, values))
        meant = stands_for(attribute, labels)
        keys = {label: folded(specs_label(meant, label)) for label in labels}
        named = [label for label in labels if folded(label) == folded(text)]
        named = named or [each for each in labels if keys[each] == folded(specs_label(meant, text))]
        found = frozenset(named or _in_range(attribute, text, labels))
        remedy = suggest(text, labels)
    if not found:
        raise StreetpanelError(
            f"Nobody in the population has {attribute} '{text}'. {remedy} "
            "For other people, give a file of your own respondents."
        )
    return found


def _in_range(attribute: str, text: str, labels: Sequence[str]) -> list[str]:
    """The numbers, or whole bands such as 65-74, that a range such as `65..` takes in."""
    if not (_NUMBER_OR_RANGE.fullmatch(text) and (bands := spans(labels))):
        return []
    low, high = _bounds(attribute, text)
    reached = {label: band for label, band in bands.items() if band.low <= high and low < band.stop}
    for label, band in reached.items():
        if max(band.low, 0) < low or band.stop > high + 1:
            raise StreetpanelError(
                f"{attribute} '{text}' takes in only a part of '{label}'. Give a range of whole "
                f"categories, or name them: {some_of(sorted(bands, key=bands.__getitem__), 20)}."
            )
    return list(reached)


def _bounds(attribute: str, text: str) -> tuple[float, float]:
    match = _NUMBER_OR_RANGE.fullmatch(text)
    low, separator, high = match.groups() if match else (None, None, None)
    if low and not separator and not high:
        return float(low), float(low)
    if (separator and low and high) or (separator == ".." and (low or high)):
        return float(low or -math.inf), float(high or math.inf)
    raise StreetpanelError(
        f"{attribute} cannot be '{text}'. Give a number, or a range such as 2..4, 4.. or ..2."
    )


def resolve(where: Where, known: Known) -> Allowed:
    selection: Allowed = {}
    for name, wanted in where.items():
        attribute = attribute_named(name, known)
        options = [wanted] if isinstance(wanted, Wanted) else list(wanted)
        if not options or attribute in selection:
            raise StreetpanelError(f"Restrict {attribute} once, to one value or more.")
        found = (values_meant(attribute, option, known) for option in options)
        selection[attribute] = frozenset[Value]().union(*found)
    return selection


def nobody_matches(where: Where) -> StreetpanelError:
    conditions = " and ".join(f"{name} {wanted!r}" for name, wanted in where.items())
    return StreetpanelError(f"Nobody in the population has {conditions}. Loosen one of these.")


def keep_matching(personas: Sequence[Persona], where: Where) -> list[Persona]:
    selection = resolve(where, known_attributes(personas))
    kept = [p for p in personas if all(p.value_of(n) in selection[n] for n in selection)]
    if not kept:
        raise nobody_matches(where)
    return kept


def _one_value_or_a_list(wanted: Any) -> Any:
    options = wanted if isinstance(wanted, list | tuple) else [wanted]
    if not all(isinstance(option, Wanted) and not isinstance(option, bool) for option in options):
        raise ValueError('give a value, a list of values, or a range in quotes such as "2..4"')
    return wanted


Conditions = dict[str, Annotated[Wanted | list[Wanted], BeforeValidator(_one_value_or_a_list)]]
_Listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


def _tables(given: Any) -> tuple[Any, ...]:
    tables = given if isinstance(given, list | tuple) else [] if given is None else [given]
    if not all(isinstance(each, str | Path) or hasattr(each, "to_csv") for each in tables):
        raise ValueError("give a file or data frame of counts or shares, or a list of them")
    return tuple(user_path(each) if isinstance(each, str) else each for each in tables)


class PanelSettings(BaseModel):
    """Where a panel's people come from. With nothing set, they are like those of SPECS."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    where: Conditions = {}
    quotas: dict[str, dict[str, float]] = {}
    source: Path | None = None
    """A population file, or respondents to fit one to."""
    census: Annotated[tuple[Any, ...], BeforeValidator(_tables)] = ()
    """Files or data frames, whose shares the sampled people match."""
    personas: Path | None = None
    """A file of the very people to use."""
    include_columns: Annotated[tuple[str, ...], _Listed] = ()
    """Of either file: used although they could identify someone."""

    @property
    def census_files(self) -> list[Path]:
        return [table for table in self.census if isinstance(table, Path)]

    @field_serializer("census", when_used="json")
    def _named(self, tables: tuple[Any, ...]) -> list[str]:
        return [str(table) if isinstance(table, Path) else "a data frame" for table in tables]

    @model_validator(mode="after")
    def _given_people_are_not_sampled(self) -> Self:
        if self.personas and (self.source or self.quotas or self.census):
            raise ValueError(
                "'personas' names the very people to use, so it cannot go with 'source', 'census' "
                "or 'quotas'. To sample people like them, give the file as 'source'"
            )
        has_columns = self.personas or (self.source and self.source.suffix.lower() != ".json")
        if self.include_columns and not has_columns:
            raise ValueError("include_columns goes with a table of your own people. Drop it")
        return self
