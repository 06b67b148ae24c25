import json

import numpy as np
import pytest
from display_props import SERIAL, calibration_file, command, numbered_field, pixels, scan_file, visual_json
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

import plenovol as pv
from plenovol.core.display import DISPLAYS
from plenovol.fields.displays.calibration import load_calibration, parse_calibration
from plenovol.fields.displays.native import native_image

PORTRAIT = {"screenW": 1536, "screenH": 2048}
GO = {"pitch": 80.756, "slope": -6.66381, "center": 0.131987, "DPI": 491, "screenW": 1440, "screenH": 2560}


def view_numbers(text, display):
    return native_image(numbered_field(display.with_tile(4, 4)), parse_calibration(text))


def plain_view_numbers(text, views):
    """The vendor's shader, in double precision. Only its old one, for files of version 1, reads invView."""
    file = json.loads(text)
    c = {"flipImageX": 0, "flipSubp": 0, "CellPatternMode": 0}
    c |= {name: entry["value"] for name, entry in file.items() if isinstance(entry, dict)}
    usual_order = c["invView"] or file["configVersion"] != "1.0"
    width, height, flip = int(c["screenW"]), int(c["screenH"]), -1 if c["flipImageX"] else 1
    pitch = c["pitch"] * width / c["DPI"] * np.cos(np.arctan(1 / c["slope"]))
    y, x = np.indices((height, width))
    u, v, up = (x + 0.5) / width, 1 - (y + 0.5) / height, height - 1 - y
    result = []
    for k in (2, 1, 0) if c["flipSubp"] else (0, 1, 2):
        du, dv = flip * k / 3, 0
        if cells := file.get("subpixelCells"):
            cell = [0 * x, (x + up) % 2, x % 2, (up + 2 * (x % 2)) % 4, up % 2][int(c["CellPatternMode"])]
            du, dv = (np.array([e[f"{'RGB'[k]}Offset{a}"] for e in cells])[cell % len(cells)] for a in "XY")
        phase = pitch * (u + du / width + (v + dv / height) * flip * height / (width * c["slope"])) - c["center"]
        result.append(np.minimum(views * (1 - phase % 1 if usual_order else phase % 1), views - 1).astype(int))
    return np.dstack(result)


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("portrait", PORTRAIT, {(0, 0): [11, 8, 6], (1, 0): [3, 1, 46], (0, 1): [10, 7, 5],
                                (100, 200): [33, 30, 28], (768, 1024): [44, 41, 39],
                                (1535, 2047): [38, 35, 32]}),
        ("go", GO, {(0, 0): [34, 30, 27], (1, 0): [23, 20, 16], (0, 1): [32, 29, 25],
                    (100, 200): [24, 21, 17], (720, 1280): [11, 7, 4], (1439, 2559): [0, 62, 59]}),
    ],
)  # fmt: skip
def test_worked_examples(name, unit, expected):
    image = view_numbers(visual_json(**unit), DISPLAYS[name])
    assert {(x, y): image[y, x].tolist() for x, y in expected} == expected


@given(
    st.integers(0, 2**32),
    st.integers(0, 4),
    st.integers(0, 4),
    st.lists(st.integers(0, 1), min_size=3, max_size=3),
)
def test_flags_and_cells_match_the_plain_formula(seed, mode, count, flags):
    random = np.random.default_rng(seed)
    cells = [{f"{c}Offset{a}": random.uniform(-0.5, 0.5) for a in "YX" for c in "BGR"} for _ in range(count)]
    optics = {
        "pitch": random.uniform(40, 90),
        "slope": random.uniform(-9, 9),
        "center": random.uniform(-1, 1),
    }
    flags = dict(zip(("invView", "flipImageX", "flipSubp"), flags, strict=True))
    text = visual_json(cells, CellPatternMode=mode, **optics, **flags)
    assert (view_numbers(text, DISPLAYS["portrait"]) != plain_view_numbers(text, 48)).mean() < 2e-4


@pytest.mark.parametrize(("file", "name"), [("visual_portrait", "portrait"), ("visual_4k_v3", "16-landscape")])
def test_real_calibrations(data, file, name):
    path = data / "displays" / f"{file}.json"
    display = load_calibration(path).display()
    assert display == DISPLAYS[name]
    expected = plain_view_numbers(path.read_text(), display.views)
    assert (view_numbers(path.read_text(), display) != expected).mean() < 2e-5


def test_a_version_3_unit_has_the_usual_view_order_whatever_its_flag():
    def numbers(version, flag):
        text = visual_json(invView=flag).replace('"configVersion": "1.0"', f'"configVersion": "{version}"')
        return view_numbers(text, DISPLAYS["portrait"]).astype(int)

    usual = numbers("1.0", 1)
    assert np.array_equal(numbers("3.0", 0), usual) and np.array_equal(numbers("3.0", 1), usual)
    assert (numbers("1.0", 0) == 47 - usual).mean() > 0.999


def test_the_picture_is_stretched_over_the_panel_upright():
    picture = np.random.default_rng(0).integers(0, 256, (20, 15, 3), np.uint8)
    image = native_image(pv.LightField(np.tile(picture, (1, 5, 1, 1, 1))), parse_calibration(visual_json()))
    at = (np.indices((128, 96)) + 0.5) / 6.4 - 0.5
    expected = np.dstack([map_coordinates(picture[..., k], at, float, order=1, mode="nearest") for k in range(3)])
    assert np.abs(image - expected).max() < 0.51


def test_a_calibration_alone_gives_the_native_image_and_its_serial_goes_nowhere(tmp_path, capsys):
    options = [
        "--calibration",
        calibration_file(tmp_path),
        "--size",
        "30x40",
        "--save-recipe",
        tmp_path / "r.toml",
    ]
    assert command("render", scan_file(tmp_path), "-o", tmp_path / "n.png", "-o", tmp_path / "q.jpg", *options) == 0
    assert pixels(tmp_path / "n.png").shape == (128, 96, 3)
    written = [(tmp_path / name).read_text("latin1") for name in ("n.png", "q_qs8x6a0.75.jpg", "r.toml")]
    assert SERIAL[-7:] not in "".join([*written, *capsys.readouterr(), repr(parse_calibration(visual_json()))])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (visual_json()[:-9], "JSON"),
        ("[]", "object"),
        (visual_json().replace("pitch", "pich"), "pitch"),
        (visual_json(slope=0), "slope"),
        (visual_json(center=float("nan")), "center"),
        (visual_json(screenW=1e9), "screenW"),
        (visual_json(flipImageY=1), "flipImageY"),
        (visual_json([{"ROffsetX": 0}]), "ROffsetY"),
        (visual_json(screenW=256), "stretched"),
    ],
)
def test_bad_calibrations(tmp_path, text, cause):
    (tmp_path / "visual.json").write_text(text)
    field = numbered_field(DISPLAYS["portrait"].with_tile(4, 4))
    with pytest.raises(pv.InputError, match=cause) as refusal:
        pv.save(field, tmp_path / "n.png", calibration=tmp_path / "visual.json")
    assert SERIAL[-7:] not in str(refusal.value)


def test_a_calibration_saved_by_notepad(tmp_path):
    (tmp_path / "v.json").write_text(json.dumps(json.loads(visual_json()), indent=2), "utf-8-sig", newline="\r\n")
    assert load_calibration(tmp_path / "v.json") == parse_calibration(visual_json())
