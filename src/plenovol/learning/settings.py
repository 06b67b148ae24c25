"""Everything that decides the weights that a run ends with, besides the network and the data."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from plenovol.errors import InputError
from plenovol.support import checks

TrainingDevice = Literal["auto", "cpu", "cuda"]  # PyTorch's
Optimiser = Literal["adamw", "nesterov", "muon"]
Schedule = Literal["cosine", "restarts", "constant"]

_PAPER_EPOCHS, _FIRST_PERIOD = 50, 6


@dataclass(frozen=True)
class Settings:
    """The defaults are the modern regime. What `width` and `depth` count is up to each network.

    "adamw" with no `weight_decay` is plain Adam. `clip` bounds the gradient's norm. `patch` is in pixels.
    `augment` allows the network's own augmentation, such as random gamma. `zero_start` asks a network that adds a
    residual to begin by adding nothing.
    """

    width: int
    depth: int
    steps: int = 50_000
    batch: int = 8
    patch: int = 128
    optimiser: Optimiser = "adamw"
    schedule: Schedule = "cosine"
    rate: float = 1e-3
    weight_decay: float = 1e-2
    clip: float | None = 1.0
    augment: bool = True
    zero_start: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name, most in {"width": 1024, "depth": 64, "steps": 10**9, "batch": 4096, "patch": 4096}.items():
            checks.count(name, getattr(self, name), most)
        checks.choice("optimiser", self.optimiser, get_args(Optimiser))
        checks.choice("schedule", self.schedule, get_args(Schedule))
        checks.positive("rate", self.rate)
        checks.number("weight decay", self.weight_decay, 0)
        if self.clip is not None:
            checks.positive("clip", self.clip)
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**63:
            raise InputError(f"seed must be a whole number from 0 to 2^63, not {self.seed}")

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        if self.schedule == "constant":
            return self.rate
        if self.schedule == "restarts":  # the run stands for the paper's 50 epochs, with periods of 6, 12, 24, 48
            epoch, period = step * _PAPER_EPOCHS // self.steps, _FIRST_PERIOD
            while epoch >= period:
                epoch, period = epoch - period, 2 * period
            return self.rate * _half_cosine(epoch / period)
        warm_up = min(1.0, (step + 1) / min(0.05 * self.steps, 500))
        return self.rate * warm_up * _half_cosine(step / self.steps)


def _half_cosine(fraction: float) -> float:
    return (1 + math.cos(math.pi * fraction)) / 2
