"""Which device renders."""

import logging
from functools import cache
from typing import get_args

from plenovol.core.settings import Device
from plenovol.errors import InputError
from plenovol.gpu.adapters import Adapter, adapters
from plenovol.rendering.backends.backend import Backend
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.support import checks


def choose_backend(device: Device = "auto", threads: int | None = None) -> Backend:
    """`auto` is the CPU: the GPU back end has not yet been checked on real hardware."""
    if device == "cuda":
        raise InputError("the CUDA back end is gone: leave the device out, or use gpu in place of cuda")
    checks.choice("device", device, get_args(Device))
    cpu = CpuBackend(None if threads is None else checks.count("threads", threads, 4096))
    if device != "gpu":
        return cpu
    from plenovol.rendering.backends.fallback import GpuWithFallback

    return GpuWithFallback(best_adapter(), cpu)


@cache
def best_adapter() -> Adapter:
    if not adapters():
        raise InputError("no GPU was found: install its Vulkan, Metal or DirectX 12 driver, or leave the device out")
    best = adapters()[0]
    if best.kind == "software":
        note = "the only GPU is %s, which is emulated: the device cpu is much quicker"
        logging.getLogger(__name__).warning(note, best.name)
    return best
