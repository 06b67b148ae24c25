"""Light fields to learn from, whether one of our data sets, or photographs with no cameras and no depth."""

import hashlib
import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.fields.formats import record
from plenovol.fields.formats.tiled import ESLF_GRID
from plenovol.fields.load import HDF5_ENDINGS, load_light_field
from plenovol.fields.media.decode import ENDINGS, open_picture
from plenovol.learning.datasets.store import Item, is_dataset, open_dataset
from plenovol.support import checks
from plenovol.support.notes import collected_notes
from plenovol.support.progress import progress
from plenovol.support.reading import reading

Pixels = NDArray[np.uint8]

MOST_VIEWS = 8  # along each axis; a photograph's outer views are dropped
_LEAST_SIDE = 16
_ILLUM_SIZE = (7574, 5264)
_VALIDATE_EVERY = 10  # scenes; with fewer, a strip of each is kept back instead
_STRIP = 4  # one part in this many, at the bottom
_ORDER = re.compile(r"(?:(.+)=)?\s*(?:(down|up)\W+(right|left)|(right|left)\W+(down|up))\s*", re.IGNORECASE)

_log = logging.getLogger(__name__)


class Example(Protocol):
    """One light field, read a square at a time."""

    @property
    def size(self) -> tuple[int, int]: ...

    def views(self, left: int, top: int, side: int) -> Pixels:
        """Every view's square of `side` pixels at `left`, `top`, as [row, column, y, x, rgb]."""

    def reference(self, left: int, top: int, side: int) -> Pixels:
        """The central view's square of `side` pixels at `left`, `top`, as [y, x, rgb]."""


@dataclass(frozen=True)
class Examples:
    """`known_disparity` covers 99% of the pixels that have a depth, in pixels per view; it is 0 if none has."""

    training: Sequence[Example]
    validation: Sequence[Example]
    grid: tuple[int, int]
    identity: str
    known_disparity: float = 0.0


@dataclass(frozen=True)
class _Rendered:
    item: Item
    size: tuple[int, int]

    def views(self, left: int, top: int, side: int) -> Pixels:
        return self.item.patch(left, top, side, side).views

    def reference(self, left: int, top: int, side: int) -> Pixels:
        return self.item.patch(left, top, side, side).reference


@dataclass(frozen=True)
class _Photographed:
    pixels: Pixels

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[3], self.pixels.shape[2]

    def views(self, left: int, top: int, side: int) -> Pixels:
        return self.pixels[:, :, top : top + side, left : left + side]

    def reference(self, left: int, top: int, side: int) -> Pixels:
        rows, columns = self.pixels.shape[:2]
        return self.views(left, top, side)[rows // 2, columns // 2]


def open_examples(data: Path, view_order: Sequence[str] = (), hold_out: Sequence[str] = ()) -> Examples:
    """From a data set, one light field, or a folder of light fields. See `read_scene` for `view_order`.

    Each of `view_order` is for all scenes or, as "SCENE=ORDER", for one. `hold_out` names scenes not to read at all.
    """
    if not is_dataset(data):
        examples = _photographs(data, view_order, hold_out)
    elif view_order or hold_out:
        raise InputError("a data set has its own view order and splits: --view-order and --hold-out cannot apply")
    else:
        examples = _rendered(data)
    if examples.grid == (1, 1):
        raise InputError(f"{data} has a single view, so there is nothing to synthesise")
    return examples


def _rendered(folder: Path) -> Examples:
    dataset = open_dataset(folder)
    design, (training, validation) = dataset.design, dataset.training_splits()
    sizes = np.abs([item.patch().disparity() for item in training[:16]])
    return Examples(
        [_Rendered(item, design.size) for item in training],
        [_Rendered(item, design.size) for item in validation],
        design.grid,
        design.identity,
        float(np.quantile(np.append(sizes[np.isfinite(sizes)], 0), 0.99)),
    )


def find_scenes(data: Path) -> dict[str, Path]:
    """By name: `data` itself if it is one light field, and otherwise the light fields in it."""
    if not data.exists():
        raise InputError(f"there is no such file or folder as {data}")
    if data.is_file() and _is_picture(data) and not _is_eslf(data):
        raise InputError(f"{data} is one picture, not a light field: if it is a Lytro ESLF, put eslf in its name")
    if not data.is_dir() or (data / record.FILE_NAME).exists():
        return {data.resolve().name: data}
    entries = sorted(data.glob("[!.]*"))
    pictures = [path for path in entries if _is_picture(path)]
    files = [path for path in entries if path.suffix.lower() in (".npz", *HDF5_ENDINGS)]
    eslf = [path for path in pictures if _is_eslf(path)]
    if not eslf and len(pictures) > 3:
        return {data.resolve().name: data}
    folders = [path for path in entries if path.is_dir() and sum(map(_is_picture, path.iterdir())) > 1]
    if not (scenes := {path.name: path for path in sorted([*eslf, *files, *folders])}):
        raise InputError(
            f"{data} holds no light fields: give a data set, folders of views, or Lytro files with eslf in their names"
        )
    return scenes


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in ENDINGS


def read_scene(path: Path, order: str | None = None) -> Pixels:
    """The central views of the light field at `path`, in our order.

    `order` says which way the camera moves as the first and the second number of a view rise: ours is "down,right".
    With none, the parallax decides, and the stored left-to-right direction is trusted.
    """
    views = load_light_field(path, layout="eslf" if _is_eslf(path) else None, keep_order=order is not None).views
    if order is not None:
        words = re.findall("[a-z]+", order.lower())
        views = views.swapaxes(0, 1) if words[0] in ("right", "left") else views
        views = views[:: -1 if "up" in words else 1, :: -1 if "left" in words else 1]
    top, left = (max(count // 2 - MOST_VIEWS // 2, 0) for count in views.shape[:2])
    return views[top : top + MOST_VIEWS, left : left + MOST_VIEWS]


def _is_eslf(path: Path) -> bool:
    """By its name, or by having the size of a Lytro Illum's."""
    if not (path.is_file() and _is_picture(path)):
        return False
    if "eslf" in path.name.lower():
        return True
    with reading(path), open_picture(path) as picture:
        return bool(np.abs(np.subtract(picture.size, _ILLUM_SIZE)).max() <= 2 * ESLF_GRID[0])


def _orders(view_order: Sequence[str], scenes: dict[str, Path]) -> dict[str | None, str]:
    orders: dict[str | None, str] = {}
    for text in view_order:
        if not (match := _ORDER.fullmatch(text)):
            raise InputError(f"a view order is like down,right or left,up, or SCENE=down,right: not {text!r}")
        if match[1]:
            checks.choice("scene", match[1], scenes)
        orders[match[1]] = text.rpartition("=")[2]
    return orders


def _photographs(data: Path, view_order: Sequence[str], hold_out: Sequence[str]) -> Examples:
    scenes = find_scenes(data)
    orders = _orders(view_order, scenes)
    for name in hold_out:
        checks.choice("scene", name, scenes)
    if not (scenes := {name: path for name, path in scenes.items() if name not in hold_out}):
        raise InputError("every scene is held out, so there is nothing to train on")

    scenes_by_note: dict[str, list[str]] = {}

    def read() -> Iterator[Pixels]:
        with progress("Reading light fields", len(scenes)) as advance:
            for name, path in scenes.items():
                with collected_notes() as notes:
                    views = read_scene(path, orders.get(name, orders.get(None)))
                for note in notes:  # without their advice, which names options that `train` lacks
                    scenes_by_note.setdefault(note.partition("; --")[0], []).append(name)
                if min(views.shape[2:4]) < _LEAST_SIDE:
                    raise InputError(
                        f"the views of {name} are under {_LEAST_SIDE} pixels a side: too small to train on"
                    )
                yield views
                advance()

    fields, identity = _on_disk(read())
    for note, names in scenes_by_note.items():
        _log.warning("%s%s: %s", ", ".join(names[:3]), f" and {len(names) - 3} more" * (len(names) > 3), note)
    if len(grids := {field.shape[:2]: name for name, field in zip(scenes, fields, strict=True)}) > 1:
        found = " but ".join(f"{name} has {rows}x{columns} views" for (rows, columns), name in list(grids.items())[:2])
        raise InputError(f"all scenes need one grid, and {found}: leave one out with --hold-out")
    if len(fields) >= _VALIDATE_EVERY:
        validation = fields[_VALIDATE_EVERY - 1 :: _VALIDATE_EVERY]
        del fields[_VALIDATE_EVERY - 1 :: _VALIDATE_EVERY]
    else:
        fields, validation = (list(part) for part in zip(*map(_split_off_strip, fields), strict=True))
    return Examples([*map(_Photographed, fields)], [*map(_Photographed, validation)], next(iter(grids)), identity)


def _split_off_strip(views: Pixels) -> tuple[Pixels, Pixels]:
    """The part of a scene that is trained on, and the part that is kept back."""
    cut = views.shape[2] - views.shape[2] // _STRIP
    return views[:, :, :cut], views[:, :, cut:]


def _on_disk(fields: Iterator[Pixels]) -> tuple[list[Pixels], str]:
    """Thousands of light fields outgrow memory, so they are mapped from a file that vanishes with the process."""
    shapes, digest = [], hashlib.sha256()
    with tempfile.TemporaryFile(buffering=0) as file:
        for views in map(np.ascontiguousarray, fields):
            shapes.append(views.shape)
            digest.update(views.data)
            try:
                views.tofile(file)
            except OSError:
                raise InputError(f"the decoded views do not fit in {tempfile.gettempdir()}: set TMPDIR") from None
        whole = np.asarray(np.memmap(file, np.uint8, "r"))
    parts = np.split(whole, np.cumsum(np.prod(shapes, axis=1))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)], digest.hexdigest()[:12]
