"""The particulars of NIfTI, NRRD, MetaImage, MRC, Inviwo, PVM and bare arrays."""

import gzip
import struct

import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from readers.phantoms import DATA, OBLIQUE, SPACING, dds, flat

from plenovol import InputError, Volume, load_volume
from plenovol.readers.dds import unpack
from plenovol.readers.load import count_frames

SERIES = DATA[..., None, None] + 1000 * np.arange(6, dtype=np.int16).reshape(3, 2)  # [i, j, k, frame, channel]
TYPED = {
    ".nhdr": "NRRD0004\ntype: short\ndimension: 3\nsizes: 7 6 5\nspacings: 0.5 0.75 2\nendian: little\n"
    "encoding: raw\ndata file: données 1.raw\n",
    ".mhd": "NDims = 3\nDimSize = 7 6 5\nElementSpacing = 0.5 0.75 2\nElementType = MET_SHORT\n"
    "ElementDataFile = données 1.raw\n",
    ".dat": "RawFile: données 1.raw\nResolution: 7 6 5\nSliceThickness: 0.5 0.75 2\nFormat: SHORT\n",
}


@pytest.fixture
def typed(tmp_path):
    def load(suffix, old="", new="", content=None, **options):
        assert old in TYPED[suffix]
        (tmp_path / "données 1.raw").write_bytes(flat() if content is None else content)
        (path := tmp_path / f"header{suffix}").write_bytes(TYPED[suffix].replace(old, new).encode())
        return load_volume(path, **options)

    return load


def through_nifti(tmp_path, data=DATA, **fields):
    header = nibabel.Nifti1Image(data, OBLIQUE).header
    for name, value in {"vox_offset": 352, **fields}.items():
        header[name] = value
    (path := tmp_path / "scan.nii").write_bytes(header.binaryblock + bytes(4) + data.tobytes(order="F"))
    return load_volume(path)


@pytest.mark.parametrize(("code", "scale"), [(1, 1000), (2 + 8, 1), (3 + 8, 0.001), (0, 1)])
def test_nifti_units(tmp_path, code, scale):
    affine = through_nifti(tmp_path, xyzt_units=code).world_from_voxel
    np.testing.assert_allclose(affine[:3], OBLIQUE[:3] * scale, rtol=1e-6)


def test_nifti_takes_sform_then_qform_then_pixdim(tmp_path, caplog):
    sheared = through_nifti(tmp_path, srow_x=[1, 0, 0.5, 4], qform_code=1)
    assert sheared.world_from_voxel[0].tolist() == [1, 0, 0.5, 4]
    caplog.clear()
    for fields in ({"sform_code": 0}, {"srow_x": 0}, {"srow_x": np.nan}):
        affine = through_nifti(tmp_path, qform_code=1, **fields).world_from_voxel
        np.testing.assert_allclose(affine, OBLIQUE, atol=1e-5)
    assert not caplog.text
    assert through_nifti(tmp_path, sform_code=0).world_from_voxel == pytest.approx(np.diag([*SPACING, 1]))
    assert "no orientation" in caplog.text


@pytest.mark.parametrize(("intercept", "dtype"), [(-1024, np.float32), (2**26, np.float64)])
def test_scaled_integers_are_float32_unless_that_loses_precision(tmp_path, intercept, dtype):
    data = through_nifti(tmp_path, scl_slope=0.25, scl_inter=intercept).data
    assert data.dtype == dtype
    np.testing.assert_array_equal(data, DATA * 0.25 + intercept)


def test_nan_stays_and_complex_is_refused(tmp_path):
    holed = np.where(DATA < 20, np.nan, DATA)
    np.testing.assert_array_equal(through_nifti(tmp_path, holed).data, holed)
    with pytest.raises(InputError, match="real numbers"):
        through_nifti(tmp_path, DATA.astype(np.complex64))


def test_analyze_without_a_matrix_is_radiological(tmp_path, caplog):
    nibabel.AnalyzeImage(DATA, OBLIQUE).to_filename(tmp_path / "old.hdr")
    assert nibabel.aff2axcodes(load_volume(tmp_path / "old.hdr").world_from_voxel) == ("L", "A", "S")
    assert "which side is left" in caplog.text
    (tmp_path / "old.img").unlink()
    with pytest.raises(InputError, match=r"old\.img, is missing"):
        load_volume(tmp_path / "old.hdr")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.npy", "a.mha", "last.nrrd", "first.nrrd"])
def test_frames_and_channels(tmp_path, caplog, name):
    path = tmp_path / name
    if name == "a.nii.gz":
        nibabel.Nifti1Image(SERIES, OBLIQUE).to_filename(path)
    elif name == "a.npy":
        np.save(path, SERIES)
    elif name == "a.mha":
        frames = [SimpleITK.GetImageFromArray(each, True) for each in SERIES.transpose(3, 2, 1, 0, 4)]
        SimpleITK.WriteImage(SimpleITK.JoinSeries(frames), path, True)
    elif name == "last.nrrd":
        nrrd.write(str(path), SERIES, {"kinds": ["space"] * 3 + ["time", "vector"]})
    else:
        nrrd.write(str(path), SERIES.transpose(4, 3, 0, 1, 2), {"kinds": ["vector", "list"] + ["domain"] * 3})
    assert count_frames(path) == 3
    for frame, channel in np.ndindex(3, 2):
        voxels = load_volume(path, frame=frame, channel=channel).data
        np.testing.assert_array_equal(voxels, SERIES[..., frame, channel])
    assert "--frame" not in caplog.text
    np.testing.assert_array_equal(load_volume(path).data, DATA)
    assert "frame 0 of 3" in caplog.text and "channel 0 of 2" in caplog.text
    for frame in (3, -1, 0.5):
        with pytest.raises(InputError, match="frames 0 to 2"):
            load_volume(path, frame=frame)


@pytest.mark.parametrize("suffix", TYPED)
@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", " \t\n"), ("7 6 5", " 7\t6  5")])
def test_headers_as_people_type_them(typed, suffix, old, new):
    volume = typed(suffix, old, new)
    np.testing.assert_array_equal(volume.data, DATA)
    assert volume.spacing == pytest.approx(SPACING)


@pytest.mark.parametrize("suffix", TYPED)
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 0.75", "0,5 0,75", "line 5|numbers"),
        ("7 6 5", "7 6", "3 "),
        ("7 6 5", "7 6 6", "cut off"),
        ("7 6 5", "7 -6 5", "above zero"),
        ("7 6 5", "7 6 1", "2D image"),
        ("7 6 5", "Jane Doe 5", "line 4|numbers"),
        ("\n", "\r", "CR alone"),
        ("données", "lost", "lost 1.raw is missing"),
    ],
)
def test_faulty_headers_name_the_cause(typed, suffix, old, new, message):
    with pytest.raises(InputError, match=message) as caught:
        typed(suffix, old, new)
    assert "Jane" not in str(caught.value)


@pytest.mark.parametrize("suffix", TYPED)
def test_assumed_spacing_is_said(typed, suffix, caplog):
    line = next(line for line in TYPED[suffix].splitlines(keepends=True) if "0.75" in line)
    assert typed(suffix, line, "").spacing == pytest.approx([1, 1, 1])
    assert "assumed 1 x 1 x 1 mm" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "old", "new", "scale"),
    [
        (".nhdr", "endian", 'units: "µm" "um" "microns"\nendian', 1e-3),
        (".nhdr", "endian", 'space units: "Å" "Å" "Å"\nendian', 1e-7),
        (".mhd", "ElementType", "DistanceUnits = cm\nElementType", 10),
        (".dat", "Format", "AxisUnits: m m m\nFormat", 1e3),
    ],
)
def test_units_in_typed_headers(typed, suffix, old, new, scale):
    assert typed(suffix, old, new).spacing / scale == pytest.approx(SPACING)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "content"),
    [
        (".nhdr", "raw\nd", "raw\nline skip: 1\nbyte skip: 2\nd", b"one\n12" + flat()),
        (".nhdr", "raw\nd", "gzip\nbyte skip: -1\nd", gzip.compress(b"header" + flat())),
        (".nhdr", "file: ", "file: LIST 3\n", flat()),
        (".nhdr", "little", "big", flat(dtype=">i2")),
        (".mhd", "ElementType", "HeaderSize = -1\nElementType", b"header" + flat()),
        (".mhd", "ElementType", "HeaderSize = 6\nElementType", b"header" + flat()),
        (".mhd", "ElementType", "CompressedData = True\nElementType", gzip.compress(flat())),
        (".mhd", ".raw\n", ".raw\nElementByteOrderMSB = True", flat(dtype=">i2")),
        (".dat", "Format", "ByteOffset: 6 # skipped\nFormat", b"header" + flat()),
        (".dat", "Format", "DataRange: 0 1\nValueRange: -10 -9\nFormat", flat(DATA + 10)),
    ],
    ids=range(10),
)
def test_where_the_voxels_start(typed, suffix, old, new, content):
    np.testing.assert_array_equal(typed(suffix, old, new, content).data, DATA)


def test_mrc_with_permuted_axes_and_a_skewed_cell(tmp_path):
    with mrcfile.new(tmp_path / "cell.map", DATA.T.copy()) as file:
        header = file.header
        header.mapc, header.mapr, header.maps = 3, 1, 2
        header.mx, header.my, header.mz = 10, 10, 10
        header.cella, header.cellb = (10, 20, 40), (90, 120, 90)
        header.nxstart, header.nystart, header.nzstart = 1, 0, -3
    a, b, c = np.array([(1, 0, 0), (0, 2, 0), (-2, 0, 12**0.5)])
    affine = load_volume(tmp_path / "cell.map").world_from_voxel[:3] * 1e7
    np.testing.assert_allclose(affine, np.column_stack([c, a, b, c - 3 * b]), atol=1e-6)


def test_mrc_volume_stacks_and_imod_bytes(tmp_path):
    with mrcfile.new(path := tmp_path / "a.mrc", np.stack([DATA.T * 0, DATA.T]).astype(np.int8)):
        pass
    assert load_volume(path, frame=1).data.min() < 0
    content = path.read_bytes()
    path.write_bytes(content[:152] + struct.pack("<ii", 1146047817, 0) + content[160:])
    np.testing.assert_array_equal(load_volume(path, frame=1).data, DATA)


@given(st.binary(min_size=1, max_size=300), st.integers(1, 4), st.integers(1, 20))
def test_dds_undoes_its_plain_twin(content, planes, row):
    assert unpack(np.frombuffer(bytearray(dds(content, planes, row)), np.uint8)).tobytes() == content


def test_raw_files(tmp_path):
    (path := tmp_path / "scan.raw").write_bytes(flat(dtype=">u2"))
    np.testing.assert_array_equal(load_volume(path, shape=(7, 6, 5), dtype=">u2").data, DATA)
    for options, message in [
        ({}, "needs both --shape and --dtype"),
        ({"shape": (7, 6, 5), "dtype": "uint8"}, "420 bytes, but .* make 210"),
        ({"shape": (7, 6, 5), "dtype": "words"}, "dtype must be"),
        ({"shape": (7, 6, 0), "dtype": "u2"}, "whole number"),
    ]:
        with pytest.raises(InputError, match=message):
            load_volume(path, **options)


def test_arrays_and_volumes_need_no_file():
    assert np.shares_memory(load_volume(DATA).data, DATA)
    np.testing.assert_array_equal(load_volume(SERIES, frame=2, channel=1).data, SERIES[..., 2, 1])
    volume = Volume(DATA, OBLIQUE, modality="CT")
    assert load_volume(volume) is volume
    assert load_volume(volume, spacing=2).spacing == pytest.approx([2, 2, 2])
    assert load_volume(volume, spacing=2).modality == "CT"
    for options in ({"spacing": 0}, {"spacing": (1, 2)}, {"frame": 1}, {"series": 1}, {"dtype": "u1"}):
        with pytest.raises(InputError, match=next(iter(options))):
            load_volume(volume, **options)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", DATA.astype(object))
    with pytest.raises(InputError):
        load_volume(tmp_path / "objects.npy")


def test_what_is_no_volume_file(tmp_path):
    for name, message in {"a.txt": "known format", "a.png": "give their folder", "a.nii": "no NIfTI"}.items():
        (tmp_path / name).write_text("Jane Doe\n" * 100)
        with pytest.raises(InputError, match=message):
            load_volume(tmp_path / name)
    with pytest.raises(InputError, match="no such file"):
        load_volume(tmp_path / "lost.nii")


@pytest.mark.parametrize(("slope", "intercept"), [(2, np.nan), (2, np.inf), (np.nan, 5), (0, 5)])
def test_scaling_that_is_not_a_number_is_read_as_itk_reads_it(tmp_path, slope, intercept):
    ours = through_nifti(tmp_path, scl_slope=slope, scl_inter=intercept).data
    np.testing.assert_array_equal(ours, DATA * (2 if slope == 2 else 1))
    if slope == 2:  # with no slope, ITK departs from the standard and adds the intercept
        np.testing.assert_array_equal(ours, load_volume(SimpleITK.ReadImage(tmp_path / "scan.nii")).data)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.eye(4), []),
        (nibabel.affines.from_matvec(np.diag([1, 1, 2]), (0, 0, -2)), ["voxel size is 0.5 x 0.75 x 4 mm"]),
        (nibabel.affines.from_matvec(np.diag([-1, 1, 1]), (6, 0, 0)), ["mirror image"]),
        (nibabel.affines.from_matvec(np.diag([-1, -1, 1]), (6, 5, 0)), ["turned by 180 degrees"]),
        (nibabel.affines.from_matvec(np.eye(3), (0, 0, 3)), ["centre 6 mm away"]),
    ],
)
def test_a_qform_that_disagrees_with_the_sform_is_described(tmp_path, caplog, change, words):
    image = nibabel.Nifti1Image(DATA, OBLIQUE)
    image.header.set_qform(OBLIQUE @ change, code=1)
    image.to_filename(tmp_path / "a.nii")
    np.testing.assert_allclose(load_volume(tmp_path / "a.nii").world_from_voxel, OBLIQUE, atol=1e-5)
    assert len(caplog.messages) == len(words)
    assert all(each in caplog.text and ";" not in caplog.text for each in words)


def test_shear_that_a_qform_cannot_hold_is_no_disagreement(tmp_path, caplog):
    tilted = OBLIQUE @ [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    image = nibabel.Nifti1Image(DATA, tilted)
    image.header.set_qform(tilted, code=1)
    image.to_filename(tmp_path / "a.nii")
    load_volume(tmp_path / "a.nii")
    assert not caplog.text


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "<u2", "<i4", ">u4", "<i8", ">u8", ">f4", "<f8"])
def test_nrrd_types(tmp_path, dtype):
    nrrd.write(str(tmp_path / "a.nrrd"), values := (DATA - 100).astype(dtype))
    np.testing.assert_array_equal(load_volume(tmp_path / "a.nrrd").data, values.astype(dtype[-2:]), strict=True)
