"""People who come one at a time: who is let in, their trials, and how far each has come."""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import func, select

from streetpanel.errors import StreetpanelError, suggest
from streetpanel.personas import Persona
from streetpanel.personas.persona import Value
from streetpanel.personas.sampling import Kind
from streetpanel.personas.selection import values_meant
from streetpanel.specs_survey import ATTRIBUTES
from streetpanel.survey_engine.background import Background, option_key
from streetpanel.survey_engine.design import Design, Standing
from streetpanel.survey_engine.outline import PEOPLE
from streetpanel.survey_engine.schema import answers, participants, trials, visits
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.tables import exclusions
from streetpanel.survey_engine.trials import Answer, Trial
from streetpanel.text import folded, several
from streetpanel.web.questionnaire import asked_of, possible_values

_BACKGROUND_NOTE = "background questions"
_OWN = visits.c
_OF_BROWSER = select(visits).where(_OWN.browser == sql.bindparam("own")).order_by(_OWN.id.desc())
_CHANGE = visits.update().where(_OWN.id == sql.bindparam("own"))
_ANSWERED = select(func.count()).where(
    answers.c.trial.between(sql.bindparam("first"), sql.bindparam("last"))
)


class Visit(NamedTuple):
    """A row of `schema.visits`."""

    id: int
    browser: str
    panel_id: str | None
    code: str
    started: str
    seen: str
    finished: str | None
    turned_away: str | None
    participant: int | None
    personality_asked: bool
    section_seen: int | None


def moment(minutes_ago: float = 0) -> str:
    """As text that sorts by time."""
    return (datetime.now(UTC) - timedelta(minutes=minutes_ago)).isoformat(timespec="milliseconds")


def visits_of(store: Store, browser: str) -> list[Visit]:
    """The latest first. A shared computer may have several."""
    return list(map(Visit._make, store.rows(_OF_BROWSER, own=browser)))


def is_taken(store: Store, panel_id: str) -> bool:
    return bool(store.scalar(select(sql.exists().where(_OWN.panel_id == panel_id))))


def begin(store: Store, browser: str, panel_id: str | None, code: str) -> Visit:
    row = {"browser": browser, "panel_id": panel_id, "code": code, "personality_asked": False}
    added = visits.insert().values(**row, started=moment(), seen=moment()).returning(visits)
    return Visit._make(store.rows(added)[0])


def advance(store: Store, visit: Visit, **changes: Any) -> Visit:
    """Any step renews the hold on their place."""
    changes["seen"] = moment()
    with store.transaction() as db:
        db.execute(_CHANGE, {"own": visit.id, **changes})
    return visit._replace(**changes)


def remaining(store: Store, issued: list[Trial]) -> list[Trial]:
    """Of one person's trials, which are answered in order."""
    return issued[store.scalar(_ANSWERED, first=issued[0].id, last=issued[-1].id) :]


def persona_of(store: Store, participant: int) -> Persona:
    stored = store.scalar(select(participants.c.persona).where(participants.c.id == participant))
    return Persona.model_validate(stored)


def describe(store: Store, participant: int, persona: Persona) -> None:
    own = participants.update().where(participants.c.id == participant)
    with store.transaction() as db:
        db.execute(own.values(persona=persona.model_dump(mode="json")))


def places(
    store: Store,
    hold_minutes: float,
    attribute: str | None = None,
    values: frozenset[Any] = frozenset(),
) -> tuple[int, int]:
    """How many such people have finished, and how many others hold a place."""
    holding = _holding(hold_minutes)
    query = select(func.count(_OWN.finished), func.count().filter(holding)).join(participants)
    if attribute:
        query = query.where(_answered(attribute, values))
    finished, held = store.rows(query)[0]
    return finished, held


def _holding(hold_minutes: float) -> sql.ColumnElement[bool]:
    return sql.and_(
        _OWN.finished.is_(None), _OWN.turned_away.is_(None), _OWN.seen >= moment(hold_minutes)
    )


def _answered(attribute: str, values: Collection[Any]) -> sql.ColumnElement[bool]:
    """A condition on participants."""
    if attribute in ATTRIBUTES:
        given: sql.ColumnElement[str] = participants.c.persona[attribute].as_string()
        return given.in_(values)
    extra = func.json_each(participants.c.persona, "$.extra").table_valued("value")
    name, answer = (func.json_extract(extra.c.value, f"$[{at}]") for at in (0, 1))
    return sql.exists().select_from(extra).where(name == attribute, answer.in_(values))


def keep_background(store: Store, asked: Sequence[Background]) -> None:
    """A question may be added or dropped between starts. Once answered, it keeps its meaning."""
    known = store.note(_BACKGROUND_NOTE) or {}
    for question in asked:
        now = question.model_dump() | {"options": sorted(question.options)}
        was = known.get(folded(question.name), now)
        changed = [part for part in now if now[part] != was[part]]
        who = select(func.count()).select_from(participants)
        if changed and store.scalar(who.where(_answered(was["name"], was["options"]))):
            raise StreetpanelError(
                f"{store.path.parent} has answers to '{was['name']}' with the {changed[0]} "
                f"{was[changed[0]]!r:.300}. Put that back, or give the changed question a new name."
            )
        known[folded(question.name)] = now
    store.record(notes={_BACKGROUND_NOTE: known})


def enrol(design: Design, store: Store, persona: Persona, standing: Callable[[], Standing]) -> int:
    """The new participant's index. All their trials are made now, as a round of their own."""
    following = select(func.coalesce(func.max(participants.c.id) + 1, 0)).scalar_subquery()
    row = {"id": following, "name": persona.participant, "persona": persona.model_dump(mode="json")}
    index: int = store.scalar(participants.insert().values(row).returning(participants.c.id))
    rated = _rated(design, store) if design.study.balances_ratings else None
    store.add_round(index, design.trials_of(np.array([index]), standing, rated))
    return index


def _rated(design: Design, store: Store) -> Standing:
    """By question, each photo's ratings that count, or are owed by someone who holds a place."""
    who, image = trials.c.participant, trials.c.images[0].as_integer()
    left_out: sql.BindParameter[Any] = sql.bindparam(
        "left_out", list(exclusions(store)), expanding=True, literal_execute=True
    )
    holders = select(_OWN.participant).where(_holding(design.study.fieldwork.hold_minutes))
    counts = who.in_(holders) | (answers.c.trial.is_not(None) & who.not_in(left_out))
    asked = design.study.asked
    rated = {at: np.zeros(design.images) for at, q in enumerate(asked) if q.table == "ratings"}
    query = select(trials.c.question, image, func.count()).select_from(trials.outerjoin(answers))
    query = query.where(trials.c.question.in_(rated), counts).group_by(trials.c.question, image)
    for question, photo, count in store.rows(query):
        rated[question][photo] = count
    return rated


def answer_of(study: Study, trial: Trial, given: str | int, seconds: float | None) -> Answer:
    """A person's answer, checked and stamped with the time."""
    options = study.asked[trial.question].options(study.ties)
    if type(given) not in (str, int) or given not in options:
        raise StreetpanelError(f"{given!r:.40} is not one of this question's answers.")
    if seconds is not None and not 0 <= seconds < np.inf:
        raise StreetpanelError(f"An answer can't take {seconds} seconds.")
    choice, value = (given, None) if isinstance(given, str) else (None, given)
    return Answer(trial, PEOPLE, choice=choice, value=value, seconds=seconds, time=moment())


class Quotas:
    """A place is taken by finishing, and held while someone is answering."""

    def __init__(self, study: Study) -> None:
        self.total, self._hold = study.participants, study.fieldwork.hold_minutes
        self._known = possible_values(asked_of(study.fieldwork))
        self._wanted = [
            self._kind(name, several(own), 0) for name, own in study.fieldwork.where.items()
        ]
        self.kinds = [
            self._kind(name, [label], count)
            for name, sizes in study.fieldwork.quotas.items()
            for label, count in zip(sizes, self._counts(name, list(sizes.values())), strict=True)
        ]

    def is_full(self, store: Store) -> bool:
        return self.total is not None and sum(places(store, self._hold)) >= self.total

    def against(self, store: Store, persona: Persona) -> str | None:
        """What keeps out someone who holds no place: an attribute, or the total."""
        for kind in self._wanted:
            if persona.value_of(kind.attribute) not in kind.values:
                return kind.attribute
        for kind in self.kinds:
            is_theirs = persona.value_of(kind.attribute) in kind.values
            if (
                is_theirs
                and sum(places(store, self._hold, kind.attribute, kind.values)) >= kind.count
            ):
                return kind.attribute
        return "total" if self.is_full(store) else None

    def _kind(self, name: str, labels: Sequence[str], count: int) -> Kind:
        attribute = next((own for own in self._known if folded(own) == folded(name)), None)
        if attribute is None:
            remedy = (
                suggest(name, self._known)
                if self._known
                else "Add it to `about`, or as a background question."
            )
            raise StreetpanelError(
                f"fieldwork: '{name}' is not asked with fixed answers, so it can't decide who "
                f"takes part. {remedy}"
            )
        values: set[Value] = set()
        options = {option_key(option): option for option in self._known[attribute] if option}
        for label in labels:
            try:
                values |= values_meant(
                    attribute, options.get(option_key(label), label), self._known
                )
            except StreetpanelError:
                offered = suggest(label, options.values())
                if any("," in option for option in options.values()):
                    offered += " After --where and --quota, leave out an answer's commas."
                raise StreetpanelError(
                    f"fieldwork: nobody can answer '{label}' for {attribute}. {offered}"
                ) from None
        return Kind(attribute, ", ".join(labels), frozenset(values), count)

    def _counts(self, name: str, sizes: list[float]) -> list[int]:
        if not any(size % 1 for size in sizes):
            return list(map(int, sizes))
        if self.total is None or max(sizes) > 1:
            raise StreetpanelError(
                f"fieldwork: give the quota on {name} whole counts, or shares up to 1 together "
                "with the number of participants (-n)."
            )
        # Rounded up, so that the parts can always fill the total.
        return [ceil(round(size * self.total, 7)) for size in sizes]
