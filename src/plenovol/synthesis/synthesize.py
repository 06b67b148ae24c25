"""A light field from one picture, with its depth or with a model that predicts it."""

from pathlib import Path
from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.synthesis.from_depth import Synthesis
from plenovol.synthesis.guess import SHIPPED
from plenovol.synthesis.single_image import Prediction


def synthesize(image: Any, depth: Any = None, *, model: str | Path | None = None, **options: Any) -> LightField:
    """Make a light field from one picture.

    Args:
        image: A path, or an array [y, x, rgb] with the top row first.
        depth: Its depth map: a path, or an array [y, x].
        model: With no `depth`, a network that guesses it: "rendered", which is shipped and knows only volume
            renderings, or an ONNX file. With a `depth`, a network for the method "learned".
        **options: The keywords of `from_depth.Synthesis` and, with no `depth`, of `single_image.Prediction`.
    """
    return prepare(image, depth, model, **options).render()


def prepare(image: Any, depth: Any, model: str | Path | None, **options: Any) -> Synthesis | Prediction:
    """Read and check the arguments of `synthesize`, leaving the long work to the result's `render`."""
    if depth is None:
        if model is None:
            raise InputError(
                "a picture needs its depth (--depth FILE, from the renderer that drew it) or a model that guesses it "
                "(--model rendered for a volume rendering, or one from plenovol train --network single-image)"
            )
        return Prediction(image, model, **options)
    if options.pop("extras", None):
        raise InputError("the Lambertian field and ray depths come from --model, not from --depth")
    if str(model) in SHIPPED:
        raise InputError(f"the model {model} guesses the depth: leave out either --depth or --model")
    return Synthesis(image, depth, model=model, **options)
