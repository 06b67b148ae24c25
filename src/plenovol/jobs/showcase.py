"""The picture that opens the README: three jobs on generated data, side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.jobs.recipe import Recipe
from plenovol.jobs.render import render
from plenovol.readers.phantom_cells import cells
from plenovol.readers.phantom_chest import chest

_LEAST_FOR_TEXT = 200  # pixels


def showcase(height: int = 512) -> NDArray[np.uint8]:
    """Labels in a cutaway CT, a PET over it, and two channels of a micrograph, each `height` pixels high."""
    voxels = max(height * 3 // 4, 64)
    (ct, labels, pet), (stack, spacing) = chest(min(voxels, 368)), cells(min(voxels, 320))

    def draw(recipe: Recipe, **annotations: Any) -> NDArray[np.uint8]:
        return render(recipe, size=height, grid=1, **annotations if height >= _LEAST_FOR_TEXT else {}).views[0, 0]

    left_front = (-200, -40, -200), (20, 200, 200)
    opened = Recipe(
        ct,
        labels=labels,
        cutaway=left_front,
        spare_labels=True,
        cut_window=900,
        cut_level=100,
        azimuth=32,
        elevation=10,
    )
    fused = Recipe(ct, labels=labels, overlay=[pet], azimuth=12, elevation=5)
    stains = [{"name": "tubulin"}, {"name": "DNA"}]
    stained = Recipe(stack, spacing=spacing, channel_looks=stains, view="superior", elevation=-25, zoom=0.92)
    return np.hstack(
        [
            draw(opened, caption="Labels in a cutaway", orientation_marker=True),
            draw(fused, caption="A PET over its CT", color_bar=True),
            draw(stained, caption="Two channels", legend=True, scale_bar=True),
        ]
    )
