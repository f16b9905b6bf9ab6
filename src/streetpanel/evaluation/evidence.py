"""Everything that an evaluation measures, of one source or of a run against a reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from streetpanel.core.answers import Answers
from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation import fidelity
from streetpanel.evaluation.checks import Allows, Caveat, DataCheck, check_data
from streetpanel.evaluation.checks.caveats import check_ceilings
from streetpanel.evaluation.checks.ids import check_ids
from streetpanel.evaluation.checks.shared_answers import apart
from streetpanel.evaluation.fidelity import Comparison, align
from streetpanel.evaluation.fidelity.groups import group_correlations, on_one_scale
from streetpanel.evaluation.headline import beside_ceilings, headline, trust
from streetpanel.evaluation.subgroups import By, Groupings, Settings, compare_effects
from streetpanel.evaluation.subgroups.group_tables import group_and_pair_tables
from streetpanel.evaluation.subgroups.groupings import NESTED
from streetpanel.evaluation.subgroups.tables import effect_table
from streetpanel.places.unusual import unusual_in

_KEY = ["by", "country", "question"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EvaluationTables:
    """Each is also a CSV file. docs/evaluating.md says what they hold."""

    headline: pd.DataFrame
    trust: pd.DataFrame
    image_fidelity: pd.DataFrame
    image_differences: pd.DataFrame
    image_scores: pd.DataFrame
    vote_fidelity: pd.DataFrame
    vote_differences: pd.DataFrame
    group_accuracy: pd.DataFrame
    panel_fidelity: pd.DataFrame
    magnitude: pd.DataFrame
    distributions: pd.DataFrame
    effects: pd.DataFrame
    groups: pd.DataFrame
    group_pairs: pd.DataFrame
    place_scores: pd.DataFrame
    place_medians: pd.DataFrame
    place_tests: pd.DataFrame
    residents: pd.DataFrame
    correlations: pd.DataFrame
    fits: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Evidence:
    comparison: Comparison
    """Without a run, `humans` is the only source, whoever gave its answers."""
    tables: EvaluationTables
    settings: Settings
    check: DataCheck
    no_subgroups: str | None
    """Why `tables.effects` is empty."""

    @property
    def run(self) -> Responses | None:
        return self.comparison.run

    @property
    def reference(self) -> Responses:
        return self.comparison.humans

    @property
    def subject(self) -> Responses:
        """Whose answers are judged."""
        return self.run or self.reference

    @property
    def sides(self) -> list[Responses]:
        return [self.reference, *([self.run] if self.run else [])]

    @property
    def synthetic(self) -> bool:
        return any(side.synthetic for side in self.sides)

    def answers_of(self, side: Responses) -> list[Answers]:
        """To the questions that are compared."""
        found = self.comparison.of_run if side is self.run else self.comparison.of_humans
        return list(found.values())

    @cached_property
    def overall(self) -> dict[str, Any]:
        """By figure, the rows of `tables.headline` for all questions together."""
        return {row.figure: row for row in where(self.tables.headline, question=ALL).itertuples()}


def where(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    return table[np.logical_and.reduce([table[key] == value for key, value in wanted.items()])]


def marked_by_source(table: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """With a column `synthetic`, which is false for a row that rests on people alone."""
    reference, run = comparison.humans, comparison.run or comparison.humans
    theirs, ours = bool(reference.synthetic), bool(run.synthetic)
    if "synthetic" in table:
        return table
    if "source" in table:
        return table.assign(synthetic=np.where(table["source"] == run.name, ours, theirs))
    if "role" not in table:
        return table.assign(synthetic=ours or theirs)
    # A row with a column `human` holds the reference's score too.
    roles = {"run": ours or (theirs and "human" in table), "gap": ours or theirs, "scorer": True}
    return table.assign(synthetic=np.array([roles.get(r, theirs) for r in table["role"]], bool))


def fit_to_compare(
    run: Responses | None, reference: Responses, seed: int
) -> tuple[Comparison, DataCheck]:
    """The sides without the answers that they share, and what the check of the data found."""
    comparison, check = align(run, reference, seed), DataCheck()
    if comparison.run:
        names = comparison.run.name, reference.name
        sides = apart(comparison)
        check = check_ids(*comparison.scored(), *names) + DataCheck(sides.caveats)
        if sides.run is not comparison.run or sides.reference is not comparison.humans:
            try:
                again = align(sides.run, sides.reference, seed)
            except StreetpanelError as error:
                said = " ".join(check.texts)
                raise StreetpanelError(
                    f"{said} Nothing is then left to compare. Give --against other answers."
                ) from error
            comparison = replace(again, matched_by=comparison.matched_by)
    check += check_data(comparison.humans, comparison.questions)
    if comparison.run:
        own = check_data(comparison.run, comparison.questions)
        check += replace(own, caveats=tuple(map(_of_the_judged, own.caveats)))
    return comparison, check


def _of_the_judged(caveat: Caveat) -> Caveat:
    """One rater is no yardstick, but can be held against one."""
    if caveat.kind == "duplicates":  # a model may well repeat itself, and gains nothing by it
        return replace(caveat, allows=Allows.ALL)
    if caveat.allows is not Allows.ONE_PERSON:
        return caveat
    text = f"{caveat.text} If a model gave them, add a column `synthetic` that is true."
    return replace(caveat, text=text, allows=Allows.A_PART if caveat.questions else Allows.ALL)


def gather(comparison: Comparison, check: DataCheck, by: By, settings: Settings) -> Evidence:
    """Its check is `check`, followed by any result that is suspect."""
    compared = comparison.run is not None
    effects, no_subgroups = _effects(comparison, by, settings)
    groups, pairs = _groups(comparison, effects, by, settings)
    names = [name for name in effects["by"].unique() if by or NESTED not in name]
    groupings = [tuple(name.split(NESTED)) for name in names]
    votes, of_groups = (
        fidelity.vote_fidelity(comparison, groupings),
        group_correlations(comparison, groupings),
    )
    accuracy = votes.groups
    if len(of_groups):
        voted = [accuracy.assign(question=ALL, figure="accuracy_2")] if len(accuracy) else []
        accuracy = pd.concat([of_groups, *voted], ignore_index=True)
    images, magnitude = fidelity.image_fidelity(comparison), fidelity.magnitude_bias(comparison)
    paper = fidelity.paper_side_by_side(comparison)
    # How well a model's votes predict its own is no measure of anything.
    unchecked = comparison.humans.synthetic and not compared
    tables = {
        "image_fidelity": images.figures,
        "image_differences": images.differences,
        "image_scores": _with_unusual(images.scores, comparison),
        "vote_fidelity": votes.figures[:0] if unchecked else votes.figures,
        "vote_differences": votes.differences,
        "group_accuracy": accuracy,
        "panel_fidelity": fidelity.panel_fidelity(comparison),
        "magnitude": magnitude.figures,
        "distributions": magnitude.distributions,
        "effects": effects,
        "groups": groups,
        "group_pairs": pairs,
        "place_scores": paper.scores,
        "place_medians": paper.medians,
        "place_tests": paper.tests,
        "residents": paper.residents,
        "correlations": paper.correlations,
        "fits": paper.fits,
    }
    figures = headline(tables, comparison.questions, compared)
    check += _suspect(comparison, figures, check)
    tables |= {"headline": figures, "trust": trust(figures, compared, check)}
    marked = {name: marked_by_source(table, comparison) for name, table in tables.items()}
    return Evidence(
        comparison=comparison,
        tables=EvaluationTables(**marked),
        settings=settings,
        check=check,
        no_subgroups=no_subgroups,
    )


def _suspect(comparison: Comparison, figures: pd.DataFrame, check: DataCheck) -> DataCheck:
    if not comparison.run:
        return DataCheck()
    if comparison.humans.synthetic:  # two runs may well agree on what each persona will say
        figures = figures[~figures["figure"].str.startswith("accuracy")]
    return check_ceilings(comparison.run.name, beside_ceilings(figures), check)


def _with_unusual(scores: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    sides = [side.images for side in (comparison.humans, comparison.run) if side]
    if not any("unusual" in images for images in sides):
        return scores
    return scores.assign(unusual=scores["image"].isin(unusual_in(pd.concat(sides)).index))


def _effects(comparison: Comparison, by: By, settings: Settings) -> tuple[pd.DataFrame, str | None]:
    run, humans = comparison.run, comparison.humans
    if humans.votes.empty and humans.ratings.empty and (humans.published["by"] == ALL).all():
        why = f"{humans.name} has scores for everyone together, and no votes or ratings."
        if by:
            raise StreetpanelError(f"--by has no effect here. {why} Drop --by.")
        return pd.DataFrame(columns=_KEY), why
    try:
        if not run:
            return effect_table(humans, by, settings), None
        table = compare_effects(humans, on_one_scale(run, humans), by, settings)
    except StreetpanelError as error:
        if by:
            raise
        return pd.DataFrame(columns=_KEY), str(error)
    if len(table):
        return table, None
    if run.votes.empty and run.ratings.empty:
        return table, f"{run.name} has scores for everyone together, and none by group."
    return table, "The two sides have none of the usual groupings in common. Name one with --by."


def _groups(
    comparison: Comparison, effects: pd.DataFrame, by: By, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups' sizes and Games-Howell's tests, of each side that has the groupings."""
    found: list[list[pd.DataFrame]] = [[], []]
    names = effects["by"].unique()
    for side in filter(None, (comparison.humans, comparison.run)):
        known = {*Groupings.of(side).attributes}
        if own := [name for name in names if known >= set(name.split(NESTED))]:
            if side is comparison.humans:  # as `subgroups` gives them
                both = group_and_pair_tables(side, by, settings)
            else:
                alike = replace(settings, method=side.method(comparison.humans, side))
                both = group_and_pair_tables(on_one_scale(side, comparison.humans), own, alike)
            for tables, table in zip(found, both, strict=True):
                tables.append(table[table["by"].isin(own)])
                tables[-1].insert(0, "source", side.name)
    groups, pairs = (pd.concat(t or [pd.DataFrame(columns=_KEY)], ignore_index=True) for t in found)
    return groups, pairs
