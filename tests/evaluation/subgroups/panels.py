"""Panels whose groups differ in known ways. The defaults are near SPECS's `safe` votes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ballots, Ratings
from streetpanel.core.responses import Responses, Scale
from streetpanel.evaluation.subgroups.cases import Case, Settings, opinions_once
from streetpanel.scoring.choice_model import CHOICES, draw, probabilities


class Panel(NamedTuple):
    person: np.ndarray
    left: np.ndarray
    right: np.ndarray
    choice: np.ndarray
    group: np.ndarray


def panel(
    seed,
    people=(500, 500),
    *,
    images=400,
    votes=5,
    threshold=0.28,
    scale=1.0,
    alike=1.0,
    spread=0.6,
    habit=1.35,
    personal=0.0,
    sees=(0.0, 1.0),
    scenery=None,
):
    """`votes`, `threshold`, `scale` and `sees` (a range of the images) may be given by group.

    `alike` is the correlation of each later group's utilities with the first's, `personal` the
    deviation of each person's own, and `scenery` a seed for the utilities alone.
    """
    rng, groups = np.random.default_rng(seed), len(people)
    own = np.random.default_rng([seed if scenery is None else scenery, 1])
    utility = own.normal(0, spread, (groups, images))
    utility[1:] = alike * utility[0] + np.sqrt(1 - alike**2) * utility[1:]
    group = np.repeat(np.arange(groups), people)
    person = np.repeat(np.arange(len(group)), np.broadcast_to(votes, groups)[group])
    of = group[person]
    first, last = (np.broadcast_to(sees, (groups, 2)) * images).astype(int)[of].T
    left = rng.integers(last - first)
    left, right = first + left, first + (left + rng.integers(1, last - first)) % (last - first)
    gap = (utility[of, left] - utility[of, right]) * np.broadcast_to(scale, groups)[of]
    if personal:
        quirk = rng.normal(0, personal, (len(group), images))
        gap += quirk[person, left] - quirk[person, right]
    limit = np.broadcast_to(threshold, groups)[group] * rng.lognormal(0, habit, len(group))
    choice = draw(probabilities(gap, limit[person]), rng.random(len(person)))
    return Panel(person, left, right, choice, group)


def responses(made, synthetic=None, **attributes):
    """The panel's groups become the genders."""
    names = np.array([f"P{number:05}" for number in range(len(made.group))])
    images = np.array([f"photo {at}" for at in range(max(made.left.max(), made.right.max()) + 1)])
    votes = {
        "participant": names[made.person],
        "question": "safe",
        "left": images[made.left],
        "right": images[made.right],
        "choice": np.array(CHOICES)[made.choice],
    }
    gender = np.array(["female", "male", "non-binary"])[made.group]
    published = ["by", "country", "group", "image", "question", "score", "comparisons"]
    return Responses(
        name="simulated",
        votes=pd.DataFrame(votes),
        participants=pd.DataFrame({"participant": names, "gender": gender, **attributes}),
        images=pd.DataFrame({"image": images}),
        ratings=pd.DataFrame(columns=["participant", "question", "image", "rating"]),
        published=pd.DataFrame(columns=published),
        synthetic=synthetic,
    )


class Raters(NamedTuple):
    """`ratings.person` is a unit, which is one person in one group. The rest is by unit."""

    ratings: Ratings
    group: np.ndarray
    owner: np.ndarray


def raters(
    seed,
    people=(40, 40),
    *,
    images=40,
    each=None,
    points=5,
    level=0.0,
    spread=1.0,
    noise=1.0,
    habit=0.7,
    width=1.0,
    alike=1.0,
    personal=0.4,
    sees=(0.0, 1.0),
    twice=0.0,
    logistic=False,
    scenery=None,
):
    """Ratings from 1 to `points`, cut from a latent value. By default, all rate all they see.

    By group or for all: `level`, the `spread` of the images, the `noise` of a rating, the spread
    of people's own levels (`habit`), the `width` of the scale's steps, `sees`, and how many images
    `each` rates. A share `twice` of the people also answer in the next group.
    """
    rng, groups = np.random.default_rng(seed), len(people)
    appeal = np.random.default_rng([seed if scenery is None else scenery, 1]).normal(
        size=(groups, images)
    )
    appeal[1:] = alike * appeal[0] + np.sqrt(1 - alike**2) * appeal[1:]
    group = np.repeat(np.arange(groups), people)
    again = np.flatnonzero(rng.random(len(group)) < twice)
    owner = np.concatenate([np.arange(len(group)), again])
    group = np.concatenate([group, (group[again] + 1) % groups])
    first, last = (np.broadcast_to(sees, (groups, 2)) * images).astype(int)[group].T
    seen = (first[:, None] <= np.arange(images)) & (np.arange(images) < last[:, None])
    if each is not None:
        place = np.argsort(np.argsort(rng.random(seen.shape) - seen))
        seen &= place < np.broadcast_to(each, groups)[group, None]
    unit, image = np.nonzero(seen)
    level, spread, noise, habit, width = (
        np.broadcast_to(value, groups)[group[unit]]
        for value in (level, spread, noise, habit, width)
    )
    error = rng.logistic(0, 0.55, len(unit)) if logistic else rng.normal(size=len(unit))
    error += rng.normal(0, personal, (sum(people), images))[owner[unit], image]
    latent = level + spread * appeal[group[unit], image] + noise * error
    latent += habit * rng.normal(size=sum(people))[owner[unit]]
    step = 5 / points * width * rng.lognormal(0, 0.25, sum(people))[owner[unit]]
    rating = np.clip(np.round(latent / step + (points + 1) / 2), 1, points)
    names = pd.Index([f"photo {at:04}" for at in range(images)])
    return Raters(Ratings(unit, image, rating, names), group, owner)


def rated_case(made, settings):
    """Without the detour through tables."""
    return Case(
        answers=made.ratings,
        opinions=None,
        images=made.ratings.images,
        names=[str(at) for at in range(made.group.max() + 1)],
        group=made.group,
        owner=made.owner,
        scale=Scale(made.ratings.rating.min(), made.ratings.rating.max()),
        method=None,
        settings=settings,
    )


def rated(made, synthetic=None, **attributes):
    """The groups become `aid`: a column of the ratings, if anyone is in two."""
    names = np.array([f"P{number:05}" for number in range(made.owner.max() + 1)])
    aid, given = np.array(["cane", "scooter", "walker", "wheelchair"])[made.group], made.ratings
    ratings = {
        "participant": names[made.owner[given.person]],
        "question": "passable",
        "image": given.images[given.image],
        "rating": given.rating,
    }
    if len(aid) > len(names):
        ratings["aid"] = aid[given.person]
    else:
        attributes["aid"] = aid
    return Responses(
        name="rated",
        ratings=pd.DataFrame(ratings),
        participants=pd.DataFrame({"participant": names, **attributes}),
        images=pd.DataFrame({"image": given.images}),
        synthetic=synthetic,
    )


def voted_twice(seed, shuffles=19):
    """A case without any effect, where half of the people split their votes between two groups."""
    made = panel(seed, (60,), images=20, votes=16, personal=0.5)
    split = (made.person % 2 == 0) & (np.arange(len(made.person)) % 2 == 0)
    group = ((made.person >= 15) + split) % 2
    units, unit = np.unique(2 * made.person + group, return_inverse=True)
    votes = Ballots(unit, made.left, made.right, made.choice, pd.RangeIndex(20))
    return Case(
        answers=votes,
        opinions=opinions_once(votes),
        images=votes.images,
        names=["0", "1"],
        group=units % 2,
        owner=units // 2,
        method="q",
        settings=Settings(shuffles=shuffles, seed=seed),
    )
