"""A page's settings make the recipe that the same options would."""

import re

import numpy as np
import pytest
from display_props import LOOK, lopsided, scan_file
from viewer_page import opened

import plenovol as pv
from plenovol.viewer.studio import Studio


def test_the_papers_warp_is_the_one_that_python_and_the_command_mean(page, serve):
    recipe = opened(page, serve(method="warp"))
    assert recipe().warp == pv.Warp()
    page.get_by_label("The paper's warp").check()
    assert recipe().warp == pv.Warp.paper()
    assert page.get_by_label("Depth", exact=True).input_value() == "TwoDepthFar"
    assert "warp by TwoDepthFar" in page.inner_text("footer")
    page.get_by_label("The paper's warp").uncheck()
    assert recipe().warp == pv.Warp()


def test_options_come_back_from_the_page_as_they_went(tmp_path):
    options = {
        "background": (0, 0.5, 1),
        "clip": (pv.ClipPlane((9, 9, 9), (1, 0, 0)),),
        "crop": ((0, 0, 0), (30, 20, 20)),
        "warp": pv.Warp.paper(),
        "depthiness": 0.5,
    }
    recipe = pv.Recipe(scan_file(tmp_path), display=pv.Display(2, 1, (32, 16), 1), **options)
    studio = Studio(recipe)
    assert studio.recipe_for(studio.initial).given(*options, "method") == options | {"method": "warp"}

    other = studio.initial.model_copy(update={"method": "reference", "display": None})
    assert studio.recipe_for(other).given("method", "warp", "depthiness") == {"method": "reference"}


def test_parallel_cameras_converge_once_a_focus_is_chosen():
    studio = Studio(pv.Recipe(lopsided(), parallel=True, size=16, grid=2))
    assert studio.recipe_for(studio.initial).parallel
    field = pv.render(studio.recipe_for(studio.initial.model_copy(update={"focus": 3})))
    assert not field.rig.parallel and np.any(field.views)


@pytest.mark.parametrize("side", ["anterior", "left", "superior"])
def test_no_view_of_a_display_crops_a_deep_scene(side):
    posts = np.zeros((40, 60, 30), np.float32)
    posts[2:6, 2:6, 2:-2] = posts[-6:-2, -6:-2, 2:-2] = posts[2:6, -6:-2, 2:-2] = posts[-6:-2, 2:6, 2:-2] = 1
    studio, display = Studio(pv.Recipe(posts, look=LOOK, size=64)), pv.Display(3, 1, (192, 64), 1, cone=40)
    settings = studio.initial.model_copy(update={"camera": studio.framed(studio.initial, side), "depthiness": 1})
    seen = pv.render(studio.recipe_for(settings, display)).views[0].any(axis=3)
    assert seen.any(axis=(1, 2)).all() and not seen[:, :, [0, -1]].any() and not seen[:, [0, -1]].any()

    zoomed = settings.model_copy(update={"camera": settings.camera.model_copy(update={"fov": 10})})
    assert studio.recipe_for(zoomed, display).camera.position == studio.recipe_for(settings, display).camera.position


def test_a_micrograph_in_time_has_microns_and_no_patient_directions(page, serve, tmp_path):
    np.save(tmp_path / "cells.npy", np.stack([lopsided(), lopsided()[::-1]], axis=3))
    page.goto(serve(tmp_path / "cells.npy", spacing=(0.0005, 0.0005, 0.002)).address)
    page.get_by_role("button", name="Depth", exact=True).click()
    page.wait_for_selector("text=µm from the camera")
    assert page.get_attribute(".title", "title").endswith("0.5 × 0.5 × 2 µm")  # noqa: RUF001
    assert not re.search("anterior|superior|sagittal|axial| mm", page.text_content("body"), re.IGNORECASE)


def test_a_scan_has_patient_directions(page, serve):
    page.goto(serve(pv.Volume(lopsided(), np.eye(4))).address)
    page.wait_for_selector('[data-state="checked"]')
    assert page.text_content('[data-side="anterior"] text') == "A" and "Coronal" in page.text_content("body")
