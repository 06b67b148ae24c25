"""A GPU with the CPU behind it.

Drawing goes to the GPU in one submission with the views' copy to the host. If that fails, the CPU does the same
drawing instead, on the last copy.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from plenovol.core.settings import Warp
from plenovol.gpu.adapters import Adapter, webgpu
from plenovol.gpu.commands import PoolOverflow
from plenovol.gpu.device import DeviceFailure, forget_device
from plenovol.gpu.memory import Counters
from plenovol.gpu.wgsl.values import Untranslatable
from plenovol.kernels.inputs import ONE_RAY, DepthRule, Supersampling
from plenovol.rendering.backends.backend import Pixels
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.backends.gpu import GpuBackend, GpuViews
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

Result = TypeVar("Result")


@dataclass
class Frame:
    """Views, as they were last downloaded and with what has been asked of them since."""

    dimensions: tuple[int, ...]  # as `blank` takes them
    pixels: Pixels | None = None
    on_gpu: GpuViews | None = None
    pending: list[Callable[[Any, Any], None]] = field(default_factory=list)  # each takes a back end and its views

    def drawn_by(self, backend: Any) -> Any:
        """In that back end's own memory."""
        views: Any
        if isinstance(backend, GpuBackend):
            views = self.on_gpu = self.on_gpu or backend.blank(*self.dimensions)
        else:
            views = backend.blank(*self.dimensions) if self.pixels is None else self.pixels
        for step in self.pending:
            step(backend, views)
        return views


class GpuWithFallback:
    """See `Backend` for what each method does. After one failure, everything runs on the CPU."""

    def __init__(self, adapter: Adapter, cpu: CpuBackend) -> None:
        self.adapter, self.costs, self._cpu, self._lock = adapter, cpu.costs, cpu, Lock()
        self._gpu: GpuBackend | None = None
        self.counters, self.remote = Counters(), True
        try:
            self._gpu = GpuBackend(adapter)
            self.counters = self._gpu.commands.memory.counters
        except _failures() as failure:
            self._give_up(failure)

    @property
    def name(self) -> str:
        return "gpu" if self._gpu else "cpu"

    def _run(self, work: Callable[[Any], Result]) -> Result:
        with self._lock:
            while (gpu := self._gpu) is not None:
                start = perf_counter()
                try:
                    return work(gpu)
                except _failures() as failure:
                    if isinstance(failure, PoolOverflow) and gpu.slabs.fill < 1:
                        gpu.slabs.fill = 1
                    else:
                        self._give_up(failure)
                finally:
                    gpu.commands.abandon()
                    self.counters.seconds += perf_counter() - start
        return work(self._cpu)

    def _give_up(self, failure: Exception) -> None:
        self._gpu, self.remote = None, False
        if not isinstance(failure, DeviceFailure | Untranslatable | webgpu().GPUOutOfMemoryError):
            forget_device(self.adapter)
        logging.getLogger(__name__).warning("the GPU %s, so the CPU renders instead", _reason(failure))

    def blank(self, rows: int, columns: int, width: int, height: int) -> Frame:
        return Frame((rows, columns, width, height))

    def upload(self, views: Pixels) -> Frame:
        return Frame((*views.shape[:2], *views.shape[3:1:-1]), views)

    def download(self, views: Frame) -> Pixels:
        if views.pixels is not None and views.on_gpu is None:  # the GPU has never had them
            views.drawn_by(self._cpu)
        elif views.pixels is None or views.pending:
            views.pixels = self._run(lambda backend: backend.download(views.drawn_by(backend)))
        views.pending = []
        return views.pixels

    def _draw(self, views: Frame, step: Callable[[Any, Any], None]) -> None:
        views.pending.append(step)
        self.download(views)

    def read(self, views: Frame, indices: NDArray[np.int64]) -> Pixels:
        return self._cpu.read(self.download(views), indices)

    def contrast(self, views: Frame, numbers: NDArray[np.int64], pixels: NDArray[np.int64]) -> NDArray[np.float32]:
        return self._cpu.contrast(self.download(views), numbers, pixels)

    def cast(
        self,
        setup: RaySetup,
        views: Frame,
        tiles: Sequence[Tile],
        sampling: Supersampling = ONE_RAY,
        overlay_planes: int | None = None,
    ) -> None:
        self._draw(views, lambda backend, own: backend.cast(setup, own, tiles, sampling, overlay_planes))

    def layers(self, views: Frame, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        """This and `enlarge` wait for the download, so that slabs and all that follows them are submitted together."""
        views.pending.append(lambda backend, own: backend.layers(own, jobs))

    def warp(
        self, image: Pixels, disparity: NDArray[Any], across: NDArray[Any], down: NDArray[Any], warp: Warp, views: Frame
    ) -> None:
        self._draw(views, lambda backend, own: backend.warp(image, disparity, across, down, warp, own))

    def enlarge(self, small: Frame, views: Frame) -> None:
        views.pending.append(lambda backend, own: backend.enlarge(small.drawn_by(backend), own))

    def look(self, setup: RaySetup, rule: DepthRule) -> tuple[Pixels, NDArray[np.float32]]:
        return self._run(lambda backend: backend.look(setup, rule))

    def depth_moments(self, setup: RaySetup) -> tuple[Pixels, NDArray[np.float32]]:
        return self._run(lambda backend: backend.depth_moments(setup))

    def cast_squares(
        self, setup: RaySetup, views: NDArray[np.int64], corners: NDArray[np.int64], sampling: Supersampling
    ) -> NDArray[np.float32]:
        return self._run(lambda backend: backend.cast_squares(setup, views, corners, sampling))

    def probe(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        return self._run(lambda backend: backend.probe(setup, views, pixels, patterns))

    def probe_means(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        return self._run(lambda backend: backend.probe_means(setup, views, pixels, patterns))

    def interleave(self, views: Pixels, phases: tuple[Any, Any], points: tuple[Any, Any]) -> Pixels:
        return self._run(lambda backend: backend.interleave(views, phases, points))


def _failures() -> tuple[type[Exception], ...]:
    return DeviceFailure, Untranslatable, webgpu().GPUError, RuntimeError


def _reason(failure: Exception) -> str:
    if isinstance(failure, DeviceFailure):
        return str(failure)
    if isinstance(failure, Untranslatable):
        return f"cannot draw this scene ({failure})"
    if isinstance(failure, webgpu().GPUOutOfMemoryError):
        return "has too little memory"
    return f"failed ({str(failure).strip().splitlines()[-1].strip()})"
