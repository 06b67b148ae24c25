"""Times and errors of one scene, ours and VTK's in the same run, and of one job of the wide set."""

import math
import multiprocessing
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from plenovol.benchmark.accuracy import Psnr, Squares, TrueSample
from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.scenes import load_subject
from plenovol.benchmark.timing import some_views, time_render, timed, warm_up
from plenovol.benchmark.wide import WideJob
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.settings import Device, Warp
from plenovol.core.transfer import TransferFunction
from plenovol.evaluation import metrics
from plenovol.rendering.renderer import Renderer

Figures = dict[str, Any]

METHODS: dict[str, dict[str, Any]] = {
    "direct": {"method": "direct"},
    "auto": {},
    "layers": {"method": "layers"},
    "draft": {"quality": "draft"},
    "warp": {"method": "warp"},
    "learned": {"method": "learned"},
    "paper": {"method": "warp", "warp": Warp.paper()},
}
ENOUGH_SECONDS = 2.0  # of repeats: a longer time is steady enough as it is
DIRECT_SECONDS = 5.0  # in the wide set, `direct` draws only some of the views if all would take longer
_STATUS = Path("/proc/self/status")


def measure_scene(
    name: str, data: Path | None, rigs: Sequence[str], methods: Sequence[str], repeats: int, device: Device
) -> Figures:
    """Set-up, memory, and each method's time and error on each rig. `direct` is always among the methods."""
    subject = load_subject(name, data)
    scene = subject.scene
    Renderer(scene, device=device)  # loads the compiled code
    setup, renderer = timed(Renderer, scene, device=device)
    same_again = TransferFunction(scene.transfer.points, scene.transfer.unit_distance, scene.transfer.gradient_opacity)
    transfer_change, _ = timed(setattr, renderer, "scene", replace(scene, transfer=same_again))
    methods = list(dict.fromkeys(["direct", *methods]))
    with closing(VtkPeer(scene)) as peer:
        runs = {rig: measure_rig(renderer, peer, subject.rig(rig), methods, repeats) for rig in rigs}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        peak = fresh.submit(_peak_megabytes, name, data, rigs[0], device).result()
    return {"setup_s": setup, "transfer_change_s": transfer_change, "peak_mb": peak, "rigs": runs}


def measure_rig(renderer: Renderer, peer: VtkPeer, rig: Rig, methods: Sequence[str], repeats: int) -> Figures:
    """VTK's time, and each method's time and error. `direct` must be among the methods."""
    rows, columns = rig.shape
    few = [(rows // 2, columns // 2), (0, 0), (rows - 1, columns - 1)]
    peer.view(rig, 0, 0)
    vtk_views: list[float] = []
    while len(vtk_views) < len(few) * repeats and sum(vtk_views) < ENOUGH_SECONDS:
        vtk_views += [timed(peer.view, rig, *view)[0] for view in few]
    vtk = median(vtk_views) * rows * columns

    squares, pictures, results = Squares(rig), {}, {}
    for method in methods:
        seconds, field = time_render(renderer, rig, repeats, ENOUGH_SECONDS, **METHODS[method])
        pictures[method] = squares.cut(field.views)
        results[method] = {"speedup": vtk / seconds, **_record(seconds, field)}
    truth = TrueSample(renderer, squares, pictures, [name for name in ("direct", "auto") if name in methods])
    for method, picture in pictures.items():
        results[method] |= _error(truth.psnr(picture))
        results[method]["over_direct"] = results["direct"]["seconds"] / results[method]["seconds"]
    results["direct"]["converged_psnr"] = truth.psnr_from_converged_rays(pictures["direct"]).decibels
    return {"vtk_s": vtk, "squares": len(truth), "methods": results}


def _record(seconds: float, field: LightField) -> Figures:
    estimate = min(field.estimated_psnr or math.inf, metrics.IDENTICAL)
    return {"seconds": seconds, "estimated_psnr": estimate, "stages": dict(field.times)}


def _error(psnr: Psnr) -> Figures:
    return {"psnr": psnr.decibels, "standard_error": psnr.standard_error}


def _peak_megabytes(name: str, data: Path | None, rig: str, device: Device) -> float | None:
    """Of a new process that loads the scene and renders it once. Only Linux says."""
    subject = load_subject(name, data)
    Renderer(subject.scene, device=device).render(subject.rig(rig))
    peak = re.search(r"VmHWM:\s*(\d+)", _STATUS.read_text()) if _STATUS.exists() else None
    return int(peak[1]) * 1024 / 1e6 if peak else None


def measure_agreement(name: str, data: Path | None, device: Device) -> Figures:
    """PSNRs of unlit `direct` against VTK's floating-point mapper, in the grid's centre and corner views."""
    subject = load_subject(name, data)
    scene, rig = replace(subject.scene, lighting=None), subject.rig("grid")
    renderer, figures = Renderer(scene, device=device), {}
    with closing(VtkPeer(scene, "float")) as peer:
        for view, index in ("centre", 4), ("corner", 0):
            ours = renderer.render(Rig(rig.camera, (rig.right[index],), (rig.down[index],)), "direct").views[0, 0]
            figures[f"{view}_psnr"] = metrics.psnr(ours, peer.view(rig, index, index))
    return figures


def measure_job(job: WideJob, repeats: int, device: Device) -> Figures:
    """Time and error of `auto`, beside those of `direct`."""
    renderer, rig = Renderer(job.scene, device=device), job.rig
    views, squares = math.prod(rig.shape), Squares(rig)
    seconds, field = time_render(renderer, rig, repeats, ENOUGH_SECONDS / 2, quality=job.quality)
    auto, pictures = _record(seconds, field), {"auto": squares.cut(field.views)}

    direct_seconds, direct, drawn = _time_direct(renderer, rig, repeats)
    # In the views that `direct` left out it gets `auto`'s pixels, which are not scored as its own.
    all_views = field.views.reshape(views, *field.views.shape[2:])
    all_views[drawn] = direct.views.reshape(len(drawn), *field.views.shape[2:])
    pictures["direct"] = squares.cut(all_views[None])
    truth = TrueSample(renderer, squares, pictures, ["auto"], precision=0.1, most=6144)
    direct_psnr = truth.psnr(pictures["direct"], drawn).decibels
    return {
        "views": views,
        "rows": rig.shape[0],
        "size": list(rig.camera.size),
        "quality": job.quality,
        **auto,
        **_error(truth.psnr(pictures["auto"])),
        "over_direct": direct_seconds / seconds,
        "direct_s": direct_seconds,
        "direct_views": len(drawn),
        "direct_psnr": direct_psnr,
        "above_direct": truth.psnr(pictures["auto"], drawn).decibels - direct_psnr,
    }


def _time_direct(renderer: Renderer, rig: Rig, repeats: int) -> tuple[float, LightField, list[int]]:
    """Seconds for the whole rig, the views that were drawn to find that, and their flat indices."""
    views, (one, _) = math.prod(rig.shape), some_views(rig, 1)
    warm_up(renderer, one, method="direct")
    seconds, field = timed(renderer.render, one, "direct")
    # The error check is done once, however many views there are.
    each = seconds - field.times.get("check", 0)
    count = views if each * views <= DIRECT_SECONDS else int(np.clip(DIRECT_SECONDS / 2 / each, min(4, views), views))
    few, drawn = some_views(rig, count)
    seconds, field = time_render(renderer, few, repeats, ENOUGH_SECONDS / 2, method="direct")
    check = field.times.get("check", 0)
    return check + (seconds - check) * views / len(drawn), field, drawn
