import itertools
import math

import pytest

from streetpanel.personas.categories import middle_of, ranks, spans, stands_for
from streetpanel.specs_survey import SCALES


@pytest.mark.parametrize(
    ("label", "low", "stop"),
    [
        ("18-24", 18, 25),
        ("18 \u2013 24 years", 18, 25),
        ("Aged 25 to 34", 25, 35),
        ("18 bis unter 25", 18, 25),
        ("15 tot 20 jaar", 15, 20),
        ("Y15-19", 15, 20),
        ("65+", 65, math.inf),
        ("85 years and over", 85, math.inf),
        ("Y_GE85", 85, math.inf),
        ("80 y más", 80, math.inf),
        ("Under 5 years", -math.inf, 5),
        ("Aged 15 years and under", -math.inf, 16),
        ("$10,000 to $14,999", 10_000, 15_000),
        ("1,000,001 or more", 1_000_001, math.inf),
        ("Até 24 anos", -math.inf, 25),
        ("£10-20k", 10_000, 20_001),
        ("500-1k", 500, 1001),
        ("Rs 50,000 - 1,00,000", 50_000, 100_001),
        ("1 - 5 lakh", 100_000, 500_001),
        ("20k-40k", 20_000, 40_001),
    ],
)
def test_bands(label, low, stop):
    assert spans([label]) == {label: (low, stop)}


def test_the_middle_of_a_band():
    assert [*map(middle_of, ("65-74", "85+", "under 18"))] == [69.5, 86, 17]
    assert math.isnan(middle_of("not stated"))


def test_a_shared_end_is_in_one_band():
    found = spans(["20-30", "30-40", "over 40", "not stated"])
    assert [*found.values()] == [(20, 30), (30, 41), (41, math.inf)]
    assert spans(["25 a 59 anos", "Acima de 59 anos"])["Acima de 59 anos"] == (60, math.inf)


@pytest.mark.parametrize(
    "labels",
    [
        SCALES["education"],
        SCALES["education_group"],
        ["No schooling", "Lower secondary", "Upper secondary", "Post-secondary", "Tertiary"],
        ["Less than high school", "High school graduate", "Some college", "Bachelor's or higher"],
        ["Less than 9th grade", "9th to 12th grade, no diploma", "High school", "Some college"],
        ["Illiterate", "Below primary", "Primary", "Middle", "Secondary", "Higher secondary"],
        ["Sem rendimento", "Até 1/4", "Mais de 1/4 a 1/2", "Mais de 1/2 a 1", "Mais de 1"],
        ["low", "middle", "high"],
        ["low", "lower middle", "upper middle", "high"],
        ["Under 500", "500 to 1.999", "2.000+"],
    ],
)
def test_ranks_rise(labels):
    found = ranks(sorted(labels))
    assert all(found[low] < found[high] for low, high in itertools.pairwise(labels))


def test_no_order_is_made_up():
    assert ranks(["KCPE", "KCSE", "Diploma"]) == {}


def test_what_a_name_stands_for():
    assert stands_for("Age (6 categories)") == stands_for("Altersgruppe") == "age_group"
    assert stands_for("Household income") == "income_bracket"
    assert stands_for("kjønn", ["Kvinner", "Menn"]) == "gender"
    assert stands_for("country of birth") is stands_for("language") is None
