"""What a pilot goes on, from each kind of source: a number of images, photos, or answers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from streetpanel.agents.hosted.costs import Budget
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.agents.single.raters import places_on
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.checks import Allows, Caveat, DataCheck
from streetpanel.evaluation.pilot import human_pilot
from streetpanel.evaluation.pilot.beliefs import Belief, TieThresholds
from streetpanel.evaluation.pilot.forecast import Grounds
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.files import RUN_DB, user_path
from streetpanel.personas import personas_table
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.places.near_duplicates import near_duplicates
from streetpanel.places.photo_names import name_as_text
from streetpanel.places.unusual import set_aside
from streetpanel.report.pilot import basis_of_number, basis_of_photos
from streetpanel.scoring.arrays import Flags, Floats
from streetpanel.survey_engine.questions import RatingQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.workflows.checking import checked_photos, said
from streetpanel.workflows.pilot.answers import calibration_of, from_answers, without_photos
from streetpanel.workflows.pilot.people import pool_of
from streetpanel.workflows.pilot.photos import sets_of

if TYPE_CHECKING:
    from streetpanel.agents.single.panel import SinglePanel

_SIMULATED = {
    *("questions", "pairs_per_question", "ties", "pairing", "strata", "checks"),
    *("failed_checks_allowed", "min_seconds", "seed", "population", "calibration", "plant"),
    "fieldwork",
}
_OF_A_SURVEY = {*_SIMULATED, "participants"}
# These keys of a study are keywords with another meaning.
_NOT_THE_STUDYS = {"images", "participants", "method"}
_CONTROLS = {"elicitation", "yes", "base_url", "api_key_env", "check", "retry_failed"}
FOR_PHOTOS = (Study.model_fields.keys() - _SIMULATED - _NOT_THE_STUDYS) | _CONTROLS
FOR_VOTES = ("columns", "codes", "key", "keep", "participants")
FOR_SETS = ("images", "keep", "prior")

_PEOPLE_ASKED = 100


def kind_of(source: object) -> Literal["number", "photos", "votes"]:
    if isinstance(source, int | np.integer) or (isinstance(source, str) and source.isdecimal()):
        return "number"
    if not isinstance(source, str | Path):
        return "votes"
    if not (path := user_path(source)).is_dir():
        return "photos" if path.suffix.lower() == ".toml" else "votes"
    is_specs = (path / "svi").is_dir() and (path / "labels").is_dir()
    has_votes = is_specs or (path / RUN_DB).is_file() or (path / "votes.csv").is_file()
    return "votes" if has_votes and not (path / "study.toml").is_file() else "photos"


def grounds_of(
    source: Any, given: Mapping[str, Any], settings: PilotSettings, budget: Budget
) -> Grounds:
    """`given` are the keywords of `pilot` that were set."""
    study, kind = part(given, _SIMULATED | FOR_PHOTOS), kind_of(source)
    if "n" in given:
        study["participants"] = given["n"]
    if kind == "number":
        if settings.paired or "prior" in given:
            raise StreetpanelError(
                "--prior and --paired need photos. Give them in place of a number."
            )
        return _from_number(int(source), study, settings)
    if kind == "photos":
        return _from_photos(source, study, settings, budget, part(given, ("images", "prior")))
    from streetpanel.workflows.sources import read_votes  # slow to import

    pilot = read_votes(source, **part(given, (*FOR_VOTES, "images")))
    beside = part(given, (*FOR_SETS, "labels")) | {"source": source}
    return from_answers(pilot, part(study, _OF_A_SURVEY), settings, beside)


def part(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in names}


def _from_number(images: int, given: dict[str, Any], settings: PilotSettings) -> Grounds:
    study = without_photos(part(given, _OF_A_SURVEY))
    calibration, personas = calibration_of(study), pool_of(study)
    people, beliefs = PersonaEffects(_unplanted(study), personas, calibration), {}
    known = calibration.choices.questions
    for question in (each for each in study.questions if each.kind != "choice"):
        key = question.wording_key
        # A question of one's own may turn out like any of the fitted ones.
        like = [known[key]] if key in known else known.values()
        basis = f"the calibration's {'own question' if key in known else 'other questions'}"
        spreads = [each.spread for each in like]
        beliefs[question.name] = Belief.of_spreads(spreads, _tie_habits(people, key), basis)
    scenario = Scenario.of(
        study,
        settings,
        participants=study.participants or len(personas),
        images=images,
        beliefs=beliefs,
        people=personas_table(personas),
    )
    return Grounds(
        name=f"{images:,} images", images=images, scenario=scenario, basis=basis_of_number(study)
    )


def _unplanted(study: Study) -> Study:
    """The simulation plants an effect anew in each repeat."""
    return study.model_copy(update={"plant": None})


def _tie_habits(people: PersonaEffects, question: str | None) -> TieThresholds:
    thresholds = people.usual_threshold(np.arange(len(people.type)), question)
    return TieThresholds.of(thresholds, people.habit_sd)


def _from_photos(
    source: str | Path,
    given: dict[str, Any],
    settings: PilotSettings,
    budget: Budget,
    beside: dict[str, Any],
) -> Grounds:
    # The models' clients and the store are slow to import.
    from streetpanel.report.understanding import about_taste, say_understanding
    from streetpanel.workflows.preparation import prepare_study, study_and_controls
    from streetpanel.workflows.rate import nothing_read, reading_session

    study, controls = study_and_controls(source, None, given, "pilot")
    personas = pool_of(study)
    survey = replace(prepare_study(_unplanted(study), controls), budget=budget)
    photos, beliefs, guesses = survey.photos, {}, {}
    name, unusual = user_path(source).resolve().name, reasons_of(photos, check_photos(photos))
    check = checked_photos(name, unusual)
    if photos and study.is_local:
        say_understanding(survey)
        guesses = _guesses(survey.panel, len(survey.personas))
    elif photos:
        with reading_session(survey):
            guesses = _guesses(survey.panel, len(survey.personas))
        if all(np.isnan(guess).all() for guess in guesses.values()):
            raise nothing_read(survey)
    # An unusual photo counts as unread, or its reading would make the photos seem more varied.
    aside = set_aside(pd.Series(unusual, dtype=str), len(photos))
    unread = pd.Index([photo.id for photo in photos]).isin(aside)
    guesses = {key: _centred(guess, unread) for key, guess in guesses.items()}
    for index, question in enumerate(study.questions):
        if (guess := guesses.get(question.name)) is not None:
            panel = survey.panel
            if isinstance(question, RatingQuestion) and (scale := panel.scale(index)):
                spread = panel.spread(index)
                error = scale.slope * np.where(
                    np.isnan(guess), spread, panel.error(index) or spread
                )
                values = np.array(question.ratings, float)[places_on(scale, question.ratings)]
                fitted = np.array(scale.cuts), scale.leniency_sd, values
                beliefs[question.name] = Belief.of_rated(scale.slope * guess, error, *fitted)
                continue
            ties = _tie_habits(panel.people, panel.key(index))
            is_fitted = bool(panel.fitted_as[index])
            beliefs[question.name] = Belief.of_readings(
                guess, panel.spread(index), panel.error(index), ties, is_fitted
            )
    paths, people = {photo.id: photo.path for photo in photos}, personas_table(personas)
    scenario = Scenario.of(
        study,
        settings,
        participants=len(survey.personas),
        images=len(photos),
        beliefs=beliefs,
        people=people,
        strata=survey.design.strata,
        sets=_sets_of(paths, people, study, settings, beside) if photos else None,
    )
    if photos and study.ask == "single":
        texts = about_taste(survey.panel)
        check += said(DataCheck(tuple(Caveat("one person", text, Allows.ALL) for text in texts)))
    alike = near_duplicates(photo.picture() for photo in photos).tolist()
    return Grounds(
        name=name,
        images=len(photos),
        scenario=scenario,
        basis=basis_of_photos(study, len(photos)),
        similar=human_pilot.similar_readings(guesses),
        duplicates=[(photos[a], photos[b]) for a, b in alike] if photos else None,
        check=check,
        ids=list(paths),
        paths=paths,
    )


def _sets_of(
    paths: Mapping[str, Path],
    people: pd.DataFrame,
    study: Study,
    settings: PilotSettings,
    beside: dict[str, Any],
) -> ImageSets | None:
    """By a column of --images or of the study's image_table, or by each photo's `folder`."""
    from streetpanel.datasets.images import read_images, with_images
    from streetpanel.datasets.tables import table_at

    folders = [name_as_text(path.parent.name) for path in paths.values()]
    images = pd.DataFrame({"image": list(paths), "folder": folders}, dtype="str")
    if (table := beside.get("images", study.image_table)) is not None:
        images = with_images(images, read_images(table_at(table)))
    # Where the photos and the personas both have a city, the table's is meant.
    people = people.drop(columns=images.columns, errors="ignore")
    source = Responses(name="the photos", images=images, participants=people)
    names = [question.name for question in study.questions if question.kind != "choice"]
    return sets_of(source, pd.Index(list(paths)), names, part(beside, ["prior"]), settings)[1]


def _centred(guess: Floats, unread: Flags) -> Floats:
    kept = pd.Series(guess).mask(unread)
    return np.asarray(kept - kept.mean())


def _guesses(panel: SinglePanel, people: int) -> dict[str, Floats]:
    """By question, the panel's mean utility of each photo. NaN for an unread one."""
    asked, images = np.unique(np.linspace(0, people - 1, _PEOPLE_ASKED).astype(int)), {}
    every = np.arange(len(panel.photos))
    for index, question in enumerate(panel.study.questions):
        if question.kind != "choice":
            voters = panel.voters(index)
            own = (voters.expected_utility(np.full_like(every, who), every) for who in asked)
            images[question.name] = pd.DataFrame(np.stack(list(own))).mean().to_numpy()
    return images
