"""Files from other tools, against what other readers made of them."""

import json

import numpy as np
import pytest

from plenovol import InputError, load_volume
from plenovol.readers.load import open_volume

NOT_VOLUMES = {
    "metaimage/foot.mha": "2D image",
    "tiff/ome.tiff": "2D image",
    "vtk/brainImageSmooth.vtk": "mesh",
}
# Where the other readers depart from the format: the steps along i, j and k, and the origin.
BY_THE_STANDARD = {
    "nifti/minimal.hdr.gz": (np.diag([3, 3, 3]), 0),  # NIfTI's method 1, which flips nothing
    "nifti/minimal_unzipped.hdr": (np.diag([3, 3, 3]), 0),
    "nrrd/headsq/quarter.nhdr": (np.diag([-3.2, -3.2, -1.5]), 0),  # left-handed
    "tiff/mini-t1-head.tif": (-1.5 * np.eye(3)[[0, 2, 1]], 0),  # ImageJ's own calibration
}
# This header understates its CompressedDataSize, so ITK loses the last slices. This mean is from zlib.
WHOLE_MEANS = {"metaimage/frogtissue.mhd": {"mean": 0.38421376720901124}}


def test_every_file_has_the_expected_values_and_geometry(data, subtests):
    for name, readings in json.loads((data / "formats/expected.json").read_text()).items():
        if not name.startswith(("_", "dicom/")) and name not in NOT_VOLUMES:
            with subtests.test(name):
                expected = next(reading for reading in readings if isinstance(reading, dict))
                check_values(data / "formats" / name, expected | WHOLE_MEANS.get(name, {}))
                check_geometry(load_volume(data / "formats" / name), name, expected)


def check_values(path, expected):
    layout = open_volume(path).image.layout
    frames, channels = range(layout.length("T")), range(layout.length("C"))
    values = np.array([load_volume(path, frame=t, channel=c).data for t in frames for c in channels])
    axes = expected.get("axes", "XYZT")
    assert list(values.shape[1:]) == [n for n, axis in zip(expected["shape"], axes, strict=False) if axis in "XYZQ"]
    assert values.size == np.prod(expected["shape"]) * expected.get("components", 1)
    assert values.dtype == (expected["dtype"] if expected.get("slope", 1) == 1 else "float32")
    found = np.nanmin(values), np.nanmax(values), np.nanmean(values, dtype=float)
    assert found == pytest.approx([expected[key] for key in ("min", "max", "mean")], rel=1e-6)
    assert np.isnan(values).sum() == expected.get("nan_count", 0)


def check_geometry(volume, name, expected):
    if name in BY_THE_STANDARD:
        steps, origin = BY_THE_STANDARD[name]
    elif "affine_ras" in expected:
        steps, origin = np.array(expected["affine_ras"])[:3, :3], np.array(expected["affine_ras"])[:3, 3]
    elif "direction_lps" in expected:
        steps = np.diag([-1, -1, 1]) @ np.reshape(expected["direction_lps"], (3, 3)) * expected["spacing"]
        origin = np.multiply(expected["origin_lps"], [-1, -1, 1])
    else:
        if "mapc_mapr_maps" in expected:
            angstroms = np.take(expected["spacing"], np.subtract(expected["mapc_mapr_maps"], 1))
            assert volume.spacing * 1e7 == pytest.approx(angstroms, rel=1e-5)
        elif expected["spacing"]:
            assert volume.spacing == pytest.approx(expected["spacing"])
        assert np.linalg.det(volume.world_from_voxel) > 0
        return
    np.testing.assert_allclose(volume.world_from_voxel[:3, :3], steps, atol=1e-4)
    np.testing.assert_allclose(volume.world_from_voxel[:3, 3], origin, atol=1e-4)


@pytest.mark.parametrize("name", NOT_VOLUMES)
def test_what_is_no_volume_is_refused_by_name(data, name):
    with pytest.raises(InputError, match=NOT_VOLUMES[name]):
        load_volume(data / "formats" / name)


@pytest.mark.parametrize(
    "names",
    [
        ("nifti/avf_float_32.nii.gz", "nrrd/avf_float_32.nrrd"),
        ("nifti/smallvolume.nii", "mgz/smallvolume.mgz"),
        ("pvm/Bucky.pvm", "pvm/Bucky_plain.pvm"),
        ("inviwo/testdata.FLOAT32.BigEndian.ivf", "inviwo/testdata.UINT8.dat"),
    ],
)
def test_twins_agree(data, names):
    one, other = (load_volume(data / "formats" / name) for name in names)
    np.testing.assert_array_equal(one.data, other.data)
    np.testing.assert_allclose(one.world_from_voxel, other.world_from_voxel, atol=1e-4)
