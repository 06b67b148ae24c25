"""Other libraries' images give the volume that their files do."""

import gc

import dask.array
import h5py
import nibabel
import numpy as np
import PIL.Image
import pytest
import pyvista
import SimpleITK
import tifffile
import xarray
import zarr
from readers.phantoms import DATA, FACING, OBLIQUE, SPACING, WRITERS, save_vtk, vtk_image

from plenovol import InputError, Volume, load_volume
from plenovol.readers.load import count_frames

SERIES = np.stack([DATA, DATA + 1000], axis=-1)


def same(one, other):
    np.testing.assert_array_equal(one.data, other.data, strict=True)
    np.testing.assert_allclose(one.world_from_voxel, other.world_from_voxel, atol=1e-4)
    assert (one.modality, one.anatomical) == (other.modality, other.anatomical)


@pytest.mark.parametrize("name", ["itk.nrrd", "itk.mha", "itk.nii.gz"])
def test_simpleitk(tmp_path, name, caplog):
    WRITERS[name](path := tmp_path / name)
    image = SimpleITK.ReadImage(path)
    volume = load_volume(image)
    image[0, 0, 0] = -1
    del image
    gc.collect()
    same(volume, load_volume(path))
    assert not caplog.text


def test_simpleitk_frames_channels_and_modality():
    vectors = SimpleITK.GetImageFromArray(SERIES.transpose(2, 1, 0, 3), isVector=True)
    np.testing.assert_array_equal(load_volume(vectors, channel=1).data, SERIES[..., 1])
    frames = SimpleITK.GetImageFromArray(SERIES.T, isVector=False)
    frames.SetMetaData("0008|0060", "CT ")
    np.testing.assert_array_equal(load_volume(frames, frame=1).data, SERIES[..., 1])
    assert load_volume(frames).modality == "CT"
    with pytest.raises(InputError, match="2D image"):
        load_volume(vectors[:, :, 0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_itk(tmp_path):
    itk = pytest.importorskip("itk", reason="ITK is too large for the dev extra")
    WRITERS["itk.nrrd"](path := tmp_path / "a.nrrd")
    image = itk.imread(path)
    same(load_volume(image), load_volume(path))
    same(load_volume(itk.xarray_from_image(image)), load_volume(path))


@pytest.mark.parametrize("name", ["one.nii", "two.nii.gz", "pair.hdr", "analyze.img", "freesurfer.mgz"])
def test_nibabel(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    same(load_volume(nibabel.load(path)), load_volume(path))
    same(load_volume(nibabel.load(path), reduce=2), load_volume(path, reduce=2))


@pytest.mark.parametrize("kind", ["scaled", "microns", "frames", "rgb", "moved"])
def test_nibabel_particulars(tmp_path, kind):
    colours = np.zeros(DATA.shape, [(name, "u1") for name in "RGB"])
    colours["G"] = DATA
    image = nibabel.Nifti1Image({"scaled": DATA / 7, "frames": SERIES, "rgb": colours}.get(kind, DATA), OBLIQUE)
    if kind == "scaled":
        image.set_data_dtype(np.int16)
    if kind in ("microns", "moved"):
        image.header.set_xyzt_units("micron")
    if kind == "moved":
        image.affine[:3, 3] += 500
    options = {"frame": 1} if kind == "frames" else {}
    unsaved = load_volume(image, **options)
    image.to_filename(path := tmp_path / "a.nii.gz")
    same(load_volume(nibabel.load(path), **options), load_volume(path, **options))
    if kind != "scaled":
        same(unsaved, load_volume(path, **options))


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize("wrap", [lambda image: image, pyvista.wrap], ids=["vtk", "pyvista"])
def test_vtk(tmp_path, cells, wrap):
    image = vtk_image({"velocity": SERIES.astype(np.float32), "density": DATA}, cells)
    image.SetExtent([end + 3 for end in image.GetExtent()])
    save_vtk(path := tmp_path / "a.vti", image)
    for channel in range(3):
        same(load_volume(wrap(image), channel=channel), load_volume(path, channel=channel))


@pytest.mark.parametrize("order", ["zyx", "xyz", "yzx"])
@pytest.mark.parametrize("lazy", [False, True])
def test_xarray_dimensions_and_coordinates(tmp_path, caplog, order, lazy):
    coordinates = {
        axis: (axis, 1000 * step * np.arange(size), {"units": "µm"})
        for axis, step, size in zip("xyz", SPACING, DATA.shape, strict=True)
    }
    array = xarray.DataArray(SERIES, coordinates | {"channel": ["DAPI", "GFP"]}, (*"xyz", "channel"))
    array = array.transpose(order[0], "channel", *order[1:])
    array = array.chunk(3) if lazy else array
    WRITERS["lzw.ome.tif"](path := tmp_path / "a.ome.tif")
    same(load_volume(array, channel=0), load_volume(path))
    same(load_volume(array.to_dataset(name="cells"), channel=0), load_volume(path))
    assert not caplog.text

    # A part, or the same values in falling order, stays where it was.
    turned = load_volume(array.isel(x=slice(2, None), z=slice(None, None, -1)), channel=1)
    assert turned.data[1, 2, 0] == SERIES[3, 2, 4, 1]
    np.testing.assert_allclose(turned.to_world((1, 2, 0)), (FACING @ (3, 2, 4, 1))[:3])


@pytest.mark.parametrize("names", [("lon", "lat", "level"), ("i", "j", "k")])
def test_transposing_an_xarray_does_not_mirror_it(names):
    array = xarray.DataArray(DATA, {name: np.arange(size) for name, size in zip(names, DATA.shape, strict=True)}, names)
    same(load_volume(array), load_volume(array.T))
    np.testing.assert_array_equal(load_volume(array).data, DATA)


def test_xarray_with_other_names(caplog):
    timed = xarray.DataArray(SERIES.T, dims=("time", "plane", "row", "col"))
    assert count_frames(timed) == 2
    same(load_volume(timed, frame=0), load_volume(DATA.T, axes="zyx"))
    assert "no spacing" in caplog.text
    same(load_volume(xarray.DataArray(DATA)), load_volume(DATA))
    unknown = xarray.DataArray(DATA, {"a": np.arange(7) * 3.0}, ("a", "b", "d"))
    assert load_volume(unknown, axes="xyz").spacing == pytest.approx([3, 3, 3])
    np.testing.assert_array_equal(load_volume(unknown, axes="xyz").data, DATA)
    with pytest.raises(InputError, match="along 'z' are not evenly spaced"):
        load_volume(xarray.DataArray(DATA, {"z": [0, 1, 2, 4, 8]}, (*"xyz",)))


def test_a_bare_array_shows_as_its_tiff_does(tmp_path, caplog):
    tifffile.imwrite(path := tmp_path / "a.tif", DATA.T)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        lazy = [
            dask.array.from_array(DATA.T, 2),
            zarr.array(DATA.T, chunks=(2, 3, 4)),
            file.create_dataset("a", data=DATA.T),
        ]
        for array in (DATA.T, DATA.T.tolist(), *lazy):
            caplog.clear()
            volume = load_volume(array, axes="zyx")
            assert "assumed 1 x 1 x 1 mm" in caplog.text
            same(Volume(volume.data.astype(np.int16), volume.world_from_voxel, anatomical=False), load_volume(path))


def test_masked_voxels_are_empty():
    np.testing.assert_array_equal(np.isnan(load_volume(np.ma.masked_less(DATA, 50)).data), DATA < 50)


def test_a_minc_image_has_time_first():
    volume = load_volume(nibabel.Minc2Image(np.moveaxis(SERIES, -1, 0), OBLIQUE), frame=1)
    same(volume, Volume(SERIES[..., 1], OBLIQUE))


class WithAffine(np.ndarray):
    affine = OBLIQUE


def test_what_is_no_volume():
    two = xarray.Dataset(dict.fromkeys("ab", ((*"xyz",), DATA)))
    others = [(pyvista.Sphere(), "not image data"), (two, "2 variables"), (PIL.Image.new("RGB", (9, 9)), "one picture")]
    for source, message in [*others, (object(), "give a path"), (DATA.view(WithAffine), "geometry")]:
        with pytest.raises(InputError, match=message):
            load_volume(source)
    with pytest.raises(InputError, match="use load_volume"):
        Volume(SimpleITK.GetImageFromArray(DATA))
