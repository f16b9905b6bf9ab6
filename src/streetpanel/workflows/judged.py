"""The photos and questions that a study shares with people's answers, if those can be fitted."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetpanel.calibrating.people import (
    answers_of,
    judged_images,
)
from streetpanel.core.answers import Answers
from streetpanel.core.responses import Responses
from streetpanel.datasets.columns.sheet import ONLY_QUESTION
from streetpanel.datasets.specs import Specs
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.checks import Allows, DataCheck, check_data
from streetpanel.evaluation.checks.ids import check_ids, likely_slip, some
from streetpanel.evaluation.fidelity.alignment import image_names, question_names
from streetpanel.messages import warn
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.places.near_duplicates import first_alike, likeness
from streetpanel.places.photos import Photo, find_photos
from streetpanel.places.unusual import unusual_in
from streetpanel.specs_survey import SPECS_QUESTIONS
from streetpanel.survey_engine.study import Study
from streetpanel.text import folded
from streetpanel.workflows.checking import checked_photos, said
from streetpanel.workflows.preparation import (
    Survey,
    prepare_study,
    study_and_controls,
)

MIN_PHOTOS = 10
MAX_PHOTOS = 3000  # the fit's time grows with the cube of this, and its quality hardly at all
FEW_ANSWERS = 200  # more that show no difference between photos are taken for noise
_ROLE_PLAY_PERSONAS = 20
_PLAIN_DESIGN = {"checks": (), "pairing": "random", "strata": None, "image_table": None}


@dataclass(frozen=True)
class Judged:
    survey: Survey
    questions: list[str]  # the humans' name for each of the survey's questions
    images: list[str]  # and for each of its photos
    cities: pd.Series
    check: DataCheck
    scant: Collection[str] = ()  # of the questions

    def require_enough(self, photos: np.ndarray, where: str) -> None:
        if photos.min() < MIN_PHOTOS:
            name = self.survey.study.questions[photos.argmin()].name
            raise StreetpanelError(
                f"'{name}' has {photos.min()} photos where {where}, and "
                f"a calibration needs {MIN_PHOTOS}. Add photos, or name the other questions with "
                "--question."
            )


def judged_photos(
    source: str | Path, humans: Responses, n: int | None, settings: dict[str, Any]
) -> Judged:
    """No photo is read that people did not judge. `source` may also be "specs"."""
    from_hub = Specs.open().photos() if str(source) == "specs" else None
    study, controls = study_and_controls(
        from_hub[0].parent if from_hub else source,
        _ROLE_PLAY_PERSONAS if n is None else n,
        settings,
        "calibrate",
    )
    if study.read_as or study.plant or study.calibration:
        raise StreetpanelError("calibrate takes no read_as, plant or calibration. Drop them.")
    if humans.votes.empty and humans.ratings.empty and humans.overall_scores["score"].isna().all():
        raise StreetpanelError(
            f"{humans.name} has no votes, ratings or scores of all its people together. Give "
            "--against one of those: scores by group can't be fitted on their own."
        )
    answers = answers_of(humans)
    scored = {name: judged_images(each) for name, each in answers.items()}
    questions = _shared_questions(study, humans, list(scored))
    paths = find_photos(from_hub or study.images, study.image_ids)
    everything = pd.Series(np.concatenate([scored[name] for name in questions.values()]))
    photos = pd.DataFrame({"image": list(paths), "path": list(paths.values())})
    matched_by, names = image_names(Responses(name="", images=photos), humans)
    ours = pd.Index([names.get(photo, photo) for photo in paths]).unique()
    theirs = pd.Index(everything).unique()
    names = names[names.isin(everything)]
    if names.empty:
        raise StreetpanelError(
            f"No photo is in {humans.name}. The photos are {some(paths)}, and it has "
            f"{some(everything)}. "
            + (
                likely_slip(ours, theirs)
                or "Name each photo's file after its id in the human data."
            )
        )
    # Unusual images are named once, below, with those that the photos themselves show.
    unflagged = replace(humans, images=humans.images.drop(columns="unusual", errors="ignore"))
    check = check_ids(ours, theirs, "the photos", humans.name)
    check = said(check + check_data(unflagged, list(questions.values())))
    scant = _scant(humans.name, answers, check, study.ask == "pair")
    if matched_by == "number":
        warn(f"The photos' names are taken as the image numbers of {humans.name}.")
    if len(names) > MAX_PHOTOS:
        warn(f"Of {len(names):,} photos, the {MAX_PHOTOS:,} with the most answers are used.")
        votes = pd.concat([humans.votes["left"], humans.votes["right"], everything])
        names = names[names.map(votes.value_counts()).nlargest(MAX_PHOTOS).index]
    by_path = {paths[photo]: name for photo, name in names.items()}
    kept = {
        "images": tuple(by_path),
        "image_ids": (),
        "questions": tuple(question for question in study.questions if question.name in questions),
        **_PLAIN_DESIGN,
    }
    survey = replace(prepare_study(study.model_copy(update=kept), controls), learns=True)
    images = [by_path[photo.path] for photo in survey.photos]
    check += checked_photos("this study", _unusual(survey.photos, images, humans))
    for note in _unused(study, questions, list(scored), n):
        warn(note)
    cities = humans.images.set_index("image").reindex(images, columns=["city"])["city"]
    judged = Judged(
        survey, list(questions.values()), images, cities.reset_index(drop=True), check, scant
    )
    answered = [pd.Index(images).isin(scored[name]) for name in judged.questions]
    judged.require_enough(np.sum(answered, axis=1), "people answered")
    first = first_alike([likeness(photo) for photo in survey.photos])
    distinct = np.array([len(np.unique(first[own])) for own in answered])
    judged.require_enough(distinct, "those that look alike count as one")
    return judged


def _unusual(photos: list[Photo], images: list[str], humans: Responses) -> dict[str, str]:
    """Why, by photo. `images` are the photos' names in the human data, which may flag some too."""
    flagged = unusual_in(humans.images)
    pairs = zip(photos, images, strict=True)
    known = {photo.id: flagged[image] for photo, image in pairs if image in flagged.index}
    return known | reasons_of(photos, check_photos(photos))


def _scant(name: str, answers: dict[str, Answers], check: DataCheck, is_pair: bool) -> set[str]:
    """The questions whose answers can only correct a guess. Those that are noise are refused."""
    scant = check.of_one_person
    for question in check.questions:
        own = answers[question]
        doubted = any(each.kind == "information" for each in check.on(question))
        if check.allows_on(question) is Allows.NOTHING:
            cause = "The answers carry no information: photos differ no more than chance allows."
        elif not (doubted and _can_show_information(own)):
            continue
        elif not is_pair and (
            question in scant or len(own.votes) + len(own.ratings) <= FEW_ANSWERS
        ):
            scant.add(question)
            continue
        else:
            cause = "The answers tell too little about the photos."
        raise StreetpanelError(
            f"'{question}' can't be fitted to {name}. {cause} Add more answers, or name the "
            "other questions with --question."
        )
    return scant


def _can_show_information(answers: Answers) -> bool:
    """Similar images win equally often, and a lone rating has no other to agree with."""
    if answers.basis == "votes":
        return answers.source.pairing != "adaptive"
    return bool(answers.ratings["image"].duplicated().any())


def _shared_questions(study: Study, humans: Responses, theirs: list[str]) -> dict[str, str]:
    """The humans' name for each of ours, in the study's order."""
    ours = [question for question in study.questions if question.table != "choices"]
    if len(ours) == len(theirs) == 1 and not (ours[0].specs_name and theirs[0] in SPECS_QUESTIONS):
        return {ours[0].name: theirs[0]}
    by_name = question_names([question.name for question in ours], theirs)
    found = {q.name: by_name.get(q.name, q.specs_name) for q in ours}
    shared = {name: other for name, other in found.items() if other in theirs}
    if not shared:
        raise StreetpanelError(
            f"{humans.name} has the questions {some(theirs)}, and this study asks none of them. "
            "Give the wording of each, as --question NAME=TEXT."
        )
    return shared


def _unused(
    study: Study, shared: dict[str, str], theirs: list[str], n: int | None
) -> Iterator[str]:
    for ours, other in shared.items():
        is_lone = len(theirs) == 1 and other != ONLY_QUESTION
        if is_lone and folded(ours) != folded(other):
            yield f"The answers on '{other}' are taken as answers to '{ours}'."
    if unasked := [name for name in theirs if name not in shared.values()]:
        yield f"Not fitted, since the study has no question of that name: {some(unasked)}."
    unanswered = [question.name for question in study.questions if question.name not in shared]
    if unanswered and "questions" in study.model_fields_set:
        yield f"Not fitted, since people's data has no such question: {some(unanswered)}."
    if n is not None and study.ask == "single":
        yield "Not used, as each image is read once and by no persona: -n. It is for --ask pair."
    replaced = [key for key, plain in _PLAIN_DESIGN.items() if getattr(study, key) != plain]
    if replaced and study.ask == "pair":
        yield f"Not used, as a calibration shows random pairs alone: {', '.join(replaced)}."
