"""A folder with one picture per view."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.lightfield import LightField, empty_views
from plenovol.progress import progress
from plenovol.readers.fields import record
from plenovol.readers.fields.failure import reading
from plenovol.readers.fields.maps import read_map
from plenovol.readers.fields.pictures import ENDINGS, read_picture
from plenovol.resources import in_parallel

DEPTH_NAME = "depth.pfm"

_NUMBER = re.compile(r"(?:(?<=[_ ])-|^-)?[0-9]+")


def own_record(folder: Path) -> record.Record | None:
    if not (path := folder / record.FILE_NAME).is_file():
        return None
    with path.open("rb") as file:
        return record.Record.parse(file.read(record.MOST_BYTES))


def read_own(folder: Path, described: record.Record) -> LightField:
    if any(Path(name).name != name for name in described.files):
        raise InputError(f"{record.FILE_NAME} names files outside the folder")
    paths = [folder / name for name in described.files[: math.prod(described.grid)]]
    depth = None
    if DEPTH_NAME in described.files:
        with reading(DEPTH_NAME):
            depth = read_map(folder / DEPTH_NAME)
    return described.field(read_views(paths, described.grid), depth)


def read_foreign(folder: Path, grid: tuple[int, int] | None) -> LightField:
    """Names hold a row and a column, or one running number."""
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
    return LightField(read_views([places[place] for place in sorted(places)], grid))


def read_views(paths: Sequence[Path], grid: tuple[int, int]) -> NDArray[np.uint8]:
    """`paths` run along each row in turn."""
    if len(paths) != math.prod(grid):
        raise InputError(f"it has {len(paths)} views, not {grid[0]}x{grid[1]}")
    with reading(paths[0].name):
        height, width, _ = read_picture(paths[0]).shape
    views = empty_views(*grid, width, height)

    def fill(index: int) -> None:
        with reading(paths[index].name):
            pixels = read_picture(paths[index])
        if pixels.shape != views.shape[2:]:
            raise InputError(f"{paths[index].name} differs from {paths[0].name} in size")
        views[divmod(index, grid[1])] = pixels
        advance()

    with progress("Reading views", len(paths)) as advance:
        in_parallel(fill, range(len(paths)))
    return views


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
