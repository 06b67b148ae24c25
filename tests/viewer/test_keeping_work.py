"""Nothing that the user did or asked for is lost."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from display_props import calibration_file, command, pixels, scan_file
from mock_bridge import mock_bridge
from patience import PATIENCE
from PIL import Image
from viewer_page import (
    at,
    control,
    differ,
    drag,
    export,
    look_from,
    opened,
    picture,
    press,
    saved_paths,
    settings_in,
    unfold,
)

import plenovol as pv
from plenovol.evaluation.metrics import psnr
from plenovol.fields.options import OutputOptions
from plenovol.support.atomic import next_numbered
from plenovol.viewer import saving

SMALL = pv.Display(3, 2, (90, 80), 0.75)


def test_saves_during_a_draft_all_happen_and_each_keeps_its_message(new_page, serve, held_drafts, tmp_path):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    opened(page, serve())
    held_drafts.hold()
    drag(page, (0.5, 0.5), (0.6, 0.5))
    assert held_drafts.drawing.wait(PATIENCE)
    press(page, "Save recipe")
    export(page, "Anaglyph")
    export(page, "Stereo pair")
    held_drafts.release()
    page.locator(".toast", has_text="003").get_by_text("Copy path").click()
    assert page.evaluate("navigator.clipboard.readText()") == str(tmp_path / "plenovol-003.png")
    paths = saved_paths(page, 3)
    assert [path.name for path in paths] == ["plenovol-001.toml", "plenovol-002.png", "plenovol-003.png"]
    assert pixels(paths[1]).shape == (48, 64, 3) and pixels(paths[2]).shape == (48, 128, 3)


@pytest.fixture
def held_exports(monkeypatch):
    """Each export has its number, and then waits with all other parties at the barrier that is returned."""
    barrier, write = threading.Barrier(2, timeout=PATIENCE), saving.write_export

    def held(*arguments):
        barrier.wait()
        barrier.wait()
        return write(*arguments)

    monkeypatch.setattr(saving, "write_export", held)
    return barrier


def test_two_viewers_that_save_into_one_folder_at_once_use_two_names(new_page, serve, held_exports, tmp_path):
    pages = new_page(), new_page()
    for page, background in zip(pages, ("red", "blue"), strict=True):
        opened(page, serve(background=background))
    for page in pages:
        export(page, "Picture, as focused")
    paths = [saved_paths(page)[0] for page in pages]
    assert [pixels(path)[0, 0].tolist() for path in paths] == [[255, 0, 0], [0, 0, 255]]
    assert {path.name for path in tmp_path.iterdir()} == {"scan.npy", "plenovol-001.png", "plenovol-002.png"}


def test_no_number_is_given_twice(tmp_path):
    def write(text):
        with next_numbered(tmp_path, "a.b") as stem:
            stem.with_name(f"{stem.name}.txt").write_text(text)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, map(str, range(100))))
    assert sorted(int(path.read_text()) for path in tmp_path.iterdir()) == list(range(100))


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_finishes_an_export_and_a_second_abandons_it(page, serve, held_exports, tmp_path, capfd, twice):
    viewer = serve()
    opened(page, viewer)
    export(page, "Anaglyph")
    held_exports.wait()
    viewer.server.should_exit, viewer.server.force_exit = True, twice
    if twice:
        assert "anaglyph was not saved" in page.inner_text(".toast[data-kind=problem]")
    else:
        while "Finishing" not in capfd.readouterr().out:
            page.wait_for_timeout(20)
    held_exports.wait()
    assert twice or saved_paths(page)[0].exists()
    viewer.stop()
    viewer.saver.close()
    page.wait_for_selector("text=The viewer has stopped. Start it again")
    assert len(list(tmp_path.iterdir())) == 2 - twice and "Traceback" not in capfd.readouterr().err


def test_a_save_outlives_its_page(serve, held_exports, tmp_path):
    viewer = serve()
    tab = viewer.tab()
    for name in "anaglyph", "recipe":
        tab.send("save", settings=tab.settings, name=name)
    held_exports.wait()
    tab.socket.close()
    held_exports.wait()
    viewer.stop()
    assert (tmp_path / "plenovol-001.png").exists() and (tmp_path / "plenovol-002.toml").exists()


def test_every_edit_can_be_undone_and_redone(page, serve):
    opened(page, serve())
    unfold(page, "Lighting")
    edits = [
        lambda: drag(page, (0.5, 0.5), (0.7, 0.6)),
        lambda: drag(page, (0.5, 0.5), (0.3, 0.5)),
        lambda: drag(page, (0.2, 0.3), (0.25, 0.2), ".transfer canvas"),
        lambda: control(page, "Ambient").fill("0.9"),
        lambda: control(page, "Preset").select_option("glass"),
        lambda: control(page, "Aperture").fill("0.5"),
        lambda: look_from(page, "left"),
        lambda: press(page, "Reset all"),
    ]
    history = [settings_in(page)]
    for edit in edits:
        edit()
        picture(page)
        history.append(settings_in(page))
        assert history[-1] != history[-2]
    assert history[-1] == history[0]
    assert history[5].layers[0].preset == "glass" and history[5].layers[0].look.lighting.ambient == 0.9

    press(page, "Grid")  # A mode is no edit.
    for expected in history[-2::-1]:
        page.keyboard.press("Control+z")
        assert settings_in(page) == expected.but(mode="grid")
    assert page.get_by_role("button", name="Undo").is_disabled()
    page.keyboard.press("Control+Shift+z")
    press(page, "Redo")
    assert settings_in(page) == history[2].but(mode="grid")
    control(page, "Background").fill("#102030")
    picture(page)
    assert page.get_by_role("button", name="Redo").is_disabled()


def test_a_tab_keeps_its_own_settings_through_a_reload_and_a_restart(new_page, serve):
    page, other, viewer = new_page(), new_page(), serve(secret=b"mine")
    recipe = opened(page, viewer)
    control(page, "Focus").fill("3")
    control(page, "Aperture").fill("0.5")
    press(page, "Quilt")
    page.wait_for_selector("text=for the display portrait")
    press(page, "Parallax")
    shown, settings = picture(page), settings_in(page)
    opened(other, viewer)
    control(other, "Background").fill("#00ff00")
    picture(other)
    page.reload()
    assert differ(picture(page), shown) <= 3 and settings_in(page) == settings
    assert (recipe().grid, recipe().display, recipe().focus) == ((3, 4), None, 3)

    viewer.stop()
    page.wait_for_selector("footer :text('Stopped')")
    control(page, "Background").fill("#0000ff")
    again = serve(secret=b"mine", port=viewer.port)
    assert picture(page)[0, 0].tolist() == [0, 0, 255] and picture(other)[0, 0].tolist() == [0, 255, 0]
    assert page.url == again.address != viewer.address and not page.locator(".notice").is_visible()
    page.reload()
    picture(page)
    assert settings_in(page) == settings.but(background=(0, 0, 1))


@pytest.mark.parametrize(("mode", "cameras"), [("Stereo", ""), ("Quilt", ""), ("Parallax", "custom")])
def test_a_saved_recipe_reopens_as_it_was(page, serve, monkeypatch, mode, cameras):
    monkeypatch.setitem(pv.core.display.DISPLAYS, "portrait", SMALL)
    output = OutputOptions(fps=12, separation=2)
    opened(page, serve(look=None, output=output, grid=(3, 4), size=(64, 48)))
    control(page, "Preset").select_option("glass" if cameras else "automatic")
    control(page, "Focus").fill("3")
    control(page, "Aperture").fill("0.25")
    control(page, "View step").fill("1")
    control(page, "Cameras").select_option(cameras and "portrait")
    press(page, mode)
    press(page, "Save recipe")
    shown, before, saved = picture(page), settings_in(page), pv.load_recipe(saved_paths(page)[0])
    assert saved.output == output

    again = opened(page, serve(saved))
    after = settings_in(page)
    assert after.but(camera=None, view_angle=0, layers=()) == before.but(camera=None, view_angle=0, layers=())
    assert [*after.camera.position, after.view_angle] == pytest.approx([*before.camera.position, 1])
    assert after.layers == before.layers and again().output == output and psnr(picture(page), shown) > 40


def test_a_grid_recipe_opens_with_a_calibration(tmp_path, monkeypatch):
    studios = []
    monkeypatch.setattr("plenovol.viewer.launch.launch", lambda opened, *_, **__: studios.append(opened.first))
    pv.save_recipe(pv.Recipe(scan_file(tmp_path), grid=2, size=16), tmp_path / "grid.toml")
    for source in "grid.toml", "scan.npy":
        assert command("view", tmp_path / source, "--calibration", calibration_file(tmp_path)) == 0
    assert [studio.initial.display for studio in studios] == [None, "calibrated"]
    assert studios[0].recipe_for(studios[0].initial.but(mode="panel")).output.calibration == tmp_path / "visual.json"


def test_exports_have_the_focus_and_the_aperture_on_screen(page, serve):
    recipe = opened(page, serve(baseline=3, method="direct"))
    pinhole = picture(page)
    control(page, "Focus").fill("-9")
    control(page, "Aperture").fill("0.8")
    shown = picture(page)
    for label in "Picture, as focused", "Looping picture", "Depth map as numbers", "Web page":
        export(page, label)
    still, loop, depth, web = saved_paths(page, 4)
    assert psnr(pixels(still), shown) > 38 > 5 + psnr(pixels(still), pinhole)
    import tifffile

    field = pv.render(recipe(), depth=True)
    assert np.array_equal(tifffile.imread(depth), field.depth)
    first = np.asarray(Image.open(loop).convert("RGB"))
    assert psnr(first, field.views[0, 1]) < 30

    page.goto(web.as_uri())
    assert psnr(picture(page), shown) > 35
    page.mouse.move(*at(page, 1 / 3, 0.01))
    assert psnr(picture(page), first) > 32


def test_a_looking_glass_follows_until_told_to_stop(page, serve):
    def cast_with(colour):
        """Waits for Bridge to be given a quilt with this background."""
        while True:
            entry = bridge.calls.get("insert_playlist_entry")
            if entry and bridge.order[-1] == "play_playlist" and pixels(entry["uri"])[-1, 0].tolist() == colour:
                return entry["uri"]
            page.wait_for_timeout(20)

    with mock_bridge() as bridge:
        viewer = serve(bridge_port=bridge.server_port)
        opened(page, viewer)
        press(page, "Cast")
        cast_with([0, 0, 0])
        assert "follows your changes" in page.inner_text(".toast[data-kind=done]")
        for colour in [255, 0, 0], [0, 0, 255], [0, 255, 0]:
            control(page, "Background").fill(f"#{bytes(colour).hex()}")
            quilt = cast_with(colour)
        assert len(list(Path(quilt).parent.iterdir())) == 2 and page.locator(".toast").count() == 1

        press(page, "Cast")
        calls = len(bridge.order)
        control(page, "Background").fill("#ffffff")
        press(page, "Save recipe")
        picture(page)
        saved_paths(page)
        assert len(bridge.order) == calls

        bridge.replies["play_playlist"] = 500
        press(page, "Cast")
        assert "could not show the quilt" in page.inner_text(".toast[data-kind=problem]")
        page.wait_for_selector("button[aria-pressed=false]:text('Cast')")
