from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.core.responses import Provenance, Scale
from streetpanel.evaluation.subgroups import (
    Settings,
    compare_effects,
    level_test,
    scale_use_test,
    taste_test,
)
from streetpanel.evaluation.subgroups.cases import RATING_TESTS
from streetpanel.evaluation.subgroups.group_tables import group_and_pair_tables
from streetpanel.evaluation.subgroups.level import Levels
from streetpanel.evaluation.subgroups.shuffling import shuffle_test
from streetpanel.evaluation.subgroups.tables import effect_table, subgroup_table
from tests.evaluation.subgroups.panels import (
    panel,
    rated,
    rated_case,
    raters,
    responses,
    voted_twice,
)

QUICK = Settings(shuffles=99)
SMALL = {"people": (20, 20), "images": 15}


def p_values(cases, tests):
    return np.array([[case.effect(test, sized=False).p for test in tests] for case in cases])


def simulated(studies, tests, **settings):
    made = (raters(seed, **SMALL | settings) for seed in range(studies))
    cases = (rated_case(each, Settings(shuffles=19, seed=at)) for at, each in enumerate(made))
    return p_values(cases, tests)


@pytest.mark.parametrize(
    ("tests", "settings"),
    [
        (RATING_TESTS, {"people": (20, 12, 8), "twice": 0.4}),
        (["level", "taste"], {"people": (50, 10), "noise": (0.6, 1.5), "habit": (0.4, 1.2)}),
        (["level"], {"sees": ((0, 0.7), (0.3, 1))}),
        (["taste", "scale_use"], {"level": (0, 0.8)}),
        (["taste"], {"spread": (1.5, 0.5), "people": (80, 80), "images": 60, "each": 4}),
    ],
)
def test_true_nulls_give_even_p_values(tests, settings):
    p = simulated(120, tests, **settings)
    assert (np.mean(p <= 0.05, axis=0) <= 0.11).all()
    assert p.mean(axis=0) == pytest.approx(0.525, abs=0.09)


def test_a_ceiling_on_a_handful_of_images_is_no_taste():
    settings = {"people": (200, 200), "images": 4, "points": 3, "spread": 2}
    assert np.mean(simulated(30, ["taste"], level=(0, 1.5), **settings) <= 0.05) < 0.1
    assert np.mean(simulated(10, ["taste"], alike=-1, **settings) <= 0.05) >= 0.8


@pytest.mark.parametrize(
    ("test", "settings"),
    [
        ("level", {"level": (0, 1), "points": 2}),
        ("level", {"level": (0, 0.4), "people": (10, 10), "twice": 1, "habit": 1.5}),
        ("taste", {"alike": 0.6, "points": 101}),
        ("taste", {"alike": -1, "people": (40, 8)}),
        ("scale_use", {"width": (1, 0.5), "level": (0, 0.5), "points": 7}),
    ],
)
def test_planted_effects_are_found(test, settings):
    assert np.mean(simulated(10, [test], **settings) <= 0.05) >= 0.8


def test_a_person_in_two_groups_is_one_cluster_in_votes_too():
    tests = ["taste", "tie_rate"]
    p = p_values((voted_twice(seed) for seed in range(100)), tests)
    assert p.mean(axis=0) == pytest.approx(0.525, abs=0.09)
    table = responses(made := panel(0, (40, 40), images=20, votes=20, alike=0, threshold=(0.05, 1)))
    votes = table.votes.assign(
        participant=(made.person % 40).astype(str), time_of_day=made.group[made.person]
    )
    found = streetpanel.subgroups(votes, "time_of_day", shuffles=99).iloc[0]
    assert max(found["taste_p"], found["tie_rate_p"]) < 0.02
    assert found["people_per_group"] == "0: 40; 1: 40"
    run = responses(panel(1, (40,), images=20, votes=20, scenery=0), Provenance())
    accuracy = streetpanel.evaluate(run, votes, by="time_of_day", shuffles=19).group_accuracy
    assert accuracy["group"].tolist() == ["0", "1"] and accuracy["value"].diff().iloc[1] < 0


def test_shuffles_deal_whole_sets_among_people_with_as_many_groups():
    owner, group, seen = np.array([0, 1, 2, 3, 2, 3]), np.array([0, 1, 0, 2, 1, 3]), set()

    def statistic(members):
        seen.update(map(tuple, members.argmax(axis=1).T))
        return np.zeros(members.shape[2])

    for seed in range(3):
        shuffle_test(statistic, group, 0 * group, shuffles=100, seed=seed, owner=owner)
    assert len(seen) == 2 * 2 * 4
    assert {frozenset(deal[2::2]) for deal in seen} == {frozenset({0, 1}), frozenset({2, 3})}


def test_the_interval_of_a_level_is_the_paired_one_where_everyone_is_in_both_groups():
    made = raters(0, (15, 15), twice=1, level=(0, 0.3))
    means = rated(made).ratings.pivot_table("rating", "participant", "aid")
    gaps = means["cane"] - means["scooter"]
    pair = Levels(made.ratings, made.group, None, made.owner).means().pair(0, 1)
    assert (pair.difference, pair.std_error) == pytest.approx((gaps.mean(), gaps.sem()), rel=0.03)


def test_levels_compare_like_with_like():
    source = rated(raters(0, spread=2))
    table, appeal = source.ratings, source.ratings.groupby("image")["rating"].transform("mean")
    is_cane = source.attribute("aid", table) == "cane"
    source = replace(source, ratings=table[np.where(is_cane, appeal > 2.5, appeal < 3.5)])
    groups, pairs = group_and_pair_tables(source, "aid", QUICK)
    assert groups["mean_rating"].diff().iloc[1] < -1
    assert pairs["difference_low"].item() < 0 < pairs["difference_high"].item() < 0.6
    assert groups.filter(like="share_").sum(axis=1).tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("settings", "column", "reason"),
    [
        ({"points": 2}, "scale_use", "only two answers"),
        ({"sees": ((0, 0.5), (0.5, 1))}, "level", "different images"),
        ({"noise": 0, "habit": 0, "spread": 1e6}, "level", "each image the same"),
        ({"level": 50}, "level", "the same"),
        ({"people": (20, 4)}, "taste", "5 people"),
    ],
)
def test_undefined_tests_say_why(settings, column, reason):
    found = subgroup_table(rated(raters(0, **SMALL | settings)), "aid", QUICK).iloc[0]
    assert np.isnan(found[f"{column}_p"]) and reason in found[f"{column}_reason"]


def test_the_functions_of_arrays_give_the_tables_p_whatever_the_order_of_rows():
    made = raters(0, **SMALL)
    tests = level_test, taste_test, scale_use_test
    source = rated(made, country=["Chile", "Peru"] * 20)
    source = replace(source, ratings=source.ratings.sample(frac=1, random_state=0))
    table = effect_table(source, "aid", replace(QUICK, quick=True))
    strata = np.arange(40) % 2
    assert table["p"].tolist() == [t(*made[:2], strata=strata, shuffles=99).p for t in tests]
    assert table["gap"].isna().all()


def test_a_source_with_both_kinds_has_the_columns_of_both():
    voted, given = responses(panel(0, (20, 20), images=20, votes=20)), rated(raters(0, **SMALL))
    ratings = pd.concat([given.ratings, given.ratings.assign(question="safe")])
    made = Provenance(assumed_effects=frozenset({("gender", "level")}))
    table = subgroup_table(replace(voted, ratings=ratings, synthetic=made), None, QUICK)
    assert table["question"].tolist() == ["safe", "passable", "safe (ratings)"]
    assert table["welch_p"].notna().tolist() == table["level_p"].isna().tolist() == [1, 0, 0]
    assert table["level_assumed"].tolist() == [0, 1, 1] and not table["welch_assumed"].any()
    assert "level_p" not in subgroup_table(voted, None, QUICK)


def test_without_the_usual_groupings_few_valued_attributes_are_tested():
    source = rated(raters(0, **SMALL), email=[f"{n}@x" for n in range(40)], site="one")
    source = replace(source, ratings=source.ratings.assign(button=np.arange(600) % 2))
    assert subgroup_table(source, None, QUICK)["by"].tolist() == ["aid"]


def test_a_panel_reproduces_or_reverses_peoples_effects():
    planted = {"people": (30, 30), "images": 20, "alike": 0.3, "scenery": 0}
    people = rated(raters(0, level=(0, 1), twice=0.3, **planted))
    panel = rated(raters(1, level=(1, 0), **planted), Provenance())
    found = compare_effects(people, panel, "aid", QUICK).set_index("test")["verdict"]
    assert found.to_dict() == {"level": "reversed", "taste": "reproduced", "scale_use": "absent"}


def test_evaluate_says_which_groups_differ_and_puts_a_panel_on_peoples_scale(tmp_path):
    planted = {"people": (30, 30), "images": 20, "alike": 0.3, "level": (0, 1), "scenery": 0}
    people = rated(raters(0, twice=0.3, **planted))
    panel = rated(raters(1, **planted), Provenance())
    ratings = panel.ratings.assign(rating=25 * (panel.ratings["rating"] - 1))
    panel = replace(panel, name="panel", ratings=ratings, scales={"passable": Scale(0, 100)})
    result = streetpanel.evaluate(panel, people, tmp_path / "out", by="aid", shuffles=99)
    assert "scooter rates highest" in result.verdict.points["How groups differ"]
    assert "Reproduced: " in result.verdict.points["For whom"]
    assert result.effects.set_index("test").at["level", "caricature"] == pytest.approx(1, abs=0.5)
    own = result.group_accuracy
    assert (own["value"] > own["baseline"]).all() and (own["ceiling"] > 0.9).all()
    page = result.report.read_text()
    assert "Ratings, by aid (passable)" in page and "were stretched" in page


def test_a_column_named_by_is_an_attribute_though_most_people_have_several(capsys):
    table = rated(raters(0, **SMALL, twice=1, level=(0, 1))).ratings.drop(columns="question")
    with pytest.raises(streetpanel.StreetpanelError, match="attribute=aid"):
        streetpanel.read_votes(table)
    table.loc[::7, "aid"] = " " + table["aid"].str.upper()
    found = streetpanel.subgroups(table, "AID", shuffles=99).iloc[0]
    assert found["people_per_group"] == "cane: 40; scooter: 40" and found["level_p"] < 0.02
    assert "aid" not in capsys.readouterr().err
