"""Which files a source reads, and what is said of those that cannot be read."""

import dicom_files
import pytest
from readers.phantoms import DATA, WRITERS

from plenovol import InputError, load_volume
from plenovol.readers import nrrd
from plenovol.readers.load import source_files


@pytest.mark.parametrize("name", [*WRITERS, "dicom"])
def test_source_files_are_all_that_was_written_and_no_more(tmp_path, name, caplog):
    WRITERS[name](path := tmp_path / name) if name in WRITERS else dicom_files.write_series(path := tmp_path, DATA.T)
    written = {file for file in tmp_path.rglob("*") if file.is_file()}
    (tmp_path / "notes.txt").write_text("not read")
    assert set(source_files(path)) == written
    assert not caplog.text


def test_sources_that_cannot_be_opened_list_only_themselves(tmp_path):
    (path := tmp_path / "a.raw").write_bytes(b"123")
    assert (source_files(path), source_files(tmp_path / "lost.nii"), source_files(DATA)) == ([path], [], [])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a.mnc", "MINC.*mnc2nii"),
        ("a.mnc.gz", "MINC.*mnc2nii"),
        ("a.ims", "Imaris.*bfconvert"),
        ("a.PAR a.REC", "PAR/REC.*dcm2niix"),
        ("a.REC a.PAR", "PAR/REC.*dcm2niix"),
        ("a.czi", "CZI.*bfconvert"),
        ("a.nd2", "ND2.*bfconvert"),
        ("a.lif", "LIF.*bfconvert"),
        ("a.isq", "Scanco.*itk"),
        ("a.stl", "mesh"),
        ("renamed", "HDF5.*h5py"),
    ],
)
def test_formats_that_are_not_read_are_named_with_a_converter(tmp_path, names, message):
    for name in names.split():
        (tmp_path / name).write_bytes(b"\x89HDF\r\n" + bytes(2000))
    for source in [tmp_path / names.split()[0]] + [tmp_path] * ("." in names):
        with pytest.raises(InputError, match=message) as caught:
            load_volume(source)
        assert "--shape" not in str(caught.value)


def test_a_philips_rec_without_its_header(tmp_path):
    (tmp_path / "a.REC").write_bytes(bytes(2000))
    with pytest.raises(InputError, match=r"PAR/REC.*dcm2niix"):
        load_volume(tmp_path / "a.REC")


def test_a_bug_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    WRITERS["itk.nrrd"](tmp_path / "a.nrrd")
    monkeypatch.setattr(nrrd, "_axes", lambda header: {}["Jane Doe"])
    with pytest.raises(InputError, match="unexpected KeyError") as caught:
        load_volume(tmp_path / "a.nrrd")
    assert isinstance(caught.value.__context__, KeyError) and "Jane" not in str(caught.value)
