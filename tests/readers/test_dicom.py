"""Values, geometry and the choice of series, on generated files."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest
import SimpleITK
from dicom_files import SECRET, enhanced, heights_of, image, item, phantom, save, siemens_header, values, write_series
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread, uid
from scipy.spatial.transform import Rotation

from plenovol.errors import InputError
from plenovol.readers.dicom import count_frames, is_dicom, list_series, read_dicom

DATA = phantom()
FLIP = np.array([-1, -1, 1])


def ramp(heights):
    """Slices whose value is ten times their height."""
    return np.rint(10 * np.reshape(heights, (-1, 1, 1)) + np.zeros((3, 4))).astype(np.int16)


def test_order_and_spacing_come_from_positions(tmp_path, caplog):
    write_series(tmp_path, DATA, SpacingBetweenSlices=7)
    volume = read_dicom(tmp_path)
    assert np.array_equal(volume.data.T, DATA)
    assert np.allclose(volume.to_world((4, 2, 3)), (-(10 + 4 * 0.75), -(20 + 2 * 0.5), 6))
    assert (volume.modality, volume.inverted, volume.data.dtype) == ("CT", False, np.int16)
    assert not caplog.text


@pytest.mark.parametrize("seed", range(4))
def test_oblique_series_lies_where_simpleitk_puts_it(tmp_path, seed):
    axes = Rotation.random(rng=np.random.default_rng(seed)).as_matrix()
    positions = np.array([5, -7, 11]) + np.outer(np.arange(6) * 1.5 * (-1) ** seed, axes[:, 2])
    write_series(tmp_path, DATA, positions, orientation=axes[:, :2].T.ravel())
    theirs = SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    ours = read_dicom(tmp_path)
    assert np.array_equal(ours.data.T, SimpleITK.GetArrayFromImage(theirs))
    for voxel in (0, 0, 0), (39, 2, 1), (3, 33, 5):
        assert np.allclose(ours.to_world(voxel) * FLIP, theirs.TransformIndexToPhysicalPoint(voxel), atol=1e-3)


def test_gantry_tilt_stays_a_shear(tmp_path):
    down = np.array([0, np.cos(0.3), -np.sin(0.3)])
    write_series(tmp_path, DATA, orientation=(1, 0, 0, *down))
    volume = read_dicom(tmp_path)
    assert np.array_equal(volume.data.T, DATA)
    assert np.allclose(volume.to_world((0, 30, 5)) * FLIP, (10, 20, 10) + 15 * down, atol=1e-4)


def test_rounded_positions_are_not_resampled(tmp_path, caplog):
    data = phantom(30, 3, 4)
    write_series(tmp_path, data, np.round(np.arange(30) * 0.625, 1))
    assert np.array_equal(values(tmp_path), data)
    assert not caplog.text


def test_missing_slices_are_interpolated_and_the_rest_untouched(tmp_path, caplog):
    write_series(tmp_path, DATA, [0, 2, 6, 8, 14, 16])
    loaded = values(tmp_path)
    assert np.array_equal(loaded[[0, 1, 3, 4, 7, 8]], DATA)
    assert np.abs(loaded[2] - DATA[1:3].mean(axis=0)).max() <= 0.5
    assert "missing" in caplog.text


@given(st.lists(st.sampled_from([0.05, 0.7, 1.0, 1.3, 2.0, 5.0, 15.0]), min_size=1, max_size=9))
def test_uneven_slices_land_at_their_true_heights(tmp_path_factory, gaps):
    folder, heights = tmp_path_factory.mktemp("uneven"), np.cumsum([3, *gaps])
    write_series(folder, ramp(heights), heights)
    volume = read_dicom(folder)
    assert np.allclose(heights_of(volume)[[0, -1]], heights[[0, -1]])
    assert np.abs(volume.data[0, 0] - 10 * heights_of(volume)).max() <= 1 + volume.spacing[2]


def test_a_grid_coarser_than_its_closest_slices_is_resampled_in_place(tmp_path):
    heights = np.array([0, 10, 20, 30, 40, 49.85, 49.9, 49.95, 50])
    data = phantom(len(heights), 2, 2)
    write_series(tmp_path, data, heights)
    volume = read_dicom(tmp_path)
    assert volume.data.shape[2] == 257
    assert np.abs(volume.data[0, 0] - np.interp(heights_of(volume), heights, data[:, 0, 0])).max() <= 0.51


def test_no_anatomy_is_invented_between_distant_slabs(tmp_path):
    write_series(tmp_path, DATA, [0, 2, 4, 100, 102, 104])
    loaded = values(tmp_path)
    assert np.array_equal(loaded[[0, 1, 2, 50, 51, 52]], DATA)
    assert (loaded[3:50] == -1024).all()


def test_slices_shifted_sideways_are_refused(tmp_path):
    write_series(tmp_path, DATA, [(9 * (z == 3), 0, z) for z in range(6)])
    with pytest.raises(InputError, match="shifted sideways"):
        read_dicom(tmp_path)


@pytest.mark.parametrize(
    ("stored", "slopes", "intercept", "dtype"),
    [
        (np.uint16, [1] * 6, -1024, np.int16),
        (np.uint16, [1, 2, 3, -1, 2, 3], -32768 + 4000, np.int16),
        (np.int16, [1, 1, 1, 1, 1, 40], 0, np.float32),
        (np.int16, [1, 0.5, 2.25, 1, 1, 1], 0.5, np.float32),
        (np.uint8, [1] * 6, -1000, np.int16),
        (np.uint32, [1] * 6, -1000, np.int16),
    ],
)
def test_each_slice_has_its_own_rescale(tmp_path, stored, slopes, intercept, dtype):
    data = (DATA + 1000).astype(stored)
    write_series(tmp_path, data, RescaleSlope=slopes.__getitem__, RescaleIntercept=intercept)
    loaded = values(tmp_path)
    assert loaded.dtype == dtype
    assert np.array_equal(loaded, data * np.reshape(slopes, (-1, 1, 1)) + intercept)


@pytest.mark.parametrize(
    ("stored", "bits", "pad", "tagged"),
    [
        ("i2", 16, -32768, -32768),
        ("i2", 16, -2000, 63536),
        ("u2", 16, 65535, 65535),
        ("i2", 13, -32768, -32768),
    ],
)
def test_padding_becomes_air(tmp_path, stored, bits, pad, tagged):
    data = (DATA + 1000).astype(stored)
    data[:, :3] = data[2] = pad
    data[0, 9, 9] = 0
    for path in write_series(tmp_path, data, RescaleIntercept=-1024, BitsStored=bits):
        dataset = dcmread(path)
        dataset.add_new("PixelPaddingValue", "SS" if tagged < 0 else "US", tagged)
        dataset.save_as(path)
    loaded = values(tmp_path)
    assert loaded.dtype == np.int16
    assert np.array_equal(loaded, np.where(data == pad, -1024, data.astype(int) - 1024))


def test_monochrome1_keeps_its_values_and_pads_with_the_highest(tmp_path):
    data = (DATA + 1000).astype(np.uint16)
    data[:, 0, :2] = 60000, 60009
    dataset = enhanced(data, range(6), PhotometricInterpretation="MONOCHROME1", Modality="XA")
    dataset.add_new("PixelPaddingValue", "US", 60009)
    dataset.add_new("PixelPaddingRangeLimit", "US", 60000)
    volume = read_dicom(save(dataset, tmp_path / "image"))
    assert volume.inverted
    assert np.array_equal(volume.data.T, np.where(data < 60000, data, data[data < 60000].max()))


def test_unused_high_bits_are_ignored(tmp_path):
    write_series(tmp_path, DATA & 0x0FFF | 0x4000, BitsStored=12)
    assert np.array_equal(values(tmp_path), DATA)


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_every_encoding_gives_the_same_values(tmp_path, syntax):
    write_series(tmp_path / "classic", DATA, syntax=syntax)
    save(enhanced(DATA[::-1], range(6, 0, -1), syntax=syntax), tmp_path / "enhanced")
    assert np.array_equal(values(tmp_path / "classic"), DATA)
    assert np.array_equal(values(tmp_path / "enhanced"), DATA)


@pytest.mark.parametrize("implicit", [True, False])
def test_files_without_a_preamble(tmp_path, implicit):
    for path in write_series(tmp_path, DATA):
        dataset = dcmread(path)
        dataset.preamble = None
        del dataset.file_meta
        dataset.save_as(path, implicit_vr=implicit, little_endian=True)
    assert is_dicom(tmp_path)
    assert np.array_equal(values(tmp_path), DATA)


def test_a_long_header(tmp_path):
    write_series(tmp_path, DATA, ICCProfile=bytes(100_000), syntax=uid.DeflatedExplicitVRLittleEndian)
    assert np.array_equal(values(tmp_path), DATA)


def test_an_export_reads_alike_as_folder_dicomdir_slice_and_zip(tmp_path):
    disc = tmp_path / "disc"
    paths = write_series(disc / SECRET / "ST1" / "SE1", DATA)
    (disc / "copy").write_bytes(paths[2].read_bytes())
    (disc / "loop").symlink_to(disc)
    for stray in "LOCKFILE", "Thumbs.db", "._IM0001":
        (paths[0].parent / stray).touch()
    for name, sop_class in ("DICOMDIR", uid.MediaStorageDirectoryStorage), ("report", uid.BasicTextSRStorage):
        other = image(DATA[0], SOPClassUID=sop_class)
        del other.PixelData
        save(other, disc / name)
    with zipfile.ZipFile(tmp_path / "export", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.writestr(f"../../outside/{path.name}", path.read_bytes())
        archive.writestr("readme.txt", "text")
    before = sorted(tmp_path.parent.iterdir())
    for path in disc, disc / "DICOMDIR", paths[3], tmp_path / "export":
        assert is_dicom(path)
        assert np.array_equal(values(path), DATA)
    assert sorted(tmp_path.parent.iterdir()) == before


def test_other_files_are_not_dicom(tmp_path):
    np.tile(np.array([8, 5, 0, 0], np.uint16), 100).tofile(tmp_path / "volume.raw")
    np.savez(tmp_path / "arrays.npz", DATA)
    assert not any(is_dicom(path) for path in [tmp_path, tmp_path / "absent", *tmp_path.iterdir()])
    with pytest.raises(InputError, match="no DICOM images"):
        read_dicom(tmp_path)


def test_recognising_dicom_does_not_import_pydicom(tmp_path):
    write_series(tmp_path, DATA[:1])
    code = (
        "import sys, pathlib; from plenovol.readers.dicom import is_dicom;"
        "assert is_dicom(pathlib.Path(sys.argv[1])) and 'pydicom' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_several_series_are_listed_without_patient_details(tmp_path):
    write_series(tmp_path / SECRET, DATA, SeriesNumber=9)
    paths = write_series(tmp_path / SECRET, DATA[:3] + 1, prefix="MR", SeriesInstanceUID="1.2.9", Modality="MR")
    assert [str(summary) for summary in list_series(tmp_path)] == [
        "series 1: MR, 40 x 34 x 3, 0.75 x 0.5 x 2 mm, axial",
        "series 2: CT, 40 x 34 x 6, 0.75 x 0.5 x 2 mm, axial",
    ]
    with pytest.raises(InputError, match=r"--series: series 1: MR.*series 2: CT"):
        read_dicom(tmp_path)
    with pytest.raises(InputError, match="no series 3"):
        read_dicom(tmp_path, series=3)
    assert np.array_equal(values(tmp_path, series=2), DATA)
    assert np.array_equal(values(paths[0]), DATA[:3] + 1)


def test_localisers_inside_a_series_are_left_out(tmp_path):
    write_series(tmp_path, DATA)
    save(image(DATA[0], orientation=(1, 0, 0, 0, 0, -1)), tmp_path / "coronal")
    save(image(DATA[0], (10, 20, 3), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), tmp_path / "parallel")
    assert np.array_equal(values(tmp_path), DATA)
    assert sorted(summary.is_volume for summary in list_series(tmp_path)) == [False, False, True]


def test_some_files_sent_again_under_new_uids(tmp_path):
    write_series(tmp_path, DATA, InstanceNumber=lambda index: index)
    write_series(tmp_path, DATA[:4], prefix="AGAIN", InstanceNumber=lambda index: index)
    assert count_frames(tmp_path) == 1
    assert np.array_equal(values(tmp_path), DATA)


def test_slabs_that_overlap_where_they_meet_are_one_volume(tmp_path):
    data = phantom(11)
    write_series(tmp_path, data[:6], AcquisitionNumber=1)
    write_series(tmp_path, data[5:], range(10, 22, 2), prefix="B", AcquisitionNumber=2)
    assert np.array_equal(values(tmp_path), data)


@pytest.mark.parametrize(
    "label", ["EchoNumbers", "EchoTime", "TemporalPositionIdentifier", "AcquisitionNumber", "InstanceNumber"]
)
def test_echoes_and_time_points_are_frames(tmp_path, caplog, label):
    for frame, prefix in enumerate("CAB"):
        write_series(tmp_path, DATA + frame, prefix=prefix, **{label: 9 + frame})
    assert count_frames(tmp_path) == 3
    assert np.array_equal(values(tmp_path), DATA)
    assert "3 time points or echoes" in caplog.text
    assert np.array_equal(values(tmp_path, frame=2), DATA + 2)
    with pytest.raises(InputError, match="no frame 3"):
        read_dicom(tmp_path, frame=3)


@pytest.mark.parametrize(("label", "shift"), [("EchoNumbers", 1), ("AcquisitionNumber", 1), ("EchoTime", 0.3)])
def test_frames_at_offset_positions_are_not_interleaved(tmp_path, label, shift):
    write_series(tmp_path, DATA, **{label: 1})
    write_series(tmp_path, -DATA, np.arange(6) * 2 + shift, prefix="B", **{label: 2})
    assert np.array_equal(values(tmp_path, frame=1), -DATA)


def test_a_slice_missing_from_one_echo_is_not_taken_from_another(tmp_path):
    data = ramp(range(6))
    write_series(tmp_path, data, EchoNumbers=1)[2].unlink()
    write_series(tmp_path, -data, prefix="B", EchoNumbers=2)
    assert np.array_equal(values(tmp_path), data)


def test_incomplete_time_points_without_labels_are_refused(tmp_path):
    write_series(tmp_path, DATA, InstanceNumber=1)[2].unlink()
    write_series(tmp_path, -DATA, prefix="B", InstanceNumber=2)
    with pytest.raises(InputError, match="time points apart"):
        read_dicom(tmp_path)


@pytest.mark.parametrize("number", [lambda index: index, lambda index: index % 2, lambda index: index // 3])
def test_a_label_that_changes_along_one_volume_does_not_split_it(tmp_path, number):
    write_series(tmp_path, DATA, AcquisitionNumber=number, TriggerTime=number, Modality="MR")
    assert np.array_equal(values(tmp_path), DATA)


def test_enhanced_frames_have_their_own_rescale_and_time(tmp_path):
    def groups(index):
        return {
            "FrameContentSequence": [item(TemporalPositionIndex=2 - index % 2)],
            "PixelValueTransformationSequence": [item(RescaleSlope=index + 1, RescaleIntercept=5)],
        }

    volume = read_dicom(save(enhanced(DATA, [0, 0, 3, 3, 6, 6], groups), tmp_path / "image"))
    assert np.array_equal(volume.data.T, DATA[1::2] * np.reshape([2, 4, 6], (3, 1, 1)) + 5)
    assert np.allclose(volume.to_world((4, 2, 2)), (-13, -21, 6))


def test_spect_and_dose_grids(tmp_path):
    detector = item(ImagePositionPatient=[1, 2, 3], ImageOrientationPatient=(1, 0, 0, 0, 1, 0))
    spect = image(DATA, None, None, Modality="NM", DetectorInformationSequence=[detector])
    spect.SpacingBetweenSlices, spect.ImageType = -4, ["ORIGINAL", "PRIMARY", "RECON TOMO"]
    volume = read_dicom(save(spect, tmp_path / "spect"))
    assert np.array_equal(volume.data.T, DATA[::-1])
    assert np.allclose(volume.to_world((0, 0, 0)), (-1, -2, -17))
    dose = image(DATA, (1, 2, 3), GridFrameOffsetVector=[0, 3, 6, 9, 12, 15], DoseGridScaling=0.25)
    volume = read_dicom(save(dose, tmp_path / "dose"))
    assert np.array_equal(volume.data.T, DATA / 4)
    assert np.allclose(volume.to_world((0, 0, 5)), (-1, -2, 18))


def test_a_mosaic_is_unpacked_or_refused(tmp_path):
    tiles = np.concatenate([DATA, np.zeros_like(DATA[:3])]).reshape(3, 3, 34, 40)
    mosaic = image(np.block([list(row) for row in tiles]), ImageType=["ORIGINAL", "MOSAIC"], SpacingBetweenSlices=3)
    with pytest.raises(InputError, match="Siemens mosaic"):
        read_dicom(save(mosaic, tmp_path / "image"))
    header = siemens_header(NumberOfImagesInMosaic=("US", [6]), SliceNormalVector=("FD", [0, 0, -1]))
    mosaic.private_block(0x0029, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", header)
    volume = read_dicom(save(mosaic, tmp_path / "image"))
    assert np.array_equal(volume.data.T, DATA[::-1])
    assert np.allclose(volume.to_world((0, 0, 5)), (-40 * 0.75, -34 * 0.5, 0))


@pytest.mark.parametrize("planar", [0, 1])
def test_colour_takes_a_channel(tmp_path, planar):
    colours = phantom(6).astype(np.uint8).reshape(2, 3, 34, 40)
    for index, planes in enumerate(colours):
        dataset = image(planes[0], (0, 0, index), SamplesPerPixel=3, PhotometricInterpretation="RGB")
        dataset.PlanarConfiguration = planar
        dataset.PixelData = (planes if planar else np.moveaxis(planes, 0, -1)).tobytes()
        save(dataset, tmp_path / str(index))
    assert np.array_equal(values(tmp_path, channel=1), colours[:, 1])
    assert np.array_equal(values(tmp_path), colours.max(axis=1))
    with pytest.raises(InputError, match="no channel 3"):
        read_dicom(tmp_path, channel=3)


def test_given_spacing_overrides_the_files(tmp_path):
    write_series(tmp_path, DATA)
    assert np.allclose(read_dicom(tmp_path, spacing=(1, 2, 3)).spacing, (1, 2, 3))
    with pytest.raises(InputError, match="spacing"):
        read_dicom(tmp_path, spacing=(1, -2, 3))


def test_images_without_positions_are_stacked_only_when_given_a_spacing(tmp_path):
    write_series(tmp_path, DATA, orientation=None, ImagePositionPatient=None, InstanceNumber=lambda index: index + 1)
    with pytest.raises(InputError, match="--spacing"):
        read_dicom(tmp_path)
    assert np.array_equal(values(tmp_path, spacing=(1, 1, 2)), DATA)


def test_2d_images_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="a single 2D image"):
        read_dicom(save(image(DATA[0]), tmp_path / "slice" / "image"))
    with pytest.raises(InputError, match="a 2D movie"):
        read_dicom(save(image(DATA, None, None, Modality="US", FrameTime=30), tmp_path / "movie"))


def test_bytes_in_big_endian_words_are_refused_rather_than_swapped(tmp_path):
    dataset = image(DATA.astype(np.uint8), syntax=uid.ExplicitVRBigEndian)
    dataset["PixelData"].VR = "OW"
    with pytest.raises(InputError, match="big-endian words"):
        read_dicom(save(dataset, tmp_path / "image"))
