"""A few scattered squares of rays, cast before anything is drawn: how much detail and work a picture holds."""

import math
from typing import NamedTuple

import numpy as np

from plenovol.core.rig import Rig
from plenovol.rendering.backends.backend import Backend
from plenovol.rendering.backends.precision import QUICK
from plenovol.rendering.backends.prepare import PreparedScene, set_up_rays
from plenovol.rendering.backends.specks import enough_rays, rays_to_catch
from plenovol.rendering.methods.scatter import scattered_pixels

_SQUARES = 64, 400  # at least and at most
_SHARE = 1 / 300  # of the light field's pixels
_SQUARE = np.array([[np.arange(16) % 4 - 1, np.arange(16) // 4 - 1, np.zeros(16)]], np.float32)
_WIDEST_RAY_GAP = 1.5  # voxels: what is too wide to be a speck cannot fall through


class Pilot(NamedTuple):
    """Means over the light field. Colours are in grey levels."""

    slope: tuple[float, float]  # squared differences between neighbouring pixels, in x and in y
    bend: float  # squared second differences, in both
    ripple: float  # squared third differences
    brightness: float  # squared differences from the background
    cover: float  # the share of packets that show something
    samples: float  # that a packet reads, in a quick march
    gradients: float
    least_rays: int  # a pixel, so that rays pass close to every voxel
    narrowest_speck: float  # in pixels

    @property
    def speck_rays(self) -> int:
        """The rays that a pixel needs to catch every speck."""
        return max(self.least_rays, int(rays_to_catch(self.narrowest_speck)))


def cast_pilot(backend: Backend, prepared: PreparedScene, rig: Rig) -> Pilot:
    setup = set_up_rays(prepared, rig, QUICK)
    count = int(np.clip(_SHARE * math.prod((*rig.shape, *rig.camera.size)) / 16, *_SQUARES))
    colours, work = backend.probe(setup, *scattered_pixels(rig, count, seed=1), _SQUARE)
    squares = 255 * np.clip(colours, 0, 1).reshape(-1, 3, 4, 4)
    lit = np.square(squares - 255 * np.array(prepared.scene.background, np.float32)[:, None, None])
    (slope_x, slope_y), bends, ripples = (
        [float(np.square(np.diff(squares, order, axis)).mean()) for axis in (3, 2)] for order in (1, 2, 3)
    )
    spacing = prepared.scene.volume.spacing
    least_rays = int(enough_rays((_WIDEST_RAY_GAP * setup.pixels_per_voxel * np.median(spacing) / spacing.min()) ** -2))
    return Pilot(
        (slope_x, slope_y),
        sum(bends),
        sum(ripples),
        float(lit.mean()),
        float((lit.max(axis=(1, 2, 3)) > 1).mean()),
        float(work[:, 0].mean()),
        float(work[:, 1].mean()),
        least_rays,
        prepared.specks.narrowest(rig.camera),
    )
