"""What each person thinks of each image, which is all that the tests of taste need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from streetpanel.evaluation.subgroups.shuffling import renumbered
from streetpanel.scoring.arrays import Flags, Floats, Ints
from streetpanel.scoring.choice_model import EQUAL, LEFT

# An image's mean is shrunk as if it had this many more opinions of 0.
_PRIOR_OPINIONS = 8
# Above 0, so that the opposite taste cannot pass for the same taste on a negative scale.
_SMALLEST_SCALE = 0.05
# In standard errors, so that a group that votes at random is seldom taken for a contrary one.
_CONTRARY_HANDICAP = 0.7


@dataclass(frozen=True)
class Opinions:
    """One entry for each person and image that met in a rating, or in a vote that was no tie."""

    person: Ints
    image: Ints
    value: Floats
    """Of votes: the mean of +1 for a win and -1 for a loss, allowing for the opponents."""

    @classmethod
    def of(cls, person: Ints, left: Ints, right: Ints, choice: Ints) -> Opinions:
        decided = (choice != EQUAL) & (left != right)
        if not decided.any():
            return cls(person[:0], left[:0], np.zeros(0))
        won = np.where(choice[decided] == LEFT, 1.0, -1.0)
        result, shown = np.concatenate([won, -won]), np.concatenate([left[decided], right[decided]])
        people = int(person.max()) + 1
        keys, entry = np.unique(shown * people + np.tile(person[decided], 2), return_inverse=True)
        image, owner = np.divmod(keys, people)
        meetings = np.bincount(entry)
        raw = cls(owner, image, np.bincount(entry, result) / meetings)

        opponent = np.roll(raw.of_others()[entry], len(won))
        # Only the departure from the image's usual opponent is allowed for. Where everyone saw
        # the same pairs, more would turn a difference of scale into one of taste.
        opponent -= (np.bincount(shown, opponent) / np.maximum(np.bincount(shown), 1))[shown]
        slope = np.clip(-(result @ opponent) / (opponent @ opponent + 1e-9), 0, 2)
        return cls(owner, image, raw.value + slope * np.bincount(entry, opponent) / meetings)

    def of_others(self, prior: float = _PRIOR_OPINIONS) -> Floats:
        """For each entry, the shrunken mean opinion of everyone else on that image."""
        total, count = np.bincount(self.image, self.value), np.bincount(self.image)
        return (total[self.image] - self.value) / (count[self.image] - 1 + prior)

    def where(self, keep: Flags) -> Opinions:
        return Opinions(self.person[keep], self.image[keep], self.value[keep])

    def comparable(self, group: Ints) -> Opinions:
        """Those of people with a group (not -1) on images that two of them judged, renumbered."""
        kept = self.where(group[self.person] >= 0)
        kept = kept.where(np.bincount(kept.image)[kept.image] > 1)
        return Opinions(kept.person, renumbered(kept.image), kept.value)

    def cells(self, label: Ints, labels: int, images: int) -> tuple[Floats, Floats]:
        """Counts and sums, as labels by images, given a label for each entry."""
        cell, shape = label * images + self.image, (labels, images)
        count, total = (np.bincount(cell, each, labels * images) for each in (None, self.value))
        return count.astype(float).reshape(shape), np.asarray(total, float).reshape(shape)


def scales(agreement: Floats, exposure: Floats, noise: float) -> Floats:
    """Each group's slope on other people's opinions, over everyone's, with a prior of 1 ± 1.

    A slope on a mean that included the group's own noise would be pulled towards 1.
    """
    common = np.maximum(agreement.sum(axis=0), 0) / (exposure.sum(axis=0) + 1e-9)
    scale = (common * agreement + noise) / (common**2 * exposure + noise)
    return np.asarray(np.maximum(scale, _SMALLEST_SCALE))


def contrariness(agreement: Floats, exposure: Floats, square: Floats, opinions: Floats) -> Floats:
    """A minority that goes against everyone else shows it far sooner than its own agreement."""
    doubt = square * exposure * (1 + opinions / opinions.sum(axis=0))
    return np.asarray((-agreement / np.sqrt(doubt + 1e-9)).max(axis=0) - _CONTRARY_HANDICAP)
