"""From a source and settings to a survey that is ready to take. No model is loaded here."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from streetpanel.agents.agent import Agent
from streetpanel.agents.calibration import Calibration
from streetpanel.agents.models import language_model, open_models
from streetpanel.agents.reading_plan import ReadingPlan
from streetpanel.agents.role_play import RolePlayAgent
from streetpanel.agents.single import SingleAgent
from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.places.photos import Photo, find_photos, load_photos
from streetpanel.prompts import Prompts
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.store import Setup
from streetpanel.survey_engine.study import Study, load_study
from streetpanel.workflows.personas import build_panel

# Files may move between two starts of a run. Their contents are compared instead.
_PATHS: dict[str, Any] = {
    "images": True,
    "prompts": True,
    "calibration": True,
    "population": {"source", "personas"},
}


@dataclass(frozen=True)
class Survey:
    study: Study
    design: Design
    personas: list[Persona]
    photos: list[Photo]
    prompts: Prompts

    @cached_property
    def agent(self) -> Agent:
        if self.study.ask == "single":
            return self.single_agent()
        if self.study.read_as:
            raise StreetpanelError(
                "--read-as goes with --ask single: role-play has the whole persona."
            )
        model = language_model(open_models(self.study.model), "--ask pair")
        return RolePlayAgent(self.study, self.personas, self.photos, self.prompts, model)

    def reading_plan(self) -> ReadingPlan:
        return ReadingPlan(self.study, self.personas, self.prompts, open_models(self.study.model))

    def single_agent(self) -> SingleAgent:
        calibration = Calibration.load(self.study.calibration)
        return SingleAgent(self.study, self.personas, self.photos, self.reading_plan(), calibration)

    def setup(self) -> Setup:
        settings = {
            **self.study.model_dump(mode="json", exclude=_PATHS),
            "participants": len(self.personas),
            "pairs_per_question": self.design.pairs,
            "prompt version": self.prompts.version,
            **self.agent.settings(),
        }
        return Setup(settings, self.personas, {photo.id: photo.sha256 for photo in self.photos})


def prepare(source: str | Path, n: int | None, settings: dict[str, Any]) -> Survey:
    overrides = settings if n is None else settings | {"participants": n}
    return prepare_study(load_study(Path(source).expanduser(), **overrides))


def prepare_study(study: Study) -> Survey:
    paths = find_photos(study.images)
    if len(paths) < 2:
        raise StreetpanelError(
            f"{', '.join(map(str, study.images))} has {'one image' if paths else 'no images'}, and "
            "a comparison needs two. Give a folder of JPEG, PNG, WebP, HEIC or TIFF files."
        )
    prompts = Prompts(study.prompts)
    personas = build_panel(study.population, study.participants, study.seed)
    design = Design(study, len(personas), len(paths))
    return Survey(study, design, personas, load_photos(paths), prompts)
