"""The main job, from the shell."""

import signal
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from patience import PATIENCE
from PIL import Image
from rendering.props import clouds

import plenovol as pv
from plenovol.cli.main import run


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nibabel.save(nibabel.Nifti1Image(clouds().astype(np.float32), np.diag([-1, 1, 2, 1])), "scan.nii.gz")
    return "scan.nii.gz"


@pytest.mark.parametrize("arguments", [["--help"], ["render", "--help"]])
def test_help_imports_neither_numpy_nor_numba(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "plenovol", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "render" in result.stdout and "argparse" in imported and not imported & {"numpy", "numba"}


def test_the_command_writes_what_the_one_call_form_returns(scan, capsys):
    assert run(["render", scan, "--size", "24x16", "-o", "field.npy", "-o", "field.png", "-o", "field.gif"]) == 0
    views = np.load("field.npy")
    assert views.shape == (8, 8, 16, 24, 3) and views.std() > 10
    assert np.array_equal(views, pv.render(scan, size=(24, 16)).views)
    with Image.open("field.png") as mosaic, Image.open("field.gif") as sweep:
        assert np.array_equal(np.asarray(mosaic)[16:32, 48:72], views[1, 2])
        assert sweep.size == (24, 16) and sweep.n_frames > 8
    assert "by auto" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_render_and_leaves_no_file(scan, tmp_path):
    """The child says when it starts to render, and renders for ever, so the signal cannot come early or late."""
    script = """if True:
        import signal
        from plenovol.cli.main import main
        from plenovol.rendering.renderer import Renderer
        signal.signal(signal.SIGINT, signal.default_int_handler)
        render = Renderer.render
        def render_for_ever(*given, **named):
            print(flush=True)
            while True:
                render(*given, **named)
        Renderer.render = render_for_ever
        main()
    """
    arguments = f"render {scan} --method direct --size 1024 --spacing 1 1 0.01 -o field.npy".split()
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=-1, stderr=-1, text=True) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.wait(PATIENCE) == 130 and child.stderr.read().endswith("plenovol: interrupted\n")
        finally:
            child.kill()
    assert [path.name for path in tmp_path.iterdir()] == [scan]
