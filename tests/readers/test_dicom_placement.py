"""Geometry from whatever a file states, when the usual elements are missing or empty."""

import numpy as np
import pytest
from dicom_files import (
    AXIAL,
    all_frames,
    enhanced,
    heights_of,
    image,
    item,
    phantom,
    save,
    siemens_header,
    values,
    with_groups,
    write_series,
)
from pydicom import dcmread, uid

from plenovol.errors import InputError
from plenovol.readers.dicom import list_series, read_dicom

DATA = phantom(6, 6, 8)
PIXELS = {"PixelMeasures": {"PixelSpacing": [0.5, 0.75]}}
CORONAL, SAGITTAL = (1, 0, 0, 0, 0, -1), (0, 1, 0, 0, 0, -1)
SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def in_order(index):
    return index + 1


def assert_same(one, other):
    assert np.array_equal(one.data, other.data)
    assert np.allclose(one.world_from_voxel, other.world_from_voxel, atol=1e-4)


@pytest.mark.parametrize("missing", [None, "", (0,) * 6], ids=["absent", "empty", "zeros"])
@pytest.mark.parametrize(("orientation", "step"), [(AXIAL, (0, 0, -3)), (CORONAL, (0, 2, 0)), (SAGITTAL, (2, 0, 0))])
def test_positions_without_an_orientation_give_the_usual_one(tmp_path, caplog, missing, orientation, step):
    positions = np.outer(range(6), step) + 5
    write_series(tmp_path / "whole", DATA, positions, orientation=orientation)
    write_series(tmp_path / "bare", DATA, positions, ImageOrientationPatient=missing)
    assert_same(read_dicom(tmp_path / "bare"), read_dicom(tmp_path / "whole"))
    assert caplog.text.count("no orientation") == 1


def test_oblique_positions_without_an_orientation_are_not_sheared_or_mirrored(tmp_path):
    write_series(tmp_path, DATA, np.outer(range(6), (0.5, 1, 2)), orientation=None)
    steps = read_dicom(tmp_path).world_from_voxel[:3, :3]
    assert np.allclose(steps.T @ steps, np.diag([0.75**2, 0.5**2, 5.25]))
    assert (np.diag(steps) * (-1, -1, 1) > 0).all()


def test_letters_stand_in_for_an_orientation(tmp_path):
    write_series(tmp_path / "whole", DATA, orientation=(-1, 0, 0, 0, -1, 0))
    write_series(tmp_path / "letters", DATA, orientation=None, PatientOrientation=["R", "A"])
    assert_same(read_dicom(tmp_path / "letters"), read_dicom(tmp_path / "whole"))


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("empty", [None, "", "  ", ["", "", ""]])
@pytest.mark.parametrize("slice_", [0, 3])
@pytest.mark.parametrize(
    "keyword", ["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "RescaleIntercept"]
)
def test_one_slice_that_lacks_an_element_keeps_its_place(tmp_path, keyword, slice_, empty, syntax):
    options = {"InstanceNumber": in_order, "RescaleIntercept": -1024, "syntax": syntax}
    paths = write_series(tmp_path, DATA, np.outer(range(6), (0, 2, 0)), orientation=CORONAL, **options)
    whole, dataset = read_dicom(tmp_path), dcmread(paths[slice_])
    if empty is None:
        del dataset[keyword]
    else:
        setattr(dataset, keyword, empty)
    dataset.save_as(paths[slice_])
    assert_same(read_dicom(tmp_path), whole)


def test_a_screenshot_in_the_series_is_not_taken_for_the_next_slice(tmp_path):
    write_series(tmp_path, DATA, InstanceNumber=in_order)
    save(image(DATA[0], None, None, PixelSpacing=None, InstanceNumber=7), tmp_path / "report")
    assert np.array_equal(values(tmp_path), DATA)


@pytest.mark.parametrize("position", [None, (0, 0, 0)], ids=["no position", "one position for all"])
@pytest.mark.parametrize("orientation", [None, AXIAL])
def test_slice_locations_stand_in_for_positions(tmp_path, position, orientation):
    options = {"ImagePositionPatient": position, "SliceLocation": lambda index: -1.5 * index}
    write_series(tmp_path, DATA, orientation=orientation, **options)
    volume = read_dicom(tmp_path)
    assert np.array_equal(volume.data.T, DATA[::-1])
    assert np.allclose(np.diff(heights_of(volume)), 1.5)


def test_an_orientation_and_a_spacing_stand_in_for_positions(tmp_path, caplog):
    options = {"orientation": CORONAL, "InstanceNumber": in_order, "SpacingBetweenSlices": 3, "SliceLocation": 0}
    write_series(tmp_path / "whole", DATA, np.outer(range(6), (0, 3, 0)), **options)
    write_series(tmp_path / "bare", DATA, ImagePositionPatient=None, **options)
    assert_same(read_dicom(tmp_path / "bare"), read_dicom(tmp_path / "whole"))
    assert "no positions" in caplog.text


def test_time_points_without_positions_are_not_stacked_on_each_other(tmp_path):
    options = {"InstanceNumber": in_order, "TemporalPositionIdentifier": lambda index: index // 3 + 1}
    write_series(tmp_path, DATA, ImagePositionPatient=None, SpacingBetweenSlices=3, **options)
    assert np.array_equal(all_frames(tmp_path), [DATA[:3], DATA[3:]])


def test_retired_elements_and_decimal_commas(tmp_path):
    write_series(tmp_path / "new", DATA)
    retired = {"ImagePosition": lambda index: [10, 20, 2 * index], "ImageOrientation": AXIAL}
    for path in write_series(tmp_path / "old", DATA, orientation=None, ImagePositionPatient=None, **retired):
        path.write_bytes(path.read_bytes().replace(b"0.5\\0.75", b"0,5\\0,75"))
    assert_same(read_dicom(tmp_path / "old"), read_dicom(tmp_path / "new"))


REGION = item(PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, PhysicalDeltaX=0.03, PhysicalDeltaY=0.02)


@pytest.mark.parametrize(
    ("elements", "spacing"),
    [
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.2, 0.3]}, (0.3, 0.2)),
        ({"PixelSpacing": "", "NominalScannedPixelSpacing": [0.2, 0.3]}, (0.3, 0.2)),
        ({"PixelSpacing": None, "SequenceOfUltrasoundRegions": [REGION]}, (0.3, 0.2)),
        ({"PixelSpacing": None, "PixelAspectRatio": [4, 2]}, (1, 2)),
        ({"PixelSpacing": 0.4}, (0.4, 0.4)),
    ],
)
def test_other_statements_of_pixel_spacing(tmp_path, elements, spacing):
    write_series(tmp_path, DATA, **elements)
    assert np.allclose(read_dicom(tmp_path).spacing, (*spacing, 2))


@pytest.mark.parametrize(
    ("position", "elements", "heights"),
    [
        ((1, 2, 3), {"SpacingBetweenSlices": 2}, 3 + 2 * np.arange(6)),
        ((1, 2, 3), {"SpacingBetweenSlices": "", "SliceThickness": 4}, 3 + 4 * np.arange(6)),
        (None, {"SpacingBetweenSlices": 2}, 2 * np.arange(6)),
        (None, {"SliceLocationVector": [7, 8, 9, 10, 11, 12]}, 7 + np.arange(6)),
        (None, {"GridFrameOffsetVector": [0, 3, 6, 9, 12, 15]}, 3 * np.arange(6)),
        ((1, 2, 3), {"GridFrameOffsetVector": [3, 6, 9, 12, 15, 18]}, 3 + 3 * np.arange(6)),
    ],
)
@pytest.mark.parametrize("orientation", [None, AXIAL])
def test_frames_without_functional_groups(tmp_path, position, orientation, elements, heights):
    volume = read_dicom(save(image(DATA, position, orientation, **elements), tmp_path / "image"))
    assert np.array_equal(volume.data.T, DATA)
    assert np.allclose(heights_of(volume), heights)


def falling(index):
    return {"PlanePosition": {"ImagePositionPatient": [0, 0, -0.5 * index]}}


def falling_in_the_volume(index):
    return {"PlanePositionVolume": {"ImagePositionVolume": [0, 0, -0.5 * index]}}


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize(
    "per_frame",
    [
        falling,
        falling_in_the_volume,
        lambda index: falling_in_the_volume(index) | {"PlanePosition": {"ImagePositionPatient": [0, 0, 0]}},
        lambda index: falling(index) | {"PlanePositionVolume": {"ImagePositionVolume": [0, 0, 9 * index]}},
        lambda index: falling(index) | {"PixelMeasures": {"PixelSpacing": ""}},
        lambda index: falling(index) if index % 3 else {"PlanePosition": {"ImagePositionPatient": ""}},
        lambda index: {"FrameContent": {"InStackPositionNumber": 6 - index}},
    ],
)
def test_frames_with_incomplete_functional_groups(tmp_path, per_frame, syntax):
    shared = {"PixelMeasures": {"PixelSpacing": [0.5, 0.75], "SpacingBetweenSlices": 0.5}}
    volume = read_dicom(save(with_groups(DATA, shared, per_frame, syntax=syntax), tmp_path / "image"))
    assert np.array_equal(volume.data.T, DATA[::-1])
    assert np.allclose(volume.world_from_voxel[:3, :3], np.diag([-0.75, -0.5, 0.5]))


def test_an_orientation_in_the_volume_is_used_with_its_positions(tmp_path):
    shared = PIXELS | {"PlaneOrientationVolume": {"ImageOrientationVolume": [0, 1, 0, 1, 0, 0]}}
    volume = read_dicom(save(with_groups(DATA, shared, falling_in_the_volume), tmp_path / "image"))
    assert np.array_equal(volume.data.T, DATA)
    assert np.allclose(volume.to_world((4, 2, 2)), (-1, -3, -1))


def test_a_position_that_all_frames_share_is_that_of_the_first(tmp_path):
    shared = {
        "PixelMeasures": {"PixelSpacing": [1, 1], "SpacingBetweenSlices": 2},
        "PlanePosition": {"ImagePositionPatient": [0, 5, 0]},
        "PlaneOrientation": {"ImageOrientationPatient": CORONAL},
    }
    volume = read_dicom(save(with_groups(DATA, shared, lambda index: {}), tmp_path / "image"))
    assert np.allclose(volume.to_world((0, 0, 5)), (0, -15, 0))


def test_empty_elements_do_not_hide_a_detectors_geometry(tmp_path):
    detector = item(ImagePositionPatient=[1, 2, 3], ImageOrientationPatient=CORONAL)
    spect = image(DATA, ImagePositionPatient="", ImageOrientationPatient="", DetectorInformationSequence=[detector])
    spect.Modality, spect.SpacingBetweenSlices, spect.ImageType = "NM", 4, ["ORIGINAL", "PRIMARY", "RECON TOMO"]
    assert np.allclose(read_dicom(save(spect, tmp_path / "image")).to_world((0, 0, 5)), (-1, -22, 3))


def renewed(index):
    return f"1.2.9.{index}"


@pytest.mark.parametrize(
    "also", [{}, {"StudyInstanceUID": renewed, "FrameOfReferenceUID": renewed}, {"SeriesNumber": in_order}]
)
def test_slices_that_each_have_their_own_series_uid_are_joined(tmp_path, caplog, also):
    paths = write_series(tmp_path, DATA, SeriesInstanceUID=renewed, **also)
    (tmp_path / "copy").write_bytes(paths[1].read_bytes())
    assert np.array_equal(values(tmp_path), DATA)
    assert np.array_equal(values(paths[2]), DATA)
    assert "series UID of its own" in caplog.text
    paths[5].write_bytes(paths[5].read_bytes()[:-9])
    with pytest.raises(InputError, match="corrupt"):
        read_dicom(tmp_path)


def test_renewed_slices_are_joined_across_folders_but_not_across_scans(tmp_path):
    for scan in 1, 2:
        for index, pixels in enumerate(DATA * scan):
            options = {"SeriesInstanceUID": renewed(f"{scan}.{index}"), "FrameOfReferenceUID": renewed(scan)}
            save(image(pixels, (0, 0, 2 * index + scan), **options), tmp_path / f"{scan}-{index}" / "image")
    assert np.array_equal([values(tmp_path, series=number) for number in (1, 2)], [DATA, 2 * DATA])


def test_unrelated_single_images_are_not_joined(tmp_path):
    write_series(tmp_path, DATA, phantom(1, 6, 3)[0] / 10, SeriesInstanceUID=renewed)
    assert [summary.slices for summary in list_series(tmp_path)] == [1] * 6


def tiled(tiles, down, across):
    padded = np.concatenate([tiles, np.zeros((down * across - len(tiles), *tiles.shape[1:]), tiles.dtype)])
    return np.block([list(row) for row in padded.reshape(down, across, *tiles.shape[1:])])


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize(("count", "down", "across"), [(6, 2, 3), (5, 2, 3), (7, 3, 3), (2, 1, 2)])
def test_a_united_imaging_mosaic_is_unpacked(tmp_path, syntax, count, down, across):
    tiles = phantom(count, 6, 8)
    for time in range(2):
        mosaic = image(tiled(tiles + time, down, across), None, syntax=syntax, InstanceNumber=time)
        mosaic.private_block(0x0065, "Another", create=True).add_new(0x50, "DS", 99)
        block = mosaic.private_block(0x0065, "Image Private Header", create=True)
        block.add_new(0x50, "DS", count)
        block.add_new(0x51, "SQ", [item(ImagePositionPatient=[1, 2, -3 * tile]) for tile in range(count)])
        save(mosaic, tmp_path / str(time))
    assert np.array_equal(all_frames(tmp_path), [tiles[::-1], tiles[::-1] + 1])
    assert np.allclose(read_dicom(tmp_path).to_world((0, 0, count - 1)), (-1, -2, 0))


def test_a_siemens_mosaic_is_known_without_its_image_type(tmp_path):
    mosaic = image(tiled(DATA, 3, 3), SliceThickness=3)
    mosaic.private_block(0x0019, "SIEMENS MR HEADER", create=True).add_new(0x0A, "US", 6)
    header = siemens_header(NumberOfImagesInMosaic=("US", [6]), SliceNormalVector=("FD", [0, 0, 1]))
    mosaic.private_block(0x0029, "SIEMENS CSA HEADER", create=True).add_new(0x10, "OB", header)
    assert np.array_equal(values(save(mosaic, tmp_path / "image")), DATA)
    mosaic[0x00291010].value = header[:60]
    with pytest.raises(InputError, match="Siemens mosaic without its private header"):
        read_dicom(save(mosaic, tmp_path / "image"))


@pytest.mark.parametrize(
    ("dataset", "name"),
    [
        (image(DATA[0], ImageType=["ORIGINAL", "PRIMARY", "M", "VFRAME"]), "United Imaging mosaic"),
        (image(DATA, None, None, SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage), "whole-slide"),
        (image(DATA, None, None, TotalPixelMatrixColumns=24), "whole-slide"),
        (image(DATA, None, None, SOPClassUID=uid.EnhancedXAImageStorage), "2D projections"),
        (image(DATA, Modality="NM", ImageType=["ORIGINAL", "PRIMARY", "GATED TOMO"]), "2D projections"),
        (image(DATA, FramePrimaryAngleVector=list(range(6))), "2D projections"),
        (image(DATA, FrameTimeVector=[0] + [30] * 5), "2D movie"),
        (image(DATA, FrameTime=30, FrameIncrementPointer=0x00181063, SpacingBetweenSlices=2), "2D movie"),
        (enhanced(DATA, [4] * 6), "2D images of one position"),
    ],
)
def test_what_is_no_stack_of_sections_is_refused_by_name_even_with_a_spacing(tmp_path, dataset, name):
    with pytest.raises(InputError, match=name):
        read_dicom(save(dataset, tmp_path / "image"), spacing=(1, 1, 1))
