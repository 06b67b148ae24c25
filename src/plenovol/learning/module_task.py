"""Train a user's own PyTorch module to make views, with no `Task` of their own."""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.learning.datasets.store import Item, open_dataset
from plenovol.learning.datasets.tensors import example
from plenovol.learning.settings import Settings
from plenovol.learning.task import DEFAULTS, Batch, Graph, Task, Tensors, stacked
from plenovol.rendering.models import VIEWS_INPUTS, ValidRig


def task_for(network: Any) -> type[Task]:
    """A task that trains `network`: a module, or a class or function that makes one."""
    if not callable(network):
        raise InputError(f"a network must be a name, a torch.nn.Module or a Task, not {type(network).__name__}")
    maker = (lambda: network) if isinstance(network, torch.nn.Module) else network
    return type("ModuleTask", (_ModuleTask,), {"make": staticmethod(maker)})


class _ModuleTask(Task):
    """Minimises the mean square error of the module's views. The names of `forward`'s arguments choose its inputs."""

    make: Callable[..., Any]

    def __init__(self, data: Path, settings: Settings) -> None:
        super().__init__(data, settings)
        dataset = open_dataset(data)
        self.training, self.held_out = dataset.training_splits()
        self.side = min(settings.patch, *dataset.design.size)
        self.last_corner = np.subtract(dataset.design.size, self.side)
        self.module = self._module(dataset.design.grid)
        self.inputs = _required(self.module.forward)
        if not self.inputs or set(self.inputs) - set(VIEWS_INPUTS):
            raise InputError(
                f"the module's forward takes ({', '.join(self.inputs)}): "
                f"its arguments must be named from {', '.join(VIEWS_INPUTS)}"
            )
        self.rig = ValidRig(rows=dataset.design.grid[0], columns=dataset.design.grid[1])
        self.details = {"reach": getattr(self.module, "reach", None)}
        self.data_identity = dataset.design.identity

    def _module(self, grid: tuple[int, int]) -> torch.nn.Module:
        offered = {"grid": grid, "width": self.settings.width, "depth": self.settings.depth}
        taken = inspect.signature(self.make).parameters
        if unknown := set(_required(self.make)) - offered.keys():
            raise InputError(f"the network needs {min(unknown)}, but it is given only {', '.join(offered)}")
        for name in {"width", "depth"} - taken.keys():
            if offered[name] != getattr(DEFAULTS, name):
                raise InputError(f"--{name} cannot apply: the network has no argument called {name}")
        module = self.make(**{name: value for name, value in offered.items() if name in taken})
        if not isinstance(module, torch.nn.Module):
            raise InputError(f"the network must be a torch.nn.Module, not {type(module).__name__}")
        if not any(weights.requires_grad for weights in module.parameters()):
            raise InputError("the module has no weights to train")
        return module

    def _example(self, item: Item, corner: NDArray[Any]) -> Batch:
        return example(item.patch(int(corner[0]), int(corner[1]), self.side, self.side), ["truth", *self.inputs])

    def batch(self, random: np.random.Generator) -> Batch:
        items = (self.training[index] for index in random.integers(len(self.training), size=self.settings.batch))
        return stacked([self._example(item, random.integers(self.last_corner + 1)) for item in items])

    def validation(self) -> Iterator[Batch]:
        """The middle of each light field."""
        for item in self.held_out:
            yield stacked([self._example(item, self.last_corner // 2)])

    def losses(self, batch: Tensors) -> Tensors:
        views, truth = self.module(*(batch[name] for name in self.inputs)), batch["truth"]
        if not torch.is_tensor(views) or views.shape != truth.shape:
            given = list(views.shape) if torch.is_tensor(views) else f"a {type(views).__name__}"
            raise InputError(f"the module gave {given}, not views [batch, row, column, rgb, y, x] {list(truth.shape)}")
        return {"loss": torch.nn.functional.mse_loss(views, truth)}

    def graph(self) -> Graph:
        batch = next(self.validation())
        return Graph(self.module, {name: torch.tensor(batch[name]) for name in self.inputs}, ("views",))


def _required(function: Callable[..., Any]) -> list[str]:
    """The names of the arguments of `function` that have no default."""
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD]
