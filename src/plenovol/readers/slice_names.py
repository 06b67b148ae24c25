"""What the names in a folder of pictures say about slices, frames and channels."""

import logging
import math
import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from plenovol.errors import InputError

TIFF_ENDINGS = (".tif", ".tiff")
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".pgm")

_NUMBER = re.compile(r"([0-9]+)")
_LABELS = {"c": "C", "ch": "C", "channel": "C", "t": "T", "time": "T", "frame": "T"}
_MOST_MISSING = 0.25  # of a stack; beyond this, its numbers cannot be counting slices

_log = logging.getLogger(__name__)


def arrange(folder: Path) -> tuple[list[list[list[Path]]], list[int]]:
    """Paths [frame][channel][slice] in natural order, and each slice's place, with gaps for lost ones."""
    paths = _one_family(folder)
    decimals = [match for path in paths if (match := re.search(r"([0-9]+)\.([0-9]+)[^0-9]*$", path.stem))]
    if len({match[1] for match in decimals}) > 1 and len({len(match[2]) for match in decimals}) > 1:
        raise InputError(f"names such as {paths[0].name} may hold decimals: number the slices 1, 2, 3, ...")
    numbers = [[int(digits) for digits in _NUMBER.findall(path.stem)] for path in paths]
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
    if len(counts) > 1 and math.prod(counts) == len(depths):
        raise InputError(f"names such as {paths[0].name} number several stacks: give each its own folder")
    places = _places([depth[0] for depth in depths]) if len(counts) == 1 else list(range(len(depths)))
    return [[[stack[depth] for depth in depths] for stack in each] for each in frames], places


def _one_family(folder: Path) -> list[Path]:
    """The pictures whose names differ only in their numbers."""
    families = defaultdict(list)
    for path in sorted(folder.iterdir(), key=lambda path: path.name.lower()):
        if path.suffix.lower() in TIFF_ENDINGS + PICTURE_ENDINGS and path.name[0] != "." and path.is_file():
            families[_NUMBER.sub("#", path.name.lower())].append(path)
    pictures = [path for family in families.values() for path in family]
    stacks = [family for family in families.values() if len(family) > 1]
    if len(pictures) < 2:
        raise InputError("it holds neither DICOM nor a stack of pictures; for other formats give the file")
    if len(stacks) > 1:
        names = f"{stacks[0][0].name} and {stacks[1][0].name}"
        raise InputError(f"it holds several stacks, such as {names}: give each its own folder")
    if not stacks:
        if any(_NUMBER.search(path.stem) for path in pictures):
            raise InputError("the names of its pictures share no pattern: number them, as in slice001.png")
        return pictures
    if strays := len(pictures) - len(stacks[0]):
        _log.warning("left out %d pictures that are not named like %s", strays, stacks[0][0].name)
    return stacks[0]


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
