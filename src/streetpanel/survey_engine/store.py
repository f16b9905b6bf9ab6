"""run.db: everything about a run. Each write is one transaction, durable when it returns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import func, select

from streetpanel.errors import StreetpanelError
from streetpanel.personas import Persona
from streetpanel.survey_engine import schema
from streetpanel.survey_engine.schema import pair_answers, trials
from streetpanel.survey_engine.trials import Call, Failure, PairAnswer, Trial

ANSWERED = sql.exists().where(pair_answers.c.trial == trials.c.id)
REPLIED = ANSWERED | sql.exists().where(schema.failures.c.trial == trials.c.id)
_LATER = schema.failures.alias()
STANDING_FAILURE = ~ANSWERED & ~sql.exists().where(
    _LATER.c.trial == schema.failures.c.trial, _LATER.c.id > schema.failures.c.id
)
CHECK = "check"  # the task of the calls made before a run
_CALLS = schema.calls.c
_TRIALS = select(*trials.c[Trial._fields]).order_by(trials.c.id)
_NO_PROBABILITIES = (None, None, None)


@dataclass(frozen=True)
class Setup:
    """All that decides a run's answers."""

    settings: Mapping[str, Any]
    personas: Sequence[Persona]
    image_hashes: Mapping[str, str]


class Spending(NamedTuple):
    """Costs are None where no price is known."""

    replies: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    # The worst case of calls that were cut off, or whose usage the server did not report.
    unconfirmed_tokens: int
    unconfirmed_cost: float | None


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
        with self.transaction() as db:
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
        """In a new store, or in a blank one."""
        people = [
            (index, persona.participant, persona.model_dump(mode="json"))
            for index, persona in enumerate(setup.personas)
        ]
        asked = [(i, q["name"], q["kind"]) for i, q in enumerate(setup.settings["questions"])]
        images = [(index, *image) for index, image in enumerate(setup.image_hashes.items())]
        now = datetime.now(UTC).isoformat(timespec="seconds")
        header = (schema.FORMAT_VERSION, version("streetpanel"), now, setup.settings)
        with self.transaction() as db:
            schema.metadata.create_all(db)
            for table in reversed(schema.metadata.sorted_tables):
                if table not in (schema.calls, schema.notes):  # money spent stays spent
                    db.execute(table.delete())
            db.execute(schema.notes.delete().where(schema.notes.c.name == CHECK))
            _insert(db, schema.run, [header])
            _insert(db, schema.participants, people)
            _insert(db, schema.questions, asked)
            _insert(db, schema.images, images)

    def has_round(self, number: int) -> bool:
        with self.transaction() as db:
            return bool(db.scalar(select(sql.exists().where(trials.c.round == number))))

    def add_round(self, number: int, issued: Sequence[Trial]) -> None:
        with self.transaction() as db:
            _insert(db, trials, [(*trial, number) for trial in issued])

    def pending(self, number: int) -> list[Trial]:
        return self._trials(_TRIALS.where(trials.c.round == number, ~REPLIED))

    def failed(self, paid_ones_too: bool) -> list[Trial]:
        """An error cost nothing, unlike a reply that was refused or of no use."""
        query = _TRIALS.join(schema.failures).where(STANDING_FAILURE)
        return self._trials(
            query if paid_ones_too else query.where(schema.failures.c.kind == "error")
        )

    def _trials(self, query: sql.Select[*tuple[Any, ...]]) -> list[Trial]:
        with self.transaction() as db:
            return [
                Trial._make((*numbers, tuple(images))) for *numbers, images in db.execute(query)
            ]

    def count(self, condition: sql.ColumnElement[bool]) -> int:
        """Of the trials issued so far."""
        with self.transaction() as db:
            return db.scalars(select(func.count()).select_from(trials).where(condition)).one()

    def is_blank(self) -> bool:
        """Nothing would be lost by starting afresh, as after a failed check or a wrong name."""
        paid_for = sql.exists().where(_CALLS.task != CHECK, _CALLS.result.is_not(None))
        with self.transaction() as db:
            return not db.scalar(select(paid_for | sql.exists().select_from(pair_answers)))

    def record(
        self,
        votes: Sequence[PairAnswer] = (),
        failures: Sequence[Failure] = (),
        calls: Sequence[Call] = (),
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        rows = [
            (v.trial.id, v.choice, *(v.probabilities or _NO_PROBABILITIES), v.method, v.details)
            for v in votes
        ]
        with self.transaction() as db:
            _insert(db, pair_answers, rows)
            _insert(db, schema.failures, [(f.trial.id, f.kind, f.detail) for f in failures])
            _insert(db, schema.calls, calls)
            if notes:
                db.execute(schema.notes.delete().where(schema.notes.c.name.in_(notes)))
                _insert(db, schema.notes, list(notes.items()))

    def note(self, name: str) -> Any:
        with self.transaction() as db:
            return db.scalar(select(schema.notes.c.value).where(schema.notes.c.name == name))

    def price_unpriced_calls(self, an_input_token: float, an_output_token: float) -> None:
        cost = _CALLS.input_tokens * an_input_token + _CALLS.output_tokens * an_output_token
        with self.transaction() as db:
            db.execute(schema.calls.update().where(_CALLS.cost.is_(None)).values(cost=cost))

    def unused_results(self) -> dict[tuple[int | None, str], Any]:
        """By trial and task, the replies that were paid for and that no vote has used up."""
        unanswered = ~sql.exists().where(pair_answers.c.trial == _CALLS.trial)
        query = select(_CALLS.trial, _CALLS.task, _CALLS.result).where(
            _CALLS.result.is_not(None), _CALLS.task != CHECK, unanswered
        )
        with self.transaction() as db:
            return {
                (trial, task): result
                for trial, task, result in db.execute(query.order_by(_CALLS.id))
            }

    def spending(self) -> Spending:
        def total(column: sql.ColumnElement[Any], reported: bool) -> Any:
            return func.coalesce(func.sum(column).filter(_CALLS.reported == reported), 0)

        query = select(
            func.count(_CALLS.result),
            total(_CALLS.input_tokens, True),
            total(_CALLS.output_tokens, True),
            func.sum(_CALLS.cost).filter(_CALLS.reported),
            total(_CALLS.input_tokens + _CALLS.output_tokens, False),
            func.sum(_CALLS.cost).filter(~_CALLS.reported),
        )
        with self.transaction() as db:
            return Spending(*db.execute(query).one())

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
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


def stored_setup(path: Path) -> Setup | None:
    if not path.is_file():
        return None
    with Store(path) as store:
        return store.setup()


def _insert(db: sql.Connection, table: sql.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Rows give the table's last columns, so one that numbers itself needs no id."""
    if rows:
        names = table.columns.keys()[-len(rows[0]) :]
        db.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
