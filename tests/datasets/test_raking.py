import numpy as np
import pandas as pd
import pytest

from streetpanel import StreetpanelError, read_votes
from streetpanel.report.weighting import about_weights
from tests.personas.censuses import crossed, margin

AGE = margin("age", {"18-39": 35, "40-64": 40, "65+": 25})
SEX = margin("sex", {"Frauen": 52, "Männer": 48})


def survey(n=300, **columns):
    rng = np.random.default_rng(0)
    people = {
        "participant": np.arange(n),
        "age": rng.triangular(18, 18, 90, n).astype(int),
        "gender": rng.choice(["female", "male"], n, p=[0.7, 0.3]),
        "area": rng.choice(["north", "south", "west"], n),
        **columns,
    }
    table = pd.DataFrame(people).merge(pd.DataFrame({"image": ["a", "b"]}), "cross")
    return table.assign(rating=rng.integers(1, 6, len(table)))


def weighted(table, census, **options):
    source = read_votes(table, census=census, **options)
    people = source.participants.join(source.weights, on="participant")
    return people.assign(band=pd.cut(people["age"].astype(int), [0, 39, 64, 99], labels=AGE["age"]))


def shares(people, by):
    return (people.groupby(by)["weight"].sum() / len(people)).tolist()


def test_weights_are_those_of_least_entropy_from_the_start(caplog):
    """Raking has a second definition, which Newton's method solves: weights exp(x'b) that fit."""
    start = np.random.default_rng(1).uniform(0.5, 2, 300)
    people = weighted(survey(design=start), [AGE, SEX], columns={"weight": "design"})
    assert shares(people, "band") == pytest.approx([0.35, 0.4, 0.25])
    assert shares(people, "gender") == pytest.approx([0.52, 0.48])

    x = np.column_stack([pd.get_dummies(people["band"]), people["gender"] == "female"]) * 1.0
    totals, b = 300 * np.array([0.35, 0.4, 0.25, 0.52]), np.zeros(4)
    for _ in range(30):
        w = start * np.exp(x @ b)
        b += np.linalg.solve(x.T * w @ x, totals - w @ x)
    assert people["weight"].to_numpy() == pytest.approx(w)
    assert f"effective sample size is {w.sum() ** 2 / (w @ w):.0f}" in caplog.text


def test_a_joint_table_is_matched_in_its_cells_or_else_its_margins(caplog):
    table = crossed(0, area=["north", "south", "west"], gender=["female", "male"])
    target = table["count"] / table["count"].sum()
    assert shares(weighted(survey(), table), ["area", "gender"]) == pytest.approx([*target])
    people = weighted(survey().query("area != 'west' or gender != 'male'"), table)
    assert shares(people, "area") == pytest.approx([*target.groupby(table["area"]).sum()])
    assert "west, male" in caplog.text and "margins only" in caplog.text


def test_narrow_bands_are_joined_into_wide_ones():
    table = survey(age_group=["21-29", "30-39", "Above 50"] * 100).drop(columns="age")

    def by_group(counts):
        source = read_votes(table, census=margin("age", counts))
        return (source.weights.to_numpy()[:3] / 3).tolist()

    assert by_group({"18-39": 1, "40+": 1}) == pytest.approx([0.25, 0.25, 0.5])
    narrow = {"0-14": 9, "20-24": 1, "25-29": 1, "30-39": 3, "50-64": 4, "65+": 1}
    assert by_group(narrow) == pytest.approx([0.2, 0.3, 0.5])
    with pytest.raises(StreetpanelError, match="'21-29' cuts across the census's '18-24' and"):
        by_group({"18-24": 1, "25-34": 1, "35+": 1})


def test_labels_that_the_census_lacks():
    census = margin("area", {"north": 1, "elsewhere": 3})
    with pytest.raises(StreetpanelError, match=r"area '(south|west)'.*same_as"):
        weighted(survey(), census)
    people = weighted(survey(), census.assign(same_as=["", "south|west"]))
    assert shares(people, "area")[0] == pytest.approx(0.25)


def test_what_cannot_be_weighted_is_said(caplog):
    table = survey(gender=["female", "female", "male", "Prefer not to say", ""] * 60)
    areas = margin("area", {"north": 1, "south": 1, "west": 17, "east": 1})
    people = weighted(table, [SEX, areas, margin("tenure", {"own": 1, "rent": 1})])
    assert shares(people, "area") == pytest.approx([1 / 19, 1 / 19, 17 / 19])
    for words in (
        "120 participants have no gender",
        "area east, as 5.0%",
        "Not weighted by tenure",
    ):
        assert words in caplog.text
    weighted(survey(), margin("age", {"18-79": 1, "80+": 1}))
    assert "count for more than 5 people each" in caplog.text


@pytest.mark.parametrize(
    ("census", "message"),
    [
        (margin("tenure", {"own": 1, "rent": 1}), "has no tenure"),
        (margin("sex", {"f": 1, "m": 1, "x": 1}), "No participant has sex x"),
        ([SEX, margin("team", {"a": 9, "b": 1})], "No weights match the whole census"),
    ],
)
def test_refused(census, message):
    with pytest.raises(StreetpanelError, match=message):
        read_votes(survey(gender=["female", "male"] * 150, team=["a", "b"] * 150), census=census)


def test_someone_in_two_groups_counts_in_each():
    first = survey(aid=["cane"] * 200 + ["walker"] * 100)
    table = pd.concat([first, first[:120].assign(aid="walker")])
    weights = read_votes(table, census=margin("aid", {"cane": 1, "walker": 3})).weights
    totals = weights[table["participant"].astype(str)].groupby(table["aid"].to_numpy()).sum()
    assert totals["walker"] == pytest.approx(3 * totals["cane"])


def test_it_is_said_when_weights_hardly_matter():
    plain = pd.DataFrame({"image": [*"abab"], "question": [*"ppqq"], "score": [2.0, 8, 2, 8]})
    moved, slight = about_weights(plain.assign(score=[2.1, 8.1, 3, 10]), plain)
    assert "'q' by 1.5 on average and 2 at most" in moved
    assert "hardly changes the result for 'p'" in slight
    (ready_made,) = about_weights(plain.assign(source="published"), plain)
    assert "are not weighted" in ready_made
