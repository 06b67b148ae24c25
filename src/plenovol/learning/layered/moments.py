"""The depth moments of a data set's light fields. A data set does not hold them, so its scenes are drawn again."""

import logging
from pathlib import Path

import numpy as np

from plenovol.core.rig import Rig
from plenovol.evaluation.metrics import psnr
from plenovol.learning.datasets.design import Split
from plenovol.learning.datasets.sources import SCANS, Sources, find_sources, forget_subjects
from plenovol.learning.datasets.store import Dataset, Item
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.support.atomic import replacing
from plenovol.support.progress import progress

_SPLITS: tuple[Split, ...] = ("train", "validation")
_ALIKE = 30  # dB; a lit view of a version 1 data set, drawn in coarser steps, may be under 40 from today's


def moments_path(item: Item) -> Path:
    """The file beside `item` that holds its depth moments."""
    return item.path.with_suffix(".survey.npy")


def add_moments(dataset: Dataset, threads: int | None, sources: Sources | None = None) -> None:
    """Store depth moments beside the training and validation light fields of `dataset`, rendering with `threads`.

    Each scene must be rebuilt for that, so its volume must be generated, be in `sources`, or lie in the folder `SCANS`.
    """
    wanted = [(split, item) for split in _SPLITS for item in dataset.split(split) if not moments_path(item).exists()]
    if not wanted:
        return
    sources, prepared = sources or find_sources(dataset), None
    with progress("Measuring depth moments", len(wanted)) as advance:
        for split, item in sorted(wanted, key=lambda each: (each[1].record.volume, each[0])):
            record = item.record
            if record.projection == "composite" and sources.has(record.volume):
                prepared = PreparedScene(sources.subject(split, record.volume).scene_of(record), prepared)
                image, moments = CpuBackend(threads).depth_moments(set_up_rays(prepared, Rig(record.rig.camera)))
                if psnr(image, item.patch().reference) > _ALIKE:  # a version 1 record may hide a projection
                    with replacing(moments_path(item)) as scratch:
                        np.save(scratch, moments)
            advance()
    forget_subjects()
    if lacking := sum(not moments_path(item).exists() for _, item in wanted):
        logging.getLogger(__name__).warning(
            "%d light fields teach only synthesis from one depth, as their scenes cannot be drawn again. "
            "If they are of your own scans, copy or link those into %s.",
            *(lacking, dataset.folder / SCANS),
        )
