"""`run`: a synthetic panel takes a survey."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from streetpanel.datasets.tables import write_csv
from streetpanel.errors import RunStopped, StreetpanelError
from streetpanel.evaluation import assess_information
from streetpanel.evaluation.agreement import MIN_COMPARISONS
from streetpanel.files import replacing
from streetpanel.personas import personas_table
from streetpanel.progress import say
from streetpanel.report import RolePlay, render_run_report
from streetpanel.scoring.q import q_scores
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q, win_rates
from streetpanel.survey_engine.resuming import open_run
from streetpanel.survey_engine.runner import run_survey
from streetpanel.survey_engine.store import Store, stored_setup
from streetpanel.survey_engine.tables import failures_table, votes_table
from streetpanel.workflows.preparation import Survey, prepare
from streetpanel.workflows.run_report import Tables, run_report, spending_in_words
from streetpanel.workflows.scores import FEW_IMAGES, score_table

_OUTPUTS = (*(f"{name}.csv" for name in Tables._fields), "report.html")


@dataclass(frozen=True)
class Run:
    """A run's folder, and the tables in it."""

    folder: Path
    votes: pd.DataFrame = field(repr=False)
    participants: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    failures: pd.DataFrame = field(repr=False)


def run(source: str | Path, out: str | Path, *, n: int | None = None, **settings: Any) -> Run:
    """Let `n` personas vote on a folder of images or a study.toml. The same call resumes.

    `settings` are keys of study.toml, such as `model`, `ask` and `seed`, and override the file's.
    `model` may also be a LangChain chat model, or an object with a method `complete(request)`.
    For hosted models there are also `base_url`, `yes`, `check` and `retry_failed`.
    A run that a cap or the provider stops writes what it has, and raises RunStopped.
    """
    return run_prepared(prepare(source, n, settings), Path(out).expanduser())


def run_prepared(
    survey: Survey, folder: Path, notices: Sequence[str] = (), role_play: RolePlay | None = None
) -> Run:
    _refuse_to_overwrite(folder)
    with open_run(folder, survey.setup()) as store:
        try:
            with survey.agent.working(store):
                run_survey(survey.design, survey.agent, store, survey.controls.retry_failed)
        except RunStopped as stop:
            if not store.is_blank():
                _write(survey, store, [*notices, f"The run stopped early. {stop}"], role_play)
            raise RunStopped(f"{stop} The same command then resumes.") from None
        return _write(survey, store, notices, role_play)


def _write(survey: Survey, store: Store, notices: Sequence[str], role_play: RolePlay | None) -> Run:
    votes, failures = votes_table(store).assign(synthetic=True), failures_table(store)
    images = [photo.id for photo in survey.photos]
    questions = [question.name for question in survey.study.questions]
    scorer = q_scores
    if len(images) < MIN_IMAGES_FOR_Q:
        scorer, notices = win_rates, [*notices, FEW_IMAGES]
        say(FEW_IMAGES)
    scores = score_table(votes, images, questions, scorer)
    win_rate = score_table(votes, images, questions, win_rates)["score"] / 10
    scores = scores.assign(
        win_rate=win_rate, too_few=scores["comparisons"] < MIN_COMPARISONS, synthetic=True
    )
    tables = Tables(votes, personas_table(survey.personas), scores, failures)
    folder = store.path.parent
    for name, table in tables._asdict().items():
        write_csv(table, folder / f"{name}.csv")
    with replacing(folder / "report.html") as stream:
        stream.write(render_run_report(run_report(survey, store, tables, notices, role_play)))
    if not (finding := assess_information(votes)).informative:
        say(str(finding))
    if len(failures):
        counts = ", ".join(f"{n:,} {kind}" for kind, n in failures["kind"].value_counts().items())
        say(
            f"Failures: {counts}. The first: {failures['detail'][0]!r:.200}. "
            "--retry-failed asks them again."
        )
    if (spent := store.spending()).replies:
        say(f"Spent: {spending_in_words(spent)}.")
    say(
        f"{len(votes):,} of {survey.design.trial_count:,} synthetic votes, by "
        f"{len(survey.personas):,} personas on {len(images):,} images. "
        f"Open {folder / 'report.html'}"
    )
    return Run(folder, *tables)


def _refuse_to_overwrite(folder: Path) -> None:
    if folder.is_file():
        raise StreetpanelError(f"{folder} is a file. Give --out a folder.")
    present = [name for name in _OUTPUTS if (folder / name).exists()]
    if present and stored_setup(folder / "run.db") is None:
        raise StreetpanelError(
            f"{folder} has {', '.join(present)} but no run, and a run would overwrite that. "
            "Choose another --out folder."
        )
