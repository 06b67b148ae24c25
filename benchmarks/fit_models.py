"""Fit the coefficients with which `auto` forecasts a plan's error and cost, and print them as code.

It draws jobs of the wide set by random plans, and measures each one's error against true pixels and its time on one
core. Paste the results into rendering/methods/forecast.py and rendering/backends/costs.py.

Usage: python benchmarks/fit_models.py DATA_FOLDER MEASUREMENTS [SEED ...]

Each seed's measurements take about five minutes, and are kept in the folder MEASUREMENTS, so that changed terms can be
fitted again at once. All that are there are used. Judge the result on a seed that is not among them.
"""

import pickle
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

import plenovol as pv
from plenovol.benchmark.wide import wide_jobs
from plenovol.rendering.backends.costs import Work
from plenovol.rendering.methods.decide import Goal, Situation, option_for
from plenovol.rendering.methods.estimate import Probes
from plenovol.rendering.methods.forecast import ROUNDING, Causes, causes, work_of
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.pilot import Pilot, cast_pilot
from plenovol.rendering.methods.plans import DIRECT, March, Outline, Plan
from plenovol.rendering.methods.stopwatch import Stopwatch

PLANS_PER_JOB = 8
LONGEST_SECONDS = 1.0  # plans that are forecast to take longer are not tried
PROBES = 2500
LEAST_ERROR = 0.5  # 51 dB: a forecast need not tell smaller errors apart


class Measurement(NamedTuple):
    job: str
    outline: Outline
    pilot: Pilot
    plan: Plan
    error: float
    seconds: float


def random_slab_plan(outline: Outline, pilot: Pilot, rng: np.random.Generator) -> Plan:
    keys = list(outline.fans)
    scale = float(
        rng.choice(
            [scale for scale in (0.25, 0.5, 1, 1, 1, 1, 2, 2, 3) if scale >= min(1.2 / outline.pixels_per_voxel, 1)]
        )
    )
    return Plan(
        rays=max(int(rng.choice([1, 1, 1, 1, 2, 2, 4])), pilot.least_rays if scale <= 1 else 1),
        march=list(March)[rng.choice(3, p=[0.6, 0.3, 0.1])],
        keys=keys[min(rng.geometric(0.6), len(keys)) - 1],
        spacing=float(np.exp(rng.uniform(np.log(0.2), np.log(1.8)))),
        scale=scale,
    )


def measure(name: str, renderer: pv.Renderer, rig: pv.Rig, slabs: bool, rng: np.random.Generator) -> Iterator[tuple]:
    backend, prepared = renderer.backend, renderer.prepared
    views = backend.blank(*rig.shape, *rig.camera.size)
    canvas = Canvas(backend, prepared, rig, views, Stopwatch())
    pilot = cast_pilot(canvas)
    situation = Situation(canvas.outline, pilot, backend.costs, Goal(0, False))
    plans = [random_slab_plan(canvas.outline, pilot, rng) for _ in range(4 * PLANS_PER_JOB * slabs)]
    options = [
        option_for(situation, plan) for plan in plans or [DIRECT, Plan(1, March.QUICK), Plan(int(rng.choice([2, 4])))]
    ]
    probes = Probes(backend, prepared, rig, views, PROBES)
    for option in [option for option in options if option and option.seconds < LONGEST_SECONDS][:PLANS_PER_JOB]:
        start = process_time()
        canvas.draw(option.plan, canvas.outline.tiles)
        seconds = process_time() - start
        probes.add(PROBES)
        yield name, canvas.outline, pilot, option.plan, probes.estimate().error, seconds


def measure_seed(data: Path, seed: int) -> list[tuple]:
    rng, rows = np.random.default_rng(seed), []
    for job in wide_jobs(data, seed):
        print(job.name, file=sys.stderr)
        renderer = pv.Renderer(job.scene, device="cpu", threads=1)
        rows += measure(job.name, renderer, job.rig, True, rng)
        rows += measure(job.name, renderer, replace(job.rig, right=(0,), down=(0,), quilt=None), False, rng)
    return rows


def fit(terms: NDArray[Any], measured: NDArray[Any], least: float) -> NDArray[Any]:
    """Coefficients, none negative, that bring the sums of the terms closest in ratio to what was measured."""
    scale = measured.mean() / np.maximum(terms.mean(axis=0), 1e-30) / terms.shape[1]

    def misfit(factors: NDArray[Any]) -> NDArray[Any]:
        return np.log((terms @ (factors * scale) + least) / (measured + least))

    result = least_squares(misfit, np.ones(len(scale)), bounds=(0, np.inf), loss="soft_l1", f_scale=0.2)
    low, middle, high = np.exp(np.quantile(result.fun, [0.1, 0.5, 0.9]))
    print(f"# Forecast over measured, for {len(measured)} plans: {middle:.2f}, and {low:.2f} to {high:.2f} for 8 in 10")
    return result.x * scale


def main(data: Path, folder: Path, seeds: list[int]) -> None:
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        (folder / f"{seed}.pickle").write_bytes(pickle.dumps(measure_seed(data, seed)))
    rows = [Measurement(*row) for path in sorted(folder.glob("*.pickle")) for row in pickle.loads(path.read_bytes())]
    inputs = [(row.outline, row.pilot, row.plan, row.plan.keys and row.outline.slabbing(row.plan)) for row in rows]
    for name, kind, terms_of, measured, least in (
        ("COEFFICIENTS", Causes, causes, [row.error - ROUNDING * row.pilot.cover for row in rows], LEAST_ERROR),
        ("CPU_COSTS", Work, work_of, [row.seconds for row in rows], 0.002),
    ):
        factors = fit(np.array([terms_of(*each) for each in inputs], float), np.array(measured), least)
        values = ", ".join(f"{field}={factor:.3g}" for field, factor in zip(kind._fields, factors, strict=True))
        print(f"{name} = {kind.__name__}({values})")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [int(seed) for seed in sys.argv[3:]])
