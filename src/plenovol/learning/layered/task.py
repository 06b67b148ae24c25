"""`plenovol train --network layered`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from plenovol.errors import InputError
from plenovol.kernels.cpu.quadrature import GUESS_CHANNELS, LAYER_CHANNELS
from plenovol.learning.datasets.store import Item, open_dataset
from plenovol.learning.layered.examples import draw_example
from plenovol.learning.layered.moments import add_moments
from plenovol.learning.layered.network import LayerNetwork
from plenovol.learning.layered.views import MARGIN, outer_views
from plenovol.learning.settings import Settings
from plenovol.learning.task import Batch, Graph, Task, Tensors, stacked
from plenovol.rendering.methods.learned import KIND

_ONE_DEPTH_EVERY = 3  # examples; the others have their depth moments
_VALIDATION_FIELDS = 48  # light fields, at most
_ERROR_FLOOR = 10**-4.5  # a mean square error, 45 dB, beyond which gains count for less


class LayeredTask(Task):
    """The loss is 100 less each patch's PSNR, so that it is positive and weighs patches as scores do."""

    kind = KIND
    regimes: ClassVar = {"modern": Settings(width=32, depth=2, steps=10_000, batch=3, patch=96)}

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        dataset = open_dataset(data)
        self._train, self._held_out = dataset.training_splits()
        if settings.patch % 4 or not 2 * MARGIN < settings.patch <= min(dataset.design.size):
            raise InputError(
                f"the patch must be a multiple of 4, over {2 * MARGIN}, and fit views of "
                "{}x{}, which {} does not".format(*dataset.design.size, settings.patch)
            )
        add_moments(dataset, torch.get_num_threads())
        self.module = LayerNetwork(settings.width, settings.depth)
        self.module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.data_identity = dataset.design.identity

    def batch(self, random: np.random.Generator) -> Batch:
        items = [self._train[index] for index in random.integers(len(self._train), size=self.settings.batch)]
        turns = random.integers(_ONE_DEPTH_EVERY) + np.arange(len(items))
        return self._stacked(random, items, (turns % _ONE_DEPTH_EVERY == 0).tolist(), self.settings.augment)

    def validation(self) -> Iterable[Batch]:
        return self._validation

    @cached_property
    def _validation(self) -> list[Batch]:
        random, one_depth = np.random.default_rng(0), (np.arange(_ONE_DEPTH_EVERY) == 0).tolist()
        return [
            self._stacked(random, [item] * len(one_depth), one_depth, False)
            for item in self._held_out[:_VALIDATION_FIELDS]
        ]

    def _stacked(
        self, random: np.random.Generator, items: Sequence[Item], one_depth: list[bool], augment: bool
    ) -> Batch:
        examples = [
            draw_example(random, item, self.settings.patch, alone, augment)
            for item, alone in zip(items, one_depth, strict=True)
        ]
        return stacked(examples)

    def losses(self, batch: Tensors) -> Tensors:
        layers = self.module(batch["guess"], batch["known"]).unflatten(1, (-1, LAYER_CHANNELS))
        views = torch.stack(list(map(outer_views, layers, batch["directions"].tolist(), batch["behind"])))
        errors = (views - batch["truth"]).square().mean(dim=(1, 2, 3, 4))
        return {"loss": 100 + 10 * torch.log10(errors + _ERROR_FLOOR).mean()}

    def graph(self) -> Graph:
        inputs = {"guess": torch.zeros(1, GUESS_CHANNELS, 16, 16), "known": torch.zeros(1, 1, 16, 16)}
        return Graph(self.module, inputs, ("layers",))
