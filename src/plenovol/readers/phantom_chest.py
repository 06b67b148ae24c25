"""A generated PET-CT of a chest around the generated heart, with a segmentation of its vessels and a lung tumour."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Hints, Volume
from plenovol.readers.phantom import HEART_BOX, chambers, muscle, vessels
from plenovol.readers.phantom_shapes import Array, Grid, Path, blend, trunks_along

_LOW, _HIGH = np.array([-184.0, -140.0, -116.0]), np.array([184.0, 108.0, 120.0])
_MIDDLE = -16.0  # the y of the middle of the rib cage
_AIR, _LUNG, _FAT, _MUSCLE, _LIVER, _BLOOD, _MARROW, _BONE = -1000, -830, -100, 45, 95, 190, 330, 1100  # HU
_NOISE = 5  # HU
_LABELS = {
    1: ("heart", "#c9666b"),
    2: ("aorta", "#e8353a"),
    3: ("right heart vessels", "#3479e6"),
    4: ("lung arteries", "#55b4fa"),
    5: ("lung veins", "#f2726b"),
    6: ("coronaries", "#ffd166"),
}
# x, y, z, radius and uptake of the tumour's lobes, and of two lymph nodes
_HOT_SPOTS = [(-92, 8, 20, 10, 13), (-85, 12, 30, 7, 9), (-100, 4, 11, 6, 8), (-46, 2, 50, 5, 8), (26, -14, 66, 5, 7)]


class Chest(NamedTuple):
    ct: Volume
    labels: Segmentation
    pet: Volume


def chest(size: int = 368) -> Chest:
    """The phantom, `size` voxels from side to side."""
    grid, rng = Grid(size, _LOW, _HIGH), np.random.default_rng(0)
    scan = _soft_tissue(grid)
    labels = np.zeros(grid.shape, np.uint8)

    box = grid.box(*HEART_BOX)
    left, right = chambers(grid.points(box))
    for distance, value in ((muscle(left, right), _MUSCLE + 35), (np.minimum(left, right), _BLOOD)):
        _mix(scan[box], value, grid.inside(distance))
        labels[box][distance < 0] = 1
    for number, capsules in enumerate(vessels(rng), 2):
        share = _share(grid, capsules)
        _mix(scan, _BLOOD, share)
        labels[share > 0.3] = number  # a little wide, so that the thinnest stay in one piece
    bones = trunks_along(list(_bones()))
    _mix(scan, _BONE, _share(grid, bones))
    _mix(scan, _MARROW, _share(grid, (bones - (0, 0, 0, 2.2))[bones[..., 3].min(axis=1) > 4]))
    for *centre, radius, _ in _HOT_SPOTS:
        _mix(scan, _MUSCLE, _share(grid, np.array([[(*centre, 0.7 * radius)] * 2])))
    scan += _NOISE * rng.standard_normal(grid.shape, np.float32)

    ct = Volume(scan.astype(np.int16), grid.world_from_voxel, modality="CT", hints=Hints(unit="HU"))
    names, colours = ({number: entry[part] for number, entry in _LABELS.items()} for part in (0, 1))
    return Chest(ct, Segmentation(Volume(labels, grid.world_from_voxel), names, colours), _pet())


def _cage(z: Array | float) -> tuple[Array, Array]:
    """Half the width and half the depth of the rib cage, at this height."""
    narrowing = np.maximum(z + 60, 0) / 180
    return 142 - 62 * narrowing**2.6, 92 - 36 * narrowing**2.6


def _beyond_cage(x: Array, y: Array, z: Array) -> Array:
    """Roughly the millimetres outside the line of the ribs."""
    width, depth = _cage(z)
    return ((np.abs(x / width) ** 2.4 + np.abs((y - _MIDDLE) / depth) ** 2.4) ** (1 / 2.4) - 1) * depth


def _soft_tissue(grid: Grid) -> Array:
    x, y, z = grid.points()
    beyond = _beyond_cage(x, y, z)
    shoulders = (np.sqrt((x / 176) ** 2 + ((y + 26) / 62) ** 2 + ((z - 82) / 110) ** 2) - 1) * 62
    skin = blend(beyond - 19, shoulders, 24)
    diaphragm = z + 78 - 12 * np.tanh(x / 40) + ((np.abs(x) - 66) / 13) ** 2 + ((y - _MIDDLE) / 17) ** 2
    mediastinum = np.abs(x - 4) - 30 + np.maximum(y - 16, 0) / 2
    lungs = -blend(blend(-5 - beyond, mediastinum, 16), diaphragm, 8)

    scan = np.full(grid.shape, _AIR, np.float32)
    layers = (skin, _MUSCLE), (skin + 2.5, _FAT), (skin + 9, _MUSCLE), (beyond + 5, _FAT), (lungs, _LUNG)
    for distance, value in (*layers, (np.maximum(diaphragm + 2, beyond + 7), _LIVER)):
        _mix(scan, value, grid.inside(distance))
    return scan


def _bones() -> Iterator[Path]:
    for level, height in enumerate(np.linspace(108, -98, 10)):
        y = -80 + 24 * max(height / 108, 0) ** 2
        yield [(0, y, height - 3.2, 12), (0, y, height + 3.2, 12)]  # a vertebra
        yield [(0, y - 24, height - 2, 3.5), (0, y - 36, height - 14, 2.6)]
        for side in (-1, 1):
            yield [(side * 8, y - 6, height, 3.5), (side * 11, y - 17, height, 3.5), (0, y - 25, height - 2, 3.5)]
            for layer in (-2, 0, 2):  # a rib is flat
                yield [(side * x, y, z + layer, radius) for x, y, z, radius in _rib(height, y, level < 7)]
    yield [(0, _MIDDLE + float(_cage(z)[1]), z, 7) for z in (92, 60, 20, -20, -62)]  # the breastbone
    for side in (-1, 1):
        yield [(side * 12, 50, 94, 6.5), (side * 56, 36, 100, 5), (side * 104, 0, 106, 4.5), (side * 146, -16, 106, 6)]


def _rib(height: float, spine: float, reaches_front: bool) -> Iterator[tuple[float, float, float, float]]:
    """Nodes from the spine, round the side and down, to the front."""
    yield 14, spine - 6, height, 3.4
    for angle in np.linspace(0.3, 3.1 if reaches_front else 2.1, 12):
        z = height - 46 * np.sin(0.62 * angle) ** 2 + 10 * max(angle - 2.3, 0)
        width, depth = map(float, _cage(z))
        scale = (np.sin(angle) ** 2.4 + abs(np.cos(angle)) ** 2.4) ** (-1 / 2.4)
        if z > _LOW[2] + 6:
            yield scale * width * np.sin(angle), _MIDDLE - scale * depth * np.cos(angle), z, 3.1


def _share(grid: Grid, capsules: Array) -> Array:
    """How much of each voxel lies in the `capsules`."""
    grid.sides[0] = 0
    grid.draw(capsules, 1000)
    return grid.sides[0] / np.float32(1000)


def _mix(scan: Array, value: float, share: Array) -> None:
    scan += (value - scan) * share


def _pet() -> Volume:
    grid = Grid(92, _LOW, _HIGH)
    x, y, z = grid.points()
    uptake = 0.5 * grid.inside(_beyond_cage(x, y, z) - 15)
    for *centre, radius, peak in _HOT_SPOTS:
        squared = sum((axis - middle) ** 2 for axis, middle in zip((x, y, z), centre, strict=True))
        uptake = np.maximum(uptake, peak * np.exp(-squared / (1.3 * radius**2)))
    return replace(grid.volume(), data=uptake, modality="PT", hints=Hints(name="PET", unit="SUV"))
