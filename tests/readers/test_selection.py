"""Reading by region or reduced."""

import tracemalloc
from collections import Counter

import dask.array
import dicom_files
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from readers.phantoms import DATA, OBLIQUE, WRITERS, save_vtk
from scipy.ndimage import gaussian_filter

from plenovol import InputError, Volume, load_volume
from plenovol.readers import flat, selection
from plenovol.readers.load import frame_reader
from plenovol.readers.selection import Selection


@pytest.fixture
def small_pieces(monkeypatch):
    for module in (selection, flat):
        monkeypatch.setattr(module, "PIECE_VOXELS", 1)


def by_blocks(voxels, factor, merge):
    """A plain twin of the reduction."""
    result = np.empty([-(-size // factor) for size in voxels.shape])
    for at in np.ndindex(result.shape):
        result[at] = merge(voxels[tuple(slice(each * factor, (each + 1) * factor) for each in at)].ravel())
    return result


def commonest(values):
    return max((count, value) for value, count in Counter(values.tolist()).items())[1]


@given(shape=st.tuples(*[st.integers(6, 13)] * 3), factor=st.integers(2, 4), labels=st.booleans(), seed=st.integers(0))
def test_pieces_reduce_as_a_plain_twin_does(shape, factor, labels, seed):
    voxels = np.random.default_rng(seed).integers(-3, 3, shape, np.int16) * 100
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "PIECE_VOXELS", 1)
        chosen = Selection([(1, size) for size in shape], factor)
        result = chosen.read(voxels.__getitem__, shape, np.int16, grain=(3, 5, 1), labels=labels)
    expected = by_blocks(voxels[1:, 1:, 1:], factor, commonest if labels else np.mean)
    np.testing.assert_array_equal(result, np.rint(expected).astype(np.int16), strict=True)


def test_values_and_places_are_those_of_itk(tmp_path):
    values = np.random.default_rng(0).random((14, 11, 13)).astype(np.float32)
    nibabel.Nifti1Image(values, OBLIQUE).to_filename(tmp_path / "a.nii.gz")
    ours = load_volume(tmp_path / "a.nii.gz", region=((2, 14), (1, 10), (4, 13)), reduce=3)
    part = SimpleITK.RegionOfInterest(SimpleITK.ReadImage(tmp_path / "a.nii.gz"), (12, 9, 9), (2, 1, 4))
    theirs = load_volume(SimpleITK.BinShrink(part, (3, 3, 3)))
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)
    np.testing.assert_allclose(ours.world_from_voxel, theirs.world_from_voxel, atol=1e-4)


@pytest.mark.parametrize("name", [*WRITERS, "dicom"])
def test_every_format_reads_regions_and_reduces(tmp_path, small_pieces, name):
    WRITERS[name](path := tmp_path / name) if name in WRITERS else dicom_files.write_series(path := tmp_path, DATA.T)
    whole = load_volume(path)
    part = load_volume(path, region=((2, 6), (0, 5), (1, 4)))
    np.testing.assert_array_equal(part.data, DATA[2:6, :5, 1:4])
    np.testing.assert_allclose(part.to_world((1, 2, 0)), whole.to_world((3, 2, 1)), atol=1e-6)
    reduced = load_volume(path, reduce=2)
    np.testing.assert_array_equal(reduced.data, np.rint(by_blocks(DATA, 2, np.mean)))
    np.testing.assert_allclose(reduced.to_world((1, 2, 0)), whole.to_world((2.5, 4.5, 0.5)), atol=1e-6)


def test_spacing_is_that_of_the_voxels_before_they_are_reduced():
    assert load_volume(DATA, spacing=(1, 2, 3), reduce=2).spacing == pytest.approx([2, 4, 6])


def test_labels_stay_labels_and_amounts_are_averaged():
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(4, 40, 40, 40)), (0, 3, 3, 3))
    labels = np.array([0, 2, 41, 614454277], np.uint32)[noise.argmax(axis=0)]
    for values in (labels, labels % 100 * 1.0, (labels == 2) * np.uint8(7)):
        np.testing.assert_array_equal(load_volume(values, reduce=4).data, by_blocks(values, 4, commonest))
    ramp = np.broadcast_to(np.arange(0, 400, 10, np.int16), labels.shape)
    denoised = np.clip(noise[0] * 20000, -200, 200).astype(np.int16)
    for values in (ramp, denoised):
        np.testing.assert_array_equal(load_volume(values, reduce=4).data, np.rint(by_blocks(values, 4, np.mean)))


def test_a_header_that_says_labels_is_believed(tmp_path):
    image = nibabel.Nifti1Image(DATA % 3 * 50, OBLIQUE)
    image.header.set_intent("label")
    image.to_filename(tmp_path / "a.nii")
    assert set(load_volume(tmp_path / "a.nii", reduce=2).data.ravel()) <= {0, 50, 100}


def test_real_labels_and_scans_are_told_apart(data):
    for name in ("PD25-subcortical-1mm.nii.gz", "Segmentation.seg.nrrd", "totalseg_body_labels.nii.gz"):
        voxels = load_volume(data / "overlays" / name).data
        assert np.array_equal(Selection(reduce=3).apply(voxels), Selection(reduce=3).apply(voxels, labels=True))
    for name in ("volumes/stent_CTA.nrrd", "awkward/denoised_ct/scan.nii.gz"):
        voxels = load_volume(data / name).data
        assert np.array_equal(Selection(reduce=3).apply(voxels), Selection(reduce=3).apply(voxels, labels=False))


def test_empty_voxels_are_left_out_of_means():
    values = np.full((4, 4, 4), np.nan, np.float32)
    values[0, 0, :2], values[1, 1, 1] = (1, 2), np.inf
    reduced = load_volume(values, reduce=2).data
    assert reduced[0, 0, 0] == 1.5 and np.isnan(reduced).sum() == 7


@pytest.mark.parametrize("name", ["a.nii.gz", "a.npy", "packed.tif", "rgb.tif", "a.vti", "dask"])
def test_the_whole_is_never_in_memory(tmp_path, monkeypatch, name):
    for module in (selection, flat):
        monkeypatch.setattr(module, "PIECE_VOXELS", 1 << 16)
    source = tmp_path / name
    values = np.broadcast_to(np.random.default_rng(0).random((64, 1, 1)), (64, 64, 1024))
    if name == "a.nii.gz":
        nibabel.Nifti1Image(values, np.eye(4)).to_filename(source)
    elif name == "a.npy":
        np.save(source, values.T)
    elif name.endswith(".tif"):
        pages = np.stack([values.T] * 3, -1) if "rgb" in name else values.T
        tifffile.imwrite(source, pages, **{"photometric": "rgb"} if "rgb" in name else {"compression": "zlib"})
    elif name == "a.vti":
        import pyvista

        grid = pyvista.ImageData(dimensions=values.shape)
        grid["values"] = values.ravel(order="F")
        save_vtk(source, grid)
    else:
        source = dask.array.from_array(values, chunks=(32, 32, 64)) + 0
        source[:2, :2, :2].compute()  # what Dask imports on first use is not to count
    tracemalloc.start()
    reduced = load_volume(source, reduce=8, **{"axes": "zyx"} if name == "a.npy" else {}).data
    part = load_volume(source, region=((0, 8), (0, 8), (0, 1024)), **{"axes": "zyx"} if name == "a.npy" else {}).data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(reduced[:, 0, -1], values[:, 0, 0].reshape(8, 8).mean(axis=1))
    np.testing.assert_array_equal(part, values[:8, :8])
    assert peak < values.nbytes / 3


def test_a_refusal_comes_before_the_read_and_its_advice_works(monkeypatch):
    reads = []

    def counted(block):
        reads.append(block.shape)
        return block

    array = dask.array.ones((100, 100, 100), np.uint16, chunks=50).map_blocks(counted, meta=np.array((), np.uint16))
    monkeypatch.setattr(selection, "free_memory", lambda: 1_000_000)
    with pytest.raises(InputError, match=r"100 x 100 x 100 voxels need .* --reduce 2, or .* --region"):
        load_volume(array)
    for options in ({"frame": 1}, {"channel": 1}, {"region": [(0, 101)] * 3}, {"spacing": (1, 1, 1e-9)}):
        with pytest.raises(InputError):
            load_volume(array, reduce=2, **options)
    monkeypatch.setattr(selection, "free_memory", lambda: 3_000_000)  # room for it, but not for the renderer's copy
    with pytest.raises(InputError, match="--reduce 2"):
        frame_reader(array)(None)
    assert not reads
    assert frame_reader(array, reduce=2)(None).data.shape == (50, 50, 50)
    assert load_volume(array).data.shape == (100, 100, 100)


def test_more_voxels_than_can_be_rendered(monkeypatch):
    monkeypatch.setattr(selection, "free_memory", lambda: 1 << 40)
    with pytest.raises(InputError, match=r"2\.1 billion.*--reduce 2"):
        frame_reader(dask.array.zeros((1400,) * 3, np.uint8))(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduce": 0}, "whole number"),
        ({"reduce": 1.5}, "whole number"),
        ({"reduce": 5}, "below 5"),
        ({"region": (0, 4, 0, 4, 0, 4)}, "three ranges"),
        ({"region": ((0, 4), (0, 4), (0, 4.5))}, "three ranges"),
        ({"region": ((0, 4), (3, 4), (0, 4))}, "two or more"),
        ({"region": ((-1, 4), (0, 4), (0, 4))}, "from 0"),
        ({"region": ((0, 4), (0, 7), (0, 4))}, "ends at 7 along j.*7 x 6 x 5"),
        ({"resolution": 1}, "OME-Zarr"),
    ],
)
def test_bad_selections(options, message):
    with pytest.raises(InputError, match=message):
        load_volume(Volume(DATA), **options)
