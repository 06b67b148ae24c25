"""Scenes of several volumes with their default looks: beside their scan alone, and beside VTK."""

import tracemalloc
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from scipy.ndimage import affine_transform

import plenovol as pv
from plenovol.benchmark.measure import ENOUGH_SECONDS, Figures, measure_rig
from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.report import table
from plenovol.benchmark.timing import time_render, timed
from plenovol.jobs.job import Job

SCENES: dict[str, dict[str, str]] = {
    "body CT with labels": {
        "volume": "volumes/totalseg_body_CT.nii.gz",
        "labels": "overlays/totalseg_body_labels.nii.gz",
    },
    "brain with t-map": {"volume": "overlays/spm152.nii.gz", "overlay": "overlays/spmMotor.nii.gz"},
    "two channels": {"volume": "overlays/cells_two_channels.tif"},
}
_REPEATS = 5


def measure(data: Path) -> Figures:
    return {name: _measure({key: data / path for key, path in files.items()}) for name, files in SCENES.items()}


def _measure(files: dict[str, Any]) -> Figures:
    job = Job(pv.Recipe(**files, azimuth=25, elevation=15))
    scene, rig, renderer = job.scene, job.rig(), job.renderer
    alone = replace(scene, overlays=(), labels=None)
    with closing(VtkPeer(_on_one_grid(scene))) as peer:
        run = measure_rig(renderer, peer, rig, ["direct", "auto"], _REPEATS)
    figures = run["methods"]["auto"] | {"vtk_s": run["vtk_s"], "direct_psnr": run["methods"]["direct"]["psnr"]}
    figures["over_alone"] = figures["seconds"] / time_render(pv.Renderer(alone), rig, _REPEATS, ENOUGH_SECONDS)[0]

    added = [overlay.volume for overlay in scene.overlays] + list(scene.labels.layers if scene.labels else ())
    figures["memory"] = (_bytes_kept(scene) - _bytes_kept(alone)) / sum(volume.data.nbytes for volume in added)
    if scene.labels:
        switched = (replace(scene, labels=scene.labels.changed(hide=[label.number])) for label in scene.labels)
        times = [timed(setattr, renderer, "scene", next(switched))[0] for _ in range(_REPEATS)]
        figures["switch_ms"] = 1000 * median(times)
    return figures


def _bytes_kept(scene: pv.Scene) -> int:
    """Unlit, since the size of the light volume has nothing to do with that of the added volume."""
    tracemalloc.start()
    renderer = pv.Renderer(replace(scene, lighting=None))
    len(renderer.prepared.specks)  # which the first render would find
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return kept


def _on_one_grid(scene: pv.Scene) -> pv.Scene:
    """VTK's nearest equivalent: further components of the scan's voxels, with a transfer function for labels."""

    def resampled(volume: pv.Volume, order: int) -> pv.Volume:
        matrix = volume.voxel_from_world @ scene.volume.world_from_voxel
        values = affine_transform(np.nan_to_num(volume.data), matrix, output_shape=scene.volume.data.shape, order=order)
        return pv.Volume(values, scene.volume.world_from_voxel)

    overlays = [replace(overlay, volume=resampled(overlay.volume, 1)) for overlay in scene.overlays]
    if scene.labels:
        colours = pv.TransferFunction([[0, 0, 0, 0, 0], *([n, *colour, alpha] for n, _, colour, alpha in scene.labels)])
        overlays += [pv.Overlay(resampled(layer, 0), colours) for layer in scene.labels.layers]
    return replace(scene, overlays=overlays, labels=None)


def section(results: Figures) -> list[str]:
    columns = {
        "Seconds": "{seconds:.3f}",
        "Over the scan alone": "{over_alone:.2f}",
        "Times VTK": "{speedup:.0f}",
        "PSNR, dB": "{psnr:.1f}",
        "Estimated": "{estimated_psnr:.1f}",
        "direct, dB": "{direct_psnr:.1f}",
        "Memory": "{memory:.1f}",
        "Switching a label, ms": "{switch_ms:.0f}",
    }
    return [
        "## Labels, overlays and channels",
        "The grid, by `auto`, with the default looks. The scan alone keeps the look that it has in the mixture. "
        "VTK draws the added volume as a second component, resampled to the scan's grid, and has no ambient occlusion. "
        "**Memory** is what the `Renderer` keeps for the added volume, tables included, over that volume's own bytes.",
        table("Scene", columns, results.items()),
    ]
