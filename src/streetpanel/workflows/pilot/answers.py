"""What a pilot goes on when people have answered already."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

import pandas as pd

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.people_parameters import ChoiceParameters
from streetpanel.core.answers import Answers, by_question
from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.evaluation.checks import Allows, DataCheck, check_data
from streetpanel.evaluation.checks.information import Information
from streetpanel.evaluation.pilot import human_pilot
from streetpanel.evaluation.pilot.beliefs import Belief
from streetpanel.evaluation.pilot.forecast import Grounds
from streetpanel.evaluation.pilot.human_pilot import VoteFit
from streetpanel.evaluation.pilot.means import outcomes
from streetpanel.evaluation.pilot.people import Quotas
from streetpanel.evaluation.pilot.rating_pilot import RatingFit, from_ratings
from streetpanel.evaluation.pilot.scenario import MOST_IMAGES, Scenario
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.messages import warn
from streetpanel.report.pilot import basis_of_answers
from streetpanel.scoring.arrays import Flags
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.study_file import validated
from streetpanel.workflows.checking import checked
from streetpanel.workflows.personas import DEFAULT_PANEL_SIZE
from streetpanel.workflows.pilot.people import People, census_shares, groups_to_recruit, people_of
from streetpanel.workflows.pilot.photos import paths_of, sets_of
from streetpanel.workflows.pilot.wording import worded, wordings_in

_FEWEST_ANSWERS = 20
_FEWEST_FOR_HABITS = 20  # people
_USUAL_MOST_ANSWERS = 30_000  # to a question. A long survey is not planned for a thousand people


def from_answers(
    pilot: Responses, given: dict[str, Any], settings: PilotSettings, beside: Mapping[str, Any] = {}
) -> Grounds:
    """`given` are keys of the study. `beside` has any source, images, keep, prior and labels."""
    pilot = _with_ratings_apart(pilot)
    named, given = given.get("questions"), {k: v for k, v in given.items() if k != "questions"}
    stated = without_photos(given)
    wanted, wordings = wordings_in(named, pilot, census_shares(stated.population))
    asked = _asked(pilot, list(wanted))
    calibration = calibration_of(stated)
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
    images, sets = sets_of(pilot, images, [each.question for each in usable], beside, settings)
    if len(images) > MOST_IMAGES:
        raise StreetpanelError(
            f"{pilot.name} has {len(images):,} images, and a pilot takes up to {MOST_IMAGES:,}. "
            "Give the votes on some of them."
        )
    who = pd.concat(map(human_pilot.respondents, usable))
    everyone = who.drop_duplicates()
    finishers = human_pilot.finishers_of(pilot, everyone)
    questions = [human_pilot.question_of(each, finishers) for each in usable]
    questions, to_edit = worded(questions, wanted, usable, beside)
    study = _study(usable, finishers, len(images), given | {"questions": questions})
    habit_sd = _habit_sd(pilot, usable, calibration.choices, bool(study.calibration))
    people = people_of(pilot, study, settings)
    fit = partial(_fit, people=people, images=images, sets=sets, habit_sd=habit_sd, seed=study.seed)
    fits = {each.question: fit(each, _table(each)) for each in usable}

    def beliefs_of(rows: Flags | slice) -> dict[str, Belief]:
        return {
            each.question: fit(each, people.answers(_table(each), rows), fits[each.question]).belief
            for each in usable
        }

    beliefs = beliefs_of(slice(None)) if people.who else {n: own.belief for n, own in fits.items()}
    quotas = None
    if not (sets and sets.by) and (found := groups_to_recruit(people, study, settings)):
        by, groups, shares = found
        quotas = Quotas(
            by, {name: beliefs_of(groups == name) for name in groups.categories}, shares
        )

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
        people=people.attributes,
        sets=sets,
        quotas=quotas,
        is_for_a_group=bool(people.who),
        pace=human_pilot.pace_of(pilot),
    )
    theirs = pd.concat([people.answers(_table(each)) for each in usable]) if people.who else None
    return replace(
        grounds,
        scenario=scenario,
        basis=basis_of_answers(pilot, who, None if theirs is None else theirs["participant"]),
        similar=human_pilot.similar_votes({name: own.measured for name, own in fits.items()}),
        ids=list(images),
        paths=paths_of(pilot, images, beside),
        pilot=pilot,
        wordings=wordings,
        to_edit=to_edit,
        who=people.who,
    )


def _table(answers: Answers) -> pd.DataFrame:
    return answers.votes if answers.ballots else answers.ratings.dropna(subset="rating")


def _fit(
    answers: Answers,
    table: pd.DataFrame,
    everyone: Any = None,
    *,
    people: People,
    images: pd.Index,
    sets: ImageSets | None,
    habit_sd: float,
    seed: int,
) -> RatingFit | VoteFit:
    """To `table`, which has some of the answers. With none, `everyone`'s fit has to do."""
    if table.empty:
        return cast("RatingFit | VoteFit", everyone)
    table = people.in_roles(table)
    own = Ballots.of(table) if answers.ballots else Ratings.of(table)
    terms = []
    if sets:
        image = images.get_indexer(own.images)[own.showings[1]]
        terms = sets.terms(sets.scores(answers.question, image, outcomes(own), seed))
    if isinstance(own, Ballots):
        return human_pilot.from_votes(own, images, habit_sd, seed, terms, everyone)
    of_image = sets.of_image if sets and sets.by else None
    return from_ratings(
        own, images, human_pilot.values_of(answers), seed, terms, of_image, everyone
    )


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
    return without_photos({"pairs_per_question": pairs, "ties": has_ties} | given)


def _has_ties(asked: list[Answers]) -> bool:
    return any((each.votes["choice"] == "equal").any() for each in asked)


def _could_be_chance(pilot: Responses, check: DataCheck, question: str) -> bool:
    """Answers that are nearly all alike have a caveat too, but may well depend on the images."""
    found = [each.allows for each in check.on(question) if each.kind == "information"]
    if not found or Allows.NOTHING in found:
        return bool(found)
    of_votes = check_data(pilot, [question]).information.get(pilot.name)
    return of_votes is None or of_votes.verdict is Information.TOO_FEW


def _asked(pilot: Responses, wanted: Sequence[str]) -> dict[str, Answers]:
    if pilot.votes.empty and pilot.ratings.empty:
        raise StreetpanelError(
            f"{pilot.name} has no votes or ratings, and scores do not show how people disagree. "
            "Give the answers themselves, or the number of images."
        )
    found = by_question(replace(pilot, published=pilot.published[:0]))
    names = wanted or list(found)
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


def without_photos(given: dict[str, Any]) -> Study:
    study = validated({"images": "none", **given})
    if study.strata:
        raise StreetpanelError("strata need photos. Give a study.toml, or drop them.")
    return study


def calibration_of(study: Study) -> Calibration:
    return Calibration.load(study.calibration) if study.calibration else Calibration.shipped()
