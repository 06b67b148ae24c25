"""The spans of a run of strides, as one part of a scene fills them."""

from typing import NamedTuple

from plenovol.kernels.blending import Matter
from plenovol.kernels.compile import device
from plenovol.kernels.lanes import Array, Floats, single
from plenovol.kernels.mixing import span_of, stacked
from plenovol.kernels.rays import STRIDE

MOST_SPANS = 12


class Spans(NamedTuple):
    first: int  # stride
    at: Array  # [stride - first]
    filled: Array  # [1]: a bit for each span that holds anything; the others are not initialised
    alone: bool  # only one volume is in the run, so it blends its steps at once and fills no spans


@device
def add_to_span(spans: Spans, stride: int, matter: Matter, place: Floats, variance: Floats) -> None:
    """Behind what the stride's span holds. `place` is in planes."""
    slot, span = stride - spans.first, span_of(matter, place - STRIDE * single(stride), variance)
    spans.at[slot] = stacked(spans.at[slot], span) if spans.filled[0] >> slot & 1 else span
    spans.filled[0] |= 1 << slot
