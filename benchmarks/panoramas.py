"""How near a view's score is to that of the photo that it holds, how well panoramas are known
without XMP, and what cutting costs.

    python -m benchmarks.panoramas            # 40 photos of ../shared, with local:fast
    python -m benchmarks.panoramas --speed    # 8,192 x 4,096 panoramas, with scale.py's stand-in

The panoramas are made by tests/places/spheres.py, whose geometry shares nothing with the cutter.
A gap is one photo's on one of the ten built-in questions. Its unit is the standard deviation of
that question's scores among the photos of the same study, which is less than among all.
"""

import argparse
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

import streetpanel
from benchmarks import scale
from streetpanel.places.panoramas import used_by_a_sphere
from streetpanel.places.photos import find_photos
from tests.places.spheres import panorama, xmp

SHARED = Path(__file__).resolve().parents[2] / "shared"
STUDIES = {"studies/design_qualities/photos": 14, "studies/sidewalk/photos": 13, "specs/svi": 13}
TARGET = 0.3
AROUND = 2048  # pixels, as Mapillary's largest thumbnail
GREY = (128, 128, 128)
ALONE = "alone on grey"
# The target is for the first two. Between other photos, the top and bottom rows run on as streaks.
LAYOUTS = {
    ALONE: {"background": GREY},
    "between other photos": {},
    "alone, 4,096 px around": {"background": GREY, "width": 4096},
    "alone, 60° wide": {"background": GREY, "wide": 60},
    "alone, 110° wide": {"background": GREY, "wide": 110},
    "between others, 20° aside": {"heading": 20},
    "between others, 45° aside": {"heading": 45},
}


def projected(photos: list[Image.Image], at: int, **layout: object) -> Image.Image:
    others = [] if "background" in layout else [photos[at - step] for step in (7, 19, 31)]
    return panorama([photos[at], *others], **{"width": AROUND, **layout})


def scores(pictures: Iterable[Image.Image], column: str, **saving: object) -> pd.DataFrame:
    """By photo and question."""
    with TemporaryDirectory() as folder:
        for at, picture in enumerate(pictures):
            picture.save(Path(folder, f"{at:02}.jpg"), quality=92, **saving)
        return by_question(streetpanel.rate(folder, model="local:fast"), column)


def by_question(rated: pd.DataFrame, column: str) -> pd.DataFrame:
    return rated.pivot(index="image", columns="question", values=column).reset_index(drop=True)


def measure(layouts: Iterable[str] = tuple(LAYOUTS)[:2]) -> pd.DataFrame:
    random, paths = np.random.default_rng(0), []
    for folder, count in STUDIES.items():
        found = list(find_photos([SHARED / folder]).values())
        paths += [found[at] for at in random.choice(len(found), count, replace=False)]
    study = np.repeat(list(STUDIES), list(STUDIES.values()))
    photos = [Image.open(path).convert("RGB") for path in paths]
    with TemporaryDirectory() as folder:
        for at, path in enumerate(paths):
            Path(folder, f"{at:02}{path.suffix}").write_bytes(path.read_bytes())
        own = by_question(streetpanel.rate(folder, model="local:fast"), "score")
    rows = []

    def compare(name: str, other: pd.DataFrame, target: str = "") -> None:
        gaps = ((other - own) / own.groupby(study).transform("std")).abs().to_numpy()
        rows.append((f"{name}: mean gap in SDs", target, f"{gaps.mean():.2f}"))
        rows.append((f"{name}: gaps within {TARGET}", "", f"{(gaps <= TARGET).mean():.0%}"))
        rows.append((f"{name}: worst gap", "", f"{gaps.max():.2f}"))
        rows.append((f"{name}: mean r", "", f"{other.corrwith(own).mean():.2f}"))

    def each(name: str) -> Iterable[Image.Image]:
        return (projected(photos, at, **LAYOUTS[name]) for at in range(len(photos)))

    for name in layouts:
        # Photos side by side do not join, so those panoramas must say what they are.
        views = scores(each(name), "view_front", xmp=xmp())
        compare(f"Photo {name}", views, f"{TARGET} or less" if name in list(LAYOUTS)[:2] else "")
    compare(f"Uncut, {ALONE}", scores(each(ALONE), "score", xmp=xmp(UsePanoramaViewer=False)))
    compare("Mirrored, no panorama", scores(map(ImageOps.mirror, photos), "score"))
    return pd.DataFrame(rows, columns=["figure", "target", "measured"])


def recognition() -> Iterable[str]:
    """Without XMP. The seam of a panorama runs through the photo that is behind."""
    paths = find_photos([SHARED / folder for folder in STUDIES]).values()
    photos = [ImageOps.contain(Image.open(path).convert("RGB"), (1024, 1024)) for path in paths]
    whole = [panorama(photos[at : at + 4]) for at in range(0, len(photos) - 3, 4)]
    brighter = np.linspace(0.85, 1.1, 1024)[:, None]
    kinds = {
        "ordinary photos cropped to 2:1": (ImageOps.fit(each, (1024, 512)) for each in photos),
        "panoramas": whole,
        "panoramas with black poles": (
            ImageOps.expand(ImageOps.crop(each, (0, 100)), (0, 100)) for each in whole
        ),
        "panoramas with a step in exposure at the seam": (
            Image.fromarray((each * brighter).clip(0, 255).astype(np.uint8)) for each in whole
        ),
    }
    for name, pictures in kinds.items():
        found = [used_by_a_sphere(picture) is not None for picture in pictures]
        yield f"Taken for panoramas: {sum(found)} of {len(found)} {name}"


def save_large(path: Path) -> None:
    street = [Image.open(each) for each in list(find_photos([SHARED / "specs/svi"]).values())[:4]]
    pixels = np.asarray(panorama(street, 4096, heading=10).resize((8192, 4096)), np.int16)
    grain = np.random.default_rng(0).integers(-6, 7, (4096, 8192, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=88)


def speed(count: int) -> str:
    """Of `rate` with an empty cache. The files have no XMP, so each is first recognised."""
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "panoramas")).mkdir()
        with ProcessPoolExecutor(1) as aside:  # a child's peak memory begins at its parent's
            aside.submit(save_large, first := folder / "0.jpg").result()
        for at in range(1, count):  # bytes after a JPEG's end make it another file
            (folder / f"{at}.jpg").write_bytes(first.read_bytes() + b"%d" % at)
        out = Path(scratch, "scores.csv")
        seconds, cpu, peak = scale.measure(Path(scratch), False, "rate", folder, "--out", out)
        assert "view_front" in pd.read_csv(out)
    return f"{count} panoramas: {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:,.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    if parser.parse_args().speed:
        print(*map(speed, (100, 300)), sep="\n")
    else:
        print(measure(LAYOUTS).to_string(index=False), *recognition(), sep="\n")
