"""Times and errors of one scene, ours and VTK's in the same run."""

import math
import multiprocessing
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.scenes import Subject, load_subject
from plenovol.core.rig import Rig
from plenovol.core.settings import Device, Warp
from plenovol.core.transfer import TransferFunction
from plenovol.evaluation import metrics
from plenovol.kernels.depth import NO_DEPTH
from plenovol.rendering.backends.prepare import SAMPLES_PER_VOXEL, set_up_rays
from plenovol.rendering.renderer import Renderer

METHODS: dict[str, dict[str, Any]] = {
    "auto": {},
    "layers": {"method": "layers"},
    "draft": {"quality": "draft"},
    "warp": {"method": "warp"},
    "learned": {"method": "learned"},
    "paper": {"method": "warp", "warp": Warp.paper()},
}
_TURN = 0.002  # radians that the camera moves between repeats
_STATUS = Path("/proc/self/status")


def _timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = perf_counter()
    result = work(*arguments, **options)
    return perf_counter() - start, result


def _one_view(rig: Rig, row: int, column: int) -> Rig:
    return Rig(rig.camera, (rig.right[column],), (rig.down[row],))


def _some_views(rig: Rig) -> list[tuple[int, int]]:
    rows, columns = rig.shape
    return [(rows // 2, columns // 2), (0, 0), (rows - 1, columns - 1)]


def measure_scene(
    name: str,
    data: Path | None,
    rigs: Sequence[str],
    methods: Sequence[str],
    repeats: int,
    device: Device,
    truth: bool,
) -> dict[str, Any]:
    subject = load_subject(name, data)
    scene = subject.scene
    Renderer(scene, device=device)  # loads the compiled code
    setup, renderer = _timed(Renderer, scene, device=device)
    same_again = TransferFunction(scene.transfer.points, scene.transfer.unit_distance, scene.transfer.gradient_opacity)
    transfer_change, _ = _timed(setattr, renderer, "scene", replace(scene, transfer=same_again))
    result: dict[str, Any] = {
        "setup_s": setup,
        "transfer_change_s": transfer_change,
        "device": renderer.backend.name,
    }
    with closing(VtkPeer(scene)) as peer:
        result["rigs"] = {rig: _measure_rig(renderer, peer, subject, rig, methods, repeats) for rig in rigs}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        result["peak_mb"] = fresh.submit(_peak_megabytes, name, data, rigs[0], device).result()
    if truth:
        result["truth"] = _measure_truth(subject, device)
    return result


def _measure_rig(
    renderer: Renderer, peer: VtkPeer, subject: Subject, name: str, methods: Sequence[str], repeats: int
) -> dict[str, Any]:
    rig = subject.rig(name)
    views = math.prod(rig.shape)
    peer.view(rig, 0, 0)
    renderer.render(_one_view(rig, 0, 0), "direct")
    vtk_view = median(_timed(peer.view, rig, *view)[0] for view in _some_views(rig) * repeats)
    our_view = median(
        _timed(renderer.render, _one_view(rig, *view), "direct")[0] for view in _some_views(rig) * repeats
    )
    seconds, truth = _timed(renderer.render, rig, "direct")
    results = {"direct": {"seconds": seconds, "speedup": vtk_view * views / seconds}}
    for method in methods:
        # The first run warms up, and the last is on the benchmark's own camera.
        times = []
        for repeat in range(repeats, -1, -1):
            seconds, field = _timed(renderer.render, subject.rig(name, repeat * _TURN), **METHODS[method])
            times.append(seconds)
        seconds = median(times[1:])
        results[method] = {
            "seconds": seconds,
            "speedup": vtk_view * views / seconds,
            "estimated_psnr": min(field.estimated_psnr, metrics.IDENTICAL),
            **asdict(metrics.quality(field.views, truth.views, rig.reference)),
            "stages": field.times,
        }
    return {"views": views, "vtk_view_s": vtk_view, "direct_view_s": our_view, "methods": results}


def _measure_truth(subject: Subject, device: Device) -> dict[str, float]:
    """Unlit PSNRs: `direct` against VTK's floating-point mapper, and each against a four times finer step."""
    scene, rig = replace(subject.scene, lighting=None), subject.rig("grid")
    renderer, (centre, corner, _) = Renderer(scene, device=device), _some_views(rig)
    ours = [renderer.render(_one_view(rig, *view), "direct").views for view in (centre, corner)]
    with closing(VtkPeer(scene, "float")) as peer:
        theirs = [peer.view(rig, *view) for view in (centre, corner)]
    finer, _ = renderer.backend.look(set_up_rays(renderer.prepared, Rig(rig.camera), 4 * SAMPLES_PER_VOXEL), NO_DEPTH)
    return {
        "centre_vs_vtk": metrics.psnr(ours[0][0, 0], theirs[0]),
        "corner_vs_vtk": metrics.psnr(ours[1][0, 0], theirs[1]),
        "direct_vs_finer": metrics.psnr(ours[0][0, 0], finer),
        "vtk_vs_finer": metrics.psnr(theirs[0], finer),
    }


def _peak_megabytes(name: str, data: Path | None, rig: str, device: Device) -> float | None:
    """Of a new process that loads the scene and renders it once. Only Linux says."""
    subject = load_subject(name, data)
    Renderer(subject.scene, device=device).render(subject.rig(rig))
    peak = re.search(r"VmHWM:\s*(\d+)", _STATUS.read_text()) if _STATUS.exists() else None
    return int(peak[1]) * 1024 / 1e6 if peak else None
