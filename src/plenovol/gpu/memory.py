"""Buffers and textures that are used again from frame to frame."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plenovol.gpu.arguments import DeviceArray, Texture, as_stored
from plenovol.gpu.device import Device, DeviceFailure
from plenovol.gpu.wgsl.module import Resource

_LEAST_BUFFER = 1 << 16
_SPARE_VIEWS = 3  # textures that wait to be used again
_UPLOAD_BYTES = 32 << 20  # of a volume at a time, which the driver has to stage


@dataclass
class Counters:
    """What a renderer has asked of its GPU so far."""

    submissions: int = 0
    read_backs: int = 0
    dispatches: int = 0
    allocations: int = 0
    allocated_bytes: int = 0
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0
    seconds: float = 0.0  # in the back end, the next two included
    waiting_seconds: float = 0.0
    copying_seconds: float = 0.0  # of results, once they are in the host's memory


class Memory:
    """What one renderer holds on a device."""

    def __init__(self, device: Device) -> None:
        self.device, self.counters = device, Counters()
        self._named: dict[str, Any] = {}
        self._volumes: dict[tuple[int, ...], Texture] = {}
        self._spare_views: list[tuple[tuple[int, int, int], Any]] = []

    def buffer(self, size: int, usage: str) -> Any:
        if size > self.device.most_bytes:
            raise DeviceFailure(f"cannot hold {size / 1e6:,.0f} MB in one buffer")
        self._count(size)
        return self.device.native.create_buffer(size=size, usage=usage)

    def _count(self, size: int) -> None:
        self.counters.allocations += 1
        self.counters.allocated_bytes += size

    def named(self, name: str, size: int, usage: str) -> Any:
        """A buffer of at least `size` bytes: the last one of this name, if that is large enough. A new one is zero."""
        if name not in self._named or self._named[name].size < size:
            roomy = min(max(size + size // 4, _LEAST_BUFFER) // 256 * 256, self.device.most_bytes)
            self._named[name] = self.buffer(max(size, roomy), usage)
        return self._named[name]

    def scratch(self, name: str, *arrays: tuple[Sequence[int], DTypeLike], atomic: bool = False) -> list[DeviceArray]:
        """Arrays of these shapes and 32-bit types, side by side in the buffer of this name."""
        ends = np.cumsum([0] + [4 * math.prod(shape) for shape, _ in arrays]).tolist()
        buffer, resource = (
            self.named(name, ends[-1], "STORAGE|COPY_SRC|COPY_DST"),
            Resource.ATOMIC if atomic else Resource.SCRATCH,
        )
        return [
            DeviceArray(buffer, resource, start, tuple(shape), np.dtype(dtype))
            for start, (shape, dtype) in zip(ends, arrays, strict=False)
        ]

    def volume(self, voxels: NDArray[Any]) -> Texture:
        """A texture of `voxels` [z, y, x], which stays on the device for as long as they stay on the host."""
        key = voxels.ctypes.data, *voxels.shape
        if key not in self._volumes:
            self._volumes[key] = self._upload_volume(voxels)
            weakref.finalize(voxels if voxels.base is None else voxels.base, _forget, weakref.ref(self), key)
        return self._volumes[key]

    def _upload_volume(self, voxels: NDArray[Any]) -> Texture:
        native, (depth, height, width) = self.device.native, voxels.shape
        if max(voxels.shape) > (most := self.device.limits["max-texture-dimension-3d"]):
            raise DeviceFailure(f"cannot hold a volume that is over {most:,} voxels long")
        self._count(voxels.nbytes)
        texture = native.create_texture(
            size=(width, height, depth),
            dimension="3d",
            format=f"r{8 * voxels.itemsize}sint",
            usage="TEXTURE_BINDING|COPY_DST",
        )
        layout, step = (
            {"bytes_per_row": voxels.strides[1], "rows_per_image": height},
            _UPLOAD_BYTES // voxels[0].nbytes + 1,
        )
        for first in range(0, depth, step):
            if first:
                self.submit([], wait=True)
            sheets = voxels[first : first + step]
            native.queue.write_texture(
                {"texture": texture, "origin": (0, 0, first)}, sheets, layout, sheets.shape[::-1]
            )
        self.counters.uploaded_bytes += voxels.nbytes
        return Texture(texture.create_view(), Resource.VOXELS)

    def views(self, count: int, width: int, height: int) -> Texture:
        """Room for views as packed colours. It is taken back once the result is dropped."""
        size, limits = (width, height, count), self.device.limits
        if count > limits["max-texture-array-layers"] or max(width, height) > limits["max-texture-dimension-2d"]:
            raise DeviceFailure(f"cannot hold {count:,} views of {width} x {height} pixels")
        spare = next((spare for spare in self._spare_views if spare[0] == size), None)
        if spare:
            self._spare_views.remove(spare)
        else:
            self._count(4 * math.prod(size))
            texture = self.device.native.create_texture(size=size, format="r32sint", usage="STORAGE_BINDING")
            spare = size, texture.create_view(dimension="2d-array")
        del self._spare_views[:-_SPARE_VIEWS]
        views = Texture(spare[1], Resource.VIEWS)
        weakref.finalize(views, self._spare_views.append, spare)
        return views

    def submit(self, commands: list[Any], wait: bool) -> None:
        self.counters.submissions += 1
        self.device.native.queue.submit(commands)
        if wait:
            self.device.native.queue.on_submitted_work_done_sync()


def _forget(memory: "weakref.ref[Memory]", key: tuple[int, ...]) -> None:
    if (alive := memory()) is not None:
        del alive._volumes[key]


class Full(Exception):
    """An arena has no room for so many bytes."""


class Arena:
    """A buffer that the host fills from its start, with one copy for each submission."""

    def __init__(self, memory: Memory, usage: str, size: int) -> None:
        self._memory, self._usage = memory, usage
        self._open(size)

    def _open(self, size: int) -> None:
        self.buffer, self._host = self._memory.buffer(size, f"{self._usage}|COPY_DST"), np.empty(size, np.uint8)
        self.clear()

    def clear(self) -> None:
        """Only once all commands that read it are submitted."""
        self.used = self._sent = 0
        self._placed: dict[Any, tuple[NDArray[Any], DeviceArray]] = {}

    def append(self, array: NDArray[Any], alignment: int = 4) -> int:
        start = self.used + -self.used % alignment
        if (end := start + array.nbytes) > len(self._host):
            raise Full(self, array.nbytes)
        self._host[start:end].view(array.dtype).reshape(array.shape)[...] = array
        self.used = end + -end % 4
        return start

    def place(self, array: NDArray[Any]) -> DeviceArray:
        """The same array is copied only once."""
        key = array.ctypes.data, array.shape, array.strides, array.dtype
        if key not in self._placed:
            stored = as_stored(array)
            placed = DeviceArray(self.buffer, Resource.INPUT, self.append(stored), stored.shape, stored.dtype)
            self._placed[key] = array, placed  # held, so that no other takes its address
        return self._placed[key][1]

    def send(self) -> None:
        if self.used > self._sent:
            self._memory.device.native.queue.write_buffer(self.buffer, self._sent, self._host[self._sent : self.used])
            self._memory.counters.uploaded_bytes += self.used - self._sent
            self._sent = self.used

    def renew(self, size: int) -> None:
        """Go on in a new buffer. Commands that read the old one keep it."""
        self.send()
        self._open(size + -size % 256)
