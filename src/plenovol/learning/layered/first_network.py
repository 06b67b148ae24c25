"""The network of version 0.1.0, which its users' models and checkpoints need to go on training."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from plenovol.kernels.cpu.quadrature import FIRST_SHIFT, HIDDEN, LAYER_CHANNELS, LAYERS, MEAN_SHIFT, SHIFT
from plenovol.kernels.moments import OPACITY
from plenovol.learning.layered.network import LEAK, slopes

_SLOPE = 0.2  # of the leaky ReLUs; with gradients this noisy, most plain ones stop learning
_FEATURES = 6 * LAYERS + 4 + LAYER_CHANNELS
_CORRECTIONS = 4 * LAYERS + LAYER_CHANNELS


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # Stored models name their weights after these attributes.
        self.spread, self.mix = nn.Conv2d(width, width, 3, padding=1), nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(functional.leaky_relu(self.spread(features), _SLOPE))


class FirstNetwork(nn.Module):
    """`width` features and two blocks at half resolution, with `depth` blocks at a quarter between them."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        wider = width * 3 // 2
        self.encode = nn.Sequential(nn.Conv2d(_FEATURES, width, 2, 2), nn.LeakyReLU(_SLOPE), _Block(width))
        self.coarse = nn.Sequential(
            nn.Conv2d(width, wider, 2, 2),
            *(_Block(wider) for _ in range(depth)),
            nn.Conv2d(wider, width, 1),
            nn.Upsample(scale_factor=2),
        )
        last = nn.Conv2d(width, 4 * _CORRECTIONS, 1, bias=False)
        self.decode = nn.Sequential(_Block(width), last, nn.PixelShuffle(2))
        for name, weights in self.named_parameters():
            if name.endswith("bias") or weights is last.weight:
                nn.init.zeros_(weights)
            else:
                nn.init.kaiming_normal_(weights, nonlinearity="linear")

    def forward(self, guess: Tensor, known: Tensor) -> Tensor:
        """[batch, 4 layers x 5 channels, y, x], from the inputs that `ReferenceView.network_inputs` describes."""
        layers = [guess[:, start : start + LAYER_CHANNELS] for start in range(0, MEAN_SHIFT, LAYER_CHANNELS)]
        parts, shifts = [layer[:, :SHIFT] for layer in layers], [layer[:, SHIFT:] for layer in layers]
        whole = parts[0] + parts[1] + parts[2]
        opacity = whole[:, OPACITY:]

        # Only differences of shifts are shown, so the plane of focus does not matter.
        surface = guess[:, MEAN_SHIFT:FIRST_SHIFT]
        behind, behind_shift = guess[:, HIDDEN : HIDDEN + SHIFT], guess[:, HIDDEN + SHIFT :]
        gaps = torch.cat([*shifts, guess[:, FIRST_SHIFT:HIDDEN], behind_shift], 1) - surface
        roughness = _high_pass(torch.cat(shifts, 1), torch.cat([part[:, OPACITY:] for part in parts], 1))
        geometry = functional.softsign(torch.cat([gaps / 2, 2 * roughness, *slopes(surface, opacity)], 1))
        fine = self.encode(2 * torch.cat([*parts, behind / 2, geometry, known / 4], 1))
        corrections = self.decode(fine + self.coarse(fine)).split([4] * LAYERS + [3, 1, 1], 1)

        shares = []
        for part, correction in zip(parts, corrections, strict=False):
            both, opaque = correction[:, :1], correction[:, 1:2]
            shares.append(part * torch.sigmoid(torch.cat([both, both, both, both + opaque], 1) - 1))
        shifts = [
            shift + correction[:, 2:3] - correction[:, 3:] * rough
            for shift, rough, correction in zip(shifts, roughness.split([1] * LAYERS, 1), corrections, strict=False)
        ]
        solid = opacity * opacity
        leak = LEAK * solid * solid
        scale = whole * (1 - leak) / (shares[0] + shares[1] + shares[2] + 1e-12)
        visible = [each for share, shift in zip(shares, shifts, strict=True) for each in (share * scale, shift)]

        colour_change, opacity_change, shift_change = corrections[LAYERS:]
        prior = behind[:, OPACITY:].clamp(0.1, 0.9)
        hidden = leak * torch.sigmoid(torch.log(prior / (1 - prior)) + 4 * opacity_change)
        colour = (behind[:, :OPACITY] + colour_change / 4).clamp(0, 1)
        return torch.cat([*visible, colour * hidden, hidden, behind_shift + 2 * shift_change], 1)


def _high_pass(shifts: Tensor, weights: Tensor) -> Tensor:
    """Each layer's shifts less their local mean. In haze this is noise, which would show as ripples in the views."""
    weights = weights + 1e-6
    sums = torch.cat([shifts * weights, weights], 1)
    sums = functional.avg_pool2d(functional.avg_pool2d(sums, (1, 5), 1, (0, 2)), (5, 1), 1, (2, 0))
    return shifts - sums[:, :LAYERS] / sums[:, LAYERS:]
