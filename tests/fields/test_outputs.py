import errno
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from display_props import calibration_file, command, scan_file
from patience import PATIENCE
from PIL import Image

import plenovol as pv


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds a scan that cannot be read, so any other complaint came before the reading."""
    monkeypatch.chdir(tmp_path)
    Path("scan.npy").write_text("damaged")
    Path("link.npy").symlink_to("scan.npy")
    Path("folder.png").mkdir()
    Path("look.toml").write_text("damaged")
    calibration_file(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o f.png", "cannot read scan.npy"),
        ("-o f.xyz", "must end in"),
        ("-o nowhere/f.png", "does not exist"),
        ("-o folder.png", "not a file"),
        ("-o scan.npy", "overwrite the input"),
        ("-o link.npy", "overwrite the input"),
        ("-o f.png -o ./f.png", "twice"),
        ("-o f.png --save-recipe r.txt", ".toml"),
        ("-o f.png --save-recipe nowhere/r.toml", "does not exist"),
        ("-o f.png --transfer look.toml --save-recipe look.toml", "overwrite the input"),
        ("-o f.png --format quilt", "--display"),
        ("-o f.npy --format stereo", "ends in .png"),
        ("-o f.png --format stereo --grid 4x1", "side by side"),
        ("-o f.png --format native --display portrait", "--calibration"),
        ("-o f.jpg --calibration visual.json", "does not apply"),
        ("-o f.png --calibration visual.json --display go", "stretched"),
        ("-o f.png --calibration missing.json", "No such file"),
        ("-o f.png --display portrait --grid 3x3", "grid cannot apply"),
        ("-o f.png --depthiness 0.5", "no display"),
        ("-o f.png --fps 10", "does not apply"),
        ("-o f.gif --fps 100", "up to 50"),
        ("-o f.gif --grid 1x1", "more than one view"),
        ("-o f.gif --format anaglyph", "is a still"),
        ("-o f.png --turntable 10", ".mp4"),
        ("-o f.mp4 --turntable 0", "turntable"),
        ("-o f.mp4 --turntable 9 --grid 1x20", "8192"),
        ("-o f.gif --turntable 99999 --display portrait", "memory"),
        ("-o f.jpg --grid 1x200", "65500"),
        ("-o f.png --method direct --quality 50", "quality cannot apply"),
    ],
)
def test_what_cannot_work_is_refused_first(folder, capsys, words, cause):
    before = sorted(folder.iterdir())
    assert command("render", "scan.npy", *words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(folder.iterdir()) == before and Path("scan.npy").read_text() == "damaged"


@pytest.mark.parametrize(("free", "name"), [(0, "f.png"), (40_000_000, "f.npy")])
def test_a_full_disk_is_reported_first(folder, monkeypatch, capsys, free, name):
    usage = shutil.disk_usage(folder)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert command("render", "scan.npy", "-o", name) == 1
    assert "disk" in capsys.readouterr().err


def test_a_picture_is_not_added_to_the_slices_that_it_shows(tmp_path, capsys):
    for number in range(3):
        Image.new("L", (8, 8), number).save(tmp_path / f"{number}.png")
    assert command("render", tmp_path, "-o", tmp_path / "1.png") == 1
    assert "slices" in capsys.readouterr().err


def test_a_disk_that_fills_while_writing_keeps_the_old_file(tmp_path, monkeypatch):
    def fill(file, views):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "f.npy").write_bytes(b"old")
    monkeypatch.setattr(np, "save", fill)
    with pytest.raises(pv.InputError, match="No space"):
        pv.save(pv.LightField(np.zeros((1, 1, 2, 2, 3), np.uint8)), tmp_path / "f.npy")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path):
    scan, old = scan_file(tmp_path), tmp_path / "spin.mp4"
    old.write_bytes(b"old")
    words = ["render", scan, "--turntable", "99999", "--size", "64", "-o", old]
    with subprocess.Popen(
        [sys.executable, "-m", "plenovol", *words],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            while process.poll() is None and not list(tmp_path.glob(".plenovol-*")):
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and b"Traceback" not in errors
    assert sorted(tmp_path.iterdir()) == [scan, old] and old.read_bytes() == b"old"


def test_help_needs_neither_numpy_nor_numba():
    script = "from plenovol.cli.main import build_parser; import sys; build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "plenovol.cli.cast" in modules and not {"numpy", "numba"} & set(modules)
