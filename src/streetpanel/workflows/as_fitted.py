"""What a study takes from a calibration of the user's own, where it says nothing itself."""

from itertools import product
from math import prod

from streetpanel.agents.calibration import Calibration, FittedQuestion
from streetpanel.agents.people_parameters import OTHERS, RatingScale
from streetpanel.messages import say
from streetpanel.personas.census import CensusTable
from streetpanel.scoring.rating_model import MOST_LABELS
from streetpanel.specs_survey import NUMERIC
from streetpanel.survey_engine.questions import Asked, PairQuestion, RatingQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded

_MOST_CELLS = 500_000
_FAST = "local:fast"


def fitted_people(study: Study) -> list[CensusTable]:
    """Those whom its calibration was fitted to: any crossing of attributes, then each alone."""
    if not study.calibration:
        return []
    calibration = Calibration.load(study.calibration)
    named = calibration.attributes
    # A persona's trait is a number or nothing.
    values = {
        name: {
            label: share
            for label, share in each.shares.items()
            if label != OTHERS or name not in NUMERIC
        }
        for name, each in named.items()
    }
    tables = [
        CensusTable.of([name], {(label,): share for label, share in own.items()})
        for name, own in values.items()
    ]
    cells = _crossed(calibration, values)
    return [CensusTable.of([*named], cells), *tables] if cells else tables


def _crossed(
    calibration: Calibration, values: dict[str, dict[str, float]]
) -> dict[tuple[str, ...], float]:
    """The share of each combination of values, from that of their groups."""
    if not calibration.crossed or prod(map(len, values.values())) > _MOST_CELLS:
        return {}
    within = [
        {
            group: [(v, s / total) for v, s in values[name].items() if each.group_of(v) == group]
            for group, total in each.groups.items()
        }
        for name, each in calibration.attributes.items()
    ]
    cells = {}
    for groups, share in calibration.crossed:
        for cell in product(*(own[group] for own, group in zip(within, groups, strict=True))):
            labels, parts = zip(*cell, strict=True)
            cells[labels] = share * prod(parts)
    return cells


def as_fitted(study: Study, draws_answers: bool) -> Study:
    """With the calibration's model and questions if it names none, and people's rating scales."""
    if not study.calibration:
        return study
    calibration = Calibration.load(study.calibration)
    if "model" not in study.model_fields_set and calibration.images:
        fast = Calibration.shipped(_FAST).images
        if fast and fast.models == calibration.images.models:
            study = study.model_copy(update={"model": _FAST})
    fits = calibration.images.questions if calibration.images else {}
    questions: list[Asked] = list(study.questions)
    if "questions" not in study.model_fields_set and any(fit.text for fit in fits.values()):
        questions = [_question(name, fit) for name, fit in fits.items()]
    has_groups = {name for each in calibration.attributes.values() for name in each.effects}
    for at, question in enumerate(questions):
        name = next((name for name in calibration.ratings if _is(question, name, fits[name])), None)
        if name is None or study.ask != "single" or study.teacher or not draws_answers:
            continue
        is_open = isinstance(question, PairQuestion) and "kind" not in question.model_fields_set
        if is_open and name in has_groups and study.pairing == "random" and not study.strata:
            say(f"'{question.name}' is asked as a rating, as people were asked it.")
            question = _as_rating(question, study.is_local)
        if isinstance(question, RatingQuestion):
            questions[at] = _on_scale(question, calibration.ratings[name])
    if questions == list(study.questions):
        return study
    return study.model_copy(update={"questions": tuple(questions)})


def _question(name: str, fit: FittedQuestion) -> Asked:
    return PairQuestion.model_validate({"name": fit.name, "text": fit.text} if fit.text else name)


def _as_rating(question: Asked, is_local: bool) -> RatingQuestion:
    """A local model knows SPECS's questions by their usual texts. A hosted one is sent the text."""
    given = question.model_dump(exclude={"kind"})
    if is_local and question.specs_name:
        given["text"] = RatingQuestion.model_validate(question.specs_name).text
    return RatingQuestion.model_validate(given)


def _is(question: Asked, name: str, fit: FittedQuestion) -> bool:
    names = map(folded, (name, fit.name or name))
    return folded(question.specs_name or question.name) in names or question.text == fit.text


def _on_scale(question: RatingQuestion, scale: RatingScale) -> RatingQuestion:
    points = tuple(scale.points)
    if question.values or len(points) > MOST_LABELS:
        return question
    labels = question.scale or tuple(f"{point:g}" for point in points)
    fits = len(labels) == len(points)
    return question.model_copy(update={"scale": labels, "values": points}) if fits else question
