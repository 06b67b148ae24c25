"""The default look, presets and adjustments, on phantoms whose tissues are known."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from look_phantoms import BEAD, PHANTOMS, RADIUS, SPACING, Y, absorbed, ball, ct, noise, scanned, whole_body_pet
from scipy.ndimage import gaussian_filter, zoom

import plenovol as pv
from plenovol.core.volume import Hints
from plenovol.looks.adjust import window_of
from plenovol.looks.choose import choose_look
from plenovol.looks.default import default_look
from plenovol.looks.formats.native import save_look
from plenovol.looks.labels import holds_labels
from plenovol.looks.overlays import choose_overlay
from plenovol.looks.presets import PRESETS
from plenovol.looks.scan import scan_look

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def appearance(look, values, mm=10.0):
    return look.transfer(values)[:, :3] * absorbed(look, values, mm)[:, None]


def seen(volume, look, camera):
    return pv.render(volume, look=look, camera=camera, grid=1, method="direct").views[0, 0].astype(int)


def look_of(name, **options):
    return choose_look(pv.Volume(PHANTOMS[name], SPACING), **options)


def assert_same_however_saved(data, affine, modality=None):
    low, high = float(data.min()), float(data.max())
    values = np.linspace(low, high, 500)
    expected = appearance(default_look(pv.Volume(data, affine, modality=modality)), values)

    def small(values):
        return 0.005 + 0.025 * (values.astype(float) - low) / (high - low)

    spoilt = data.astype(np.float32)
    spoilt.flat[np.random.default_rng(1).integers(0, data.size, 20)] = [np.nan, np.inf, -np.inf, 1e9] * 5
    turned = pv.Volume(data[::-1, :, ::-1].transpose(2, 0, 1), affine[:, [2, 0, 1, 3]])
    for actual in (
        appearance(default_look(turned), values),
        appearance(default_look(pv.Volume(small(data).astype(np.float32), affine)), small(values)),
        appearance(default_look(pv.Volume(data, np.diag([1e-7, 1e-7, 1e-7, 1]) @ affine)), values, 1e-6),
        appearance(default_look(pv.Volume(-data.astype(float), affine, inverted=True)), -values),
        appearance(default_look(pv.Volume(spoilt, affine)), values),
    ):
        np.testing.assert_allclose(actual, expected, atol=0.02)


@pytest.mark.parametrize("name", [name for name in PHANTOMS if name != "labels"])  # Their numbers have no units.
def test_default_ignores_axes_units_polarity_and_bad_voxels(name):
    assert_same_however_saved(
        PHANTOMS[name],
        SPACING,
        {
            "ct": "CT",
            "head": "MR",
        }.get(name),
    )


@pytest.mark.parametrize("file", ["totalseg_body_CT.nii.gz", "MR_Gd.nii.gz", "stent_CTA.nrrd"])
def test_real_scans_look_the_same_however_saved(data, file):
    volume = pv.load_volume(data / "volumes" / file)
    assert_same_however_saved(volume.data, volume.world_from_voxel)


@pytest.mark.parametrize(
    ("name", "unseen", "seen_through", "solid"),
    [
        ("ct", [-3024, -1000, -950], [45], [900]),
        ("head", [0, 12], [], [80, 190]),
        ("brain", [0, 12, 25], [], [110]),
        ("angiogram", [0, 25], [100], [700]),
        ("cells", [0, 400, 430], [], [750]),
        ("cloud", [0, 0.01], [0.1], [1]),
        ("lobes", [0], [], [-0.005, 0.005]),
        ("t-map", [0], [-1.5, 1.5], [-6, 10]),
        ("tomogram", [60, 100, 115], [], [160]),
        ("labels", [0], [], [1, 3, 7]),
        ("mask", [0], [], [1]),
        ("soft mask", [0, 0.2], [], [0.5, 1]),
        ("casting", [0], [80], [160]),
    ],
)
def test_default_shows_what_matters(name, unseen, seen_through, solid):
    look = look_of(name)
    assert (absorbed(look, unseen) == 0).all()
    assert all(0 < share < 0.2 for share in absorbed(look, seen_through))
    assert (absorbed(look, solid) > 0.4).all()


@pytest.mark.parametrize(
    ("name", "preset"),
    {
        "ct": "ct",
        "head": "mr-skin",
        "brain": "mr",
        "angiogram": "glass",
        "cloud": "glow",
        "lobes": "signed",
        "t-map": "signed",
        "tomogram": "tomogram",
        "density": "density",
        "soft mask": "mask",
        "casting": "glass",
    }.items(),
)
def test_the_reason_names_a_preset_and_why(name, preset):
    assert look_of(name).reason.startswith(f"{preset}, as ")
    assert look_of(name, preset=preset).reason == ""


@pytest.mark.parametrize(
    ("keywords", "preset"),
    [
        ({"modality": "PT"}, "pet"),
        ({"hints": Hints(unit="Bq/ml")}, "pet"),
        ({"hints": Hints(kind="statistic")}, "signed"),
        ({"hints": Hints(kind="fluorescence")}, "microscopy"),
        ({"hints": Hints(kind="density")}, "density"),
    ],
)
def test_the_file_is_believed_before_the_voxels(keywords, preset):
    reason = default_look(pv.Volume(PHANTOMS["brain"], SPACING, **keywords)).reason
    assert reason.startswith(preset)
    assert "the file says" in reason


@pytest.mark.parametrize(("modality", "focus"), [("PT", 15), (None, 15), (None, 400)])
def test_the_hottest_thing_in_a_pet_is_the_brightest_from_every_side(modality, focus):
    pet = whole_body_pet(focus, modality=modality)
    look = default_look(pet)
    for position, up in (((0, 2500, 0), (0, 0, 1)), ((2500, 0, 0), (0, 0, 1)), ((0, 0, -2500), (0, 1, 0))):
        brightness = seen(pet, look, pv.Camera(position, (0, 0, 0), up=up, size=(61, 161))).sum(axis=-1)
        assert np.abs(np.subtract(np.unravel_index(brightness.argmax(), brightness.shape), (80, 30))).max() < 2


def body_with_a_focus(tissues, focus, blur):
    ideal = gaussian_filter(
        np.select([ball((0, 0, 0), 0.08), *(r > RADIUS for r in (0.5, 0.7, 0.85))], [focus, *tissues]), blur
    )
    return pv.Volume(np.abs(ideal + np.sqrt(ideal) * noise(0.05, 0.7)), SPACING)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: pv.Volume(whole_body_pet().data, anatomical=False), id="a bare array"),
        pytest.param(lambda: replace(pet := whole_body_pet(5), data=pet.data[:, :, 70:130]), id="a mild focus"),
        pytest.param(
            lambda: replace(pet := whole_body_pet(), data=np.random.default_rng(0).poisson(3 * pet.data)),
            id="few counts",
        ),
        pytest.param(lambda: body_with_a_focus([2.5, 8, 1], 18, 1.2), id="a brain"),
        pytest.param(lambda: body_with_a_focus([1, 1, 0.5], 10, 1), id="a sharp focus"),
        pytest.param(lambda: pv.Volume(0.7 * (RADIUS < 0.8) + 9 * ball((0, 0, 0), 0.08), SPACING), id="a phantom"),
    ],
)
def test_a_pet_that_does_not_say_so_hides_nothing(make):
    assert default_look(make()).projection == "maximum"


def test_a_blurred_head_with_bright_fat_is_no_pet():
    head = np.select([r > RADIUS for r in (0.7, 0.78, 0.86)], [100, 25, 420], 0.0)
    fat_at_the_front = np.where(Y > 0.5, head, head.clip(max=150))
    assert (
        default_look(pv.Volume(np.abs(scanned(gaussian_filter(fat_at_the_front, 0.6), 2)), SPACING)).projection
        == "composite"
    )


def test_the_liver_does_not_hide_a_lesion_in_a_composite_pet():
    pet = whole_body_pet(modality="PT")
    picture = seen(pet, choose_look(pet, projection="composite"), pv.Camera((0, 400, 0), (0, 0, 0), size=(41, 41)))
    assert picture[20, 20, 1] > picture[20, 16, 1] + 50


def test_a_signed_map_is_warm_above_and_cool_below_even_if_masked_with_nan():
    for outside in (0, np.nan):
        look = default_look(pv.Volume(np.where(RADIUS < 0.9, PHANTOMS["t-map"], outside), SPACING))
        (cool_red, _, cool_blue, _), (warm_red, _, warm_blue, _) = look.transfer([-5, 5])
        assert cool_blue > 2 * cool_red
        assert warm_red > 2 * warm_blue


@pytest.mark.parametrize(("warm", "cool"), [(16, 0), (0, -12)])
def test_a_map_with_one_strong_sign_is_still_signed(warm, cool):
    data = (RADIUS < 0.9) * (noise(1, 1.5) + scanned(warm * BEAD + cool * ball((0, 0, 0), 0.2), 0))
    assert default_look(pv.Volume(data, SPACING)).reason.startswith("signed")


def test_a_few_beads_in_noise_are_no_tomogram():
    look = default_look(pv.Volume(100 + scanned(300 * ball((0, 0, 0), 0.08), 5), anatomical=False))
    assert absorbed(look, 115) == 0 < 0.5 < absorbed(look, 400)


def test_a_map_that_was_thresholded_is_shown_whole():
    look = default_look(pv.Volume(np.where(np.abs(PHANTOMS["t-map"]) > 4, PHANTOMS["t-map"], 0), SPACING))
    assert (absorbed(look, [-4.05, 4.05]) > 0.1).all()


@pytest.mark.parametrize("padding", [0, 12])
def test_dark_particles_in_a_tomogram(padding):
    data = np.pad(200 - PHANTOMS["tomogram"], padding, constant_values=100)
    look = default_look(pv.Volume(data, SPACING, anatomical=False))
    assert absorbed(look, [100, 140]).max() == 0 < 0.4 < absorbed(look, 40)


def test_a_density_map_is_not_a_block():
    assert 0.02 < (absorbed(look_of("density"), PHANTOMS["density"]) > 0.2).mean() < 0.25


def test_a_membrane_does_not_cover_the_densest_part_of_a_map():
    sheets = 4.0 * (np.abs(np.abs(Y) - 0.6) < 0.15) + 5.5 * (RADIUS < 0.42)
    look = default_look(pv.Volume(gaussian_filter(sheets, 1) + noise(0.1, 3), SPACING, hints=Hints("density")))
    assert absorbed(look, 4, mm=30) < 0.1 < 0.9 < absorbed(look, 5.5, mm=30)


def test_the_soft_tissue_in_a_few_ct_slices_is_bright():
    assert (
        pv.render(pv.Volume(ct()[:, :, 27:30], SPACING), size=32, grid=1, method="direct").views[0, 0, 16, 16, 0] > 110
    )


def test_an_enlarged_mask_is_drawn_like_its_hard_twin():
    soft = zoom(1.0 * (RADIUS < 0.6)[::2, ::2, ::2], 1.9, order=1)
    first, second = (pv.render(pv.Volume(mask), size=48, grid=1, method="direct") for mask in (soft, soft >= 0.5))
    np.testing.assert_array_equal(first.views, second.views)


def test_faint_structures_without_a_patient_are_green():
    nuclei = scanned(sum(level * ball((x, 0, x / 2), 0.2) for x, level in ((-0.6, 60), (-0.1, 70), (0.4, 50))), 4)
    nuclei += 150 * ball((0.4, 0, 0.2), 0.07)
    red, green, blue, _ = default_look(pv.Volume(nuclei, anatomical=False)).transfer(70)
    assert green > 2 * max(red, blue)


def test_voxels_with_colours_get_only_an_opacity():
    colors = np.zeros((*BEAD.shape, 3), np.uint8)
    colors[BEAD] = 0, 200, 0
    look = default_look(pv.Volume(colors.max(axis=-1), SPACING, colors=colors))
    assert (look.transfer.points[:, 1:4] == 1).all()
    assert absorbed(look, 0) == 0 < 0.7 < absorbed(look, 200)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (PHANTOMS["labels"], True),
        (PHANTOMS["mask"] * 255.0, True),
        (np.array([0, 2, 41, 0, 0, 0, 0, 614454277], np.uint32)[PHANTOMS["labels"]], True),
        (np.arange(1, 2501).reshape(50, 50, 1).repeat(4, 0).repeat(4, 1).repeat(3, 2), True),
        (PHANTOMS["soft mask"], False),
        ((255 * PHANTOMS["soft mask"]).round(), False),
        (PHANTOMS["casting"], False),
        (PHANTOMS["ct"], False),
        (np.select([BEAD, RADIUS < 0.8], [900, 40], -1000), False),
        ((40 * PHANTOMS["cloud"]).round(), False),
        (PHANTOMS["head"].round()[::3, ::3, ::3].repeat(4, 0).repeat(4, 1).repeat(4, 2), False),
        (np.random.default_rng(0).poisson(0.1, BEAD.shape), False),
    ],
)
def test_only_label_maps_hold_labels(data, expected):
    assert holds_labels(pv.Volume(data)) is expected


def test_noise_in_a_low_dose_ct_is_not_taken_for_bone():
    look = default_look(pv.Volume(ct(sigma=60), SPACING))
    assert absorbed(look, 45 + 2.5 * 60) < 0.2 < 0.9 < absorbed(look, 900)


def test_dark_objects_on_a_bright_field():
    look = default_look(pv.Volume(1000 - scanned(400 * BEAD, 10), SPACING))
    assert absorbed(look, 980) == 0
    assert absorbed(look, 600) > 0.5


def test_content_that_falls_between_the_samples():
    data = np.zeros((200, 200, 200), np.uint8)
    data[2, 2, 2] = 9
    assert absorbed(default_look(pv.Volume(data)), [0, 9]).round().tolist() == [0, 1]
    data[50:100, 50:100, 50:100], data[120:170, 120:170, 120:170] = 1, 20
    assert absorbed(default_look(pv.Volume(data)), [0, 1, 9, 20]).round().tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(("value", "cause"), [(7, "constant: every voxel is 7"), (np.nan, "empty")])
def test_nothing_to_show(value, cause):
    with pytest.raises(pv.InputError, match=cause):
        default_look(pv.Volume(np.full((4, 4, 4), value)))


@given(
    arrays(
        float,
        array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=7),
        elements=st.sampled_from([np.nan, np.inf, -1000, 0, 1, 2, 40, 1e6]) | st.integers(-50, 50),
    )
)
def test_any_volume_gets_a_look_that_shows_something(data):
    finite = data[np.isfinite(data)]
    if len(np.unique(finite)) < 2:
        with pytest.raises(pv.InputError):
            default_look(pv.Volume(data))
        return
    for options in ({}, {"projection": "maximum"}, {"preset": "mr"}, {"preset": "glass"}):
        assert choose_look(pv.Volume(data), **options).transfer(finite)[:, 3].max() > 0
    volume = pv.Volume(data)
    others = [
        choose_overlay(volume, volume),
        scan_look(volume, inside=True),
        *(choose_look(volume, preset=p) for p in PRESETS),
    ]
    assert all(look.transfer.points[:, 4].any() for look in others)


def test_a_large_scan_is_not_copied():
    scan = np.broadcast_to(PHANTOMS["ct"].astype(np.int16)[:, :, 20].repeat(8, 0).repeat(8, 1), (600, 560, 488))
    tracemalloc.start()
    default_look(pv.Volume(scan))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.15 * scan.nbytes


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_shows_its_subject_and_no_air(preset):
    name = "ct" if preset.startswith("ct") else {"signed": "t-map", "tomogram": "tomogram"}.get(preset, "head")
    look = look_of(name, preset=preset)
    assert absorbed(look, -1000 if name == "ct" else 0) < 0.01
    assert absorbed(look, PHANTOMS[name]).max() > 0.2


def test_lit_presets_have_occlusion_except_the_papers():
    volume = pv.Volume(PHANTOMS["head"][::2, ::2, ::2])
    for preset in PRESETS:
        lighting = choose_look(volume, preset=preset).lighting
        assert lighting is None or (lighting.occlusion == 0) == preset.startswith("paper")


def test_ct_presets_are_in_hounsfield_units_or_calibrated_to_them():
    assert window_of(look_of("ct", preset="CT bone")) == (150, 700)
    offset = choose_look(pv.Volume(PHANTOMS["ct"] + 1024, SPACING), preset="ct_bone")
    assert window_of(offset) == pytest.approx((1174, 1724), abs=25)


@pytest.mark.parametrize("options", [{}, {"preset": "ct-bone"}, {"projection": "maximum"}])
def test_window_and_level(options):
    assert window_of(look_of("ct", window=400, level=40, **options)) == pytest.approx((-160, 240))
    assert np.mean(window_of(look_of("ct", level=300, **options))) == pytest.approx(300)
    assert np.ptp(window_of(look_of("ct", window=50, **options))) == pytest.approx(50)


def test_window_of_an_inverted_volume_falls():
    look = choose_look(pv.Volume(-PHANTOMS["head"], inverted=True), window=100, level=-100)
    assert window_of(look) == pytest.approx((-50, -150))


def test_colormap_changes_only_the_colours():
    from matplotlib import colormaps

    plain, colored = look_of("ct", preset="ct-bone"), look_of("ct", preset="ct-bone", colormap="Viridis")
    values = np.linspace(150, 700, 256)
    np.testing.assert_allclose(colored.transfer(values)[:, :3], colormaps["viridis"].colors, atol=2 / 255)
    np.testing.assert_allclose(absorbed(colored, values), absorbed(plain, values), atol=1e-9)


@pytest.mark.parametrize("name", ["viridis", "hot", "turbo"])
def test_a_colormap_leaves_few_points(name):
    assert len(look_of("ct", preset="ct-bone", colormap=name).transfer.points) < 35


@pytest.mark.parametrize("projection", ["composite", "maximum"])
@pytest.mark.parametrize(("name", "top"), [("Green", (0, 1, 0)), ("magenta", (1, 0, 1)), ("#ff8000", (1, 0.502, 0))])
def test_a_colour_is_an_even_ramp_from_black(name, top, projection):
    colors = look_of("ct", window=400, level=200, colormap=name, projection=projection).transfer([0, 200, 400])
    shown = colors[:, :3] * (colors[:, 3:] if projection == "maximum" else 1)
    np.testing.assert_allclose(shown, np.outer([0, 0.5, 1], top), atol=0.001)


def test_maximum_is_a_grey_ramp():
    look = look_of("angiogram", projection="maximum")
    colors = look.transfer([0, 125, 800])
    air, tissue, vessel = colors[:, 3]
    assert (look.projection, look.lighting) == ("maximum", None)
    assert (colors[:, :3] == 1).all()
    assert air == 0 < tissue < 0.3 < 0.9 < vessel
    assert look_of("ct", preset="ct-bone", projection="maximum").transfer(425)[3] == pytest.approx(0.5)


def test_a_file_keeps_its_projection_unless_told(tmp_path):
    save_look(look_of("ct", projection="maximum"), path := tmp_path / "look.toml")
    assert look_of("ct", transfer=path).projection == "maximum"
    assert look_of("ct", transfer=path, projection="composite").projection == "composite"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "bones"}, "choose from .*ct-bone"),
        ({"colormap": "virdis"}, "viridis"),
        ({"window": 0}, "window must be above zero"),
        ({"level": np.nan}, "level must be a finite"),
        ({"projection": "mean"}, "composite, maximum"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(pv.InputError, match=cause):
        look_of("ct", **options)


def test_choosing_imports_nothing_heavy():
    code = "import sys, plenovol.looks.choose; print({'matplotlib', 'pydantic', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["ct", "head", "cloud"])
def test_a_thin_slab_does_not_fade_as_it_gets_thinner(name):
    def face(millimetres):
        volume = pv.Volume(PHANTOMS[name][:, :, 19:27], np.diag([3, 3.4, millimetres / 8, 1]))
        return pv.render(volume, size=32, grid=1, unlit=True).views.mean()

    assert face(2) == pytest.approx(face(16), rel=0.2)
