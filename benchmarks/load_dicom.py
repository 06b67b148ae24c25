"""Time the loading of a generated int16 CT series against SimpleITK, and measure peak memory."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

Loader = Callable[[Path], np.ndarray]
SIDE, SLICES, REPEATS = 512, 600, 3


def with_plenovol(folder: Path) -> np.ndarray:
    from plenovol.readers.dicom import read_dicom

    return read_dicom(folder).data.T


def with_simpleitk(folder: Path) -> np.ndarray:
    import SimpleITK

    names = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
    image = SimpleITK.ReadImage(names)
    # A view, so that SimpleITK is not charged for a copy; only its last slice outlives the image.
    return SimpleITK.GetArrayViewFromImage(image)[-1:].copy()


def write(folder: Path, slices: int, scanner_like: bool) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from dicom_files import image, phantom, save

    pixels = phantom(1, SIDE, SIDE)[0]
    dataset = image(pixels, RescaleSlope=1, RescaleIntercept=-1024 if scanner_like else 0)
    if scanner_like:
        dataset.add_new("PixelPaddingValue", "SS", -2000)
        private = dataset.private_block(0x0019, "GENERATED", create=True)
        for offset in range(200):
            private.add_new(offset, "DS", offset)
    for index in range(slices):
        dataset.SOPInstanceUID, dataset.InstanceNumber = f"1.2.3.4.{index}", index
        dataset.ImagePositionPatient = [0, 0, index]
        dataset.PixelData = (pixels + index % 100).tobytes()
        save(dataset, folder / f"{index * 7919 % 100003}.dcm")


def time_loads(load: Loader, folder: Path) -> tuple[float, float, float, int]:
    """In a fresh process: seconds with imports, seconds warm, peak bytes added, and a checksum."""
    import resource

    before = psutil.Process().memory_info().rss
    seconds = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        checksum = int(load(folder)[-1].sum())
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds[0], statistics.median(seconds[1:]), peak - before, checksum


def measure(data: Path | None) -> dict[str, dict[str, float]]:
    results = {}
    for series, scanner_like in ("Short headers", False), ("As a scanner writes it", True):
        checksums = set()
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch), SLICES, scanner_like)
            for reader, load in ("plenovol", with_plenovol), ("SimpleITK", with_simpleitk):
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    cold, warm, peak, checksum = process.submit(time_loads, load, Path(scratch)).result()
                checksums.add(checksum)
                results[f"{series}: {reader}"] = {"warm": warm, "cold": cold, "memory": peak / (2 * SLICES * SIDE**2)}
        if len(checksums) > 1:
            sys.exit("the readers disagree")
    return results


def section(results: dict[str, dict[str, float]]) -> list[str]:
    from plenovol.benchmark.report import table  # here, so that the timed processes start without plenovol

    columns = {"Seconds": "{warm:.2f}", "With imports": "{cold:.2f}", "Memory, times the data": "{memory:.2f}"}
    return [
        "## Reading DICOM",
        f"A generated {SIDE} x {SIDE} x {SLICES} int16 series in the page cache, beside SimpleITK: the median "
        f"of {REPEATS} loads. "
        "A scanner's has an intercept, a padding value and 200 private elements. Memory is the process's peak growth.",
        table("Series and reader", columns, results.items()),
    ]
