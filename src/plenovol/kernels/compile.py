"""The decorators that compile kernels, and a clock of the time spent compiling."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.extending import overload, register_jitable

from plenovol.kernels.cache import disk_cache
from plenovol.kernels.inlining import InliningCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so reference counting (`_nrt`) is only cost. Infinities keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "_nrt": False}
INLINED = {"forceinline": True, "pipeline_class": InliningCompiler, **_OPTIONS}

# Numba checks only a kernel's own file for edits; a digest in the cached name covers its callees too.
_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:10]


def device(function: Function) -> Function:
    """Maths that kernels call, inlined into them. From Python it runs as it is written."""
    return cast(Function, register_jitable(**INLINED)(function))


def by_type(choose: Callable[..., Any]) -> Callable[..., Any]:
    """A `device` function whose body is the one that `choose` returns for the Numba types of its arguments."""

    overload(choose, jit_options=INLINED, strict=False)(choose)
    return choose


def kernel(function: Function) -> Function:
    """A loop that Python calls. It runs without the GIL and is cached on disk."""
    function.__qualname__ += f"_{_DIGEST}"
    dispatcher = njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    dispatcher._cache = disk_cache(function)
    return cast(Function, dispatcher)


@cache
def _announce() -> None:
    logging.getLogger(__name__).warning("Compiling for this processor; later runs reuse the result.")


class _CompileNotice(event.Listener):
    seconds = 0.0

    def on_start(self, started: event.Event) -> None:
        if _is_kernel(started):
            _announce()
            self._start = perf_counter()

    def on_end(self, ended: event.Event) -> None:
        if _is_kernel(ended):
            self.seconds += perf_counter() - self._start


def _is_kernel(compilation: event.Event) -> bool:
    return bool(compilation.data["dispatcher"].py_func.__qualname__.endswith(_DIGEST))


compiling = _CompileNotice()
event.register("numba:compile", compiling)
