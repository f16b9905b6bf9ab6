"""The panel's ties, beside real people's."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from streetpanel.evaluation import specs_figures
from streetpanel.evaluation.habits import NeverTie, never_tie, tie_shares
from streetpanel.report.contents import RunReport
from streetpanel.report.makeup import grouping, in_order


@dataclass(frozen=True)
class TieRow:
    group: str
    all_questions: float
    safe: float | None
    """On the one question that the real figure is about."""
    real: float | None


@dataclass(frozen=True)
class Ties:
    everyone: TieRow
    by_attribute: dict[str, list[TieRow]]
    by_question: dict[str, float]
    never: NeverTie | None
    never_on_safe: NeverTie | None


def describe_ties(report: RunReport) -> Ties | None:
    votes = report.votes
    if votes.empty or not report.ties_allowed:
        return None
    safe = votes[votes["question"] == specs_figures.QUESTION]

    def rows(group_of_vote: pd.Series, real: dict[str, float]) -> list[TieRow]:
        overall = tie_shares(votes, group_of_vote)
        on_safe = tie_shares(safe, group_of_vote[votes["question"] == specs_figures.QUESTION])
        return [TieRow(g, overall[g], on_safe.get(g), real.get(g)) for g in in_order(overall.index)]

    (everyone,) = rows(pd.Series("Everyone", votes.index), {"Everyone": specs_figures.TIE_SHARE})
    by_question = tie_shares(votes, votes["question"])
    return Ties(
        everyone,
        by_attribute={
            attribute: rows(votes["participant"].map(groups), specs_figures.TIE_SHARE_BY[attribute])
            for attribute, groups in grouping(report.participants)
            if attribute in specs_figures.TIE_SHARE_BY
        },
        by_question={name: by_question[name] for name in report.questions if name in by_question},
        never=never_tie(votes),
        never_on_safe=never_tie(safe),
    )
