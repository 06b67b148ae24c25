"""Labels, overlays, channels, cuts, keyframes and series, in the page and in the recipe that it saves."""

from dataclasses import replace

import numpy as np
import pytest
from dicom_files import write_series
from display_props import ball, lopsided, video_frames
from viewer_page import at, control, enter, export, look_from, opened, picture, press, saved_paths, settings_in, unfold

import plenovol as pv
from plenovol.core.labels import Segmentation

ONE_VIEW = {"grid": (1, 1), "method": "direct"}
MARKUP = "<b>tumour</b>"


def two_labels():
    numbers = (lopsided() > 0.5) * np.where(np.arange(32) < 16, 7, 70_000)[:, None, None]
    return Segmentation(pv.Volume(numbers), {7: MARKUP}, {7: "red", 70_000: "blue"})


def reopens_alike(page, serve):
    """The saved recipe gives the picture on show, by the library and in another viewer."""
    shown = picture(page)
    press(page, "Save recipe")
    saved = pv.load_recipe(saved_paths(page)[0])
    assert np.array_equal(pv.render(saved).views[0, 0], shown)
    opened(page, serve(saved))
    assert np.array_equal(picture(page), shown)
    return saved


@pytest.mark.parametrize("alone", [False, True])
def test_labels_are_listed_named_by_a_click_and_hidden(page, serve, alone):
    source = {"volume": two_labels()} if alone else {"volume": pv.Volume(lopsided()), "labels": two_labels()}
    recipe = opened(page, serve(**source, look=None, **ONE_VIEW))
    assert page.locator(".labels li").all_inner_texts() == [MARKUP, "Label 70000"]
    x, y = pv.Rig(recipe().camera).project((8, 8, 9), 0, 0)
    pixel, before = (round(y), round(x)), picture(page)
    page.mouse.click(*at(page, (x + 0.5) / 64, (y + 0.5) / 48))
    assert page.inner_text(".card b") == MARKUP and before[pixel].argmax() == 0
    press(page, "Hide")
    assert picture(page)[pixel][0] < before[pixel][0] - 40 and not control(page, f"Show {MARKUP}").is_checked()

    control(page, f"Show {MARKUP}").check()
    control(page, f"Colour of {MARKUP}").fill("#00ff00")
    assert picture(page)[pixel].argmax() == 1
    control(page, "Find a label").fill("70000")
    assert page.locator(".labels li").count() == 1
    control(page, "Opacity of Label 70000").fill("0.3")
    saved = reopens_alike(page, serve)
    assert (saved.colors, saved.label_opacity) == ({"7": (0, 1, 0)}, {"70000": 0.3})


def test_channels_and_overlays_are_shown_coloured_and_faded_one_by_one(page, serve, tmp_path):
    shape = (32, 28, 24)
    first, second, third = (ball(shape, (x, 14, 12), 3) for x in (5, 16, 27))
    np.save(tmp_path / "stains.npy", np.stack([first.T, second.T]))
    placed = pv.load_volume(tmp_path / "stains.npy", axes="czyx", spacing=1, channel=0)
    options = {
        "axes": "czyx",
        "spacing": 1,
        "overlay": [{"volume": replace(placed, data=third), "name": "Tracer"}],
        "view": "anterior",
    }
    recipe = opened(page, serve(tmp_path / "stains.npy", look=None, **options, **ONE_VIEW))
    assert page.locator(".list button").all_inner_texts() == ["Channel 1", "Channel 2", "Tracer"]
    places = [
        np.rint(pv.Rig(recipe().camera).project(placed.to_world((x, 14, 12)), 0, 0)).astype(int) for x in (5, 16, 27)
    ]
    colours = lambda: np.array([picture(page)[y, x] for x, y in places], int)  # noqa: E731
    before = colours()
    assert before.any(axis=1).all()

    control(page, "Show Channel 1").uncheck()
    control(page, "Colour of Channel 2").fill("#0000ff")
    control(page, "Opacity of Tracer").fill("0.05")
    hidden, blue, faded = colours()
    assert not hidden.any() and blue[2] > 2 * blue[0] and 0 < faded.sum() < before[2].sum()
    press(page, "Tracer")
    control(page, "Preset").select_option("glass")
    control(page, "Maximum intensity").set_checked(not control(page, "Maximum intensity").is_checked())
    picture(page)
    assert len({layer.look.projection for layer in settings_in(page).layers}) == 1
    reopens_alike(page, serve)
    assert [(layer.shown, layer.preset) for layer in settings_in(page).layers[::2]] == [(0, "automatic"), (1, "glass")]


def test_cutaway_grey_faces_occlusion_table_and_annotations_reach_the_recipe(page, serve):
    opened(
        page,
        serve(
            pv.Volume(ball((24, 24, 24), (12, 12, 12), 10), modality="CT"),
            azimuth=30,
            elevation=20,
            size=160,
            **ONE_VIEW,
        ),
    )
    unfold(page, "Lighting")
    unfold(page, "Annotations")
    pictures = [picture(page)]
    for edit in (
        lambda: control(page, "Cut away a corner").check(),
        lambda: control(page, "Grey values on cuts").check(),
        lambda: enter(page, "Cut level", "1.2"),
        lambda: enter(page, "Caption", MARKUP),
        lambda: control(page, "Scale bar").check(),
    ):
        edit()
        pictures.append(picture(page))
    assert len({shown.tobytes() for shown in pictures}) == len(pictures)
    control(page, "Occlusion").fill("0.75")
    control(page, "Keep the table").check()
    saved = reopens_alike(page, serve)
    assert (saved.look.lighting.occlusion, saved.keep_table, saved.caption) == (0.75, True, MARKUP)
    assert np.greater(saved.cutaway[1], 23).tolist() == np.greater(saved.camera.position, 12).tolist()
    assert control(page, "Cut level").input_value() == "1.2"


def test_keyframes_are_previewed_exported_and_saved(page, serve):
    opened(page, serve(output={"fps": 2}, method="direct", grid=(3, 4), size=(64, 48)))
    unfold(page, "Keyframes")
    first = picture(page)
    press(page, "Add a keyframe")
    look_from(page, "left")
    enter(page, "Crop +z, in mm", "12")
    last = picture(page)
    press(page, "Add a keyframe")
    enter(page, "Time of keyframe 2", "1")
    press(page, "Save recipe")
    export(page, "Video of the keyframes")
    recipe, video = saved_paths(page, 2)
    fields = list(pv.render_frames(pv.load_recipe(recipe)))
    assert video_frames(video).shape == (3, 48, 64, 3) and len(fields) == 3

    for time, field in zip(("0", "0.5", "1"), fields, strict=True):
        control(page, "Preview").fill("0.1")
        control(page, "Preview").fill(time)
        assert np.array_equal(picture(page), field.views[0, 0])
    assert np.abs(fields[0].views[0, 0] - first.astype(int)).max() <= 1 and np.array_equal(picture(page), last)
    press(page, "Keyframe 1")
    press(page, "Play")
    page.wait_for_selector("output:text('1.0 s')")
    assert np.array_equal(picture(page), last)

    before = settings_in(page)
    opened(page, serve(pv.load_recipe(recipe)))
    assert settings_in(page).keyframes == before.keyframes and settings_in(page).grid == (3, 4)


def test_each_series_is_opened_with_its_own_settings(page, serve, tmp_path):
    folder = tmp_path / "study"
    for number, side in (1, 24), (2, 12):
        data = (1000 * ball((side,) * 3, (side / 2,) * 3, side / 3)).astype(np.int16)
        write_series(folder, data, prefix=f"S{number}", SeriesNumber=number, SeriesInstanceUID=f"1.2.{number}")
    recipe = opened(page, serve(folder, look=None, **ONE_VIEW))
    first = picture(page)
    control(page, "Background").fill("#ff0000")
    control(page, "Series").select_option(index=1)
    page.wait_for_selector(".title[title^='12 ']")
    assert picture(page)[0, 0].tolist() == [0, 0, 0] and not np.array_equal(picture(page), first)
    page.reload()
    assert pv.load_volume(folder, series=recipe().series).data.shape == (12, 12, 12)
    control(page, "Series").select_option(index=0)
    page.wait_for_selector(".title[title^='24 ']")
    assert picture(page)[0, 0].tolist() == [255, 0, 0]
