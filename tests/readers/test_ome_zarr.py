import json
import shutil
import sys

import numcodecs
import numpy as np
import pytest
import zarr
from readers.phantoms import DATA, WRITERS

from plenovol import InputError, load_volume
from plenovol.readers import selection
from plenovol.readers.describe import describe
from plenovol.readers.load import count_frames, source_files

TCZYX = DATA.T + 1000 * np.arange(6, dtype=np.int16).reshape(3, 2, 1, 1, 1)
AXES = [{"name": "t", "type": "time", "unit": "second"}, {"name": "c", "type": "channel"}]
AXES += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]


def write(path, version="0.5", values=TCZYX, axes=AXES, extra=None, **multiscale):
    """Two levels, the second of every other voxel."""
    group = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    datasets = []
    for level in range(2):
        step = 2**level
        group.create_array(f"s{level}", data=values[..., ::step, ::step, ::step], chunks=(1, 1, 2, 4, 3))
        scale = {"type": "scale", "scale": [5, 1, 2000 * step, 750 * step, 500 * step]}
        datasets.append({"path": f"s{level}", "coordinateTransformations": [scale]})
    metadata = {"multiscales": [{"axes": axes, "datasets": datasets, **multiscale}], **(extra or {})}
    if version == "0.4":
        metadata["multiscales"][0]["version"] = version
    group.attrs.update(metadata if version == "0.4" else {"ome": {"version": version, **metadata}})
    return path


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_it_is_the_volume_that_its_ome_tiff_is(tmp_path, caplog, version):
    path = write(tmp_path / "cells.ome.zarr", version)
    affine = WRITERS["lzw.ome.tif"](tmp_path / "a.ome.tif")
    zipped = shutil.make_archive(path, "zip", path)
    header = path / (".zattrs" if version == "0.4" else "zarr.json")
    for source in (path, zipped, header, zarr.open(path)):
        assert count_frames(source) == 3
        volume = load_volume(source, frame=2, channel=1)
        np.testing.assert_array_equal(volume.data, TCZYX[2, 1].T, strict=True)
        np.testing.assert_allclose(volume.world_from_voxel, affine)
    assert not caplog.text
    assert header in source_files(path) and len(source_files(path)) > 100


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_one_level_alone_keeps_the_axes_and_spacing_of_its_image(tmp_path, version):
    path = write(tmp_path / "a.zarr", version)
    for source in (path / "s1", zarr.open(path)["s1"]):
        volume = load_volume(source, frame=2, channel=1)
        np.testing.assert_array_equal(volume.data, TCZYX[2, 1].T[::2, ::2, ::2])
        np.testing.assert_array_equal(volume.world_from_voxel, load_volume(path, resolution=1).world_from_voxel)


def test_levels(tmp_path, monkeypatch, caplog):
    path = write(tmp_path / "a.zarr")
    coarse = load_volume(path, resolution=1)
    np.testing.assert_array_equal(coarse.data, DATA[::2, ::2, ::2])
    assert coarse.spacing == pytest.approx([1, 1.5, 4])
    assert load_volume(path, resolution=1, spacing=3).spacing == pytest.approx([6, 6, 6])
    assert "resolutions  0: 7 x 6 x 5 (shown), 1: 4 x 3 x 3" in describe(path)
    with pytest.raises(InputError, match="resolution '2': choose from 0, 1"):
        load_volume(path, resolution=2)
    assert "finest" not in caplog.text

    monkeypatch.setattr(selection, "free_memory", lambda: 400)
    np.testing.assert_array_equal(load_volume(path).data, coarse.data)
    assert "resolution 1 (4 x 3 x 3 voxels), the finest that fits" in caplog.text
    np.testing.assert_array_equal(load_volume(path, region=[(1, 4)] * 3).data, DATA[1:4, 1:4, 1:4])
    with pytest.raises(InputError, match="memory"):
        load_volume(path, resolution=0)


def test_transformations_apply_in_order_and_directions_are_used(tmp_path):
    moves = [{"type": "scale", "scale": [1, 1, 2, 2, 2]}, {"type": "translation", "translation": [0, 0, 30, 20, 10]}]
    sides = {"z": "inferior-to-superior", "y": "anterior-to-posterior", "x": "right-to-left"}
    axes = [
        *AXES[:2],
        *({**each, "orientation": {"type": "anatomical", "value": sides[each["name"]]}} for each in AXES[2:]),
    ]
    volume = load_volume(write(tmp_path / "a.zarr", axes=axes, coordinateTransformations=moves))
    assert volume.to_world((1, 1, 1)) == pytest.approx([-1.01, -1.52, 4.03])
    assert volume.anatomical


def test_label_images_are_never_averaged(tmp_path):
    path = write(tmp_path / "a.zarr", values=TCZYX % 2 * 9, extra={"image-label": {}})
    assert set(load_volume(path, reduce=2).data.ravel()) == {0, 9}


def test_several_images_and_plain_arrays(tmp_path, caplog):
    zarr.open_group(root := tmp_path / "a.zarr", mode="w", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    with pytest.raises(InputError, match="no OME-Zarr image"):
        load_volume(root)
    for number in range(2):
        write(root / str(number), "0.4", TCZYX + number)
    np.testing.assert_array_equal(load_volume(root, series=1).data, DATA + 1)
    np.testing.assert_array_equal(load_volume(root).data, DATA)
    assert "image 0 of 2" in caplog.text
    np.testing.assert_array_equal(load_volume(root / "1/s0", axes="tczyx").data, DATA + 1)
    zarr.create_array(tmp_path / "named", data=DATA.T, dimension_names="zyx")
    np.testing.assert_array_equal(load_volume(tmp_path / "named").data, DATA)


def test_a_real_one(data):
    fine, coarse = (load_volume(data / "overlays/mni152.ome.zarr", resolution=level) for level in (0, 1))
    assert (coarse.data.shape, coarse.spacing[0]) == ((25, 32, 26), pytest.approx(5.8997, abs=1e-4))
    reduced = load_volume(data / "overlays/mni152.ome.zarr", reduce=2)
    np.testing.assert_allclose(reduced.world_from_voxel, coarse.world_from_voxel, atol=1e-4)
    assert np.corrcoef(reduced.data[:25, :32, :26].ravel(), coarse.data.ravel())[0, 1] > 0.95
    assert np.linalg.det(fine.world_from_voxel) > 0


@pytest.mark.parametrize("address", ["https://example.invalid/a.zarr", "s3://example.invalid/a.zarr"])
def test_addresses_are_refused(address):
    with pytest.raises(InputError, match="only local files"):
        load_volume(address)


@pytest.mark.parametrize("role", ["compressor", "filters"])
def test_pickles_are_never_loaded(tmp_path, monkeypatch, role):
    header = write(tmp_path / "a.zarr", "0.4") / "s0/.zarray"
    codec = {"id": "pickle"}
    header.write_text(json.dumps(json.loads(header.read_text()) | {role: [codec] if role == "filters" else codec}))
    monkeypatch.setattr(numcodecs.Pickle, "decode", lambda *arguments, **_: pytest.fail("unpickled"))
    with pytest.raises(InputError):  # zarr refuses that codec for numbers from version 3.1 on
        load_volume(tmp_path / "a.zarr")


def test_damage_is_named(tmp_path, monkeypatch):
    path = write(tmp_path / "a.zarr")
    (path / "s0/c/0/0/0/0/0").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        load_volume(path)
    shutil.rmtree(path / "s0")
    with pytest.raises(InputError, match="missing"):
        load_volume(path)
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(InputError, match="zarr extra"):
        load_volume(path)
