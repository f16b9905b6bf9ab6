"""Photos with known utilities, and people who vote on them."""

import numpy as np
import pandas as pd
from PIL import Image

from streetpanel.scoring.choice_model import CHOICES, draw, probabilities


def paint(folder, count, seed=0):
    """Returns each photo's brightness and redness, of unit spread. Speckles tell them apart."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    traits = pd.DataFrame(
        random.normal(size=(count, 2)).clip(-2.5, 2.5),
        [f"{seed}-{index}" for index in range(count)],
        ["bright", "red"],
    )
    for name, (bright, red) in traits.iterrows():
        colour = 128 + 22 * bright + 14 * red * np.array([1, 0, -1])
        speckled = colour + random.normal(0, 12, (16, 16, 1))
        picture = Image.fromarray(speckled.clip(0, 255).astype("u1"))
        picture.resize((96, 96), Image.Resampling.BICUBIC).save(folder / f"{name}.png")
    return traits


def vote(utilities, people=400, each=5, seed=0, log_threshold=-1.3, habit_sd=1.0):
    """`utilities` has a column a question; it may be a function of the participant's index."""
    random = np.random.default_rng(seed)
    of = utilities if callable(utilities) else lambda _: utilities
    images, person = of(0).index, np.repeat(np.arange(people), each)
    thresholds = np.exp(log_threshold + habit_sd * random.normal(size=people))[person]
    seen = np.stack([of(index).to_numpy() for index in range(people)])
    tables = []
    for column, question in enumerate(of(0)):
        left = random.integers(len(images), size=len(person))
        right = (left + random.integers(1, len(images), size=len(person))) % len(images)
        chances = probabilities(
            seen[person, left, column] - seen[person, right, column], thresholds
        )
        choice = np.array(CHOICES)[draw(chances, random.random(len(person)))]
        shown = {"left": images[left], "right": images[right], "choice": choice}
        tables.append(
            pd.DataFrame({"participant": person.astype(str), "question": question, **shown})
        )
    return pd.concat(tables, ignore_index=True)


def rate(worth, people=60, each=None, seed=0, cuts=(-0.3, 0.3), points=(0, 0.5, 1), leniency=0.4):
    """`worth` is a function of the participant's index, and so may `cuts` be. It gives a series."""
    random, tables = np.random.default_rng(seed), []
    for person in range(people):
        own = worth(person) if each is None else worth(person).sample(each, random_state=random)
        seen = own + random.normal(0, leniency) + random.normal(size=len(own))
        at = np.searchsorted(cuts(person) if callable(cuts) else cuts, seen)
        answers = {"image": own.index, "rating": np.array(points)[at]}
        tables.append(pd.DataFrame({"participant": f"p{person}", **answers}))
    return pd.concat(tables, ignore_index=True)
