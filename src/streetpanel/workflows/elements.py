"""`elements`: what each photo shows, as area shares and counts."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from streetpanel.agents.backends.local.models import DEFAULT_SCENE_MODELS, SceneModel
from streetpanel.core.outputs import OwnFile
from streetpanel.datasets.elements import (
    COMPLEXITY,
    COUNT,
    NO_COMPLEXITY,
    read_elements,
    share_columns,
    visual_complexity,
)
from streetpanel.datasets.tables import table_at
from streetpanel.errors import StreetpanelError
from streetpanel.extras import require
from streetpanel.messages import warn
from streetpanel.places.photo_names import SUFFIXES
from streetpanel.places.photos import FOR_LOCAL_MODELS, Photo, find_photos, sift

_PLACES = 6


def elements(
    source: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    scene_model: str | Sequence[str] | None = None,
    threshold: float | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """`image`, each class's share, each `<class>_count`, `visual_complexity` and `model`.

    `source` is a folder of photos, or another tool's table to be put in this form. Of several
    models, the first that gives shares supplies them, and likewise counts. `threshold` is the
    confidence from which an object counts.
    """
    source = table_at(source)
    file = OwnFile(out, "elements", force=force, inputs=[source]) if out else None
    if isinstance(source, Path) and (source.is_dir() or source.suffix.lower() in SUFFIXES):
        names = [scene_model] if isinstance(scene_model, str) else scene_model or ()
        table = _from_photos(source, [name.removeprefix("local:") for name in names], threshold)
    elif scene_model or threshold is not None:
        raise StreetpanelError(
            "--scene-model and --threshold are for photos. Give a folder of them."
        )
    else:
        table = read_elements(source)
        table = _with_complexity(table, share_columns(table))
    table = table.rename_axis("image").reset_index()
    if file:
        file.write(table)
    return table


def _from_photos(source: Path, names: list[str], threshold: float | None) -> pd.DataFrame:
    if threshold is not None and not 0 < threshold < 1:
        raise StreetpanelError(f"--threshold is {threshold}. Give a number between 0 and 1.")
    if not (paths := find_photos([source])):
        raise StreetpanelError(f"{source} has no photos. Give a folder of them.")
    require("local", "Reading elements from photos")
    models = [SceneModel(name, threshold) for name in names] or _default_models(threshold)
    classes = [pd.Index(model.classes()) for model in models]
    values: dict[str, tuple[int, np.ndarray]] = {}
    readable = np.zeros(len(paths), bool)
    for row, (_, photo) in enumerate(sift(paths, FOR_LOCAL_MODELS, "Elements")):
        if isinstance(photo, str):
            warn(f"Skipped {photo}")
            continue
        readable[row] = True
        for at, model in enumerate(models):
            for kind, found in _found_around(model, photo).items():
                if kind not in values:
                    values[kind] = at, np.zeros((len(paths), len(classes[at])))
                if values[kind][0] == at:
                    columns = [classes[at].get_loc(name) for name in found]
                    values[kind][1][row, columns] = list(found.values())
            if all(at != supplier for supplier, _ in values.values()):
                raise StreetpanelError(
                    f"{model.name} gives only {' and '.join(values)} that an earlier "
                    "--scene-model gives too. Leave it out, or put it first."
                )
    if not readable.any():
        raise StreetpanelError(f"None of the photos in {source} can be read. Replace them.")
    parts = {
        kind: pd.DataFrame(array, list(paths), classes[at])[readable]
        for kind, (at, array) in values.items()
    }
    shares = parts.get("shares", pd.DataFrame()).round(_PLACES)
    counts = parts.get("counts", pd.DataFrame()).astype(int).add_suffix(COUNT)
    table = _with_complexity(pd.concat([shares, counts], axis=1), list(shares))
    return table.assign(model=" + ".join(model.identity for model in models))


def _found_around(model: SceneModel, photo: Photo) -> dict[str, dict[str, float]]:
    """Of a panorama, its views' mean shares and their total counts."""
    whole: dict[str, dict[str, float]] = {}
    for view in (views := photo.views):
        for kind, found in model.find(view).items():
            own = whole.setdefault(kind, defaultdict(float))
            for name, value in found.items():
                own[name] += value / len(views) if kind == "shares" else value
    return whole


def _default_models(threshold: float | None) -> list[SceneModel]:
    """Both or neither, so that the same command always gives the same columns."""
    models = []
    for kind, name in DEFAULT_SCENE_MODELS.items():
        try:
            models.append(SceneModel(name, threshold))
            models[-1].classes()
        except StreetpanelError as error:
            other, spare = next(each for each in DEFAULT_SCENE_MODELS.items() if each[0] != kind)
            raise StreetpanelError(
                f"The default model for {kind} is not available: {error}\nOr give --scene-model a "
                f"folder with a copy of it or of another model. For {other} alone, give "
                f"--scene-model {spare}."
            ) from error
    return models


def _with_complexity(table: pd.DataFrame, shares: list[str]) -> pd.DataFrame:
    if not shares:
        warn("There are no area shares, and so no visual complexity.")
        return table
    complexity = visual_complexity(table[shares]).round(_PLACES).rename(COMPLEXITY)
    if undefined := complexity.isna().sum():
        warn(f"{undefined:,} images have no visual complexity: {NO_COMPLEXITY}.")
    return pd.concat([table, complexity], axis=1)
