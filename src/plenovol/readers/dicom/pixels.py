"""Read and decode the stored values of frames.

The decoders are imagecodecs': unlike GDCM's, they raise on bad data rather than abort or print, write into
a buffer of the size that the header promised, and release the interpreter's lock.
"""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import convert_color_space

from plenovol.errors import InputError
from plenovol.readers.dicom.elements import inflate
from plenovol.readers.dicom.images import ImageFile, Layout
from plenovol.support.resources import require_memory

_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"
_END_OF_IMAGE = b"\xff\xd9"
_JPEG_2000_START = b"\xff\x4f\xff\x51"


def encoded_frames(file: ImageFile, indices: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The bytes of the frames with these indices, in the file's order."""
    frames = _compressed_frames(file) if file.encapsulated else _plain_frames(file, indices)
    return ((index, frame) for index, frame in frames if index in indices)


def decode(file: ImageFile, frame: bytes) -> NDArray[Any]:
    """Values [row, column] or [row, column, rgb], with the bits above `bits_stored` as they were written."""
    layout = file.layout
    if not file.encapsulated:
        written = layout.dtype.newbyteorder(">" if file.syntax == uid.ExplicitVRBigEndian else "<")
        values = np.frombuffer(frame, written).astype(layout.dtype, copy=False)
        return _as_image(values, layout, layout.planar)
    try:
        return _decompress(file, frame)
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, struct.error):
        raise _corrupt(file) from None


def without_unused_bits(values: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Old scanners keep overlays in the high bits, and JPEG has no sign to extend into them."""
    unused = layout.bits_allocated - layout.bits_stored
    return values << unused >> unused if unused and layout.kind != "f" else values


def _corrupt(file: ImageFile) -> InputError:
    return InputError(f"DICOM: the pixels in {file.source} are cut off or corrupt; copy the scan again")


def _plain_frames(file: ImageFile, indices: Collection[int]) -> Iterator[tuple[int, bytes]]:
    length = file.layout.frame_bytes
    with file.source.open() as opened:
        stream = opened
        if file.deflated_from is not None:
            needed = file.pixel_start + (max(indices) + 1) * length
            require_memory(2 * needed, "inflating this DICOM file")
            stream.seek(file.deflated_from)
            stream = BytesIO(inflate(stream.read(), needed))
        for index in sorted(indices):
            stream.seek(file.pixel_start + index * length)
            if len(frame := stream.read(length)) < length:
                raise _corrupt(file)
            yield index, frame
        if file.source.archive:
            stream.seek(0, 2)  # a member's checksum is tested at its end


def _compressed_frames(file: ImageFile) -> Iterator[tuple[int, bytes]]:
    if file.frame_count > 1:
        require_memory(2 * file.source.size, "reading this DICOM file")
    with file.source.open() as stream:
        stream.seek(file.pixel_start)
        fragments = stream.read()
    try:
        frames = list(generate_frames(fragments, number_of_frames=file.frame_count))
    except (ValueError, struct.error):
        raise _corrupt(file) from None
    if len(frames) < file.frame_count or fragments.rfind(_END_OF_FRAGMENTS) < sum(map(len, frames)):
        raise _corrupt(file)
    return enumerate(frames)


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
