import numpy as np
import pytest
from scipy import stats

from streetpanel.scoring import two_way
from streetpanel.scoring.cross_fitting import cross_fitted
from streetpanel.scoring.set_means import set_means

SETS = np.repeat([0, 1], 40)
MEAN_AND_DIFFERENCE = np.array([[1.0, 0], [0, 1], [1, -1]])


def study(random, judged, each, people):
    """The photos' true means, and ratings by people who differ in leniency."""
    true = random.normal(size=len(SETS))
    photos = np.r_[random.permutation(40)[:judged], 40 + random.permutation(40)[:judged]]
    image = np.repeat(photos, each)
    person = random.random((len(photos), people)).argsort()[:, :each].ravel()
    value = true[image] + 0.7 * random.normal(size=people)[person] + random.normal(size=len(image))
    return true, (image, person, value, SETS)


def test_the_interval_of_an_area_is_that_of_ppi_plus_plus():
    random = np.random.default_rng(0)
    n, rest = 500, 4000
    panel = random.uniform(size=n + rest)
    value = 0.8 * panel[:n] + random.normal(0, 0.2, n)
    weight = np.cov(value, panel[:n])[0, 1] / ((1 + n / rest) * panel.var())
    centre = value.mean() + weight * (panel[n:].mean() - panel[:n].mean())
    variance = (value - weight * panel[:n]).var() / n + (weight * panel[n:]).var() / rest
    found = set_means(np.arange(n), np.arange(n), value, np.zeros(n + rest, int), panel).intervals()
    reach = 1.96 * variance**0.5
    assert found.area_low[0] == pytest.approx(centre - reach, abs=0.03 * reach)
    assert found.area_high[0] == pytest.approx(centre + reach, abs=0.03 * reach)


def test_where_all_rate_everything_it_is_students_interval_over_people():
    _, (image, person, value, _) = study(np.random.default_rng(1), 40, 9, 9)
    own = np.bincount(person * 2 + SETS[image], value).reshape(9, 2) / 40
    found = set_means(image, person, value, SETS).intervals(MEAN_AND_DIFFERENCE)
    expected = stats.ttest_1samp(own @ MEAN_AND_DIFFERENCE.T, 0).confidence_interval()
    assert found.low == pytest.approx(expected.low)
    assert found.high == pytest.approx(expected.high)


@pytest.mark.parametrize(
    ("judged", "each", "people", "panel"),
    [
        (8, 1, 200, "good"),
        (8, 4, 20, "noise"),
        (20, 10, 10, "reversed in one"),
        (10, 3, 30, "wild"),
    ],
)
def test_intervals_cover_however_wrong_the_panel_is(judged, each, people, panel):
    random, covered, widths = np.random.default_rng(2), [], []
    for _ in range(400):
        true, answers = study(random, judged, each, people)
        scores = random.normal(0, 0.5, len(true)) + (panel != "noise") * true + 5 * SETS
        if panel == "reversed in one":
            scores *= np.where(SETS, -20, 1)
        if panel == "wild":
            scores[random.integers(40, size=2)] = 9999
        found, alone = (
            set_means(*answers, given).intervals(MEAN_AND_DIFFERENCE) for given in (scores, None)
        )
        truth = MEAN_AND_DIFFERENCE @ true.reshape(2, -1).mean(axis=1)
        covered.append(
            [
                (found.low < truth) & (truth < found.high),
                (found.area_low < 0) & (found.area_high > 0),
            ]
        )
        widths.append([found.high - found.low, alone.high - alone.low])
    assert np.mean(covered, axis=(0, 2)) == pytest.approx([0.95, 0.95], abs=0.025)
    with_panel, without = np.nanmean(widths, axis=(0, 2))
    assert with_panel / without < (1.02 if panel == "noise" else 0.97)


def test_a_panels_level_and_scale_do_not_matter():
    true, answers = study(np.random.default_rng(3), 10, 3, 20)
    plain = set_means(*answers, true).intervals()
    other = set_means(*answers, -true * (1 + 99 * SETS) + 7 * SETS).intervals()
    assert np.array(other) == pytest.approx(np.array(plain))


def test_weights_count_where_each_photo_has_one_answer():
    order, value = np.arange(10), np.repeat([0.0, 1], 5)
    found = set_means(order, order, value, np.zeros(10, int), weights=1 + 2 * value)
    assert found.value == pytest.approx([0.75])


def test_where_all_rate_everything_weights_give_the_weighted_mean():
    _, (image, person, value, _) = study(np.random.default_rng(9), 40, 9, 9)
    found = set_means(image, person, value, 0 * SETS, weights=1.0 + person)
    assert found.value == pytest.approx([np.average(value, weights=1 + person)])


@pytest.mark.parametrize("each", [2, 6])
def test_weighted_intervals_cover_where_photos_differ_much(each):
    random, errors, covered = np.random.default_rng(10), [], []
    for _ in range(400):
        true, (image, person, value, _) = study(random, 40, each, 100)
        is_rare = (random.random(100) < 0.2)[person]
        weights, value = np.where(is_rare, 4.0, 1), value + 5 * true[image] + is_rare
        found = set_means(image, person, value, 0 * SETS, weights=weights).intervals()
        truth = 6 * true.mean() + 0.5
        errors.append(found.value[0] - truth)
        covered.append(found.low[0] < truth < found.high[0])
    assert abs(np.mean(errors)) < 0.03
    assert np.std(errors) < 0.25
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_groups_that_rate_the_same_photos_share_their_luck():
    random, covered = np.random.default_rng(4), []
    for _ in range(400):
        true, (image, person, value, _) = study(random, 6, 12, 30)
        group = person % 2
        found = set_means(image, person, value + group, 0 * SETS, true, group=group)
        difference = found.difference(1, 0)
        covered.append(difference.low[0] < 1 < difference.high[0])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_too_few_photos_or_people_get_no_interval():
    random = np.random.default_rng(5)
    for design in ((4, 5, 20), (10, 2, 2)):
        found = set_means(*study(random, *design)[1]).intervals()
        assert np.isfinite(found.value).all()
        assert np.isnan([found.low, found.area_low]).all()


def test_answers_that_all_agree_leave_doubt():
    order = np.arange(8)
    found = set_means(order, order, np.ones(8), np.zeros(30, int), span=1).intervals()
    assert found.low[0] == pytest.approx(stats.binomtest(8, 8).proportion_ci(method="wilson").low)


def test_growth_says_how_much_larger_a_study_of_people_alone_would_be():
    random = np.random.default_rng(6)
    small = [set_means(*study(random, 10, 4, 20)[1]) for _ in range(100)]
    large = [set_means(*study(random, 30, 4, 60)[1]).intervals() for _ in range(100)]
    reach = np.mean([each.high - each.value for each in large], axis=0)
    assert np.mean([each.growth(np.eye(2), reach) for each in small]) == pytest.approx(3, rel=0.12)


def test_sparse_products_give_the_same(monkeypatch):
    true, answers = study(np.random.default_rng(7), 10, 3, 20)
    dense = np.array(set_means(*answers, true).intervals())
    monkeypatch.setattr(two_way, "_LARGEST_DENSE", 0)
    assert np.array(set_means(*answers, true).intervals()) == pytest.approx(dense)


@pytest.mark.parametrize("columns", [5, 100])
def test_an_images_own_answers_do_not_reach_its_cross_fitted_score(columns):
    random = np.random.default_rng(8)
    features = random.normal(size=(80, 5)) @ random.normal(size=(5, columns)) / (5 * columns) ** 0.5
    measured = features[:, 0] / features[:, 0].std() + random.normal(0, 0.3, 80)

    def scores(given):
        return cross_fitted(features, given, SETS, np.arange(80), np.random.default_rng(0))

    assert np.corrcoef(scores(measured), measured)[0, 1] > 0.8
    assert scores(measured + 5 * np.eye(80)[3])[3] == pytest.approx(scores(measured)[3])
