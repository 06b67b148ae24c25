"""Without an extra, the main job runs, and what needs the extra names it before doing any work."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import plenovol as pv
from plenovol.rendering import models

OPTIONAL = ["av", "distributed", "flip_evaluator", "h5py", "onnx", "onnxruntime", "torch", "torchvision", "vtk"]


@pytest.fixture
def bare(command, field, monkeypatch):
    np.save("scan.npy", np.random.default_rng(0).random((8, 8, 8)))
    pv.save(field, "a.npz")
    pv.save(field, "a.h5")
    models._open.cache_clear()
    for name in OPTIONAL:
        monkeypatch.setitem(sys.modules, name, None)
    return command


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("render scan.npy -o b.h5", "hdf5"),
        ("convert a.h5 -o b.npz", "hdf5"),
        ("dataset scan.npy -o b", "hdf5"),
        ("reproduce table1 -o b", "hdf5"),
        ("render scan.npy --size 16 --method learned -o b.npz", "learned"),
        ("evaluate a.npz a.npz --metrics flip", "flip"),
        ("evaluate a.npz a.npz --lpips alexnet.pth", "lpips"),
        ("train --network layered --volume scan.npy -o b.onnx", "train"),
    ],
)
def test_the_extra_is_named(bare, line, extra):
    status, printed = bare(line)
    assert status == 1 and f'pip install ".[{extra}]"' in printed.splitlines()[-1] and not list(Path().glob("b*"))


def test_evaluate_leaves_flip_out_with_a_note(bare, caplog):
    assert list(pv.evaluate("a.npz", "a.npz").scores) == ["psnr", "ssim"] and '".[flip]"' in caplog.text


def test_every_public_name_and_the_main_job_work_with_no_extra(bare):
    script = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys({OPTIONAL}))
        import plenovol as pv
        [getattr(pv, name) for name in pv.__all__]
        pv.save(pv.render("scan.npy", size=16), "b.png")
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert pv.load_light_field("b.png").views.any()
