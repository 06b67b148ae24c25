"""Light fields as other tools leave them, and files that are wrong."""

import io
import struct
import zipfile
import zlib

import h5py
import numpy as np
import pytest
from imagecodecs import png_encode
from PIL import Image
from scipy.io import savemat

import plenovol as pv
from plenovol.fields.analysis.refocus import focus_range


def write_folder(path, views, name):
    for row, column in np.ndindex(views.shape[:2]):
        Image.fromarray(views[row, column]).save(path / name(row, column))
    return path


@pytest.mark.parametrize(
    "name",
    [
        lambda row, column: f"{row:02}_{column:02}.png",
        lambda row, column: f"scan2 view {row + 9}-{column + 8}.PNG",
        lambda row, column: f"cam_{row - 1}_{column - 2}.tif",
        lambda row, column: f"out_{row:02}_{column:02}_-{859 - 7 * row}.{column}5_{1022 + column}.89_.png",
    ],
)
def test_names_with_a_row_and_a_column(field, tmp_path, name):
    write_folder(tmp_path, field.views, name)
    Image.new("RGB", (5, 5)).save(tmp_path / "preview1.png")
    (tmp_path / "._00_00.png").write_text("left by macOS")
    assert np.array_equal(pv.load_light_field(tmp_path).views, field.views)


def test_names_with_a_running_number(field, tmp_path):
    write_folder(tmp_path, field.views, lambda row, column: f"view{4 * row + column + 1}.png")
    with pytest.raises(pv.InputError, match="--input-grid"):
        pv.load_light_field(tmp_path)
    assert np.array_equal(pv.load_light_field(tmp_path, grid=(3, 4)).views, field.views)


def test_a_bad_view_is_named(field, tmp_path):
    view = write_folder(tmp_path, field.views, "{}_{}.png".format) / "1_2.png"
    view.write_bytes(view.read_bytes()[:200])
    with pytest.raises(pv.InputError, match=r"1_2\.png: it is cut off"):
        pv.load_light_field(tmp_path)
    Image.new("RGB", (5, 5)).save(view)
    with pytest.raises(pv.InputError, match=r"1_2\.png differs"):
        pv.load_light_field(tmp_path)
    view.unlink()
    with pytest.raises(pv.InputError, match="missing"):
        pv.load_light_field(tmp_path)


@pytest.mark.parametrize(
    "disorder",
    [
        lambda views: views,
        lambda views: views.swapaxes(0, 1),
        lambda views: views[::-1],
        lambda views: views[::-1].swapaxes(0, 1),
    ],
)
def test_parallax_puts_views_in_order(plane, tmp_path, disorder):
    views = plane(1, 3, 5)
    write_folder(tmp_path, disorder(views), "{}_{}.png".format)
    assert np.array_equal(pv.load_light_field(tmp_path).views, views)
    assert np.array_equal(pv.load_light_field(tmp_path, as_stored=True).views, disorder(views))


@pytest.mark.parametrize("disparity", [0, 5, 9, 14])
def test_parallax_too_small_or_large_to_measure_changes_nothing(plane, tmp_path, disparity):
    views = plane(disparity, 3, 3)
    assert np.array_equal(pv.load_light_field(write_folder(tmp_path, views, "{}_{}.png".format)).views, views)


def test_a_mosaic_needs_to_be_described(field, tmp_path):
    Image.fromarray(np.vstack([np.hstack(row) for row in field.views])).save(path := tmp_path / "a.png")
    with pytest.raises(pv.InputError, match="--input-layout"):
        pv.load_light_field(path)
    with pytest.raises(pv.InputError, match="do not divide"):
        pv.load_light_field(path, layout="mosaic", grid=(4, 3))
    assert np.array_equal(pv.load_light_field(path, layout="mosaic", grid=(3, 4)).views, field.views)


@pytest.mark.parametrize(("suffix", "aspect"), [("_qs4x3a.75", 0.75), ("_qs4x3a1.6 (1)", 1.6), ("_qs4x3", 20 / 14)])
def test_a_quilt_starts_at_the_bottom_left(field, tmp_path, suffix, aspect):
    tiles = np.vstack([np.hstack(row) for row in field.views[::-1]])
    Image.fromarray(np.pad(tiles, ((2, 0), (0, 3), (0, 0)))).save(path := tmp_path / f"a{suffix}.png")
    quilt = pv.load_light_field(path)
    assert np.array_equal(quilt.views[0], field.views.reshape(12, 14, 20, 3))
    assert quilt.rig.camera.aspect == pytest.approx(aspect)


def test_eslf(tmp_path):
    views = np.random.default_rng(0).integers(0, 256, (14, 14, 5, 7, 3), np.uint8)
    picture = np.full((70, 98, 4), 900, np.uint16)
    for row, column in np.ndindex(14, 14):
        picture[row::14, column::14, :3] = views[row, column] * np.uint16(257)
    (path := tmp_path / "flowers_eslf.png").write_bytes(png_encode(picture[:-1].copy()))
    assert np.array_equal(pv.load_light_field(path, as_stored=True).views, views[3:11, 3:11])
    assert np.allclose(pv.load_light_field(path).views, 255 * (views[3:11, 3:11] / 255) ** (1 / 2.2), atol=0.51)
    views[13, :, -1] = 0
    assert np.array_equal(pv.load_light_field(path, grid=(14, 14), as_stored=True).views, views)


def test_arrays_of_other_tools(field, tmp_path):
    floats = field.views / 255
    np.save(tmp_path / "a.npy", floats)
    np.savez_compressed(tmp_path / "a.npz", field.views * np.uint16(257))
    savemat(tmp_path / "old.mat", {"LF": floats})
    for name, array in (("hci.h5", field.views), ("new.mat", floats.T)):
        with h5py.File(tmp_path / name, "w") as file:
            file["LF"] = array
    for path in tmp_path.iterdir():
        assert np.array_equal(pv.load_light_field(path).views, field.views), path.name


def test_parameters_as_people_edit_them(field, tmp_path):
    scene = pv.save(field, tmp_path / "scene", format="hci")
    (scene / "light-field.json").unlink()
    rig, text = pv.load_light_field(scene).rig, (scene / "parameters.cfg").read_text()
    edited = text.replace("num_cams_x = 4", '  NUM_CAMS_X: "4.0"  # 100% of them').replace("\n", "\r\n")
    (scene / "parameters.cfg").write_text(edited, "utf-8-sig")
    assert pv.load_light_field(scene).rig == rig
    for old, new, cause in [
        ("baseline_mm = 2.5", "baseline_mm = 2,5", "baseline_mm must be"),
        ("baseline_mm = 2.5", "", "no baseline_mm"),
        ("num_cams_x = 4", "num_cams_x = 3", "more views"),
        ("num_cams_x = 4", "num_cams_x = 4000000", "from 1 to 1024"),
        ("x_px = 20", "x_px = 21", "not the size"),
    ]:
        (scene / "parameters.cfg").write_text(text.replace(old, new))
        with pytest.raises(pv.InputError, match=cause):
            pv.load_light_field(scene)


def test_absurd_sizes_are_refused(tmp_path):
    shape, header = (1000, 1000, 4000, 4000, 3), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": shape})
    (tmp_path / "a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("views.npy", header.getvalue())
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("LF", shape, np.uint8, chunks=(1, 1, 8, 8, 3))
    png = bytearray(png_encode(np.zeros((2, 2, 3), np.uint8)))
    png[16:24] = struct.pack(">II", 900_000, 900_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a_qs8x6.png").write_bytes(png)
    for path in tmp_path.iterdir():
        with pytest.raises(pv.InputError, match="cut off" if path.suffix == ".npy" else "limit"):
            pv.load_light_field(path)


def test_nothing_is_unpickled_or_fetched_from_other_files(field, tmp_path):
    np.savez(tmp_path / "a.npz", views=np.array([print], object))
    with pytest.raises(pv.InputError, match="damaged"):
        pv.load_light_field(tmp_path / "a.npz")
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["LF"] = h5py.ExternalLink(str(pv.save(field, tmp_path / "other.h5")), "LF")
    with pytest.raises(pv.InputError, match="link"):
        pv.load_light_field(tmp_path / "link.h5")


@pytest.mark.parametrize(("name", "format"), [("a.npz", None), ("a.npy", None), ("a.h5", None), ("a.png", "lenslet")])
def test_a_cut_off_file_is_refused(field, tmp_path, name, format):
    whole = (path := pv.save(field, tmp_path / name, format=format)).read_bytes()
    for length in (0, 10, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(pv.InputError, match="cut off"):
            pv.load_light_field(path)


@pytest.mark.parametrize(
    ("name", "is_swapped"),
    [("hci_antinous", False), ("lytro_2067", False), ("lytro_img0001", True), ("lytro_img0002", True)],
)
def test_real_photographs(data, name, is_swapped):
    views = pv.load_light_field(data / "photos" / name).views
    stored = Image.open(data / "photos" / name / ("05_01.png" if is_swapped else "01_05.png"))
    assert views.shape == (8, 8, 256, 256, 3) and np.array_equal(views[1, 5], stored)


def test_a_real_quilt(data):
    quilt = pv.load_light_field(data / "displays" / "quilt_example01.png", layout="quilt", grid=(8, 4))
    steps = np.abs(np.diff(quilt.views[0, :, ::4, ::4].astype(int), axis=0)).mean(axis=(1, 2, 3))
    assert quilt.views.shape == (1, 32, 256, 512, 3) and steps.max() < 1.5 * np.median(steps)
    assert np.ptp(focus_range(quilt)) > 1
