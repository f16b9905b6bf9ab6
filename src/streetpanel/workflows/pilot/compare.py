"""The other designs that `pilot --compare` sets beside the plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from streetpanel.errors import StreetpanelError, suggest
from streetpanel.evaluation.pilot.forecast import (
    ALONE,
    PLANNED,
)
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.search import LARGEST, RECOMMENDED, RESIZED
from streetpanel.evaluation.pilot.settings import PilotSettings, by_key
from streetpanel.survey_engine.study_file import validated
from streetpanel.workflows.pilot.grounds import part

Other = str | Path | Mapping[str, Any]
"""Another source, or changes to the plan."""


_MOST_COMPARED = 20
_CHANGES_TO_STUDY = {"n": "participants", "pairs": "pairs_per_question"} | {
    key: key for key in ("pairs_per_question", "pairing", "checks")
}
_CHANGES_TO_SETTINGS = ("image_count", "careless", "method", "fee", "hourly")


def others_in(compare: Other | Sequence[Other]) -> dict[str, Other]:
    """By the name of each one's design. Changes such as "pairs=10,n=500" become mappings."""
    others = [compare] if isinstance(compare, str | Path | Mapping) else list(compare)
    if len(others) > _MOST_COMPARED:
        raise StreetpanelError(f"Compare up to {_MOST_COMPARED} designs, not {len(others)}.")
    named: dict[str, Other] = {}
    for other in others:
        if isinstance(other, Mapping):
            named[",".join(f"{key}={value}" for key, value in other.items())] = other
        elif "=" in (name := str(other)) and not Path(other).exists():
            named[name] = by_key(name, "--compare pairs=10,n=500")
        else:
            named[
                f"./{name}" if name in (PLANNED, RESIZED, RECOMMENDED, LARGEST, ALONE) else name
            ] = other
    return named


def variant(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    known = [
        *_CHANGES_TO_STUDY,
        *_CHANGES_TO_SETTINGS,
        *(["images_each"] if scenario.rated else []),
    ]
    if unknown := next((key for key in changes if key not in known), None):
        raise StreetpanelError(f"--compare can't vary '{unknown}'. {suggest(unknown, known)}")
    asked = part(changes, _CHANGES_TO_STUDY)
    keys = {_CHANGES_TO_STUDY[key]: value for key, value in asked.items()}
    if len(keys) < len(asked):
        raise StreetpanelError(f"--compare sets one thing twice: {', '.join(changes)}. Drop one.")
    if str(keys.get("checks")).isdecimal():
        keys["checks"] = int(keys["checks"])
    if "images_each" in changes:
        each = {"images_each": changes["images_each"]}
        asked_now = scenario.study.questions
        keys["questions"] = [dict(q) | each if q in scenario.rated else q for q in asked_now]
    study = validated(dict(scenario.study) | {"participants": scenario.participants} | keys)
    own = part(changes, _CHANGES_TO_SETTINGS)
    if own.keys() & {"fee", "hourly"}:
        own = {"fee": None, "hourly": None} | own
    settings = PilotSettings.of(dict(scenario.settings) | own)
    return replace(
        scenario,
        study=study,
        participants=study.participants or scenario.participants,
        images=scenario.images if settings.image_count is None else settings.image_count,
        settings=settings,
    ).checked()
