"""Which of the choices on a page would be refused, so that it need not offer them."""

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from plenovol.errors import InputError, missing_extra
from plenovol.fields.annotations.annotate import check_annotations
from plenovol.viewer.exports import EXPORTS, Export, export_recipe, planned
from plenovol.viewer.modes import check_columns
from plenovol.viewer.settings import ANNOTATIONS, Mode, Settings
from plenovol.viewer.studio import Studio

GRIDS = [(3, 3), (5, 5), (8, 8), (12, 12), (1, 16)]
SIZES = [(side, side) for side in (256, 512, 768, 1024)]


def refusals(studio: Studio, settings: Settings, folder: Path) -> dict[str, str]:
    """The reasons, as `Refusals` has them. `folder` is where exports go."""
    choices: dict[str, list[Any]] = {
        "mode": list(get_args(Mode)),
        "method": ["learned"],
        "grid": GRIDS,
        "size": SIZES,
        "display": [None, *studio.rigs.displays],
        **{name: [True] for name in ANNOTATIONS},
    }
    trials: dict[str, Callable[[], object]] = {
        f"{name}:{_key(value)}": partial(_try_settings, studio, settings.but(**{name: value}), name)
        for name, values in choices.items()
        for value in values
    }
    trials |= {f"export:{name}": partial(_try_export, studio, settings, each, folder) for name, each in EXPORTS.items()}
    reasons = {}
    for key, trial in trials.items():
        try:
            trial()
        except InputError as error:
            reasons[key] = re.sub(r"^cannot write .*?plenovol\S*: ", "", str(error))
    return reasons


def _key(value: Any) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value or "")


def _try_settings(studio: Studio, settings: Settings, changed: str) -> None:
    recipe = studio.tight_recipe(settings)
    check_columns(settings.mode, recipe.outline.shape[1])
    if changed in ANNOTATIONS:
        check_annotations(studio.scene, recipe.outline, recipe)
    if changed == "display" and studio.rigs.display_name(settings) != settings.display:
        raise InputError(f"the mode {settings.mode} has a display of its own")
    if settings.method == "learned" and recipe.model:
        from plenovol.rendering.methods.learned import open_model

        open_model(recipe.model, recipe.outline)
    elif settings.method == "learned" and not find_spec("onnxruntime"):
        raise missing_extra("the method learned", "learned")


def _try_export(studio: Studio, settings: Settings, export: Export, folder: Path) -> None:
    planned(export, export_recipe(studio, settings, export, tight=True), folder / "plenovol")
