from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_all
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from streetpanel.core.ballots import Ballots
from streetpanel.core.estimate import Estimate, false_discovery
from streetpanel.core.responses import Provenance
from streetpanel.evaluation.subgroups import Settings, compare_effects
from streetpanel.evaluation.subgroups.cases import TESTS, group_test
from streetpanel.evaluation.subgroups.comparison import verdict
from streetpanel.evaluation.subgroups.group_tables import group_and_pair_tables
from streetpanel.evaluation.subgroups.tables import (
    effect_table,
    subgroup_table,
)
from tests.evaluation.subgroups.panels import panel, responses

QUICK = Settings(shuffles=200)
ASSUMED = Provenance(assumed_effects=frozenset({("gender", "tie_rate")}))


def source(seed, people=(400, 400), synthetic=None, **settings):
    made = panel(seed, people, **{"images": 50, "scenery": 0} | settings)
    return responses(made, synthetic)


def compared(human, synthetic):
    return compare_effects(human, synthetic, "gender", QUICK).set_index("test")


def test_opposite_taste_is_found_where_welch_sees_nothing():
    (row,) = subgroup_table(source(0, alike=-1), "gender", QUICK).itertuples()
    assert (row.country, row.method, row.synthetic) == ("All", "q", False)
    assert row.taste_p < 1e-6 and row.welch_p > 0.3
    assert row.taste_correlation < -0.9
    assert row.people_per_group == "female: 400; male: 400"


def test_the_order_of_rows_changes_nothing():
    given = source(0)
    other = replace(given, votes=given.votes[::-1], participants=given.participants[::-1])
    pd.testing.assert_frame_equal(
        subgroup_table(given, settings=QUICK), subgroup_table(other, settings=QUICK)
    )


@for_all(st.lists(st.floats(0, 1) | st.sampled_from([np.nan, 0.04])))
def test_false_discovery_is_scipys_and_leaves_undefined_tests_out(values):
    p = pd.Series(values, [7] * len(values), float)
    assert false_discovery(p).isna().tolist() == p.isna().tolist()
    assert false_discovery(p).dropna().tolist() == pytest.approx(
        false_discovery_control(p.dropna())
    )


def test_small_groups_are_left_out_and_a_lone_group_has_reasons():
    given = source(0, (200, 200, 3))
    groups, _ = group_and_pair_tables(given, "gender")
    assert groups["enough_images"].tolist() == [True, True, False]
    assert subgroup_table(given, "gender", QUICK).filter(regex="_p$").notna().all(axis=None)
    row = subgroup_table(source(0, (200, 3)), "gender", QUICK).iloc[0]
    assert row.filter(regex="_(p|fdr|gap|difference)$").isna().all()
    assert "20 images" in row["welch_reason"] and "5 people" in row["taste_reason"]


def test_votes_are_never_shuffled_in_place_of_people():
    row = subgroup_table(replace(source(0), knows_participants=False), "gender").iloc[0]
    assert "who cast" in row["tie_rate_reason"] and row["welch_p"] > 0


def test_assumed_effects_reach_nestings_and_attributes_that_go_with_them():
    rng, made = np.random.default_rng(0), panel(0, (200, 200), images=30)
    country = rng.integers(2, size=400)
    given = responses(
        made,
        Provenance(assumed_effects=ASSUMED.assumed_effects | {("country", "tie_rate")}),
        country=np.array(["Chile", "USA"])[country],
        pet=rng.choice(["cat", "dog"], 400),
        job=rng.random(400) < 0.2 + 0.6 * made.group,
        language=rng.random(400) < 0.2 + 0.6 * country,
    )
    table = subgroup_table(given, ["gender", "pet,gender", "job", "language", "pet"], QUICK)
    pooled = table[table["country"] == "All"]
    assert pooled["tie_rate_assumed"].tolist() == [True, True, True, False, False]
    assert pooled["welch_assumed"].tolist() == [True, True, True, True, False]
    assert table["synthetic"].all() and not table["taste_assumed"].any()


def test_people_stay_in_their_country_unless_the_groups_are_places():
    city = np.arange(120) % 3
    country = np.array(["Chile", "USA", "USA"])[city]
    given = responses(panel(0, (60, 60), images=20), city=city, country=country)
    table = subgroup_table(given, ["gender", "city", "country", "country x gender"], QUICK)
    assert table[table["country"] == "All"]["within_country"].tolist() == [True, *[False] * 3]


TIES, TASTE = {"threshold": (0.2, 0.6)}, {"alike": 0}


@pytest.mark.parametrize(
    ("test", "human", "synthetic", "verdict"),
    [
        ("tie_rate", TIES, TIES, "reproduced"),
        ("tie_rate", TIES, TIES | {"synthetic": ASSUMED}, "assumed"),
        ("tie_rate", TIES, {"threshold": (0.6, 0.2)}, "reversed"),
        ("tie_rate", TIES, {}, "missed"),
        ("tie_rate", {}, TIES, "invented"),
        ("tie_rate", {}, {}, "absent"),
        ("tie_rate", {"people": (15, 15)}, {"threshold": (0.25, 0.42)}, "untestable"),
        ("tie_rate", TIES, {"people": (6, 6)}, "untestable"),
        ("taste", TASTE, TASTE, "reproduced"),
        ("taste", TASTE, TASTE | {"scenery": 5}, "unrelated"),
        ("taste", TASTE, {}, "missed"),
        ("taste", {}, TASTE, "invented"),
    ],
)
def test_verdicts(test, human, synthetic, verdict):
    assert compared(source(1, **human), source(2, **synthetic)).at[test, "verdict"] == verdict


def test_a_larger_panel_is_no_caricature_but_a_wider_gap_is():
    human = source(1, alike=0.4)
    same = compared(human, source(2, (3000, 3000), alike=0.4))
    assert same.at["taste", "caricature_low"] < 1 < same.at["taste", "caricature_high"]
    assert same.at["taste", "caricature_ceiling_low"] < 1
    assert np.isnan(same.at["tie_rate", "caricature"])
    assert "told from zero" in same.at["tie_rate", "caricature_reason"]
    assert compared(human, source(2, alike=-1)).at["taste", "caricature_low"] > 1


def test_only_shared_images_are_compared():
    human = source(1, **TASTE)
    part = compared(human, source(2, **TASTE, sees=(0, 0.5)))
    assert part.loc["taste", ["shared_images", "verdict"]].tolist() == [25, "reproduced"]
    votes = human.votes.assign(left=human.votes["left"] + "b", right=human.votes["right"] + "b")
    none = compared(human, replace(human, votes=votes))
    assert none["verdict"].tolist() == ["untestable", "untestable", "absent"]
    nothing = compared(human, replace(human, votes=votes.assign(question="green")))
    assert nothing.empty and list(nothing) == list(none)


@examples(max_examples=15)
@for_all(
    st.lists(st.integers(1, 12), min_size=1, max_size=3),
    st.integers(2, 14),
    st.integers(1, 6),
    st.sampled_from([0, 0.3, 5, 1e6]),
    st.sampled_from([0, 1, 100]),
    st.integers(0, 1000),
)
def test_every_tiny_study_gets_a_p_or_a_reason(people, images, votes, threshold, spread, seed):
    made = panel(seed, people, images=images, votes=votes, threshold=threshold, spread=spread)
    given, settings = responses(made), Settings(shuffles=100, min_images=2, min_comparisons=1)
    row = subgroup_table(given, "gender", settings).iloc[0]
    for test in ("welch", "taste", "tie_rate"):
        assert (0 <= row[f"{test}_p"] <= 1) == pd.isna(row[f"{test}_reason"])
    verdicts = compare_effects(given, given, "gender", settings)["verdict"]
    assert not verdicts.isin(["missed", "invented", "reversed"]).any()


def test_a_faint_effect_that_runs_the_other_way_is_missed():
    gap = Estimate(0.05, 0.01, 0.1)
    judged = [verdict(True, False, gap, gap, alike, False, apart=True)[0] for alike in (2.6, -2.6)]
    assert judged == ["untestable", "missed"]


def test_a_family_is_one_test_in_the_whole_sample_or_in_its_countries():
    rng = np.random.default_rng(0)
    about = {"country": rng.choice(["Chile", "USA"], 200), "pet": rng.choice(["cat", "dog"], 200)}
    given = responses(panel(0, (100, 100), images=25, votes=10), **about)
    table = effect_table(given, ["gender", "pet", "pet x gender"], QUICK)
    families = table.groupby(["test", table["country"] == "All"])
    assert families["p"].count().tolist() == [6, 3] * 3
    for _, family in families:
        assert family["fdr"].tolist() == pytest.approx(false_discovery_control(family["p"]))


@pytest.mark.parametrize("test", TESTS)
def test_one_test_on_ballots_is_that_of_the_table(test):
    made = panel(0, (100, 100), images=25, votes=10)
    given = responses(made)
    found = group_test(test, Ballots.of(given.votes), made.group, "q", QUICK)
    assert found.p == subgroup_table(given, "gender", QUICK)[f"{test}_p"].item()


def test_images_that_q_cannot_rank_are_scored_as_everywhere():
    given = responses(panel(0, (50, 50), images=3, votes=10))
    groups, _ = group_and_pair_tables(given, "gender")
    assert groups["mean_score"].tolist() == pytest.approx([5, 5], abs=0.1)  # win rates, not Q


def test_an_effect_on_images_that_the_panel_lacks_is_not_called_absent():
    alike, unlike = source(1), source(3, **TASTE).votes
    others = unlike.assign(left=unlike["left"] + "b", right=unlike["right"] + "b")
    human = replace(alike, votes=pd.concat([alike.votes, others]))
    taste = compared(human, source(2)).loc["taste"]
    assert taste["human_fdr"] < 0.05 < taste["shared_human_fdr"]
    assert taste["verdict"] == "untestable"
