"""Which device renders."""

import ctypes
import logging
import os
from functools import cache
from importlib.util import find_spec
from typing import get_args

from plenovol import checks
from plenovol.backends.backend import Backend
from plenovol.backends.cpu import CpuBackend
from plenovol.errors import InputError
from plenovol.settings import Device

_INSTALL = 'install the cuda extra, as in pip install ".[cuda]" in a checkout'
_NO_GPU = "no NVIDIA GPU was found: install its driver for CUDA 13, or use --device cpu"


def choose_backend(device: Device = "auto", threads: int | None = None) -> Backend:
    checks.choice("device", device, get_args(Device))
    cpu = CpuBackend(None if threads is None else checks.count("threads", threads, 4096))
    if device == "cpu":
        return cpu
    if fault := _cuda_fault():
        if device == "cuda":
            raise InputError(f"cannot render with CUDA: {fault}")
        return cpu
    from plenovol.backends.cuda import CudaBackend

    return CudaBackend()


@cache
def _cuda_fault() -> str | None:
    """Why a GPU cannot be used, or None if it drew a tiny scene as the CPU does."""
    if find_spec("numba_cuda") is None:
        return f"numba-cuda is missing: {_INSTALL}"
    if not (_has_driver() or os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"):
        return _NO_GPU
    try:
        from numba import cuda

        if not cuda.is_available():
            return _NO_GPU
        from plenovol.backends.cuda import CudaBackend
        from plenovol.backends.parity import disagreement

        fault = disagreement(CudaBackend(), CpuBackend())
    except Exception as error:  # drivers and their libraries fail in ways of their own
        fault = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    if fault:
        logging.getLogger(__name__).warning("The GPU failed its self-check (%s).", fault)
    return fault and f"the GPU failed its self-check ({fault})"


def _has_driver() -> bool:
    """Far quicker than importing numba-cuda to ask."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
