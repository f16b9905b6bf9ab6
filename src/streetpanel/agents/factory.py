"""Which agent answers a study. No model is loaded here, and no call is made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from streetpanel.agents.agent import Agent
from streetpanel.agents.backends.local.models import language_model, open_models
from streetpanel.agents.backends.remote import ChatBackend
from streetpanel.agents.calibration import Calibration, FittedQuestion
from streetpanel.agents.hosted.costs import Budget
from streetpanel.agents.hosted.service import Controls, Service
from streetpanel.agents.hosted.session import Session
from streetpanel.agents.role_play import CalibratedPairs, HostedRolePlayAgent, LocalRolePlayAgent
from streetpanel.agents.single.agent import SingleAgent
from streetpanel.agents.single.described import Related
from streetpanel.agents.single.hosted_reader import HostedReader
from streetpanel.agents.single.local_reader import LocalReader, hashes_of, ids_of
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.agents.single.reader import Reader, kinds_of_persona
from streetpanel.agents.single.views import PanoramaPanel
from streetpanel.agents.understanding import (
    Understanding,
    as_written,
    not_understood,
    to_be_learnt,
    understand,
)
from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.places.photos import Panorama, Photo, views_of
from streetpanel.prompts.templates import Prompts
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.executor import ALONE, Executor
from streetpanel.survey_engine.questions import Asked
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded


@dataclass(frozen=True)
class AgentFactory:
    """A study with its people and pictures. The agent and its parts are made on first use."""

    study: Study
    design: Design
    personas: list[Persona]
    photos: list[Photo]
    prompts: Prompts
    controls: Controls
    other_images: list[Photo] = field(default_factory=list)
    started_with: Calibration | None = None  # a run keeps it, when a release ships another
    executor: Executor = ALONE
    backend_of: Callable[[Service], ChatBackend] = Service.own_backend  # who makes hosted calls
    budget: Budget = field(default_factory=Budget)  # several runs may share one
    understood_as: Mapping[str, Understanding] | None = None  # a run keeps this too
    borrows_from: Calibration | None = None  # and with that, this
    learns: bool = False  # from answers, so a question need not be understood

    @property
    def shown(self) -> list[Photo]:
        """A trial's images are indices into these."""
        return [*self.photos, *self.other_images]

    @cached_property
    def agent(self) -> Agent:
        study = self.study
        if study.ask == "pair":
            agent = self.role_player
            if not study.calibration:
                return agent
            return CalibratedPairs(agent, study, self.personas, self.photos, self.calibration)
        panels = [self.panel] if self.photos else []
        if question := study.choice_question:
            alone = study.model_copy(update={"questions": (question,)})
            # The pictures are few, and a drawn one is a file of this process alone.
            panels.append(self._panel(alone, self._alternatives, ALONE))
        session = None if study.is_local else self.session
        return SingleAgent(self.design, panels, session, self.executor)

    @cached_property
    def role_player(self) -> LocalRolePlayAgent | HostedRolePlayAgent:
        """With `--ask pair`, the agent before any calibration."""
        study = self.study
        _require_pairs(study)
        people_and_places = (self.personas, self.shown, self.prompts)
        if not study.is_local:
            return HostedRolePlayAgent(self.design, *people_and_places, self.session)
        model = language_model(open_models(study.model), "--ask pair")
        return LocalRolePlayAgent(study, *people_and_places, model)

    @cached_property
    def panel(self) -> SinglePanel:
        if not self.photos:
            raise StreetpanelError("This study has a choice question and no photos. Use `run`.")
        return self._panel(self.study, self.photos, self.executor)

    @cached_property
    def session(self) -> Session:
        what = (self.design, self.prompts, self.controls)
        return Session(*what, self.budget, self.backend_of, self._named_by_file())

    @cached_property
    def calibration(self) -> Calibration:
        if self.started_with:
            return self.started_with
        path = self.study.calibration
        return Calibration.load(path) if path else Calibration.shipped(self.study.model)

    @cached_property
    def understood(self) -> dict[str, Understanding]:
        """By question. Empty where the model gets the questions themselves."""
        if not self.study.is_local or self.study.ask == "pair":
            return {}
        found = {each.name: self._understanding(each) for each in self.study.questions}
        if unknown := [each for each in self.study.questions if not found[each.name]]:
            raise not_understood(*unknown)
        return {name: understood for name, understood in found.items() if understood}

    def _understanding(self, question: Asked) -> Understanding | None:
        if (kept := self.understood_as) is not None and (
            found := kept.get(question.name) or as_written(question, self.prompts)
        ):
            return found
        if found := self._fitted_as_written(question):
            return found
        if found := understand(question, self.prompts, self._as_fitted(question)):
            return found
        return to_be_learnt(question, self.prompts) if self.learns else None

    @property
    def _own_fits(self) -> list[FittedQuestion]:
        model = self.calibration.images if self.study.calibration else None
        return list(model.questions.values()) if model else []

    def _as_fitted(self, question: Asked) -> Understanding | None:
        own = [each for each in self._own_fits if folded(each.text or "") == folded(question.text)]
        own.sort(key=lambda each: each.name != question.name)
        found = next((each.understood for each in own), None)
        if found and found.is_described and self.study.read_as:
            raise StreetpanelError(
                f"{self.study.calibration} fits '{question.name}' to the image encoder, which "
                "reads no persona. Drop --read-as or --calibration."
            )
        return found

    def _fitted_as_written(self, question: Asked) -> Understanding | None:
        """A fit that does not say how it understood its question took it as it was written."""
        silent = [each.prompts for each in self._own_fits if not each.understood]
        if silent and (written := as_written(question, self.prompts)):
            return written if self._hashes(written) in silent else None
        return None

    @cached_property
    def related(self) -> Calibration | None:
        """The fits that a question starts from, if it has none of its own or is being learnt."""
        if self.understood_as is not None:
            return self.borrows_from
        fitted = [each.prompts for each in self._own_fits]
        lacks_fit = any(
            each.is_described
            or (fitted and each.basis == "built in" and self._hashes(each) not in fitted)
            for each in self.understood.values()
        )
        is_needed = lacks_fit or (self.understood and (self.learns or self.study.teacher))
        return Calibration.shipped("local:fast") if is_needed else None

    def _hashes(self, understood: Understanding) -> list[str]:
        return hashes_of(open_models(self.study.model), self.prompts, understood.wording)

    @property
    def model_ids(self) -> list[str]:
        """As a calibration of readings names its models."""
        return ids_of(open_models(self.study.model)) if self.study.is_local else [self.study.model]

    def _panel(self, study: Study, photos: list[Photo], executor: Executor) -> SinglePanel:
        if any(isinstance(photo, Panorama) for photo in photos):
            of_views = self._panel(study, views_of(photos), executor)
            return PanoramaPanel(of_views, self.personas, photos)
        kinds = kinds_of_persona(study, self.personas, self.prompts)
        what = (study, kinds.descriptions, photos, self.prompts)
        if study.is_local:
            models = executor.on_each_machine(partial(open_models, study.model))
            understood = [self.understood[question.name] for question in study.questions]
            fits = (self.calibration.images, Related.of(self.related) if self.related else None)
            reader: Reader = LocalReader(*what, understood, models, executor, *fits)
        else:
            reader = HostedReader(*what, self.session)
        return SinglePanel(
            study, self.personas, photos, kinds, reader, self.calibration, self.understood
        )

    @property
    def _alternatives(self) -> list[Photo]:
        experiment = self.design.experiment
        return self.other_images[: len(experiment.profiles)] if experiment else []

    def _named_by_file(self) -> list[Path]:
        """The files whose content a model gets, but for those that the user named."""
        study, given, choice = self.study, self.controls.given, self.study.choice_question
        photos = [] if "images" in given else self.photos
        rendered = self._alternatives if choice and choice.renderings else []
        of_checks = [
            path for check in study.checks for path in (check.correct, check.wrong) if path
        ]
        named = {
            "personas": study.population.personas,
            "source": study.population.source,
            "prompts": study.prompts,
        }
        others = (path for key, path in named.items() if path and key not in given)
        return [
            *(photo.path for photo in (*photos, *rendered)),
            *of_checks,
            *(() if "census" in given else study.population.census_files),
            *(file for path in others for file in (path, *path.glob("*")) if file.is_file()),
        ]


def _require_pairs(study: Study) -> None:
    for question in study.questions:
        has_more = question.table == "choices" and len(question.options(study.ties)) > 2
        if has_more or question.form != "pictures":
            what = "choice among more than two" if has_more else question.kind
            raise StreetpanelError(
                f"Role-play picks one of two images, and '{question.name}' is a {what}. "
                "Use --ask single, which works with every model."
            )
