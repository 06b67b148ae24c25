"""Render one light field of a data set. It depends only on the design, its split and its index."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plenovol.core.camera import Camera
from plenovol.core.scene import Look, Scene
from plenovol.core.settings import Warp
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError, NothingVisible
from plenovol.learning.datasets.cameras import place
from plenovol.learning.datasets.design import SPLITS, Split
from plenovol.learning.datasets.looks import random_look
from plenovol.learning.datasets.store import HEURISTICS, Dataset, Record, write_item
from plenovol.learning.datasets.volumes import random_volume
from plenovol.looks.choose import choose_look
from plenovol.looks.statistics import VolumeStatistics
from plenovol.readers.load import frame_reader, without_notes
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.rendering.renderer import Renderer

_ATTEMPTS = 50
_LEAST_OPACITY = 0.01  # the mean over a picture worth learning from
_LEAST_CONTRAST = 2.0  # grey levels; a camera buried in something solid sees one flat colour


def digest(volume: Volume) -> str:
    """A short hash of the voxels and geometry of `volume`, which reveals nothing about them."""
    voxels = hashlib.sha256(np.asfortranarray(volume.data).T.data)
    voxels.update(volume.world_from_voxel.tobytes())
    return voxels.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class ItemRenderer:
    """Renders a data set's items. It knows what the data set must not store: the paths of its volumes and looks."""

    dataset: Dataset
    sources: tuple[Any, ...]
    reading: Mapping[str, Any]
    transfers: Mapping[str, Path]
    threads: int | None

    def volume_number(self, index: int) -> int:
        """Which volume the item at `index` shows: the given ones come first, and all take turns."""
        return index % (len(self.sources) + self.dataset.design.generated)

    def is_clipped(self, index: int) -> bool:
        """Whether the item at `index` is cut open. Those that are lie evenly over the split and over each volume."""
        turn = sum(divmod(index, len(self.sources) + self.dataset.design.generated))
        share = self.dataset.design.clipped
        return math.floor((turn + 1) * share) > math.floor(turn * share)

    def make(self, where: tuple[Split, int]) -> None:
        """Render the item whose split and index are `where`, unless it exists.

        Safe to repeat, even at the same time: the file appears whole, and its bytes are always the same.
        """
        split, index = where
        design, path = self.dataset.design, self.dataset.item(split, index).path
        if path.exists():
            return
        if not path.parent.is_dir():
            raise InputError(f"a worker cannot find {path.parent}: all machines must share the data set's folder")
        number, clipped = self.volume_number(index), self.is_clipped(index)
        rng = np.random.default_rng([design.seed, SPLITS.index(split), index, 0])
        name = design.looks[rng.integers(len(design.looks))]
        loaded = _loaded(self._source(split, number))

        for _ in range(_ATTEMPTS):
            look = loaded.look(rng, self.transfers.get(name, name))
            scene = Scene(loaded.volume, look.transfer, look.lighting, design.background, projection=look.projection)
            try:
                renderer = Renderer(scene, device="cpu", threads=self.threads)
            except NothingVisible:
                continue
            rig, far, planes = place(rng, renderer, design, clipped)
            renderer.scene = replace(scene, clip_planes=planes)
            picture, opacity = _picture_and_opacity(renderer, rig.camera)
            if opacity.mean() > 255 * _LEAST_OPACITY and picture.std(axis=(0, 1)).max() > _LEAST_CONTRAST:
                break
        else:
            raise InputError(f"the look {name} shows almost nothing of volume {number + 1}, from any camera")

        edges = look.transfer.gradient_opacity
        record = Record(
            rig=rig, far=far, volume=number, look=name, clipped=clipped, clip_planes=planes,
            transfer=look.transfer.points.tolist(), unit_distance=look.transfer.unit_distance,
            lighting=look.lighting, background=design.background, projection=look.projection,
            gradient_opacity=None if edges is None else edges.tolist(),
        )  # fmt: skip
        depths = {
            heuristic: colour_and_depth(renderer.backend, renderer.prepared, rig.camera, Warp(heuristic))[1]
            for heuristic in HEURISTICS
        }
        write_item(path, record, renderer.render(rig, "direct").views, opacity, depths)

    def _source(self, split: Split, number: int) -> "_Source":
        design = self.dataset.design
        if number < len(self.sources):
            return _Source(design.volumes[number], self.sources[number], self.reading)
        return _Source((design.seed, SPLITS.index(split), number - len(self.sources), 1))


class _Source:
    """Equal to another if it gives the same voxels. `key` is a file's digest, or a generated volume's seed."""

    def __init__(self, key: str | tuple[int, ...], file: Any = None, reading: Mapping[str, Any] | None = None) -> None:
        self.key, self.file, self.reading = key, file, reading or {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Source) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def read(self) -> Volume:
        if isinstance(self.key, tuple):
            return random_volume(np.random.default_rng(self.key))
        reading = dict(self.reading)
        frame = reading.pop("frame", None)
        with without_notes():
            volume = frame_reader(self.file, **reading)(frame)
        if digest(volume) != self.key:
            raise InputError(f"{self.file} has changed since the data set was begun")
        return volume


class _LoadedVolume:
    """A volume, with the statistics and looks that its items share."""

    def __init__(self, volume: Volume) -> None:
        self.volume = volume
        self._looks: dict[str | Path, Look] = {}

    @cached_property
    def statistics(self) -> VolumeStatistics:
        return VolumeStatistics(self.volume)

    def look(self, rng: Generator, name: str | Path) -> Look:
        if name == "random":
            return random_look(rng, self.statistics)
        if name not in self._looks:
            options: dict[str, Any] = {"transfer" if isinstance(name, Path) else "preset": name}
            self._looks[name] = choose_look(self.volume, **({} if name == "default" else options))
        return self._looks[name]


@lru_cache(maxsize=1)
def _loaded(source: _Source) -> _LoadedVolume:
    return _LoadedVolume(source.read())


def forget_volumes() -> None:
    """Free the volume that is kept between items."""
    _loaded.cache_clear()


def _picture_and_opacity(renderer: Renderer, camera: Camera) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The picture is over black. Opacity is what an unlit white copy of the scene adds to black."""
    scene = replace(renderer.scene, background=(0, 0, 0))
    points = scene.transfer.points.copy()
    points[:, 1:4] = 1
    white = TransferFunction(points, scene.transfer.unit_distance, scene.transfer.gradient_opacity)
    picture, cover = (
        colour_and_depth(renderer.backend, PreparedScene(version, renderer.prepared), camera, Warp())[0]
        for version in (scene, replace(scene, transfer=white, lighting=None))
    )
    return picture, cover[..., 0]
