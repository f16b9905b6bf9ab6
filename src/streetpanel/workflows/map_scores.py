"""`map`: scores at their locations, as map files and a page, with Moran's I."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from streetpanel.core.responses import ALL
from streetpanel.core.result import REPORT, Result
from streetpanel.datasets.conditions import Conditions
from streetpanel.datasets.geo.degrees import check_together
from streetpanel.datasets.geo.map_files import CREDIT, read_streets, write_features
from streetpanel.datasets.tables import Sources, each_of
from streetpanel.errors import StreetpanelError
from streetpanel.evaluation.checks import DataCheck
from streetpanel.evaluation.spatial.layers import matched, question_layers
from streetpanel.evaluation.spatial.moran import MoranSettings, Patterns, find_patterns
from streetpanel.extras import require
from streetpanel.files import user_path
from streetpanel.messages import warn
from streetpanel.places.coordinates import street_ends
from streetpanel.report import map_words
from streetpanel.report.map_page import Atlas, map_page
from streetpanel.workflows.checking import said, say_unused_people
from streetpanel.workflows.located_scores import (
    Source,
    Table,
    cautions,
    image_scores,
    locate,
    warned,
)
from streetpanel.workflows.sources import read_votes

_MAP_FILES = ("map.geojson", "map.gpkg")
_MOST_QUESTIONS = 30


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Map(Result):
    """Scores at their places, and whether they cluster."""

    command = "map"
    record = "map.json"
    other_files = (REPORT, *_MAP_FILES)

    places: pd.DataFrame
    """A row an image: what the map files hold, with `lat, lon`, and the images that have none."""
    moran: pd.DataFrame
    """A row a test."""

    def summary(self) -> list[str]:
        return list(map_words.map_summary(self.places, self._overall()))

    def main_table(self) -> pd.DataFrame:
        return self._overall()[["variable", "moran_i", "p", "fdr", "spots", "note"]]

    def _overall(self) -> pd.DataFrame:
        return self.moran[(self.moran["area"] == ALL) & self.moran["lagged"].isna()]


def _features(atlas: Atlas, patterns: Patterns) -> pd.DataFrame:
    return atlas.places.join(patterns.clusters).assign(synthetic=atlas.synthetic)


def shared_fields(atlas: Atlas, patterns: Patterns) -> dict[str, Any]:
    """Those that both results have. It warns of the layers that could not be tested."""
    atlas = replace(atlas, caveats=[*atlas.caveats, *warned(map_words.about_doubts(patterns))])

    def write_files(folder: Path) -> None:
        placed = _features(atlas, patterns).dropna(subset="lat")
        for name in _MAP_FILES:
            write_features(placed, folder / name)
        (folder / REPORT).write_text(map_page(atlas, patterns), encoding="utf-8")

    return {
        "moran": patterns.moran,
        "caveats": [*atlas.caveats, *atlas.notes],
        "about": {"synthetic": atlas.synthetic, "methods": dict(atlas.methods)},
        "write_files": write_files,
    }


def map_scores(
    scores: Source,
    out: str | Path | None = None,
    *,
    locations: Table | None = None,
    against: Source | None = None,
    osm: str | Path | None = None,
    crs: str | None = None,
    method: str | None = None,
    neighbours: int | None = None,
    within: float | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    codes: Mapping[str, str] | None = None,
    key: Table | None = None,
    keep: Conditions | None = None,
    participants: Table | None = None,
    images: Table | None = None,
    census: Sources | None = None,
    force: bool = False,
) -> Map:
    """`places` has a row an image and a column a question, and `moran` a row a test.

    `locations` is a table, a map file or a folder of photos. The default is whatever the scores
    came with. `crs` is the system of projected coordinates. `against` adds people's scores, and
    the model's error. `osm` draws streets. `method` is as for `score`. A spot is tested against
    its nearest `neighbours`, or all `within` so many metres, by permutations that follow `seed`.
    `columns` to `census` are as for `read_votes`, and describe `scores`.
    """
    require("geo", "map")
    settings = MoranSettings(neighbours, within, seed)
    inputs = (scores, locations, against, key, participants, images, *each_of(census))
    folder = Map.claim(out, force, inputs) if out else None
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
    say_unused_people(responses, participants, keep, "map")
    if against is None:
        ours, people, of_both = image_scores(scores, responses, method), None, DataCheck()
    else:
        humans, of_both = matched(read_votes(against), responses)
        said(of_both)
        ours = image_scores(scores, responses, method, responses, humans)
        people = image_scores(against, humans, None, humans, responses)
    notes = cautions(ours, "the maps and the tests")
    if people:
        notes += cautions(people, "the error")
        if unasked := ", ".join(name for name in ours.questions if name not in people.questions):
            warn(f"{people.responses.name} has nothing on {unasked}, so no error is mapped there.")
    if len(ours.questions) > _MOST_QUESTIONS:
        raise StreetpanelError(
            f"{responses.name} has {len(ours.questions):,} questions, and the limit is "
            f"{_MOST_QUESTIONS}. Map some at a time."
        )

    sources = [ours, people] if people else [ours]
    places, unplaced = locate(ours.images, locations, crs, *sources)
    for source in reversed(sources):
        if len(cities := source.responses.image_attribute("city")):
            places["city"] = cities
    credits, streets = [source.responses.credit for source in sources], None
    if osm is not None:
        streets = read_streets(user_path(osm))
        check_together(places, street_ends(streets), "images", "streets of --osm")
        credits.append(f"Streets: {CREDIT}.")

    fields, layers = question_layers(ours, people, of_both)
    places = places.join(fields).reset_index()
    patterns = find_patterns(places, layers, settings, places["image"].isin(ours.left_out))
    atlas = Atlas(
        title=f"Map of {responses.name}",
        places=places.assign(**ours.flags(places["image"])),
        noun="images",
        layers=layers,
        streets=streets,
        caveats=[*of_both.texts, *unplaced, *notes],
        notes=warned(map_words.about_calibration(ours, people)),
        methods=map_words.map_methods(ours, people),
        credits=[credit for credit in dict.fromkeys(credits) if credit],
    )
    result = Map(places=_features(atlas, patterns), **shared_fields(atlas, patterns))
    return result.save(folder) if folder else result
