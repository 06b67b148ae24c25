"""A data set's light fields as the arrays that a user's own network trains on."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.learning.datasets.design import Split
from plenovol.learning.datasets.store import Patch, open_dataset
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.own_networks import inputs_for, planes
from plenovol.rendering.models import VIEWS_INPUTS
from plenovol.support import checks

KEYS = ("truth", *VIEWS_INPUTS, "opacity")


class LightFieldDataset(torch.utils.data.Dataset[dict[str, torch.Tensor]]):
    """One split of a data set, for PyTorch. Each item is a dictionary of float32 tensors.

    "truth" and our "warped" views are [row, column, rgb, y, x], and the "reference" view is [rgb, y, x], all from 0
    to 1. That view's "disparity", in pixels per view, and its "opacity" are [1, y, x].

    Args:
        folder: Where `make_dataset` or `plenovol dataset` wrote it.
        split: "train", "validation" or "test".
        patch: The side of a square to cut from each light field, where PyTorch's random generator says.
            By default, views are whole.
        keys: The tensors to give: by default, all. Only those are read or computed.
    """

    def __init__(
        self, folder: str | Path, split: Split = "train", *, patch: int | None = None, keys: Sequence[str] = KEYS
    ) -> None:
        dataset = open_dataset(folder)
        self.items, self.keys = dataset.split(split), (keys,) if isinstance(keys, str) else tuple(keys)
        self.patch = None if patch is None else checks.count("patch", patch, min(dataset.design.size))
        for key in self.keys:
            checks.choice("key", key, KEYS)
        if not self.items:
            raise InputError(f"the data set {folder} has no light fields in its {split} split")

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        item, side = self.items[index], self.patch
        left, top = (int(torch.randint(length - (side or length) + 1, ())) for length in item.rig.camera.size)
        arrays = example(item.patch(left, top, side, side), self.keys)
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


def example(patch: Patch, keys: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """The arrays of `LightFieldDataset` called `keys`, for one `patch`."""
    arrays = {}
    if names := [name for name in keys if name in VIEWS_INPUTS]:
        around = _with_margin(patch)
        inside = (
            slice(part.start - wide.start, part.stop - wide.start)
            for part, wide in zip(patch.window, around.window, strict=True)
        )
        window: Any = (..., *inside, slice(None))
        inputs = inputs_for(CpuBackend(1), names, around.reference, around.depth(), patch.item.rig)
        arrays = {name: pixels[window] for name, pixels in inputs.items()}
    if "truth" in keys:
        arrays["truth"] = patch.views
    if "opacity" in keys:
        arrays["opacity"] = patch.opacity[..., None]
    return {name: planes(arrays[name]) for name in keys}


def _with_margin(patch: Patch) -> Patch:
    """Wide enough to hold whatever the warp moves into `patch`."""
    item = patch.item
    largest = np.abs(np.nan_to_num(item.patch().disparity())).max() * (max(item.rig.shape) // 2)
    margin = 2 * math.ceil(largest) + 2
    rows, columns = (
        slice(max(part.start - margin, 0), min(part.stop + margin, length))
        for part, length in zip(patch.window, item.rig.camera.size[::-1], strict=True)
    )
    return Patch(item, (rows, columns))
