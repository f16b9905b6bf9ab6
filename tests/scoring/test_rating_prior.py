"""Mean ratings with a prior, on simulated people."""

import numpy as np
import pandas as pd
import pytest

import streetpanel
from streetpanel.scoring.rating_prior import fit_rating_prior
from tests.calibrating import world
from tests.fakes import FakeEncoder

IMAGES, PEOPLE = 150, 40


def study(seed, each):
    """Features explain 70% of the true means. The last 30 images have no rating."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(IMAGES, 6)) / np.sqrt(6)
    truth = 3 + 0.5 * (0.84 * features.sum(axis=1) + 0.55 * random.normal(size=IMAGES))
    image = np.repeat(np.arange(IMAGES - 30), each)
    person = np.concatenate([random.choice(PEOPLE, each, False) for _ in range(IMAGES - 30)])
    rating = (
        truth[image] + random.normal(0, 0.5, PEOPLE)[person] + random.normal(0, 0.8, len(image))
    )
    return (pd.factorize(person)[0], image, rating), features, truth


def test_intervals_cover_and_scores_beat_the_plain_mean():
    inside, gains = [], []
    for seed in range(30):
        (person, image, rating), features, truth = study(seed, 3)
        fit = fit_rating_prior(person, image, rating, features)
        inside.append(np.abs(fit.score - truth) < 1.96 * fit.deviation)
        plain = np.bincount(image, rating) / 3
        gains.append(np.mean((fit.score - truth)[:-30] ** 2) / np.mean((plain - truth[:-30]) ** 2))
    assert 0.93 < np.mean(inside) < 0.975 and np.mean(np.array(inside)[:, -30:]) > 0.92
    assert max(gains) < 0.6


def test_features_that_are_noise_are_seldom_used():
    used = 0
    for seed in range(40):
        answers, features, _ = study(seed, 2)
        mixed = np.random.default_rng(seed).permutation(features)
        used += fit_rating_prior(*answers, mixed, mixed[:, 0] * np.sqrt(6), belief=0.2) is not None
    assert used <= 2


def test_a_score_that_runs_backwards_is_still_of_use():
    answers, _, truth = study(0, 3)
    backwards = (truth.mean() - truth) / truth.std()
    fit = fit_rating_prior(*answers, np.zeros((IMAGES, 0)), backwards)
    assert np.corrcoef(fit.score, truth)[0, 1] > 0.9


def test_lone_ratings_get_no_interval():
    answers, features, _ = study(0, 1)
    assert np.isnan(fit_rating_prior(*answers, features).deviation).all()


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """People like red, which the encoder's features hold and its reading does not."""
    monkeypatch.setattr("streetpanel.agents.factory.open_models", lambda _: [FakeEncoder()])
    traits = world.paint(tmp_path / "photos", 80)
    return 0.8 * traits["red"] + 0.3 * traits["bright"]


@pytest.mark.parametrize("kind", ["ratings", "votes"])
def test_photos_bring_their_features(photos, tmp_path, kind):
    answers = world.rate(lambda _: photos[:60], 30, 8).assign(question="safe")
    if kind == "votes":
        answers = world.vote(1.5 * photos[:60].to_frame("safe"), 60)
    readings = streetpanel.rate(tmp_path / "photos", questions="safe")
    both, alone = (
        streetpanel.score(answers, prior=prior) for prior in (tmp_path / "photos", readings)
    )
    r = [table.set_index("image")["score"].corr(photos) for table in (both, alone)]
    assert r[0] > 0.93 > 0.85 > r[1]
    assert both["source"].value_counts().to_dict() == {f"{kind} and prior": 60, "prior": 20}
    assert both["synthetic"].all() and (both["low"] < both["high"]).all()
    if kind == "ratings":
        assert both["low"].min() >= 0 and both["high"].max() <= 1


def test_a_shuffled_prior_leaves_the_means_as_they_are(photos, caplog):
    answers = world.rate(lambda _: photos, 40, 20).assign(question="safe")
    prior = pd.DataFrame({"image": photos.index, "question": "safe", "score": photos[::-1].array})
    table = streetpanel.score(answers, prior=prior)
    pd.testing.assert_frame_equal(table.drop(columns="prior_worth"), streetpanel.score(answers))
    assert "the ratings do not bear the prior out" in caplog.text
