"""Votes with known properties."""

import numpy as np
import pandas as pd


def simulate_votes(
    seed, *, photos=30, people=60, questions=("safe",), spread=0.0, lean=0.0, habit=0.0, tie=0.5
):
    """Five random pairs a person and question, from an ordered logit.

    `spread` is the standard deviation of the photos' utilities, `lean` everyone's pull to the
    left and `habit` the standard deviation of each person's own.
    """
    rng = np.random.default_rng(seed)
    person, question, _ = np.indices((people, len(questions), 5)).reshape(3, -1)
    left = rng.integers(photos, size=len(person))
    right = (left + rng.integers(1, photos, size=len(person))) % photos
    utility = rng.normal(0, spread, (len(questions), photos))
    gap = utility[question, left] - utility[question, right]
    gap += rng.normal(lean, habit, people)[person]
    p_left, p_right = 1 / (1 + np.exp(tie - gap)), 1 / (1 + np.exp(tie + gap))
    draw = rng.random(len(person))
    names = np.array([f"photo {number}" for number in range(photos)])
    return pd.DataFrame(
        {
            "participant": np.array([f"P{number}" for number in range(people)])[person],
            "question": np.array(questions)[question],
            "left": names[left],
            "right": names[right],
            "choice": np.select([draw < p_left, draw > 1 - p_right], ["left", "right"], "equal"),
            "p_left": p_left,
            "p_equal": 1 - p_left - p_right,
            "p_right": p_right,
        }
    )


def without_probabilities(votes):
    return votes.assign(p_left=np.nan, p_equal=np.nan, p_right=np.nan)
