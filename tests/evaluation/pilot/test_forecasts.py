from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import pdtrc

from streetpanel.core.ballots import Ballots
from streetpanel.evaluation.pilot import human_pilot
from streetpanel.evaluation.pilot.assessment import Assessment
from streetpanel.evaluation.pilot.beliefs import Belief, TieThresholds, behaviour
from streetpanel.evaluation.pilot.human_pilot import similar_votes
from streetpanel.evaluation.pilot.people import Planted
from streetpanel.evaluation.pilot.scenario import Scenario
from streetpanel.evaluation.pilot.search import meets, search
from streetpanel.evaluation.pilot.settings import USUAL_PACE, PilotSettings
from streetpanel.evaluation.pilot.simulation import choice_table, simulate, within_strata_r
from streetpanel.scoring.choice_design import efficient_design, sample_sizes
from streetpanel.scoring.choice_model import CHOICES, EQUAL, draw, probabilities
from streetpanel.scoring.q import q_scores
from streetpanel.survey_engine.study import Study

THRESHOLD, HABIT_SD = 0.3, 1.3


def scenario_of(people=200, images=60, spread=0.8, study=(), belief=None, **settings):
    study = Study.model_validate({"images": "none", "questions": ["safe"], **dict(study)})
    belief = belief or Belief.of_spreads(
        [spread], TieThresholds(np.log(THRESHOLD), HABIT_SD), "test"
    )
    quarter = np.arange(100) < 25
    return Scenario(
        study=study,
        participants=people,
        images=images,
        strata=(),
        beliefs={"safe": belief},
        people=pd.DataFrame({"participant": range(100)}),
        groups={"size": pd.Categorical(np.where(quarter, "small", "large"))},
        planted=Planted("half", np.arange(100) % 2 == 0, 0.2, 3),
        pace=USUAL_PACE,
        settings=PilotSettings(**{"repeats": 10, **settings}),
    )


def figures(scenario):
    return Assessment(scenario).reliability(scenario.scored[0])


def plain_votes(random, utilities, people, pairs=5):
    """From the choice model as it is fitted: no careless people, and no personal taste."""
    person = np.repeat(np.arange(people), pairs)
    left = random.integers(len(utilities), size=len(person))
    right = (left + random.integers(1, len(utilities), len(person))) % len(utilities)
    thresholds = THRESHOLD * np.exp(HABIT_SD * random.standard_normal(people))[person]
    chances = probabilities(utilities[left] - utilities[right], thresholds)
    choice = np.array(CHOICES)[draw(chances, random.random(len(person)))]
    return pd.DataFrame({"participant": person, "left": left, "right": right, "choice": choice})


@pytest.mark.parametrize("spread", [0.6, 1.5])
def test_careless_people_and_personal_taste_are_not_counted_twice(spread):
    scenario = scenario_of(people=40_000, images=4000, spread=spread)
    answers = simulate(scenario, scenario.scored[0], 0).answers
    outcome = np.concatenate([1 - answers.choice, answers.choice - 1])
    image = answers.showings[1]
    counts = np.bincount(image)
    products = (np.bincount(image, outcome) ** 2).sum() - (outcome**2).sum()
    simulated = [products / (counts @ (counts - 1)), np.mean(answers.choice == EQUAL)]
    assert simulated == pytest.approx(behaviour(spread, THRESHOLD, HABIT_SD), rel=0.06)


def test_more_pairs_from_the_same_few_people_are_worth_less_than_more_people():
    few = figures(scenario_of(6, 15, study={"pairs_per_question": 100}, repeats=30))
    many = figures(scenario_of(120, 15, repeats=30))
    assert few["comparisons"] == pytest.approx(many["comparisons"])
    assert few["split_half_r"] < many["split_half_r"] - 0.1


def test_checks_catch_careless_people_at_a_cost():
    without = scenario_of(400, careless=0.5, repeats=40)
    checked = scenario_of(400, study={"checks": 3}, careless=0.5, repeats=40)
    assert checked.kept == pytest.approx(200 * 0.98**3 + 200 / 8)
    kept = simulate(checked, checked.scored[0], 0).answers.person
    assert len(set(kept)) == pytest.approx(213, abs=30)
    assert figures(checked)["split_half_r"] > figures(without)["split_half_r"] + 0.03
    assert checked.hours > without.hours


def test_the_range_holds_95_studies_in_100_and_the_bound_misses_5():
    row = figures(scenario_of(60, 30, repeats=400))
    deviation = row["simulation_error"] * np.sqrt(row["simulations"])
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * deviation, rel=1e-3)
    bound = row["split_half_r"] - 1.645 * deviation
    assert row["reliability_low"] == pytest.approx(2 * bound / (1 + bound), rel=1e-3)


def test_before_and_after_pairs_are_not_scored_upside_down():
    scenario = scenario_of(400, 20, study={"strata": "folders"})
    scenario = replace(scenario, strata=tuple(str(at // 2) for at in range(20)))
    assert Assessment(scenario).reliability(scenario.scored[0], whole=True)["r_with_truth"] > 0.8


def test_a_difference_between_strata_is_no_agreement():
    stratum = np.repeat([0, 1], 200)
    first, second = np.random.default_rng(0).standard_normal((2, 400)) + 10 * stratum
    assert abs(within_strata_r(first, second, stratum)) < 0.15
    assert np.isnan(within_strata_r(first, np.ones(400), stratum))


def test_coverage_follows_poisson_under_random_pairing():
    table = Assessment(scenario_of(400, 300)).coverage.set_index("group")
    assert table.loc["small", "participants"] == pytest.approx(100)
    assert table.loc["small", "share"] == pytest.approx(pdtrc(3, 1000 / 300), abs=0.03)


def test_each_test_keeps_its_size_and_finds_its_own_effect():
    power = Assessment(scenario_of(200, 30, repeats=16)).power_table().set_index(["effect", "test"])
    assert (power.loc["none", "power"] < 0.13).all()
    assert (
        power.loc[("taste", "taste"), "power"] > 0.8 > 0.2 > power.loc[("taste", "welch"), "power"]
    )
    assert power.loc[("tie_rate", "tie_rate"), "power"] > 0.8
    assert power.loc[("tie_rate", "taste"), "power"] < 0.15


def test_a_test_that_cannot_run_has_a_reason_and_no_power():
    power = Assessment(scenario_of(6, repeats=4)).power_table()
    assert power["power"].isna().all()
    assert power["reason"].str.contains("fewer than").all()


def test_the_search_finds_the_size_that_arithmetic_gives():
    scenario = scenario_of(images=400, fee=2, max_minutes=5)  # ten pairs fit
    found = search(Assessment(scenario), {"comparisons": 22})
    assert 880 <= found["resized"].scenario.participants <= 880 * 1.04
    assert found["recommended"].scenario.design.pairs == 10
    assert 440 <= found["recommended"].scenario.participants <= 440 * 1.04


def test_a_recommended_design_holds_in_fresh_simulations():
    found = search(Assessment(scenario_of(images=100, max_minutes=7)), {"reliability": 0.7})
    best = found["recommended"]
    assert meets(best, {"reliability": 0.7})
    assert figures(best.scenario.changed(seed=5))["reliability"] == pytest.approx(0.7, abs=0.05)


def test_the_search_says_when_nothing_will_do():
    found = search(
        Assessment(scenario_of(20, max_participants=30, max_minutes=5)), {"reliability": 0.9}
    )
    assert found["recommended"] is None
    assert found["largest allowed"].scenario.participants == 30


def test_choices_need_the_papers_sample_size():
    question = {"kind": "choice", "name": "walk", "attributes": {"trees": [0, 1], "cars": [0, 1]}}
    scenario = scenario_of(study={"questions": [question | {"tasks": 4}]})
    variances = efficient_design((2, 2), tasks=4, alternatives=2, blocks=1, seed=0).variances
    needed = choice_table(scenario)["participants_needed"]
    assert needed.tolist() == sample_sizes(variances, 0.2, 0.05, 0.8).tolist()
    assert choice_table(scenario.changed(int(needed[0])))["power"][0] == pytest.approx(
        0.8, abs=0.01
    )


def test_a_small_pilots_range_holds_the_larger_study():
    random, inside, misses = np.random.default_rng(0), [], []
    for spread in np.linspace(0.5, 1.6, 5):
        utilities = random.normal(0, spread, 300)
        belief, *_ = human_pilot.from_votes(
            Ballots.of(plain_votes(random, utilities, 150)), pd.RangeIndex(300), HABIT_SD, 0
        )
        forecast = figures(scenario_of(600, 300, belief=belief, repeats=20))
        halves = [plain_votes(random, utilities, 300) for _ in range(2)]
        arrays = [(h.left, h.right, pd.Index(CHOICES).get_indexer(h.choice)) for h in halves]
        real = np.corrcoef([q_scores(*map(np.asarray, own), 300).score for own in arrays])[0, 1]
        inside.append(forecast["low"] < real < forecast["high"])
        misses.append(forecast["split_half_r"] - real)
    assert sum(inside) >= 4
    assert abs(np.mean(misses)) < 0.05


def test_three_votes_an_image_do_not_understate_a_wide_spread():
    random, ratios = np.random.default_rng(0), []
    for seed in range(4):
        utilities = random.normal(0, 1.5, 2400)
        left, right = random.integers(2400, size=(2, 4200))
        won = utilities[left] - utilities[right] + random.logistic(size=4200) > 0
        votes = pd.DataFrame({"participant": range(4200), "left": left, "right": right})
        votes = votes.assign(choice=np.where(won, "left", "right"))[left != right]
        spreads = human_pilot.from_votes(Ballots.of(votes), pd.RangeIndex(2400), 0, seed)[1].spreads
        ratios.append(np.median(spreads) / utilities.std())
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)  # the bare fit gives 0.91


def test_only_a_question_that_mirrors_another_is_flagged():
    random = np.random.default_rng(0)
    safe, other = random.standard_normal((2, 300))
    truths = {"safe": safe, "unsafe": -safe, "green": 0.6 * safe + 0.8 * other}
    measured = {
        name: human_pilot.MeasuredUtilities(
            truth + random.normal(0, 0.7, 300), np.full(300, 0.7**-2)
        )
        for name, truth in truths.items()
    }
    ((first, second, r, *_),) = similar_votes(measured)
    assert (first, second, r) == ("safe", "unsafe", pytest.approx(-1, abs=0.1))
