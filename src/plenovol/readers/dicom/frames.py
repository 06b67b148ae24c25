"""Split parallel slices into time points and echoes, so that none is interleaved with another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.dicom.grid import heights_of, lattice_places, normal_of
from plenovol.readers.dicom.images import DECISIVE_LABELS, LABELS, Slice

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Heights = dict[Slice, float]

_MOST_OFFSET_PASSES = 4


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def split_frames(slices: list[Slice]) -> list[list[Slice]]:
    """Stacks in order of time or echo, each with one slice a position, rising along the normal."""
    heights = _merged_heights(slices)
    ordered = sorted(slices, key=lambda image: (heights[image], image.order, image.index))
    copies = grouped(ordered, lambda image: (heights[image], image.file.instance_uid, _identity(image)))
    stacks = [[same[0] for same in copies.values()]]
    for label in range(len(LABELS)):
        stacks = [part for stack in stacks for part in _split_by_label(stack, label, heights)]
    frames = [frame for stack in stacks for frame in _split_by_order(stack, heights)]
    return [frame for frame in frames if len(frame) > 1] or frames


def _identity(image: Slice) -> Hashable:
    return image.index, image.labels, image.order


def _merged_heights(slices: list[Slice]) -> Heights:
    """Distances along the normal, made equal where they differ only by rounding."""
    heights = heights_of(slices, normal_of(slices[0])).tolist()
    tolerance = min(slices[0].pixel_spacing or (1,)) / 25
    merged, level = {}, -np.inf
    for index in np.argsort(heights).tolist():
        if heights[index] - level > min(tolerance, 0.02):
            level = heights[index]
        merged[slices[index]] = level
    return merged


def _split_by_label(stack: list[Slice], label: int, heights: Heights) -> list[list[Slice]]:
    """Split where the label's values cover the same region. Many labels also change along one volume."""
    parts = grouped(stack, lambda image: image.labels[label])
    if len(parts) == 1:
        return [stack]
    spans = [(heights[part[0]], heights[part[-1]]) for part in parts.values()]
    bottom, top = max(spans, key=lambda span: span[1] - span[0])
    if top == bottom or any(min(high, top) - max(low, bottom) < (high - low) / 2 for low, high in spans):
        return [stack]
    if label >= DECISIVE_LABELS:
        levels, repeats = np.unique([heights[image] for image in stack], return_counts=True)
        # MR takes the odd and even slices of one volume in separate passes.
        interleaved = stack[0].modality == "MR" and lattice_places(levels) is not None
        if len(parts) > max(repeats.max(), 1 if interleaved else _MOST_OFFSET_PASSES):
            return [stack]
        # A lone slice that fills a position of its own belongs to the volume around it.
        if any(low == high and repeats[np.searchsorted(levels, low)] == 1 for low, high in spans):
            return [stack]
    return sorted(parts.values(), key=lambda part: _label_order(part, label))


def _label_order(part: list[Slice], label: int) -> tuple[Any, ...]:
    """Numbers by value; words, such as magnitude and phase, as the scanner numbered their images."""
    numbers = [value for value in part[0].labels[label] if isinstance(value, int | float)]
    if "EchoTime" in LABELS[label] and numbers == [0]:  # a map computed from the echoes
        numbers = [np.inf]
    return numbers, min((image.order[-1], image.index) for image in part)


def _split_by_order(stack: list[Slice], heights: Heights) -> list[list[Slice]]:
    """With no label to go by, the n-th image taken at each position belongs to frame n."""
    levels = list(grouped(stack, heights.__getitem__).values())
    if len({len(level) for level in levels}) > 1:  # perhaps some files were sent twice, under new UIDs
        levels = [[same[0] for same in grouped(level, _identity).values()] for level in levels]
    counts = [len(level) for level in levels]
    if min(counts) == max(counts):
        return [list(frame) for frame in zip(*levels, strict=True)]
    if counts.count(1) >= len(counts) / 2:  # slabs that overlap where they meet
        return [[level[0] for level in levels]]
    raise InputError(f"positions hold {min(counts)} to {max(counts)} images, and nothing tells their time points apart")
