"""LPIPS 0.1 (Zhang et al. 2018) on AlexNet or VGG-16, in NumPy, with weights that the user supplies."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from plenovol.errors import InputError
from plenovol.fields.formats.numpy_files import read_member
from plenovol.support.reading import reading

Array = NDArray[Any]


class Layer(NamedTuple):
    """A convolution and ReLU. `number` is torchvision's; `pool` is the max-pooling window before it."""

    number: int
    pool: int = 0
    compared: bool = True
    stride: int = 1
    padding: int = 1


NETWORKS = {
    "alex": (Layer(0, stride=4, padding=2), Layer(3, 3, padding=2), Layer(6, 3), Layer(8), Layer(10)),
    "vgg": tuple(
        Layer(index, 2 if index in (5, 10, 17, 24) else 0, index in (2, 7, 14, 21, 28))
        for index in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
    ),
}
SMALLEST_VIEW = 32

_SHIFT = np.array([-0.030, -0.088, -0.188], np.float32)
_SCALE = np.array([0.458, 0.448, 0.450], np.float32)
_PATCH_BYTES = 32_000_000


class Lpips:
    """`paths` together hold torchvision's `features.*` and the lpips package's `lin*`, or its whole state."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self._weights: dict[str, Array] = {}
        for path in paths:
            with reading(path):
                for name, array in _read_weights(Path(path)).items():
                    self._weights[re.sub(r"^net\.slice\d", "features", name)] = array.astype(np.float32)
        self.network = "vgg" if "features.28.weight" in self._weights else "alex"
        self._heads: list[Array] = []
        channels = 3
        for layer in NETWORKS[self.network]:
            kernel, bias = (self._get(f"features.{layer.number}.{part}") for part in ("weight", "bias"))
            if kernel.ndim != 4 or kernel.shape[:2] != (bias.size, channels):
                raise InputError(f"the LPIPS weights are neither AlexNet's nor VGG-16's at features.{layer.number}")
            channels = bias.size
            if layer.compared:
                self._heads.append(self._get(f"lin{len(self._heads)}.model.1.weight").ravel())
                if self._heads[-1].size != channels:
                    raise InputError(
                        f"the LPIPS linear layers are not those for {self.network}: pass {self.network}.pth"
                    )

    def __call__(self, image: Array, truth: Array) -> float:
        if min(image.shape[:2]) < SMALLEST_VIEW:
            raise InputError(f"LPIPS needs views of at least {SMALLEST_VIEW} x {SMALLEST_VIEW} pixels")
        stages = zip(self._features(image), self._features(truth), self._heads, strict=True)
        return float(sum(np.mean(np.square(one - other) @ head) for one, other, head in stages))

    def _get(self, name: str) -> Array:
        if name not in self._weights or not np.isfinite(self._weights[name]).all():
            source = "the lpips package's alex.pth or vgg.pth" if name[0] == "l" else "torchvision's AlexNet or VGG-16"
            raise InputError(f"the LPIPS weights have no usable {name}: also pass {source}")
        return self._weights[name]

    def _features(self, image: Array) -> Iterable[Array]:
        values = (image / np.float32(127.5) - 1 - _SHIFT) / _SCALE
        for layer in NETWORKS[self.network]:
            if layer.pool:
                values = sliding_window_view(values, (layer.pool,) * 2, (0, 1))[::2, ::2].max(axis=(3, 4))
            values = np.maximum(self._convolve(values, layer), 0)
            if layer.compared:
                yield values / (np.linalg.norm(values, axis=2, keepdims=True) + 1e-10)

    def _convolve(self, values: Array, layer: Layer) -> Array:
        kernel, bias = (self._weights[f"features.{layer.number}.{part}"] for part in ("weight", "bias"))
        padded = np.pad(values, ((layer.padding,) * 2,) * 2 + ((0, 0),))
        patches = sliding_window_view(padded, kernel.shape[2:], (0, 1))[:: layer.stride, :: layer.stride]
        patches, matrix = np.moveaxis(patches, 2, 4), np.ascontiguousarray(kernel.transpose(2, 3, 1, 0))
        bands = np.array_split(patches, min(1 + patches.nbytes // _PATCH_BYTES, len(patches)))
        return np.concatenate([np.tensordot(band, matrix, 3) for band in bands]) + bias


def _read_weights(path: Path) -> dict[str, Array]:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        with ZipFile(path) as archive:
            return {name.removesuffix(".npy"): read_member(archive, name) for name in archive.namelist()}
    if suffix not in (".pth", ".pt"):
        raise InputError("LPIPS weights must be .pth or .npz")
    try:
        import torch
    except ImportError:
        raise InputError("reading .pth needs PyTorch: pip install torch, or convert it to .npz") from None
    if torch.__version__ < "2.6":  # compares as a version; before this, weights_only could be made to run code
        raise InputError("reading .pth safely needs PyTorch 2.6 or later")
    tensors = torch.load(path, map_location="cpu", weights_only=True)
    return {name: tensor.float().numpy() for name, tensor in tensors.items() if "classifier" not in name}
