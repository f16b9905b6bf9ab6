"""Fitting the choice model's population parameters to people's votes.

Image utilities are normal with a spread per question. A person's log tie threshold is the
question's, plus an effect per attribute, plus a normal personal habit. No image gets a value of
its own: with 25 votes an image those would be mostly noise, and would overstate the spread.
The thresholds maximise each person's likelihood with utilities and habit integrated out. Their
level and the habit's spread then match the shares of ties and of people who never tie, and the
utilities' spread matches how often two votes on the same image agree.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import logsumexp, xlog1py, xlogy

from streetpanel.errors import StreetpanelError
from streetpanel.scoring.choice_model import EQUAL, LEFT, RIGHT, Floats, normal_nodes, probabilities
from streetpanel.scoring.q import Ints

_MAX_SPREAD = 5.0
# A normal prior on effects: it centres each attribute's, and keeps a tiny group's finite.
_EFFECT_PRIOR_SD = 0.5


@dataclass(frozen=True)
class ChoiceFit:
    spread: Floats  # by question
    log_threshold: Floats  # by question
    effects: Floats  # by column of `traits`
    habit_sd: float


def fit_choices(
    person: Ints, question: Ints, left: Ints, right: Ints, choice: Ints, traits: Floats
) -> ChoiceFit:
    """`traits` has a row per person and a 0/1 column per group that may have its own threshold."""
    questions = question.max() + 1
    asked, tied = np.zeros((2, len(traits), questions))
    np.add.at(asked, (person, question), 1)
    np.add.at(tied, (person, question), choice == EQUAL)
    cells, cell_of = np.unique(traits, axis=0, return_inverse=True)
    habits, habit_weights = normal_nodes(48)
    normal, normal_weights = normal_nodes(16)

    def thresholds(parameters: Floats) -> Floats:
        """By cell, question and habit."""
        effects = cells @ parameters[questions:-1]
        logs: Floats = effects[:, None, None] + parameters[:questions, None]
        return np.asarray(np.exp(logs + parameters[-1] * habits))

    def tie_chances(parameters: Floats, spread: Floats) -> Floats:
        """By cell, question and habit."""
        differences = np.sqrt(2) * spread[:, None, None] * normal
        chances = probabilities(differences, thresholds(parameters)[..., None])
        return np.asarray(np.clip(chances[..., EQUAL] @ normal_weights, 1e-12, 1 - 1e-12))

    def loss(parameters: Floats, spread: Floats) -> float:
        tie = tie_chances(parameters, spread)
        by_habit = np.einsum("pq,pqh->ph", tied, xlogy(1, tie)[cell_of])
        by_habit += np.einsum("pq,pqh->ph", asked - tied, xlog1py(1, -tie)[cell_of])
        prior = (parameters[questions:-1] ** 2).sum() / (2 * _EFFECT_PRIOR_SD**2)
        return float(prior - logsumexp(by_habit, b=habit_weights, axis=1).sum()) / len(traits)

    def matching_tie_shares(parameters: Floats, spread: Floats) -> Floats:
        """People's habits are not quite normal, so the likeliest values miss these two shares."""

        def moved(change: Floats) -> Floats:
            level, habit = parameters[:questions] + change[0], parameters[-1:] + change[1]
            return np.concatenate([level, parameters[questions:-1], np.abs(habit)])

        def gaps(change: Floats) -> list[float]:
            tie = tie_chances(moved(change), spread)[cell_of]
            never = (1 - tie) ** asked[..., None] @ habit_weights
            return [(asked * (tie @ habit_weights) - tied).mean(), (never - (tied == 0)).mean()]

        return moved(optimize.least_squares(gaps, np.zeros(2)).x)

    def matching_spread(index: int, parameters: Floats) -> float:
        own = question == index
        target = _agreement(left[own], right[own], choice[own])
        weights = np.outer(np.bincount(cell_of, asked[:, index]) / own.sum(), habit_weights).ravel()
        people = thresholds(parameters)[:, index].ravel()

        def gap(spread: float) -> float:
            chances = probabilities(spread * (normal[:, None] - normal)[..., None], people)
            lead = (chances[..., LEFT] - chances[..., RIGHT]) @ weights @ normal_weights
            return float(lead**2 @ normal_weights) - target

        if not gap(0) < 0 < gap(_MAX_SPREAD):
            raise StreetpanelError(
                "The votes agree too little, or too perfectly, to show how much the images "
                "differ. Fit to more votes."
            )
        return float(optimize.brentq(gap, 0, _MAX_SPREAD))

    spread = np.ones(questions)
    parameters = np.concatenate([np.zeros(questions + traits.shape[1]), [1.0]])
    bounds = [(-12, 4)] * (len(parameters) - 1) + [(0, 4)]
    for _ in range(30):
        best = optimize.minimize(loss, parameters, (spread,), bounds=bounds, tol=1e-10)
        parameters = matching_tie_shares(best.x, spread)
        previous, spread = (
            spread,
            np.array([matching_spread(q, parameters) for q in range(questions)]),
        )
        if best.success and np.abs(spread - previous).max() < 1e-4:
            effects = parameters[questions:-1]
            return ChoiceFit(spread, parameters[:questions], effects, float(parameters[-1]))
    raise StreetpanelError("The choice model did not converge. Fit to more votes.")


def _agreement(left: Ints, right: Ints, choice: Ints) -> float:
    """The mean product of outcomes (win 1, tie 0, loss -1) in two votes that share one image."""
    lead = (choice == LEFT).astype(float) - (choice == RIGHT)
    image, opponent = np.concatenate([left, right]), np.concatenate([right, left])
    outcome = np.concatenate([lead, -lead])
    pair = np.unique(image * (image.max() + 1) + opponent, return_inverse=True)[1]

    def products(values: Floats) -> float:
        # Votes on the very same pair share two images, so they are left out.
        return float(
            (np.bincount(image, values) ** 2).sum() - (np.bincount(pair, values) ** 2).sum()
        )

    return products(outcome) / max(products(np.ones(len(outcome))), 1)
