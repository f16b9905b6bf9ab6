"""What a calibration stores of ratings, and of the groups that `--by` names.

A group's taste is how far its answers on each photo depart from everyone's. The part that follows
everyone's own order is a slope. The rest is learnt from the photos' features, as the utilities are,
and groups borrow from each other as far as their departures go together.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from streetpanel.agents.people_parameters import Attribute, GroupEffect, RatingScale
from streetpanel.calibrating.attributes import showing, shrunk
from streetpanel.calibrating.people import HumanFit, answers_of
from streetpanel.calibrating.ratings import Grouped, RatingFit, fit_ratings, misses
from streetpanel.core.answers import Answers
from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import Responses
from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import LEFT, RIGHT
from streetpanel.scoring.reading_fit import Targets

_MOST_TASTES = 200  # over all groups and questions, which keeps the file within its limit
_FEWEST_PHOTOS = 10


@dataclass(frozen=True)
class Effects:
    ratings: dict[str, RatingScale] = field(default_factory=dict)
    attributes: dict[str, Attribute] = field(default_factory=dict)
    tastes: list[Targets] = field(default_factory=list)
    """Each is (images, groups). In this order, their columns are what a `GroupEffect` points to."""


class _Showings(NamedTuple):
    """Each time that an image was judged, and what everyone's utility of it left unexplained."""

    person: Ints
    image: Ints  # among HumanFit.images
    miss: Floats
    information: Floats
    answer: Ints


def fit_effects(
    humans: Responses,
    people: HumanFit,
    scant: Collection[str],
    read: Ints | None,
) -> Effects:
    """`read` are the images whose features are known. Without any, no taste is learnt."""
    answered, variances = answers_of(humans), np.diag(people.targets.covariance())
    reliability = variances / (variances + people.targets.noise)
    utilities = np.nan_to_num(people.targets.utility * reliability)
    named, scales, tastes = people.named, {}, list[Targets]()
    found: dict[str, dict[str, dict[str, GroupEffect]]] = defaultdict(dict)
    for question, utility in zip(people.questions, utilities.T, strict=True):
        answers = answered[question]
        table = answers.votes if answers.ballots else answers.ratings.dropna(subset="rating")
        shown = showing(named, question, "level", "taste", "scale_use")
        grouped = {
            name: Grouped(
                each.codes(name, humans, table),
                len(each.attribute.groups),
                has_level=(question, "level") in each.shown,
                has_stretch=(question, "scale_use") in each.shown,
            )
            for name, each in shown.items()
        }
        fit = None
        if isinstance(answers.arrays, Ratings):
            spread, ends = people.choices.of(question).spread, humans.scale(question)
            fit = fit_ratings(answers.arrays, ends, spread, grouped, question in scant)
            scales[question] = fit.scale
        if not shown:
            continue
        showings = _showings(answers, people, utility, fit, grouped)
        for name, each in shown.items():
            parts = _of_scale(fit, name) if fit else {"error": np.zeros(grouped[name].count)}
            if name in showing(shown, question, "taste", "scale_use"):
                group = grouped[name].group[showings.answer]
                showings, parts = _with_slopes(showings, group, utility, parts)
                if (question, "taste") in each.shown:
                    showings, taste = _departures(
                        showings, group, grouped[name].count, len(utility)
                    )
                    parts = _with_taste(parts, taste, tastes, read)
            found[name][question] = dict(_by_group(each.attribute.groups, parts))
    attributes = {
        name: each.attribute.model_copy(update={"effects": found[name]})
        for name, each in named.items()
    }
    return Effects(scales, attributes, tastes)


def _of_scale(fit: RatingFit, name: str) -> dict[str, Any]:
    level, stretch = fit.levels[name], fit.stretches[name].values
    return {"level": level.values, "stretch": stretch, "error": level.errors / fit.scale.slope}


def _by_group(groups: Iterable[str], parts: Mapping[str, Any]) -> Iterator[tuple[str, GroupEffect]]:
    for at, group in enumerate(groups):
        yield group, GroupEffect(**{key: values[at] for key, values in parts.items()})


def _showings(
    answers: Answers,
    people: HumanFit,
    utility: Floats,
    fit: RatingFit | None,
    grouped: Mapping[str, Grouped],
) -> _Showings:
    arrays = answers.arrays
    assert arrays is not None
    rows = people.images.get_indexer(arrays.images)
    if isinstance(arrays, Ballots):
        threshold = np.exp(people.choices.of(answers.question).log_threshold)
        miss, information = _of_votes(arrays, utility[rows], threshold)
    else:
        assert fit is not None
        miss, information = misses(arrays, utility[rows], fit, grouped)
    person, image = arrays.showings
    return _Showings(person, rows[image], miss, information, np.arange(len(image)) % len(arrays))


def _of_votes(votes: Ballots, utility: Floats, threshold: float) -> tuple[Floats, Floats]:
    """As `ratings.misses`, for each vote's left image and then for its right one."""
    lead = utility[votes.left] - utility[votes.right]
    up = (votes.choice != RIGHT) * expit(threshold - lead)
    down = (votes.choice != LEFT) * expit(threshold + lead)
    information = up * (1 - up) + down * (1 - down)
    return np.concatenate([up - down, down - up]), np.tile(information, 2)


def _with_slopes(
    shown: _Showings, group: Ints, utility: Floats, parts: dict[str, Any]
) -> tuple[_Showings, dict[str, Any]]:
    own, before = utility[shown.image], np.zeros(len(parts["error"]))
    slopes = shrunk(before, group, shown.person, shown.miss * own, shown.information * own**2)
    explained = np.append(slopes.values, 0)[group] * own * shown.information
    error = np.hypot(parts["error"], slopes.errors * own.std())
    return shown._replace(miss=shown.miss - explained), parts | {
        "slope": slopes.values,
        "error": error,
    }


def _departures(
    shown: _Showings, group: Ints, groups: int, images: int
) -> tuple[_Showings, Targets]:
    """By image and group. What they explain is not left for a further attribute to explain too."""
    known = group >= 0
    cell = shown.image[known] * groups + group[known]
    miss, information = (
        np.bincount(cell, each[known], images * groups).reshape(images, groups)
        for each in (shown.miss, shown.information)
    )
    information = np.where(information > 1e-9, information, np.nan)
    # Only an image that two groups judged can tell them apart.
    information[np.isfinite(information).sum(axis=1) < 2] = np.nan
    total = np.maximum(np.nansum(information, axis=1, keepdims=True), 1e-9)
    departure = pd.DataFrame(miss / information - miss.sum(axis=1, keepdims=True) / total)
    departure = (departure - departure.mean()).to_numpy()
    noise = (shown.miss @ shown.miss) / shown.information.sum() * (1 / information - 1 / total)
    true = np.maximum(pd.DataFrame(departure**2 - noise).mean().to_numpy(), 0)
    likely = np.nan_to_num(departure * true / (true + noise))
    explained = known * likely[shown.image, group] * shown.information
    return shown._replace(miss=shown.miss - explained), Targets(departure, noise)


def _with_taste(
    parts: dict[str, Any], taste: Targets, tastes: list[Targets], read: Ints | None
) -> dict[str, Any]:
    """It adds to `tastes`. A group's own taste counts as error too, as little of it is learnt."""
    rows = slice(None) if read is None else read
    measured = pd.DataFrame(taste.utility[rows])
    enough = ((measured.count() >= _FEWEST_PHOTOS) & (measured.std() > 1e-9)).to_numpy()
    if not enough.any():
        return parts
    taste = replace(taste, utility=taste.utility[:, enough], noise=taste.noise[:, enough])
    error = parts["error"].copy()
    error[enough] = np.hypot(error[enough], np.sqrt(np.diag(taste.covariance())))
    if read is None:
        return parts | {"error": error}
    places = sum(each.utility.shape[1] for each in tastes) + enough.cumsum() - 1
    if places[-1] >= _MOST_TASTES:
        raise StreetpanelError(
            f"Over {_MOST_TASTES} groups have a taste of their own, counting each once for every "
            "question. Fit fewer questions or attributes at a time."
        )
    tastes.append(taste)
    own = [int(place) if has else None for place, has in zip(places, enough, strict=True)]
    return parts | {"taste": own, "error": error}
