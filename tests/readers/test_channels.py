"""Stains, colour volumes and vector fields, and what files say about their values."""

import json

import dicom_files
import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
import tifffile
import zarr
from numpy.lib.recfunctions import unstructured_to_structured
from readers.phantoms import OBLIQUE, save_vtk, vtk_image

from plenovol import Volume, count_frames, load_channels, load_volume
from plenovol.cli.main import run
from plenovol.readers import tiff
from plenovol.readers.load import channel_reader

RGBA = np.random.default_rng(0).integers(0, 256, (7, 6, 5, 4), np.uint8)
RGB = RGBA[..., :3]
STAINS = np.random.default_rng(1).integers(0, 4096, (2, 6, 3, 8, 10), np.uint16)  # t, z, c, y, x


def ramp(*top):
    return np.rint(np.outer(top, np.arange(256))).astype(np.uint8)


def pictures(voxels):
    return np.ascontiguousarray(voxels.transpose(2, 1, 0, 3))


def by_itk(voxels):
    return SimpleITK.GetImageFromArray(pictures(voxels), isVector=True)


def write_components(path, voxels):
    if path.suffix == ".tif":
        tifffile.imwrite(path, pictures(voxels), photometric="rgb", compression="zlib" if "zip" in path.name else None)
    elif path.name == "nibabel.nii":
        packed = unstructured_to_structured(voxels, names=list("RGBA")[: voxels.shape[-1]])
        nibabel.Nifti1Image(packed, OBLIQUE).to_filename(path)
    elif path.suffix == ".vti":
        save_vtk(path, vtk_image({"values": voxels}))
    else:
        SimpleITK.WriteImage(by_itk(voxels), path)
    return path


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("name", ["a.tif", "zip.tif", "nibabel.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.vtk", "a.vti"])
def test_a_colour_file_is_one_volume_with_its_colours(tmp_path, name, count):
    path = write_components(tmp_path / name, RGBA[..., :count])
    (volume,) = load_channels(path)
    np.testing.assert_array_equal(volume.colors, RGB)
    np.testing.assert_array_equal(volume.data, RGBA[..., 3] if count == 4 else RGB.max(axis=-1))
    green = load_volume(path, channel=1)
    assert green.colors is None and np.array_equal(green.data, RGB[..., 1])
    part = load_volume(path, region=((1, 7), (0, 6), (1, 5)), reduce=2)
    np.testing.assert_array_equal(part.colors, RGB[1:, :, 1:].reshape(3, 2, 3, 2, 2, 2, 3).mean(axis=(1, 3, 5)).round())


def test_colour_arrays_and_images_in_memory(tmp_path):
    image = nibabel.load(write_components(tmp_path / "nibabel.nii", RGB))
    for source, axes in (
        (RGB, None),
        (RGB[:, :, :, None], None),
        (pictures(RGB), "zyxc"),
        (by_itk(RGB), None),
        (image, None),
    ):
        np.testing.assert_array_equal(load_volume(source, axes=axes).colors, RGB)
    assert count_frames(RGB) == 3 and np.array_equal(load_volume(RGB, frame=2).data, RGB[..., 2])


def test_a_volume_keeps_its_colours_values_and_hints_when_cropped():
    volume = Volume(RGBA[..., 3] - 99.5, OBLIQUE, colors=RGB)
    part = load_volume(volume, region=((1, 4), (0, 6), (2, 5)))
    assert np.array_equal(part.colors, RGB[1:4, :, 2:]) and np.array_equal(part.data, volume.data[1:4, :, 2:])


def test_grey_has_no_colours_deep_colour_is_scaled_and_a_white_ground_is_empty(tmp_path):
    assert load_volume(RGB[..., [0, 0, 0]]).colors is None
    for deep in (np.rint(RGB * (4095 / 255)).astype(np.uint16), RGB.astype(np.uint16) * 257, RGB / np.float32(255)):
        np.testing.assert_array_equal(load_volume(write_components(tmp_path / "a.tif", deep)).colors, RGB)
    section = np.full((9, 9, 9, 3), 250, np.uint8)
    section[2:7, 2:7] = 255, 105, 180
    volume = load_volume(section)
    assert (volume.data[0, 0, 0], volume.data[4, 4, 4]) == (5, 150) and np.array_equal(volume.colors, section)


def test_dicom_in_colour_and_in_palette_colour(tmp_path):
    for k, plane in enumerate(pictures(RGB)):
        dataset = dicom_files.image(plane[..., 0], (0, 0, k), SamplesPerPixel=3, PlanarConfiguration=0)
        dataset.PhotometricInterpretation, dataset.PixelData = "RGB", plane.tobytes()
        dicom_files.save(dataset, tmp_path / f"rgb/{k}")
    np.testing.assert_array_equal(load_volume(tmp_path / "rgb").colors, RGB)
    table = ramp(1, 0.5, 0)
    palette = {"PhotometricInterpretation": "PALETTE COLOR"}
    for name, entries in zip(("Red", "Green", "Blue"), table, strict=True):
        palette[f"{name}PaletteColorLookupTableDescriptor"] = (256, 0, 16)
        palette[f"{name}PaletteColorLookupTableData"] = (entries.astype("<u2") * 257).tobytes()
    dicom_files.write_series(tmp_path / "palette", RGB[..., 0].T, **palette)
    np.testing.assert_array_equal(load_volume(tmp_path / "palette").colors, table.T[RGB[..., 0]])


def test_imagej_channels_come_with_their_colours_and_ranges_in_one_read(tmp_path, monkeypatch, capsys):
    fire = np.vstack([ramp(1), ramp(3).clip(0, 90), ramp(1) // 99])
    metadata = {"axes": "TZCYX", "LUTs": [ramp(0, 1, 0), ramp(1, 0, 1), fire], "Ranges": (5, 900, 0, 4095, 7, 7)}
    tifffile.imwrite(path := tmp_path / "a.tif", STAINS, imagej=True, metadata=metadata, compression="zlib")
    decoded = []
    monkeypatch.setattr(tiff, "is_whole", lambda page: decoded.append(page) or True)
    channels = channel_reader(path)(1)
    assert len(decoded) == 18
    np.testing.assert_array_equal([each.data for each in channels], STAINS[1].transpose(1, 3, 2, 0))
    hints = [(each.hints.kind, each.hints.color, each.hints.shown_range) for each in channels]
    assert hints == [("fluorescence", *each) for each in (((0, 1, 0), (5, 900)), ((1, 0, 1), (0, 4095)), (None, None))]
    assert [each.hints for each in load_channels(path, channel=1)] == [channels[1].hints]
    for at, reduced in enumerate(load_channels(path, reduce=2)):
        np.testing.assert_array_equal(reduced.data, load_volume(path, channel=at, reduce=2).data)
    assert run(["info", str(path)]) == 0
    assert any("#00ff00" in line and "5 to 900" in line for line in capsys.readouterr().out.splitlines())


def test_one_imagej_channel_is_fluorescence_only_if_it_has_a_colour(tmp_path):
    for top, color in (((0, 1, 0), (0, 1, 0)), ((1, 1, 1), None)):
        table, metadata = ramp(*top).astype(np.uint16) << 8, {"axes": "ZYX", "min": 3, "max": 90}
        tifffile.imwrite(tmp_path / "a.tif", RGB[..., 0], imagej=True, colormap=table, metadata=metadata)
        hints = load_volume(tmp_path / "a.tif").hints
        assert (hints.kind, hints.color, hints.shown_range) == (color and "fluorescence", color, (3, 90))


def test_ome_channels_have_names_and_colours(tmp_path):
    channels = {"Name": ["DAPI", "GFP", "mCherry"], "Color": [0x0000FFFF, 0x00FF00FF, 0xFF0000FF - 2**32]}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", STAINS, photometric="minisblack", metadata={"axes": "TZCYX", "Channel": channels}
    )
    group = zarr.open_group(tmp_path / "a.zarr", zarr_format=2)
    group.create_array("0", data=STAINS.transpose(0, 2, 1, 3, 4))
    stated = zip(channels["Name"], ["0000FF", "00ff00", "#FF0000"], strict=True)
    omero = {"channels": [{"label": name, "color": color, "window": {"start": 1, "end": 9}} for name, color in stated]}
    group.attrs.update({"multiscales": [{"datasets": [{"path": "0"}]}], "omero": omero})
    for name, shown in (("a.ome.tif", None), ("a.zarr", (1, 9))):
        read = [(each.hints.name, each.hints.color, each.hints.shown_range) for each in load_channels(tmp_path / name)]
        assert read == [("DAPI", (0, 0, 1), shown), ("GFP", (0, 1, 0), shown), ("mCherry", (1, 0, 0), shown)]


def test_frames_other_arrays_and_too_many_channels_are_not_all_read(tmp_path, caplog):
    assert len(load_channels(RGB / 2)) == 1
    save_vtk(tmp_path / "a.vti", vtk_image({"pressure": RGB[..., 0] / 2, "heat": RGB[..., 1] / 2}))
    assert [each.hints.name for each in load_channels(tmp_path / "a.vti")] == ["pressure"]
    assert len(load_channels(np.ones((3, 3, 3, 1, 40)))) == 16 and "channels 0 to 15 of 40" in caplog.text


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha", "a.vtk", "a.vti"])
def test_a_vector_field_is_its_magnitude(tmp_path, name):
    vectors = RGB.astype(np.float32) - 128
    (volume,) = load_channels(write_components(tmp_path / name, vectors))
    np.testing.assert_allclose(volume.data, np.linalg.norm(vectors, axis=-1), rtol=1e-6)


def test_a_tensor_field_is_its_frobenius_norm_in_each_formats_order(tmp_path):
    tensors = np.random.default_rng(0).normal(size=(7, 6, 5, 3, 3))
    tensors += tensors.swapaxes(-1, -2)
    upper = np.concatenate([np.ones((7, 6, 5, 1)), tensors[..., *np.triu_indices(3)]], axis=-1)
    nrrd.write(
        str(tmp_path / "a.nrrd"), np.moveaxis(upper, -1, 0), {"kinds": ["3D-masked-symmetric-matrix", *["domain"] * 3]}
    )
    image = nibabel.Nifti1Image(tensors[:, :, :, None][..., *np.tril_indices(3)], OBLIQUE)
    image.header.set_intent("symmetric matrix", (3,))
    for source in (tmp_path / "a.nrrd", image, vtk_image({"t": tensors[..., [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]]})):
        np.testing.assert_allclose(load_channels(source)[0].data, np.linalg.norm(tensors, axis=(-1, -2)), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("a.nii", {"intent_code": 5}, ("statistic", "z", None, None)),
        ("a.nii", {"intent_code": 22}, (None, "", None, None)),
        ("a.nii", {"descrip": "SPM{F_[1.0,20.0]} - contrast 1: Jane"}, ("statistic", "F", None, None)),
        ("thresh_zstat1.nii.gz", {}, ("statistic", "z", None, None)),
        ("a.nii", {"intent_code": 1002}, ("labels", "", None, None)),
        ("a.nii", {"cal_min": 40, "cal_max": 80, "descrip": "TE=2.3;Time=1"}, (None, "", (40, 80), "MR")),
        ("pet.nii.gz", {"cal_max": np.nan}, (None, "Bq/ml", None, "PT")),
    ],
)
def test_what_nifti_says(tmp_path, name, fields, expected):
    image = nibabel.Nifti1Image(RGB[..., 0], OBLIQUE)
    for field, value in fields.items():
        image.header[field] = value
    image.to_filename(tmp_path / name)
    (tmp_path / "pet.json").write_text(json.dumps({"Modality": "PT", "Units": "Bq/mL"}), encoding="utf-8-sig")
    (tmp_path / "a.json").write_text("not JSON")
    volume = load_volume(tmp_path / name)
    assert (volume.hints.kind, volume.hints.unit, volume.hints.shown_range, volume.modality) == expected


def test_what_dicom_and_mrc_say(tmp_path):
    dicom_files.write_series(
        tmp_path / "ct", dicom_files.phantom(2), RescaleSlope=1, WindowCenter=(40, 300), WindowWidth=(400, 1500)
    )
    dicom_files.write_series(tmp_path / "pet", dicom_files.phantom(2), Modality="PT", Units="BQML")
    ct, pet = (load_volume(tmp_path / name).hints for name in ("ct", "pet"))
    assert (ct.unit, ct.shown_range, pet.unit, pet.shown_range) == ("HU", (-160, 240), "Bq/ml", None)
    for name, kind in (("a.map", "density"), ("a.rec", None)):
        mrcfile.write(tmp_path / name, RGB[..., 0].astype(np.float32))
        assert load_volume(tmp_path / name).hints.kind == kind


def test_real_files(data):
    cyan, magenta = (each.hints for each in load_channels(data / "overlays/cells_two_channels.tif"))
    assert (cyan.color, cyan.shown_range, magenta.color) == ((0, 1, 1), (20, 120), (1, 0, 1))
    assert load_volume(data / "overlays/spmMotor.nii.gz").hints.unit == "t"
    ball = load_volume(data / "awkward/green_saved_as_rgb/stack.tif")
    assert ball.colors[16, 16, 16].tolist() == [0, ball.data.max(), 0]
