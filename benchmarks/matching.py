"""How often a question is matched to the right quality of the bank, in the right direction.

    python -m benchmarks.matching [CASES.tsv]

The columns are kind, language, text and expected. `expected` is a quality's name, `-name` for its
reverse or `none` for no match, and `|` separates answers that are all right.
"""

import csv
import sys
from pathlib import Path

import pandas as pd

from streetpanel.agents.backends.local.sentences import open_sentence_model
from streetpanel.qualities.matching import Match, match

CASES = Path(__file__).with_name("matching_cases.tsv")
RECALL_TARGETS = {"paraphrase": ">= 0.9", "reversal": ">= 0.9", "translation": ">= 0.8"}


def outcome(found: Match | None, expected: str) -> str:
    allowed = {answer.strip() for answer in expected.split("|")}
    if found is None:
        return "right" if "none" in allowed else "refused"
    same, opposite = found.name, f"-{found.name}"
    if found.is_reversed:
        same, opposite = opposite, same
    return "right" if same in allowed else "reversed" if opposite in allowed else "wrong"


def scored(path: Path) -> pd.DataFrame:
    cases = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)
    model = open_sentence_model()
    cases["found"] = pd.Series([match(text, model) for text in cases.text], dtype=object)
    return cases.assign(outcome=list(map(outcome, cases.found, cases.expected)))


def measure(path: Path = CASES) -> pd.DataFrame:
    cases = scored(path)
    counts = cases.outcome.value_counts()
    rows = [
        (f"Reversed scales in {len(cases)} questions", "0", counts.get("reversed", 0)),
        ("Wrong matches per 100 questions", "<= 2", 100 * counts.get("wrong", 0) / len(cases)),
    ]
    answerable = cases[~cases.expected.str.contains(r"\bnone\b")]
    for kind, some in answerable.groupby("kind", sort=False):
        recall = (some.outcome == "right").mean()
        rows.append((f"Recall, {kind} ({len(some)})", RECALL_TARGETS.get(str(kind), ""), recall))
    return pd.DataFrame(rows, columns=["figure", "target", "measured"]).round(2)


if __name__ == "__main__":
    print(measure(*map(Path, sys.argv[1:2])).to_string(index=False))
