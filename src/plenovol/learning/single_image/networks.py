"""The layers, as in the supplement of Srinivasan et al. 2017 and, where that is silent, the authors' code.

An image is [batch, rgb, y, x] and a light field [batch, row, column, rgb, y, x]. Both run from -1 to 1.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from plenovol.learning.single_image.rays import lambertian

DILATIONS = (1, 1, 1, 2, 4, 8, 16, 1, 1, 1)
_NARROWING = (8, 2, 1, 1, 1, 1, 1, 1, 2)  # of the first nine layers, against `width`: 16, 64, 128, ..., 64


class _Dilated(nn.Sequential):
    """Ten 3x3 convolutions, of which all but the last are followed by ELU and batch norm."""

    def __init__(self, width: int, outputs: int) -> None:
        widths = [3, *(max(width // narrowing, 4) for narrowing in _NARROWING), outputs]
        layers: list[nn.Module] = []
        for (before, after), dilation in zip(pairwise(widths), DILATIONS, strict=True):
            layers += [
                nn.Conv2d(before, after, 3, padding=dilation, dilation=dilation),
                nn.ELU(),
                nn.BatchNorm2d(after),
            ]
        super().__init__(*layers[:-2])


class AcrossColour(nn.Conv3d):
    """A 3x3x3 convolution over colour, y and x: from `before` channels of 4 planes to `after` of `planes`.

    It is computed as a 2D convolution with banded weights, for which CPU libraries have far quicker code.
    """

    band: Tensor

    def __init__(self, before: int, after: int, planes: int = 4) -> None:
        super().__init__(before, after, 3, padding=1)
        self.planes = planes
        taps = [torch.diag(torch.ones(4 - abs(offset)), offset)[:planes] for offset in (-1, 0, 1)]
        self.register_buffer("band", torch.stack(taps), persistent=False)  # [tap, plane out, plane in]

    def forward(self, input: Tensor) -> Tensor:
        weights = (self.weight[:, None, :, None] * self.band.permute(1, 2, 0)[:, None, ..., None, None]).sum(4)
        assert self.bias is not None
        bias = self.bias[:, None].repeat(1, self.planes).flatten()
        flat = conv2d(input.flatten(1, 2), weights.reshape(-1, 4 * self.in_channels, 3, 3), bias, padding=1)
        return flat.reshape(-1, self.out_channels, self.planes, *input.shape[-2:])


class SingleImage(nn.Module):
    """Predicts a `grid` of views, with disparities up to `limit` pixels per view.

    `width` is that of the depth network, and four times that of the `depth` hidden layers for occlusions.
    """

    outputs = ("field", "lambertian", "disparity")

    def __init__(self, grid: tuple[int, int], width: int, depth: int, limit: float) -> None:
        super().__init__()
        self.grid, self.limit, views = grid, limit, grid[0] * grid[1]
        self.depths = _Dilated(width, views)
        self.occlusions = nn.Sequential()
        widths = [views] + [max(width // 4, 1)] * depth
        for before, after in pairwise(widths):
            self.occlusions.extend([AcrossColour(before, after), nn.ELU(), nn.BatchNorm3d(after)])
        self.occlusions.append(AcrossColour(widths[-1], views, planes=3))
        self.reach = max(sum(DILATIONS), int(limit * (max(grid) // 2)) + 1) + depth + 1

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        disparity = self.ray_disparity(image)
        warped = lambertian(image, disparity)
        return self.with_occlusions(warped, disparity), warped, disparity

    def ray_disparity(self, image: Tensor) -> Tensor:
        """The disparity of every ray, [batch, row, column, y, x], predicted from `image`."""
        return (self.limit * self.depths(image).tanh()).reshape(-1, *self.grid, *image.shape[-2:])

    def with_occlusions(self, warped: Tensor, disparity: Tensor) -> Tensor:
        """Correct the Lambertian light field `warped`, given the `disparity` that made it.

        Views are the channels, so that every filter sees them all. Disparity is a fourth colour.
        """
        planes = torch.cat([warped, disparity.detach()[:, :, :, None]], dim=3).flatten(1, 2)
        return warped + self.occlusions(planes).tanh().reshape(warped.shape)

    def start_at_zero(self) -> None:
        """Begin by copying the picture into every view."""
        for parameter in (*self.depths[-1].parameters(), *self.occlusions[-1].parameters()):
            nn.init.zeros_(parameter)


class Regression(nn.Module):
    """The baseline: the depth network's layers at `width`, with the colours of a `grid` of views as their output."""

    outputs = ("field",)

    def __init__(self, grid: tuple[int, int], width: int) -> None:
        super().__init__()
        self.grid, self.reach = grid, sum(DILATIONS)
        self.colours = _Dilated(width, 3 * grid[0] * grid[1])

    def forward(self, image: Tensor) -> Tensor:
        return self.colours(image).tanh().reshape(-1, *self.grid, 3, *image.shape[-2:])
