"""What `--prior` names, as numbers that may predict how people judge each image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.errors import some_of
from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.source_scores import point_scores
from streetpanel.files import RUN_DB, user_path
from streetpanel.messages import warn
from streetpanel.scoring.methods import BRADLEY_TERRY
from streetpanel.text import folded
from streetpanel.workflows.checking import said
from streetpanel.workflows.sources import read_votes

if TYPE_CHECKING:
    from streetpanel.datasets.elements import Features


def prior_for(prior: str | Path | pd.DataFrame, source: Responses) -> Features:
    """It warns where the prior's ids and those of the answers differ."""
    from streetpanel.evaluation.checks.ids import check_ids

    votes, ratings = source.votes, source.ratings
    images = pd.Index(pd.concat([votes["left"], votes["right"], ratings["image"]]).unique())
    questions = pd.concat([votes["question"], ratings["question"]]).unique()
    features = read_prior(prior, images, list(questions))
    said(check_ids(images, features.table.index, source.name, "the prior"))
    return features


def predictors(features: Features, question: str) -> Predictors:
    is_own = len(features.own(question)) == 1
    return Predictors(features.of(question), is_own, features.embedding, features.synthetic)


def read_prior(
    prior: str | Path | pd.DataFrame, images: pd.Index, questions: Sequence[str]
) -> Features:
    """`images` and `questions` are those of the answers."""
    from streetpanel.datasets.elements import features_in
    from streetpanel.datasets.tables import described, read_table

    if isinstance(prior, pd.DataFrame):
        place = "The prior"
        table = read_table(prior.reset_index(drop=isinstance(prior.index, pd.RangeIndex)))
    else:
        prior = user_path(prior)
        place = described(prior)
        if (prior / RUN_DB).is_file():
            table = read_table(_utilities(read_votes(prior)))
        elif prior.is_dir() or prior.suffix.lower() == ".toml":
            return _of_photos(prior, images, questions)
        else:
            table = read_table(prior)
    if {"left", "right", "choice"} <= set(map(folded, table)):
        table = read_table(_utilities(read_votes(prior)))
    return features_in(table, images, place)


def _utilities(source: Responses) -> pd.DataFrame:
    return point_scores(source, BRADLEY_TERRY).assign(synthetic=source.synthetic is not None)


def _of_photos(source: Path, images: pd.Index, questions: Sequence[str]) -> Features:
    """The panel's scores, and the photos' features. `source` is a folder or a study.toml."""
    from streetpanel.agents.calibration import Calibration
    from streetpanel.agents.single.described import Related
    from streetpanel.calibrating.embedding import embedding
    from streetpanel.datasets.elements import features_in
    from streetpanel.datasets.images import id_column
    from streetpanel.datasets.tables import read_table
    from streetpanel.places.photos import find_photos
    from streetpanel.survey_engine.study_file import study_file_at
    from streetpanel.workflows.preparation import prepare_study, study_and_controls
    from streetpanel.workflows.rate import rate_prepared

    settings = {} if study_file_at(source) else {"questions": _known(questions)}
    study, controls = study_and_controls(source, None, settings, "rate")
    # Reading takes minutes, so see first that it can be of use.
    ids = pd.DataFrame({"image": list(find_photos(study.images, study.image_ids))}, dtype="str")
    ids = id_column(ids, images.tolist(), str(source)).set_axis(ids["image"])
    survey = prepare_study(study, controls, fewest_photos=1)
    rated = rate_prepared(survey)
    if len(questions) == len(study.questions) == 1 and not settings:
        if folded(study.questions[0].name) != folded(questions[0]):
            warn(f"The prior's '{study.questions[0].name}' is taken to predict '{questions[0]}'.")
        rated["question"] = questions[0]
    features = features_in(read_table(rated), images, str(source))
    if not (encoder := survey.panel.reader.encoder):
        return features
    shipped = Calibration.shipped("local:fast")
    fits = shipped.images and set(shipped.images.models) <= set(survey.model_ids)
    seen = embedding(encoder, survey.photos, Related.of(shipped) if fits else None)
    return replace(features, embedding=pd.DataFrame(seen, ids[[p.id for p in survey.photos]]))


def _known(questions: Sequence[str]) -> list[str]:
    """Those that can be asked by name. For any other, the ten of SPECS serve as features."""
    from streetpanel.qualities.entries import bank
    from streetpanel.specs_survey import SPECS_QUESTIONS

    names = {folded(name): name for name in (*bank(), *SPECS_QUESTIONS)}
    known = [names[folded(question)] for question in questions if folded(question) in names]
    if unknown := [question for question in questions if folded(question) not in names]:
        warn(
            f"The panel can't be asked {some_of(unknown)} by name alone, so the answers must show "
            "what that means. To give it the wording, name a study.toml as --prior."
        )
    return list(dict.fromkeys((*known, *(SPECS_QUESTIONS if unknown else ()))))
