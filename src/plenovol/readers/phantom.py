"""A generated heart with its great vessels, coronary arteries and lung vessels.

Everything is built from tapered capsules, in RAS millimetres. Blood on the left side of the heart has
positive values and on the right side negative ones, so that neither's edge passes through the other's colour.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from plenovol.core.scene import Lighting, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.support import checks
from plenovol.support.resources import require_memory

Array = NDArray[np.floating]
Path = Sequence[tuple[float, float, float, float]]  # x, y, z and radius along a vessel or a chamber

_LOW, _HIGH = np.array([-128.0, -80.0, -112.0]), np.array([128.0, 64.0, 112.0])
_CENTRE = np.array([-8.0, 6.0, -36.0])  # every point of the heart's surface can be seen from here
_HILUM = np.array([0.0, -20.0, 15.0])  # small vessels fan out from here
_MIN_SIZE, _MAX_SIZE = 32, 768
_STEP = 3.0  # mm between the nodes of a vessel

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
    grid = _Grid(size)

    box = grid.box((-85, -60, -100), (70, 64, 36))
    points = np.ix_(*(axis[part] for axis, part in zip(grid.axes, box, strict=True)))
    left, right = _chambers(points)
    grid.fill(box, np.abs(_muscle(left, right) + 1) - 0.8, _WALL)
    grid.fill(box, np.maximum(left, 2 - right), _LEFT_BLOOD)
    grid.fill(box, right, _RIGHT_BLOOD)
    grid.draw(_trunks(_LEFT_VESSELS), _LEFT_BLOOD)
    grid.draw(_trunks(_RIGHT_VESSELS), _RIGHT_BLOOD)
    grid.draw(_branch(_trunks(_LUNG_ARTERIES), _lung_points(rng), 0.55), _LUNG_ARTERY)
    grid.draw(_branch(_trunks(_LUNG_VEINS), _lung_points(rng), 0.55), _LUNG_VEIN)
    surface = _onto_heart(_CENTRE + rng.normal(size=(1100, 3)))
    ventricles = surface[(surface - _CENTRE) @ (0.55, -0.45, 0.7) < 18]
    grid.draw(_branch(_trunks(_CORONARIES, _onto_heart), ventricles, 0.25, _onto_heart), _CORONARY)
    return Scene(grid.volume(), _TRANSFER, _LIGHTING)


class _Grid:
    """Voxels that shapes are painted into, with soft edges so that shading shows no steps."""

    def __init__(self, size: int) -> None:
        self.spacing = float(_HIGH[0] - _LOW[0]) / size
        self.edge = 1.45 * self.spacing
        self.axes = [
            np.arange(low, high, self.spacing, dtype=np.float32) for low, high in zip(_LOW, _HIGH, strict=True)
        ]
        self.shape = tuple(map(len, self.axes))
        self.sides = np.zeros((2, *self.shape), np.int16)  # the positive values, and the negative ones

    def box(self, low: ArrayLike, high: ArrayLike) -> tuple[slice, ...]:
        return tuple(map(slice, *((np.array([low, high]) - _LOW) / self.spacing).astype(int)))

    def fill(self, box: tuple[slice, ...], distance: Array, value: int) -> None:
        voxels = self.sides[int(value < 0)][box]
        np.maximum(voxels, self._level(distance, value), out=voxels)

    def draw(self, capsules: Array, value: int) -> None:
        """Capsules [n, 2, 4] that need boxes of one size are painted together."""
        ends, reach = capsules[..., :3], capsules[..., 3:] + self.edge
        corners = np.ceil(((ends - reach).min(axis=1) - _LOW) / self.spacing).astype(int)
        widths = (((ends + reach).max(axis=1) - _LOW) / self.spacing - corners).max(axis=1).astype(int) + 1
        for width in np.unique(widths):
            batch, offsets = widths == width, np.ogrid[:width, :width, :width]
            indices = tuple(
                np.clip(corner[:, None, None, None] + offset, 0, length - 1)
                for corner, offset, length in zip(corners[batch].T, offsets, self.shape, strict=True)
            )
            points = [axis[index] for axis, index in zip(self.axes, indices, strict=True)]
            start, end = capsules[batch].astype(np.float32).transpose(1, 2, 0)[..., None, None, None]
            level = self._level(_capsule(points, start, end), value)
            flat = np.ravel_multi_index(indices, self.shape)
            np.maximum.at(self.sides[int(value < 0)].ravel(), flat.ravel(), level.ravel())

    def volume(self) -> Volume:
        world_from_voxel = np.diag([self.spacing] * 3 + [1])
        world_from_voxel[:3, 3] = _LOW
        return Volume(self.sides[0] - self.sides[1], world_from_voxel)

    def _level(self, distance: Array, value: int) -> NDArray[np.int16]:
        inside = np.clip(0.5 - distance / (2 * self.edge), 0, 1)
        return (abs(value) * inside * inside * (3 - 2 * inside)).astype(np.int16)


def _capsule(points: Sequence[Array], start: Array, end: Array) -> Array:
    """Millimetres from the surface of a tapered capsule, negative inside. `points` is x, y and z."""
    span = end - start
    x, y, z = (points[axis] - start[axis] for axis in range(3))
    along = np.clip((x * span[0] + y * span[1] + z * span[2]) / (np.square(span[:3]).sum(0) + 1e-9), 0, 1)
    across = (x - along * span[0]) ** 2 + (y - along * span[1]) ** 2 + (z - along * span[2]) ** 2
    return np.sqrt(across) - (start[3] + along * span[3])


def _blend(first: Array, second: Array, reach: float = 10.0) -> Array:
    """The union of two shapes, with the crease filled in where they are within `reach` mm."""
    return np.minimum(first, second) - np.maximum(reach - np.abs(first - second), 0) ** 2 / (4 * reach)


def _chambers(points: Sequence[Array]) -> list[Array]:
    """Distances from the blood of the left heart, and of the right."""
    return [
        reduce(
            _blend,
            (_capsule(points, *ends) for path in side for ends in pairwise(np.array(path, np.float32))),
        )
        for side in (_LEFT_CHAMBERS, _RIGHT_CHAMBERS)
    ]


def _muscle(left: Array, right: Array) -> Array:
    """Distance from the heart's outer surface. The left wall is the thicker."""
    return _blend(left - 10, right - 6, 20)


def _onto_heart(points: Array) -> Array:
    """Slide points [n, 3] along lines through the heart's centre until they lie on its surface."""
    length = np.linalg.norm(points - _CENTRE, axis=1, keepdims=True)
    outwards, length = (points - _CENTRE) / length, np.maximum(length, 30)
    for _ in range(5):
        length -= _muscle(*_chambers(list((_CENTRE + length * outwards).T)))[:, None]
    return _CENTRE + length * outwards


def _lung_points(rng: np.random.Generator) -> Array:
    ball = rng.uniform(-1, 1, (1050, 3))
    ball = ball[np.linalg.norm(ball, axis=1) < 1]
    points = ball * (40, 48, 90) + (80, -22, 2)
    points[:, 0] -= 14 * ball[:, 2]  # lungs lean together at the top
    points[::2, 0] *= -1
    return points[_muscle(*_chambers(list(points.T))) > 10]


def _trunks(paths: Sequence[Path], place: Callable[[Array], Array] = np.asarray) -> Array:
    """Capsules [n, 2, 4] along a smooth curve through each path, moved by `place`."""
    capsules = []
    for path in map(np.array, paths):
        arc = np.cumsum([0, *np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1)])
        nodes = CubicSpline(arc, path, bc_type="natural")(np.linspace(0, arc[-1], int(arc[-1] / _STEP)))
        nodes[:, :3] = place(nodes[:, :3])
        capsules += list(pairwise(nodes))
    return np.array(capsules)


def _branch(trunks: Array, targets: Array, tip: float, place: Callable[[Array], Array] = np.asarray) -> Array:
    """Add twigs, of radius `tip` at their ends. A target pulls on its nearest node until one arrives."""
    buds = trunks[::-5]
    nodes, headings = buds[:, 1, :3], (buds[:, 1] - buds[:, 0])[:, :3] / _STEP
    parents = np.arange(len(nodes))
    for _ in range(40):
        gaps, nearest = KDTree(nodes).query(targets)
        waiting = gaps > 1.5 * _STEP
        if not waiting.any():
            break
        targets, gaps, nearest = targets[waiting], gaps[waiting], nearest[waiting]
        pulls = np.zeros_like(nodes)
        np.add.at(pulls, nearest, (targets - nodes[nearest]) / gaps[:, None])
        growing = np.unique(nearest)
        outwards = _unit(nodes[growing] - _HILUM)
        ahead = _unit(_unit(pulls[growing]) + 0.6 * headings[growing] + 0.35 * outwards)
        nodes = np.vstack([nodes, place(nodes[growing] + _STEP * ahead)])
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
