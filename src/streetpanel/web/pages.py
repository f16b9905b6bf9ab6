"""Pages, as a template and its values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import ceil
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from streetpanel.evaluation.pilot.settings import USUAL_PACE
from streetpanel.places.panoramas import TO_PEOPLE
from streetpanel.places.photos import Panorama, Photo
from streetpanel.specs_survey import ANSWER_LABELS
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.questions import SIDE_NAMES, TIE
from streetpanel.survey_engine.study import Fieldwork
from streetpanel.web import questionnaire

_SECONDS_A_TOPIC = 12  # a guess, for the consent page


@dataclass(frozen=True)
class Page:
    template: str
    values: dict[str, Any] = field(default_factory=dict)
    status: int = 200

    def html(self, fieldwork: Fieldwork, token: str = "") -> str:
        always = {"fieldwork": fieldwork, "token": token, "problem": None, "given": {}}
        template = _environment().get_template(f"{self.template}.html")
        return template.render(always | self.values, screen=self.template)


def notice(reason: str, status: int = 200) -> Page:
    """`reason` is one of the cases in the template."""
    return Page("notice", {"reason": reason}, status)


def consent(design: Design) -> Page:
    topics = len(design.study.fieldwork.about) + len(design.study.fieldwork.background)
    minutes = ceil((design.trials_each * USUAL_PACE.seconds + topics * _SECONDS_A_TOPIC) / 60)
    return Page("consent", {"trials": design.trials_each, "minutes": minutes})


def directions(places: Iterable[Photo]) -> list[str]:
    """What the views of a trial's places are called, if any has several to turn through."""
    spheres = {place.sphere for place in places if isinstance(place, Panorama)}
    names = {own for sphere in spheres if len(own := tuple(sphere.headings())) > 1}
    if len(names) == 1:
        return [name.replace("_", " ").capitalize() for name in names.pop()]
    return [f"View {at + 1}" for at in range(max(map(len, names), default=0))]


def _paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text.strip())


def _stressed(text: str) -> tuple[str, str]:
    """The opening that questions share, and the rest, which SPECS shows in bold."""
    rest = re.sub(r"^Which \w+ (?:looks|has) ", "", text)
    return text.removesuffix(rest), rest


def _by_number(scale: Sequence[str]) -> bool:
    """Whether the keys 1 to 9 can stand for the points without contradicting a label."""
    labels = enumerate(scale, 1)
    return len(scale) < 10 and all(
        re.findall(r"-?\d+", own) in ([], [str(at)]) for at, own in labels
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("streetpanel.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(paragraphs=_paragraphs, stressed=_stressed)
    environment.globals.update(
        questionnaire=questionnaire,
        agreement=ANSWER_LABELS,
        letters=SIDE_NAMES,
        tie=TIE,
        about_views=TO_PEOPLE,
        by_number=_by_number,
    )
    return environment
