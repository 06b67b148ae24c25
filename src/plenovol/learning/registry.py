"""The networks that `plenovol train --network NAME` knows. Importing this needs no PyTorch."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from plenovol.errors import missing_extra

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


def require_training_extra() -> None:
    """Refuse at once if a package that training needs is missing."""
    if not all(map(find_spec, ("torch", "onnx", "onnxruntime", "h5py"))):
        raise missing_extra("training", "train")


def find_network(name: str) -> "type[Task]":
    """The task class of the network called `name`."""
    from plenovol.support import checks  # it imports NumPy, which --help does without

    checks.choice("network", name, NETWORKS)
    require_training_extra()
    module, task = NETWORKS[name].split(":")
    return getattr(import_module(f"plenovol.learning.{module}"), task)
