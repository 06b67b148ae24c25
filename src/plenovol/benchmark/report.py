"""The benchmark's results as tables, a summary and a plot."""

import platform
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from plenovol.support.atomic import replacing
from plenovol.support.resources import core_count

VERSION = 1

# The least speed-up over VTK (geometric mean) and PSNR (every scene) that `auto` is held to.
TARGETS = {"grid": (64, 42), "portrait": (32, 40)}

Scenes = dict[str, dict[str, Any]]


def document(scenes: Scenes) -> dict[str, Any]:
    versions = {package: version(package) for package in ("plenovol", "numba", "vtk")}
    machine = {"system": platform.system(), "processor": platform.machine(), "cores": core_count()}
    return {
        "version": VERSION,
        "machine": machine,
        "versions": versions,
        "summary": summary(scenes),
        "scenes": scenes,
    }


def summary(scenes: Scenes) -> dict[str, dict[str, dict[str, float]]]:
    """For each rig and method: the geometric mean of the speed-ups, and the worst scene's figures."""
    result: dict[str, dict[str, dict[str, float]]] = {}
    for rig, first in next(iter(scenes.values()))["rigs"].items():
        runs = [scene["rigs"][rig] for scene in scenes.values()]
        result[rig] = {"direct, one view": _speeds([run["vtk_view_s"] / run["direct_view_s"] for run in runs])}
        for method in first["methods"]:
            rows = [run["methods"][method] for run in runs]
            result[rig][method] = _speeds([row["speedup"] for row in rows])
            if method != "direct":
                result[rig][method] |= {
                    "least_psnr": min(row["psnr"] for row in rows),
                    "worst_view_psnr": min(row["worst_psnr"] for row in rows),
                    "largest_estimate_error": max(abs(row["estimated_psnr"] - row["psnr"]) for row in rows),
                }
    return result


def _speeds(speedups: list[float]) -> dict[str, float]:
    return {"speedup": geometric_mean(speedups), "least_speedup": min(speedups)}


def _table(title: str, columns: dict[str, str], rows: list[tuple[str, dict[str, Any]]]) -> str:
    """Markdown. `columns` maps headings to the rows' keys."""
    cells = [[title, *columns]]
    for name, row in rows:
        cells.append([name, *("" if row.get(key) is None else _number(key, row[key]) for key in columns.values())])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in cells)
    return "".join(f"| {line} |\n" for line in lines)


def _number(key: str, value: float) -> str:
    decimals = 3 if key.endswith(("_s", "seconds", "ssim")) else 0 if key.endswith("_mb") else 1
    return f"{value:.{decimals}f}"


def tables(scenes: Scenes) -> str:
    parts = []
    quality = {
        "dB": "psnr",
        "estimated": "estimated_psnr",
        "worst view": "worst_psnr",
        "foreground": "foreground_psnr",
    }
    for rig, methods in summary(scenes).items():
        rows = [
            (f"{name} {method}", row | {"vtk_s": run["vtk_view_s"] * run["views"]})
            for name, scene in scenes.items()
            for run in [scene["rigs"][rig]]
            for method, row in run["methods"].items()
        ]
        parts.append(
            _table(rig, {"VTK s": "vtk_s", "s": "seconds", "x VTK": "speedup", **quality, "SSIM": "ssim"}, rows)
        )
        overall = {
            "x VTK": "speedup",
            "slowest scene": "least_speedup",
            "least dB": "least_psnr",
            "worst view": "worst_view_psnr",
            "estimate off by": "largest_estimate_error",
        }
        parts.append(_table(f"{rig}, all scenes", overall, list(methods.items())))
        parts.append("Target for auto: {}x VTK, and {} dB on every scene.\n".format(*TARGETS[rig]))
    costs = {
        "set-up s": "setup_s",
        "new transfer function s": "transfer_change_s",
        "peak MB": "peak_mb",
        "direct vs VTK: centre dB": "centre_vs_vtk",
        "corner": "corner_vs_vtk",
        "vs finer step: direct": "direct_vs_finer",
        "VTK": "vtk_vs_finer",
    }
    parts.append(_table("scene", costs, [(name, scene | scene.get("truth", {})) for name, scene in scenes.items()]))
    return "\n".join(parts)


def plot(scenes: Scenes, path: Path) -> None:
    """Speed against quality: a point for each method on each scene."""
    from matplotlib.figure import Figure

    rigs = summary(scenes)
    figure = Figure((5 * len(rigs), 4), layout="constrained")
    for axes, (rig, methods) in zip(
        figure.subplots(1, len(rigs), squeeze=False, sharey=True)[0], rigs.items(), strict=True
    ):
        for method in (method for method in methods if not method.startswith("direct")):
            rows = [scene["rigs"][rig]["methods"][method] for scene in scenes.values()]
            marker: dict[str, Any] = (
                {"s": 70, "facecolors": "none", "edgecolors": "black"} if method == "auto" else {"s": 22}
            )
            axes.scatter([row["speedup"] for row in rows], [row["psnr"] for row in rows], label=method, **marker)
        axes.axvline(methods["direct"]["speedup"], color="grey", label="direct (exact)")
        axes.plot(*TARGETS[rig], "k+", markersize=12, label="target")
        axes.set(xscale="log", title=rig, xlabel="times faster than VTK", ylabel="PSNR against direct, dB")
        axes.grid(alpha=0.3, which="both")
    figure.axes[0].legend(fontsize="small")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
