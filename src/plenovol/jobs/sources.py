"""One volume that a job reads, as `SourceOptions`, and its time points."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.jobs.scene_options import SourceOptions
from plenovol.support.options import declared


def source_in(options: SourceOptions) -> SourceOptions:
    """The part of a Recipe or an overlay's options that says what to read."""
    return SourceOptions(options.volume, **options.given(*declared(SourceOptions)))


def reading_keywords(source: SourceOptions) -> dict[str, Any]:
    """Those of `load_volume`, but for the frame."""
    return source.given(*(name for name in declared(SourceOptions) if name != "frame"))


def count_frames_in(source: SourceOptions) -> int:
    from plenovol.readers.load import count_frames

    return 1 if isinstance(source.volume, Segmentation) else count_frames(source.volume, **reading_keywords(source))


def count_time_points(sources: Sequence[SourceOptions], count: Callable[[SourceOptions], int] = count_frames_in) -> int:
    """The length of the time series among `sources`, or 1. One that names its frame stays still."""
    lengths = sorted({count(source) for source in sources if source.frame is None} - {1})
    if len(lengths) > 1:
        raise InputError(
            f"time series of {lengths[0]} and {lengths[1]} frames cannot move together: give one of them a frame"
        )
    return max(lengths, default=1)


def envelope(frames: Iterable[Sequence[Volume]]) -> tuple[Volume, ...]:
    """Each voxel of each channel at its strongest, so that a look and a camera that suit it suit every frame."""
    frames = iter(frames)
    strongest = tuple(next(frames))
    for channels in frames:
        if [each.data.shape for each in channels] != [each.data.shape for each in strongest]:
            raise InputError("the frames differ in size, so they are not one time series: choose one with --frame")
        strongest = tuple(map(_stronger, strongest, channels))
    return strongest


def _stronger(first: Volume, second: Volume) -> Volume:
    if first.hints.kind in ("statistic", "labels") or _lies_around_zero(first) or _lies_around_zero(second):
        data = np.where(np.isnan(first.data) | (np.abs(second.data) > np.abs(first.data)), second.data, first.data)
    else:
        data = (np.fmin if first.inverted else np.fmax)(first.data, second.data)
    return replace(first, data=data)


def _lies_around_zero(volume: Volume) -> bool:
    """Whether it has strong values of both signs, in surroundings of about zero."""
    sample = np.nan_to_num(volume.data[::2, ::2, ::2].astype(np.float32), posinf=0, neginf=0)
    weaker, stronger = sorted([-sample.min(), sample.max()])
    corners = sample[np.ix_(*[(0, -1)] * 3)]
    return bool(volume.modality != "CT" and weaker > 0.3 * stronger and abs(np.median(corners)) < 0.1 * weaker)
