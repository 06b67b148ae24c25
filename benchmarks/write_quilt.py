"""Time writing a Portrait quilt of the `head` scene against VTK drawing one of its views.

python benchmarks/write_quilt.py DATA_FOLDER
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import plenovol as pv
from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.scenes import load_subject
from plenovol.support.resources import core_count

REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + REPEATS):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times[1:])


def main(data: Path) -> None:
    head = load_subject("head", data)
    scene, rig = head.scene, head.rig("portrait")
    field = pv.Renderer(scene).render(rig)
    peer = VtkPeer(scene)
    one_view = seconds(partial(peer.view, rig, 0, 24))
    print(f"{core_count()} cores\n{'VTK, one view':14} {1000 * one_view:5.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        for title, name, options in (
            ("quilt, JPEG", "head.jpg", {}),
            ("quilt, PNG", "head.png", {}),
            ("native, PNG", "native.png", {"calibration": data / "displays" / "visual_portrait.json"}),
            ("sweep, GIF", "head.gif", {}),
            ("sweep, WebP", "head.webp", {}),
            ("sweep, MP4", "head.mp4", {}),
        ):
            save = partial(pv.save, field, Path(folder) / name, **options)
            time, size = seconds(save), save().stat().st_size
            print(f"{title:14} {1000 * time:5.0f} ms  {time / one_view:5.2f} of VTK's  {size / 1e6:5.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
