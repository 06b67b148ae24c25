"""The paths that differ most between browsers, in Firefox: drawing, the pointer, typing, storage and reconnecting."""

import os
import shutil

import numpy as np
import pytest
from display_props import lopsided
from firefox import running_firefox, virtual_screen
from viewer_page import SETTLED_PICTURE, decoded, settings_in

import plenovol as pv
from plenovol.evaluation.metrics import psnr

CONTROL = "\ue009"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None or not shutil.which("Xvfb"):
        (pytest.fail if os.environ.get("PLENOVOL_REQUIRE_BROWSER") else pytest.skip)("firefox or Xvfb is not on PATH")
    with virtual_screen() as screen, running_firefox(program, tmp_path_factory.mktemp("firefox"), screen) as tab:
        tab.goto("data:text/html,")
        assert tab.evaluate("() => [!!document.createElement('canvas').getContext('webgl2')]") == [True]
        yield tab


def picture(tab):
    return decoded(tab.evaluate(SETTLED_PICTURE))


def test_the_viewer(firefox, serve, tmp_path):
    viewer = serve(baseline=4, secret=b"mine")
    firefox.goto(viewer.address)
    picture(firefox)
    firefox.point(".picture", (0.5, 0.5), (0.6, 0.55), (0.7, 0.6))
    firefox.point(".picture", (0.02, 0.02), press=False)
    shown, turned = picture(firefox), settings_in(firefox)
    assert turned.camera != viewer.studio.initial.camera
    assert np.array_equal(shown, pv.render(viewer.studio.recipe_for(turned)).views[0, 0])

    firefox.point("[aria-label=Opacity]")
    firefox.press(CONTROL + "a", *"0,25")
    firefox.point(".transfer canvas", (0.69, 0.17))
    firefox.point(".pair", (0.03, 0.5), (0.2, 0.5))
    edited = settings_in(firefox)
    assert [point[4] for point in edited.layers[0].look.points] == [0.25, 0.6] and 3 < edited.crop[0][0] < 7
    firefox.press(CONTROL + "z")
    assert settings_in(firefox) == edited.but(crop=None)

    firefox.point(".actions > button:nth-child(4)")
    firefox.evaluate("() => !!document.querySelector('.toast[data-kind=done]')")
    saved = pv.render(pv.load_recipe(tmp_path / "plenovol-001.toml")).views[1, 2]
    assert np.array_equal(picture(firefox), saved) and not firefox.errors

    viewer.stop()
    firefox.evaluate("() => !!document.querySelector('[data-state=problem]')")
    again = serve(baseline=4, secret=b"mine", port=viewer.port)
    assert np.array_equal(picture(firefox), saved)
    firefox.goto(again.address)
    assert np.array_equal(picture(firefox), saved)


def test_the_exported_page(firefox, tmp_path):
    field = pv.render(lopsided(), grid=3, size=64, baseline=4, depth=True)
    firefox.goto(pv.save(field, tmp_path / "field.html").as_uri())
    picture(firefox)
    firefox.point(".picture", (0.98, 0.02), press=False)
    assert psnr(picture(firefox), field.views[0, 2]) > 35
    firefox.point("[aria-label=Aperture]", (0.5, 0.5), (1.1, 0.5))
    assert psnr(picture(firefox), pv.refocus(field)) > 35
