"""What a benchmark uses of the human data, and each model's surveys. No model is loaded here."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from streetpanel.agents.calibration import Calibration
from streetpanel.agents.hosted.costs import Budget
from streetpanel.agents.single.agent import held_out_like
from streetpanel.cache import fingerprint
from streetpanel.core.answers import by_question
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError, first_problem, suggest
from streetpanel.files import RUN_DB
from streetpanel.messages import warn
from streetpanel.personas import Persona
from streetpanel.personas.identifying import TYPED_IN, left_out
from streetpanel.personas.persona import extra_names, known_attributes
from streetpanel.places.photos import FOR_LOCAL_MODELS, as_begun, for_sending, load_photos
from streetpanel.prompts.templates import Prompts
from streetpanel.specs_survey import COLUMNS, DEMOGRAPHICS, TRAITS
from streetpanel.survey_engine.design import Design
from streetpanel.survey_engine.questions import PairQuestion
from streetpanel.survey_engine.replay import CONDITIONS, Replay, in_sample_order
from streetpanel.survey_engine.store import Setup, Store, holds_a_run
from streetpanel.survey_engine.study import CALL_SETTINGS, ONE_IMAGE_AT_A_TIME, Study
from streetpanel.workflows.preparation import Survey, study_and_controls

_NOT_OF_A_PERSONA = {*COLUMNS, "age_group_2", "finished"}
_FOR_HOSTED = {
    *("base_url", "api_key_env", "elicitation", "reasons", "composite"),
    *("language", "image_size", "temperature", "effort"),
    *(*CALL_SETTINGS, "yes", "check"),
}
_SET_BY_THE_DATA = {
    *("images", "questions", "participants", "population", "pairs_per_question", "pairing"),
    *("strata", "checks", "plant"),
}


@dataclass(frozen=True)
class Material:
    humans: Responses
    questions: list[PairQuestion]  # under the humans' names
    paths: dict[str, Path]
    votes: pd.DataFrame  # those with both photos, in the order of the sample
    people: list[Persona]  # who cast them
    begun_with: dict[str, str] = field(default_factory=dict)  # photos' hashes in earlier replays
    replays: Path | None = None  # their folder

    def shown(self, questions: Sequence[str]) -> np.ndarray:
        known = ([each.participant for each in self.people], questions, *[list(self.paths)] * 2)
        columns = zip(known, ("participant", "question", "left", "right"), strict=True)
        return np.column_stack([pd.Index(ids).get_indexer(self.votes[by]) for ids, by in columns])


def material_of(
    humans: Responses, given: Sequence[Any], seed: int, include_columns: Sequence[str] = ()
) -> Material:
    if humans.synthetic:
        raise StreetpanelError(f"{humans.name} is synthetic. Give --against people's votes.")
    answers = by_question(humans)
    questions = _questions(list(answers), given, humans.name)
    judged = pd.concat([answers[each.name].scores.index.to_series() for each in questions])
    images = humans.images.reindex(columns=["image", "path"]).dropna()
    images = images[images["image"].isin(judged)].sort_values("image")
    paths = {image: Path(path) for image, path in images.to_numpy() if Path(path).is_file()}
    if len(paths) < 2:
        raise StreetpanelError(
            f"There are no photos for {humans.name}. Give their folder with --images, with each "
            f"file named after its id, such as '{judged.iloc[0]:.60}'."
        )
    votes = humans.votes[["participant", "question", "left", "right", "choice"]]
    usable = votes["left"].isin(paths) & votes["right"].isin(paths)
    usable &= votes["question"].isin([each.name for each in questions])
    votes = in_sample_order(votes[usable & (votes["left"] != votes["right"])], seed)
    people = _personas(humans, votes["participant"], include_columns)
    return Material(humans, questions, paths, votes, people)


def _questions(theirs: list[str], given: Sequence[Any], source: str) -> list[PairQuestion]:
    """Models need a question's wording, which a vote file seldom has."""
    found: dict[str, PairQuestion] = {}
    for name in theirs:
        try:
            found[name] = PairQuestion.model_validate(name).model_copy(update={"name": name})
        except ValidationError:
            continue
    if given:
        chosen = {each.name: each for each in (_asked(one, theirs, found) for one in given)}
        return [chosen[name] for name in theirs if name in chosen]
    if unworded := [name for name in theirs if name not in found]:
        advice = (
            f"{source} does not give the wording of {', '.join(unworded[:5])}. Give it as "
            f'--question "{unworded[0]}=Which place looks ...?"'
        )
        if not found:
            raise StreetpanelError(advice)
        warn(f"{advice} For now, such questions are left out.")
    return list(found.values())


def _asked(given: Any, theirs: list[str], worded: dict[str, PairQuestion]) -> PairQuestion:
    if isinstance(given, str) and given in worded:
        return worded[given]
    try:
        question = PairQuestion.model_validate(given)
    except ValidationError as error:
        raise StreetpanelError(f"--question: {first_problem(error)}") from None
    if question.name in theirs:
        return question
    if same := [each for each in worded.values() if each.text == question.text]:
        return same[0]
    if len(theirs) == 1 and not worded:
        return question.model_copy(update={"name": theirs[0]})
    raise StreetpanelError(
        f"People were not asked '{question.name}'. {suggest(question.name, theirs)} "
        'To give a wording, write --question "NAME=Which place looks ...?"'
    )


def _personas(
    humans: Responses, voters: pd.Series, include_columns: Sequence[str]
) -> list[Persona]:
    everyone = humans.participants.set_index("participant")
    table = everyone.reindex(sorted(voters.unique()))
    theirs = [name for name in table if name not in _NOT_OF_A_PERSONA]
    if alike := [n for n in theirs if everyone[n].nunique() < 2 and n not in include_columns]:
        warn(f"{humans.name}: left out {', '.join(alike)}, in which people do not differ.")
    theirs = [name for name in theirs if name not in alike]
    checked = (*table.columns.intersection(TYPED_IN), *theirs)
    columns = {name: everyone[name].dropna().astype("str").tolist() for name in checked}
    private = left_out(columns, include_columns, humans.name)
    own = [name for name in theirs if name not in private]
    known = table.filter([name for name in DEMOGRAPHICS if name not in private]).astype("str")
    for name in table.columns.intersection([*TRAITS, "household_size"]):
        values = pd.to_numeric(table[name], errors="coerce").astype(float)
        fits = values.between(1, 5) if name in TRAITS else (values >= 1) & (values % 1 == 0)
        if (fits | table[name].isna()).all():
            known[name] = values
        else:
            known = known.drop(columns=name, errors="ignore")
            warn(f"Personas lack {name}, which is not on the scale of a personas file.")
    extras = table[own].astype("str").to_dict("index")
    return [
        Persona(participant=person, extra=tuple(_given(extras[person]).items()), **_given(row))
        for person, row in known.to_dict("index").items()
    ]


def _given(row: dict[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in row.items() if not pd.isna(cell) and cell != ""}


@dataclass(frozen=True)
class Part:
    """A run of its own, with its folder's name."""

    name: str
    survey: Survey
    replay: Replay

    @cached_property
    def setup(self) -> Setup:
        setup = self.survey.setup()
        return replace(setup, settings={**setup.settings, "the human votes": self.replay.identity})


@dataclass(frozen=True)
class Entry:
    """With `single`, one part gives both the votes and the images' scores."""

    name: str
    votes: Part
    images: Part

    @property
    def parts(self) -> list[Part]:
        return [self.images] if self.images is self.votes else [self.images, self.votes]


def entries_of(
    models: Sequence[Any],
    material: Material,
    calibrations: Sequence[Path],
    given: dict[str, Any],
    budget: Budget,
) -> list[Entry]:
    """A model may be a dictionary of its own settings, with `model` and, if wanted, `name`."""
    specs = [dict(each) if isinstance(each, dict) else {"model": each} for each in models]
    for key in ("budget", "token_cap", "seed"):
        if any(key in spec for spec in specs):
            raise StreetpanelError(f"{key} holds for all models. Give it once, outside them.")
    any_hosted = not all(map(_is_local, specs))
    entries, unused = [], set(calibrations)
    for spec in specs:
        dropped = _FOR_HOSTED if any_hosted and _is_local(spec) else ()
        name = spec.pop("name", None)
        settings = {key: given[key] for key in given if key not in dropped} | spec
        entry = _entry(name, settings, material, calibrations if len(specs) == 1 else (), budget)
        if len(specs) > 1 and (own := [path for path in calibrations if _suits(path, entry)]):
            entry = _entry(name, settings, material, own, budget)
        unused.discard(entry.votes.survey.study.calibration)
        entries.append(entry)
    if unused:
        raise StreetpanelError(
            f"{min(unused)} was not fitted for any of these models, asked in this way. Drop it."
        )
    _require_one_server_for_a_key(entries)
    for names in ([entry.name for entry in entries], [entry.votes.name for entry in entries]):
        if (twice := Counter(names).most_common(1)[0])[1] > 1:
            raise StreetpanelError(
                f"{twice[0]} is there twice. Drop one or, in Python, give each a name, as in "
                '{"model": ..., "name": "second"}.'
            )
    return entries


def _require_one_server_for_a_key(entries: Sequence[Entry]) -> None:
    surveys = (entry.votes.survey for entry in entries)
    servers = (survey.session.service.server for survey in surveys if survey.controls.api_key_env)
    keys = Counter(key for key, _ in {(s.key_variable, s.url or s.provider) for s in servers})
    if any(count > 1 for count in keys.values()):
        raise StreetpanelError(
            "--api-key-env would send one key to several providers. Drop it, so that each gets its "
            'own or, in Python, give it to one model: {"model": ..., "api_key_env": ...}.'
        )


def _is_local(spec: dict[str, Any]) -> bool:
    return str(spec.get("model", "local")).partition(":")[0] == "local"


def _suits(path: Path, entry: Entry) -> bool:
    calibration, survey = Calibration.load(path), entry.votes.survey
    if calibration.pairs:
        return survey.study.ask == "pair" and calibration.pairs.model == survey.study.model
    fitted = calibration.images
    return survey.study.ask == "single" and (fitted is None or fitted.models == survey.model_ids)


def _entry(
    name: str | None,
    settings: dict[str, Any],
    material: Material,
    calibrations: Sequence[Path],
    budget: Budget,
) -> Entry:
    if fixed := sorted(_SET_BY_THE_DATA & settings.keys()):
        raise StreetpanelError(f"A benchmark takes {fixed[0]} from the human data. Drop it.")
    if len(calibrations) > 1:
        raise StreetpanelError("A model takes one calibration. Drop the others.")
    choices = material.humans.votes["choice"]
    usual = {"ties": bool(choices.empty or (choices == "equal").any()), "pairs_per_question": 1}
    usual_calibration = {"calibration": calibrations[0]} if calibrations else {}
    own = usual | usual_calibration | settings | {"questions": material.questions}
    study, controls = study_and_controls(
        None, None, own | {"images": [*material.paths.values()]}, "benchmark"
    )
    rendition = FOR_LOCAL_MODELS if study.is_local else for_sending(study.image_size)
    photos, prompts = load_photos(material.paths, rendition), Prompts(study.prompts)
    if material.begun_with:
        photos = as_begun(photos, material.begun_with)
    label = name or study.model

    def part(study: Study, replayed: bool) -> Part:
        replay = _replay(material, study, replayed)
        design = Design(study, len(replay.personas), len(photos))
        calibration = _calibration(study)
        held_out = calibration and held_out_like(calibration, replay.people, replay.personas)
        survey = Survey(
            study,
            design,
            replay.personas,
            photos,
            prompts,
            controls,
            started_with=held_out,
            budget=budget,
        )
        folder = _folder_name(label, study, calibration)
        if material.replays and holds_a_run(earlier := material.replays / folder / RUN_DB):
            with Store(earlier) as store:
                survey = survey.as_begun_in(store)
        return Part(folder, survey, replay)

    voted = tuple(q for q in study.questions if (material.votes["question"] == q.name).any())
    if study.ask == "single":
        both = part(study, replayed=True)
        return Entry(label, both, both)
    single = ONE_IMAGE_AT_A_TIME | {"calibration": None, "both_orders": None}
    if study.method in ("logprobs", "sampled"):
        single["method"] = "auto"
    images = part(study.model_copy(update=single), replayed=False)
    if not voted:
        return Entry(label, images, images)
    return Entry(label, part(study.model_copy(update={"questions": voted}), True), images)


def _replay(material: Material, study: Study, replayed: bool) -> Replay:
    people = material.people or [Persona(participant="anyone")]
    extras = extra_names(people)
    differ = any(
        len(set(values)) > 1 and ("extra" if name in extras else name) in study.shown_attributes
        for name, values in known_attributes(people).items()
    )
    shown = material.shown([question.name for question in study.questions])
    # Where personas are all alike, a control would be paid for and show nothing.
    conditions = CONDITIONS if replayed and differ else CONDITIONS[:1]
    return Replay(people, shown if replayed else shown[:0], conditions, study.seed)


def _calibration(study: Study) -> Calibration | None:
    if study.calibration:
        return Calibration.load(study.calibration)
    return Calibration.shipped(study.model) if study.ask == "single" else None


def _folder_name(label: str, study: Study, calibration: Calibration | None) -> str:
    """Another way of asking is another run, beside the first.

    So is another calibration: a release that ships one must not block the paid runs of a folder.
    """
    words = re.sub(r"[^a-z0-9.]+", "-", label.lower()).strip("-.")[-60:]
    way = fingerprint(label, study.read_as, study.persona, calibration and calibration.stored())
    return f"{words}-{study.ask}-{way[:6]}"
