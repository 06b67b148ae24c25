"""The picture that opens the README: three jobs on generated data, side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.jobs.render import render
from plenovol.readers.phantom_cells import cells
from plenovol.readers.phantom_chest import chest

_LEAST_FOR_TEXT = 200  # pixels


def showcase(height: int = 512) -> NDArray[np.uint8]:
    """Labels in a cutaway CT, a PET over it, and two channels of a micrograph, each `height` pixels high."""
    ct, labels, pet = chest(min(max(height * 3 // 4, 64), 368))
    stack, spacing = cells(min(max(height * 3 // 4, 64), 320))
    jobs: list[tuple[Any, dict[str, Any], dict[str, Any]]] = [
        (
            ct,
            {
                "labels": labels,
                "cutaway": ((-200, -34, -84), (200, 200, 200)),
                "spare_labels": True,
                "preset": "ct-bone",
            }
            | {"cut_window": 1500, "cut_level": -250, "azimuth": -20, "elevation": 20},
            {"caption": "Labels in a cutaway", "orientation_marker": True},
        ),
        (
            ct,
            {"labels": labels, "overlay": pet, "azimuth": 12, "elevation": 5, "zoom": 1.08},
            {"caption": "A PET over its CT", "color_bar": True},
        ),
        (
            stack,
            {"spacing": spacing, "channel_looks": [{"name": "tubulin"}, {"name": "DNA"}]}
            | {"view": "superior", "elevation": -25},
            {"caption": "Two channels", "legend": True, "scale_bar": True},
        ),
    ]
    views = [
        render(volume, size=height, grid=1, **options, **(text if height >= _LEAST_FOR_TEXT else {})).views[0, 0]
        for volume, options, text in jobs
    ]
    return np.hstack(views)
