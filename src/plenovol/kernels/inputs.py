"""What the kernels are told about a scene and a camera. All real numbers are float32."""

from typing import NamedTuple

from plenovol.kernels.lanes import Array, Triple

BLOCK_SHIFT = 2
BLOCK = 1 << BLOCK_SHIFT  # cells along the side of a block that is skipped as one
PADDING = (1, 2)  # voxels repeated before and after each axis, so that no read needs a bounds check
PROBE_SIDE = 4  # pixels along the side of a square of true rays
FINE_LEVELS = 1 << 16
LEVELS = 512
GRADIENT_LEVELS = 1024


class Grid(NamedTuple):
    """Padded voxels, flat, with x fastest."""

    voxels: Array
    row: int
    sheet: int
    last: Triple  # coordinates of the last voxel


class Tables(NamedTuple):
    """A transfer function. See `classify` for the layout."""

    floor: float  # no value up to this one is visible
    fine_scale: float
    fine_offset: float
    level_of: Array
    entries: Array
    gradient_scale: float  # zero where there is no gradient opacity
    gradient_opacity: Array


class Space(NamedTuple):
    """Where there is something to see."""

    clearance: Array  # for each block, how many blocks away the nearest visible one is, flat, with x fastest
    row: int
    sheet: int
    half_spaces: Array  # rows (a, b, c, d) in voxel coordinates


class Light(NamedTuple):
    lit: bool
    ambient: float
    diffuse: float
    specular: float
    shininess: float
    direction: Triple


class Medium(NamedTuple):
    grid: Grid
    tables: Tables
    space: Space
    light: Light
    background: Triple
    maximum: bool  # maximum intensity projection


class RayGeometry(NamedTuple):
    """A rig. Every ray of every view is sampled on the same planes, which face the camera."""

    right: Triple  # the camera's axes, in voxels per mm
    down: Triple
    forward: Triple
    anchor: Triple  # the voxel where the camera's axis meets plane 0
    near: float  # the depth of plane 0, in mm
    step: float  # mm between planes
    stretch: float  # that step, over the one that the tables were made for
    pitch: tuple[float, float]  # one over the focal lengths
    centre: tuple[float, float]  # the pixel on the camera's axis
    convergence: float


class DepthRule(NamedTuple):
    """A ray's depth is where its opacity passes `high`, else `low`; or where its value first reaches `iso`.

    With `mean`, it is instead the mean over its samples, weighted by the light that each adds to the pixel times
    its opacity: misplacing a surface shows far more than misplacing haze.
    """

    low: float
    high: float
    iso: float
    mean: bool


class Shifts(NamedTuple):
    """How each slab moves along one axis for each view along it, as a filter of four taps."""

    pixel: Array  # [slab, view, tap]: the slab's pixel that the tap reads for the tile's first pixel
    phase: Array  # [slab, view, tap]
    weight: Array  # [slab, view, tap]
    tilt: Array  # [slab, view]: the view's slope, less that of the key view
    phases: int
