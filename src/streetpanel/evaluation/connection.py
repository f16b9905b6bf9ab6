"""Which photos a chain of comparisons links, and so can be ranked together."""

from __future__ import annotations

import numpy as np
import pandas as pd


def linked_groups(votes: pd.DataFrame) -> pd.Series:
    """A number for each photo in one question's votes, equal for photos that are linked."""
    photo, names = pd.factorize(pd.concat([votes["left"], votes["right"]]))
    left, right = np.split(photo, 2)
    group = np.arange(len(names))
    while (group[left] != group[right]).any():
        lower = np.minimum(group[left], group[right])
        np.minimum.at(group, photo, np.tile(lower, 2))
        group = group[group]  # jump ahead, or a long chain would take a pass for each link
    return pd.Series(group, names)
