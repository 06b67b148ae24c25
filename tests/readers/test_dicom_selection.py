"""Reading a series by region or reduced, without holding the whole."""

import tracemalloc
import zipfile

import numpy as np
import pytest
from dicom_files import enhanced, image, phantom, save, write_series
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from plenovol.errors import InputError
from plenovol.readers import selection
from plenovol.readers.dicom import pixels, read_dicom, stack
from plenovol.readers.selection import Selection

DATA = phantom(13, 9, 11)
HEIGHTS = {
    "even": np.arange(13) * 2,
    "missing": [0, 2, 6, 8, 10, 16, 18, 20, 22, 24, 26, 30, 32],
    "uneven": np.cumsum([0, 1, 1.3, 2, 5, 0.7, 1, 1, 3.1, 1, 1, 2, 1]),
    "distant slabs": [*range(7), *range(40, 46)],
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selection")
    for name, heights in HEIGHTS.items():
        write_series(folder / name, DATA, heights, RescaleIntercept=-24)
    write_series(folder / "past int16", DATA, RescaleSlope=lambda index: 1 if index < 12 else 40)
    for syntax in uid.DeflatedExplicitVRLittleEndian, uid.JPEGLSLossless:
        save(enhanced(DATA, range(13, 0, -1), syntax=syntax), folder / syntax.keyword)
    fragmented = enhanced(DATA, range(13), syntax=uid.JPEGLSLossless)
    frames = list(generate_frames(fragmented.PixelData, number_of_frames=13))
    for has_offsets in True, False:
        fragmented.PixelData = encapsulate(frames, fragments_per_frame=3, has_bot=has_offsets)
        assert np.array_equal(read_dicom(save(fragmented, folder / f"fragmented{has_offsets}")).data.T, DATA)
    with zipfile.ZipFile(folder / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "fragmentedTrue", "image")
    return {path: read_dicom(path) for path in sorted(folder.iterdir())}


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_a_selection_equals_that_of_the_whole_volume(sources, seed, reduce):
    random = np.random.default_rng(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "PIECE_VOXELS", 1)
        for path, whole in sources.items():
            starts = [random.integers(size - reduce) for size in whole.data.shape]
            stops = random.integers(np.add(starts, reduce + 1), whole.data.shape, endpoint=True)
            chosen = Selection(tuple(zip(starts, stops, strict=True)), reduce)
            part = read_dicom(path, selection=chosen)
            assert np.abs(part.data - chosen.apply(whole.data)).max() <= (0.5 if path.name == "past int16" else 0)
            assert np.allclose(part.to_world((0, 0, 0)), whole.to_world(np.add(starts, (reduce - 1) / 2)))
            assert np.allclose(part.spacing, whole.spacing * reduce)


def test_too_large_a_series_is_refused_before_any_pixel_is_read(tmp_path, monkeypatch):
    write_series(tmp_path, DATA)
    monkeypatch.setattr(selection, "free_memory", lambda: DATA.nbytes - 1)
    with monkeypatch.context() as patch:
        patch.setattr(stack, "decode_each", lambda *_: pytest.fail("pixels were read"))
        with pytest.raises(InputError, match=r"GB of memory.*--reduce"):
            read_dicom(tmp_path)
    assert read_dicom(tmp_path, selection=Selection(reduce=3)).data.shape == (4, 3, 5)


def test_slices_outside_a_region_are_not_read(tmp_path, monkeypatch):
    write_series(tmp_path, DATA)
    decoded, decode = [], pixels._decode
    monkeypatch.setattr(pixels, "_decode", lambda *arguments: decoded.append(1) or decode(*arguments))
    read_dicom(tmp_path, selection=Selection(((0, 4), (0, 4), (5, 8))))
    assert len(decoded) == 3


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
@pytest.mark.parametrize("chosen", [Selection(reduce=4), Selection(((0, 20), (0, 20), (0, 400)))])
def test_the_whole_of_a_multi_frame_file_is_never_held(tmp_path, monkeypatch, syntax, chosen):
    data = phantom(400, 128, 128)
    path = save(image(data, SpacingBetweenSlices=1, syntax=syntax), tmp_path / "image")
    monkeypatch.setattr(selection, "PIECE_VOXELS", 1)
    monkeypatch.setattr(pixels, "_BATCH_BYTES", 1)
    monkeypatch.setattr(pixels, "core_count", lambda: 2)
    read_dicom(path, selection=Selection(((0, 4),) * 3, 2))  # imports what it needs
    tracemalloc.start()
    try:
        read_dicom(path, selection=chosen)
        assert tracemalloc.get_traced_memory()[1] < data.nbytes / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("named", ["outlines.dcm", "."])
def test_a_structure_set_is_refused_with_a_converter(tmp_path, named):
    outlines = image(phantom()[0], SOPClassUID=uid.RTStructureSetStorage, Modality="RTSTRUCT")
    del outlines.PixelData
    outlines.save_as(tmp_path / "outlines.dcm", enforce_file_format=True)
    with pytest.raises(InputError, match=r"RT structure set.*plastimatch convert.*dcmrtstruct2nii"):
        read_dicom(tmp_path / named)
