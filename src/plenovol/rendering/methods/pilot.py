"""A few scattered squares of rays, cast before anything is drawn: how much detail and work a picture holds."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.rendering.backends.specks import enough_rays, rays_to_catch
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.scatter import scattered_pixels

_SQUARES = 120, 360  # at least and at most
_SHARE = 1 / 60  # of the light field's pixels
_ROUGH_PART = 4  # one square in so many is looked at more closely
_USUAL_HARDNESS, _FAINT_RIPPLE = 0.2, 1.0  # where there is no ripple to judge by
_COUNTED_SPECKS = 2000
_SQUARE = np.array([[np.arange(16) % 4 - 1.5, np.arange(16) // 4 - 1.5, np.zeros(16)]], np.float32)
_HALF_SQUARE = _SQUARE * np.float32(0.5)
_WIDEST_RAY_GAP = 1.5  # voxels: what is too wide to be a speck cannot fall through


class Pilot(NamedTuple):
    """Means over the light field. Colours are in grey levels."""

    slope: tuple[float, float]  # squared differences between neighbouring pixels, in x and in y
    bend: float  # squared second differences, in both
    aliasing: float  # squared third differences between rays half a pixel apart: smooth detail has next to none
    cover: float  # the share of packets that show something
    samples: float  # that a packet reads, in a quick march
    gradients: float
    least_rays: int  # a pixel, so that rays pass close to every voxel
    narrowest_speck: float  # in pixels
    specks: float  # for each packet of a view: those that one ray a pixel may miss
    mean_speck_rays: float
    tiles_by_work: tuple[int, ...]  # the heaviest first: started in this order, they keep the cores busy to the end

    @property
    def speck_rays(self) -> int:
        """The rays that a pixel needs to catch every speck."""
        return max(self.least_rays, _rays_for(self.narrowest_speck))


@lru_cache(8)
def _rays_for(speck_width: float) -> int:
    return int(rays_to_catch(speck_width))


def cast_pilot(canvas: Canvas) -> Pilot:
    backend, prepared, rig, setup = canvas.backend, canvas.prepared, canvas.rig, canvas.quick_setup
    count = int(np.clip(_SHARE * math.prod((*rig.shape, *rig.camera.size)) / 16, *_SQUARES))
    views, pixels = scattered_pixels(rig, count, seed=1)
    if backend.remote:  # looking closely at every square is then quicker than asking twice
        both, work = backend.probe(setup, views.repeat(2), pixels.repeat(2, 0), np.vstack([_SQUARE, _HALF_SQUARE]))
        colours, halves, work = both[::2], both[1::2], work[::2]
    else:
        (colours, work), halves = backend.probe(setup, views, pixels, _SQUARE), None
    squares = _grey_levels(colours)
    shown = np.square(squares - 255 * np.array(prepared.scene.background, np.float32)[:, None, None])
    slopes, bends, ripples = (_differences(squares, order) for order in (1, 2, 3))

    # Hard edges and smooth detail can ripple alike, but only the edges do between rays that are closer together.
    roughest = np.sort(np.argsort(-bends.sum(axis=0))[: count // _ROUGH_PART])
    closer = _grey_levels(
        backend.probe(setup, views[roughest], pixels[roughest], _HALF_SQUARE)[0] if halves is None else halves[roughest]
    )
    hardness = (_differences(closer, 3).sum() + _FAINT_RIPPLE) / (
        ripples[:, roughest].sum() + _FAINT_RIPPLE / _USUAL_HARDNESS
    )

    one_in = len(prepared.specks) // _COUNTED_SPECKS + 1
    specks = prepared.specks.seen_by(rig, (0, 0), 1, float(setup.depth(setup.planes)), one_in)
    specks = specks[((specks[:, :2] > 0) & (specks[:, :2] < rig.camera.size)).all(axis=1)]
    spacing = prepared.spacing
    least_rays = int(enough_rays((_WIDEST_RAY_GAP * setup.pixels_per_voxel * np.median(spacing) / spacing.min()) ** -2))
    tile_work = canvas.outline.tile_sums(pixels, work @ (backend.costs.samples, backend.costs.gradients))
    return Pilot(
        (float(slopes[0].mean()), float(slopes[1].mean())),
        float(bends.sum(axis=0).mean()),
        float(ripples.sum(axis=0).mean() * hardness),
        float((shown.max(axis=(1, 2, 3)) > 1).mean()),
        float(work[:, 0].mean()),
        float(work[:, 1].mean()),
        least_rays,
        prepared.specks.narrowest(rig.camera),
        16 * one_in * len(specks) / math.prod(rig.camera.size),
        float(specks[:, 3].mean()) if len(specks) else 1.0,
        tuple(np.argsort(tile_work, kind="stable")[::-1].tolist()),
    )


def _grey_levels(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    """[square, rgb, y, x]."""
    return 255 * np.clip(colours, 0, 1).reshape(-1, 3, 4, 4)


def _differences(squares: NDArray[np.float32], order: int) -> NDArray[np.float32]:
    """[axis, square]: mean squared differences of this order, in x and in y."""
    return np.array(
        [np.square(np.diff(squares, order, axis)).reshape(len(squares), -1).mean(axis=1) for axis in (3, 2)]
    )
