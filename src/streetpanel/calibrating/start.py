"""Where a fit starts: at what the panel would say without the new answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import UNSEEN
from streetpanel.agents.single.described import DESCRIBED_R, Related, weight_of_captions
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.agents.single.probes import by_place, read_captions
from streetpanel.calibrating.images import ReadPhotos, correlation
from streetpanel.calibrating.people import HumanFit
from streetpanel.core.intervals import fisher_interval
from streetpanel.errors import StreetpanelError
from streetpanel.messages import warn
from streetpanel.places.photos import views_of
from streetpanel.scoring.arrays import Floats
from streetpanel.scoring.reading_fit import Prior, inverse_sd

_SHARE_OF_CAPTIONS = 0.6
_BACKWARDS, _UNCLEAR = -0.2, 0.25  # correlations


def with_start(photos: ReadPhotos, panel: SinglePanel) -> ReadPhotos:
    """Not from a fit that has seen these photos, which would flatter the held-out figures."""
    related, encoder = panel.reader.related, panel.reader.encoder
    fits = filter(None, (panel.model, related.model if related else None))
    if seen := max((sum(fit.fold_of(photos.likenesses) != UNSEEN) for fit in fits), default=0):
        qualities = map(panel.quality, range(len(panel.study.questions)))
        if all(each and each.photos <= seen for each in qualities):  # that fit is being made again
            return photos
        related = None
    if related and encoder:
        captions = related.model.captions
        read = by_place(panel.photos, read_captions(encoder, views_of(panel.photos), captions))
        photos = replace(
            photos,
            features=np.hstack([photos.features, read]),
            captions=captions,
            least_oddity=related.model.usual_oddity,
        )
    return replace(photos, prior=_prior(panel, related, photos.readings, photos.features))


def check_direction(
    panel: SinglePanel, photos: ReadPhotos, people: HumanFit, what: str, must_agree: bool = False
) -> None:
    """A fit would follow a scale that is backwards as closely as any.

    `must_agree` is for a source that is trusted less than the ends are.
    """
    for index, question in enumerate(panel.study.questions):
        understood = panel.understood.get(question.name)
        if not (panel.reader.encoder and understood and understood.basis != "text"):
            continue
        own, theirs = photos.readings[:, index, 0], people.targets.utility[photos.rows, index]
        both = pd.DataFrame({"model": own, "human": theirs}).dropna()
        r = fisher_interval(correlation(both) or 0, len(both))
        found = f"the encoder's reading of the ends (r = {r.value:.2f} on {r.n:,} photos)"
        if r.high < 0 and r.value < _BACKWARDS:
            raise StreetpanelError(
                f"On '{question.name}', {what} run against {found}, so one of them has the scale "
                "backwards. If high scores mean less of it, ask the reverse question. Otherwise "
                "mend high and low, which `streetpanel describe` shows."
            )
        if must_agree and (r.low <= 0 or r.value < _UNCLEAR):
            raise StreetpanelError(
                f"On '{question.name}', {what} do not clearly agree with {found}, so they may be "
                "noise or run backwards. Drop --teacher, or choose a larger one."
            )
        if r.low <= 0 and r.value < _UNCLEAR:
            warn(
                f"On '{question.name}', {what} do not clearly agree with {found}. Check which way "
                "the scale runs, and look at the highest and lowest photos."
            )


def _prior(
    panel: SinglePanel, related: Related | None, readings: Floats, features: Floats
) -> Prior:
    """`readings` are (photos, questions, models). No person's answer goes into it.

    With `related`, the features end in the readings of its captions, and the panel's fits count.
    """
    weights = np.zeros((features.shape[1], readings.shape[1]))
    directions = related.standardised(related.model.linear().weights) if related else weights[:, :0]
    factors = inverse_sd(np.nanvar(readings, axis=0))
    slopes = DESCRIBED_R * factors / np.sqrt(np.maximum((factors > 0).sum(-1, keepdims=True), 1))
    for index, question in enumerate(panel.study.questions):
        understood = panel.understood.get(question.name)
        if related and panel.model and (name := panel.fitted_as[index]):
            fit, output = panel.model.linear(), list(panel.model.questions).index(name)
            slopes[index] = fit.slopes[output] / panel.spread(index)
            own = panel.sign(index) * fit.weights[:, output] / panel.spread(index)
            weights[: len(own), index] = own
        elif related and understood and understood.is_described:
            slopes[index] = weight_of_captions(related) * factors[index]
            reading = readings[:, index] @ factors[index]
            alike = related.weights(understood, reading, features @ directions)
            weights[:, index] = directions @ alike
        elif understood and understood.basis == "text":
            slopes[index] = 0
    return Prior(slopes, weights, likely_directions(related, features) if related else directions)


def likely_directions(related: Related, features: Floats) -> Floats:
    """The related fits, and their captions alone at a smaller size. `features` end in those."""
    fits, count = related.standardised(related.model.linear().weights), len(related.model.captions)
    size = np.sqrt(_SHARE_OF_CAPTIONS * (features @ fits).var(axis=0).mean())
    alone = np.zeros((features.shape[1], count))
    alone[-count:] = np.diag(size * inverse_sd(features[:, -count:].var(axis=0)))
    return np.hstack([fits, alone])
