"""Where the marks of a scatter of scores go."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from streetpanel.evaluation.agreement import Agreement


@dataclass(frozen=True)
class ScoreAxis:
    """One range for both axes of every scatter, drawn as 0 to 100, so that all can be compared."""

    low: int
    high: int

    @classmethod
    def covering(cls, agreements: Sequence[Agreement]) -> ScoreAxis:
        scores = [
            score
            for each in agreements
            for side in ("human", "synthetic")
            for score in each.photos[side].tolist()
        ]
        low, high = min(scores, default=0), max(scores, default=10)
        return cls(math.floor(low), max(math.ceil(high), math.floor(low) + 1))

    @property
    def ticks(self) -> range:
        return range(self.low, self.high + 1, 1 if self.high - self.low <= 5 else 2)

    def position(self, score: float) -> float:
        return round(100 * (score - self.low) / (self.high - self.low), 1)

    def dots(self, photos: pd.DataFrame) -> str:
        """An SVG path of zero-length strokes, which takes a third of the bytes of circles."""
        return "".join(
            f"M{self.position(human):g} {100 - self.position(synthetic):g}h0"
            for human, synthetic in zip(photos["human"], photos["synthetic"], strict=True)
        )
