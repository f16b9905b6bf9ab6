"""`exposure`: how the streets around each address are perceived."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from streetpanel.core.outputs import OwnFile
from streetpanel.datasets.conditions import Conditions
from streetpanel.datasets.geo.degrees import check_together
from streetpanel.datasets.geo.locations import read_addresses
from streetpanel.datasets.tables import Sources, each_of, table_at
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.spatial.image_scores import exposure_table
from streetpanel.messages import say, warn
from streetpanel.report import map_words
from streetpanel.workflows.checking import say_unused_people
from streetpanel.workflows.located_scores import (
    Source,
    Table,
    check_radius,
    image_scores,
    locate,
    warned,
)
from streetpanel.workflows.sources import read_votes

_STEEPEST = 10


def exposure(
    scores: Source,
    addresses: Table,
    out: str | Path | None = None,
    *,
    locations: Table | None = None,
    radius: float = 100,
    decay: float = 1,
    crs: str | None = None,
    method: str | None = None,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: Table | None = None,
    keep: Conditions | None = None,
    participants: Table | None = None,
    images: Table | None = None,
    census: Sources | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """`address, question, nearest, mean, inverse_distance, images, ...`, in the addresses' order.

    All three are of the images within `radius` metres, and are missing if there is none. The last
    weighs an image by one over its distance to the power `decay`. Unusual images are left out,
    and `unusual_images` counts those within the radius. The other keywords are as for `map_scores`.
    """
    check_radius(radius)
    if not 0 <= decay <= _STEEPEST:
        raise StreetpanelError(f"--decay is {decay:g}. Give a number from 0 to {_STEEPEST}.")
    inputs = (scores, addresses, locations, key, participants, images, *each_of(census))
    file = OwnFile(out, "exposure", force=force, inputs=inputs) if out else None
    homes = read_addresses(table_at(addresses), crs)
    responses = read_votes(
        scores,
        columns=columns,
        codes=codes,
        key=key,
        keep=keep,
        participants=participants,
        census=census,
        images=images,
    )
    say_unused_people(responses, participants, keep, "exposure")
    ours = image_scores(scores, responses, method)
    warned(map_words.about_scores(ours, "the addresses' figures"))
    places, _ = locate(ours.images, locations, crs, ours)
    check_together(homes, places, "addresses", "images")

    table = exposure_table(ours, places, homes, radius, decay)
    for question in sorted(set(ours.questions) - set(table["question"].unique())):
        warn(f"No image with a score on '{question}' has a location, so it is left out.")
    covered = table.index[table["mean"].notna()].nunique()
    tell = say if covered == len(homes) else warn
    tell(f"{covered:,} of {len(homes):,} addresses have an image within {radius:g} m.")
    table = table.reset_index(drop=True)
    if file:
        file.write(table)
    return table
