"""A depth map for every view of a rig."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks
from plenovol.support.progress import progress
from plenovol.support.resources import require_memory

_SURFACE = NO_DEPTH._replace(low=single(0.05), high=single(0.5))  # as for the depth map of `Renderer.render`


def view_depths(renderer: Renderer, rig: Rig) -> NDArray[np.float32]:
    """Every view's eye depth [row, column, y, x] in mm. It takes about as long as the method `direct`.

    A ray's depth is where it becomes half opaque or, if it never does, 5% opaque. Otherwise it is infinite.

    Args:
        renderer: Has the scene.
        rig: The cameras.
    """
    checks.instance("what has the depths", renderer, Renderer, "use view_depths(Renderer(scene), rig)")
    checks.instance("rig", rig, Rig, "use Rig.grid(camera), or a light field's .rig")
    shape = (*rig.shape, *rig.camera.size[::-1])
    require_memory(4 * math.prod(shape), "a depth map for every view")
    depths = np.empty(shape, np.float32)
    with progress("Finding depths", math.prod(rig.shape)) as advance:
        for row, column in np.ndindex(rig.shape):
            view = replace(rig, right=(rig.right[column],), down=(rig.down[row],), quilt=None)
            setups = (set_up_rays(summand, view) for summand in renderer.prepared.summands)
            depths[row, column] = np.min([renderer.backend.look(setup, _SURFACE)[1] for setup in setups], axis=0)
            advance()
    return depths
