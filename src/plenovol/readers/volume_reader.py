"""From an opened image to volumes: choose the frame and channels, select the voxels, and say what was assumed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.scene import MOST_OVERLAYS
from plenovol.core.volume import Hints, SourceGrid, Volume, lengths_in_words
from plenovol.errors import InputError
from plenovol.readers.components import colour_labels, colour_numbers, magnitudes, values_and_colours
from plenovol.readers.geometry import with_spacing
from plenovol.readers.image import Image, Voxels, rescaled
from plenovol.readers.selection import Box, Selection
from plenovol.support.checks import Vector

_FINEST_ANATOMY = 0.01  # mm. A file with smaller voxels and no modality is a micrograph, whatever its format.
_MOST_BLANK_CHANNELS = 8
_MOST_STAINS = 1 + MOST_OVERLAYS

_log = logging.getLogger(__name__)


class VolumeReader:
    """Reads frame after frame of `image`. Whatever would be refused is refused before any voxel is read."""

    def __init__(self, image: Image, channel: int | None, spacing: Vector | None, selection: Selection) -> None:
        self._image, self._selection = image, selection
        self._channels = image.layout.length("C")
        self._components = image.channels if channel is None else None
        # Without a choice, the first frame that is read settles it for all.
        self._channel = None if channel is None else _checked_index("channel", channel, self._channels)
        self._notes = list(image.notes)

        matrix = image.world_from_voxel
        if spacing is not None:
            matrix = with_spacing(matrix, np.multiply(spacing, image.pyramid.downsampling if image.pyramid else 1))
        lengths = np.linalg.norm(matrix[:3, :3], axis=0)
        is_micrograph = not image.from_volume and image.modality is None and lengths.min() < _FINEST_ANATOMY
        self._anatomical = image.anatomical and not is_micrograph
        self._world_from_voxel = selection.affine(matrix)
        self._placing: dict[str, Any] = {}
        if image.unknown_spacing or spacing is not None:
            self._placing["placed"] = spacing is not None
        if spacing is not None or not selection.is_whole:
            self._placing["source_grid"] = SourceGrid.of(image.layout.volume_shape, image.world_from_voxel, matrix)
        self._volume(np.zeros((2, 2, 2), image.dtype_of(self._channel or 0)), Hints())  # refuses a bad matrix or type
        if image.unknown_spacing and spacing is None and not selection.in_scan:
            along = "" if image.unknown_spacing == "ijk" else " along " + " and ".join(image.unknown_spacing)
            assumed = lengths_in_words(lengths, lengths, self._anatomical)
            self._notes.append(f"it gives no spacing{along}: assumed {assumed}; set it with --spacing, in mm")

    def read(self, frame: int | None) -> Volume:
        """One channel, or all that make a colour."""
        return self._read(frame, together=False)[0]

    def read_channels(self, frame: int | None) -> tuple[Volume, ...]:
        """A volume for each stain, or one of a colour, or one of a vector's magnitude."""
        return self._read(frame, together=True)

    def _read(self, frame: int | None, together: bool) -> tuple[Volume, ...]:
        frames = self._image.layout.length("T")
        number = _checked_index("frame", frame, frames)
        components, is_first = self._components, self._channel is None
        volumes: tuple[Volume, ...]
        if components and components.kind in ("colour", "coloured"):
            volumes = (self._coloured(number),)
        elif components and components.count > 1 and together:
            volumes = (self._magnitude(number),) if components.kind == "vector" else self._stains(number)
        else:
            voxels = self._first_with_content(number) if is_first else self._voxels(number, self._channel or 0)
            image = self._image.layers()[0] if self._image.layers else self._image
            volumes = (self._volume(rescaled(voxels, *image.scaling), image.hints_of(self._channel or 0)),)
        self._channel = self._channel or 0
        if frame is None and frames > 1:
            _log.warning("read frame 0 of %d frames: choose another with --frame", frames)
        while self._notes:
            _log.warning("%s", self._notes.pop(0))
        return volumes

    def _coloured(self, frame: int) -> Volume:
        image, count = self._image, self._image.channels.count
        is_own = image.channels.kind == "coloured"
        hints = image.hints_of(3) if is_own else Hints(frame_of_reference=image.hints[0].frame_of_reference)
        if self._selection.labels and not is_own:
            numbers = self._select(lambda box: [colour_numbers(image.read_channels(frame, count, box))], [np.uint32])
            return self._volume(*colour_labels(numbers[0]))
        values, colors = values_and_colours(self._channel_voxels(frame, count, labels=False, spare=4), is_own)
        return self._volume(values, hints, colors)

    def _magnitude(self, frame: int) -> Volume:
        image, components = self._image, self._image.channels
        channels = self._channel_voxels(frame, components.count, labels=False, spare=12)
        if self._channel is None:
            self._notes.append(f"read the magnitude of its {components.count} components: choose one with --channel")
        scaled = (rescaled(each, *image.scaling) for each in channels)
        return self._volume(magnitudes(scaled, components.weights), image.hints[0])

    def _stains(self, frame: int) -> tuple[Volume, ...]:
        image, count = self._image, min(self._image.channels.count, _MOST_STAINS)
        if self._channel is None and count < self._channels:
            self._notes.append(f"read channels 0 to {count - 1} of {self._channels}: choose another with --channel")
        hints = [replace(each, kind=each.kind or "fluorescence") for each in map(image.hints_of, range(count))]
        channels = zip(self._channel_voxels(frame, count), hints, strict=True)
        return tuple(self._volume(rescaled(voxels, *image.scaling), its_hints) for voxels, its_hints in channels)

    def _channel_voxels(self, frame: int, count: int, labels: bool | None = None, spare: int = 0) -> list[Voxels]:
        """The first `count` channels, read in the order in which they are stored."""
        image, dtypes = self._image, list(map(self._image.dtype_of, range(count)))
        self._require_memory(dtypes, spare)
        if image.interleaves(count):
            return self._select(partial(image.read_channels, frame, count), dtypes, labels)
        return [self._voxels(frame, channel, labels) for channel in range(count)]

    def _first_with_content(self, frame: int) -> Voxels:
        self._channel, voxels = 0, self._voxels(frame, 0)
        if self._channels > 1:
            if _is_blank(voxels):
                for channel in range(1, min(self._channels, _MOST_BLANK_CHANNELS)):
                    if not _is_blank(other := self._voxels(frame, channel)):
                        self._channel, voxels = channel, other
                        break
            chosen = f"channel {self._channel} of {self._channels} channels"
            reason = ", the first that is not blank" if self._channel else ""
            self._notes.append(f"read {chosen}{reason}: choose another with --channel")
            if name := self._image.hints_of(self._channel).name:
                self._notes.append(f"channel {self._channel} is {name!r:.60}")
        return voxels

    def _voxels(self, frame: int, channel: int, labels: bool | None = None) -> Voxels:
        image = self._image
        dtype = np.result_type(*(each.dtype_of(channel) for each in (image.layers() if image.layers else [image])))
        return self._select(lambda box: [image.read(frame, channel, box)], [dtype], labels)[0]

    def _select(
        self, read_box: Callable[[Box], list[Voxels]], dtypes: list[Any], labels: bool | None = None
    ) -> list[Voxels]:
        image = self._image
        self._require_memory(dtypes)
        shape, labels = image.layout.volume_shape, image.declares_labels or labels
        return self._selection.read_several(read_box, shape, dtypes, grain=image.volume_grain, labels=labels)

    def _require_memory(self, dtypes: list[Any], spare: int = 0) -> None:
        """`spare` is the bytes for each voxel of what will be made from these channels."""
        image, sizes = self._image, [np.dtype(dtype).itemsize for dtype in dtypes]
        stored = 0 if image.in_memory and self._selection.reduce == 1 else sum(sizes)
        scaled = 0 if image.scaling == (1, 0) else sum(max(size, 4) for size in sizes)
        self._selection.require_memory(image.layout.volume_shape, stored + scaled + spare)

    def _volume(self, voxels: Voxels, hints: Hints, colors: NDArray[np.uint8] | None = None) -> Volume:
        return Volume(
            voxels,
            self._world_from_voxel,
            modality=self._image.modality,
            inverted=self._image.inverted,
            anatomical=self._anatomical,
            colors=colors,
            hints=replace(hints, **self._placing),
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
