"""One picture, however its numbers are stored."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import METHODS, RAINBOW, bead, centred, clouds, front_camera, oblique_camera

import plenovol as pv

LEVELS = np.rint(100 * clouds()).astype(np.int64)
RIG = pv.Rig.grid(oblique_camera(), 1, 2)


def rescaled(data, scale=1.0, offset=0.0, **options):
    """RAINBOW for values from `offset` to `offset` + 100 `scale`."""
    points = RAINBOW.points * (100 * scale, 1, 1, 1, 1) + (offset, 0, 0, 0, 0)
    return pv.Scene(centred(data), pv.TransferFunction(points), **options)


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("int8", 2, -128),
        ("uint16", 655, 35),
        (">i2", 655, -32768),
        ("int32", 40_000_000, -(2**31)),
        ("uint32", 1, 2**32 - 101),
        ("uint32", 1000, 2**32 - 100_001),
        ("int64", 1, -(10**15)),
        ("int64", 1000, 10**15),
        ("int64", 2**55, 0),
        ("uint64", 2**16, 2**63),
        ("float16", 1 / 64, -1),
        ("float32", 1, 2**23),
        ("float32", 1e-22, 0),
        ("float32", 6e36, -3e38),
        ("float64", 1e-5, 1e9),
        ("float64", 1e-22, 1e-20),
        ("float64", 1e-200, 0),
        ("float64", 1e200, 0),
    ],
)
def test_number_types_keep_their_precision(draw, dtype, scale, offset, projection):
    data = (LEVELS.astype(object) * scale + offset).astype(dtype)
    truth = draw(rescaled(LEVELS.astype(np.uint8), projection=projection), RIG)
    assert naive.psnr(draw(rescaled(data, scale, offset, projection=projection), RIG), truth) > 50


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("millimetres", "origin"), [(1e-3, 0), (1e-7, 0), (1e6, 0), (1e-3, 5e4), (1, 1e9)])
def test_any_spacing_and_origin(make_renderer, method, millimetres, origin):
    def views(spacing, origin):
        affine = np.diag([spacing, spacing, spacing, 1.0])
        affine[:3, 3] = origin
        renderer = make_renderer(pv.Scene(pv.Volume(clouds(), affine), pv.TransferFunction(RAINBOW.points, spacing)))
        return renderer.render(
            pv.Rig.grid(pv.frame(renderer, azimuth=20, size=(40, 40)), 4, 4), **METHODS[method]
        ).views

    assert naive.psnr(views(millimetres, origin), views(1, 0)) > 42


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
@pytest.mark.parametrize(
    "store",
    [
        np.asfortranarray,
        lambda data: data.transpose(1, 0, 2).copy().transpose(1, 0, 2),
        lambda data: data[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda data: data.repeat(3, axis=2)[..., ::3],
        read_only,
    ],
    ids=["Fortran", "permuted", "reversed", "strided", "read-only"],
)
def test_memory_layout_does_not_matter_and_the_array_is_left_alone(draw, store, dtype):
    data = store(LEVELS.astype(dtype))
    assert np.abs(draw(rescaled(data), RIG) - draw(rescaled(LEVELS.astype(dtype)), RIG)).max() <= 1
    assert np.array_equal(data, LEVELS)


@pytest.mark.parametrize("hole", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_non_finite_voxels_are_empty_even_where_every_value_is_opaque(draw, hole, inverted, projection):
    data = clouds((16, 16, 16))
    data[:8] = hole
    solid = pv.TransferFunction([[0, 1, 0, 0, 1], [1, 1, 0, 0, 1]])
    scene = pv.Scene(centred(data, inverted=inverted), solid, None, (0, 0, 1), projection=projection)
    picture = draw(scene, front_camera(1000, (14, 14), 0.8))[0, 0]  # a pixel per voxel; x runs right to left
    assert (picture[:, :7] == (255, 0, 0)).all() and (picture[:, 8:] == (0, 0, 255)).all()


@pytest.mark.parametrize("hole", [np.nan, np.inf, -np.inf])
def test_a_masked_background_looks_like_a_background_of_zeros(draw, hole):
    data = bead((24,) * 3, (1, 0, 2), 6)
    zeroed, masked = (draw(pv.Scene(centred(np.where(data > 0.3, data, fill)), RAINBOW), RIG) for fill in (0, hole))
    assert naive.psnr(masked, zeroed) > 42


@pytest.mark.parametrize(
    ("dtype", "hot"),
    [
        ("f4", np.nan),
        ("f4", np.inf),
        ("f4", 3e38),
        ("f4", -3e38),
        ("f8", 1e300),
        ("f8", -1e300),
        ("i4", 2**31 - 1),
        ("i2", 32767),
        ("i2", -32768),
        ("i8", -(2**63)),
    ],
)
@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_a_hot_voxel_spoils_only_the_rays_beside_it(draw, dtype, hot, projection):
    data, camera = LEVELS.astype(dtype), front_camera(60)
    clean = draw(rescaled(data, projection=projection), camera)
    data[10, 12, 8] = hot
    error = np.abs(draw(rescaled(data, projection=projection), camera) - clean)[0, 0]
    error[13:20, 12:20] = 0
    assert error.max() <= 3


@pytest.mark.parametrize("fill", [-3.4e38, -1e6, 1e6])
def test_a_fill_value_over_much_of_the_volume_leaves_the_rest_precise(draw, fill):
    data = LEVELS.astype(np.float32)
    scene = replace(rescaled(data), crop=((-9, -11, -4), (9, 11, 8)))
    clean = draw(scene, RIG)
    data = data.copy()
    data[..., :2] = fill
    assert naive.psnr(draw(replace(scene, volume=centred(data)), RIG), clean) > 48


def test_a_narrow_window_on_a_wide_range(draw):
    """Soft tissue beside metal: the function spans a three-hundredth of the values."""
    data = LEVELS.astype(np.int16)
    data[..., :2], data[..., -2:] = -3024, 30000
    scene = rescaled(data, crop=((-9, -11, -4), (9, 11, 4)))
    assert naive.psnr(draw(scene, RIG)[0, 0], naive.cast(scene, RIG)) > 50


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_a_new_renderer_sees_an_array_that_was_edited_in_place(draw, dtype):
    scene = rescaled(data := LEVELS.astype(dtype))
    draw(scene, RIG)
    data *= 2
    data -= 40
    assert np.array_equal(draw(scene, RIG), draw(rescaled(data), RIG))
