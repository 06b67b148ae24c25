"""What we write reads back, and is what other tools expect."""

import configparser
import errno
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import plenovol as pv
from plenovol.fields.formats import folder

OWN = [
    ("a.npz", None),
    ("views", None),
    ("scene", "hci"),
    ("a.png", "lenslet"),
    ("a.h5", None),
    ("a.mat", None),
]


def contents(path):
    return {entry.name: entry.read_bytes() for entry in path.iterdir()}


def read_pfm(path):
    magic, size, scale, body = path.read_bytes().split(b"\n", 3)
    assert magic == b"Pf" and float(scale) == -1
    return np.frombuffer(body, "<f4").reshape([int(side) for side in size.split()][::-1])[::-1]


@pytest.mark.parametrize(("name", "format"), OWN)
def test_everything_comes_back(field, tmp_path, name, format):
    back = pv.load_light_field(pv.save(field, tmp_path / name, format=format))
    assert np.array_equal(back.views, field.views)
    assert (back.rig, back.method, back.times, back.estimated_psnr) == (
        field.rig,
        "auto",
        field.times,
        np.inf,
    )
    assert format == "lenslet" or np.array_equal(back.depth, field.depth)


@given(st.tuples(*[st.integers(1, 4)] * 4), st.sampled_from([each for each in OWN if each[1] != "hci"]))
def test_any_shape_comes_back(tmp_path_factory, shape, output):
    views = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    path = pv.save(pv.LightField(views), tmp_path_factory.mktemp("any") / output[0], format=output[1])
    back = pv.load_light_field(path)
    assert np.array_equal(back.views, views) and back.rig is None


def test_a_display_rig_comes_back(field, tmp_path):
    rig = pv.Rig.display(field.rig.camera, pv.Display(4, 3, (82, 43), 0.75))
    shown = pv.LightField(field.views.reshape(1, 12, 14, 20, 3), rig)
    assert pv.load_light_field(pv.save(shown, tmp_path / "a.npz")).rig == rig
    quilt = pv.load_light_field(pv.save(shown, tmp_path / "a.png"))
    assert np.array_equal(quilt.views, shown.views) and quilt.rig.camera.aspect == 0.75
    with pytest.raises(pv.InputError, match="evenly spaced grid"):
        pv.save(replace(shown, depth=field.depth), tmp_path / "scene", format="hci")


def test_version_1_still_loads():
    old = pv.load_light_field(Path(__file__).with_name("version1.npz"))
    assert np.array_equal(old.views, np.arange(216, dtype=np.uint8).reshape(2, 3, 3, 4, 3))
    assert old.rig == pv.Rig.grid(pv.Camera((1, 200, 3), (1, 0, 3), fov=20, size=(4, 3)), 2, 3, 1.5)
    assert (old.method, old.times, old.estimated_psnr) == ("auto", {"layers": 0.5}, 44.5)
    assert old.depth[0].tolist() == [np.inf, 191, 192, 193]


@pytest.mark.parametrize("name", ["a.npz", "a.png", "a.h5", "folder"])
def test_a_version_1_estimate_stays_one_against_direct(tmp_path, name):
    old = pv.load_light_field(Path(__file__).with_name("version1.npz"))
    for field in (old, pv.load_light_field(pv.save(old, tmp_path / name))):
        assert field.psnr_against == "direct" and field.summary().endswith("44.5 dB PSNR from the direct render")
    new = pv.load_light_field(pv.save(replace(old, psnr_against="true"), tmp_path / name))
    assert new.summary().endswith("44.5 dB PSNR from the true picture")


def test_a_newer_version_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("light-field.json", json.dumps({"version": 3, "grid": "other"}))
    with pytest.raises(pv.InputError, match="version 3"):
        pv.load_light_field(tmp_path / "a.npz")


def test_numpy_opens_our_file(field, tmp_path):
    with np.load(pv.save(field, tmp_path / "a.npz"), allow_pickle=False) as stored:
        assert np.array_equal(stored["views"], field.views) and np.array_equal(stored["depth"], field.depth)


def test_a_lenslet_holds_one_point_in_every_view(field, tmp_path):
    picture = np.asarray(Image.open(pv.save(field, tmp_path / "a.png", format="lenslet")))
    for row, column in np.ndindex(3, 4):
        assert np.array_equal(picture[row::3, column::4], field.views[row, column])


@pytest.mark.parametrize("name", ["a.h5", "a.mat"])
def test_basiclfsr_gets_floats_with_the_axes_reversed(field, tmp_path, name):
    from scipy.io.matlab import matfile_version

    with h5py.File(pv.save(field, tmp_path / name)) as file:
        assert np.allclose(file["LF"][...].T, field.views / 255, atol=1e-7)
    assert name == "a.h5" or matfile_version(tmp_path / name) == (2, 0)


@pytest.mark.parametrize("parallel", [False, True])
def test_hci_files_agree_with_the_benchmarks_formula_and_our_cameras(field, tmp_path, parallel):
    field = replace(field, rig=replace(field.rig, parallel=parallel))
    scene = pv.save(field, tmp_path / "scene", format="hci")
    (parameters := configparser.ConfigParser()).read(scene / "parameters.cfg")
    lens, cameras = (
        {key: float(text) for key, text in parameters[part].items()} for part in ("intrinsics", "extrinsics")
    )
    disparity, depth = read_pfm(scene / "gt_disp_lowres.pfm"), read_pfm(scene / "gt_depth_lowres.pfm")
    focal = lens["focal_length_mm"] * 20 / lens["sensor_size_mm"]
    expected = cameras["baseline_mm"] / 1000 * focal * (1 / depth - 1 / cameras["focus_distance_m"])
    assert np.allclose(disparity, expected, atol=1e-5) and np.isfinite(depth).all()
    assert (
        float(parameters["meta"]["disp_min"])
        <= disparity.min()
        < disparity.max()
        <= float(parameters["meta"]["disp_max"])
    )
    assert np.array_equal(np.asarray(Image.open(scene / "mask_valid_lowres.png")) > 0, np.isfinite(field.depth))
    assert np.array_equal(Image.open(scene / "input_Cam006.png"), field.views[1, 2])

    camera = field.rig.camera
    point = camera.position + camera.axes[2] * field.depth[7, 9]
    moved = np.subtract(field.rig.project(point, 2, 3), field.rig.project(point, 1, 2))
    assert moved == pytest.approx([-disparity[7, 9]] * 2, abs=1e-5)

    (scene / "light-field.json").unlink()
    foreign, seen = pv.load_light_field(scene), np.isfinite(field.depth)
    assert np.array_equal(foreign.views, field.views)
    assert np.allclose(foreign.depth[seen], field.depth[seen], rtol=1e-5)
    assert foreign.rig.project((40, -30, 25), 0, 3) == pytest.approx(field.rig.project((40, -30, 25), 0, 3))


def test_depth_and_disparity_as_numbers_and_pictures(field, tmp_path):
    assert np.array_equal(read_pfm(pv.save(field, tmp_path / "a.pfm")), field.depth)
    assert np.array_equal(tifffile.imread(pv.save(field, tmp_path / "a.tif")), field.depth)
    disparity = np.load(pv.save(field, tmp_path / "a.npy", format="disparity"))
    seen, near = np.isfinite(field.depth), field.depth < field.rig.camera.distance
    assert np.array_equal(np.isnan(disparity), ~seen) and np.array_equal(disparity > 0, near)

    colours = np.asarray(Image.open(pv.save(field, tmp_path / "a.png", format="disparity"))).astype(int)
    assert not colours[~seen].any()
    assert (colours[disparity > 0.01] @ [1, 0, -1] > 0).all() and (colours[disparity < -0.01] @ [1, 0, -1] < 0).all()
    grey = np.asarray(Image.open(pv.save(field, tmp_path / "a.png", format="depth")).convert("L"))
    assert np.corrcoef(grey[seen], field.depth[seen])[0, 1] < -0.98


def test_writing_again_replaces_our_files_and_no_others(field, tmp_path):
    path = pv.save(field, tmp_path / "views")
    (path / "notes.txt").write_text("mine")
    (path / "09_09.png").write_text("mine too")
    small = pv.LightField(field.views[:1, :2])
    pv.save(small, path)
    assert set(contents(path)) == {"00_00.png", "00_01.png", "light-field.json", "notes.txt", "09_09.png"}
    assert np.array_equal(pv.load_light_field(path).views, small.views)


def test_someone_elses_view_is_not_overwritten(field, tmp_path):
    (tmp_path / "01_01.png").write_text("mine")
    with pytest.raises(pv.InputError, match=r"01_01\.png"):
        pv.save(field, tmp_path)
    assert contents(tmp_path) == {"01_01.png": b"mine"}


def test_a_record_cannot_name_files_outside_its_folder(field, tmp_path):
    path = pv.save(field, tmp_path / "views")
    (tmp_path / "keep.png").write_text("mine")
    record = json.loads((path / "light-field.json").read_text())
    record["files"].append("../keep.png")
    (path / "light-field.json").write_text(json.dumps(record))
    with pytest.raises(pv.InputError, match="outside"):
        pv.load_light_field(path)
    pv.save(field, path)
    assert (tmp_path / "keep.png").read_text() == "mine"


@pytest.mark.parametrize("stage", ["writing", "moving"])
def test_a_failure_leaves_the_old_folder_whole(field, tmp_path, monkeypatch, stage):
    path = pv.save(field, tmp_path / "views")
    before, rename, failures = contents(path), Path.rename, [OSError(errno.ENOSPC, "No space left on device")]

    def fail(*_, **__):
        raise failures[0]

    def fail_once(source, target):
        if failures and target == path / "01_01.png":
            raise failures.pop()
        return rename(source, target)

    monkeypatch.setattr(*((folder, "write_numbers", fail) if stage == "writing" else (Path, "rename", fail_once)))
    with pytest.raises(pv.InputError, match="No space"):
        pv.save(replace(field, views=255 - field.views), path)
    assert contents(path) == before and list(tmp_path.iterdir()) == [path]


def test_render_finds_depth_for_the_formats_that_need_it(command):
    radius = np.linalg.norm(np.indices((16, 16, 16)) - 7.5, axis=0)
    np.save("ball.npy", np.clip(7 - radius, 0, 1))
    status, printed = command("render ball.npy --size 24 --grid 3 --method direct --format hci -o scene")
    assert status == 0, printed
    assert read_pfm(Path("scene/gt_disp_lowres.pfm"))[12, 12] > 0
    assert command("convert scene -o a.h5 -o a.npy")[0] == 0
    assert np.array_equal(pv.load_light_field("a.h5").views, np.load("a.npy"))
    assert "overwrite the input" in command("convert scene -o scene")[1]
