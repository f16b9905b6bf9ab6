"""What a study takes from a calibration of the user's own, where it says nothing itself."""

from streetpanel.agents.calibration import Calibration, FittedQuestion, RatingScale
from streetpanel.messages import say
from streetpanel.personas.persona import Value
from streetpanel.specs_survey import NUMERIC
from streetpanel.survey_engine.questions import Asked, PairQuestion, RatingQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded

_MOST_LABELS = 11
_FAST = "local:fast"


def shares_of(study: Study) -> dict[str, dict[Value, float]]:
    """Of the groups that its calibration was fitted to. Every population has the numeric ones."""
    named = Calibration.load(study.calibration).attributes if study.calibration else {}
    return {name: dict(each.shares.items()) for name, each in named.items() if name not in NUMERIC}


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
        if name is None or study.ask != "single" or not draws_answers:
            continue
        is_open = isinstance(question, PairQuestion) and "kind" not in question.model_fields_set
        if is_open and name in has_groups and study.pairing == "random" and not study.strata:
            say(f"'{question.name}' is asked as a rating, as people were asked it.")
            given = question.model_dump(
                exclude={"kind", "text"} if question.specs_name else {"kind"}
            )
            question = RatingQuestion.model_validate(
                given | {"name": question.specs_name or question.name}
            )
            question = question.model_copy(update={"name": given["name"]})
        if isinstance(question, RatingQuestion):
            questions[at] = _on_scale(question, calibration.ratings[name])
    if questions == list(study.questions):
        return study
    return study.model_copy(update={"questions": tuple(questions)})


def _question(name: str, fit: FittedQuestion) -> Asked:
    return PairQuestion.model_validate({"name": fit.name, "text": fit.text} if fit.text else name)


def _is(question: Asked, name: str, fit: FittedQuestion) -> bool:
    names = map(folded, (name, fit.name or name))
    return folded(question.specs_name or question.name) in names or question.text == fit.text


def _on_scale(question: RatingQuestion, scale: RatingScale) -> RatingQuestion:
    points = tuple(scale.points)
    if question.values or len(points) > _MOST_LABELS:
        return question
    labels = question.scale or tuple(f"{point:g}" for point in points)
    fits = len(labels) == len(points)
    return question.model_copy(update={"scale": labels, "values": points}) if fits else question
