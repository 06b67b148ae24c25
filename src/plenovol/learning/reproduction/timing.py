"""Where the time goes: section 5.4 of Martin et al. 2019."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from plenovol.core.lightfield import empty_views
from plenovol.core.rig import Rig
from plenovol.kernels.depth import NO_DEPTH
from plenovol.learning.reproduction.markdown import findings, section, table
from plenovol.learning.reproduction.study import Study
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.methods.warp import colour_and_depth, warp_to_rig
from plenovol.rendering.renderer import Renderer
from plenovol.support.resources import core_count

_REPEATS, _MOST_SECONDS = 7, 3.0  # runs of a stage, unless they have taken this many seconds
_PAPER_SECONDS = {
    "Reference view": 0.91,
    "Reference view with depth": 0.913,
    "Warp, bilinear": 2.77,
    "Warp, nearest": 1.17,
    "angular-edsr": 0.047,
    "srinivasan3d": 0.19,
    "direct3d": 0.49,
    "Every view, direct": 1.18,
    "Every view, auto": None,
}
_NETWORKS = ("angular-edsr", "srinivasan3d", "direct3d")


def timing(study: Study) -> str:
    """The time of each stage, as a section of the report of `study`."""
    threads = study.threads or core_count()
    # Weights do not change the time, so one step of training will do.
    brief: dict[str, Any] = {**study.budget.training, "steps": 1, "batch": 1, "patch": 16}
    models = {name: study.trained(f"{name}-timed", name, **brief) for name in _NETWORKS}
    record = study.dataset.split("validation")[0].record
    scene = replace(study.heart.scene("seen"), clip_planes=record.clip_planes)
    renderer, rig, warp = (
        Renderer(scene, device="cpu", threads=threads),
        record.rig,
        replace(paper_networks.WARP, far=record.far),
    )
    backend, prepared = renderer.backend, renderer.prepared

    image, depth = colour_and_depth(backend, prepared, rig.camera, warp)
    views, disparity = empty_views(*rig.shape, *rig.camera.size), rig.disparity(depth.clip(max=record.far))
    warp_to_rig(backend, image, depth, rig, warp, views)
    for method in ("direct", "auto"):  # so that no kernel is compiled while it is timed
        renderer.render(replace(rig, camera=replace(rig.camera, size=(64, 64))), method)
    stages: dict[str, Callable[[], object]] = {
        "Reference view": lambda: backend.look(set_up_rays(prepared, Rig(rig.camera)), NO_DEPTH),
        "Reference view with depth": lambda: colour_and_depth(backend, prepared, rig.camera, warp),
        "Warp, bilinear": lambda: warp_to_rig(backend, image, depth, rig, warp, views),
        "Warp, nearest": lambda: warp_to_rig(backend, image, depth, rig, replace(warp, interpolation="nearest"), views),
        **{name: partial(paper_networks.apply, model, views, disparity, rig) for name, model in models.items()},
        "Every view, direct": lambda: renderer.render(rig, "direct"),
        "Every view, auto": lambda: renderer.render(rig, "auto"),
    }
    seconds = {
        name: study.remember(f"seconds-{number}-on-{threads}-threads", partial(_seconds, work))
        for number, (name, work) in enumerate(stages.items())
    }

    pipeline = [seconds[name] for name in ("Reference view with depth", "Warp, bilinear", "angular-edsr")]
    rows = [[name, f"{paper:g}" if paper else "", f"{seconds[name]:.3f}"] for name, paper in _PAPER_SECONDS.items()]
    rows.insert(-2, ["View with depth, bilinear warp and angular-edsr", "3.73", f"{sum(pipeline):.3f}"])
    sizes = ", ".join("{0} {width} x {depth}".format(name, **model.info.training) for name, model in models.items())
    return section(
        "Section 5.4: time",
        f"Seconds for one light field of {study.budget.size} x {study.budget.size}, all on {threads} CPU threads. "
        f"Networks' width x depth: {sizes}. The paper renders and runs networks on a GTX 1080 and warps on the CPU; "
        "its reference view includes passing data through Inviwo, and its direct3d is a whole synthesis.",
        table(["Stage", "Paper", "Here"], rows),
        findings(
            {
                "the depth heuristic adds under a tenth to the reference view": pipeline[0]
                < 1.1 * seconds["Reference view"],
                "the warp is the bottleneck": pipeline[1] == max(pipeline),
                "AngularEDSR is faster than Srinivasan3D": seconds["angular-edsr"] < seconds["srinivasan3d"],
                "synthesis is no faster than rendering every view": sum(pipeline) >= seconds["Every view, direct"],
            }
        ),
    )


def _seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _MOST_SECONDS:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)
