"""The page in a real Chromium."""

import json
import re
from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from display_props import calibration_file, centroid, command, moving_ball, pixels, scan_file
from patience import PATIENCE
from viewer_page import at, control, differ, drag, export, opened, picture, press, saved_paths, unfold

import plenovol as pv
from plenovol.evaluation.metrics import psnr
from plenovol.fields.displays.native import native_image
from plenovol.fields.options import OutputOptions
from plenovol.viewer.session import Session

MARKUP = "<img src=x onerror=alert(1)>"


def two_cards():
    """The left half of each view is a texture at disparity 2, and the right half one at -1."""
    from scipy.ndimage import gaussian_filter

    texture = (gaussian_filter(np.random.default_rng(0).normal(128, 200, (96, 96)), 1.5)).clip(0, 255).astype(np.uint8)
    views = np.empty((5, 5, 96, 96, 3), np.uint8)
    for row, column in np.ndindex(5, 5):
        for half, disparity in (np.s_[:48], 2), (np.s_[48:], -1):
            moved = np.roll(texture, (disparity * (2 - row), disparity * (2 - column)), (0, 1))
            views[row, column, :, half] = moved[:, half, None]
    return pv.LightField(views)


def test_parallax_and_refocus_are_the_librarys_and_need_no_round_trip(page, serve, monkeypatch):
    field = pv.render(opened(page, serve(baseline=4))())
    monkeypatch.setattr(Session, "receive", lambda _, text: requests.append(text))
    requests = []
    assert np.array_equal(picture(page), field.views[1, 2])
    for place, view in ((0.02, 0.02), (0, 0)), ((0.98, 0.5), (1, 3)), ((0.35, 0.98), (2, 1)):
        page.mouse.move(*at(page, *place))
        assert np.array_equal(picture(page), field.views[view])

    page.mouse.move(0, 0)
    control(page, "Focus").fill("-4")
    control(page, "Aperture").fill("1")
    assert differ(picture(page), pv.refocus(field, depth=field.rig.camera.distance - 4)) <= 2
    assert not requests


def test_two_viewers_share_a_browser_and_a_reloaded_tab_resumes(page, serve, tmp_path):
    from plenovol.viewer.launch import _redirect_file

    first, second = serve(background=(1, 0, 0)), serve(background=(0, 0, 1))
    requests = []
    page.on("request", requests.append)
    with _redirect_file(first.address) as redirect:
        page.goto(redirect.as_uri(), wait_until="commit")
        page.wait_for_url(first.address)
    assert picture(page)[0, 0].tolist() == [255, 0, 0]
    page.get_by_label("Background").fill("#00ff00")
    picture(page)
    page.goto(second.address)
    assert picture(page)[0, 0].tolist() == [0, 0, 255]
    page.go_back()
    page.reload()
    assert picture(page)[0, 0].tolist() == [0, 255, 0]
    assert requests and not any(request.headers.get("referer") for request in requests)
    assert not page.context.cookies()


def test_dragging_moves_the_scene_with_the_pointer(page, serve):
    recipe = opened(page, serve())
    start, middle = recipe().camera, centroid(picture(page).any(axis=2))

    def marker(side):
        return np.subtract(at(page, 0.5, 0.5, f'[data-side="{side}"]'), at(page, 0.5, 0.5, ".marker"))

    assert marker("left")[0] > 30 and marker("superior")[1] < -30  # The patient faces us.
    page.keyboard.down("Shift")
    drag(page, (0.5, 0.5), (0.5 + 3 / 64, 0.5 + 4 / 48))
    page.keyboard.up("Shift")
    page.mouse.move(0, 0)
    assert centroid(picture(page).any(axis=2)) - middle == pytest.approx((3, 4), abs=0.7)

    drag(page, (0.3, 0.5), (0.3 + 0.5 * 48 / 64, 0.5))
    page.dispatch_event(".surface", "wheel", {"deltaY": -100})  # mouse.wheel returns before the page has the event
    picture(page)
    camera = recipe().camera
    assert camera.axes[2] == pytest.approx((-1, 0, 0), abs=0.02)  # The face has turned to the right of the screen.
    assert marker("anterior")[0] > 30
    assert camera.distance == pytest.approx(start.distance) and camera.fov < start.fov

    page.locator('[data-side="superior"]').click()
    picture(page)
    assert recipe().camera.axes[2] == pytest.approx((0, 0, -1))


def test_the_controls_change_the_scene_that_is_saved(page, serve, tmp_path):
    scan = scan_file(tmp_path, moving_ball()).rename(tmp_path / f"{MARKUP}.npy")
    recipe = opened(page, serve(scan, frame=1))
    assert page.inner_text(".name") == scan.name
    page.get_by_label("Preset").select_option("surface")
    picture(page)
    points = recipe().look.transfer.points
    drag(page, (0.9, 0.6), (0.9, 0.01), ".transfer canvas")
    page.get_by_label("Colour of the point").fill("#00ff00")
    page.get_by_label("Frame").fill("3")
    page.get_by_label("Clip plane").select_option("XZ")
    control(page, "Crop +x").fill("10")
    unfold(page, "Lighting")
    page.get_by_label("From above").fill("30")
    page.get_by_label("Method").select_option("warp")
    page.get_by_label("Depth", exact=True).select_option("OneDepth")
    press(page, "Save recipe")
    shown = picture(page)
    saved_paths(page)

    saved = pv.load_recipe(tmp_path / "plenovol-001.toml")
    added = [point[1:] for point in saved.look.transfer.points.tolist() if point not in points.tolist()]
    assert added == [[0, 1, 0, 1]]
    assert (saved.frame, saved.warp.heuristic, saved.clip[0].normal, saved.crop[1][0]) == (
        2,
        "OneDepth",
        (0, -1, 0),
        10,
    )
    assert saved.look.lighting.direction[1] == pytest.approx(0.5)
    assert shown.any() and np.array_equal(shown, pv.render(saved).views[1, 2])

    page.get_by_label("Frame").fill("1")
    assert "Nothing is visible" in page.wait_for_selector(".notice:not(:empty)").inner_text()
    assert not page.locator(".picture").is_visible() and page.inner_text("footer") == "No picture"
    press(page, "Reset all")
    assert picture(page).any() and recipe().frame == 1


CELLS = [
    {f"{colour}Offset{axis}": (number + 2 * row) % 5 / 7 for row, colour in enumerate("RGB") for axis in "XY"}
    for number in range(2)
]


@pytest.mark.parametrize("optics", [{}, {"cells": CELLS, "CellPatternMode": 3, "flipImageX": 1, "invView": 0}])
def test_the_panel_image_is_the_librarys(page, serve, tmp_path, optics):
    calibration = calibration_file(tmp_path, **optics)
    recipe = opened(page, serve(output=OutputOptions(calibration=calibration), size=(42, 56)))
    press(page, "Panel")
    shown, expected = picture(page), native_image(pv.render(recipe()), calibration)
    assert expected.any() and differ(shown, expected) <= 1 and (shown != expected).mean() < 0.01

    press(page, "Full screen")
    page.wait_for_selector(".viewport:fullscreen")
    screen = pixels(BytesIO(page.screenshot()))[..., :3]
    assert np.array_equal(screen[:128, :96], shown) and not screen[128:].any()


def test_every_mode_draws_and_the_split_follows_the_pointer(page, serve, tmp_path):
    recipe = opened(page, serve(method="warp", baseline=6))
    field, truth = pv.render(recipe()), pv.render(recipe(), method="reference")
    pictures = []
    for mode in ("Grid", "Stereo", "Anaglyph", "Error", "Depth", "Disparity", "Epipolar", "Split"):
        press(page, mode)
        pictures.append(picture(page))
        assert "dB PSNR from the true picture" in page.inner_text("footer") and "warp" in page.inner_text(".times")
    assert all(shown.any() for shown in pictures) and len({shown.tobytes() for shown in pictures}) == len(pictures)

    export(page, "Stereo pair")
    saved_paths(page)
    assert np.array_equal(pixels(tmp_path / "plenovol-001.png"), pictures[1])

    page.mouse.click(*at(page, 0.85, 0.8, ".pad"))
    page.mouse.move(*at(page, 0.25, 0.5))
    assert np.array_equal(picture(page), np.hstack([field.views[2, 3, :, :16], truth.views[2, 3, :, 16:]]))
    score = psnr(field.views[2, 3], truth.views[2, 3])
    assert page.inner_text(".caption") == f"View (2, 3) is {score:.1f} dB PSNR from the true picture"
    assert not page.locator(".notice").is_visible()


def test_one_file_gives_parallax_and_focuses_where_clicked(page, tmp_path):
    field = replace(two_cards(), method=f"</script>{MARKUP}")
    page.goto(pv.save(field, tmp_path / "field.html").as_uri())
    assert psnr(picture(page), field.views[2, 2]) > 35
    page.mouse.move(*at(page, 0.98, 0.02))
    assert psnr(picture(page), field.views[0, 4]) > 35

    control(page, "Aperture").fill("1")
    for x, disparity in (0.25, 2), (0.75, -1):
        page.mouse.click(*at(page, x, 0.5))
        focus = -float(control(page, "Focus").input_value())
        assert focus == pytest.approx(disparity, abs=0.15)
    page.mouse.move(0, 715)
    assert psnr(picture(page), pv.refocus(field, focus)) > 35


def test_a_click_finds_the_same_focus_wherever_the_eye_has_got_to(page, tmp_path):
    address = pv.save(two_cards(), tmp_path / "field.html").as_uri()
    page.clock.install(time=0)
    for milliseconds in (0, 16, 32, 64, 128, 1000):
        page.goto(address)
        picture(page)
        page.clock.pause_at(page.evaluate("Date.now() / 1000") + PATIENCE)
        for x, disparity in (0.3, 2), (0.7, -1):
            page.mouse.move(*at(page, x, 0.4))
            page.clock.run_for(milliseconds)
            page.mouse.down()
            page.mouse.up()
            assert -float(control(page, "Focus").input_value()) == pytest.approx(disparity, abs=0.1)
        page.clock.resume()


def test_the_file_holds_none_of_the_viewer(tmp_path):
    text = pv.save(two_cards(), tmp_path / "field.html").read_text()
    assert "mountPlayer" in text and not re.search("mountViewer|WebSocket|INTERLEAVE|toast", text)


def test_a_browser_without_webgl_is_told_so(browser, tmp_path):
    with closing(browser.new_page()) as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
        page.goto(pv.save(two_cards(), tmp_path / "field.html").as_uri())
        assert "needs WebGL2" in page.get_by_role("alert").inner_text()


def test_the_file_of_a_scan_names_nothing_and_has_a_limit(page, tmp_path, capsys):
    scan = scan_file(tmp_path).rename(tmp_path / "Jane Roe.npy")
    outputs = ["-o", tmp_path / "field.html", "-o", tmp_path / "field.npy"]
    assert command("render", scan, "--grid", 3, "--size", 64, *outputs) == 0
    assert "Jane Roe" not in (tmp_path / "field.html").read_text()
    page.goto((tmp_path / "field.html").as_uri())
    assert psnr(picture(page), np.load(tmp_path / "field.npy")[1, 1]) > 35
    assert page.locator('[data-side="left"]').is_visible()
    assert command("render", scan, "--grid", 17, *outputs) == 1
    assert "too much for a page" in capsys.readouterr().err


# Stands in for a notebook: it shows copies of the widget, and carries messages as anywidget's model does.
NOTEBOOK = """async ({ script, style, state }) => {
  const module = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  document.head.append(Object.assign(document.createElement("style"), { textContent: style }));
  const decoded = (text) => new DataView(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
  const listeners = [];
  const model = {
    get: (name) => state[name],
    set: (name, value) => (state[name] = value),
    save_changes: () => setInKernel(state.kept),
    send: toKernel,
    on: (_, listener) => listeners.push(listener),
  };
  window.showCopy = () => module.default.render({ el: document.body.appendChild(document.createElement("p")), model });
  showCopy();
  (async () => {
    for (;;) {  // one poll at a time, so that the messages stay in order
      for (const [message, buffers] of JSON.parse(await fromKernel())) {
        for (const listener of listeners) listener(message, buffers.map(decoded));
      }
      await new Promise(requestAnimationFrame);
    }
  })();
}"""


@pytest.mark.parametrize("live", [False, True])
def test_the_widget_runs_the_same_page_over_the_kernels_channel(page, tmp_path, live):
    from queue import SimpleQueue

    scan, options, outbox = scan_file(tmp_path), {"grid": (3, 3), "size": (64, 64)}, SimpleQueue()
    field = pv.render(scan, **options)
    widget = pv.view(scan, **options) if live else pv.view(field)
    widget.send = lambda message, buffers: outbox.put((message, [b64encode(part).decode() for part in buffers or ()]))
    page.expose_function("toKernel", lambda message: widget._handle_custom_msg(message, []))
    page.expose_function("setInKernel", lambda text: setattr(widget, "kept", text))
    page.expose_function("fromKernel", lambda: json.dumps([outbox.get() for _ in range(outbox.qsize())]))
    state = {name: getattr(widget, name, None) for name in ("live", "kept")}
    page.evaluate(NOTEBOOK, {"script": widget._esm, "style": widget._css, "state": state})
    assert psnr(picture(page), field.views[1, 1]) > 35
    if live:
        page.get_by_label("Method").select_option("direct")
        picture(page)
        assert widget.recipe.method == "direct"
        page.evaluate("() => { showCopy() }")
        page.wait_for_function("() => document.querySelectorAll('[data-state=checked]').length === 2")
        assert page.get_by_label("Method").nth(1).input_value() == "direct"
    widget.close()
