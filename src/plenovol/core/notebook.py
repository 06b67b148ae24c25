"""How a light field shows itself in a notebook: a small looping sweep that needs no script."""

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.rig import Rig
from plenovol.core.views import sweep_path, with_square_pixels
from plenovol.support.resources import in_parallel

_LONGEST_SIDE = 384
_MOST_FRAMES = 32
_LOOP_MILLISECONDS = 1600


def display_bundle(views: NDArray[np.uint8], rig: Rig | None, centre: tuple[int, int], summary: str) -> dict[str, str]:
    """HTML and PNG, by MIME type: a sweep through `views` captioned with `summary`, and the view at `centre`.

    `rig`, if there is one, gives the shape of the pixels.
    """

    def small(view: tuple[int, int]) -> Image.Image:
        picture = Image.fromarray(with_square_pixels(views[view], rig))
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        return picture

    path = sweep_path(*views.shape[:2])
    frames = in_parallel(small, path[:: -(-len(path) // _MOST_FRAMES)])
    duration = _LOOP_MILLISECONDS // len(frames)
    sweep = _base64(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=duration, loop=0, method=0)
    caption = escape(summary)
    return {
        "text/html": f'<img src="data:image/webp;base64,{sweep}" alt="The views in turn"><p>{caption}</p>',
        "image/png": _base64(small(centre), "PNG"),
    }


def _base64(picture: Image.Image, format: str, **options: Any) -> str:
    picture.save(buffer := BytesIO(), format, **options)
    return b64encode(buffer.getvalue()).decode()
