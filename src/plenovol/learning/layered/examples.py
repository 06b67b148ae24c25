"""Training examples: a patch of the network's inputs, and what some outer views truly show there."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from plenovol.core.settings import Heuristic, Warp
from plenovol.kernels.cpu.quadrature import MEAN_SHIFT, SHIFT_CHANNELS
from plenovol.kernels.moments import MEAN_DEPTH, MOMENTS
from plenovol.learning.datasets.store import Item, Patch
from plenovol.learning.layered.moments import moments_path
from plenovol.learning.layered.views import MARGIN
from plenovol.learning.task import Batch
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.learned import ReferenceView
from plenovol.rendering.methods.warp import warp_by_disparity

_VIEWS = 3
_DEPTHS: tuple[Heuristic, ...] = ("MeanDepth", "MeanDepth", "TwoDepthFar", "TwoDepthClose")
_TRIES = 3  # patches, of which the one that shows the most is taken
_WHOLE = slice(None), slice(None)


def draw_example(random: Generator, item: Item, side: int, one_depth: bool, augment: bool) -> Batch:
    """One example: the network's inputs, and what it should make of them.

    Args:
        random: Makes every choice.
        item: The light field to cut it from.
        side: Of the square patch, in pixels.
        one_depth: Give the network a picture and one depth, even if the item has depth moments.
        augment: Vary the colours and the orientation.

    Returns:
        The inputs "guess" and "known"; three outer views' "directions" [view, 2]; and their "truth" and what lies
            "behind" the layers, both [view, rgb, y, x].
    """
    rig, patch = item.rig, _choose_patch(random, item, side)
    row, column = (views // 2 for views in rig.shape)
    ring = int(random.integers((max(row, column) + 1) // 2, max(row, column) + 1))
    steps = [
        (across, down)
        for across, down in product((-1, 0, 1), repeat=2)
        if (across or down) and 0 <= row + ring * down < rig.shape[0] and 0 <= column + ring * across < rig.shape[1]
    ]
    directions = np.array(steps)[random.permutation(max(len(steps), _VIEWS))[:_VIEWS] % len(steps)]
    views = patch.views[[row, *(row + ring * directions[:, 1])], [column, *(column + ring * directions[:, 0])]]

    order = random.permutation(3) if augment else np.arange(3)
    views = views[..., order]
    if one_depth or not moments_path(item).exists():
        if augment:  # imitate other renderers' backgrounds and contrast
            black, white = random.permutation([random.choice([0, 0, 60]), 255]) if random.random() < 0.4 else (0, 255)
            views = np.rint(black + (white - black) / 255 * views).astype(np.uint8)
        reference = ReferenceView.of_depth(
            views[0], patch.depth(_DEPTHS[random.integers(len(_DEPTHS))]), rig.camera.distance
        )
    else:
        moments = np.array(np.load(moments_path(item), "r")[:, *patch.window])
        moments[:3], moments[MOMENTS : MOMENTS + 3] = moments[order], moments[MOMENTS + order]
        reference = ReferenceView(views[0], moments, np.take(item.record.background, order))
    if augment:
        reference, views, directions = _flipped(random, reference, views, directions)

    inputs = reference.network_inputs(_WHOLE, ring * rig.baseline * rig.camera.focal_length[0], rig.convergence)
    # Refocus on the patch, so that its shifts fit in the margin.
    shifts = inputs["guess"][MEAN_SHIFT][np.isfinite(reference.moments[MEAN_DEPTH])]
    focus = int(np.clip(np.rint((shifts.min() + shifts.max()) / 2), -MARGIN, MARGIN)) if shifts.size else 0
    inputs["guess"][list(SHIFT_CHANNELS)] -= focus
    inner = side - 2 * MARGIN
    truth = np.array(
        [
            view[y : y + inner, x : x + inner]
            for view, (x, y) in zip(views[1:], MARGIN - focus * directions, strict=True)
        ]
    )
    behind = _behind(reference, inputs["guess"][MEAN_SHIFT], directions)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    pictures = {"truth": truth, "behind": behind}
    return (
        inputs
        | {"directions": directions}
        | {name: each.transpose(0, 3, 1, 2).astype(np.float32) / 255 for name, each in pictures.items()}
    )


def _choose_patch(random: Generator, item: Item, side: int) -> Patch:
    opacity = item.patch().opacity
    corners = random.integers(np.subtract(opacity.shape, side - 1), size=(_TRIES, 2)).tolist()
    top, left = max(corners, key=lambda at: np.count_nonzero(opacity[at[0] : at[0] + side, at[1] : at[1] + side]))
    return item.patch(left, top, side, side)


def _flipped(
    random: Generator, reference: ReferenceView, views: np.ndarray, directions: np.ndarray
) -> tuple[ReferenceView, np.ndarray, np.ndarray]:
    """Apply one of the square's eight symmetries, at random."""
    across, down = random.choice([-1, 1], 2)
    moments, views, directions = (
        reference.moments[:, ::down, ::across],
        views[:, ::down, ::across],
        directions * (across, down),
    )
    if random.random() < 0.5:
        moments, views, directions = moments.swapaxes(1, 2), views.swapaxes(1, 2), directions[:, ::-1]
    return replace(reference, image=np.ascontiguousarray(views[0]), moments=moments), views, directions


def _behind(reference: ReferenceView, shifts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """What `methods.learned` draws its layers over."""
    views = np.empty((len(directions), 1, 1, *reference.image.shape), np.uint8)
    for view, (across, down) in zip(views, directions, strict=True):
        if reference.background is None:
            warp_by_disparity(CpuBackend(1), reference.image, shifts, [across], [down], Warp(), view)
        else:
            view[:] = np.rint(np.multiply(reference.background, 255))
    return views[:, 0, 0]
