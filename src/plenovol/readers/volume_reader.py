"""From an opened image to volumes: choose the frame and channel, select the voxels, and say what was assumed."""

import logging
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from plenovol.core.volume import Hints, Volume, lengths_in_words
from plenovol.errors import InputError
from plenovol.readers.geometry import with_spacing
from plenovol.readers.image import Image, Voxels, rescaled
from plenovol.readers.selection import Selection
from plenovol.support.checks import Vector

_FINEST_ANATOMY = 0.01  # mm. A file with smaller voxels and no modality is a micrograph, whatever its format.
_MOST_BLANK_CHANNELS = 8

_log = logging.getLogger(__name__)


class VolumeReader:
    """Reads frame after frame of `image`. Whatever would be refused is refused before any voxel is read."""

    def __init__(self, image: Image, channel: int | None, spacing: Vector | None, selection: Selection) -> None:
        self._image, self._selection = image, selection
        self._channels = image.layout.length("C")
        self._brightest = image.colour and channel is None
        # Without a choice, the first frame that is read settles it for all.
        self._channel = None if channel is None else _checked_index("channel", channel, self._channels)
        self._notes = list(image.notes)

        matrix = image.world_from_voxel
        if spacing is not None:
            matrix = with_spacing(matrix, np.multiply(spacing, image.pyramid.downsampling if image.pyramid else 1))
        lengths = np.linalg.norm(matrix[:3, :3], axis=0)
        self._anatomical = image.anatomical and (image.modality is not None or lengths.min() >= _FINEST_ANATOMY)
        self._hints = Hints(placed=spacing is not None or not image.unknown_spacing)
        self._world_from_voxel = selection.affine(matrix)
        self._volume(np.zeros((2, 2, 2), image.dtype_of(self._channel or 0)))  # refuses a bad matrix or type
        if image.unknown_spacing and spacing is None:
            along = "" if image.unknown_spacing == "ijk" else " along " + " and ".join(image.unknown_spacing)
            assumed = lengths_in_words(lengths, lengths, self._anatomical)
            self._notes.append(f"it gives no spacing{along}: assumed {assumed}; set it with --spacing, in mm")

    def read(self, frame: int | None) -> Volume:
        frames = self._image.layout.length("T")
        number = _checked_index("frame", frame, frames)
        voxels = self._first_with_content(number) if self._channel is None else self._voxels(number, self._channel)
        if frame is None and frames > 1:
            _log.warning("read frame 0 of %d frames: choose another with --frame", frames)
        while self._notes:
            _log.warning("%s", self._notes.pop(0))
        return self._volume(rescaled(voxels, *self._image.scaling))

    def _first_with_content(self, frame: int) -> Voxels:
        self._channel, voxels = 0, self._voxels(frame, 0)
        if self._brightest:
            self._notes.append("read the brightest of red, green and blue: choose one of them with --channel")
        elif self._channels > 1:
            if _is_blank(voxels):
                for channel in range(1, min(self._channels, _MOST_BLANK_CHANNELS)):
                    if not _is_blank(other := self._voxels(frame, channel)):
                        self._channel, voxels = channel, other
                        break
            chosen = f"channel {self._channel} of {self._channels} channels"
            reason = ", the first that is not blank" if self._channel else ""
            self._notes.append(f"read {chosen}{reason}: choose another with --channel")
        if self._image.channel_names:
            self._notes.append(f"channel {self._channel} is {self._image.channel_names[self._channel]!r:.60}")
        return voxels

    def _voxels(self, frame: int, channel: int) -> Voxels:
        image, selection = self._image, self._selection
        shape, dtype = image.layout.volume_shape, image.dtype_of(channel)
        voxel_bytes = 0 if image.in_memory and selection.reduce == 1 else dtype.itemsize
        selection.require_memory(shape, voxel_bytes + (0 if image.scaling == (1, 0) else max(dtype.itemsize, 4)))
        read_box = partial(image.read_brightest, frame) if self._brightest else partial(image.read, frame, channel)
        return selection.read(read_box, shape, dtype, grain=image.volume_grain, labels=image.labels or None)

    def _volume(self, voxels: Voxels) -> Volume:
        image, anatomical = self._image, bool(self._anatomical)
        return Volume(
            voxels,
            self._world_from_voxel,
            modality=image.modality,
            inverted=image.inverted,
            anatomical=anatomical,
            hints=self._hints,
        )


def _is_blank(voxels: Voxels) -> bool:
    return bool(voxels.min() == voxels.max())


def _checked_index(name: str, value: Any, count: int) -> int:
    if value is None:
        return 0
    if not isinstance(value, Integral) or not 0 <= int(value) < count:
        held = f"only one {name}, number 0" if count == 1 else f"{name}s 0 to {count - 1}"
        raise InputError(f"there is no {name} {value}: it has {held}")
    return int(value)
