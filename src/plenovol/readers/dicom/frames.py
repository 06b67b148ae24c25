"""Split parallel slices into time points and echoes, so that none is interleaved with another."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby, pairwise

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.dicom.duplicates import without_copies
from plenovol.readers.dicom.grid import heights_of, normal_of
from plenovol.readers.dicom.images import COUNTING_LABELS, LABELS, SEPARATING_LABELS, Slice, grouped, parts_by_label
from plenovol.readers.dicom.passes import Heights, most_volumes, share_one_volume, split_passes


def split_frames(slices: list[Slice]) -> tuple[list[list[Slice]], int]:
    """Stacks in order of time or echo, each with one slice a position, rising along the normal.

    Also returns how many slices, other than copies, are in none of them.
    """
    heights = _merged_heights(slices)
    ordered = sorted(slices, key=lambda image: (heights[image], image.order))
    stacks = [without_copies(ordered, lambda image: (heights[image], image.order))]
    stated = {label for image in slices for label in image.labels}
    for label in filter(stated.__contains__, LABELS):
        stacks = [part for stack in stacks for part in _split_by_label(stack, label, heights)]
    stacks = [_without_renumbered_copies(stack, heights) for stack in stacks]
    volumes = [volume for stack in stacks for volume in split_passes(stack, heights)]
    frames = [frame for volume in volumes for frame in _split_by_order(volume, heights)]
    frames = [frame for frame in frames if len(frame) > 1] or frames
    return frames, sum(map(len, stacks)) - sum(map(len, frames))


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


def _counts(stack: list[Slice], heights: Heights) -> set[int]:
    """The numbers of images that its positions hold."""
    return set(Counter(heights[image] for image in stack).values())


def _split_by_label(stack: list[Slice], label: str, heights: Heights) -> list[list[Slice]]:
    parts = _with_unlabelled_in_holes(parts_by_label(stack, label), label, heights)
    if len(parts) > 1 and (label in SEPARATING_LABELS or _repeat_each_other(stack, parts, label, heights)):
        return parts
    return [stack]


def _repeat_each_other(stack: list[Slice], parts: list[list[Slice]], label: str, heights: Heights) -> bool:
    """Whether `parts` cover the same region. Many labels also change along one volume."""
    spans = [(heights[part[0]], heights[part[-1]]) for part in parts]
    bottom, top = max(spans, key=lambda span: span[1] - span[0])
    if top == bottom or any(min(high, top) - max(low, bottom) < (high - low) / 2 for low, high in spans):
        return False
    if share_one_volume(stack, parts, heights):
        return False
    if label in COUNTING_LABELS:
        return True
    if len(parts) > most_volumes(stack, heights):
        return False
    # A lone slice that fills a position of its own belongs to the volume around it.
    repeats = Counter(heights[image] for image in stack)
    if any(low == high and repeats[low] == 1 for low, high in spans):
        return False
    # Complete volumes are not broken up by a label that only jitters.
    return len(set(repeats.values())) > 1 or all(len(_counts(part, heights)) == 1 for part in parts)


def _with_unlabelled_in_holes(parts: list[list[Slice]], label: str, heights: Heights) -> list[list[Slice]]:
    """A slice that has lost its label joins the only part that lacks its position."""
    labelled = [part for part in parts if part[0].labels.get(label)]
    unlabelled = [image for part in parts if not part[0].labels.get(label) for image in part]
    if len(labelled) < 2 or not unlabelled:
        return parts
    by_height = [grouped(part, heights.__getitem__) for part in labelled]
    for image in unlabelled:
        lacking = [part for part in by_height if heights[image] not in part]
        if len(lacking) != 1:
            return parts
        lacking[0][heights[image]] = [image]
    return [[image for height in sorted(part) for image in part[height]] for part in by_height]


def _without_renumbered_copies(stack: list[Slice], heights: Heights) -> list[Slice]:
    """Where only some positions hold several images, the extra ones may be copies under new instance numbers."""
    if len(_counts(stack, heights)) == 1:
        return stack
    fewer = without_copies(stack, lambda image: (heights[image], image.order.acquired))
    return fewer if len(_counts(fewer, heights)) == 1 else stack  # or else they were blank slices of a time series


def _split_by_order(stack: list[Slice], heights: Heights) -> list[list[Slice]]:
    """With no label to go by, the n-th image taken at each position belongs to frame n."""
    levels = list(grouped(stack, heights.__getitem__).values())
    counts = [len(level) for level in levels]
    if min(counts) < max(counts):
        if counts.count(1) >= len(counts) / 2:  # slabs that overlap where they meet
            return [[level[0] for level in levels]]
        raise InputError(
            f"positions hold {min(counts)} to {max(counts)} images, and nothing tells their time points apart"
        )
    if len(levels) > 1 and any(one.order == other.order for level in levels for one, other in pairwise(level)):
        levels = _sorted_by_name(levels)
    return [list(frame) for frame in zip(*levels, strict=True)]


def _sorted_by_name(levels: list[list[Slice]]) -> list[list[Slice]]:
    """The last resort is the order of file names or UIDs, if it runs volume by volume or position by position."""
    names: list[Callable[[Slice], str]] = [
        lambda image: f"{image.file.source.folder}/{image.file.source.name}",
        lambda image: image.file.instance_uid,
    ]
    for name in names:
        keys = {image: _in_natural_order(name(image)) for level in levels for image in level}
        ordered = [sorted(level, key=keys.__getitem__) for level in levels]
        places = {image: (frame, height) for height, level in enumerate(ordered) for frame, image in enumerate(level)}
        sequence = [places[image] for image in sorted(keys, key=keys.__getitem__)]
        if len(set(keys.values())) > 1 and any(_is_unbroken([place[axis] for place in sequence]) for axis in (0, 1)):
            return ordered
    raise InputError(f"each position holds {len(levels[0])} images, and nothing tells their time points apart")


def _in_natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(64), name)


def _is_unbroken(values: list[int]) -> bool:
    """Whether equal values all stand together."""
    return len(list(groupby(values))) == len(set(values))
