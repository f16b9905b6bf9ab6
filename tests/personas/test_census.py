import pandas as pd
import pytest

from streetpanel import StreetpanelError, sample_personas
from streetpanel.personas import PanelSettings, personas_table
from streetpanel.personas.categories import as_label
from streetpanel.personas.census import CensusTable
from streetpanel.prompts.templates import Prompts
from streetpanel.workflows.personas import build_panel
from tests.personas.censuses import AGES, CENSUSES, SCHOOLING, crossed, largest_gap, margin

KENYA = margin("country", {"Kenya": 1})
AIDS = {"mobility_aid": {"Walking cane": 0.3, "Walker": 0.7}}


def margins(shares):
    return [
        CensusTable.of([name], {(as_label(value),): share for value, share in own.items()})
        for name, own in shares.items()
    ]


def rank(column, order):
    return column.map({label: at for at, label in enumerate(order)})


def panel(shares, n=1000, **settings):
    return personas_table(build_panel(PanelSettings(**settings), n, 0, margins(shares or {})))


@pytest.mark.parametrize("name", CENSUSES)
def test_20000_personas_are_within_a_fifth_of_a_point(name):
    assert largest_gap(sample_personas(20_000, census=CENSUSES[name]), CENSUSES[name]) < 0.002


def test_the_dependence_in_specs_is_kept():
    people = sample_personas(5000, census=[KENYA, *CENSUSES["margins"]])
    age, schooling = rank(people["age"], AGES), rank(people["education"], SCHOOLING)
    # Within SPECS's countries these are 0.27, 0.14 and 0.36. Chance gives 0.014.
    assert age.corr(people["conscientiousness"]) == pytest.approx(0.27, abs=0.05)
    assert (people["gender"] == "female").corr(people["neuroticism"]) == pytest.approx(
        0.14, abs=0.05
    )
    income = rank(people["income"], ["under 20k", "20k-50k", "over 50k"])
    assert schooling.corr(income) == pytest.approx(0.36, abs=0.05)
    false_there = ["city", "nationality", "income_bracket", "race_ethnicity"]
    assert people[[*false_there, "income_group", "education_group"]].isna().all(axis=None)


def test_an_old_population_is_like_the_old_of_specs():
    old = sample_personas(3000, census=margin("age", {"50-64": 1, "65+": 1}))
    theirs = sample_personas(3000, where={"age_group": "Above 50"}, quotas={"country": EQUAL})
    assert set(old["age_group"]) == {"Above 50"}
    assert old["conscientiousness"].mean() == pytest.approx(
        theirs["conscientiousness"].mean(), abs=0.06
    )


EQUAL = dict.fromkeys(("Chile", "Netherlands", "Nigeria", "Singapore", "USA"), 0.2)


def test_an_order_is_used_only_if_it_is_known(caplog):
    table = margin("education", {"KCPE": 1, "KCSE": 1})

    def r(census):
        people = sample_personas(3000, census=census)
        return (people["education"] == "KCSE").corr(people["income_group"] == "upper")

    assert abs(r(table)) < 0.06
    assert "To keep the dependence of education" in caplog.text
    assert r(table.assign(order=[1, 2])) > 0.15 > -0.15 > r(table.assign(order=[2, 1]))
    assert r(table.assign(same_as=["primary_secondary", "undergraduate|postgraduate"])) > 0.15


def test_the_attributes_of_specs_agree_with_the_census():
    census = [crossed(0, age=["18-20", "25-34", "65+"], sex=["Frau", "Mann", "divers"])]
    census.append(margin("household_size", {"1": 1, "2-4": 1, "5+": 1}))
    people = sample_personas(1000, census=census).fillna({"age_group": "", "gender": ""})

    def pairs(first, second):
        return people.groupby(first)[second].agg(set).to_dict()

    assert pairs("age", "age_group") == {
        "18-20": {""},
        "25-34": {"21-29", "30-39"},
        "65+": {"Above 50"},
    }
    assert pairs("sex", "gender") == {"Frau": {"female"}, "Mann": {"male"}, "divers": {""}}
    sizes = pairs("household_size_group", "household_size")
    assert (sizes["1"], sizes["2-4"], min(sizes["5+"])) == ({1}, {2, 3, 4}, 5)


def test_a_country_is_that_of_the_census_or_of_where():
    census = CENSUSES["margins"][0]
    assert sample_personas(50, census=census)["country"].isna().all()
    assert {*sample_personas(50, census=census, where={"country": "Ghana"})["country"]} == {"Ghana"}
    chile = sample_personas(50, census=census, where={"country": "chile"})
    assert chile["income_bracket"].str.contains("CLP").any() and chile["city"].isna().all()


def test_children_are_left_out_unless_asked_for(caplog):
    census = margin("age", {"Under 15": 40, "15-24": 20, "25+": 40})
    assert sample_personas(90, census=census)["age"].value_counts().to_dict() == {
        "25+": 60,
        "15-24": 30,
    }
    assert "children of the census (age Under 15), who are 40%" in caplog.text
    assert (
        sample_personas(100, census=census, where={"age": "0.."})["age"] == "Under 15"
    ).sum() == 40


def test_where_and_quotas_in_the_words_of_the_census():
    (table,) = CENSUSES["a joint table"]
    people = sample_personas(2000, census=table, where={"age": "65..", "gender": "Frau"})
    theirs = table[table["age"].isin(AGES[-2:]) & (table["Geschlecht"] == "Frau")]
    assert largest_gap(people, [theirs]) < 0.01
    quotas = {"education": {"none": 0.7}, "age": {"..34": 0.5}}
    people = sample_personas(200, census=table, quotas=quotas)
    assert ((people["education"] == "none").sum(), people["age"].isin(AGES[:2]).sum()) == (140, 100)
    with pytest.raises(StreetpanelError, match="only a part of '50-64'"):
        sample_personas(census=table, where={"age": "60.."})


def test_tables_that_disagree(caplog):
    joint = pd.DataFrame({"sex": [*"ffmm"], "car": ["yes", "no"] * 2, "count": 25})
    people = sample_personas(1000, census=[joint, margin("sex", {"f": 52, "m": 48})])
    assert (people["sex"] == "f").sum() == 500
    assert "disagree on 2.0%" in caplog.text
    with pytest.raises(StreetpanelError, match=r"disagree on 30\.0%"):
        sample_personas(census=[joint, margin("sex", {"f": 80, "m": 20})])


def test_a_population_of_ones_own_gives_the_dependence(tmp_path):
    rows = [("20", "student"), ("40", "worker"), ("70", "retired")] * 30
    pd.DataFrame(rows, columns=["age", "occupation"]).rename_axis("id").to_csv(tmp_path / "own.csv")
    census = margin("age", {"18-29": 1, "30-64": 1, "65+": 8})
    people = sample_personas(500, census=census, population=tmp_path / "own.csv")
    assert (people["occupation"] == "retired").mean() > 0.65  # a third of the file


def test_a_calibrations_groups_are_margins_where_the_user_gives_none(tmp_path):
    assert panel(AIDS)["mobility_aid"].value_counts().to_dict() == {
        "Walker": 700,
        "Walking cane": 300,
    }
    own = margin("Mobility aid", {"Walker": 1, "Scooter": 1})
    assert {*panel(AIDS, census=own)["mobility_aid"]} == {"Walker", "Scooter"}
    abroad = panel({"country": {"Kenya": 0.5, "Chile": 0.5}}).groupby("country")["city"].count()
    assert abroad.to_dict() == {"Chile": 500, "Kenya": 0}
    ages = {"age": {30: 0.5, 61.0: 0.25, 70: 0.25}}
    assert {*panel(ages, where={"age": "60.."})["age"]} == {"61", "70"}
    both = panel(ages, census=margin("age_group", {"18-59": 9, "60+": 1}))
    assert both.groupby("age_group")["age"].agg(set).to_dict() == {
        "18-59": {"30"},
        "60+": {"61", "70"},
    }


def test_someone_who_answered_in_two_groups_counts_in_each(tmp_path):
    aids = [(person, "cane") for person in range(30)] + [(p, "walker") for p in range(20, 40)]
    rows = [(person, aid, "passable", image, 1) for person, aid in aids for image in "ab"]
    table = pd.DataFrame(rows, columns=["participant", "aid", "question", "image", "rating"])
    table.to_csv(tmp_path / "ratings.csv", index=False)
    people = sample_personas(100, population=tmp_path / "ratings.csv")
    assert people["aid"].value_counts().to_dict() == {"cane": 60, "walker": 40}


def test_a_census_reaches_the_prompt():
    settings = PanelSettings(
        census=[KENYA, margin("gender", {"Frau": 1})], where={"mobility_aid": "walker"}
    )
    (persona,) = build_panel(settings, 1, 0, margins(AIDS))
    assert Prompts().persona(persona, ["gender", "country", "mobility_aid"]) == (
        "You are a woman who lives in Kenya. Your mobility aid is Walker."
    )
