"""The choices that a render takes besides its scene and rig.

The command's help lists them, so this module must load without NumPy, which `checks` imports.
"""

from dataclasses import dataclass
from typing import Literal, Self, get_args

from plenovol.errors import InputError

Method = Literal["auto", "layers", "direct", "reference", "warp", "learned"]
Device = Literal["auto", "cpu", "gpu"]
Heuristic = Literal["MeanDepth", "OneDepth", "TwoDepthFar", "TwoDepthClose", "IsoDepth", "FirstDepth"]
Mapping = Literal["projected", "backward", "forward"]
Interpolation = Literal["bilinear", "nearest"]
Border = Literal["stretch", "black"]

# The options that only some methods take. Every front end reads this table.
METHODS_TAKING: dict[str, tuple[Method, ...]] = {
    "quality": ("auto", "layers"),
    "warp": ("warp",),
    "model": ("learned",),
}

# Low and high opacity thresholds, from section 5.2 of Martin et al. 2019.
THRESHOLDS = {
    "OneDepth": (0.8, 0.8),
    "TwoDepthFar": (0.3, 0.8),
    "TwoDepthClose": (0.35, 0.7),
    "FirstDepth": (0.0, 0.0),
}


def unsuited_options(method: Method) -> list[str]:
    """The names of the options that `method` does not take."""
    return [name for name, methods in METHODS_TAKING.items() if method not in methods]


def check_method(method: Method, **options: object) -> None:
    """Refuse an unknown method, and any of `options` that is not None and does not suit it."""
    from plenovol.support import checks

    checks.choice("method", method, get_args(Method))
    for name in unsuited_options(method):
        if options.get(name) is not None:
            suited = " or ".join(METHODS_TAKING[name])
            raise InputError(f"the method is {method}, so {name} cannot apply: it is for the method {suited}")


@dataclass(frozen=True)
class Warp:
    """How `method="warp"` finds depth and moves pixels. The defaults are the best; `paper()` is the paper's.

    `low` and `high` replace the heuristic's opacity thresholds (OneDepth and FirstDepth have only `high`).
    `iso` is IsoDepth's value, by default 80/255 of the way up the volume's range.
    Pixels with no depth take their nearest neighbour's if `spread` is set, and otherwise lie `far` mm away:
    by default, at the volume's far corner.
    """

    heuristic: Heuristic = "MeanDepth"
    low: float | None = None
    high: float | None = None
    iso: float | None = None
    mapping: Mapping = "projected"
    spread: bool = True
    far: float | None = None
    interpolation: Interpolation = "bilinear"
    border: Border = "stretch"

    def __post_init__(self) -> None:
        from plenovol.support import checks

        checks.choice("depth heuristic", self.heuristic, get_args(Heuristic))
        checks.choice("mapping", self.mapping, get_args(Mapping))
        checks.choice("interpolation", self.interpolation, get_args(Interpolation))
        checks.choice("border", self.border, get_args(Border))
        if self.far is not None:
            checks.positive("far", self.far)
        applies = {
            "low": self.heuristic.startswith("Two"),
            "high": self.heuristic in THRESHOLDS,
            "iso": self.heuristic == "IsoDepth",
        }
        for name, used in applies.items():
            if (value := getattr(self, name)) is not None:
                if not used:
                    raise InputError(f"the heuristic {self.heuristic} has no {name} threshold")
                checks.number(name, value, *(() if name == "iso" else (0, 0.99)))
        if self.heuristic in THRESHOLDS and self.thresholds[0] > self.thresholds[1]:
            raise InputError("the low opacity threshold must not be above the high one")

    @classmethod
    def paper(cls) -> Self:
        return cls("TwoDepthFar", mapping="backward", spread=False)

    @property
    def thresholds(self) -> tuple[float, float]:
        low, high = THRESHOLDS[self.heuristic]
        high = high if self.high is None else self.high
        if not self.heuristic.startswith("Two"):
            return high, high
        return (low if self.low is None else self.low), high
