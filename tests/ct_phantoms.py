"""CT scans drawn from formulas, in which every voxel is known to be anatomy, table or air.

Each takes x, y and z in mm, with the patient on their back, and returns layers of (mask, HU): anatomy, then table.
"""

from typing import NamedTuple

import numpy as np

import plenovol as pv


class Scan(NamedTuple):
    volume: pv.Volume
    anatomy: np.ndarray
    table: np.ndarray


def scanned(subject, extent=(500, 330, 240), spacing=(2.5, 2.5, 4), turn=None, noise=12, modality="CT", **options):
    """`turn` takes the grid's own millimetres to the scanner's. The grid is oblique or sheared, as the affine says."""
    shape = np.rint(np.divide(extent, spacing)).astype(int)
    affine = np.eye(4)
    affine[:3, :3] = (np.eye(3) if turn is None else turn) @ np.diag(spacing)
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    indices = np.ogrid[tuple(map(slice, shape))]
    x, y, z = (
        sum((step * index).astype("f4") for step, index in zip(row, indices, strict=False) if step) + np.float32(row[3])
        for row in affine[:3]
    )
    data, masks = np.full(shape, -1000, "i2"), np.zeros((2, *shape), bool)
    anatomy, table = subject(x, y, z, **options)
    for kind, layers in ((1, table), (0, anatomy)):
        for mask, value in layers:
            mask = np.broadcast_to(mask, shape) & ~masks[1] if kind == 0 else np.broadcast_to(mask, shape)
            data[mask], masks[kind][mask] = value, True
    data += np.random.default_rng(0).integers(-2 * noise, 2 * noise + 1, shape, "i2")
    return Scan(pv.Volume(data, affine, modality=modality), *masks)


def _within(*scaled):
    return sum(term**2 for term in scaled) < 1


def trunk(x, y, z, gap=12, table_hu=400, wall=5, hollow=True, taper=0.12, sag=0.0, limbs="arms", chest_wall=22):
    """A trunk with lungs, a spine and a metal hip, `gap` mm above a curved table into which it may sink."""
    y = y + sag * z
    size = 1 - taper * (z / 120) ** 2
    top = -100 - gap + x**2 / 1400
    anatomy = [(_within(x / 150 / size, y / 100 / size), 40)]
    lungs = _within(x / (150 * size - chest_wall), y / (100 * size - chest_wall)) & (abs(x) > 30) & (z > -60)
    anatomy += [(lungs, -850), (lungs & (abs(x - 70) < 1.5), 30), (_within(x / 16, (y + 60) / 16), 700)]
    anatomy += [(_within((x - 60) / 15, y / 15, (z + 90) / 20), 3000)]
    rest = -100 - gap + 195**2 / 1400
    if limbs == "arms":
        for side in (-195, 195):
            anatomy += [(_within((x - side) / 33, (y - rest - 33) / 33), 40)]
            anatomy += [(_within((x - side) / 9, (y - rest - 33) / 9), 900)]
    if limbs == "hands":  # flat on the table, with thin, straight fingers
        height, across = y - top, abs(x) - 165
        anatomy += [((height > 0) & (height < 22) & (across > 0) & (across < 62) & (z > 20), 40)]
        for radius, value in ((5.5, 40), (2, 600)):
            finger = _within((across % 16 - 8) / radius, (height - 5.5) / radius)
            anatomy += [(finger & (across > 0) & (across < 64) & (z > -80) & (z < 30), value)]
    if table_hu is None:
        return anatomy, []
    depth, half_width = top - y, 235 - abs(x)
    table = [((depth >= 0) & (depth < (45 if hollow else wall)) & (half_width > 0), table_hu)]
    return anatomy, [*table, ((depth >= wall) & (depth < 45 - wall) & (half_width > wall) & hollow, -960)]


def legs(x, y, z):
    anatomy = [(_within((abs(x) - 85) / (55 + z / 8), (y + 40) / (55 + z / 8)), 40)]
    anatomy += [(_within((abs(x) - 85) / 13, (y + 40) / 13), 1200)]
    return anatomy, trunk(x, y, z, gap=8)[1]


def head(x, y, z, holder=True, flare=0.0, dry=False):
    """With air cells, a nose and thin ears that touch the holder. The holder ends below the crown."""
    skull = _within(x / 72, y / 92, z / 105) & ~_within(x / 66, y / 86, z / 99)
    anatomy = [] if dry else [(_within(x / 77, y / 97, z / 110), 35)]
    anatomy += [(skull, 1200), (_within((abs(x) - 62) / 7, y / 12, z / 12) & (np.sin(y) * np.sin(z) > -0.3), -950)]
    anatomy += [(_within(x / 14, (y - 65) / 18, z / 25) & (abs(x) > 1.5), -1000)]
    if not dry:
        anatomy += [(_within(x / 8, (y - 98) / 20, z / 22), 35), (_within(x / 50, (y + 15) / 50) & (z < -60), 35)]
        anatomy += [((abs(x) > 72) & (abs(x) < 88) & _within((y - 2) / 4, z / 15), 35)]
        anatomy += [((abs(x) >= 84) & (abs(x) < 88) & _within((y + 10) / 17, z / 30), 35)]
    radius = np.hypot(x, np.minimum(y + 15, 0)) - flare * z
    return anatomy, [((radius >= 88) & (radius < 92) & (y < 25) & (z < 70), 350)] if holder else []


def casting(x, y, z):
    """A block with long, thin fins of its own material."""
    fins = (abs(x) < 200) & (abs(y) < 70) & ((y + 70) % 34 < 5)
    return [(((abs(x) < 50) & (abs(y) < 90)) | fins, 60)], []


def vault(x, y, z):
    """A dry arch of bone on two thick feet, over a rod that is as dense as flesh."""
    radius = np.hypot(x, y)
    return [((radius > 80) & (radius < 86) & (y > 0), 900), (np.hypot(abs(x) - 83, y) < 14, 900), (radius < 40, 30)], []


def potted_plant(x, y, z):
    radius = np.hypot(x, y)
    return [((radius > 110) & (radius < 115) & (z < 20), 900), (radius < 30, 0)], []
