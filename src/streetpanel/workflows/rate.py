"""`rate`: a model reads images outside any run, for the scores that the panel expects of people."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from streetpanel.agents.single.expected import SHARE_COLUMN, expected_scores
from streetpanel.agents.single.views import view_scores
from streetpanel.core.outputs import OwnFile
from streetpanel.errors import RunStopped, StreetpanelError, all_of, some_of, suggest
from streetpanel.messages import say, warn
from streetpanel.personas import PanelSettings
from streetpanel.places import photos
from streetpanel.places.flaws import reasons_of
from streetpanel.places.unusual import flag_columns
from streetpanel.report.assumptions import about_selected, about_unknown_groups
from streetpanel.report.calibration import about_scale, about_worth, caveats_of_rated
from streetpanel.report.run.words import spending_in_words
from streetpanel.report.teaching import (
    about_teaching,
    assumed_of_teacher,
    teacher_r,
    with_teacher_r,
)
from streetpanel.report.understanding import about_taste, say_understanding, taste_of
from streetpanel.report.weighting import about_weights
from streetpanel.scoring.methods import MEAN
from streetpanel.scoring.q import Q_METHODS
from streetpanel.survey_engine.cluster import open_executor
from streetpanel.survey_engine.postgres import parsed
from streetpanel.survey_engine.resuming import discard, open_run
from streetpanel.survey_engine.store import Setup
from streetpanel.survey_engine.study import Checks, Paths, Questions, Study, Table
from streetpanel.text import folded
from streetpanel.workflows.as_fitted import fitted_people
from streetpanel.workflows.checking import checked_photos
from streetpanel.workflows.personas import build_panel
from streetpanel.workflows.preparation import (
    Survey,
    prepare_study,
    study_and_controls,
    study_keywords,
)
from streetpanel.workflows.teaching import taught

_COLUMNS = [
    *("image", "question", "score", "synthetic", "low", "high", "std_error", "worth"),
    *("unusual", "basis", "method", "unusual_reason"),
]
# A reply is used again for the same prompt and photo. It must also be from the same model.
_KEPT_TO = ("model", "method", "questions", "effort", "teacher")


def rate(
    source: str | Path | Study,
    out: str | Path | None = None,
    *,
    n: int | None = None,
    scale: str | None = None,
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
) -> pd.DataFrame:
    """The score that people would give each image of a folder or a study.toml. No vote is drawn.

    Returns `image, question, score, ...`: the Q, from 0 to 10, that an image would get among the
    calibration's images, with a 95% interval from `low` to `high`. Where people gave ratings, it is
    the mean rating on their scale, with each answer's share. `scale` is "q", "q-published" or
    "mean"; the default is that of the calibration's human scores. A panorama too has one row a
    question, with its views' scores in `view_front`, `view_right`, `view_back` and `view_left`.

    With `out`, the table is written there, the same call resumes, and a cap holds over all starts.
    `force` replaces a file that `rate` did not write.

    The other parameters are those of `run`. Images are always read one at a time, so those for
    trials, fieldwork and role-play are named as not used.
    """
    settings = study_keywords(locals())
    if scale is not None and scale not in (known := (*Q_METHODS, MEAN)):
        raise StreetpanelError(f"There is no scale '{scale}'. {suggest(scale, known)}")
    if store and parsed(store) and not out:
        raise StreetpanelError("With --store, give --out too: the work is found again by it.")
    with open_executor(scheduler) as executor:
        study, controls = study_and_controls(source, n, settings, "rate")
        inputs = (source, *study.files)
        file = OwnFile(out, "rate", force=force, inputs=inputs) if out else None
        return rate_prepared(
            prepare_study(study, controls, executor, fewest_photos=1), file, scale, store
        )


def rate_prepared(
    survey: Survey, file: OwnFile | None = None, scale: str | None = None, store: str | None = None
) -> pd.DataFrame:
    study, panel = survey.study, survey.panel
    kept = file.path.with_name(f"{file.path.name}.progress") if file else None
    is_large = len(survey.photos) > photos.PHOTOS_KEPT
    if is_large and not kept:
        warn("Without --out, a stop may lose what has been read.")
    if len(survey.photos) == 1 and (
        study.read_as or not all(map(panel.quality, range(len(study.questions))))
    ):
        raise StreetpanelError(
            "With this model and question, scores are relative to the other images, and there is "
            "only one. Add images."
        )
    _check_selection(survey)
    say_understanding(survey)
    if choice := study.choice_question:
        warn(f"Not used by `rate`: the choice question '{choice.name}'. `run` asks it.")
    try:
        with reading_session(survey, kept, store) as ready:
            panel = ready.panel
            table = expected_scores(panel, scale)
            views, moved = view_scores(panel, scale), about_population(ready, scale)
            reasons = reasons_of(survey.photos, panel.reader.flaws())
    except RunStopped as stop:
        raise RunStopped(f"{stop} The same command then resumes.") from None
    shares = [name for name in table if name.startswith(SHARE_COLUMN)]
    table = table.assign(**flag_columns(table["image"], reasons))[_COLUMNS + shares].join(views)
    table = with_teacher_r(table, teacher_r(panel))
    if taste := taste_of(panel):
        table["taste_of"] = table["question"].map(taste)
    if file and table["score"].count():
        file.write(table)
    if kept and not (is_large or store):  # the cache has all of it
        discard(kept)
    if not table["score"].count():
        raise nothing_read(survey)
    checked_photos("this study", reasons)
    for caveat in (*caveats_of_rated(table), *about_teaching(panel), *assumed_of_teacher(panel)):
        warn(caveat)
    for caveat in (*about_taste(panel), *moved):
        warn(caveat)
    for note in filter(None, (about_scale(table, panel.calibration), about_worth(table))):
        say(note)
    return table


def about_population(survey: Survey, scale: str | None = None) -> list[str]:
    """How far the user's own population moves the expected scores, once the images are read."""
    study, own = survey.study, survey.study.population
    if not (own.census or own.source or own.personas) or study.read_as or study.plant:
        return []
    usual = build_panel(PanelSettings(), None, study.seed, fitted_people(study))
    chosen = expected_scores(survey.panel, scale)[["image", "question", "score"]]
    default = expected_scores(survey.panel.with_people(usual), scale)
    return list(about_weights(chosen, default, "these personas, in place of the default ones,"))


def _check_selection(survey: Survey) -> None:
    """A study file serves other commands too, so its choice of people is not refused."""
    selected = about_selected(survey.panel, survey.personas)
    if selected.without_effect and survey.controls.given & {"where", "quotas"}:
        raise StreetpanelError(
            f"{selected.without_effect} Leave it out of --where and --quota or, for a language "
            "model's own guess at the difference, name it in --read-as too."
        )
    for text in filter(None, selected):
        warn(text)
    named = {name: each for name, each in survey.calibration.attributes.items() if each.effects}
    chosen_by = {*map(folded, survey.study.population.where)}
    for name, groups in survey.panel.people.unknown_groups().items():
        if name in named and folded(name) in chosen_by:
            raise StreetpanelError(
                f"The calibration has no {name} {some_of(groups)}. Choose among its own: "
                f"{all_of(list(named[name].groups))}."
            )
    for text in about_unknown_groups(survey.panel, named):
        warn(text)


@contextmanager
def reading_session(
    survey: Survey, folder: Path | None = None, server: str | None = None
) -> Iterator[Survey]:
    """In a `folder`, what is read and what is spent outlast this start. Photos may come and go.

    It yields the survey, with what any teacher has taught.
    """
    if survey.study.is_local and not survey.study.teacher and folder is None:
        yield survey
        return
    settings = survey.study.model_dump(mode="json", include={*_KEPT_TO})
    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(TemporaryDirectory()))
        store = stack.enter_context(open_run(folder, Setup(settings, [], {}), server))
        try:
            survey = taught(survey, store)
            with survey.panel.reader.working(store):
                yield survey
        finally:
            if (spent := store.spending()).replies:
                say(f"Spent: {spending_in_words(spent)}.")


def nothing_read(survey: Survey) -> StreetpanelError:
    kind, detail = survey.panel.reader.why_unread(0, 0)
    return StreetpanelError(
        f"{survey.study.model} gave no reading of any image. The first reply was {kind}: "
        f"{detail!r:.200}. Mend that, or choose another model."
    )
