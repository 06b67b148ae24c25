"""`plenovol train --network layered`."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from plenovol.errors import InputError
from plenovol.kernels.cpu.quadrature import GUESS_CHANNELS, LAYER_CHANNELS, SHIFT
from plenovol.learning.datasets.store import open_dataset
from plenovol.learning.layered.examples import Crop, crop_item, example_of, varied
from plenovol.learning.layered.first_network import FirstNetwork
from plenovol.learning.layered.moments import add_moments
from plenovol.learning.layered.network import LayerNetwork
from plenovol.learning.layered.views import draw_views
from plenovol.learning.settings import Settings
from plenovol.learning.task import Batch, Graph, Task, Tensors, stacked
from plenovol.rendering.methods.learned import KIND, STRIDE

_VALIDATION_FIELDS = 48  # light fields, at most
_ERROR_FLOOR = 2e-5  # a mean square error, 47 dB, beyond which gains count for less
_SMALLEST_PATCH = 24


def graph_of(network: torch.nn.Module) -> Graph:
    """`network` with the inputs and the output that `methods.learned` expects."""
    inputs = {"guess": torch.zeros(1, GUESS_CHANNELS, 16, 16), "known": torch.zeros(1, 1, 16, 16)}
    return Graph(network, inputs, ("layers",))


class CropTask(Task):
    """Trains the network on crops from anywhere. Every other example has only one depth.

    The loss is 100 less each view's PSNR, so that it is positive and weighs views as scores do.
    """

    kind = KIND
    regimes: ClassVar = {"modern": Settings(width=32, depth=2, steps=10_000, batch=3, patch=96)}

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        self.module = LayerNetwork(settings.width, settings.depth)
        self.module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def suit_weights(self, names: Collection[str]) -> None:
        if "encode.0.weight" in names:
            self.module = FirstNetwork(self.settings.width, self.settings.depth)
            self.module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @abstractmethod
    def training_crop(self, random: np.random.Generator, one_depth: bool) -> Crop:
        """From any of the training light fields."""

    @abstractmethod
    def validation_crops(self, random: np.random.Generator, one_depth: bool) -> Iterable[Crop]:
        """One from each of the light fields that choose the weights."""

    def batch(self, random: np.random.Generator) -> Batch:
        turns = random.integers(2) + np.arange(self.settings.batch)
        crops = [self.training_crop(random, bool(turn % 2)) for turn in turns]
        return stacked([example_of(varied(random, crop) if self.settings.augment else crop) for crop in crops])

    def validation(self) -> Iterable[Batch]:
        return self._validation

    @cached_property
    def _validation(self) -> list[Batch]:
        random = np.random.default_rng(0)
        pairs = zip(self.validation_crops(random, False), self.validation_crops(random, True), strict=True)
        return [stacked([example_of(crop) for crop in pair]) for pair in pairs]

    def losses(self, batch: Tensors) -> Tensors:
        layers = self.module(batch["guess"], batch["known"]).unflatten(1, (-1, LAYER_CHANNELS))
        reach = batch["reach"].view(-1, 1, 1)
        units = torch.where(torch.arange(LAYER_CHANNELS, device=reach.device) == SHIFT, reach, 1)[..., None, None]
        offsets = (batch["offsets"] / reach).cpu().numpy()
        views = torch.stack(list(map(draw_views, layers * units, offsets, batch["behind"])))
        errors = ((views.clamp(0, 1) - batch["truth"]).square().mean(2) * batch["weights"]).sum((2, 3))
        return {"loss": 100 + 10 * torch.log10(errors + _ERROR_FLOOR).mean()}

    def graph(self) -> Graph:
        return graph_of(self.module)


class LayeredTask(CropTask):
    """Learns from a data set."""

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        dataset = open_dataset(data)
        self._train, self._held_out = dataset.training_splits()
        if not _SMALLEST_PATCH <= settings.patch <= min(dataset.design.size):
            width, height = dataset.design.size
            raise InputError(
                f"the patch must be at least {_SMALLEST_PATCH} and fit views of {width}x{height}, "
                f"which {settings.patch} does not"
            )
        self._side = settings.patch // STRIDE * STRIDE
        add_moments(dataset, torch.get_num_threads())
        self.data_identity = dataset.design.identity

    def training_crop(self, random: np.random.Generator, one_depth: bool) -> Crop:
        return crop_item(random, self._train[random.integers(len(self._train))], self._side, one_depth)

    def validation_crops(self, random: np.random.Generator, one_depth: bool) -> Iterable[Crop]:
        return [crop_item(random, item, self._side, one_depth) for item in self._held_out[:_VALIDATION_FIELDS]]
