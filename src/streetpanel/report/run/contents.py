"""What a run hands to its report, and from that each question's extreme photos and spread."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.answers import with_enough
from streetpanel.core.estimate import Row
from streetpanel.core.responses import Responses
from streetpanel.errors import all_of
from streetpanel.evaluation.checks import DataCheck, check_data
from streetpanel.places.unusual import about_unusual, set_aside, unusual_in
from streetpanel.scoring.connection import linked_groups
from streetpanel.scoring.scales import MIDDLE

if TYPE_CHECKING:
    from PIL.Image import Image

    from streetpanel.evaluation.fidelity import ImageFidelity
    from streetpanel.survey_engine.design import ChoiceSets
    from streetpanel.survey_engine.questions import Question
PHOTOS_AT_EACH_END = 3
STRATA_SHOWN = 4
_SLIDER_BANDS = {"The middle": 0, "1 to 16 steps": 16, "17 to 33 steps": 33, "34 to 50 steps": 50}
_RATING_BANDS = {"0 to 20": 20, "21 to 40": 40, "41 to 60": 60, "61 to 80": 80, "81 to 100": 100}


@dataclass(frozen=True, kw_only=True)
class RolePlay:
    """Votes of a model that was given a persona and both photos, to show persona by persona."""

    model: str
    votes: pd.DataFrame
    descriptions: Mapping[str, str]
    """Participant to the persona text that the model was given."""
    note: str = ""
    """How the model was asked, where the rest of the page does not say."""
    is_apart: bool = False
    """Whether the votes are a survey of their own, and not the first of the run's."""


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """Everything on a run's page. A table with no rows still has its columns."""

    responses: Responses
    """Its `synthetic` has the methods table, and its votes have p_left, p_equal and p_right."""
    title: str
    asked: Sequence[Question]
    trials: int
    """As planned. A stopped run has fewer votes and failures than this."""
    ties_allowed: bool
    failures: pd.DataFrame
    """participant, question, left, right, kind, detail."""
    scores: pd.DataFrame
    """As in scores.csv."""
    photo: Callable[[str], Image]
    """An upright RGB photo by its id. Called once for each photo shown."""
    understood: Sequence[str] = ()
    fitted: Sequence[str] = ()
    extrapolated: Sequence[str] = ()
    notices: Sequence[str] = ()
    raw_side_bias: float | None = None
    """The model's mean probability of left among left and right, before that bias was removed."""
    agreement: ImageFidelity | None = None
    """With SPECS's people, where its photos and questions were used."""
    role_play: RolePlay | None = None
    all_answers: pd.DataFrame | None = None
    """participant, if there are also ratings, choices, checks or excluded participants' answers."""
    experiment: ChoiceSets | None = None
    streets: Sequence[str] = ()
    """The id of each of its profiles' images."""

    @cached_property
    def questions(self) -> dict[str, str]:
        """Name to wording, in survey order, of those that are answered by votes."""
        return {each.name: each.text for each in self.asked if each.table == "votes"}

    @cached_property
    def rated(self) -> dict[str, str]:
        return {each.name: each.text for each in self.asked if each.table == "ratings"}

    @property
    def answers(self) -> pd.DataFrame:
        return self.responses.votes if self.all_answers is None else self.all_answers

    @cached_property
    def unusual(self) -> pd.Series:
        return unusual_in(self.responses.images)

    @cached_property
    def photo_count(self) -> int:
        return int(self.scores["image"].nunique())

    @cached_property
    def check(self) -> DataCheck:
        return check_data(self.responses)

    @property
    def told_apart_on(self) -> str:
        """The questions that an informative finding holds for, unless it holds for all."""
        voted = [name for name in self.questions if name in self.check.questions]
        alone = [name for name in voted if not _may_be_chance(self.check, name)]
        if len(alone) == len(self.questions) + len(self.rated):
            return ""
        return all_of(alone) or f"{all_of(voted)} taken together, but on none alone"

    @property
    def caveats(self) -> list[str]:
        """What is said first, on the page and on the terminal."""
        ranking = "the highest and lowest photos"
        return [*self.check.texts, *about_unusual(self.unusual, self.photo_count, ranking)]


@dataclass(frozen=True)
class Ranking:
    question: str
    wording: str
    has_votes: bool
    may_be_chance: bool
    is_rated: bool
    stratum: str | None
    ranked: int
    too_few: int
    left_out: int
    """As unusual."""
    groups: int
    """How many groups of ranked photos there are that no chain of comparisons links."""
    highest: list[Row]
    lowest: list[Row]
    """Lowest first. Both ends are empty if no two ranked photos differ."""


def rank_photos(report: RunReport) -> list[Ranking]:
    # A photo that a question never drew has no row for it, and too few comparisons too.
    photos, rankings = report.photo_count, []
    votes, aside = report.responses.votes, set_aside(report.unusual, photos)
    for question, wording in {**report.questions, **report.rated}.items():
        own = report.scores[report.scores["question"] == question]
        groups = linked_groups(votes.loc[votes["question"] == question, ["left", "right"]])
        is_rated = question in report.rated
        for stratum, scores in [(None, own)] if is_rated else _largest_strata(own):
            usual = scores[~scores["image"].isin(aside)]
            left_out = len(scores) - len(usual)
            ranked = with_enough(usual).dropna(subset="score")
            ranked = ranked.sort_values(["score", "image"], ascending=[False, True])
            varied = len(ranked) > 1 and ranked["score"].max() - ranked["score"].min() > 1e-9
            shown = min(PHOTOS_AT_EACH_END, len(ranked) // 2) if varied else 0
            rankings.append(
                Ranking(
                    question,
                    wording,
                    not groups.empty,
                    _may_be_chance(report.check, question),
                    is_rated,
                    stratum,
                    ranked=len(ranked),
                    too_few=(photos if stratum is None else len(scores)) - len(ranked) - left_out,
                    left_out=left_out,
                    groups=ranked["image"].map(groups).nunique(),
                    highest=rows_of(ranked.head(shown)),
                    lowest=rows_of(ranked.tail(shown))[::-1],
                )
            )
    return rankings


def rows_of(table: pd.DataFrame) -> list[Row]:
    """For a template, without the cells that are missing."""
    rows = (zip(table.columns, row, strict=True) for row in table.to_numpy(object))
    return [{name: cell for name, cell in row if pd.notna(cell)} for row in rows]


def _may_be_chance(check: DataCheck, question: str) -> bool:
    own = (each for each in check.caveats if each.kind == "information")
    return any(question in (each.questions or check.questions) for each in own)


def _largest_strata(scores: pd.DataFrame) -> list[tuple[str | None, pd.DataFrame]]:
    if "stratum" not in scores:
        return [(None, scores)]
    largest = scores["stratum"].value_counts().index[:STRATA_SHOWN]
    return [(name, scores[scores["stratum"] == name]) for name in sorted(largest)]


@dataclass(frozen=True)
class Shares:
    heading: str
    count: int
    shares: dict[str, float]


def slider_shares(report: RunReport) -> list[Shares]:
    """By question, how far from the middle the sliders were set."""
    if "slider" not in report.responses.votes:
        return []
    moved = report.responses.votes.dropna(subset="slider")
    return [
        Shares(name, len(own), _in_bands((own["slider"] - MIDDLE).abs(), _SLIDER_BANDS))
        for name, own in moved.groupby("question", sort=False)
    ]


def rating_shares(report: RunReport) -> list[Shares]:
    labels_of, shares = {question.name: question.labels for question in report.asked}, []
    for name, own in report.responses.ratings.groupby("question", sort=False):
        labels = enumerate(labels_of[name], 1)
        bands = {f"{point}: {label}": point for point, label in labels} or _RATING_BANDS
        shares.append(Shares(name, len(own), _in_bands(own["rating"], bands)))
    return shares


def level_shares(report: RunReport) -> list[Shares]:
    """By attribute, how often a street with each level was chosen when it was shown."""
    if (experiment := report.experiment) is None:
        return []
    choices, shares = report.responses.choices, []
    for name, levels in experiment.question.attributes.items():
        chosen = choices.groupby(name)["chosen"].mean()
        shown = {level: float(chosen[level]) for level in levels if level in chosen.index}
        shares.append(Shares(name, len(choices), shown))
    return shares


def _in_bands(values: pd.Series, tops: dict[str, int]) -> dict[str, float]:
    bands = pd.cut(values, [-1, *tops.values()], labels=list(tops))
    return dict(bands.value_counts(normalize=True, sort=False))
