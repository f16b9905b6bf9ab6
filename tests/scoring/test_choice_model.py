import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetpanel.errors import StreetpanelError
from streetpanel.scoring import expected_q as expectation
from streetpanel.scoring.choice_fit import fit_choices
from streetpanel.scoring.choice_model import draw, probabilities
from streetpanel.scoring.expected_q import Group, expected_q
from streetpanel.scoring.q import q_scores


def random_pairs(rng, images, count):
    left = rng.integers(images, size=count)
    return left, (left + rng.integers(1, images, size=count)) % images


@given(st.floats(-50, 50), st.floats(0, 50))
def test_probabilities_add_up_and_mirror(difference, threshold):
    chances = probabilities(difference, threshold)
    assert chances.min() >= 0
    assert chances.sum() == pytest.approx(1)
    assert chances[::-1] == pytest.approx(probabilities(-difference, threshold))


def test_no_threshold_means_no_ties():
    chances = probabilities(np.linspace(-5, 5, 1000), 0)
    assert not chances[:, 1].any()
    assert set(draw(chances, np.random.default_rng(0).random(1000))) == {0, 2}


def test_draws_follow_the_probabilities():
    drawn = draw(np.tile([0.5, 0.2, 0.3], (1000, 1)), (np.arange(1000) + 0.5) / 1000)
    assert np.bincount(drawn).tolist() == [500, 200, 300]


def test_the_fit_recovers_planted_parameters():
    rng = np.random.default_rng(0)
    people, images, spread, log_threshold = 3000, 1500, np.array([0.5, 1.2]), np.array([-1.0, -0.3])
    utilities = rng.normal(size=(2, images)) * spread[:, None]
    group, habit = rng.integers(2, size=people), rng.normal(0, 0.9, people)
    person, question = np.repeat(np.arange(people), 20), np.tile(np.arange(2), people * 10)
    left, right = random_pairs(rng, images, len(person))
    threshold = np.exp(log_threshold[question] + (0.25 - 0.5 * group + habit)[person])
    chances = probabilities(utilities[question, left] - utilities[question, right], threshold)

    fit = fit_choices(
        person, question, left, right, draw(chances, rng.random(len(person))), np.eye(2)[group]
    )

    assert fit.spread == pytest.approx(spread, rel=0.08)
    assert fit.log_threshold == pytest.approx(log_threshold, abs=0.08)
    assert fit.effects == pytest.approx([0.25, -0.25], abs=0.06)
    assert fit.habit_sd == pytest.approx(0.9, abs=0.06)


def test_votes_that_contradict_each_other_are_refused():
    left, right, choice = np.array([(0, 1, 0), (0, 2, 2), (1, 2, 0)]).T
    with pytest.raises(StreetpanelError, match="agree too little"):
        fit_choices(np.zeros(3, int), np.zeros(3, int), left, right, choice, np.ones((1, 1)))


@pytest.mark.parametrize(("images", "votes"), [(70, 5000), (400, 5000), (12, 5000)])
def test_expected_q_is_the_mean_of_simulated_q(images, votes):
    rng = np.random.default_rng(1)
    utilities = rng.normal(0, 0.6, (2, images))
    thresholds = np.array([0.2, 0.9])
    simulated = []
    for _ in range(150):
        left, right = random_pairs(rng, images, votes)
        group = (rng.random(votes) < 0.3).astype(int)
        chances = probabilities(utilities[group, left] - utilities[group, right], thresholds[group])
        simulated.append(q_scores(left, right, draw(chances, rng.random(votes)), images).score)
    groups = [
        Group(utilities[g], thresholds[[g]], np.array([share]))
        for g, share in enumerate([0.7, 0.3])
    ]
    expected = expected_q(groups, votes / (images * (images - 1) / 2))
    assert np.abs(expected - np.mean(simulated, axis=0)).mean() < 0.04


def test_a_sample_of_opponents_stands_for_all(monkeypatch):
    groups = [Group(np.random.default_rng(2).normal(0, 0.6, 1500), np.array([0.4]), np.ones(1))]
    sampled = expected_q(groups, 0.01)
    monkeypatch.setattr(expectation, "_MAX_OPPONENTS", 1500)
    assert sampled == pytest.approx(expected_q(groups, 0.01), abs=0.01)
