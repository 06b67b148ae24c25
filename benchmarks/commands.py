"""Wall time and peak memory of whole commands, from start to exit."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

import plenovol as pv
from plenovol.benchmark.report import Figures, Results, table
from plenovol.benchmark.targets import Target, targets_table
from plenovol.learning.reproduction.subjects import find_subjects

QUILT = "The chest CT as an 8190 x 8190 quilt in PNG"
SMOOTH = "1024 cubed uint8 (1.07 GB), enlarged smoothly from the embryo"
BLOCKY = "The same enlarged in blocks, whose edges are hard"
DATA_SET = "`dataset`: 20 light fields of the chest CT at 46 dB, with the paper's look and rig"
MOST_GIGABYTES = {QUILT: 1.0, SMOOTH: 3.7, BLOCKY: 3.7}

# A process inherits its parent's peak memory, so each command is started from this small one.
LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps({"seconds": time.perf_counter() - start, "gigabytes": peak / 1e9}))
"""


def measure(data: Path) -> Results:
    head, chest = data / "volumes/colin27_T1.nii.gz", data / "volumes/chest_CT.nrrd"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def run(*words: object, **environment: str) -> Figures:
            command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "plenovol", *map(str, words)]
            return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | environment))

        def warm(*words: object) -> Figures:
            run(*words)
            return run(*words)

        results = {
            "`--help`": warm("--help"),
            "`demo`": warm("demo"),
            "The head MRI to `.npy`": warm("render", head, "-o", "head.npy"),
            "The same on the very first run, which compiles": run(
                "render", head, "-o", "head.npy", NUMBA_CACHE_DIR=str(folder / "empty")
            ),
            "The head MRI as a turntable of 36 frames in GIF": run("render", head, "--turntable", 36, "-o", "turn.gif"),
            "The chest CT with a depth map to `.npz`": warm("render", chest, "--depth", "-o", "chest.npz"),
            QUILT: run("render", chest, "--display", "32-landscape", "-o", "quilt.png"),
        }
        embryo = pv.load_volume(data / "volumes/embryo.nrrd").data
        for title, smooth in (SMOOTH, True), (BLOCKY, False):
            np.save(folder / "large.npy", enlarged(embryo, smooth))
            results[title] = run("render", "large.npy", "--spacing", 1, "-o", "large.png")
        results["`convert` the chest's light field to HTML"] = run("convert", "chest.npz", "-o", "chest.html")
        results["`refocus` it"] = run("refocus", "chest.npz", "-o", "refocused.png")
        run("render", chest, "--method", "warp", "-o", "warped.npz")
        results["`evaluate` a warp against it"] = run("evaluate", "warped.npz", "chest.npz")
        (heart,) = find_subjects("heart", chest, data)
        pv.save_look(heart.look("seen"), folder / "look.toml")
        counts = "--train", 20, "--validation", 0, "--test", 0
        results[DATA_SET] = run(
            "dataset", chest, "--look", "look.toml", "--rig", "paper", "--quality", 46, *counts, "-o", "set"
        )
    memory = [
        Target(f"{title}: GB", most, {"peak": results[title]["gigabytes"]}, at_most=True)
        for title, most in MOST_GIGABYTES.items()
    ]
    print(targets_table(memory))
    return results


def enlarged(voxels: np.ndarray, smooth: bool) -> np.ndarray:
    """Four times as many voxels along each axis."""
    for axis in range(3):
        voxels = voxels.repeat(4, axis)
        if smooth:
            ndimage.uniform_filter1d(voxels, 4, axis, output=voxels)
    return voxels


def section(results: Results) -> list[str]:
    return [
        "## The whole command",
        "From start to exit, in single runs. "
        "Jobs are `plenovol render` with the default look, camera and grid unless said.",
        table("Job", {"Seconds": "{seconds:.2f}", "Peak memory, GB": "{gigabytes:.2f}"}, results.items()),
    ]
