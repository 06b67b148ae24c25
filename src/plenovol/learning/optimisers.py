"""The optimisers that `Settings.optimiser` names."""

from collections.abc import Iterable

import torch
from torch import Tensor

from plenovol.learning.settings import Settings

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_QUINTIC = 3.4445, -4.7750, 2.0315  # Jordan et al.'s Newton-Schulz coefficients
_UPDATE_RMS = 0.2  # about Adam's, so that the two take similar rates


def optimiser_for(module: torch.nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """The optimiser of `settings`, for all the weights of `module`."""
    weights, rate, decay = module.parameters(), settings.rate, settings.weight_decay
    if settings.optimiser == "nesterov":
        return torch.optim.SGD(weights, rate, momentum=0.9, nesterov=True, weight_decay=decay)
    if settings.optimiser == "muon":
        return Muon(weights, rate, decay)
    return torch.optim.AdamW(weights, rate, weight_decay=decay)


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al. 2024) for filters and matrices, and Adam for biases and scales.

    PyTorch's own Muon takes neither filters nor biases.
    """

    def __init__(self, weights: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if (gradient := weights.grad) is None:
                continue
            state = self.state[weights]
            mean = state.setdefault("mean", gradient.clone()).lerp_(gradient, 1 - _MOMENTUM)
            if weights.ndim > 1:
                update = _orthogonalised(gradient.lerp(mean, _MOMENTUM).flatten(1)).reshape(weights.shape)
                weights.mul_(1 - group["lr"] * group["weight_decay"])
            else:
                squares = state.setdefault("squares", gradient.square()).lerp_(gradient.square(), 1 - _SQUARES_MOMENTUM)
                update = mean / (squares.sqrt() + 1e-8)
            weights.sub_(update, alpha=group["lr"])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values made nearly equal, scaled to `_UPDATE_RMS`."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    linear, cubic, quintic = _QUINTIC
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix * _UPDATE_RMS * matrix.shape[1] ** 0.5
