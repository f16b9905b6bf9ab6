"""From a stored run to `Responses`, and from those to the tables of answers in its CSV files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import pandas as pd

from streetpanel.core.ballots import codes
from streetpanel.core.responses import Provenance, Responses, Scale
from streetpanel.datasets.images import path_column
from streetpanel.errors import StreetpanelError
from streetpanel.files import RUN_DB
from streetpanel.messages import warn
from streetpanel.places.unusual import flag_columns
from streetpanel.survey_engine.outline import IMAGE_PATHS, UNUSUAL, Outline
from streetpanel.survey_engine.questions import RatingQuestion

if TYPE_CHECKING:
    from streetpanel.survey_engine.store import Store

AnswerFile = Literal["votes", "ratings", "choices"]
ANSWER_FILES: tuple[AnswerFile, ...] = get_args(AnswerFile)
CSV_FILES = (
    *(f"{name}.csv" for name in ANSWER_FILES),
    *("participants.csv", "scores.csv", "failures.csv", "completions.csv"),
    *(f"excluded_{name}.csv" for name in ANSWER_FILES),
)


def responses_of_run(folder: Path) -> Responses:
    """Without the participants who are excluded."""
    # SQLAlchemy is slow to import, and a run's design alone does not need it.
    from streetpanel.survey_engine.store import Store

    with Store(folder / RUN_DB) as store:
        responses = responses_in(store)
    if "excluded" not in (people := responses.participants):
        return responses
    if excluded := people["excluded"].sum():
        warn(f"{folder}: left out {excluded:,} participants whom the study's rules exclude.")
    kept = people[~people["excluded"]].drop(columns=["excluded", "excluded_for"])
    return replace(responses, participants=kept)


def responses_in(store: Store, compact: bool = False) -> Responses:
    """Its `participants` are everyone, also those whose answers are excluded, and so absent.

    `compact` votes have categories in place of text, and take a third of the memory.
    """
    from streetpanel.survey_engine.tables import answer_tables, participants_table

    if not store.is_started():
        raise StreetpanelError(f"The run in {store.path.parent} has not started. Start it first.")
    outline = Outline.of(store)
    design = _design(store.path.parent, outline)
    answers = answer_tables(store, compact=compact)
    return replace(
        design,
        votes=answers["votes"],
        ratings=answers["ratings"],
        choices=answers["choices"],
        participants=participants_table(store),  # after the answers, as people may be arriving
        images=_images(store, design.images),
    )


def design_of_run(folder: Path) -> Responses | None:
    """A run's `pairing`, `scales`, `synthetic` and `images` with any `stratum`, but no answers.

    It is quick, however large the run. None if the folder has no run that can be read.
    """
    outline = Outline.peek(folder / RUN_DB)
    return _design(folder, outline) if outline else None


def _design(folder: Path, outline: Outline) -> Responses:
    images = pd.DataFrame({"image": outline.photos}, dtype="str")
    points = {q.name: q.ratings for q in outline.questions if isinstance(q, RatingQuestion)}
    return Responses(
        name=folder.resolve().name,
        scales={name: Scale(float(own[0]), float(own[-1])) for name, own in points.items()},
        images=images.assign(stratum=outline.strata) if outline.strata else images,
        pairing=outline.settings["pairing"],
        synthetic=provenance_in(outline) if outline.synthetic else None,
    )


def _images(store: Store, photos: pd.DataFrame) -> pd.DataFrame:
    """The photos, and the pictures of checks and choices."""
    images = pd.DataFrame(store.image_hashes().items(), columns=["image", "sha256"], dtype="str")
    if paths := store.note(IMAGE_PATHS):
        images["path"] = path_column(pd.Series(map(paths.get, images["image"]), dtype=object))
    images = images.merge(photos, how="left")
    if (reasons := store.note(UNUSUAL)) is not None:
        images = images.assign(**flag_columns(images["image"], reasons))
    return images


def provenance_in(outline: Outline) -> Provenance:
    """From the note that a run leaves with its tables, or else from its settings alone."""
    settings, known = outline.settings, outline.provenance
    calibration = settings.get("calibration")
    choices = calibration["choices"] if calibration else {}
    ties = (*choices.get("threshold_effects", ()), *choices.get("threshold_trends", ()))
    possible = [(name, "tie_rate") for name in ties] + [
        (name, "taste") for name in choices.get("tastes", ())
    ]
    return Provenance(
        model=settings["model"],
        settings=known.get("settings", {"Way of asking": settings["ask"]}),
        assumed_effects=frozenset(
            (name, effect) for name, effect in known.get("assumed_effects", possible)
        ),
        model_error=known.get("model_error", {}),
        utility_error=known.get("utility_error", {}),
        out_of_fold=known.get("out_of_fold", 0),
        fitted_to=calibration["source"] if calibration else None,
        basis=known.get("basis", {}),
        taste_of=known.get("taste_of", {}),
    )


def as_written(
    responses: Responses, name: AnswerFile, rows: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A table of answers, or other `rows` of its kind, with the design in its last columns.

    A file that is copied elsewhere is then scored as it is here.
    """
    table = getattr(responses, name) if rows is None else rows
    if responses.synthetic:
        table = table.assign(synthetic=True)
    if name == "ratings":
        ends = pd.DataFrame(responses.scales.values(), list(responses.scales), ["low", "high"])
        table = table.join(ends.add_prefix("scale_"), on="question")
        numbers = ["rating", "scale_low", "scale_high"]
        return (
            table
            if (table[numbers] % 1).any(axis=None)
            else table.astype(dict.fromkeys(numbers, int))
        )
    if name != "votes":
        return table
    design = {}
    if responses.pairing != "random":
        design["pairing"] = pd.Categorical([responses.pairing]).repeat(len(table))
    if len(strata := responses.image_attribute("stratum")):
        design["stratum"] = pd.Categorical(strata)[codes(table["left"], strata.index)]
    # In a compact table they stay categories, which take a byte a vote.
    return table.assign(**design).astype(dict.fromkeys(design, table["choice"].dtype.name))
