"""Magnitude bias: whether a rater's scores are higher, wider or steeper than people's."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from streetpanel.core.answers import MIN_COMPARISONS, MIN_PHOTOS, Answers, scorer_columns
from streetpanel.core.estimate import ESTIMATE, Estimate, Row, tidy, too_few
from streetpanel.core.intervals import CONSTANT, p_value
from streetpanel.core.responses import ALL
from streetpanel.evaluation.checks import NEARLY_ALL_IMAGES
from streetpanel.evaluation.fidelity.alignment import Comparison, no_votes
from streetpanel.evaluation.fidelity.images import POINTS, Resamples, estimate, positive
from streetpanel.evaluation.fidelity.matching import NOT_RANDOM, Matched, Side, coin_flips
from streetpanel.evaluation.welch import welch
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.methods import MEAN
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.reliability import spearman_brown

COIN = "coin flips"
FIGURES = ("median_shift", "median_gap", "spread_ratio", "calibration_slope")
_ABOUT = ("question", "rater", "role", "matched_comparisons", "city", "min_comparisons")
_MEDIANS = ("human_median", "rater_median", "welch_p")
_NOT_Q = "mean ratings are not on Q's scale"
_SPLIT = "groups of images that no answer links have no common scale"


@dataclass(frozen=True)
class Magnitude:
    figures: pd.DataFrame
    """question, rater, role, matched_comparisons, city, min_comparisons, figure, value, low, high,
    n, reason, p, human_median, rater_median, welch_p, assumed. `p` tests for no bias."""
    distributions: pd.DataFrame
    """question, rater, role, image, city, human, score: one draw of the scores compared."""


def magnitude_bias(comparison: Comparison) -> Magnitude:
    """The run and the coin flips on the shared images, and each scorer on all that it scored."""
    cities = comparison.humans.image_attribute("city")
    rows: list[Row] = []
    points = []
    for question in comparison.questions:
        human, rng = comparison.for_sizes(question), comparison.random("magnitude", question)
        # A shift is a share of the median, which for ratings must not hang on how they are coded.
        origin = human.source.scale(question).low if human.basis == "ratings" else 0.0
        split = any(_is_split(comparison, side) for side in comparison.sides(question))
        for rater, role, matched in _raters(comparison, human, rng):
            matched = _SPLIT if split else matched
            about: Row = {"question": question, "rater": rater, "role": role}
            if isinstance(matched, str):
                rows += [about | {"city": ALL, "figure": f, "reason": matched} for f in FIGURES]
                continue
            matched = _on_one_level(matched)
            city = cities.reindex(matched.images)
            drawn = {"human": matched.human.scores[:, 0], "score": matched.rater.scores[:, 0]}
            table = pd.DataFrame(about | {"image": matched.images, "city": city.array} | drawn)
            points.append(table.dropna(subset=list(drawn)))
            # The paper's threshold. A panel's scores are matched to the humans' instead.
            minimum = human.stable_minimum() if role == "scorer" else MIN_COMPARISONS
            stable = city.where(~(human.scores["comparisons"][matched.images] < minimum))
            scopes = [(ALL, MIN_COMPARISONS, np.arange(len(city)))]
            scopes += [(name, minimum, at) for name, at in stable.groupby(stable).indices.items()]
            about["matched_comparisons"] = matched.comparisons
            for name, least, at in scopes:
                scope = {"city": name, "min_comparisons": least}
                rows += [about | scope | row for row in _figures(matched, at, origin, rng)]
    figures = tidy(rows, (*_ABOUT, "figure", *ESTIMATE, "p", *_MEDIANS))
    fitted = (figures["role"] == "run") & comparison.calibrated
    fitted &= (figures["city"] == ALL) & (figures["figure"] != "calibration_slope") | (
        figures["figure"] == "spread_ratio"
    )
    return Magnitude(
        figures.assign(assumed=fitted),
        pd.concat(points, ignore_index=True) if points else tidy([], POINTS),
    )


def _raters(
    comparison: Comparison, human: Answers, rng: np.random.Generator
) -> Iterator[tuple[str, str, Matched | str]]:
    scores = human.enough()

    def beside_people(images: pd.Index, side: Side) -> Matched:
        people = Side(scores[images].to_numpy(float)[:, None], pool_mean=scores.mean())
        return Matched(images, people, side)

    images = scores.index
    if run := comparison.of_run.get(human.question):
        matched = comparison.matched(human.question)
        yield comparison.run_name, "run", _unlike(human, run) or matched
        images = matched.images
    rated = human.basis == "ratings"
    for name, given in scorer_columns(comparison.humans.scorers, human.question).items():
        both = scores.index.intersection(given.index)
        side = Side(given[both].to_numpy(float)[:, None])
        unlike = _NOT_Q if rated else _not_stated(human) or _off_scale(scores, given)
        yield name, "scorer", unlike or beside_people(both, side)
    if coin := coin_flips(human, images, rng):
        yield COIN, "baseline", beside_people(images, coin)
    else:
        yield COIN, "baseline", no_votes(human) if rated else "the humans' design is not known"


def _is_split(comparison: Comparison, side: Answers) -> bool:
    return not side.in_logits and (comparison.comparable(side) == 1).mean() < NEARLY_ALL_IMAGES


def _unlike(human: Answers, run: Answers) -> str | None:
    """Why the sizes of two sides' scores can't be compared."""
    if human.basis == run.basis == "ratings":
        theirs, ours = (side.source.scale(side.question) for side in (human, run))
        if ours == theirs:
            return None
        return (
            f"the ratings are on different scales, {ours.low:g} to {ours.high:g} against "
            f"{theirs.low:g} to {theirs.high:g}"
        )
    if human.basis == "ratings" and run.source.published_method == MEAN:
        scale = human.source.scale(human.question)
        return None if run.enough().between(*scale).all() else "the means are on another scale"
    if "ratings" in (human.basis, run.basis):
        return _NOT_Q
    if human.in_logits or run.in_logits:
        return NOT_RANDOM
    if unlike := _not_stated(human) or _off_scale(human.enough(), run.enough()):
        return unlike
    # A model's plain table is taken to aim at people's Q, unless it looks like shares.
    is_plausible = run.source.published_method is None and run.enough().max() > 1
    return None if is_plausible else _not_stated(run)


def _not_stated(side: Answers) -> str | None:
    """Why ready-made scores are not known to be Q. Shares and mean ratings lie in its range too."""
    name, method = side.source.name, side.source.published_method
    if side.basis != "published" or method in Q_METHODS:
        return None
    if method:
        return f"the scores of {name} are by {method}, and not on Q's scale"
    return (
        f"the scores of {name} are not known to be Q. If they are, add a column `method` that "
        "says q"
    )


def _off_scale(*tables: pd.Series) -> str | None:
    if all(scores.between(0, 10).all() for scores in tables):
        return None
    return "the scores are not all on Q's scale of 0 to 10"


def _on_one_level(matched: Matched) -> Matched:
    """Q is relative to the images in its survey. If the shared ones are the better of the humans',
    a panel that saw only those has no way to score them higher, so it is granted the difference.
    """
    human, rater = matched.human, matched.rater
    known = ~np.isnan(human.scores + rater.scores)
    if human.pool_mean is None or rater.pool_mean is None or not known.any():
        return matched
    lead = (human.scores - rater.scores)[known].mean() - (human.pool_mean - rater.pool_mean)
    return replace(matched, rater=replace(rater, scores=rater.scores + lead))


def _figures(matched: Matched, at: Ints, origin: float, rng: np.random.Generator) -> list[Row]:
    known = ~np.isnan(matched.human.scores + matched.rater.scores)
    at = at[known[at].any(axis=1)]
    if (n := len(at)) < MIN_PHOTOS:
        return [{"figure": f, "n": n, "reason": too_few(n, MIN_PHOTOS)} for f in FIGURES]
    human, rater = (
        np.where(known[at], s.scores[at], np.nan) for s in (matched.human, matched.rater)
    )
    resamples = Resamples(n, rng)
    theirs, ours = resamples.median(human), resamples.median(rater)
    # Who happened to take part moves every score at once, which resampling images cannot see.
    level = math.hypot(matched.human.level_error, matched.rater.level_error)
    figures = {"median_shift": {"reason": "the humans' median is at the bottom of the scale"}}
    if theirs[0] > origin:
        shift = (ours - origin) / positive(theirs - origin) - 1
        figures["median_shift"] = _tested(estimate(shift, n, level / (theirs[0] - origin)), 0)
    figures["median_gap"] = _tested(estimate(ours - theirs, n, level), 0)

    of_human, of_rater, together = resamples.moments(human, rater)
    log_ratio = np.log(positive(of_rater) / positive(of_human)) / 2
    if matched.obstacle or np.isnan(log_ratio[0]):
        reason = matched.obstacle or CONSTANT
        figures |= {name: {"reason": reason} for name in FIGURES[2:]}
    else:
        width = math.hypot(matched.human.spread_error, matched.rater.spread_error)
        ratio = estimate(log_ratio, n, width, _degrees(n))
        figures["spread_ratio"] = _tested(ratio, 0, _degrees(n)) | ratio.through(math.exp).cells()
        if halves := matched.rater.halves:
            of_rater = of_rater * spearman_brown(
                resamples.correlation(halves[0][at], halves[1][at])
            )
        figures["calibration_slope"] = _slope(together, of_rater, n, width)
    medians = (theirs[0], ours[0], welch([human[:, 0], rater[:, 0]]).p)
    return [
        {"figure": name} | row | dict(zip(_MEDIANS, medians, strict=True))
        for name, row in figures.items()
    ]


def _slope(covariance: Floats, true_variance: Floats, n: int, spread_error: float) -> Row:
    """People's scores on the rater's, less the rater's noise, which would flatten it."""
    if not (true_variance[0] > 0 and estimate(true_variance, n).low > 0):
        return {"reason": "the rater's scores cannot be told from noise, or rest on a few images"}
    slope = covariance[0] / true_variance[0]
    # Linearised, since a ratio's resamples have wild tails.
    resampled = slope + (covariance - slope * true_variance) / true_variance[0]
    return _tested(estimate(resampled, n, abs(slope) * spread_error, _degrees(n)), 1, _degrees(n))


def _degrees(images: int) -> int:
    """Satterthwaite's for a mean of squares: their kurtosis of 15 makes its error uncertain."""
    return max(4, images // 7)


def _tested(figure: Estimate, null: float, degrees: int | None = None) -> Row:
    return figure.cells() | {"p": p_value(figure, null, degrees or figure.n - 1)}
