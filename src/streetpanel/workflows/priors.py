"""What `--prior` names, as numbers that may predict how people judge each image."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.evaluation.source_scores import point_scores
from streetpanel.files import RUN_DB, user_path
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


def read_prior(
    prior: str | Path | pd.DataFrame, images: pd.Index, questions: Sequence[str]
) -> Features:
    """`images` and `questions` are those of the votes."""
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
        else:
            table = read_table(_readings(prior, images, questions) if prior.is_dir() else prior)
    if {"left", "right", "choice"} <= set(map(folded, table)):
        table = read_table(_utilities(read_votes(prior)))
    return features_in(table, images, place)


def _utilities(source: Responses) -> pd.DataFrame:
    return point_scores(source, BRADLEY_TERRY).assign(synthetic=source.synthetic is not None)


def _readings(folder: Path, images: pd.Index, questions: Sequence[str]) -> pd.DataFrame:
    from streetpanel.datasets.images import id_column
    from streetpanel.places.photos import find_photos
    from streetpanel.specs_survey import SPECS_QUESTIONS
    from streetpanel.workflows.rate import rate

    # Reading takes minutes, so see first that it can be of use.
    ids = pd.DataFrame({"image": list(find_photos([folder]))}, dtype="str")
    id_column(ids, images.tolist(), str(folder))
    if set(questions) <= set(SPECS_QUESTIONS):
        return rate(folder, questions=list(questions))
    return rate(folder)
