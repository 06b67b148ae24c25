"""The GPUs of this machine, as WebGPU sees them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from plenovol.errors import import_extra

_KINDS = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "Unknown": "unknown",
    "CPU": "software",
}  # best first
_INTERFACES = ["Vulkan", "Metal", "D3D12"]  # OpenGL cannot both read and write a texture


@dataclass(frozen=True)
class Adapter:
    name: str
    kind: str  # discrete, integrated, software or unknown
    interface: str
    driver: str
    native: Any  # wgpu's own

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(filter(None, (self.kind, self.interface, self.driver)))})"


def webgpu() -> Any:
    return import_extra("wgpu", "rendering on a GPU", "gpu")


@cache
def adapters() -> tuple[Adapter, ...]:
    """The best first."""
    found = [
        Adapter(
            info["device"],
            _KINDS.get(info["adapter_type"], "unknown"),
            info["backend_type"],
            info["description"],
            native,
        )
        for native in webgpu().gpu.enumerate_adapters_sync()
        if (info := native.info)["backend_type"] in _INTERFACES
    ]
    kinds = list(_KINDS.values())
    return tuple(sorted(found, key=lambda adapter: (kinds.index(adapter.kind), _INTERFACES.index(adapter.interface))))
