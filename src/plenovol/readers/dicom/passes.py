"""Find the passes of the scanner in a stack whose slices overlap, and join them at seams or keep them apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from plenovol.readers.dicom.grid import is_even
from plenovol.readers.dicom.images import ACQUISITION_LABELS, LABELS, Slice, grouped, parts_by_label

Heights = dict[Slice, float]

_MOST_OFFSET_PASSES = 4
_WIDEST_HOLE = 3.5  # in steps: a pass may have lost two slices in a row


@dataclass(frozen=True, eq=False)
class _Pass:
    slices: list[Slice]
    levels: NDArray[np.float64]  # the distinct heights, rising

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.levels)))

    def overlap(self, other: "_Pass") -> float:
        """In mm; negative for a gap."""
        return float(min(self.levels[-1], other.levels[-1]) - max(self.levels[0], other.levels[0]))

    def repeats(self, other: "_Pass") -> bool:
        """Whether at least half of the shorter one lies within the other."""
        return self.overlap(other) >= min(each.levels[-1] - each.levels[0] for each in (self, other)) / 2

    def has_no_room_for(self, height: float) -> bool:
        inside = self.levels[0] <= height <= self.levels[-1]
        return bool(inside and np.abs(self.levels - height).min() < 0.75 * self.step)


def most_volumes(stack: list[Slice], heights: Heights) -> int:
    """How many volumes `stack` can plausibly hold. A label with more values changes along a volume instead."""
    levels, repeats = np.unique([heights[image] for image in stack], return_counts=True)
    # MR takes the odd and even slices of one volume in separate passes.
    interleaved = stack[0].modality == "MR" and is_even(levels)
    return max(int(repeats.max()), 1 if interleaved else _MOST_OFFSET_PASSES)


def share_one_volume(stack: list[Slice], parts: list[list[Slice]], heights: Heights) -> bool:
    """Whether `parts` only fill each other's holes. In offset passes, no slice is next to one of its own pass."""
    levels = np.unique([heights[image] for image in stack])
    if len(levels) < len(stack) or not is_even(levels):
        return False
    step = np.diff(levels).min()
    return any((np.diff(sorted(heights[image] for image in part)) < 1.5 * step).any() for part in parts)


def split_passes(stack: list[Slice], heights: Heights) -> list[list[Slice]]:
    """Volumes in which no two passes overlap. `stack`, and each volume, is in order of height.

    Passes that overlap by less than half are cut and joined in the middle of the overlap. Others are kept apart.
    """
    levels, repeats = np.unique([heights[image] for image in stack], return_counts=True)
    if len(levels) < 3 or (repeats.min() == repeats.max() > 1 and is_even(levels)):
        return [stack]
    if len(levels) == len(stack) and _is_one_sweep(stack) and is_even(levels):
        return [stack]
    for parts, may_be_lone in _possible_passes(stack, heights):
        if len(parts) > 1 and (volumes := _arranged(stack, parts, may_be_lone, heights)):
            # Each volume is smaller than the stack, and other evidence may yet part it.
            return [part for volume in volumes for part in split_passes(volume, heights)]
    return [stack]


def _is_one_sweep(stack: list[Slice]) -> bool:
    """Whether these are the frames of one file, in its order or the reverse, with nothing to tell them apart."""
    first = stack[0]
    traits = first.file, first.labels, first.order.acquired
    alike = all((image.file, image.labels, image.order.acquired) == traits for image in stack)
    return alike and np.ptp(np.diff([image.order.frame for image in stack])) == 0


def _possible_passes(stack: list[Slice], heights: Heights) -> Iterator[tuple[list[list[Slice]], bool]]:
    """Ways to divide `stack`, the most trustworthy first, and whether a part of one position is plausible."""
    stated = {label for image in stack for label in image.labels}
    for label in dict.fromkeys(ACQUISITION_LABELS + LABELS):
        if label in stated:
            yield parts_by_label(stack, label), label in ACQUISITION_LABELS
    in_order = sorted(stack, key=lambda image: image.order)
    if not any(image.file.concatenated for image in stack):
        yield list(grouped(in_order, lambda image: image.file).values()), False
    yield _runs(in_order, heights), False
    yield list(grouped(in_order, lambda image: image.order.acquired).values()), False
    yield list(grouped(in_order, lambda image: image.file.source.folder).values()), False


def _runs(in_order: list[Slice], heights: Heights) -> list[list[Slice]]:
    """Stretches in which slices, in the order of their acquisition, advance in even steps."""
    if any(one.order == other.order for one, other in pairwise(in_order)):
        return []
    runs: list[list[Slice]] = []
    for image in in_order:
        run = runs[-1] if runs else []
        if len(run) > 1:
            step = heights[run[1]] - heights[run[0]]
            steps = (heights[image] - heights[run[-1]]) / step if step else 0
            continues = 0.5 < steps < _WIDEST_HOLE and abs(steps - round(steps)) < 0.2
        else:
            continues = bool(run)
        if continues:
            run.append(image)
        else:
            runs.append([image])
    return runs if min(map(len, runs)) >= 3 else []


def _arranged(
    stack: list[Slice], parts: list[list[Slice]], may_be_lone: bool, heights: Heights
) -> list[list[Slice]] | None:
    """The volumes that `parts`, earliest first, make. None if they are not passes, or do not overlap."""
    if len(parts) == len(stack) or share_one_volume(stack, parts, heights):
        return None
    levels = np.unique([heights[image] for image in stack])
    is_regular = is_even(levels)
    found = [_Pass(part, np.unique([heights[image] for image in part])) for part in parts]
    passes = [each for each in found if len(each.levels) > 1]
    lone = [each for each in found if len(each.levels) == 1]
    if lone and not (may_be_lone and 3 * len({each.levels[0] for each in lone}) <= sum(len(p.levels) for p in passes)):
        return None
    if any(np.diff(each.levels).max() > _WIDEST_HOLE * each.step for each in passes):
        return None

    chains: list[list[_Pass]] = []
    limit = most_volumes(stack, heights) if is_regular or min(len(each.levels) for each in passes) < 3 else len(passes)
    for each in passes:
        if chain := next((chain for chain in chains if not any(map(each.repeats, chain))), None):
            chain.append(each)
        elif len(chains) == limit:
            return None
        else:
            chains.append([each])
    kept = [_joined(chain, heights) for chain in chains]
    # A lone slice fills a hole or extends the volume. Any other, such as one that tracked a bolus, is left out.
    all_have_a_place = is_regular and len(stack) == len(levels)
    for each in lone:
        if all_have_a_place or not any(other.has_no_room_for(each.levels[0]) for other in chains[0]):
            kept[0].update(each.slices)
    if len(kept[0]) == len(stack):
        return None
    return [[image for image in stack if image in members] for members in kept]


def _joined(chain: list[_Pass], heights: Heights) -> set[Slice]:
    """The slices of passes, less those beyond a seam in the middle of each overlap."""
    chain = sorted(chain, key=lambda each: each.levels[0])
    kept: set[Slice] = set()
    bottom = -np.inf
    for lower, upper in zip(chain, [*chain[1:], None], strict=True):
        top, next_bottom = np.inf, -np.inf
        if upper and (overlap := lower.overlap(upper)) >= 0:
            top = lower.levels[lower.levels <= upper.levels[0] + overlap / 2][-1]
            # The closest pair of slices sets the spacing of the whole volume.
            next_bottom = top + 0.49 * min(lower.step, upper.step)
        kept.update(image for image in lower.slices if bottom <= heights[image] <= top)
        bottom = next_bottom
    return kept
