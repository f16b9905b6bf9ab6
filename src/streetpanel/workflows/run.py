"""`run`: a synthetic panel takes a survey."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from streetpanel.agents.role_play import LEFT_SHARE
from streetpanel.datasets.tables import write_csv
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation import assess_information
from streetpanel.files import replacing
from streetpanel.personas import personas_table
from streetpanel.progress import say
from streetpanel.report import RolePlay, render_run_report
from streetpanel.scoring.q import q_scores
from streetpanel.survey_engine.resuming import open_run
from streetpanel.survey_engine.runner import run_survey
from streetpanel.workflows.preparation import Survey, prepare
from streetpanel.workflows.run_report import Outcome, run_report
from streetpanel.workflows.scores import score_table

_OUTPUTS = ("votes.csv", "participants.csv", "scores.csv", "failures.csv", "report.html")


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
    """
    return run_prepared(prepare(source, n, settings), Path(out).expanduser())


def run_prepared(
    survey: Survey, folder: Path, notices: Sequence[str] = (), role_play: RolePlay | None = None
) -> Run:
    _refuse_to_overwrite(folder)
    with open_run(folder, survey.setup()) as store:
        run_survey(survey.design, survey.agent, store)
        votes, failures = store.votes().assign(synthetic=True), store.failures()
        images = [photo.id for photo in survey.photos]
        questions = [question.name for question in survey.study.questions]
        scores = score_table(votes, images, questions, q_scores).assign(synthetic=True)
        participants = personas_table(survey.personas)
        for name, table in zip(_OUTPUTS, (votes, participants, scores, failures), strict=False):
            write_csv(table, folder / name)
        outcome = Outcome(votes, participants, scores, failures, store.mean_detail(LEFT_SHARE))
        page = render_run_report(run_report(survey, outcome, notices, role_play))
        with replacing(folder / "report.html") as stream:
            stream.write(page)
    if not (finding := assess_information(votes)).informative:
        say(str(finding))
    say(
        f"{len(votes):,} synthetic votes by {len(participants):,} personas on {len(images):,} "
        f"images; {len(failures):,} failures. Open {folder / 'report.html'}"
    )
    return Run(folder, votes, participants, scores, failures)


def _refuse_to_overwrite(folder: Path) -> None:
    if folder.is_file():
        raise StreetpanelError(f"{folder} is a file. Give --out a folder.")
    present = [name for name in _OUTPUTS if (folder / name).exists()]
    if present and not (folder / "run.db").exists():
        raise StreetpanelError(
            f"{folder} has {', '.join(present)} but no run.db, and a run would overwrite that. "
            "Choose another --out folder."
        )
