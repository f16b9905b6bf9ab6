"""How much a population changes the scores: by weights for people, or by other personas."""

from collections.abc import Iterator, Sequence

import pandas as pd

from streetpanel.errors import some_of

# A mean change below either is slight: beside the scores' spread, or their intervals' half width.
_OF_THE_SPREAD, _OF_THE_MARGIN = 0.1, 0.2


def about_weights(
    weighted: pd.DataFrame, plain: pd.DataFrame, cause: str = "the weights"
) -> Iterator[str]:
    """From two of `score`'s tables, or of their `image, question, score`."""
    if "source" in weighted and (is_ready := weighted["source"] == "published").any():
        yield _not_weighted(list(weighted["question"][is_ready].unique()))
        weighted = weighted[~is_ready]
    keys = ["question", "image"]
    both = weighted.reindex(columns=[*keys, "score", "low", "high"]).merge(
        plain[[*keys, "score"]].rename(columns={"score": "plain"}), on=keys
    )
    both = both.dropna(subset=["score", "plain"]).assign(change=both["score"] - both["plain"])
    slight = []
    for question, own in both.groupby("question", sort=False):
        moved, margin = own["change"].abs(), ((own["high"] - own["low"]) / 2).median()
        spread = own["plain"].std(ddof=0)
        if moved.mean() <= _OF_THE_SPREAD * spread or moved.mean() <= _OF_THE_MARGIN * margin:
            slight.append(own)
            continue
        yield (
            f"{cause[0].upper()}{cause[1:]} move the scores of '{question}' by "
            f"{moved.mean():.2g} on average and "
            f"{moved.max():.2g} at most, and their mean by {own['change'].mean():+.2g}. Their "
            f"standard deviation is {spread:.2g}."
        )
    if slight:
        yield _hardly(pd.concat(slight), cause)


def about_weighted_sets(
    weighted: pd.DataFrame, plain: pd.DataFrame, ready_made: Sequence[str]
) -> Iterator[str]:
    """From two of `score --by`'s tables. Only its own interval says if a mean has moved much."""
    if ready_made:
        yield _not_weighted(ready_made)
    both = weighted.assign(change=(weighted["score"] - plain["score"]).round(9))
    both = both[~both["question"].isin(ready_made)].dropna(subset="change")
    margin = ((both["high"] - both["low"]) / 2).fillna(0)
    is_moved = both["change"].abs() > _OF_THE_MARGIN * margin
    is_slight = ~both["question"].isin(both["question"][is_moved])
    for question, own in both[~is_slight].groupby("question", sort=False):
        most = own.iloc[own["change"].abs().argmax()]
        name = " minus ".join(most[["set", "versus"]].dropna())
        yield (
            f"The weights move the scores of '{question}' by up to {most['change']:+.2g}, "
            f"for '{name}'."
        )
    if is_slight.any():
        yield _hardly(both[is_slight], "the weights")


def _not_weighted(questions: Sequence[str]) -> str:
    return f"The scores of {_quoted(questions)} came ready made, and are not weighted."


def _hardly(rows: pd.DataFrame, cause: str) -> str:
    names, moved = _quoted(list(rows["question"].unique())), rows["change"].abs()
    return (
        f"The population hardly changes the result for {names}: {cause} move a score by "
        f"{moved.mean():.2g} on average and {moved.max():.2g} at most."
    )


def _quoted(questions: Sequence[str]) -> str:
    return some_of([f"'{name}'" for name in questions])
