"""Train the shipped single-image model, `rendered`. The same command resumes.

    python tools/models/rendered.py WORK_FOLDER --data DATA_FOLDER

It draws small pictures with their true disparity, and teaches a U-Net to guess the one from the other, in two
stages.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import plenovol as pv
from plenovol.errors import NothingVisible
from plenovol.kernels.moments import MEAN_DEPTH, OPACITY
from plenovol.learning.datasets.looks import random_look
from plenovol.learning.datasets.shapes import varied_volume
from plenovol.learning.registry import Network
from plenovol.learning.settings import Settings
from plenovol.learning.task import Batch, Graph, Task, Tensors
from plenovol.looks.statistics import VolumeStatistics
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.support.atomic import replacing

SIDE = 128
SCANS = ("overlays/CTChest4.nrrd", "overlays/CTChest4.nrrd", "overlays/spm152.nii.gz")  # permissively licensed
SCAN_EVERY = 10  # volumes
VOLUMES = {"validation": 30, "train": 480}
LOOKS, CAMERAS = 3, 6  # for each volume, and for each look
CLIPPED = 0.08  # the share of pictures that are cut open


def random_camera(volume: pv.Volume, rng: np.random.Generator) -> pv.Camera:
    """From any side, and focused near the middle of the volume's box, as most renderers' cameras are."""
    extent, fov = np.ptp(volume.corners, axis=0), rng.uniform(20, 35)
    half_height = rng.uniform(0.4, 0.8) * math.sqrt(extent.max() * extent.mean())
    target, towards = volume.corners.mean(axis=0) + rng.normal(0, 0.02, 3) * extent, rng.normal(size=3) * (1, 1, 0.7)
    position = target + towards / np.linalg.norm(towards) * half_height / math.tan(math.radians(fov / 2))
    return pv.Camera(position, target, fov=fov, size=(SIDE, SIDE))


def draw_pictures(volume: pv.Volume, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pictures [channel, y, x] of `volume`: premultiplied colour, opacity, and disparity where there is one."""
    statistics = VolumeStatistics(volume)
    for _ in range(LOOKS):
        look = random_look(rng, statistics)
        try:
            renderer = pv.Renderer(scene := pv.Scene(volume, look.transfer, look.lighting), device="cpu", threads=1)
        except NothingVisible:
            continue
        for _ in range(CAMERAS):
            rig = pv.Rig.grid(camera := random_camera(volume, rng))
            inwards = camera.axes[2] + rng.normal(0, 0.5, 3)
            cut = pv.ClipPlane(camera.target - rng.uniform(0, 0.1) * camera.distance * camera.axes[2], inwards)
            renderer.scene = replace(scene, clip_planes=[cut] if rng.random() < CLIPPED else [])
            _, moments = renderer.backend.depth_moments(set_up_rays(renderer.prepared, pv.Rig(camera)))
            if moments[OPACITY].mean() > 0.02:
                depth = moments[MEAN_DEPTH]
                disparity = rig.disparity(np.where(np.isfinite(depth), depth, np.nan))
                yield np.concatenate([moments[: OPACITY + 1].clip(0, 1), disparity[None]]).astype(np.float16)


def draw_splits(folder: Path, data: Path) -> None:
    """Fill `folder` with a file of pictures for each volume. Validation has only generated volumes of its own."""
    scans = [pv.load_volume(data / name) for name in SCANS]
    for seed, (split, count) in enumerate(VOLUMES.items()):
        (folder / split).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            if not (path := folder / split / f"{number:04}.npy").exists():
                rng, (turn, rest) = np.random.default_rng([seed, number]), divmod(number, SCAN_EVERY)
                volume = scans[turn % len(scans)] if split == "train" and not rest else varied_volume(rng)
                with replacing(path) as scratch:
                    np.save(scratch, np.reshape(list(draw_pictures(volume, rng)), (-1, 5, SIDE, SIDE)).astype("f2"))


def _layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())


class DisparityNetwork(nn.Module):
    """A U-Net of `depth` halvings that starts at `width` features. Its results are half the picture's size."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        widths = [min(width * 2**level, 5 * width) for level in range(depth)]
        steps = list(pairwise(widths))
        self.stem = _layer(3, width, 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 3, 2), _layer(coarse, coarse)) for fine, coarse in steps
        )
        self.whole = nn.Conv2d(widths[-1], widths[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.up = nn.ModuleList(_layer(fine, fine) for fine, _ in steps)
        self.head = nn.Conv2d(width, 2, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.stem(image.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        features = features + self.whole(features.mean((2, 3), keepdim=True))
        for level in reversed(range(len(levels))):
            wider = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](levels[level] + wider)
        disparity, spread = (self.head(features) / 4).split([1, 1], 1)
        return disparity, 0.1 * (2 * spread).exp()


class FirstStage(Task):
    """Minimises the error of the disparity where the picture has detail, and learns that error as its spread."""

    kind = "disparity"
    regimes: ClassVar = {
        "modern": Settings(16, 5, steps=3000, batch=16, patch=SIDE, optimiser="muon", rate=6e-3, weight_decay=0.05)
    }

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        self.pictures = {
            split: [each for path in sorted(data.glob(f"{split}/[!.]*.npy")) for each in np.load(path, "r")]
            for split in VOLUMES
        }
        self.module = DisparityNetwork(settings.width, settings.depth).to(memory_format=torch.channels_last)
        self.details = {"size": [SIDE, SIDE]}

    def batch(self, random: np.random.Generator) -> Batch:
        pictures = self.pictures["train"]
        chosen = [pictures[index] for index in random.integers(len(pictures), size=self.settings.batch)]
        return {"pictures": np.array([_varied(picture, random) for picture in chosen])}

    def validation(self) -> Iterator[Batch]:
        pictures = self.pictures["validation"][::2]
        for first in range(0, len(pictures), 32):
            yield {"pictures": np.array(pictures[first : first + 32], np.float32)}

    def losses(self, batch: Tensors) -> Tensors:
        image, _, truth = batch["pictures"].split([3, 1, 1], 1)
        grey = image.mean(1, keepdim=True)
        detail = (grey - functional.avg_pool2d(functional.pad(grey, [1] * 4, "replicate"), 3, 1)).abs()
        detail = (detail + 0.002) * truth.isfinite()
        weights = functional.avg_pool2d(detail, 4, 2, 1)
        truth = functional.avg_pool2d(detail * truth.nan_to_num().clamp(-1, 1.5), 4, 2, 1) / (weights + 1e-9)
        disparity, spread = self.module(image)
        error = disparity - truth
        size = _weighted_mean(error.abs(), weights)
        likelihood = _weighted_mean(error.detach().abs() / spread + spread.log(), weights)
        return {"loss": self.loss(error, weights, size, likelihood).mean(), "error": size.mean()}

    def loss(self, error: Tensor, weights: Tensor, size: Tensor, likelihood: Tensor) -> Tensor:
        return size + 0.02 * (likelihood + 3)

    def graph(self) -> Graph:
        return Graph(self.module, {"image": torch.zeros(1, 3, SIDE, SIDE)}, ("disparity", "spread"))


class SecondStage(FirstStage):
    """Adds the errors of slopes. A whole picture's distance is often unknowable, and drowns what shading says."""

    regimes: ClassVar = {"modern": replace(FirstStage.regimes["modern"], steps=2200, rate=3e-3, seed=1)}

    def loss(self, error: Tensor, weights: Tensor, size: Tensor, likelihood: Tensor) -> Tensor:
        slopes = [
            _weighted_mean((error - error.roll(step, axis)).abs(), torch.minimum(weights, weights.roll(step, axis)))
            for step in (2, 6, 16)
            for axis in (2, 3)
        ]
        # Logarithms weigh pictures as a mean PSNR does.
        return 6 + (size + 0.03).log() + (torch.stack(slopes).mean(0) + 0.03).log() + 0.1 * likelihood


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """For each picture."""
    return (values * weights).sum((1, 2, 3)) / (weights.sum((1, 2, 3)) + 1e-6)


def _varied(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`picture` flipped and turned, in other colours, and now and then over another background."""
    down, across = random.choice([-1, 1], 2)
    picture = torch.tensor(np.array(picture)).float().numpy()[[*random.permutation(3), 3, 4], ::down, ::across]
    colour, opacity = picture[:3], picture[3]
    colour += random.uniform(0, 0.8) * (colour.max(axis=0) - colour)
    colour *= random.uniform(0.7, 1.1)
    if random.random() < 0.25:
        colour += (1 - opacity) * (random.choice([0.2, 0.5, 1]) + random.normal(0, 0.1, (3, 1, 1))).clip(0, 1)
    np.clip(colour, 0, 1, out=colour)
    return picture.swapaxes(1, 2) if random.random() < 0.5 else picture


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the pictures, the checkpoint and rendered.onnx")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the scans named in SCANS")
    arguments = parser.parse_args()
    draw_splits(arguments.folder, arguments.data)
    folder, options = arguments.folder, {"threads": 1, "report": partial(print, flush=True)}
    pv.train(Network("rendered", FirstStage), folder, folder / "first.onnx", **options)
    pv.train(Network("rendered", SecondStage), folder, folder / "rendered.onnx", start=folder / "first.onnx", **options)
