"""Gathering what a run's report shows, with SPECS's human scores where its photos were used."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import pandas as pd

from streetpanel.agents.role_play import RolePlayAgent
from streetpanel.datasets.specs import Specs
from streetpanel.report import RolePlay, RunReport
from streetpanel.scoring.q import q_scores_as_published
from streetpanel.workflows.preparation import Survey
from streetpanel.workflows.scores import score_table

_PERSONAS_SHOWN = 6


class Outcome(NamedTuple):
    votes: pd.DataFrame
    participants: pd.DataFrame
    scores: pd.DataFrame
    failures: pd.DataFrame
    raw_side_bias: float | None


def run_report(
    survey: Survey, outcome: Outcome, notices: Sequence[str], role_play: RolePlay | None
) -> RunReport:
    study, photos = survey.study, {photo.id: photo for photo in survey.photos}
    fitted, extrapolated = survey.agent.assumptions()
    return RunReport(
        title=f"{len(survey.personas):,} personas compare {len(photos):,} images",
        settings=_methods(survey),
        questions={question.name: question.text for question in study.questions},
        trials=survey.design.trial_count,
        ties_allowed=study.ties,
        votes=outcome.votes,
        failures=outcome.failures,
        participants=outcome.participants,
        scores=outcome.scores,
        photo=lambda image: photos[image].picture(),
        fitted=fitted,
        extrapolated=extrapolated,
        notices=notices,
        raw_side_bias=outcome.raw_side_bias if study.both_orders else None,
        role_play=role_play or role_play_sample(survey, outcome.votes),
        **_beside_people(survey, outcome.votes),
    )


def role_play_sample(survey: Survey, votes: pd.DataFrame) -> RolePlay | None:
    if not isinstance(agent := survey.agent, RolePlayAgent):
        return None
    shown = enumerate(survey.personas[:_PERSONAS_SHOWN])
    words = {persona.participant: agent.describe(index) for index, persona in shown}
    own = votes[votes["participant"].isin(words)]
    return RolePlay(model=agent.model_name, votes=own, descriptions=words)


def _methods(survey: Survey) -> dict[str, str]:
    study = survey.study
    settings: dict[str, Any] = dict(survey.agent.settings())
    orders = "both orders" if study.both_orders else "one order"
    read_as = f", as each {' and '.join(study.read_as)}" if study.read_as else ""
    return {
        "Model": f"{study.model} ({', '.join(settings['model weights'])})",
        "Way of asking": {
            "single": f"single: each image read once{read_as}, then a choice model",
            "pair": f"pair: role-play on two images, in {orders}",
        }[study.ask],
        "Persona": study.persona,
        "Pairing": f"{study.pairing}, {survey.design.pairs} pairs a question",
        "Seed": str(study.seed),
        "Prompt version": survey.prompts.version,
        "streetpanel": version("streetpanel"),
    }


def _beside_people(survey: Survey, votes: pd.DataFrame) -> dict[str, Any]:
    specs = Specs.at_hand(survey.photos[0].path)
    if specs is None:
        return {}
    images = pd.DataFrame([(p.path.stem, p.id) for p in survey.photos], columns=["image", "id"])
    asked = [(question.specs_name, question.name) for question in survey.study.questions]
    questions = pd.DataFrame(asked, columns=["question", "name"], dtype="str")

    def in_our_names(table: pd.DataFrame) -> pd.DataFrame:
        shared = table.merge(images.drop_duplicates("image")).merge(questions)
        ours = {"id": "image", "name": "question"}
        return shared.drop(columns=["image", "question"]).rename(columns=ours)

    humans = in_our_names(specs.published_scores().merge(specs.images()[["image", "city"]]))
    if humans.empty:
        return {}
    reliability = specs.reliability()
    return {
        "human_scores": humans,
        "comparable_scores": score_table(
            votes, list(images["id"]), list(questions["name"]), q_scores_as_published
        ),
        "baseline_scores": in_our_names(specs.vit_scores()),
        "human_reliability": {name: reliability[key] for key, name in asked if key in reliability},
    }
