"""What the names in a folder of pictures say about slices, frames and channels."""

import logging
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from plenovol.errors import InputError
from plenovol.readers.unread import refuse_by_name

TIFF_ENDINGS = (".tif", ".tiff")
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".pgm")

_NUMBER = re.compile(r"([0-9]+)")
_LABELS = {"c": "C", "ch": "C", "channel": "C", "t": "T", "time": "T", "frame": "T"}
_MOST_MISSING = 0.25  # of a stack; beyond this, its numbers cannot be counting slices

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Arrangement:
    """Pictures along `axes` (as in a `Layout`), the first varying fastest. A lost slice is None."""

    axes: str
    shape: tuple[int, ...]
    paths: list[Path | None]


def families_in(folder: Path) -> list[list[Path]]:
    """The folder's pictures, in groups whose names differ only in their numbers, each in natural order."""
    families = defaultdict(list)
    files = [path for path in folder.iterdir() if path.name[0] != "." and path.is_file()]
    for path in sorted(files, key=lambda path: (_numbers(path), path.name.lower())):
        if path.suffix.lower() in TIFF_ENDINGS + PICTURE_ENDINGS:
            families[_NUMBER.sub("#", path.name.lower())].append(path)
    pictures = [path for family in families.values() for path in family]
    if len(pictures) < 2:
        for path in files:
            refuse_by_name(path)
        raise InputError("it holds neither DICOM nor a stack of pictures; for other formats give the file")
    if len(families) < len(pictures):
        return list(families.values())
    if any(map(_numbers, pictures)):
        raise InputError("the names of its pictures share no pattern: number them, as in slice001.png")
    return [pictures]


def arrange(paths: list[Path]) -> Arrangement:
    """One family of pictures as slices, channels and frames."""
    decimals = [match for path in paths if (match := re.search(r"([0-9]+)\.([0-9]+)[^0-9]*$", path.stem))]
    if len({match[1] for match in decimals}) > 1 and len({len(match[2]) for match in decimals}) > 1:
        raise InputError(f"names such as {paths[0].name} may hold decimals: number the slices 1, 2, 3, ...")
    numbers = list(map(_numbers, paths))
    columns = list(zip(*numbers, strict=False))
    varying = [at for at, column in enumerate(columns) if len(set(column)) > 1]
    words = [re.sub(r".*[^a-z]", "", text.lower().rstrip("_-= ")) for text in _NUMBER.split(paths[0].stem)[::2]]
    axes = {at: _LABELS.get(words[at], "Z") if len(varying) > 1 else "Z" for at in varying}

    stacks: dict[tuple[int, ...], dict[tuple[int, ...], dict[tuple[int, ...], Path]]] = {}
    for order, (path, row) in enumerate(zip(paths, numbers, strict=True)):
        frame, channel, depth = (tuple(row[at] for at in varying if axes[at] == axis) for axis in "TCZ")
        stack = stacks.setdefault(frame, {}).setdefault(channel, {})
        if (other := stack.setdefault(depth if varying else (order,), path)) != path:
            raise InputError(f"{other.name} and {path.name} have the same number")
    frames = [[channels[key] for key in sorted(channels)] for _, channels in sorted(stacks.items())]
    depths = sorted(frames[0][0])
    if any(len(each) != len(frames[0]) or any(sorted(stack) != depths for stack in each) for each in frames):
        raise InputError("its frames or channels do not all have the same slices")
    counts = [len(set(column)) for column in zip(*depths, strict=True)]
    if len(counts) > 1 and math.prod(counts) == len(depths):  # a full grid of numbers, such as well2_014.png
        places, depth_axes, depth_shape = list(range(len(depths))), "Q" * len(counts), counts[::-1]
    else:
        places = _places([depth[0] for depth in depths]) if len(counts) == 1 else list(range(len(depths)))
        depth_axes, depth_shape = "Z", [places[-1] + 1]
    depth_at = dict(zip(places, depths, strict=True))
    ordered = [stack.get(depth_at.get(at, (-1,))) for each in frames for stack in each for at in range(places[-1] + 1)]
    return Arrangement(depth_axes + "CT", (*depth_shape, len(frames[0]), len(frames)), ordered)


def _numbers(path: Path) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(path.stem)]


def _places(numbers: list[int]) -> list[int]:
    steps = Counter(after - before for before, after in pairwise(numbers))
    if len(steps) > 1:
        step = min(steps)
        places = [(number - numbers[0]) // step for number in numbers]
        missing = places[-1] + 1 - len(places)
        if math.gcd(*steps) == step and missing <= _MOST_MISSING * (places[-1] + 1):
            _log.warning("%d slices are missing from the numbering: filled from their neighbours", missing)
            return places
        _log.warning("the slices are numbered unevenly: assumed that they are evenly spaced")
    return list(range(len(numbers)))
