"""The memory and cores that this process may use."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import psutil

from plenovol.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """Bytes that can still be allocated, under the machine's, the container's and the process's limits."""
    limits = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - used.vms)
        if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
            limits.append(int(limit) - used.rss)
    return max(min(limits), 0)


def require_memory(size: float, purpose: str) -> None:
    """Refuse before allocating `size` bytes that would not fit."""
    if size > (free := free_memory()):
        raise InputError(f"{purpose} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """`work` on every item, over all cores. An error or Ctrl-C drops the items not yet started."""
    pool = ThreadPoolExecutor(threads or core_count())
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
