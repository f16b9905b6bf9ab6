"""What a prior of image features is worth on the Larkin votes, and multinomial TrueSkill's match.

Usage: python benchmarks/prior.py LARKIN_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import streetpanel
from streetpanel.core.ballots import codes
from streetpanel.scoring.bradley_terry import fit_utilities
from streetpanel.scoring.choice_model import CHOICES
from streetpanel.workflows.priors import read_prior

HELD_OUT, SPLITS = 2000, 5


def log_losses(votes: pd.DataFrame, features: pd.DataFrame, seed: int) -> dict[str, float]:
    """One question's. Whole surveys are held out, and the prior's weight never sees them."""
    random = np.random.default_rng(seed)
    survey = pd.factorize(votes["participant"], sort=True)[0]
    place = random.permutation(survey.max() + 1)[survey]
    test, rest = place < HELD_OUT, place >= HELD_OUT
    half = rest & (place % 2 == 0)
    left, right = codes(votes["left"], features.index), codes(votes["right"], features.index)
    choice, real = codes(votes["choice"], CHOICES), features.to_numpy()
    shuffled = random.permutation(real)

    def loss(own: np.ndarray, given: np.ndarray | None) -> float:
        fit = fit_utilities(left[own], right[own], choice[own], len(real), features=given)
        chances = fit.chances(left[test], right[test])
        return -np.log(chances[np.arange(test.sum()), choice[test]]).mean()

    return {
        "half, no prior": loss(half, None),
        "half, shuffled prior": loss(half, shuffled),
        "half, prior": loss(half, real),
        "all, no prior": loss(rest, None),
        "all, shuffled prior": loss(rest, shuffled),
        "all, prior": loss(rest, real),
    }


def main(folder: Path) -> None:
    responses = streetpanel.read_votes(folder / "mechTurkRecords.csv")
    votes = responses.votes
    images, questions = pd.Index(votes["left"].unique()), list(votes["question"].unique())
    features = read_prior(folder / "trainingPSP.csv", images, questions).table
    losses = pd.DataFrame(
        {"question": question, "split": seed, **log_losses(own, features, seed)}
        for question, own in votes.groupby("question")
        for seed in range(SPLITS)
    ).set_index(["question", "split"])
    table = losses.groupby("question").mean().T.assign(mean=losses.mean())
    print(f"Log loss on {HELD_OUT:,} held-out surveys, over {SPLITS} splits")
    print(table.round(4).to_string())
    gains = (losses["all, no prior"] - losses["half, prior"]).groupby("split").mean()
    print("All without the prior, less half with it, by split:", gains.round(4).tolist())

    for name, standardise in (("Abs", False), ("Rel", True)):
        published = pd.read_csv(folder / f"mechTurkStats{name}.csv", index_col="image_id")
        ours = streetpanel.score(responses, "multinomial-trueskill", standardise=standardise)
        for question, own in ours.set_index("image").groupby("question"):
            r = own["score"].corr(published.filter(like=f"avg_mu_{question[:4]}").squeeze())
            print(f"Multinomial TrueSkill against the {name} table, {question}: r {r:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
