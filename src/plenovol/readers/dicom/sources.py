"""Find the files that may be DICOM, on disk or in a zip. Nothing is ever extracted."""

import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from plenovol.errors import InputError

# Scans deflate 2 to 10 times, and zeros 1000 times.
MOST_EXPANSION = 200
ALWAYS_EXPANDED = 200_000_000

_SIGNATURE_LENGTH = 132


@dataclass(frozen=True, eq=False)
class Source:
    """A file, or a member of `archive`. Names often hold patient details, so messages give only the size."""

    folder: str
    name: str
    size: int
    archive: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None

    def __repr__(self) -> str:
        return f"a file of {self.size} bytes"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with (
                self.archive[0].open(self.archive[1]) if self.archive else Path(self.folder, self.name).open("rb")
            ) as stream:
                yield stream
        except OSError as error:
            raise InputError(f"{self} cannot be read: {error.strerror}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
            raise InputError(f"{self} is cut off or corrupt: copy the scan again") from None

    def read(self, length: int) -> bytes:
        with self.open() as stream:
            return stream.read(min(length, self.size))


@dataclass(frozen=True)
class Found:
    """With `entry`, the user named that one file, and `sources` are all the files of its folder."""

    sources: list[Source]
    entry: Source | None = None


def is_dicom(path: Path) -> bool:
    """Whether `path` is a DICOM file or DICOMDIR, or a zip or folder that holds one at any depth."""
    if path.is_dir():
        return any(_is_dicom_source(source) for source in _files_under(path))
    if not path.is_file():
        return False
    if _is_zip(path):
        with _open_zip(path) as archive:
            return any(_is_dicom_source(source) for source in _members(archive))
    return _is_dicom_source(_file(path))


def has_dicom_signature(start: bytes) -> bool:
    """The standard's prefix or, as old scanners wrote it, two bare elements of group 2 or 8."""
    if start[128:132] == b"DICM":
        return True
    if len(start) < _SIGNATURE_LENGTH:
        return False
    order = ">" if start[0] == 0 else "<"
    group, element, vr, length = struct.unpack_from(order + "HH2sH", start)
    if not vr.isupper():
        (length,) = struct.unpack_from(order + "L", start, 4)
    if group not in (2, 8) or element > 0x20 or length > 100:
        return False
    next_group, next_element = struct.unpack_from(order + "HH", start, 8 + length)
    return next_group == group and next_element > element and (vr.isupper() or length % 2 == 0)


@contextmanager
def find_sources(path: Path) -> Iterator[Found]:
    if not path.exists():
        raise InputError("the DICOM path does not exist")
    if path.is_dir():
        yield Found(list(_files_under(path)))
    elif path.stem.upper() == "DICOMDIR":
        yield Found(list(_files_under(path.parent)))
    elif _is_zip(path):
        with _open_zip(path) as archive:
            members = list(_members(archive))
            expanded = sum(member.size for member in members)
            if expanded > max(ALWAYS_EXPANDED, MOST_EXPANSION * path.stat().st_size):
                raise InputError(
                    f"the zip expands over {MOST_EXPANSION} times, to {expanded / 1e9:,.1f} GB, as a "
                    "zip bomb does: if you trust it, unzip it yourself"
                )
            yield Found(members)
    else:
        entry = _file(path)
        siblings = [source for source in _files_in(path.parent) if source.name != entry.name]
        yield Found([entry, *siblings], entry)


def _is_dicom_source(source: Source) -> bool:
    return has_dicom_signature(source.read(_SIGNATURE_LENGTH))


def _file(path: Path) -> Source:
    return Source(str(path.parent), path.name, path.stat().st_size)


def _files_in(folder: Path) -> list[Source]:
    with os.scandir(folder) as entries:
        files = [Source(str(folder), each.name, each.stat().st_size) for each in entries if each.is_file()]
    return sorted(files, key=lambda source: source.name)


def _files_under(root: Path) -> Iterator[Source]:
    visited = set()
    for folder, children, _ in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            children.clear()
            continue
        visited.add(real)
        children.sort()
        yield from _files_in(Path(folder))


def _is_zip(path: Path) -> bool:
    start = _file(path).read(_SIGNATURE_LENGTH)
    return start.startswith(b"PK\x03\x04") and not has_dicom_signature(start)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError("the zip is cut off or corrupt: copy it again") from None


def _members(archive: zipfile.ZipFile) -> Iterator[Source]:
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        if member.flag_bits & 1:
            raise InputError("the zip is encrypted: unzip it first")
        # zipfile expands bzip2 and LZMA without a bound, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("the zip uses a compression other than deflate: unzip it first")
        folder, _, name = member.filename.rpartition("/")
        if name:
            yield Source(folder, name, member.file_size, (archive, member))
