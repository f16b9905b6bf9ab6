"""Ratings from a process that is not the pilot's own: a logistic curve, and real sets."""

import numpy as np
import pandas as pd

from streetpanel.core.ballots import Ratings
from streetpanel.survey_engine.design import balanced_images


class World:
    """Cane users differ much in leniency, and scooter users little."""

    def __init__(self, photos=40, taste_for_sets=0.0):
        self.random, self.taste_for_sets = np.random.default_rng(0), taste_for_sets
        self.worth = 1.5 * self.random.standard_normal(photos)
        self.ids = np.array([f"p{at:03}" for at in range(photos)])
        self.district = np.arange(photos) % 2
        self.images = pd.DataFrame(
            {"image": self.ids, "district": np.array(["N", "S"])[self.district]}
        )

    def ratings(self, people, each, aid="cane", shift=0.0, photos=None):
        photos, random = np.arange(len(self.ids)) if photos is None else photos, self.random
        hands = balanced_images(
            int(random.integers(2**31)), 0, np.arange(people), each, len(photos)
        )
        person, image = np.repeat(np.arange(people), each), photos[hands.ravel()]
        leniency = random.normal(shift, 1.5 if aid == "cane" else 0.5, people)[person]
        liking = random.normal(0, self.taste_for_sets, (people, 2))[person, self.district[image]]
        felt = self.worth[image] + leniency + liking + random.logistic(size=len(image))
        return Ratings(person, image, np.digitize(felt, [-0.6, 0.1]) / 2, pd.Index(self.ids))

    def table(self, people, each, aids=("cane",), photos=None):
        """The same people answer for every aid."""
        parts = []
        for aid in aids:
            own = self.ratings(people, each, aid, photos=photos)
            columns = {"participant": own.person, "aid": aid, "question": "passable"}
            parts.append(
                pd.DataFrame(columns | {"image": self.ids[own.image], "rating": own.rating})
            )
        return pd.concat(parts, ignore_index=True)

    def redesigned(self):
        """Every other photo becomes one of the street before it, a little changed."""
        self.worth[1::2] = self.worth[::2] + self.random.normal(0, 0.3, len(self.ids) // 2)
        phase = np.where(self.district, "after", "before")
        return self.images.assign(street=np.arange(len(self.ids)) // 2, phase=phase)

    def prior(self, r):
        score = r * self.worth / 1.5 + (1 - r**2) ** 0.5 * self.random.standard_normal(
            len(self.ids)
        )
        return pd.DataFrame({"image": self.ids, "question": "passable", "score": score})
