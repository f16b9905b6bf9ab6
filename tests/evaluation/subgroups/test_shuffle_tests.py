import math

import numpy as np
import pytest

from streetpanel.evaluation.subgroups import taste_test, tie_rate_test
from streetpanel.evaluation.subgroups.opinions import Opinions
from streetpanel.evaluation.subgroups.shuffling import TieHabits, shuffle_test
from streetpanel.evaluation.subgroups.taste_size import taste_size
from streetpanel.evaluation.welch import Means
from streetpanel.scoring.choice_model import EQUAL, LEFT
from tests.evaluation.subgroups.panels import panel

SMALL = {"people": (160, 40), "images": 40}


def ties(made, **how):
    return tie_rate_test(made.person, made.choice, made.group, **how)


def taste(made, **how):
    return taste_test(*made, **how)


def p_values(test, studies, **settings):
    made = (panel(seed, **SMALL | settings) for seed in range(studies))
    return np.array([test(each, shuffles=19, seed=at).p for at, each in enumerate(made)])


@pytest.mark.parametrize(
    ("test", "settings"),
    [
        (taste, {}),
        (taste, {"threshold": (0.1, 1.5)}),
        (taste, {"threshold": (1.5, 0.1)}),
        (taste, {"scale": (2, 0.7)}),
        (taste, {"people": (15, 150), "votes": (40, 5), "personal": 0.5}),
        (taste, {"people": (120, 50, 30), "threshold": (0.1, 1, 0.4)}),
        (taste, {"sees": ((0, 0.7), (0.3, 1))}),
        (ties, {}),
        (ties, {"people": (15, 150), "votes": (40, 5)}),
    ],
)
def test_true_nulls_give_even_p_values(test, settings):
    p = p_values(test, 200, **settings)
    assert 0.01 <= np.mean(p <= 0.05) <= 0.095
    assert p.mean() == pytest.approx(0.525, abs=0.075)


@pytest.mark.parametrize(
    ("test", "settings"),
    [
        (taste, {"alike": -1}),
        (taste, {"alike": -1, "people": (100, 100)}),
        (taste, {"alike": 0.7, "people": (250, 250)}),
        (taste, {"alike": 0.3, "people": (100, 100, 100)}),
        (ties, {"threshold": (0.2, 0.7)}),
    ],
)
def test_planted_effects_are_found(test, settings):
    assert np.mean(p_values(test, 20, **settings) <= 0.05) >= 0.8


def test_a_strong_effect_gets_a_p_below_the_count_of_shuffles():
    assert taste(panel(0, alike=-1), shuffles=200).p < 1e-6
    assert ties(panel(0, threshold=(0.2, 0.6)), shuffles=200).p < 1e-5


def test_shuffles_stop_early_only_where_p_is_plainly_large():
    group, weight = np.arange(40) % 2, np.random.default_rng(0).normal(size=40)

    def tested(lead):
        seen = []

        def statistic(members):
            seen.append(members.shape[2])
            return (weight + lead * group) @ members[:, 1]

        return shuffle_test(statistic, group, 0 * group, shuffles=1000, seed=0).p, sum(seen) - 1

    p, used = np.array([tested(lead) for lead in np.linspace(-1, 1.5, 40)]).T
    assert set(used[p < 0.07]) == {1000} and set(used[p > 0.5]) == {100}


def test_but_none_below_what_so_few_people_allow():
    made = panel(0, (5, 5), images=12, votes=200, alike=-1, spread=2)
    assert taste(made, shuffles=100).p >= 2 / math.comb(10, 5) - 1e-12


def test_an_effect_of_the_strata_is_none_of_the_groups():
    made = panel(2, (300, 300), images=40, alike=0, threshold=(0.1, 1))
    follows = (np.random.default_rng(0).random(600) < 0.15 + 0.7 * made.group).astype(int)
    mixed = made._replace(group=follows)
    for test in (taste, ties):
        assert test(mixed, shuffles=200).p < 0.01 < test(mixed, strata=made.group, shuffles=200).p
    difference = TieHabits(made.person, made.choice, follows, made.group).means().difference(0, 1)
    assert difference.low < 0 < difference.high


def test_undefined_tests_say_why():
    made = panel(0, **SMALL)
    all_ties = made._replace(choice=np.full_like(made.choice, EQUAL))
    assert ties(all_ties).reason == "every vote is a tie"
    assert ties(made._replace(choice=np.full_like(made.choice, LEFT))).reason == "nobody tied"
    assert "swapped" in ties(made, strata=made.group).reason
    apart = panel(0, **SMALL, sees=((0, 0.5), (0.5, 1)))
    for undefined in (all_ties, apart, made._replace(group=np.full(200, -1))):
        assert math.isnan(taste(undefined).p)
        assert "more than one group" in taste(undefined).reason


def limits(estimates):
    return np.array([(each.value, each.low, each.high) for each in estimates]).T


def test_effect_sizes_are_free_of_noise_and_their_intervals_cover():
    panels = [panel(seed, (300, 300), images=100, alike=0.5) for seed in range(60)]
    sizes = [taste_size(Opinions.of(*made[:4]), made.group) for made in panels]
    value, low, high = limits(size.correlation for size in sizes)
    assert value.mean() == pytest.approx(0.5, abs=0.06)
    assert np.mean((low < 0.5) & (high > 0.5)) > 0.85
    habits = (TieHabits(made.person, made.choice, made.group, None) for made in panels)
    _, low, high = limits(each.means().difference(0, 1) for each in habits)
    assert np.mean((low < 0) & (high > 0)) > 0.85


def test_the_gap_of_two_means_is_their_difference_less_its_noise():
    gap = Means(np.array([0.0, 0.5]), np.array([0.005, 0.005]), np.array([99, 99])).gap()
    assert (gap.value, gap.low, gap.high) == pytest.approx(
        (math.sqrt(0.25 - 0.01), 0.304, 0.696), abs=1e-3
    )
