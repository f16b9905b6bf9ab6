"""Which files are photos, and their ids. Tables name photos too, and need no decoder for it."""

import os
import unicodedata
from collections import Counter
from pathlib import Path

from streetpanel.errors import StreetpanelError

VIEW_COLUMN = "view_"  # and a direction: the scores of one view of panoramas
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .heic .heif .avif .tif .tiff .bmp .gif".split()  # noqa: SIM905
)


def by_id(paths: list[Path]) -> dict[str, Path]:
    """An id is the name without its extension, and as many folders as tell it from others."""
    twins = Counter(path.with_suffix("") for path in paths)
    unnamed = {p: (p if twins[p.with_suffix("")] > 1 else p.with_suffix("")).parts for p in paths}
    named: dict[str, Path] = {}
    for depth in range(1, max(map(len, unnamed.values()), default=0) + 1):
        ids = {path: name_as_text("/".join(parts[-depth:])) for path, parts in unnamed.items()}
        uses = Counter(ids.values())
        for path, image_id in ids.items():
            if uses[image_id] == 1:
                named[image_id] = path
                del unnamed[path]
    if unnamed:
        raise StreetpanelError(f"{', '.join(map(ascii, map(str, unnamed)))} share one id. Rename.")
    return named


def name_as_text(name: str) -> str:
    """macOS spells accents apart from their letters, and a name may not be valid text at all."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
