"""A whole compute shader, from a Python function and the form of its arguments.

Numbers reach it as uniform words, in the order in which they stand in the arguments. Binding 0 holds those, and the
other bindings follow in the order of `Signature.resources`.
"""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from plenovol.gpu.wgsl.arrays import Records
from plenovol.gpu.wgsl.primitives import PRELUDE
from plenovol.gpu.wgsl.statements import Translator
from plenovol.gpu.wgsl.values import BOOL, FLOAT, INT, Memory, Scalar, View, code_of, view_of
from plenovol.gpu.wgsl.writer import Writer

ROW_OF_WORKGROUPS = 1 << 15  # a dispatch has at most 65,535 along each axis


class Resource(Enum):
    INPUT = "var<storage, read> {}: array<i32>;"
    SCRATCH = "var<storage, read_write> {}: array<i32>;"
    ATOMIC = "var<storage, read_write> {}: array<atomic<i32>>;"
    VOXELS = "var {}: texture_3d<i32>;"
    VIEWS = "var {}: texture_storage_2d_array<r32sint, read_write>;"


class ArrayForm(NamedTuple):
    """Its words are its offset and its shape."""

    resource: int
    dtype: str
    dimensions: int


class TextureForm(NamedTuple):
    """Its word is the number of its resource. From record to record, that may differ."""

    resources: frozenset[int]


class Constant(NamedTuple):
    """An argument that the shader is specialised to. It is its own form, and has no word."""

    value: Any


class RecordsForm(NamedTuple):
    """Each record starts on a multiple of four words."""

    form: Any
    length: int
    words: int  # of each


class TupleForm(NamedTuple):
    kind: type
    parts: tuple[Any, ...]


class Signature(NamedTuple):
    """The form of a number is its kind, and that of None is None."""

    arguments: TupleForm
    resources: tuple[Resource, ...]
    words: int


def shader_source(function: Callable[..., None], signature: Signature, threads: int, twins: Mapping[Any, Any]) -> str:
    """WGSL whose every thread calls `function(workgroup, *arguments)`.

    The first two arguments are not passed on: they are the number of the first workgroup, and one past the last.
    """
    out = Writer()
    memories = [
        Memory(number, f"resource{number}", resource is Resource.ATOMIC)
        for number, resource in enumerate(signature.resources)
    ]
    out.names = len(memories)

    def argument(form: Any, words: Iterator[int], base: str = "") -> Any:
        def number(kind: str) -> Scalar:
            vector, part = divmod(next(words), 4)
            word = f"words[{base}{vector}].{'xyzw'[part]}"
            code = {BOOL: f"({word} != 0i)", INT: word, FLOAT: f"bitcast<f32>({word})"}[kind]
            return out.let(code, kind) if base else Scalar(code, kind)

        match form:
            case TupleForm(kind, parts):
                values = [argument(part, words, base) for part in parts]
                return tuple(values) if kind is tuple else kind(*values)
            case ArrayForm(resource, dtype, dimensions):
                return view_of(memories[resource], dtype, number(INT), tuple(number(INT) for _ in range(dimensions)))
            case TextureForm(resources):
                return View(frozenset(memories[resource] for resource in resources), number(INT), "", 0, ())
            case Constant(value):
                return value
            case RecordsForm(each, length, size):
                first = next(word for word in words if word % 4 == 3) + 1
                for _ in range(length * size):
                    next(words)
                return Records(length, lambda i: argument(each, count(first), f"{code_of(i, INT)} * {size // 4} + "))
        return form and number(form)

    first, end, *arguments = argument(signature.arguments, count())
    group = out.let(f"{first.code} + i32(group.x + group.y * {ROW_OF_WORKGROUPS}u)", INT)
    out.write(f"if {group.code} >= {end.code} {{ return; }}")
    Translator(out, twins).call(function, group, *arguments)
    bindings = [f"var<uniform> words: array<vec4<i32>, {-(-signature.words // 4)}>;"]
    bindings += [
        resource.value.format(memory.name) for resource, memory in zip(signature.resources, memories, strict=True)
    ]
    return "\n".join(
        [
            *(f"@group(0) @binding({number}) {binding}" for number, binding in enumerate(bindings)),
            *out.declarations,
            PRELUDE,
            f"@compute @workgroup_size({threads})",
            "fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) index: u32) {",
            "  let thread = i32(index);",
            *["  start_voting(thread);"] * ("any_thread" in (body := out.body())),
            body,
            "}",
        ]
    )
