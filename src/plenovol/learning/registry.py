"""What `plenovol train --network` accepts: our networks by name, and users' own. Importing this needs no PyTorch."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from plenovol.errors import InputError, missing_extra

if TYPE_CHECKING:
    from plenovol.learning.task import Task

# Name -> "module under plenovol.learning:its subclass of Task".
NETWORKS: dict[str, str] = {
    "srinivasan3d": "paper.tasks:Srinivasan3DTask",
    "stacked-resnet": "paper.tasks:StackedResNetTask",
    "stacked-edsr": "paper.tasks:StackedEdsrTask",
    "angular-edsr": "paper.tasks:AngularEdsrTask",
    "direct3d": "paper.tasks:Direct3DTask",
    "layered": "layered.task:LayeredTask",
    "single-image": "single_image.tasks:SingleImageTask",
    "single-image-regression": "single_image.tasks:RegressionTask",
}


class Network(NamedTuple):
    """`name` is what models and checkpoints record. It never holds a path."""

    name: str
    task: "type[Task]"


def require_training_extra() -> None:
    """Refuse at once if a package that training needs is missing."""
    if not all(map(find_spec, ("torch", "onnx", "onnxruntime", "h5py"))):
        raise missing_extra("training", "train")


def find_network(network: Network | str | Callable[..., Any]) -> Network:
    """The name and the task of `network`, which is anything that `trainer.train` accepts."""
    from plenovol.support import checks  # it imports NumPy, which --help does without

    if isinstance(network, Network):
        return network
    if isinstance(network, str) and ":" not in network:
        if network.endswith(".py"):
            raise InputError(f"say which class of {network} to train, as in {network}:NAME")
        checks.choice("network", network, NETWORKS)
        require_training_extra()
        return Network(network, _imported(f"plenovol.learning.{NETWORKS[network]}"))
    require_training_extra()
    from plenovol.learning.module_task import task_for
    from plenovol.learning.task import Task

    own = _imported(network) if isinstance(network, str) else network
    name = getattr(own, "__name__", type(own).__name__)
    return Network(name, own if isinstance(own, type) and issubclass(own, Task) else task_for(own))


def _imported(reference: str) -> Any:
    """The object that "FILE.py:NAME" or "package.module:NAME" refers to."""
    source, _, name = reference.rpartition(":")
    try:
        module = _run_file(Path(source).expanduser()) if source.endswith(".py") else import_module(source or " ")
    except (ImportError, OSError, SyntaxError) as error:
        raise InputError(f"cannot import {source}: {getattr(error, 'strerror', error)}") from None
    if not hasattr(module, name):
        raise InputError(f"{source} has nothing called {name!r}")
    return getattr(module, name)


def _run_file(path: Path) -> ModuleType:
    """As `python FILE` would, it can import the files beside it."""
    spec = spec_from_file_location(f"_plenovol_network_{path.stem}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)  # dataclasses look their module up
    sys.path.append(str(path.parent.absolute()))
    spec.loader.exec_module(module)
    return module
