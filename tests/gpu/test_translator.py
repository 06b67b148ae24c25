"""Python functions give the same results as shaders as they do in Python, or are refused with their place."""

import random
from typing import NamedTuple

import numpy as np
import pytest

from plenovol.gpu.arguments import Arguments
from plenovol.gpu.commands import Commands
from plenovol.gpu.device import Shader, open_device
from plenovol.gpu.shaders.common import THREADS, item_of, workgroups_for
from plenovol.gpu.wgsl.module import shader_source
from plenovol.gpu.wgsl.values import Untranslatable
from plenovol.kernels.cpu.packet import mean_of_lanes, stack_array
from plenovol.kernels.lanes import any_ray, highest, lowest
from plenovol.kernels.maths import exp2_negative, pack_colour, power, unpack_colour
from plenovol.kernels.rays import subpixel_offset

PAIRS = np.array([(a, b) for a in range(-9, 23) for b in range(-5, 11)])
SQUARES = np.arange(12.0).reshape(3, 4) ** 2


@pytest.fixture
def run(gpu):
    """The results [pair, n] of `function(a, b, *others)` in a shader, for each of the `pairs`."""
    commands = Commands(open_device(gpu))

    def results(function, *others, pairs=PAIRS, width=1, threads=THREADS):
        def each(workgroup, pairs, found, *others):
            item = item_of(workgroup) - workgroup * (THREADS - threads)
            result = function(pairs[item, 0], pairs[item, 1], *others)
            for column, number in enumerate(result if isinstance(result, tuple) else (result,)):
                found[item, column] = number

        found = np.empty((len(pairs), width), np.float32)
        (on_device,) = commands.memory.scratch("results", (found.shape, np.float32))
        commands.launch(Shader(each, threads), workgroups_for(len(pairs), threads), pairs, on_device, *others)
        commands.read((on_device, found))
        return found

    return results


@pytest.fixture
def check(run):
    def same_as_python(function, *others, pairs=PAIRS):
        expected = np.array([function(a, b, *others) for a, b in pairs.tolist()], float).reshape(len(pairs), -1)
        assert run(function, *others, pairs=pairs, width=expected.shape[1]) == pytest.approx(
            expected, rel=2e-6, abs=1e-6
        )

    return same_as_python


class Point(NamedTuple):
    x: float
    rest: tuple


def operators(a, b):
    c = b or 7
    return a // c, a % c, a // 4, a % 8, a / c, -a >> 1, a << (b & 3), ~a ^ b, a**3, abs(b), int(a / 3), divmod(a, 5)[1]


def truth_values(a, b):
    return (a > b) + (b > 0), -2 < b <= a < 9, not a, a and b, a or b, (a > 0) ^ (b > 0), min(a, b, 2), max((a, 0.5))


def early_returns(a, b):
    if a < 0:
        return -1, b
    for i in range(a):
        for j in range(b, 0, -2):
            if i * j == 12:
                return i, j + 0.5
        if i == 17:
            break
    if b == 3:
        return 3, 3
    return a, 100


def loops(a, b):
    first, second, total = 0, 1, 0
    while (a := a - 1) > 0:
        first, second = second, (first + second) % 100
        if first % 3 == 0:
            continue
        total += first / 2  # an integer until now
        if total > 20 * b:
            break
    return first, second, total, a


def tuples(a, b):
    point = Point(a * 0.5, (b, (a, 2)))
    x, (y, inner) = point if a > b else point._replace(x=9)
    for number, item in enumerate((*inner, y)):
        x += number * item
    for item in (5, a, 2.5, b):
        if item > 2 * b:
            break
        x += item
    return x, (3, 1.5, b)[a % 3], (inner + point.rest)[-2], len(point), SQUARES[a % 3, b % 4], SQUARES[-1][1:][b % 3]


def scaled_by(a, factor=None, *, offset=1):
    if factor is None:
        return a + offset
    return a * factor


def calls(a, b):
    return scaled_by(a), scaled_by(a, offset=b), scaled_by(*(a, b))


@pytest.mark.parametrize("function", [operators, truth_values, early_returns, loops, tuples, calls])
def test_python_means_the_same_in_a_shader(check, function):
    check(function)


def test_the_kernels_own_maths(check):
    def maths(a, b):
        x, colour = abs(a) / 23, unpack_colour(pack_colour((a / 20, b / 9, 0.3)), 8)
        return exp2_negative(7 * x), power(x, abs(b) + 0.5), *colour, *subpixel_offset(abs(a) % 12, 12)

    check(maths)


def test_arguments_of_every_kind(check):
    def read(a, b, point, flag, nothing, octets, shorts, words, floats, records):
        record, i = records[a % len(records)], a % 7
        narrow = octets[i], shorts[b % 2, i], words[i], floats[i]
        return point.x + point.rest[1], flag, nothing is None, *narrow, record.x * record.rest[0][b % 2], shorts.size

    ramp = np.arange(7)
    arrays = (ramp * 40).astype(np.uint8), np.int16([ramp * -5000, ramp]), (ramp * 10000).astype(np.uint16), ramp / 3
    records = [Point(1.5 * n, (np.array([n, -n - 1]),)) for n in range(3)]
    check(read, Point(0.25, (1, 2)), True, None, *arrays, records)


def test_local_arrays_hold_tuples_and_can_be_chosen_between(run):
    def local(a, b):
        odd, even = stack_array(4, Point(0.0, (0,))), stack_array(4, Point(0.0, (0,)))
        chosen, counts = odd if a & 1 else even, stack_array(3, 0)
        chosen[b % 4] = Point(a, (b,))
        counts[a % 3] += 5
        return odd[b % 4].x, even[b % 4].rest[0], counts[1]

    a, b = PAIRS.T
    assert np.array_equal(run(local, width=3).T, [a * (a & 1), b * (~a & 1), 5 * (a % 3 == 1)])


def test_the_threads_of_a_packet_vote(run):
    def votes(a, b):
        turns = 0
        while any_ray(a + b > turns):
            turns += 1
        return turns, lowest(a * b), highest(a * b), mean_of_lanes(b * b)

    pairs = np.random.default_rng(0).integers(-20, 20, (20, 16, 2))
    a, b = pairs.transpose(2, 0, 1)
    expected = np.column_stack([(a + b).max(1).clip(0), (a * b).min(1), (a * b).max(1), (b * b).mean(1)])
    assert np.array_equal(run(votes, pairs=pairs.reshape(-1, 2), width=4, threads=16), expected.repeat(16, axis=0))


def random_block(rng, depth, in_loop):
    def number():
        return rng.choice(["a", "b", "c", "c", str(rng.randrange(-3, 9))])

    for _ in range(rng.randrange(1, 4)):
        kind, test = rng.choice(["set", "swap", "jump", *["if", "for"] * (depth < 3)]), f"{number()} > {number()}"
        if kind == "set":
            yield f"{rng.choice('abc')} = ({number()} {rng.choice('+-*^')} {number()}) % 19"
        elif kind == "swap":
            yield "a, b, c = " + ", ".join(rng.sample("abc", 3))
        elif kind == "jump":
            yield f"if {test}: " + rng.choice([f"return {number()}, c", *["break", "continue"] * in_loop])
        else:
            for opening in [f"if {test}:", "else:"] if kind == "if" else [f"for c in range({number()} % 4):"]:
                yield opening
                yield from ("    " + line for line in random_block(rng, depth + 1, in_loop or kind == "for"))


def test_random_programs(check, tmp_path):
    rng, names = random.Random(0), [f"program_{number}" for number in range(40)]
    lines = [
        line
        for name in names
        for line in (
            f"def {name}(a, b, c=1):",
            *("    " + line for line in random_block(rng, 0, False)),
            "    return a + c, b",
        )
    ]
    lines += ["def all_of(a, b):", "    return " + " + ".join(f"{name}(a, b)" for name in names)]
    (path := tmp_path / "programs.py").write_text("\n".join(lines))
    exec(compile(path.read_text(), path, "exec"), namespace := {})
    check(namespace["all_of"])


def with_a_list(_, a):
    return [a, a]


def with_try(_, a):
    try:
        return a
    finally:
        pass


def with_recursion(_, a):
    return with_recursion(_, a - 1) if a else 0


def with_a_library(_, a):
    return np.arctan(a)


def with_two_types(_, a):
    return (a, a) if a else a


def with_a_changing_type(_, a):
    value = None
    while a:
        a = value = a - 1
    return value


def with_a_wide_integer(_, a):
    return a + (1 << 40)


def with_a_float_shift(_, a):
    return a / 2 >> 1


def with_a_skipped_walrus(_, a):
    return a and (b := a + 1) and b


def with_a_lossy_store(_, a):
    counts = stack_array(2, 0)
    counts[0] = a / 2


def with_a_bad_callee(_, a):
    return with_a_list(_, a)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (with_a_list, r"in with_a_list: a shader has nothing like `\[a, a\]`"),
        (with_try, "nothing like `try:`"),
        (with_recursion, "calls itself"),
        (with_a_library, "cannot call arctan"),
        (with_two_types, "a tuple of 2 at times, and a number at others"),
        (with_a_changing_type, "changes its type within a loop"),
        (with_a_wide_integer, "does not fit a 32-bit integer"),
        (with_a_float_shift, ">> needs integers"),
        (with_a_skipped_walrus, "may be skipped"),
        (with_a_lossy_store, "array of i32 cannot hold an f32"),
        (with_a_bad_callee, f"line {with_a_list.__code__.co_firstlineno + 1}, in with_a_list"),
    ],
)
def test_what_a_shader_cannot_do_is_refused_with_its_place(function, message):
    with pytest.raises(Untranslatable, match=message) as refusal:
        shader_source(function, Arguments((0, 1, 5), None).signature, 1, {})
    assert str(refusal.value).startswith("test_translator.py, line ")
