from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from display_props import WHITE, centroid, command, pixels, scan_file
from hypothesis import given, settings
from hypothesis import strategies as st

import plenovol as pv
from plenovol.core.anatomical_views import orientation
from plenovol.core.volume import Hints
from plenovol.fields.annotations.annotate import annotate, check_annotations
from plenovol.fields.annotations.layout import lay_out
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.annotations.sketch import Text
from plenovol.fields.annotations.typeface import default_font, typeface

CAMERA = pv.Camera((0, 700, 0), (0, 0, 0), size=(320, 240))
VOXELS = np.zeros((2, 2, 2), "u1")
SCENE = pv.Scene(pv.Volume(VOXELS, np.eye(4)), WHITE)
RIGS = {
    "grid": pv.Rig.grid(CAMERA, 2, 3),
    "parallel": pv.Rig.grid(CAMERA, 2, 3, 10, parallel=True),
    "squeezed": pv.Rig.display(CAMERA, pv.Display(2, 2, (440, 600), 1.5)),
    "stretched": pv.Rig.display(CAMERA, pv.Display(2, 2, (800, 400), 0.75)),
}


def blank(rig, level=0):
    shape = (*rig.shape, *rig.camera.size[::-1])
    depths = np.full(shape, np.inf, "f4")
    return pv.LightField(np.full((*shape, 3), level, "u1"), rig, depth=depths[0, 0].copy(), view_depths=depths)


def drawn(scene=SCENE, camera=CAMERA, level=0, **options):
    return annotate(blank(pv.Rig(camera), level), scene, AnnotationOptions(**options)).views[0, 0]


def texts(scene=SCENE, rig=None, **options):
    placed, _ = lay_out(scene, rig or pv.Rig(CAMERA), AnnotationOptions(**options), typeface())
    return [mark for each in placed for mark in each.sketch.marks if isinstance(mark, Text)]


def words(scene=SCENE, rig=None, **options):
    return [mark.text for mark in texts(scene, rig, **options)]


def overlay(colour, name="", unit="", low=0.0, high=1.0):
    transfer = pv.TransferFunction([[low, 0, 0, 0, 0], [high, *colour, 1]])
    return pv.Overlay(pv.Volume(VOXELS, hints=Hints(unit=unit)), transfer, name=name)


@pytest.mark.parametrize("name", RIGS)
def test_the_scale_bar_is_true_in_the_plane_of_focus_in_every_view(name):
    rig = RIGS[name]
    field = annotate(blank(rig), SCENE, AnnotationOptions(scale_bar=True))
    number, unit = words(rig=rig, scale_bar=True)[0].split()
    assert unit == "mm"
    for view in np.ndindex(rig.shape):
        expected = rig.project((0, 0, 0), *view)[0] - rig.project((float(number), 0, 0), *view)[0]
        assert field.views[view][..., 0].sum(axis=1).max() / 255 == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("volume", "distance", "expected"),
    [
        (SCENE.volume, 700, "100 mm"),
        (pv.Volume(VOXELS, np.diag([5e-4, 5e-4, 2e-3, 1]), anatomical=False), 0.3, "50 µm"),
        (pv.Volume(VOXELS, np.diag([1e-6, 1e-6, 1e-6, 1]), anatomical=False), 1.5e-4, "20 nm"),
        (pv.Volume(VOXELS), 700, "100 voxels"),
    ],
)
def test_its_unit_suits_the_volume(volume, distance, expected):
    rig = pv.Rig(replace(CAMERA, position=(0, distance, 0)))
    assert words(replace(SCENE, volume=volume), rig, scale_bar=True) == [expected]


@pytest.mark.parametrize("name", RIGS)
def test_annotations_move_as_the_plane_of_focus_does_and_depth_agrees(name):
    rig, before = RIGS[name], blank(RIGS[name])
    field = annotate(before, SCENE, AnnotationOptions(caption="Left atrium", scale_bar=True, orientation_marker=True))
    assert not before.views.any()
    assert np.isinf(before.depth).all()
    offsets = [centroid(field.views[view][..., 1]) - rig.project((0, 0, 0), *view) for view in np.ndindex(rig.shape)]
    assert np.ptp(offsets, axis=0).max() < 0.1
    for view, depth in [(field.views[field.centre], field.depth), (field.views[0, 0], field.view_depths[0, 0])]:
        assert (depth[view.max(axis=-1) > 128] == 700).all()
        assert np.isinf(depth).mean() > 0.9


def test_letters_keep_their_shape_where_pixels_are_not_square():
    shapes = []
    for rig in (RIGS["grid"], RIGS["squeezed"], RIGS["stretched"]):
        ink = annotate(blank(rig), SCENE, AnnotationOptions(caption="O", text_size=4)).views[0, 0, ..., 0]
        y, x = np.indices(ink.shape)
        spreads = [np.sqrt(np.cov(axis.ravel(), fweights=ink.ravel())) for axis in (x, y)]
        shapes.append(np.divide(*np.divide(spreads, rig.camera.focal_length)))
    assert shapes == pytest.approx([shapes[0]] * 3, rel=0.02)


def test_rgbd_puts_them_at_mid_grey(tmp_path):
    field = annotate(blank(pv.Rig(CAMERA)), SCENE, AnnotationOptions(caption="Liver"))
    colour, grey = np.hsplit(pixels(pv.save(field, tmp_path / "f.png", format="rgbd"))[..., 0], 2)
    assert set(grey[colour > 128]) == {128}


@pytest.mark.parametrize("text", ["$x^2$ {0} %s %d <b>&amp; \\n `id`", "5 µm, Ångström, αβγ, Печень"])
def test_text_stays_text(text):
    assert words(rig=pv.Rig(replace(CAMERA, size=(900, 300))), caption=text) == [text]


def test_text_is_the_same_however_it_was_typed():
    assert np.array_equal(drawn(caption="\ufeffCafe\u0301\r\nau\tlait\n"), drawn(caption="Café\nau lait"))
    assert not drawn(caption=" \n").any()


@settings(max_examples=30)
@given(st.lists(st.text("Wil.é", min_size=1, max_size=45), min_size=1, max_size=5))
def test_a_long_caption_wraps_within_the_picture_and_loses_nothing(parts):
    assert "".join(words(caption=" ".join(parts))).replace(" ", "") == "".join(parts)
    picture = drawn(caption=" ".join(parts))
    assert not picture[:, [0, 1, -2, -1]].any()
    assert not picture[-1].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"caption": "肝臓"}, r"caption holds 肝 \(U\+809D\), which the font lacks.*--font"),
        ({"caption": "a\x1b[31m"}, r"holds U\+001B,"),
        ({"caption": "caf\udce9"}, r"holds U\+DCE9,"),
        ({"caption": "word " * 390}, "do not fit in the 320x240 pixels"),
        ({"caption": "a" * 2001}, "the limit is 2,000"),
        ({"caption": "a", "font": "DejaVuSans.ttf"}, "cannot read .*No such file"),
        ({"caption": "a", "font": __file__}, "cannot read"),
        ({"legend": True}, "there are none"),
        ({"color_bar_for": "overlays"}, "no overlays"),
        ({"text_color": "whitish"}, "colour's name"),
    ],
)
def test_what_cannot_be_drawn_is_refused_before_rendering(options, message):
    with pytest.raises(pv.InputError, match=message):
        check_annotations(SCENE, pv.Rig(CAMERA), AnnotationOptions(**options))


def test_another_font_can_be_named():
    assert default_font().parent == Path(matplotlib.get_data_path(), "fonts", "ttf")
    assert (
        drawn(caption="Aorta", font=default_font().with_stem("DejaVuSans-Bold")).sum()
        > 1.3 * drawn(caption="Aorta").sum()
    )


def test_text_can_be_read_on_any_background_and_over_the_subject():
    on_black, on_white = drawn(caption="Aorta"), drawn(replace(SCENE, background="white"), level=255, caption="Aorta")
    assert np.abs(255 - on_white.astype(int) - on_black).max() <= 1
    assert drawn(level=255, caption="Aorta").min() < 30  # its halo
    assert drawn(caption="Aorta", text_color="navy").min(axis=-1).max() > 200


def test_on_a_transparent_field_they_are_opaque():
    field = blank(pv.Rig(CAMERA))
    field = annotate(replace(field, alpha=field.views[..., 0].copy()), SCENE, AnnotationOptions(scale_bar=True))
    assert (field.alpha >= field.views.max(axis=-1)).all()
    assert np.array_equal(field.over("grey").views[0, 0], drawn(level=128, scale_bar=True))


def test_small_views_shrink_the_text_and_tiny_ones_refuse():
    assert drawn(camera=replace(CAMERA, size=(64, 64)), caption="Knee", scale_bar=True).max() > 200
    with pytest.raises(pv.InputError, match="raise --size"):
        drawn(camera=replace(CAMERA, size=(16, 16)), scale_bar=True)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("anatomical", [True, False])
def test_the_marker_points_where_things_are_seen(seed, anatomical):
    random = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = np.linalg.qr(random.normal(size=(3, 3)))[0] * (1, 2, 3 * (-1) ** seed)  # half are mirrored
    volume = pv.Volume(VOXELS, affine, anatomical=anatomical)
    rig = pv.Rig(pv.Camera(1e5 * random.normal(size=3), (0, 0, 0), random.normal(size=3)))
    ends = dict(zip("xyz", volume.to_world(np.eye(3)) / volume.spacing[:, None], strict=True))
    if anatomical:
        ends = {"R": (1, 0, 0), "L": (-1, 0, 0), "A": (0, 1, 0), "P": (0, -1, 0), "S": (0, 0, 1), "I": (0, 0, -1)}
    letters = texts(replace(SCENE, volume=volume), rig, orientation_marker=True)
    assert sorted(letter.text for letter in letters) == sorted(ends)
    seen = np.array([rig.project(ends[letter.text], 0, 0) for letter in letters])
    seen, placed = (points - points.mean(axis=0) for points in (seen, np.array([(t.x, t.y) for t in letters])))
    assert placed / np.linalg.norm(placed) == pytest.approx(seen / np.linalg.norm(seen), abs=1e-3)
    distances = [rig.camera.to_eye(ends[letter.text])[2] for letter in letters]
    assert distances == sorted(distances, reverse=True)


def test_from_the_front_the_patients_left_is_on_the_right_and_a_bare_array_has_no_sides():
    towards, up = orientation("anterior")
    letters = {
        text.text: text for text in texts(rig=pv.Rig(pv.Camera(towards, (0, 0, 0), up)), orientation_marker=True)
    }
    assert letters["L"].x > letters["R"].x
    assert list(letters)[-1] == "A"
    assert sorted(words(replace(SCENE, volume=pv.Volume(VOXELS)), orientation_marker=True)) == ["x", "y", "z"]


def test_a_colour_bar_shows_each_value_where_its_scale_says():
    pet = replace(overlay((1, 0, 0), "PET", "SUV"), transfer=pv.TransferFunction([[0, 0, 0, 0, 1], [10, 1, 0, 0, 1]]))
    scene = replace(SCENE, overlays=[pet])
    camera = replace(CAMERA, size=(800, 800))
    assert words(scene, color_bar=True) == ["PET (SUV)", "0", "2", "4", "6", "8", "10"]
    red, green, _ = np.moveaxis(drawn(scene, camera, color_bar=True).astype(int), -1, 0)
    row = (red - green).sum(axis=1).argmax()
    ((_, left, _),), (across, _) = lay_out(scene, pv.Rig(camera), AnnotationOptions(color_bar=True), typeface())
    for tick in texts(scene, pv.Rig(camera), color_bar=True)[2:-1]:
        assert red[row, round((left + tick.x) * across)] == pytest.approx(25.5 * float(tick.text), abs=3)


@settings(max_examples=30)
@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e7))
def test_any_range_has_two_or_more_ticks_in_order(low, width):
    scene = replace(SCENE, overlays=[overlay((1, 0, 0), low=low, high=low + width)])
    ticks = [float(text) for text in words(scene, color_bar=True)[1:]]
    assert len(ticks) >= 2
    assert ticks == sorted(set(ticks))
    assert low - 0.01 * width <= ticks[0] < ticks[-1] <= low + 1.01 * width


def test_which_volumes_have_bars_and_legend_rows():
    ct = replace(SCENE, volume=pv.Volume(VOXELS, modality="CT"), overlays=[overlay((1, 0, 0), "dose", "Gy")])
    assert {"HU", "dose (Gy)"} & set(words(ct, color_bar=True)) == {"dose (Gy)"}
    assert {"HU", "dose (Gy)"} & set(words(ct, color_bar_for="scan")) == {"HU"}
    assert words(replace(SCENE, volume=pv.Volume(VOXELS - 1000.0)), color_bar=True)[0] == "HU"
    assert words(ct, legend=True) == ["dose"]
    assert words(replace(ct, overlays=[replace(ct.overlays[0], opacity=0)]), legend=True, color_bar=True) == []
    cells = replace(ct, volume=pv.Volume(VOXELS, hints=Hints("fluorescence", "DAPI")), overlays=[overlay((0, 1, 0))])
    assert words(cells, legend=True) == ["DAPI", "channel 1"]


def test_a_legend_lists_the_labels_that_are_there_and_shown_in_their_colours():
    layer = pv.Volume(np.array([0, 1, 2, 7, 0, 0, 0, 0]).reshape(2, 2, 2))
    labels = pv.Segmentation(layer, {1: "liver", 2: "spleen", 3: "absent"}, {1: "#ff0000", 2: "#00ff00"})
    scene = replace(SCENE, labels=labels.changed(hide=["spleen"]))
    assert words(scene, legend=True) == ["liver", "label 7"]
    colours = set(map(tuple, drawn(scene, legend=True).reshape(-1, 3).tolist()))
    assert (255, 0, 0) in colours
    assert (0, 255, 0) not in colours


def test_of_many_labels_the_largest_are_listed_and_the_rest_counted():
    layer = pv.Volume(np.repeat(np.arange(64), np.arange(64) * (np.arange(64) < 62))[:-3].reshape(2, 2, -1))
    *names, last = words(replace(SCENE, labels=pv.Segmentation(layer, {n: f"n{n}" for n in range(62)})), legend=True)
    assert names == [f"n{number}" for number in range(62 - len(names), 62)]
    assert last == f"{61 - len(names)} more"
    nuclei = pv.Segmentation(pv.Volume(np.arange(1, 100_001).reshape(10, 100, 100)))
    assert words(replace(SCENE, labels=nuclei), legend=True) == ["100,000 labels"]


def test_the_command_draws_them_over_the_render(tmp_path):
    words = "render", scan_file(tmp_path), "--size", 128, "--grid", 1, "-o"
    assert command(*words, tmp_path / "plain.png") == 0
    assert command(*words, tmp_path / "told.png", "--caption", "100% {x}", "--scale-bar", "--text-color", "red") == 0
    changed = (pixels(tmp_path / "plain.png") != pixels(tmp_path / "told.png")).any(axis=-1)
    assert changed[100:].sum() > 100
    assert not changed[:64].any()
