"""Placing labels and overlays in their scan."""

from dataclasses import replace

import dicom_files
import nibabel
import numpy as np
import pytest
import tifffile
from readers.phantoms import DATA, MARK, MARK_VALUE, OBLIQUE, ROTATION, write_imagej

from plenovol import InputError, Volume, load_labels, load_volume
from plenovol.readers.alignment import aligned
from plenovol.readers.geometry import affine
from plenovol.readers.load import frame_reader

MASK = (DATA == MARK_VALUE).astype(np.uint8)


def mark_of(volume):
    return volume.to_world(np.unravel_index(volume.data.argmax(), volume.data.shape))


@pytest.mark.parametrize("options", [{}, {"reduce": 2}, {"region": ((2, 7), (0, 4), (1, 5))}, {"spacing": (3, 2, 1)}])
def test_a_mask_without_spacing_lands_on_the_scans_voxels(tmp_path, caplog, options):
    write_imagej(path := tmp_path / "scan.tif")
    tifffile.imwrite(tmp_path / "mask.tif", MASK.T)
    nibabel.Nifti1Image(MASK, np.eye(4)).to_filename(tmp_path / "mask.nii")
    scan, whole = load_volume(path, **options), load_volume(path, spacing=options.get("spacing"))
    for source in (MASK, MASK.T, Volume(MASK), tmp_path / "mask.tif", tmp_path / "mask.nii"):
        np.testing.assert_allclose(mark_of(load_labels(source, scan=scan).layers[0]), whole.to_world(MARK))
    for source in (DATA.T, path):
        np.testing.assert_allclose(
            mark_of(aligned(frame_reader(source, in_scan=True)(None), scan, "the overlay")), whole.to_world(MARK)
        )
    assert "no spacing" not in caplog.text


def test_a_cubic_array_is_reversed_only_if_that_clearly_fits_a_stack_of_pictures():
    cell = np.zeros((9, 9, 9), np.uint8)
    cell[1:3, 2:6, 5:8] = 1
    stack = load_volume(cell.T * 50, axes="zyx", spacing=2)
    for source in (cell, cell.T):
        np.testing.assert_array_equal(load_labels(source, scan=stack).layers[0].data, cell)
    np.testing.assert_array_equal(load_labels(cell.T, scan=Volume(cell, OBLIQUE)).layers[0].data, cell.T)


def test_a_volume_with_geometry_of_its_own_keeps_it():
    scan = Volume(DATA, OBLIQUE @ affine([1, 1, 1], np.linalg.solve(OBLIQUE[:3, :3], -OBLIQUE[:3, 3])))
    for volume in (Volume(DATA, np.eye(4)), Volume(DATA, np.diag([-2, 1, 3, 1])), Volume(DATA[1:], np.eye(4))):
        assert aligned(volume, scan, "the overlay") is volume


def test_colours_are_reversed_with_their_voxels():
    colors = np.stack([MASK, MASK * 2, MASK * 3], axis=-1)
    placed = aligned(Volume(MASK.T, colors=colors.transpose(2, 1, 0, 3)), Volume(DATA, OBLIQUE), "the overlay")
    np.testing.assert_array_equal(placed.colors, colors)


def test_what_cannot_be_placed_is_refused_with_the_cause():
    scan = Volume(DATA, OBLIQUE)
    with pytest.raises(
        InputError, match="the mask: it gives no spacing, and its 6 x 6 x 5 voxels are not the scan's 7"
    ):
        aligned(Volume(MASK[1:]), scan, "the mask")
    # Beside the scan along one of its own axes: only their upright bounding boxes meet.
    beside = replace(scan, world_from_voxel=affine(OBLIQUE[:3, :3], OBLIQUE[:3, 3] + 3.2 * ROTATION[:, 0]))
    assert (beside.corners.min(axis=0) < scan.corners.max(axis=0)).all()
    with pytest.raises(InputError, match="wholly outside the scan"):
        aligned(beside, scan, "the overlay")


def test_another_frame_of_reference_is_refused_without_its_uid(tmp_path):
    def series(name, uid):
        dicom_files.write_series(tmp_path / name, dicom_files.phantom(3, 4, 5), FrameOfReferenceUID=uid)
        return load_volume(tmp_path / name)

    ct, pet, other = series("ct", "1.2.777"), series("pet", "1.2.777"), series("other", "1.2.888")
    assert aligned(pet, ct, "the overlay") is pet
    assert aligned(anonymised := series("anonymised", lambda at: f"1.2.{at}"), ct, "the overlay") is anonymised
    with pytest.raises(InputError, match="frame of reference") as error:
        aligned(other, ct, "the overlay")
    assert "1.2." not in f"{error.value} {ct.hints} {ct.hints.frame_of_reference}"


def test_real_nuclei_lie_in_their_labels(data):
    scan = load_volume(data / "overlays/cells_two_channels.tif")
    (layer,) = load_labels(data / "overlays/nuclei_label.tif", scan=scan).layers
    np.testing.assert_array_equal(layer.world_from_voxel, scan.world_from_voxel)
    assert scan.data[layer.data > 0].mean() > 2 * scan.data[layer.data == 0].mean()
