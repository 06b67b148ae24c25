"""Files that appear whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from plenovol.errors import InputError


def check_writable(path: Path, size: int = 0) -> None:
    """Refuse now a `path` that could not be written after the long work. `size` is the fewest bytes it will take."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {path.parent}")
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(f"cannot write {path}: it needs {size / 1e6:,.0f} MB; the disk has {free / 1e6:,.0f}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    check_writable(path)
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a file")
    target = path.resolve()
    scratch = target.with_name(f".plenovol-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def next_numbered(folder: Path, prefix: str) -> Iterator[Path]:
    """Yield a path such as `prefix`-007, whose number no file in `folder` has, nor gets from any other process."""

    def taken() -> set[int]:
        matches = (re.match(rf"{re.escape(prefix)}-(\d+)", path.name) for path in folder.iterdir())
        return {int(match[1]) for match in matches if match}

    check_writable(folder / prefix)
    for number in count(max(taken(), default=0) + 1):
        claim = folder / f".{prefix}-{number:03}.claim"
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            if number not in taken():  # by a process that has since given up its claim
                yield folder / f"{prefix}-{number:03}"
                return
        finally:
            claim.unlink(missing_ok=True)
