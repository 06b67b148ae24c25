"""The paper's warp of 64 views beside OpenCV's `remap`, on all cores. Target: 3 times as fast, within one level.

Usage: python benchmarks/warp_beside_remap.py [DATA_FOLDER]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from timeit import repeat

import cv2
import numpy as np

import plenovol as pv
from plenovol.benchmark.scenes import load_subject, scene_names
from plenovol.rendering.methods.warp import colour_and_depth, warp_by_disparity

STEPS = np.arange(-4, 4, dtype=np.float32)


def milliseconds(work: Callable[[], object]) -> float:
    return 1e3 * median(repeat(work, number=1, repeat=15))


def compare(name: str, data: Path | None) -> tuple[float, float]:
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
    difference = np.abs(ours.astype(np.int16) - theirs).max()
    print(
        f"{name:12} ours {warp:5.1f} ms; OpenCV {whole:5.1f}, or {alone:5.1f} with its maps ready; apart {difference}"
    )
    return whole / warp, alone / warp


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    ratios = zip(*(compare(name, folder) for name in scene_names(folder)), strict=True)
    print(
        f"OpenCV {cv2.__version__}: " + "{:.1f}x, or {:.1f}x with its maps ready".format(*map(geometric_mean, ratios))
    )
