"""The reference pages are current, and every name that a manual has shown is still there."""

import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import plenovol as pv

ROOT = Path(__file__).parents[1]

# As the manual of release f57f4e3 shows them.
NAMES = """Camera ClipPlane Display InputError LightField Lighting Look Recipe Renderer Rig Scene TransferFunction
    Volume Warp choose_look epipolar evaluate focal_stack frame load_light_field load_recipe load_volume make_dataset
    open_dataset refocus render render_batch render_frames save save_animation save_recipe synthesize view"""
DEEP_PATHS = {
    "errors": "Cancelled InputError NothingVisible",
    "evaluation.report": "save_heat_map",
    "evaluation.scores": "differences",
    "learning.trainer": "train",
    "looks.formats.native": "save_look",
    "looks.load": "load_look look_names",
    "readers.dicom": "count_frames list_series read_dicom",
}


def test_the_reference_pages_are_current():
    tool = runpy.run_path(str(ROOT / "tools" / "reference.py"))
    stale = [name for name, text in tool["pages"]().items() if (tool["FOLDER"] / name).read_text("utf-8") != text]
    assert not stale, "the code has changed: run `python tools/reference.py`, and commit docs/reference"


def test_every_public_name_loads():
    assert set(NAMES.split()) <= set(pv.__all__) <= set(dir(pv))
    assert [name for name in dir(pv) if not callable(getattr(pv, name))] == ["errors"]
    with pytest.raises(AttributeError, match="rendr"):
        _ = pv.rendr


@pytest.mark.parametrize("module", DEEP_PATHS)
def test_documented_paths_work_and_are_in_pv_too(module):
    for name in DEEP_PATHS[module].split():
        deep = getattr(import_module(f"plenovol.{module}"), name)
        assert callable(deep)
        assert getattr(pv, name) is deep or name == "count_frames"  # pv's counts the frames of every format


def test_importing_every_name_needs_no_extra():
    extras = "anywidget av distributed flip_evaluator h5py onnx onnxruntime torch vtk zarr"
    script = f"import sys; sys.modules.update(dict.fromkeys({extras.split()})); from plenovol import *; print(render)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "function render" in result.stdout, result.stderr
