"""The layers, as in the authors' code where that says more than their paper.

`views` and every result are [batch, view, rgb, y, x]. `reference` and the viridis `disparity` are [batch, rgb, y, x].
All run from 0 to 1. Each network is built for a `grid` of rows and columns of views, with `width` features in a layer
and `depth` layers or blocks.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

_EDSR_MEAN = (0.4488, 0.4371, 0.4040)


class Network(nn.Module):
    inputs: tuple[str, ...] = ("views", "disparity")
    reach: int  # pixels on each side that a result depends on
    features: int  # numbers for each pixel in the widest layer

    def start_at_zero(self) -> None:
        """Make the residual nothing, so that training begins at the warp's quality."""
        raise NotImplementedError


class _Convolutions3D(Network):
    """Views are the channels; the three convolved axes are colour, y and x."""

    def __init__(self, given: int, views: int, width: int, depth: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for before, after in pairwise([given] + [width] * depth):
            self.body.extend([nn.Conv3d(before, after, 3, padding=1), nn.BatchNorm3d(after), nn.ELU()])
        self.tail = nn.Conv3d(width, views, 3, padding=1)
        self.reach, self.features = depth + 1, 3 * max(width, views)
        _xavier(self)

    def predict(self, pictures: Tensor) -> Tensor:
        return self.tail(self.body(pictures)).tanh()

    def start_at_zero(self) -> None:
        _zero(self.tail)


class Srinivasan3D(_Convolutions3D):
    def __init__(self, grid: tuple[int, int], width: int, depth: int) -> None:
        super().__init__(grid[0] * grid[1] + 1, grid[0] * grid[1], width, depth)

    def forward(self, views: Tensor, disparity: Tensor) -> Tensor:
        return (views + self.predict(_stacked(views, disparity))).clamp(0, 1)


class Direct3D(_Convolutions3D):
    """No warp: the light field is the network's own output."""

    inputs = ("reference", "disparity")

    def __init__(self, grid: tuple[int, int], width: int, depth: int) -> None:
        super().__init__(2, grid[0] * grid[1], width, depth)

    def forward(self, reference: Tensor, disparity: Tensor) -> Tensor:
        return (self.predict(2 * torch.stack([reference, disparity], 1) - 1) + 1) / 2

    def start_at_zero(self) -> None:
        """There is no residual."""


class _BasicBlock(nn.Module):
    def __init__(self, before: int, after: int, projected: bool, activation: type[nn.Module] = nn.ELU) -> None:
        super().__init__()
        self.body = nn.Sequential(*_normalised(before, after, 3), activation(), *_normalised(after, after, 3))
        self.shortcut = nn.Sequential(*(_normalised(before, after, 1) if projected else ()))
        self.activation = activation()

    def forward(self, features: Tensor) -> Tensor:
        return self.activation(self.body(features) + self.shortcut(features))


class StackedResNet(Network):
    """One block of `width`, `depth` of twice and of four times that, and two with a channel for each output."""

    def __init__(self, grid: tuple[int, int], width: int, depth: int) -> None:
        super().__init__()
        channels = 3 * grid[0] * grid[1]
        widths = [width, width] + [2 * width] * depth + [4 * width] * depth
        self.head = nn.Sequential(*_normalised(channels + 3, width, 5), nn.ELU())
        self.blocks = nn.Sequential(*(_BasicBlock(one, other, one != other) for one, other in pairwise(widths)))
        self.last = _BasicBlock(widths[-1], channels, True)
        self.tail = _BasicBlock(channels, channels, False, nn.Tanh)
        self.reach, self.features = 4 + 2 * len(widths), max(*widths, channels)
        _xavier(self)

    def forward(self, views: Tensor, disparity: Tensor) -> Tensor:
        residual = self.tail(self.last(self.blocks(self.head(_stacked(views, disparity).flatten(1, 2)))))
        return (views + residual.reshape(views.shape)).clamp(0, 1)

    def start_at_zero(self) -> None:
        _zero(self.last.body[-1], self.last.shortcut[-1], self.tail.body[-1])  # the tail passes its input on


class _Edsr(nn.Module):
    """Lim et al. 2017 without the upscaling, from some RGB pictures to the residuals of others."""

    mean: Tensor

    def __init__(self, given: int, wanted: int, width: int, depth: int) -> None:
        super().__init__()
        self.head = _convolution(3 * given, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(width, width), nn.ELU(), _convolution(width, width)) for _ in range(depth)
        )
        self.after = _convolution(width, width)
        self.tail = _convolution(width, 3 * wanted)
        self.given, self.wanted, self.reach = given, wanted, 2 * depth + 3
        self.register_buffer("mean", torch.tensor(_EDSR_MEAN).reshape(3, 1, 1), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        # With channels last, PyTorch's narrow convolutions are several times faster.
        centred = (pictures - self.mean.repeat(self.given, 1, 1)).contiguous(memory_format=torch.channels_last)
        first = features = self.head(centred)
        for block in self.blocks:
            features = features + block(features)
        # The authors add the mean back after the tanh, so their untrained residual is near 0.43.
        return self.tail(first + self.after(features)).tanh() + self.mean.repeat(self.wanted, 1, 1)

    def start_at_zero(self) -> None:
        _zero(self.tail)
        self.tail.bias = nn.Parameter(-self.mean.flatten().repeat(self.wanted).atanh())


class StackedEdsr(Network):
    def __init__(self, grid: tuple[int, int], width: int, depth: int) -> None:
        super().__init__()
        views = grid[0] * grid[1]
        self.edsr = _Edsr(views + 1, views, width, depth)
        self.reach, self.features = self.edsr.reach, max(width, 3 * views)

    def forward(self, views: Tensor, disparity: Tensor) -> Tensor:
        return (views + self.edsr(_stacked(views, disparity).flatten(1, 2)).reshape(views.shape)).clamp(0, 1)

    def start_at_zero(self) -> None:
        self.edsr.start_at_zero()


class AngularEdsr(Network):
    """Runs on one picture in which each pixel has become a small grid of its views. It sees no disparity."""

    inputs = ("views",)

    def __init__(self, grid: tuple[int, int], width: int, depth: int) -> None:
        super().__init__()
        self.grid, self.edsr = grid, _Edsr(1, 1, width, depth)
        self.reach, self.features = -(-self.edsr.reach // min(grid)), width * grid[0] * grid[1]

    def forward(self, views: Tensor) -> Tensor:
        (batch, _, _, height, width), (rows, columns) = views.shape, self.grid
        residual = self.edsr(self.mosaic(views)).reshape(batch, 3, height, rows, width, columns)
        return (views + residual.permute(0, 3, 5, 1, 2, 4).reshape(views.shape)).clamp(0, 1)

    def mosaic(self, views: Tensor) -> Tensor:
        """`views` as one picture [batch, rgb, y, x], in which each pixel has become a small grid."""
        (batch, _, _, height, width), (rows, columns) = views.shape, self.grid
        by_pixel = views.reshape(batch, rows, columns, 3, height, width).permute(0, 3, 4, 1, 5, 2)
        return by_pixel.reshape(batch, 3, height * rows, width * columns)

    def start_at_zero(self) -> None:
        self.edsr.start_at_zero()


def _stacked(views: Tensor, disparity: Tensor) -> Tensor:
    return torch.cat([views, disparity[:, None]], 1)


def _convolution(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, padding=1)


def _normalised(before: int, after: int, size: int) -> list[nn.Module]:
    return [nn.Conv2d(before, after, size, padding=size // 2, bias=False), nn.BatchNorm2d(after)]


def _xavier(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            nn.init.xavier_normal_(layer.weight)


def _zero(*layers: nn.Module) -> None:
    for layer in layers:
        for parameter in layer.parameters():
            nn.init.zeros_(parameter)
