"""The scores that a panel expects of people, without drawing a vote."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import UNSEEN
from streetpanel.agents.single.panel import SinglePanel, Voters
from streetpanel.errors import StreetpanelError
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import normal_nodes
from streetpanel.scoring.methods import MEAN
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.rating_model import MOST_LABELS
from streetpanel.scoring.score_curve import ScoredSurvey, score_curve
from streetpanel.scoring.scores import Z_95

SHARE_COLUMN = "share_"
# Scores, from what is added to every utility.
_Curve = Callable[[float], Floats]


def expected_scores(
    panel: SinglePanel, method: str | None = None, personas: int | None = None
) -> pd.DataFrame:
    """By question and photo, the score that it would get in the calibration's own survey.

    So unlike a run's score, it is not relative to the study's other images. `method` is a form of
    Q, or the mean rating. By default it is that of people's answers. `personas` limits the panel
    to its first so many.
    """
    tables = [
        _of_question(panel, index, method, slice(personas))
        for index, question in enumerate(panel.study.questions)
        if question.table != "choices"
    ]
    return pd.concat(tables, ignore_index=True).astype({"worth": "Int64"})


def _alike(panel: SinglePanel, people: slice) -> tuple[Ints, Ints]:
    """One person for each group of those who see images alike, and the size of that group."""
    traits = [panel.kinds.of, panel.people.type, panel.people.planted.astype(int)]
    group = np.ravel_multi_index(traits, [each.max() + 1 for each in traits])[people]
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    return first, counts


def _of_question(
    panel: SinglePanel, question: int, method: str | None, people: slice
) -> pd.DataFrame:
    voters, quality = panel.voters(question), panel.quality(question)
    name, (persons, counts) = panel.study.questions[question].name, _alike(panel, people)
    method = method or (MEAN if voters.raters else panel.calibration.scale.method)
    if method == MEAN and not voters.raters:
        raise StreetpanelError(
            f"'{name}' has no calibration that was fitted to ratings. Leave out --scale {MEAN}."
        )
    # A reading that was never checked may be unrelated to people's, and is then this far off.
    known = panel.error(question)
    error = np.sqrt(2) * voters.spread if known is None else known
    # What all raters share, such as their level, moves a rating and no comparison.
    of_raters = voters.raters.scale if voters.raters and method == MEAN else None
    doubts = [
        error * np.average(voters.slopes[persons], weights=counts),
        panel.people.error(panel.fitted_as[question], people),
        of_raters.error / of_raters.slope if of_raters else 0,
    ]
    doubt, (nodes, weights) = float(np.linalg.norm(doubts)), normal_nodes(8)
    more: dict[str, Floats] = {}
    if of_raters:
        points, shares = np.array(of_raters.points), _shares(voters, persons, counts)
        curve: _Curve = lambda off: shares(off, 0) @ points  # noqa: E731
        expected = shares(0, error)
        if len(points) <= MOST_LABELS:
            more = {f"{SHARE_COLUMN}{p:g}": own for p, own in zip(points, expected.T, strict=True)}
    else:
        curve = _q_curve(panel, voters, method, persons, counts)
    around = np.array([curve(doubt * node) for node in nodes])
    score = expected @ points if of_raters else curve(0) if known is None else weights @ around
    basis = panel.basis(question)
    return pd.DataFrame(
        {
            "image": [photo.id for photo in panel.photos],
            "question": name,
            "score": score,
            "synthetic": True,
            "low": curve(-Z_95 * doubt),
            "high": curve(Z_95 * doubt),
            "std_error": np.sqrt(weights @ (around - weights @ around) ** 2),
            "worth": np.nan if quality is None or quality.worth is None else round(quality.worth),
            "basis": np.where((panel.fold != UNSEEN) & (basis == "fitted"), "out of fold", basis),
            "method": method,
            **more,
        }
    )


def _utilities(voters: Voters, person: int) -> Floats:
    return voters.expected_utility(np.array([person]), np.arange(voters.utilities.shape[1]))


def _q_curve(
    panel: SinglePanel, voters: Voters, method: str, persons: Ints, counts: Ints
) -> _Curve:
    scale = panel.calibration.scale
    curve = score_curve(
        ScoredSurvey(Q_METHODS[method], scale.images, scale.comparisons),
        voters.spread,
        panel.people.usual_threshold(np.arange(counts.sum()), voters.key),
        panel.calibration.choices.habit_sd,
    )
    total = sum(
        count * _utilities(voters, person) for person, count in zip(persons, counts, strict=True)
    )
    return lambda off: curve(total / counts.sum() + off)


def _shares(voters: Voters, persons: Ints, counts: Ints) -> Callable[[float, float], Floats]:
    """(images, points), from what is added to every utility, and the error to average over."""
    raters, kinds = voters.raters, dict[bytes, list[Any]]()
    assert raters
    # Personas that differ only in their ties rate alike.
    for person, count in zip(persons.tolist(), counts, strict=True):
        utility = _utilities(voters, person)
        key = np.append(
            utility, [raters.level[person], raters.stretch[person], raters.unknown[person]]
        ).tobytes()
        kinds.setdefault(key, [person, utility, 0])[-1] += count / counts.sum()
    return lambda off, error: np.asarray(
        sum(share * raters.chances(one, own + off, error) for one, own, share in kinds.values())
    )
