"""The wide set: seeded jobs with volumes, looks, cameras and sizes that nothing was tuned on."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from plenovol.benchmark.generated import GENERATED
from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV, find_display
from plenovol.core.rig import Rig
from plenovol.core.scene import ClipPlane, Look, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import NothingVisible
from plenovol.looks.choose import choose_look
from plenovol.looks.statistics import VolumeStatistics
from plenovol.readers.load import load_volume
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer

Item = TypeVar("Item")

_CT = "ct-bone", "ct-soft-tissue", "ct-lung", "ct-angiography", "paper-heart"
_MR = "mr", "mr-angiography", "surface", "glass", "paper-head"
_OTHER = "surface", "glass", "microscopy", "pet"
# Files in the data folder, and the presets that suit each. Those that are absent are left out.
_SCANS = {
    "volumes/CT_pitch.nii.gz": _OTHER,
    "volumes/MR_Gd.nii.gz": _MR,
    "volumes/embryo.nrrd": _OTHER,
    "volumes/stent_CTA.nrrd": _OTHER,
    "volumes/chest_CT.nrrd": _CT,
    "volumes/totalseg_body_CT.nii.gz": _CT,
    "volumes/seg3d_MR.nii.gz": _MR,
    "overlays/CTChest4.nrrd": _CT,
    "overlays/PD25-fusion-template-1mm.nii.gz": _MR,
    "overlays/spm152.nii.gz": _MR,
    "overlays/totalseg_body_labels.nii.gz": _OTHER,
    "overlays/cells_two_channels.tif": _OTHER,
    "overlays/cryo_tomogram.tif": _OTHER,
    "formats/nifti/avg152T1_RL_nifti.nii.gz": _MR,
    "formats/vtk/hydrogen.vti": _OTHER,
    "formats/vtk/ironProt.vtk": _OTHER,
}
# Each of these is dealt like a shuffled deck, so that every seed has about the same mix.
_LOOKS = ("default",) * 4 + ("preset",) * 3 + ("steep", "steep", "maximum")
_SIZES = 64, 96, 128, 192, 256, 256, 256, 320, 320, 384, 384, 384, 448, 512, 512, 512, 512, 512, 640, 768
_RIGS: tuple[str | tuple[int, int], ...] = (
    *[(8, 8)] * 7,
    *[(9, 9), (6, 6), (13, 13), (1, 32), (5, 5), (3, 3), (2, 2), (1, 2)],
    *["portrait", "portrait", "go", "16-landscape", "27-landscape"],
)
_ZOOMS = 1, 1, 1, 1, 1, 0.7, 1.3, 1.8, 2.5, 4
_EXTRAS = (None,) * 12 + ("clipped",) * 3 + ("inside", "white", "white", "unlit", "wide baseline")
_QUALITIES = (None,) * 17 + (36.0, 45.0, 48.0)


class WideJob(NamedTuple):
    """`name` starts with the job's number. `quality` is the PSNR to ask for, or None for the default."""

    name: str
    scene: Scene
    rig: Rig
    quality: float | None


def wide_jobs(data: Path | None, seed: int, count: int = 40, only: Container[int] | None = None) -> Iterator[WideJob]:
    """Make each job as it is asked for. A job is the same whatever `count` and `only` are.

    Args:
        data: The folder of real scans. With None, every volume is generated.
        seed: Decides every choice.
        count: How many jobs there are.
        only: The numbers, from 1, of the jobs to make; all unless given.
    """
    scans = {name: data / name for name in _SCANS if data is not None and (data / name).exists()}
    for index in range(count):
        if only is None or index + 1 in only:
            yield _job(scans, seed, index)


def _job(scans: dict[str, Path], seed: int, index: int) -> WideJob:
    def dealt(deck: Sequence[Item], number: int) -> Item:
        shuffle, place = divmod(index, len(deck))
        return deck[np.random.default_rng([seed, number, shuffle]).permutation(len(deck))[place]]

    rng = np.random.default_rng([seed, 0, index])
    source, zoom, extra = dealt([*scans, *GENERATED], 1), dealt(_ZOOMS, 2), dealt(_EXTRAS, 3)
    layout, size, quality = dealt(_RIGS, 4), dealt(_SIZES, 5), dealt(_QUALITIES, 6)
    if source in GENERATED:
        scene, look = GENERATED[source](rng), None
    else:
        scene, look = _scene(load_volume(scans[source]), dealt(_LOOKS, 7), str(rng.choice(_SCANS[source])), rng)
    if extra == "white":
        scene = replace(scene, background=(1, 1, 1))
    elif extra == "unlit":
        scene = replace(scene, lighting=None)

    camera = _camera(scene, layout, size, zoom, rng)
    if extra == "clipped":
        normal = camera.axes[2] + rng.normal(0, 0.3, 3)
        scene = replace(scene, clip_planes=[ClipPlane(camera.target, tuple(normal))])
    elif extra == "inside":
        reach = 0.2 * np.ptp(scene.volume.corners, axis=0).min()
        camera = replace(camera, position=tuple(camera.target - reach * camera.axes[2]), fov=60)

    if isinstance(layout, str):
        rig, views = Rig.display(camera, find_display(layout).with_tile(*camera.size)), layout
    else:
        baseline = camera.distance * math.tan(math.radians(1.5)) if extra == "wide baseline" else None
        rig, views = Rig.grid(camera, *layout, baseline), "{}x{}".format(*layout)
    words = [
        Path(source).name.partition(".")[0],
        look,
        extra,
        "{} of {}x{}".format(views, *camera.size),
        zoom != 1 and extra != "inside" and f"zoom {zoom:g}",
        quality and f"{quality:g} dB",
    ]
    return WideJob(f"{index + 1} " + ", ".join(map(str, filter(None, words))), scene, rig, quality)


def _scene(volume: Volume, kind: str, preset: str, rng: Generator) -> tuple[Scene, str]:
    """A scan with a look of this `kind`, and the look's name."""
    if kind == "steep":
        start, end = VolumeStatistics(volume).content_span
        level, width = start + rng.uniform(0.1, 0.5) * (end - start), rng.choice([0.004, 0.02, 0.06]) * (end - start)
        ramp = [[level, 0.8, 0.6, 0.45, 0], [level + width, 1, 0.95, 0.85, 0.95]]
        look = Look(TransferFunction(ramp, volume.spacing.min()))
    elif kind == "preset":
        look, kind = choose_look(volume, preset=preset), preset
    else:
        look = choose_look(volume, projection="maximum" if kind == "maximum" else None)
    scene = Scene(volume, look.transfer, look.lighting, projection=look.projection)
    try:
        Renderer(scene)
    except NothingVisible:
        return _scene(volume, "default", preset, rng)
    return scene, kind


def _camera(scene: Scene, layout: str | tuple[int, int], size: int, zoom: float, rng: Generator) -> Camera:
    """From a random direction. `size` is the picture's longer side."""
    if isinstance(layout, str):
        fov, aspect = DISPLAY_FOV, find_display(layout).aspect
    else:
        fov, aspect = rng.choice([20, 30, 30, 30, 45]), rng.choice([1, 1, 1, 4 / 3])
    pixels = (size, round(size / aspect)) if aspect > 1 else (round(size * aspect), size)
    direction = {"azimuth": rng.uniform(0, 360), "elevation": rng.uniform(-30, 60)}
    return frame(Renderer(scene), "anterior", zoom=zoom, fov=fov, size=pixels, **direction)
