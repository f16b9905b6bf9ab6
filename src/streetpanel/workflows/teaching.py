"""`--teacher`: a language model reads a few hundred photos, and the image encoder learns them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from streetpanel.agents.agent import Message
from streetpanel.agents.backends.local.models import DEFAULT_VLM
from streetpanel.agents.calibration import Calibration, Taught, taught_name
from streetpanel.agents.hosted.costs import CostEstimate
from streetpanel.agents.single import probes
from streetpanel.cache import fingerprint
from streetpanel.calibrating.images import fit_images
from streetpanel.calibrating.people import fit_people
from streetpanel.calibrating.start import check_direction
from streetpanel.calibrating.teaching import representatives, with_taught
from streetpanel.core.intervals import fisher_interval
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.checks import DataCheck
from streetpanel.messages import say, warn
from streetpanel.personas import PanelSettings
from streetpanel.places.flaws import reasons_of
from streetpanel.places.near_duplicates import first_alike, likeness
from streetpanel.places.photos import Photo, for_sending, views_of
from streetpanel.places.unusual import set_aside
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.reading_fit import inverse_sd
from streetpanel.survey_engine.questions import Question
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import FEWEST_TO_TEACH, HOSTED_SETTINGS, MOST_TO_TEACH
from streetpanel.workflows.judged import Judged
from streetpanel.workflows.preparation import Survey

_POOL = MOST_TO_TEACH  # photos to choose from: their features stay in the cache, and fit in memory
_CHOSEN, _LEARNT = "teacher's photos", "taught calibration"  # notes
_DECIDE_WHAT_IS_LEARNT = {"teacher", "teacher_photos", "model", "questions", *HOSTED_SETTINGS}


def taught(survey: Survey, store: Store) -> Survey:
    """With what its teacher, if any, has taught. The store keeps that for later starts."""
    study = survey.study
    if not study.teacher:
        return survey
    pool, learnt = _pool(survey), store.note(_LEARNT)
    if learnt and store.answer_count():  # they rest on it
        if learnt["photos"] != study.teacher_photos:
            raise StreetpanelError(
                f"The votes in {store.path.parent} rest on --teacher-photos {learnt['photos']}. "
                "Give that to resume, or choose another --out folder."
            )
    else:
        settings = study.model_dump(mode="json", include=_DECIDE_WHAT_IS_LEARNT)
        key = fingerprint(settings, survey.panel.settings(), [photo.sha256 for photo in pool])
        if not learnt or learnt["key"] != key or survey.controls.retry_failed:
            calibration = _learn(survey, pool, store).stored()
            learnt = {"key": key, "photos": study.teacher_photos, "calibration": calibration}
            store.record(notes={_LEARNT: learnt})
    return replace(survey, started_with=Calibration.model_validate(learnt["calibration"]))


def teaching_preview(survey: Survey) -> tuple[list[Message], CostEstimate | None]:
    """What the teacher would get. Choosing its photos takes the encoder, so others stand in."""
    questions, photos = _to_teach(survey), _pool(survey)[: survey.study.teacher_photos]
    reader = _teacher(survey, questions, photos).panel.reader
    say(f"{survey.study.teacher} would read up to {len(photos):,} of the photos.")
    messages = [each for index in range(len(questions)) for each in reader.messages(index, 0)]
    return messages, reader.estimate()


def _learn(survey: Survey, pool: list[Photo], store: Store) -> Calibration:
    from streetpanel.workflows.calibrate import read_photos  # which builds on `run`

    questions, name = _to_teach(survey), str(survey.study.teacher)
    _teacher(survey, questions, pool)  # a mistake in its settings shows before the long work
    if name in ("local", f"local:{DEFAULT_VLM}"):
        warn(
            "The default language model is small, and follows people less closely than the encoder "
            "does with no teacher. Drop --teacher, or name a larger model."
        )
    photos = _chosen(_part_of(survey, questions, pool), store)
    say(f"{name} reads {len(photos):,} photos, for {survey.study.model} to learn from.")
    teacher = _teacher(survey, questions, photos)
    with teacher.agent.working(store, trials=1):
        scores = _scores_of(teacher)
    names = [taught_name(question.name) for question in questions]
    table = pd.DataFrame(scores, pd.Index([p.id for p in photos], name="image"), names)
    table = table.melt(var_name="question", value_name="score", ignore_index=False).dropna()
    published = table.reset_index().assign(by=ALL, country=ALL, group=ALL, comparisons=np.nan)
    base = survey.calibration
    targets = fit_people(Responses(name=name, published=published), names, base.choices)
    read = [photo for photo in photos if photo.id in targets.images]
    student, no_cities = _part_of(survey, questions, read), pd.Series([None] * len(read))
    judged = Judged(student, names, [photo.id for photo in read], no_cities, DataCheck())
    # The views of a panorama are held out together, as one would give the others away.
    places = [likeness(photo.place) for photo in read]
    by_place = replace(read_photos(judged, targets), likenesses=places)
    fit = fit_images(by_place, targets, with_factors=False)
    check_direction(
        student.panel, by_place, targets, f"the scores of {name}", must_agree=teacher.study.is_local
    )

    weights: Any = teacher.panel.reader.settings().get("model weights", [None])
    marks = {}
    for question, (own, fitted) in zip(questions, fit.questions.items(), strict=True):
        r = fisher_interval(fitted.quality.r_unseen_photos or 0, fitted.quality.photos)
        if r.low <= 0:
            raise StreetpanelError(
                f"The encoder does not follow {name} on '{question.name}': on {r.n:,} held-out "
                f"photos, r is {r.value:.2f} ({r.low:.2f} to {r.high:.2f}), so its scores would be "
                "noise. Raise --teacher-photos, choose another teacher, or leave the question out."
            )
        marks[own] = Taught(teacher=name, weights=weights[0], r=r.value, photos=r.n)
    keeps_fit = len(questions) < len(_about_photos(survey))
    return with_taught(base, fit, marks, keeps_fit)


def _to_teach(survey: Survey) -> list[Question]:
    """People's answers beat a teacher's. But one that is given must teach something."""
    study, panel = survey.study, survey.panel
    if not panel.reader.encoder:
        raise StreetpanelError(
            f"A teacher teaches an image encoder, and {study.model} is none. Drop --model."
        )
    if choice := study.choice_question:
        warn(f"Not taught, as it is not about the photos: the choice question '{choice.name}'.")
    asked = _about_photos(survey)
    fitted = [q.name for i, q in asked.items() if panel.fitted_as[i] and not panel.taught(i)]
    if len(fitted) == len(asked):
        warn(
            f"The teacher takes the place of the fit to people's scores on {some_of(fitted, 10)}. "
            "To use that fit, drop --teacher."
        )
        return list(asked.values())
    if fitted:
        warn(
            f"Not taught, as they are fitted to people's scores: {some_of(fitted, 10)}. To have "
            "them taught, ask them alone."
        )
    return [question for question in asked.values() if question.name not in fitted]


def _about_photos(survey: Survey) -> dict[int, Question]:
    return {i: each for i, each in enumerate(survey.study.questions) if each.table != "choices"}


def _pool(survey: Survey) -> list[Photo]:
    """A random sample, in random order. Models read a panorama's views as photos."""
    count, rng = len(survey.photos), np.random.default_rng(survey.study.seed)
    drawn = rng.choice(count, min(count, _POOL), replace=False)
    return views_of([survey.photos[at] for at in drawn])[:_POOL]


def _chosen(pool: Survey, store: Store) -> list[Photo]:
    """Those of an earlier start stay, as they may have been paid for."""
    wanted, key = pool.study.teacher_photos, fingerprint([photo.sha256 for photo in pool.photos])
    noted = store.note(_CHOSEN)
    chosen: list[int] = noted["photos"][:wanted] if noted and noted["key"] == key else []
    if len(chosen) < wanted and (encoder := pool.panel.reader.encoder):
        features = probes.features(encoder, pool.photos)
        others = np.setdiff1d(_fit_to_teach(pool), chosen)
        more = representatives(features[others], wanted - len(chosen), pool.study.seed)
        chosen += others[more].tolist()
        store.record(notes={_CHOSEN: {"key": key, "photos": chosen}})
    if len(chosen) < FEWEST_TO_TEACH:
        raise StreetpanelError(
            f"Teaching takes {FEWEST_TO_TEACH} photos. Without copies and faulty images, there are "
            f"{len(chosen)}. For so few, drop --teacher and give {pool.study.teacher} as --model."
        )
    return [pool.photos[at] for at in chosen]


def _fit_to_teach(pool: Survey) -> list[int]:
    """Without faulty images, and with one of each set of copies."""
    pool.panel.reader.read()  # an encoder finds flaws as it reads
    reasons = pd.Series(reasons_of(pool.photos, pool.panel.reader.flaws()), dtype=str)
    faulty = set_aside(reasons, len(pool.photos))
    sound = {p.sha256: at for at, p in enumerate(pool.photos) if p.id not in faulty}
    rows = np.array(list(sound.values()))
    return list(rows[np.unique(first_alike([likeness(pool.photos[at]) for at in rows]))])


def _part_of(
    survey: Survey, questions: Sequence[Question], photos: Sequence[Photo], **changes: object
) -> Survey:
    """For reading alone: it has no trials, and nobody's attributes play a part."""
    plain = {"teacher": None, "checks": (), "plant": None, "population": PanelSettings()}
    study = survey.study.model_copy(update={"questions": tuple(questions), **plain, **changes})
    design, people = replace(survey.design, study=study), survey.personas[:1]
    return replace(survey, study=study, design=design, personas=people, photos=list(photos))


def _teacher(survey: Survey, questions: Sequence[Question], photos: Sequence[Photo]) -> Survey:
    study, given = survey.study, survey.controls.given - {"model"}
    if study.makes_calls:
        photos = [replace(photo, rendition=for_sending(study.image_size)) for photo in photos]
    # `local` has an encoder too, which would only teach what it knows.
    model = f"local:{DEFAULT_VLM}" if study.teacher == "local" else study.teacher
    teacher = replace(
        _part_of(survey, questions, photos, model=model, calibration=None),
        controls=replace(survey.controls, given=given | {"model"} if "teacher" in given else given),
        started_with=None,
        learns=False,  # a local one needs to know what to look for
    )
    if teacher.panel.reader.encoder:
        raise StreetpanelError(
            f"{study.teacher} is an image encoder, and a teacher is a language model. Give "
            "--teacher local, or a hosted one such as openai:gpt-6-luna."
        )
    return teacher


def _scores_of(teacher: Survey) -> Floats:
    """(photos, questions), with NaN where a reading failed."""
    reader, name = teacher.panel.reader, teacher.study.model
    scores = reader.read()[:, 0, :, 0].T
    is_read, failures = np.isfinite(scores), ""
    if unread := np.flatnonzero(~is_read.all(axis=1)).tolist():
        kind, detail = reader.why_unread(0, unread[0])
        failures = (
            f"{name} gave no whole reading of {len(unread):,} of its {len(scores):,} photos. The "
            f"first was {kind}: {detail!r:.200}."
        )
    if is_read.sum(axis=0).min() < FEWEST_TO_TEACH:
        raise StreetpanelError(
            f"{failures} Teaching takes {FEWEST_TO_TEACH}. Mend that and add --retry-failed, or "
            "choose another teacher."
        )
    if failures:
        warn(f"{failures} Nothing is learnt from a missing one.")
    for question, own in zip(teacher.study.questions, scores.T, strict=True):
        if not inverse_sd(np.nanvar(own)):
            raise StreetpanelError(
                f"{name} gives all photos the same score on '{question.name}', which teaches "
                "nothing. Choose another teacher, or leave the question out."
            )
    return np.where(is_read, scores, np.nan)
