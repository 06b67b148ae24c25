"""What must hold for every reader."""

import contextlib
import random

import numpy as np
import pytest
from readers.phantoms import DATA, MARK, MARK_VALUE, WRITERS

from plenovol import InputError, load_volume
from plenovol.readers.load import count_frames


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    path = tmp_path / request.param
    return path, WRITERS[request.param](path)


def files_of(path):
    return sorted(file for file in path.parent.rglob("*") if file.is_file())


def test_the_marked_voxel_is_where_it_was_put(saved):
    path, affine = saved
    volume = load_volume(path)
    np.testing.assert_array_equal(volume.data, DATA)
    (mark,) = np.argwhere(volume.data == MARK_VALUE)
    np.testing.assert_allclose(volume.to_world(mark), (affine @ [*MARK, 1])[:3], atol=1e-3)
    np.testing.assert_allclose(volume.world_from_voxel, affine, atol=1e-3)
    assert volume.data.dtype.itemsize == 2
    assert count_frames(path) == 1


def test_the_voxels_outlive_the_file(saved):
    volume = load_volume(saved[0])
    for file in files_of(saved[0]):
        with file.open("r+b") as opened:
            opened.write(bytes(file.stat().st_size))
    np.testing.assert_array_equal(volume.data, DATA)


def test_spacing_replaces_the_lengths_and_keeps_the_directions(saved, caplog):
    path, affine = saved
    volume = load_volume(path, spacing=(1, 2, 3))
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    np.testing.assert_allclose(volume.world_from_voxel[:3, :3], directions * (1, 2, 3), atol=1e-4)
    assert "spacing" not in caplog.text


def test_options_that_do_not_apply_are_errors(saved):
    for name, value in {"frame": 1, "channel": 1, "series": 1, "shape": DATA.shape, "dtype": "u1"}.items():
        with pytest.raises(InputError, match=name):
            load_volume(saved[0], **{name: value})


def test_a_cut_off_file_is_refused_or_loses_no_voxel(saved):
    refusals = 0
    for file in files_of(saved[0]):
        content = file.read_bytes()
        for fraction in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98):
            file.write_bytes(content[: int(len(content) * fraction)])
            try:
                np.testing.assert_array_equal(load_volume(saved[0]).data, DATA)
            except InputError as error:
                assert "\n" not in str(error)
                refusals += 1
        file.write_bytes(content)
    assert refusals >= 3


def test_mutated_files_load_or_are_refused(saved, capfd, recwarn):
    generator = random.Random(0)
    for _ in range(60):
        file = generator.choice(files_of(saved[0]))
        content = file.read_bytes()
        at = generator.randrange(min(len(content), generator.choice([100, 400, 10000])))
        patch = generator.choice([generator.randbytes(1), b"\xff" * 4, b"\0" * 4, b"-", b"99999", b"nan", b"\n"])
        file.write_bytes(content[:at] + patch + content[at + generator.choice([0, len(patch)]) :])
        with contextlib.suppress(InputError):
            assert load_volume(saved[0]).data.ndim == 3
        file.write_bytes(content)
    assert capfd.readouterr() == ("", "")
    assert not [each for each in recwarn if each.category is RuntimeWarning]


@pytest.mark.parametrize("name", ["two.nii.gz", "itk.nrrd", "itk.mha", "bzip2.nrrd", "freesurfer.mgz"])
def test_corrupt_compressed_data_never_become_voxels(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    content = path.read_bytes()
    for at in range(len(content) - 150, len(content), 3):
        path.write_bytes(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        with contextlib.suppress(InputError):
            np.testing.assert_array_equal(load_volume(path).data, DATA)
