"""Compiled kernels on disk. A cache that is damaged, full or missing costs a compilation and nothing more."""

import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps

from plenovol.errors import InputError
from plenovol.support.atomic import replacing

_CHECKSUM_BYTES = 4


def disk_cache(function: Callable[..., Any]) -> Any:
    """The cache for a dispatcher of `function`, whose name must change whenever a callee in another file does."""
    try:
        return _CheckedCache(function)
    except RuntimeError:  # Numba found no folder that it can write in
        return _NoCache()


class _CheckedCache(FunctionCache):
    """One checksummed file for each signature, in the folder that Numba chooses.

    Numba's own files have no checksum, and an index that can name the wrong one after a failed write.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._edition = numba.__version__, self._impl.locator.get_source_stamp()

    def load_overload(self, signature: Any, target: Any) -> Any:
        # Unlike Numba, this skips `target.refresh()`, which imports the whole compiler and SciPy.
        key = self._index_key(signature, target.codegen())
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        payload = stored[_CHECKSUM_BYTES:]
        if not payload or stored[:_CHECKSUM_BYTES] != _checksum(payload):
            return None
        stored_key, compiled = pickle.loads(payload)
        return self._impl.rebuild(target, compiled) if stored_key == key else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        key = self._index_key(signature, compiled.codegen)
        payload = dumps((key, self._impl.reduce(compiled)))
        try:
            self._impl.locator.ensure_cache_path()
            with replacing(self._path(key)) as scratch:
                scratch.write_bytes(_checksum(payload) + payload)
        except (InputError, OSError):
            _warn_not_kept()

    def _path(self, key: Any) -> Path:
        variant = hashlib.sha256(repr((self._edition, key)).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant}.nbc")


class _NoCache(NullCache):
    def save_overload(self, signature: Any, compiled: Any) -> None:
        _warn_not_kept()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


@cache
def _warn_not_kept() -> None:
    logging.getLogger(__name__).warning(
        "The compiled code cannot be saved, so every run will compile: "
        "set NUMBA_CACHE_DIR to a writable folder with free space."
    )
