"""A data set on disk: one HDF5 file for each light field, compressed in tiles so that a patch reads quickly.

>>> item = open_dataset("set").split("train")[0]
>>> patch = item.patch(left=64, top=0, width=128, height=128)
>>> patch.views, patch.reference, patch.depth("TwoDepthFar"), patch.disparity("MeanDepth"), patch.opacity

Items and patches hold no open file, so they may be pickled, and used from any thread or process.
"""

import errno
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import ClipPlane, Lighting, Projection
from plenovol.core.settings import Heuristic
from plenovol.errors import InputError
from plenovol.fields.formats.item import ItemRecord
from plenovol.fields.formats.record import MOST_BYTES
from plenovol.learning.datasets.design import FILE_NAME, SPLITS, Design, Split
from plenovol.support import checks
from plenovol.support.atomic import replacing
from plenovol.support.checks import Vector
from plenovol.support.hdf5 import create_hdf5, open_hdf5, require_h5py, stored_array

HEURISTICS: tuple[Heuristic, ...] = get_args(Heuristic)
TILE = 32  # pixels; a patch that starts and ends on multiples of this decodes nothing else


class Record(ItemRecord):
    """How one light field was drawn.

    `volume` counts the files in the order given, and then the generated volumes of this split.
    `far` is the eye depth in mm of the far plane, where the paper puts pixels that have no depth.
    """

    far: float
    volume: int
    look: str
    clipped: bool
    transfer: list[list[float]]
    unit_distance: float
    lighting: Lighting | None
    background: Vector
    clip_planes: list[ClipPlane]
    gradient_opacity: list[list[float]] | None = None
    projection: Projection = "composite"  # version 1 did not store it


@dataclass(frozen=True)
class Item:
    """One ground-truth light field. Nothing is read until it is asked for."""

    path: Path

    @cached_property
    def record(self) -> Record:
        with self.array("record", ()) as stored:
            return Record.model_validate_json(stored[()] if stored.nbytes <= MOST_BYTES else b"")

    @property
    def rig(self) -> Rig:
        return self.record.rig

    def patch(self, left: int = 0, top: int = 0, width: int | None = None, height: int | None = None) -> "Patch":
        """The same rectangle of every view: `width` by `height` pixels from `left`, `top`; by default, all of it."""
        right, bottom = size = self.rig.camera.size
        right, bottom = right if width is None else left + width, bottom if height is None else top + height
        if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
            raise InputError(
                f"a patch of {right - left}x{bottom - top} at {left}, {top} does not fit views of {size[0]}x{size[1]}"
            )
        return Patch(self, (slice(top, bottom), slice(left, right)))

    def field(self, heuristic: Heuristic = "MeanDepth") -> LightField:
        """The whole light field, with the depth that `heuristic` finds."""
        whole = self.patch()
        return self.record.field(whole.views, whole.depth(heuristic))

    @contextmanager
    def array(self, name: str, shape: tuple[int, ...]) -> Iterator[Any]:
        """Yield the `h5py.Dataset` called `name`, which must have this `shape`."""
        require_h5py()
        try:
            with open_hdf5(self.path) as file:
                if (stored := stored_array(file, name)) is None or stored.shape != shape:
                    raise KeyError(name)
                yield stored
        except InputError as error:
            raise InputError(f"cannot read {self.path}: {error}") from None
        except (OSError, KeyError, ValueError, OverflowError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # EINVAL: a wild offset
                raise InputError(f"cannot read {self.path}: {error.strerror}") from None
            raise InputError(f"{self.path} is damaged: delete it, and run its `plenovol dataset` again") from error


@dataclass(frozen=True)
class Patch:
    """A rectangle of an item. `window` is its rows and its columns of pixels."""

    item: Item
    window: tuple[slice, slice]

    @cached_property
    def views(self) -> NDArray[np.uint8]:
        """[row, column, y, x, rgb]."""
        return self._read("views", self.item.rig.shape, (3,))

    @cached_property
    def reference(self) -> NDArray[np.uint8]:
        """[y, x, rgb]: view (rows // 2, columns // 2), read without decoding the others."""
        return self._read("reference", channels=(3,))

    @cached_property
    def opacity(self) -> NDArray[np.float32]:
        """[y, x]: how much of the background the reference view hides, from 0 to 1."""
        return self._read("opacity") / np.float32(255)

    def depth(self, heuristic: Heuristic = "MeanDepth") -> NDArray[np.float32]:
        """[y, x]: the reference view's eye depth in mm, infinite where `heuristic` finds none."""
        checks.choice("depth heuristic", heuristic, HEURISTICS)
        return self._read(f"depth/{heuristic}")

    def disparity(self, heuristic: Heuristic = "MeanDepth", *, far: bool = False) -> NDArray[np.float32]:
        """[y, x]: pixels that a point at the depth of `heuristic` moves left per column, and up per row.

        Where there is no depth it is NaN or, with `far`, that of the far plane, as in the paper.
        """
        depth = self.depth(heuristic)
        known = np.where(np.isfinite(depth), depth, self.item.record.far if far else np.nan)
        return self.item.rig.disparity(known).astype(np.float32)

    def _read(self, name: str, grid: tuple[int, ...] = (), channels: tuple[int, ...] = ()) -> NDArray[Any]:
        with self.item.array(name, (*grid, *self.item.rig.camera.size[::-1], *channels)) as stored:
            return stored[*[slice(None)] * len(grid), *self.window]


@dataclass(frozen=True)
class Dataset:
    """`design.grid` is the rows and columns of every item, and `design.size` its width and height."""

    folder: Path
    design: Design

    def item(self, split: Split, index: int) -> Item:
        """The item at `index` in `split`, whether or not it has been made."""
        return Item(self.folder / split / f"{index:06}.h5")

    def split(self, name: Split) -> list[Item]:
        """The items that have been made, in order, of the split `name`: "train", "validation" or "test"."""
        checks.choice("split", name, SPLITS)
        items = (self.item(name, index) for index in range(self.design.count(name)))
        return [item for item in items if item.path.is_file()]

    def training_splits(self) -> tuple[list[Item], list[Item]]:
        """The items to train on and those to validate on. Refuses a data set that cannot teach view synthesis."""
        training, validation = self.split("train"), self.split("validation")
        if not (training and validation):
            raise InputError(f"the data set {self.folder} needs light fields in both its train and validation splits")
        if self.design.grid == (1, 1):
            raise InputError(f"the data set {self.folder} has a single view of each scene: it needs a larger --grid")
        return training, validation

    def missing(self) -> list[tuple[Split, int]]:
        """The split and index of every item that is still to be made."""
        places = ((split, index) for split in SPLITS for index in range(self.design.count(split)))
        return [place for place in places if not self.item(*place).path.is_file()]


def is_dataset(folder: str | Path) -> bool:
    """Whether `folder` holds a data set, finished or not."""
    return (Path(folder) / FILE_NAME).is_file()


def open_dataset(folder: str | Path, *, partial: bool = False) -> Dataset:
    """Open a data set for reading.

    Args:
        folder: Where `make_dataset` or `plenovol dataset` wrote it.
        partial: Accept one that is still being made.
    """
    dataset = Dataset(Path(folder), Design.read(Path(folder)))
    if not partial and (missing := dataset.missing()):
        raise InputError(
            f"the data set {folder} lacks {len(missing)} light fields: run its `plenovol dataset` again to finish it"
        )
    return dataset


def write_item(
    path: Path,
    record: Record,
    views: NDArray[np.uint8],
    opacity: NDArray[np.uint8],
    depths: Mapping[Heuristic, NDArray[np.float32]],
) -> None:
    """Write an item to `path`: its `record` and `views`, and the reference view's `opacity` and `depths`."""
    rows, columns, height, width, _ = views.shape
    tile = min(TILE, height), min(TILE, width)
    # With a chunk cache, where a tile lands in the file would depend on when Python collects its array's handle.
    with replacing(path) as scratch, create_hdf5(scratch, rdcc_nbytes=0) as file:

        def put(name: str, array: NDArray[Any], chunks: tuple[int, ...]) -> None:
            file.create_dataset(name, data=array, chunks=chunks, compression=1, shuffle=array.itemsize > 1)

        file["record"] = np.bytes_(record.model_dump_json())
        _put_views(file, views, tile)
        put("reference", views[rows // 2, columns // 2], (*tile, 3))
        put("opacity", opacity, tile)
        for heuristic, depth in depths.items():
            put(f"depth/{heuristic}", depth, tile)


def _put_views(file: Any, views: NDArray[np.uint8], tile: tuple[int, int]) -> None:
    """Deflates the tiles with ISA-L, as HDF5's own zlib would take as long as drawing them."""
    rows, columns, height, width, _ = views.shape
    stored = file.create_dataset("views", views.shape, np.uint8, chunks=(rows, columns, *tile, 3), compression=1)
    for top, left in product(range(0, height, tile[0]), range(0, width, tile[1])):
        part, chunk = views[:, :, top : top + tile[0], left : left + tile[1]], np.zeros(stored.chunks, np.uint8)
        chunk[:, :, : part.shape[2], : part.shape[3]] = part  # HDF5 stores whole chunks, even at the edge
        stored.id.write_direct_chunk((0, 0, top, left, 0), isal_zlib.compress(chunk.data, 1))
