"""Huge claims and compression bombs, in a process that has little memory and time."""

import bz2
import gzip
import json
import struct
import subprocess
import sys
import zlib

import nibabel
import numpy as np
import pytest
import tifffile
from patience import PATIENCE
from readers.phantoms import DATA, WRITERS, dds, save_vtk

LOADER = """
import json, resource, sys
import psutil
import plenovol.readers.dds, plenovol.readers.nifti, plenovol.readers.tiff
from plenovol import InputError, load_volume

load_volume(sys.argv[1])
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
messages = {}
for path in sys.argv[2:]:
    try:
        load_volume(path)
    except InputError as error:
        messages[path] = str(error)
print(json.dumps(messages))
"""
HUGE = b"30000 30000 30000"


def nrrd(sizes, encoding):
    return b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: %s\nencoding: %s\n\n" % (sizes, encoding)


def nifti(shape):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    return header.binaryblock + bytes(4)


def hostile_files(folder):
    """Each file's content, and the words that its refusal must have."""

    def edited(name, old, new):
        WRITERS[name](folder / name)
        content = (folder / name).read_bytes()
        assert old in content
        return content.replace(old, new)

    zeros = bytes(1 << 24)
    gigabyte = gzip.compress(zeros, 1) * 64
    packer = zlib.compressobj(1)
    start, block = (packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    meta = b"NDims = 3\nDimSize = %s\nElementType = MET_UCHAR\nCompressedData = True\nElementDataFile = LOCAL\n"
    save_vtk(folder / "a.vti", EncodeAppendedData=0, HeaderType=32)
    vti = (folder / "a.vti").read_bytes()
    vti = vti[: vti.index(b"_", vti.index(b"<AppendedData")) + 1]
    vti += struct.pack("<4I", 1, DATA.nbytes, 0, len(start + block * 63)) + start + block * 63
    tifffile.imwrite(folder / "a.tif", DATA.T, compression="zlib", metadata=None)
    with tifffile.TiffFile(folder / "a.tif", mode="r+") as file:
        for page in file.pages:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                page.tags[tag].overwrite(60000)
    WRITERS["lzw.ome.tif"](ome := folder / "a.ome.tif")
    tifffile.tiffcomment(ome, tifffile.tiffcomment(ome).replace('SizeZ="5"', 'SizeZ="999999999"'))
    runs = np.packbits(np.tile(np.array([1] * 7 + [0] * 3, np.uint8), 4)).tobytes()
    return {
        "huge.nii": (nifti([30000] * 3), "GB of memory"),
        "huge.nrrd": (nrrd(HUGE, b"raw"), "GB of memory"),
        "huge.mha": (meta % HUGE, "GB of memory"),
        "huge.dat": (edited("inviwo.dat", b"7 6 5", HUGE), "GB of memory"),
        "huge.mrc": (
            edited("map.mrc", struct.pack("<3i", 7, 6, 5), struct.pack("<i", 30000) * 3),
            "GB of memory",
        ),
        "huge.vti": (edited("packed.vti", b"0 6 0 5 0 4", b"0 9999 0 9999 0 9999"), "GB of memory"),
        "huge.tif": ((folder / "a.tif").read_bytes(), "GB of memory"),
        "huge.ome.tif": ((folder / "a.ome.tif").read_bytes(), "1,000,000 planes"),
        "huge.vtk": (edited("itk.vtk", b"DIMENSIONS 7 6 5", b"DIMENSIONS " + HUGE), "does not match"),
        "huge.pvm": (edited("plain.pvm", b"7 6 5", HUGE), "cut off"),
        "huge.npy": (edited("array.npy", b"(7, 6, 5), }" + b" " * 9, b"(9999, 9999, 9999), }"), "cut off"),
        "many.nhdr": (edited("slices.nhdr", b"1 5 1", b"1 9999999999 1"), "100,000 data files"),
        "honest.nrrd": (nrrd(b"1024 1024 1024", b"gzip") + gigabyte, "GB of memory"),
        "bomb.nii.gz": (gzip.compress(nifti([4] * 3)) + gigabyte, "far more data"),
        "bomb.nrrd": (nrrd(b"4 4 4", b"bzip2") + bz2.compress(zeros) * 64, "far more data"),
        "bomb.mha": (meta % b"4 4 4" + start + block * 63, "far more data"),
        "bomb.vti": (vti + b"</AppendedData></VTKFile>", "damaged"),
        "bomb.pvm": (b"DDS v3d\n\0\0\x3f\x8f\xe3\xf8" + runs * 1_000_000, "GB of memory"),
        "endless.nhdr": (b"NRRD0004\n" + b"#" * (1 << 23), "does not end"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_hostile_files_are_refused_by_name(tmp_path):
    files = hostile_files(tmp_path)
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "first.pvm").write_bytes(dds(b"PVM\n2 2 2\n1\n" + bytes(8)))  # compiles before the cap
    command = [sys.executable, "-c", LOADER, "first.pvm", *files]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=PATIENCE, check=True)
    messages = json.loads(result.stdout)
    assert {name: messages.get(name) for name, (_, words) in files.items() if words not in messages.get(name, "")} == {}


def test_a_format_imports_only_its_own_library(tmp_path):
    WRITERS["itk.nrrd"](tmp_path / "a.nrrd")
    script = "import sys, plenovol; plenovol.load_volume('a.nrrd'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "nrrd" in modules
    assert not {"nibabel", "pydicom", "tifffile", "numba", "mrcfile", "imagecodecs", "PIL"} & set(modules)
