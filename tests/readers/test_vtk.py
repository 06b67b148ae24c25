"""Against VTK's own writers."""

import numpy as np
import pytest
from readers.phantoms import DATA, OBLIQUE, save_vtk, vtk_image

from plenovol import InputError, load_volume

VECTORS = np.stack([DATA + 0.5, DATA + 1000, -DATA], axis=-1).astype(np.float32)
ARRAYS = {"velocity": VECTORS, "density": DATA}
ASCII, INLINE, APPENDED = range(3)


def check_channels(path):
    for channel, expected in enumerate([DATA, *np.moveaxis(VECTORS, -1, 0)]):
        np.testing.assert_array_equal(load_volume(path, channel=channel).data, expected)


@pytest.mark.parametrize(("mode", "base64"), [(ASCII, 0), (INLINE, 0), (APPENDED, 0), (APPENDED, 1)])
@pytest.mark.parametrize("compressor", range(4), ids=["none", "zlib", "lz4", "lzma"])
@pytest.mark.parametrize("header", [32, 64])
@pytest.mark.parametrize("order", [0, 1], ids=["big", "little"])
def test_every_vti_encoding(tmp_path, mode, base64, compressor, header, order):
    settings = {"DataMode": mode, "EncodeAppendedData": base64, "CompressorType": compressor}
    settings |= {"HeaderType": header, "ByteOrder": order, "BlockSize": 120}
    save_vtk(tmp_path / "a.vti", vtk_image(ARRAYS), **settings)
    check_channels(tmp_path / "a.vti")


@pytest.mark.parametrize("kind", [1, 2], ids=["ascii", "binary"])
@pytest.mark.parametrize("version", [42, 51])
def test_legacy_arrays(tmp_path, kind, version):
    image = vtk_image(ARRAYS)
    image.GetPointData().GetArray("velocity").SetComponentName(0, "u")  # brings a METADATA block
    image.GetFieldData().AddArray(vtk_image().GetPointData().GetScalars())
    save_vtk(tmp_path / "a.vtk", image, FileType=kind, FileVersion=version)
    check_channels(tmp_path / "a.vtk")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize(("name", "settings"), [("a.vti", {}), ("a.vtk", {}), ("a.vtk", {"FileType": 2})])
def test_types_are_kept(tmp_path, dtype, name, settings):
    save_vtk(tmp_path / name, vtk_image({"density": DATA.astype(dtype)}), **settings)
    data = load_volume(tmp_path / name).data
    np.testing.assert_array_equal(data, DATA.astype(dtype), strict=True)


@pytest.mark.parametrize("name", ["a.vti", "a.vtk"])
def test_cells_lie_between_points(tmp_path, name):
    affine = save_vtk(tmp_path / name, vtk_image(cells=True))
    volume = load_volume(tmp_path / name)
    np.testing.assert_array_equal(volume.data, DATA)
    assert volume.to_world((0, 0, 0)) == pytest.approx((affine @ [0.5, 0.5, 0.5, 1])[:3])


def test_an_extent_that_does_not_start_at_zero_in_pieces(tmp_path):
    image = vtk_image()
    image.SetExtent(-2, 4, 1, 6, 10, 14)
    save_vtk(tmp_path / "a.vti", image, NumberOfPieces=3)
    volume = load_volume(tmp_path / "a.vti")
    np.testing.assert_array_equal(volume.data, DATA)
    assert volume.to_world((0, 0, 0)) == pytest.approx((OBLIQUE @ [-2, 1, 10, 1])[:3])


def test_meshes_are_refused(tmp_path):
    (tmp_path / "a.vtk").write_text("# vtk DataFile Version 2.0\n\nASCII\nDATASET POLYDATA\nPOINTS 0 float\n")
    with pytest.raises(InputError, match="mesh"):
        load_volume(tmp_path / "a.vtk")


@pytest.mark.parametrize("kind", [1, 2], ids=["ascii", "binary"])
@pytest.mark.parametrize("version", [42, 51])
def test_legacy_arrays_that_hold_no_voxels_are_stepped_over(tmp_path, kind, version):
    from vtkmodules.vtkCommonCore import vtkBitArray, vtkStringArray, vtkVariantArray

    image = vtk_image({"density": DATA, "ids": DATA.astype(np.int32), "uv": VECTORS[..., :2]})
    image.GetPointData().SetActiveGlobalIds("ids")
    image.GetPointData().SetActiveTCoords("uv")
    texts = ["", "two words\nPOINT_DATA", "é" * 40, "x" * 20000]
    for section, count in ((image.GetFieldData(), 5), (image.GetPointData(), DATA.size)):
        for array, values in ((vtkStringArray(), texts), (vtkBitArray(), [0, 1]), (vtkVariantArray(), [1, "a b"])):
            array.SetName(array.GetClassName())
            for number in range(count):
                array.InsertNextValue(values[number] if number < len(values) else values[0])
            section.AddArray(array)
    image.GetPointData().AddArray(vtk_image(ARRAYS).GetPointData().GetArray("velocity"))
    save_vtk(tmp_path / "a.vtk", image, FileType=kind, FileVersion=version)
    check_channels(tmp_path / "a.vtk")


@pytest.mark.parametrize(("mode", "compressor"), [(ASCII, 0), (INLINE, 0), (INLINE, 1), (APPENDED, 1)])
def test_text_that_is_read_in_chunks_and_pieces(tmp_path, monkeypatch, mode, compressor):
    monkeypatch.setattr("plenovol.readers.vtk_xml.CHUNK", 31)
    monkeypatch.setattr("plenovol.readers.streams.CHUNK", 31)
    save_vtk(tmp_path / "a.vti", vtk_image(ARRAYS), DataMode=mode, CompressorType=compressor, NumberOfPieces=3)
    check_channels(tmp_path / "a.vti")
    part = load_volume(tmp_path / "a.vti", channel=2, region=((1, 6), (2, 5), (1, 5)))
    np.testing.assert_array_equal(part.data, VECTORS[1:6, 2:5, 1:, 1])
