"""Messages, through the logger `streetpanel`, and progress bars on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LOG_LINES = 15


class _StandardError(logging.Handler):
    """A caveat must reach a user who has not set up logging, and only once one who has."""

    def emit(self, record: logging.LogRecord) -> None:
        others = (*log.handlers, *(logging.root.handlers if log.propagate else ()))
        if not any(
            getattr(each, "stream", None) in (sys.stderr, sys.stdout)
            and each.level <= record.levelno
            for each in others
        ):
            print(self.format(record), file=sys.stderr, flush=True)


log = logging.getLogger("streetpanel")
log.addHandler(_StandardError())
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)
results = log.getChild("results")


def say(message: str) -> None:
    """What is being done, or was done."""
    log.info(message, stacklevel=2)


def tell(message: str) -> None:
    """A result that is in no table, such as a survey's address. `--quiet` keeps these."""
    results.info(message, stacklevel=2)


def warn(message: str) -> None:
    """What bears on whether a result is right: a caveat, a guess, or input that was left out."""
    log.warning(message, stacklevel=2)


@contextmanager
def held_warnings() -> Iterator[list[logging.LogRecord]]:
    """Warnings wait in the list until the block ends, so that a refusal can clear them."""
    held: list[logging.LogRecord] = []

    def passes(record: logging.LogRecord) -> bool:
        if is_warning := record.levelno == logging.WARNING:
            held.append(record)
        return not is_warning

    log.addFilter(passes)
    try:
        yield held
    finally:
        log.removeFilter(passes)
        for record in held:
            log.handle(record)


@contextmanager
def silenced() -> Iterator[None]:
    """For work that is done again for comparison, and has had its say."""

    def passes(_: logging.LogRecord) -> bool:
        return False

    log.filters.insert(0, passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. A log file gets an occasional line instead."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    if log.isEnabledFor(logging.INFO) and (console.is_terminal or console.is_jupyter):
        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
        )
        with bars.Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    done, last_line = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last_line
        done += steps
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            say(f"{label}: {done:,} of {total:,}")

    yield advance
