"""run.db: everything about a run. Each write is one transaction, durable when it returns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sql
from sqlalchemy import func, select

from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.survey_engine import schema
from streetpanel.survey_engine.schema import pair_answers, trials
from streetpanel.survey_engine.trials import Failure, PairAnswer, Trial

_ANSWERED = sql.exists().where(pair_answers.c.trial == trials.c.id)
_REPLIED = _ANSWERED | sql.exists().where(schema.failures.c.trial == trials.c.id)
_NO_PROBABILITIES = (None, None, None)


@dataclass(frozen=True)
class Setup:
    """All that decides a run's answers."""

    settings: Mapping[str, Any]
    personas: Sequence[Persona]
    image_hashes: Mapping[str, str]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        url = sql.URL.create("sqlite", database=str(path))
        self._engine = sql.create_engine(url, connect_args={"timeout": 60})

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    def setup(self) -> Setup | None:
        """What the run was started with, or None if it has not been."""
        with self._transaction() as db:
            if not sql.inspect(db).has_table("run"):
                return None
            found = db.scalar(select(schema.run.c.format_version))
            if found is None:
                return None
            if found > schema.FORMAT_VERSION:
                raise StreetpanelError(
                    f"{self.path} has format {found}, and this streetpanel reads up to "
                    f"{schema.FORMAT_VERSION}. Upgrade streetpanel."
                )
            people = db.scalars(select(schema.participants.c.persona).order_by("id"))
            images = db.execute(
                select(schema.images.c.name, schema.images.c.sha256).order_by("id")
            ).all()
            return Setup(
                db.scalars(select(schema.run.c.settings)).one(),
                [Persona.model_validate(persona) for persona in people],
                dict(images),
            )

    def start(self, setup: Setup) -> None:
        people = [
            (index, persona.participant, persona.model_dump(mode="json"))
            for index, persona in enumerate(setup.personas)
        ]
        asked = [(i, q["name"], q["kind"]) for i, q in enumerate(setup.settings["questions"])]
        images = [(index, *image) for index, image in enumerate(setup.image_hashes.items())]
        now = datetime.now(UTC).isoformat(timespec="seconds")
        header = (schema.FORMAT_VERSION, version("streetpanel"), now, setup.settings)
        with self._transaction() as db:
            schema.metadata.create_all(db)
            _insert(db, schema.run, [header])
            _insert(db, schema.participants, people)
            _insert(db, schema.questions, asked)
            _insert(db, schema.images, images)

    def has_round(self, number: int) -> bool:
        with self._transaction() as db:
            return bool(db.scalar(select(sql.exists().where(trials.c.round == number))))

    def add_round(self, number: int, issued: Sequence[Trial]) -> None:
        with self._transaction() as db:
            _insert(db, trials, [(*trial, number) for trial in issued])

    def pending(self, number: int) -> list[Trial]:
        query = select(*trials.c[Trial._fields]).where(trials.c.round == number, ~_REPLIED)
        with self._transaction() as db:
            rows = db.execute(query.order_by(trials.c.id))
            return [Trial._make((*numbers, tuple(images))) for *numbers, images in rows]

    def replied_count(self) -> int:
        with self._transaction() as db:
            return db.scalars(select(func.count()).select_from(trials).where(_REPLIED)).one()

    def record(self, votes: Sequence[PairAnswer], failures: Sequence[Failure]) -> None:
        rows = [
            (v.trial.id, v.choice, *(v.probabilities or _NO_PROBABILITIES), v.method, v.details)
            for v in votes
        ]
        with self._transaction() as db:
            _insert(db, pair_answers, rows)
            if failures:
                failed = [
                    {"trial": f.trial.id, "kind": f.kind, "detail": f.detail} for f in failures
                ]
                db.execute(schema.failures.insert(), failed)

    def votes(self, before_round: int | None = None) -> pd.DataFrame:
        """participant, question, left, right, choice, p_left, p_equal, p_right, method."""
        chances = ("p_left", "p_equal", "p_right")
        query = _about_trials(*pair_answers.c[("choice", *chances, "method")]).join(pair_answers)
        if before_round is not None:
            query = query.where(trials.c.round < before_round)
        return self._named(query).astype(dict.fromkeys(chances, float))

    def failures(self) -> pd.DataFrame:
        """participant, question, left, right, kind, detail."""
        return self._named(
            _about_trials(*schema.failures.c["kind", "detail"]).join(schema.failures)
        )

    def mean_detail(self, name: str) -> float | None:
        """The mean of a number that the respondent stored with its answers."""
        with self._transaction() as db:
            mean: float | None = db.scalar(
                select(func.avg(pair_answers.c.details[name].as_float()))
            )
        return mean

    def _named(self, query: sql.Select[Any]) -> pd.DataFrame:
        named_by = {
            "participant": schema.participants,
            "question": schema.questions,
            "left": schema.images,
            "right": schema.images,
        }
        with self._transaction() as db:
            table = pd.concat(pd.read_sql(query, db, chunksize=100_000), ignore_index=True)
            for column, source in named_by.items():
                names = np.array(db.scalars(select(source.c.name).order_by("id")).all(), object)
                table[column] = pd.array(names[table[column].to_numpy(int)], dtype="str")
        return table

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except sql.exc.OperationalError as error:
            raise StreetpanelError(
                f"Can't use {self.path}: {error.orig}. What was stored is safe. Free disk space "
                "or check the folder's permissions, then run the same command to resume."
            ) from error
        except sql.exc.IntegrityError:
            raise
        except sql.exc.DatabaseError as error:
            raise StreetpanelError(
                f"{self.path} is not a readable run: {error.orig}. Choose another --out folder."
            ) from error


def _insert(db: sql.Connection, table: sql.Table, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        names = table.columns.keys()
        db.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])


def _about_trials(*columns: sql.ColumnElement[Any]) -> sql.Select[Any]:
    left, right = (trials.c.images[side].as_integer() for side in (0, 1))
    shown = (trials.c.participant, trials.c.question, left.label("left"), right.label("right"))
    return select(*shown, *columns).select_from(trials).order_by(trials.c.id)
