"""Whatever a user names as VOTES or HUMANS, read into the tables that analysis starts from."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from streetpanel.core.responses import Provenance, Responses
from streetpanel.datasets.columns.names import ROLES
from streetpanel.datasets.columns.sheet import Sheet
from streetpanel.datasets.conditions import Condition, Conditions, conditions_in, subset
from streetpanel.datasets.images import read_images, with_images
from streetpanel.datasets.layouts.key import read_key
from streetpanel.datasets.participants import (
    OUR_NAMES,
    completed,
    read_participants,
    weighted,
    with_attributes,
)
from streetpanel.datasets.specs import VIT, Specs
from streetpanel.datasets.tables import Sources, each_of, read_cells, table_at
from streetpanel.datasets.votes.reading import Options, checked_columns, read_answers
from streetpanel.datasets.votes.responses import responses_of, together, with_design
from streetpanel.datasets.votes.single_images import is_from_specs
from streetpanel.errors import StreetpanelError
from streetpanel.files import RUN_DB
from streetpanel.messages import warn
from streetpanel.text import several
from streetpanel.workflows.checking import flagged_by_photos, flagged_by_scores

if TYPE_CHECKING:
    from streetpanel.workflows.run_files import Run

_OF_A_RUN = ("votes.csv", "ratings.csv")
# What `keep` can be about once a file is read, though the file has no such column.
_DERIVED = ("failed_checks", "region", "lat", "lon", "stratum", "unusual")


def read_votes(
    source: str | Path | pd.DataFrame | Responses | Run,
    *,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    census: Sources | None = None,
    by: str | Sequence[str] | None = None,
) -> Responses:
    """A run, a SPECS folder or "specs", or a file or data frame of votes, ratings or scores.

    `columns` maps our names to the file's, as {"left": "img_a"}, and `codes` our choices to the
    file's, as {"left": "0"}. `key` says what each column showed, in a file with a column for
    each pair or image. `keep` has conditions on rows, as ["phase=main", "age=18..40"] or
    {"phase": "main"}. `participants` is a table of their attributes. `images` is a table of
    image, city and so on, or a folder of the photos. `census` is a file or data frame of a
    population's counts or shares, or a list of them: the participants get `weights` that match it.
    `by` names groupings that will be compared, whose columns are then taken as attributes.
    """
    if not isinstance(source, str | Path | pd.DataFrame | Responses):
        source = source.folder
    where = source if isinstance(source, Responses) else table_at(source)
    columns, conditions = checked_columns(columns), conditions_in(keep)
    pictured = None if images is None else read_images(table_at(images))
    given = None
    if participants is not None:
        given = read_participants(table_at(participants), columns.get("participant"))
    people = given or _participants_beside(where, columns)
    options = Options(
        columns=columns,
        codes=codes or {},
        key=None if key is None else read_key(table_at(key)),
        keep=conditions,
        by=several(by),
        known_images=() if pictured is None else pictured["image"].tolist(),
        elsewhere=[
            *(*ROLES, *OUR_NAMES.values(), *_DERIVED),
            *(people.table if people else ()),
            *(() if pictured is None else pictured),
        ],
    )
    responses, pending = _read(where, options, given is not None)

    seen_to = [condition.column for condition in pending] + [columns.get("weight", "")]
    responses = _with_people(responses, people, seen_to, is_given=given is not None)
    if pictured is not None:
        responses = replace(responses, images=with_images(responses.images, pictured))
    responses = subset(responses, pending)
    if pictured is not None and "path" in pictured:
        responses = flagged_by_photos(responses)
    if "weight" in columns:
        responses = weighted(responses, columns["weight"])
    if not each_of(census):
        return responses
    # Both load the personas, which are slow to import.
    from streetpanel.datasets.census_files import read_census
    from streetpanel.datasets.raking import raked

    return raked(responses, read_census(each_of(census)))


def _read(
    source: Path | pd.DataFrame | Responses, options: Options, has_people: bool
) -> tuple[Responses, Sequence[Condition]]:
    """The responses, and the conditions that are still to be applied."""
    if isinstance(source, Responses):
        _refuse_unused(f"{source.name} has been read already", options, has_people)
        return source, options.keep
    if isinstance(source, pd.DataFrame):
        sheet = read_answers(source, options)
        return responses_of(sheet, "the table"), sheet.pending
    if (source / RUN_DB).is_file():
        from streetpanel.workflows.stored_run import responses_of_run

        _refuse_unused(f"{source} is a run", options, has_people)
        return responses_of_run(source), options.keep
    if files := _files_of_a_run(source):
        responses, pending = _of_files(files, options)
        return replace(responses, name=source.resolve().name), pending
    if (source / "svi").is_dir() or str(source) == "specs":
        _refuse_unused(f"{source} is SPECS", options, has_people)
        return Specs.open(source).responses(), options.keep
    if source.is_dir():
        raise StreetpanelError(
            f"{source} has no {RUN_DB}, votes.csv or ratings.csv, and is not a copy of SPECS. Give "
            "a run's folder, a vote file, or the folder that holds SPECS's svi/ and labels/."
        )
    return _of_file(source, options)


def _refuse_unused(cause: str, options: Options, has_people: bool) -> None:
    """With a table of participants, `participant` names its ids."""
    usable = {"weight", "participant"} if has_people else {"weight"}
    given = {
        "--codes": options.codes,
        "--columns": options.columns.keys() - usable,
        "--key": options.key is not None,
    }
    if option := next((option for option, is_given in given.items() if is_given), None):
        raise StreetpanelError(
            f"{option} describes a file of votes, but {cause}, and has its own columns and codes. "
            "Leave it out, or give the file itself."
        )


def _files_of_a_run(folder: Path) -> list[Path]:
    """A run that only asks for ratings writes a `votes.csv` without rows."""
    files = [folder / name for name in _OF_A_RUN if (folder / name).is_file()]
    if len(files) < 2:
        return files
    return [
        file for file in files if file.stat().st_size > 4096 or len(read_cells(file, ())) > 1
    ] or files[:1]


def _of_files(files: Sequence[Path], options: Options) -> tuple[Responses, Sequence[Condition]]:
    if len(files) == 1:
        return _of_file(files[0], options)
    # A value need be in only one of the files, so the conditions wait for both.
    of_votes = {name: code for name, code in options.codes.items() if name != "scale"}
    votes, _ = _of_file(files[0], replace(options, keep=(), codes=of_votes))
    columns = {r: name for r, name in options.columns.items() if r in ("participant", "weight")}
    codes = {name: code for name, code in options.codes.items() if name in ("skip", "scale")}
    ratings, _ = _of_file(
        files[1], replace(options, keep=(), columns=columns, codes=codes, key=None)
    )
    return together(votes, ratings), options.keep


def _of_file(path: Path, options: Options) -> tuple[Responses, Sequence[Condition]]:
    sheet = read_answers(path, options)
    responses, pending = responses_of(sheet, path.name), sheet.pending
    if specs := Specs.around(path):
        if path.absolute().parent.name == "inferences":
            responses = replace(responses, synthetic=Provenance(model=VIT))
        elif is_from_specs(sheet):
            responses = specs.by_uuid(responses)
    # Arrow would hold on to the memory of the file's text, where numpy can't use it.
    del sheet
    pa.default_memory_pool().release_unused()
    if path.name in _OF_A_RUN and (scores := path.with_name("scores.csv")).is_file():
        responses = flagged_by_scores(responses, scores)
    if path.name in _OF_A_RUN and path.with_name(RUN_DB).is_file():
        from streetpanel.workflows.stored_run import design_of_run

        responses = with_design(responses, design_of_run(path.parent))
    return responses, pending


def _participants_beside(source: object, columns: Mapping[str, str]) -> Sheet | None:
    """Only a run's own names show that two files belong together."""
    if not isinstance(source, Path) or (source / RUN_DB).is_file():
        return None
    folder = source.parent if source.name in _OF_A_RUN else source
    if not ((beside := folder / "participants.csv").is_file() and _files_of_a_run(folder)):
        return None
    try:
        return read_participants(beside, columns.get("participant"))
    except StreetpanelError as error:
        warn(f"{error} For now, that file is left out.")
        return None


def _with_people(
    responses: Responses, table: Sheet | None, seen_to: Collection[str], *, is_given: bool
) -> Responses:
    """A table that the user did not name must not stop the read."""
    people = responses.participants
    if table and responses.knows_participants and len(people):
        try:
            people = with_attributes(people, table, seen_to)
        except StreetpanelError as error:
            if is_given:
                raise
            warn(f"{error} For now, that file is left out.")
    elif is_given:
        raise StreetpanelError(
            f"{responses.name} does not say who answered, so their attributes fit nobody. "
            "If a column does, name it with --columns participant=COLUMN."
        )
    return replace(responses, participants=completed(people))
