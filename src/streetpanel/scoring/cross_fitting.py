"""One score for each image from many features, by ridge regressions that never saw that image.

So a judged image is predicted no better than one that nobody judged, which prediction-powered
inference needs (Zrnic and Candes 2024, "Cross-prediction-powered inference").
"""

from __future__ import annotations

import numpy as np

from streetpanel.scoring.arrays import Floats, Ints

_FOLDS = 10
_FEWEST_TO_FIT = 5
# For features whose variances add up to 1.
_PENALTIES = np.geomspace(1e-2, 1e2, 25)[:, None]


def cross_fitted(
    features: Floats, measured: Floats, sets: Ints, places: Ints, random: np.random.Generator
) -> Floats:
    """By image. `measured` is people's mean or NaN. Images of one place are held out together.

    Only differences within a set are learnt. `features` are scaled, as by `FeatureScale`.
    """
    fold = (random.permutation(places.max() + 1) % _FOLDS)[places]
    scores = np.zeros(len(features))
    for held_out in range(_FOLDS):
        seen = ~np.isnan(measured) & (fold != held_out)
        if seen.sum() >= _FEWEST_TO_FIT and features.size:
            own = fold == held_out
            weights = _ridge(np.column_stack([features[seen], measured[seen]]), sets[seen])
            scores[own] = features[own] @ weights
    return scores


def _ridge(table: Floats, sets: Ints) -> Floats:
    """The last column on the others, within sets, with the penalty of most marginal likelihood."""
    _, own, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), table.shape[1]))
    np.add.at(sums, own, table)
    table = table - (sums / sizes[:, None])[own]
    features, measured = table[:, :-1], table[:, -1]
    if len(features) < features.shape[1]:
        strengths, by_image = np.linalg.eigh(features @ features.T)
        axes = features.T @ by_image / np.sqrt(np.maximum(strengths, 1e-12))
    else:
        strengths, axes = np.linalg.eigh(features.T @ features)
    signal = axes.T @ (features.T @ measured)
    shrunk = 1 / (strengths.clip(0) + _PENALTIES)
    left = np.maximum(measured @ measured - shrunk @ signal**2, 1e-300)
    misfit = (len(sets) - len(sizes)) * np.log(left) - np.log(_PENALTIES * shrunk).sum(axis=1)
    return np.asarray(axes @ (signal * shrunk[misfit.argmin()]))
