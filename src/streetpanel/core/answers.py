"""One source's answers to one question: its votes, or else its ratings, or published scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import Responses, of_everyone
from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.methods import BRADLEY_TERRY

MIN_COMPARISONS = 4
STABLE_COMPARISONS = 22
"""What Quintana et al. (2025) ask of an image at least, and for a stable score."""
MIN_PHOTOS = 10
"""For a correlation."""


@dataclass(frozen=True)
class Answers:
    source: Responses
    question: str
    votes: pd.DataFrame
    ratings: pd.DataFrame
    published: pd.DataFrame
    method: str
    """How votes are scored."""

    @property
    def basis(self) -> Literal["votes", "ratings", "published"]:
        return "votes" if len(self.votes) else "ratings" if len(self.ratings) else "published"

    @cached_property
    def ballots(self) -> Ballots | None:
        return Ballots.of(self.votes) if len(self.votes) else None

    @cached_property
    def arrays(self) -> Ballots | Ratings | None:
        """What the scores are made from, unless they came ready made."""
        return Ratings.of(self.ratings) if self.basis == "ratings" else self.ballots

    @cached_property
    def weights(self) -> Floats | None:
        """By person of `arrays`, if the source has any."""
        if self.source.weights is None or not self.arrays:
            return None
        table = self.votes if self.ballots else self.ratings.dropna(subset="rating")
        people = pd.factorize(table["participant"], sort=True)[1]
        return np.asarray(self.source.weights[people], float)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """`score, comparisons` of everyone together, indexed by image."""
        if self.arrays:
            return self.score(self.arrays)
        everyone = of_everyone(self.published)
        return everyone.set_index("image")[["score", "comparisons"]].dropna(subset="score")

    @cached_property
    def linked(self) -> pd.Series:
        """By image, its group of linked images: 1 is the largest. Ready-made scores are all 1."""
        if not self.arrays:
            return pd.Series(1, self.scores.index)
        return pd.Series(self.arrays.linked, self.arrays.images)

    @property
    def in_logits(self) -> bool:
        return bool(self.ballots) and self.method == BRADLEY_TERRY

    @property
    def scored_by_method(self) -> bool:
        if self.basis == "published":
            return self.source.published_method == self.method
        return self.basis == "votes"

    def score(self, part: Ballots | Ratings) -> pd.DataFrame:
        """As `scores`, from some of `arrays`."""
        scores = part.scores(self.method)
        columns = {"score": scores.score, "comparisons": scores.comparisons}
        return pd.DataFrame(columns, part.images.rename("image")).dropna()

    def enough(self, minimum: int = MIN_COMPARISONS) -> pd.Series:
        return with_enough(self.scores, minimum)["score"]

    def stable_minimum(self) -> int:
        """The paper's 22 comparisons, or its 4 if most images would be lost."""
        needed = max(MIN_PHOTOS, len(self.enough()) / 2)
        enough = len(self.enough(STABLE_COMPARISONS)) >= needed
        return STABLE_COMPARISONS if enough else MIN_COMPARISONS


def by_question(source: Responses, method: str | None = None) -> dict[str, Answers]:
    """The questions that have votes, ratings, or scores for everyone together."""
    tables = source.votes, source.ratings, source.published
    parts = [dict(iter(table.groupby("question", sort=False))) for table in tables]
    found = {}
    for question in parts[0] | parts[2] | parts[1]:
        votes, ratings, published = (
            part.get(question, table[:0]) for part, table in zip(parts, tables, strict=True)
        )
        answers = Answers(source, question, votes, ratings, published, method or source.method())
        if answers.basis != "published" or len(answers.scores):
            found[question] = answers
    if not found:
        raise StreetpanelError(
            f"{source.name} has no votes, no ratings and no scores of the whole sample. "
            "Name a run, a vote file or a score table that has some."
        )
    return found


def is_answered_for(column: pd.Series, answers: pd.DataFrame) -> bool:
    """Whether a column that varies within people looks like groups, and not like a detail.

    Either most people keep to one value, or they are asked the same thing again for another.
    """
    whose = answers["participant"]
    several = whose.duplicated(keep=False)
    if column[several].groupby(whose[several]).nunique().eq(1).mean() > 0.5:
        return True
    asked = answers.filter(["participant", "question", "left", "right", "image"])
    again = asked.duplicated().mean()
    return bool(again > 0.1 and asked.assign(label=column).duplicated().mean() < again / 10)


def with_enough(scores: pd.DataFrame, minimum: int = MIN_COMPARISONS) -> pd.DataFrame:
    """A score whose comparisons are not known, such as a model's, is kept."""
    return scores[~(scores["comparisons"] < minimum)]


def scorer_columns(scorers: Mapping[str, pd.DataFrame], question: str) -> dict[str, pd.Series]:
    """Each `image, question, score` table's scores for the question, if it has any."""
    rows = {name: table[table["question"] == question] for name, table in scorers.items()}
    return {
        name: table.set_index("image")["score"].dropna()
        for name, table in rows.items()
        if table["score"].notna().any()
    }
