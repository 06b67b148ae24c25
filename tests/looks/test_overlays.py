"""The looks of overlays, channels and cut faces, and how a scan gives way to what is inside it."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from look_phantoms import BEAD, OTHER_BEAD, PHANTOMS, RADIUS, SPACING, absorbed, ball, scanned, whole_body_pet

import plenovol as pv
from plenovol.core.labels import Segmentation
from plenovol.core.volume import Hints
from plenovol.looks.channels import channel_looks
from plenovol.looks.cut_face import grey_face
from plenovol.looks.give_way import scan_opacity
from plenovol.looks.nesting import see_through_wrappers
from plenovol.looks.overlays import choose_overlay
from plenovol.looks.scan import scan_look

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CT, HEAD, BRAIN, T_MAP, MASK = (pv.Volume(PHANTOMS[name], SPACING) for name in ("ct", "head", "brain", "t-map", "mask"))
DEEP_LABEL = Segmentation(pv.Volume(ball((0, 0, 0), 0.08), SPACING))


def stained(where, **hints):
    return pv.Volume(scanned(20 + 150 * where, 3), SPACING, anatomical=False, hints=Hints(**hints))


@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_a_pet_on_a_scan_shows_uptake_and_not_the_body(projection):
    overlay = choose_overlay(whole_body_pet(modality="PT"), CT, projection=projection)
    muscle, liver, lesion = overlay.transfer([0.7, 2.5, 12])
    assert not overlay.lit
    assert muscle[3] == 0 < liver[3] < lesion[3]
    assert lesion[:3].sum() > liver[:3].sum() + 0.5


def test_a_pet_of_nothing_but_lesions_shows_the_weaker_too():
    overlay = choose_overlay(pv.Volume(scanned(4 * BEAD + 10 * OTHER_BEAD, 0), SPACING, modality="PT"), CT)
    assert absorbed(overlay, 0) == 0 < 0.3 < absorbed(overlay, 4)


def test_a_t_map_on_a_scan_is_thresholded_on_both_sides():
    assert not absorbed(choose_overlay(T_MAP, BRAIN), [-2, 0, 2]).any()
    overlay = choose_overlay(T_MAP, BRAIN, window=4, level=6, opacity=0.5)
    assert (absorbed(overlay, [-8, -4.5, -3.9, 3.9, 4.5, 8]) > 0).tolist() == [True, True, False, False, True, True]
    assert overlay.transfer(6)[:3].argmax() == 0
    assert overlay.transfer(-6)[:3].argmax() == 2
    assert overlay.opacity == 0.5


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"colormap": "green"}, [False, True]),
        ({"colormap": "winter", "level": -5, "window": 4}, [True, False]),
        ({"colormap": "RdBu_r"}, [True, True]),
        ({"projection": "maximum"}, [True, True]),
        ({"projection": "maximum", "colormap": "green"}, [False, True]),
    ],
)
def test_the_signs_that_a_colormap_shows(options, shown):
    assert (choose_overlay(T_MAP, BRAIN, **options).transfer([-6, 6])[:, 3] > 0).tolist() == shown


def test_a_window_and_a_colour_on_an_overlay():
    overlay = choose_overlay(HEAD, CT, window=100, level=150, colormap="green")
    assert absorbed(overlay, 99) == 0 < absorbed(overlay, 120) < absorbed(overlay, 200)
    red, green, blue, _ = overlay.transfer(110)
    assert red == blue == 0 < 0.4 < green


def test_masks_are_solid_and_each_has_its_own_colour():
    first, second = (choose_overlay(MASK, CT, index=index) for index in (0, 1))
    assert absorbed(first, 0) == 0 < 0.95 < absorbed(first, 1)
    assert np.abs(first.transfer(1) - second.transfer(1)).max() > 0.5


@pytest.mark.parametrize("value", [3, -3])
def test_a_uniform_overlay_is_a_translucent_block(value):
    block = pv.Volume(np.full((9, 9, 9), value))
    assert 0.6 < absorbed(choose_overlay(block, CT), value, mm=9) < 0.9
    overlay = choose_overlay(block, CT, window=2, level=value, colormap="green")
    assert overlay.transfer(value)[:3].argmax() == 1
    assert 0.4 < absorbed(overlay, value, mm=9) < 0.6


def test_a_blank_scan_or_overlay_does_not_stop_the_picture(caplog):
    blank = replace(CT, data=0 * CT.data)
    red, green, _ = centre_pixel(blank, overlay=[blank], labels=DEEP_LABEL, colors={1: (0, 1, 0)})
    assert green > red + 150
    assert "an overlay is empty" in caplog.text


def test_labels_given_as_an_overlay_get_a_note(caplog):
    choose_overlay(MASK, CT)
    assert not caplog.text
    choose_overlay(pv.Volume(PHANTOMS["labels"], SPACING), CT)
    assert "--labels" in caplog.text


def test_a_dose_runs_from_clear_blue_to_red():
    overlay = choose_overlay(pv.Volume(60 * np.exp(-6 * RADIUS**2), SPACING, hints=Hints(unit="Gy")), CT)
    none, low, high = overlay.transfer([5, 18, 58])
    assert (none[3], low[:3].argmax(), high[:3].argmax()) == (0, 2, 0)


@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_channels_have_the_files_colours_and_ranges(projection):
    channels = stained(BEAD, color=(0, 1, 0), shown_range=(60, 200)), stained(OTHER_BEAD), stained(0 * BEAD + RADIUS)
    first, *others = channel_looks(channels, projection=projection)
    assert first.projection == projection
    assert first.transfer.points[[0, -1], 0].tolist() == [60, 200]
    assert first.transfer(200)[:3].tolist() == [0, 1, 0]
    for one, other in combinations([first, *others], 2):
        assert np.abs(one.transfer(999) - other.transfer(999))[:3].max() > 0.5


def test_a_range_that_would_leave_a_channel_dark_is_not_used():
    (look,) = channel_looks([stained(BEAD, shown_range=(0, 65535))], projection="maximum")
    assert look.transfer(170)[3] > 0.9


def test_the_channels_of_an_array_are_all_stains():
    channels = pv.load_channels(np.array([BEAD, OTHER_BEAD]) * RADIUS, axes="czyx")
    assert [each.hints.kind for each in channels] == ["fluorescence"] * 2


def test_a_blank_channel_is_clear():
    _, blank = channel_looks([stained(BEAD), pv.Volume(0 * BEAD)])
    assert not blank.transfer.points[:, 4].any()


def test_the_first_channels_differ_to_a_deuteranope():
    # Viénot, Brettel and Mollon (1999), on linear RGB.
    deuteranope = np.array([[0.29, 0.71, 0], [0.29, 0.71, 0], [-0.02, 0.02, 1]])
    colors = [look.transfer(999)[:3] for look in channel_looks([stained(BEAD)] * 4)]
    seen = (np.power(colors, 2.2) @ deuteranope.T).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 0.15


def test_the_cut_face_of_a_ct_has_a_soft_tissue_window():
    air, fat, muscle, bone = grey_face(CT)([-1000, -100, 40, 400])
    assert air[3] == 0
    np.testing.assert_allclose([fat, muscle, bone], [[0.15] * 3 + [1], [0.5] * 3 + [1], [1] * 4], atol=0.02)
    assert grey_face(CT, 1500, -600)(-225)[0] == pytest.approx(0.75)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_cut_face_of_an_mr_tells_its_tissues_apart(sign):
    face = grey_face(pv.Volume(sign * PHANTOMS["head"], SPACING, inverted=sign < 0))
    air, grey, white = face(sign * np.array([3, 80, 110]))
    assert (air[3], grey[3]) == (0, 1)
    assert 0.3 < grey[0] < white[0] - 0.15


def light_from_the_centre(scene):
    """Along a finely sampled line to the outside."""
    line = scene.volume.data[35:, 30, 28]
    values = np.interp(np.arange(0, len(line) - 1, 0.02), np.arange(len(line)), line)
    return np.prod((1 - scene.opacity * scene.transfer(values)[:, 3]) ** (0.06 / scene.transfer.unit_distance))


@pytest.mark.parametrize(
    ("scan", "transfer"),
    [
        (HEAD, pv.choose_look(HEAD).transfer),
        (HEAD, scan_look(HEAD, inside=True).transfer),
        (BRAIN, scan_look(BRAIN, inside=True).transfer),
        (CT, pv.choose_look(CT, preset="ct-soft-tissue").transfer),
        (CT, pv.TransferFunction([[-500, 1, 1, 1, 0], [-500, 1, 1, 1, 1]], 0.1)),
        (pv.Volume(np.ones(BEAD.shape), SPACING), pv.TransferFunction([[0, 1, 1, 1, 1]])),
    ],
)
def test_a_scan_gives_way_to_a_deep_label_and_is_still_seen(scan, transfer):
    scene = pv.Scene(scan, transfer, labels=DEEP_LABEL)
    assert 0.35 < light_from_the_centre(replace(scene, opacity=scan_opacity(scene))) < 0.9


def test_a_scan_stays_solid_if_nothing_is_hidden_in_it():
    scene = pv.Scene(HEAD, pv.choose_look(HEAD).transfer, labels=DEEP_LABEL)
    centre = HEAD.corners.mean(axis=0)
    assert scan_opacity(replace(scene, labels=None)) == 1
    assert scan_opacity(replace(scene, labels=DEEP_LABEL.changed(show=[]))) == 1
    assert scan_opacity(replace(scene, cutaway=(centre, centre + 200))) == 1
    assert scan_opacity(replace(scene, cutaway=(centre + 30, centre + 200))) == scan_opacity(scene) < 0.05


def test_a_masked_scan_gives_way_less():
    scene = pv.Scene(HEAD, pv.choose_look(HEAD).transfer, overlays=[choose_overlay(T_MAP, HEAD)])
    assert scan_opacity(replace(scene, mask=MASK)) > 2 * scan_opacity(scene)


def test_a_head_is_glass_around_labels_unless_cut_and_a_brain_when_masked():
    assert scan_look(HEAD, inside=True).reason.startswith("grey glass")
    assert scan_look(HEAD, inside=True, cut=True).reason.startswith("mr-skin")
    brain = scan_look(HEAD, masked=True)
    assert brain.transfer.gradient_opacity is None
    assert absorbed(brain, 50) == 0 < 0.4 < absorbed(brain, 110)


def test_only_a_label_that_wraps_another_is_translucent():
    def opacities(*layers, **styles):
        labels = Segmentation([pv.Volume(layer, SPACING) for layer in layers]).changed(**styles)
        return (see_through_wrappers(labels).opacities == 1).tolist()

    assert opacities(PHANTOMS["labels"]) == [False, True, True]
    assert opacities(PHANTOMS["labels"][:, :, 20:30]) == [False, True, True]
    assert opacities(1 * (RADIUS < 0.8), 2 * BEAD) == [False, True]
    assert opacities(BEAD + 2 * OTHER_BEAD) == [True, True]
    assert opacities(PHANTOMS["labels"], show=[1]) == [True, False, False]
    assert all(opacities(np.arange(1, 65).reshape(4, 4, 4).repeat(5, 0).repeat(5, 1).repeat(5, 2)))


def test_switching_a_label_reads_no_voxels():
    labels = Segmentation(pv.Volume(PHANTOMS["labels"].copy(), SPACING))
    see_through_wrappers(labels)
    labels.layers[0].data[:] = 0
    assert 0 < see_through_wrappers(labels.changed(hide=3))[0].opacity < 1


def centre_pixel(volume, **options):
    """As seen from the front, looking at the middle of the phantoms."""
    x, y, z = CT.corners.mean(axis=0)
    camera = pv.Camera((x, y + 600, z), (x, y, z), fov=0.5, size=(3, 3))
    return pv.render(volume, camera=camera, grid=1, method="direct", **options).views[0, 0, 1, 1].astype(int)


@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_a_stain_shows_through_another(projection):
    stack = np.array([scanned(20 + 150 * where, 3) for where in (RADIUS < 0.3, np.abs(RADIUS - 0.5) < 0.15)])
    inner, outer = (pv.Volume(channel, SPACING) for channel in stack)
    green, magenta = channel_looks([inner, outer], projection=projection)
    red, green, _ = centre_pixel(inner, look=green, opacity=1, overlay=[{"volume": outer, "look": magenta}])
    assert min(red, green) > 50


@pytest.mark.parametrize("options", [{}, {"preset": "mr-skin"}, {"projection": "maximum"}])
def test_a_small_deep_label_is_plainly_seen(options):
    red, green, blue = centre_pixel(HEAD, labels=DEEP_LABEL.layers[0], colors={1: (0, 1, 0)}, **options)
    assert green > max(red, blue) + 80


@pytest.mark.parametrize("options", [{}, {"preset": "signed"}, {"overlay": [T_MAP]}])
def test_a_maximum_projection_shows_both_signs(options):
    scan = BRAIN if "overlay" in options else T_MAP
    views = pv.render(scan, projection="maximum", size=48, grid=1, **options).views.astype(int)
    warmth = views[..., 0] - views[..., 2]
    assert min((warmth > 60).sum(), (warmth < -60).sum()) > 15


def test_an_overlay_shows_through_a_grey_cut_face():
    spot = pv.Volume(scanned(10 * ball((0, 0, 0), 0.2), 0), SPACING, modality="PT")
    red, _, blue = centre_pixel(CT, overlay=[spot], cutaway="anterior")
    assert red > blue + 20 > 60


def test_a_pet_stays_bright_around_labels_and_in_grey():
    pet = whole_body_pet(modality="PT")
    look = scan_look(pet, inside=True)
    assert look.projection == "maximum" and look.lighting
    muscle, liver, lesion = pv.choose_look(pet, projection="maximum").transfer([0.7, 2.5, 12])[:, 3]
    assert 0.1 < muscle < liver - 0.2 < lesion - 0.5
