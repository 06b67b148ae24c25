"""Write DICOM series of known values and geometry."""

import struct

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from plenovol.readers.dicom import frame_reader, list_series, read_dicom

AXIAL = (1, 0, 0, 0, 1, 0)
SECRET = "Featherstonehaugh"

_ENCODERS = {
    uid.JPEGLosslessSV1: lambda bits: imagecodecs.jpeg8_encode(bits, lossless=True, bitspersample=16),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda bits: imagecodecs.jpeg2k_encode(bits, codecformat="j2k", reversible=True),
}


def phantom(slices=6, rows=34, columns=40, seed=0):
    """int16 noise [slice, row, column]: no flip or swap of axes leaves it the same."""
    return np.random.default_rng(seed).integers(-1000, 2000, (slices, rows, columns), dtype=np.int16)


def values(path, **options):
    """What is read, as [slice, row, column]."""
    return read_dicom(path, **options).data.T


def all_frames(path):
    """The values of each time point of the only series."""
    (summary,), read = list_series(path), frame_reader(path)
    return [read(frame).data.T for frame in range(summary.frames)]


def heights_of(volume):
    return volume.to_world([(0, 0, k) for k in range(volume.data.shape[2])])[:, 2]


def item(**elements):
    """A dataset. Elements given as None are left out."""
    dataset = Dataset()
    for keyword, value in elements.items():
        if value is not None:
            setattr(dataset, keyword, list(value) if isinstance(value, tuple) else value)
    return dataset


def decimals(values):
    return [f"{value:.6f}" for value in values]


def image(pixels, position=(0, 0, 0), orientation=AXIAL, syntax=uid.ExplicitVRLittleEndian, **elements):
    """A CT image of `pixels` [row, column], or of several frames [frame, row, column]."""
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "SeriesNumber": 1,
        "SeriesDescription": SECRET,
        "PatientName": SECRET,
        "Modality": "CT",
        "ImagePositionPatient": None if position is None else decimals(position),
        "ImageOrientationPatient": None if orientation is None else decimals(orientation),
        "PixelSpacing": [0.5, 0.75],
        "SliceThickness": 9,
        "NumberOfFrames": len(pixels) if pixels.ndim == 3 else None,
        "Rows": pixels.shape[-2],
        "Columns": pixels.shape[-1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": 8 * pixels.itemsize,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
    }
    dataset = item(**defaults | elements)
    dataset.HighBit = dataset.BitsStored - 1
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if syntax == uid.RLELossless else syntax
    if syntax in _ENCODERS:
        frames = pixels.view(np.uint16).reshape(-1, *pixels.shape[-2:])
        dataset.PixelData = encapsulate([bytes(_ENCODERS[syntax](frame)) for frame in frames])
    else:
        dataset.PixelData = (pixels.byteswap() if syntax == uid.ExplicitVRBigEndian else pixels).tobytes()
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    return dataset


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, data, positions=None, prefix="IM", **options):
    """One file a slice, 2 mm apart unless told, with names and instance numbers in a misleading order.

    `positions` are points, or heights of axial slices. An option that is a function is called with the index.
    """
    paths = []
    names = np.random.default_rng(1).permutation(len(data)).tolist()
    for index, pixels in enumerate(data):
        position = 2 * index if positions is None else positions[index]
        position = (10, 20, position) if np.isscalar(position) else position
        own = {key: value(index) if callable(value) else value for key, value in options.items()}
        dataset = image(pixels, position, **{"InstanceNumber": names[index] + 1} | own)
        paths.append(save(dataset, folder / f"{prefix}{names[index]:04}"))
    return paths


def enhanced(frames, heights, groups=lambda index: {}, **options):
    """A multi-frame image. `groups` gives a frame's further functional groups."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.75])],
    )
    per_frame = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[10, 20, height])], **groups(index))
        for index, height in enumerate(heights)
    ]
    return image(
        frames,
        position=None,
        orientation=None,
        PixelSpacing=None,
        SOPClassUID=uid.EnhancedCTImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=per_frame,
        **options,
    )


def with_groups(frames, shared, per_frame, **options):
    """A multi-frame image with only these functional groups. Each is a dict of the elements of its one item."""

    def groups(named):
        return item(**{f"{name}Sequence": [item(**elements)] for name, elements in named.items()})

    sequences = {
        "SharedFunctionalGroupsSequence": [groups(shared)],
        "PerFrameFunctionalGroupsSequence": [groups(per_frame(index)) for index in range(len(frames))],
    }
    return image(frames, None, None, **{"PixelSpacing": None, "SliceThickness": None} | sequences | options)


def siemens_header(**fields):
    """The private header of a mosaic: each field is a VR and its values."""
    packed = b"SV10\4\3\2\1" + struct.pack("<2I", len(fields), 77)
    for name, (vr, values) in fields.items():
        packed += struct.pack("<64si4s3i", name.encode(), len(values), vr.encode(), 0, len(values), 77)
        for value in values:
            packed += struct.pack("<4i12s", 12, 12, 77, 12, str(value).encode())
    return packed
