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
    speck_packets: float = 0  # the same, for the further rays around specks
    blended_packets: float = 0  # of a slab, into a view
    written_packets: float = 0
    enlarged_packets: float = 0
    jobs: float = 0  # tiles times key views


def seconds(work: Work, costs: Work) -> float:
    return sum(amount * cost for amount, cost in zip(work, costs, strict=True))


# On one core, from benchmarks/fit_models.py. Only their ratios matter.
CPU_COSTS = Work(1.6e-7, 7.7e-8, 2.9e-7, 1e-7, 3.2e-7, 1.8e-7, 1e-6, 5e-9, 6e-8, 7e-8, 9e-4)
