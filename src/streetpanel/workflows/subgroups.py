"""Test whether groups of participants answer differently."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from streetpanel.core.outputs import OwnFile
from streetpanel.core.responses import Responses
from streetpanel.datasets.conditions import Conditions
from streetpanel.errors import all_of, some_of
from streetpanel.evaluation.subgroups import By, Groupings, Settings
from streetpanel.evaluation.subgroups.group_tables import group_and_pair_tables
from streetpanel.evaluation.subgroups.tables import subgroup_table
from streetpanel.messages import warn
from streetpanel.workflows.checking import checked
from streetpanel.workflows.sources import read_votes

if TYPE_CHECKING:
    from streetpanel.workflows.run_files import Run


def subgroups(
    votes: str | Path | pd.DataFrame | Responses | Run,
    by: str | Sequence[str] | None = None,
    *,
    method: str | None = None,
    shuffles: int = Settings.shuffles,
    seed: int = Settings.seed,
    min_comparisons: int = Settings.min_comparisons,
    min_images: int = Settings.min_images,
    pairwise: bool = False,
    out: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: str | Path | pd.DataFrame | None = None,
    keep: Conditions | None = None,
    participants: str | Path | pd.DataFrame | None = None,
    images: str | Path | pd.DataFrame | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """`country, question, welch_p, taste_p, tie_rate_p, by, ...`, or `pairwise` Games-Howell.

    Ratings get `level_p, taste_p, scale_use_p`.

    `by` is an attribute, a nesting such as "gender x age_group", or a list of these. Without it,
    the groupings are those of Quintana et al. (2025) that the data has, or else its few-valued
    attributes. Welch's test takes the `method`'s scores of images with `min_comparisons`, in groups
    with `min_images` of them. The other tests deal the people out `shuffles` times, by the
    `seed`. `columns` to `images` are
    as for `read_votes`. `out` is a file for the table, which `force` may replace.
    What the check of the data found is in `attrs["caveats"]`.
    """
    settings = Settings(
        method=method,
        shuffles=shuffles,
        seed=seed,
        min_comparisons=min_comparisons,
        min_images=min_images,
    )
    inputs = (votes, key, participants, images)
    file = OwnFile(out, "subgroups", force=force, inputs=inputs) if out else None
    responses = read_votes(
        votes,
        columns=columns,
        codes=codes,
        key=key,
        keep=keep,
        participants=participants,
        images=images,
        by=by,
    )
    check = checked(responses)
    if pairwise:
        _, table = group_and_pair_tables(responses, by, settings)
    else:
        table = subgroup_table(responses, by, settings)
    for note in (*_unused(responses, table, settings, pairwise), *_untested(responses, table, by)):
        warn(note)
    if file:
        file.write(table)
    table.attrs["caveats"] = check.texts
    return table


def _unused(
    responses: Responses, table: pd.DataFrame, settings: Settings, pairwise: bool
) -> Iterator[str]:

    def changed(*keys: str) -> str:
        given = (key for key in keys if getattr(settings, key) != getattr(Settings, key))
        return all_of([f"--{key.replace('_', '-')}" for key in given])

    if responses.votes.empty and responses.published.empty:
        if options := changed("method", "min_comparisons", "min_images"):
            yield f"Not used, as they are for Welch's test of votes: {options}."
        return
    voted = table[~table["question"].isin(responses.ratings["question"].unique())]
    scored = voted["question"][voted["method"] != settings.method].unique()
    if settings.method and len(scored):
        yield f"--method is not used for the published scores on {some_of(list(scored))}."
    is_shuffled = len(responses.ratings) or (len(responses.votes) and not pairwise)
    if not is_shuffled and (options := changed("shuffles", "seed")):
        yield f"Not used, as nobody is shuffled: {options}."


def _untested(responses: Responses, table: pd.DataFrame, by: By) -> Iterator[str]:
    """An attribute that varies within people is likely to be what the study is about."""
    groupings, tested = Groupings.of(responses), set(table["by"])
    varying = (each[0] for each in groupings.few_valued() if groupings.varies_within(each))
    if not by and (names := [name for name in varying if name not in tested]):
        yield f"Not tested, unless named with --by: {some_of(names)}."
