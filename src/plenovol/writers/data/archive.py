"""Our own file: a zip of plain .npy arrays and a JSON description, which `numpy.load` opens too."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from plenovol.lightfield import LightField
from plenovol.readers.fields.record import FILE_NAME, Record


def write_archive(field: LightField, path: Path) -> None:
    with path.open("wb") as file:
        arrays = {"views": field.views} | ({} if field.depth is None else {"depth": field.depth})
        np.savez(file, **arrays)  # type: ignore[arg-type]
    with ZipFile(path, "a") as archive:
        archive.writestr(FILE_NAME, Record.of(field).text())
