"""What drawing costs on each back end."""

from operator import mul
from typing import NamedTuple


class Work(NamedTuple):
    """Amounts of each kind of work, or the seconds that one of each takes. A packet is 16 rays or pixels."""

    cast_packets: float = 0  # set up, and led through empty space
    samples: float = 0  # packets of them, in a quick march
    gradients: float = 0
    fine_samples: float = 0  # the same counts, where the march is converged or fine instead
    fine_gradients: float = 0
    swept_packets: float = 0  # each time that one is taken up in a segment of the sweep
    speck_packets: float = 0  # the same, for the further rays around specks
    blended_packets: float = 0  # of a slab, into a view
    written_packets: float = 0
    enlarged_packets: float = 0
    jobs: float = 0  # tiles times key views


def seconds(work: Work, costs: Work) -> float:
    return sum(map(mul, work, costs))


# On one core, from benchmarks/fit_models.py. Only their ratios matter.
CPU_COSTS = Work(
    cast_packets=4.34e-07,
    samples=6.96e-08,
    gradients=2.46e-07,
    fine_samples=8.94e-08,
    fine_gradients=3.65e-07,
    swept_packets=1.76e-07,
    speck_packets=4.2e-06,
    blended_packets=4.15e-09,
    written_packets=4e-08,
    enlarged_packets=9.05e-08,
    jobs=0.000562,
)
