from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from streetpanel import StreetpanelError, read_votes, score
from streetpanel.cli import app
from streetpanel.core.answers import by_question
from streetpanel.core.responses import Provenance, Responses
from streetpanel.evaluation.sets.division import Division
from streetpanel.evaluation.sets.table import sets_table
from streetpanel.report.sets import findings

NAMES = np.array([f"photo{at:03}" for at in range(200)])
TRUE = np.random.default_rng(0).normal(size=200) + np.repeat([0, 0.8], 100)
IMAGES = pd.DataFrame(
    {"image": NAMES, "district": np.repeat(["North", "South"], 100), "year": [2020, 2024] * 100}
)
PANEL = pd.DataFrame(
    {
        "image": NAMES,
        "question": "safe",
        "score": TRUE + np.random.default_rng(1).normal(0, 0.3, 200) - np.repeat([0, 4], 100),
        "synthetic": True,
    }
)
STREETS = pd.DataFrame(
    {"image": NAMES, "street": np.arange(200) % 100, "phase": np.repeat(["before", "after"], 100)}
)


def ratings_of(photos, each=4, people=60, seed=2):
    random = np.random.default_rng(seed)
    image = np.repeat(photos, each)
    person = random.random((len(photos), people)).argsort()[:, :each].ravel()
    value = 5 + TRUE[image] + random.normal(0, 0.3, people)[person]
    return pd.DataFrame(
        {
            "participant": person,
            "question": "safe",
            "image": NAMES[image],
            "rating": (value + random.normal(0, 0.6, len(image))).round(1),
            "gender": np.where(person % 2, "male", "female"),
        }
    )


def votes_on(left, right, random):
    won = random.random(len(left)) < expit(TRUE[right] - TRUE[left])
    columns = {"participant": (np.arange(len(left)) // 5).astype(str), "question": "safe"}
    sides = {"left": NAMES[left], "right": NAMES[right], "choice": np.where(won, "right", "left")}
    return pd.DataFrame(columns | sides)[left != right]


RATINGS = ratings_of(np.arange(0, 200, 5))
VOTES = votes_on(*np.random.default_rng(3).integers(200, size=(2, 1500)), np.random.default_rng(4))


def test_two_districts_get_their_means_a_difference_and_a_saving(caplog):
    table = score(RATINGS, images=IMAGES, by="district", prior=PANEL)
    assert table["set"].tolist() == ["North", "South", "North"]
    assert table["versus"].fillna("").tolist() == ["", "", "South"]
    north, south = 5 + TRUE.reshape(2, -1).mean(axis=1)
    truth = np.array([north, south, north - south])
    assert ((table["low"] < truth) & (truth < table["high"])).all()
    narrowing = (table["high"] - table["low"]) / (table["people_high"] - table["people_low"])
    assert narrowing.mean() < 0.75
    assert table[["photos", "judged", "answers"]].iloc[2].tolist() == [200, 40, 160]
    assert table["answers_saved"][2] > table["answers"][2] / 2
    assert table["synthetic"].all()
    assert "so South is higher on these photos. The panel saved about" in caplog.text


def test_without_a_prior_it_is_peoples_mean():
    table = score(RATINGS, images=IMAGES, by="all").iloc[0]
    assert table["score"] == pytest.approx(RATINGS["rating"].mean())
    assert (table["low"], table["interval"]) == (table["people_low"], "people alone")
    assert not table["synthetic"]


def test_the_prior_names_the_photos_where_no_table_does():
    pd.testing.assert_frame_equal(
        score(RATINGS, by="all", prior=PANEL), score(RATINGS, by="all", prior=PANEL, images=IMAGES)
    )


def test_the_order_of_rows_and_the_spelling_of_sets_do_not_matter():
    features = PANEL[["image", "score"]].assign(other=np.random.default_rng(5).normal(size=200))
    spelt = IMAGES.assign(district=IMAGES["district"].mask(IMAGES.index < 9, " north"))
    pd.testing.assert_frame_equal(
        score(RATINGS, images=IMAGES, by="district", prior=features),
        score(RATINGS[::-1], images=spelt[::-1], by="District", prior=features[::-1]),
    )


def test_keep_applies_to_photos_that_nobody_judged():
    table = score(RATINGS, images=IMAGES, by="district", keep=["year=2020"])
    assert table["photos"].tolist() == [50, 50, 100]
    assert score(RATINGS, images=IMAGES, by="all", keep=["image!=photo005"])["photos"][0] == 199


@pytest.mark.parametrize("images", [None, IMAGES[["image"]]])
@pytest.mark.parametrize("each", [1, 4])
def test_photos_that_keep_removed_do_not_come_back(images, each, caplog):
    ratings = ratings_of(np.arange(0, 200, 5), each, people=10).merge(IMAGES)
    given = {"by": "all", "prior": PANEL, "images": images}
    table = score(ratings, keep=["district=North", "question=safe"], **given)
    assert table["photos"][0] == 20
    assert table["score"][0] == pytest.approx(ratings["rating"][: 20 * each].mean())
    assert "with their district, as --images" in caplog.text
    assert caplog.text.count(" rows, those with") == 1
    assert score(ratings, keep=["gender=male"], **given)["photos"][0] == 200


@pytest.mark.parametrize("labels", [["1.1", "1.10", "2", "12"], ["1.2", "2.10", "12", "21"]])
def test_labels_that_look_like_decimals_stay_as_written(labels):
    given = {"images": IMAGES.assign(district=np.repeat(labels, 50)), "by": "district"}
    assert score(RATINGS, **given)["set"].tolist() == labels
    assert score(RATINGS, keep={"district": labels[1]}, **given)["photos"].tolist() == [50]


def test_the_finding_says_where_the_area_leaves_it_open(caplog):
    ratings = ratings_of([*range(8), *range(100, 108)], each=40)
    ratings["rating"] -= 0.2 * (ratings["image"] >= NAMES[100])
    row = score(ratings.merge(IMAGES), by="district").iloc[2]
    assert row["low"] * row["high"] > 0 > row["area_low"] * row["area_high"]
    assert f"photos. For the whole area the interval is {row['area_low']:.2f} to" in caplog.text


def test_means_in_one_sentence_have_the_same_decimals():
    table = score(RATINGS, images=IMAGES, by="district")[:2]
    (text,) = findings(table.assign(score=[2, 3], low=[1, 2.9], high=[3, 3.1]), paired=False)
    assert "2.00 (95% interval 1.00 to 3.00) for North to 3.00 (" in text


def test_a_column_of_the_ratings_may_give_the_street(caplog):
    ratings = ratings_of(np.arange(200))
    table = score(ratings.merge(STREETS), by="phase", paired="street")
    assert "not used" not in caplog.text
    assert table.equals(score(ratings, images=STREETS, by="phase", paired="street"))


def test_groups_of_people_nest_with_sets():
    table = score(RATINGS, images=IMAGES, by="district,gender", pairwise=True).set_index("set")
    assert table["versus"].count() == 6
    own = RATINGS[(RATINGS["gender"] == "male") & (RATINGS["image"] >= NAMES[100])]
    expected = own.groupby("image")["rating"].mean().mean()
    assert table.loc["South x male", "score"] == pytest.approx(expected)


def test_a_column_of_the_ratings_may_give_the_district():
    table = score(RATINGS.merge(IMAGES[["image", "district"]]), by="district")
    assert table["photos"].tolist() == [20, 20, 40]


def test_a_census_weights_the_means(caplog):
    lenient = RATINGS.assign(rating=RATINGS["rating"] + 2 * (RATINGS["gender"] == "male"))
    census = pd.DataFrame({"gender": ["male", "female"], "count": [80, 20]})
    plain, weighted = (score(lenient, by="all", census=each)["score"][0] for each in (None, census))
    assert weighted - plain == pytest.approx(0.6, abs=0.2)
    assert f"The weights move the scores of 'safe' by up to {weighted - plain:+.2g}" in caplog.text
    assert "hardly" not in caplog.text
    agreed = RATINGS.assign(rating=RATINGS.groupby("image")["rating"].transform("first"))
    assert score(agreed, by="all", census=census)["score"][0] == pytest.approx(
        agreed["rating"].mean()
    )
    assert "The population hardly changes the result for 'safe'" in caplog.text


def test_a_set_with_few_judged_photos_gets_a_reason(caplog):
    table = score(ratings_of([0, 1, 2, *range(100, 120)]), images=IMAGES, by="district")
    assert table["low"].isna().tolist() == [True, False, True]
    assert table["interval"][0] == "none: too few judged photos: 3, where 5 are needed"
    assert "No interval for North" in caplog.text


def test_judged_photos_that_were_picked_are_noticed(caplog):
    score(RATINGS, images=IMAGES, by="district", prior=PANEL)
    assert "unlike" not in caplog.text
    picked = np.r_[TRUE[:100].argsort()[:15], 100:115]
    score(ratings_of(picked), images=IMAGES, by="district", prior=PANEL)
    assert "judged photos of North are unlike" in caplog.text


def test_synthetic_answers_get_no_interval():
    source = replace(read_votes(RATINGS), synthetic=Provenance())
    table = score(source, images=IMAGES, by="district")
    assert table.filter(regex="low|high|people_").isna().all(axis=None)
    assert table["synthetic"].all()


def test_ready_made_scores_are_one_answer_a_photo():
    given = pd.DataFrame({"image": NAMES, "question": "safe", "score": TRUE})[::5]
    table = score(given, images=IMAGES, by="district", prior=PANEL)
    assert table["score"][:2].tolist() == pytest.approx(TRUE.reshape(2, -1).mean(axis=1), abs=0.15)
    assert table["people"].isna().all()


@pytest.mark.parametrize(
    "phases",
    [
        *(("before", "after"), ("Pre", "POST"), (9, 10), ("existing", "design")),
        *(("Pre-redesign", "Current"), ("old", "current"), ("without", "with")),
        ("Current with cars", "Proposed without cars"),
    ],
)
def test_pairs_give_after_minus_before(phases, caplog):
    streets = STREETS.assign(phase=np.repeat(phases, 100))[::-1].drop(index=199)
    ratings = ratings_of([*range(31), *range(100, 130)])
    table = score(ratings, images=streets, by="phase", paired="street")
    assert table["set"].tolist() == [str(phases[at]) for at in (0, 1, 1)]
    means = ratings.groupby("image")["rating"].mean()
    assert table["score"][2] == pytest.approx(means.iloc[31:].mean() - means.iloc[:30].mean())
    assert "left out: photo099" in caplog.text
    assert "judged in one phase only, and are left out: 30" in caplog.text


def test_pairing_removes_what_a_street_has_in_both_phases():
    ratings = ratings_of([*range(20), *range(100, 120)])
    ratings["rating"] += 3 * (ratings["image"].str[-1].astype(int) % 2)
    paired, apart = (
        score(ratings, images=STREETS, by="phase", paired=each).iloc[2] for each in ("street", None)
    )
    assert paired["score"] == pytest.approx(apart["score"])
    assert paired["high"] - paired["low"] < 0.75 * (apart["high"] - apart["low"])


def test_votes_between_a_streets_own_photos():
    street = np.tile(np.arange(20), 10)
    votes = votes_on(street, street + 100, np.random.default_rng(6))
    table = score(votes, images=STREETS, by="phase", paired="street")
    won = 10 * (votes["choice"] == "right").mean()
    assert table["score"].tolist() == pytest.approx([10 - won, won, 2 * won - 10])
    assert set(table["method"]) == {"head-to-head"}


@pytest.mark.parametrize("repeats_of_a_pair", [1, 15])
def test_win_rates_cover_where_sets_are_sampled_unevenly(repeats_of_a_pair):
    random, covered = np.random.default_rng(7), []
    sets = pd.Series(np.repeat(["a", "b", "c"], [30, 70, 100]), NAMES, "category")
    truth = pd.Series(10 * expit(TRUE[:, None] - TRUE).mean(axis=1), NAMES).groupby(sets).mean()
    for _ in range(70):
        judged = np.concatenate([random.permutation(np.flatnonzero(sets == s))[:15] for s in "abc"])
        pairs = np.tile(random.choice(judged, (2, 1200 // repeats_of_a_pair)), repeats_of_a_pair)
        answers = by_question(Responses(name="", votes=votes_on(*pairs, random)))["safe"]
        table = sets_table(answers, Division("set", sets))
        covered += [*((table["low"] < truth.array) & (truth.array < table["high"]))]
    assert 0.91 < np.mean(covered) < 0.995


WITHIN = VOTES[(VOTES["left"] < NAMES[100]) == (VOTES["right"] < NAMES[100])]


@pytest.mark.parametrize(
    ("answers", "settings", "message"),
    [
        (RATINGS, {"by": "distric"}, "Did you mean 'district'"),
        (RATINGS, {"pairwise": True}, "with --by"),
        (RATINGS, {"by": "district", "standardise": True}, "Leave out --standardise"),
        (RATINGS, {"by": "district", "paired": "street"}, "no column 'street'"),
        (RATINGS, {"by": "district", "paired": "district"}, "has photos that differ"),
        (VOTES, {"by": "district", "method": "q"}, "Leave out --method"),
        (VOTES, {"by": "all"}, "win half of the time"),
        (WITHIN, {"by": "district"}, "far more or less often than by chance"),
        (
            Responses(name="run", votes=VOTES, pairing="adaptive", images=IMAGES),
            {"by": "district"},
            "adaptive",
        ),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(answers, settings, message):
    with pytest.raises(StreetpanelError, match=message):
        score(answers, images=IMAGES, **settings)


def test_the_command_writes_the_same_table(tmp_path):
    for name, table in {"ratings": RATINGS, "images": IMAGES, "rated": PANEL}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    line = "score {0}/ratings.csv --images {0}/images.csv --by district --prior {0}/rated.csv"
    result = CliRunner().invoke(
        app, [*line.format(tmp_path).split(), "--out", str(tmp_path / "o.csv")]
    )
    assert result.exit_code == 0, result.output
    expected = score(RATINGS, images=IMAGES, by="district", prior=PANEL)
    assert pd.read_csv(tmp_path / "o.csv")["low"].tolist() == pytest.approx(
        expected["low"].tolist()
    )
