"""Generated volumes and cameras, and ways to measure pictures of them."""

import naive
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import plenovol as pv
from plenovol.rendering.backends.costs import Work

RAINBOW = pv.TransferFunction(
    [[0.35, 0.1, 0.2, 0.9, 0], [0.55, 0.2, 0.9, 0.3, 0.08], [0.8, 1, 0.3, 0.1, 0.4], [1, 1, 1, 1, 0.6]]
)
SURFACE = pv.TransferFunction([[0.55, 0.9, 0.5, 0.3, 0], [0.6, 1, 0.9, 0.8, 0.9]])
THREADS = pv.TransferFunction([[0.1, 0.8, 0.1, 0.1, 0], [0.4, 1, 0.9, 0.7, 0.9]])
# Every way to make views, as keywords of `Renderer.render`.
METHODS = {
    "direct": {"method": "direct"},
    "layers": {"method": "layers"},
    "auto": {"method": "auto"},
    "draft": {"method": "auto", "quality": "draft"},
    "warp": {"method": "warp"},
}


def large(*values):
    """A case that an emulated GPU would take too long for."""
    return pytest.param(*values, marks=pytest.mark.large)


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


class Truth:
    """The true pixels of a light field, or of a random `most` of its squares of 4 x 4, which is far quicker."""

    def __init__(self, renderer, rig, most=1500):
        (width, height), count = rig.camera.size, np.prod(rig.shape)
        view, top, left = np.mgrid[:count, :height:4, :width:4].reshape(3, -1)
        # Each place in the picture is taken about equally often, in random views.
        turns = np.random.default_rng(0).random((count, len(view) // count)).argsort(axis=0).ravel()
        chosen = turns < np.ceil(most * count / len(view))
        view, top, left = view[chosen], top[chosen], left[chosen]
        squares = renderer.true_squares(rig, view, np.column_stack([left, top]))
        down, across = np.indices((4, 4))
        view, y, x = np.broadcast_arrays(view[:, None, None], top[:, None, None] + down, left[:, None, None] + across)
        inside = (y < height) & (x < width)
        self._pixels = (*np.unravel_index(view[inside], rig.shape), y[inside], x[inside])
        self._colours = squares[inside]

    def psnr(self, field):
        return naive.psnr(field.views[self._pixels], self._colours)

    def assert_estimated(self, field, within):
        """Above 54 dB the error is mostly rounding, which nobody can see."""
        estimated, actual = field.estimated_psnr, self.psnr(field)
        assert abs(min(estimated, 54) - min(actual, 54)) <= within, f"{field.method}: {estimated=:.1f}, {actual=:.1f}"


def default_quality(rig, truth, direct):
    """What `auto` promises when no quality is asked for, given the light field of `direct`."""
    return min(42 if rig.shape[0] > 1 else 40, truth.psnr(direct))


def favour_slabs(renderer):
    """Make rays all that costs, as they nearly are in a job of full size."""
    renderer.backend.costs = Work(1e-6, 1e-7, 1e-7, 2e-7, 2e-7, blended_packets=2e-9)
    return renderer
