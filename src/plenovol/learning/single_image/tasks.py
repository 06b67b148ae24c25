"""How the single-image networks are trained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from plenovol.errors import InputError
from plenovol.learning.datasets.captured import Example, open_examples
from plenovol.learning.settings import Settings
from plenovol.learning.single_image.networks import Regression, SingleImage
from plenovol.learning.single_image.rays import consistency, lambertian, total_variation
from plenovol.learning.task import Batch, Graph, Task, Tensors
from plenovol.rendering.models import ValidRig
from plenovol.support.resources import require_memory
from plenovol.synthesis.predict import KIND

CONSISTENCY_WEIGHT, SMOOTHNESS_WEIGHT = 0.005, 0.01
_DISPARITY_LIMIT = 4.0  # pixels per view, unless a data set is known to hold more
_CONTEXT = 16  # pixels of the picture around a patch that the network sees, and that rays may fetch
_GAMMAS = (0.8, 1.25)
_VALIDATION_FIELDS, _VALIDATION_SIDE = 16, 128
_BYTES_PER_RAY, _BYTES_PER_FEATURE = 400, 120

_PAPER = Settings(
    width=128, depth=4, steps=120_000, batch=1, patch=192,
    schedule="constant", weight_decay=0, clip=None, zero_start=False,
)  # fmt: skip


class _FromOnePicture(Task):
    kind = KIND
    options = ("view_order", "hold_out")
    regimes: ClassVar[dict[str, Settings]] = {
        "modern": replace(_PAPER, batch=4, patch=96, schedule="cosine", rate=2e-3, clip=1.0, zero_start=True),
        "paper": _PAPER,
    }
    module: SingleImage | Regression

    def __init__(
        self, data: Path, settings: Settings, view_order: Sequence[str] = (), hold_out: Sequence[str] = ()
    ) -> None:
        super().__init__(data, settings)
        names = ([given] if isinstance(given, str) else given for given in (view_order, hold_out))
        self.examples = open_examples(data, *names)
        (rows, columns), self.data_identity = self.examples.grid, self.examples.identity
        shortest = min(min(example.size) for example in self.examples.training)
        self.side = min(settings.patch, shortest)
        self.input_side = min(self.side + 2 * _CONTEXT, shortest)
        if self.side < 4:
            raise InputError("a patch must be at least 4 pixels wide")
        if not torch.cuda.is_available():
            each = (
                _BYTES_PER_RAY * rows * columns * self.side**2
                + _BYTES_PER_FEATURE * settings.width * self.input_side**2
            )
            require_memory(settings.batch * each, "training with this batch, patch and width")

        self.module = self.network()
        for layer in self.module.modules():
            if isinstance(layer, nn.Conv2d | nn.Conv3d):
                nn.init.xavier_uniform_(layer.weight)
        if settings.zero_start and isinstance(self.module, SingleImage):
            self.module.start_at_zero()
        self.rig, self.details = ValidRig(rows=rows, columns=columns), {"reach": self.module.reach}

    def network(self) -> SingleImage | Regression:
        raise NotImplementedError

    def batch(self, random: np.random.Generator) -> Batch:
        def draw() -> Batch:
            example = self.examples.training[int(random.integers(len(self.examples.training)))]
            corner = random.integers(np.subtract(example.size, self.side) + 1)
            gamma = np.exp(random.uniform(*np.log(_GAMMAS))) if self.settings.augment else 1.0
            return _cut(example, corner, self.side, self.input_side, gamma)

        patches = [draw() for _ in range(self.settings.batch)]
        return {name: np.concatenate([patch[name] for patch in patches]) for name in patches[0]}

    def validation(self) -> Iterator[Batch]:
        """The middle of each light field."""
        for example in self.examples.validation[:_VALIDATION_FIELDS]:
            side = min(_VALIDATION_SIDE, *example.size)
            yield _cut(example, np.subtract(example.size, side) // 2, side, min(side + 2 * _CONTEXT, *example.size))

    def graph(self) -> Graph:
        return Graph(self.module, {"image": torch.zeros(1, 3, 8, 8)}, self.module.outputs)


class SingleImageTask(_FromOnePicture):
    module: SingleImage

    def network(self) -> SingleImage:
        limit = max(_DISPARITY_LIMIT, float(np.ceil(self.examples.known_disparity)))
        return SingleImage(self.examples.grid, self.settings.width, self.settings.depth, limit)

    def losses(self, batch: Tensors) -> Tensors:
        image, truth = batch["image"], batch["truth"]
        disparity = _inside(self.module.ray_disparity(image), batch)
        warped = lambertian(image, disparity, batch["corner"])
        terms = {
            "final": l1_loss(self.module.with_occlusions(warped, disparity), truth),
            "lambertian": l1_loss(warped, truth),
            "consistency": CONSISTENCY_WEIGHT * consistency(disparity),
            "variation": SMOOTHNESS_WEIGHT * total_variation(disparity),
        }
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}


class RegressionTask(_FromOnePicture):
    def network(self) -> Regression:
        return Regression(self.examples.grid, self.settings.width)

    def losses(self, batch: Tensors) -> Tensors:
        return {"loss": l1_loss(_inside(self.module(batch["image"]), batch), batch["truth"])}


def _cut(example: Example, corner: NDArray[Any], side: int, input_side: int, gamma: float = 1.0) -> Batch:
    """A batch of one: the "truth" of a patch, the larger "image" around it, and the patch's "corner" in that."""
    start = np.clip(corner - (input_side - side) // 2, 0, np.subtract(example.size, input_side))
    tone = (2 * np.linspace(0, 1, 256) ** gamma - 1).astype(np.float32)
    pictures = {
        "image": example.reference(start[0], start[1], input_side),
        "truth": example.views(corner[0], corner[1], side),
    }
    planes = {name: tone.take(np.moveaxis(pixels, -1, -3)[None]) for name, pixels in pictures.items()}
    return planes | {"corner": (corner - start)[None]}


def _inside(maps: Tensor, batch: Tensors) -> Tensor:
    """The part of a result for the whole "image" that the "truth" covers."""
    side, corners = batch["truth"].shape[-1], batch["corner"].tolist()
    return torch.stack(
        [each[..., top : top + side, left : left + side] for each, (left, top) in zip(maps, corners, strict=True)]
    )
