"""A stored run as data frames.

Answers are those of the participants who are not excluded or, with `excluded`, of those who are.
They end in `seconds` and `time` if any answer has them.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sql
from sqlalchemy import case, func, select

from streetpanel.personas import personas_table
from streetpanel.scoring.arrays import Ints
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.scoring.scales import MIDDLE
from streetpanel.survey_engine import schema
from streetpanel.survey_engine.outline import (
    ALTERNATIVES,
    EXCLUSION,
    FAILED_CHECKS,
    TOO_FAST,
    UNFINISHED,
    Outline,
)
from streetpanel.survey_engine.questions import (
    CHOICE_COLUMNS,
    TABLE_OF,
    AnswerTable,
    RatingQuestion,
)
from streetpanel.survey_engine.schema import answers, calls, failures, trials, visits
from streetpanel.survey_engine.store import CHECK, STANDING_FAILURE, Store

_LEFT_IMAGE, _RIGHT_IMAGE = (trials.c.images[side].as_integer() for side in (0, 1))
# Of a vote, whether it was cast on a pair or with a slider.
_SIDE = func.coalesce(
    answers.c.choice,
    case((answers.c.value < MIDDLE, "left"), (answers.c.value > MIDDLE, "right"), else_="equal"),
)
_NAMED_BY = {
    "participant": schema.participants,
    "question": schema.questions,
    **dict.fromkeys(("left", "right", "image"), schema.images),
}
_WHO = (trials.c.participant, trials.c.question)
_PAIR = (_LEFT_IMAGE.label("left"), _RIGHT_IMAGE.label("right"))
_TIMING = (answers.c.seconds, answers.c.time)
_CHANCES = ("p_left", "p_equal", "p_right")
_FEW_WORDS = ("choice", "method")
_PACKED = {
    **dict.fromkeys(_NAMED_BY, "i4"),
    **dict.fromkeys(_FEW_WORDS, "i2"),
    **dict.fromkeys(_CHANCES, "f8"),
}
# A check's correct image is stored before its wrong one.
_PASSED = answers.c.choice == case((_LEFT_IMAGE < _RIGHT_IMAGE, "left"), else_="right")
_ROWS_AT_ONCE = 20_000
_PERSONAS_AT_ONCE = 5_000


def answer_tables(
    store: Store, excluded: bool = False, compact: bool = False
) -> dict[AnswerTable, pd.DataFrame]:
    return {
        "votes": votes_table(store, excluded, compact),
        "ratings": _ratings_table(store, excluded),
        "choices": _choices_table(store, excluded),
    }


def votes_table(store: Store, excluded: bool = False, compact: bool = False) -> pd.DataFrame:
    """participant, question, left, right, choice, p_left, p_equal, p_right, method.

    Then `slider`, `censored`, `reason` and `reason_for`, if any vote has them. A `compact` table
    has categories in place of text, and takes a third of the memory.
    """
    details = answers.c.details
    optional = (
        answers.c.value.label("slider"),
        details["censored"].as_boolean().label("censored"),
        *(details[name].as_string().label(name) for name in ("reason", "reason_for")),
    )
    columns = (*_WHO, *_PAIR, _SIDE.label("choice"), *answers.c[(*_CHANCES, "method")])
    table = _answers(store, "votes", excluded, columns, (*optional, *_TIMING), compact)
    table = table.astype({"slider": float}) if "slider" in table else table
    return table.assign(censored=table["censored"].notna()) if "censored" in table else table


def vote_codes(store: Store, before_round: int | None = None) -> Ints:
    """(4, votes): the indices of the question, the left and right images, and the choice."""
    side = case({name: index for index, name in enumerate(CHOICES)}, value=_SIDE)
    query = _about_trials(*_WHO, *_PAIR, side).join(answers).where(_goes_to("votes"))
    if before_round is not None:
        query = query.where(trials.c.round < before_round)
    with store.transaction() as db:
        rows = np.fromiter((cell for row in db.execute(query) for cell in row), np.int64)
    rows = rows.reshape(-1, 5)
    return rows[~np.isin(rows[:, 0], list(exclusions(store))), 1:].T


def _ratings_table(store: Store, excluded: bool) -> pd.DataFrame:
    """participant, question, image, rating."""
    columns = (*_WHO, _LEFT_IMAGE.label("image"), answers.c.value.label("rating"))
    table = _answers(store, "ratings", excluded, columns, _TIMING)
    rating = table["rating"].to_numpy(float, copy=True)
    for question in Outline.of(store).questions:
        if isinstance(question, RatingQuestion) and question.values:
            own = (table["question"] == question.name).to_numpy()
            rating[own] = np.interp(rating[own], question.points, question.values)
    return table.assign(rating=rating)


def _choices_table(store: Store, excluded: bool) -> pd.DataFrame:
    """participant, task, alternative, chosen, then the attributes' levels, and nothing else.

    Each showing has a task number of its own, and alternatives count from 1 on the left.
    """
    outline = Outline.of(store)
    if not (profiles := outline.settings.get(ALTERNATIVES)):
        return pd.DataFrame(columns=CHOICE_COLUMNS)
    picked = func.coalesce(answers.c.value, case((answers.c.choice == "left", 0), else_=1))
    columns = (trials.c.participant, trials.c.id, trials.c.images, picked.label("picked"))
    rows = _answers(store, "choices", excluded, columns, ()).explode("images")
    alternative = rows.groupby(level=0).cumcount().to_numpy()
    rows = rows.reset_index(drop=True)
    chosen = (rows["picked"] == alternative).astype(int)
    first = (rows["participant"], rows["id"] + 1, alternative + 1, chosen)
    levels = pd.DataFrame(profiles.values()).iloc[rows["images"].astype(int) - len(outline.photos)]
    table = pd.DataFrame(dict(zip(CHOICE_COLUMNS, first, strict=True)))
    return table.join(levels.reset_index(drop=True))


def checks_table(store: Store) -> pd.DataFrame:
    """participant, question, passed: everyone's attention checks."""
    query = _about_trials(*_WHO, _PASSED.label("passed")).join(answers).where(_goes_to("checks"))
    return _read(store, query).astype({"passed": bool})


def answerers_table(store: Store) -> pd.DataFrame:
    """participant, question: every answer, of any kind and by anyone."""
    return _read(store, _about_trials(*_WHO).join(answers), compact=True)


def participants_table(store: Store) -> pd.DataFrame:
    """Everyone. People have `finished`; with rules for it, `excluded` and `excluded_for` follow."""
    people, starts = store.personas(), range(0, store.participant_count() or 1, _PERSONAS_AT_ONCE)
    parts = (personas_table(list(islice(people, _PERSONAS_AT_ONCE))) for _ in starts)
    table = pd.concat(parts, ignore_index=True)
    if not (outline := Outline.of(store)).synthetic:
        whole = select(trials.c.participant).join(answers).group_by(trials.c.participant)
        finished = store.rows(whole.having(func.count() == outline.trials_each))
        table["finished"] = table.index.isin([person for (person,) in finished])
    rules = store.note(EXCLUSION) or {}
    if not (outline.checks or rules.get("min_seconds") or rules.get(UNFINISHED)):
        return table
    reasons = exclusions(store)
    why = pd.Series([" and ".join(reasons.get(i, ())) or None for i in table.index], dtype="str")
    return table.assign(excluded=why.notna(), excluded_for=why)


def completions_table(store: Store) -> pd.DataFrame:
    """All who consented: participant, panel_id, code, started, finished, turned_away, answers."""
    given = select(trials.c.participant, func.count().label("answers")).join(answers)
    counts = given.group_by(trials.c.participant).subquery()
    query = select(
        *visits.c["participant", "panel_id", "code", "started", "finished", "turned_away"],
        func.coalesce(counts.c.answers, 0).label("answers"),
    ).outerjoin(counts, counts.c.participant == visits.c.participant)
    return _read(store, query.order_by(visits.c.id))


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
    query = _about_trials(*_WHO, *_PAIR, failures.c.kind, failures.c.detail, *tokens).join(failures)
    return _read(store, query.where(STANDING_FAILURE))


def exclusions(store: Store) -> dict[int, list[str]]:
    """The reasons, by the index of each excluded participant.

    They are worked out whenever answers are read, so the rules can change and nothing is lost.
    """
    outline, rules = Outline.of(store), store.note(EXCLUSION) or {}
    people = select(trials.c.participant).join(answers).group_by(trials.c.participant)
    queries = {}
    if outline.checks:
        allowed = rules.get("failed_checks_allowed", 0)
        failed = people.where(_goes_to("checks"), ~_PASSED)
        queries[FAILED_CHECKS] = failed.having(func.count() > allowed)
    if least := rules.get("min_seconds"):
        # By the mean, so that someone who left early is held to their share of the time.
        queries[TOO_FAST] = people.having(func.avg(answers.c.seconds) < least / outline.trials_each)
    if rules.get(UNFINISHED):
        begun = visits.c.participant
        queries[UNFINISHED] = select(begun).where(begun.is_not(None), visits.c.finished.is_(None))
    reasons = defaultdict(list)
    for reason, query in queries.items():
        for (person,) in store.rows(query):
            reasons[person].append(reason)
    return dict(reasons)


def served_models(store: Store) -> list[tuple[str | None, str, str]]:
    """Each model that the replies named, with the times of its first and last."""
    query = select(calls.c.model, func.min(calls.c.time), func.max(calls.c.time))
    query = query.where(calls.c.result.is_not(None), calls.c.task != CHECK).group_by(calls.c.model)
    return list(store.rows(query))


def mean_detail(store: Store, name: str) -> float | None:
    """The mean of a number that the respondent stored with its answers."""
    mean: float | None = store.scalar(select(func.avg(answers.c.details[name].as_float())))
    return mean


def _answers(
    store: Store,
    name: AnswerTable,
    excluded: bool,
    columns: Collection[sql.ColumnElement[Any]],
    optional: Collection[sql.ColumnElement[Any]],
    compact: bool = False,
) -> pd.DataFrame:
    # Written into the statement, as there may be more of them than SQLite takes parameters.
    left_out: sql.BindParameter[Any] = sql.bindparam(
        "left_out", list(exclusions(store)), expanding=True, literal_execute=True
    )
    whose = (
        trials.c.participant.in_(left_out) if excluded else trials.c.participant.not_in(left_out)
    )
    query = _about_trials(*columns).join(answers).where(_goes_to(name), whose)
    if not Outline.of(store).names(name):
        query = query.where(sql.false())
    counting = query.with_only_columns(func.count(), *map(func.count, optional)).order_by(None)
    further = sql.or_(*(each.is_not(None) for each in (*answers.c["details", "value"], *_TIMING)))
    # Asking whether there is any is far quicker than counting, and mostly settles it.
    counts = (
        store.rows(counting)[0][1:] if store.scalar(select(sql.exists().where(further))) else ()
    )
    table = _read(store, query.add_columns(*compress(optional, counts)), compact)
    if "time" in table:
        table["time"] = pd.to_datetime(table["time"], utc=True, format="ISO8601")
    return table.astype({"seconds": float}) if "seconds" in table else table


def _goes_to(name: AnswerTable) -> sql.ColumnElement[bool]:
    """A condition on trials: that their answers are in this table."""
    kinds, questions = [kind for kind in TABLE_OF if TABLE_OF[kind] == name], schema.questions.c
    return trials.c.question.in_(select(questions.id).where(questions.kind.in_(kinds)))


def _about_trials(*columns: sql.ColumnElement[Any]) -> sql.Select[Any]:
    return select(*columns).select_from(trials).order_by(trials.c.id)


def _read(store: Store, query: sql.Select[Any], compact: bool = False) -> pd.DataFrame:
    """In chunks, and with a number for each text that repeats, which keeps memory small."""
    words: dict[str, dict[str, int]] = {name: {} for name in _FEW_WORDS}
    order = list(query.selected_columns.keys())
    # These grow in place. Joining chunks would need twice the memory.
    packed = {column: bytearray() for column in order if column in _PACKED}
    with store.transaction() as db:
        chunks = []
        for chunk in pd.read_sql(query, db, chunksize=_ROWS_AT_ONCE):
            for column, cells in packed.items():
                if column in words:
                    code, found = pd.factorize(chunk[column])
                    known = [words[column].setdefault(word, len(words[column])) for word in found]
                    values = np.array([*known, -1])[code]
                else:
                    values = chunk[column].to_numpy(float, na_value=np.nan)
                if column in _NAMED_BY:  # the right image of a rating is missing, for one
                    values = np.nan_to_num(values, nan=-1)
                cells += values.astype(_PACKED[column]).tobytes()
            chunks.append(chunk.drop(columns=list(packed)).copy())
        columns = dict(pd.concat(chunks, ignore_index=True).items())
        columns |= {name: np.frombuffer(cells, _PACKED[name]) for name, cells in packed.items()}
        table = pd.DataFrame({name: columns.pop(name) for name in order}, copy=False)
        del packed
        # After the rows, so that someone who has just joined a running survey has a name too.
        names = {
            column: db.scalars(select(_NAMED_BY[column].c.name).order_by("id")).all()
            for column in _NAMED_BY.keys() & {*table}
        }
    for column, texts in {**words, **names}.items():
        if column in table:
            labels, code = pd.array(list(texts), dtype="str"), table[column].to_numpy()
            table[column] = (
                pd.Categorical(labels).take(code, allow_fill=True)
                if compact
                else labels.take(code, allow_fill=True)
            )
    return table
