"""`run`: a synthetic panel takes a survey."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.role_play import LEFT_SHARE
from streetpanel.agents.single.expected import expected_scores
from streetpanel.agents.single.views import view_scores
from streetpanel.core.outputs import OwnFolder
from streetpanel.core.responses import Responses
from streetpanel.core.result import REPORT
from streetpanel.datasets.specs import Specs
from streetpanel.errors import RunStopped, StreetpanelError
from streetpanel.evaluation.fidelity import ImageFidelity, align, image_fidelity
from streetpanel.evaluation.source_scores import model_errors
from streetpanel.files import RUN_DB
from streetpanel.messages import say, tell, warn
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.places.photo_names import name_as_text
from streetpanel.report.assumptions import Assumptions, about_selected, assumptions_of
from streetpanel.report.run.contents import RolePlay, RunReport
from streetpanel.report.run.page import render_run_report
from streetpanel.report.run.panel import MAX_PERSONAS
from streetpanel.report.run.words import (
    failures_in_words,
    methods_table,
    notices_for,
    size_in_words,
    spending_in_words,
    title_of,
)
from streetpanel.report.teaching import about_teaching, teacher_r
from streetpanel.report.understanding import about_understanding, say_understanding
from streetpanel.survey_engine.cluster import open_executor
from streetpanel.survey_engine.outline import (
    CAVEATS,
    EXPECTED,
    PROVENANCE,
    TEACHER_R,
    UNUSUAL,
    VIEWS,
    Outline,
)
from streetpanel.survey_engine.postgres import parsed
from streetpanel.survey_engine.resuming import hold_run, start_or_resume
from streetpanel.survey_engine.runner import run_survey
from streetpanel.survey_engine.store import Store
from streetpanel.survey_engine.study import Checks, Paths, Questions, Study, Table
from streetpanel.survey_engine.tables import answerers_table, mean_detail
from streetpanel.workflows.on_cluster import respondent_of
from streetpanel.workflows.preparation import (
    Survey,
    prepare_study,
    study_and_controls,
    study_keywords,
)
from streetpanel.workflows.rate import about_population
from streetpanel.workflows.run_files import Run, write_tables
from streetpanel.workflows.stored_run import provenance_in, responses_in
from streetpanel.workflows.teaching import taught


def run(
    source: str | Path | Study,
    out: str | Path,
    *,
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
    population: Table | None = None,
    fieldwork: Table | None = None,
    model: object = None,
    ask: str | None = None,
    persona: str | None = None,
    read_as: str | Sequence[str] | None = None,
    both_orders: bool | None = None,
    prompts: str | Path | None = None,
    calibration: str | Path | None = None,
    plant: Table | None = None,
    teacher: object = None,
    teacher_photos: int | None = None,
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
    store: str | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Run:
    """Let `n` personas vote on a folder of images or a study.toml. The same call resumes.

    A run that a cap or the provider stops writes what it has to `out`, and raises RunStopped.

    `n` to `reply_tokens` are the keys of study.toml, where `n` is `participants` and `elicitation`
    is `method`. One that is given overrides the file, and a table is a dictionary.

    - The survey: `images`, or those with `image_ids`, and `questions`; `pairs_per_question` for
      each person; whether `ties` are offered; `pairing` (random, balanced or adaptive), within
      `strata` ("folders", or a column of `image_table`); attention `checks`; who is excluded, by
      `failed_checks_allowed` and `min_seconds`; and the `seed`. `fieldwork` is for `serve`, and is
      not used.
    - The panel: its `population`; how much of a `persona` counts (full, demographics, personality
      or none); and an effect to `plant`.
    - The `model`: a name, a LangChain chat model, or an object with a method `complete(request)`.
      `ask` is "single", which may `read_as` each kind of persona, or "pair", perhaps in
      `both_orders`. `prompts` and `calibration` replace the shipped ones.
    - A `teacher`, given like a model, reads `teacher_photos` of the photos, and the image encoder
      learns from it. `scores` then says how closely, in `teacher_r`.
    - How a hosted model is asked: `elicitation` (auto, logprobs, stated, sampled or decisions),
      with `reasons`, on one `composite` image, in a `language`, at an `image_size` in pixels, and
      with a `temperature` and a reasoning `effort`.
    - Its calls: a `budget` in US dollars and a `token_cap`, over all starts; the `price` of a
      million tokens in and out; OpenAI's `flex` tier; `concurrency`, `timeout` and `reply_tokens`.

    The rest hold for this start alone. `base_url` is a server, with its key in the variable
    `api_key_env`. `yes` accepts the cost, `check` tries a hosted model on drawn scenes first, and
    `retry_failed` asks failed trials again. `store` is a PostgreSQL URL to keep the run at, and
    `scheduler` the address of a Dask cluster. `force` replaces files that `run` did not write.
    """
    settings = study_keywords(locals())
    if store:
        parsed(store)  # fail before the images are read
    study, controls = study_and_controls(source, n, settings)
    folder = Run.claim(out, force, study.files)
    with open_executor(scheduler) as executor:
        return run_prepared(prepare_study(study, controls, executor), folder, server=store)


def run_prepared(
    survey: Survey,
    folder: OwnFolder,
    notices: Sequence[str] = (),
    role_play: RolePlay | None = None,
    server: str | None = None,
) -> Run:
    if not (folder.path / RUN_DB).exists():  # whose questions may be understood otherwise
        survey.agent.settings()  # a mistake in them leaves no folder behind
    with hold_run(folder.path, server) as store:
        survey = _with_its_first_calibration(survey.as_begun_in(store), store)
        start_or_resume(store, survey.setup())
        say_understanding(survey)
        if not store.path.exists():
            with store.as_file():  # from now on, the folder holds a run
                pass
        try:
            survey = taught(survey, store)
        except RunStopped as stop:
            raise RunStopped(f"{stop} The same command then resumes.") from None
        try:
            with survey.agent.working(store):
                run_survey(
                    survey.design, respondent_of(survey), store, survey.controls.retry_failed
                )
        except RunStopped as stop:
            if not store.is_blank():
                with store.as_file() as file:
                    stopped = [*notices, f"The run stopped early. {stop}"]
                    _write(survey, file, folder, stopped, role_play, is_stopped=True)
            raise RunStopped(f"{stop} The same command then resumes.") from None
        with store.as_file() as file:
            _record_expected(survey, file)  # only now is every image sure to have been read
            _record_views(survey, file)
            result = _write(survey, file, folder, notices, role_play)
        if not store.answer_count():
            raise RunStopped(
                f"Every trial failed, so the run has no answers. {folder.path / 'failures.csv'} "
                "has the causes. Mend that, and add --retry-failed."
            )
        return result


def _with_its_first_calibration(survey: Survey, store: Store) -> Survey:
    if survey.study.ask != "single" or survey.study.calibration or not store.is_started():
        return survey
    first = not store.is_blank() and store.settings().get("calibration")
    if not first or first == survey.agent.settings()["calibration"]:
        return survey
    warn(f"The run in {store.path.parent} keeps the calibration that it was started with.")
    return replace(survey, started_with=Calibration.model_validate(first))


def _write(
    survey: Survey,
    store: Store,
    folder: OwnFolder,
    notices: Sequence[str],
    role_play: RolePlay | None,
    is_stopped: bool = False,
) -> Run:
    # Of the photos alone: the pictures of a choice question or a check are drawn on purpose.
    has_panel = survey.photos and survey.study.ask == "single"
    flaws = survey.panel.reader.flaws() if has_panel else check_photos(survey.photos)
    store.record(notes={UNUSUAL: reasons_of(survey.photos, flaws)})
    if by_question := has_panel and teacher_r(survey.panel):
        store.record(notes={TEACHER_R: by_question})
    taught_by = list(about_teaching(survey.panel)) if has_panel else []
    selected = (
        list(filter(None, about_selected(survey.panel, survey.personas))) if has_panel else []
    )
    if has_panel and not is_stopped:
        selected += about_population(survey)
    assumptions = assumptions_of(survey)
    responses = _with_provenance(responses_in(store, compact=True), survey, store, assumptions)
    votes, shown = responses.votes, {photo.id: photo for photo in survey.shown}
    with folder.filling() as draft:
        tables = write_tables(store, responses, draft)
        own_notices = list(notices_for(tables.participants, tables.scores))
        report = RunReport(
            responses=responses,
            title=title_of(survey),
            asked=survey.study.questions,
            trials=survey.design.trial_count,
            ties_allowed=survey.study.ties,
            all_answers=answerers_table(store) if store.answer_count() > len(votes) else None,
            failures=tables.failures,
            scores=tables.scores,
            experiment=survey.design.experiment,
            streets=[image.id for image in survey.other_images],
            photo=lambda image: shown[image].picture(),
            understood=list(about_understanding(survey).values()),
            fitted=assumptions.fitted,
            extrapolated=[*assumptions.extrapolated, *selected],
            notices=[*notices, *taught_by, *own_notices],
            raw_side_bias=mean_detail(store, LEFT_SHARE),
            role_play=role_play or role_play_sample(survey, votes),
            agreement=_beside_people(survey, votes),
        )
        (draft / REPORT).write_text(render_run_report(report), encoding="utf-8")
    store.record(notes={CAVEATS: report.check.texts})
    for text in (*report.caveats, *taught_by, *selected, *own_notices):
        warn(text)
    if len(tables.failures):
        warn(failures_in_words(tables.failures))
    if (spent := store.spending()).replies:
        say(f"Spent: {spending_in_words(spent)}.")
    result = Run.of(store, tables.scores)
    tell(f"{size_in_words(result.about)} Open {folder.path / REPORT}")
    return result


def _with_provenance(
    responses: Responses, survey: Survey, store: Store, assumptions: Assumptions
) -> Responses:
    """It is stored too, since `score` and `evaluate` open the run without its model."""
    relative, in_logits = model_errors(responses.votes, assumptions.errors)
    known = {
        "settings": methods_table(survey, store, responses.votes),
        "assumed_effects": assumptions.effects,
        "out_of_fold": assumptions.out_of_fold,
        "basis": assumptions.basis,
        "taste_of": assumptions.taste_of,
        "model_error": relative,
        "utility_error": in_logits,
    }
    store.record(notes={PROVENANCE: known})
    return replace(responses, synthetic=provenance_in(Outline.of(store)))


def _record_expected(survey: Survey, store: Store) -> None:
    """`rate`'s scores, for the questions that a calibration puts on one scale for all studies."""
    study = survey.study
    voted = [question.name for question in study.questions_for("votes")]  # a rating is no Q
    if study.ask != "single" or study.read_as or not voted:
        return
    if not any(map(survey.panel.quality, range(len(study.questions)))):
        return
    table = expected_scores(survey.panel, survey.calibration.scale.method)
    table = table[table["basis"].isin(["fitted", "out of fold"]) & table["question"].isin(voted)]
    scores = table["score"].astype(object).where(table["score"].notna(), None)  # JSON has no NaN
    store.record(
        notes={EXPECTED: {name: list(own) for name, own in scores.groupby(table["question"])}}
    )


def _record_views(survey: Survey, store: Store) -> None:
    if survey.photos and survey.study.ask == "single" and len(views := view_scores(survey.panel)):
        store.record(notes={VIEWS: json.loads(views.to_json(orient="split", index=False))})


def role_play_sample(survey: Survey, votes: pd.DataFrame) -> RolePlay | None:
    if votes.empty or survey.study.ask != "pair":
        return None
    agent = survey.role_player
    shown = enumerate(survey.personas[:MAX_PERSONAS])
    words = {persona.participant: agent.describe(index) for index, persona in shown}
    own = votes[votes["participant"].isin(words)]
    return RolePlay(
        model=agent.model_name,
        votes=own.astype(dict.fromkeys(own.select_dtypes("category"), "str")),
        descriptions=words,
    )


def _beside_people(survey: Survey, votes: pd.DataFrame) -> ImageFidelity | None:
    study = survey.study
    asked = [(q.specs_name, q.name) for q in study.questions_for("votes")]
    # The published scores are Q from random pairs, which other pairings' Q does not estimate.
    is_comparable = asked and study.pairing != "adaptive" and not study.strata
    if votes.empty or not is_comparable or (specs := Specs.at_hand(survey.photos[0].path)) is None:
        return None
    ids = {name_as_text(photo.path.stem): photo.id for photo in reversed(survey.photos)}
    if not specs.images()["image"].isin(ids).any():
        return None
    questions = pd.DataFrame(asked, columns=["question", "name"], dtype="str")

    def in_our_names(table: pd.DataFrame) -> pd.DataFrame:
        table = table.merge(questions).drop(columns="question").rename(columns={"name": "question"})
        return with_our_ids(table)

    def with_our_ids(table: pd.DataFrame) -> pd.DataFrame:
        shown = table.filter(["image", "left", "right"])
        return table.assign(**{name: each.map(ids).fillna(each) for name, each in shown.items()})

    humans = specs.overall()
    humans = replace(
        humans,
        votes=in_our_names(humans.votes),
        published=in_our_names(humans.published),
        images=with_our_ids(humans.images),
        scorers={name: in_our_names(table) for name, table in humans.scorers.items()},
    )
    try:
        return image_fidelity(align(Responses(name="run", votes=votes), humans))
    except StreetpanelError:  # no question and photo has answers on both sides
        return None
