"""Vote-level fidelity: how well contestants, and their rivals, predict people's votes.

`evaluate` marks one contestant and `benchmark` several, both with `mark_question`. So the rivals,
the ceiling and their random numbers are the same for the same votes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from streetpanel.core.answers import scorer_columns
from streetpanel.core.estimate import ESTIMATE, Estimate, Row, tidy
from streetpanel.core.intervals import clustered_ratio, difference, mean_of, p_value
from streetpanel.core.responses import ALL, Responses
from streetpanel.evaluation.fidelity import predictions
from streetpanel.evaluation.fidelity.alignment import Comparison, no_votes
from streetpanel.evaluation.fidelity.images import CEILING
from streetpanel.evaluation.fidelity.predictions import SKILLS, Marks, by_person, mark, mean_mark
from streetpanel.evaluation.subgroups.groupings import NESTED, Grouping, Groupings
from streetpanel.scoring.arrays import Floats, Ints

OTHER_PEOPLE, BASE_RATES = "other people", "base rates"
ROLES = {BASE_RATES: "baseline", OTHER_PEOPLE: "human", CEILING: "ceiling"}
DIFFERENCE = ("figure", "rater", "other", *ESTIMATE, "p")
_FEWEST_TO_TEST = 15


@dataclass(frozen=True)
class Marked:
    """Every rater's marks on the same human votes, contestants first."""

    participants: pd.Series = field(default_factory=lambda: pd.Series(dtype="str"))
    """Who cast each."""
    marks: dict[str, Marks] = field(default_factory=dict)
    ceiling: dict[str, Estimate] = field(default_factory=dict)
    note: str = ""
    """How a run's predictions were made, or why there are no marks."""

    @cached_property
    def person(self) -> Ints:
        return np.asarray(pd.factorize(self.participants)[0])

    def figures(self) -> list[Row]:
        """`rater, figure` and the estimate."""
        rows = [
            {"rater": name} | row
            for name, marks in self.marks.items()
            for row in predictions.summarise(self.person, marks)
        ]
        ceiling = [{"rater": CEILING, "figure": n} | e.cells() for n, e in self.ceiling.items()]
        return rows + ceiling

    def differences(self, rater: str, other: str, figures: Sequence[str] = SKILLS) -> list[Row]:
        """With the columns of `DIFFERENCE`."""
        rows = predictions.contrast(self.person, self.marks[rater], self.marks[other], figures)
        return [{"rater": rater, "other": other} | row for row in rows]


def mark_question(
    comparison: Comparison,
    question: str,
    wanted: Ints,
    contestants: Mapping[str, Marks],
    figures: Sequence[str] = SKILLS,
) -> Marked:
    """`wanted` are rows of the humans' votes on it, in order, which `contestants` go with."""
    human = comparison.of_humans[question]
    assert human.ballots
    votes, rng = human.votes.iloc[wanted], comparison.random("folds", question)
    scorers = scorer_columns(comparison.humans.scorers, question)
    rivals = {name: predictions.predict_with_scores(votes, each) for name, each in scorers.items()}
    rivals[OTHER_PEOPLE] = predictions.other_people(human.ballots, wanted, rng)
    rivals[BASE_RATES] = predictions.base_rates(human.ballots)[wanted]
    marks = dict(contestants) | {name: mark(votes, each) for name, each in rivals.items()}
    kept = {rater: {name: own[name] for name in figures} for rater, own in marks.items()}
    return Marked(votes["participant"], kept, predictions.true_scores_skill(human, wanted))


def pooled(parts: Sequence[Marked]) -> Marked:
    """Several questions' votes together. A rater gets no marks on a question that it lacks."""
    if not parts:
        return Marked()
    sizes = [len(part.participants) for part in parts]

    def joined(rater: str, figure: str) -> Floats:
        return np.hstack(
            [
                part.marks[rater][figure] if rater in part.marks else np.zeros((2, size))
                for part, size in zip(parts, sizes, strict=True)
            ]
        )

    figures = {rater: list(own) for part in parts for rater, own in part.marks.items()}
    return Marked(
        pd.concat([part.participants for part in parts]),
        {rater: {name: joined(rater, name) for name in names} for rater, names in figures.items()},
        {name: mean_of([part.ceiling[name] for part in parts], sizes) for name in SKILLS},
        ", ".join(dict.fromkeys(part.note for part in parts)),
    )


def votes_by_group(
    marked: Marked, humans: Responses, by: Sequence[Grouping], wanted: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """Each wanted rater and figure, on each group's votes. `p` tests it against the others'."""

    def summed(person: Ints) -> dict[tuple[str, str], Floats]:
        return {(r, figure): by_person(person, marked.marks[r][figure]) for r, figure in wanted}

    rows: list[Row] = []
    groupings, of_people = Groupings.of(humans), summed(marked.person)
    for grouping in by:
        if groupings.varies_within(grouping):
            of_vote = groupings.of_votes(grouping).loc[marked.participants.index]
            key = marked.person * (len(of_vote.cat.categories) + 1) + of_vote.cat.codes.to_numpy()
            _, first, unit = np.unique(key, return_index=True, return_inverse=True)
            voters, sums = of_vote.iloc[first], summed(unit)
        else:
            voters = groupings.by_participant(grouping).reindex(marked.participants.unique())
            sums = of_people
        for group in voters.cat.remove_unused_categories().cat.categories:
            inside = (voters == group).to_numpy()
            others = voters.notna().to_numpy() & ~inside
            about = {"by": NESTED.join(grouping), "group": group, "people": inside.sum()}
            for (rater, figure), own in sums.items():
                test = {"rater": rater, "figure": figure, "p": _p(own[:, inside], own[:, others])}
                rows.append(about | test | mean_mark(figure, own[:, inside]).cells())
    return tidy(rows, ("by", "group", "rater", "figure", *ESTIMATE, "people", "p"))


def _p(*sides: Floats) -> float | None:
    people = min(np.count_nonzero(sizes) for _, sizes in sides)
    means = [clustered_ratio(*side) for side in sides]
    if people < _FEWEST_TO_TEST or any(mean.high - mean.low < 1e-9 for mean in means):
        return None
    return p_value(difference(*means), 0, int(people) - 1)


@dataclass(frozen=True)
class VoteFidelity:
    """The question "All" pools the votes of the questions that `covers` names."""

    figures: pd.DataFrame
    """question, figure, rater, role, value, low, high, n, reason, how, covers, assumed. The
    figures are accuracy_3, accuracy_2, log_loss and brier; tie rate and side bias are in
    `panel_fidelity`. `how` is "replay", "choice model" or "scores" on the run's rows."""
    differences: pd.DataFrame
    """question, figure, rater, other, value, low, high, n, reason, p, better: the run less each
    other predictor, on the same votes. `better` names one only if the votes tell them apart."""
    groups: pd.DataFrame
    """by, group, value, low, high, n, reason: the run's two-way accuracy on each group's votes."""


def vote_fidelity(comparison: Comparison, by: Sequence[Grouping] = ()) -> VoteFidelity:
    """Every predictor is scored on the votes that the run can predict."""
    run, roles = comparison.run_name, ROLES | {comparison.run_name: "run"}
    found = {question: _with_the_run(comparison, question) for question in comparison.questions}
    measured = {question: each for question, each in found.items() if each.marks}
    together = pooled(list(measured.values())) if measured else next(iter(found.values()))
    figures: list[Row] = []
    differences: list[Row] = []
    for question, marked in (found | {ALL: together}).items():
        about: Row = {"question": question}
        if not marked.marks:
            about |= {"rater": run or OTHER_PEOPLE, "reason": marked.note}
            figures += [about | {"figure": name} for name in SKILLS]
        for row in marked.figures():
            if row["rater"] == run:
                row["how"] = marked.note
            if question == ALL:
                has = (q for q, own in measured.items() if row["rater"] in (*own.marks, CEILING))
                row["covers"] = ", ".join(has)
            figures.append(about | row)
        for other in list(marked.marks)[1:] if run else ():
            differences += [about | row for row in marked.differences(run, other)]

    table = tidy(figures, ("question", "figure", "rater", *ESTIMATE, "how", "covers"))
    table.insert(3, "role", table["rater"].map(roles).fillna("scorer"))
    # Which side wins is the model's own; how sure it is, and when it ties, were fitted.
    assumed = (table["role"] == "run") & (table["figure"] != "accuracy_2") & comparison.calibrated
    gaps = tidy(differences, ("question", *DIFFERENCE))
    wanted = [(run, "accuracy_2")] if run in together.marks else []
    return VoteFidelity(
        table.assign(assumed=assumed),
        gaps.assign(better=predictions.the_better(gaps, gaps["p"])),
        votes_by_group(together, comparison.humans, by, wanted)[["by", "group", *ESTIMATE]],
    )


def _with_the_run(comparison: Comparison, question: str) -> Marked:
    human = comparison.of_humans[question]
    if not human.ballots:
        return Marked(note=f"in the human data, {no_votes(human)}")
    if not comparison.run:
        return mark_question(comparison, question, np.arange(len(human.votes)), {})
    prediction, how = predictions.predict_with_run(human.votes, comparison.of_run[question])
    if not len(wanted := np.flatnonzero(prediction.notna().any(axis=1))):
        return Marked(note="no human vote is on two images that the run can rank")
    marks = {comparison.run_name: mark(human.votes.iloc[wanted], prediction.iloc[wanted])}
    return replace(mark_question(comparison, question, wanted, marks), note=how)
