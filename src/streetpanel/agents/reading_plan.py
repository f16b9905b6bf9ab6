"""Which readings a study needs: each model, each question, and each kind of persona."""

from collections.abc import Sequence

import numpy as np

from streetpanel.agents.agent import Message
from streetpanel.agents.backends import CaptionModel, LanguageModel, Query
from streetpanel.agents.models import language_model
from streetpanel.agents.readings import probe, read
from streetpanel.cache import fingerprint
from streetpanel.errors import StreetpanelError, suggest
from streetpanel.personas import Persona
from streetpanel.personas.persona import known_attributes
from streetpanel.places.photos import Photo
from streetpanel.prompts import Prompts
from streetpanel.scoring.choice_model import Floats
from streetpanel.survey_engine.study import Study

MAX_KINDS = 250


class ReadingPlan:
    def __init__(
        self,
        study: Study,
        personas: Sequence[Persona],
        prompts: Prompts,
        models: list[LanguageModel | CaptionModel],
    ) -> None:
        self.models, self._questions = models, study.questions
        self.files = {name: text for name, text in prompts.files.items() if name != "pair.jinja"}
        self.kinds, self.kind_of = [""], np.zeros(len(personas), int)
        if study.read_as:
            language_model(models, "--read-as")
            self.kinds, self.kind_of = _kinds(study, personas, prompts)
        wordings = [
            prompts.wording(q.specs_name or q.name, q.text, q.high, q.low) for q in study.questions
        ]
        # By model, question and kind.
        self._probes = [
            [[probe(model, prompts, wording, kind) for kind in self.kinds] for wording in wordings]
            for model in models
        ]

    def prompt_hashes(self, question: int) -> list[str]:
        return [fingerprint(probes[question])[:16] for probes in self._probes]

    def read(self, photos: Sequence[Photo]) -> Floats:
        """(questions, kinds, photos, models)."""
        readings = []
        for model, probes in zip(self.models, self._probes, strict=True):
            readings.append(read(model, photos, [each for kinds in probes for each in kinds]).T)
            model.unload()
        return np.stack(readings, axis=-1).reshape(
            -1, len(self.kinds), len(photos), len(self.models)
        )

    def messages(self, question: int, kind: int, photo: Photo) -> list[Message]:
        return [
            Message(model.name, self._questions[question].name, Query.of(prompt, photo))
            for model, probes in zip(self.models, self._probes, strict=True)
            for end in probes[question][kind]
            for prompt in end
        ]


def _kinds(
    study: Study, personas: Sequence[Persona], prompts: Prompts
) -> tuple[list[str], np.ndarray]:
    """The distinct descriptions of the personas by the `read_as` attributes, and whose is which."""
    known = known_attributes(personas)
    extras = {name for persona in personas for name, _ in persona.extra}
    for attribute in study.read_as:
        if attribute not in known:
            raise StreetpanelError(
                f"read_as: personas have no '{attribute}'. {suggest(attribute, known)}"
            )
        if ("extra" if attribute in extras else attribute) not in study.shown_attributes:
            raise StreetpanelError(
                f"read_as names '{attribute}', which persona = \"{study.persona}\" hides. Drop one."
            )
    values = list(zip(*(known[attribute] for attribute in study.read_as), strict=True))
    examples = dict(zip(values, personas, strict=True))
    words = {key: prompts.persona(persona, study.read_as) for key, persona in examples.items()}
    kinds, kind_of = np.unique([words[key] for key in values], return_inverse=True)
    if len(kinds) > MAX_KINDS:
        raise StreetpanelError(
            f"read_as makes {len(kinds):,} kinds of persona, each of which reads every image; the "
            f"limit is {MAX_KINDS}. Name fewer attributes, or use --ask pair."
        )
    return kinds.tolist(), kind_of
