"""LPIPS 0.1 (Zhang et al. 2018) on AlexNet or VGG-16, by TorchMetrics, with weights that the user supplies."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError, import_extra
from plenovol.fields.formats.numpy_files import read_member
from plenovol.support.paths import user_path
from plenovol.support.reading import reading

SMALLEST_VIEW = 32

_SLICE = re.compile(r"^net\.slice\d")  # what LPIPS's own state calls torchvision's "features"


class Lpips:
    """Call it with two uint8 pictures [y, x, rgb] for their distance.

    Args:
        paths: Files, .pth or .npz, that hold torchvision's `features.*` or a whole LPIPS state. TorchMetrics has the
            linear layers; any `lin*` in the files replace them.
    """

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self._torch = import_extra("torch", "LPIPS", "lpips")
        try:
            import_extra("torchvision", "LPIPS", "lpips")
        except RuntimeError as error:
            raise InputError("LPIPS needs a torchvision built for this PyTorch: install the two together") from error
        torchmetrics = import_extra("torchmetrics.functional.image.lpips", "LPIPS", "lpips")
        given: dict[str, Any] = {}
        for path in paths:
            with reading(path):
                given |= {_SLICE.sub("features", name): each for name, each in self._read(user_path(path)).items()}
        self.network = "vgg" if "features.28.weight" in given else "alex"
        # TorchMetrics' public classes download the network's weights. This one can be told not to.
        self._module = torchmetrics._LPIPS(net=self.network, pnet_rand=True)
        for own_name, parameter in self._module.named_parameters():
            name = _SLICE.sub("features", own_name)
            if name not in given and name.startswith("lin"):
                continue
            if name not in given or given[name].shape != parameter.shape or not given[name].isfinite().all():
                raise InputError(
                    f"the LPIPS weights have no usable {name} for {self.network}: "
                    "pass torchvision's AlexNet or VGG-16, alone or with the linear layers for that network"
                )
            parameter.copy_(given[name])

    def __call__(self, image: NDArray[np.uint8], truth: NDArray[np.uint8]) -> float:
        if min(image.shape[:2]) < SMALLEST_VIEW:
            raise InputError(f"LPIPS needs views of at least {SMALLEST_VIEW} x {SMALLEST_VIEW} pixels")
        batches = (self._torch.tensor(each / np.float32(255)).permute(2, 0, 1)[None] for each in (image, truth))
        return float(self._module(*batches, normalize=True))

    def _read(self, path: Path) -> dict[str, Any]:
        suffix = path.suffix.lower()
        if suffix in (".pth", ".pt"):
            if self._torch.__version__ < "2.6":  # compares as a version; before this, weights_only could run code
                raise InputError("reading .pth safely needs PyTorch 2.6 or later")
            tensors = self._torch.load(path, map_location="cpu", weights_only=True)
            return {name: tensor.float() for name, tensor in tensors.items() if "classifier" not in name}
        if suffix != ".npz":
            raise InputError("LPIPS weights must be .pth or .npz")
        with ZipFile(path) as archive:
            members = archive.namelist()
            return {name.removesuffix(".npy"): self._torch.tensor(read_member(archive, name)) for name in members}
