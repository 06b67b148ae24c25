"""Models that guess a picture's disparity, and the shipped one."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image
from rendering.props import centred, coordinates, front_camera
from scipy.ndimage import gaussian_filter

import plenovol as pv
from plenovol.rendering.models import load_model
from plenovol.synthesis.guess import SHIPPED, SPREADS, guess_disparity


def model_file(path, size="y, x", disparity="Identity(red)", spread=None):
    """`red` is the picture's red channel."""
    outputs = "float[1, 1, y, x] out" + ", float[1, 1, y, x] spread" * (spread is not None)
    text = f"""<ir_version: 8, opset_import: ["": 18]> g (float[1, 3, {size}] image) => ({outputs})
        <float[1] two = {{2}}, float[1] error = {{{spread or 0}}}> {{
        red, green, blue = Split<axis = 1, num_outputs = 3>(image)
        zero = Sub(red, red)
        out = {disparity}
        spread = Add(zero, error) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.mark.parametrize(("height", "width"), [(40, 128), (128, 72), (27, 48)])
def test_a_model_of_one_size_gives_the_pictures_own_places_and_pixels(tmp_path, height, width):
    y, x = np.mgrid[:height, :width]
    picture = np.zeros((height, width, 3), np.uint8)
    picture[..., 0] = 250 * np.exp(-(((x / width - 0.6) / 0.2) ** 2) - ((y / height - 0.4) / 0.2) ** 2)
    disparity, spread = guess_disparity(load_model(model_file(tmp_path / "red.onnx", "64, 64")), picture)
    assert spread is None and np.abs(disparity * 64 / max(height, width) - picture[..., 0] / 255).max() < 0.03


def test_views_are_the_mean_of_three_shifts_and_the_lambertian_field_is_the_middle_one(plane, tmp_path):
    path = model_file(tmp_path / "unsure.onnx", disparity="Add(zero, two)", spread=1 / SPREADS)
    field, inner = pv.synthesize(plane(0)[2, 2], model=path, grid=(5, 5)), np.s_[:, :, 8:-8, 8:-8]
    assert np.abs(field.lambertian.views.astype(int) - plane(2))[inner].max() <= 1
    assert np.abs(field.views - np.mean([plane(1), plane(2), plane(3)], axis=0))[inner].max() <= 1
    assert np.array_equal(field.views[2, 2], plane(0)[2, 2]) and field.disparity == pytest.approx(2, abs=1e-3)


def test_rendered_sees_that_a_ball_bulges_and_beats_a_copy():
    bumps = gaussian_filter(np.random.default_rng(0).normal(size=(64, 64, 64)), 1.5)
    radius = np.linalg.norm(coordinates((64, 64, 64)), axis=-1) / 63
    scene = pv.Scene(
        centred(1 - 2 * radius + bumps / 2), pv.TransferFunction([[0.1, 1, 0.8, 0.6, 0], [0.2, 1, 1, 1, 1]])
    )
    camera = front_camera(150, (256, 192))
    truth = pv.Renderer(scene).render(pv.Rig.grid(camera, 3, 3, 4 * pv.Rig.grid(camera).baseline), "direct")
    picture = truth.views[1, 1]
    field = pv.synthesize(picture, model="rendered", grid=(3, 3), depth_scale=4)
    guessed, copied = (
        pv.evaluate(views, truth, metrics="psnr").mean("psnr") for views in (field, np.tile(picture, (3, 3, 1, 1, 1)))
    )
    assert guessed > copied + 2 and field.disparity[96, 128] > field.disparity[96, 65] + 0.5
    assert field.method == "rendered" and SHIPPED["rendered"].stat().st_size < 10e6


def test_rendered_needs_no_pytorch_and_serves_a_display(plane, tmp_path):
    Image.fromarray(plane(0)[0, 0]).save(tmp_path / "picture.png")
    script = """if True:
        import sys
        sys.modules["torch"] = sys.modules["onnx"] = None
        from plenovol.cli.main import run
        sys.exit(run("synthesize picture.png --model rendered --grid 2 -o rendered --lambertian sharp.npy".split()))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert pv.load_light_field(tmp_path / "rendered").views.shape == np.load(tmp_path / "sharp.npy").shape
    small = pv.Rig.display(front_camera(), "portrait").quilt.with_tile(30, 40)
    assert pv.synthesize(tmp_path / "picture.png", model="rendered", display=small).views.shape == (1, 48, 40, 30, 3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (300, 3)])
def test_rendered_takes_any_shape(shape):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert np.array_equal(pv.synthesize(picture, model="rendered", grid=(1, 2)).views[0, 1], picture)


def test_refusals(plane, tmp_path):
    picture = plane(0)[0, 0]
    for options, cause in (
        ({"depth": np.full(picture.shape[:2], 5.0)}, "leave out either"),
        ({"extras": ["disparity"]}, "no ray depths"),
        ({"model": model_file(tmp_path / "rgb.onnx", disparity="Identity(image)")}, r"not \[1, 1, y, x\]"),
    ):
        with pytest.raises(pv.InputError, match=cause):
            pv.synthesize(picture, **{"model": "rendered"} | options)
