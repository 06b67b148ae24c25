"""What the axes of a stack are: given, inferred, or refused."""

import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from readers.phantoms import OBLIQUE

from plenovol import InputError, load_volume
from plenovol.readers.load import count_frames

SIZES = {"t": 3, "c": 2, "z": 9, "y": 6, "x": 7}
TCZYX = np.random.default_rng(0).integers(0, 255, tuple(SIZES.values()), np.uint8)
FACING = [[-1, 0, 0, 0], [0, 0, -1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]


def stored(axes):
    kept = TCZYX[tuple(slice(None) if axis in axes else 0 for axis in SIZES)]
    return np.einsum(f"{''.join(axis for axis in SIZES if axis in axes)}->{axes}", kept).copy()


def check(source, stored_axes, **options):
    frames, channels = (SIZES[axis] if axis in stored_axes else 1 for axis in "tc")
    assert count_frames(source, **options) == frames
    for frame, channel in np.ndindex(frames, channels):
        volume = load_volume(source, frame=frame, channel=channel, **options)
        np.testing.assert_array_equal(volume.data, TCZYX[frame, channel].T)
        np.testing.assert_array_equal(volume.world_from_voxel, FACING)


@pytest.mark.parametrize("kind", ["array", "c.npy", "fortran.npy", "plain.tif", "packed.tif", "a.raw"])
@given(order=st.sampled_from(["zyx", "czyx", "tzyx", "tczyx"]).flatmap(st.permutations))
def test_any_order_of_axes_gives_the_same_stack_of_pictures(tmp_path_factory, kind, order):
    axes = "".join(order)
    source, array, options = tmp_path_factory.mktemp("axes") / kind, stored(axes), {}
    if kind == "array":
        source = array
    elif kind.endswith(".npy"):
        np.save(source, np.asfortranarray(array) if "fortran" in kind else array)
    elif kind.endswith(".tif"):
        tifffile.imwrite(source, array, photometric="minisblack", compression="zlib" if "packed" in kind else None)
    else:
        array.tofile(source)
        options = {"shape": array.shape[::-1], "dtype": "u1"}
    check(source, axes, axes=axes, **options)
    part = load_volume(source, axes=axes, region=((1, 6), (2, 6), (3, 8)), reduce=2, **options).data
    assert part[0, 0, 0] == np.rint(TCZYX[0, 0, 3:5, 2:4, 1:3].mean())


@pytest.mark.parametrize("writer", [{}, {"imagej": True}, {"ome": True}], ids=["plain", "imagej", "ome"])
@pytest.mark.parametrize("axes", ["zyx", "zcyx", "czyx", "zyxc"])
def test_a_tiff_written_without_names_is_read_the_one_way_that_is_a_volume(tmp_path, caplog, writer, axes):
    tifffile.imwrite(tmp_path / "a.tif", stored(axes), **writer)
    check(tmp_path / "a.tif", axes)
    stated = axes == ("zcyx" if writer else "zyx")  # what the writer assumed happens to be right
    assert (f"as {axes}, since only that makes a volume" in caplog.text) != stated


@pytest.mark.parametrize("axes", ["zcyx", "czyx", "tzcyx"])
def test_an_array_that_would_be_a_thin_slab_is_a_stack(caplog, axes):
    check(stored(axes), axes)
    assert f"as {axes}" in caplog.text


@pytest.mark.parametrize("shape", [(8, 9, 6, 7), (2, 3, 6, 7), (8, 9, 2, 6, 7)])
def test_axes_in_doubt_are_refused(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros(shape, np.uint8), photometric="minisblack")
    with pytest.raises(InputError, match=rf"{' x '.join(map(str, shape))}.*--axes"):
        load_volume(tmp_path / "a.tif")


def test_what_a_tiff_really_says_is_believed(tmp_path, caplog):
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros((40, 3, 6, 7), "u1"), imagej=True, metadata={"axes": "TZYX"})
    assert (load_volume(path).data.shape, count_frames(path)) == ((7, 6, 3), 40)
    assert "--axes" not in caplog.text
    names = {"axes": "CYX", "Channel": {"Name": list("abcdefghi")}}
    tifffile.imwrite(path, stored("zyx"), ome=True, metadata=names)
    with pytest.raises(InputError, match=r"2D image.*--axes"):
        load_volume(path)


def test_slices_called_channels_keep_their_spacing(tmp_path):
    metadata = {"spacing": 3, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stored("zyx"), imagej=True, resolution=(2, 2), metadata=metadata)
    assert load_volume(tmp_path / "a.tif").spacing == pytest.approx([0.0005, 0.0005, 0.003])


def test_axes_of_length_one_may_be_named_or_left_out():
    for axes in ("tzcyx", "zyx", " ZYX"):
        check(stored("zyx")[None, :, None], "zyx", axes=axes)


def test_a_header_keeps_its_axes_of_space(tmp_path):
    nibabel.Nifti1Image(stored("xyzc"), OBLIQUE).to_filename(path := tmp_path / "a.nii")
    volume = load_volume(path, axes="czyx", channel=1)
    np.testing.assert_array_equal(volume.data, TCZYX[0, 1].T)
    np.testing.assert_allclose(volume.world_from_voxel, OBLIQUE, atol=1e-5)
    for mirrored in ("cxyz", "xyzc"):
        with pytest.raises(InputError, match="are tzyx"):
            load_volume(path, axes=mirrored)


def test_slices_that_a_header_calls_frames(tmp_path):
    nibabel.Nifti1Image(stored("xyz")[:, :, None], OBLIQUE).to_filename(path := tmp_path / "a.nii")
    with pytest.raises(InputError, match=r"2D image.*--axes"):
        load_volume(path)
    np.testing.assert_array_equal(load_volume(path, axes="zyx").data, stored("xyz"))


@pytest.mark.parametrize("axes", ["tzyx", "zcyx"])
def test_two_numbers_in_the_names_of_slices(tmp_path, axes):
    array = stored(axes)
    for first, second in np.ndindex(array.shape[:2]):
        PIL.Image.fromarray(array[first, second]).save(tmp_path / f"well{first}_{second + 8}.png")
    check(tmp_path, axes, axes=axes)
    with pytest.raises(InputError, match="--axes"):
        load_volume(tmp_path)


@pytest.mark.parametrize("axes", ["", "zy", "zzyx", "abc", "zcyx", 3, ["z", "y", "x"]])
def test_axes_that_do_not_fit(axes):
    with pytest.raises(InputError, match="axes"):
        load_volume(stored("zyx"), axes=axes)


def test_the_shared_examples(data):
    for name, channels in {"channels_without_names": 2, "stack_called_channels": 1}.items():
        assert load_volume(data / "awkward" / name / "stack.tif", channel=channels - 1).data.shape == (28, 24, 20)
    assert load_volume(data / "awkward/previews_among_slices").data.shape == (24, 24, 24)
    assert np.ptp(load_volume(data / "awkward/green_saved_as_rgb/stack.tif").data) > 100
