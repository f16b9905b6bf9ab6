"""`run --dry-run`: what the models would get."""

from pathlib import Path
from typing import Any

import pandas as pd

from streetpanel.places.photos import Photo
from streetpanel.progress import say
from streetpanel.workflows.preparation import prepare


def dry_run(source: str | Path, *, n: int | None = None, **settings: Any) -> pd.DataFrame:
    """`model, question, message, reply_start, options` for the first trial of each question.

    It takes the arguments of `run`, loads no model and writes no run.
    """
    survey = prepare(source, n, settings)
    trials = survey.design.trials(0, pd.DataFrame)
    messages = survey.agent.preview([t for t in trials if t.participant == t.position == 0])
    say(
        f"{survey.design.trial_count:,} votes by {len(survey.personas):,} personas on "
        f"{len(survey.photos):,} images, with prompts {survey.prompts.version}. "
        "The first trial of each question follows."
    )
    return pd.DataFrame(
        [
            (model, question, "".join(map(_shown, query.parts)), query.reply_start, query.options)
            for model, question, query in messages
        ],
        columns=["model", "question", "message", "reply_start", "options"],
    )


def _shown(part: str | Photo) -> str:
    if isinstance(part, str):
        return part
    width, height = part.picture().size
    return f"[image {part.id}, {width}x{height}]"
