"""What a pilot goes on, from each kind of source: a number of images, photos, or answers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import Calibration, ChoiceParameters
from streetpanel.agents.hosted.costs import Budget
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.core.answers import Answers, by_question
from streetpanel.core.ballots import Ratings
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.evaluation.checks import Allows, Caveat, DataCheck, check_data
from streetpanel.evaluation.checks.information import Information
from streetpanel.evaluation.pilot import human_pilot
from streetpanel.evaluation.pilot.beliefs import Belief, TieThresholds
from streetpanel.evaluation.pilot.forecast import Grounds
from streetpanel.evaluation.pilot.scenario import MOST_IMAGES, Scenario
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.files import RUN_DB, user_path
from streetpanel.messages import warn
from streetpanel.personas import PanelSettings, Persona, personas_table
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.places.near_duplicates import near_duplicates
from streetpanel.places.unusual import set_aside
from streetpanel.report.pilot import basis_of_answers, basis_of_number, basis_of_photos
from streetpanel.scoring.arrays import Flags, Floats
from streetpanel.survey_engine.questions import RatingQuestion
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.study_file import validated
from streetpanel.text import several
from streetpanel.workflows.checking import checked, checked_photos, said
from streetpanel.workflows.personas import DEFAULT_PANEL_SIZE, build_panel

if TYPE_CHECKING:
    from streetpanel.agents.single.panel import SinglePanel

_SIMULATED = {
    *("questions", "pairs_per_question", "ties", "pairing", "strata", "checks"),
    *("failed_checks_allowed", "min_seconds", "seed", "population", "calibration", "plant"),
}
# These keys of a study are keywords with another meaning.
_NOT_THE_STUDYS = {"images", "participants", "method"}
_CONTROLS = {"elicitation", "yes", "base_url", "api_key_env", "check", "retry_failed"}
FOR_PHOTOS = (Study.model_fields.keys() - _SIMULATED - _NOT_THE_STUDYS) | _CONTROLS
FOR_VOTES = ("columns", "codes", "key", "keep", "participants", "images")

_PEOPLE_ASKED = 100

_NOT_ATTRIBUTES = "participant seconds failed_checks finished excluded excluded_for"
_FEWEST_ANSWERS = 20
_FEWEST_FOR_HABITS = 20  # people
_USUAL_MOST_ANSWERS = 30_000  # to a question. A long survey is not planned for a thousand people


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
        return _from_number(int(source), study, settings)
    if kind == "photos":
        return _from_photos(source, study, settings, budget)
    from streetpanel.workflows.sources import read_votes  # slow to import

    return from_answers(read_votes(source, **part(given, FOR_VOTES)), study, settings)


def part(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in names}


def _from_number(images: int, given: dict[str, Any], settings: PilotSettings) -> Grounds:
    study = _without_photos(given)
    calibration, personas = _calibration_of(study), _pool_of(study)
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


def _without_photos(given: dict[str, Any]) -> Study:
    own = {key: value for key, value in given.items() if key not in FOR_PHOTOS}
    study = validated({"images": "none", **own})
    if study.strata:
        raise StreetpanelError("strata need photos. Give a study.toml, or drop them.")
    return study


def _unplanted(study: Study) -> Study:
    """The simulation plants an effect anew in each repeat."""
    return study.model_copy(update={"plant": None})


def _calibration_of(study: Study) -> Calibration:
    return Calibration.load(study.calibration) if study.calibration else Calibration.shipped()


def _pool_of(study: Study) -> list[Persona]:
    """Enough people to show the population's shares, unless the study fixes who they are."""
    size = study.participants if study.population.quotas else None
    return build_panel(study.population, size, study.seed)


def _tie_habits(people: PersonaEffects, question: str | None) -> TieThresholds:
    thresholds = people.usual_threshold(np.arange(len(people.type)), question)
    return TieThresholds.of(thresholds, people.habit_sd)


def _from_photos(
    source: str | Path, given: dict[str, Any], settings: PilotSettings, budget: Budget
) -> Grounds:
    # The models' clients and the store are slow to import.
    from streetpanel.report.understanding import about_taste, say_understanding
    from streetpanel.workflows.preparation import prepare_study, study_and_controls
    from streetpanel.workflows.rate import nothing_read, reading_session

    study, controls = study_and_controls(source, None, given, "pilot")
    personas = _pool_of(study)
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
            ties = _tie_habits(panel.people, panel.key(index))
            is_fitted = bool(panel.fitted_as[index])
            beliefs[question.name] = Belief.of_readings(
                guess, panel.spread(index), panel.error(index), ties, is_fitted
            )
    scenario = Scenario.of(
        study,
        settings,
        participants=len(survey.personas),
        images=len(photos),
        beliefs=beliefs,
        people=personas_table(personas),
        strata=survey.design.strata,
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
    )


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


def from_answers(pilot: Responses, given: dict[str, Any], settings: PilotSettings) -> Grounds:
    pilot = _with_ratings_apart(pilot)
    asked = _asked(pilot, wanted := given.get("questions"))
    given = {key: value for key, value in given.items() if key != "questions"}
    calibration = _calibration_of(_without_photos(given))
    check = checked(pilot, list(asked))
    # From answers that could be chance, a forecast would be the prior's and not the pilot's.
    chance = [name for name in asked if _could_be_chance(pilot, check, name)]
    left_out = [name for name in asked if name in chance or check.allows_on(name) < Allows.A_PART]
    usable = [answers for name, answers in asked.items() if name not in left_out]
    images = _images_in(usable or asked.values())
    grounds = Grounds(
        name=pilot.name, images=len(images), check=check, left_out=left_out, could_be_chance=chance
    )
    if not usable:
        return grounds
    if not wanted:
        _warn_of_the_rest(pilot, asked)
    if len(images) > MOST_IMAGES:
        raise StreetpanelError(
            f"{pilot.name} has {len(images):,} images, and a pilot takes up to {MOST_IMAGES:,}. "
            "Give the votes on some of them."
        )
    who = pd.concat(map(human_pilot.respondents, usable))
    everyone = who.drop_duplicates()
    finishers = human_pilot.finishers_of(pilot, everyone)
    study = _study(usable, finishers, len(images), given)
    habit_sd = _habit_sd(pilot, usable, calibration.choices, bool(study.calibration))
    beliefs, measured = {}, {}
    for question, answers in zip(study.questions, usable, strict=True):
        if answers.ballots:
            fit = human_pilot.from_votes(answers.ballots, images, habit_sd, study.seed)
        else:
            assert isinstance(question, RatingQuestion) and isinstance(answers.arrays, Ratings)
            fit = human_pilot.from_ratings(answers.arrays, images, question.points)
        beliefs[question.name], measured[answers.question] = fit

    longest = max(human_pilot.trials_each([each], finishers) or 1 for each in usable)
    usual = min(DEFAULT_PANEL_SIZE, round(_USUAL_MOST_ANSWERS // longest, -1))
    if pilot.knows_participants:
        usual = max(usual, 2 * len(everyone))
    scenario = Scenario.of(
        study,
        settings,
        participants=study.participants or usual,
        images=len(images),
        beliefs=beliefs,
        people=_people(pilot, study),
        pace=human_pilot.pace_of(pilot),
    )
    basis = basis_of_answers(pilot, len(who), len(everyone))
    similar = human_pilot.similar_votes(measured)
    return replace(grounds, scenario=scenario, basis=basis, similar=similar)


def _warn_of_the_rest(pilot: Responses, asked: Collection[str]) -> None:
    if scored := [name for name in pilot.published["question"].unique() if name not in asked]:
        warn(f"Not planned, as they have scores but no answers: {some_of(scored)}.")
    if len(pilot.choices):
        warn(f"Not planned: the stated choices of {pilot.name}. For those, give the study.toml.")


def _with_ratings_apart(pilot: Responses) -> Responses:
    """A question that has votes and ratings is planned as two."""
    voted = pilot.votes["question"].unique()
    names = {name: f"{name} (rating)" for name in voted}
    ratings = pilot.ratings.assign(question=pilot.ratings["question"].replace(names))
    scales = {names.get(name, name): scale for name, scale in pilot.scales.items()}
    return replace(pilot, ratings=ratings, scales=scales)


def _study(asked: list[Answers], finishers: pd.Series, images: int, given: dict[str, Any]) -> Study:
    """The pilot's own, but for what was `given`."""
    has_ties = _has_ties(asked)
    if given.get("ties") and not has_ties:
        raise StreetpanelError(f"{asked[0].source.name} has no ties to learn from. Drop --ties.")
    if pairs := human_pilot.trials_each([each for each in asked if each.ballots], finishers):
        pairs = min(pairs, images * (images - 1) // 2 or 1)
    questions = [human_pilot.question_of(each, finishers) for each in asked]
    own = {"pairs_per_question": pairs, "ties": has_ties, "questions": questions}
    return _without_photos(own | given)


def _has_ties(asked: list[Answers]) -> bool:
    return any((each.votes["choice"] == "equal").any() for each in asked)


def _people(pilot: Responses, study: Study) -> pd.DataFrame:
    """Whom to draw participants from: the pilot's own, if anything is known of them."""
    attributes = pilot.participants.drop(columns=_NOT_ATTRIBUTES.split(), errors="ignore")
    if study.population != PanelSettings():
        warn(
            "--where and --quota choose the people to be recruited, from the population. All of "
            f"the answers in {pilot.name} are still used, but no attributes of those who gave them."
        )
    elif not attributes.dropna(axis=1, how="all").empty:
        return attributes.reset_index(drop=True)
    return personas_table(_pool_of(study))


def _could_be_chance(pilot: Responses, check: DataCheck, question: str) -> bool:
    """Answers that are nearly all alike have a caveat too, but may well depend on the images."""
    found = [each.allows for each in check.on(question) if each.kind == "information"]
    if not found or Allows.NOTHING in found:
        return bool(found)
    of_votes = check_data(pilot, [question]).information.get(pilot.name)
    return of_votes is None or of_votes.verdict is Information.TOO_FEW


def _asked(pilot: Responses, wanted: str | Sequence[str] | None) -> dict[str, Answers]:
    if pilot.votes.empty and pilot.ratings.empty:
        raise StreetpanelError(
            f"{pilot.name} has no votes or ratings, and scores do not show how people disagree. "
            "Give the answers themselves, or the number of images."
        )
    found = by_question(replace(pilot, published=pilot.published[:0]))
    names = several(wanted) or list(found)
    for name in names:
        if name not in found:
            raise StreetpanelError(f"{pilot.name} has no question '{name}'. {suggest(name, found)}")
        if (count := len(human_pilot.respondents(found[name]))) < _FEWEST_ANSWERS:
            raise StreetpanelError(
                f"{pilot.name} has {count} answers to '{name}', and a pilot needs "
                f"{_FEWEST_ANSWERS}. Name the others with --question, or give the number of images."
            )
    return {name: found[name] for name in names}


def _images_in(asked: Iterable[Answers]) -> pd.Index:
    shown = {image for each in asked if each.arrays for image in each.arrays.images.tolist()}
    return pd.Index(sorted(shown))


def _habit_sd(
    pilot: Responses, asked: list[Answers], usual: ChoiceParameters, is_given: bool
) -> float:
    """The pilot's own, if enough people voted more than once and the fit succeeds."""
    questions, has_ties = [each.question for each in asked if each.ballots], _has_ties(asked)
    own = None if has_ties else 0.0
    votes = pilot.votes[pilot.votes["question"].isin(questions)]
    if has_ties and (votes["participant"].value_counts() > 1).sum() >= _FEWEST_FOR_HABITS:
        from streetpanel.calibrating.people import from_votes  # slow to import

        alone = replace(pilot, participants=pilot.participants[["participant"]])
        with suppress(StreetpanelError):
            own = from_votes(alone, questions, usual).habit_sd
    if is_given and own is None:
        warn(f"With {pilot.name}, --calibration gives only how much people differ in tying.")
    elif is_given:
        warn(f"Not used for {pilot.name}, whose answers show how people choose: --calibration.")
    return usual.habit_sd if own is None else own
