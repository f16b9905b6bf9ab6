"""Which photos a teacher reads, and how a fit to its readings becomes part of a calibration."""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np

from streetpanel.agents.calibration import (
    Calibration,
    FittedQuestion,
    Fold,
    ImageModel,
    Packed,
    Quality,
    Taught,
)
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.reading_fit import Linear, inverse_sd

# How closely a teacher is assumed to follow people, as nothing in a study can measure that. The
# second is about what the default language model reaches within a city of SPECS.
HOSTED_TEACHER_R, LOCAL_TEACHER_R = 0.55, 0.35
_DIRECTIONS = 50


def representatives(features: Floats, count: int, seed: int) -> Ints:
    """The photo nearest to the middle of each of `count` kinds of scene, by k-means.

    They cover the variety, and still come in the numbers of the whole set. Greedy variance
    reduction teaches no better, and favours extremes, which flatter the held-out correlation.
    """
    from scipy.cluster.vq import kmeans2

    if count >= len(features):
        return np.arange(len(features))
    standard = ((features - features.mean(0)) * inverse_sd(features.var(0))).astype(np.float32)
    sizes, directions = np.linalg.eigh(standard @ standard.T)
    points = directions[:, -_DIRECTIONS:] * np.sqrt(sizes[-_DIRECTIONS:].clip(0))
    # It warns of empty clusters and of equal points. Their centres serve all the same.
    with warnings.catch_warnings(action="ignore"):
        centres, _ = kmeans2(points, count, minit="++", seed=np.random.default_rng(seed))
    chosen: list[int] = []
    for centre in centres:
        distance = ((points - centre) ** 2).sum(axis=1)
        distance[chosen] = np.inf
        chosen.append(int(distance.argmin()))
    return np.sort(chosen)


def assumed_r(taught: Iterable[Taught]) -> float:
    """Of their teacher with people."""
    return LOCAL_TEACHER_R if any(each.weights for each in taught) else HOSTED_TEACHER_R


def with_taught(
    base: Calibration, fit: ImageModel, taught: Mapping[str, Taught], keeps_fit: bool
) -> Calibration:
    """`fit` is to the teacher's scores, and `taught` is by its questions.

    Its folds are dropped: they served to measure it, and no photo is the worse for having been
    read. With `keeps_fit`, the questions that `base` has fitted stay as they are.
    """
    r = assumed_r(taught.values())
    questions = {
        name: FittedQuestion(
            prompts=each.prompts,
            quality=_against_people(each.quality, base.choices.of(name).spread, r),
            taught=taught[name],
        )
        for name, each in fit.questions.items()
    }
    model = base.images if keeps_fit and base.images else None
    mean, sd = ((model or fit).feature_mean.array(), (model or fit).feature_sd.array())
    new = Fold.of([], _expected_of_people(fit, r), mean, sd)
    if model:
        folds = [_joined(new, fold) for fold in model.folds]
        for name, each in model.questions.items():
            questions[f"{name}, earlier" if name in taught else name] = each
        own = {"questions": questions, "folds": folds, "captions": fit.captions or model.captions}
        images = ImageModel(**dict(model) | own)
        return base.model_copy(update={"images": images})
    # Tastes are weights on the factors of the fit that goes.
    choices = base.choices.model_copy(update={"tastes": {}})
    of_groups: dict[str, object] = {"attributes": {}, "crossed": []} if base.attributes else {}
    images = ImageModel(**dict(fit) | {"questions": questions, "folds": [new]})
    return base.model_copy(
        update={"images": images, "choices": choices, "people_folds": []} | of_groups
    )


def _expected_of_people(fit: ImageModel, r: float) -> Linear:
    """The fit to all photos, drawn towards their mean as far as a teacher differs from people."""
    whole = fit.linear()
    return Linear(r * whole.level, r * whole.slopes, r * whole.weights)


def _against_people(with_teacher: Quality, spread: float, r: float) -> Quality:
    """People's utility is `r` times the teacher's, plus what no model sees."""
    return Quality(
        photos=with_teacher.photos,
        r_unseen_photos=None,
        r_unseen_city=None,
        slope=None,
        error=np.hypot(r * with_teacher.error, spread * np.sqrt(1 - r**2)),
        worth=None,
    )


def _joined(first: Fold, then: Fold) -> Fold:
    """The outputs of both."""
    weights = np.hstack([first.weights.array(), then.weights.array()])
    # An image model reads the captions of the related questions, or none.
    count = max(len(first.loadings), len(then.loadings))
    loadings = [each.loadings or np.zeros((count, len(each.level))) for each in (first, then)]
    return Fold(
        loadings=np.hstack(loadings).tolist(),
        photos=then.photos,
        level=first.level + then.level,
        slopes=first.slopes + then.slopes,
        steps=first.steps + then.steps,
        weights=Packed.of(weights, "i1"),
    )
