"""How much a panel's scores count in a set's mean: a slope, learnt from the judged images.

That is the power tuning of Angelopoulos, Duchi and Zrnic (2023), "PPI++: efficient
prediction-powered inference". A few images give a poor slope, so here each set's is shrunk towards
that of all sets (DerSimonian and Laird 1986), and that towards 0, by the evidence.
"""

from __future__ import annotations

import numpy as np

from streetpanel.scoring.arrays import Flags, Floats, Ints

# Interquartile ranges beyond a quartile at which a score is cut. One wild score of an image that
# nobody judged would otherwise move the mean, and leave no trace in the interval.
_FENCE = 2.0
_FEWEST_DEGREES = 3
# A slope counts from this F ratio up. At 1, a useless panel widens small samples' intervals by 3%.
_CAUTION = 2.0
_TINY = 1e-9


def tuned(measured: Floats, panel: Floats, sets: Ints) -> tuple[Floats, Floats]:
    """By image: how far the panel puts it from its set's mean, on people's scale.

    `measured` is people's mean, or NaN. The second result is for judged images, each with a slope
    that was learnt without it, so that its residual shows the slope's error too.
    """
    judged = ~np.isnan(measured)
    scores, own, count = _standardised(panel, sets, judged), sets[judged], sets.max() + 1
    n = np.bincount(own, minlength=count)
    x, y = (
        each - (np.bincount(own, each, count) / np.maximum(n, 1))[own]
        for each in (scores[judged], measured[judged])
    )
    unit = np.abs(y).max(initial=0) or 1.0
    y /= unit
    products = np.array([x * x, x * y, y * y])
    sums = np.array([np.bincount(own, each, count) for each in products], float)
    whole = _terms(sums, n)
    without = _terms(sums[:, own] - products * (n / np.maximum(n - 1, 1))[own], n[own] - 1)
    total = whole.sum(axis=1, keepdims=True)
    # Where every image was judged, there is nothing left to predict.
    gain = unit * (n < np.bincount(sets))
    held_out = np.zeros(len(sets))
    held_out[judged] = _slopes(without, total - whole[:, own] + without) * gain[own] * x
    return (_slopes(whole, total) * gain)[sets] * scores, held_out


def _standardised(panel: Floats, sets: Ints, judged: Flags) -> Floats:
    """Within each set, so that no bias of level or scale matters. A missing score becomes 0."""
    scores = np.zeros(len(panel))
    known = np.flatnonzero(np.isfinite(panel))
    known = known[np.lexsort((panel[known], sets[known]))]
    for own in np.split(known, np.flatnonzero(np.diff(sets[known])) + 1):
        values = panel[own]
        if len(seen := values[judged[own]]) < 2 or seen[0] == seen[-1]:
            continue
        span = seen[-1] - seen[0]
        low, high = values[len(own) // 4], values[-1 - len(own) // 4]
        if high > low:
            values = values.clip(low - _FENCE * (high - low), high + _FENCE * (high - low))
        values = values.clip(seen[0] - span, seen[-1] + span)
        scores[own] = (values - values.mean()) / (values.std() or 1)
    return scores


def _terms(sums: Floats, n: Ints) -> Floats:
    """What a set adds to the pooled regression, from its sums of squares and products."""
    varies = sums[0] > _TINY
    xx, xy, yy = sums * varies
    return np.array([xx, xy, yy, xy**2 / np.maximum(xx, _TINY), xx**2, varies, (n - 1) * varies])


def _slopes(own: Floats, total: Floats) -> Floats:
    xx, xy, yy, explained_apart, xx_squared, sets, degrees = total
    xx = np.maximum(xx, _TINY)
    explained = xy**2 / xx
    noise = np.maximum(yy - explained_apart, _TINY) / np.maximum(degrees - sets, 1)
    common = xy / xx * np.maximum(1 - _CAUTION * noise / np.maximum(explained, _TINY**2), 0)
    others = np.maximum(sets - 1, 0)
    excess = explained_apart - explained - noise * (others + np.sqrt(2 * others))
    spread = (others > 0) * np.maximum(excess, 0) / np.maximum(xx - xx_squared / xx, _TINY)
    slopes = common + spread * (own[1] - common * own[0]) / (spread * own[0] + noise)
    return np.where(degrees - sets >= _FEWEST_DEGREES, slopes, 0)
