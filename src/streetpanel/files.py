"""Writing a file so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from streetpanel.errors import StreetpanelError


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def output_file(out: str | Path, *inputs: str | Path | None) -> Path:
    """Where a result may be written. Check it before the work, not after."""
    path = Path(out).expanduser()
    if path.is_dir():
        raise StreetpanelError(f"{path} is a folder. Give --out a file name.")
    if any(given and Path(given).expanduser().resolve() == path.resolve() for given in inputs):
        raise StreetpanelError(
            f"{path} is also an input, and would be lost. Give --out another name."
        )
    return path
