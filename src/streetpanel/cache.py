"""Work that outlives a run: reduced photos, image features and readings.

Everything here can be made again, so the folder may be deleted at any time.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Literal, Protocol

import diskcache
import platformdirs

_BYTES_A_SHELF = 2 * 1024**3


class Shelf(Protocol):
    """Bytes by key. Safe between processes; the oldest entries go when it is full."""

    def get(self, key: str) -> bytes | None: ...
    def set(self, key: str, value: bytes) -> bool: ...
    def __contains__(self, key: str) -> bool: ...


def shelf(name: Literal["photos", "features", "readings"]) -> Shelf:
    root = os.environ.get("STREETPANEL_CACHE") or platformdirs.user_cache_dir("streetpanel")
    return _open(Path(root) / "v1" / name)


@cache
def _open(folder: Path) -> Shelf:
    opened: Shelf = diskcache.Cache(folder, size_limit=_BYTES_A_SHELF)
    return opened


def fingerprint(*parts: object) -> str:
    """A hash of JSON-like values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
