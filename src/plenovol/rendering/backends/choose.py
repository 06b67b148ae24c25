"""Which device renders."""

import logging
from collections.abc import Iterator
from functools import cache
from typing import get_args

from plenovol.core.settings import Device
from plenovol.errors import InputError
from plenovol.gpu.adapters import Adapter, adapters
from plenovol.rendering.backends.backend import Backend
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.support import checks
from plenovol.support.resources import core_count

# Until the GPU back end has passed on real hardware, `auto` stays on the CPU. See docs/guides/gpu.md.
AUTO_MAY_TAKE_GPU = False

_log = logging.getLogger(__name__)


def choose_backend(device: Device = "auto", threads: int | None = None) -> Backend:
    if device == "cuda":
        raise InputError("the CUDA back end is gone: leave the device out, or use gpu in place of cuda")
    checks.choice("device", device, get_args(Device))
    cpu = CpuBackend(None if threads is None else checks.count("threads", threads, 4096))
    adapter = best_adapter() if device == "gpu" else _trusted_adapter() if device == "auto" else None
    if adapter is None:
        return cpu
    from plenovol.rendering.backends.fallback import GpuWithFallback

    return GpuWithFallback(adapter, cpu)


@cache
def best_adapter() -> Adapter:
    if not adapters():
        raise InputError("no GPU was found: install its Vulkan, Metal or DirectX 12 driver, or leave the device out")
    best = adapters()[0]
    if best.kind == "software":
        _log.warning("the only GPU is %s, which is emulated: the device cpu is much quicker", best.name)
    return best


@cache
def _trusted_adapter() -> Adapter | None:
    try:
        hardware = [adapter for adapter in adapters() if adapter.kind != "software"] if AUTO_MAY_TAKE_GPU else []
    except InputError:  # the extra is not installed
        return None
    if not hardware:
        return None
    from plenovol.rendering.backends.trial import passes_trial

    if passes_trial(hardware[0]):
        return hardware[0]
    _log.warning("%s does not draw what the CPU draws, so the CPU renders instead", hardware[0].name)
    return None


def describe_devices() -> Iterator[str]:
    """Lines that say what each name of a device stands for on this machine."""
    yield f"cpu   {core_count()} core{'s' * (core_count() > 1)}"
    try:
        for number, adapter in enumerate(adapters()):
            yield f"{'' if number else 'gpu':6}{adapter}{', not used' * (number > 0)}"
        if not adapters():
            yield "gpu   none: no Vulkan, Metal or DirectX 12 driver was found"
    except InputError as error:
        yield f"gpu   none: {error}"
    yield f"auto  {'gpu' if _trusted_adapter() else 'cpu'}"
