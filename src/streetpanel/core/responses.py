"""What people or a model answered, and what an analysis must know of how they were asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

from streetpanel.scoring.methods import BRADLEY_TERRY
from streetpanel.scoring.q import Q_METHODS

ALL = "All"
"""Everyone together, where a table names a group, and all questions, where it names one."""

Effect = Literal["level", "taste", "tie_rate", "scale_use"]
"""Of an attribute. Votes can show taste and the tie rate, and ratings the other three."""
Pairing = Literal["random", "balanced", "adaptive"]


_OF_AN_ANSWER = {
    *("participant", "question", "left", "right", "choice", "image", "rating", "slider"),
    *("p_left", "p_equal", "p_right", "method", "censored", "reason", "reason_for"),
    *("seconds", "time"),
}


class Scale(NamedTuple):
    """The least and the most that a rating could be."""

    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What is known of how synthetic answers were made."""

    model: str = "an unknown model"
    settings: Mapping[str, str] = field(default_factory=dict)
    """Label to text, for a methods table."""
    assumed_effects: frozenset[tuple[str, Effect]] = frozenset()
    """(attribute, effect) that the calibration or the study put in, and so cannot be found."""
    model_error: Mapping[str, float] = field(default_factory=dict)
    """By question, where known: the standard deviation of people's true scores about the panel's,
    as a multiple of the standard deviation of the panel's scores of the same images."""
    utility_error: Mapping[str, float] = field(default_factory=dict)
    """The same error, in the choice model's logits."""
    fitted_to: str | None = None
    """The human data behind the calibration, if there is one."""
    out_of_fold: int = 0
    """How many images the calibration saw. Each was predicted by a fit that left it out."""
    absolute: frozenset[str] = frozenset()
    """Questions whose ready-made scores are what each image would get in the calibration's own
    survey. Any other Q is relative to the images that it was computed among."""
    basis: Mapping[str, str] = field(default_factory=dict)
    """By question, where known: what its scores rest on, as in that column of `rate`."""
    taste_of: Mapping[str, str] = field(default_factory=dict)
    """By question that was fitted to one or two people: who they are."""


def of_everyone(published: pd.DataFrame) -> pd.DataFrame:
    return published[(published[["by", "country", "group"]] == ALL).all(axis=1)]


def _no_rows(texts: str, floats: str = "") -> Callable[[], pd.DataFrame]:
    types = dict.fromkeys(texts.split(), "str") | dict.fromkeys(floats.split(), "float64")
    return lambda: pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})


@dataclass(frozen=True, kw_only=True)
class Responses:
    """Ids are text. A table that the source lacks has its first columns and no rows."""

    name: str

    # The answers, a table for each kind.
    votes: pd.DataFrame = field(default_factory=_no_rows("participant question left right choice"))
    """participant, question, left, right, choice, in the order given. Where known, also p_left,
    p_equal, p_right; slider (0 to 100, and below 50 is left); seconds; time (datetime)."""
    ratings: pd.DataFrame = field(default_factory=_no_rows("participant question image", "rating"))
    """participant, question, image, rating: one image on a scale."""
    choices: pd.DataFrame = field(
        default_factory=_no_rows("participant task alternative", "chosen")
    )
    """participant, task, alternative, chosen, then attributes: a stated-choice experiment."""
    published: pd.DataFrame = field(
        default_factory=_no_rows("by country group image question", "score comparisons")
    )
    """by, country, group, image, question, score, comparisons: scores that came ready made.
    `by` is an attribute, or several joined by " x "; "All" stands for everyone in the first three.
    `comparisons` is a float, and NaN where it is not known."""
    published_method: str | None = None
    """How `published` was scored, such as "q-published", if that is known."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """By rated question, where the source states it."""

    # Who answered.
    participants: pd.DataFrame = field(default_factory=_no_rows("participant"))
    """participant, then attributes, named as in a personas file where they are the same."""
    weights: pd.Series | None = None
    """By participant, how much each counts. Without it, all count the same."""
    knows_participants: bool = True
    """If not, each answer has a participant of its own."""
    synthetic: Provenance | None = None

    # What they were shown.
    images: pd.DataFrame = field(default_factory=_no_rows("image"))
    """image. Where known, also city, country (whose people live there), path, sha256, unusual
    (boolean: not an ordinary street photo) and stratum (only images of one were compared)."""
    pairing: Pairing = "random"
    knows_sides: bool = True
    """If not, left and right were drawn at random when the votes were read."""

    scorers: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Other models' `image, question, score` that came with the data, such as ViT-PP2's."""
    credit: str | None = None

    def method(self, *beside: Responses) -> str:
        """The one rule for how votes are scored, unless the user names a method.

        Adaptive pairs give each image opponents like itself, for which Q does not make up. Scores
        that will stand `beside` published ones take their form of Q, so that the two compare.
        """
        if self.pairing == "adaptive":
            return BRADLEY_TERRY
        published = (source.published_method for source in beside)
        return next((method for method in published if method in Q_METHODS), "q")

    def scale(self, question: str) -> Scale:
        """As stated, or else from the lowest to the highest rating that was given."""
        given = self.ratings["rating"][self.ratings["question"] == question]
        return self.scales.get(question) or Scale(float(given.min()), float(given.max()))

    @property
    def by_known_people(self) -> bool:
        """Whether real people answered, and it is known who gave each answer."""
        return self.knows_participants and not self.synthetic

    @property
    def overall_scores(self) -> pd.DataFrame:
        """The published scores of everyone together."""
        return of_everyone(self.published)

    def attribute(self, name: str, answers: pd.DataFrame) -> pd.Series:
        """For each of these votes or ratings, that of whoever gave it. Missing where unknown.

        One that varies within a person, as the aid that they had in mind may, is a column of the
        answers. It goes first.
        """
        if name in answers:
            return answers[name]
        known = self.participants.set_index("participant").reindex(columns=[name])[name]
        return known.reindex(answers["participant"]).set_axis(answers.index)

    def attribute_names(self) -> list[str]:
        """Those of the participants, then those that vary within a person."""
        names = dict.fromkeys((*self.participants, *self.votes, *self.ratings))
        return [name for name in names if name not in _OF_AN_ANSWER]

    def image_attribute(self, name: str) -> pd.Series:
        """Such as `city`, indexed by the images that have it."""
        if name not in self.images:
            return pd.Series(dtype="str")
        return self.images.set_index("image")[name].dropna().astype("str")

    def __repr__(self) -> str:
        tables = {"votes": self.votes, "ratings": self.ratings, "scores": self.published}
        tables |= {"alternatives": self.choices}
        tables |= {"participants": self.participants, "images": self.images}
        sizes = ", ".join(f"{len(table):,} {name}" for name, table in tables.items() if len(table))
        return f"<{'Synthetic responses' if self.synthetic else 'Responses'} {self.name}: {sizes}>"
