"""A stored run as data frames."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sql
from sqlalchemy import func, select

from streetpanel.survey_engine import schema
from streetpanel.survey_engine.schema import calls, failures, pair_answers, trials
from streetpanel.survey_engine.store import CHECK, STANDING_FAILURE, Store

_NAMED_BY = {
    "participant": schema.participants,
    "question": schema.questions,
    "left": schema.images,
    "right": schema.images,
}


def votes_table(store: Store, before_round: int | None = None) -> pd.DataFrame:
    """participant, question, left, right, choice, p_left, p_equal, p_right, method.

    Then `censored`, `reason` and `reason_for`, if any vote has them.
    """
    chances, details = ("p_left", "p_equal", "p_right"), pair_answers.c.details
    optional = (
        details["censored"].as_boolean().label("censored"),
        *(details[name].as_string().label(name) for name in ("reason", "reason_for")),
    )
    with store.transaction() as db:
        present = [
            column
            for column in optional
            if db.scalar(select(sql.exists().where(column.is_not(None))))
        ]
    query = _about_trials(*pair_answers.c[("choice", *chances, "method")], *present).join(
        pair_answers
    )
    if before_round is not None:
        query = query.where(trials.c.round < before_round)
    table = _read(store, query).astype(dict.fromkeys(chances, float))
    return table.assign(censored=table["censored"].notna()) if "censored" in table else table


def failures_table(store: Store) -> pd.DataFrame:
    """participant, question, left, right, kind, detail, input_tokens, output_tokens."""
    own_calls = (calls.c.trial == trials.c.id, calls.c.reported)
    tokens = [
        select(func.coalesce(func.sum(calls.c[name]), 0))
        .where(*own_calls)
        .scalar_subquery()
        .label(name)
        for name in ("input_tokens", "output_tokens")
    ]
    query = _about_trials(failures.c.kind, failures.c.detail, *tokens).join(failures)
    return _read(store, query.where(STANDING_FAILURE))


def served_models(store: Store) -> list[tuple[str | None, str, str]]:
    """Each model that the replies named, with the times of its first and last."""
    query = select(calls.c.model, func.min(calls.c.time), func.max(calls.c.time))
    query = query.where(calls.c.result.is_not(None), calls.c.task != CHECK).group_by(calls.c.model)
    with store.transaction() as db:
        return list(db.execute(query).all())


def mean_detail(store: Store, name: str) -> float | None:
    """The mean of a number that the respondent stored with its answers."""
    with store.transaction() as db:
        mean: float | None = db.scalar(select(func.avg(pair_answers.c.details[name].as_float())))
    return mean


def _about_trials(*columns: sql.ColumnElement[Any]) -> sql.Select[Any]:
    left, right = (trials.c.images[side].as_integer() for side in (0, 1))
    shown = (trials.c.participant, trials.c.question, left.label("left"), right.label("right"))
    return select(*shown, *columns).select_from(trials).order_by(trials.c.id)


def _read(store: Store, query: sql.Select[Any]) -> pd.DataFrame:
    """In chunks, and with one string for all rows that repeat it, which keeps memory small."""
    with store.transaction() as db:
        names = {
            column: np.array(db.scalars(select(source.c.name).order_by("id")).all(), object)
            for column, source in _NAMED_BY.items()
        }
        chunks = []
        for chunk in pd.read_sql(query, db, chunksize=20_000):
            for column, labels in names.items():
                chunk[column] = pd.array(labels[chunk[column].to_numpy(int)], dtype="str")
            for column in {"choice", "method"} & {*chunk}:
                chunk[column] = chunk[column].map(sys.intern)
            chunks.append(chunk)
    return pd.concat(chunks, ignore_index=True)
