"""A page's settings make the recipe that the same options would."""

import numpy as np
from display_props import lopsided, scan_file

import plenovol as pv
from plenovol.viewer.studio import Studio


def test_the_papers_warp_is_the_one_that_python_and_the_command_mean(page, serve):
    viewer = serve(method="warp")
    page.goto(viewer.address)

    def warp_once_drawn():
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        page.wait_for_selector('[data-state="checked"]')
        return viewer.studio.recipe_for(viewer.studio.latest).warp

    assert warp_once_drawn() == pv.Warp()
    page.get_by_label("The paper's warp").check()
    assert warp_once_drawn() == pv.Warp.paper()
    assert page.get_by_label("Depth", exact=True).input_value() == "TwoDepthFar"
    page.get_by_label("The paper's warp").uncheck()
    assert warp_once_drawn() == pv.Warp()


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
