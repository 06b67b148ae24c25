"""Generated volumes and cameras, and ways to measure pictures of them."""

import naive
import numpy as np
from scipy.ndimage import gaussian_filter

import plenovol as pv

RAINBOW = pv.TransferFunction(
    [[0.35, 0.1, 0.2, 0.9, 0], [0.55, 0.2, 0.9, 0.3, 0.08], [0.8, 1, 0.3, 0.1, 0.4], [1, 1, 1, 1, 0.6]]
)
# Every way to make views, as keywords of `Renderer.render`.
METHODS = {
    "direct": {"method": "direct"},
    "layers": {"method": "layers"},
    "auto": {"method": "auto"},
    "draft": {"method": "auto", "quality": "draft"},
    "warp": {"method": "warp"},
}


def centred(data, axes=(1, 1, 1), **options):
    """A volume with its middle at the origin. `axes` is a spacing, or the 3x3 part of the affine."""
    affine = np.eye(4)
    affine[:3, :3] = np.diag(axes) if np.ndim(axes) == 1 else axes
    affine[:3, 3] = -affine[:3, :3] @ (np.subtract(data.shape, 1) / 2)
    return pv.Volume(data, affine, **options)


def coordinates(shape):
    """[i, j, k, 3], in voxels from the middle."""
    return np.moveaxis(np.indices(shape), 0, -1) - np.subtract(shape, 1) / 2


def bead(shape, centre, radius):
    """Falls from 1 at `centre` to 0.5 at `radius`."""
    return np.exp2(-((coordinates(shape) - centre) ** 2).sum(axis=-1) / radius**2)


def clouds(shape=(20, 24, 17), smoothness=2.0, seed=0):
    """Smooth noise from 0 to 1, with no symmetry."""
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothness, mode="wrap")
    return (noise - noise.min()) / np.ptp(noise)


def vessels(side=64, count=14, seed=0):
    """Winding threads, about a voxel thick, from 0 to 1."""
    rng, data = np.random.default_rng(seed), np.zeros((side,) * 3)
    for _ in range(count):
        phases = np.linspace(0, 2, 40 * side)[:, None] * rng.uniform(0.5, 2.5, 3) + rng.uniform(0, 7, 3)
        data[tuple((side * (0.5 + 0.45 * np.sin(phases))).astype(int).T)] = 1
    data = gaussian_filter(data, 0.6)
    return data / data.max()


def cloud_scene(**options):
    return pv.Scene(centred(clouds()), RAINBOW, **options)


def oblique_camera(distance=60.0, size=(40, 32), fov=30):
    return pv.Camera(distance * naive.unit(np.array([0.55, 0.8, 0.25])), (0, 0, 0), fov=fov, size=size)


def front_camera(distance=100.0, size=(33, 33), fov=30):
    """Its right is -x, its down is -z, and depth is `distance` - y."""
    return pv.Camera((0, distance, 0), (0, 0, 0), fov=fov, size=size)


def centroid(brightness):
    """(x, y) of a picture [y, x]."""
    return (np.indices(brightness.shape) * brightness).sum(axis=(1, 2))[::-1] / brightness.sum()


def view_errors(views, truth, rig):
    """The mean square error of every view but the camera's own."""
    novel = [view for view in np.ndindex(rig.shape) if view != rig.reference] or [(0, 0)]
    return np.array([np.mean(np.subtract(views[view], truth[view], dtype=np.float32) ** 2) for view in novel])


def decibels(error):
    return 10 * np.log10(255**2 / max(error, 1e-6))
