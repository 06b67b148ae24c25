"""Which of a file's several statements turns stored values into physical ones."""

import numpy as np
import pytest
from dicom_files import enhanced, image, item, phantom, save, values, write_series
from pydicom import dcmread, uid
from pydicom.pixels import apply_modality_lut

STORED = (phantom(4, 3, 5) % 10).astype(np.uint16)
NEUTRAL = {"RescaleSlope": 1, "RescaleIntercept": 0}


def mapping(first=0, last=4095, **elements):
    result = item(**elements)
    result.add_new("RealWorldValueFirstValueMapped", "US", first)
    result.add_new("RealWorldValueLastValueMapped", "US", last)
    return result


def linear(slope, intercept=0, **ends):
    return mapping(RealWorldValueSlope=slope, RealWorldValueIntercept=intercept, **ends)


@pytest.mark.parametrize("rescale", [{}, NEUTRAL, {"RescaleSlope": "", "RescaleIntercept": ""}])
@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({"DoseGridScaling": 0.25}, STORED / 4),
        ({"RealWorldValueMappingSequence": [linear(0.5, -3), linear(7)]}, STORED / 2 - 3),
        (
            {"RealWorldValueMappingSequence": [mapping(2, 5, RealWorldValueLUTData=[4.0, 9.0, 16.0, 25.0])]},
            np.clip(STORED, 2, 5) ** 2,
        ),
        (
            {"RealWorldValueMappingSequence": [linear(2, first=5, last=9), linear(-1, first=0, last=4)]},
            np.where(STORED < 5, -1.0, 2.0) * STORED,
        ),
    ],
    ids=["dose", "linear", "table", "piecewise"],
)
def test_a_modalitys_own_scale_beats_a_neutral_rescale(tmp_path, rescale, elements, expected):
    path = save(image(STORED, SpacingBetweenSlices=1, **rescale, **elements), tmp_path / "image")
    assert np.array_equal(values(path), expected)


def test_each_frame_has_its_own_mapping(tmp_path):
    dataset = enhanced(STORED, range(4), lambda index: {"RealWorldValueMappingSequence": [linear(index + 0.5)]})
    expected = STORED * np.reshape([0.5, 1.5, 2.5, 3.5], (4, 1, 1))
    assert np.array_equal(values(save(dataset, tmp_path / "image")), expected)


def test_a_slice_whose_slope_happens_to_be_one_stays_in_the_unit_of_the_others(tmp_path):
    slopes = [2, 1, 3, 4]
    write_series(tmp_path, STORED, RescaleSlope=slopes.__getitem__, RealWorldValueMappingSequence=[linear(0.001)])
    assert np.array_equal(values(tmp_path), STORED * np.reshape(slopes, (4, 1, 1)))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("undefined_length", [False, True])
def test_a_modality_look_up_table_matches_pydicom(tmp_path, syntax, undefined_length):
    table = item()
    table.add_new("LUTDescriptor", "US", [5, 3, 16])
    table.add_new("LUTData", "OW", np.array([9, 40000, 7, 8224, 1], "<u2").tobytes())
    dataset = image(STORED, SpacingBetweenSlices=1, syntax=syntax, ModalityLUTSequence=[table])
    dataset["ModalityLUTSequence"].is_undefined_length = undefined_length
    path = save(dataset, tmp_path / "image")
    assert np.array_equal(values(path), apply_modality_lut(STORED, dcmread(path)))


def test_palette_colour_without_a_palette_is_read_as_its_indices(tmp_path, caplog):
    write_series(tmp_path, STORED.astype(np.uint8), PhotometricInterpretation="PALETTE COLOR")
    assert np.array_equal(values(tmp_path), STORED)
    assert "indices" in caplog.text
