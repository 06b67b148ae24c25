"""Turn a CT, MRI or scientific volume into a light field."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plenovol.analysis.epipolar import epipolar as epipolar
    from plenovol.analysis.refocus import focal_stack as focal_stack
    from plenovol.analysis.refocus import refocus as refocus
    from plenovol.batch import render_batch as render_batch
    from plenovol.camera import Camera as Camera
    from plenovol.datasets.make import make_dataset as make_dataset
    from plenovol.datasets.store import open_dataset as open_dataset
    from plenovol.display import Display as Display
    from plenovol.errors import InputError as InputError
    from plenovol.evaluation.scores import evaluate as evaluate
    from plenovol.framing import frame as frame
    from plenovol.job import render as render
    from plenovol.job import render_frames as render_frames
    from plenovol.lightfield import LightField as LightField
    from plenovol.looks.choose import choose_look as choose_look
    from plenovol.readers.fields.load import load_light_field as load_light_field
    from plenovol.readers.load import load_volume as load_volume
    from plenovol.recipe import Recipe as Recipe
    from plenovol.recipe_file import load_recipe as load_recipe
    from plenovol.recipe_file import save_recipe as save_recipe
    from plenovol.renderer import Renderer as Renderer
    from plenovol.rig import Rig as Rig
    from plenovol.scene import ClipPlane as ClipPlane
    from plenovol.scene import Lighting as Lighting
    from plenovol.scene import Look as Look
    from plenovol.scene import Scene as Scene
    from plenovol.settings import Warp as Warp
    from plenovol.synthesis.synthesize import synthesize as synthesize
    from plenovol.transfer import TransferFunction as TransferFunction
    from plenovol.viewer import view as view
    from plenovol.volume import Volume as Volume
    from plenovol.writers.save import save as save
    from plenovol.writers.save import save_animation as save_animation

# Names load on first use: importing the package costs neither NumPy nor Numba.
_HOME = {
    "Camera": "camera",
    "ClipPlane": "scene",
    "Display": "display",
    "InputError": "errors",
    "LightField": "lightfield",
    "Lighting": "scene",
    "Look": "scene",
    "Recipe": "recipe",
    "Renderer": "renderer",
    "Rig": "rig",
    "Scene": "scene",
    "TransferFunction": "transfer",
    "Volume": "volume",
    "Warp": "settings",
    "frame": "framing",
    "load_volume": "readers.load",
    "choose_look": "looks.choose",
    "load_recipe": "recipe_file",
    "make_dataset": "datasets.make",
    "open_dataset": "datasets.store",
    "render": "job",
    "render_batch": "batch",
    "render_frames": "job",
    "save": "writers.save",
    "save_animation": "writers.save",
    "save_recipe": "recipe_file",
    "epipolar": "analysis.epipolar",
    "focal_stack": "analysis.refocus",
    "refocus": "analysis.refocus",
    "evaluate": "evaluation.scores",
    "load_light_field": "readers.fields.load",
    "synthesize": "synthesis.synthesize",
    "view": "viewer",
}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'plenovol' has no attribute {name!r}")
    return getattr(import_module(f"plenovol.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
