"""Which device renders."""

from typing import get_args

from plenovol.core.settings import Device
from plenovol.errors import InputError
from plenovol.rendering.backends.backend import Backend
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.support import checks


def choose_backend(device: Device = "auto", threads: int | None = None) -> Backend:
    if device == "cuda":
        raise InputError("the CUDA back end is gone: leave the device out, or use auto in place of cuda")
    checks.choice("device", device, get_args(Device))
    return CpuBackend(None if threads is None else checks.count("threads", threads, 4096))
