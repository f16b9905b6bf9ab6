"""One question's scores as a table, each with the half-width of its 95% interval as `margin`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS, Answers
from streetpanel.core.ballots import Ballots, Ratings, Rows
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.methods import BRADLEY_TERRY, MEAN, MULTINOMIAL
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.rating_prior import fit_rating_prior
from streetpanel.scoring.reading_fit import inverse_sd
from streetpanel.scoring.reliability import effective_raters, half_sample_margins
from streetpanel.scoring.scores import Z_95, Scores
from streetpanel.scoring.true_skill import multinomial_trueskill
from streetpanel.scoring.utility_prior import FeatureScale

UNSAMPLED = "the model's own deviation"
FEW_ANSWERS, FEW_PEOPLE = "none: too few answers", "none: too few raters"

# Votes times samples that take about a second.
_WORK = {"trueskill": 2_000_000, MULTINOMIAL: 700_000, BRADLEY_TERRY: 5_000_000}
_WORK_OF_COUNTING = 8_000_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 20, 200
# Past this many votes, a model's own standard deviation stands in for resampling.
_MOST_VOTES_RESAMPLED = {"trueskill": 300_000, MULTINOMIAL: 100_000, BRADLEY_TERRY: 300_000}
_MOST_REPEATS = 2  # an image's votes for each of its raters
# The chance that a prior is of use, before any rating is seen. A table may hold anything.
_BELIEF_IN_PHOTOS, _BELIEF_IN_A_TABLE = 0.5, 0.2


@dataclass(frozen=True)
class Effort:
    """How much resampling a whole file of so many `answers` can be given."""

    answers: int
    seed: int
    unit: str
    """What is resampled: participants, or answers where it is not known who gave them."""
    wanted: bool = True

    def samples(self, method: str) -> int:
        """0 if there is no time to resample, or no interval is `wanted`."""
        if not self.wanted or self.answers > _MOST_VOTES_RESAMPLED.get(method, self.answers):
            return 0
        affordable = _WORK.get(method, _WORK_OF_COUNTING) // self.answers
        return min(max(affordable, _FEWEST_SAMPLES), _MOST_SAMPLES)

    def kind(self, method: str) -> str:
        samples = self.samples(method)
        return f"{samples} half-samples of {self.unit}" if samples else UNSAMPLED

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Scored(NamedTuple):
    table: pd.DataFrame
    settings: dict[str, float | str]
    misranked: bool = False
    """Whether a group of images is too small for Q."""


def score_answers(answers: Answers, effort: Effort, *, mend: bool = True) -> Scored:
    """By the answers' method. With `mend`, images that Q can't rank get their win rate."""
    if answers.basis == "published":
        return _published(answers)
    if answers.in_logits:
        return score_utilities(answers, effort)
    order = {}
    if answers.ballots and answers.method in ("trueskill", MULTINOMIAL):
        timed = "time" in answers.votes and answers.votes["time"].notna().all()
        if timed:
            answers = replace(answers, votes=answers.votes.sort_values("time", kind="stable"))
        order = {"order": "the order of time" if timed else "the order given"}
    arrays, weights = answers.arrays, answers.weights
    assert arrays is not None

    def scores_of(rows: Rows) -> Scores:
        if isinstance(part := arrays[rows], Ratings):
            return part.scores(weights=weights)
        if answers.method == MULTINOMIAL:
            slider = answers.votes["slider"].to_numpy(float)
            return multinomial_trueskill(*part.arguments, slider=slider[rows])
        return part.scores(answers.method, weights, mend=mend)

    scores = scores_of(slice(None))
    method = str(scores.settings["method"])
    margin = np.full(len(arrays.images), np.nan)
    if samples := effort.samples(method):
        margin = half_sample_margins(
            lambda rows: scores_of(rows).score,
            arrays.person,
            _raters(arrays),
            samples,
            effort.random(),
        )
    if scores.deviation is not None and not samples:
        margin = _unless_repeated(Z_95 * scores.deviation, arrays)
    elif scores.deviation is not None:
        # TrueSkill forgets old votes, so halves alone would understate its error in a long survey.
        margin = np.fmax(margin, Z_95 * scores.deviation)
    rows = _rows(arrays.images, scores, margin, effort.kind(method), arrays.linked)
    if scores.deviation is None:
        # Halves of two or three answers say too little. A model with a prior knows how little.
        rows = without_intervals(rows, FEW_ANSWERS, rows["too_few"])
    if isinstance(arrays, Ratings) or method not in Q_METHODS:
        return Scored(rows.assign(source=answers.basis), {**scores.settings, **order})
    rows.loc[arrays.misranked & mend, "method"] = "win-rate"
    return Scored(rows, dict(scores.settings), bool(arrays.misranked.any()))


class Predictors(NamedTuple):
    """What a prior has for one question. Tables are indexed by image."""

    table: pd.DataFrame
    is_own: bool
    """Whether that is one column: another rater's scores on this very question."""
    embedding: pd.DataFrame | None = None
    synthetic: bool = False

    def joined(self) -> tuple[pd.DataFrame, int]:
        """With the embedding in so many last columns."""
        if self.embedding is None:
            return self.table, 0
        return self.table.join(self.embedding.add_prefix(" ")), self.embedding.shape[1]


def score_with_prior(answers: Answers, effort: Effort, prior: Predictors) -> Scored:
    """It counts as much as the answers bear out. Without that, the scores are as without it."""
    if answers.ballots:
        scored = score_utilities(answers, effort, prior)
        is_diluted = prior.embedding is not None and not scored.settings["prior_worth"]
        return (
            score_utilities(answers, effort, prior._replace(embedding=None))
            if is_diluted
            else scored
        )
    ratings, (table, scaled) = answers.arrays, prior.joined()
    assert isinstance(ratings, Ratings)
    images = ratings.images.append(table.index.difference(ratings.images))
    values = table.reindex(images).to_numpy(float)
    covered, guess = ~np.isnan(values).all(axis=1), None
    if prior.is_own:
        own, values = pd.Series(values[:, 0]), values[:, 1:]
        guess = np.nan_to_num((own - own.mean()) * inverse_sd(own.var(ddof=0)))
    belief = _BELIEF_IN_A_TABLE if prior.embedding is None else _BELIEF_IN_PHOTOS
    features = FeatureScale(values[covered], scaled)(values)
    fit = fit_rating_prior(
        ratings.person, ratings.image, ratings.rating, features, guess, belief, answers.weights
    )
    if fit is None:
        rows, settings, _ = score_answers(answers, effort)
        return Scored(rows.assign(prior_worth=0.0), {**settings, "prior_worth": 0})
    counts = np.bincount(ratings.image, minlength=len(images))
    scores = Scores(
        fit.score.clip(*answers.source.scale(answers.question)), counts, {"method": MEAN}
    )
    rows = _rows(images, scores, Z_95 * fit.deviation, "the posterior", np.ones(len(images), int))
    rows.loc[rows["margin"].isna(), "interval"] = FEW_ANSWERS
    rows["source"] = np.select([~covered, counts > 0], ["ratings", "ratings and prior"], "prior")
    return _with_worth(rows[covered | (counts > 0)], scores, fit.explained, fit.worth, prior)


def score_utilities(answers: Answers, effort: Effort, prior: Predictors | None = None) -> Scored:
    """Bradley-Terry."""
    # Sparse solvers take as long to import as a small file takes to score.
    from streetpanel.scoring.bradley_terry import fit_utilities, utility_margins

    votes = answers.ballots
    assert votes
    features, scaled = prior.joined() if prior else (pd.DataFrame(), 0)
    matrix = features.reindex(votes.images).to_numpy(float) if prior else None
    fit = fit_utilities(*votes.arguments, features=matrix, scaled=scaled)
    scores = fit.scores(votes.comparisons())
    if samples := effort.samples(BRADLEY_TERRY):
        margin = utility_margins(fit, *votes.arguments[:3], votes.person, samples, effort.random())
    else:
        margin = _unless_repeated(Z_95 * np.sqrt(fit.deviation**2 + fit.doubt), votes)
    rows = _rows(votes.images, scores, margin, effort.kind(BRADLEY_TERRY), votes.linked)
    if prior is None:
        return Scored(rows, dict(scores.settings))

    rows["source"] = np.where(fit.prior.covered & (fit.worth > 0), "votes and prior", "votes")
    unseen = features[votes.images.get_indexer(features.index) < 0]
    utilities, deviation = fit.predict(unseen.to_numpy(float))
    never = np.zeros(len(unseen), np.int64)
    predicted = Scores(utilities, never, scores.settings)
    more = _rows(unseen.index, predicted, Z_95 * deviation, "the prior's error", never)
    rows = pd.concat([rows, more.assign(source="prior")], ignore_index=True)
    return _with_worth(rows, scores, fit.explained, fit.worth, prior)


def _with_worth(
    rows: pd.DataFrame, scores: Scores, explained: float, worth: float, prior: Predictors
) -> Scored:
    own = worth * rows["source"].str.endswith("prior")
    return Scored(
        rows.assign(synthetic=prior.synthetic & (own > 0), prior_worth=own),
        {**scores.settings, "prior_explained": explained, "prior_worth": worth},
    )


def without_intervals(
    rows: pd.DataFrame, reason: str, where: pd.Series | bool = True
) -> pd.DataFrame:
    lost = rows["margin"].notna() & where
    return rows.assign(
        margin=rows["margin"].mask(lost), interval=rows["interval"].mask(lost, reason)
    )


def _published(answers: Answers) -> Scored:
    published, method = answers.scores.reset_index(), answers.source.published_method or "unknown"
    rows = published.assign(
        comparisons=published["comparisons"].astype("Int64"),
        margin=np.nan,
        interval="none: no votes",
        too_few=published["comparisons"] < MIN_COMPARISONS,
        group=pd.Series(pd.NA, published.index, "Int64"),
        method=method,
        source="published",
        synthetic=False,
    )
    return Scored(rows, {"method": method})


def _rows(names: pd.Index, scores: Scores, margin: Floats, kind: str, group: Ints) -> pd.DataFrame:
    margin = np.where(np.isnan(scores.score), np.nan, margin)
    return pd.DataFrame(
        {
            "image": names,
            "score": scores.score,
            "comparisons": scores.comparisons,
            "margin": margin,
            "interval": pd.Index([kind, FEW_PEOPLE]).take(np.isnan(margin).astype(int)),
            "too_few": scores.comparisons < MIN_COMPARISONS,
            "group": pd.Series(group, dtype="Int64").where(scores.comparisons > 0),
            "method": scores.settings["method"],
            "source": "votes",
            "synthetic": False,
        }
    )


def _raters(arrays: Ballots | Ratings) -> Floats:
    return effective_raters(*arrays.showings, len(arrays.images))


def _unless_repeated(margin: Floats, arrays: Ballots | Ratings) -> Floats:
    """A margin that takes votes as independent fails where the same people cast them."""
    return np.where(arrays.comparisons() > _MOST_REPEATS * _raters(arrays), np.nan, margin)
