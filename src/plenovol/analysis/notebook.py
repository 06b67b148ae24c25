"""How a light field shows itself in a notebook: a small looping sweep that needs no script."""

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

from PIL import Image

from plenovol.displays.sweep import sweep_path
from plenovol.displays.views import with_square_pixels
from plenovol.lightfield import LightField
from plenovol.resources import in_parallel

_LONGEST_SIDE = 384
_MOST_FRAMES = 32
_LOOP_MILLISECONDS = 1600


def display_bundle(field: LightField) -> dict[str, str]:
    def small(view: tuple[int, int]) -> Image.Image:
        picture = Image.fromarray(with_square_pixels(field.views[view], field.rig))
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        return picture

    path = sweep_path(*field.views.shape[:2])
    frames = in_parallel(small, path[:: -(-len(path) // _MOST_FRAMES)])
    duration = _LOOP_MILLISECONDS // len(frames)
    sweep = _base64(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=duration, loop=0, method=0)
    caption = escape(field.summary())
    return {
        "text/html": f'<img src="data:image/webp;base64,{sweep}" alt="The views in turn"><p>{caption}</p>',
        "image/png": _base64(small(field.centre), "PNG"),
        "text/plain": repr(field),
    }


def _base64(picture: Image.Image, format: str, **options: Any) -> str:
    picture.save(buffer := BytesIO(), format, **options)
    return b64encode(buffer.getvalue()).decode()
