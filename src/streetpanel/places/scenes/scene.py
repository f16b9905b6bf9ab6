"""What a scene holds, and sets of scenes that cover the possibilities."""

from random import Random
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from streetpanel.errors import StreetpanelError

AMOUNTS = ("trees", "sidewalk", "cars", "people", "shops", "upkeep")
_DECORRELATING_SWAPS = 3000

Amount = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class Scene(BaseModel):
    """Six amounts from 0 to 1, and a seed that settles everything else."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    trees: Amount = 0.5
    sidewalk: Amount = 0.5
    cars: Amount = 0.5
    people: Amount = 0.5
    shops: Amount = 0.5
    upkeep: Amount = 0.5
    seed: int = 0

    def stream(self, *name: object) -> Random:
        """Random numbers for one named thing, so that adding a thing disturbs no other."""
        return Random(repr((self.seed, *name)))


def varied_scenes(count: int, seed: int = 0) -> list[Scene]:
    """Different streets whose amounts form a nearly uncorrelated Latin hypercube."""
    if count < 1:
        raise StreetpanelError(f"Ask for at least one scene, not {count}.")
    rng = Random(repr(("varied scenes", seed)))
    levels = [(level + 0.5) / count for level in range(count)]
    design = np.array([rng.sample(levels, count) for _ in AMOUNTS]).T
    _decorrelate(design, rng)
    return [
        Scene(seed=street, **dict(zip(AMOUNTS, amounts, strict=True)))
        for street, amounts in zip(
            rng.sample(range(2**31), count), design.round(6).tolist(), strict=True
        )
    ]


def _decorrelate(design: np.ndarray, rng: Random) -> None:
    """Swap values within a column whenever that lowers the squared covariances."""
    count, columns = design.shape
    # Whole numbers keep the comparison exact, so every machine makes the same swaps.
    centred = np.rint((2 * design - 1) * count).astype(np.int64)
    for _ in range(_DECORRELATING_SWAPS):
        column, first, second = rng.randrange(columns), rng.randrange(count), rng.randrange(count)
        gap = centred[first] - centred[second]
        before = np.delete(centred[:, column] @ centred, column)
        after = before - gap[column] * np.delete(gap, column)
        if sum(c * c for c in after.tolist()) < sum(c * c for c in before.tolist()):
            for table in (design, centred):
                table[[first, second], column] = table[[second, first], column]
