"""Which photos `score --by` is about, beside those that people judged."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

import pandas as pd

from streetpanel.core.responses import Responses
from streetpanel.datasets.conditions import Condition, Conditions, conditions_in
from streetpanel.errors import StreetpanelError
from streetpanel.messages import silenced

Reader = Callable[[Sequence[Condition]], Responses]
"""The answers, with only these conditions of `keep`."""
# Repeated answers on the kept photos, and on the dropped ones, that all share their fate.
_SURELY_NO_CHANCE = 5


def choosing_photos(
    read: Reader, source: Responses, keep: Conditions | None, known: Collection[str]
) -> Condition | None:
    """A condition that removed photos, and is on none of the `known` columns of all the photos.

    What it has left of the answers can't show that, so they are read again without it.
    """
    pending = conditions_in(keep)
    while unknown := [each for each in pending if not each.among(known)]:
        pending.remove(last := unknown[-1])
        try:
            with silenced():
                whole = read(pending)
        except StreetpanelError:
            return last
        if _is_by_photo(whole, source):
            return last
        source = whole
    return None


def _is_by_photo(whole: Responses, part: Responses) -> bool:
    """A condition on people takes some answers of many photos, and one on photos all of some."""
    before, after = _shown(whole), _shown(part)
    before = before[before["question"].isin(after["question"].unique())]
    answers, left = _counts(before, after, "image")
    if left.all():
        return False
    divided = int(left.between(1, answers - 1).sum())
    repeats = min((answers[left == 0] - 1).sum(), (left[left > 0] - 1).sum())
    if repeats >= _SURELY_NO_CHANCE * (divided + 1):
        return True
    if divided or whole.published.size or not whole.knows_participants:
        return not divided
    given, left = _counts(before, after, "participant")
    return bool(left.between(1, given - 1).any())


def _shown(source: Responses) -> pd.DataFrame:
    sides = (source.votes.rename(columns={side: "image"}) for side in ("left", "right"))
    tables = (source.ratings, source.published, *sides)
    return pd.concat([each.filter(["participant", "question", "image"]) for each in tables])


def _counts(before: pd.DataFrame, after: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    counts = before[column].value_counts()
    return counts, after[column].value_counts().reindex(counts.index, fill_value=0)
