"""CT scans drawn from formulas, in which every voxel is known to be anatomy, table or air.

Each takes x, y and z in mm, with the patient on their back, and returns layers of (mask, HU): anatomy, then table.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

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
    data, masks = _drawn(shape, *subject(x, y, z, **options))
    data += np.random.default_rng(0).integers(-2 * noise, 2 * noise + 1, shape, "i2")
    return Scan(pv.Volume(data, affine, modality=modality), *masks)


def blurred(subject, extent=(500, 330, 240), spacing=(2.5, 2.5, 8), blur=0.6, noise=12, seed=0, **options):
    """As a scanner sees it: each voxel is the mean of finer ones, blurred by a Gaussian of `blur` voxels, and noisy.

    `anatomy` and `table` are the voxels that are at least half that, before the blur or after it.
    """
    random, split = np.random.default_rng(seed), int(np.ceil(spacing[0] / 1.3))
    shape = np.rint(np.divide(extent, spacing)).astype(int)
    x, y, z = np.ix_(
        *(
            (((np.arange(count * parts) + 0.5) / parts - count / 2 + random.uniform(-0.5, 0.5)) * step).astype("f4")
            for count, parts, step in zip(shape, (split, split, 1), spacing, strict=True)
        )
    )
    fine = _drawn((x.size, y.size, z.size), *subject(x, y, z, **options))
    data, *shares = (
        sum(each[row::split, column::split].astype("f4") for row, column in np.ndindex(split, split)) / split**2
        for each in (fine[0], *fine[1])
    )
    data, *soft_shares = (ndimage.gaussian_filter(each, (blur, blur, 0)) for each in (data, *shares))
    data += noise * random.standard_normal(shape, "f4")
    volume = pv.Volume(np.rint(data).astype("i2"), np.diag([*spacing, 1]), modality="CT")
    return Scan(volume, *(np.maximum(shares, soft_shares) >= 0.5))


def _drawn(shape, anatomy, table):
    data, masks = np.full(shape, -1000, "i2"), np.zeros((2, *shape), bool)
    for kind, layers in ((1, table), (0, anatomy)):
        for mask, value in layers:
            mask = mask & ~masks[1] if kind == 0 else np.broadcast_to(mask, shape)
            data[mask], masks[kind][mask] = value, True
    return data, masks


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


def on_couch(x, y, z, thing="baby", gap=0, table_hu=400, wall=4, hollow=True, mattress=0):
    """A `thing` that lies `gap` mm above a flat table, sunk into a `mattress` of foam that many mm thick."""
    y = y + 40
    table = [((y < -gap) & (y >= -gap - (40 if hollow else wall)) & (abs(x) < 150), table_hu)]
    table += [((y < -gap - wall) & (y >= wall - gap - 40) & (abs(x) < 150 - wall) & hollow, -960)]
    anatomy = THINGS[thing](x, y, z)
    foam = (y >= -gap) & (y < mattress - gap) & (abs(x) < 140) & (z < np.inf)
    for mask, _ in anatomy:
        foam &= ~mask
    return anatomy, [*table, (foam, -920)]


def _rod(x, y, radius):
    return _within(x / radius, y / radius)


def _baby(x, y, z):
    """Premature: its arms are 14 mm thick, and its chest wall is 5 mm."""
    arms, legs = (z > -30) & (z < 70), z < -50
    return [
        (_within(x / 42, (y - 30) / 30, z / 80), 30),
        (_within((abs(x) - 20) / 16, (y - 30) / 20, (z - 20) / 30), -600),
        (_within(x / 35, (y - 38) / 38, (z - 110) / 42), 400),
        (_within(x / 32, (y - 38) / 35, (z - 110) / 39), 25),
        (_rod(abs(x) - 60, y - 7, 7) & arms | _rod(abs(x) - 20, y - 10, 10) & legs, 30),
        (_rod(abs(x) - 60, y - 7, 2) & arms | _rod(abs(x) - 20, y - 10, 3) & legs, 600),
    ]


def _hand(x, y, z):
    """Flat, with its fingers apart, beside a thigh."""
    fingers, across = (x > 20) & (x < 108) & (z > -60) & (z < 40), (x - 20) % 22 - 11
    return [
        (_rod(x + 70, y - 55, 55) | (x > 22) & (x < 106) & (y > 0) & (y < 24) & (z >= 40), 40),
        (_rod(across, y - 7, 7) & fingers, 40),
        (_rod(across, y - 7, 3.5) & fingers, 900),
    ]


def _cast(x, y, z):
    """A leg in padding and plaster, beside a bare one."""
    shell = _rod(x - 60, y - 55, 55) & ~_rod(x - 60, y - 55, 50)
    shins = [(_rod(abs(x) - 60, y - np.where(x > 0, 55, 43), size), value) for size, value in ((43, 40), (12, 1200))]
    return [(shell, 700), *shins]


def _splint(x, y, z):
    """A leg that lies in half a cast."""
    return [(_rod(x, y - 50, 50) & ~_rod(x, y - 50, 45) & (y < 55), 700), (_rod(x, y - 50, 40 + z / 40), 40)]


def _nailed_legs(x, y, z):
    """Straight, with a nail in one shin, a plate just under the skin, and a fixator's rod outside it."""
    metal = _rod(x - 60, y - 30, 5) | (abs(x + 60) < 8) & (y > 4) & (y < 8) | _rod(x - 125, y - 60, 5)
    return [(_rod(abs(x) - 60, y - 40, 40), 40), (_rod(abs(x) - 60, y - 30, 13), 1200), (metal, 3000)]


def _water_phantom(x, y, z):
    return [(_rod(x, y - 80, 80), 130), (_rod(x, y - 80, 74), 0), (_rod(x, y - 20, 10), 950)]


def _tube(x, y, z):
    """A specimen on the floor of a tube."""
    return [(_rod(x, y - 35, 35) & ~_rod(x, y - 35, 32), 120), (_within(x / 22, (y - 20) / 17, z / 90), 40)]


THINGS = {
    "baby": _baby,
    "hand": _hand,
    "cast": _cast,
    "nails": _nailed_legs,
    "water": _water_phantom,
    "tube": _tube,
    "splint": _splint,
}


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
