"""Render one light field of a data set. It depends only on the design, its split and its index."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.core.settings import Heuristic, Warp
from plenovol.errors import InputError, NothingVisible
from plenovol.fields.transparency import render_transparent
from plenovol.kernels.moments import MEAN_DEPTH, OPACITY
from plenovol.learning.datasets.cameras import place
from plenovol.learning.datasets.design import SPLITS, Split
from plenovol.learning.datasets.sources import Sources
from plenovol.learning.datasets.store import HEURISTICS, Dataset, Record, write_item
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.rendering.renderer import Renderer

_ATTEMPTS = 50
_LEAST_OPACITY = 0.01  # the mean over a picture worth learning from
_LEAST_CONTRAST = 2.0  # grey levels; a camera buried in something solid sees one flat colour


@dataclass(frozen=True, eq=False)
class ItemRenderer:
    """Renders a data set's items. It knows what the data set must not store: the paths of its volumes and looks."""

    dataset: Dataset
    sources: Sources
    transfers: Mapping[str, Path]
    threads: int | None

    def volume_number(self, index: int) -> int:
        """Which volume the item at `index` shows: the given ones come first, and all take turns."""
        return index % self.dataset.design.subjects

    def is_clipped(self, index: int) -> bool:
        """Whether the item at `index` is cut open. Those that are lie evenly over the split and over each volume."""
        turn = sum(divmod(index, self.dataset.design.subjects))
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
        subject = self.sources.subject(split, number)

        for _ in range(_ATTEMPTS):
            look = subject.look(rng, self.transfers.get(name, name))
            scene = subject.scene(look, background=design.background)
            try:
                renderer = Renderer(scene, device="cpu", threads=self.threads)
            except NothingVisible:
                continue
            rig, far, planes = place(rng, renderer, design, clipped)
            planes = [*scene.clip_planes, *planes]
            try:
                renderer.scene = replace(scene, clip_planes=planes)
            except NothingVisible:
                continue
            picture, opacity, mean_depth = _first_look(renderer, rig.camera)
            if opacity.mean() > 255 * _LEAST_OPACITY and picture.std(axis=(0, 1)).max() > _LEAST_CONTRAST:
                break
        else:
            raise InputError(f"the look {name} shows almost nothing of volume {number + 1}, from any camera")

        truth = renderer.render(rig, "auto" if design.quality else "direct", quality=design.quality)
        edges = look.transfer.gradient_opacity
        record = Record(
            rig=rig, far=far, volume=number, look=name, clipped=clipped, clip_planes=planes,
            transfer=look.transfer.points.tolist(), unit_distance=look.transfer.unit_distance,
            lighting=look.lighting, background=design.background, projection=look.projection,
            gradient_opacity=None if edges is None else edges.tolist(),
            estimated_psnr=truth.estimated_psnr if design.quality else None,
        )  # fmt: skip
        # The other heuristics follow opacity or values alone, and unlit rays are quicker.
        renderer.scene = replace(renderer.scene, lighting=None)
        depths: dict[Heuristic, NDArray[np.float32]] = {"MeanDepth": mean_depth}
        for heuristic in (each for each in HEURISTICS if each != "MeanDepth"):
            _, depths[heuristic] = colour_and_depth(renderer.backend, renderer.prepared, rig.camera, Warp(heuristic))
        write_item(path, record, truth.views, opacity, depths)


def _first_look(renderer: Renderer, camera: Camera) -> tuple[NDArray[Any], NDArray[np.uint8], NDArray[np.float32]]:
    """The camera's picture over black in grey levels, its opacity, and its MeanDepth."""
    backend, prepared = renderer.backend, renderer.prepared
    if prepared.maximum:  # which has no moments
        field = render_transparent(renderer, Rig(camera), method="direct")
        assert field.alpha is not None
        return field.views[0, 0], field.alpha[0, 0], colour_and_depth(backend, prepared, camera, Warp())[1]
    _, moments = backend.depth_moments(set_up_rays(prepared, Rig(camera)))
    levels = np.rint(255 * moments[: OPACITY + 1].clip(0, 1)).astype(np.uint8)
    return np.moveaxis(levels[:OPACITY], 0, -1), levels[OPACITY], moments[MEAN_DEPTH]
