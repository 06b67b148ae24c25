"""Files from scanners, against what other readers make of them."""

import gzip
import json
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK

from plenovol.errors import InputError
from plenovol.readers.dicom import count_frames, list_series, read_dicom

FLIP = np.array([-1, -1, 1])


@pytest.fixture(scope="module")
def formats(data):
    return data / "formats"


@pytest.fixture(scope="module")
def expected(formats):
    return json.loads((formats / "expected.json").read_text())


def assert_values(values, reading):
    assert values.size == np.prod(reading["shape"])
    measured = values.min(), values.max(), values.mean(dtype=float)
    assert measured == pytest.approx((reading["min"], reading["max"], reading["mean"]), rel=1e-6)


def assert_ends(volume, reading):
    ends = volume.to_world([(0, 0, 0), (0, 0, volume.data.shape[2] - 1)]) * FLIP
    assert np.allclose(ends, np.array(reading["positions_lps"])[[0, -1]], atol=1e-4)
    in_plane = volume.world_from_voxel[:3, :2].T * FLIP
    wanted = np.reshape(reading["orientation"], (2, 3)) * np.reshape(reading["spacing"], (2, 1))
    assert np.allclose(in_plane, wanted, atol=1e-5)


@pytest.mark.parametrize("name", ["ct_classic", "ct_jpeg2000", "pet_per_slice_rescale", "mr_sagittal"])
def test_even_series(formats, expected, name):
    ((reading, _),) = expected[f"dicom/{name}/"]["series"].values()
    volume = read_dicom(formats / "dicom" / name)
    assert list(volume.data.shape) == reading["shape"]
    assert_values(volume.data, reading)
    assert_ends(volume, reading)
    first = pydicom.dcmread(formats / "dicom" / name / reading["slice_order"][0])
    assert np.allclose(volume.data[..., 0].T, pydicom.pixels.apply_modality_lut(first.pixel_array, first))


def test_tilted_uneven_padded_series(formats, expected):
    ((reading, _),) = expected["dicom/ct_tilt_uneven/"]["series"].values()
    folder = formats / "dicom" / "ct_tilt_uneven"
    volume = read_dicom(folder)
    assert_ends(volume, reading)
    measured = np.array([pydicom.dcmread(folder / name).pixel_array for name in reading["slice_order"]])
    measured[measured == -1500] = -1024
    heights = np.array(reading["positions_lps"])[:, 2]
    planes = np.linspace(heights[0], heights[-1], volume.data.shape[2])
    for row, column in (0, 0), (200, 300), (256, 130):
        assert np.abs(volume.data[column, row] - np.interp(planes, heights, measured[:, row, column])).max() < 1


def test_several_series(formats, expected):
    folder = formats / "dicom" / "several_series"
    readings = {each[0]["shape"][2]: each[0] for each in expected["dicom/several_series/"]["series"].values()}
    summaries = list_series(folder)
    assert {each.slices: each.is_volume for each in summaries} == {4: True, 2: False, 5: True, 7: False}
    for summary in (each for each in summaries if each.is_volume):
        volume, reading = read_dicom(folder, series=summary.number), readings[summary.slices]
        assert_ends(volume, reading)
        places = volume.voxel_from_world[2] @ np.c_[reading["positions_lps"] * FLIP, np.ones(summary.slices)].T
        assert_values(volume.data[..., np.rint(places).astype(int)], reading)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "eCT_Supplemental",
            "philips_enhanced_fMAP",
            "siemens_xa10_enhanced",
            "emri_small",
            "emri_small_RLE",
        ),
        *("emri_small_big_endian", "emri_small_jpeg_2k_lossless", "emri_small_jpeg_ls_lossless"),
    ],
)
def test_multi_frame_files(formats, expected, name):
    path = formats / "dicom" / "single" / f"{name}.dcm"
    by_pydicom, by_simpleitk = expected[f"dicom/single/{name}.dcm"]
    volumes = [read_dicom(path, frame=frame) for frame in range(count_frames(path))]
    assert_values(np.array([volume.data for volume in volumes]), by_pydicom)
    assert np.allclose(volumes[0].spacing, by_simpleitk["spacing"], atol=1e-4)
    assert np.isclose(volumes[0].corners * FLIP, by_simpleitk["origin_lps"], atol=1e-4).all(axis=1).any()


def test_a_magnitude_image_comes_before_its_field_map(formats):
    assert read_dicom(formats / "dicom" / "single" / "philips_enhanced_fMAP.dcm").value_range[0] == 0


@pytest.mark.parametrize("name", ["RG3_J2KI", "ct_slice_jpegls", "ct_slice_jpeg_lossless", "ct_slice_deflate"])
def test_single_images_are_refused_but_decode_in_a_stack(formats, tmp_path, name):
    path = formats / "dicom" / "single" / f"{name}.dcm"
    with pytest.raises(InputError, match="2D image"):
        read_dicom(path)
    dataset = pydicom.dcmread(path)
    dataset.pop("PixelPaddingValue", None)
    dataset.ImageOrientationPatient, dataset.PhotometricInterpretation = [1, 0, 0, 0, 1, 0], "MONOCHROME2"
    for height in 0, 1:
        dataset.ImagePositionPatient = [0, 0, height]
        dataset.save_as(tmp_path / f"{height}.dcm")
    theirs = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "0.dcm"))[0]
    assert np.array_equal(read_dicom(tmp_path).data[..., 0].T, theirs)


@pytest.mark.filterwarnings("ignore:The DICOM readers")
def test_a_mosaic_lies_where_nibabel_puts_it(tmp_path):
    from nibabel.nicom.dicomwrappers import wrapper_from_file

    sample = Path(nibabel.__file__).parent / "nicom" / "tests" / "data" / "siemens_dwi_0.dcm.gz"
    path = tmp_path / "mosaic"
    path.write_bytes(gzip.decompress(sample.read_bytes()))
    theirs, ours = wrapper_from_file(path), read_dicom(path)
    assert np.array_equal(ours.data, theirs.get_data().transpose(1, 0, 2))
    assert np.allclose(ours.to_world((5, 90, 40)) * FLIP, (theirs.affine @ (90, 5, 40, 1))[:3], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "frames", "shape", "spacing"),
    [
        ("frames_without_orientation", 1, (16, 16, 20), (0.3, 0.3, 0.3)),
        ("ultrasound_in_time", 3, (28, 24, 6), (0.2, 0.2, 0.3)),
        ("gated_spect", 2, (28, 24, 9), (4, 4, 4)),
        ("series_uid_for_each_slice", 1, (16, 16, 12), (1, 1, 1)),
        ("united_imaging_mosaic", 3, (16, 16, 6), (3, 3, 3)),
        ("overlapping_passes", 1, (16, 16, 46), (1, 1, 1)),
    ],
)
def test_awkward_files(data, name, frames, shape, spacing):
    volume = read_dicom(data / "awkward" / name)
    assert (count_frames(data / "awkward" / name), volume.data.shape) == (frames, shape)
    assert np.allclose(volume.spacing, spacing)
    if name not in ("ultrasound_in_time", "gated_spect"):  # those are noise; the others brighten upwards
        assert (np.diff(volume.data.max(axis=(0, 1))) >= 0).all() and volume.world_from_voxel[2, 2] > 0
