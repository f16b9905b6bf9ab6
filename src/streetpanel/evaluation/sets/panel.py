"""The panel's score of each photo, and whether the judged photos look like a random sample."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from streetpanel.evaluation.question_scores import Predictors
from streetpanel.evaluation.sets.division import Division
from streetpanel.evaluation.sets.sample import name_of
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.cross_fitting import cross_fitted
from streetpanel.scoring.utility_prior import FeatureScale

_FALSE_ALARMS = 0.01
# The size of the scores on this very question, beside that of all other features together.
_OWN = 1.0


def panel_scores(prior: Predictors, rows: pd.DataFrame, division: Division, seed: int) -> Floats:
    """By photo of the division, or NaN. `rows` are from `showings`."""
    table, scaled = prior.joined()
    values = table.reindex(division.sets.index).to_numpy(float)
    covered = ~np.isnan(values).all(axis=1)
    if values.shape[1] == 1 or not covered.any():
        return np.asarray(values[:, 0])
    features = FeatureScale(values[covered], scaled)(values)
    if prior.is_own:
        own = values[:, :1]
        features = np.hstack([features, _OWN * FeatureScale(own[covered])(own)])
    photos = np.arange(len(values))
    measured = rows.groupby("image")["value"].mean().reindex(photos).to_numpy()
    places = photos if division.places is None else division.places.to_numpy()
    sets = division.sets.cat.codes.to_numpy(np.int64)
    measured = np.where(covered, measured, np.nan)
    scores = cross_fitted(features, measured, sets, places, np.random.default_rng(seed))
    return np.where(covered, scores, np.nan)


def unlike_their_set(panel: Floats, rows: pd.DataFrame, sets: pd.Series) -> list[str]:
    """Where the judged photos rank too high or low in their set, or too near its middle or ends."""
    own_set = sets.cat.codes.to_numpy()
    rank = pd.Series(panel).groupby(own_set).rank(pct=True)
    from_middle = (rank - rank.groupby(own_set).transform("mean")).abs()
    judged = rows[["group", "image"]].drop_duplicates()
    chances = []
    for measure in (rank, from_middle):
        whole = measure.groupby(own_set).agg(["mean", "var", "count"])
        keys = [judged["group"].array, own_set[judged["image"]]]
        sample = measure.iloc[judged["image"]].groupby(keys, observed=True).agg(["mean", "count"])
        whole = whole.loc[sample.index.get_level_values(1)].set_axis(sample.index)
        error = np.sqrt(whole["var"] * (1 / sample["count"] - 1 / whole["count"]))
        gap = (sample["mean"] - whole["mean"]).abs()
        chances.append(2 * ndtr(-gap / error.where(error > 1e-9)))
    tests = pd.concat(chances, axis=1)
    unlike = tests.index[tests.min(axis=1) * tests.count().sum() < _FALSE_ALARMS]
    return [name_of(sets.cat.categories[at], group) for group, at in unlike]
