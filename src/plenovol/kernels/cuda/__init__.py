"""The loops that run the shared maths with a GPU thread for each ray or pixel."""

from typing import Any

from numba import cuda

from plenovol.kernels.compile import Function, versioned


def gpu_kernel(function: Function) -> Any:
    return cuda.jit(cache=True)(versioned(function))
