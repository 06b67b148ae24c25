"""DICOM SEG, written by highdicom on a scan of known geometry."""

import zipfile

import dicom_files
import numpy as np
import pydicom
import pytest
from pydicom import uid

from plenovol import InputError, count_frames, load_labels, load_volume
from plenovol.readers.labels import declares_labels

highdicom = pytest.importorskip("highdicom")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:highdicom")

# [slice, row, column, segment]. A frame's 63 bits do not fill whole bytes, and slices 0, 3, 4 and 7 are empty.
MASKS = np.random.default_rng(0).random((8, 7, 9, 2)) < 0.4
MASKS[[0, 3, 4, 7]] = MASKS[6, ..., 0] = False
APART = MASKS & ~MASKS[..., ::-1]
OBLIQUE = (0.6, 0.8, 0, 0, 0, -1)
PATIENT = {"PatientID": dicom_files.SECRET, "FrameOfReferenceUID": "1.2.777"} | dict.fromkeys(
    ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"), ""
)


def write_scan(folder, distances=range(0, 16, 2), step=(-0.8, 0.6, 0), **elements):
    positions = [np.add((10, 20, 30), np.multiply(step, each)) for each in distances]
    elements = PATIENT | {"orientation": OBLIQUE, "SliceThickness": 2, "RescaleSlope": 1} | elements
    return list(
        map(pydicom.dcmread, dicom_files.write_series(folder, dicom_files.phantom(8, 7, 9), positions, **elements))
    )


def write_seg(path, sources, masks, kind="BINARY", names=("liver", "Läsion"), **options):
    code = highdicom.sr.CodedConcept("85756007", "SCT", "Tissue")
    colours = [highdicom.color.CIELabColor.from_rgb(*each) for each in ((204, 51, 0), (0, 102, 255))]
    segments = [
        highdicom.seg.SegmentDescription(at + 1, name, code, code, "MANUAL", display_color=colours[at])
        for at, name in enumerate(names)
    ]
    identity = (uid.generate_uid(), 2, uid.generate_uid(), 1, "a", "b", "1", "1")
    dataset = highdicom.seg.Segmentation(sources, masks, kind, segments, *identity, **options)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.save_as(path)
    return path


def on_scan(labels, name, scan):
    """The label at the voxels of `scan`, [slice, row, column]."""
    number, points = labels[labels.find(name)[0]].number, scan.to_world(np.indices(scan.data.shape).T)
    found = np.zeros(points.shape[:3], bool)
    for layer in labels.layers:
        voxels = np.rint(points @ layer.voxel_from_world[:3, :3].T + layer.voxel_from_world[:3, 3]).astype(int)
        found |= np.pad(layer.data, 20)[tuple(np.moveaxis(voxels + 20, -1, 0))] == number
    return found


def assert_matches(labels, masks, scan, names=("liver", "Läsion")):
    for at, name in enumerate(names):
        np.testing.assert_array_equal(on_scan(labels, name, scan), masks[..., at])


@pytest.mark.parametrize(
    ("kind", "masks", "syntax"),
    [
        ("BINARY", MASKS, uid.ExplicitVRLittleEndian),
        ("BINARY", MASKS, uid.ImplicitVRLittleEndian),
        ("FRACTIONAL", MASKS, uid.RLELossless),
        ("LABELMAP", APART, uid.JPEGLSLossless),
    ],
)
def test_segments_land_on_their_scan(tmp_path, caplog, kind, masks, syntax):
    stored = np.where(masks, 0.6, 0.3 * masks.any(axis=(1, 2), keepdims=True)) if kind == "FRACTIONAL" else masks
    path = write_seg(tmp_path / "seg", write_scan(tmp_path), stored, kind, transfer_syntax_uid=syntax)
    scan = load_volume(tmp_path)
    assert scan.modality == "CT" and "segmentation lies beside" in caplog.text
    for source, options in ((path, {}), (tmp_path, {}), (tmp_path, {"series": 2})):
        labels = load_labels(source, scan=scan, **options)
        assert_matches(labels, masks, scan)
        assert labels.voxel_counts().sum(axis=0).tolist() == masks.sum(axis=(0, 1, 2)).tolist()
        np.testing.assert_allclose(labels.colors, [(0.8, 0.2, 0), (0, 0.4, 1)], atol=0.005)
    assert declares_labels(path) and not declares_labels(tmp_path) and count_frames(path) == 1
    assert np.count_nonzero(load_volume(path).data) == masks.any(axis=-1).sum()


@pytest.mark.parametrize("slices", [[2], [1, 5], [1, 2, 5]])
def test_few_frames_are_each_one_slice_thick(tmp_path, slices):
    masks = MASKS * np.isin(range(8), slices)[:, None, None, None]
    dataset = pydicom.dcmread(path := write_seg(tmp_path / "seg", write_scan(tmp_path), masks))
    del dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices
    del dataset.SegmentSequence[0].SegmentedPropertyCategoryCodeSequence  # as anonymisers do
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(path)
    assert_matches(labels := load_labels(path), masks, load_volume(tmp_path))
    assert labels.layers[0].spacing[2] == pytest.approx(2)


def test_a_tilted_gantry_and_uneven_slices(tmp_path):
    path = write_seg(tmp_path / "tilted.dcm", write_scan(tmp_path / "tilted", step=(-0.8, 0.6, 0.4)), MASKS)
    assert_matches(load_labels(path), MASKS, load_volume(tmp_path / "tilted"))
    distances = [0, 1, 2, 3.5, 6, 8.5, 11, 13.5]
    sources = write_scan(tmp_path / "uneven", distances, SliceThickness=2.5)
    (layer,) = load_labels(write_seg(tmp_path / "uneven.dcm", sources, MASKS[[1] * 8] & [True, False])).layers
    assert (MASKS[1, ..., 0] == layer.data[..., 1:-1].T).all()  # solid, with no gaps between the slices
    assert (layer.data.shape[2] - 2) * layer.spacing[2] == pytest.approx(14.5, abs=1)


def test_several_files_in_a_zip_are_joined_unless_they_are_of_another_scan(tmp_path):
    sources, scan = write_scan(folder := tmp_path / "disc"), load_volume(folder)
    for at, name in enumerate(("liver", "Läsion")):
        write_seg(folder / f"seg{at}", sources, MASKS[..., at], names=[name])
    other = write_seg(folder / "other", write_scan(tmp_path / "mr", FrameOfReferenceUID="1.2.888"), MASKS)
    with zipfile.ZipFile(tmp_path / "disc.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, file.name)
    labels = load_labels(tmp_path / "disc.zip", scan=scan)
    assert len(labels) == 2
    assert_matches(labels, MASKS, scan)
    with pytest.raises(InputError, match="frame of reference"):
        load_labels(other, scan=scan)
    with pytest.raises(InputError, match="different scans"):
        load_labels(folder)


def test_a_scan_or_a_cut_off_file_is_refused_privately(tmp_path):
    sources = write_scan(tmp_path)
    with pytest.raises(InputError, match="no DICOM segmentation"):
        load_labels(tmp_path)
    content = write_seg(path := tmp_path / "seg", sources, MASKS).read_bytes()
    for length in (len(content) - 9, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="cut off") as error:
            load_labels(tmp_path)
        assert dicom_files.SECRET not in str(error.value)


def test_labels_in_an_ordinary_series_are_not_blended_across_a_gap(tmp_path):
    voxels = np.multiply.outer([10, 20, 40, 50], np.ones((3, 3))).astype(np.uint16)
    dicom_files.write_series(tmp_path, voxels, [0, 2, 6, 8], Modality="OT")
    assert load_labels(tmp_path).numbers.tolist() == [10, 20, 40, 50]


@pytest.mark.parametrize("name", ["binary", "binary_overlap", "true_fractional"])
def test_real_files_match_highdicom(data, name):
    path = data / f"overlays/seg_ct_{name}.dcm"
    expected, labels = highdicom.seg.segread(path).get_volume(), load_labels(path)
    for at, label in enumerate(labels):
        points = expected.map_indices_to_reference(np.argwhere(expected.array[..., at] >= 0.5)) * (-1, -1, 1)
        found = np.vstack([layer.to_world(np.argwhere(layer.data == label.number)) for layer in labels.layers])
        np.testing.assert_allclose(np.unique(found.round(2), axis=0), np.unique(points.round(2), axis=0), atol=0.011)
