"""Time the paper's warp of 64 views beside OpenCV's `remap`, on all cores."""

from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from timeit import repeat

import cv2
import numpy as np

import plenovol as pv
from plenovol.benchmark.report import Figures, table
from plenovol.benchmark.scenes import load_subject, scene_names
from plenovol.rendering.methods.warp import colour_and_depth, warp_by_disparity

STEPS = np.arange(-4, 4, dtype=np.float32)


def milliseconds(work: Callable[[], object]) -> float:
    return 1e3 * median(repeat(work, number=1, repeat=15))


def compare(name: str, data: Path | None) -> Figures:
    subject, paper = load_subject(name, data), pv.Warp.paper()
    renderer, rig = pv.Renderer(subject.scene, device="cpu"), subject.rig("grid")
    image, depth = colour_and_depth(renderer.backend, renderer.prepared, rig.camera, paper)
    far = rig.camera.to_eye(subject.scene.volume.corners)[:, 2].max()
    disparity = rig.disparity(np.minimum(depth, far)).astype(np.float32)
    ours, theirs = np.zeros((2, 8, 8, *image.shape), np.uint8)
    y, x = np.indices(depth.shape, np.float32)

    def maps() -> tuple[list[np.ndarray], list[np.ndarray]]:
        return [x + disparity * step for step in STEPS], [y + disparity * step for step in STEPS]

    def remap(across: list[np.ndarray], down: list[np.ndarray]) -> None:
        for row, column in np.ndindex(8, 8):
            cv2.remap(image, across[column], down[row], cv2.INTER_LINEAR, theirs[row, column], cv2.BORDER_REPLICATE)

    ready = maps()
    warp = milliseconds(lambda: warp_by_disparity(renderer.backend, image, disparity, STEPS, STEPS, paper, ours))
    whole, alone = milliseconds(lambda: remap(*maps())), milliseconds(lambda: remap(*ready))
    return {"ours": warp, "whole": whole, "alone": alone, "apart": int(np.abs(ours.astype(np.int16) - theirs).max())}


def measure(data: Path | None) -> Figures:
    scenes = [compare(name, data) for name in scene_names(data)]
    means = {key: geometric_mean(scene[key] for scene in scenes) for key in ("ours", "whole", "alone")}
    return {**means, "apart": max(scene["apart"] for scene in scenes), "opencv": cv2.__version__}


def section(results: Figures) -> list[str]:
    names = {"plenovol": "ours", "OpenCV": "whole", "OpenCV, with its coordinate maps made beforehand": "alone"}
    rows = [(name, {"time": results[key], "ratio": results[key] / results["ours"]}) for name, key in names.items()]
    return [
        "## The paper's warp",
        f"Warping the grid's 64 views, beside `remap` in OpenCV {results['opencv']}: the geometric mean over "
        "the scenes. "
        f"The largest difference between their pixels is {results['apart']} of 255.",
        table("Warp", {"Milliseconds": "{time:.0f}", "Against ours": "{ratio:.1f}"}, rows),
    ]
