"""`calibrate`: fit the choice model to people's votes, and measure the range of the readings."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd

from streetpanel.agents.calibration import (
    Calibration,
    Choices,
    QuestionChoices,
    QuestionReadings,
    Readings,
)
from streetpanel.agents.scaling import covariance
from streetpanel.datasets.specs import Specs
from streetpanel.errors import StreetpanelError
from streetpanel.files import output_file
from streetpanel.personas import personas_table
from streetpanel.scoring.choice_fit import fit_choices
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.workflows.preparation import Survey, prepare
from streetpanel.workflows.scores import codes

MIN_PHOTOS = 20
_GROUPS: tuple[Literal["gender", "country"], ...] = ("gender", "country")


def calibrate(
    source: str | Path, *, against: str | Path = "specs", out: str | Path, **settings: Any
) -> pd.DataFrame:
    """Write a calibration to `out`, and return its choice parameters as `parameter, of, value`.

    `against` is a copy of SPECS. `source` has the reference photos, which should vary as much as
    those that the people saw; no image's score is used.
    """
    out = output_file(out, source)
    survey = prepare(source, None, settings)
    if not survey.study.is_local:
        raise StreetpanelError(
            "calibrate takes a local model. Hosted ones use the shipped calibration."
        )
    if len(survey.photos) < MIN_PHOTOS:
        raise StreetpanelError(
            f"{len(survey.photos)} photos can't show how widely readings range. "
            f"Give {MIN_PHOTOS} or more."
        )
    choices = choices_of(Specs.open(against))
    source_credit = "SPECS, Quintana et al. 2025"
    Calibration(source=source_credit, choices=choices, readings=_readings(survey)).save(out)
    rows = [
        (parameter, question, value)
        for question, fitted in choices.questions.items()
        for parameter, value in fitted
    ]
    for effects in choices.threshold_effects.values():
        rows += [("threshold_effect", group, value) for group, value in effects.items()]
    rows.append(("habit_sd", "everyone", choices.habit_sd))
    return pd.DataFrame(rows, columns=["parameter", "of", "value"])


def choices_of(specs: Specs) -> Choices:
    votes, people = specs.votes(), personas_table(specs.respondents())
    images, questions = list(specs.images()["image"]), list(votes["question"].unique())
    groups = pd.concat(
        {name: pd.get_dummies(people[name], dtype=float) for name in _GROUPS}, axis=1
    )
    fit = fit_choices(
        codes(votes["participant"], list(people["participant"])),
        codes(votes["question"], questions),
        codes(votes["left"], images),
        codes(votes["right"], images),
        codes(votes["choice"], CHOICES),
        groups.to_numpy(),
    )
    effects = pd.Series(fit.effects, groups.columns)
    return Choices(
        votes=len(votes),
        people=len(people),
        questions={
            name: QuestionChoices(spread=spread, log_threshold=threshold)
            for name, spread, threshold in zip(
                questions, fit.spread, fit.log_threshold, strict=True
            )
        },
        threshold_effects={name: effects[name].to_dict() for name in _GROUPS},
        habit_sd=fit.habit_sd,
    )


def _readings(survey: Survey) -> Readings:
    reader = survey.reader([""])
    return Readings(
        photos=len(survey.photos),
        models=reader.model_names,
        questions={
            survey.study.questions[index].name: QuestionReadings(
                prompts=reader.prompt_hashes(index), covariance=covariance(readings).tolist()
            )
            for index, readings in enumerate(reader.read())
        },
    )
