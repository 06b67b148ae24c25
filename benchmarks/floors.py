"""What the stages of a grid cannot go below on this machine, beside what `layers` takes.

Usage: python benchmarks/floors.py [DATA_FOLDER]
"""

import sys
from pathlib import Path
from timeit import repeat

import numpy as np

import plenovol as pv
from plenovol.benchmark.scenes import load_subject, scene_names
from plenovol.rendering.backends.prepare import set_up_rays
from plenovol.support.resources import core_count, in_parallel


def nanoseconds_per_step(lighting: pv.Lighting | None) -> float:
    """For 16 rays on one core, in a cached volume with nothing to skip and no early end."""
    noise = np.random.default_rng(0).integers(100, 140, (128,) * 3, dtype=np.uint8)
    haze = pv.TransferFunction([[0, 1, 0, 0, 0.001], [255, 0, 1, 1, 0.01]])
    renderer = pv.Renderer(pv.Scene(pv.Volume(noise), haze, lighting), device="cpu", threads=1)
    rig = pv.Rig(pv.Camera((70, 70, 2000), (63, 63, 63), (0, 1, 0), 3, (256, 256)))
    seconds = min(repeat(lambda: renderer.render(rig, "direct"), number=1, repeat=4))
    return 1e9 * seconds / (256**2 / 16 * 127 / set_up_rays(renderer.prepared, rig).step)


def steps_in_one_view(renderer: pv.Renderer, camera: pv.Camera) -> int:
    """A lit step counts twice."""
    corners = 4 * np.indices(np.floor_divide(camera.size, 4)).reshape(2, -1).T
    eyes = np.zeros((len(corners), 2), np.float32)
    return int(renderer.backend.probe(set_up_rays(renderer.prepared, pv.Rig(camera)), eyes, corners.copy())[1].sum())


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    unlit, lit = nanoseconds_per_step(None), nanoseconds_per_step(pv.Lighting())
    print(f"A step of 16 rays: {unlit:.0f} ns unlit, {lit:.0f} ns lit")
    fills = repeat(lambda: in_parallel(lambda row: row.fill(1), np.empty((8, 8 * 3 << 18), np.uint8)), number=1)
    print(f"Filling a new 50 MB light field: {1e3 * min(fills):.1f} ms")
    for name in scene_names(data):
        subject = load_subject(name, data)
        renderer, rig = pv.Renderer(subject.scene, device="cpu"), subject.rig("grid")
        floor = steps_in_one_view(renderer, rig.camera) * unlit / core_count() / 1e6
        times = min((renderer.render(rig, "layers").times for _ in range(3)), key=lambda times: times["layers"])
        print(f"{name:10} one pass {floor:4.0f} ms; sweep and compositing {1e3 * times['layers']:4.0f} ms")
