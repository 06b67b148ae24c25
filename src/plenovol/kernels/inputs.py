"""What the kernels are told about a scene and a camera."""

from typing import Any, NamedTuple

from plenovol.kernels.lanes import Array, Triple

BLOCK_SHIFT = 2
BLOCK = 1 << BLOCK_SHIFT  # cells along the side of a block that is skipped as one
PADDING = (1, 2)  # voxels repeated before and after each axis, so that no read needs a bounds check
MOST_STEPS_PER_STRIDE = 12
MOST_SLABS_PER_SEGMENT = 8
SHOWN_LEVELS = 1 << 15
FINE_LEVELS = 1 << 16
LEVELS = 512
GRADIENT_LEVELS = 1024
FULL_SHADOW = (1 << 15) - 1
MARGIN_BITS = 8  # of a label's word: see `labels`
MOST_PARTS = 66  # the scan and its cut face, 15 overlays and 16 layers of labels, on both sides of a cutaway

SCAN, OVERLAY, LABELS, FACE = range(4)  # the kinds of part
WHOLE, BEFORE_CUTAWAY, BEHIND_CUTAWAY = range(3)  # how much of each ray a part takes

Affine = tuple[Triple, Triple, Triple, Triple]  # what x, y and z each add, and where the origin goes


class Voxels(NamedTuple):
    """The voxels of a part, whose type the kernels learn only as they run. Those that are not in use are empty."""

    octets: Array  # uint8 values
    shorts: Array  # int16 values, or the words of up to 255 labels
    singles: Array  # float32 values
    words: Array  # int32: those of more labels, or each voxel's own colour


class Grid(NamedTuple):
    """Padded voxels, flat, with x fastest."""

    voxels: Array  # or, in a mixture, Voxels
    total: int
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
    nodes: Array  # empty, unless the function has more detail than the entries hold: see `detail`
    nodes_around: Array  # [fine level, 2], flat


class Space(NamedTuple):
    """Where there is something to see."""

    clearance: Array  # for each block, how many blocks away the nearest visible one is, flat, with x fastest
    row: int
    sheet: int  # with 0, nothing is skipped
    half_spaces: Array  # rows (a, b, c, d) in voxel coordinates


class Light(NamedTuple):
    lit: bool
    ambient: float
    diffuse: float
    specular: float
    shininess: float
    direction: Triple


class Occlusion(NamedTuple):
    """The light volume, as one volume or layer of labels reads it."""

    strength: float  # with 0, nothing else is read
    lift: float  # mm off a surface, where its light is read
    shadow: Grid  # of int16, up to FULL_SHADOW
    cell_from_voxel: Affine


class Medium(NamedTuple):
    grid: Grid
    tables: Tables
    space: Space
    light: Light
    background: Triple
    maximum: bool  # maximum intensity projection
    occlusion: Occlusion
    mixture: Any = None  # a Mixture, whose parts then stand in for the grid and the space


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


class Quadrature(NamedTuple):
    """How finely rays are integrated. A weight is the share of a pixel's light that some steps absorb."""

    cutoff: float  # a ray ends when it can add no more weight than this
    faint: float  # neighbouring steps share one shading while their weights add up to less
    two_points: float  # a step of more weight is shaded at two points
    three_points: float
    # [octaves that the light has faded, 3]: the values above which a stride takes two steps, four, and the most.
    cut_from: Array
    most_steps: int


class Part(NamedTuple):
    """One volume of a scene, one layer of its labels or its cut face, as a rig sees it."""

    kind: int
    medium: Medium  # the entries of labels are the opacity and colour of each
    geometry: RayGeometry
    quadrature: Quadrature  # labels always take `most_steps`
    side: int
    cutaway: Array  # half-spaces, in voxel coordinates


class Mixture(NamedTuple):
    """Parts that share their planes. The mixture's own rays are in mm along the camera's axes."""

    parts: Array  # see `cpu.mixture.store_part`
    size: int
    mask: Part  # of one label
    masked: bool  # otherwise `mask` is any part


class Supersampling(NamedTuple):
    """A pixel is the mean of some `rays`, or of `edge_rays` where those differ by over `contrast`."""

    rays: int
    edge_rays: int
    contrast: float = 0.0  # in the sum of red, green and blue


RAY_COUNTS = 1, 2, 4, 6, 9, 12, 16  # that a pixel can have; or any greater square
ONE_RAY = Supersampling(1, 1)


class DepthRule(NamedTuple):
    """A ray's depth is where its opacity passes `high`, else `low`; or where its value first reaches `iso`.

    With `mean`, it is instead the mean over its samples, weighted by the light that each adds to the pixel times
    its opacity: misplacing a surface shows far more than misplacing haze.
    """

    low: float
    high: float
    iso: float
    mean: bool


class KeyView(NamedTuple):
    """The view that is swept into slabs."""

    eye: tuple[float, float]  # mm right of and below the camera
    rays: int  # through each pixel
    side_eyes: tuple[tuple[float, float], tuple[float, float]]  # mm from that eye to two whose highlights are kept too
    highlight_gain: float  # the factor on the stored differences between their highlights and its own
    segments: Array  # the planes between segments
    slab_of: Array  # [stride]
    drift: Array  # [segment, 2]: whole pixels that the outermost view moves against it since the segment before


class Shifts(NamedTuple):
    """How each slab moves along one axis, for each view along it. Weights are in 16-bit fixed point."""

    order: Array  # [slab, turn]: the views in the order in which they take the slab
    pixel: Array  # [slab, turn]: the slab's pixel at or before the tile's first pixel
    phase: Array  # [slab, turn]: the filter for the fraction of a pixel beyond that
    filters: Array  # [phase, 4]: weights for the pixels from one before to two after
    highlight: Array  # [slab, turn, 2]: weights for the two side highlights
