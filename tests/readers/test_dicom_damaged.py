"""Cut-off, corrupt and oversized files: a clear refusal, and never a wrong volume."""

import logging
import re
import struct
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pytest
from dicom_files import SECRET, enhanced, image, phantom, save, write_series
from patience import PATIENCE
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, generate_frames

from plenovol.errors import InputError
from plenovol.readers.dicom import read_dicom, scales

DATA = phantom(3)
COMPRESSED = [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless]
SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    *COMPRESSED,
]


def keyword(syntax):
    return syntax.keyword


@pytest.mark.parametrize("syntax", SYNTAXES, ids=keyword)
def test_a_last_slice_cut_anywhere_is_refused(tmp_path, capfd, syntax):
    last = write_series(tmp_path / SECRET, DATA, prefix=SECRET, syntax=syntax)[-1]
    whole = last.read_bytes()
    for length in [*range(0, 900, 13), len(whole) // 2, len(whole) - 12]:
        last.write_bytes(whole[:length])
        with pytest.raises(InputError, match="corrupt") as refusal:
            read_dicom(tmp_path)
        assert SECRET not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("syntax", COMPRESSED, ids=keyword)
def test_half_a_codestream_in_a_whole_file_is_refused(tmp_path, capfd, syntax):
    path = write_series(tmp_path, DATA, syntax=syntax)[1]
    dataset = dcmread(path)
    frame = next(generate_frames(dataset.PixelData))
    dataset.PixelData = encapsulate([frame[: len(frame) // 2]])
    dataset.save_as(path)
    with pytest.raises(InputError, match="cut off or corrupt"):
        read_dicom(tmp_path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("syntax", SYNTAXES, ids=keyword)
def test_random_damage_gives_a_volume_or_a_one_line_refusal(tmp_path, capfd, syntax):
    path = save(enhanced(DATA, range(3), syntax=syntax, SOPInstanceUID="1.2.5"), tmp_path / "image")
    whole, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(60):
        damaged = whole.copy()
        damaged[random.integers(132, 1400, 2)] = random.integers(0, 256, 2)
        damaged.tofile(path)
        try:
            assert read_dicom(path).data.ndim == 3
        except InputError as error:
            assert "\n" not in str(error)
            assert SECRET not in str(error)
            assert "unexpected" not in str(error)
    assert capfd.readouterr() == ("", "")


def test_damage_to_another_series_or_to_a_spare_copy_is_no_obstacle(tmp_path):
    paths = write_series(tmp_path, DATA)
    (tmp_path / "copy").write_bytes(paths[0].read_bytes()[:-100])
    other = save(image(DATA[0], SeriesInstanceUID="1.2.9"), tmp_path / "other")
    other.write_bytes(other.read_bytes()[:-100])
    assert np.array_equal(read_dicom(tmp_path).data.T, DATA)


def test_pydicom_quotes_nothing(tmp_path, caplog):
    for path in write_series(tmp_path, DATA, SeriesInstanceUID="1.2" + ".3" * 7):
        path.write_bytes(path.read_bytes().replace(b"1.2" + b".3" * 7, SECRET.encode()))
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(action="error"):
        assert np.array_equal(read_dicom(tmp_path).data.T, DATA)
    assert SECRET not in caplog.text


def test_a_fault_in_the_reader_is_not_called_damage(tmp_path, monkeypatch):
    def broken(*_):
        raise KeyError(SECRET)

    write_series(tmp_path, DATA)
    monkeypatch.setattr(scales, "stated_scales", broken)
    with pytest.raises(InputError, match=r"unexpected KeyError at test_dicom_damaged.py:\d") as refusal:
        read_dicom(tmp_path)
    assert isinstance(refusal.value.__context__, KeyError)
    assert not re.search(f"corrupt|damaged,|copy the scan|{SECRET}", str(refusal.value))


def test_an_element_that_cannot_be_parsed_is_named_but_not_quoted(tmp_path):
    for path in write_series(tmp_path, DATA, PixelSpacing=["0.12345678", "0.123456"]):
        path.write_bytes(path.read_bytes().replace(b"0.12345678\\0.123456", SECRET.encode() + b"  "))
    with pytest.raises(InputError, match="PixelSpacing is not") as refusal:
        read_dicom(tmp_path)
    assert SECRET not in str(refusal.value)


def test_an_unknown_compression_is_named(tmp_path):
    for path in write_series(tmp_path, DATA, syntax=uid.JPEGLSLossless):
        dataset = dcmread(path)
        dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
        dataset.save_as(path)
    with pytest.raises(InputError, match="cannot decode MPEG2"):
        read_dicom(tmp_path)


def zipped(folder, compression):
    paths = write_series(folder, DATA)
    with zipfile.ZipFile(folder / "scan.zip", "w", compression) as archive:
        for path in paths:
            archive.write(path, f"{SECRET}/{path.name}")
    return folder / "scan.zip"


def test_broken_zips(tmp_path):
    path = zipped(tmp_path, zipfile.ZIP_STORED)
    whole = path.read_bytes()
    for broken in whole[:-200], whole.replace(DATA[1, 5].tobytes(), DATA[1, 6].tobytes()):
        path.write_bytes(broken)
        with pytest.raises(InputError, match="cut off or corrupt") as refusal:
            read_dicom(path)
        assert SECRET not in str(refusal.value)
    with pytest.raises(InputError, match="unzip it first"):
        read_dicom(zipped(tmp_path, zipfile.ZIP_BZIP2))


CAPPED = """
import resource, sys
from plenovol.errors import InputError
from plenovol.readers.dicom import read_dicom
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        print(read_dicom(path))
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_huge_claims_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    huge = {"Rows": 60000, "Columns": 60000}
    write_series(tmp_path / "plain", DATA, **huge)
    write_series(tmp_path / "compressed", DATA, syntax=uid.JPEGLSLossless, **huge)
    save(image(DATA, syntax=uid.JPEGLSLossless, NumberOfFrames=2**31 - 1), tmp_path / "frames")
    for path in write_series(tmp_path / "codestream", DATA, syntax=uid.JPEG2000Lossless):
        path.write_bytes(path.read_bytes().replace(struct.pack(">2L", 40, 34), struct.pack(">2L", 60000, 60000)))
    for path in write_series(tmp_path / "element", DATA, syntax=uid.ImplicitVRLittleEndian):
        position = b"\x20\x00\x32\x00"
        start, end = path.read_bytes().split(position, 1)
        path.write_bytes(start + position + struct.pack("<L", 2**32 - 2) + end[4:])
    unfinished = enhanced(DATA, range(3))
    unfinished["PerFrameFunctionalGroupsSequence"].is_undefined_length = True
    start = save(unfinished, tmp_path / "zeros").read_bytes()
    with (tmp_path / "zeros").open("r+b") as file:
        file.truncate(start.index(b"\x00\x52\x30\x92") + 12)
        file.truncate(10**9)
    bomb = zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with bomb, bomb.open("image", "w") as member:
        member.write(path.read_bytes()[:132])
        for _ in range(210):
            member.write(bytes(10**6))
    causes = {
        "plain": "claims 7200000000 bytes",
        "compressed": "GB of memory",
        "frames": "past the limit",
        "codestream": "corrupt",
        "element": "corrupt",
        "zeros": "corrupt",
        "bomb": "zip bomb",
    }
    command = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in causes)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, "")
    for line, cause in zip(result.stdout.splitlines(), causes.values(), strict=True):
        assert cause in line
