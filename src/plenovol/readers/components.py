"""One volume from several channels: of their colour, or of a vector's magnitude."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import numbers_in
from plenovol.core.volume import Hints
from plenovol.readers.image import Voxels

_PALEST_SPECIMEN = 0.7  # of white: a ground that is paler in all of red, green and blue is a white one


def values_and_colours(channels: Sequence[Voxels], are_own: bool = False) -> tuple[Voxels, NDArray[np.uint8] | None]:
    """A `Volume`'s `data` and `colors`, from red, green, blue and perhaps alpha. Grey has no colours.

    The values are alpha if it varies. Otherwise they are the distance from the ground, which is black or white.
    With `are_own`, the channels were a `Volume`'s colours and values, and are so again.
    """
    red, green, blue, *alpha = channels
    if are_own:
        return alpha[0], _as_bytes(channels[:3], 255)
    white = _white(channels[:3])
    if alpha and alpha[0].min() != alpha[0].max():
        return alpha[0], _as_bytes(channels[:3], white)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red, None
    values = reduce(np.maximum, channels[:3])
    if np.median(reduce(np.minimum, map(_faces, channels[:3]))) > _PALEST_SPECIMEN * white:
        values = white - reduce(np.minimum, channels[:3])
    return values, _as_bytes(channels[:3], white)


def colour_numbers(channels: Sequence[Voxels]) -> Voxels:
    """The number 0xrrggbb of each voxel of painted labels. It is 0 where they are transparent."""
    red, green, blue = ((each >> 8 if each.dtype == np.uint16 else each).astype(np.uint32) for each in channels[:3])
    numbers = red << 16 | green << 8 | blue
    return numbers * (channels[3] > 0) if len(channels) > 3 and channels[3].any() else numbers


def colour_labels(numbers: NDArray[np.uint32]) -> tuple[Voxels, Hints]:
    """Labels from `colour_numbers`, each in its own colour. Grey ones are numbered by their grey, and uncoloured."""
    present = numbers_in(numbers)
    if not (present % 0x010101).any():
        return numbers.astype(np.uint8), Hints("labels")
    is_painted = bool((present & 0xFEFEFE).any())  # rather than three classes, each a channel of 0 and 1
    if (ground := np.median(_faces(numbers))) == (0xFFFFFF if is_painted else 0x010000):
        numbers[numbers == ground], present = 0, present[present != ground]
    shades = np.stack([present >> 16, present >> 8 & 255, present & 255], axis=-1) / 255
    colors = dict(zip(present.tolist(), map(tuple, shades.tolist()), strict=True)) if is_painted else {}
    return numbers, Hints("labels", label_colors=colors)


def magnitudes(channels: Iterable[Voxels], weights: Sequence[int]) -> Voxels:
    """The Euclidean norm of vectors, or the Frobenius norm of tensors."""
    weighted = zip(channels, chain(weights, repeat(1)), strict=False)
    return reduce(np.hypot, (np.multiply(each, weight**0.5, dtype=np.float32) for each, weight in weighted))


def _white(channels: Sequence[Voxels]) -> int:
    """1 for fractions; otherwise the top of the bits in use, since 12-bit cameras store 16."""
    if channels[0].dtype == np.uint8:
        return 255
    top = max(float(each.max(initial=0, where=np.isfinite(each))) for each in channels)
    return 1 if top < 2 and channels[0].dtype.kind == "f" else 2 ** max(int(top).bit_length(), 8) - 1


def _as_bytes(channels: Sequence[Voxels], white: int) -> NDArray[np.uint8]:
    colors = np.empty((*channels[0].shape[::-1], 3), np.uint8).transpose(2, 1, 0, 3)
    for at, channel in enumerate(channels):
        if channel.dtype == np.uint8:
            colors[..., at] = channel
            continue
        for k in range(channel.shape[2]):
            colors[:, :, k, at] = np.nan_to_num(channel[:, :, k] * (255 / white)).round().clip(0, 255)
    return colors


def _faces(voxels: Voxels) -> Voxels:
    """The voxels on the four sides of a stack. Its first and last slices often cut through the specimen."""
    return np.concatenate([voxels[[0, -1]].ravel(), voxels[:, [0, -1]].ravel()])
