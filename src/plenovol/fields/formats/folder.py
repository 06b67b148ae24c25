"""A folder with one picture per view. Writing it again replaces our own files there, and no others."""

import math
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField, empty_views
from plenovol.errors import InputError
from plenovol.fields.formats import record
from plenovol.fields.formats.maps import read_map, write_numbers
from plenovol.fields.formats.record import FILE_NAME, Record
from plenovol.fields.media.alpha import straight
from plenovol.fields.media.decode import ENDINGS, alpha_of, as_rgb, open_picture, read_picture, stored_pixels
from plenovol.fields.media.png import write_png
from plenovol.fields.output import Output
from plenovol.support.progress import progress
from plenovol.support.reading import reading
from plenovol.support.resources import in_parallel

DEPTH_NAME = "depth.pfm"
VIEW_DEPTHS_NAME = "view_depths.npy"

_NUMBER = re.compile(r"(?:(?<=[_ ])-|^-)?[0-9]+")
Writers = Mapping[str, Callable[[Path], object]]


def own_record(folder: Path) -> record.Record | None:
    """The description that we left in `folder`, or None if there is none."""
    if not (path := folder / record.FILE_NAME).is_file():
        return None
    with path.open("rb") as file:
        return record.Record.parse(file.read(record.MOST_BYTES))


def read_own(folder: Path, described: record.Record) -> LightField:
    """The light field in `folder`, whose record is `described`."""
    if any(Path(name).name != name for name in described.files):
        raise InputError(f"{record.FILE_NAME} names files outside the folder")
    paths = [folder / name for name in described.files[: math.prod(described.grid)]]
    depth = view_depths = None
    if DEPTH_NAME in described.files:
        with reading(DEPTH_NAME):
            depth = read_map(folder / DEPTH_NAME)
    if VIEW_DEPTHS_NAME in described.files:
        with reading(VIEW_DEPTHS_NAME):
            view_depths = np.array(np.lib.format.open_memmap(folder / VIEW_DEPTHS_NAME, "r"), np.float32)
    views, alpha = read_views(paths, described.grid, with_alpha=bool(described.transparent))
    return described.field(views, depth, alpha=alpha, view_depths=view_depths)


def read_foreign(folder: Path, grid: tuple[int, int] | None) -> LightField:
    """The views in another tool's `folder`, whose names hold a row and a column or one running number.

    `grid` gives the rows and columns where the names do not.
    """
    paths = _numbered_pictures(folder)
    numbers = [[int(digits) for digits in _NUMBER.findall(path.stem)] for path in paths]
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    axes = varying[:1] if varying and len(set(varying[0])) == len(paths) else varying[:2]
    counts = [len(set(axis)) for axis in axes]
    if not axes or len(places := dict(zip(zip(*axes, strict=True), paths, strict=True))) < len(paths):
        raise InputError(f"names such as {paths[0].name} do not give each view a place of its own")
    if math.prod(counts) != len(paths) or any(len(set(np.diff(np.unique(axis)))) > 1 for axis in axes):
        raise InputError(f"views are missing: the {len(paths)} named like {paths[0].name} leave gaps in their numbers")
    if grid is None and len(axes) == 2:
        grid = counts[0], counts[1]
    elif grid is None:
        if (side := math.isqrt(len(paths))) ** 2 != len(paths):
            raise InputError(f"its {len(paths)} views are not a square: pass --input-grid ROWSxCOLUMNS")
        grid = side, side
    return LightField(read_views([places[place] for place in sorted(places)], grid)[0])


def read_views(
    paths: Sequence[Path], grid: tuple[int, int], *, with_alpha: bool = False
) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """The pictures at `paths`, which run along each row of `grid` in turn, as [row, column, y, x, rgb].

    Their alpha comes second, if `with_alpha`.
    """
    if len(paths) != math.prod(grid):
        raise InputError(f"it has {len(paths)} views, not {grid[0]}x{grid[1]}")
    with reading(paths[0].name):
        height, width, _ = read_picture(paths[0]).shape
    views = empty_views(*grid, width, height)
    alpha = np.empty(views.shape[:4], np.uint8) if with_alpha else None

    def fill(index: int) -> None:
        with reading(paths[index].name), open_picture(paths[index]) as picture:
            stored = stored_pixels(picture)
            pixels = as_rgb(stored)
        if pixels.shape != views.shape[2:]:
            raise InputError(f"{paths[index].name} differs from {paths[0].name} in size")
        views[divmod(index, grid[1])] = pixels
        if alpha is not None:
            alpha[divmod(index, grid[1])] = alpha_of(stored)
        advance()

    with progress("Reading views", len(paths)) as advance:
        in_parallel(fill, range(len(paths)))
    return views, alpha


def _numbered_pictures(folder: Path) -> list[Path]:
    """The largest set of pictures whose names differ only in their numbers."""
    families: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in ENDINGS and path.name[0] != "." and _NUMBER.search(path.stem):
            families[_NUMBER.sub("#", path.name.lower())].append(path)
    largest, second, *_ = sorted([*families.values(), [], []], key=len, reverse=True)
    if len(largest) < 2:
        raise InputError("it holds no numbered views, such as 00_00.png, 00_01.png, ...")
    if len(second) == len(largest):
        raise InputError(f"{largest[0].name} and {second[0].name} start two sets of views: give each its own folder")
    return largest


def view_names(rows: int, columns: int) -> list[str]:
    """Our file names for `rows` by `columns` views, row by row."""
    digits = max(len(str(max(rows, columns) - 1)), 2)
    return [f"{row:0{digits}}_{column:0{digits}}.png" for row, column in np.ndindex(rows, columns)]


def write_views(field: LightField, path: Path) -> None:
    """Write `field` as the folder `path`."""
    write_folder(field, path, view_names(*field.views.shape[:2]), {})


def check_views(output: Output) -> None:
    """Refuse an `output` that would overwrite someone else's files."""
    replaceable(output.path, view_names(*output.contents.shape[:2]))


def write_folder(field: LightField, path: Path, names: Sequence[str], extras: Writers) -> None:
    """Write the views of `field` into `path` under `names`, row by row, with its depth and record.

    `extras` maps further file names to the functions that write them.
    """

    def write_view(view: tuple[int, ...], file: Path) -> None:
        write_png(straight(field.views[view], None if field.alpha is None else field.alpha[view]), file, threads=1)

    views = zip(names, np.ndindex(field.views.shape[:2]), strict=True)
    writers = {name: partial(write_view, view) for name, view in views} | dict(extras)
    if field.depth is not None:
        writers[DEPTH_NAME] = partial(write_numbers, field.depth)
    if field.view_depths is not None:
        writers[VIEW_DEPTHS_NAME] = partial(write_numbers, field.view_depths)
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
    """The files of an earlier light field in `path`. Refuses if any of `names` is someone else's file."""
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
    """Renames it first: after an error, other threads may still be adding files under the old name."""
    if scratch.exists():
        shutil.rmtree(scratch.rename(scratch.with_name(f"{scratch.name}-gone")), ignore_errors=True)
