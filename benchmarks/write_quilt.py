"""Time writing a Portrait light field of the `head` scene, beside VTK drawing one of its views."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import plenovol as pv
from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.report import Results, table
from plenovol.benchmark.scenes import load_subject

REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + REPEATS):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times[1:])


def measure(data: Path) -> Results:
    head = load_subject("head", data)
    scene, rig = head.scene, head.rig("portrait")
    field = pv.Renderer(scene).render(rig)
    with closing(VtkPeer(scene)) as peer:
        results = {"For comparison, VTK draws one view": {"seconds": seconds(partial(peer.view, rig, 0, 24))}}
    with tempfile.TemporaryDirectory() as folder:
        for title, name, options in (
            ("Quilt as JPEG", "head.jpg", {}),
            ("Quilt as PNG", "head.png", {}),
            ("Native image as PNG", "native.png", {"calibration": data / "displays" / "visual_portrait.json"}),
            ("Sweep as MP4", "head.mp4", {}),
            ("Sweep as GIF", "head.gif", {}),
            ("Sweep as WebP", "head.webp", {}),
        ):
            save = partial(pv.save, field, Path(folder) / name, **options)
            results[title] = {"seconds": seconds(save), "megabytes": save().stat().st_size / 1e6}
    return results


def section(results: Results) -> list[str]:
    return [
        "## Writing",
        f"The 48 views of `head` for a Portrait, written to a file: the median of {REPEATS} runs.",
        table("Work", {"Seconds": "{seconds:.3f}", "File, MB": "{megabytes:.1f}"}, results.items()),
    ]
