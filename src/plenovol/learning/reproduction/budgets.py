"""How much data and training a study gets."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Budget:
    """Counts are of 8x8 light fields with views of `size` pixels; `unseen` is for each row of Table 2.

    Every network trains under the first of `regimes`, and AngularEDSR under all of them.
    `training` replaces settings for every network, and `networks` for each by name.
    Networks are scored on the `test` light fields or, if there are none, on those that chose their checkpoints.
    """

    name: str
    size: int
    train: int
    validation: int
    unseen: int
    regimes: tuple[str, ...]
    training: Mapping[str, int] = field(default_factory=dict)
    networks: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    test: int = 0


_NARROW = {
    "srinivasan3d": {"width": 32},
    "stacked-resnet": {"width": 16},
    "stacked-edsr": {"width": 64, "depth": 4},
    "direct3d": {"width": 32},
}
_TOKEN = {"steps": 2, "batch": 1, "patch": 24, "width": 2, "depth": 1}
BUDGETS = {
    budget.name: budget
    for budget in (
        Budget("tiny", 24, 2, 1, 1, ("paper",), _TOKEN),
        Budget("small", 512, 8, 4, 6, ("modern", "paper"), {"steps": 600, "batch": 4, "patch": 32}, _NARROW),
        Budget("medium", 512, 32, 8, 10, ("modern", "paper"), {"steps": 6000, "batch": 8, "patch": 32}, _NARROW, 16),
        Budget("paper", 512, 2000, 100, 10, ("paper",)),
    )
}
