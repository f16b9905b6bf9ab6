"""From a source and settings to a survey that is ready to take. No model is loaded here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from streetpanel.agents.backends.local.models import import_libraries
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.factory import AgentFactory
from streetpanel.agents.hosted.service import Controls, name_of_own
from streetpanel.agents.understanding import Understanding, as_written
from streetpanel.errors import StreetpanelError
from streetpanel.files import user_path
from streetpanel.messages import warn
from streetpanel.personas import PanelSettings, Persona
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.places.photos import (
    FOR_LOCAL_MODELS,
    Panorama,
    as_begun,
    find_photos,
    for_sending,
    load_photos,
)
from streetpanel.prompts.templates import Prompts
from streetpanel.survey_engine.cluster import Cluster
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.executor import ALONE, Executor
from streetpanel.survey_engine.outline import (
    ALTERNATIVES,
    CAVEATS,
    EXCLUSION,
    IMAGE_PATHS,
    PEOPLE,
    STRATA,
    UNFINISHED,
    UNUSUAL,
)
from streetpanel.survey_engine.resuming import holds_work
from streetpanel.survey_engine.store import Setup, Store
from streetpanel.survey_engine.study import CALL_SETTINGS, EXCLUSION_SETTINGS, Study
from streetpanel.survey_engine.study_file import load_study, study_file_at
from streetpanel.workflows.as_fitted import as_fitted, fitted_people
from streetpanel.workflows.on_cluster import backend_for
from streetpanel.workflows.personas import build_panel
from streetpanel.workflows.stimuli import alternatives, is_drawn, other_images, strata_of

# Between two starts of a run. Files may move: their contents are compared instead.
_FREE_TO_CHANGE: dict[str, Any] = {
    **dict.fromkeys((*CALL_SETTINGS, *EXCLUSION_SETTINGS), True),
    "questions": {"__all__": {"section", "renderings"}},
    "checks": {"__all__": {"section", "correct", "wrong"}},
    "fieldwork": True,
    "image_table": True,
    "images": True,
    "image_ids": True,
    "prompts": True,
    "calibration": True,
    "teacher_photos": True,  # until the first answer, which `teaching` sees to
    "population": {"source", "census", "personas", "include_columns"},
}
_CONTROLS = vars(Controls()).keys() - {"given", "study_file"}
_DECIDE_TRIALS = {"questions", "checks", "ties", "pairing", "strata", "seed"}
_UNDERSTOOD, _RELATED = "understanding", "related fits"  # settings, where a question has any
_LONGEST_SIDE = 1024  # sharp on a dense screen, and light enough for a phone's connection


@dataclass(frozen=True)
class Survey(AgentFactory):
    """With what a run of it stores."""

    def as_begun_in(self, store: Store) -> Self:
        """With its panoramas and questions taken as that run took them."""
        if not holds_work(store):
            return self
        shown, count, settings = self.shown, len(self.photos), store.settings()
        if any(isinstance(each, Panorama) for each in shown):
            shown = as_begun(shown, store.image_hashes())
        understood, related = settings.get(_UNDERSTOOD, {}), settings.get(_RELATED)
        return replace(
            self,
            photos=shown[:count],
            other_images=shown[count:],
            understood_as={name: Understanding(**each) for name, each in understood.items()},
            borrows_from=related and Calibration.model_validate(related),
        )

    def setup(self) -> Setup:
        settings = {
            **self.study.model_dump(mode="json", exclude=_FREE_TO_CHANGE),
            "participants": len(self.personas),
            "prompt version": self.prompts.version,
            **self.agent.settings(),
        }
        for question in self.study.questions:
            understood = self.understood.get(question.name)
            if understood and understood != as_written(question, self.prompts):
                settings.setdefault(_UNDERSTOOD, {})[question.name] = understood.model_dump(
                    mode="json"
                )
        if self.related:
            settings[_RELATED] = self.related.stored()
        return self._setup(settings, self.personas)

    def setup_for_people(self) -> Setup:
        """They are added as they arrive, and how many are wanted may change."""
        settings = self.study.model_dump(
            mode="json", include=_DECIDE_TRIALS, exclude=_FREE_TO_CHANGE
        )
        setup = self._setup({**settings, "model": PEOPLE}, [])
        unusual = reasons_of(self.photos, check_photos(self.photos))
        rules = {**setup.notes[EXCLUSION], UNFINISHED: self.study.fieldwork.exclude_unfinished}
        return replace(setup, notes={**setup.notes, UNUSUAL: unusual, EXCLUSION: rules})

    def _setup(self, settings: dict[str, Any], personas: list[Persona]) -> Setup:
        design = self.design
        parts = {ALTERNATIVES: alternatives(design), STRATA: list(design.strata)}
        settings = settings | {key: part for key, part in parts.items() if part}
        notes = {
            IMAGE_PATHS: {p.id: str(p.path.absolute()) for p in self.shown if not is_drawn(p.path)},
            EXCLUSION: self.study.model_dump(include={*EXCLUSION_SETTINGS}),
            CAVEATS: None,  # they were about the answers up to the last stop
        }
        hashes = {photo.id: photo.sha256 for photo in self.shown}
        return Setup({**settings, "pairs_per_question": design.pairs}, personas, hashes, notes)


def prepare(source: str | Path | Study, n: int | None, settings: dict[str, Any]) -> Survey:
    return prepare_study(*study_and_controls(source, n, settings))


def located(source: str | Path | Study | None) -> Path | Study | None:
    return user_path(source) if isinstance(source, str | Path) else source


def study_keywords(arguments: Mapping[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
    """The settings for `study_and_controls`, from `locals()` on a public function's first line.

    `but` names parameters that mean something else there, as `images` does beside votes.
    """
    # As keywords, these two keys are `n` and `elicitation`.
    known = (Study.model_fields.keys() - {"participants", "method"}) | {"elicitation", *_CONTROLS}
    return {
        name: value
        for name, value in arguments.items()
        if name in known and name not in but and value is not None
    }


def study_and_controls(
    source: str | Path | Study | None, n: int | None, settings: dict[str, Any], command: str = "run"
) -> tuple[Study, Controls]:
    """`settings` has keys of the study, and of Controls. Those that are None are not applied."""
    given = {key: value for key, value in settings.items() if value is not None}
    if "elicitation" in given:
        given["method"] = given.pop("elicitation")
    if n is not None:
        given["participants"] = n
    for role in ("model", "teacher"):
        if not isinstance(model := given.get(role, ""), str):
            given |= {"own_model": model, role: name_of_own(model, role)}
            if isinstance(temperature := getattr(model, "temperature", None), float):
                given.setdefault("temperature", temperature)  # so that it is stored and reported
    source, population = located(source), given.get("population")
    names = frozenset([*given, *(population if isinstance(population, dict) else ())])
    choices = {key: given.pop(key) for key in _CONTROLS if key in given}
    file = study_file_at(source) if isinstance(source, Path) else None
    controls = Controls(**choices, given=names, study_file=file)
    study = load_study(source, command, **given)
    if command in ("run", "rate", "pilot"):
        study = as_fitted(study, draws_answers=command != "rate")
    if not study.makes_calls:
        if controls.base_url or controls.api_key_env:
            raise StreetpanelError(
                "--base-url and --api-key-env are for a server's model. Name it: --model "
                "openai:<name>."
            )
        if controls.yes or not controls.check:
            warn("Not used by a local model: --yes and --no-check.")
    return study, controls


def prepare_study(
    study: Study, controls: Controls, executor: Executor | None = None, fewest_photos: int = 2
) -> Survey:
    """`executor` is who will do the work, if any is to be done now."""
    paths = find_photos(study.images, study.image_ids) if study.needs_photos else {}
    if study.needs_photos and len(paths) < fewest_photos:
        raise StreetpanelError(
            f"{', '.join(map(str, study.images))} has {'one image' if paths else 'no images'}, and "
            "a comparison needs two. Give a folder of JPEG, PNG, WebP, HEIC or TIFF files."
        )
    prompts = Prompts(study.prompts)
    # A lone photo is only ever rated, so its design is never used.
    images, strata = len(paths) + (len(paths) == 1), strata_of(study, paths)
    if study.participants:  # too many are refused before they are drawn
        Design(study, study.participants, images, strata)
    personas = build_panel(study.population, study.participants, study.seed, fitted_people(study))
    design = Design(study, len(personas), images, strata)
    others = other_images(design)
    rendition = FOR_LOCAL_MODELS if study.is_local else for_sending(study.image_size)
    if isinstance(executor, Cluster) and study.is_local and paths:
        executor.require_files([next(iter(paths.values())), next(reversed(paths.values()))])
        photos = load_photos(paths, rendition, executor.map)
    elif executor and study.is_local:
        photos = load_photos(paths, rendition, meanwhile=partial(import_libraries, study.model))
    else:
        photos = load_photos(paths, rendition, decode_all=not study.is_local)
    other = load_photos(others, rendition) if others else []
    return Survey(
        *(study, design, personas, photos, prompts, controls, other),
        executor=executor or ALONE,
        learns=bool(study.teacher and study.makes_calls),
        backend_of=partial(backend_for, executor),
    )


def prepare_for_people(study: Study) -> Survey:
    """What the study says of models and personas plays no part."""
    own = {
        "model": PEOPLE,
        "image_size": _LONGEST_SIDE,
        "population": PanelSettings(),
        "prompts": None,
    }
    return prepare_study(study.model_copy(update=own), Controls())
