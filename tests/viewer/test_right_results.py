"""The picture is what the controls say, and the controls say what is in use."""

import numpy as np
import pytest
from display_props import ball, moving_ball, scan_file
from patience import PATIENCE
from viewer_page import at, control, drag, enter, look_from, opened, picture, press, settings_in

import plenovol as pv

EDITOR = ".transfer canvas"


def points_in(page):
    return np.array(settings_in(page).layers[0].look.points)


def test_a_typed_number_goes_to_its_own_point_or_is_refused_aloud(page, serve):
    opened(page, serve())
    control(page, "Opacity").fill("0.25")
    page.mouse.click(*at(page, 0.69, 0.17, EDITOR))  # the other point
    assert points_in(page)[:, 4].tolist() == [0.25, 0.6] and control(page, "Opacity").input_value() == "0.6"

    for label, text, cause in (
        ("Opacity", "50", "from 0 up to 1, not “50”: it stays 0.6"),
        ("Opacity", "-3", "not “-3”"),
        ("Opacity", "half", "not “half”"),
        ("Value", "0.1", "Value must be a number from 0.3, not “0.1”: it stays 0.7"),
        ("Value", "1,000", "not “1,000”"),
    ):
        enter(page, label, text)
        assert cause in page.locator(".toast").last.inner_text()
        assert control(page, label).input_value() == {"Opacity": "0.6", "Value": "0.7"}[label]
    assert page.locator(".toast").count() == 5
    enter(page, "Opacity", "0,5")
    assert control(page, "Opacity").input_value() == "0.5" and points_in(page)[1, [0, 4]].tolist() == [0.7, 0.5]


def test_quick_choices_end_with_the_last_in_both_control_and_picture(page, serve, held_drafts):
    viewer = serve()
    recipe = opened(page, viewer)
    held_drafts.hold()
    control(page, "Background").fill("#000001")
    assert held_drafts.drawing.wait(PATIENCE)
    for preset, side in ("glass", "left"), ("surface", "superior"):
        control(page, "Preset").select_option(preset)
        look_from(page, side)
    assert control(page, "Preset").input_value() == "surface"
    held_drafts.release()
    shown, chosen = picture(page), recipe()
    expected = pv.choose_look(viewer.studio.scene.volume, preset="surface")
    assert control(page, "Preset").input_value() == "surface"
    assert np.array_equal(chosen.look.transfer.points, expected.transfer.points)
    assert chosen.camera.axes[2] == pytest.approx((0, 0, -1)) and np.array_equal(shown, pv.render(chosen).views[1, 2])


@pytest.mark.parametrize("preset", [None, "glass"])
def test_maximum_intensity_is_the_commands_and_can_be_taken_back(page, serve, preset):
    viewer = serve(look=None, preset=preset)
    camera, before = opened(page, viewer)().camera, picture(page)
    control(page, "Maximum intensity").check()
    expected = pv.render(viewer.studio.recipe.volume, preset=preset, projection="maximum", camera=camera, grid=(3, 4))
    assert np.array_equal(picture(page), expected.views[1, 2]) and len(np.unique(expected.views)) > 20
    control(page, "Maximum intensity").uncheck()
    assert np.array_equal(picture(page), before)


def test_a_click_during_a_draft_focuses_on_the_surface_behind_haze(page, serve, held_drafts):
    """The haze absorbs 80% of the light before the wall."""
    data = np.full((24, 80, 24), 0.5, np.float32)
    data[:12, 4:10] = data[12:, 30:36] = 1
    look = pv.Look(
        pv.TransferFunction([[0.4, 1, 0, 0, 0], [0.5, 1, 0, 0, 0.023], [0.7, 1, 0, 0, 0.023], [0.8, 1, 1, 1, 1]])
    )
    recipe = opened(page, serve(pv.Volume(data), look=look, camera=pv.Camera((12, 240, 12), (12, 40, 12), fov=6)))
    held_drafts.hold()
    control(page, "Background").fill("#000001")
    assert held_drafts.drawing.wait(PATIENCE)
    page.mouse.click(*at(page, 0.65, 0.5))
    held_drafts.release()
    assert 40 - recipe().focus == pytest.approx(9.5, abs=1)
    page.mouse.click(*at(page, 0.35, 0.5))
    assert 40 - recipe().focus == pytest.approx(35.5, abs=1)


@pytest.mark.parametrize("opening_frame", [None, 1])
def test_the_marker_frames_every_frame_and_the_counter_counts_from_one(page, serve, tmp_path, opening_frame):
    scan = scan_file(tmp_path, moving_ball()[..., 1:3])
    opened(page, serve(scan, frame=opening_frame))
    look_from(page, "left")
    for frame in 1, 2:
        control(page, "Frame").fill(str(frame))
        seen = picture(page).max(axis=2) > 32
        assert seen.any() and not seen[[0, -1]].any() and f"{frame} of 2" in page.inner_text("aside")


def test_a_curve_under_a_colour_map_is_reshaped_by_its_corners(page, serve, tmp_path):
    ramp = np.linspace(0.3, 0.7, 257)
    colours = np.random.default_rng(0).random((257, 3))
    opened(page, serve(look=pv.Look(pv.TransferFunction(np.column_stack([ramp, colours, ramp - 0.3])))))
    press(page, "Next point")
    enter(page, "Opacity", "0.8")
    points = points_in(page)
    assert points[:, 4] == pytest.approx(2 * (ramp - 0.3)) and points[:, 1:4] == pytest.approx(colours)
    drag(page, (0.5, 0.1), (0.5, 0.01), EDITOR)
    points = points_in(page)
    peak = points[points[:, 4].argmax()]
    assert peak[4] == 1 and points[:, 4] == pytest.approx(np.interp(points[:, 0], [0.3, peak[0], 0.7], [0, 1, 0.8]))

    control(page, "Colours").select_option("viridis")
    picture(page)
    assert points_in(page)[-1, 1:] == pytest.approx([0.993, 0.906, 0.144, 0.8], abs=0.01)


def test_window_and_level_are_the_commands(page, serve):
    viewer = serve(look=None, preset="surface")
    opened(page, viewer)
    enter(page, "Window", "0.25")
    enter(page, "Level", "0.4")
    expected = pv.choose_look(viewer.studio.scene.volume, preset="surface", window=0.25, level=0.4)
    assert points_in(page) == pytest.approx(expected.transfer.points)


def test_crop_handles_part_again_and_show_their_numbers(page, serve):
    opened(page, serve())
    low, high = (control(page, f"Crop {side}, in mm") for side in ("−x", "+x"))  # noqa: RUF001
    assert (low.input_value(), high.input_value()) == ("0", "31")
    drag(page, (0.03, 0.5), (1.2, 0.5), ".pair")
    assert settings_in(page).crop[0][0] > 30
    drag(page, (0.96, 0.5), (0.5, 0.5), ".pair")
    (start, *_), (end, *_) = settings_in(page).crop
    assert (start, end) == pytest.approx((15.5, 31), abs=0.3) and float(low.input_value()) == pytest.approx(start, 1e-3)
    enter(page, "Crop +x, in mm", "17")  # between the two balls
    page.wait_for_selector("text=Nothing is visible")
    assert page.inner_text("footer") == "No picture" and not page.locator(".picture").is_visible()


def test_reset_all_resets_the_aperture_and_the_editors_zoom(page, serve):
    opened(page, serve())
    editor = lambda: (settings_in(page), page.evaluate(f"document.querySelector('{EDITOR}').toDataURL()"))  # noqa: E731
    before = editor()
    page.dispatch_event(EDITOR, "wheel", {"deltaY": -100, "clientX": at(page, 0.5, 0.5, EDITOR)[0]})
    assert editor()[1] != before[1]
    control(page, "Aperture").fill("1")
    press(page, "Reset all")
    assert editor() == before and control(page, "Aperture").input_value() == "0"


def test_what_would_be_refused_is_not_offered(page, serve):
    opened(page, serve(pv.Volume(ball((12, 12, 12), (6, 6, 6), 4)), grid=(3, 1), size=(700, 700), quality="draft"))
    disabled = (
        "() => Object.fromEntries([...document.querySelectorAll(':disabled')].map((n) => [n.textContent, n.title]))"
    )
    page.wait_for_selector("button:disabled:text-is('Stereo')")
    reasons = page.evaluate(disabled)
    assert "side by side" in reasons["Stereo"] and "side by side" in reasons["Anaglyph.png"]
    assert "too much for a page" in reasons["12 × 12"] and "--calibration" in reasons["Panel"]  # noqa: RUF001
    assert "nothing" in reasons["ct-bone"] and "glass" not in reasons
    assert "two keyframes" in reasons["Video of the keyframes.mp4"]
    assert not reasons.keys() & {"Quilt", "8 × 8", "Looking Glass quilt.png", "Display: go"}  # noqa: RUF001
    control(page, "Pixels").select_option("256 × 256")  # noqa: RUF001
    control(page, "Views").select_option("3 × 3")  # noqa: RUF001
    page.wait_for_selector("button:enabled:text-is('Stereo')")
    assert "12 × 12" not in page.evaluate(disabled)  # noqa: RUF001
