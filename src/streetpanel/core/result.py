"""What a command that fills a folder returns: tables that can be shown, saved and loaded again."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self, get_type_hints

import pandas as pd

from streetpanel.core.outputs import OwnFolder
from streetpanel.core.writing import column_types, read_written, write_table
from streetpanel.errors import StreetpanelError
from streetpanel.files import RUN_DB, user_path

REPORT, CONTENTS = "report.html", "result.json"
_VERSION = 1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """A subclass adds fields. A data frame is saved as NAME.csv, and any other in result.json."""

    command: ClassVar[str]
    record: ClassVar[str]
    """The JSON file that holds `about` and the digests of the files."""
    other_files: ClassVar[tuple[str, ...]] = (REPORT,)
    """The files and sub-folders that `write_files` may write."""

    caveats: list[str] = field(default_factory=list)
    """What the check of the data found."""
    folder: Path | None = None
    """Where it is saved."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """The settings and main figures, as in the folder's record."""
    write_files: Callable[[Path], object] | None = None
    """Puts the page and the like into a folder. They cost nothing until the result is saved."""

    @property
    def report(self) -> Path | None:
        """The page, once it is saved."""
        return page if self.folder and (page := self.folder / REPORT).exists() else None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self._table_names()}

    def summary(self) -> list[str]:
        """The findings, in a few sentences."""
        return []

    def main_table(self) -> pd.DataFrame:
        """The few rows and columns that a notebook shows."""
        return pd.DataFrame()

    def __repr__(self) -> str:
        return "\n".join((*self.caveats, *self.summary()))

    def _repr_html_(self) -> str:
        said = "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
        table = self.main_table().dropna(axis=1, how="all").round(3)
        cells = table.astype(object).fillna("")
        return said + (cells.to_html(index=False, max_rows=30, max_cols=12) if table.size else "")

    def __getstate__(self) -> dict[str, Any]:
        """A page that is yet to be drawn can't be pickled, so it is drawn now."""
        if self.folder or not self.write_files:
            return vars(self)
        with TemporaryDirectory() as scratch:
            self.write_files(draft := Path(scratch))
            files = filter(Path.is_file, draft.rglob("*"))
            contents = {file.relative_to(draft): file.read_bytes() for file in files}
        return vars(self) | {"write_files": partial(_write, contents)}

    @classmethod
    def claim(cls, out: str | Path, force: bool, inputs: Iterable[object] = ()) -> OwnFolder:
        """Call it before the work, so that a refusal costs nothing, and `save` to it after."""
        if (user_path(out) / RUN_DB).exists():
            raise StreetpanelError(
                f"{out} holds a run, whose own files would be lost. Give --out another folder, "
                f"such as {Path(out) / cls.command}."
            )
        names = (CONTENTS, *cls.other_files, *(f"{name}.csv" for name in cls._table_names()))
        return OwnFolder(out, cls.command, names, force=force, inputs=inputs, record=cls.record)

    def save(self, out: str | Path | OwnFolder, *, force: bool = False) -> Self:
        """Write the folder that the command writes, and return this result with its `folder`."""
        folder = out if isinstance(out, OwnFolder) else self.claim(out, force)
        contents = {
            "command": self.command,
            "version": _VERSION,
            "fields": {
                name: adapter.dump_python(getattr(self, name), mode="json")
                for name, adapter in self._adapters().items()
            },
            "columns": {name: column_types(table) for name, table in self.tables.items()},
        }
        with folder.filling(self.about) as draft:
            if self.write_files:
                self.write_files(draft)
            for name, table in self.tables.items():
                if len(table):
                    write_table(table, draft / f"{name}.csv")
            (draft / CONTENTS).write_text(json.dumps(contents, indent=1), encoding="utf-8")
        return replace(self, folder=folder.path, write_files=self._copier(folder.path))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        path = user_path(folder)
        contents = contents_of(path)
        if contents["command"] != cls.command:
            raise StreetpanelError(
                f"{path} holds the result of `{contents['command']}`. Open it with `load`."
            )
        about = OwnFolder.unchanged(path, cls.record)
        values = {
            name: adapter.validate_python(contents["fields"][name])
            for name, adapter in cls._adapters().items()
            if name in contents["fields"]  # one that was added since has a default
        }
        for name, types in contents["columns"].items():
            values[name] = read_written(path / f"{name}.csv", types)
        return cls(folder=path, about=about, write_files=cls._copier(path), **values)

    @classmethod
    def _table_names(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.type in (pd.DataFrame, "pd.DataFrame")]

    @classmethod
    def _adapters(cls) -> dict[str, Any]:
        from pydantic import TypeAdapter  # slow to import

        hints, apart = get_type_hints(cls), ("folder", "about", "write_files", *cls._table_names())
        names = [each.name for each in fields(cls) if each.name not in apart]
        return {name: TypeAdapter(hints[name]) for name in names}

    @classmethod
    def _copier(cls, folder: Path) -> Callable[[Path], None]:
        return partial(_copy, [folder.absolute() / name for name in cls.other_files])


def contents_of(folder: Path) -> dict[str, Any]:
    try:
        contents = dict(json.loads((folder / CONTENTS).read_bytes()))
        version, _ = contents["version"], contents["command"]
    except (OSError, ValueError, KeyError, TypeError):
        raise StreetpanelError(
            f"{folder} has no {RUN_DB} and no readable {CONTENTS}. Give the --out folder of a "
            "command that has finished, or run that command again."
        ) from None
    if version > _VERSION:
        raise StreetpanelError(f"{folder} is from a newer version of streetpanel. Upgrade.")
    return contents


def _write(contents: Mapping[Path, bytes], draft: Path) -> None:
    for name, content in contents.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)


def _copy(paths: Iterable[Path], draft: Path) -> None:
    for path in filter(Path.exists, paths):
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, draft / path.name)
