"""How the paper's networks are trained (its section 4.2), and a modern alternative."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from plenovol.learning.datasets.store import open_dataset
from plenovol.learning.paper import networks
from plenovol.learning.paper.patches import Patches, Pixels
from plenovol.learning.settings import Settings
from plenovol.learning.task import Batch, Graph, Task, Tensors, stacked
from plenovol.rendering.methods.paper_networks import KIND
from plenovol.rendering.models import ValidRig
from plenovol.support.resources import require_memory

GAMMAS = (0.4, 1.0)
_PAPER_PATCHES = 50 * 2000 * 4  # epochs, light fields, and patches from each
_VALIDATION_PATCHES = 100
_COPIES_OF_WEIGHTS = 5  # themselves, the best so far, gradients and Adam's two moments


def _regimes(width: int, depth: int, batch: int) -> dict[str, Settings]:
    modern = Settings(width, depth, steps=_PAPER_PATCHES // batch, batch=batch)
    paper = replace(
        modern, optimiser="nesterov", schedule="restarts", rate=0.1, weight_decay=1e-4, clip=0.4, zero_start=False
    )
    return {"modern": modern, "paper": paper}


class PaperTask(Task):
    kind = KIND
    network: ClassVar[type]
    module: networks.Network

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        dataset = open_dataset(data)
        design = dataset.design
        self.training, self.held_out = dataset.training_splits()
        self.patches = Patches(min(settings.patch, *design.size))
        self.last_corner = np.subtract(design.size, self.patches.side)
        self._require_memory(design.grid)
        self.module = self.network(design.grid, settings.width, settings.depth)
        if settings.zero_start:
            self.module.start_at_zero()
        self.rig = ValidRig.spanning([item.rig for item in self.training])
        self.details = {"reach": self.module.reach, "features": self.module.features}
        self.data_identity = design.identity

    def _require_memory(self, grid: tuple[int, int]) -> None:
        with torch.device("meta"):
            skeleton = self.network(grid, self.settings.width, self.settings.depth)
        floats = _COPIES_OF_WEIGHTS * sum(weights.numel() for weights in skeleton.parameters())
        if not torch.cuda.is_available():  # each layer's output is kept, before and after its activation
            layers = sum(isinstance(layer, torch.nn.Conv2d | torch.nn.Conv3d) for layer in skeleton.modules())
            floats += 2 * layers * skeleton.features * self.settings.batch * self.patches.side**2
        require_memory(4 * floats, "training with this batch, patch, width and depth")

    def batch(self, random: np.random.Generator) -> Batch:
        def draw() -> dict[str, Pixels]:
            item, (left, top) = (
                self.training[random.integers(len(self.training))],
                random.integers(self.last_corner + 1),
            )
            return self.patches.cut(item, left, top, random.uniform(*GAMMAS) if self.settings.augment else 1)

        return stacked([draw() for _ in range(self.settings.batch)])

    def validation(self) -> Iterator[Batch]:
        """Patches on an even grid in each light field: a hundred at most, and no more than cover them all."""
        items = self.held_out[:_VALIDATION_PATCHES]
        across = min(int((_VALIDATION_PATCHES / len(items)) ** 0.5), 1 + self.last_corner.max() // self.patches.side)
        lefts, tops = np.outer(self.last_corner, (np.arange(across) + 0.5) / across).astype(int)
        places = list(product(items, lefts, tops))
        for first in range(0, len(places), self.settings.batch):
            yield stacked([self.patches.cut(*place) for place in places[first : first + self.settings.batch]])

    def losses(self, batch: Tensors) -> Tensors:
        field = self.module(*(batch[name] / 255 for name in self.module.inputs))
        return {"loss": torch.nn.functional.mse_loss(field, batch["truth"] / 255)}

    def graph(self) -> Graph:
        example = stacked([self.patches.cut(self.training[0], 0, 0)])
        inputs = {name: torch.tensor(example[name][..., :8, :8]) / 255 for name in self.module.inputs}
        return Graph(self.module, inputs, ("field",))


class Srinivasan3DTask(PaperTask):
    network, regimes = networks.Srinivasan3D, _regimes(width=128, depth=3, batch=4)


class StackedResNetTask(PaperTask):
    network, regimes = networks.StackedResNet, _regimes(width=64, depth=2, batch=8)


class StackedEdsrTask(PaperTask):
    network, regimes = networks.StackedEdsr, _regimes(width=256, depth=10, batch=8)


class AngularEdsrTask(PaperTask):
    network, regimes = networks.AngularEdsr, _regimes(width=8, depth=4, batch=8)


class Direct3DTask(PaperTask):
    network, regimes = networks.Direct3D, _regimes(width=128, depth=3, batch=4)
