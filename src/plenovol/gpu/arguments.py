"""A shader's arguments, as words and resources. See `wgsl.module` for their layout."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.wgsl.module import ArrayForm, Constant, RecordsForm, Resource, Signature, TextureForm, TupleForm
from plenovol.gpu.wgsl.values import BOOL, FLOAT, INT, LARGEST, Untranslatable


@dataclass(frozen=True, slots=True)
class DeviceArray:
    buffer: Any
    resource: Resource
    start: int  # in bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass(frozen=True, eq=False)
class Texture:
    view: Any
    resource: Resource


NO_TEXTURE = Texture(None, Resource.VOXELS)


@dataclass(frozen=True, slots=True)
class Resident:
    """An array that never changes, and is worth keeping on the device."""

    array: NDArray[Any]


class Arguments:
    """Numbers, None, arrays and textures, in any nest of tuples. A list holds records of one form.

    `place` puts an array, or a `Resident` one, on the device.
    """

    def __init__(self, values: tuple[Any, ...], place: Callable[[Any], DeviceArray]) -> None:
        self._place = place
        self._numbers: list[Any] = []
        self._formats: list[str] = []
        self.resources: dict[Any, Resource] = {}  # buffers and texture views, in the order of their bindings
        self._slots: dict[Any, int] = {}
        form = self._form(values)
        self._align()
        self.signature = Signature(form, tuple(self.resources.values()), len(self._numbers))
        self.words = np.frombuffer(struct.pack("".join(self._formats), *self._numbers), np.int32)

    def _add(self, *integers: int) -> None:
        self._numbers += integers
        self._formats += "i" * len(integers)

    def _align(self) -> None:
        self._add(*[0] * (-len(self._numbers) % 4))

    def _slot(self, native: Any, resource: Resource) -> int:
        self.resources[native] = resource
        return self._slots.setdefault(native, len(self._slots))

    def _form(self, value: Any) -> Any:
        if isinstance(value, np.floating | float):
            self._numbers.append(min(max(float(value), -LARGEST), LARGEST))
            self._formats.append("f")
            return FLOAT
        if isinstance(value, tuple):
            if isinstance(value, Constant):
                return value
            return TupleForm(type(value), tuple(map(self._form, value)))
        if isinstance(value, int | np.integer | np.bool_):
            self._add(int(value))
            return BOOL if isinstance(value, bool | np.bool_) else INT
        if isinstance(value, np.ndarray | Resident):
            value = self._place(value)
        if isinstance(value, DeviceArray):
            self._add(value.start // value.dtype.itemsize, *value.shape)
            return ArrayForm(self._slot(value.buffer, value.resource), _NAMES[value.dtype], len(value.shape))
        if isinstance(value, Texture):
            slots = [] if value is NO_TEXTURE else [self._slot(value.view, value.resource)]
            self._add(sum(slots))
            return TextureForm(frozenset(slots))
        if isinstance(value, list):
            return self._records(value)
        if value is not None:
            raise Untranslatable(f"a shader cannot be given a {type(value).__name__}")
        return None

    def _records(self, records: list[Any]) -> RecordsForm:
        self._add(0)
        self._align()
        start, forms = len(self._numbers), []
        for record in records:
            forms.append(self._form(record))
            self._align()
        return RecordsForm(_common(*forms), len(records), (len(self._numbers) - start) // len(records))


def _common(first: Any, *others: Any) -> Any:
    """The form of records, which may differ only in their textures."""
    if all(other == first for other in others):
        return first
    if all(isinstance(form, TextureForm) for form in (first, *others)):
        return TextureForm(first.resources.union(*(other.resources for other in others)))
    if all(isinstance(form, TupleForm) and len(form.parts) == len(first.parts) for form in (first, *others)):
        return TupleForm(first.kind, tuple(map(_common, first.parts, *(other.parts for other in others))))
    raise Untranslatable("the items of a list must all have one form")


_NAMES = {np.dtype(name): name for name in ("uint8", "uint16", "int16", "int32", "float32")}


def as_stored(array: NDArray[Any]) -> NDArray[Any]:
    """In a type that shaders can read."""
    if array.dtype.kind == "f":
        return np.minimum(np.maximum(array, -LARGEST), LARGEST).astype(np.float32, copy=False)
    return array if array.dtype in _NAMES else array.astype(np.int32)
