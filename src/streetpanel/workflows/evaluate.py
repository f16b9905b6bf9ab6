"""`evaluate`: how far a run can be trusted, or the paper's analyses of one source."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from streetpanel.core.responses import ALL, Responses
from streetpanel.core.result import REPORT, Result
from streetpanel.datasets.conditions import Conditions
from streetpanel.errors import some_of
from streetpanel.evaluation.evidence import EvaluationTables, Evidence, fit_to_compare, gather
from streetpanel.evaluation.subgroups import By, Settings
from streetpanel.evaluation.verdict import decide
from streetpanel.files import RUN_DB, user_path
from streetpanel.messages import warn
from streetpanel.report.evaluation.methods import paragraph
from streetpanel.report.evaluation.page import render_evaluation
from streetpanel.report.evaluation.verdict import Verdict, in_words, notices
from streetpanel.workflows.checking import said
from streetpanel.workflows.sources import read_votes

if TYPE_CHECKING:
    from streetpanel.workflows.run_files import Run

_SHOWN = ["figure", "value", "low", "high", "ceiling", "baseline", "covers", "assumed"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation(EvaluationTables, Result):
    """The verdict, and the tables behind it."""

    command = "evaluate"
    record = "metrics.json"

    verdict: Verdict

    @property
    def metrics(self) -> Mapping[str, Any]:
        """What metrics.json holds."""
        return self.about

    def summary(self) -> list[str]:
        mark = ["This includes synthetic data."] if self.about["synthetic"] else []
        return [*str(self.verdict).splitlines(), *mark]

    def main_table(self) -> pd.DataFrame:
        return self.headline.loc[self.headline["question"] == ALL, _SHOWN].dropna(subset="value")


def evaluate(
    run: str | Path | pd.DataFrame | Responses | Run,
    against: str | Path | pd.DataFrame | Responses | Run | None = None,
    out: str | Path | None = None,
    *,
    by: By = None,
    shuffles: int = Settings.shuffles,
    seed: int = Settings.seed,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    force: bool = False,
) -> Evaluation:
    """Judge the votes, ratings or scores of `run` by those of `against`, or analyse them alone.

    report.html, metrics.json and the tables go into `out`, if it is given, and `force` replaces
    files there that `evaluate` did not write. `by`, `shuffles` and `seed` are as in `subgroups`.

    `columns`, `codes`, `key`, `keep`, `participants` and `images` are those of `read_votes` for
    `against`, or for `run` if it stands alone. To read `run` in a special way as well, pass
    `read_votes(run, ...)`.
    """
    settings = Settings(shuffles=shuffles, seed=seed)
    inputs = run, against, key, participants, images
    folder = None if out is None else Evaluation.claim(out, force, inputs)
    judged = None if against is None else read_votes(run, by=by)
    reference = read_votes(
        run if against is None else against,
        columns=columns,
        codes=codes,
        key=key,
        keep=keep,
        participants=participants,
        images=images,
        by=by,
    )
    if judged:
        judged, reference = _named_apart((judged, reference), (run, against))
    comparison, check = fit_to_compare(judged, reference, seed)
    evidence = gather(comparison, said(check), by, settings)
    told = [*_failures(run, judged or reference), *notices(evidence)]
    suspect = evidence.check.texts[len(check.texts) :]
    for text in (*suspect, *told, *_unused_options(evidence, by, participants is not None)):
        warn(text)
    verdict = in_words(evidence, decide(evidence))

    def write_page(draft: Path) -> None:
        (draft / REPORT).write_text(render_evaluation(evidence, verdict, told), encoding="utf-8")

    result = Evaluation(
        **vars(evidence.tables),
        verdict=verdict,
        caveats=evidence.check.texts,
        about=_metrics(evidence, verdict, told),
        write_files=write_page,
    )
    return result.save(folder) if folder else result


def _named_apart(sides: Sequence[Responses], given: Sequence[object]) -> Sequence[Responses]:
    """Two files of one name are called by as many of their folders as tell them apart."""
    paths = [user_path(each).absolute().parts for each in given if isinstance(each, str | Path)]
    if sides[0].name != sides[1].name or len(set(paths)) < 2:
        return sides
    depth = next(depth for depth in count(1) if paths[0][-depth:] != paths[1][-depth:])
    names = (Path(*parts[-depth:]).as_posix() for parts in paths)
    return [replace(side, name=name) for side, name in zip(sides, names, strict=True)]


def _failures(source: object, read: Responses) -> list[str]:
    """A stored run's failed trials leave no trace in its votes."""
    folder = getattr(source, "folder", source)
    if not (read.synthetic and isinstance(folder, str | Path)):
        return []
    if not (path := user_path(folder) / RUN_DB).is_file():
        return []
    from streetpanel.survey_engine.store import Store
    from streetpanel.survey_engine.tables import failures_table

    with Store(path) as store:
        failed = failures_table(store)
    if failed.empty:
        return []
    return [
        f"In {read.name}, {len(failed):,} of {len(failed) + len(read.votes) + len(read.ratings):,} "
        "trials failed and are left out. If a model fails on certain people or photos, the rest "
        "flatter it: see the run's own report."
    ]


def _unused_options(evidence: Evidence, by: By, participants: bool) -> Iterator[str]:
    tables, effects = evidence.tables, evidence.tables.effects
    tested = effects[effects.filter(["p", "shared_human_p"]).notna().any(axis=1)]
    used = {*tested["by"], *tables.group_accuracy.dropna(subset="value")["by"]}
    if by and (idle := [name for name in effects["by"].unique() if name not in used]):
        why = effects["reason"][effects["by"] == idle[0]].iloc[0]
        yield f"--by {some_of(idle)} is unused: {why}."
    if participants and not (used or tables.residents["value"].count()):
        yield "--participants is unused, since no groups of people could be compared."
    unshuffled = tested.filter(["test"]).eq("welch").all(axis=None)
    if unshuffled and evidence.settings.shuffles != Settings.shuffles:
        yield "--shuffles is unused, since no groups' answers could be compared."


def _metrics(evidence: Evidence, verdict: Verdict, told: list[str]) -> dict[str, Any]:
    tables, comparison = evidence.tables, evidence.comparison
    questions: dict[str, dict[str, Any]] = {
        row.question: {"trust": row.trust} for row in tables.trust.itertuples()
    }
    for row in tables.headline.to_dict("records"):
        question, figure, _ = map(row.pop, ("question", "figure", "synthetic"))
        questions[question][figure] = {key: _plain(value) for key, value in row.items()}
    finding = evidence.check.information.get(evidence.subject.name)
    outcomes = tables.effects.get("verdict")
    return {
        "version": 1,
        **evidence.check.record(),
        "streetpanel": version("streetpanel"),
        "run": evidence.subject.name,
        "against": evidence.reference.name if evidence.run else None,
        "synthetic": evidence.synthetic,
        "informative": finding.informative if finding else None,
        "verdict": asdict(verdict) | {"notices": told},
        **questions[ALL],
        "effects": None if outcomes is None else outcomes.value_counts().to_dict(),
        "images": len(comparison.images),
        "questions": {name: questions[name] for name in comparison.questions},
        "shuffles": evidence.settings.shuffles,
        "seed": evidence.settings.seed,
        "methods": paragraph(evidence),
    }


def _plain(value: object) -> object:
    """JSON has no NaN and no infinity."""
    return None if pd.isna(value) or value in (math.inf, -math.inf) else value
