"""The recommended design as a study.toml that `serve` can field."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomlkit

from streetpanel.core.outputs import OwnFolder
from streetpanel.core.responses import ALL
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.pilot.forecast import Grounds
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.files import user_path
from streetpanel.places.photos import find_photos
from streetpanel.survey_engine.questions import Asked, ChoiceQuestion, RatingQuestion
from streetpanel.survey_engine.study_file import FORMAT_VERSION
from streetpanel.workflows.pilot.fieldwork import fieldwork_of

STUDY, BESIDE = "study.toml", "recommended.toml"
_KEPT = ("pairing", "ties", "strata", "image_table", "failed_checks_allowed", "min_seconds")
_PATHS = ("images", "image_table", "renderings", "correct", "wrong")
_COMMENTS = {
    "participants": "How many may finish.",
    "pairing": "balanced shows every photo equally often.",
    "images": "Paths are relative to this file. Means are valid only for photos drawn at random, "
    "so swap none by hand.",
    "images_each": "How many photos each person rates.",
    "scale": "What people choose from, lowest first.",
    "values": "What each label counts as.",
    "fieldwork": 'Add your own title, consent and contact, as in consent = """...""".',
    "about": "Which of SPECS's questions about oneself are asked.",
    "where": "Anyone else is screened out.",
    "quotas": "How many of each may finish.",
}


class Plan(NamedTuple):
    study: dict[str, Any] | None
    """The keys of a study.toml, with absolute paths. None if it can't be written."""
    photos: pd.DataFrame
    notes: list[str]
    """What to edit in it, or why there is none."""
    score_options: Sequence[str] = ()
    """With which `score` gives the means that it is planned for, besides --images."""
    all_photos: pd.DataFrame = pd.DataFrame()


def plan_of(grounds: Grounds, scenario: Scenario | None, prior: object) -> Plan:
    if scenario is None:
        return Plan(None, pd.DataFrame(), [])
    if scenario.study.needs_photos and scenario.images != len(grounds.ids):
        cause = "For a study.toml, plan for the very photos: give their folder, and no count."
        return Plan(None, pd.DataFrame(), [cause])
    chosen = scenario.photos(np.random.default_rng(scenario.study.seed))
    photos = pd.DataFrame({"image": np.array(grounds.ids, object)[chosen]}, dtype="str")
    if (sets := scenario.sets) and sets.by:
        photos["set"] = np.array([*sets.names, None])[sets.of_image[chosen]]
    if missing := [image for image in photos["image"] if image not in grounds.paths]:
        cause = (
            f"There is no study.toml, as {len(missing):,} of the photos were not found, such as "
            f"'{missing[0]}'. Give --images their folder, or a table with a column path."
        )
        return Plan(None, photos, [cause])
    shown, renamed = _shown(list(photos["image"]), grounds.paths)
    study, notes = scenario.study, [*grounds.to_edit]
    if renamed:
        notes.append(
            f"A survey names a photo after its file, so {some_of(renamed, 3)} will have other ids "
            "in its answers. To keep them, name each file after its id, and plan again."
        )
    own = study.model_dump(mode="json", include={*_KEPT}, exclude_defaults=True)
    settings = {
        "version": FORMAT_VERSION,
        "participants": scenario.participants,
        **({"pairs_per_question": scenario.pairs} if scenario.compared else {}),
        **(own if scenario.compared else {key: own[key] for key in _KEPT[4:] if key in own}),
        **({"pairing": "balanced"} if scenario.rated and not scenario.compared else {}),
        "seed": study.seed,
        **shown,
        "questions": [_question(each, scenario) for each in study.questions],
        "checks": [_question(each, scenario) for each in study.checks],
    }
    settings["fieldwork"], asked_as = fieldwork_of(grounds, scenario, notes)
    plan = Plan(_with_paths(settings, os.path.abspath), photos, notes)
    options = _score_options(scenario, asked_as, prior)
    if sets and scenario.settings.is_for_means:
        return plan._replace(score_options=options, all_photos=_all_photos(sets))
    return plan._replace(score_options=options)


def _score_options(scenario: Scenario, asked_as: Mapping[str, str], prior: object) -> list[str]:
    sets, quotas, population = scenario.sets, scenario.quotas, scenario.study.population
    options = []
    # After --where, the people are not those whom the whole census counts.
    for table in () if population.where else population.census:
        options += ["--census", _typed(table, "CENSUS.csv")]
    if not (sets and scenario.settings.is_for_means):
        return options
    by = asked_as.get(quotas.by, quotas.by) if quotas else sets.by or ALL
    options += ["--by", by, *(["--paired", sets.paired] if sets.paired else [])]
    if "difference" in scenario.settings.goal and len(quotas.beliefs if quotas else sets.names) > 2:
        options.append("--pairwise")
    return [*options, "--prior", _typed(prior, "PRIOR.csv")] if sets.panel else options


def _typed(table: object, for_a_data_frame: str) -> str:
    return str(table) if isinstance(table, str | Path) else for_a_data_frame


def _all_photos(sets: ImageSets) -> pd.DataFrame:
    """All that a mean stands for, shown or not, as `score` takes them in --images."""
    assert sets.ids is not None
    columns: dict[str, Any] = {"image": list(sets.ids)}
    if sets.by:
        columns[sets.by] = np.array([*sets.names, None])[sets.of_image]
    if sets.paired and sets.place is not None:
        columns[sets.paired] = [str(at + 1) if at >= 0 else None for at in sets.place]
    return pd.DataFrame(columns, dtype="str")[sets.of_image >= 0].reset_index(drop=True)


def _shown(ids: list[str], paths: Mapping[str, Path]) -> tuple[dict[str, list[str]], list[str]]:
    """The study's keys for these photos, and those whose ids it can't keep."""
    files = [paths[image] for image in ids]
    if renamed := sorted({*ids} - find_photos(files).keys()):
        # As with north/1 and south/1, where one of them alone would be called 1.
        folder = Path(os.path.commonpath([path.absolute().parent for path in paths.values()]))
        if {*ids} <= find_photos([folder]).keys():
            return {"images": [str(folder)], "image_ids": ids}, []
    return {"images": list(map(str, files))}, renamed


def _question(question: Asked, scenario: Scenario) -> dict[str, Any]:
    own = question.model_dump(mode="json", exclude_defaults=True)
    if isinstance(question, RatingQuestion):
        own["images_each"] = scenario.trials(question)
    if isinstance(question, ChoiceQuestion):  # TOML has no null for a level without an amount
        own["attributes"] = {
            name: list(levels) if None in levels.values() else levels
            for name, levels in question.attributes.items()
        }
    return own if question.table == "checks" else {"kind": question.kind, **own}


def _with_paths(given: Any, change: Callable[[str], str], key: str = "") -> Any:
    if isinstance(given, list):
        return [_with_paths(each, change, key) for each in given]
    if isinstance(given, dict) and key in ("", "questions", "checks"):
        return {name: _with_paths(each, change, name) for name, each in given.items()}
    return change(given) if key in _PATHS else given


def as_toml(
    study: Mapping[str, Any], heading: Iterable[str], folder: Path, commands: Iterable[str] = ()
) -> str:
    """`commands` are not wrapped, so that they can be copied."""

    def relative(path: str) -> str:
        with suppress(ValueError):  # on another drive
            path = os.path.relpath(Path(path).parent.resolve() / Path(path).name, folder.resolve())
        return Path(path).as_posix()

    lines = [line for text in heading for line in (*_comment(text), "")]
    lines += [line for text in commands for line in (*_comment(text, len(text) + 2), "")]
    return "\n".join([*lines, *_table(_with_paths(study, relative), "")]) + "\n"


def _comment(text: str, width: int = 100) -> list[str]:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return textwrap.wrap(printable, width, initial_indent="# ", subsequent_indent="# ")


def _table(table: Mapping[str, Any], prefix: str) -> Iterator[str]:
    below = ("questions", "checks", "fieldwork", "background")
    for key in sorted(table, key=below.__contains__):
        value, comment = table[key], _comment(_COMMENTS.get(key, ""))
        if key in below:
            name = f"[{key}]" if isinstance(value, dict) else f"[[{prefix}{key}]]"
            for each in [value] if isinstance(value, dict) else value:
                yield from ("", *comment, name, *_table(each, f"{key}."))
        elif key in ("images", "image_ids"):  # the library's own arrays are slow when they are long
            yield from (*comment, f"{key} = [", *(f"    {_value(each)}," for each in value), "]")
        else:
            yield from (*comment, f"{key} = {_value(value)}")


def _value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_value(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return str(tomlkit.item(value).as_string())


class PlanFolder(OwnFolder):
    """A study.toml that is someone's own work stays, even with `force`. The plan goes beside it."""

    def __init__(
        self,
        out: str | Path,
        command: str,
        names: Sequence[str],
        *,
        force: bool,
        inputs: Sequence[object],
        record: str,
    ) -> None:
        path, self.plan = user_path(out), BESIDE
        sources = [user_path(each) for each in inputs if isinstance(each, str | Path)]
        # In a folder of photos, a study.toml would change what that folder means.
        if path.resolve() not in map(Path.resolve, sources):
            with suppress(StreetpanelError):
                if (path / STUDY).exists():
                    OwnFolder(out, command, [STUDY], force=False, inputs=inputs, record=record)
                self.plan = STUDY
        super().__init__(
            out, command, [*names, self.plan], force=force, inputs=inputs, record=record
        )
