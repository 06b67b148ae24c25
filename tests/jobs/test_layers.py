"""Labels, overlays, channels, masks and cuts, from options to scenes and back into recipes."""

import gc
import shutil
import tomllib
import weakref
from dataclasses import replace
from pathlib import Path

import dicom_files
import nibabel
import numpy as np
import pytest
from display_props import LOOK, ball, centroid, command
from layered_files import AFFINE, LEFT, RIGHT, SHAPE, body, hot_spot, labels, write_files

import plenovol as pv
from plenovol.jobs import assembly, reading, styling
from plenovol.jobs.assembly import Assembler
from plenovol.jobs.job import Job
from plenovol.jobs.memo import same
from plenovol.looks.adjust import window_of

QUICK = {"size": 48, "grid": 1, "method": "direct"}
EVERYTHING = {"labels": "labels.nii", "overlay": "pet.nii", "mask": "mask.nii", "cutaway": "anterior-left"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path / "job")
    write_files(Path())
    return tmp_path


def scene_of(volume, **options):
    recipe = volume.changed(**options) if isinstance(volume, pv.Recipe) else pv.Recipe(volume, **options)
    return Assembler().assemble(recipe).scene


def looks_of(scene):
    """All but the voxels."""
    overlays = [(overlay.transfer, overlay.opacity, overlay.lit) for overlay in scene.overlays]
    return scene.transfer, scene.lighting, scene.projection, scene.opacity, scene.cutaway, scene.cut_face, overlays


def saved(volume, **options):
    pv.save_recipe(Job(pv.Recipe(volume, **QUICK, **options)).pinned(), "job.toml")
    return pv.load_recipe("job.toml")


def where(picture, channel):
    """The middle of the pixels in which one of red, green and blue stands out."""
    excess = picture[..., channel].astype(int) - np.delete(picture, channel, axis=2).max(axis=2)
    assert excess.max() > 50
    return centroid(excess > 50)


def test_labels_show_through_the_scan_in_their_colours_where_they_belong():
    field = pv.render("scan.nii", labels="labels.nii", colors={3: "red", "7": "#0000ff"}, **QUICK)
    for voxel, channel in ((RIGHT, 0), (LEFT, 2)):
        expected = field.rig.project((AFFINE @ [*voxel, 1])[:3], 0, 0)
        assert where(field.views[0, 0], channel) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("option", ["labels", "overlay", "mask"])
def test_a_note_says_which_volume_it_is_about(option, caplog):
    image = nibabel.Nifti1Image(labels().astype(np.uint8), AFFINE)
    image.set_qform(AFFINE @ np.diag([-1, 1, 1, 1]), 1)
    nibabel.save(image, "unsure.nii")
    scene_of("scan.nii", **{option: "unsure.nii"})
    (note,) = (message for message in caplog.messages if "disagree" in message)
    assert note.startswith(f"the {option}: its two transforms")


def test_a_mask_beside_a_signed_map_is_neither_warm_nor_cool():
    def colour_of_mask(other):
        return scene_of("scan.nii", overlay=["mask.nii", other]).overlays[0].transfer.points[-1, 1:4]

    (red, green, blue), alone = colour_of_mask(hot_spot(17) - hot_spot(7)), colour_of_mask("mask.nii")
    assert red > green < blue and alone[2] < 0.2


def test_show_hide_and_fade():
    def opacities(**options):
        return scene_of("scan.nii", labels=labels(), **options).labels.opacities.tolist()

    assert opacities(show=7) == opacities(hide=["3"]) == [0, 1]
    assert opacities(label_opacity=0.5, hide=7) == [0.5, 0]
    named = pv.Segmentation(pv.Volume(labels()), {3: "rib 1", 7: "rib 2"})
    assert scene_of(named, hide="rib 1", label_opacity={"rib*": 0.5}).labels.opacities.tolist() == [0, 0.5]
    recoloured = scene_of("labels.nii", colors={7: "red", "*": "blue"}).labels
    assert recoloured.colors.tolist() == [[0, 0, 1], [1, 0, 0]]
    assert opacities(label_opacity={7: 0.25, "*": 0.5}) == [0.5, 0.25]


def test_a_label_that_wraps_others_is_translucent_for_as_long_as_it_does():
    np.save("nested.npy", np.where(labels(), labels(), body() > 0.5))
    recipe = saved("nested.npy")
    wrapper, *inner = scene_of(recipe).labels.opacities
    assert 0 < wrapper < 0.5 and inner == [1, 1]
    assert scene_of(recipe, show=1).labels.opacities.tolist() == [1, 0, 0]
    assert scene_of("nested.npy", label_opacity={1: 0.9, 7: 0.5}, hide=7).labels.opacities.tolist() == [0.9, 1, 0]


@pytest.mark.parametrize("source", ["labels.nii", labels(), pv.Segmentation(pv.Volume(labels()))], ids=type)
def test_a_label_volume_is_drawn_as_labels(source):
    field = pv.render(source, colors={7: "lime"}, hide=3, **QUICK)
    assert field.views[..., 1].max() > 200 and field.views[..., 0].max() < 100
    assert "look: labels" in field.summary()


def test_a_look_or_as_labels_settles_what_a_volume_is():
    assert scene_of("labels.nii", look=LOOK).labels is scene_of("labels.nii", as_labels=False).labels is None
    noise = np.random.default_rng(0).integers(0, 9, SHAPE)
    assert scene_of(noise).labels is None and len(scene_of(noise, as_labels=True).labels) == 8
    assert scene_of(saved("labels.nii")).labels is not None
    assert scene_of(saved("labels.nii"), preset="surface").labels is None


def test_overlays_take_their_own_options():
    stack = np.stack([hot_spot(6), hot_spot(18)], axis=-1)[..., None, :]
    own = pv.Overlay(pv.load_volume("pet.nii"), LOOK.transfer, 0.25, lit=False, name="mine")
    table = {"volume": stack, "channel": 1, "colormap": "green", "window": 0.5, "level": 0.5, "opacity": 0.5}
    first, second, third = scene_of("scan.nii", overlay=["pet.nii", table, own]).overlays
    assert np.array_equal(first.volume.data, hot_spot()) and np.array_equal(second.volume.data, hot_spot(18))
    assert np.allclose(second.volume.world_from_voxel, AFFINE) and second.opacity == 0.5
    red, green, blue, opacity = second.transfer([0.24, 0.75]).T
    assert opacity[0] == 0 < opacity[1] and green[1] > 0.4 > red[1] + blue[1]
    assert (third.transfer, third.opacity, third.lit, third.name) == (LOOK.transfer, 0.25, False, "mine")


def test_every_channel_is_shown_unless_one_is_picked():
    picture = pv.render("stack.tif", channel_looks=["red", {"colormap": "blue"}], **QUICK).views[0, 0]
    assert abs(where(picture, 0)[0] - where(picture, 2)[0]) > 10
    assert len(scene_of("stack.tif").overlays) == 1 and not scene_of("stack.tif", channel=1).overlays
    faded = scene_of(
        "stack.tif", opacity=0.5, channel_looks=[{"opacity": 0.2, "name": "DNA"}, {"opacity": 0.4, "name": "actin"}]
    )
    assert (faded.opacity, faded.overlays[0].opacity, faded.overlays[0].name) == (0.1, 0.2, "actin")
    assert faded.volume.hints.name == "DNA"


def test_the_scan_gives_way_unless_its_opacity_is_given():
    assert scene_of("scan.nii", look=LOOK).opacity == 1 > scene_of("scan.nii", look=LOOK, labels="labels.nii").opacity
    assert scene_of("scan.nii", labels="labels.nii", opacity=0.9).opacity == 0.9


@pytest.mark.parametrize(("name", "signs"), [("anterior-superior-left", (-1, 1, 1)), ("Right, back", (1, -1, 0))])
def test_a_named_corner_starts_in_the_middle_of_what_is_seen(name, signs):
    low, high = scene_of(ball(SHAPE, (9, 17, 11), 6), look=LOOK, cutaway=name).cutaway
    for axis, (sign, middle) in enumerate(zip(signs, (9, 17, 11), strict=True)):
        assert low[axis] == pytest.approx(middle, abs=0.6) if sign > 0 else low[axis] < 0
        assert high[axis] == pytest.approx(middle, abs=0.6) if sign < 0 else high[axis] > SHAPE[axis] - 1


def test_cut_faces_occlusion_and_sparing_reach_the_scene():
    scene = scene_of("scan.nii", **EVERYTHING, cut_window=0.4, cut_level=1, spare_labels=True, occlusion=0.25)
    assert scene.cut_face([0.8, 1, 1.2])[:, :3] == pytest.approx(np.repeat([[0], [0.5], [1]], 3, axis=1), abs=1e-6)
    assert scene.spare_labels and scene.lighting.occlusion == 0.25 and scene.mask.data[..., 8:].all()
    assert scene_of("scan.nii", cutaway="left").cut_face and not scene_of("stack.tif", cutaway="left").cut_face
    assert scene_of(saved("scan.nii", cutaway="left"), cutaway="none").cutaway is None
    assert scene_of(saved("scan.nii", cutaway="left", grey_cuts=False), cutaway="right").cut_face is None
    assert scene_of(saved("scan.nii", cut_window=0.4), grey_cuts=False).cut_face is None


def ct_on_a_table():
    _, y, x = np.mgrid[0:200:5, -200:200:2.5, -200:200:2.5]
    table = (np.abs(y - 150 + x**2 / 800) < 2.4) & (np.abs(x) < 190)
    scan = np.where((x / 150) ** 2 + (y / 100) ** 2 < 1, 40, np.where(table, 200, -1000)).astype(np.int16)
    nibabel.Nifti1Image(scan.T, np.diag([-2.5, -2.5, 5, 1])).to_filename("ct.nii")
    return table.T


def test_the_table_is_left_out_with_one_note_and_the_scan_as_read_is_freed(monkeypatch, caplog):
    table, as_read, find = ct_on_a_table(), [], reading.find_table
    monkeypatch.setattr(reading, "find_table", lambda scan: as_read.append(weakref.ref(scan)) or find(scan))
    job = Job(pv.Recipe("ct.nii", preset="surface", rock=2, **QUICK))
    assert len(list(job.frames())) == 2 and caplog.text.count("--keep-table") == 1
    gc.collect()
    assert job.scene.volume.data[table].max() < -900 and [scan() for scan in as_read] == [None]
    assert scene_of("ct.nii", preset="surface", keep_table=True).volume.data[table].min() == 200


def test_a_version_1_recipe_keeps_its_table_its_one_channel_and_its_lighting():
    table = ct_on_a_table()
    dicom_files.write_series(Path("dicom"), (900 * body().T).astype(np.int16))
    np.save("colour.npy", np.stack([body(), hot_spot(), hot_spot(6)], axis=-1)[..., None, :])

    def scene(volume, version=1):
        Path("job.toml").write_text(f'version = {version}\nvolume = "{volume}"\n')
        pv.save_recipe(pv.load_recipe("job.toml"), "again.toml")
        assert tomllib.loads(Path("again.toml").read_text())["version"] == 2
        return scene_of(pv.load_recipe("again.toml"))

    old, new = scene("ct.nii"), scene("ct.nii", 2)
    assert old.volume.data[table].min() == 200 > new.volume.data[table].max()
    assert old.lighting.occlusion == 0 < new.lighting.occlusion
    assert not scene("stack.tif").overlays and scene("stack.tif", 2).overlays
    assert np.array_equal(scene("colour.npy").volume.data, body()) and scene("dicom").volume.data.any()


@pytest.mark.parametrize(("line", "shown"), [("", {"a", "b"}), ("frame = 1", {"Läsion"}), ("time_series = true", None)])
@pytest.mark.parametrize("look", ["preset = 'surface'", "look.points = [[0, 1, 1, 1, 0], [1, 1, 1, 1, 1]]"], ids=len)
def test_a_version_1_recipe_that_took_layers_for_frames_draws_their_segments(line, shown, look, caplog):
    layers = [pv.Volume(labels()), pv.Volume((body() > 0.5).astype(np.uint8))]
    pv.save(pv.Segmentation(layers, {3: "a", 7: "b", 1: "Läsion"}), "two.seg.nrrd")
    Path("job.toml").write_text(f'version = 1\nvolume = "two.seg.nrrd"\n{line}\n{look}')
    drawn = {label.name for label in scene_of(pv.load_recipe("job.toml")).labels if label.opacity}
    assert drawn == (shown or {"a", "b", "Läsion"}) and "no longer frames" in caplog.text


def test_a_version_1_recipe_of_a_fractional_dicom_segmentation_still_draws(data):
    shutil.copyfile(data / "overlays/seg_ct_true_fractional.dcm", "seg.dcm")
    Path("job.toml").write_text('version = 1\nvolume = "seg.dcm"\nlook.points = [[60, 1, 1, 1, 0], [128, 1, 1, 1, 1]]')
    assert pv.render(pv.load_recipe("job.toml"), **QUICK).views.any()


def test_a_change_reads_nothing_again_and_remakes_only_its_own_part(folder):
    ct_on_a_table()
    recipe = pv.Recipe("scan.nii", **EVERYTHING, grey_cuts=True, **QUICK).with_absolute_paths()
    job, ct = Job(recipe, will_change=True), Job(pv.Recipe("ct.nii", **QUICK), will_change=True)
    for file in Path().glob("*.nii"):
        file.unlink()
    pinned, first = job.pinned(), job.scene
    assert job.changed(pinned).scene is first and job.changed(replace(pinned, focus=3)).scene is first
    pv.save_recipe(pinned, "job.toml")
    assert job.changed(pv.load_recipe("job.toml").with_absolute_paths()).scene is first  # equal looks, new objects
    faded = [replace(pinned.overlay[0], opacity=0.1)]
    for change in ({"hide": 3}, {"overlay": faded}, {"opacity": 0.7}, {"cutaway": "right"}, {"occlusion": 0.1}):
        scene = job.changed(replace(pinned, **change)).scene
        assert scene is not first and scene.labels.layers is first.labels.layers and scene.mask is first.mask
        assert (scene.volume, scene.transfer, scene.cut_face) == (first.volume, first.transfer, first.cut_face)
        assert scene.overlays[0].transfer is first.overlays[0].transfer
    assert job.changed(pinned.changed(labels=None, overlay=None, mask=None)).scene.labels is None
    assert job.changed(pinned).scene.overlays[0].volume is first.overlays[0].volume
    assert ct.changed(replace(ct.recipe, keep_table=True)).scene.volume is not ct.scene.volume
    assert ct.changed(ct.recipe).scene.volume is ct.scene.volume


@pytest.mark.parametrize(
    ("volume", "options"),
    [
        ("scan.nii", {**EVERYTHING, "grey_cuts": True, "colors": {3: "red"}, "label_opacity": {7: 0.5}}),
        ("stack.tif", {"channel_looks": ["red", {"level": 90, "opacity": 0.5}]}),
        ("labels.nii", {"hide": 7}),
    ],
    ids=range(3),
)
def test_a_saved_job_outlasts_our_defaults_and_a_move(folder, monkeypatch, volume, options):
    expected = pv.render(volume, **options, **QUICK).views
    saved(volume, **options)
    monkeypatch.chdir(folder)
    shutil.move("job", "moved")
    for chooser in ("scan_look", "choose_overlay", "channel_looks", "scan_opacity", "grey_face", "corner_box"):
        monkeypatch.setattr(assembly, chooser, None)
    monkeypatch.setattr(reading, "holds_labels", None)
    monkeypatch.setattr(styling, "see_through_wrappers", None)
    assert command("render", "moved/job.toml", "-o", "out.npy", "--save-recipe", "moved/again.toml") == 0
    assert np.array_equal(np.load("out.npy"), expected)
    assert Path("moved/again.toml").read_text() == Path("moved/job.toml").read_text()


@pytest.mark.parametrize(
    ("volume", "options", "change"),
    [
        ("scan.nii", {}, {"labels": "labels.nii"}),
        ("scan.nii", {"labels": "labels.nii", "look": LOOK}, {"hide": [3, 7]}),
        ("scan.nii", {"labels": "labels.nii"}, {"cutaway": ((-40, 0, -40), (40, 40, 40))}),
        ("scan.nii", {"overlay": {"volume": "pet.nii", "colormap": "green"}}, {"projection": "maximum"}),
        ("scan.nii", {"cut_window": 0.5}, {"cut_level": 0.7}),
        ("stack.tif", {"channel_looks": ["red", "blue"]}, {"projection": "maximum"}),
        ("stack.tif", {}, {"channel": 1}),
        ("scan.nii", {}, {"cutaway": "left"}),
        ("stack.tif", {"channel_looks": ["red", "blue"]}, {"channel_looks": [{"level": 60}, "yellow"]}),
    ],
    ids=range(9),
)
def test_an_option_changes_a_saved_job_as_it_would_have_changed_the_call(volume, options, change):
    changed = looks_of(scene_of(saved(volume, **options), **change))
    assert same(changed, looks_of(scene_of(volume, **options | change)))
    assert not same(changed, looks_of(scene_of(volume, **options)))


def test_an_edit_to_a_saved_overlay_is_followed():
    recipe = saved("scan.nii", overlay={"volume": "pet.nii", "colormap": "green"})
    (overlay,) = scene_of(recipe, overlay=replace(recipe.overlay[0], window=0.2, level=0.6)).overlays
    assert window_of(pv.Look(overlay.transfer))[0] == pytest.approx(0.5) and overlay.transfer(0.7)[0] < 0.1


def test_labels_and_overlays_of_a_time_series_move_together_over_a_still_scan():
    moving = np.stack([labels() * (labels() == 3), labels(), np.roll(labels(), 4, axis=2)], axis=-1)
    glowing = np.stack([hot_spot(height) for height in (6, 12, 18)], axis=-1)
    fixed = {"volume": glowing, "frame": 0}
    masks = np.stack([hot_spot(height) > 0.01 for height in (6, 12, 18)], axis=-1).astype(np.uint8)
    job = Job(
        pv.Recipe("scan.nii", labels=moving, mask=masks, overlay=[glowing, fixed], hide=7, time_series=True, **QUICK)
    )
    scenes = [job.changed(job.still(number / 30)).scene for number in range(3)]
    for number, scene in enumerate(scenes):
        assert np.array_equal(scene.labels.layers[0].data, moving[..., number])
        assert np.array_equal(scene.overlays[0].volume.data, glowing[..., number])
        assert np.array_equal(scene.mask.data, masks[..., number])
        assert np.array_equal(scene.overlays[1].volume.data, glowing[..., 0])
        assert same(looks_of(scene), looks_of(job.scene)) and scene.volume is job.scene.volume
    assert scene_of("scan.nii", labels=moving, hide=7, frame=0).labels.opacities.tolist() == [1, 0]
    with pytest.raises(pv.InputError, match="of 2 and 3 frames"):
        pv.render_frames(glowing, labels=moving[..., :2], time_series=True)


def test_the_channels_of_a_time_series_move_together():
    series = np.stack([np.stack([hot_spot(height), hot_spot(24 - height)], axis=-1) for height in (6, 9)], axis=-2)
    job = Job(pv.Recipe(series, time_series=True, **QUICK))
    scene = job.changed(job.still(1 / 30)).scene
    assert np.array_equal(scene.volume.data, hot_spot(9))
    assert np.array_equal(scene.overlays[0].volume.data, hot_spot(15))


@pytest.mark.parametrize("option", ["--labels", "--mask", "--overlay"])
def test_no_output_overwrites_any_input(option, capsys):
    np.save("extra.npy", labels())
    assert command("render", "scan.nii", option, "extra.npy", "-o", "extra.npy") == 1
    assert "overwrite the input" in capsys.readouterr().err and np.array_equal(np.load("extra.npy"), labels())


def test_a_recipe_may_name_them_briefly():
    Path("job.toml").write_text(
        'version = 2\nvolume = "a.tif"\nlabels = "b.nii"\noverlay = ["c.nii", {volume = "d", series = 2}]\n'
        'show = "liver"\nchannel_looks = ["red", {opacity = 0.5}]\ncolors = {7 = "red", volume = [0, 0, 1]}\n'
        "label_opacity = 0.5\n"
    )
    overlay, colors = ["c.nii", {"volume": "d", "series": 2}], {7: "red", "volume": "blue"}
    keywords = {"show": ["liver"], "channel_looks": ["red", {"opacity": 0.5}], "label_opacity": 0.5}
    assert pv.load_recipe("job.toml") == pv.Recipe("a.tif", labels="b.nii", overlay=overlay, colors=colors, **keywords)
    with pytest.raises(pv.InputError, match="by path"):
        pv.save_recipe(pv.Recipe("scan.nii", mask=labels()), "job.toml")


def test_the_summary_names_the_look_and_why(capsys):
    assert command("render", "stack.tif", "--size", 16, "--grid", 1, "-o", "out.npy") == 0
    assert "look: microscopy, as it has 2 channels" in capsys.readouterr().out
    assert pv.render("scan.nii", preset="glass", **QUICK).look == "glass, as asked"


def test_annotations_and_transparency_reach_every_frame():
    options = {"labels": "labels.nii", "rock": 2, "transparent": True, "size": 128, "method": "direct"}
    plain, marked = (list(pv.render_frames("scan.nii", **options, **more)) for more in ({}, {"caption": "Hello"}))
    for before, after in zip(plain, marked, strict=True):
        assert before.alpha[0, 0, 0, 0] == 0 < before.alpha[0, 0, 64, 64]
        rows = np.flatnonzero((before.alpha != after.alpha)[0, 0].any(axis=1))
        assert len(rows) and rows.min() > 96


def test_a_bare_array_has_no_patients_sides():
    assert pv.render("scan.nii", **QUICK).anatomical and not pv.render(body(), **QUICK).anatomical


def test_a_stereo_movie_needs_no_grid():
    (field,) = pv.render_frames("scan.nii", turntable=1, format="stereo-half", separation=6, size=16, method="direct")
    assert np.degrees(2 * np.arctan(np.array(field.rig.right) / field.rig.camera.distance)) == pytest.approx([-6, 6])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"show": "liver"}, "no labels for show .* add --labels"),
        ({"labels": "labels.nii", "hide": [4]}, "no label 4"),
        ({"labels": "labels.nii", "hide": "liver"}, "numbers but no names"),
        ({"labels": "labels.nii", "hide": [1.5]}, "names or numbers"),
        ({"labels": "labels.nii", "colors": ["red"]}, "colors is a table"),
        ({"labels": "labels.nii", "colors": {3: "rde"}}, "not 'rde'"),
        ({"labels": "labels.nii", "as_labels": True}, "labels cannot apply"),
        ({"labels": "absent.nii"}, "absent.nii"),
        ({"overlay": [{"colormap": "red"}]}, "needs the key volume"),
        ({"overlay": [{"volume": "pet.nii", "colourmap": "red"}]}, "did you mean colormap"),
        ({"overlay": [{"volume": "pet.nii", "opacity": 50}]}, "between 0 and 1"),
        ({"overlay": [{"volume": "pet.nii", "look": LOOK, "preset": "pet"}]}, "preset cannot apply"),
        ({"overlay": pv.Volume(hot_spot(), AFFINE + 500 * np.eye(4, k=3))}, "outside the scan"),
        ({"channel_looks": ["red", "green"]}, "2 looks, but the volume has 1"),
        ({"cutaway": "left-right"}, "one axis twice"),
        ({"cutaway": "northwest"}, "a corner such as"),
        ({"cutaway": ((1, 1, 1), (0, 2, 2))}, "box is empty"),
        ({"transparent": True, "background": "red"}, "background cannot apply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(options, cause):
    with pytest.raises(pv.InputError, match=cause):
        pv.render("scan.nii", **options)
