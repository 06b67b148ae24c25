"""What drawing costs on each back end."""

from typing import NamedTuple


class Work(NamedTuple):
    """Amounts of each kind of work, or the seconds that one of each takes. A packet is 16 rays or pixels."""

    cast_packets: float = 0  # set up, and led through empty space
    samples: float = 0  # packets of them, in a quick march
    gradients: float = 0
    fine_samples: float = 0  # the same counts, where the march is converged instead
    fine_gradients: float = 0
    swept_packets: float = 0  # each time that one is taken up in a segment of the sweep
    blended_packets: float = 0  # of a slab, into a view
    written_packets: float = 0
    enlarged_packets: float = 0
    jobs: float = 0  # tiles times key views


def seconds(work: Work, costs: Work) -> float:
    return sum(amount * cost for amount, cost in zip(work, costs, strict=True))


# On one core, from benchmarks/fit_models.py. Only their ratios matter.
CPU_COSTS = Work(1e-6, 1e-7, 1.3e-7, 1.3e-7, 2.4e-7, 3e-7, 2e-8, 1.5e-8, 8e-8, 5e-4)
