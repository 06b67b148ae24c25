"""The views as a bare NumPy array."""

from pathlib import Path

import numpy as np

from plenovol.lightfield import LightField


def write_array(field: LightField, path: Path) -> None:
    with path.open("wb") as file:  # given a name, np.save would add .npy to .NPY
        np.save(file, field.views)
