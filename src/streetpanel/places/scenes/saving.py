"""Writing scenes as image files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streetpanel.places.scenes.drawing import draw
from streetpanel.places.scenes.scene import AMOUNTS, Scene

if TYPE_CHECKING:
    import pandas as pd


def save_scenes(scenes: Sequence[Scene], folder: Path | str) -> pd.DataFrame:
    """Write scene-01.png and so on, and return each image's id with its amounts."""
    import pandas as pd

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    digits = max(2, len(str(len(scenes))))
    rows = []
    for number, scene in enumerate(scenes, start=1):
        image = f"scene-{number:0{digits}}"
        draw(scene).save(folder / f"{image}.png", compress_level=3)
        rows.append({"image": image, **scene.model_dump()})
    return pd.DataFrame(rows, columns=["image", *AMOUNTS])
