"""`export-qualtrics`: a study's trials as Loop & Merge tables, with a survey to import."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.cache import fingerprint
from streetpanel.core.outputs import OwnFolder
from streetpanel.core.writing import write_table
from streetpanel.datasets.qualtrics import KEY_FILE, Block, QualtricsKey, key_table, survey_files
from streetpanel.errors import StreetpanelError
from streetpanel.files import replacing
from streetpanel.messages import say, warn
from streetpanel.survey_engine.questions import SIDE_NAMES, TIE, RatingQuestion
from streetpanel.survey_engine.study import Checks, Paths, Questions, Study, Table, web_address
from streetpanel.survey_engine.study_file import load_study
from streetpanel.workflows.preparation import Survey, located, prepare_for_people, study_keywords
from streetpanel.workflows.stimuli import alternatives

# Each loop is a row to paste, and a column of Qualtrics' data.
_SHOWINGS_AN_IMAGE = 10  # what scores need
_USUAL_LOOPS_A_BLOCK, _USUAL_LOOPS = 1000, 5000
_MOST_LOOPS = 20_000  # 5,000 responses then come near the limit on a table's cells
_WRITTEN = (KEY_FILE, "key.csv", "survey.txt", "instructions.txt", "images", "loops")
_NO_HOST = "https://YOUR-HOST/"


def export_qualtrics(
    source: str | Path | Study,
    out: str | Path,
    *,
    image_url: str | None = None,
    n: int | None = None,
    images: Paths | None = None,
    questions: Questions | None = None,
    pairs_per_question: int | None = None,
    ties: bool | None = None,
    pairing: str | None = None,
    strata: str | None = None,
    image_table: str | Path | None = None,
    image_ids: Sequence[str] | None = None,
    checks: Checks | None = None,
    failed_checks_allowed: int | None = None,
    min_seconds: float | None = None,
    seed: int | None = None,
    fieldwork: Table | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Write the trials of the first `n` participants to `out`, and return a row for each.

    `source` is a folder of images or a study.toml, and `image_url` is where the images will be
    hosted. `images` to `fieldwork` are keys of study.toml, as in `run`. One that is given overrides
    the file. Of `fieldwork`, only the background questions are exported. `force` replaces an export
    of other trials, and files that this did not write.
    """
    settings = study_keywords(locals())
    study = load_study(located(source), "export-qualtrics", participants=n, **settings)
    if unused := study.fieldwork.model_dump(exclude={"background"}, exclude_defaults=True):
        warn(f"Not exported, and yours to set up in Qualtrics: fieldwork's {', '.join(unused)}.")
    if study.pairing == "adaptive":
        raise StreetpanelError(
            "Adaptive pairs depend on the answers so far, so they can't be exported. "
            'Use pairing = "balanced", or `serve`.'
        )
    try:
        address = web_address(image_url or _NO_HOST).rstrip("/") + "/"
    except ValueError as error:
        raise StreetpanelError(f"--image-url: {error}.") from None
    own = OwnFolder(out, "export-qualtrics", _WRITTEN, force=force, inputs=study.files)
    folder = own.path
    if any(folder.resolve().is_relative_to(images.resolve()) for images in study.images):
        raise StreetpanelError(
            f"{folder} is among the study's images, which its copies would join. "
            "Choose an --out folder elsewhere."
        )
    survey, people = _sized(prepare_for_people(study))
    key = QualtricsKey(
        blocks=[_block(survey, index, count) for index, count in enumerate(people)],
        files={p.id: f"{fingerprint(p.id, p.sha256)[:16]}.jpg" for p in survey.shown},
        alternatives=alternatives(survey.design),
        pairing=survey.design.study.pairing,
        background={f"B{at}": own for at, own in enumerate(study.fieldwork.background, 1)},
        strata={p.id: own for p, own in zip(survey.photos, survey.design.strata, strict=False)},
        **study.model_dump(include={"ties", "failed_checks_allowed", "min_seconds"}),
    )
    if (
        (folder / KEY_FILE).is_file()
        and not force
        and not QualtricsKey.load(folder).reads_like(key)
    ):
        raise StreetpanelError(
            f"{folder} holds the key to other trials, without which their answers can't be read. "
            "Choose a new --out folder or, if nobody has answered those, add --force."
        )
    table = key_table(key)
    with own.filling() as draft:
        _write_survey(draft, survey, key, address)
        write_table(table, draft / "key.csv")
    if image_url is None:
        warn(
            f"The loops point to {_NO_HOST}. Host the images, then run this again with --image-url."
        )
    say(
        f"Wrote {len(table):,} loops in {len(key.blocks)} blocks. See {folder / 'instructions.txt'}"
    )
    return table


def _write_survey(folder: Path, survey: Survey, key: QualtricsKey, address: str) -> None:
    panoramas = {photo.id for photo in survey.shown if len(photo.views) > 1}
    for name, text in survey_files(key, survey.study.asked, address, panoramas).items():
        with replacing(folder / name) as stream:
            stream.write(text)
    (folder / "images").mkdir()
    # In the order of their names, as their dates would otherwise give the originals' order away.
    for photo in sorted(survey.shown, key=lambda photo: key.files[photo.id]):
        (folder / "images" / key.files[photo.id]).write_bytes(photo.jpeg())


def _sized(survey: Survey) -> tuple[Survey, list[int]]:
    """With, by question, the number of participants whose trials its loops hold."""
    design, study = survey.design, survey.study
    compared = [question.table == "votes" for question in study.asked]
    loops = wanted = ceil(_SHOWINGS_AN_IMAGE * design.images / 2)
    if any(compared) and not study.participants:
        loops = min(wanted, _USUAL_LOOPS_A_BLOCK, _USUAL_LOOPS // sum(compared))
        loops = max(loops, min(wanted, design.images))  # fewer would leave some unconnected
    experiment = study.choice_question
    people = [
        {
            "votes": study.participants or ceil(loops / each),
            "ratings": ceil(design.images / each),
            # Every task once, so that nobody meets one twice.
            "choices": experiment.blocks if experiment else 0,
            "checks": 1,
        }[question.table]
        for question, each in zip(study.asked, design.counts, strict=True)
    ]
    if (total := int(np.dot(people, design.counts))) > _MOST_LOOPS:
        raise StreetpanelError(
            f"{total:,} loops are over the limit of {_MOST_LOOPS:,}, which keeps the responses "
            "importable. Lower -n, export fewer questions or images at a time, or use `serve`."
        )
    if loops < wanted:
        warn(
            f"So that the survey can be set up, a question has about {loops:,} balanced pairs. "
            f"An image is in only {2 * loops / design.images:.1f} of them on average, and its "
            "score depends on those opponents. For more, export fewer questions or give -n."
        )
        balanced = study.model_copy(update={"pairing": "balanced"})
        survey = replace(survey, design=replace(design, study=balanced, participants=max(people)))
    return survey, people


def _block(survey: Survey, index: int, people: int) -> Block:
    design, study = survey.design, survey.study
    question, each, shown = study.asked[index], design.counts[index], survey.shown
    loops = design.shown(index, np.arange(people)).reshape(people * each, -1)
    correct = None
    if question.table == "ratings":
        loops = np.arange(design.images)[:, None]
    elif question.table == "checks":
        pair = np.sort(loops[0])
        loops, correct = np.array([pair, pair[::-1]]), shown[pair[0]].id
    labels = list(question.labels)
    if question.form == "pictures":
        labels = list(SIDE_NAMES[: loops.shape[1]])
        if "equal" in question.options(study.ties):
            labels.append(TIE)
    return Block(
        tag=f"S{index + 1}",
        question=question.name,
        kind=question.kind,
        present=each,
        labels=labels,
        loops=[[shown[image].id for image in loop] for loop in loops.tolist()],
        correct=correct,
        values=question.values if isinstance(question, RatingQuestion) else None,
    )
