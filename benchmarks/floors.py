"""What a grid cannot take less than on this machine, beside what each stage of `auto` takes.

The floor is one quick ray cast of one view, and filling the views' memory.

Usage: python benchmarks/floors.py [DATA_FOLDER]
"""

import sys
from pathlib import Path
from timeit import repeat

import numpy as np

import plenovol as pv
from plenovol.benchmark.scenes import load_subject, scene_names
from plenovol.rendering.backends.precision import QUICK
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.support.resources import in_parallel


def one_pass_seconds(renderer: pv.Renderer, camera: pv.Camera) -> float:
    setup, view = set_up_rays(renderer.prepared, pv.Rig(camera), QUICK), renderer.backend.blank(1, 1, *camera.size)
    return min(repeat(lambda: renderer.backend.cast(setup, view, [Tile(0, 0, *camera.size)]), number=1, repeat=3))


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    fills = repeat(lambda: in_parallel(lambda row: row.fill(1), np.empty((8, 8 * 3 << 18), np.uint8)), number=1)
    print(f"Filling a new 50 MB light field: {1e3 * min(fills):.0f} ms")
    for name in scene_names(data):
        subject = load_subject(name, data)
        renderer, rig = pv.Renderer(subject.scene, device="cpu"), subject.rig("grid")
        times = min((renderer.render(rig).times for _ in range(3)), key=lambda times: sum(times.values()))
        stages = ", ".join(f"{stage} {1e3 * seconds:.0f}" for stage, seconds in times.items())
        print(f"{name:10} one pass {1e3 * one_pass_seconds(renderer, rig.camera):4.0f} ms; auto: {stages}")
