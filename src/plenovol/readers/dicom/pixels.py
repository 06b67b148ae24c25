"""Read and decode the stored values of frames.

The decoders are imagecodecs': unlike GDCM's, they raise on bad data rather than abort or print, write into
a buffer of the size that the header promised, and release the interpreter's lock.
"""

import struct
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_fragmented_frames, parse_basic_offsets, parse_fragments
from pydicom.pixels import convert_color_space

from plenovol.errors import InputError
from plenovol.readers.dicom.images import ImageFile, Layout, Slice, grouped
from plenovol.support.resources import core_count, in_parallel, require_memory

_CHUNK_BYTES = 1 << 18
_BATCH_BYTES = 1 << 24  # of decoded frames from one file
_END_OF_IMAGE = b"\xff\xd9"
_JPEG_2000_START = b"\xff\x4f\xff\x51"

# Kept, since a volume that is read in slabs comes back to one file many times.
_fragment_starts: WeakKeyDictionary[ImageFile, list[list[int]]] = WeakKeyDictionary()


def decode_each(slices: Sequence[Slice], receive: Callable[[Slice, NDArray[Any]], None]) -> None:
    """Call `receive`, from several threads, with each slice and its values [row, column] or [row, column, rgb].

    The bits above `bits_stored` are as they were written.
    """
    files = grouped(slices, lambda image: image.file)
    largest = max(file.layout.frame_bytes for file in files)
    require_memory(8 * core_count() * largest, "decoding images of the size in this DICOM header")

    def read_file(file: ImageFile) -> None:
        by_frame = grouped(files[file], lambda image: image.index)

        def read_frame(encoded: tuple[int, bytes]) -> None:
            frame = _decode(file, encoded[1])
            for image in by_frame[encoded[0]]:
                (top, left), (rows, columns) = image.corner, image.shape
                receive(image, frame[top : top + rows, left : left + columns])

        frames = _encoded_frames(file, by_frame)
        if file.encapsulated and len(files) == 1:
            batch_size = max(_BATCH_BYTES // largest, 2 * core_count())
            while batch := list(islice(frames, batch_size)):
                in_parallel(read_frame, batch)
        else:
            for encoded in frames:
                read_frame(encoded)

    in_parallel(read_file, files)


def _decode(file: ImageFile, frame: bytes) -> NDArray[Any]:
    layout = file.layout
    if not file.encapsulated:
        written = layout.dtype.newbyteorder(">" if file.syntax == uid.ExplicitVRBigEndian else "<")
        values = np.frombuffer(frame, written).astype(layout.dtype, copy=False)
        return _as_image(values, layout, layout.planar)
    try:
        return _decompress(file, frame)
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, struct.error) as error:  # how the decoders reject bad data
        raise _corrupt(file) from error


def without_unused_bits(values: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Old scanners keep overlays in the high bits, and JPEG has no sign to extend into them."""
    unused = layout.bits_allocated - layout.bits_stored
    return values << unused >> unused if unused and layout.kind != "f" else values


def _corrupt(file: ImageFile) -> InputError:
    return InputError(f"DICOM: the pixels in {file.source} are cut off or corrupt; copy the scan again")


def _encoded_frames(file: ImageFile, indices: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The bytes of the frames with these indices, in the file's order. Only one frame is held at a time."""
    with file.source.open() as stream:
        if file.encapsulated:
            yield from _compressed_frames(file, stream, indices)
        else:
            length = file.layout.frame_bytes
            read = _reader(stream) if file.deflated_from is None else _inflating_reader(stream, file.deflated_from)
            for index in sorted(indices):
                if len(frame := read(file.pixel_start + index * length, length)) < length:
                    raise _corrupt(file)
                yield index, frame
        if file.source.archive:
            stream.seek(0, 2)  # a member's checksum is tested at its end


def _reader(stream: IO[bytes]) -> Callable[[int, int], bytes]:
    def read(start: int, length: int) -> bytes:
        stream.seek(start)
        return stream.read(length)

    return read


def _inflating_reader(stream: IO[bytes], deflated_from: int) -> Callable[[int, int], bytes]:
    """Reads by position in the inflated bytes, and only forwards."""
    stream.seek(deflated_from)
    inflater, position = zlib.decompressobj(-zlib.MAX_WBITS), 0

    def read(start: int, length: int) -> bytes:
        nonlocal position
        parts = []
        while position < start + length and not inflater.eof:
            wanted = min(start - position, _CHUNK_BYTES) if position < start else start + length - position
            deflated = inflater.unconsumed_tail or stream.read(_CHUNK_BYTES)
            chunk = inflater.decompress(deflated, wanted)
            if not (chunk or deflated):
                break
            if position >= start:
                parts.append(chunk)
            position += len(chunk)
        return b"".join(parts)

    return read


def _compressed_frames(file: ImageFile, stream: IO[bytes], indices: Collection[int]) -> Iterator[tuple[int, bytes]]:
    try:
        if file.frame_count == 1:  # seeking back in a zip would inflate it again
            stream = BytesIO(stream.read())
        if file not in _fragment_starts:
            _fragment_starts[file] = _find_fragments(file, stream)
        read = _reader(stream)
        for index in sorted(indices):
            fragments = []
            for start in _fragment_starts[file][index]:
                (length,) = struct.unpack("<L", read(start + 4, 4))
                if start + 8 + length > file.source.size:
                    raise _corrupt(file)
                fragments.append(stream.read(length))
            yield index, b"".join(fragments)
    except InputError:
        raise
    except (ValueError, EOFError, struct.error) as error:
        raise _corrupt(file) from error


def _find_fragments(file: ImageFile, stream: Any) -> list[list[int]]:
    """For each frame, where in the file its fragments start."""
    stream.seek(file.pixel_start)
    parse_basic_offsets(stream)
    count, starts = parse_fragments(stream)
    if count < file.frame_count:
        raise _corrupt(file)
    if file.frame_count == 1:
        return [starts]
    if count == file.frame_count:
        return [[start] for start in starts]
    stream.seek(file.pixel_start)
    remaining = iter(starts)
    frames = generate_fragmented_frames(stream, number_of_frames=file.frame_count)
    by_frame = [list(islice(remaining, len(fragments))) for fragments in frames]
    if len(by_frame) < file.frame_count:
        raise _corrupt(file)
    return by_frame


def _decompress(file: ImageFile, frame: bytes) -> NDArray[Any]:
    import imagecodecs

    layout, syntax = file.layout, file.syntax
    out: Any = bytearray(layout.frame_bytes)  # not an array: the codestream decides the type
    if syntax == uid.RLELossless:
        values = np.frombuffer(imagecodecs.dicomrle_decode(frame, layout.dtype, out=out), layout.dtype)
        return _as_image(values, layout, planar=True)
    # libjpeg would fill in the missing end with grey, and CharLS search for it for seconds.
    is_jpeg = syntax in uid.JPEGTransferSyntaxes or syntax in uid.JPEGLSTransferSyntaxes
    if is_jpeg and _END_OF_IMAGE not in frame:
        raise _corrupt(file)
    if syntax in uid.JPEGTransferSyntaxes:
        colours = "RGB" if layout.photometric == "RGB" else None
        image = imagecodecs.jpeg8_decode(frame, out=out, colorspace=colours, outcolorspace=colours)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        image = imagecodecs.jpegls_decode(frame, out=out)
    elif syntax in uid.JPEG2000TransferSyntaxes:
        image = _decode_jpeg_2000(file, frame, out)
    else:
        name = syntax.name if syntax in uid.AllTransferSyntaxes else "a private or unknown compression"
        raise InputError(f"DICOM: cannot decode {name}; export the scan uncompressed")
    if image.shape[:2] != (layout.rows, layout.columns):
        raise _corrupt(file)
    image = image.astype(layout.dtype, copy=False)
    return image.reshape(layout.rows, layout.columns, *([3] if layout.samples == 3 else []))


def _decode_jpeg_2000(file: ImageFile, frame: bytes, out: Any) -> NDArray[Any]:
    import imagecodecs

    layout = file.layout
    # OpenJPEG allocates what the codestream claims before `out` is looked at.
    size = struct.unpack_from(">4L16xHB", frame, frame.index(_JPEG_2000_START) + 8)
    right, bottom, left, top, samples, depth = size
    if (bottom - top, right - left, samples) != (layout.rows, layout.columns, layout.samples):
        raise _corrupt(file)
    image = imagecodecs.jpeg2k_decode(frame, out=out, verbose=0, numthreads=1)
    if layout.kind == "i" and image.dtype.kind == "u":  # signed values, compressed as if unsigned
        unused = 8 * image.itemsize - (depth + 1)
        return image.view(f"i{image.itemsize}") << unused >> unused
    return image


def _as_image(values: NDArray[Any], layout: Layout, planar: bool) -> NDArray[Any]:
    shape = layout.rows, layout.columns
    if layout.samples == 1:
        return values.reshape(shape)
    image = np.moveaxis(values.reshape(3, *shape), 0, -1) if planar else values.reshape(*shape, 3)
    is_ybr = layout.photometric == "YBR_FULL" and image.dtype == np.uint8
    return convert_color_space(image, "YBR_FULL", "RGB") if is_ybr else image
