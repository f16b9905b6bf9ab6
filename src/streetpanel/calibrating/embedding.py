"""Photos as a few hundred numbers, on which a ridge regression is the fit of a calibration."""

from collections.abc import Sequence

import numpy as np

from streetpanel.agents.backends.local.models import CaptionModel
from streetpanel.agents.calibration import UNSEEN
from streetpanel.agents.single import probes
from streetpanel.agents.single.described import Related
from streetpanel.calibrating.start import likely_directions
from streetpanel.places.near_duplicates import likeness
from streetpanel.places.photos import Photo, views_of
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.reading_fit import SHARE_OF_DIRECTIONS, inverse_sd
from streetpanel.survey_engine.executor import shards_of

_COMPONENTS, _PHOTOS_FOR_COMPONENTS = 150, 1000


def embedding(encoder: CaptionModel, photos: Sequence[Photo], related: Related | None) -> Floats:
    """The features' principal components, then the `related` fits unless they have seen a photo."""
    if related and (related.model.fold_of(list(map(likeness, photos))) != UNSEEN).any():
        related = None

    def read(block: Sequence[Photo]) -> Floats:
        views = views_of(block)
        captions = probes.read_captions(encoder, views, related.model.captions if related else ())
        return probes.by_place(block, np.hstack([probes.block_features(encoder, views), captions]))

    sample = read(photos[:: 1 + len(photos) // _PHOTOS_FOR_COMPONENTS])
    mean, factor = sample.mean(axis=0), inverse_sd(sample.var(axis=0))
    standard = (sample - mean) * factor
    sizes, axes = (each[..., -_COMPONENTS:] for each in np.linalg.eigh(standard @ standard.T))
    parts = [factor[:, None] * standard.T @ (axes * inverse_sd(sizes))]
    shares = [1 - SHARE_OF_DIRECTIONS]
    if related:
        parts.append(likely_directions(related, sample))
        shares.append(SHARE_OF_DIRECTIONS)
    projection = np.hstack(
        [
            part * np.sqrt(share) * inverse_sd((sample @ part).var(axis=0).sum())
            for part, share in zip(parts, shares, strict=True)
        ]
    )
    blocks = shards_of(photos, probes.FEATURES_A_BLOCK)
    return np.vstack([(read(block) - mean) @ projection for block in blocks])
