"""A generated heart with its great vessels, coronary arteries and lung vessels.

Everything is built from tapered capsules, in RAS millimetres. Blood on the left side of the heart has
positive values and on the right side negative ones, so that neither's edge passes through the other's colour.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from plenovol.core.scene import Lighting, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.readers.phantom_shapes import STEP, Array, Grid, Path, blend, capsule, trunks_along
from plenovol.support import checks
from plenovol.support.resources import require_memory

_LOW, _HIGH = np.array([-128.0, -80.0, -112.0]), np.array([128.0, 64.0, 112.0])
HEART_BOX = (-85, -60, -100), (70, 64, 36)  # holds the chambers and their walls
_CENTRE = np.array([-8.0, 6.0, -36.0])  # every point of the heart's surface can be seen from here
_HILUM = np.array([0.0, -20.0, 15.0])  # small vessels fan out from here
_MIN_SIZE, _MAX_SIZE = 32, 768

_WALL, _LEFT_BLOOD, _LUNG_VEIN, _CORONARY, _RIGHT_BLOOD, _LUNG_ARTERY = 150, 450, 800, 3200, -450, -1100
# Opacity peaks just short of the value of blood, which turns chambers and wide vessels into glass shells.
_TRANSFER = TransferFunction(
    [
        (-1100, 0.25, 0.70, 1.00, 0.95),
        (-560, 0.12, 0.52, 0.92, 0.90),
        (-460, 0.10, 0.45, 1.00, 0.008),
        (-440, 0.10, 0.45, 1.00, 0.008),
        (-300, 0.16, 0.62, 1.00, 0.44),
        (-170, 0.10, 0.45, 1.00, 0.00),
        (30, 1.00, 0.50, 0.55, 0.00),
        (150, 1.00, 0.62, 0.66, 0.13),
        (190, 1.00, 0.20, 0.25, 0.05),
        (320, 1.00, 0.16, 0.22, 0.62),
        (440, 1.00, 0.20, 0.15, 0.02),
        (460, 1.00, 0.20, 0.15, 0.02),
        (540, 0.85, 0.14, 0.22, 0.70),
        (800, 0.95, 0.25, 0.28, 0.70),
        (860, 1.00, 0.86, 0.40, 0.99),
        (3200, 1.00, 0.97, 0.70, 1.00),
    ]
)
_LIGHTING = Lighting(ambient=0.3, diffuse=0.95, specular=0.7, shininess=24, direction=(0.4, 0.5, 0.8))

# fmt: off
_LEFT_CHAMBERS: list[Path] = [
    [(-20, -6, -24, 23), (-36, 10, -46, 21), (-54, 28, -70, 7)],  # ventricle
    [(10, -28, -2, 14), (-22, -28, 2, 15)],  # atrium
]
_RIGHT_CHAMBERS: list[Path] = [
    [(-26, 38, -68, 5), (8, 22, -46, 19), (-2, 28, -22, 14)],  # ventricle
    [(37, 2, -16, 16), (34, 2, -40, 17)],  # atrium
]
_LEFT_VESSELS: list[Path] = [
    [(-14, -2, -20, 13), (6, 6, 2, 14), (17, 12, 28, 13), (12, 8, 54, 13), (-5, -10, 66, 12),
     (-21, -34, 55, 11), (-24, -50, 22, 11), (-16, -54, -40, 10), (-6, -50, -100, 8)],  # aorta
    [(10, 6, 58, 7), (16, 6, 78, 5.5), (28, 3, 92, 4), (48, -2, 98, 2.5)],
    [(16, 6, 78, 4), (17, 6, 92, 3.2), (16, 4, 106, 2.5)],
    [(-2, -5, 66, 5), (-5, -3, 86, 3.6), (-7, -2, 106, 2.5)],
    [(-12, -18, 64, 6), (-18, -16, 84, 4.2), (-29, -12, 96, 3.4), (-48, -8, 99, 2.5)],
]
_RIGHT_VESSELS: list[Path] = [
    [(-2, 28, -22, 13), (-11, 27, 4, 12), (-17, 15, 23, 11.5), (-21, -4, 34, 10), (-38, -17, 36, 8),
     (-56, -22, 28, 6)],  # pulmonary trunk
    [(-17, 10, 25, 10), (-6, -8, 29, 9), (18, -15, 28, 8), (52, -18, 26, 6.5)],
    [(36, 2, -20, 13), (40, 0, 14, 9), (39, 0, 46, 8), (40, 2, 66, 6.5), (50, 4, 82, 4), (64, 2, 88, 2.5)],
    [(34, 2, -40, 13), (30, -10, -68, 10), (26, -16, -100, 8)],  # the two venae cavae
]
_LUNG_ARTERIES: list[Path] = [
    [(-54, -22, 30, 4.6), (-72, -28, 6, 3.2), (-84, -32, -26, 2)],
    [(-54, -22, 30, 4), (-64, -24, 44, 2.8), (-68, -26, 62, 1.8)],
    [(52, -18, 26, 5), (68, -22, 4, 3.4), (78, -26, -28, 2)],
    [(52, -18, 26, 4), (63, -22, 42, 2.8), (68, -26, 62, 1.8)],
]
_LUNG_VEINS: list[Path] = [
    [(-34, -24, 6, 5), (-52, -15, 14, 3.6), (-68, -8, 26, 2.6), (-78, -8, 48, 1.7)],
    [(-34, -32, -2, 5), (-56, -36, -9, 3.6), (-80, -26, -26, 2.6), (-94, -14, -46, 1.7)],
    [(22, -26, 3, 5), (46, -18, 8, 3.6), (66, -8, 22, 2.6), (76, -8, 46, 1.7)],
    [(22, -31, -6, 5), (48, -32, -12, 3.6), (72, -18, -28, 2.6), (86, -8, -48, 1.7)],
]
_CORONARIES: list[Path] = [
    [(-14, 0, 4, 1.9), (-32, 18, -4, 1.8), (-34, 36, -28, 1.5), (-40, 44, -56, 1.1), (-54, 40, -78, 0.7)],
    [(-32, 12, -2, 1.6), (-46, -6, -10, 1.4), (-48, -24, -30, 1.1), (-26, -30, -54, 0.8)],
    [(10, 20, 0, 1.8), (22, 30, -18, 1.6), (28, 32, -44, 1.4), (20, 16, -66, 1.1), (-14, 4, -74, 0.8)],
]
# fmt: on


def heart(size: int = 256, seed: int = 0) -> Scene:
    """The phantom, `size` voxels from side to side. `seed` decides how the small vessels branch."""
    checks.number("size", size, _MIN_SIZE, _MAX_SIZE)
    size = checks.count("size", size, _MAX_SIZE)
    rng = np.random.default_rng(int(checks.number("seed", seed, 0)))
    require_memory(16 * size**3, "the phantom")
    grid = Grid(size, _LOW, _HIGH)

    box = grid.box(*HEART_BOX)
    left, right = chambers(grid.points(box))
    grid.fill(box, np.abs(muscle(left, right) + 1) - 0.8, _WALL)
    grid.fill(box, np.maximum(left, 2 - right), _LEFT_BLOOD)
    grid.fill(box, right, _RIGHT_BLOOD)
    values = _LEFT_BLOOD, _RIGHT_BLOOD, _LUNG_ARTERY, _LUNG_VEIN, _CORONARY
    for capsules, value in zip(vessels(rng), values, strict=True):
        grid.draw(capsules, value)
    return Scene(grid.volume(), _TRANSFER, _LIGHTING)


def vessels(rng: np.random.Generator) -> list[Array]:
    """The capsules of the great vessels, left and right; of the lungs' arteries and veins; and of the coronaries."""
    lungs = [_branch(trunks_along(paths), _lung_points(rng), 0.55) for paths in (_LUNG_ARTERIES, _LUNG_VEINS)]
    surface = _onto_heart(_CENTRE + rng.normal(size=(1100, 3)))
    ventricles = surface[(surface - _CENTRE) @ (0.55, -0.45, 0.7) < 18]
    coronaries = _branch(trunks_along(_CORONARIES, _onto_heart), ventricles, 0.25, _onto_heart)
    return [trunks_along(_LEFT_VESSELS), trunks_along(_RIGHT_VESSELS), *lungs, coronaries]


def chambers(points: Sequence[Array]) -> list[Array]:
    """Distances from the blood of the left heart, and of the right."""
    return [
        reduce(
            blend,
            (capsule(points, *ends) for path in side for ends in pairwise(np.array(path, np.float32))),
        )
        for side in (_LEFT_CHAMBERS, _RIGHT_CHAMBERS)
    ]


def muscle(left: Array, right: Array) -> Array:
    """Distance from the heart's outer surface. The left wall is the thicker."""
    return blend(left - 10, right - 6, 20)


def _onto_heart(points: Array) -> Array:
    """Slide points [n, 3] along lines through the heart's centre until they lie on its surface."""
    length = np.linalg.norm(points - _CENTRE, axis=1, keepdims=True)
    outwards, length = (points - _CENTRE) / length, np.maximum(length, 30)
    for _ in range(5):
        length -= muscle(*chambers(list((_CENTRE + length * outwards).T)))[:, None]
    return _CENTRE + length * outwards


def _lung_points(rng: np.random.Generator) -> Array:
    ball = rng.uniform(-1, 1, (1050, 3))
    ball = ball[np.linalg.norm(ball, axis=1) < 1]
    points = ball * (40, 48, 90) + (80, -22, 2)
    points[:, 0] -= 14 * ball[:, 2]  # lungs lean together at the top
    points[::2, 0] *= -1
    return points[muscle(*chambers(list(points.T))) > 10]


def _branch(trunks: Array, targets: Array, tip: float, place: Callable[[Array], Array] = np.asarray) -> Array:
    """Add twigs, of radius `tip` at their ends. A target pulls on its nearest node until one arrives."""
    buds = trunks[::-5]
    nodes, headings = buds[:, 1, :3], (buds[:, 1] - buds[:, 0])[:, :3] / STEP
    parents = np.arange(len(nodes))
    for _ in range(40):
        gaps, nearest = KDTree(nodes).query(targets)
        waiting = gaps > 1.5 * STEP
        if not waiting.any():
            break
        targets, gaps, nearest = targets[waiting], gaps[waiting], nearest[waiting]
        pulls = np.zeros_like(nodes)
        np.add.at(pulls, nearest, (targets - nodes[nearest]) / gaps[:, None])
        growing = np.unique(nearest)
        outwards = _unit(nodes[growing] - _HILUM)
        ahead = _unit(_unit(pulls[growing]) + 0.6 * headings[growing] + 0.35 * outwards)
        nodes = np.vstack([nodes, place(nodes[growing] + STEP * ahead)])
        headings, parents = np.vstack([headings, ahead]), np.concatenate([parents, growing])

    # A vessel widens with the length of all that it feeds.
    twigs, fed = np.arange(len(buds), len(nodes)), np.ones(len(nodes))
    for twig in twigs[::-1]:
        fed[parents[twig]] += fed[twig]
    radii = tip * fed[twigs, None] ** 0.24
    ends = [np.hstack([nodes[end], radii]) for end in (parents[twigs], twigs)]
    return np.concatenate([trunks, np.stack(ends, axis=1)])


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
