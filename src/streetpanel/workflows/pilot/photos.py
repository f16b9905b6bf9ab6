"""The photos that a pilot plans for: their sets, the panel's scores of them, and their files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from streetpanel.core.responses import ALL, Responses
from streetpanel.errors import StreetpanelError, some_of
from streetpanel.evaluation.pilot.sets import ImageSets
from streetpanel.evaluation.pilot.settings import PilotSettings
from streetpanel.files import user_path
from streetpanel.messages import say, warn
from streetpanel.places.photos import find_photos
from streetpanel.scoring.arrays import Ints
from streetpanel.text import folded, nesting

if TYPE_CHECKING:
    from streetpanel.evaluation.sets.division import Division

_MOST_SETS = 200
_USUAL_FOLDERS = ("photos", "images")


def sets_of(
    source: Responses,
    known: pd.Index,
    questions: Sequence[str],
    given: Mapping[str, Any],
    settings: PilotSettings,
) -> tuple[pd.Index, ImageSets | None]:
    """The `known` images, then any others that a mean is to stand for, and their sets.

    `source` has what is known of the images and the people, and perhaps no answers.
    """
    prior = given.get("prior") if settings.is_for_means or not settings.goal else None
    if not (settings.by or settings.is_for_means or prior is not None):
        return known, None
    # These are slow to import.
    from streetpanel.workflows.priors import predictors, read_prior
    from streetpanel.workflows.score_sets import all_photos

    listed = given.get("images")
    photos = all_photos(source, listed, given.get("keep"))
    photos = photos.reindex(known) if listed is None else photos
    divided = _division(source, photos, settings, is_listed=listed is not None)
    if not (divided or settings.is_for_means or prior is not None):
        return known, None
    ids = known.append((divided.sets if divided else photos).index.difference(known))
    panel = {}
    if prior is not None:
        features = read_prior(prior, ids, list(questions))
        if listed is None and not divided and len(source.ratings):
            ids = ids.append(features.table.index.difference(ids))
        elif listed is None and len(further := features.table.index.difference(ids)):
            warn(
                f"{len(further):,} photos of --prior are left out. To plan for them, see --images."
            )
        if len(lacking := ids.difference(features.table.index)):
            warn(f"--prior lacks {len(lacking):,} of the photos: {some_of([*lacking])}.")
        panel = {name: predictors(features, name) for name in questions}
    if not divided:
        return ids, ImageSets(
            names=[ALL], of_image=np.zeros(len(ids), np.int64), panel=panel, ids=ids
        )
    sets = divided.sets if divided.phases is None else divided.phases
    sets = sets.cat.remove_unused_categories().cat
    if not 2 <= len(sets.categories) <= _MOST_SETS:
        raise StreetpanelError(
            f"A pilot takes 2 to {_MOST_SETS} sets of images, and {divided.by} makes "
            f"{len(sets.categories):,}. Give --by another column."
        )
    return ids, ImageSets(
        by=divided.by,
        names=list(sets.categories),
        of_image=_by_image(sets.codes, ids),
        paired=settings.paired,
        place=None if divided.places is None else _by_image(_one_of_each(divided), ids),
        panel=panel,
        ids=ids,
    )


def _by_image(codes: pd.Series, ids: pd.Index) -> Ints:
    return np.asarray(codes.reindex(ids, fill_value=-1), np.int64)


def _division(
    source: Responses, photos: pd.DataFrame, settings: PilotSettings, is_listed: bool
) -> Division | None:
    """None if --by is about people. A name that both have is the images' only with --images."""
    from streetpanel.evaluation.sets.division import division

    of_images = {folded(name) for name in photos if name not in ("path", "sha256")}
    if not is_listed:
        of_images -= {folded(name) for name in source.participants}
    parts = [folded(part) for by in settings.by for part in nesting(by, map(str, photos))]
    has_sets = bool(of_images.intersection(parts) or settings.paired)
    if (has_sets or settings.is_for_means) and (
        len(settings.by) > 1 or (of_images & {*parts} and {*parts} - of_images)
    ):
        raise StreetpanelError(
            "A plan for means takes one --by, of the images or of the people. For sets of images "
            "among some of the people, name those with --where."
        )
    if not has_sets and not (settings.by and settings.is_for_means):
        return None
    # Also for people, since its error names both kinds of column.
    kept = [name for name in photos if has_sets or folded(name) not in parts]
    divided = division(settings.by[0], settings.paired, photos[kept], source)
    return divided if has_sets else None


def _one_of_each(divided: Division) -> pd.Series:
    assert divided.places is not None
    if divided.sets.nunique() > 1 or divided.places.value_counts().max() > 2:
        raise StreetpanelError(
            "With --paired, a pilot takes one photo of each place before and one after, and no "
            "other column in --by. List one such pair a place in --images."
        )
    return divided.places


def paths_of(pilot: Responses, ids: pd.Index, given: Mapping[str, Any]) -> dict[str, Path]:
    """From the column `path`, a --prior of photos, or a folder of them beside the tables."""
    from streetpanel.workflows.score_sets import all_photos

    listed = all_photos(pilot, given.get("images"), None)
    known = listed.get("path", pd.Series(dtype=object)).dropna()
    paths = {image: Path(path) for image, path in known.items() if Path(path).is_file()}
    named = [given.get(key) for key in ("prior", "images", "source")]
    for place in (user_path(each) for each in named if isinstance(each, str | Path)):
        folders = [place] if place.is_dir() else [place.with_name(n) for n in _USUAL_FOLDERS]
        for folder in filter(Path.is_dir, folders):
            with suppress(StreetpanelError):  # that folder may have nothing to do with the pilot
                if {*ids} - paths.keys() and {*ids} <= (own := find_photos([folder])).keys():
                    say(f"Taking the photos in {folder} as those of {pilot.name}.")
                    paths = own | paths
    return {str(image): path for image, path in paths.items()}
