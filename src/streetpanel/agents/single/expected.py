"""The scores that a panel expects of people, without drawing a vote."""

import numpy as np
import pandas as pd

from streetpanel.agents.calibration import UNSEEN
from streetpanel.agents.single.panel import SinglePanel
from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import normal_nodes
from streetpanel.scoring.q import Q_METHODS
from streetpanel.scoring.score_curve import ScoredSurvey, score_curve
from streetpanel.scoring.scores import Z_95


def expected_scores(
    panel: SinglePanel, method: str | None = None, personas: int | None = None
) -> pd.DataFrame:
    """By question and photo, the score that it would get in the calibration's own survey.

    So unlike a run's score, it is not relative to the study's other images. `method` is a form of
    Q, by default that of the calibration. `personas` limits the panel to its first so many.
    """
    method = method or panel.calibration.scale.method
    alike = _alike(panel, personas)
    tables = [
        _of_question(panel, index, method, *alike)
        for index, question in enumerate(panel.study.questions)
        if question.table != "choices"
    ]
    return pd.concat(tables, ignore_index=True).astype({"worth": "Int64"})


def _alike(panel: SinglePanel, personas: int | None) -> tuple[Ints, Ints]:
    """One person for each group of those who see images alike, and the size of that group."""
    traits = [panel.kinds.of, panel.people.type, panel.people.planted.astype(int)]
    group = np.ravel_multi_index(traits, [each.max() + 1 for each in traits])[:personas]
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    return first, counts


def _of_question(
    panel: SinglePanel, question: int, method: str, persons: Ints, counts: Ints
) -> pd.DataFrame:
    voters, quality = panel.voters(question), panel.quality(question)
    scale = panel.calibration.scale
    curve = score_curve(
        ScoredSurvey(Q_METHODS[method], scale.images, scale.comparisons),
        voters.spread,
        panel.people.usual_threshold(np.arange(counts.sum()), voters.key),
        panel.calibration.choices.habit_sd,
    )
    images = np.arange(len(panel.photos))
    utility: Floats = np.zeros(len(images))
    for person, count in zip(persons, counts, strict=True):
        utility += count * voters.expected_utility(np.array([person]), images)
    utility /= counts.sum()
    # A reading that was never checked may be unrelated to people's, and is then this far off.
    known = panel.error(question)
    error = np.sqrt(2) * voters.spread if known is None else known
    nodes, weights = normal_nodes(8)
    around = curve(utility + error * nodes[:, None])
    basis = panel.basis(question)
    return pd.DataFrame(
        {
            "image": [photo.id for photo in panel.photos],
            "question": panel.study.questions[question].name,
            "score": curve(utility) if known is None else weights @ around,
            "synthetic": True,
            "low": curve(utility - Z_95 * error),
            "high": curve(utility + Z_95 * error),
            "std_error": np.sqrt(weights @ (around - weights @ around) ** 2),
            "worth": np.nan if quality is None or quality.worth is None else round(quality.worth),
            "basis": np.where((panel.fold != UNSEEN) & (basis == "fitted"), "out of fold", basis),
            "method": method,
        }
    )
