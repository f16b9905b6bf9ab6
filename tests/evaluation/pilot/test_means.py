"""Forecasts from a human pilot, against fresh studies of the world that it came from."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.agents.hosted.costs import Budget
from streetpanel.core.ballots import Ratings
from streetpanel.evaluation.pilot.assessment import Assessment
from streetpanel.evaluation.pilot.beliefs import Belief
from streetpanel.evaluation.pilot.crowd import LEVEL
from streetpanel.evaluation.pilot.raters import variances
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.evaluation.pilot.simulation import simulate
from streetpanel.evaluation.subgroups import level_test
from streetpanel.scoring.set_means import set_means
from streetpanel.workflows.pilot.grounds import grounds_of
from tests.evaluation.pilot.raters import World


def planned(source, n, settings, **given):
    own = PilotSettings.of({"repeats": 20, **settings})
    return grounds_of(source, {"n": n, **given}, own, Budget()).scenario


def margins(own, sets, panel=None):
    found = set_means(own.image, own.person, own.rating, sets, panel).intervals()
    return found.high - found.value


def test_simulated_people_use_the_pilots_scale_as_often_as_its_people_did():
    table = World().table(100, 40)
    scenario = planned(table, 400, {})
    given = np.concatenate(
        [simulate(scenario, scenario.scored[0], at).answers.rating for at in range(10)]
    )
    shares = pd.Series(given).value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(table["rating"].value_counts(normalize=True).to_dict(), abs=0.02)


@pytest.mark.parametrize("aid", ["cane", "scooter"])
def test_a_named_group_gets_its_own_margin(aid):
    world = World()
    table, where = world.table(120, 40, ("cane", "scooter")), {"where": {"aid": aid}}
    scenario = planned(table, 30, {"goal": "margin=0.1"}, population=where).rating(20)
    real = [margins(world.ratings(30, 20, aid), np.zeros(40, int)) for _ in range(40)]
    assert Assessment(scenario).attained("margin") == pytest.approx(np.mean(real), rel=0.15)


def test_a_group_of_one_is_planned_much_like_everyone():
    table = World().table(60, 40)
    table.loc[table["participant"] == 0, ["aid", "rating"]] = ["rare", 1.0]
    everyone, rare = (
        Assessment(planned(table, 30, {"goal": "margin=0.1"}, population={"where": where}))
        for where in ({}, {"aid": "rare"})
    )
    assert rare.attained("margin") == pytest.approx(everyone.attained("margin"), rel=0.3)


def test_the_power_for_a_difference_is_that_of_the_test_of_level():
    world, shift = World(), 0.7
    gap = np.subtract(*(world.ratings(20_000, 10, shift=at).rating.mean() for at in (shift, 0)))
    table = world.table(200, 40).assign(aid=lambda own: own["participant"] % 2)
    scenario = planned(table, 120, {"goal": {"difference": gap}, "by": "aid"}).rating(10)
    found = []
    for seed in range(200):
        a, b = (world.ratings(60, 10, shift=at) for at in (shift, 0))
        both = np.r_[a.person, 60 + b.person], np.r_[a.image, b.image], np.r_[a.rating, b.rating]
        group = np.repeat([0, 1], 60)
        found.append(level_test(Ratings(*both, a.images), group, shuffles=199, seed=seed).p <= 0.05)
    assert 0.3 < np.mean(found) < 0.8
    assert Assessment(scenario).attained("power") == pytest.approx(np.mean(found), abs=0.1)


def test_a_planted_level_has_its_size_and_each_test_finds_its_own_effect():
    scenario = planned(
        World(20).table(60, 20, ["scooter"]).drop(columns="aid"), 100, {"repeats": 12}
    )
    large = scenario.changed(5000)
    fielding = simulate(large, large.scored[0], 0, LEVEL)
    planted = large.planted.among_people[fielding.like][fielding.answers.person]
    rating = fielding.answers.rating
    assert abs(rating[planted].mean() - rating[~planted].mean()) == pytest.approx(0.1, abs=0.015)
    power = Assessment(scenario).power_table().set_index(["effect", "test"])["power"]
    is_own = np.equal(*(power.index.get_level_values(at) for at in (0, 1)))
    assert is_own.sum() == 3 and power[is_own].min() > 0.7 and power[~is_own].mean() < 0.12


def test_peoples_own_taste_for_a_set_counts_against_finding_a_difference():
    world, goal = World(taste_for_sets=1.5), {"goal": "difference=0.1", "by": "district"}
    scenario = planned(world.table(150, 40), 40, goal, images=world.images)
    studies = (world.ratings(40, 40) for _ in range(30))
    found = (
        set_means(s.image, s.person, s.rating, world.district).difference(0, 1) for s in studies
    )
    real = np.mean([each.high - each.value for each in found])
    assert Assessment(scenario).means["passable"].reach.mean() == pytest.approx(real, rel=0.15)


@pytest.mark.parametrize("r", [0.9, 0])
def test_a_panel_counts_as_far_as_the_pilot_bears_it_out(r):
    world, goal = World(1000), {"goal": "margin=0.05", "by": "district"}
    prior, table = world.prior(r), world.table(100, 10, ["scooter"], photos=np.arange(150))
    scenario = planned(table, 30, goal, images=world.images, prior=prior)
    assert (scenario.images, scenario.design.images) == (1000, 150)
    studies = [
        world.ratings(30, 10, "scooter", photos=scenario.photos(world.random)) for _ in range(40)
    ]
    alone = replace(scenario, sets=replace(scenario.sets, panel={}))
    forecast = [Assessment(each).means["passable"].margins.mean() for each in (scenario, alone)]
    real = [
        np.mean([margins(s, world.district, panel) for s in studies])
        for panel in (prior["score"].to_numpy(), None)
    ]
    assert forecast == pytest.approx(real, rel=0.15)
    assert forecast[0] / forecast[1] == pytest.approx(real[0] / real[1], abs=0.06)
    assert (forecast[0] < 0.9 * forecast[1]) == (r > 0)


def test_a_pilot_shows_how_much_pairing_photos_of_one_street_gains():
    world, goal = World(1000), {"goal": "margin=0.05", "by": "phase"}
    images, table = world.redesigned(), world.table(100, 10, ["scooter"], photos=np.arange(100))
    paired, apart = (
        planned(table, 60, goal | {"paired": own}, images=images) for own in ("street", None)
    )
    real = []
    for _ in range(30):
        own = world.ratings(60, 10, "scooter", photos=paired.photos(world.random))
        place, phase = np.divmod(own.image, 2)
        found = set_means(
            place, own.person, own.rating, np.zeros(500, int), group=phase, paired=True
        )
        real.append((change := found.difference(1, 0)).high - change.value)
    margin = Assessment(paired).attained("margin")
    assert margin == pytest.approx(np.mean(real), rel=0.1)
    assert margin < Assessment(apart).means["passable"].reach.mean()


def test_the_margin_of_win_rates_is_the_one_that_score_gives():
    world, random = World(120), np.random.default_rng(1)

    def votes(people):
        left = random.integers(120, size=5 * people)
        right = (left + random.integers(1, 120, len(left))) % 120
        won = (world.worth[left] - world.worth[right]) / 1.5 + random.logistic(size=len(left)) > 0
        sides = {"left": world.ids[left], "right": world.ids[right]}
        choice = np.where(won, "left", "right")
        return pd.DataFrame({"participant": np.arange(len(left)) // 5, **sides, "choice": choice})

    scenario = planned(votes(200), 150, {"goal": "margin=1", "by": "district"}, images=world.images)
    studies = pd.concat(
        streetpanel.score(votes(150), by="district", images=world.images) for _ in range(6)
    )
    real = ((studies["high"] - studies["low"]) / 2).groupby(studies["versus"].notna()).mean()
    (forecast,) = Assessment(scenario).means.values()
    assert [forecast.margins.mean(), forecast.reach.mean()] == pytest.approx(
        real.tolist(), rel=0.15
    )


def test_a_calibration_to_ratings_gives_the_raters_of_a_folder():
    random, cuts, values = np.random.default_rng(0), np.array([-0.4, 0.1]), np.array([0, 0.5, 1])
    guess = random.normal(0, 0.5, 100)
    belief = Belief.of_rated(guess, np.full(100, 0.3), cuts, 0.6, values)
    scenario = planned(World().table(20, 10), 300, {})
    scenario = replace(scenario, images=100, beliefs={"passable": belief}).rating(100)
    simulated, real, table = [], [], np.zeros((300, 100))
    for repeat in range(20):
        own = simulate(scenario, scenario.scored[0], repeat).answers
        table[own.person, own.image] = own.rating
        felt = random.normal(guess, 0.3) + random.normal(0, 0.6, (300, 1))
        simulated.append(variances(table))
        real.append(variances(values[np.digitize(random.normal(felt, 0.8), cuts)]))
    assert np.mean(simulated, axis=0) == pytest.approx(np.mean(real, axis=0), rel=0.08)


def test_a_small_set_is_judged_whole_and_every_photo_of_a_large_one_may_be_drawn():
    sets = ImageSets(by="district", names=["a", "b"], of_image=np.repeat([0, 1, -1], [8, 400, 3]))
    judged, random = sets.allocated(1000, 2, 3, at_least=10), np.random.default_rng(0)
    assert judged[0] == 8 and 8 < judged[1] < 100
    counts = np.bincount(np.concatenate([sets.drawn(judged, random) for _ in range(2000)]))
    assert len(counts) == 408 and (counts[:8] == 2000).all()
    assert counts[8:].std() == pytest.approx((2000 * judged[1] / 400) ** 0.5, rel=0.2)
