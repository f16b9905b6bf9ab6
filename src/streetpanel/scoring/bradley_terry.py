"""Bradley-Terry scores with ties: the utilities of choice_model.py, in logits.

Bradley and Terry (1952), with the ties of Rao and Kupper (1967). A normal prior, whose spread is
learnt from the votes, keeps every score finite. The likelihood is averaged over what is unknown of
the utilities (Opper and Archambeau 2009), or sparse votes would make images look too much alike.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, stdtrit

from streetpanel.scoring.arrays import Floats, Ints
from streetpanel.scoring.choice_model import LEFT, RIGHT, normal_nodes, probabilities
from streetpanel.scoring.pair_likelihood import Expansion, Pairs, not_converged
from streetpanel.scoring.scores import ALPHA, Z_95, Scores, count_comparisons
from streetpanel.scoring.utility_prior import Prior

# In logits. Newton steps up to this long always raise a logistic likelihood.
_LONGEST_STEP = 1.5
_MOST_STEPS = 500
_MOST_LESSONS = 60
_PRIOR_TOLERANCE = 2e-3
_TOLERANCE = 1e-5
# Features are used only if they make the votes e^3 = 20 times as likely. Noise rarely does.
_LEAST_EVIDENCE = 3.0


@dataclass(frozen=True)
class Fit:
    utilities: Floats
    """An image without votes has what the prior expects of it."""
    threshold: float
    prior: Prior
    expansion: Expansion
    posterior_sd: Floats
    explained: float = 0.0
    """The share of the utilities' variance that features predict. 0 if they were not used."""
    worth: float = 0.0
    """How many comparisons of an image tell as much as its features do."""

    @property
    def deviation(self) -> Floats:
        """Of each utility, if votes are independent and the pairs link the images well."""
        return (self.prior.precision + self.expansion.information(self.prior)) ** -0.5

    @property
    def doubt(self) -> Floats:
        """The further variance of each utility that comes from not knowing their spread."""
        return self.prior.doubt(self.utilities, self.expansion.information(self.prior))

    def chances(self, left: Ints, right: Ints) -> Floats:
        """Left, equal and right for new votes, allowing for the error in the utilities."""
        variance = 1 / (self.prior.precision + self.expansion.degree)
        nodes, weights = normal_nodes(12)
        noise = nodes[:, None] * np.sqrt(variance[left] + variance[right])
        lead = self.utilities[left] - self.utilities[right]
        return np.tensordot(weights, probabilities(lead + noise, self.threshold), 1)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Utility and deviation of images outside the fit. NaN if features were not used."""
        return self.prior.predict(features, self.utilities, self.expansion.information(self.prior))

    def scores(self, comparisons: Ints) -> Scores:
        known = comparisons > 0
        settings = {"threshold": self.threshold, "spread": self.prior.spread}
        return Scores(
            np.where(known, self.utilities, np.nan),
            comparisons,
            {"method": "bradley-terry", **settings},
            np.where(known, self.deviation, np.nan),
        )


def bradley_terry(left: Ints, right: Ints, choice: Ints, images: int) -> Scores:
    return fit_utilities(left, right, choice, images).scores(count_comparisons(left, right, images))


def fit_utilities(
    left: Ints,
    right: Ints,
    choice: Ints,
    images: int,
    *,
    mean: Floats | None = None,
    features: Floats | None = None,
    scaled: int = 0,
) -> Fit:
    """`mean` is a prior mean in logits, taken as given. `features` has a row for each image, of
    NaN where it has none, and the votes decide how much they count.
    See `FeatureScale` for `scaled`.
    """
    pairs = Pairs.of(left, right, choice, images)
    prior = Prior.around(np.zeros(images) if mean is None else mean)
    threshold = 2 * np.arctanh(pairs.ties / (len(choice) + 1))
    plain = _fit(pairs, prior, np.append(prior.mean, threshold), np.zeros(len(pairs.first)))
    if features is None:
        return plain
    comparisons = count_comparisons(left, right, images)
    information = plain.expansion.information(plain.prior)
    prior = plain.prior.with_features(features, comparisons > 0, scaled)
    if prior.evidence(plain.utilities, information) < _LEAST_EVIDENCE:
        return plain
    prior = prior.relearnt(plain.utilities, information)
    fit = _fit(pairs, prior, np.append(plain.utilities, plain.threshold), plain.posterior_sd)
    before, after = plain.prior.spread**2, fit.prior.unexplained
    if after >= before:
        return plain
    worth = (1 / after - 1 / before) * comparisons.sum() / information.sum()
    return replace(fit, explained=1 - after / before, worth=float(worth))


def _fit(pairs: Pairs, prior: Prior, point: Floats, posterior_sd: Floats) -> Fit:
    """Newton steps. The prior is learnt between them until it settles, and is then held."""
    lessons = _MOST_LESSONS
    for _ in range(_MOST_STEPS):
        here = Expansion(pairs, point, posterior_sd)
        slope = here.slope[:, None].copy()
        slope[:-1] -= prior.pull((point[:-1] - prior.mean)[:, None])
        step = here.solve(prior, slope, tolerance=0.02)[:, 0]
        length = np.abs(step[pairs.first] - step[pairs.second]).max(initial=0) + abs(step[-1])
        # The threshold must also stay above zero.
        excess = max(length / _LONGEST_STEP, 2 * abs(step[-1]) / point[-1] if pairs.ties else 0)
        point = point + step / max(excess, 1)
        if lessons and excess <= 1:
            spread, prior = prior.spread, prior.relearnt(point[:-1], here.information(prior))
            posterior_sd = np.sqrt(here.lead_variance(prior))
            change = max(abs(prior.spread / spread - 1), length / 10)
            lessons = lessons - 1 if change > _PRIOR_TOLERANCE else 0
        elif np.abs(step).max() < _TOLERANCE:
            return Fit(point[:-1], float(point[-1]), prior, here, posterior_sd)
    raise not_converged()


def utility_margins(
    fit: Fit,
    left: Ints,
    right: Ints,
    choice: Ints,
    person: Ints,
    samples: int,
    random: np.random.Generator,
) -> Floats:
    """Half-widths of 95% intervals for the true utility less the mean of the compared images.

    Each sample doubles a random half of the people, drops the rest and redraws the prior, and the
    fit follows to first order. So shrinkage is allowed for. Votes never count as better than
    independent.
    """
    from scipy.sparse import csr_array  # slow to import, and most scores are Q

    images, people = len(fit.utilities), int(person.max()) + 1
    if people < 2:
        return np.full(images, np.nan)
    pairs, compared = fit.expansion.pairs, count_comparisons(left, right, images) > 0

    def variance(pushes: Floats) -> Floats:
        padded = np.vstack([pushes, np.zeros(samples)])
        moves = fit.expansion.solve(fit.prior, padded, tolerance=1e-3)[:-1]
        return np.asarray(((moves - moves[compared].mean(axis=0)) ** 2).mean(axis=1))

    def signed(first: Ints, second: Ints, column: Ints, push: Floats, columns: int) -> Floats:
        """Each column's pushes, up on the first image and down on the second, by a coin's sign."""
        at = np.concatenate([first, second]), np.tile(column, 2)
        pushes = csr_array((np.concatenate([push, -push]), at), (images, columns))
        return np.asarray(pushes @ (2.0 * random.integers(2, size=(columns, samples)) - 1))

    weights = np.sqrt(fit.expansion.weights)
    of_pairs = signed(pairs.first, pairs.second, np.arange(len(weights)), weights, len(weights))
    of_prior = fit.prior.pull(fit.prior.draw(samples, random))
    independent = variance(of_prior + of_pairs)
    lead = fit.utilities[left] - fit.utilities[right]
    surprise = (choice != RIGHT) * expit(fit.threshold - lead)
    surprise -= (choice != LEFT) * expit(fit.threshold + lead)
    equals = max(len(person) ** 2 / np.sum(np.bincount(person) ** 2), 2)  # Kish's effective number
    few_people = float(stdtrit(equals - 1, 1 - ALPHA / 2)) / Z_95 * np.sqrt(equals / (equals - 1))
    clustered = variance(of_prior + signed(left, right, person, few_people * surprise, people))
    return Z_95 * np.sqrt(np.maximum(independent, clustered) + fit.doubt)
