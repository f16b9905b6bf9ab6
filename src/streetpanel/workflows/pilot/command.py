"""`pilot`: whether a study will work and what it will cost, before anyone is recruited."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from streetpanel.agents.hosted.costs import Budget
from streetpanel.core.outputs import OwnFolder
from streetpanel.core.responses import Responses
from streetpanel.core.result import CONTENTS, REPORT, Result
from streetpanel.errors import StreetpanelError, all_of
from streetpanel.evaluation.pilot.assessment import goals_of
from streetpanel.evaluation.pilot.forecast import (
    STAGES,
    Forecast,
    Grounds,
    forecast,
    no_forecast,
)
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.messages import progress, say, warn
from streetpanel.report.pilot import assumptions, pilot_page
from streetpanel.report.pilot_advice import recommendation
from streetpanel.survey_engine.study import Checks, Questions, Table
from streetpanel.text import several
from streetpanel.workflows.pilot.compare import Other, others_in, variant
from streetpanel.workflows.pilot.grounds import FOR_PHOTOS, FOR_VOTES, grounds_of, kind_of, part
from streetpanel.workflows.pilot.plan import BESIDE, PlanFolder, as_toml, plan_of

if TYPE_CHECKING:
    from streetpanel.datasets.conditions import Conditions
    from streetpanel.workflows.run_files import Run

_FOR_PAIRS = ("pairs", "pairs_per_question", "pairing", "ties", "method")
_FOR_IMAGES = ("image_count", "by", "repeats")
_UNSET = {"yes": False, "check": True, "retry_failed": False}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pilot(Result):
    """Every figure is simulated. docs/pilot.md describes the tables, and some may have no rows."""

    command = "pilot"
    record = "pilot.json"

    recommendation: str
    goals: dict[str, float]
    designs: pd.DataFrame
    """Side by side: the planned one, those that the search found, and any others asked for."""
    questions: pd.DataFrame
    curve: pd.DataFrame
    subgroups: pd.DataFrame
    power: pd.DataFrame
    choices: pd.DataFrame
    similar_questions: pd.DataFrame
    near_duplicates: pd.DataFrame
    allocation: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of the recommended design: a row for each group of people, or each set of images."""
    photos: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Those that the recommended design shows."""
    all_photos: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Those that its means stand for, with their sets."""
    score_options: list[str] = field(default_factory=list)
    """With which `score` gives those means from the fielded study, besides --images."""
    study: dict[str, Any] | None = None
    """The keys of its study.toml, if its photos are at hand."""
    notes: list[str] = field(default_factory=list)
    """What to edit in that file, or why there is none."""

    @property
    def split_half_r(self) -> dict[str, float]:
        """By question: between the scores of two random halves of the planned participants."""
        return {row["question"]: row["split_half_r"] for row in self.questions.to_dict("records")}

    def summary(self) -> list[str]:
        return [f"Simulated. {self.recommendation}" if len(self.designs) else self.recommendation]

    def main_table(self) -> pd.DataFrame:
        design = ("design", "participants", "images_each", "pairs", "pairing")
        return self.designs.filter([*design, *self.goals, "minutes", "cost", "meets_goals"])

    @classmethod
    def claim(cls, out: str | Path, force: bool, inputs: Iterable[object] = ()) -> PlanFolder:
        super().claim(out, force, inputs := list(inputs))
        names = [CONTENTS, REPORT, *(f"{name}.csv" for name in cls._table_names())]
        return PlanFolder(out, cls.command, names, force=force, inputs=inputs, record=cls.record)

    def save(self, out: str | Path | OwnFolder, *, force: bool = False) -> Self:
        """The study's paths are made relative to this folder."""
        folder = out if isinstance(out, OwnFolder) else self.claim(out, force)
        assert isinstance(folder, PlanFolder)
        file = folder.path / folder.plan
        commands = [f"To field it: streetpanel serve {shlex.quote(str(file))} --out field"]
        if self.score_options:
            images = ["--images", str(folder.path / "all_photos.csv")] * bool(len(self.all_photos))
            options = shlex.join([*self.score_options, *images])
            commands.append(f"To score it: streetpanel score field {options}")

        def write_files(draft: Path) -> None:
            if self.write_files:
                self.write_files(draft)
            if self.study:
                heading = [f"Planned by `streetpanel pilot`. {self.recommendation}"]
                heading += several(self.about.get("assumptions", {}).get("Census"))
                heading += [f"EDIT: {note}" for note in self.notes]
                text = as_toml(self.study, heading, folder.path, commands)
                (draft / file.name).write_text(text, encoding="utf-8", errors="backslashreplace")

        saved = Result.save(replace(self, write_files=write_files), folder)
        for note in self.notes:
            (warn if self.study else say)(note)
        if self.study and file.name == BESIDE:
            warn(f"The plan is in {file}, so that no study.toml of yours is replaced or added.")
        for command in commands if self.study else ():
            say(command)
        return saved


def pilot(
    source: int | str | Path | pd.DataFrame | Responses | Run,
    out: str | Path | None = None,
    *,
    n: int | None = None,
    image_count: int | None = None,
    goal: str | Sequence[str] | Mapping[str, float] | None = None,
    max_minutes: float | None = None,
    max_participants: int | None = None,
    compare: Other | Sequence[Other] = (),
    fee: float | None = None,
    hourly: float | None = None,
    platform_share: float | None = None,
    trial_seconds: float | None = None,
    other_minutes: float | None = None,
    careless: float | None = None,
    method: str | None = None,
    by: str | Sequence[str] | None = None,
    paired: str | None = None,
    prior: str | Path | pd.DataFrame | None = None,
    effect: float | None = None,
    repeats: int | None = None,
    questions: Questions | None = None,
    labels: str | Sequence[str] | None = None,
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
    plant: Table | None = None,
    calibration: str | Path | None = None,
    fieldwork: Table | None = None,
    model: object = None,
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
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    force: bool = False,
) -> Pilot:
    """Simulate a study: its reliability, power and cost, and the cheapest design that will do.

    `source` is a folder of images, a study file, a human pilot's answers, or a number of images.
    With `out`, the page and the tables go to that folder, and `force` replaces others' files there.

    - The plan: `n` participants, and the source scaled to `image_count` images.
    - The search: a `goal` such as "power=0.8" or {"power": 0.8}, within `max_minutes` and
      `max_participants`. Each of `compare` is another study file, or changes such as {"pairs": 10}.
    - Cost: a `fee` for each participant or `hourly` pay, plus a `platform_share` of that. A trial
      takes `trial_seconds`, and all else `other_minutes`.
    - The simulation: the `careless` share of people; the `method` that scores pairs; the groupings
      to cover, `by`; a stated choice's `effect` in logits; and the number of `repeats`.
    - Means: the goals "margin" and "difference" are for the groups of people, or the sets of
      `images`, that `by` names. `paired` and `prior` are as in `score`.
    - The study.toml for `serve`: with a human pilot, `questions` may give wordings as NAME=TEXT,
      and `labels` names the points of its rating scale.
    - `questions` to `retry_failed` are as in `run`, and override a study file. From `model` on,
      they are for reading photos. What a pilot has no use for is named.
    - `columns`, `codes`, `key`, `keep`, `participants` and `images` read a human pilot, as in
      `read_votes`.
    """
    given = {
        name: value
        for name, value in locals().items()
        if value is not None and value is not _UNSET.get(name)
    }
    for table, count in (("participants", "n"), ("images", "image_count")):
        if isinstance(given.get(table), int):
            raise StreetpanelError(f"{table} is a table of them. Give how many as {count}.")
    settings = PilotSettings.of(part(given, PilotSettings.model_fields))
    others = others_in(compare)
    sources = {name: other for name, other in others.items() if not isinstance(other, Mapping)}
    inputs = (source, *sources.values(), key, participants, images, calibration, prior)
    folder = None if out is None else Pilot.claim(out, force, inputs)

    one_budget = Budget()  # its cap holds over all the studies that are compared
    grounds = grounds_of(source, given, settings, one_budget)
    caveats = grounds.check.texts
    if (planned := grounds.scenario) is None:
        found = no_forecast(grounds)
    else:
        compared, used = {}, given
        for name, other in others.items():
            if isinstance(other, Mapping):
                compared[name], used = variant(planned, other), {**other, **used}
                continue
            theirs = grounds_of(other, given, settings, one_budget)
            if theirs.scenario is None:
                raise StreetpanelError(
                    f"No design can rest on {theirs.name}. Drop it from --compare."
                )
            compared[name] = theirs.scenario
            caveats += theirs.check.texts
        kinds = {kind_of(each) for each in (source, *sources.values())}
        for note in _unused(used, kinds, [planned, *compared.values()]):
            warn(note)
        with progress("Simulating", STAGES) as advance:
            found = forecast(planned, compared, advance)

    result = _result(grounds, found, caveats, prior)
    return result.save(folder) if folder else result


def _result(grounds: Grounds, found: Forecast, caveats: list[str], prior: object) -> Pilot:
    grounds, tables = replace(grounds, scenario=found.planned), found.tables
    plan = plan_of(grounds, found.recommended, prior)

    def write_page(folder: Path) -> None:
        page = pilot_page(grounds, tables, caveats, plan.photos, plan.notes, bool(plan.study))
        (folder / REPORT).write_text(page, encoding="utf-8")

    planned, overlaps = grounds.scenario, grounds.overlaps() | {"photos": plan.photos}
    advice = " ".join(recommendation(grounds, tables))
    goals = goals_of(planned) if planned else {}
    # Through pandas, which writes null for a figure that is undefined.
    rows = {
        name: json.loads(table.to_json(orient="records", double_precision=4))
        for name, table in (tables | overlaps).items()
    }
    about = {
        "caveats": caveats,
        "synthetic": True,
        "source": grounds.name,
        "seed": planned and planned.study.seed,
        "participants": planned and planned.participants,
        "images": planned.images if planned else grounds.images,
        "assumptions": assumptions(grounds),
        "split_half_r": {row["question"]: row["split_half_r"] for row in rows["questions"]},
        "goals": goals,
        "recommendation": advice,
        "notes": plan.notes,
        **rows,
    }
    marked = {name: table.assign(synthetic=True) for name, table in tables.items()}
    parts: dict[str, Any] = marked | overlaps
    return Pilot(
        **parts,
        recommendation=advice,
        goals=goals,
        all_photos=plan.all_photos,
        score_options=list(plan.score_options),
        study=plan.study,
        notes=plan.notes,
        caveats=caveats,
        about=about,
        write_files=write_page,
    )


def _unused(
    given: Mapping[str, Any], kinds: Collection[str], scenarios: Sequence[Scenario]
) -> Iterator[str]:
    """Notes on the options that these kinds of source, and these questions, have no use for."""
    studies = [each.study for each in scenarios]
    has_pairs = any(each.compared for each in scenarios)
    has_checks = any(study.checks for study in studies)
    needs: list[tuple[Collection[str], bool, str]] = [
        (FOR_PHOTOS, "photos" in kinds, "there are no photos to read"),
        (FOR_VOTES, "votes" in kinds, "there is no file of votes to read"),
        (["images"], kinds != {"number"}, "there are no photos"),
        (
            ["prior"],
            any(each.sets and each.sets.panel and each.samples_photos for each in scenarios),
            "the goal needs every photo judged",
        ),
        (
            ["labels"],
            "votes" in kinds and any(each.rated for each in scenarios),
            "there is no human pilot of ratings",
        ),
        (_FOR_PAIRS, has_pairs, "no question shows pairs"),
        (["plant"], any(each.scored for each in scenarios), "no question scores images"),
        (_FOR_IMAGES, any(each.scored for each in scenarios), "no question scores images"),
        (["effect"], any(s.choice_question for s in studies), 'no question is of kind = "choice"'),
        (["failed_checks_allowed"], has_checks, "there are no attention checks"),
    ]
    for keys, has_use, why in needs:
        if not has_use and (idle := part(given, keys)):
            names = ["--" + key.removesuffix("_per_question").replace("_", "-") for key in idle]
            yield f"Not used, as {why}: {all_of(names)}."
    plant = studies[0].plant
    if has_pairs and plant and plant.tie_factor != 1 and not any(study.ties for study in studies):
        yield "Not used, as the study allows no ties: --tie-factor."
