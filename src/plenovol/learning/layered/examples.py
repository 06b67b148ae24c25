"""Training examples: a patch of the network's inputs, and what some other views truly show there."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from plenovol.core.settings import Heuristic, Warp
from plenovol.kernels.cpu.quadrature import MEAN_SHIFT
from plenovol.kernels.moments import MEAN_DEPTH, MOMENTS
from plenovol.learning.datasets.store import Item, Patch
from plenovol.learning.layered.moments import moments_path
from plenovol.learning.task import Batch
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.learned import ReferenceView
from plenovol.rendering.methods.warp import warp_by_disparity

VIEWS = 3  # in an example

_DEPTHS: tuple[Heuristic, ...] = ("MeanDepth", "MeanDepth", "TwoDepthFar", "TwoDepthClose")
_TRIES = 3  # patches, of which the one that shows the most is taken
_FILTER_REACH = 3  # pixels
_WHOLE = slice(None), slice(None)


@dataclass(frozen=True)
class Crop:
    """The same square of some views of a light field.

    Attributes:
        views: [view, y, x, rgb]: the camera's own, and then `VIEWS` others.
        offsets: [view, 2]: where those others stand, across and down, in the unit of `shift_scale`.
        reach: The largest offset of their rig, which spaces the slabs.
        rays: The camera's depth moments [channel, y, x], or one depth [y, x].
        background: The colour behind the volume.
        shift_scale: As for `ReferenceView.network_inputs`, as is `convergence`.
    """

    views: NDArray[np.uint8]
    offsets: NDArray[Any]
    reach: float
    rays: NDArray[np.float32]
    background: ArrayLike
    shift_scale: float
    convergence: float


def crop_item(random: Generator, item: Item, side: int, one_depth: bool) -> Crop:
    """A patch of `item` that is `side` pixels wide, with its depth moments unless it has none or `one_depth` is set."""
    rig, patch = item.rig, _choose_patch(random, item, side)
    others = np.array([view for view in np.ndindex(rig.shape) if view != rig.reference])
    others = others[random.permutation(max(len(others), VIEWS))[:VIEWS] % len(others)]
    outermost = max(rig.shape) // 2
    if one_depth or not moments_path(item).exists():
        rays = patch.depth(_DEPTHS[random.integers(len(_DEPTHS))])
    else:
        rays = np.load(moments_path(item), "r")[:, *patch.window]
    return Crop(
        views=patch.views[*np.transpose([rig.reference, *others])],
        offsets=(others - rig.reference)[:, ::-1] / outermost,
        reach=1,
        rays=rays,
        background=item.record.background,
        shift_scale=outermost * rig.baseline * rig.camera.focal_length[0],
        convergence=rig.convergence,
    )


def _choose_patch(random: Generator, item: Item, side: int) -> Patch:
    opacity = item.patch().opacity
    corners = random.integers(np.subtract(opacity.shape, side - 1), size=(_TRIES, 2)).tolist()
    top, left = max(corners, key=lambda at: np.count_nonzero(opacity[at[0] : at[0] + side, at[1] : at[1] + side]))
    return item.patch(left, top, side, side)


def varied(random: Generator, crop: Crop) -> Crop:
    """`crop` in other colours, and under one of the square's eight symmetries."""
    order, (across, down) = random.permutation(3), random.choice([-1, 1], 2)
    views, rays = crop.views[:, ::down, ::across, order], crop.rays[..., ::down, ::across]
    offsets = crop.offsets * (across, down)
    if rays.ndim == 3:
        channels = np.arange(len(rays))
        channels[:3], channels[MOMENTS : MOMENTS + 3] = order, MOMENTS + order
        rays = rays[channels]
    elif random.random() < 0.2:  # imitate other renderers' backgrounds and contrast
        black, white = random.permutation([random.choice([0, 0, 60]), 255])
        views = np.rint(black + (white - black) / 255 * views).astype(np.uint8)
    if random.random() < 0.5:
        views, rays, offsets = views.swapaxes(1, 2), rays.swapaxes(-1, -2), offsets[:, ::-1]
    return replace(crop, views=views, rays=rays, offsets=offsets, background=np.take(crop.background, order))


def example_of(crop: Crop) -> Batch:
    """The network's inputs for `crop`, and what it should make of them.

    Returns:
        The inputs "guess" and "known"; the crop's "offsets" and "reach"; the views' "truth" and what lies "behind" the
            layers, both [view, rgb, y, x]; and each pixel's part in its view's mean, "weights" [view, y, x].
    """
    image = np.ascontiguousarray(crop.views[0])
    if crop.rays.ndim == 2:
        reference = ReferenceView.of_depth(image, crop.rays, 1 / (crop.convergence or 1e-9))
    else:
        reference = ReferenceView(image, crop.rays, crop.background)
    inputs = reference.network_inputs(_WHOLE, crop.shift_scale, crop.convergence)
    shifts = inputs["guess"][MEAN_SHIFT]
    pictures = {"truth": crop.views[1:], "behind": _behind(reference, shifts, crop.offsets)}
    weights = _weights(shifts[np.isfinite(reference.moments[MEAN_DEPTH])], crop.offsets, len(image))
    return (
        inputs
        | {"offsets": crop.offsets, "reach": np.array(crop.reach, np.float32), "weights": weights}
        | {name: each.transpose(0, 3, 1, 2).astype(np.float32, "C") / 255 for name, each in pictures.items()}
    )


def _weights(shifts: NDArray[Any], offsets: NDArray[Any], side: int) -> NDArray[np.float32]:
    """Zero wherever a view could show what lies beyond the patch."""
    moves = offsets[..., None] * [shifts.min(initial=0), shifts.max(initial=0)]
    before, after = (
        np.minimum(np.ceil(move).astype(int) + _FILTER_REACH, side // 3) for move in (-moves.min(2), moves.max(2))
    )
    weights = np.zeros((len(offsets), side, side), np.float32)
    for view, (left, top), (right, bottom) in zip(weights, before, side - after, strict=True):
        view[top:bottom, left:right] = 1 / ((bottom - top) * (right - left))
    return weights


def _behind(reference: ReferenceView, shifts: NDArray[Any], offsets: NDArray[Any]) -> NDArray[np.uint8]:
    """What `methods.learned` draws its layers over."""
    views = np.empty((len(offsets), 1, 1, *reference.image.shape), np.uint8)
    for view, (across, down) in zip(views, offsets, strict=True):
        if reference.background is None:
            warp_by_disparity(CpuBackend(1), reference.image, shifts, [across], [down], Warp(), view)
        else:
            view[:] = np.rint(np.multiply(reference.background, 255))
    return views[:, 0, 0]
