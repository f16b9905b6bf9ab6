"""Several models against the same people. docs/leaderboard.md explains each figure.

To the figures of `fidelity`, a leaderboard adds failures, controls, every pair of raters and ranks.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd

from streetpanel.core.answers import by_question
from streetpanel.core.estimate import ESTIMATE, Row, false_discovery, tidy
from streetpanel.core.responses import ALL, Responses
from streetpanel.evaluation.checks import Allows, DataCheck
from streetpanel.evaluation.checks.caveats import check_ceilings
from streetpanel.evaluation.fidelity.alignment import Comparison, align
from streetpanel.evaluation.fidelity.images import (
    CEILING,
    CHANCE,
    CITY,
    image_fidelity,
    mean_correlations,
)
from streetpanel.evaluation.fidelity.predictions import (
    HABITS,
    LOSSES,
    SKILLS,
    Marks,
    contrast,
    mark,
    the_better,
)
from streetpanel.evaluation.fidelity.votes import (
    BASE_RATES,
    DIFFERENCE,
    OTHER_PEOPLE,
    ROLES,
    Marked,
    mark_question,
    pooled,
    votes_by_group,
)
from streetpanel.evaluation.subgroups.groupings import NESTED, Grouping, Groupings
from streetpanel.scoring.scores import ALPHA, Z_95
from streetpanel.survey_engine.replay import NO_PERSONA, OWN, SHUFFLED

_WITHIN, _OVERALL = "r_within_city", "r"
_VERDICTS = {NO_PERSONA: "persona_vs_none", SHUFFLED: "persona_vs_shuffled"}
_RANKED_BY = {
    "rank": ["accuracy_2"],
    "log_loss_rank": ["log_loss"],
    "image_rank": [_WITHIN, _OVERALL],
}
_FEWEST_REPLIES = 20  # a model that was stopped sooner would cut everyone's votes down to its own
_RANKED = ("accuracy_2", "log_loss")
_Z_POWER = 0.841621  # 80%


@dataclass(frozen=True)
class Contestant:
    name: str
    ask: str
    replies: Mapping[str, pd.DataFrame]
    """By condition, a row for each vote: `choice`, its chances and `failure`."""
    scores: pd.DataFrame
    """image, question, score. Empty if the photos have not been read."""

    @property
    def reached(self) -> np.ndarray:
        replied = [
            each[["choice", "failure"]].notna().any(axis=1) for each in self.replies.values()
        ]
        return np.asarray(np.all(replied, axis=0))

    @property
    def filled_scores(self) -> pd.DataFrame:
        """An unread photo gets the mean score, so that skipping hard ones gains nothing."""
        means = self.scores.groupby("question")["score"].transform("mean")
        return self.scores.assign(score=self.scores["score"].fillna(means))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Board:
    leaderboard: pd.DataFrame
    figures: pd.DataFrame
    """Of the votes, with the reason for each that is missing."""
    differences: pd.DataFrame
    personas: pd.DataFrame
    images: pd.DataFrame
    """By question. `figure` ends in "_shared" for a mean over the questions that all have."""
    subgroups: pd.DataFrame
    failures: pd.DataFrame
    coverage: dict[str, int]


def leaderboard(
    humans: Responses,
    votes: pd.DataFrame,
    questions: Collection[str],
    images: Collection[str],
    contestants: Sequence[Contestant],
    check: DataCheck,
    by: Sequence[Grouping] = (),
    seed: int = 0,
) -> tuple[Board, DataCheck]:
    """With no rank or verdict that `check` forbids, and with a caveat for each suspect model.

    `votes` are the rows of the humans' votes that the contestants were to predict.
    """
    scores = {c.name: c.filled_scores for c in contestants if len(c.scores)}
    whole = align(None, humans, seed)
    comparison = whole.narrowed(questions, images)
    started = [c for c in contestants if c.reached.sum() >= min(_FEWEST_REPLIES, len(votes))]
    common = np.all([each.reached for each in started or contestants], axis=0)
    replies = {c.name: {key: t[common] for key, t in c.replies.items()} for c in started}
    compared = votes[common]
    scored = _marked(comparison, compared, {n: own[OWN] for n, own in replies.items()})
    figures = tidy(scored.figures(), ("rater", "figure", *ESTIMATE))
    personas = persona_effects(compared, replies if common.any() else {})
    by_image, image_pairs = _image_tables(comparison, scores)
    pairs = pd.concat([vote_differences(scored), image_pairs], ignore_index=True)

    measured = pd.concat([figures.assign(question=ALL), by_image], ignore_index=True)
    suspect, caveats = _above_ceiling([c.name for c in contestants], measured, check)
    nobody = check.allows < Allows.A_PART
    pairs = pairs[~(pairs[["rater", "other"]].isin(suspect).any(axis=1) | nobody)]
    means = measured[(measured["question"] == ALL) & (measured["rater"] != CHANCE)]
    means = means.assign(rater=means["rater"].replace(CITY, BASE_RATES))
    board = Board(
        leaderboard=_table(
            contestants, means, pairs, personas[:0] if nobody else personas, replies
        ),
        figures=figures,
        differences=pairs.reset_index(drop=True),
        personas=personas.assign(better=None) if nobody else personas,
        images=by_image,
        subgroups=_by_group(comparison, scored, scores, by),
        failures=_failures(contestants),
        coverage={
            "human_votes": len(humans.votes),
            "votes_asked": len(votes),
            "votes_compared": len(compared),
            "participants": compared["participant"].nunique(),
            "vote_questions": compared["question"].nunique(),
            "human_images": len(whole.images),
            "photos": len(images),
            "image_questions": len(questions),
            "shared_questions": len(_shared_questions(comparison)),
        },
    )
    return board, caveats


def _above_ceiling(
    models: Sequence[str], figures: pd.DataFrame, check: DataCheck
) -> tuple[list[str], DataCheck]:
    """The suspect models, and the caveats on them and on those that may be too good."""
    ceilings = figures[figures["rater"] == CEILING][["question", "figure", "value", "high"]]
    figures = figures.merge(ceilings.rename(columns={"value": "ceiling", "high": "ceiling_high"}))
    suspect, doubts = {}, []
    for model in models:
        rows = figures[figures["rater"] == model].to_dict("records")
        for caveat in check_ceilings(model, rows, check).caveats:
            if caveat.suspect:
                text = f"{caveat.text} It is not ranked."
                suspect[model] = replace(caveat, text=text, allows=Allows.A_PART)
            else:
                doubts.append(caveat)
    return list(suspect), DataCheck((*suspect.values(), *doubts))


def _table(
    contestants: Sequence[Contestant],
    figures: pd.DataFrame,
    pairs: pd.DataFrame,
    personas: pd.DataFrame,
    replies: Mapping[str, Mapping[str, pd.DataFrame]],
) -> pd.DataFrame:
    """Rows with the same range of ranks keep the order in which they were named."""
    models = {each.name: each for each in contestants}
    scorers = [name for name in figures["rater"].unique() if name not in {*models, *ROLES}]
    roles = dict.fromkeys(models, "model") | dict.fromkeys(scorers, "scorer") | ROLES
    table = pd.DataFrame({"role": roles, "ask": {name: c.ask for name, c in models.items()}})
    table = table.reindex(list(roles))
    of = {name: rows.set_index("rater") for name, rows in figures.groupby("figure")}

    def add_ranks(name: str) -> None:
        ranges = rank_ranges(pairs[pairs["figure"].isin(_RANKED_BY[name])])
        table[[f"{name}_best", f"{name}_worst"]] = ranges.reindex(table.index)

    def add(name: str, parts: Sequence[str] = ("value", "low", "high")) -> None:
        for part in parts:
            column = name if part == "value" else f"{name}_{part}"
            table[column] = of[name][part] if name in of else np.nan

    add_ranks("rank")
    for name in ("accuracy_2", "accuracy_3", "log_loss"):
        add(name)
    add_ranks("log_loss_rank")
    for name in ("brier", "tie_rate", "left_share"):
        add(name, ["value"])
    for control, column in _VERDICTS.items():
        rows = personas[personas["control"] == control].groupby("model")
        verdicts = {name: persona_verdict(own) for name, own in rows}
        table[column] = pd.Series(verdicts, dtype="str")
    add_ranks("image_rank")
    for name in (_WITHIN, _OVERALL):
        add(name)
    for name in (_WITHIN, _OVERALL):
        add(f"{name}_shared")
    counts = {
        "votes": {name: own[OWN]["choice"].count() for name, own in replies.items()},
        "failures": {name: own[OWN]["failure"].count() for name, own in replies.items()},
        "pending": {name: (~each.reached).sum() for name, each in models.items()},
        "unread": {n: c.scores["score"].isna().sum() for n, c in models.items() if len(c.scores)},
    }
    for name, count in counts.items():
        table[name] = pd.Series(count, dtype="Int64")
    table["synthetic"] = table["role"].isin(["model", "scorer"])
    order = ["rank_best", "rank_worst", "image_rank_best", "image_rank_worst"]
    return table.sort_values(order, kind="stable").rename_axis("model").reset_index()


def _failures(contestants: Sequence[Contestant]) -> pd.DataFrame:
    rows = [
        (each.name, condition, kind, count)
        for each in contestants
        for condition, replies in each.replies.items()
        for kind, count in replies["failure"].value_counts().items()
    ]
    return pd.DataFrame(rows, columns=["model", "condition", "kind", "count"])


def _marked(
    comparison: Comparison, votes: pd.DataFrame, replies: Mapping[str, pd.DataFrame]
) -> Marked:
    """`votes` are rows of the humans' votes, with their labels. Replies go with them in order."""
    if votes.empty:
        return Marked()
    guess = mark(votes, np.full((len(votes), 3), 1 / 3))
    marks = {name: _unflattered(mark(votes, each), guess) for name, each in replies.items()}
    parts = []
    for question, human in comparison.of_humans.items():
        rows = votes.index.get_indexer(human.votes.index)
        if len(wanted := np.flatnonzero(rows >= 0)):
            own = {
                name: {figure: each[:, rows[wanted]] for figure, each in marks[name].items()}
                for name in marks
            }
            parts.append(mark_question(comparison, question, wanted, own, (*SKILLS, *HABITS)))
    return pooled(parts)


def _unflattered(marks: Marks, guess: Marks) -> Marks:
    """A failure gets the worse of a blind guess's mark and the model's own mean.

    Left out, failures would reward refusing hard pairs; as guesses alone, they would lift a model
    that is worse than chance.
    """
    filled = dict(marks)
    answered = marks["accuracy_3"][1].sum()
    for name in SKILLS:
        (parts, counts), (guessed, due) = marks[name], guess[name]
        if name in LOSSES and 2 * counts.sum() <= answered:  # mostly sampled answers
            filled[name] = 0 * marks[name]
        elif counts.any():
            worse = np.maximum if name in LOSSES else np.minimum
            penalty = worse(guessed, parts.sum() / counts.sum())
            filled[name] = np.stack([np.where(counts > 0, parts, penalty) * due, due])
    return filled


def vote_differences(scored: Marked) -> pd.DataFrame:
    """Every pair of raters but other people. Each figure's pairs are one family of tests."""
    pairs = combinations([name for name in scored.marks if name != OTHER_PEOPLE], 2)
    table = tidy((row for pair in pairs for row in scored.differences(*pair, _RANKED)), DIFFERENCE)
    families = (judged(table[table["figure"] == figure]) for figure in _RANKED)
    votes = len(scored.participants)
    return pd.concat([_with_power(family, votes) for family in families], ignore_index=True)


def persona_effects(
    votes: pd.DataFrame, replies: Mapping[str, Mapping[str, pd.DataFrame]]
) -> pd.DataFrame:
    """The own persona less each control, on the votes answered under both. One family of tests.

    Two-way accuracy shows taste alone. Ties count too in the log loss or, for sampled answers,
    in three-way accuracy.
    """
    person = np.asarray(pd.factorize(votes["participant"])[0])
    rows: list[Row] = []
    for model, conditions in replies.items():
        marks = {condition: mark(votes, each) for condition, each in conditions.items()}
        own = marks.pop(OWN)
        has_chances = 2 * own["log_loss"][1].sum() > own["accuracy_3"][1].sum()
        figures = ("accuracy_2", "log_loss" if has_chances else "accuracy_3")
        for control, other in marks.items():
            about = {"model": model, "rater": OWN, "other": control}
            rows += [about | row for row in contrast(person, own, other, figures)]
    table = _with_power(judged(tidy(rows, ("model", *DIFFERENCE))), len(votes))
    return table.drop(columns="rater").rename(columns={"other": "control"})


def persona_verdict(rows: pd.DataFrame) -> str | None:
    """Of one model and control."""
    if not rows["p"].count():
        return None
    helps, harms = (rows["better"] == OWN).any(), (rows["better"] == rows["control"]).any()
    if helps:
        return "mixed" if harms else "better"
    return "worse" if harms else "no evidence"


def _shared_questions(comparison: Comparison) -> list[str]:
    """Those that every scorer which came with the data has, such as ViT-PP2's six."""
    scored = [set(table["question"]) for table in comparison.humans.scorers.values()]
    relevant = [each for each in scored if each.intersection(comparison.questions)]
    return [name for name in comparison.questions if all(name in each for each in relevant)]


def _image_tables(
    comparison: Comparison, scores: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The figures, and every pair of raters on the questions that both have."""
    found = image_fidelity(comparison, scores)
    figures, shared = _comparable_means(found.figures), _shared_questions(comparison)
    if 0 < len(shared) < len(comparison.questions):
        fewer = image_fidelity(comparison.narrowed(shared, comparison.images), scores).figures
        fewer = _comparable_means(fewer[fewer["question"] == ALL])
        fewer = fewer.assign(figure=fewer["figure"] + "_shared")
        figures = pd.concat([figures, fewer], ignore_index=True)
    pairs, raters = found.differences, {*figures["rater"][figures["role"] == "scorer"]}
    pairs = pairs[(pairs["question"] == ALL) & pairs[["rater", "other"]].isin(raters).all(axis=1)]
    figure = _WITHIN if pairs["p"][pairs["figure"] == _WITHIN].count() else _OVERALL
    return figures, judged(pairs[pairs["figure"] == figure].drop(columns="question"))


def _comparable_means(figures: pd.DataFrame) -> pd.DataFrame:
    """A mean over fewer questions than the others' is withheld: it would not compare."""
    most = figures[figures["role"] == "scorer"].groupby("figure")["questions"].max()
    short = (figures["question"] == ALL) & figures["value"].notna()
    short &= figures["questions"] < figures["figure"].map(most)
    return figures.assign(
        **{name: figures[name].mask(short) for name in ("value", "low", "high")},
        reason=figures["reason"].mask(short, "it lacks some of the questions"),
    )


def _by_group(
    comparison: Comparison,
    scored: Marked,
    scores: Mapping[str, pd.DataFrame],
    by: Sequence[Grouping],
) -> pd.DataFrame:
    """The same figures for each subgroup. `fdr` adjusts `p` over the whole table."""
    wanted = [(rater, figure) for rater in scored.marks for figure in SKILLS[:3]]
    of_votes = votes_by_group(scored, comparison.humans, by, wanted)
    of_votes = of_votes.assign(fdr=false_discovery(of_votes["p"]))
    of_images = _images_by_group(comparison, scores, by if scores else ())
    return pd.concat([of_votes, of_images], ignore_index=True)


def _images_by_group(
    comparison: Comparison, scores: Mapping[str, pd.DataFrame], by: Sequence[Grouping]
) -> pd.DataFrame:
    """Each model's r with a group's own scores, from its votes or else from a published table."""
    humans, asked = comparison.humans, comparison.questions
    published = humans.published[humans.published["country"] == ALL]
    published = published[published["question"].isin(asked)]
    is_asked = humans.votes["question"].isin(asked)
    groupings, method = Groupings.of(humans), comparison.of_humans[asked[0]].method
    rows: list[Row] = []
    for grouping in by:
        name, groups = NESTED.join(grouping), groupings.of_votes(grouping)
        theirs = published[published["by"] == name]
        for group in dict.fromkeys([*groups.cat.categories, *theirs["group"].unique()]):
            own = replace(
                humans,
                votes=humans.votes[is_asked & (groups == group)],
                ratings=humans.ratings[:0],
                published=theirs[theirs["group"] == group].assign(by=ALL, group=ALL),
            )
            if len(own.votes) or len(own.published):
                within = replace(comparison, humans=own, of_humans=by_question(own, method))
                found = mean_correlations(within, scores)
                rows += [{"by": name, "group": group} | row for row in found]
    return tidy(rows, ("by", "group", "rater", "figure", *ESTIMATE, "questions"))


def judged(differences: pd.DataFrame) -> pd.DataFrame:
    """One family of tests, with `fdr`, and the `better` of `rater` and `other`."""
    fdr = false_discovery(differences["p"])
    return differences.assign(fdr=fdr, better=the_better(differences, fdr))


def _with_power(differences: pd.DataFrame, votes: int) -> pd.DataFrame:
    """Of one family: the gap that is `detectable` four times in five, and the `votes_needed` to
    detect one as large as was seen. Both are rough, as the errors are estimates themselves.
    """
    # What the correction asks of a family's only real difference. Others beside it lower the bar.
    strictest = ALPHA / max(differences["p"].count(), 1)
    error = (differences["high"] - differences["value"]) / Z_95
    detectable = ((NormalDist().inv_cdf(1 - strictest / 2) + _Z_POWER) * error).where(error > 1e-9)
    gap = differences["value"].abs()
    needed = votes * (detectable / gap.where(gap > 1e-9)) ** 2
    needed = needed.where(differences["better"].isna()).clip(lower=votes)
    return differences.assign(
        detectable=detectable, votes_needed=needed.map(roughly, na_action="ignore").astype("Int64")
    )


def roughly(count: float) -> int:
    """Up, to two digits."""
    step: int = 10 ** max(0, math.floor(math.log10(max(count, 1))) - 1)
    return min(step * math.ceil(count / step), 10**15)


def rank_ranges(differences: pd.DataFrame) -> pd.DataFrame:
    """`best` and `worst` by rater. Only a difference that was shown narrows a range."""
    tested = differences.dropna(subset="p")
    raters = pd.Index(pd.concat([tested["rater"], tested["other"]]).unique())
    worse = tested["other"].where(tested["better"] == tested["rater"], tested["rater"])
    wins, losses = (
        names[tested["better"].notna()].value_counts().reindex(raters, fill_value=0)
        for names in (tested["better"], worse)
    )
    return pd.DataFrame({"best": 1 + losses, "worst": len(raters) - wins}, dtype="Int64")
