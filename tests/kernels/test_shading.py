"""The shading of a step against Phong's formula at many points along it."""

import naive
import numpy as np
import pytest
from numba import njit

from plenovol.kernels.inputs import Light
from plenovol.kernels.shading import absorption_spread, shade_step

EVEN = 12**-0.5  # the spread of a step that absorbs evenly
HEADINGS = naive.unit(np.array([[0.1, -0.05, 1], [-0.2, 0, 1], [0.3, 0.1, 1]]))
DIRECTION = naive.unit(np.array([0.3, 0.2, 1]))
AMBIENT, DIFFUSE, SPECULAR, SHININESS = 0.2, 0.7, 0.4, 10


@njit
def compiled_shade(*arguments):
    return shade_step(*arguments)


@njit
def spread_of(opacity, centre):
    return absorption_spread(np.float32(opacity), np.float32(centre))


def triple(vector):
    return tuple(np.float32(vector))


def shade(front, back, points, centre=0.5, spread=EVEN):
    """The diffuse factor, then the highlight for each of HEADINGS."""
    light = Light(True, *np.float32([AMBIENT, DIFFUSE, SPECULAR, SHININESS]), triple(DIRECTION))
    heading, *sides = map(triple, HEADINGS)
    found = compiled_shade(
        light, triple(front), triple(back), np.float32(centre), np.float32(spread), points, heading, tuple(sides)
    )
    return np.array([found.diffuse, found.highlight, *found.side_highlights])


def dense(front, back, start=0.0, end=1.0):
    normals = naive.unit(front + np.linspace(start, end, 801)[1::2, None] * (back - front))
    facing = normals @ DIRECTION
    towards_eyes = (2 * facing[:, None] * normals - DIRECTION) @ HEADINGS.T
    return np.array(
        [AMBIENT + DIFFUSE * np.abs(facing).mean(), *SPECULAR * (towards_eyes.clip(0) ** SHININESS).mean(0)]
    )


def steps(turn):
    """Gradients at the two ends of many steps, which differ by about `turn` times their length."""
    rng = np.random.default_rng(0)
    middles, changes = naive.unit(rng.normal(size=(300, 3)) + DIRECTION), turn * naive.unit(rng.normal(size=(300, 3)))
    return list(zip(middles - changes / 2, middles + changes / 2, strict=True))


def error(turn, points):
    return np.sqrt(np.mean([np.square(shade(*step, points) - dense(*step)) for step in steps(turn)]))


@pytest.mark.parametrize("points", [1, 2, 3])
@pytest.mark.parametrize("length", [1e-4, 1, -1, 1e9])
def test_a_steady_gradient_gets_phongs_formula_whatever_its_length_or_sign(points, length):
    for gradient, _ in steps(0)[:50]:
        assert shade(length * gradient, length * gradient, points) == pytest.approx(dense(gradient, gradient), abs=3e-4)


def test_no_gradient_gets_ambient_light_alone():
    assert shade(np.zeros(3), np.zeros(3), 2) == pytest.approx([AMBIENT, 0, 0, 0], abs=1e-4)


@pytest.mark.parametrize("turn", [0.3, 1, 4], ids=["gentle", "sharp", "a ridge"])
def test_one_point_beats_the_midpoint_and_more_points_converge(turn):
    midpoint = np.sqrt(np.mean([np.square(dense(*step, 0.5, 0.5) - dense(*step)) for step in steps(turn)]))
    one, two, three = (error(turn, points) for points in (1, 2, 3))
    assert three < two < one < midpoint
    assert three < midpoint / 3


def test_a_step_is_shaded_where_it_absorbs():
    for step in steps(1)[:50]:
        assert shade(*step, 3, centre=0.15, spread=0.3 * EVEN) == pytest.approx(dense(*step, 0, 0.3), abs=1 / 255)


def test_the_spread_is_that_of_an_even_step_and_shrinks_as_it_gets_opaque_or_lopsided():
    assert spread_of(0.01, 0.5) == pytest.approx(EVEN, rel=1e-3)
    assert spread_of(0.01, 0.2) == pytest.approx(spread_of(0.01, 0.8)) and spread_of(0.01, 0.2) < EVEN
    assert spread_of(1, 0.01) == 0
    for depth in (0.5, 1, 2):  # optical
        places = np.linspace(0, 1, 2001)[1::2]
        centre = np.average(places, weights=np.exp(-depth * places))
        expected = np.sqrt(np.average((places - centre) ** 2, weights=np.exp(-depth * places)))
        assert spread_of(1 - np.exp(-depth), centre) == pytest.approx(expected, rel=0.3)
