"""Train the shipped model of the method `learned`. The same command resumes.

    python tools/models/layered.py WORK_FOLDER --data DATA_FOLDER

A data set's light fields are whole pictures on one grid. These are small windows of large pictures, each with views of
its own, so a few minutes draw thousands. They take 5 GB.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

import plenovol as pv
from plenovol.errors import NothingVisible
from plenovol.kernels.moments import CHANNELS, MEAN_DEPTH, OPACITY
from plenovol.learning.datasets.shapes import varied_volume
from plenovol.learning.datasets.sources import Subject
from plenovol.learning.layered.examples import VIEWS, Crop
from plenovol.learning.layered.task import CropTask
from plenovol.learning.registry import Network
from plenovol.learning.settings import Settings
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.support.atomic import replacing

SIDE, DRAWN = 104, 6  # a light field's pixels across, and its views besides the camera's own
SCANS = ("overlays/CTChest4.nrrd", "overlays/CTChest4.nrrd", "overlays/spm152.nii.gz")  # permissively licensed
SCAN_EVERY = 8  # volumes
VOLUMES = {"validation": 16, "train": 320}
LOOKS, CAMERAS = ("default", "random", "random", "random"), 5  # for each volume, and for each look
CLIPPED, ROWS = 0.15, 0.15  # the shares of light fields that are cut open, and that are a display's row of views
STEPS = 30_000
FIELD = np.dtype(
    [
        ("moments", "f4", (CHANNELS, SIDE, SIDE)),
        ("depth", "f4", (SIDE, SIDE)),
        ("image", "u1", (SIDE, SIDE, 3)),
        ("views", "u1", (DRAWN, SIDE, SIDE, 3)),
        ("offsets", "f8", (DRAWN, 2)),
        ("reach", "f8"),
        ("background", "f8", 3),
        ("shift_scale", "f8"),
        ("convergence", "f8"),
    ],
    align=True,
)


def random_camera(renderer: pv.Renderer, rng: np.random.Generator) -> tuple[pv.Camera, float]:
    """A window of a picture about 512 pixels high, from any side, and the tangent of the angle to its outer views."""
    corners = renderer.prepared.corners
    extent = np.ptp(corners, axis=0)
    pixels = math.exp(rng.uniform(math.log(110), math.log(520)))  # across the subject
    focal_length, pixel = rng.uniform(900, 1500), extent.mean() / pixels
    towards = rng.normal(size=3)
    towards /= np.linalg.norm(towards)
    aside = rng.uniform(-0.4, 0.4, 3) * extent * (1 - 0.7 * SIDE / pixels)
    target = corners.mean(axis=0) + aside - 0.8 * (aside @ towards) * towards
    fov = 2 * math.degrees(math.atan(SIDE / 2 / focal_length))
    camera = pv.Camera(target + towards * focal_length * pixel, target, fov=fov, size=(SIDE, SIDE))
    # Our volumes have few voxels, so those with fine detail are shallow. A wider angle gives them a scan's parallax.
    return camera, rng.uniform(0.03, 0.045) * max(300 / pixels, 1) ** rng.random()


def random_offsets(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Views across and down, and the farthest that their rig would reach, in units of the network's own offset."""
    if rng.random() < ROWS:
        reach = rng.uniform(1.5, 3)
        return (
            reach * np.sort(rng.choice([-8, -6, -5, -3, -2, -1, 1, 2, 3, 4, 6, 7], DRAWN, False)) / 8,
            np.zeros(1),
            reach,
        )
    across, down = (
        np.sort(rng.choice(steps, count, False)) / 4
        for steps, count in (([-4, -3, -2, -1, 1, 2, 3, 4], 3), (range(-4, 5), 2))
    )
    return across, down, 1


def draw_fields(subject: Subject, rng: np.random.Generator) -> Iterator[tuple]:
    """Light fields of `subject`, as values of `FIELD`."""
    for name in LOOKS:
        look = subject.look(rng, name)
        if rng.random() < 0.3:  # harder surfaces, whose edges are jagged
            points, edges = look.transfer.points, look.transfer.gradient_opacity
            look = replace(
                look, transfer=pv.TransferFunction(points, look.transfer.unit_distance / rng.uniform(2, 8), edges)
            )
        background = rng.choice([0.2, 1]) * rng.uniform(0.7, 1, 3) * (rng.random() < 0.12)
        scene = replace(subject.scene(look, background=tuple(background)), projection="composite")
        try:
            renderer = pv.Renderer(scene, device="cpu", threads=1)
        except NothingVisible:
            continue
        for _ in range(CAMERAS):
            renderer.scene = scene
            camera, angle = random_camera(renderer, rng)
            try:
                if rng.random() < CLIPPED:
                    cut = pv.ClipPlane(camera.target, camera.axes[2] + rng.normal(0, 0.5, 3))
                    renderer.scene = replace(scene, clip_planes=[cut])
            except NothingVisible:
                continue
            backend, prepared = renderer.backend, renderer.prepared
            image, moments = backend.depth_moments(set_up_rays(prepared, pv.Rig(camera)))
            if moments[OPACITY].mean() < 0.04 or image.std(axis=(0, 1)).max() < 4:
                continue
            depth = colour_and_depth(
                backend, prepared, camera, pv.Warp(str(rng.choice(["TwoDepthFar", "TwoDepthClose"])))
            )[1]
            (across, down, reach), unit = random_offsets(rng), angle * camera.distance
            rig = pv.Rig(camera, tuple(unit * across), tuple(unit * down))
            views = renderer.render(rig, "direct").views.reshape(DRAWN, SIDE, SIDE, 3)
            offsets = [(x, y) for y in down for x in across]
            yield (
                moments,
                depth,
                image,
                views,
                offsets,
                reach,
                background,
                unit * camera.focal_length[0],
                rig.convergence,
            )


def draw_splits(folder: Path, data: Path) -> None:
    """Fill `folder` with a file of light fields for each volume. Validation has only generated volumes of its own."""
    scans = [Subject(pv.load_volume(data / name)) for name in SCANS]
    for seed, (split, count) in enumerate(VOLUMES.items()):
        (folder / split).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            if not (path := folder / split / f"{number:04}.npy").exists():
                rng, (turn, rest) = np.random.default_rng([seed, number, 2]), divmod(number, SCAN_EVERY)
                subject = scans[turn % len(scans)] if split == "train" and not rest else Subject(varied_volume(rng))
                with replacing(path) as scratch:
                    np.save(scratch, np.array(list(draw_fields(subject, rng)), FIELD))


class WindowTask(CropTask):
    """Learns from the files of `draw_splits`."""

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        self.fields = {
            split: [each for path in sorted(data.glob(f"{split}/[!.]*.npy")) for each in np.asarray(np.load(path, "r"))]
            for split in VOLUMES
        }
        # Many windows are nearly flat and teach little, so those whose views differ are chosen more often.
        changes = [np.abs(each["views"][0].astype("i2") - each["image"]).mean() for each in self.fields["train"]]
        self.odds = np.minimum(changes, 5).cumsum()

    def training_crop(self, random: np.random.Generator, one_depth: bool) -> Crop:
        return self.crop(
            random, self.fields["train"][self.odds.searchsorted(random.uniform(0, self.odds[-1]))], one_depth
        )

    def validation_crops(self, random: np.random.Generator, one_depth: bool) -> list[Crop]:
        return [self.crop(random, field, one_depth) for field in self.fields["validation"][::2]]

    def crop(self, random: np.random.Generator, field: np.void, one_depth: bool) -> Crop:
        side = self.settings.patch
        window = [slice(start, start + side) for start in random.integers(SIDE - side + 1, size=2)]
        chosen, rays = random.permutation(DRAWN)[:VIEWS], field["moments"]
        if one_depth:
            rays = field["depth"] if random.random() < 0.25 else rays[MEAN_DEPTH]
        views = np.concatenate([field["image"][None, *window], field["views"][chosen, *window]])
        same = {name: field[name] for name in ("reach", "background", "shift_scale", "convergence")}
        return Crop(views, field["offsets"][chosen], rays=rays[..., *window], **same)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the light fields, the checkpoints and layered.onnx")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the scans named in SCANS")
    arguments = parser.parse_args()
    folder = arguments.folder
    draw_splits(folder, arguments.data)
    torch.set_flush_denormal(True)  # faint layers make many, which are slow
    pv.train(
        Network("layered", WindowTask), folder, folder / "layered.onnx", threads=1, report=partial(print, flush=True),
        steps=STEPS, batch=6, patch=80, optimiser="muon", rate=1.5e-3, weight_decay=0.05,
    )  # fmt: skip
