"""What a store says of its own design, so that it can be read without the study's files."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from streetpanel.survey_engine.questions import AnswerTable, Question

if TYPE_CHECKING:
    from streetpanel.survey_engine.store import Store

PEOPLE = "people"  # the model of a run that people answered
# Keys of the settings, present where the design has them.
ALTERNATIVES = "alternatives"  # image id to attribute to level
STRATA = "the images' strata"  # by photo
# Notes, refreshed at each start.
IMAGE_PATHS = "image paths"
EXCLUSION = "exclusion"
# Notes that are left with the files, for those who open the run without its model and images.
UNUSUAL = "unusual images"  # id to reason
PROVENANCE = "provenance"
EXPECTED = "expected scores"  # question to a score for each photo
TEACHER_R = "teacher r"  # question to how closely the encoder follows its teacher
VIEWS = "view scores"  # of panoramas: `columns`, and `data` by question and photo
CAVEATS = "caveats"
# Why a participant is excluded.
FAILED_CHECKS, TOO_FAST, UNFINISHED = "failed checks", "too fast", "unfinished"

QUESTIONS = TypeAdapter(list[Question])


class Outline:
    def __init__(self, settings: Mapping[str, Any], images: list[str], provenance: Any) -> None:
        """`provenance` is the note that a synthetic run leaves with its tables, or None."""
        self.settings, self.provenance = settings, provenance or {}
        self.questions = QUESTIONS.validate_python(settings["questions"])
        self.checks = len(settings.get("checks", ()))
        # Without the images of a choice experiment and of checks, which come last.
        self.photos = images[: len(images) - len(settings.get(ALTERNATIVES, ())) - 2 * self.checks]
        self.strata: list[str] = settings.get(STRATA, [])
        self.synthetic: bool = settings["model"] != PEOPLE

    @classmethod
    def of(cls, store: Store) -> Outline:
        return cls(store.settings(), list(store.image_hashes()), store.note(PROVENANCE))

    @classmethod
    def peek(cls, path: Path) -> Outline | None:
        """None if it can't be read. Unlike a `Store`, this is quick to import, and to open."""
        try:
            address = f"{path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as db:
                (settings,) = db.execute("SELECT settings FROM run").fetchone()
                images = [name for (name,) in db.execute("SELECT name FROM images ORDER BY id")]
                note = db.execute("SELECT value FROM notes WHERE name = ?", [PROVENANCE]).fetchone()
            return cls(json.loads(settings), images, note and json.loads(note[0]))
        except (sqlite3.Error, ValueError, TypeError, KeyError):
            return None

    @property
    def trials_each(self) -> int:
        pairs, photos = self.settings["pairs_per_question"], len(self.photos)
        return self.checks + sum(q.trials_each(pairs, photos) for q in self.questions)

    def names(self, table: AnswerTable) -> list[str]:
        """Of the questions whose answers it holds."""
        return [question.name for question in self.questions if question.table == table]
