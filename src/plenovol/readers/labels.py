"""`load_labels`: from any source to a `Segmentation`."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.readers import dicom
from plenovol.readers.alignment import aligned
from plenovol.readers.label_values import label_numbers
from plenovol.readers.layers import Structures, layered
from plenovol.readers.load import OpenVolume, Source, open_volume, reading_source
from plenovol.readers.notes import without_notes
from plenovol.readers.objects import open_object
from plenovol.readers.reduction import LabelEvidence
from plenovol.readers.selection import Selection
from plenovol.support.paths import user_path

_FEWEST_GREYS = 100

_log = logging.getLogger(__name__)


def load_labels(
    source: Source | Segmentation,
    *,
    scan: Volume | None = None,
    frame: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
    **options: Any,
) -> Segmentation:
    """Read a segmentation, with the names and colours that its file gives.

    Args:
        source: A .seg.nrrd file, a DICOM SEG or the folder that holds it, a folder with one mask for each structure,
            an OME-Zarr image with labels, or any volume of whole numbers. A probability counts from one half up.
        scan: The volume that the labels belong to. Labels that lack a spacing take its grid, and labels that miss
            it are refused.
        frame: The time point, from 0.
        channel: Read only this one. By default each channel adds its structures.
        spacing: One or three lengths in mm, in place of the source's own.
        **options: The other keywords of `load_volume`. With `reduce`, each block takes its commonest label.
    """
    if isinstance(source, Segmentation):
        opened_layers = [open_volume(layer, labels=True, **options) for layer in source.layers]
        labels = source.with_layers([each.frame_reader(channel, spacing)(frame) for each in opened_layers])
    else:
        opened = _opened(source, scan, options)
        layers = _layers(opened, frame, channel, spacing)
        with reading_source(source):
            labels = Segmentation(layers, layers[0].hints.label_names, layers[0].hints.label_colors)
        if not any(layer.data.any() for layer in layers):
            when = "" if frame is None else f" in frame {frame}"
            _log.warning("the labels are empty%s: every voxel is background", when)
        elif _is_like_a_scan(labels):
            if opened.image is None:
                raise InputError("found no DICOM segmentation, only a scan: give the SEG file, or the folder with it")
            _log.warning("the %d labels change from voxel to voxel, as a scan does: is it an overlay?", len(labels))
    return labels if scan is None else labels.with_layers([aligned(each, scan, "the labels") for each in labels.layers])


def load_mask(
    source: Source | Segmentation,
    scan: Volume,
    *,
    frame: int | None = None,
    channel: int | None = None,
    spacing: ArrayLike | None = None,
    **options: Any,
) -> Volume:
    """A volume in the space of `scan` that is not zero within any label of `source`, or where it has any value.

    The keywords are those of `load_volume`.
    """
    if isinstance(source, Segmentation):
        grids = [open_object(layer, None) for layer in source.layers]
        structures = [Structures(layer.data, grid=at) for at, layer in enumerate(source.layers)]
        opened = OpenVolume(source, layered(grids, lambda: structures), None, Selection())
    else:
        opened = _opened(source, scan, options)
    volume = opened.frame_reader(channel, spacing)(frame)
    try:
        inside = label_numbers(volume.data, volume.hints.kind == "labels") != 0
    except InputError:  # amounts, such as a brain without its skull
        inside = np.nan_to_num(volume.data) != 0
    if frame is None and not inside.any():  # A mask that moves may be empty for a while.
        raise InputError("the mask is empty, so nothing would be drawn")
    hints = replace(volume.hints, kind="labels", label_names={}, label_colors={})
    return aligned(replace(volume, data=inside, colors=None, hints=hints), scan, "the mask")


def declares_labels(source: Source | Segmentation) -> bool:
    """Whether `source` says that it is a segmentation. No voxels are read, and one that cannot be opened does not."""
    if isinstance(source, Segmentation):
        return True
    with suppress(InputError), without_notes():
        opened = open_volume(source)
        return opened.image.declares_labels if opened.image else dicom.is_segmentation(user_path(opened.source))
    return False


def _is_like_a_scan(labels: Segmentation) -> bool:
    voxels = labels.layers[0].data
    if labels.names or len(labels) < _FEWEST_GREYS:
        return False
    evidence, middle = LabelEvidence(), voxels.shape[2] // 2
    evidence.add(voxels[:, :, max(middle - 2, 0) : middle + 2])
    return not evidence.says_labels


def _opened(source: Source, scan: Volume | None, options: dict[str, Any]) -> OpenVolume:
    opened = open_volume(source, labels=True, in_scan=scan is not None, **options)
    if opened.image is None:
        reference = scan.hints.frame_of_reference if scan else None
        return replace(opened, image=dicom.open_segmentations(user_path(opened.source), opened.series, reference))
    return opened


def _layers(opened: OpenVolume, frame: int | None, channel: int | None, spacing: ArrayLike | None) -> list[Volume]:
    image = opened.image
    if image and image.layers:
        with reading_source(opened.source):
            images = image.layers()
        return [replace(opened, image=each).frame_reader(channel, spacing)(frame) for each in images]
    if image and channel is None and image.channels.kind in ("stains", "vector") and image.channels.count > 1:
        return _layers_of_channels(opened, image.channels.count, frame, spacing)
    return [_numbered(opened, frame, channel, spacing)]


def _numbered(opened: OpenVolume, frame: int | None, channel: int | None, spacing: ArrayLike | None) -> Volume:
    volume = opened.frame_reader(channel, spacing)(frame)
    with reading_source(opened.source):
        numbers = label_numbers(volume.data, volume.hints.kind == "labels")
    return replace(volume, data=numbers, colors=None, hints=replace(volume.hints, kind="labels"))


def _layers_of_channels(opened: OpenVolume, count: int, frame: int | None, spacing: ArrayLike | None) -> list[Volume]:
    """Each channel is a mask, a class's probability, or labels. A network's class for the background is left out."""
    first = _numbered(opened, frame, 0, spacing)
    has_background = bool(first.data.max() == 1 and first.data[np.ix_(*[(0, -1)] * 3)].all())

    def read() -> Iterator[Structures]:
        for channel in range(has_background, count):
            with without_notes():
                volume = _numbered(opened, frame, channel, spacing) if channel else first
            top, hints = volume.data.max(), volume.hints
            if ((volume.data == 0) | (volume.data == top)).all():
                number = channel + (not has_background)
                yield Structures(volume.data != 0, {number: hints.name}, {number: hints.color} if hints.color else {})
            else:
                yield Structures(volume.data, hints.label_names, hints.label_colors)

    read_layers = layered([open_object(first, None)], read).layers
    assert read_layers
    return [
        replace(first, data=each.read_whole(), hints=replace(each.hints[0], source_grid=first.hints.source_grid))
        for each in read_layers()
    ]
