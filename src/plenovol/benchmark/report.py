"""The benchmark's results as Markdown tables and a plot."""

import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import psutil

from plenovol.benchmark.scenes import HEART
from plenovol.support.atomic import replacing
from plenovol.support.resources import core_count

VERSION = 2

Figures = dict[str, Any]
Results = Mapping[str, Figures]  # by the name of a scene or a job

_CPU_INFO = Path("/proc/cpuinfo")
_ERROR = {"PSNR, dB": "{psnr:.1f}", "±": "{standard_error:.2f}", "Estimated": "{estimated_psnr:.1f}"}


def machine() -> Figures:
    """What results must share to be compared."""
    info = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
    name = re.search(r"model name\s*: (.+)", info)
    return {
        "processor": name[1] if name else platform.processor() or platform.machine(),
        "vectors": "AVX-512" if " avx512f" in info else "AVX2" if " avx2" in info else None,
        "cores": core_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
    }


def document(parts: Figures) -> Figures:
    """What the JSON file holds: the results of each part, and where they were measured."""
    versions = {"Python": platform.python_version()}
    for package in "plenovol", "Numba", "VTK":
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"version": VERSION, "machine": machine(), "versions": versions, **parts}


def table(title: str, columns: Mapping[str, str], rows: Iterable[tuple[str, Figures]]) -> str:
    """Markdown. `columns` maps headings to format strings of the rows' keys; a missing figure leaves a cell blank."""
    cells = [[title, *columns], *([name, *(_cell(form, row) for form in columns.values())] for name, row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = (" | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in cells)
    return "\n".join(f"| {line} |" for line in lines)


def _cell(form: str, row: Figures) -> str:
    try:
        return form.format_map({key: value for key, value in row.items() if value is not None})
    except KeyError:
        return ""


def runs(scenes: Results, rig: str, method: str) -> dict[str, Figures]:
    """One method's figures on one rig, by scene, with `direct`'s error and VTK's time beside them."""
    return {
        name: {**run["methods"][method], "vtk_s": run["vtk_s"], "direct_psnr": run["methods"]["direct"]["psnr"]}
        for name, scene in scenes.items()
        if (run := scene["rigs"].get(rig)) and method in run["methods"]
    }


def rigs_and_methods(scenes: Results) -> dict[str, list[str]]:
    return {rig: list(run["methods"]) for rig, run in next(iter(scenes.values()))["rigs"].items()}


def without_heart(results: Results) -> Results:
    """The scenes that are summed up: the heart only if there are no others."""
    return {name: figures for name, figures in results.items() if name != HEART} or results


def summary(results: Results, speed: str) -> Figures:
    """The geometric mean and the least of the figure `speed`, the range of PSNRs, and the worst estimate."""
    speeds, psnrs = ([figures[key] for figures in results.values()] for key in (speed, "psnr"))
    return {
        "count": len(results),
        "mean": geometric_mean(speeds),
        "least": min(speeds),
        "least_psnr": min(psnrs),
        "most_psnr": max(psnrs),
        "estimate_error": max(abs(figures["estimated_psnr"] - figures["psnr"]) for figures in results.values()),
    }


def _summary_table(title: str, speed: str, rows: Iterable[tuple[str, Figures]]) -> str:
    columns = {
        speed: "{mean:.1f}",
        "Slowest": "{least:.1f}",
        "PSNR, dB": "{least_psnr:.1f} to {most_psnr:.1f}",
        "Estimate off by at most": "{estimate_error:.1f}",
    }
    return table(title, columns, rows)


def methods_table(scenes: Results, rig: str) -> str:
    """Every method, summed up over the scenes."""
    methods = rigs_and_methods(scenes)[rig]
    rows = [(method, summary(without_heart(runs(scenes, rig, method)), "speedup")) for method in methods]
    return _summary_table(f"Method, {rig}", "Times VTK", rows)


def scenes_table(scenes: Results, rig: str, method: str) -> str:
    """One method, scene by scene."""
    columns = {"VTK, s": "{vtk_s:.1f}", "Seconds": "{seconds:.3f}", "Times VTK": "{speedup:.1f}"}
    if method == "direct":
        columns |= {**_ERROR, "From the converged ray": "{converged_psnr:.1f}"}
    else:
        columns |= {"Times direct": "{over_direct:.1f}", **_ERROR, "direct, dB": "{direct_psnr:.1f}"}
    return table(f"{method}, {rig}", columns, runs(scenes, rig, method).items())


def costs_table(scenes: Results) -> str:
    columns = {
        "Set-up, s": "{setup_s:.3f}",
        "New transfer function, s": "{transfer_change_s:.3f}",
        "Peak memory, MB": "{peak_mb:.0f}",
    }
    return table("Scene", columns, scenes.items())


def agreement_table(scenes: Results) -> str:
    columns = {"Centre view, dB": "{centre_psnr:.1f}", "Corner view, dB": "{corner_psnr:.1f}"}
    return table("Unlit direct against VTK", columns, scenes.items())


def is_large(job: Figures) -> bool:
    """Whether a job has enough views and pixels for them to share much work."""
    return bool(job["views"] >= 32 and max(job["size"]) >= 256)


def wide_summary_table(jobs: Results) -> str:
    groups = {
        "All": jobs,
        "32 or more views of 256 pixels or more": {name: job for name, job in jobs.items() if is_large(job)},
        "Fewer or smaller views": {name: job for name, job in jobs.items() if not is_large(job)},
    }
    rows = [(f"{name} ({len(group)})", summary(group, "over_direct")) for name, group in groups.items() if group]
    return _summary_table("Jobs", "Times direct", rows)


def wide_table(jobs: Results) -> str:
    columns = {"direct, s": "{direct_s:.2f}", "auto, s": "{seconds:.3f}", "Times direct": "{over_direct:.2f}"}
    return table("Job", {**columns, **_ERROR, "direct, dB": "{direct_psnr:.1f}"}, jobs.items())


def tables(parts: Figures) -> list[str]:
    """Every table of the parts that were measured."""
    found = []
    if scenes := parts.get("scenes"):
        for rig, methods in rigs_and_methods(scenes).items():
            found += [*(scenes_table(scenes, rig, method) for method in methods), methods_table(scenes, rig)]
        found.append(costs_table(scenes))
    if "agreement" in parts:
        found.append(agreement_table(parts["agreement"]))
    if "wide" in parts:
        found += [wide_table(parts["wide"]["jobs"]), wide_summary_table(parts["wide"]["jobs"])]
    return found


def plot(scenes: Results, path: Path) -> None:
    """Speed against quality: a point for each method on each scene."""
    from matplotlib.figure import Figure

    rigs = rigs_and_methods(scenes)
    figure = Figure((5 * len(rigs), 4), layout="constrained")
    panels = figure.subplots(1, len(rigs), squeeze=False, sharey=True)[0]
    for axes, (rig, methods) in zip(panels, rigs.items(), strict=True):
        for method in methods:
            rows = without_heart(runs(scenes, rig, method)).values()
            ring: dict[str, Any] = {"s": 70, "facecolors": "none", "edgecolors": "black"}
            marker = ring if method == "auto" else {"s": 22}
            axes.scatter([row["speedup"] for row in rows], [row["psnr"] for row in rows], label=method, **marker)
        axes.set(xscale="log", title=rig, xlabel="times faster than VTK")
        axes.grid(alpha=0.3, which="both")
    panels[0].set_ylabel("PSNR against true pixels, dB")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", fontsize="small")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
