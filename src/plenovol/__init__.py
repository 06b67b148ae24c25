"""Turn a CT, MRI or scientific volume into a light field."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plenovol.core.camera import Camera as Camera
    from plenovol.core.display import Display as Display
    from plenovol.core.lightfield import LightField as LightField
    from plenovol.core.rig import Rig as Rig
    from plenovol.core.scene import ClipPlane as ClipPlane
    from plenovol.core.scene import Lighting as Lighting
    from plenovol.core.scene import Look as Look
    from plenovol.core.scene import Scene as Scene
    from plenovol.core.settings import Warp as Warp
    from plenovol.core.transfer import TransferFunction as TransferFunction
    from plenovol.core.volume import Volume as Volume
    from plenovol.errors import InputError as InputError
    from plenovol.evaluation.scores import evaluate as evaluate
    from plenovol.fields.analysis.epipolar import epipolar as epipolar
    from plenovol.fields.analysis.refocus import focal_stack as focal_stack
    from plenovol.fields.analysis.refocus import refocus as refocus
    from plenovol.fields.load import load_light_field as load_light_field
    from plenovol.fields.save import save as save
    from plenovol.fields.save import save_animation as save_animation
    from plenovol.jobs.batch import render_batch as render_batch
    from plenovol.jobs.job import render as render
    from plenovol.jobs.job import render_frames as render_frames
    from plenovol.jobs.recipe import Recipe as Recipe
    from plenovol.jobs.recipe_file import load_recipe as load_recipe
    from plenovol.jobs.recipe_file import save_recipe as save_recipe
    from plenovol.learning.datasets.make import make_dataset as make_dataset
    from plenovol.learning.datasets.store import open_dataset as open_dataset
    from plenovol.looks.choose import choose_look as choose_look
    from plenovol.readers.load import load_volume as load_volume
    from plenovol.rendering.framing import frame as frame
    from plenovol.rendering.renderer import Renderer as Renderer
    from plenovol.synthesis.synthesize import synthesize as synthesize
    from plenovol.viewer import view as view

# Names load on first use: importing the package costs neither NumPy nor Numba.
_HOME = {
    "Camera": "core.camera",
    "ClipPlane": "core.scene",
    "Display": "core.display",
    "InputError": "errors",
    "LightField": "core.lightfield",
    "Lighting": "core.scene",
    "Look": "core.scene",
    "Recipe": "jobs.recipe",
    "Renderer": "rendering.renderer",
    "Rig": "core.rig",
    "Scene": "core.scene",
    "TransferFunction": "core.transfer",
    "Volume": "core.volume",
    "Warp": "core.settings",
    "frame": "rendering.framing",
    "load_volume": "readers.load",
    "choose_look": "looks.choose",
    "load_recipe": "jobs.recipe_file",
    "make_dataset": "learning.datasets.make",
    "open_dataset": "learning.datasets.store",
    "render": "jobs.job",
    "render_batch": "jobs.batch",
    "render_frames": "jobs.job",
    "save": "fields.save",
    "save_animation": "fields.save",
    "save_recipe": "jobs.recipe_file",
    "epipolar": "fields.analysis.epipolar",
    "focal_stack": "fields.analysis.refocus",
    "refocus": "fields.analysis.refocus",
    "evaluate": "evaluation.scores",
    "load_light_field": "fields.load",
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
