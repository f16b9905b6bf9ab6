"""How much a population changes the scores: by weights for people, or by other personas."""

from collections.abc import Iterator

import pandas as pd

from streetpanel.errors import some_of

# A mean change below either is slight: beside the scores' spread, or their intervals' half width.
_OF_THE_SPREAD, _OF_THE_MARGIN = 0.1, 0.2


def about_weights(
    weighted: pd.DataFrame, plain: pd.DataFrame, cause: str = "the weights"
) -> Iterator[str]:
    """From two of `score`'s tables, or of their `image, question, score`."""
    if "source" in weighted and (is_ready := weighted["source"] == "published").any():
        names = some_of([f"'{name}'" for name in weighted["question"][is_ready].unique()])
        yield f"The scores of {names} came ready made, and are not weighted."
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
        names = some_of([f"'{own['question'].iloc[0]}'" for own in slight])
        moved = pd.concat(slight)["change"].abs()
        yield (
            f"The population hardly changes the result for {names}: {cause} move a score by "
            f"{moved.mean():.2g} on average and {moved.max():.2g} at most."
        )
