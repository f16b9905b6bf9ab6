import numpy as np
import pandas as pd
import pytest

from streetpanel.evaluation.agreement import compare_with_people, mean_agreement

HUMAN = np.random.default_rng(0).normal(5, 1, 40)
NOISE = np.random.default_rng(1).normal(0, 1, 40)


def scores(values, question="safe", **columns):
    images = [f"{number:03}" for number in range(len(values))]
    base = {"image": images, "question": question, "score": values, "comparisons": 20}
    return pd.DataFrame(base | {"city": "Abuja"} | columns)


def compare(synthetic, human=None, baseline=None, reliability=None):
    human = scores(HUMAN) if human is None else human
    questions = ["safe", "lively", "my own"]
    return compare_with_people(questions, synthetic, human, baseline, reliability or {})


def test_photos_are_matched_by_id_and_thin_scores_left_out():
    synthetic = scores(HUMAN + NOISE, comparisons=[3] * 5 + [4] * 35)[::-1]
    (safe,) = compare(synthetic, baseline=scores(NOISE), reliability={"safe": 0.64})
    assert safe.r.n == 35
    assert safe.r.value == pytest.approx(np.corrcoef(HUMAN[5:], (HUMAN + NOISE)[5:])[0, 1])
    assert safe.baseline == pytest.approx(np.corrcoef(HUMAN[5:], NOISE[5:])[0, 1])
    assert safe.ceiling == pytest.approx(0.8)


def test_knowing_only_the_city_earns_nothing_within_it():
    city = np.repeat([0, 10], 20)
    (safe,) = compare(scores(city - HUMAN), scores(city + HUMAN, city=city))
    assert safe.r.value > 0.9
    assert safe.within_city == pytest.approx(-1)


@pytest.mark.parametrize(
    ("values", "words"), [(HUMAN[:9], "too few photos"), ([10 / 3] * 40, "do not vary")]
)
def test_no_number_where_none_can_be_had(values, words):
    (safe,) = compare(scores(values))
    assert words in safe.obstacle
    assert mean_agreement([safe]) is None


def test_a_baseline_that_lacks_a_photo_is_not_compared():
    (safe,) = compare(scores(HUMAN), baseline=scores(HUMAN[:-1]))
    assert safe.baseline is None


def test_means_are_never_over_different_questions():
    human = pd.concat([scores(HUMAN), scores(HUMAN, "lively")])
    synthetic = pd.concat([scores(HUMAN), scores(-HUMAN, "lively")])
    mean = mean_agreement(compare(synthetic, human, scores(HUMAN), {"safe": 0.5, "lively": -0.1}))
    assert (mean.questions, mean.r) == (2, pytest.approx(0))
    assert mean.baseline is None
    assert mean.ceiling is None
