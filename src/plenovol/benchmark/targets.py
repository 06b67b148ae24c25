"""What the renderer aims to reach, beside what was measured."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from plenovol.benchmark.generated import OPAQUE_NOISE
from plenovol.benchmark.report import Figures, Results, is_large, runs, summary, table, without_heart
from plenovol.benchmark.scenes import HEART

# Times VTK: the geometric mean over the scenes, and the slowest scene.
_SPEEDS = {
    ("auto", "grid"): (128, 50),
    ("auto", "portrait"): (64, 25),
    ("direct", "grid"): (4, 3),
    ("direct", "portrait"): (4, 3),
}
_GRID_PSNR, _ROW_PSNR = 42, 40


class Target(NamedTuple):
    """`figures` are by scene or job. Each must be at least `limit`, or at most if `at_most` is set."""

    name: str
    limit: float
    figures: Mapping[str, float]
    at_most: bool = False

    @property
    def misses(self) -> list[str]:
        sign = -1 if self.at_most else 1
        return [name for name, figure in self.figures.items() if sign * figure < sign * self.limit]


def targets(parts: Figures) -> list[Target]:
    """Those that the measured `parts` bear on."""
    found = list(_scene_targets(parts.get("scenes", {})))
    lower = {name: min(views.values()) for name, views in without_heart(parts.get("agreement", {})).items()}
    found.append(Target("direct, unlit: dB from VTK", 38, lower))
    found += _wide_targets(parts["wide"]["jobs"]) if "wide" in parts else []
    return [target for target in found if target.figures]


def _scene_targets(scenes: Results) -> Iterator[Target]:
    for (method, rig), (mean, least) in _SPEEDS.items():
        if not (every := runs(scenes, rig, method)):
            continue
        title, real = f"{method}, {rig}", without_heart(every)
        yield Target(f"{title}: times VTK, geometric mean", mean, {"all": summary(real, "speedup")["mean"]})
        yield Target(f"{title}: times VTK", least, _column(real, "speedup"))
        if method == "auto":
            psnr = _GRID_PSNR if rig == "grid" else _ROW_PSNR
            spare = {name: run["psnr"] - min(psnr, run["direct_psnr"]) for name, run in every.items()}
            yield Target(f"{title}: dB above {psnr} or direct", 0, spare)
        else:
            converged = _column(every, "converged_psnr")
            step = {name: converged.pop(name) for name in {"step"} & converged.keys()}
            yield Target(f"{title}: dB from the converged ray", 48, converged)
            yield Target(f"{title}: the same with a step for a transfer function", 40, step)
        yield Target(f"{title}: dB that the estimate is off by", 1, _estimate_errors(every), at_most=True)
    if heart := runs(scenes, "grid", "auto").get(HEART):
        yield Target("auto, grid: times direct", 15, {HEART: heart["over_direct"]})
    if peak := scenes.get("chest", {}).get("peak_mb"):
        yield Target("peak memory, MB", 500, {"chest": peak}, at_most=True)


def _wide_targets(jobs: Results) -> Iterator[Target]:
    jobs = {name.split()[0]: {**job, "noise": OPAQUE_NOISE in name} for name, job in jobs.items()}
    large = {name: job for name, job in jobs.items() if is_large(job) and not job["noise"]}
    yield Target("wide, 32 views of 256 px or more: times direct", 5, _column(large, "over_direct"))
    yield Target("wide: time over direct's", 1.15, {name: 1 / job["over_direct"] for name, job in jobs.items()}, True)
    yield Target("wide: dB that the estimate is off by", 2, _estimate_errors(jobs), at_most=True)
    asked = {name: job["psnr"] - job["quality"] for name, job in jobs.items() if job["quality"]}
    yield Target("wide: dB above the quality asked for", 0, asked)
    spare = {
        name: max(job["psnr"] - (_GRID_PSNR if job["rows"] > 1 else _ROW_PSNR), job["above_direct"])
        for name, job in jobs.items()
        if not job["quality"]
    }
    yield Target(f"wide: dB above {_GRID_PSNR} ({_ROW_PSNR} for a row) or direct", 0, spare)


def _column(results: Results, key: str) -> dict[str, float]:
    return {name: figures[key] for name, figures in results.items()}


def _estimate_errors(results: Results) -> dict[str, float]:
    return {name: abs(figures["estimated_psnr"] - figures["psnr"]) for name, figures in results.items()}


def targets_table(found: list[Target]) -> str:
    """Each target beside its worst figure, and the scenes or jobs that miss it."""
    rows = []
    for target in found:
        worst = (max if target.at_most else min)(target.figures, key=target.figures.__getitem__)
        row = {
            "limit": f"{'at most' if target.at_most else 'at least'} {target.limit:g}",
            "worst": f"{target.figures[worst]:.2f} ({worst})",
            "verdict": "MISSED: " + " ".join(target.misses) if target.misses else "met",
        }
        rows.append((target.name, row))
    return table("Figure", {"Target": "{limit}", "Worst": "{worst}", "Verdict": "{verdict}"}, rows)
