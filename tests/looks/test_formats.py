import json
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plenovol import InputError, Lighting, TransferFunction, Volume
from plenovol.core.scene import Look
from plenovol.looks.default import default_look
from plenovol.looks.formats.native import LookTable, save_look
from plenovol.looks.load import MOST_BYTES, load_look, look_names

# 5 x 9 x 17 voxels of 1 x 2 x 4 mm, from -1000 to 1000
VOLUME = Volume(np.linspace(-1000, 1000, 765).reshape(5, 9, 17), np.diag([1.0, 2, 4, 1]))

VP = "1\n1\n0.6\n0.2\n0.3\n12\n6 0 0 100 0 100 0.5\n4 0 0 70 1\n8 0 1 0 0 200 0 0 1\n"
XML = """<MRML>
<VolumeProperty name="CT-Red" shade="0" scalarOpacity="4 0 0 10 1" colorTransfer="4 0 1 0 0"/>
<VolumeProperty name="CT-Blue" shade="1" ambient="0.4" scalarOpacity="4 0 0 10 1" colorTransfer="4 0 0 0 1"
  gradientOpacity="4 0 1 255 1"/>
</MRML>"""
ITF = """<InviwoWorkspace><maskMin content="{low}"/><maskMax content="1"/><type content="{type}"/><Points>
<Point><pos content="0"/><rgba x="-1.1" y="0" z="0" w="0"/></Point>
<Point><pos content="1"/><rgba x="1" y="1" z="0" w="0.5"/></Point></Points></InviwoWorkspace>"""
CLUT = """[FLT]\nmin={}\nmax={}\n[INT]\nnumnodes=2\n[BYT]\nnodeintensity0=51\nnodeintensity1=255
[RGBA255]\nnodergba0=0|0|0|0\nnodergba1=255|102|0|51"""
TOML = "version = 1\npoints = [[0, 0, 0, 0, 0], [10, 1, 1, 1, 0.5]]\n"


def vp_json(opacity, colors=((0, 1, 1, 1, 0.5, 0),), **extra):
    component = {
        "scalarOpacity": {"points": [{"x": x, "y": y, "midpoint": m, "sharpness": s} for x, y, m, s in opacity]},
        "rgbTransferFunction": {
            "points": [{"x": x, "color": rgb, "midpoint": m, "sharpness": s} for x, *rgb, m, s in colors]
        },
    }
    return json.dumps({"volumeProperties": [{"components": [component | extra]}]})


PARAVIEW = json.dumps([{"RGBPoints": [0, 0, 0, 0, 500, 1, 1, 1], "Points": [0, 0, 0.5, 0, 500, 1, 0.5, 0]}])
SAMPLES = {
    "a.vp": VP,
    "a.vp.json": vp_json([(0, 0, 0.5, 0), (10, 1, 0.5, 0)]),
    "a.json": PARAVIEW,
    "a.xml": XML.replace('<VolumeProperty name="CT-Red"', "<Other"),
    "a.itf": ITF.format(low=0, type=0),
    "a.clut": CLUT.format(0, 500),
    "a.toml": TOML,
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")

    def load(file, text, volume=VOLUME, name=None):
        (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_look(folder / file, volume, name)

    return load


@pytest.fixture(scope="module")
def vtk():
    return pytest.importorskip("vtkmodules.vtkRenderingCore")


def test_vp_has_a_jump_lighting_and_gradient_opacity_per_mean_spacing(load):
    look = load("a.vp", VP)
    assert look.lighting == Lighting(ambient=0.2, diffuse=0.6, specular=0.3, shininess=12)
    assert look.transfer.unit_distance == 1
    np.testing.assert_allclose(look.transfer([50, 150]), [[0.75, 0, 0.25, 0], [0.25, 0, 0.75, 0.5]])
    np.testing.assert_allclose(look.transfer.gradient_opacity, [[0, 0], [30, 1]])


def test_several_presets_are_listed_and_chosen_by_name(load, tmp_path):
    with pytest.raises(InputError, match="2 presets; name one of: CT-Red, CT-Blue"):
        load("a.xml", XML)
    with pytest.raises(InputError, match="'green': choose from CT-Red, CT-Blue"):
        load("a.xml", XML, name="green")
    assert load("a.xml", XML, name="CT-Red").lighting is None
    blue = load("a.xml", XML, name="ct blue")
    assert blue.lighting.ambient == 0.4
    assert blue.transfer.gradient_opacity is None
    assert blue.transfer(5).tolist() == [0, 0, 1, 0.5]

    (tmp_path / "twins.xml").write_text(XML.replace("Blue", "Red"))
    assert look_names(tmp_path / "twins.xml") == ["CT-Red 1", "CT-Red 2"]


def test_vp_json_options(load):
    gradient = {"points": [{"x": 0, "y": 0}, {"x": 7, "y": 1}]}
    text = vp_json([(0, 1, 0.5, 0)], gradientOpacity=gradient, scalarOpacityUnitDistance=2.5, shade=False)
    look = load("a.vp.json", text)
    assert (look.transfer.unit_distance, look.lighting) == (2.5, None)
    np.testing.assert_allclose(look.transfer.gradient_opacity, [[0, 0], [3, 1]])
    text = vp_json([(0, 1, 0.5, 0)], gradientOpacity=gradient, disableGradientOpacity=True)
    assert load("a.vp.json", text).transfer.gradient_opacity is None


@given(st.integers(0, 10**6))
def test_midpoints_and_sharpness_match_vtk(load, vtk, seed):
    from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction

    rng = np.random.default_rng(seed)

    def nodes(channels, sharpest):
        sharpness = rng.choice([0, sharpest, *rng.uniform(0, 0.98, 3)], 4)
        return np.column_stack([rng.random(4) * 100, rng.random((4, channels + 1)), sharpness]).tolist()

    # VTK documents a sharpness of 1 as a step, but 9.7 rounds it off in opacity curves.
    opacities, colors = nodes(1, 0.98), nodes(3, 1)
    opacity, color = vtkPiecewiseFunction(), vtk.vtkColorTransferFunction()
    for one, other in zip(opacities, colors, strict=True):
        opacity.AddPoint(*one)
        color.AddRGBPoint(*other)
    values = np.linspace(-5, 105, 301)
    expected = [(*color.GetColor(value), opacity.GetValue(value)) for value in values]
    np.testing.assert_allclose(load("a.vp.json", vp_json(opacities, colors)).transfer(values), expected, atol=0.005)


@pytest.mark.parametrize("space", ["RGB", "HSV", "WrappedHSV", "Lab", "Diverging", "Step"])
@pytest.mark.parametrize("seed", range(5))
def test_color_spaces_match_vtk(load, vtk, space, seed):
    rows = np.column_stack([[-900, -200, 300, 900], np.random.default_rng(seed).random((4, 3))])
    rows[seed % 4, 1:] = rows[seed % 4, 1:] if seed < 2 else 0.9
    color = vtk.vtkColorTransferFunction()
    getattr(color, f"SetColorSpaceTo{space.removeprefix('Wrapped')}")()
    color.SetHSVWrap(space == "WrappedHSV")
    for row in rows:
        color.AddRGBPoint(*row)
    preset = {"ColorSpace": space, "RGBPoints": rows.ravel().tolist(), "Points": [0, 1, 0.5, 0]}
    values = np.linspace(-999, 999, 200)
    actual = load("a.json", json.dumps([preset])).transfer(values)[:, :3]
    np.testing.assert_allclose(actual, [color.GetColor(value) for value in values], atol=0.02)


def test_paraview_keeps_values_that_suit_the_data_and_has_its_own_unit(load):
    transfer = load("a.json", PARAVIEW).transfer
    assert transfer.points[:, 0].tolist() == [0, 500]
    assert transfer.unit_distance == pytest.approx(np.linalg.norm([4, 16, 64]) / np.cbrt(4 * 8 * 16))


def test_paraview_stretches_a_general_preset_but_not_an_absolute_one(load, caplog):
    preset = {"RGBPoints": [0, 0, 0, 0, 1, 1, 1, 1], "OpacityPoints": [0, 0, 1, 1]}
    assert load("a.json", json.dumps(preset)).transfer.points[:, 0].tolist() == [-1000, 1000]
    assert "stretching" in caplog.text
    transfer = load("a.json", json.dumps(preset | {"AbsoluteRange": True})).transfer
    assert (transfer.points[:, 0].tolist(), transfer.unit_distance) == ([0, 1], 1)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.json", json.dumps([{"RGBPoints": [0, 0, 0, 0, 1, 1, 1, 0]}])),
        ("a.itf", ITF.format(low=0, type=0).replace('w="0"', 'w="1"').replace('w="0.5"', 'w="1"')),
    ],
)
def test_a_bare_colour_map_takes_the_default_opacity(load, file, text):
    values = np.linspace(-1000, 1000, 50)
    colors = load(file, text).transfer(values)
    np.testing.assert_allclose(colors[:, 3], default_look(VOLUME).transfer(values)[:, 3], atol=1e-12)
    np.testing.assert_allclose(colors[[0, -1], :3], [[0, 0, 0], [1, 1, 0]], atol=0.02)


def test_itf_ranges_mask_and_unit(load):
    transfer = load("a.itf", ITF.format(low=0.5, type=0)).transfer
    np.testing.assert_allclose(transfer([-1, 500, 2000])[:, 3], [0, 0.375, 0.5])
    assert transfer.unit_distance == pytest.approx(np.cbrt(5 * 18 * 68) / 150)
    eight_bit = Volume(np.arange(8, dtype=np.uint8).reshape(2, 2, 2))
    assert load("a.itf", ITF.format(low=0, type=0), eight_bit).transfer.points[:, 0].tolist() == [0, 255]
    assert load("a.itf", ITF.format(low=0, type=1)).transfer.points[:, 0].tolist() == [0, 1]


def test_older_itf(load):
    text = """<T><dataPoints><point><pos x="0.75" y="0.2"/><rgba x="1" y="0" z="0" w="0.2"/></point>
    </dataPoints></T>"""
    assert load("a.itf", text).transfer.points.tolist() == [[500, 1, 0, 0, 0.2]]


def test_clut_range_and_opacity_per_voxel(load):
    transfer = load("a.clut", CLUT.format(100, 600)).transfer
    np.testing.assert_allclose(transfer.points, [[200, 0, 0, 0, 0], [600, 1, 0.4, 0, 0.2]])
    assert transfer.unit_distance == pytest.approx(2)
    assert load("a.clut", CLUT.format(0, 0)).transfer.points[-1, 0] == pytest.approx(1000, abs=30)


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_toml_round_trip_is_exact(tmp_path_factory, seed, lit, edges):
    rng = np.random.default_rng(seed)
    points = rng.random((5, 5)) * (10.0 ** rng.integers(-20, 20), 1, 1, 1, 1)
    transfer = TransferFunction(points, rng.random() + 1e-9, rng.random((2, 2)) if edges else None)
    look = Look(transfer, Lighting(*rng.random(4), tuple(rng.normal(size=3))) if lit else None, "maximum")
    path = tmp_path_factory.getbasetemp() / "saved.toml"
    save_look(look, path)
    again = load_look(path, VOLUME)
    assert LookTable.from_look(again) == LookTable.from_look(look)
    assert np.array_equal(again.transfer.points, transfer.points)
    assert len(path.read_text().splitlines()) < 25


@pytest.mark.parametrize("file", SAMPLES)
def test_a_file_saved_on_windows_is_the_same(load, file):
    windows = b"\xef\xbb\xbf" + SAMPLES[file].replace("\n", "\r\n").encode() + b"\r\n"
    assert LookTable.from_look(load(file.upper(), windows)) == LookTable.from_look(load(file, SAMPLES[file]))


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.toml", TOML.replace("version = 1", "version = 3"), "version 3"),
        ("a.toml", TOML.replace("version = 1", ""), "version = 2"),
        ("a.toml", TOML.replace("points", "pionts"), "unknown key 'pionts'"),
        ("a.toml", TOML + "[lighting]\nambiant = 1", "unknown key 'lighting.ambiant'"),
        ("a.toml", TOML.replace("0.5]", "50]"), "opacity must be between 0 and 1"),
        ("a.toml", TOML.replace(", 0.5]", "]"), r"points\[2\]"),
        ("a.toml", TOML.replace("10", "nan"), "NaN"),
        ("a.toml", TOML.encode("utf-16"), "save it as UTF-8"),
        ("a.vp", VP[:20], "9 lines"),
        ("a.vp", VP[:-4], "announces 8 numbers"),
        (
            "a.vp.json",
            '{"@schema": "volume-property-schema-v2.0.0.json", "volumeProperties": []}',
            "version 2",
        ),
        ("a.json", '[{"Name": "x"}]', "'RGBPoints' is missing"),
        ("a.json", '[{"RGBPoints": [0, 255, 0, 0]}]', "between 0 and 1"),
        ("a.json", '[{"IndexedColors": [0, 0, 0]}]', "categories"),
        ("a.json", "[" * 100_000, "not laid out"),
        ("a.xml", "<MRML/>", "no transfer function"),
        ("a.clut", CLUT.format(0, 1).replace("numnodes=2", "numnodes=9999999999"), "'nodergba2' is missing"),
        ("a.clut", CLUT.format("0,5", 1), "min must hold plain numbers"),
        ("a.json", PARAVIEW[:30], "cut off"),
        ("a.itf", "", "empty"),
        ("a.csv", "", r"\.toml, \.vp"),
        pytest.param("a.json", b" " * (MOST_BYTES + 1), "too large", id="large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_by_cause(load, file, text, cause):
    with pytest.raises(InputError, match=cause):
        load(file, text)


def test_missing_file_and_wrong_suffix_to_save(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_look(tmp_path / "none.vp", VOLUME)
    with pytest.raises(InputError, match=r"\.toml"):
        save_look(default_look(VOLUME), tmp_path / "look.json")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("file", SAMPLES)
def test_damaged_files_load_or_fail_in_one_line(load, file):
    rng, refusals = random.Random(0), []
    for _ in range(150):
        text, at = SAMPLES[file], rng.randrange(len(SAMPLES[file]))
        junk = rng.choice(["", "-", "e999", "[]", "null", '"', "\n", "\0", "nan", "{}", "0"])
        try:
            load(file, text[:at] + junk + text[at + rng.randrange(4) :])
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert not any("\n" in refusal for refusal in refusals)


def test_real_files(data):
    files = sorted(path for path in (data / "transfer").glob("*/*"))
    assert len(files) > 10
    for path in files:
        for name in look_names(path):
            assert load_look(path, VOLUME, name).transfer.points[:, 4].max() > 0
    slicer = load_look(data / "transfer/slicer/presets.xml", VOLUME, "CT-Chest-Contrast-Enhanced")
    vtk_js = load_look(data / "transfer/paraview/MedicalColorPresets.json", VOLUME, "CT-Chest-Contrast-Enhanced")
    np.testing.assert_allclose(slicer.transfer.points, vtk_js.transfer.points)


def test_a_version_1_look_has_no_occlusion_and_a_new_one_keeps_its_own(tmp_path):
    (old := tmp_path / "old.toml").write_text(TOML + "[lighting]\nambient = 0.4\n")
    look = load_look(old, VOLUME)
    assert look.lighting.occlusion == 0
    save_look(replace(look, lighting=replace(look.lighting, occlusion=0.7)), new := tmp_path / "new.toml")
    assert new.read_text().startswith("version = 2")
    assert load_look(new, VOLUME).lighting.occlusion == 0.7
