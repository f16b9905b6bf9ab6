"""The selected photos on one page, by city and kind of scene, and what is said of them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from streetpanel.core.responses import ALL
from streetpanel.places.photos import for_sending, picture_at
from streetpanel.report.rendering import render_page
from streetpanel.report.thumbnails import LARGEST_SIDE, Thumbnail, make_thumbnails

CLUSTERED_BY = {
    "shares": "the area shares of the scene elements",
    "counts": "the counts of the scene elements, on a log scale",
    "pixels": "colour and texture, since no --elements were given",
    "nothing": "nothing, since there are no photos and no --elements",
}
_MOST_SHOWN = 2_000
# Thumbnails share an allowance. Here they must stay large enough to judge a street by.
_SHARING_AN_ALLOWANCE = 100


def about_size(selected: int, wanted: int) -> Iterator[str]:
    if selected < wanted:
        yield f"Only {selected:,} images pass the filters, so all are selected, not {wanted:,}."


def selection_summary(selected: pd.DataFrame, dropped: pd.DataFrame) -> str:
    reasons = dropped["reason"].value_counts(sort=False).items()
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in reasons) or "none"
    return f"Selected {len(selected):,}. Left out: {left_out}."


def contact_sheet(
    selected: pd.DataFrame,
    eligible: pd.DataFrame,
    dropped: pd.DataFrame,
    group: str | None,
    traits: Mapping[int, Sequence[str]],
    settings: Mapping[str, str],
    photos: Mapping[str, Path],
) -> str:
    """`eligible` is what `selected` was drawn from. `traits` is what each cluster is rich in."""

    def small(image: str) -> Image.Image:
        return picture_at(photos[image], for_sending(LARGEST_SIDE))

    def cells(images: pd.DataFrame) -> list[pd.Series]:
        groups = images[group] if group else pd.Series(ALL, images.index)
        return [groups.astype("str").fillna("unknown"), images["cluster"]]

    available = pd.crosstab(*cells(eligible))
    chosen = pd.crosstab(*cells(selected)).reindex_like(available).fillna(0).astype(int)
    turn = selected.groupby(cells(selected)).cumcount()
    shown = selected.loc[turn.nsmallest(_MOST_SHOWN if photos else 0).index].sort_index()
    thumbnails: dict[str, Thumbnail] = {}
    for start in range(0, len(shown), _SHARING_AN_ALLOWANCE):
        thumbnails |= make_thumbnails(shown["image"][start : start + _SHARING_AN_ALLOWANCE], small)
    sections: dict[str, dict[int, list[str]]] = {}
    for (name, cluster), images in shown.groupby(cells(shown))["image"]:
        sections.setdefault(name, {})[cluster] = images.tolist()
    return render_page(
        "contact-sheet.html",
        selected=len(selected),
        total=len(selected) + len(dropped),
        reasons=dropped["reason"].value_counts(sort=False).to_dict(),
        group=group,
        chosen=chosen.to_dict("index"),
        available=available.to_dict("index"),
        traits={cluster: traits.get(cluster, ()) for cluster in available},
        sections=sections,
        thumbnails=thumbnails,
        settings=settings,
    )
