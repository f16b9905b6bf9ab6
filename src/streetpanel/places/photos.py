"""A study's photos: found, named, hashed, and reduced once to what models see."""

import io
import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, UnidentifiedImageError

from streetpanel.cache import fingerprint, shelf
from streetpanel.errors import StreetpanelError, some_of, suggest
from streetpanel.messages import progress, say, warn
from streetpanel.places import panoramas
from streetpanel.places.image_files import content_hash, decoded, in_srgb, is_photo, looks_whole
from streetpanel.places.photo_names import by_id

LONGEST_SIDE = 768
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
# So many reduced photos, and their features, are sure to fit in the cache together.
PHOTOS_KEPT = 2048
_FILES_A_SHARD = 64
_SIFTED_AT_ONCE = 64
# By a file's hash, so that threads which want the views of one panorama cut it once.
_CUTTING = [threading.Lock() for _ in range(256)]


class Rendition(NamedTuple):
    longest_side: int
    quality: int
    resampling: Image.Resampling

    def encode(self, picture: Image.Image) -> bytes:
        jpeg = io.BytesIO()
        # Colour at half resolution is not worth its saving at the highest qualities.
        picture.save(jpeg, "JPEG", quality=self.quality, subsampling=0 if self.quality > 90 else 2)
        return jpeg.getvalue()


# A local model resizes again, and its bytes cost nothing.
FOR_LOCAL_MODELS = Rendition(LONGEST_SIDE, 95, Image.Resampling.LANCZOS)


def for_sending(longest_side: int) -> Rendition:
    return Rendition(longest_side, 85, Image.Resampling.HAMMING)


def reduce_to_jpeg(path: Path, rendition: Rendition) -> bytes:
    """Decode by content, turn upright and reduce. Raises on a damaged or oversized file."""
    picture, profile = decoded(path, rendition.longest_side)
    shrink = rendition.longest_side / max(picture.size)
    if min(picture.size) * shrink < 1:  # thumbnail would round such a strip down to nothing
        size = (max(1, int(picture.width * shrink)), max(1, int(picture.height * shrink)))
        picture = picture.resize(size, rendition.resampling)
    picture.thumbnail((rendition.longest_side, rendition.longest_side), rendition.resampling)
    return rendition.encode(in_srgb(picture, profile))


@dataclass(frozen=True, slots=True)
class Photo:
    id: str
    path: Path
    sha256: str  # of what it shows, and so for an ordinary photo of its file
    rendition: Rendition

    @property
    def views(self) -> "tuple[Photo, ...]":
        """What a model reads one by one."""
        return (self,)

    @property
    def place(self) -> "Photo":
        """What trials show, and what is scored."""
        return self

    @property
    def uncut(self) -> "Photo":
        """The file as one flat picture."""
        return self

    def jpeg(self) -> bytes:
        """The upright, reduced photo: the one version that the model and the report get."""
        reduced = shelf("photos").get(self._key)
        if reduced is None:
            try:
                if content_hash(self.path) != self.uncut.sha256:
                    raise StreetpanelError(
                        f"{self.path} changed while in use. Put it back as it was."
                    )
                reduced = self._reduce()
            except StreetpanelError:
                raise
            except Exception as error:
                raise StreetpanelError(
                    f"{self.path} can't be read: {error}. Replace or remove it."
                ) from error
        return reduced

    @property
    def _key(self) -> str:
        return f"{self.sha256} {fingerprint(self.rendition)[:8]}"

    def _reduce(self) -> bytes:
        return self._keep(reduce_to_jpeg(self.path, self.rendition))

    def _keep(self, reduced: bytes) -> bytes:
        shelf("photos").set(self._key, reduced)
        return reduced

    def picture(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg()))


@dataclass(frozen=True, slots=True)
class WidePhoto(Photo):
    """It has the shape of a panorama, and no other sign of being one."""


@dataclass(frozen=True, slots=True)
class UncutPanorama(Photo):
    """As earlier releases showed it."""


@dataclass(frozen=True, slots=True)
class Panorama(Photo):
    """Where one picture must stand for the place, that is a sheet of its views."""

    file_sha256: str
    sphere: panoramas.Sphere

    @property
    def views(self) -> "tuple[View, ...]":
        return tuple(
            View(
                f"{self.id} ({to})",
                self.path,
                fingerprint(self.sha256, to),
                self.rendition,
                self,
                to,
            )
            for to in self.sphere.headings()
        )

    @property
    def uncut(self) -> Photo:
        return UncutPanorama(self.id, self.path, self.file_sha256, self.rendition)

    def _reduce(self) -> bytes:
        sheet = panoramas.sheet([view.picture() for view in self.views])
        sheet.thumbnail((self.rendition.longest_side,) * 2, self.rendition.resampling)
        return self._keep(self.rendition.encode(sheet))


@dataclass(frozen=True, slots=True)
class View(Photo):
    panorama: Panorama
    direction: str

    @property
    def place(self) -> Panorama:
        return replace(self.panorama, rendition=self.rendition)

    @property
    def uncut(self) -> Photo:
        return self.place.uncut

    def _reduce(self) -> bytes:
        """And the other views, since the file is decoded once for all."""
        place, rendition = self.place, self.rendition
        with _CUTTING[int(place.sha256[:2], 16)]:
            if reduced := shelf("photos").get(self._key):
                return reduced
            pictures = panoramas.level_views(self.path, place.sphere, rendition.longest_side)
            cut = zip(place.views, map(rendition.encode, pictures), strict=True)
            return {view.direction: view._keep(jpeg) for view, jpeg in cut}[self.direction]


def views_of(photos: Sequence[Photo]) -> list[Photo]:
    return [view for photo in photos for view in photo.views]


def as_begun(photos: Sequence[Photo], stored: Mapping[str, str]) -> list[Photo]:
    """By the hashes that a run has `stored`: one that began with panoramas uncut goes on so."""
    kept = [p.uncut if stored.get(p.id) == p.uncut.sha256 else p for p in photos]
    if count := sum(isinstance(photo, UncutPanorama) for photo in kept):
        warn(
            f"This run began with its panoramas uncut ({count:,}), and goes on so. That loses "
            "much of what tells streets apart. For level views, choose another --out folder."
        )
    return kept


def find_photos(sources: Sequence[Path], only: Collection[str] = ()) -> dict[str, Path]:
    """The image files in these folders and files, by id, in the order of their ids.

    An id depends on the files around it, so a selection by `only` keeps those of the whole.
    """
    paths = set()
    for source in sources:
        if source.is_dir():
            paths.update(_image_files(Path(os.path.abspath(source))))  # noqa: PTH100 (keeps links)
        elif source.is_file():
            paths.add(Path(os.path.abspath(source)))  # noqa: PTH100
        else:
            raise StreetpanelError(f"{source} does not exist. Give a folder of images.")
    found = by_id(sorted(paths))
    if absent := [image for image in only if image not in found]:
        raise StreetpanelError(
            f"image_ids has {some_of(absent)}, which no photo has. {suggest(absent[0], found)}"
        )
    return {image: found[image] for image in sorted({*only} or found)}


def load_photos(
    paths: dict[str, Path],
    rendition: Rendition = FOR_LOCAL_MODELS,
    share_out: Callable[..., Iterator[Any]] = map,
    meanwhile: Callable[[], None] = lambda: None,
    decode_all: bool = False,
) -> list[Photo]:
    """Hash and check every file. All unreadable ones are named in one error.

    Only as many as the cache keeps are reduced now, and the others when they are needed, unless
    `decode_all`: damage that only decoding finds must not show after money has been spent.
    `share_out` stands for `map`. `meanwhile` is done alongside, if many photos are new.
    """
    photos: list[Photo] = []
    unreadable: list[str] = []
    more_views = 0  # than photos, so far: each takes the room of one
    numbered = enumerate(paths.items())
    files = ((*file, decode_all or at + more_views < PHOTOS_KEPT) for at, file in numbered)
    shards = iter(lambda: list(islice(files, _FILES_A_SHARD)), [])
    with ThreadPoolExecutor(1) as aside, progress("Images", len(paths)) as advance:
        done_aside = None
        for shard, is_new in share_out(partial(_load_shard, rendition), shards):
            for loaded in shard:
                (photos if isinstance(loaded, Photo) else unreadable).append(loaded)
                more_views += len(loaded.views) - 1 if isinstance(loaded, Panorama) else 0
            if is_new and not done_aside:
                done_aside = aside.submit(meanwhile)
            advance(len(shard))
    if unreadable:
        raise StreetpanelError(
            f"{len(unreadable)} of {len(paths)} image files can't be read. Replace or remove:\n"
            + "\n".join(unreadable)
        )
    first_with = {photo.sha256: photo.id for photo in reversed(photos)}
    if copies := [
        f"{p.id} = {first_with[p.sha256]}" for p in photos if first_with[p.sha256] != p.id
    ]:
        warn(
            f"{len(copies)} of the images are copies, which count as images of their own: "
            f"{', '.join(copies[:5])}"
        )
    _say_what_is_cut(photos)
    return photos


def _say_what_is_cut(photos: Sequence[Photo]) -> None:
    if cut := sum(isinstance(photo, Panorama) for photo in photos):
        say(f"Panoramas, each cut into level views: {cut:,} of the images.")
    if wide := [photo.id for photo in photos if isinstance(photo, WidePhoto)]:
        warn(
            f"Taken for ordinary photos, though they have a panorama's shape: {some_of(wide)}. "
            f"{panoramas.HOW_TO_MARK}"
        )


def reduce_ahead(photos: Sequence[Photo]) -> None:
    """On all cores, so that a model does not wait for one photo after another."""
    if missing := {p.uncut.sha256: p for p in photos if not shelf("photos").has(p._key)}:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(Photo.jpeg, missing.values()))


def _load_shard(
    rendition: Rendition, files: list[tuple[str, Path, bool]]
) -> tuple[list[Photo | str], bool]:
    """And whether the cache gained a whole shard of photos."""
    ids, paths, keep = zip(*files, strict=True)
    before = len(shelf("photos"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        loaded = list(pool.map(load_photo, ids, paths, repeat(rendition), keep))
    return loaded, len(shelf("photos")) - before >= _FILES_A_SHARD


def load_photo(image_id: str, path: Path, rendition: Rendition, keep: bool = True) -> Photo | str:
    try:
        photo = _photo_at(image_id, path, rendition)
        first = photo.views[0]
        if not shelf("photos").has(first._key) and (keep or not looks_whole(path)):
            first._reduce()
    except StreetpanelError:
        raise  # the cache's fault, not the file's
    except UnidentifiedImageError:
        return f"  {path}: not an image"
    except Exception as error:  # decoders raise many kinds, and each means a bad file
        return f"  {path}: {error}"
    return photo


def _photo_at(image_id: str, path: Path, rendition: Rendition) -> Photo:
    sha256 = content_hash(path)
    sphere, is_wide = panoramas.recognised(path, sha256)
    if sphere is None:
        return (WidePhoto if is_wide else Photo)(image_id, path, sha256, rendition)
    shown = fingerprint(sha256, panoramas.CUT_VERSION)
    return Panorama(image_id, path, shown, rendition, sha256, sphere)


def picture_at(path: Path, rendition: Rendition) -> Image.Image:
    """For a page that has a file and no study. Raises on a bad one."""
    return _photo_at(path.name, path, rendition).picture()


def _image_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error  # os.walk would leave an unreadable folder's photos out in silence

    found: list[Path] = []
    walked = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in walked:
            folders.clear()
            continue
        walked.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _SYSTEM_FOLDERS)
        found += filter(is_photo, (Path(parent, name) for name in names if name[0] != "."))
    return found


def sift(
    paths: Mapping[str, Path], rendition: Rendition, label: str
) -> Iterator[tuple[str, Photo | str]]:
    """Each id, with its photo or with why it can't be read, for more than fit in memory."""
    ids, not_plain = iter(paths), []
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress(label, len(paths)) as advance:
        while batch := list(islice(ids, _SIFTED_AT_ONCE)):
            loaded = pool.map(load_photo, batch, map(paths.__getitem__, batch), repeat(rendition))
            for image, photo in zip(batch, loaded, strict=True):
                yield image, photo.strip() if isinstance(photo, str) else photo
                if isinstance(photo, Panorama | WidePhoto):
                    not_plain.append(photo)
                advance(1)
    _say_what_is_cut(not_plain)
