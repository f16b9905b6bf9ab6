"""`serve`: people take the survey in their browsers, and its files follow their answers."""

import asyncio
import atexit
import ipaddress
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from streetpanel import extras
from streetpanel.core.outputs import OwnFolder
from streetpanel.errors import StreetpanelError
from streetpanel.files import RUN_DB, user_path
from streetpanel.messages import say, tell, warn
from streetpanel.report.run.words import notices_for
from streetpanel.survey_engine.resuming import hold_run, start_or_resume
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Checks, Paths, Questions, Study, Table
from streetpanel.survey_engine.study_file import load_study
from streetpanel.web.interview import Interviewer, new_secret
from streetpanel.web.visits import Quotas, keep_background
from streetpanel.workflows.preparation import located, prepare_for_people, study_keywords
from streetpanel.workflows.run_files import RunTables, run_folder, write_tables
from streetpanel.workflows.status import status
from streetpanel.workflows.stored_run import CSV_FILES, responses_in

_SHORTEST_REST = 1.0
_REST_TO_WORK = 20  # so that writing takes a twentieth of the time at most


class LiveFiles:
    def __init__(self, store: Store, folder: OwnFolder, steps: Callable[[], int]) -> None:
        """`steps` grows whenever the store has changed."""
        self._store, self._steps, self._lock = store, steps, threading.Lock()
        self._folder = folder
        self._written, self._tables = steps(), self._write()

    def tables(self) -> RunTables:
        """With every answer so far, as the files then are."""
        with self._lock:
            if (steps := self._steps()) != self._written:
                self._tables, self._written = self._write(), steps
            return self._tables

    def paths(self) -> dict[str, Path]:
        self.tables()
        paths = (self._store.path.with_name(name) for name in CSV_FILES)
        return {path.name: path for path in paths if path.is_file()}

    @contextmanager
    def following(self) -> Iterator[None]:
        over = threading.Event()
        thread = threading.Thread(target=self._follow, args=(over,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()
            self.tables()

    def _write(self) -> RunTables:
        with self._folder.filling() as draft:
            return write_tables(self._store, responses_in(self._store), draft)

    def _follow(self, over: threading.Event) -> None:
        rest = _SHORTEST_REST
        while not over.wait(rest):
            start = time.thread_time()
            try:
                self.tables()
                rest = max(_SHORTEST_REST, _REST_TO_WORK * (time.thread_time() - start))
            except (StreetpanelError, OSError) as error:  # as when a spreadsheet has a file open
                warn(f"{error} The survey goes on, and {RUN_DB} has every answer.")
                rest = 60


class Serving:
    """A survey at `url`. As a context manager, it stops at the end of the block."""

    def __init__(
        self, folder: Path, url: str, token: str, files: LiveFiles, running: ExitStack
    ) -> None:
        self.folder, self.url, self.progress_url = folder, url, f"{url}progress?token={token}"
        self._files, self._running, self._stopped = files, running, threading.Event()
        atexit.register(self.stop)

    def __repr__(self) -> str:
        return f"<Survey {'stopped' if self._stopped.is_set() else f'at {self.url}'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def tables(self) -> RunTables:
        """votes, participants, scores, ratings and choices so far. The CSV files then match."""
        return self._files.tables()

    def wait(self) -> None:
        """Until Ctrl-C or a request to terminate, and then stop."""
        with ExitStack() as handlers, suppress(KeyboardInterrupt):
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, signal.default_int_handler)
                    handlers.callback(signal.signal, number, before)
            while not self._stopped.wait(0.5):  # an endless wait ignores Ctrl-C on Windows
                pass
        self.stop()

    def stop(self) -> None:
        atexit.unregister(self.stop)
        try:
            self._running.close()
        finally:
            self._stopped.set()


def serve(
    source: str | Path | Study,
    out: str | Path,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    n: int | None = None,
    images: Paths | None = None,
    questions: Questions | None = None,
    pairs_per_question: int | None = None,
    ties: bool | None = None,
    pairing: str | None = None,
    strata: str | None = None,
    image_table: str | Path | None = None,
    image_ids: Sequence[str] | None = None,
    checks: Checks | None = None,
    failed_checks_allowed: int | None = None,
    min_seconds: float | None = None,
    seed: int | None = None,
    fieldwork: Table | None = None,
    wait: bool | None = None,
    force: bool = False,
) -> Serving:
    """Put a folder of images or a study.toml before people, and keep their answers in `out`.

    The same call resumes. At most `n` may finish. `images` to `fieldwork` are keys of study.toml,
    as in `run`, such as `fieldwork={"title": ...}`. One that is given overrides the file.

    The survey is at `host` and `port`, where 0 picks a free one. The call returns when it is
    interrupted, or at once with `wait=False`, which is the default in a notebook. `force` replaces
    files that `serve` did not write.
    """
    settings = study_keywords(locals())
    extras.require("web", "serve")
    from streetpanel.web.app import answering, listen, survey_app

    study = load_study(located(source), "serve", participants=n, **settings)
    folder, quotas, token = user_path(out), Quotas(study), new_secret()
    own = run_folder(out, force, study.files, "serve")
    survey = prepare_for_people(study)
    with ExitStack() as running:
        listener = running.enter_context(listen(host, port))
        store = running.enter_context(hold_run(folder))
        survey = survey.as_begun_in(store)
        start_or_resume(store, survey.setup_for_people())
        keep_background(store, study.fieldwork.background)
        running.enter_context(store.for_many_readers())
        interviewer = Interviewer(survey.design, survey.shown, quotas, store)
        files = LiveFiles(store, own, lambda: interviewer.steps)
        running.callback(_sum_up, store, files)
        running.enter_context(files.following())
        one_thread = running.enter_context(ThreadPoolExecutor(1))
        app = survey_app(interviewer, one_thread, token, files.paths)
        address, port = listener.getsockname()[:2]
        running.enter_context(answering(app, listener))
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        serving = Serving(folder, url, token, files, running.pop_all())
    _announce(serving, study, ipaddress.ip_address(address).is_loopback)
    if not _has_event_loop() if wait is None else wait:
        say("Ctrl-C stops the survey. The same command resumes it.")
        serving.wait()
    return serving


def _announce(serving: Serving, study: Study, is_loopback: bool) -> None:
    parameter, people = study.fieldwork.id_parameter, study.fieldwork
    tell(f"Survey: {serving.url}{f'?{parameter}=ID' if parameter else ''}")
    tell(f"Progress, for you alone: {serving.progress_url}")
    if not is_loopback:
        warn("Other machines can reach this, unencrypted. Put a proxy with HTTPS in front of it.")
    if (study.population.where or study.population.quotas) and not (people.where or people.quotas):
        warn(
            "[population] is about personas. To select people, set where or quotas in [fieldwork]."
        )


def _sum_up(store: Store, files: LiveFiles) -> None:
    counts, tables = status(store.path).iloc[0], files.tables()
    for notice in notices_for(tables.participants, tables.scores):
        warn(notice)
    tell(
        f"{counts['votes']:,} answers in {store.path.parent}. Finished: {counts['finished']:,}; "
        f"unfinished: {counts['unfinished']:,}; screened out: {counts['screened_out']:,}."
    )


def _has_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
