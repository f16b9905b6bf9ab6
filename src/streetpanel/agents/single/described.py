"""Utilities for a question that nobody has answered: its captions, and the fits that it resembles.

Captions find what a question is about. The fitted questions add what people respond to and no
caption names, such as wear and light.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import Calibration, ImageModel
from streetpanel.agents.understanding import Understanding
from streetpanel.prompts.templates import Prompts
from streetpanel.qualities.entries import bank
from streetpanel.scoring.arrays import Floats

# With people, as intervals assume: a little under the mean of the questions that were measured.
DESCRIBED_R = 0.55
_CAPTIONS_BESIDE_FITS = 0.35  # in people's standard deviations, for one of the readings
_DOUBT = 1.5  # of a resemblance, as a ridge
_PHOTOS_TO_HALVE = 20  # a resemblance that is estimated from this few counts by half


@dataclass(frozen=True, eq=False)
class Related:
    """An encoder's fit to the questions of SPECS, which reads their captions by itself."""

    model: ImageModel
    spreads: Floats

    @classmethod
    def of(cls, calibration: Calibration) -> Self:
        model, prompts = calibration.images, Prompts()
        assert model is not None
        wordings = filter(None, map(prompts.listed, model.questions))
        captions = [(each.caption_high, each.caption_low) for each in wordings]
        folds = [
            fold.model_copy(update={"loadings": np.diagflat(fold.slopes)[: len(captions)].tolist()})
            for fold in model.folds
        ]
        spreads = [calibration.choices.of(name).spread for name in model.questions]
        return cls(
            model.model_copy(update={"captions": captions, "folds": folds}), np.array(spreads)
        )

    def column_of(self, understood: Understanding) -> int | None:
        """If it is one of these questions or its reverse, with the captions that were fitted."""
        wording = understood.wording.reversed() if understood.is_reversed else understood.wording
        ends = (wording.caption_high, wording.caption_low)
        is_one = understood.basis == "built in" and ends in self.model.captions
        return self.model.captions.index(ends) if is_one else None

    def standardised(self, outputs: Floats) -> Floats:
        """The questions' columns, in people's standard deviations."""
        return outputs[:, : len(self.spreads)] / self.spreads

    def weights(self, understood: Understanding, readings: Floats, scores: Floats) -> Floats:
        """On the related `scores`, by regression. The bank guesses how its qualities resemble them.

        For a study's own ends, that is how their `readings` go with the scores on these photos.
        """
        names = list(self.model.questions)
        if understood.basis == "bank":
            alike = np.array([understood.resembles.get(name, 0) for name in names])
        else:
            table = pd.DataFrame(np.column_stack([readings, scores])).corr().fillna(0)
            alike = table.to_numpy()[0, 1:] * len(readings) / (len(readings) + _PHOTOS_TO_HALVE)
        among = np.array([[bank()[a].resembles.get(b, a == b) for b in names] for a in names])
        return np.linalg.solve((among + among.T) / 2 + _DOUBT * np.eye(len(names)), alike)


def weight_of_captions(related: Related | None) -> float:
    return _CAPTIONS_BESIDE_FITS if related else DESCRIBED_R
