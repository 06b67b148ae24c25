"""`load_labels`: from any source to a `Segmentation`."""

from dataclasses import replace
from typing import Any

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.readers.alignment import aligned
from plenovol.readers.formats import is_path
from plenovol.readers.load import Source, load_volume


def load_labels(source: Source | Segmentation, *, scan: Volume | None = None, **options: Any) -> Segmentation:
    """Read a segmentation.

    Args:
        source: Whatever `load_volume` takes, or a `Segmentation`.
        scan: The volume that the labels belong to. Labels that lack a spacing take its grid.
        **options: The keywords of `load_volume`.
    """
    if isinstance(source, Segmentation):
        return source
    volume = load_volume(source, **options)
    volume = replace(volume, hints=replace(volume.hints, kind="labels"))
    return Segmentation(volume if scan is None else aligned(volume, scan, "the labels"))


def declares_labels(source: Source | Segmentation) -> bool:
    """Whether `source` says that it is a segmentation. No voxels are read."""
    return isinstance(source, Segmentation) or (is_path(source) and str(source).lower().endswith(".seg.nrrd"))
