"""How sharply a picture changes at some of its pixels, which is where errors are likely."""

from plenovol.kernels.compile import kernel
from plenovol.kernels.lanes import Array


@kernel
def local_contrast(pictures: Array, numbers: Array, pixels: Array, contrast: Array) -> None:
    """For each of `pixels` [n, 2] of the numbered pictures, its summed differences from its four neighbours."""
    _, height, width, _ = pictures.shape
    for probe in range(len(numbers)):
        picture, x, y, total = pictures[numbers[probe]], pixels[probe, 0], pixels[probe, 1], 0.0
        for across, down in (
            (max(x - 1, 0), y),
            (min(x + 1, width - 1), y),
            (x, max(y - 1, 0)),
            (x, min(y + 1, height - 1)),
        ):
            for channel in range(3):
                total += abs(float(picture[down, across, channel]) - float(picture[y, x, channel]))
        contrast[probe] = total / 12
