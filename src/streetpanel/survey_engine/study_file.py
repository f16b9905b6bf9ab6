"""Reading a study.toml, with one clear line for each mistake and each unused setting."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from streetpanel.errors import StreetpanelError, first_problem, suggest
from streetpanel.files import user_path
from streetpanel.messages import warn
from streetpanel.personas import PanelSettings
from streetpanel.places.photo_names import SUFFIXES
from streetpanel.survey_engine.questions import KINDS, AttentionCheck
from streetpanel.survey_engine.study import (
    CALL_SETTINGS,
    EXCLUSION_SETTINGS,
    HOSTED_SETTINGS,
    ONE_IMAGE_AT_A_TIME,
    TEACHER_SETTINGS,
    Fieldwork,
    Plant,
    Study,
)

FORMAT_VERSION = 1
MAX_FILE_BYTES = 20 * 1024**2
_PATHS = ("images", "image_table", "renderings", "correct", "wrong", "prompts", "calibration")
READ_IMAGES_ALONE = ("rate", "pilot")
_OF_TRIALS = ("pairs_per_question", "pairing", "strata", "image_table", "checks")
_OF_THE_SURVEY = {"images", "image_ids", "questions", "participants", "ties", "seed", *_OF_TRIALS}
_OF_MODELS = Study.model_fields.keys() - _OF_THE_SURVEY - {*EXCLUSION_SETTINGS, "fieldwork"}
UNUSED_BY = {
    "run": {"fieldwork"},
    "benchmark": {"fieldwork", *EXCLUSION_SETTINGS, *TEACHER_SETTINGS},
    "calibrate": {"fieldwork", *EXCLUSION_SETTINGS, *TEACHER_SETTINGS},
    "rate": {"fieldwork", *EXCLUSION_SETTINGS, *_OF_TRIALS, *ONE_IMAGE_AT_A_TIME},
    "pilot": {*ONE_IMAGE_AT_A_TIME, *TEACHER_SETTINGS},
    "serve": _OF_MODELS,
    "export-qualtrics": _OF_MODELS,
}


def load_study(source: Path | Study | None, command: str = "", /, **overrides: Any) -> Study:
    """From a folder of images, a study, its file or nothing. Overrides of None are not applied.

    The settings that `command` has no use for are named.
    """
    settings: dict[str, Any] = {}
    file = study_file_at(source) if isinstance(source, Path) else None
    if isinstance(source, Study):
        settings = {key: getattr(source, key) for key in source.model_fields_set}
        # As tables, so that an override can add to them.
        settings |= source.model_dump(include={"population", "fieldwork"}, exclude_unset=True)
    elif file:
        settings = _with_paths_from(file.parent, _read_study_file(file))
    elif source and (source.is_dir() or source.is_file()):
        settings = {"images": [source]}
    elif source:
        raise StreetpanelError(f"{source} does not exist. Give a folder of images or a study.toml.")
    given = _merged(settings, {key: value for key, value in overrides.items() if value is not None})
    fixed = ONE_IMAGE_AT_A_TIME if command in READ_IMAGES_ALONE else {}
    is_taught = command not in UNUSED_BY or "teacher" not in UNUSED_BY[command]
    used = given if is_taught else _without_teacher(given)
    study = validated(used | fixed, f"{file}: " if file else "")
    if command:
        say_unused(study, given, command)
    return study


def _without_teacher(given: dict[str, Any]) -> dict[str, Any]:
    """How a hosted model is asked goes too, if the teacher is the only one."""
    is_only = given.get("teacher") and str(given.get("model", "local")).startswith("local")
    unused = (*TEACHER_SETTINGS, *(HOSTED_SETTINGS if is_only else ()))
    return {key: value for key, value in given.items() if key not in unused}


def study_file_at(source: Path) -> Path | None:
    """None for a photo, or a folder of them."""
    file = source / "study.toml" if source.is_dir() else source
    return file if file.is_file() and file.suffix.lower() not in SUFFIXES else None


def _merged(settings: dict[str, Any], overrides: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Down to the attributes of `where` and `quotas`: one more restriction lifts no other."""
    merged = settings | overrides
    for key, value in overrides.items():
        if depth and isinstance(value, dict) and isinstance(settings.get(key), dict):
            merged[key] = _merged(settings[key], value, depth - 1)
    return merged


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
            f"{path} is not valid TOML: {error}. Retype that line: text needs straight quotes, "
            "and a Windows path single ones."
        ) from None
    version = settings.pop("version", FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION):
        raise StreetpanelError(
            f"{path} has version = {version!r}, and this streetpanel reads {FORMAT_VERSION}. "
            "Upgrade streetpanel."
        )
    return settings


def _with_paths_from(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    def located(key: str, given: Any) -> Any:
        if key in ("population", "questions", "checks") and isinstance(given, dict):
            return _with_paths_from(folder, given)
        if key in ("images", "questions", "checks", "census") and isinstance(given, list):
            return [located(key, each) for each in given]
        is_path = key in (*_PATHS, "census") or (key in ("source", "personas") and given != "specs")
        if is_path and isinstance(given, str):
            return folder / user_path(given)
        return given

    return {key: located(key, given) for key, given in settings.items()}


def validated(settings: dict[str, Any], prefix: str = "") -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing: name the cause, not the effect.
        unknown = [p["loc"] for p in error.errors() if p["type"] == "extra_forbidden"]
        problem = _unknown_key(unknown[0]) if unknown else first_problem(error)
        raise StreetpanelError(prefix + problem) from None


def _unknown_key(location: tuple[int | str, ...]) -> str:
    table, key = location[0], str(location[-1])
    if location[:2] == ("fieldwork", "background"):
        return (
            f"unknown key '{key}' in fieldwork.background, which takes name, text and options. "
            "Other settings go above its heading."
        )
    if key in Fieldwork.model_fields and key not in PanelSettings.model_fields:
        return f"'{key}' is for people. Put it under a [fieldwork] heading."
    if len(location) == 1:
        return f"unknown key '{key}'. {suggest(key.lower(), Study.model_fields)}"
    if key in Study.model_fields:
        return f"'{key}' is inside the {table} table. Move it above the first [table] heading."
    models: dict[str, type[BaseModel]] = {
        "plant": Plant,
        "population": PanelSettings,
        "checks": AttentionCheck,
        "fieldwork": Fieldwork,
    }
    known = (models.get(str(table)) or KINDS[str(location[2])]).model_fields
    if kinds := [kind for kind, model in KINDS.items() if key in model.model_fields]:
        return f"'{key}' in {table} belongs to a question with kind = \"{kinds[0]}\"."
    return f"unknown key '{key}' in {table}. {suggest(key.lower(), known)}"


def say_unused(study: Study, given: Mapping[str, Any], command: str) -> None:
    """One study file serves every command, so what one has no use for is named, and not refused.

    `given` is what the file and the options said. A default that is spelt out is not named.
    """
    left = [
        key
        for key, field in Study.model_fields.items()
        if given.get(key) not in (None, field.default, {}, [])
    ]
    unused_by = {f"`{command}`": UNUSED_BY[command]}
    if not study.makes_calls:
        unused_by["a local model"] = {*CALL_SETTINGS, *HOSTED_SETTINGS}
    if study.ask == "single":
        unused_by["a model that sees one image at a time"] = {"both_orders"}
        if command == "calibrate":
            unused_by["a calibration of single images"] = {*_OF_TRIALS}
    for whom, keys in unused_by.items():
        if unused := [key for key in left if key in keys]:
            warn(f"Not used by {whom}: {', '.join(unused)}.")
            left = [key for key in left if key not in keys]
