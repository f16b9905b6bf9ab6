"""What a planned survey asks people about themselves, and whom it lets take part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from math import ceil
from typing import Any, get_args

import pandas as pd

from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.pilot.forecast import Grounds
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.personas.categories import middle_of, stands_for
from streetpanel.specs_survey import TRAITS
from streetpanel.survey_engine.study import Topic
from streetpanel.survey_engine.study_file import validated
from streetpanel.text import folded, several
from streetpanel.workflows.pilot.people import census_shares
from streetpanel.workflows.pilot.wording import unworded

_OTHERS = "None of these"

Way = tuple[dict[str, Any], str, str | None]
"""To ask for an attribute: the fieldwork, the attribute's name in it, and a note."""


def fieldwork_of(
    grounds: Grounds, scenario: Scenario, notes: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The study's own, with screening and quotas, and the names under which it asks for those."""
    study, pilot = scenario.study, grounds.pilot
    fieldwork = study.fieldwork.model_dump(mode="json", exclude_defaults=True)
    if pilot and "about" not in study.fieldwork.model_fields_set:
        known = {*scenario.people, *(["personality"] if TRAITS[0] in scenario.people else [])}
        fieldwork["about"] = [topic for topic in get_args(Topic) if topic in known]
    listed = {
        name: own if isinstance(own, list) else [own]
        for name, own in study.population.where.items()
    }
    where = dict(grounds.who) or {name: list(map(str, own)) for name, own in listed.items()}
    quotas: dict[str, Mapping[str, float]] = {}
    for name, sizes in {} if scenario.quotas else study.population.quotas.items():
        total = max(sum(sizes.values()), 1)
        quotas[name] = {key: ceil(scenario.participants * n / total) for key, n in sizes.items()}
    if scenario.quotas:
        by, names = scenario.quotas.by, list(scenario.quotas.beliefs)
        where[by], quotas[by] = names, dict(zip(names, scenario.group_sizes.tolist(), strict=True))
    chosen_by = {*map(folded, where | quotas)}
    margins = census_shares(study.population)
    taken = chosen_by | {*map(folded, study.fieldwork.quotas)}
    for name in (each for each in margins if folded(each) not in taken):
        quotas[name] = _census_quota(name, margins[name], scenario)
    counted = {folded(name): list(shares) for name, shares in margins.items()}
    asked_as = {}
    for name in where | quotas:
        wanted = {"where": where.get(name), "quotas": quotas.get(name)}
        ways = _ways_to_ask(name, grounds, fieldwork, counted.get(folded(name)), chosen_by)
        for tried, key, note in ways:
            for table in filter(wanted.get, wanted):
                tried[table] = {**tried.get(table, {}), key: wanted[table]}
            if _can_screen(tried):
                fieldwork, asked_as[name] = tried, key
                notes += several(note)
                break
        else:
            notes.append(f"The survey can't screen on {name}. Choose those people as you recruit.")
    return fieldwork, asked_as


def _census_quota(name: str, shares: Mapping[str, float], scenario: Scenario) -> dict[str, int]:
    """After a restriction or another quota, the shares are those among the people it leaves."""
    population = scenario.study.population
    if (population.where or population.quotas) and name in scenario.people:
        counts = scenario.people[name].astype(str).value_counts()
        among = {label: float(counts.get(label, 0)) for label in shares}
        shares = among if any(among.values()) else shares
    each = scenario.participants / sum(shares.values())
    return {label: ceil(round(each * shares[label], 7)) for label in _in_order(shares)}


def _in_order(labels: Iterable[str]) -> list[str]:
    """Bands from low to high, and then any other labels."""
    return list(
        pd.Series({each: middle_of(each) for each in labels}).sort_values(kind="stable").index
    )


def _ways_to_ask(
    name: str,
    grounds: Grounds,
    fieldwork: dict[str, Any],
    categories: list[str] | None,
    chosen_by: set[str],
) -> Iterator[Way]:
    """First as it is asked already, unless a census has `categories` of its own for it."""
    pilot, text = grounds.pilot, grounds.wordings.get(name)
    background, about = fieldwork.get("background", ()), fieldwork.get("about", get_args(Topic))
    if not categories or folded(name) in (folded(each["name"]) for each in background):
        yield dict(fieldwork), name, None
    if categories:
        options, meant = _in_order(categories), stands_for(name, categories)
        about = [
            topic
            for topic in about
            if not meant or stands_for(topic) != meant or folded(topic) in chosen_by
        ]
        note = f"For {name}, the survey offers the census's categories. Check them."
    elif pilot and name in pilot.attribute_names():
        given = pd.concat([pilot.attribute(name, each) for each in (pilot.votes, pilot.ratings)])
        options = [*dict.fromkeys([*sorted(map(str, given.dropna().unique())), _OTHERS])]
        note = f"For {name}, the survey offers the pilot's answers and '{_OTHERS}'. Check them."
    else:
        return
    if not text:
        note += f" {unworded(name, name)}" if pilot else " Edit its text, which is only its name."
    about = [topic for topic in about if topic != name]
    for key in (name, f"own_{name}"):
        asked = {"name": key, "text": text or name, "options": options}
        yield {**fieldwork, "about": about, "background": [*background, asked]}, key, note


def _can_screen(fieldwork: dict[str, Any]) -> bool:
    from streetpanel.web.visits import Quotas  # slow to import

    with suppress(StreetpanelError):
        Quotas(validated({"images": "none", "participants": 1, "fieldwork": fieldwork}))
        return True
    return False
