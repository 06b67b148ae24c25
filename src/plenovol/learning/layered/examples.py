"""Training examples: a patch of the network's inputs, and what some outer views truly show there."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from plenovol.core.settings import Heuristic, Warp
from plenovol.kernels.cpu.quadrature import MEAN_SHIFT, SHIFT_CHANNELS
from plenovol.kernels.moments import MEAN_DEPTH, MOMENTS
from plenovol.learning.datasets.store import Item, Patch
from plenovol.learning.layered.moments import survey_path
from plenovol.learning.layered.views import MARGIN
from plenovol.learning.task import Batch
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.learned import Sight
from plenovol.rendering.methods.warp import warp_by_disparity

_VIEWS = 3
_DEPTHS: tuple[Heuristic, ...] = ("MeanDepth", "MeanDepth", "TwoDepthFar", "TwoDepthClose")
_TRIES = 3  # patches, of which the fullest is taken
_WHOLE = slice(None), slice(None)


def draw_example(random: Generator, item: Item, side: int, one_depth: bool, augment: bool) -> Batch:
    """Besides the inputs: the views' "directions" [view, 2], their "truth" and what is "behind" [view, rgb, y, x]."""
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
    if one_depth or not survey_path(item).exists():
        if augment:  # any other renderer's background and contrast
            black, white = random.permutation([random.choice([0, 0, 60]), 255]) if random.random() < 0.4 else (0, 255)
            views = np.rint(black + (white - black) / 255 * views).astype(np.uint8)
        sight = Sight.of_depth(views[0], patch.depth(_DEPTHS[random.integers(len(_DEPTHS))]), rig.camera.distance)
    else:
        survey = np.array(np.load(survey_path(item), "r")[:, *patch.window])
        survey[:3], survey[MOMENTS : MOMENTS + 3] = survey[order], survey[MOMENTS + order]
        sight = Sight(views[0], survey, np.take(item.record.background, order))
    if augment:
        sight, views, directions = _turned(random, sight, views, directions)

    inputs = sight.guess(_WHOLE, ring * rig.baseline * rig.camera.focal_length[0], rig.convergence)
    # Refocus on the patch, so that its shifts fit in the margin.
    shifts = inputs["guess"][MEAN_SHIFT][np.isfinite(sight.survey[MEAN_DEPTH])]
    focus = int(np.clip(np.rint((shifts.min() + shifts.max()) / 2), -MARGIN, MARGIN)) if shifts.size else 0
    inputs["guess"][list(SHIFT_CHANNELS)] -= focus
    inner = side - 2 * MARGIN
    truth = np.array(
        [
            view[y : y + inner, x : x + inner]
            for view, (x, y) in zip(views[1:], MARGIN - focus * directions, strict=True)
        ]
    )
    behind = _behind(sight, inputs["guess"][MEAN_SHIFT], directions)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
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


def _turned(
    random: Generator, sight: Sight, views: np.ndarray, directions: np.ndarray
) -> tuple[Sight, np.ndarray, np.ndarray]:
    """One of the square's eight symmetries."""
    across, down = random.choice([-1, 1], 2)
    survey, views, directions = (
        sight.survey[:, ::down, ::across],
        views[:, ::down, ::across],
        directions * (across, down),
    )
    if random.random() < 0.5:
        survey, views, directions = survey.swapaxes(1, 2), views.swapaxes(1, 2), directions[:, ::-1]
    return replace(sight, image=np.ascontiguousarray(views[0]), survey=survey), views, directions


def _behind(sight: Sight, shifts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """What `methods.learned` draws its layers over."""
    views = np.empty((len(directions), 1, 1, *sight.image.shape), np.uint8)
    for view, (across, down) in zip(views, directions, strict=True):
        if sight.background is None:
            warp_by_disparity(CpuBackend(1), sight.image, shifts, [across], [down], Warp(), view)
        else:
            view[:] = np.rint(np.multiply(sight.background, 255))
    return views[:, 0, 0]
