"""How finely rays are integrated. A weight is the share of a pixel's light that some steps absorb."""

import math
from typing import NamedTuple

import numpy as np

from plenovol.kernels.inputs import Quadrature
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.tables import TransferTables

_OCTAVES = 8  # halvings of the remaining light that have thresholds of their own
_HARD_OCTAVES = 3  # behind more, an edge that is slightly misplaced does not show


class Precision(NamedTuple):
    strides_per_voxel: float  # a stride is the longest step
    cutoff: float  # a ray ends when it can add no more weight than this
    dense: float  # a stride that may have more weight takes two steps
    hard: float  # one whose optical depth, in base 2, may be greater takes four
    hardest: float  # and then `most_steps`
    most_steps: int
    peak_steps: int  # 2 or 4, in a stride that may hold a new maximum
    faint: float  # neighbouring steps share one shading while their weights add up to less
    two_points: float = math.inf  # a step of more weight is shaded at two points
    three_points: float = math.inf


# For `reference`, and for pictures that must come very close to it.
FINE = Precision(
    3,
    cutoff=1 / 2048,
    dense=0.002,
    hard=1,
    hardest=2,
    most_steps=8,
    peak_steps=4,
    faint=2e-4,
    two_points=0.002,
    three_points=0.02,
)
# For probes. Their staggered rays average out much of their own error, but not what they would share with QUICK.
CHECK = Precision(
    2, cutoff=1 / 512, dense=0.012, hard=2, hardest=4, most_steps=8, peak_steps=4, faint=0.005, two_points=0.03
)
# For `direct`.
CONVERGED = Precision(
    1,
    cutoff=1 / 256,
    dense=0.01,
    hard=2.5,
    hardest=8,
    most_steps=10,
    peak_steps=4,
    faint=0.003,
    two_points=0.012,
    three_points=0.08,
)
# For most slabs.
QUICK = Precision(1, cutoff=1 / 50, dense=0.06, hard=8, hardest=8, most_steps=6, peak_steps=2, faint=0.014)
DRAFT = Precision(
    0.75, cutoff=1 / 50, dense=0.15, hard=math.inf, hardest=math.inf, most_steps=4, peak_steps=2, faint=0.04
)


def quadrature_of(precision: Precision, tables: TransferTables, stride: float, iso: float) -> Quadrature:
    """For strides of `stride` mm. Those that may cross the stored value `iso` count as dense."""
    if tables.maximum:
        cut_from = np.array([[-np.inf, -np.inf if precision.peak_steps > 2 else np.inf, np.inf]])
    else:
        octaves = np.arange(_OCTAVES)
        # As the light fades a stride weighs less, and at first fewer strides remain whose errors could add up too.
        opacities = precision.dense * 2.0 ** (octaves + np.minimum(octaves, 2))
        with np.errstate(divide="ignore"):
            dense = -np.log2(np.maximum(1 - opacities, 0))
        hard = np.where(octaves[:, None] < _HARD_OCTAVES, [precision.hard, precision.hardest], np.inf)
        cut_from = tables.lowest_reaching(np.column_stack([dense, hard]) / stride)
    cut_from[:, 0] = np.minimum(cut_from[:, 0], iso)
    cutoff, faint, two_points, three_points = map(
        single, (precision.cutoff, precision.faint, precision.two_points, precision.three_points)
    )
    return Quadrature(cutoff, faint, two_points, three_points, cut_from.astype(np.float32), precision.most_steps)
