"""Reading arrays at a different index for each ray.

As in `lanes`, each operation is written for one ray, which is what it means, and below for a packet.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from plenovol.kernels import simd
from plenovol.kernels.lanes import Array, Floats, Integers, Triple, for_one_ray
from plenovol.kernels.simd import FLOATS, INDEX, INTEGERS, WIDTH, LanesType

_WEIGHT_ONE = 1 << 14  # 16-bit voxels are mixed with integer weights that add up to this


@for_one_ray
def fetch(array: Array, index: Integers) -> Integers:
    """One element of a flat array of integers that are not negative."""
    return np.int32(array[index])


@for_one_ray
def fetch_words(array: Array, index: Integers) -> tuple[Integers, Integers]:
    """Two neighbouring elements of a flat int32 array."""
    return array[index], array[index + 1]


@for_one_ray
def fetch_pair(array: Array, index: Integers, offset: int) -> tuple[Integers, Integers]:
    """The words of two neighbouring voxels in a grid of labels, from `index + offset` on."""
    bits = 0xFFFF if array.itemsize == 2 else -1
    return np.int32(array[index + offset] & bits), np.int32(array[index + offset + 1] & bits)


@for_one_ray
def fetch_mix(array: Array, index: Integers, offset: int, fraction: Floats) -> Floats:
    """A flat uint8, int16 or float32 array, `fraction` of the way from `index + offset` to the next element."""
    left, right = np.float32(array[index + offset]), np.float32(array[index + offset + 1])
    return left + (right - left) * fraction


@for_one_ray
def fetch_mix_3(array: Array, index: Integers, offset: int, fraction: Floats) -> Triple:
    """`fetch_mix` at three successive offsets."""
    return (
        fetch_mix(array, index, offset, fraction),
        fetch_mix(array, index, offset + 1, fraction),
        fetch_mix(array, index, offset + 2, fraction),
    )


@for_one_ray
def fetch_greatest(array: Array, index: Integers, offsets: tuple[int, int, int, int]) -> Floats:
    """The greatest of the eight elements that `fetch_mix` reads at these offsets."""
    greatest = array[index + offsets[0]]
    for offset in offsets:
        greatest = max(greatest, array[index + offset], array[index + offset + 1])
    return np.float32(greatest)


class _Reader:
    """Emits the loads of one array, at a vector of indices."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        self.builder, self.index = builder, values[1]
        self.bits, self.is_float = signature.args[0].dtype.bitwidth, signature.args[0].dtype == types.float32
        self.start = context.make_array(signature.args[0])(context, builder, values[0]).data
        self.floats = context.get_value_type(FLOATS)

    def words(self, run: int, offset: ir.Value | None = None) -> list[ir.Value]:
        """`run` neighbouring elements for each ray, as vectors of 32-bit words.

        One plain load takes a ray's whole run: on most processors that beats a gather instruction per element.
        """
        builder, bits = self.builder, self.bits * run
        start = self.start if offset is None else builder.gep(self.start, [offset])
        words, piece = max(bits // 32, 1), ir.IntType(min(bits, 64))
        pieces = max(words // 2, 1)
        loaded = ir.VectorType(piece, WIDTH * pieces)(ir.Undefined)
        for lane in range(WIDTH):
            position = builder.zext(builder.extract_element(self.index, INDEX(lane)), ir.IntType(64))
            address = builder.bitcast(builder.gep(start, [position]), piece.as_pointer())
            for part in range(pieces):
                value = builder.load(builder.gep(address, [INDEX(part)]), align=1)
                loaded = builder.insert_element(loaded, value, INDEX(lane * pieces + part))
        flat = ir.VectorType(INDEX, WIDTH * words)
        loaded = builder.zext(loaded, flat) if piece.width < 32 else builder.bitcast(loaded, flat)
        return [simd.pick(builder, loaded, range(word, WIDTH * words, words)) for word in range(words)]

    def mixes(self, count: int, offset: ir.Value, fraction: ir.Value) -> list[ir.Value]:
        builder = self.builder
        if self.is_float:
            words = self.words(count + 1, offset)
            run = [builder.bitcast(word, self.floats) for word in words]
            rises = (builder.fsub(run[i + 1], run[i], flags=simd.FAST) for i in range(count))
            return [
                builder.fadd(run[i], builder.fmul(rise, fraction, flags=simd.FAST), flags=simd.FAST)
                for i, rise in enumerate(rises)
            ]
        right = builder.fptosi(builder.fmul(fraction, self.floats([_WEIGHT_ONE] * WIDTH)), self.index.type)
        weights = builder.or_(builder.sub(_all(_WEIGHT_ONE), right), builder.shl(right, _all(16)))
        scale = self.floats([1 / _WEIGHT_ONE] * WIDTH)
        sums = (builder.sitofp(self._dot_pairs(word, weights), self.floats) for word in self.pairs(count, offset))
        return [builder.fmul(total, scale, flags=simd.FAST) for total in sums]

    def pairs(self, count: int, offset: ir.Value) -> list[ir.Value]:
        """One or three overlapping pairs of 8-bit or 16-bit elements, each as two int16 in a word."""
        builder = self.builder
        if self.bits == 8:
            (word,) = self.words(4, offset)
            shifted = (builder.lshr(word, _all(8 * pair)) for pair in range(count))
            return [
                builder.or_(builder.and_(part, _all(0xFF)), builder.shl(builder.and_(part, _all(0xFF00)), _all(8)))
                for part in shifted
            ]
        words = self.words(count + 1, offset)
        if count == 3:
            words.insert(1, builder.or_(builder.lshr(words[0], _all(16)), builder.shl(words[1], _all(16))))
        return words

    def label_pair(self, offset: ir.Value) -> list[ir.Value]:
        words = self.words(2, offset)
        if self.bits == 32:
            return words
        return [self.builder.and_(words[0], _all(0xFFFF)), self.builder.lshr(words[0], _all(16))]

    def _dot_pairs(self, a: ir.Value, b: ir.Value) -> ir.Value:
        """Each word holds two int16. LLVM makes one instruction of this, where the processor has it (pmaddwd)."""
        builder = self.builder
        wide = (builder.sext(builder.bitcast(word, _PAIRS), ir.VectorType(INDEX, 2 * WIDTH)) for word in (a, b))
        products = builder.mul(*wide)
        return builder.add(*(simd.pick(builder, products, range(half, 2 * WIDTH, 2)) for half in (0, 1)))

    def greatest(self, offsets: list[ir.Value]) -> ir.Value:
        builder, kind = self.builder, self.floats if self.is_float else _PAIRS
        runs = (self.words(2, offset) if self.is_float else self.pairs(1, offset) for offset in offsets)
        first, *others = (builder.bitcast(word, kind) for run in runs for word in run)
        for other in others:
            first = builder.select(simd.compare(builder, self.is_float, ">", first, other), first, other)
        if self.is_float:
            return first
        word = builder.bitcast(first, self.index.type)
        low, high = builder.ashr(builder.shl(word, _all(16)), _all(16)), builder.ashr(word, _all(16))
        return builder.sitofp(builder.select(builder.icmp_signed(">", low, high), low, high), self.floats)


_PAIRS = ir.VectorType(ir.IntType(16), 2 * WIDTH)


def _all(value: int) -> ir.Constant:
    return simd.constant([value] * WIDTH)


def _define(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    """`emit(reader, *further_arguments)` returns a vector, or a list of them for a tuple."""

    def typer(array: Any, index: Any, offset: Any = None, fraction: Any = None) -> Any:
        return result if index == INTEGERS else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        emitted = emit(_Reader(context, builder, signature, values), *values[2:])
        return context.make_tuple(builder, result, emitted) if isinstance(emitted, list) else emitted

    simd.define(function, typer, lower, types.Array, LanesType, types.VarArg(types.Any))


_define(fetch, INTEGERS, lambda reader: reader.words(1)[0])
_define(fetch_words, types.UniTuple(INTEGERS, 2), lambda reader: reader.words(2))
_define(fetch_pair, types.UniTuple(INTEGERS, 2), _Reader.label_pair)
_define(fetch_mix, FLOATS, lambda reader, offset, fraction: reader.mixes(1, offset, fraction)[0])
_define(fetch_mix_3, types.UniTuple(FLOATS, 3), lambda reader, offset, fraction: reader.mixes(3, offset, fraction))
_define(
    fetch_greatest,
    FLOATS,
    lambda reader, offsets: reader.greatest([reader.builder.extract_value(offsets, i) for i in range(4)]),
)
