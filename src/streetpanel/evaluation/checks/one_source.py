"""The checks that one source gets on its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers, by_question
from streetpanel.core.ballots import Ballots, Ratings, Rows
from streetpanel.core.responses import Provenance, Responses
from streetpanel.errors import some_of
from streetpanel.evaluation.checks.caveats import Allows, Caveat, DataCheck, Kind, if_nearly_all
from streetpanel.evaluation.checks.ids import two_ids
from streetpanel.evaluation.checks.information import (
    Finding,
    Information,
    Tally,
    assess_ratings,
    assess_scores,
    assess_votes,
    odds_of_left,
)
from streetpanel.places.unusual import unusual_in
from streetpanel.scoring.arrays import Ints
from streetpanel.scoring.choice_model import EQUAL
from streetpanel.scoring.connection import firm_groups, rated_groups

_FEWEST_DUPLICATES, _SOME_DUPLICATES = 20, 0.02
_MOST_CHANGES = 0.1
_MOST_OF_ONE, _MOST_OF_TWO, _MUCH_OF_ONE = 0.5, 0.75, 0.25
_FEW_PEOPLE = 8
_SMALL_GROUP = 10
_WITHIN = "scores can be compared only within a group."
_NOT_FITTED = {
    "described": "come from a description of what to look for, and are not fitted to people",
    "taught": "were learnt from a language model, and are not fitted to people",
}
_EVERY_ROW = slice(None)


@dataclass(frozen=True)
class _Scope:
    """A source and its questions, some of which a caveat may spare."""

    source: Responses
    questions: Sequence[str]

    def where(self, names: Sequence[str]) -> str:
        name = self.source.name
        return name if len(names) == len(self.questions) else f"{name} on {some_of(names)}"

    def caveat(self, kind: Kind, text: str, allows: Allows, names: Sequence[str]) -> Caveat:
        return Caveat(kind, text, allows, () if len(names) == len(self.questions) else (*names,))


@dataclass(frozen=True)
class _VoteSummary:
    """What is kept of one question's votes. The arrays of all questions would take much memory."""

    by_person: Ints
    """How many votes each gave."""
    duplicates: int
    tally: Tally
    group_sizes: Ints
    weak_links: int


def check_data(
    source: Responses, questions: Sequence[str] | None = None, *, weighted: bool = False
) -> DataCheck:
    """Of one source, on these questions or on all.

    A question is judged by its votes, or else by its ratings, or else by its ready-made scores.
    Stated choices are analysed apart, and so are checked in a source that has nothing else.
    `weighted` says that the analysis uses the source's weights.
    """
    asked, published = _by_question(source, questions)
    scope = _Scope(source, [*asked, *published])
    people, sides = source.by_known_people, source.knows_sides
    votes = {name: _summarised(own.votes, source) for name, own in asked.items() if len(own.votes)}
    ratings = {name: Ratings.of(own.ratings) for name, own in asked.items() if name not in votes}
    whole = assess_votes([own.tally for own in votes.values()], sides) if votes else None
    findings = {name: assess_votes([own.tally], sides) for name, own in votes.items()}
    findings |= {name: assess_ratings(own) for name, own in ratings.items()}
    findings |= {name: found for name, own in published.items() if (found := assess_scores(own))}

    caveats = [*two_ids(source)]
    if people:
        counts = {name: own.by_person for name, own in votes.items()}
        counts |= {name: np.bincount(own.person) for name, own in ratings.items() if len(own)}
        caveats += _one_person(scope, asked, counts) if scope.questions else _one_chooser(source)
        caveats += _duplicates(scope, votes)
    caveats += _information(scope, findings, whole if len(votes) == len(scope.questions) else None)
    caveats += _connection(scope, votes)
    if people:
        caveats += _common_raters(scope, ratings)
    caveats += _basis(scope)
    caveats += _unusual_images(source)
    if source.weights is not None and not weighted:
        text = f"The weights in {source.name} are not used here: each participant counts the same."
        caveats.append(Caveat("weights", text, Allows.ALL))
    return DataCheck(tuple(caveats), {source.name: whole} if whole else {}, (*scope.questions,))


def _by_question(
    source: Responses, wanted: Sequence[str] | None
) -> tuple[dict[str, Answers], dict[str, pd.Series]]:
    """The answers, and the ready-made scores of the questions that have none."""
    # Each question gets a copy of its rows, so those are cut to what is read.
    read = ["participant", "question", "left", "right", "choice", "p_left", "p_right"]
    raw = Responses(name=source.name, votes=source.votes.filter(read), ratings=source.ratings)
    answers = by_question(raw) if len(raw.votes) or len(raw.ratings) else {}
    scores = source.overall_scores.groupby("question", sort=False)["score"]

    def is_wanted(name: str) -> bool:
        return wanted is None or name in wanted

    return (
        {name: own for name, own in answers.items() if is_wanted(name)},
        {name: own for name, own in scores if is_wanted(name) and name not in answers},
    )


def _by_limit(limits: Mapping[str, Allows]) -> Iterator[tuple[Allows, list[str]]]:
    """The questions that have the same limit, the strictest first."""
    for allows in sorted(set(limits.values())):
        yield allows, [name for name, own in limits.items() if own is allows]


def raters_allow(counts: Ints) -> Allows:
    """What so many answers by each participant allow."""
    one, two = _largest_shares(counts)
    if one >= _MOST_OF_ONE or two >= _MOST_OF_TWO:
        return Allows.ONE_PERSON
    return Allows.A_PART if one >= _MUCH_OF_ONE or _effective(counts) < _FEW_PEOPLE else Allows.ALL


def _largest_shares(counts: Ints) -> tuple[float, float]:
    """Of the busiest participant, and of the busiest two together."""
    most = np.sort(counts)[::-1]
    return float(most[0] / counts.sum()), float(most[:2].sum() / counts.sum())


def _effective(counts: Ints) -> float:
    """Kish's: so many people with equal shares would average out their tastes as well."""
    return float(counts.sum() ** 2 / (counts**2).sum())


def _whose(counts: Ints, where: str) -> str:
    one, two = _largest_shares(counts)
    if two >= _MOST_OF_TWO and one < 2 * (two - one):
        return (
            f"Two participants gave {_part(two)} of the answers in {where}. They show those two "
            "people's taste, and not people's in general."
        )
    if raters_allow(counts) is Allows.ONE_PERSON:
        return (
            f"One participant gave {_part(one)} of the answers in {where}. They show that "
            "person's taste, and not people's."
        )
    if len(counts) < _FEW_PEOPLE:
        return f"Only {len(counts)} participants answered in {where}. Others may well disagree."
    if one < _MUCH_OF_ONE:
        return (
            f"A few of the {len(counts):,} participants gave most of the answers in {where}, which "
            f"are worth those of about {_effective(counts):.0f} people with equal shares."
        )
    return (
        f"One of the {len(counts):,} participants gave {_part(one)} of the answers in {where}, so "
        "the scores lean to that person's taste."
    )


def _part(share: float) -> str:
    return "all" if share == 1 else f"{min(share, 0.99):.0%}"


def _one_person(
    scope: _Scope, asked: Mapping[str, Answers], counts: Mapping[str, Ints]
) -> Iterator[Caveat]:
    for allows, names in _by_limit({name: raters_allow(own) for name, own in counts.items()}):
        if allows is Allows.ALL:
            return
        own = (asked[name] for name in names)
        tables = (each.votes if len(each.votes) else each.ratings for each in own)
        together = _counts(pd.concat([table["participant"] for table in tables]))
        if raters_allow(together) is allows:
            text = _whose(together, scope.where(names))
        else:
            text = (
                f"A few participants gave much of each question's answers in {scope.where(names)}. "
                "The scores show their taste more than people's."
            )
        yield scope.caveat("one person", text, allows, names)


def _one_chooser(source: Responses) -> Iterator[Caveat]:
    chosen = source.choices[source.choices["chosen"].astype(bool)]
    counts = _counts(chosen["participant"])
    if len(counts) and (allows := raters_allow(counts)) is not Allows.ALL:
        yield Caveat("one person", _whose(counts, source.name), allows)


def _counts(participants: pd.Series) -> Ints:
    return np.bincount(pd.factorize(participants)[0])


def _distinct(votes: Ballots) -> Rows:
    """The rows that are left without duplicates, such as those of an export pasted twice."""
    first, second = np.minimum(votes.left, votes.right), np.maximum(votes.left, votes.right)
    trial = votes.person * len(votes) + pd.factorize(first * len(votes.images) + second)[0]
    asked_again = pd.Index(trial).duplicated().sum()
    if asked_again < (fewest := max(_FEWEST_DUPLICATES, _SOME_DUPLICATES * len(votes))):
        return _EVERY_ROW
    answer = np.where(votes.left < votes.right, votes.choice, 2 * EQUAL - votes.choice)
    repeated = pd.Index(3 * trial + answer).duplicated()
    copies = repeated.sum()
    # People who are really asked again often change their answer.
    changed = asked_again - copies > _MOST_CHANGES * min(copies, len(votes) - copies)
    return _EVERY_ROW if copies < fewest or changed else np.flatnonzero(~repeated)


def _summarised(table: pd.DataFrame, source: Responses) -> _VoteSummary:
    every, sides = Ballots.of(table), source.knows_sides
    rows = _distinct(every) if source.by_known_people else _EVERY_ROW
    votes, odds = every[rows], odds_of_left(table)[rows]
    tally, quarter = Tally.of(votes, odds, sides), len(votes) // 4
    if source.pairing == "adaptive" and quarter and not assess_votes([tally], sides).informative:
        # Adaptive pairs even out the win rates. The first quarter of them are random.
        tally = Tally.of(votes[:quarter], odds[:quarter], sides)
        tally = replace(tally, untested=len(votes) - quarter)
    groups = firm_groups(votes.left, votes.right, len(votes.images))
    return _VoteSummary(
        by_person=np.bincount(every.person),
        duplicates=len(every) - len(votes),
        tally=tally,
        group_sizes=np.bincount(groups)[1:],
        weak_links=int(np.sum(groups[votes.left] != groups[votes.right])),
    )


def _duplicates(scope: _Scope, votes: Mapping[str, _VoteSummary]) -> Iterator[Caveat]:
    if names := [name for name, own in votes.items() if own.duplicates]:
        total = sum(int(votes[name].by_person.sum()) for name in names)
        repeated = sum(votes[name].duplicates for name in names)
        text = (
            f"{repeated:,} of the {total:,} votes of {scope.where(names)} are duplicates, with the "
            "participant, pair and answer of an earlier one. They add no information, and make "
            "figures look surer than they are. If rows were pasted twice, remove them."
        )
        yield scope.caveat("duplicates", text, if_nearly_all(total - repeated, total), names)


def _information(
    scope: _Scope, findings: Mapping[str, Finding], whole: Finding | None
) -> Iterator[Caveat]:
    if whole and whole.empty and not any(each.informative for each in findings.values()):
        findings = dict.fromkeys(findings, whole)  # each alone may be too few to tell
    alike, tell_together = defaultdict(list), whole and whole.informative
    for name, finding in findings.items():
        if not finding.informative:
            alike[finding.headline].append(name)
    for headline, names in alike.items():
        finding = findings[names[0]]
        text = str(finding) if len({findings[name].reason for name in names}) == 1 else headline
        if finding.verdict is Information.TOO_FEW and len(names) > 1 and tell_together:
            text = "Each question's votes are too few to tell from chance on their own."
        if finding.verdict is Information.ONE_SIDE and not scope.source.synthetic:
            text += " If one column always holds the winner, say so: --columns winner=A,loser=B."
        allows = Allows.NOTHING if finding.empty else Allows.A_PART
        yield scope.caveat("information", f"{scope.where(names)}: {text}", allows, names)


def _connection(scope: _Scope, votes: Mapping[str, _VoteSummary]) -> Iterator[Caveat]:
    sizes = {name: own.group_sizes for name, own in votes.items() if len(own.group_sizes) > 1}
    if sizes and "stratum" in scope.source.images:
        text = (
            f"{scope.source.name} compared images only within strata, which leaves unconnected "
            "groups. Differences between strata are not measured."
        )
        yield scope.caveat("connection", text, Allows.ALL, list(sizes))
        return
    for allows, names in _by_largest_group(sizes):
        worst = min(names, key=lambda name: sizes[name][0] / sizes[name].sum())
        where = scope.where(names)
        if len({tuple(sizes[name]) for name in names}) > 1:
            where += f" (for example on {worst})"
        text = _unconnected(sizes[worst], votes[worst].weak_links, where, allows)
        yield scope.caveat("connection", text, allows, names)


def _unconnected(sizes: Ints, weak_links: int, where: str, allows: Allows) -> str:
    images, groups = sizes.sum(), f"{len(sizes):,} unconnected groups"
    if weak_links:
        return (
            f"The {images:,} images of {where} fall into {len(sizes):,} groups, the largest of "
            f"{sizes[0]:,}, with only {weak_links:,} of the votes between them. That is too few "
            f"for a common scale, so {_WITHIN}"
        )
    if allows is Allows.ALL:
        return (
            f"No vote links {images - sizes[0]:,} of the {images:,} images of {where} to the "
            f"rest. That makes {groups}, and {_WITHIN}"
        )
    if len(sizes) > _SMALL_GROUP and sizes[sizes < _SMALL_GROUP].sum() > images / 2:
        return (
            f"The votes of {where} are too sparse to rank its {images:,} images. They fall into "
            f"{groups}, the largest of {sizes[0]:,}, and {_WITHIN}"
        )
    return (
        f"The {images:,} images of {where} fall into {groups}, the largest of {sizes[0]:,}. No "
        f"vote links them, so {_WITHIN}"
    )


def _common_raters(scope: _Scope, ratings: Mapping[str, Ratings]) -> Iterator[Caveat]:
    sizes = {}
    for name, own in ratings.items():
        groups = rated_groups(own.person, own.image, len(own.images))
        if groups.max() > 1:
            sizes[name] = np.bincount(groups)[1:]
    for allows, names in _by_largest_group(sizes):
        text = (
            f"The images of {scope.where(names)} fall into groups that have no rater in common. A "
            f"difference between groups may be one between their raters, so {_WITHIN}"
        )
        yield scope.caveat("connection", text, allows, names)


def _by_largest_group(sizes: Mapping[str, Ints]) -> Iterator[tuple[Allows, list[str]]]:
    """`sizes` are those of each question's linked groups, the largest first."""
    return _by_limit({name: if_nearly_all(own[0], own.sum()) for name, own in sizes.items()})


def _basis(scope: _Scope) -> Iterator[Caveat]:
    """It limits no verdict, which rests on what is measured."""
    made, alike = scope.source.synthetic or Provenance(), defaultdict(list)
    for name in scope.questions:
        if who := made.taste_of.get(name):
            alike[f"are the taste of {who}, not of people in general"].append(name)
        elif how := _NOT_FITTED.get(made.basis.get(name, "")):
            alike[how].append(name)
    for how, names in alike.items():
        yield scope.caveat("basis", f"The scores of {scope.where(names)} {how}.", Allows.ALL, names)


def _unusual_images(source: Responses) -> Iterator[Caveat]:
    if ids := unusual_in(source.images).index.tolist():
        are = "are not ordinary street photos" if ids[1:] else "is not an ordinary street photo"
        so = ", and a model's score of such an image can't be trusted"
        if not source.synthetic:
            so = ", by an automatic check that can be wrong. People's answers count all the same"
        text = f"{len(ids):,} of the images of {source.name} {are}{so}: {some_of(ids)}."
        yield Caveat("unusual images", text, Allows.ALL)
