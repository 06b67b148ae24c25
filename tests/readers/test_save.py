"""Volumes and segmentations that are saved read back the same, here and in other libraries."""

from dataclasses import replace

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from readers.phantoms import DATA, LPS, MARK, OBLIQUE

from plenovol import InputError, Segmentation, Volume, load_labels, load_volume, save
from plenovol.core.volume import Hints
from plenovol.readers import save as writer

NAMES = ["a.nii", "a.nii.gz", "a.nrrd"]
COLOURS = np.random.default_rng(0).integers(0, 256, (*DATA.shape, 3), np.uint8)


def assert_same(read, volume):
    np.testing.assert_array_equal(read.data, volume.data)
    np.testing.assert_array_equal(read.colors, volume.colors)
    np.testing.assert_allclose(read.world_from_voxel, volume.world_from_voxel, rtol=1e-6)
    for name in ("modality", "inverted", "anatomical", "hints"):
        assert getattr(read, name) == getattr(volume, name)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_other_libraries_read_the_same_values_and_places(tmp_path, name, dtype):
    volume = Volume(DATA.astype(dtype), OBLIQUE @ np.diag([1, -1, 1, 1]), modality="CT")
    assert_same(load_volume(path := save(volume, tmp_path / name)), volume)
    image = SimpleITK.ReadImage(path)
    np.testing.assert_array_equal(SimpleITK.GetArrayFromImage(image).T, DATA)
    np.testing.assert_allclose(LPS @ image.TransformIndexToPhysicalPoint(MARK), volume.to_world(MARK), atol=1e-4)
    if "nii" in name:
        np.testing.assert_array_equal(nibabel.load(path).get_fdata(), DATA)
        np.testing.assert_allclose(nibabel.load(path).get_qform(), volume.world_from_voxel, atol=1e-5)


@pytest.mark.parametrize("name", NAMES[1:])
@pytest.mark.parametrize(
    "volume",
    [
        Volume(DATA),
        Volume(
            np.where(DATA > 99, np.nan, DATA), [[1, 0.4, 0, 5], [0, 1, 0, 6], [0, 0, 2, 7], [0, 0, 0, 1]], inverted=True
        ),
        Volume(
            DATA,
            np.diag([1e-4, 1e-4, 1e-3, 1]),
            anatomical=False,
            hints=Hints("fluorescence", 'µ "\\n\n', "", (0, 1, 0), (2, 9)),
        ),
        Volume(DATA, np.diag([1e-4, 1e-4, 1e-3, 1]), hints=Hints("statistic", unit="t")),
        Volume(np.full(DATA.shape, 7, np.uint8), OBLIQUE, colors=COLOURS),
        Volume(DATA / 7 - 9, OBLIQUE, colors=COLOURS),
        Volume(np.ones((2, 40_000, 2), bool), OBLIQUE),
    ],
)
def test_everything_about_a_volume_is_kept(tmp_path, name, volume):
    assert_same(load_volume(path := save(volume, tmp_path / name)), volume)
    if volume.colors is not None and volume.data.dtype == np.uint8:
        np.testing.assert_array_equal(
            SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)).T[:3], np.moveaxis(COLOURS, -1, 0)
        )


def test_a_segmentation_keeps_its_layers_names_and_colours(tmp_path):
    layers = [Volume((DATA > 99) * 3.0, OBLIQUE), Volume((DATA % 3 == 0) * 70_000, OBLIQUE)]
    labels = Segmentation(layers, {3: "Läsion <1> & \\n: x", 5: "empty"}, {3: "#336699"})
    read = load_labels(path := save(labels, tmp_path / "a.seg.nrrd"))
    assert list(read) == list(labels)
    np.testing.assert_array_equal([each.data for each in read.layers], [each.data for each in layers])
    np.testing.assert_array_equal(nrrd.read(str(path))[0], [each.data for each in layers])
    assert SimpleITK.ReadImage(path).GetMetaData("Segment2_LabelValue") == "70000"
    for name in NAMES:
        assert list(load_labels(save(load_volume(path), tmp_path / name))) == list(labels)
    with pytest.raises(InputError, match=r"seg\.nrrd"):
        save(labels, tmp_path / "b.nii")
    with pytest.raises(InputError, match="different grids"):
        save(Segmentation([layers[0], replace(layers[1], world_from_voxel=np.eye(4))]), tmp_path / "b.seg.nrrd")


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = (path := save(Volume(DATA), tmp_path / "a.nii.gz")).read_bytes()
    monkeypatch.setattr(writer, "_write_interleaved", fail)
    for name, options, message in ((path.name, {}, "No space"), ("a.png", {}, r"\.nii"), ("b.nii", {"fps": 3}, "fps")):
        with pytest.raises(InputError, match=message):
            save(Volume(DATA + 1), tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before
