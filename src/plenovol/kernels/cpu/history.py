"""What a packet remembers as it goes. A slab is only a few steps thick, so starting each afresh would be dear.

A trail is four triples of packets: its last readings, then the ends of its rays and the plane of the middle reading.
"""

from plenovol.kernels.compile import device
from plenovol.kernels.cpu.packet import broadcast, lane
from plenovol.kernels.inputs import Space
from plenovol.kernels.lanes import ONE, Array
from plenovol.kernels.rays import Ray, between, clipped

OVERLAP = 3  # readings that one stretch of steps shares with the next
HISTORY_TRIPLES = OVERLAP + 1


@device
def start_history(history: Array, space: Space, ray: Ray) -> None:
    ray = clipped(space, ray)
    history[OVERLAP] = ray.enter, ray.leave, broadcast(-ONE)


@device
def as_clipped(history: Array, ray: Ray) -> Ray:
    """The ray, clipped as it was when the trail began."""
    enter, leave, _ = history[OVERLAP]
    return between(ray, enter, leave)


@device
def remember(history: Array, plane: float, readings: Array, first: int) -> None:
    """Keep the readings from `first` on, which lie before, on and after `plane`."""
    for slot in range(OVERLAP):
        history[slot] = readings[first + slot]
    enter, leave, _ = history[OVERLAP]
    history[OVERLAP] = enter, leave, broadcast(plane)


@device
def recall(history: Array, plane: float, readings: Array) -> int:
    """Fill the first readings of a stretch from `plane`, if they were kept. Returns how many."""
    if lane(history[OVERLAP][2], 0) != plane:
        return 0
    for slot in range(OVERLAP):
        readings[slot] = history[slot]
    return OVERLAP
