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
    hard: float  # one whose optical depth, in base 2, may be greater takes `hard_steps`
    hard_steps: int
    faint: float  # neighbouring steps share one shading while their weights add up to less
    two_points: float  # a step of more weight is shaded at two points
    three_points: float


# `direct`, and what the slabs of `auto` use when their own integration is what falls short.
CONVERGED = Precision(1, 1 / 256, 0.01, 8, 8, 0.003, 0.012, 0.08)
# `reference`, and the checks of pictures that are themselves very close to the truth.
FINE = Precision(3, 1 / 2048, 0.002, 2, 8, 0.0002, 0.002, 0.02)
# The staggered rays of a probe average out much of their error, but not what they would share with QUICK.
CHECK = Precision(2, 1 / 512, 0.012, 4, 4, 0.005, 0.03, math.inf)
QUICK = Precision(1, 1 / 64, 0.06, 8, 6, 0.014, math.inf, math.inf)
DRAFT = Precision(0.75, 1 / 64, 0.15, math.inf, 2, 0.04, math.inf, math.inf)


def quadrature_of(precision: Precision, tables: TransferTables, stride: float, iso: float) -> Quadrature:
    """For strides of `stride` mm. Those that may cross the stored value `iso` count as dense."""
    if tables.maximum:  # a stride that may hold a new peak is always cut
        dense_from, hard_from = (
            np.full(1, -np.inf),
            np.full(1, -np.inf if precision.dense <= CONVERGED.dense else np.inf),
        )
    else:
        # As the light fades a stride weighs less, and at first fewer strides remain whose errors could add up too.
        opacities = precision.dense * 2.0 ** (np.arange(_OCTAVES) + np.minimum(np.arange(_OCTAVES), 2))
        with np.errstate(divide="ignore"):
            dense_from = tables.lowest_reaching(-np.log2(np.maximum(1 - opacities, 0)) / stride)
        hard_from = tables.lowest_reaching(
            np.where(np.arange(_OCTAVES) < _HARD_OCTAVES, precision.hard / stride, np.inf)
        )
    weights = map(single, (precision.cutoff, precision.faint, precision.two_points, precision.three_points))
    thresholds = np.float32(np.minimum(dense_from, iso)), np.float32(hard_from)
    return Quadrature(*weights, *thresholds, precision.hard_steps)  # type: ignore[call-arg]
