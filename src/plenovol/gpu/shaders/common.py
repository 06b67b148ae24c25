"""What several shaders share."""

from plenovol.gpu.device import shader
from plenovol.gpu.wgsl.primitives import thread
from plenovol.kernels.lanes import Array

THREADS = 64  # in a workgroup whose threads do not work as a packet
WORDS_PER_FILL = 16 * THREADS


def workgroups_for(items: int, each: int = THREADS) -> int:
    return -(-items // each)


def item_of(workgroup: int) -> int:
    return int(workgroup * THREADS + thread())


def check_loops(faults: Array) -> None:
    """Once a thread's loops have made 65,535 turns, lavapipe silently ends each after one. This loop needs two."""
    turns = 0
    while turns < len(faults):
        turns += 1
    if turns != len(faults):
        faults[0] = 1


@shader(THREADS)
def fill(workgroup: int, array: Array, value: int) -> None:
    for turn in range(WORDS_PER_FILL // THREADS):
        if (index := workgroup * WORDS_PER_FILL + turn * THREADS + thread()) < len(array):
            array[index] = value
