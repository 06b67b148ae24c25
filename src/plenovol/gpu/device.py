"""An open adapter, and the shaders that have been compiled for it. A process has one for each adapter."""

from collections.abc import Callable
from threading import Lock
from time import perf_counter
from typing import Any, NamedTuple

from plenovol.gpu.adapters import Adapter, webgpu
from plenovol.gpu.twins import TWINS
from plenovol.gpu.wgsl.module import Resource, Signature, shader_source
from plenovol.kernels.compile import compiling


class DeviceFailure(Exception):
    """The GPU cannot do what was asked. The message completes "the GPU ..."."""


class Shader(NamedTuple):
    function: Callable[..., None]  # its first argument is the number of the workgroup
    threads: int  # in a workgroup


def shader(threads: int) -> Callable[[Callable[..., None]], Shader]:
    return lambda function: Shader(function, threads)


class Pipeline(NamedTuple):
    native: Any
    layout: Any


_LAYOUTS = {
    Resource.INPUT: {"buffer": {"type": "read-only-storage"}},
    Resource.SCRATCH: {"buffer": {"type": "storage"}},
    Resource.ATOMIC: {"buffer": {"type": "storage"}},
    Resource.VOXELS: {"texture": {"sample_type": "sint", "view_dimension": "3d"}},
    Resource.VIEWS: {"storage_texture": {"access": "read-write", "format": "r32sint", "view_dimension": "2d-array"}},
}


class Device:
    def __init__(self, adapter: Adapter) -> None:
        self.native = adapter.native.request_device_sync()  # with all that the adapter allows
        self.limits: dict[str, int] = dict(self.native.limits)
        self._pipelines: dict[tuple[Shader, Signature], Pipeline] = {}
        self._lock = Lock()

    @property
    def most_bytes(self) -> int:
        """Of one buffer. Shaders index with 31 bits."""
        return min(self.limits["max-storage-buffer-binding-size"], self.limits["max-buffer-size"], 1 << 30)

    def pipeline(self, program: Shader, signature: Signature) -> Pipeline:
        with self._lock:
            if (pipeline := self._pipelines.get((program, signature))) is None:
                start = perf_counter()
                pipeline = self._pipelines[program, signature] = self._compile(program, signature)
                compiling.seconds += perf_counter() - start
        return pipeline

    def _compile(self, program: Shader, signature: Signature) -> Pipeline:
        if signature.resources.count(Resource.VOXELS) > (most := self.limits["max-sampled-textures-per-shader-stage"]):
            raise DeviceFailure(f"cannot read more than {most} volumes at once")
        entries = [{"buffer": {"type": "uniform", "has_dynamic_offset": True}}, *map(_LAYOUTS.get, signature.resources)]
        stage = webgpu().ShaderStage.COMPUTE
        layout = self.native.create_bind_group_layout(
            entries=[{"binding": number, "visibility": stage, **(entry or {})} for number, entry in enumerate(entries)]
        )
        code = shader_source(program.function, signature, program.threads, TWINS)
        native = self.native.create_compute_pipeline(
            layout=self.native.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": self.native.create_shader_module(code=code), "entry_point": "main"},
        )
        return Pipeline(native, layout)


_open: dict[Adapter, Device] = {}


def open_device(adapter: Adapter) -> Device:
    if adapter not in _open:
        _open[adapter] = Device(adapter)
    return _open[adapter]


def forget_device(adapter: Adapter) -> None:
    """It may be lost, so the next renderer opens the adapter again."""
    _open.pop(adapter, None)
