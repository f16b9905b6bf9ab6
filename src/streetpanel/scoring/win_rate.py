"""The share of comparisons won, from 0 to 10, with a tie as half a win."""

import numpy as np

from streetpanel.scoring.choice_model import RIGHT
from streetpanel.scoring.q import Ints, Scores

# With many votes each image has both beaten and lost to every other, and Q becomes
# W - (W - L) / (images - 1) plus a constant: flat for three images, and upside down for two.
MIN_IMAGES_FOR_Q = 4


def win_rates(left: Ints, right: Ints, choice: Ints, images: int) -> Scores:
    image, credit = np.concatenate([left, right]), np.concatenate([RIGHT - choice, choice]) / RIGHT
    comparisons = np.bincount(image, minlength=images)
    score = 10 * np.bincount(image, credit, minlength=images) / np.maximum(comparisons, 1)
    return Scores(np.where(comparisons > 0, score, np.nan), comparisons)
