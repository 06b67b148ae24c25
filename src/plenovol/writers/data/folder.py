"""A folder with one PNG per view. Writing it again replaces our own files there, and no others."""

import secrets
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from plenovol.errors import InputError
from plenovol.lightfield import LightField
from plenovol.progress import progress
from plenovol.readers.fields.failure import reading
from plenovol.readers.fields.folder import DEPTH_NAME, own_record
from plenovol.readers.fields.record import FILE_NAME, Record
from plenovol.resources import in_parallel
from plenovol.writers.data.maps import write_numbers
from plenovol.writers.output import Output
from plenovol.writers.png import write_png

Writers = Mapping[str, Callable[[Path], object]]


def view_names(rows: int, columns: int) -> list[str]:
    digits = max(len(str(max(rows, columns) - 1)), 2)
    return [f"{row:0{digits}}_{column:0{digits}}.png" for row, column in np.ndindex(rows, columns)]


def write_views(field: LightField, path: Path) -> None:
    write_folder(field, path, view_names(*field.views.shape[:2]), {})


def check_views(output: Output) -> None:
    replaceable(output.path, view_names(*output.contents.shape[:2]))


def write_folder(field: LightField, path: Path, names: Sequence[str], extras: Writers) -> None:
    """The views under `names`, row by row, with the depth, the record and `extras`."""
    views = (view for row in field.views for view in row)
    writers = {name: partial(write_png, view, threads=1) for name, view in zip(names, views, strict=True)} | dict(
        extras
    )
    if field.depth is not None:
        writers[DEPTH_NAME] = partial(write_numbers, field.depth)
    old = replaceable(path, writers)
    target = path.resolve()
    exists = target.is_dir()
    scratch = (target if exists else target.parent) / f".plenovol-{secrets.token_hex(6)}"

    def write(name: str) -> None:
        writers[name](scratch / name)
        advance()

    try:
        scratch.mkdir()
        with progress("Writing views", len(writers)) as advance:
            in_parallel(write, writers)
        (scratch / FILE_NAME).write_text(Record.of(field, files=list(writers)).text(), "utf-8")
        if exists:
            _exchange(target, old, scratch, [*writers, FILE_NAME])
        else:
            scratch.rename(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        _remove(scratch)


def replaceable(path: Path, names: Collection[str]) -> list[str]:
    """The files of an earlier light field in `path`. Refuses to overwrite any other."""
    if not path.is_dir():
        return []
    with reading(path / FILE_NAME):
        record = own_record(path)
    present = {entry.name: entry for entry in path.iterdir()}
    ours = [
        name for name in ([*record.files, FILE_NAME] if record else []) if name in present and present[name].is_file()
    ]
    # Some file systems ignore case.
    taken = {name.lower() for name in present.keys() - ours} & {
        name.lower() for name in (*names, DEPTH_NAME, FILE_NAME)
    }
    if taken:
        raise InputError(
            f"cannot write {path}: it holds {min(taken)}, which plenovol did not write; choose another folder"
        )
    return list(dict.fromkeys(ours))


def _exchange(folder: Path, old: Sequence[str], scratch: Path, new: Sequence[str]) -> None:
    """All old files leave before a new one comes, so two fields never mix. A failure undoes the moves."""
    retired = scratch.with_name(f"{scratch.name}-old")
    retired.mkdir()
    moves = [(folder / name, retired / name) for name in old] + [(scratch / name, folder / name) for name in new]
    started = []
    try:
        for source, destination in moves:
            started.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not source.exists():
                destination.rename(source)
        retired.rmdir()
        raise
    shutil.rmtree(retired)


def _remove(scratch: Path) -> None:
    """After an error, other threads may still be adding files. Under a new name they cannot."""
    if scratch.exists():
        shutil.rmtree(scratch.rename(scratch.with_name(f"{scratch.name}-gone")), ignore_errors=True)
