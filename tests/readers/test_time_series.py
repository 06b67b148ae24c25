"""Reading every frame costs no more than reading the file a few times."""

import dicom_files
import nibabel
import nrrd
import numpy as np
import pytest

from plenovol.readers import flat
from plenovol.readers.dicom import series
from plenovol.readers.load import frame_reader

FRAMES = np.random.default_rng(0).integers(0, 999, (6, 5, 4, 12), np.int16)


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


@pytest.mark.parametrize("name", ["series.nii.gz", "interleaved.nrrd"])
def test_a_compressed_file_is_not_unpacked_again_for_each_frame(tmp_path, monkeypatch, name):
    if name.endswith(".nrrd"):
        nrrd.write(str(tmp_path / name), np.moveaxis(FRAMES, 3, 0), {"kinds": ["time", *["domain"] * 3]})
    else:
        nibabel.save(nibabel.Nifti1Image(FRAMES, np.eye(4)), tmp_path / name)
    read, openings = frame_reader(tmp_path / name), counted(monkeypatch, flat.Part, "open")
    assert np.array_equal(np.stack([read(frame).data for frame in range(12)], axis=-1), FRAMES)
    assert len(openings) <= 2
    for frame in (7, 7, 2, 11, 0):
        assert np.array_equal(read(frame).data, FRAMES[..., frame])


def test_dicom_headers_are_read_once(tmp_path, monkeypatch):
    for frame in range(3):
        dicom_files.write_series(tmp_path, FRAMES.T[frame], prefix=f"T{frame}", TemporalPositionIdentifier=frame + 1)
    scans = counted(monkeypatch, series, "scan")
    read = frame_reader(tmp_path)
    assert all(np.array_equal(read(frame).data, FRAMES[..., frame]) for frame in (2, 0, 1))
    assert len(scans) == 1
