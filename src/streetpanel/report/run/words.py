"""What is said of a run, on its page and on the terminal."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from streetpanel.agents.hosted.costs import calls_in_words, dollars
from streetpanel.cache import fingerprint
from streetpanel.places.photos import Panorama, UncutPanorama
from streetpanel.report.teaching import taught_questions
from streetpanel.scoring.methods import BRADLEY_TERRY
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q
from streetpanel.survey_engine.outline import PEOPLE
from streetpanel.survey_engine.store import CHECK
from streetpanel.survey_engine.tables import checks_table, served_models

if TYPE_CHECKING:
    from streetpanel.agents.factory import AgentFactory
    from streetpanel.survey_engine.store import Spending, Store


def title_of(survey: AgentFactory) -> str:
    who, experiment = f"{len(survey.personas):,} personas", survey.design.experiment
    if experiment and not survey.photos:
        return f"{who} choose among {len(experiment.profiles):,} streets"
    verb = "compare" if survey.study.questions_for("votes") else "rate"
    return f"{who} {verb} {len(survey.photos):,} images"


def size_in_words(about: Mapping[str, Any]) -> str:
    """From a `Run`'s `about`."""
    what, who = "votes" if about["only_votes"] else "answers", "people"
    if about["model"] != PEOPLE:
        what, who = f"synthetic {what}", "personas"
    return (
        f"{about['answers']:,} of {about['trials']:,} {what}, by {about['participants']:,} {who} "
        f"on {about['images']:,} images."
    )


def notices_for(participants: pd.DataFrame, scores: pd.DataFrame) -> Iterator[str]:
    """What a reader of the files must know: who was excluded, and how scores differ from usual."""
    if "excluded" in participants:
        reasons = participants["excluded_for"].value_counts()
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        yield (
            f"Excluded: {reasons.sum():,} of the participants ({counts}). Their answers are in no "
            "score, and are kept in the files named excluded_."
            if counts
            else "Nobody was excluded for speed or for failed checks."
        )
    if (scores["method"] == BRADLEY_TERRY).any():
        yield "Adaptive pairing biases Q and win rates, so scores are Bradley-Terry's, in logits."
    if (scores["method"] == "win-rate").any():
        yield (
            f"Q can't rank fewer than {MIN_IMAGES_FOR_Q} images once two have beaten each other. "
            "Where the method in scores.csv is win-rate, a score is the share of comparisons won, "
            "from 0 to 10, with a tie as half a win."
        )
    # For a model's run, the check of the data says this.
    if "stratum" in scores and "synthetic" not in scores:
        yield (
            f"Images were compared within {scores['stratum'].nunique():,} strata. Compare scores "
            "only within one."
        )


def failures_in_words(failures: pd.DataFrame) -> str:
    counts = ", ".join(f"{n:,} {kind}" for kind, n in failures["kind"].value_counts().items())
    return (
        f"Failures: {counts}. The first: {failures['detail'][0]!r:.200}. "
        "--retry-failed asks them again."
    )


def spending_in_words(spent: Spending) -> str:
    tokens = f"{spent.input_tokens:,} tokens in and {spent.output_tokens:,} out"
    words = f"{calls_in_words(spent.replies)}, {tokens}"
    if spent.cost is not None:
        words += f", {dollars(spent.cost)}"
    if spent.unconfirmed_tokens:
        most = (
            dollars(spent.unconfirmed_cost)
            if spent.unconfirmed_cost
            else f"{spent.unconfirmed_tokens:,} tokens"
        )
        words += f"; up to {most} more for calls whose usage was not reported"
    return words


def methods_table(survey: AgentFactory, store: Store, votes: pd.DataFrame) -> dict[str, str]:
    """Label to text: what a paper would report."""
    study = survey.study
    settings: dict[str, Any] = dict(survey.agent.settings())
    served = [
        f"{name or 'unnamed'}, {first[:10]} to {last[:10]}"
        for name, first, last in served_models(store)
    ]
    versions = "; ".join(settings.get("model weights", served))
    read_as = f", as each {' and '.join(study.read_as)}" if study.read_as else ""
    methods = {
        "Model": f"{study.model} ({versions})" if versions else study.model,
        "Way of asking": {
            "single": f"single: each image read once{read_as}, then a choice model",
            "pair": "pair: role-play on two images"
            + (", side by side in one" if study.composite else ""),
        }[study.ask],
        "Answers": ", ".join(
            f"{method}: {n:,}" for method, n in votes["method"].value_counts().items()
        ),
        "Persona": study.persona,
        "Language": study.language,
        "Pairing": f"{study.pairing}, {survey.design.pairs} pairs a question",
        "Seed": str(study.seed),
        "Prompt version": survey.prompts.version,
        "streetpanel": version("streetpanel"),
    }
    if not study.questions_for("votes"):
        del methods["Answers"], methods["Pairing"]
    kinds = Counter(map(type, survey.shown))
    if kinds[Panorama]:
        how = (
            "A place has its views' mean utility"
            if study.ask == "single"
            else "The model got them as one sheet"
        )
        methods["Panoramas"] = f"{kinds[Panorama]:,}, cut into level views 90° wide. {how}"
    if kinds[UncutPanorama]:
        methods["Uncut panoramas"] = f"{kinds[UncutPanorama]:,}, as the run began with them"
    if study.strata:
        methods["Strata"] = study.strata
    if study.checks:
        passed = checks_table(store)["passed"]
        methods["Attention checks"] = (
            f"{len(study.checks)} each, of which {study.failed_checks_allowed} may be failed; "
            f"{passed.sum():,} of {len(passed):,} passed"
        )
    for key, value in study.population:
        if key == "census" and value:
            names = (each.name if isinstance(each, Path) else "a data frame" for each in value)
            methods["Population: census"] = ", ".join(names)
        elif value:
            methods[f"Population: {key}"] = (
                value.name if isinstance(value, Path) else json.dumps(value, ensure_ascii=False)
            )
    if "calibration" in settings:
        name = study.calibration.name if study.calibration else "shipped"
        name = "kept from the first start" if survey.started_with else name
        name = "with what the teacher taught" if study.teacher else name
        methods["Calibration"] = f"{name} ({fingerprint(settings['calibration'])[:8]})"
    if taught := study.teacher and next(iter(taught_questions(survey.panel).values()), None):
        versions = taught.weights or "; ".join(served)
        methods["Teacher"] = f"{taught.teacher} ({versions})" if versions else taught.teacher
    if study.makes_calls:
        methods["Image size"] = f"{study.image_size} px"
        methods["Temperature"] = (
            "the server's default" if study.temperature is None else f"{study.temperature:g}"
        )
        effort = store.note(CHECK)["effort"] if study.teacher else survey.session.plan.effort
        methods["Reasoning effort"] = effort or "left to the model"
        methods["Spent"] = spending_in_words(store.spending())
    return methods
