"""Drag the viewer in headless Chromium: its frame rate and its wait for the checked picture, or its memory.

python benchmarks/viewer.py DATA_FOLDER speed|memory [SCENE ...]
"""

import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil
from playwright.sync_api import Page, sync_playwright

import plenovol as pv
from plenovol.benchmark.peer import VtkPeer
from plenovol.benchmark.scenes import Subject, _descriptions, load_subject
from plenovol.support.resources import core_count

SECONDS = 4
PAUSES = 5
# Every picture that is drawn, by the number of its request. And, in seconds after the last move, when the checked
# picture is drawn and when all its views have arrived.
WATCH = """() => {
  window.seen = { drawn: new Set(), movedAt: 0 };
  const [viewport, footer] = [".viewport", "footer"].map((name) => document.querySelector(name));
  const gl = viewport.querySelector("canvas").getContext("webgl2");
  const since = () => (performance.now() - seen.movedAt) / 1000;
  addEventListener("pointermove", () => Object.assign(seen, { movedAt: performance.now(), shown: 0, whole: 0 }), true);
  new MutationObserver(() => {
    seen.drawn.add(viewport.dataset.drawn);
    if (footer.dataset.state !== "checked") return;
    if (!seen.shown) {
      gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
      seen.shown = since();  // Reading a pixel has waited for the drawing.
    }
    if (viewport.dataset.whole === "true") seen.whole ||= since();
  }).observe(viewport, { attributeFilter: ["data-drawn"] });
}"""


@contextmanager
def opened(volume: Path, subject: Subject) -> Iterator[tuple[Page, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        look = pv.Look(subject.scene.transfer, subject.scene.lighting)
        pv.save_recipe(pv.Recipe(volume, look=look, camera=subject.rig("grid").camera), recipe := f"{folder}/job.toml")
        command = [sys.executable, "-m", "plenovol", "view", recipe, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                flags = ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.goto(re.findall(r"http\S+", server.stdout.readline())[0])
                settle(page)
                page.mouse.move(480, 340)
                page.mouse.down()
                yield page, psutil.Process(server.pid)
            finally:
                server.terminate()


def settle(page: Page) -> None:
    page.wait_for_selector('.viewer:has([data-state="checked"]) [data-whole="true"]', timeout=120_000)


def move(page: Page, step: int) -> None:
    """Round a circle, so that the camera stays within 10 degrees of VTK's."""
    page.mouse.move(480 + 30 * math.sin(step / 5), 340 + 30 * math.cos(step / 5))


def speed(page: Page, subject: Subject) -> str:
    peer, times = VtkPeer(subject.scene), []
    for turn in range(6):
        start = perf_counter()
        peer.view(subject.rig("grid", turn / 50), 4, 4)
        times.append(perf_counter() - start)
    vtk = 1 / median(times[1:])

    page.evaluate(WATCH)
    start, step = perf_counter(), 0
    while perf_counter() - start < SECONDS:
        move(page, step := step + 1)
    rate = page.evaluate("seen.drawn.size") / (perf_counter() - start)
    pauses = []
    for _ in range(PAUSES):
        for _ in range(10):
            move(page, step := step + 1)
        page.wait_for_function("() => seen.whole", timeout=120_000, polling=250)
        render = float(page.get_attribute(".times", "data-seconds"))
        pauses.append((render, *page.evaluate("[seen.shown, seen.whole]")))
    render, shown, whole = map(median, zip(*pauses, strict=True))
    return (
        f"{rate:.1f} frames/s while dragging, VTK {vtk:.2f}: {rate / vtk:.1f} times (target: 5)\n"
        f"  checked picture {shown:.2f} s after the last move, render {render:.2f} s: "
        f"{median(pause[1] - pause[0] for pause in pauses):.2f} s more (target: 0.4)\n"
        f"  all 64 views, for looking around, after {whole:.2f} s (medians of {PAUSES} pauses)"
    )


def memory(page: Page, server: psutil.Process) -> str:
    browser = [child for child in psutil.Process().children(recursive=True) if "chrom" in child.name()]
    readings = []
    for step in range(1, 1001):
        move(page, step)
        if step % 100 == 0:
            settle(page)
            readings.append((server.memory_info().rss, sum(child.memory_full_info().pss for child in browser)))
    columns = zip(("server", "browser"), zip(*readings, strict=True), strict=True)
    return "MB after each 100 moves\n" + "\n".join(
        f"  {name:8}" + "".join(f"{size / 1e6:6.0f}" for size in sizes) for name, sizes in columns
    )


def main(data: Path, measure: str, names: list[str]) -> None:
    print(core_count(), "cores")
    for name in names or ("head", "chest"):
        subject = load_subject(name, data)
        with opened(data / _descriptions(data)[name]["volume"], subject) as (page, server):
            print(f"{name}: {speed(page, subject) if measure == 'speed' else memory(page, server)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
