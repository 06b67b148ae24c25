"""A light field from one picture, by a model that guesses its disparity and says how far off that may be."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.rendering.methods.own_networks import planes
from plenovol.rendering.models import Model
from plenovol.support.resources import in_parallel
from plenovol.synthesis.fit import border_colour
from plenovol.synthesis.from_depth import Synthesis

SHIPPED = {"rendered": Path(__file__).with_name("rendered.onnx")}
SPREADS = 1.3  # how far the two other warps lie from the guess, in units of its spread

Map = NDArray[np.float32]


def guess_disparity(model: Model, picture: NDArray[np.uint8]) -> tuple[Map, Map | None]:
    """The disparity of `picture` [y, x, rgb] in its own pixels per view and, if `model` gives one, its spread.

    A model that takes one size of picture is given this one shrunk or enlarged to fit, with a border.
    """
    height, width, _ = picture.shape
    frame_width, frame_height = model.picture_size or (width, height)
    scale = min(frame_width / width, frame_height / height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left, top = (frame_width - size[0]) // 2, (frame_height - size[1]) // 2
    framed = Image.new("RGB", (frame_width, frame_height), tuple(border_colour(picture).tolist()))
    framed.paste(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS), (left, top))

    def enlarged(result: Map) -> Map:
        if result.ndim != 4 or result.shape[:2] != (1, 1) or not result.size:
            raise InputError(f"the model {model.name} gave a map of shape {list(result.shape)}, not [1, 1, y, x]")
        shares = np.divide((left, top, left + size[0], top + size[1]), 2 * framed.size)
        box: Any = tuple(shares * (2 * result.shape[:1:-1]))
        whole = Image.fromarray(np.float32(result[0, 0])).resize((width, height), Image.Resampling.BILINEAR, box)
        return np.asarray(whole) / np.float32(scale)

    results = model.run(image=planes(np.asarray(framed))[None])
    has_spread = "spread" in model.outputs[1:]
    return enlarged(results[0]), enlarged(results[model.outputs.index("spread")]) if has_spread else None


def softened(
    sharp: LightField, picture: NDArray[np.uint8], disparity: Map, spread: Map, options: dict[str, Any]
) -> NDArray[np.uint8]:
    """The mean of the `sharp` views, which `Synthesis` warped with `options`, and of a nearer and a farther warp.

    Where `disparity` may be wrong by its `spread`, a blur along the way of the parallax errs less than a sharp guess.
    """
    limit = min(disparity.shape) / 2
    nearer, farther = (
        Synthesis(picture, np.clip(disparity + side * SPREADS * spread, -limit, limit), **options).render().views
        for side in (1, -1)
    )

    def average(view: tuple[int, ...]) -> None:
        nearer[view] = (nearer[view].astype(np.uint16) + farther[view] + sharp.views[view] + 1) // 3

    in_parallel(average, np.ndindex(sharp.views.shape[:2]))
    return nearer
