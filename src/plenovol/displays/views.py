"""Single views, as an ordinary screen should show them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.camera import Camera
from plenovol.rig import Rig


def square_size(camera: Camera) -> tuple[int, int]:
    """The smallest size with square pixels that loses none of the camera's."""
    width, height = camera.size
    aspect = camera.aspect or width / height
    return max(width, round(height * aspect)), max(height, round(width / aspect))


def with_square_pixels(picture: NDArray[Any], rig: Rig | None) -> NDArray[Any]:
    """A display's tile is squeezed; its panel stretches it back, and so must we."""
    if rig is None or (size := square_size(rig.camera)) == rig.camera.size:
        return picture
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))
