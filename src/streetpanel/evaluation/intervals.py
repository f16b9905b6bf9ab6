"""Estimates with 95% intervals. They avoid scipy.stats, which takes a second to import."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959964

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int


def clustered_share(hits: Floats, sizes: Floats) -> Estimate:
    """Wilson's interval at the effective sample size of clustered draws.

    Draws are never counted as better than independent, and few clusters widen the interval, as
    in Korn and Graubard (1998).
    """
    n, clusters = float(sizes.sum()), len(sizes)
    share = float(hits.sum()) / n
    effective = n
    if clusters > 1:
        variance = clusters / (clusters - 1) * float(np.sum((hits - share * sizes) ** 2)) / n**2
        if variance > 0:
            widening = (_t_95(clusters - 1) / Z_95) ** 2
            effective = min(n, share * (1 - share) / variance / widening)
    pull = Z_95**2 / effective
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(0.0, centre - reach), min(1.0, centre + reach), int(n))


def correlation(x: Floats, y: Floats) -> Estimate | None:
    """Pearson's r with Fisher's interval, for four points or more. None if a side is constant."""
    if min(np.ptp(x), np.ptp(y)) < 1e-9:
        return None
    r = float(np.corrcoef(x, y)[0, 1])
    if abs(r) == 1:
        return Estimate(r, r, r, len(x))
    centre, reach = math.atanh(r), Z_95 / math.sqrt(len(x) - 3)
    return Estimate(r, math.tanh(centre - reach), math.tanh(centre + reach), len(x))


def _t_95(degrees: int) -> float:
    """Student's 97.5th percentile, by the Cornish-Fisher series: within 1% from 3 degrees."""
    return Z_95 + 2.3723 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3
