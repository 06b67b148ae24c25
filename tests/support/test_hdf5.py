"""A file from elsewhere cannot show local files as its pixels, and writing one hides no failure."""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import plenovol as pv

VERSION_1 = Path(__file__).parents[1] / "learning" / "datasets" / "version1"


def external_storage(file, name, data, other):
    other.write_bytes(data.tobytes())
    file.create_dataset(name, data.shape, data.dtype, external=[(other, 0, data.nbytes)])


def external_link(file, name, data, other):
    with h5py.File(other, "w") as target:
        target["x"] = data
    file[name] = h5py.ExternalLink(other, "x")


def soft_link_to_an_external_one(file, name, data, other):
    external_link(file, "hop", data, other)
    file[name] = h5py.SoftLink("/hop")


def virtual(file, name, data, other):
    with h5py.File(other, "w") as target:
        target["x"] = data
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    layout[...] = h5py.VirtualSource(other, "x", data.shape)
    file.create_virtual_dataset(name, layout)


@pytest.fixture(params=[external_storage, external_link, soft_link_to_an_external_one, virtual])
def redirect(request, tmp_path):
    def apply(path, name):
        with h5py.File(path, "r+") as file:
            data = file[name][...]
            del file[name]
            request.param(file, name, data, tmp_path / "private")
        with h5py.File(path) as file:
            assert np.array_equal(file[name][...], data)  # plain h5py would follow it

    return apply


@pytest.fixture
def item(tmp_path):
    return pv.open_dataset(shutil.copytree(VERSION_1, tmp_path / "set")).split("train")[0]


@pytest.mark.parametrize("name", ["views", "reference", "opacity", "depth/MeanDepth"])
def test_a_data_set_is_read_from_its_own_files(item, redirect, name):
    redirect(item.path, name)
    with pytest.raises(pv.InputError, match=f"000000.h5: its {name} is a link"):
        item.field(), item.patch().reference, item.patch().opacity


def test_a_link_part_way_along_a_path_is_refused(item, tmp_path):
    shutil.copy(item.path, tmp_path / "private")
    with h5py.File(item.path, "r+") as file:
        del file["depth"]
        file["depth"] = h5py.ExternalLink(tmp_path / "private", "depth")
    with pytest.raises(pv.InputError, match="is a link"):
        item.patch().depth()


def test_an_array_far_larger_than_its_rig_is_not_read(item):
    with h5py.File(item.path, "r+") as file:
        del file["views"]
        file.create_dataset("views", (10**5, 10**5, 8, 12, 3), np.uint8, chunks=True)
    with pytest.raises(pv.InputError, match="is damaged"):
        item.field()


@pytest.mark.parametrize("name", ["LF", "depth"])
def test_a_light_field_is_read_from_its_own_file(field, redirect, tmp_path, name):
    redirect(pv.save(field, tmp_path / "a.h5"), name)
    with pytest.raises(pv.InputError, match=f"its {name} is a link"):
        pv.load_light_field(tmp_path / "a.h5")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX limit on file size")
@pytest.mark.parametrize("room", [1_000, 20_000, 60_000])
def test_a_full_disk_is_one_line_and_leaves_nothing(tmp_path, room):
    """A limit on the size of files fails a write part-way, as a full disk does."""
    script = f"""if True:
        import pathlib, resource
        import numpy as np
        import plenovol as pv
        from plenovol.learning.datasets.store import write_item
        record = pv.open_dataset({str(VERSION_1)!r}).split("train")[0].record
        views = np.random.default_rng(0).integers(0, 256, (2, 2, 80, 80, 3), np.uint8)
        save = pv.save
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
        for write in (
            lambda: write_item(pathlib.Path("a.h5"), record, views, views[0, 0, ..., 0], dict()),
            lambda: save(pv.LightField(views), "a.h5"),
        ):
            try:
                write()
            except pv.InputError as error:
                print(error)
    """
    run = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr, run.returncode) == ("cannot write a.h5: File too large\n" * 2, "", 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_an_item_that_is_also_open_in_h5py_reads(item, mode):
    with h5py.File(item.path, mode) as file:
        assert np.array_equal(item.patch().views, file["views"][...])


def test_an_item_that_cannot_be_opened_is_not_called_damaged(item):
    item.path.unlink()
    with pytest.raises(pv.InputError, match=r"cannot read .*No such file"):
        item.field()
