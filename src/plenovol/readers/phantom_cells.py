"""A generated micrograph of two stains: nuclei, and the microtubules that fan out from beside them."""

import numpy as np
from scipy import ndimage

from plenovol.readers.phantom_shapes import Grid, trunks_along

_LOW, _HIGH = np.array([-128.0, -128.0, -24.0]), np.array([128.0, 128.0, 24.0])
_MM = 3e-4  # the true length of one unit of the grid
_CENTRES = np.array([(-52, 54, 0), (56, 44, 0), (-2, -56, 0)])
_FIBRES = 110


def cells(size: int = 256) -> tuple[np.ndarray, float]:
    """The voxels [x, y, z, frame, channel], `size` from side to side, and their spacing in mm."""
    grid, rng = Grid(size, _LOW, _HIGH), np.random.default_rng(0)
    for centre in _CENTRES:
        length = 5 * np.append(rng.normal(size=2), 0)
        grid.draw(np.array([[(*centre - length, 17), (*centre + length, 17)]]), -1000)
        grid.draw(trunks_along([_fibre(centre, rng) for _ in range(_FIBRES)]), 1000)
    grain = ndimage.gaussian_filter(rng.standard_normal(grid.shape, np.float32), 1.6 / grid.spacing)
    tubules, nuclei = grid.sides
    stains = np.stack([tubules, nuclei * np.clip(0.55 + 0.22 * grain / grain.std(), 0.1, 1.2)], axis=-1)
    return rng.poisson(stains / 4 + 2).astype(np.uint16)[..., None, :], grid.spacing * _MM


def _fibre(centre: np.ndarray, rng: np.random.Generator) -> list[tuple[float, float, float, float]]:
    """It starts on the nucleus, and wanders out and down to the dish."""
    angle, rise, reach = rng.uniform(0, 2 * np.pi), rng.uniform(-0.5, 1.2), rng.uniform(44, 70)
    nodes = []
    for along in np.linspace(0, 1, 5):
        radius, height = 21 * np.cos(rise) * (1 - along) + reach * along, (20 * np.sin(rise) + 14) * (1 - along) ** 1.5
        nodes.append((centre[0] + radius * np.cos(angle), centre[1] + radius * np.sin(angle), height - 14, 0.55))
        angle += rng.normal(0.05, 0.11)
    return nodes
