"""One question's answers as a number for each time that a photo was shown.

A vote gives two: 10 for the winner and 0 for the loser, or 5 each. Their mean is a win rate, which
unlike Q is linear in the votes, and so can be corrected by a panel.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from streetpanel.core.answers import Answers
from streetpanel.core.ballots import codes
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.sets.division import Division
from streetpanel.messages import warn
from streetpanel.scoring.arrays import Ints
from streetpanel.scoring.choice_model import CHOICES, RIGHT

WIN = 10.0
# Pairs count as not drawn at random if chance can't explain them, and those within a set are
# more or fewer than expected by this share.
_CHANCE, _EXCESS = 1e-4, 0.2
_NEEDS = "The mean of a set needs each photo's opponents to be drawn at random from all the photos"


def showings(answers: Answers, division: Division) -> pd.DataFrame:
    """`answer, person, image, value, weight, group`, and for votes `opponent`.

    Images are places in `division.sets`. Answers on other photos, or by people of no group, are
    left out.
    """
    source, images = answers.source, division.sets.index
    if answers.basis == "published":
        scores = answers.scores["score"]
        ids = scores.index
        table = pd.DataFrame({"participant": ids, "image": ids, "rating": scores.to_numpy()})
    else:
        table = answers.votes if answers.ballots else answers.ratings
    weights = None if answers.basis == "published" else source.weights
    rows = pd.DataFrame(
        {
            "answer": np.arange(len(table)),
            "person": pd.factorize(table["participant"], sort=True)[0],
            "weight": 1.0 if weights is None else weights[table["participant"]].to_numpy(float),
            "group": division.groups(answers),
        }
    )
    if lacking := int(rows["group"].isna().sum()):
        warn(
            f"{answers.question}: {lacking:,} of the {len(rows):,} answers are left out, as their "
            f"people are in no group of {', '.join(division.of_people)}."
        )
    if answers.ballots:
        left, right = codes(table["left"], images), codes(table["right"], images)
        won = WIN * codes(table["choice"], CHOICES) / RIGHT
        sides = (
            rows.assign(image=left, opponent=right, value=WIN - won),
            rows.assign(image=right, opponent=left, value=won),
        )
        rows = pd.concat(sides, ignore_index=True).query("opponent >= 0")
    else:
        rows = rows.assign(image=codes(table["image"], images), value=table["rating"].to_numpy())
    return rows[(rows["image"] >= 0) & rows["group"].notna() & rows["value"].notna()]


def head_to_head(rows: pd.DataFrame, division: Division) -> bool:
    """Whether every vote is between photos of one place."""
    if division.places is None or "opponent" not in rows:
        return False
    place = division.places.to_numpy()
    return bool((place[rows["image"]] == place[rows["opponent"]]).all())


def require_random_pairs(answers: Answers, rows: pd.DataFrame, division: Division) -> None:
    source = answers.source
    if source.pairing == "adaptive":
        raise StreetpanelError(
            f"{_NEEDS}, and {source.name} has adaptive pairs, where every photo wins about half of "
            "its votes. Collect votes on random or balanced pairs, or leave out --by."
        )
    kind = division.sets.cat.codes.to_numpy(np.int64)
    if division.phases is not None:
        kind = 2 * kind + division.phases.cat.codes.to_numpy()
    if not _mixed(kind, rows["image"].to_numpy(), rows["opponent"].to_numpy()):
        raise StreetpanelError(
            f"{_NEEDS}. On {answers.question}, photos met those of their own {division.by} far "
            "more or less often than by chance, so the sets' win rates don't compare. Collect "
            "votes on random pairs, or take one stratum at a time with --keep."
        )
    strata = source.image_attribute("stratum").reindex(division.sets.index[rows["image"].unique()])
    if strata.nunique() > 1:
        warn(
            f"{answers.question}: photos were compared only within a stratum, so a win rate is "
            "against a random photo of the same stratum. What divides the strata does not show."
        )


def _mixed(kind: Ints, image: Ints, opponent: Ints) -> bool:
    """Whether as many distinct pairs are within a set as chance would put there."""
    pairs = np.unique((image * len(kind) + opponent)[image < opponent])
    if not len(pairs):
        return True
    first, second = np.divmod(pairs, len(kind))
    shown = np.bincount(np.r_[first, second], minlength=len(kind)).astype(float)
    itself = shown @ shown
    expected = ((np.bincount(kind, shown) ** 2).sum() - itself) / (shown.sum() ** 2 - itself)
    excess = np.mean(kind[first] == kind[second]) - expected
    if abs(excess) <= _EXCESS * expected:
        return True
    return bool(chdtrc(1, len(pairs) * excess**2 / (expected * (1 - expected))) > _CHANCE)


def fixed_pairs(rows: pd.DataFrame) -> Ints | None:
    """A number for each row's pair, if many people got the same few pairs."""
    sides = np.sort(rows[["image", "opponent"]].to_numpy(), axis=1)
    found, pair = np.unique(sides[:, 0] * (sides.max() + 1) + sides[:, 1], return_inverse=True)
    possible = max(math.comb(rows["image"].nunique(), 2), 1)
    by_chance = -possible * math.expm1(-len(rows) / 2 / possible)
    return pair if len(found) < min(by_chance, len(rows) / 2) / 1.5 else None
