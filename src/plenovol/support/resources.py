"""The memory and cores that this process may use."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event
from typing import TypeVar

import psutil

from plenovol.errors import Cancelled, InputError
from plenovol.support import cgroups

Item = TypeVar("Item")
Result = TypeVar("Result")

_CANCEL: ContextVar[Event | None] = ContextVar("cancel", default=None)


def free_memory() -> int:
    """Bytes that can still be allocated, under the machine's, the container's and the process's limits."""
    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            free = min(free, address_space - psutil.Process().memory_info().vms)
        free = cgroups.memory_left(free)
    return max(free, 0)


def require_memory(size: float, purpose: str) -> None:
    """Refuse before allocating `size` bytes that would not fit. The message calls them `purpose`."""
    if size > (free := free_memory()):
        raise InputError(f"{purpose} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free")


def core_count() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cancelled_by(event: Event | None) -> Iterator[None]:
    """Once `event` is set, parallel work in this block raises `Cancelled` before its next item.

    With None, the event of an enclosing block still holds.
    """
    token = _CANCEL.set(event or _CANCEL.get())
    try:
        yield
    finally:
        _CANCEL.reset(token)


def stop_if_cancelled() -> None:
    """Raise `Cancelled` if the event of the enclosing `cancelled_by` is set."""
    if (event := _CANCEL.get()) is not None and event.is_set():
        raise Cancelled


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None) -> list[Result]:
    """The results of `work` on each of `items`, in order, using `threads` threads (by default, one for each core).

    An error or Ctrl-C drops the items not yet started.
    """
    items, context = list(items), copy_context()

    def unless_cancelled(item: Item) -> Result:
        context.copy().run(stop_if_cancelled)
        return work(item)

    if len(items) == 1:
        return [unless_cancelled(items[0])]
    pool = ThreadPoolExecutor(threads or core_count())
    try:
        return list(pool.map(unless_cancelled, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
