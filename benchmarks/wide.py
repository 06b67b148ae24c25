"""`auto` beside `direct` on volumes, looks, cameras and sizes other than the benchmark's.

Usage: python benchmarks/wide.py DATA_FOLDER
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import plenovol as pv
from plenovol.jobs.job import Job

Case = tuple[str, pv.Renderer, pv.Rig]


def job(name: str, volume: Any, **options: Any) -> Case:
    ready = Job(pv.Recipe(volume, device="cpu", **options))
    return name, ready.renderer, ready.rig()


def cases(data: Path) -> Iterator[Case]:
    volumes = data / "volumes"
    for name in ("CT_pitch.nii.gz", "MR_Gd.nii.gz", "seg3d_MR.nii.gz", "stent_CTA.nrrd", "embryo.nrrd"):
        yield job(name.partition(".")[0], volumes / name)
    chest, embryo = pv.load_volume(volumes / "chest_CT.nrrd"), pv.load_volume(volumes / "embryo.nrrd")
    for preset in ("CT-Bone", "CT-Lung"):
        yield job(f"chest, Slicer's {preset}", chest, transfer=data / "transfer/slicer/presets.xml", preset=preset)
    yield job("chest, maximum intensity", chest, projection="maximum")
    yield job("chest, zoom 5", chest, zoom=5)
    _, renderer, rig = job("", volumes / "CT_AVM.nii.gz")
    inside = replace(rig.camera, position=np.add(rig.camera.target, (0, 50, 0)), fov=60)
    yield "CT_AVM, camera inside", renderer, pv.Rig.grid(inside)
    yield job("embryo, 64 cubed", embryo.data[::4, ::4, ::4])
    for size in (128, 2048):
        yield job(f"embryo, {size} pixels", embryo, size=size)
    for views in (2, 17):
        yield job(f"embryo, {views}x{views} views", embryo, grid=views)
    for display in ("go", "32_gen3_l"):
        yield job(f"embryo, {display} quilt", embryo, display=display)
    yield job("engine, 96 pixels", volumes / "engine.nii.gz", size=96, azimuth=30)
    step = pv.TransferFunction([[200, 1, 1, 1, 0], [201, 1, 1, 1, 1]])
    yield job("pelvis, hard-edged and unlit", volumes / "totalseg_body_CT.nii.gz", transfer=step, unlit=True)
    noise = np.random.default_rng(0).integers(0, 256, (256,) * 3, dtype=np.uint8)
    opaque = pv.TransferFunction([[150, 1, 0, 0, 0], [255, 1, 1, 1, 1]])
    yield job("opaque noise, 4x4 views", noise, transfer=opaque, azimuth=20, grid=4)


def timed(renderer: pv.Renderer, rig: pv.Rig, method: Any) -> tuple[float, float | None]:
    start = perf_counter()
    field = renderer.render(rig, method)
    return perf_counter() - start, field.estimated_psnr


if __name__ == "__main__":
    print("| Case | `auto`, s | Times faster than `direct` | Estimated dB |\n|---|--:|--:|--:|")
    for title, renderer, rig in cases(Path(sys.argv[1])):
        seconds, psnr = min(timed(renderer, rig, "auto") for _ in range(2))
        # Up to sixteen views stand for all.
        few = pv.Rig(rig.camera, rig.right[:: math.ceil(len(rig.right) / 4)], rig.down[:: math.ceil(len(rig.down) / 4)])
        few = few if math.prod(rig.camera.size) < 1 << 20 else pv.Rig(rig.camera, few.right[:2])
        few = rig if psnr == math.inf else few  # the two are then close, so nothing is scaled
        direct = timed(renderer, few, "direct")[0] * math.prod(rig.shape) / math.prod(few.shape)
        error = "exact" if psnr == math.inf else f"{psnr:.1f}"
        print(f"| {title} | {seconds:.2f} | {direct / seconds:.1f} | {error} |", flush=True)
