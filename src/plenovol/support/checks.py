"""Checks on the values that callers pass in.

Each takes the `name` that its message uses and the `value`, and returns the value as a plain type or raises InputError.
"""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.errors import InputError

Vector = tuple[float, float, float]


def finite_array(name: str, value: Any, shape: tuple[int | None, ...], expected: str) -> NDArray[np.float64]:
    """A read-only copy of `value`. None in `shape` is any length above zero. `expected` says the shape in words."""
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {expected}") from None
    fits = array.ndim == len(shape) and all(
        wanted in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True)
    )
    if not fits or array.size == 0:
        raise InputError(f"{name} must be {expected}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must not hold NaN or infinity")
    array.flags.writeable = False
    return array


def vector(name: str, value: Any) -> Vector:
    """`value` as three finite numbers."""
    x, y, z = finite_array(name, value, (3,), "three numbers").tolist()
    return x, y, z


def colour(name: str, value: Any) -> Vector:
    """`value` as red, green and blue from 0 to 1. It may also be a colour's name or #rrggbb."""
    if isinstance(value, str):
        from PIL import ImageColor

        try:
            value = np.divide(ImageColor.getrgb(value)[:3], 255)
        except ValueError:
            raise InputError(f"{name} must be a colour's name or #rrggbb, not {value!r}") from None
    channels = vector(name, value)
    for channel in channels:
        number(f"each channel of the {name}", channel, 0, 1)
    return channels


def direction(name: str, value: Any) -> Vector:
    """`value` scaled to unit length."""
    x, y, z = vector(name, value)
    length = math.hypot(x, y, z)
    if length == 0:
        raise InputError(f"{name} has zero length")
    if math.isclose(length, 1, abs_tol=1e-14, rel_tol=0):  # so that a saved direction reads back exactly
        return x, y, z
    return x / length, y / length, z / length


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite number from `low` to `high`, inclusive."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be {allowed}, not {float(value):g}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """`value` as a finite number above zero."""
    if number(name, value) <= 0:
        raise InputError(f"{name} must be above zero, not {value:g}")
    return float(value)


def count(name: str, value: Any, most: int) -> int:
    """`value` as a whole number from 1 to `most`."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most}, not {value}")
    return int(value)


def instance(name: str, value: Any, kind: type, hint: str = "") -> None:
    """Refuse a `value` that is not of the type `kind`. `hint` says how to make one."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}{hint and ': '}{hint}")


def choice(name: str, value: Any, options: Any) -> None:
    """Refuse a `value` that is not among `options`, and list them."""
    if value not in options:
        raise InputError(f"unknown {name} {value!r}: choose from {', '.join(options)}")
