"""Moving packets between registers and flat arrays: as a row of 16 pixels, or a square of 4 x 4."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from plenovol.kernels import simd
from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch
from plenovol.kernels.lanes import ONE, Array, Floats, Integers, Triple, to_float
from plenovol.kernels.maths import WHITE, store_pixel
from plenovol.kernels.simd import FLOATS, INDEX, INTEGERS, WIDTH

SIDE = 4
RECORD_BYTES = 2048  # the most that `store_record` writes

Typed = tuple[Any, Callable[..., Any]]


def address_in(context: Any, builder: ir.IRBuilder, array: Any, value: Any, index: Any, pointee: Any) -> ir.Value:
    start = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(start, [index]), pointee.as_pointer())


def _square_rows(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> list[ir.Value]:
    array, index, stride = values[:3]
    starts = (builder.add(index, builder.mul(stride, stride.type(row))) for row in range(SIDE))
    row_type = ir.VectorType(ir.FloatType(), SIDE)
    return [address_in(context, builder, signature.args[0], array, start, row_type) for start in starts]


@intrinsic
def lane_numbers(_: Any) -> Typed:
    return INTEGERS(), lambda *_: simd.constant(range(WIDTH))


@intrinsic
def broadcast(_: Any, value: Any) -> Typed:
    """One number in every lane."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return simd.convert(context, builder, values[0], value, FLOATS)

    return FLOATS(value), emit


@intrinsic
def lane(_: Any, packet: Any, index: Any) -> Typed:
    return packet.dtype(packet, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def load_row(_: Any, array: Any, index: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load(
            address_in(context, builder, array, values[0], values[1], context.get_value_type(FLOATS)), align=4
        )

    return FLOATS(array, types.intp), emit


@intrinsic
def store_row(_: Any, array: Any, index: Any, packet: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        builder.store(values[2], address_in(context, builder, array, values[0], values[1], values[2].type), align=4)

    return types.none(array, types.intp, FLOATS), emit


@intrinsic
def load_square(_: Any, array: Any, index: Any, stride: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        rows = [builder.load(row, align=4) for row in _square_rows(context, builder, signature, values)]
        top, bottom = (builder.shuffle_vector(*rows[i : i + 2], simd.constant(range(8))) for i in (0, 2))
        return builder.shuffle_vector(top, bottom, simd.constant(range(WIDTH)))

    return FLOATS(array, types.intp, types.intp), emit


@intrinsic
def store_square(_: Any, array: Any, index: Any, stride: Any, packet: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        for row, address in enumerate(_square_rows(context, builder, signature, values)):
            builder.store(simd.pick(builder, values[3], range(row * SIDE, (row + 1) * SIDE)), address, align=4)

    return types.none(array, types.intp, types.intp, FLOATS), emit


@intrinsic
def _store_three_bytes(_: Any, array: Any, index: Any, words: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        octets = builder.bitcast(values[2], ir.VectorType(ir.IntType(8), WIDTH * INDEX.width // 8))
        kept = simd.pick(builder, octets, [octet for octet in range(4 * WIDTH) if octet % 4 < 3])
        builder.store(kept, address_in(context, builder, array, values[0], values[1], kept.type), align=1)

    return types.none(array, types.intp, INTEGERS), emit


@device
def store_pixels(pixels: Array, first: int, words: Integers, count: int) -> None:
    """Write up to a row of packed colours into flat RGB bytes."""
    if count >= WIDTH:
        _store_three_bytes(pixels, 3 * first, words)
    else:
        for offset in range(count):
            store_pixel(pixels, first + offset, lane(words, offset))


@intrinsic
def _store_square_bytes(_: Any, array: Any, index: Any, stride: Any, words: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        octets = builder.bitcast(values[3], ir.VectorType(ir.IntType(8), WIDTH * INDEX.width // 8))
        for row in range(SIDE):
            kept = simd.pick(builder, octets, [4 * SIDE * row + octet for octet in range(4 * SIDE) if octet % 4 < 3])
            start = builder.add(values[1], builder.mul(values[2], values[2].type(row)))
            builder.store(kept, address_in(context, builder, array, values[0], start, kept.type), align=1)

    return types.none(array, types.intp, types.intp, INTEGERS), emit


@device
def store_square_pixels(pixels: Array, first: int, stride: int, width: int, height: int, words: Integers) -> None:
    """Write up to a square of packed colours into flat RGB bytes."""
    if width == height == SIDE:
        _store_square_bytes(pixels, 3 * first, 3 * stride, words)
    else:
        for row in range(height):
            for column in range(width):
                store_pixel(pixels, first + row * stride + column, lane(words, row * SIDE + column))


@device
def read_pixels(pixels: Array, first: int, offsets: Integers) -> Triple:
    """The colours, from 0 to 1, that lie `offsets` pixels after `first` in flat RGB bytes."""
    octets, index, scale = pixels[3 * first :], 3 * offsets, ONE / WHITE
    red, green, blue = fetch(octets, index), fetch(octets, index + 1), fetch(octets, index + 2)
    return to_float(red) * scale, to_float(green) * scale, to_float(blue) * scale


@device
def square_at(x: float, y: float) -> tuple[Floats, Floats]:
    """Coordinates of the 4 x 4 pixels whose top left is (x, y)."""
    return to_float(lane_numbers() & 3) + x, to_float(lane_numbers() >> 2) + y


@intrinsic(prefer_literal=True)
def stack_array(_: Any, length: Any, example: Any) -> Typed:
    """Room on the stack for a constant number of values of the example's type."""
    example = types.unliteral(example)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return cgutils.alloca_once(builder, context.get_data_type(example), size=length.literal_value)

    return types.CPointer(example)(length, example), emit


@intrinsic
def load_record(_: Any, array: Any, number: Any, example: Any) -> Typed:
    """An array's memory holds values of the example's type side by side: read one."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        start = address_in(context, builder, array, values[0], INDEX(0), values[2].type)
        return builder.load(builder.gep(start, [values[1]]))

    return example(array, types.intp, example), emit


@intrinsic
def store_record(_: Any, array: Any, number: Any, record: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        assert context.get_abi_sizeof(values[2].type) <= RECORD_BYTES
        start = address_in(context, builder, array, values[0], INDEX(0), values[2].type)
        builder.store(values[2], builder.gep(start, [values[1]]))

    return types.none(array, types.intp, record), emit


@intrinsic
def mean_of_lanes(_: Any, packet: Any) -> Typed:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        vector = values[0]
        while half := vector.type.count // 2:
            vector = builder.fadd(*(simd.pick(builder, vector, range(start, start + half)) for start in (0, half)))
        return builder.fmul(builder.extract_element(vector, INDEX(0)), ir.FloatType()(1 / WIDTH))

    return types.float32(FLOATS), emit
