"""`calibrate`: fit a model to people's votes, ratings or scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.role_play import pair_prompts
from streetpanel.agents.single import probes
from streetpanel.agents.single.views import fit_for_views
from streetpanel.agents.understanding import not_understood
from streetpanel.calibrating.attributes import crossed, named_attributes
from streetpanel.calibrating.images import ReadPhotos, calibration_of_readings, fit_pairs
from streetpanel.calibrating.people import (
    HumanFit,
    fit_people,
    people_folds,
)
from streetpanel.calibrating.start import check_direction, with_start
from streetpanel.core.intervals import fisher_interval
from streetpanel.core.outputs import OwnFile, OwnFolder
from streetpanel.core.responses import Responses
from streetpanel.datasets.conditions import Conditions
from streetpanel.errors import StreetpanelError, all_of
from streetpanel.messages import say, tell, warn
from streetpanel.places.near_duplicates import likeness
from streetpanel.report.calibration import (
    about_attributes,
    calibration_table,
    unknown_attributes,
    untested_attributes,
)
from streetpanel.report.understanding import say_understanding
from streetpanel.survey_engine.study import Checks, Questions, Table
from streetpanel.workflows.judged import FEW_ANSWERS, Judged, judged_photos
from streetpanel.workflows.preparation import (
    study_keywords,
)
from streetpanel.workflows.rate import reading_session
from streetpanel.workflows.run import run_prepared
from streetpanel.workflows.run_files import run_folder
from streetpanel.workflows.sources import read_votes


def calibrate(
    source: str | Path,
    *,
    against: str | Path | pd.DataFrame | Responses = "specs",
    out: str | Path,
    by: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    n: int | None = None,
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
    population: Table | None = None,
    fieldwork: Table | None = None,
    model: object = None,
    ask: str | None = None,
    persona: str | None = None,
    both_orders: bool | None = None,
    prompts: str | Path | None = None,
    elicitation: str | None = None,
    reasons: bool | None = None,
    composite: bool | None = None,
    language: str | None = None,
    image_size: int | None = None,
    temperature: float | None = None,
    effort: str | None = None,
    budget: float | None = None,
    token_cap: int | None = None,
    price: str | tuple[float, float] | None = None,
    flex: bool | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    reply_tokens: int | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    yes: bool = False,
    check: bool = True,
    retry_failed: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """Write a calibration to `out`, and return its parameters and quality: `parameter, of, value`.

    `source` has the photos: a folder, a study.toml, or "specs". `against` has people's votes,
    ratings or scores of them, and is read with `columns`, `codes`, `key`, `keep`, `participants`
    and `images`, as by `read_votes`. `force` replaces a file that `calibrate` did not write.
    `by` names attributes of those people, whose effects on level, taste and use of the scale are
    fitted as far as the answers show them.

    The other parameters are those of `run`. With `ask="pair"`, `n` personas (by default 20) vote on
    random pairs, in a run beside `out`. A setting that the fit has no use for is named.
    """
    settings = study_keywords(locals(), but=["images"])
    inputs = (source, against, key, participants, images)
    file = OwnFile(out, "calibrate", force=force, is_json=True, inputs=inputs)
    humans = read_votes(
        against,
        columns=columns,
        codes=codes,
        key=key,
        keep=keep,
        participants=participants,
        images=images,
        by=by,
    )
    if humans.synthetic:
        raise StreetpanelError(f"{humans.name} is synthetic. Give --against people's answers.")
    judged = judged_photos(source, humans, n, settings)
    named = named_attributes(humans, by, judged.questions, seed or 0)
    for note in unknown_attributes(humans, named):
        warn(note)
    say_understanding(judged.survey, with_fits=False)
    people = fit_people(
        humans, judged.questions, Calibration.shipped().choices, judged.scant, named
    )
    if not people.choices.votes and not humans.ratings["question"].isin(judged.questions).any():
        warn(
            "There are no votes, so people's habits of tying are those of SPECS. Unless the scores "
            "are Q with their comparisons, so is the spread of the scores that `rate` gives."
        )
    if judged.survey.study.ask == "pair":
        folder = run_folder(file.path.with_suffix(".run"), force)
        calibration = _of_role_play(judged, humans, people, folder)
    else:
        read = read_photos(judged, people)
        check_direction(judged.survey.panel, read, people, "the answers")
        calibration = calibration_of_readings(read, humans, people, judged.scant)
        calibration = fit_for_views(calibration, judged.survey.panel)
        _require_more_than_a_guess(calibration, judged)
    if cells := crossed(humans, named):
        calibration = calibration.model_copy(update={"crossed": cells})
    if taste_of := _whose(humans, judged):
        calibration = calibration.model_copy(update={"taste_of": taste_of})
    for note in untested_attributes(humans, calibration):
        warn(note)
    for finding in about_attributes(calibration, named):
        tell(finding)
    with file.filling() as draft:
        calibration.save(draft)
    say(f"Wrote {out}. Use it with --calibration, and the same model and prompts.")
    table = calibration_table(calibration)
    table.attrs["caveats"] = judged.check.texts
    return table


def read_photos(judged: Judged, people: HumanFit) -> ReadPhotos:
    survey = judged.survey
    with reading_session(survey):
        reader, photos = survey.panel.reader, survey.photos
        encoder = reader.encoder
        features = probes.features(encoder, photos) if encoder else np.zeros((len(photos), 0))
        out_of_domain = probes.out_of_domain(encoder, photos) if encoder else {}
        readings = reader.read()[:, 0].swapaxes(0, 1)
        prompts = [reader.prompt_hashes(index) for index in range(len(judged.questions))]
    rows = people.images.get_indexer(judged.images)
    usable = np.isfinite(readings).all(axis=-1) & np.isfinite(people.targets.utility[rows])
    judged.require_enough(usable.sum(axis=0), "the model gave a reading")
    asked = zip(judged.questions, survey.study.questions, strict=True)
    read = ReadPhotos(
        rows=rows,
        likenesses=[likeness(photo) for photo in survey.photos],
        asked_as={
            name: {"name": own.name, "text": own.text, "understood": survey.understood[own.name]}
            for name, own in asked
            if survey.understood and (own.ends or name != own.specs_name)
        },
        cities=judged.cities,
        readings=readings,
        features=features,
        out_of_domain=out_of_domain,
        model_names=reader.model_names,
        models=reader.model_ids,
        prompts=prompts,
    )
    return with_start(read, survey.panel)


def _of_role_play(
    judged: Judged, humans: Responses, people: HumanFit, folder: OwnFolder
) -> Calibration:
    """The model takes the survey, in a run that resumes like any other."""
    survey, rows = judged.survey, people.images.get_indexer(judged.images)
    votes = run_prepared(survey, folder).votes
    prompts = pair_prompts(survey.study, survey.agent)
    attributes = {name: each.attribute for name, each in people.named.items()}
    return Calibration.new(
        source=people.source,
        choices=people.choices,
        scale=people.scale,
        people_folds=people_folds(humans, people, by_taste=False),
        pairs=fit_pairs(votes, survey.photos, rows, people, survey.study.model, prompts),
        **({"attributes": attributes} if attributes else {}),
    )


def _whose(humans: Responses, judged: Judged) -> dict[str, str]:
    """By question that one or two people answered, or may have. Their ids stay out of the file."""
    found = {}
    for question in judged.questions:
        table = humans.votes if (humans.votes["question"] == question).any() else humans.ratings
        if (
            not humans.knows_participants
            and 0 < (table["question"] == question).sum() <= FEW_ANSWERS
        ):
            found[question] = f"whoever answered in {Path(humans.name).name}"
        if question not in judged.check.of_one_person:
            continue
        counts = table.loc[table["question"] == question, "participant"].value_counts()
        people = counts.index[:2][counts.iloc[:2] > counts.iloc[0] / 2]
        who = "one person" if len(people) == 1 else "two people"
        found[question] = f"{who} in {Path(humans.name).name}"
        warn(f"The fit of '{question}' is the taste of {who}: {all_of(list(people))}.")
    return found


def _require_more_than_a_guess(calibration: Calibration, judged: Judged) -> None:
    """Of a question that is not understood, the answers must have taught something."""
    fits = calibration.images.questions if calibration.images else {}
    for question, fit in zip(judged.survey.study.questions, fits.values(), strict=False):
        r = fisher_interval(fit.quality.r_unseen_photos or 0, fit.quality.photos)
        if fit.understood and fit.understood.basis == "text" and r.low <= 0:
            raise StreetpanelError(
                f"On {r.n:,} held-out photos, the fit of '{question.name}' follows people at r = "
                f"{r.value:.2f} ({r.low:.2f} to {r.high:.2f}). Add photos, or give it a start. "
                f"{not_understood(question)}"
            )
