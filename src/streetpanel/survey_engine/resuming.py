"""Opening a run's folder: one process at a time, and only for the study that started it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from streetpanel.errors import StreetpanelError, some_of
from streetpanel.files import RUN_DB
from streetpanel.messages import say
from streetpanel.personas.persona import extra_names
from streetpanel.survey_engine.outline import PEOPLE, QUESTIONS
from streetpanel.survey_engine.postgres import ServerStore, pointer_in
from streetpanel.survey_engine.store import Setup, Store, holds_a_run
from streetpanel.survey_engine.study import Study
from streetpanel.survey_engine.tables import completions_table

_LONGEST_VALUE_QUOTED = 100


@contextmanager
def open_run(folder: Path, setup: Setup, server: str | None = None) -> Iterator[Store]:
    with hold_run(folder, server) as store:
        start_or_resume(store, setup)
        yield store


@contextmanager
def hold_run(folder: Path, server: str | None = None) -> Iterator[Store]:
    """Its store, for this process alone: run.db, or else in the PostgreSQL database `server`."""
    with alone_in(folder):
        _require_its_own_store(folder, server)
        with ServerStore(folder, server) if server else Store(folder / RUN_DB) as store:
            if isinstance(store, ServerStore):
                store.hold()
            yield store


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Waits for any other process that works on the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    # The system releases this lock when its process dies, so a killed run never blocks the next.
    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another process is working on {folder}. Waiting for it.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def holds_work(store: Store) -> bool:
    """People who have consented are on record before they answer."""
    return store.is_started() and (not store.is_blank() or len(completions_table(store)) > 0)


def start_or_resume(store: Store, setup: Setup) -> None:
    is_started = store.is_started()
    changes = _changes(store, setup) if is_started else []
    if changes and holds_work(store):
        raise StreetpanelError(
            f"{store.path.parent} holds a run that differs from this one: {'; '.join(changes)}. "
            "Undo that to resume it, or choose another --out folder."
        )
    store.upgrade()
    if changes or not is_started:
        store.start(setup)
    store.record(notes=setup.notes)


def discard(folder: Path) -> None:
    """A run.db that has served, and its folder. Not if another process has taken it up."""
    with suppress(OSError):  # a Timeout is one, and so is a folder that holds other files too
        with FileLock(folder / ".lock", blocking=False):
            (folder / RUN_DB).unlink()
        (folder / ".lock").unlink(missing_ok=True)
        folder.rmdir()


def _require_its_own_store(folder: Path, server: str | None) -> None:
    """In two stores, a run would spend its budget twice."""
    pointer = pointer_in(folder)
    if pointer and not server:
        raise StreetpanelError(
            f"The run in {folder} is kept in PostgreSQL, at {pointer.server}. Give --store again."
        )
    if server and not pointer and holds_a_run(folder / RUN_DB):
        raise StreetpanelError(
            f"The run in {folder} is kept in its {RUN_DB}. Drop --store, or choose another --out."
        )


def _changes(old: Store, new: Setup) -> list[str]:
    changes = _changed_settings(_filled_in(old.settings()), _filled_in(new.settings))
    before, now = old.image_hashes(), new.image_hashes
    for verb, names in {
        "replaced": [name for name in now if before.get(name, now[name]) != now[name]],
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
    }.items():
        if names:
            changes.append(f"images {verb}: {some_of(names)}")
    # Another seed or population changes the personas too, and has been named already.
    if changes or new.settings["model"] == PEOPLE:
        return changes
    if all(was == now for was, now in zip_longest(old.personas(), new.personas)):
        return []
    kept = extra_names(new.personas)
    if lost := [name for name in extra_names(old.personas()) if name not in kept]:
        return [
            f"the personas changed, and lack {some_of(lost)}, which --include-column brings back"
        ]
    return ["the personas changed"]


def _filled_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With the default of every setting, as one that was added later is missing from an old run."""
    defaults = Study(images=(Path(),)).model_dump(mode="json")
    questions = QUESTIONS.validate_python(settings["questions"])
    return {
        **defaults,
        **settings,
        "questions": QUESTIONS.dump_python(questions, mode="json"),
        "population": {**defaults["population"], **settings.get("population", {})},
    }


def _changed_settings(
    old: Mapping[str, Any], new: Mapping[str, Any], within: str = ""
) -> list[str]:
    changes = []
    for key in {**old, **new}:
        before, now = old.get(key), new.get(key)
        if before == now:
            continue
        if isinstance(before, dict) and isinstance(now, dict) and not within:
            changes += _changed_settings(before, now, f"{key}: ")
        elif max(len(repr(before)), len(repr(now))) > _LONGEST_VALUE_QUOTED:
            changes.append(f"{within}{key} changed")
        else:
            changes.append(f"{within}{key} was {before!r} and is now {now!r}")
    return changes
