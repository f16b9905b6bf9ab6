"""A run's folder: its CSV files, and the `Run` that opens it. Both come from its store alone."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS
from streetpanel.core.outputs import OwnFolder
from streetpanel.core.responses import Responses
from streetpanel.core.result import REPORT, Result
from streetpanel.core.writing import write_table
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.checks import check_data
from streetpanel.evaluation.source_scores import point_scores
from streetpanel.files import RUN_DB, user_path
from streetpanel.places.photo_names import VIEW_COLUMN
from streetpanel.report.run.words import size_in_words
from streetpanel.report.teaching import with_teacher_r
from streetpanel.scoring.methods import MEAN
from streetpanel.survey_engine.database import copy_file
from streetpanel.survey_engine.outline import CAVEATS, EXPECTED, PEOPLE, TEACHER_R, VIEWS, Outline
from streetpanel.survey_engine.store import Store, holds_a_run
from streetpanel.survey_engine.tables import (
    answer_tables,
    completions_table,
    failures_table,
    participants_table,
)
from streetpanel.workflows.stored_run import ANSWER_FILES, CSV_FILES, as_written, responses_in

_TABLES = ("votes", "participants", "scores", "failures", "ratings", "choices")
_FILES = (*CSV_FILES, REPORT)
_SCORES = {"image": "str", "question": "str", "score": float, "comparisons": int}
_SCORES |= {"win_rate": float, "method": "str"}


class RunTables(NamedTuple):
    """As the files have them, and so without the answers of excluded participants."""

    votes: pd.DataFrame
    participants: pd.DataFrame
    scores: pd.DataFrame
    failures: pd.DataFrame
    ratings: pd.DataFrame
    choices: pd.DataFrame


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Run(Result):
    """A run's folder, whoever answered. Each table is read from there when it is first used."""

    command: ClassVar[str] = "run"

    folder: Path
    _database: Path  # absolute, as the working folder may change
    _scores: pd.DataFrame | None = None

    @classmethod
    def of(cls, store: Store, scores: pd.DataFrame | None = None) -> Self:
        outline = Outline.of(store)
        people = store.participant_count()
        about = {
            "model": outline.settings["model"],
            "only_votes": not outline.checks
            and len(outline.names("votes")) == len(outline.questions),
            "answers": store.answer_count(),
            "trials": people * outline.trials_each,
            "participants": people,
            "images": len(outline.photos or store.image_hashes()),
        }
        if (caveats := store.note(CAVEATS)) is None:
            caveats = check_data(responses_in(store, compact=True)).texts
        return cls(
            folder=store.path.parent,
            caveats=caveats,
            about=about,
            _database=store.path.absolute(),
            _scores=scores,
        )

    @classmethod
    def claim(cls, out: str | Path, force: bool, inputs: Iterable[object] = ()) -> OwnFolder:
        return run_folder(out, force, inputs)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The --out folder of `run` or `serve`, finished or not. Nothing in it is changed."""
        if not holds_a_run(database := user_path(folder) / RUN_DB):
            raise StreetpanelError(f"{folder} holds no run. Give the --out folder of run or serve.")
        with Store(database) as store:
            return cls.of(store)

    def save(self, out: str | Path | OwnFolder, *, force: bool = False) -> Self:
        """Copy the run with its files. The copy can be resumed, and is kept in its own database."""
        path, own = (
            out.path if isinstance(out, OwnFolder) else user_path(out),
            self._database.parent,
        )
        if path.resolve() == own.resolve():
            return self
        if (path / RUN_DB).exists():
            raise StreetpanelError(f"{path} holds a run, which would be lost. Give another folder.")
        folder = run_folder(
            path, force, command="serve" if self.about["model"] == PEOPLE else "run"
        )
        with self._store(), folder.filling() as draft:
            for file in filter(Path.is_file, (own / name for name in _FILES)):
                shutil.copyfile(file, draft / file.name)
            copy_file(self._database, path / RUN_DB)
        return replace(self, folder=path, _database=(path / RUN_DB).absolute())

    @cached_property
    def votes(self) -> pd.DataFrame:
        return as_written(self._responses, "votes")

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return as_written(self._responses, "ratings")

    @cached_property
    def choices(self) -> pd.DataFrame:
        return as_written(self._responses, "choices")

    @cached_property
    def scores(self) -> pd.DataFrame:
        if self._scores is not None:
            return self._scores
        with self._store() as store:
            return _scores(store, responses_in(store, compact=True))

    @cached_property
    def participants(self) -> pd.DataFrame:
        with self._store() as store:
            return participants_table(store)

    @cached_property
    def failures(self) -> pd.DataFrame:
        with self._store() as store:
            return failures_table(store)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in _TABLES}

    def summary(self) -> list[str]:
        return [size_in_words(self.about)]

    def main_table(self) -> pd.DataFrame:
        return self.scores.filter(["image", "question", "score", "comparisons", "expected_score"])

    @cached_property
    def _responses(self) -> Responses:
        with self._store() as store:
            return responses_in(store)

    def _store(self) -> Store:
        if not holds_a_run(self._database):
            raise StreetpanelError(f"{self.folder} no longer holds the run. Put its {RUN_DB} back.")
        return Store(self._database)


def run_folder(
    out: str | Path, force: bool, inputs: Iterable[object] = (), command: str = "run"
) -> OwnFolder:
    """`force` is about these files alone: no run ever takes the place of another."""
    own = _written_from_its_database(user_path(out))
    return OwnFolder(out, command, _FILES, force=force, inputs=inputs, unrecorded=own)


def _written_from_its_database(folder: Path) -> Iterator[str]:
    """For a run with no record of its files. A synthetic one's answers are all marked as such."""
    if not holds_a_run(folder / RUN_DB):
        return
    with Store(folder / RUN_DB) as store:
        is_synthetic = Outline.of(store).synthetic
    for name in _FILES:
        if is_synthetic and name.removesuffix(".csv") in (*ANSWER_FILES, "scores"):
            with suppress(OSError), (folder / name).open("rb") as stream:
                if b"synthetic" not in stream.readline():
                    continue
        yield name


def write_tables(store: Store, responses: Responses, draft: Path) -> RunTables:
    """Ratings and choices get a file only where the study asks for them."""
    outline, people = Outline.of(store), responses.participants
    tables = RunTables(
        participants=people,
        scores=_scores(store, responses),
        failures=failures_table(store),
        **{str(name): as_written(responses, name) for name in ANSWER_FILES},
    )
    asked = [name for name in ANSWER_FILES if outline.names(name)]
    files = {name: getattr(tables, name) for name in ("votes", "participants", "scores", *asked)}
    if outline.synthetic:
        files["failures"] = tables.failures
    else:
        # Apart from the participants, so that those can be shared without a provider's ids.
        reasons = people.filter(["participant", "excluded_for"])
        files["completions"] = completions_table(store).merge(reasons, how="left")
    # A file from earlier rules is emptied, or its answers would be there twice.
    if "excluded" in people or any(
        store.path.with_name(f"excluded_{n}.csv").exists() for n in asked
    ):
        left_out = answer_tables(store, excluded=True, compact=True)
        for name in asked:
            files[f"excluded_{name}"] = as_written(responses, name, left_out[name])
    for file, table in files.items():
        write_table(table, draft / f"{file}.csv")
    return tables


def _scores(store: Store, responses: Responses) -> pd.DataFrame:
    """Every photo has a row for each question, and no score in it if it got no answer."""
    outline, images = Outline.of(store), responses.images
    methods = dict.fromkeys(outline.names("votes"), responses.method())
    methods |= dict.fromkeys(outline.names("ratings"), MEAN)
    rows = [(image, question) for question in methods for image in outline.photos]
    table = pd.DataFrame(rows, columns=["image", "question"], dtype="str")
    if len(responses.votes) or len(responses.ratings):
        table = table.merge(point_scores(responses), how="left")
    table = table.reindex(columns=list(_SCORES)).fillna({"comparisons": 0}).astype(_SCORES)
    table["too_few"] = table["comparisons"] < MIN_COMPARISONS
    table = table.merge(images.filter(["image", "stratum"]), how="left")
    if responses.synthetic:
        table["synthetic"] = True
    table = table.merge(images.filter(["image", "unusual", "unusual_reason"]), how="left")
    table["method"] = table.pop("method").fillna(table["question"].map(methods))
    if expected := store.note(EXPECTED):
        unknown = [None] * len(outline.photos)
        by_question = [expected.get(name, unknown) for name in methods]
        table["expected_score"] = np.array(by_question, float).ravel()
    if views := store.note(VIEWS):
        asked = [question.name for question in outline.questions if question.table != "choices"]
        index = pd.MultiIndex.from_product([asked, outline.photos])
        own = pd.DataFrame(views["data"], index, views["columns"])
        kinds = {name: float if name.startswith(VIEW_COLUMN) else "str" for name in own}
        table = table.join(own.astype(kinds), on=["question", "image"])
    return with_teacher_r(table, store.note(TEACHER_R) or {})
