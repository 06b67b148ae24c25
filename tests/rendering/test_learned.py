"""`learned` as users meet it, with the shipped model."""

import shutil
import subprocess
import sys
from dataclasses import replace

import naive
import numpy as np
import pytest
from rendering.props import RAINBOW, Truth, centred, cloud_scene, clouds, oblique_camera, vessels

import plenovol as pv
from plenovol.cli.main import run
from plenovol.jobs.recipe_file import load_recipe, save_recipe
from plenovol.rendering.methods import learned

THREADS = pv.TransferFunction([[0.1, 0.8, 0.2, 0.1, 0], [0.6, 1, 0.9, 0.7, 0.8]])


def score(field, truth):
    return naive.psnr(field.views, truth.views)


@pytest.fixture(scope="module")
def renderer():
    return pv.Renderer(cloud_scene(), device="cpu")


@pytest.mark.parametrize("background", [(0, 0, 0), (1, 1, 1)])
@pytest.mark.parametrize("look", ["clouds", "vessels"])
def test_it_beats_warp_and_keeps_the_reference_view(look, background):
    data, transfer = (clouds((48, 48, 48)), RAINBOW) if look == "clouds" else (vessels(), THREADS)
    renderer = pv.Renderer(pv.Scene(centred(data), transfer, background=background), device="cpu")
    rig = pv.Rig.grid(oblique_camera(150, (131, 110)), 3, 4, baseline=5)
    truth, warped, field = (renderer.render(rig, method) for method in ("direct", "warp", "learned"))
    assert score(field, truth) > score(warped, truth) + 1.5
    assert np.array_equal(field.views[rig.reference], truth.views[rig.reference])
    Truth(renderer, rig).assert_estimated(field, 2)
    assert np.allclose(field.depth, warped.depth)


RIGS = {
    "one view": lambda camera: pv.Rig(camera),
    "no baseline": lambda camera: pv.Rig.grid(camera, 2, 2, 0),
    "tiny baseline": lambda camera: pv.Rig.grid(camera, 2, 2, 1e-9),
    "a column": lambda camera: pv.Rig.grid(camera, 5, 1, 1),
    "wide": lambda camera: pv.Rig.grid(camera, 1, 5, 10),
    "absurd": lambda camera: pv.Rig(camera, (-500, 0, 500)),
    "uneven, with no reference": lambda camera: pv.Rig(camera, (3, -1, 0.5), (2,)),
    "parallel": lambda camera: pv.Rig.grid(camera, 3, 3, 1, parallel=True),
    "one pixel": lambda camera: pv.Rig.grid(replace(camera, size=(1, 1)), 2, 2, 0.01),
    "from inside": lambda camera: pv.Rig.grid(replace(camera, position=(2, 3, 1)), 3, 3),
    "looking past": lambda camera: pv.Rig.grid(replace(camera, target=(80, 0, 0), fov=5), 2, 2),
}


@pytest.mark.parametrize("name", RIGS)
def test_any_rig_is_served_about_as_well_as_by_warp(renderer, name):
    rig = RIGS[name](oblique_camera())
    truth, warped, field = (renderer.render(rig, method) for method in ("direct", "warp", "learned"))
    assert score(field, truth) > min(score(warped, truth) - 1, 45)


def test_blocks_and_threads_leave_no_trace(renderer, monkeypatch):
    rig = pv.Rig.grid(oblique_camera(size=(150, 110)), 2, 2, 2)
    whole = renderer.render(rig, "learned").views
    assert np.array_equal(pv.Renderer(renderer.scene, device="cpu", threads=1).render(rig, "learned").views, whole)
    monkeypatch.setattr(learned, "_BLOCK", (32, 48))
    assert np.abs(renderer.render(rig, "learned").views.astype(int) - whole).max() <= 1


@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_one_depth_is_enough(projection):
    scene = pv.Scene(centred(vessels()), THREADS, projection=projection)
    renderer, camera = pv.Renderer(scene, device="cpu"), oblique_camera(150, (128, 112))
    truth, warped = (renderer.render(pv.Rig.grid(camera, 3, 3, 6), method) for method in ("direct", "warp"))
    options = {"depth_kind": "eye", "focus": 150, "grid": (3, 3), "baseline": 6, "method": "learned"}
    field = pv.synthesize(warped.views[1, 1], warped.depth, **options)
    assert field.method == "learned"
    assert np.array_equal(field.views[1, 1], warped.views[1, 1])
    assert score(field, truth) > score(warped, truth)
    if projection == "maximum":
        assert np.abs(renderer.render(truth.rig, "learned").views.astype(int) - field.views).max() <= 1


def test_what_opens_up_behind_a_photograph_is_never_a_hole():
    image, depth = np.full((64, 96, 3), (200, 120, 60), np.uint8), np.full((64, 96), 1000.0)
    depth[20:44, 30:60] = 500
    field = pv.synthesize(image, depth, depth_kind="eye", grid=(3, 3), baseline=150, method="learned")
    assert np.abs(field.views.astype(int) - image).max() < 25


def test_the_command_and_recipes_take_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("clouds.npy", clouds())
    shutil.copy(learned.SHIPPED, "mine.onnx")
    common = ["render", "clouds.npy", "--size", "32", "--grid", "2"]
    assert not run([*common, "--method", "learned", "-o", "shipped.npy"])
    assert not run([*common, "--model", "mine.onnx", "-o", "mine.npy"])
    assert np.array_equal(np.load("shipped.npy"), np.load("mine.npy"))

    (tmp_path / "jobs").mkdir()
    save_recipe(pv.Recipe("clouds.npy", method="learned", model="mine.onnx", size=32, grid=2), "jobs/job.toml")
    recipe = load_recipe("jobs/job.toml")
    assert np.array_equal(pv.render(recipe).views, np.load("mine.npy"))
    assert recipe.changed(method="warp").model is None


def test_options_that_cannot_apply_are_refused(renderer, tmp_path):
    rig, picture, depth = pv.Rig.grid(oblique_camera()), np.zeros((8, 8, 3), np.uint8), np.ones((8, 8))
    (tmp_path / "text.onnx").write_text("no model")
    for cause, attempt in {
        "auto, so model cannot apply": lambda: renderer.render(rig, model=learned.SHIPPED),
        "quality cannot apply": lambda: renderer.render(rig, "learned", quality=40),
        "not a whole ONNX model": lambda: renderer.render(rig, "learned", model=tmp_path / "text.onnx"),
        "no model file": lambda: pv.render("absent.nii", method="learned", model=tmp_path / "absent.onnx"),
        "so model cannot apply": lambda: pv.Recipe("scan.nii", method="direct", model=learned.SHIPPED),
        "so a model cannot": lambda: pv.synthesize(picture, depth, method="warp", model=learned.SHIPPED),
        "so warp settings cannot": lambda: pv.synthesize(picture, depth, method="learned", warp=pv.Warp()),
    }.items():
        with pytest.raises(pv.InputError, match=cause):
            attempt()


_IMPORTS = """
import sys
import numpy as np
import plenovol as pv

data = np.random.default_rng(0).random((8, 8, 8))
pv.render(data, size=16, device="cpu")
assert "onnxruntime" not in sys.modules
pv.render(data, size=16, device="cpu", method="learned")
assert "onnxruntime" in sys.modules and "torch" not in sys.modules
"""


def test_auto_loads_no_network_and_learned_no_torch():
    subprocess.run([sys.executable, "-c", _IMPORTS], check=True)


def test_the_shipped_model_is_small_and_trained():
    assert learned.SHIPPED.stat().st_size < 3_000_000
    assert learned.open_model(None, pv.Rig(oblique_camera())).info.training["best_step"] > 0
