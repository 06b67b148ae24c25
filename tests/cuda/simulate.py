"""Compare the CUDA back end, in Numba's simulator, with the CPU. Prints JSON: what differs in each scene."""

import json
from dataclasses import replace

import numpy as np

import plenovol as pv
from plenovol.backends import cuda
from plenovol.backends.cpu import CpuBackend
from plenovol.backends.parity import disagreement, tiny_scene

lit = tiny_scene()
scenes = {
    "unlit floats, clipped, on grey": replace(
        lit,
        volume=pv.Volume(lit.volume.data + 0.5),
        lighting=None,
        background=(0.2, 0.3, 0.4),
        clip_planes=[pv.ClipPlane((2.5, 3, 3.5), (0, -1, 0.3))],
    ),
    "gradient opacity": replace(lit, transfer=pv.TransferFunction(lit.transfer.points, 1, [[0, 0], [60, 1]])),
    "maximum": replace(lit, projection="maximum"),
}
results = {name: disagreement(cuda.CudaBackend(), CpuBackend(), scene) for name, scene in scenes.items()}

# The whole way through a Renderer, which runs the self-check on `lit` first. Slabs are drawn in parts.
cuda.MOST_SLAB_BYTES = 12_000
gpu, cpu = pv.Renderer(lit), pv.Renderer(lit, device="cpu")
results["chosen"] = None if gpu.backend.name == "cuda" else gpu.backend.name
camera = pv.Camera((9, 16, 8), (2.5, 3, 3.5), size=(8, 8))
cases = {
    "auto": (pv.Rig.grid(camera, 3, 3), {"quality": 35}),
    "learned": (pv.Rig.grid(camera, 1, 2), {"method": "learned"}),
    "iso": (pv.Rig.grid(camera, 1, 2), {"method": "warp", "warp": pv.Warp("IsoDepth", mapping="backward")}),
}
for name, (rig, options) in cases.items():
    ours, theirs = gpu.render(rig, **options), cpu.render(rig, **options)
    close = (np.abs(ours.views.astype(int) - theirs.views) <= 1).mean() > 0.98
    results[name] = None if close and "copy" in ours.times else "differs"
print(json.dumps(results))
