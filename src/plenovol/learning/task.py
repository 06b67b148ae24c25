"""What a network brings to the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from plenovol.learning.settings import Settings
from plenovol.rendering.models import VIEWS_KIND, ValidRig

Batch = dict[str, NDArray[Any]]
Tensors = dict[str, torch.Tensor]

DEFAULTS = Settings(width=32, depth=4, steps=10_000, batch=4, patch=64)  # for networks that bring none


def stacked(examples: Sequence[Batch]) -> Batch:
    """One batch of `examples`, which have the same arrays and no batch axis."""
    return {name: np.ascontiguousarray([example[name] for example in examples]) for name in examples[0]}


class Graph(NamedTuple):
    """What is exported: `module`, traced on example `inputs` given in the order of its arguments.

    In every input and output the first axis (batch) and the last two (height, width) stay free.
    """

    module: torch.nn.Module
    inputs: Tensors
    outputs: tuple[str, ...]


class Task(ABC):
    """A network with its data and losses. Give a subclass to `train`, or to --network as FILE.py:NAME.

    A subclass's `__init__` opens `data` and builds `module` to `settings`. It may set `rig` and `details`, which go
    into the model's metadata. PyTorch is seeded beforehand, and again before every step.
    """

    kind: ClassVar[str] = VIEWS_KIND  # what the inputs and outputs of `graph` mean to the code that runs models
    options: ClassVar[tuple[str, ...]] = ()  # keywords of `__init__` that say how to read the data
    # By the name that --regime takes; the first is the default.
    regimes: ClassVar[dict[str, Settings]] = {"modern": DEFAULTS}

    module: torch.nn.Module

    def __init__(self, data: Path, settings: Settings) -> None:
        self.settings = settings
        self.rig: ValidRig | None = None
        self.details: dict[str, Any] = {}
        self.data_identity = ""  # a digest of the data, if there is one: a run will not resume on other data

    def suit_weights(self, names: Collection[str]) -> None:  # noqa: B027
        """Replace `module` if the stored weights that it is about to get, with these `names`, are an older design's."""

    @abstractmethod
    def batch(self, random: np.random.Generator) -> Batch:
        """A training batch that depends on `random` alone, which is what makes resuming exact.

        On a GPU, several threads call this at once.
        """

    @abstractmethod
    def validation(self) -> Iterable[Batch]:
        """The same few batches at every call. The weights with the least mean "loss" on them are exported."""

    @abstractmethod
    def losses(self, batch: Tensors) -> Tensors:
        """Scalars for a batch that is on the module's device. "loss" is minimised; all are drawn as curves."""

    @abstractmethod
    def graph(self) -> Graph:
        """`module`, or a part or wrapper of it. Only `module` itself can be fine-tuned from its ONNX file."""
