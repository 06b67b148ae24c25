"""The units of values, from the codes of DICOM and BIDS."""

_UNITS = {
    **{"hu": "HU", "bqml": "Bq/ml", "bq/ml": "Bq/ml", "kbq/ml": "kBq/ml", "mbq/ml": "MBq/ml"},
    **{"gml": "SUV", "g/ml": "SUV", "suv": "SUV", "cnts": "counts", "cps": "counts/s", "gy": "Gy", "mgml": "mg/ml"},
}


def unit_of(code: object) -> str:
    """Empty unless the code is known, since a header's free text may identify a patient."""
    return _UNITS.get(str(code).strip().lower(), "")
