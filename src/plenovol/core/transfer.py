"""The map from a volume's values to colour and opacity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError
from plenovol.support.checks import finite_array, positive


@dataclass(frozen=True, eq=False, init=False)
class TransferFunction:
    """The colour and opacity of each value of a volume.

    Args:
        points: Rows of value, red, green, blue and opacity, joined by straight lines, with the ends held. Two rows with
            one value make a jump.
        unit_distance: The mm of material that has the stated opacity.
        gradient_opacity: Rows of gradient magnitude (value per mm) and a factor on the absorption.
    """

    points: NDArray[np.float64]
    unit_distance: float
    gradient_opacity: NDArray[np.float64] | None

    def __init__(
        self, points: ArrayLike, unit_distance: float = 1.0, gradient_opacity: ArrayLike | None = None
    ) -> None:
        if gradient_opacity is not None:
            gradient_opacity = _curve("gradient opacity", gradient_opacity, ("magnitude", "factor"))
        vars(self).update(
            points=_curve("a transfer function", points, ("value", "red", "green", "blue", "opacity")),
            unit_distance=positive("unit_distance", unit_distance),
            gradient_opacity=gradient_opacity,
        )

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        """Red, green, blue and opacity [..., 4] at `values`."""
        knots, *channels = self.points.T
        return np.stack([np.interp(np.asarray(values, float), knots, channel) for channel in channels], axis=-1)

    def signed_halves(self) -> tuple["TransferFunction", "TransferFunction"] | None:
        """Its negative and its positive half, if it is clear at zero and shows the values at both ends."""
        (low, *_, low_opacity), (high, *_, high_opacity) = self.points[[0, -1]]
        if not (low < 0 < high and low_opacity and high_opacity) or self(0)[3]:
            return None
        values, zero = self.points[:, 0], [0, *self(0)]
        return (
            TransferFunction([*self.points[values < 0], zero], self.unit_distance, self.gradient_opacity),
            TransferFunction([zero, *self.points[values > 0]], self.unit_distance, self.gradient_opacity),
        )

    def faded(self, factor: float) -> "TransferFunction":
        """With every opacity multiplied by `factor`."""
        if factor == 1:
            return self
        return TransferFunction(self.points * (1, 1, 1, 1, factor), self.unit_distance, self.gradient_opacity)


def _curve(name: str, rows: ArrayLike, columns: tuple[str, ...]) -> NDArray[np.float64]:
    """Rows in rising order of their first column, whose other columns are fractions."""
    curve = finite_array(name, rows, (None, len(columns)), f"rows of {', '.join(columns)}")
    for row, column in np.argwhere((curve[:, 1:] < 0) | (curve[:, 1:] > 1))[:1]:
        raise InputError(
            f"{columns[column + 1]} must be between 0 and 1, not {curve[row, column + 1]:g} (row {row + 1} of {name})"
        )
    curve = curve[np.argsort(curve[:, 0], kind="stable")]
    curve.flags.writeable = False
    return curve
