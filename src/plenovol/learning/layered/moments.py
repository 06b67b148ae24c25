"""The depth moments of a data set's light fields. A data set does not hold them, so its scenes are drawn again."""

import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.evaluation.metrics import psnr
from plenovol.learning.datasets.design import SPLITS, Split
from plenovol.learning.datasets.draw import digest
from plenovol.learning.datasets.store import Dataset, Item
from plenovol.learning.datasets.volumes import random_volume
from plenovol.readers.load import load_volume
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.support.atomic import replacing
from plenovol.support.progress import progress

SCANS = "scans"  # the folder, inside a data set, where the volumes that it was given are looked for
_ALIKE = 30  # dB; a lit view of a version 1 data set, drawn in coarser steps, may be under 40 from today's


def moments_path(item: Item) -> Path:
    """The file beside `item` that holds its depth moments."""
    return item.path.with_suffix(".survey.npy")


def add_moments(dataset: Dataset, split: Split, threads: int | None, scan: Volume | None = None) -> None:
    """Store depth moments beside each light field in a `split` of `dataset`, rendering with `threads`.

    The scene must be rebuilt for that, so its volume must be generated, be `scan`, or lie in the folder `SCANS`.
    """
    items = sorted((item for item in dataset.split(split) if not moments_path(item).exists()), key=_volume_number)
    if not items:
        return
    volume_of, prepared = _volumes(dataset, split, scan), None
    with progress("Measuring depth moments", len(items)) as advance:
        for item in items:
            record = item.record
            if record.projection == "composite" and (volume := volume_of(record.volume)) is not None:
                transfer = TransferFunction(record.transfer, record.unit_distance, record.gradient_opacity)
                prepared = PreparedScene(
                    Scene(volume, transfer, record.lighting, record.background, record.clip_planes), prepared
                )
                image, moments = CpuBackend(threads).depth_moments(set_up_rays(prepared, Rig(record.rig.camera)))
                if psnr(image, item.patch().reference) > _ALIKE:  # a version 1 record may hide a projection
                    with replacing(moments_path(item)) as scratch:
                        np.save(scratch, moments)
            advance()
    if lacking := sum(not moments_path(item).exists() for item in items):
        logging.getLogger(__name__).warning(
            "%d %s light fields teach only synthesis from one depth, as their scenes cannot be drawn again. "
            "If they are of your own scans, copy or link those into %s.",
            *(lacking, split, dataset.folder / SCANS),
        )


def _volume_number(item: Item) -> int:
    return item.record.volume


def _volumes(dataset: Dataset, split: Split, scan: Volume | None) -> Callable[[int], Volume | None]:
    design = dataset.design
    sources: list[Path | Volume] = [*(dataset.folder / SCANS).glob("[!.]*"), *filter(None, [scan])]
    scans = {digest(load_volume(source)): source for source in sources}

    @lru_cache(maxsize=1)
    def volume_of(number: int) -> Volume | None:
        if (generated := number - len(design.volumes)) >= 0:
            return random_volume(np.random.default_rng((design.seed, SPLITS.index(split), generated, 1)))
        return load_volume(source) if (source := scans.get(design.volumes[number])) else None

    return volume_of
