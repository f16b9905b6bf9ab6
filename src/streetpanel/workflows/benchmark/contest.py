"""A benchmark from its arguments to its result: the tables, the findings and the settings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from streetpanel.agents.hosted.costs import Budget, dollars
from streetpanel.agents.single.persona_effects import PersonaEffects
from streetpanel.core.responses import Responses
from streetpanel.core.result import REPORT, Result
from streetpanel.datasets.conditions import Conditions
from streetpanel.datasets.images import read_images
from streetpanel.datasets.specs import Specs
from streetpanel.datasets.tables import table_at
from streetpanel.errors import RunStopped, StreetpanelError, some_of
from streetpanel.evaluation.checks import Allows, DataCheck
from streetpanel.evaluation.checks.ids import check_ids
from streetpanel.evaluation.fidelity.votes import ROLES
from streetpanel.evaluation.leaderboard import Board, Contestant, leaderboard
from streetpanel.evaluation.subgroups.groupings import NESTED, By, Grouping, Groupings
from streetpanel.files import user_path
from streetpanel.messages import say, tell, warn
from streetpanel.places.flaws import check_photos, reasons_of
from streetpanel.report.benchmark import Findings, findings_of, render_leaderboard
from streetpanel.report.run.words import spending_in_words
from streetpanel.report.understanding import say_understanding
from streetpanel.survey_engine.resuming import alone_in
from streetpanel.survey_engine.tables import served_models
from streetpanel.workflows.benchmark.entries import Entry, Material, entries_of, material_of
from streetpanel.workflows.benchmark.runs import Runs, stored_images
from streetpanel.workflows.checking import checked, said, with_flags
from streetpanel.workflows.preparation import study_keywords
from streetpanel.workflows.sources import read_votes

_SHOWN = ["model", "rank_best", "rank_worst", "accuracy_2", "log_loss", "r", "r_within_city"]
_REPORTED = {"model", "ask", "persona", "read_as", "calibration", "ties", "seed", "both_orders"}
_IF_HOSTED = {"reasons", "composite", "language", "temperature", "image_size"}
_OF_REPLAYS = ("limit", "both_orders", "reasons", "composite")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Benchmark(Board, Result):
    """The leaderboard, the tables behind it, and what they show in words."""

    command = "benchmark"
    record = "metrics.json"

    findings: Findings

    def summary(self) -> list[str]:
        return self.findings.summary

    def main_table(self) -> pd.DataFrame:
        return self.leaderboard[_SHOWN]


def _result(
    board: Board,
    check: DataCheck,
    material: Material,
    entries: Sequence[Entry],
    contestants: Sequence[Contestant],
    runs: Runs,
    stop: BaseException | None,
) -> Benchmark:
    humans = material.humans
    board = replace(board, coverage=board.coverage | {"votes_replayable": len(material.votes)})
    held_out = [_held_out(*each) for each in zip(entries, contestants, strict=True)]
    findings = findings_of(board, check, humans.name, held_out, stop)
    settings = {entry.name: _settings(entry, runs) for entry in entries}
    tables = {name: each for name, each in vars(board).items() if isinstance(each, pd.DataFrame)}
    metrics = {
        "version": 1,
        "streetpanel": version("streetpanel"),
        **check.record(),
        "synthetic": True,
        "against": humans.name,
        "credit": humans.credit,
        "coverage": board.coverage,
        "findings": vars(findings),
        "settings": settings,
        "spent": {"tokens": runs.budget.tokens, "dollars": runs.budget.dollars},
        **{name: json.loads(table.to_json(orient="records")) for name, table in tables.items()},
    }

    def write_page(folder: Path) -> None:
        limited = check.allows < Allows.ALL
        page = render_leaderboard(board, findings, humans.name, humans.credit, settings, limited)
        (folder / REPORT).write_text(page, encoding="utf-8")

    return Benchmark(
        **vars(board), findings=findings, caveats=check.texts, about=metrics, write_files=write_page
    )


def _held_out(entry: Entry, contestant: Contestant) -> str:
    """What the model's calibration had seen of this data."""
    survey, people = entry.votes.survey, entry.votes.replay.people
    if (calibration := survey.started_with) is None:
        return f"{entry.name}: its votes rest on no calibration."
    seen = (PersonaEffects(survey.study, people, calibration).fold >= 0).sum()
    photos = contestant.scores.query("basis == 'out of fold'")["image"].nunique()
    said = f"{entry.name}: its calibration is from {calibration.source.rstrip('.')}. "
    if not calibration.people_folds:
        return f"{said}It does not record whom it saw, so its tie rates may rest on these people."
    said += (
        f"It saw {seen:,} of these {len(people):,} respondents, whose votes are predicted with "
        "parameters fitted without them, under the controls too."
    )
    if survey.study.ask == "pair":
        return f"{said} Photos that it saw are held out likewise."
    return f"{said} {photos:,} photos that it saw are scored by models fitted without them."


def _settings(entry: Entry, runs: Runs) -> dict[str, str]:
    survey = entry.votes.survey
    given: dict[str, Any] = survey.study.model_dump(mode="json", include=_REPORTED)
    given |= {"prompt version": survey.prompts.version}
    if not survey.study.is_local:
        for part in entry.parts:
            with runs.opened(part) as store:
                part.survey.session.recall(store)
                given[f"spent on {part.survey.study.ask}"] = spending_in_words(store.spending())
                given["served by"] = [name for name, _, _ in served_models(store) if name]
        plan = survey.session.plan
        given |= {"method": plan.method, "both_orders": plan.both_orders, "effort": plan.effort}
        given |= survey.study.model_dump(include=_IF_HOSTED)
    given["stored in"] = [f"replays/{part.name}" for part in entry.parts]
    return {
        name: ", ".join(value) if isinstance(value, list) else str(value)
        for name, value in given.items()
        if value not in (None, [])
    }


def benchmark(
    model: Any = "local",
    out: str | Path = "streetpanel-benchmark",
    *,
    against: str | Path | pd.DataFrame | Responses = "specs",
    limit: int | None = None,
    questions: Any = (),
    by: By = None,
    calibration: str | Path | Sequence[str | Path] | None = None,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    include_columns: str | Sequence[str] = (),
    seed: int | None = None,
    ties: bool | None = None,
    ask: str | None = None,
    persona: str | None = None,
    read_as: str | Sequence[str] | None = None,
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
) -> Benchmark:
    """Replay real respondents with one model or a list of them. The same call resumes.

    A benchmark that a cap or a provider stops writes what it has to `out`, and raises RunStopped.

    - A `model` is a name or an object, as for `run`, or a dictionary of its own settings, such as
      {"model": "local", "ask": "pair", "name": "role-play"}. Each `calibration` goes to the model
      that it was fitted for.
    - `against` holds people's votes or scores, which `columns`, `codes`, `key`, `keep`,
      `participants` and `images` describe as for `read_votes`. `include_columns` may go into the
      personas although they could identify someone.
    - `questions` are the only ones to ask, by name or as "NAME=TEXT". `limit` takes a sample of
      the votes, which a larger limit extends. `by` names subgroups.
    - `seed` to `retry_failed` are as for `run`, and hold for all models. `budget` and `token_cap`
      are one cap over all of them. `force` replaces files that `benchmark` did not write.
    """
    settings = study_keywords(locals(), but=["model", "images", "questions", "calibration"])
    if limit is not None and limit < 1:
        raise StreetpanelError(f"--limit is {limit}. Ask for 1 vote or more.")
    if not isinstance(seed := seed or 0, int):
        raise StreetpanelError(f"The seed is {seed!r}. Give a whole number.")
    if not (models := _listed(model)):
        raise StreetpanelError("Name a model, such as local.")
    folder = Benchmark.claim(out, force, [against, key, participants, images])
    if isinstance(against, str | Path) and str(against) == "specs" and images is None:
        Specs.open().photos()  # from the hub, unless they are at hand
    humans = read_votes(
        against,
        columns=columns,
        codes=codes,
        key=key,
        keep=keep,
        participants=participants,
        by=by,
        images=images,
    )
    groupings = _groupings(humans, by)
    material = material_of(humans, _listed(questions), seed, _listed(include_columns))
    replays = folder.path / "replays"
    material = replace(material, begun_with=stored_images(replays), replays=replays)
    calibrations, cap = [user_path(each) for each in _listed(calibration)], Budget()
    entries = entries_of(models, material, calibrations, settings, cap)
    if taken := {entry.name for entry in entries} & {*humans.scorers, *ROLES}:
        raise StreetpanelError(f"The leaderboard has a row '{min(taken)}'. Choose another name.")
    for entry in entries:
        say_understanding(entry.images.survey)
    votes, asked = material.votes[:limit], [question.name for question in material.questions]
    photos = entries[0].images.survey.photos
    flagged = with_flags(humans, reasons_of(photos, check_photos(photos)))
    found = said(_check_ids(humans, images)) + checked(flagged, asked)  # before anything is paid

    # Two processes, each on another model, could together pass the cap.
    with alone_in(folder.path):
        parts = [part for entry in entries for part in entry.parts]
        runs = Runs(replays, parts, len(votes), cap)
        runs.prepare()
        stop: BaseException | None = None
        try:
            runs.ask_all()
        except (StreetpanelError, KeyboardInterrupt) as error:
            stop = error
        contestants = [runs.contestant(entry) for entry in entries]
        if stop and not any(len(each.scores) or each.reached.any() for each in contestants):
            raise stop
        board, suspect = leaderboard(
            humans, votes, asked, material.paths, contestants, found, groupings, seed
        )
        result = _result(board, found + suspect, material, entries, contestants, runs, stop)
        result = result.save(folder)
    if cap.tokens:
        cost = f", {dollars(cap.dollars)}" if cap.dollars else ""
        say(f"Spent over all starts: {cap.tokens:,} tokens{cost}.")
    said(suspect)
    for sentence in result.summary():
        (warn if sentence in result.findings.notices else tell)(sentence)
    for sentence in _unused_options(board, groupings if by else [], settings | {"limit": limit}):
        warn(sentence)
    say(f"Open {result.report}")
    if isinstance(stop, RunStopped):
        raise RunStopped(f"{stop} The same command then resumes.") from None
    if stop:
        raise stop
    return result


def _check_ids(humans: Responses, images: str | Path | pd.DataFrame | None) -> DataCheck:
    if images is None:
        return DataCheck()
    photos = pd.Index(read_images(table_at(images))["image"])
    return check_ids(photos, pd.Index(humans.images["image"]), "--images", humans.name)


def _unused_options(
    board: Board, by: Sequence[Grouping], given: Mapping[str, Any]
) -> Iterator[str]:
    measured = set(board.subgroups.dropna(subset="value")["by"])
    if idle := [name for name in map(NESTED.join, by) if name not in measured]:
        cause = "no group has enough votes or published scores on these photos"
        yield f"--by {some_of(idle)} is unused: {cause}. For groups' ratings, use `evaluate`."
    if not board.coverage["votes_asked"]:
        for name in _OF_REPLAYS:
            if given.get(name) is not None:
                yield f"--{name.replace('_', '-')} is unused, since no vote can be replayed."


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _groupings(humans: Responses, by: By) -> list[Grouping]:
    groupings = Groupings.of(humans)
    for grouping in (chosen := groupings.chosen(by, nested=False)):
        groupings.groups(grouping)  # too many are refused now, and not after the calls
    return chosen
