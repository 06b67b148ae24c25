"""The benchmark's scenes on the GPU: their quality, their agreement with the CPU, and what a frame asks of the device.

The frame that is counted is the second, from a moved camera. Host time is all of it but the wait for the device and
the copy of the views; `back end` is the part of that spent making commands. True pixels come from the CPU.

Usage: python benchmarks/gpu.py DATA_FOLDER [SCENE ...]
"""

import sys
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

import plenovol as pv
from plenovol.benchmark.accuracy import Squares, TrueSample
from plenovol.benchmark.scenes import Subject, load_subject, scene_names
from plenovol.rendering.backends.choose import best_adapter
from plenovol.rendering.backends.fallback import GpuWithFallback
from plenovol.rendering.backends.trial import agreement

COLUMNS = {
    "Scene": "{scene}",
    "Rig": "{rig}",
    "Drawn by": "{device}",
    "dB": "{psnr:.1f}",
    "Promised": "{promised:.1f}",
    "Estimated": "{estimated:.1f}",
    "Within a level of the CPU": "{agreement:.2%}",
    "Submissions": "{submissions}",
    "Read-backs": "{read_backs}",
    "Dispatches": "{dispatches}",
    "Allocations": "{allocations}",
    "MB up": "{up:.2f}",
    "MB down": "{down:.1f}",
    "Host ms": "{host:.1f}",
    "Back end ms": "{back_end:.1f}",
}
ON_HARDWARE = {"Device ms": "{waiting:.1f}", "Copy ms": "{copying:.1f}"}  # a software driver says nothing of speed


def counted_frame(renderer: pv.Renderer, rig: pv.Rig) -> tuple[pv.LightField, dict[str, Any]]:
    backend = renderer.backend
    assert isinstance(backend, GpuWithFallback)
    before, start = asdict(backend.counters), perf_counter()
    field = renderer.render(rig)
    seconds = perf_counter() - start
    counts = {name: count - before[name] for name, count in asdict(backend.counters).items()}
    apart = counts["waiting_seconds"] + counts["copying_seconds"]
    return field, counts | {
        "device": backend.name,
        "up": counts["uploaded_bytes"] / 1e6,
        "down": counts["downloaded_bytes"] / 1e6,
        "host": 1e3 * (seconds - apart),
        "back_end": 1e3 * (counts["seconds"] - apart),
        "waiting": 1e3 * counts["waiting_seconds"],
        "copying": 1e3 * counts["copying_seconds"],
    }


def measure(subject: Subject, name: str, gpu: pv.Renderer, cpu: pv.Renderer) -> dict[str, Any]:
    gpu.render(subject.rig(name, turn=0.01))
    field, figures = counted_frame(gpu, rig := subject.rig(name))
    cpu.backend.remote = True  # with the same probes, it makes the same repairs
    figures["agreement"] = agreement(field.views, cpu.render(rig).views)
    squares = Squares(rig)
    pictures = {"auto": squares.cut(field.views)}
    psnr, promised = (
        TrueSample(cpu, squares, pictures, ["auto"]).psnr(pictures["auto"]).decibels,
        42 if name == "grid" else 40,
    )
    if psnr < promised:
        pictures["direct"] = squares.cut(cpu.render(rig, "direct").views)
        truth = TrueSample(cpu, squares, pictures, list(pictures))
        psnr, promised = truth.psnr(pictures["auto"]).decibels, min(promised, truth.psnr(pictures["direct"]).decibels)
    return figures | {"rig": name, "psnr": psnr, "promised": promised, "estimated": field.estimated_psnr}


def print_row(cells: Any) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    data, adapter = Path(sys.argv[1]), best_adapter()
    columns = COLUMNS | (ON_HARDWARE if adapter.kind != "software" else {})
    print(adapter, end="\n\n")
    print_row(columns)
    print_row(["---"] * len(columns))
    for scene in sys.argv[2:] or scene_names(data):
        subject = load_subject(scene, data)
        renderers = [pv.Renderer(subject.scene, device=device) for device in ("gpu", "cpu")]
        for rig in "grid", "portrait":
            figures = measure(subject, rig, *renderers)
            print_row(cell.format(scene=scene, **figures) for cell in columns.values())
