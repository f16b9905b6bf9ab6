"""Score tables from a vote table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from streetpanel.scoring.choice_model import CHOICES
from streetpanel.scoring.q import Ints, Scores
from streetpanel.scoring.win_rate import MIN_IMAGES_FOR_Q

FEW_IMAGES = (
    f"Q can't rank fewer than {MIN_IMAGES_FOR_Q} images, so each score here is the share of "
    "comparisons won, from 0 to 10, with a tie as half a win."
)


def codes(column: pd.Series, labels: Sequence[str]) -> Ints:
    return np.asarray(pd.Index(labels).get_indexer(column), np.int64)


def score_table(
    votes: pd.DataFrame,
    images: Sequence[str],
    questions: Sequence[str],
    scorer: Callable[[Ints, Ints, Ints, int], Scores],
) -> pd.DataFrame:
    """image, question, score, comparisons. An image without votes has a row, and no score."""
    left, right = codes(votes["left"], images), codes(votes["right"], images)
    choice, asked = codes(votes["choice"], CHOICES), codes(votes["question"], questions)
    tables = []
    for index, question in enumerate(questions):
        own = asked == index
        scores = scorer(left[own], right[own], choice[own], len(images))
        tables.append(pd.DataFrame({"image": images, "question": question, **vars(scores)}))
    return pd.concat(tables, ignore_index=True)
