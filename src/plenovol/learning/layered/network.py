"""A small U-Net whose outputs are corrections to a geometric guess. Untrained, it corrects nothing.

It never paints a colour. It says how much of the picture's own detail, at three scales, each layer should carry, which
holds for any colours and contrast.
"""

from collections.abc import Sequence
from functools import partial, reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from plenovol.kernels.cpu.quadrature import LAYERS

# The transmittance left in front of the hidden layer at an opaque pixel. It is too small to change the reference view,
# but it lets other views see that layer at its full opacity.
LEAK = 1 / 256

_FEATURES = 32
_SHARP, _SMOOTH = 3 * LAYERS, 4 * LAYERS + 5  # corrections for each pixel, and for each 2 x 2 of them
_DARK = 0.03  # added to the brightness that details are measured against
_SPIKE, _PULL = 15, 0.05  # times the mean size of a gradient
_FREE = 2  # the largest correction that is not pulled back
_NARROW_BLUR, _WIDER_BLUR = torch.tensor([1, 2, 1]) / 4, torch.tensor([1, 2, 2, 2, 1]) / 8


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, 3, padding=1)
        self.gate, self.mix = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(self.spread(features) * torch.tanh(self.gate(features)))


class _Level(nn.Sequential):
    """Adds to its features what `inner` makes of them at half their resolution."""

    def __init__(self, outer: int, width: int, *inner: nn.Module) -> None:
        super().__init__(nn.Conv2d(outer, width, 2, 2), *inner, nn.Conv2d(width, outer, 1), nn.Upsample(scale_factor=2))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class LayerNetwork(nn.Module):
    """`width` features at half resolution, more at a quarter, and `depth` blocks of twice as many at an eighth."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        wider, widest = width * 3 // 2, 2 * width
        coarsest = _Level(wider, widest, *(_Block(widest) for _ in range(depth)))
        self.body = nn.Sequential(
            nn.Conv2d(_FEATURES, width, 2, 2),
            nn.LeakyReLU(0.2),
            _Level(width, wider, _Block(wider), coarsest, _Block(wider)),
            _Block(width),
        )
        self.sharp, self.smooth = (nn.Conv2d(2 * width, count, 1, bias=False) for count in (4 * _SHARP, _SMOOTH))
        for name, weights in self.named_parameters():
            if name.endswith("bias") or not name.startswith("body"):
                nn.init.zeros_(weights)
            else:
                nn.init.normal_(weights, std=(0.5 if "mix" in name else 1) * weights[0].numel() ** -0.5)

    def forward(self, guess: Tensor, known: Tensor) -> Tensor:
        """[batch, 4 layers x 5 channels, y, x], from the inputs that `ReferenceView.network_inputs` describes."""
        *visible, surface, first, behind, cover, behind_shift = guess.split([3, 1, 1] * LAYERS + [1, 1, 3, 1, 1], 1)
        colours, alphas, shifts = visible[0::3], visible[1::3], visible[2::3]
        colour, opacity = _sum(colours), _sum(alphas)

        # Details: each layer's within 5 pixels, and the whole picture's within 3 and within about 16.
        weighted = [shift * alpha for shift, alpha in zip(shifts, alphas, strict=True)]
        means = _blurred(torch.cat([*colours, *alphas, *weighted, opacity], 1), 5 * LAYERS + 1, _WIDER_BLUR)
        local = means.split([3] * LAYERS + [1] * (2 * LAYERS + 1), 1)
        details = [colours[layer] - local[layer] for layer in range(LAYERS)]
        alpha_details = [alphas[layer] - local[LAYERS + layer] for layer in range(LAYERS)]
        ripples = [
            shifts[layer] - local[2 * LAYERS + layer] / (local[LAYERS + layer] + 1e-6) for layer in range(LAYERS)
        ]
        whole = torch.cat([colour, opacity], 1)
        grain = colour - _blurred(whole, 4, _NARROW_BLUR)[:, :3]
        around, around_opacity, around_surface = _around(torch.cat([whole, surface * opacity], 1)).split([3, 1, 1], 1)
        shapes, relief = colour - around, (surface - around_surface / (around_opacity + 1e-6)).clamp(-4, 4)

        # Only differences of shifts are shown, so the plane of focus does not matter.
        light = _grey(around)
        gain = 1 / (light + 3 * _DARK)
        strong, middling = 8 * gain, 4 * gain
        features = [
            *(_grey(detail) * strong for detail in details),
            *(8 * detail for detail in alpha_details),
            *(_grey(grain) * (2 * strong), shapes * (1.5 * middling), _grey(behind * opacity - colour) * gain),
            *(_grey(each) * gain for each in colours),
            *(*alphas, opacity - around_opacity, light / 2, cover, known / 2),
            *((shift - surface) / 3 for shift in (*shifts, first, behind_shift)),
            *(*ripples, relief / 1.5, *slopes(surface, opacity)),
        ]
        sharp, smooth = self._corrections(torch.tanh(torch.cat(features, 1)), known[..., :1, :1].abs())
        shares, opaque, moves = sharp[0::3], sharp[1::3], sharp[2::3]
        *by_layer, sharpen, brighten, blend, hide, deepen = smooth
        by_detail, by_shape, by_ripple, by_relief = (by_layer[start::4] for start in range(4))

        solid = opacity * opacity
        leak = LEAK * solid * solid
        colours = [each * torch.sigmoid(share - 1) for each, share in zip(colours, shares, strict=True)]
        alphas = [
            each * torch.sigmoid(share + more - 1) for each, share, more in zip(alphas, shares, opaque, strict=True)
        ]
        scale, total = colour * (1 - leak) / (_sum(colours) + 1e-12), _sum(alphas) + 1e-12
        parts, shown = [alpha / total for alpha in alphas], opacity * (1 - leak)

        # What one layer takes, all give back by their opacity. Only `sharpen` changes their sum.
        taken = [by_detail[n] * details[n] + (by_shape[n] * parts[n]) * shapes for n in range(LAYERS)]
        owed = _sum(taken) - sharpen * grain
        layers = []
        for n in range(LAYERS):
            shift = shifts[n] + moves[n] - by_ripple[n] * ripples[n] + by_relief[n] * relief
            layers += [colours[n] * scale + taken[n] - parts[n] * owed, parts[n] * shown, shift]

        prior = cover.clamp(0.1, 0.9)
        hidden = leak * torch.sigmoid(torch.log(prior / (1 - prior)) + 6 * hide)
        behind = (behind * (1 + brighten - blend) + colour * blend).clamp(0, 1)
        return torch.cat([*layers, behind * hidden, hidden, behind_shift + 3 * deepen], 1)

    def _corrections(self, features: Tensor, one_depth: Tensor) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
        """The `_SHARP` and the `_SMOOTH` corrections, each [batch, 1, y, x]."""
        features = self.body(features.contiguous(memory_format=torch.channels_last))
        # Each case has last weights of its own. A guess from one depth needs the larger corrections.
        features = torch.cat([features * (0.5 - one_depth / 2), features * (1.5 * one_depth)], 1)
        sharp, smooth = self.sharp(features).contiguous(), self.smooth(features).contiguous()
        for each in (sharp, smooth):
            if each.requires_grad:
                each.register_hook(partial(_steadied, each.detach()))
        return (
            functional.pixel_shuffle(sharp, 2).split([1] * _SHARP, 1),
            functional.interpolate(smooth, scale_factor=2.0).split([1] * _SMOOTH, 1),
        )


def _steadied(corrections: Tensor, gradient: Tensor) -> Tensor:
    """The `gradient` of `corrections` with its spikes clipped, and with a pull on large corrections.

    Where an opaque pixel just enters a slab, its gradient is so steep that ten such would outweigh a whole patch.
    Clipping biases the gradient, so without the pull, corrections that cancel between layers would grow without end.
    """
    size = gradient.abs().mean((2, 3), keepdim=True)
    return gradient.clamp(-_SPIKE * size, _SPIKE * size) + _PULL * size * functional.softshrink(corrections, _FREE)


def _sum(terms: Sequence[Tensor]) -> Tensor:
    return reduce(torch.add, terms)


def _grey(colour: Tensor) -> Tensor:
    """From 0 to 3."""
    return _sum(colour.split([1, 1, 1], 1))


def _blurred(pictures: Tensor, channels: int, taps: Tensor) -> Tensor:
    """ONNX Runtime is quick at this only for a multiple of four `channels`."""
    filters = (taps[:, None] * taps).to(pictures.device).repeat(channels, 1, 1, 1)
    return functional.conv2d(functional.pad(pictures, [taps.shape[0] // 2] * 4, "replicate"), filters, groups=channels)


def _around(pictures: Tensor) -> Tensor:
    """A wide blur."""
    means = functional.avg_pool2d(functional.avg_pool2d(pictures, 4), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(means, scale_factor=4.0, mode="bilinear")


def slopes(surface: Tensor, opacity: Tensor) -> list[Tensor]:
    """The surface's slopes across and down, between pixels that both show something."""
    seen = (100 * opacity).clamp(max=1)
    across = (surface[..., 1:] - surface[..., :-1]) * seen[..., 1:] * seen[..., :-1]
    down = (surface[..., 1:, :] - surface[..., :-1, :]) * seen[..., 1:, :] * seen[..., :-1, :]
    return [torch.cat([across, across[..., -1:]], 3), torch.cat([down, down[..., -1:, :]], 2)]
