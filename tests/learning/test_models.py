import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

import plenovol as pv
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.models import load_model


def refined(model, rig):
    width, height = rig.camera.size
    views = np.zeros((*rig.shape, height, width, 3), np.uint8)
    return paper_networks.apply(model, views, np.full((height, width), np.nan), rig)


def edited(source, path, **changes):
    model = onnx.load(source)
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | changes)
    onnx.save(model, path)
    return path


def test_the_wrong_rig_is_refused_by_name(model_file, rig):
    model, camera, baseline = load_model(model_file), rig.camera, rig.baseline
    assert refined(model, rig).shape == (3, 4, 28, 40, 3)
    wrong = {
        "3x4 views, not 4x3": pv.Rig.grid(camera, 4, 3, baseline),
        "sheared cameras, not parallel": replace(rig, parallel=True),
        "an even grid": replace(rig, down=tuple(2 * offset for offset in rig.down)),
        "an even grid around": replace(rig, right=tuple(-offset for offset in rig.right)),
        "a baseline of": pv.Rig.grid(camera, 3, 4, 5 * baseline),
        "this baseline and size": replace(rig, camera=replace(camera, size=(200, 140))),
    }
    for message, other in wrong.items():
        with pytest.raises(pv.InputError, match=message):
            refined(model, other)


def test_foreign_damaged_and_newer_models_are_refused(model_file, rig, tmp_path):
    foreign = onnx.load(model_file)
    del foreign.metadata_props[:]
    onnx.save(foreign, tmp_path / "foreign.onnx")
    (tmp_path / "cut.onnx").write_bytes(model_file.read_bytes()[:500])
    (tmp_path / "empty.onnx").touch()
    cases = {
        tmp_path / "missing.onnx": "no model file",
        tmp_path / "foreign.onnx": "are 'views', 'disparity': a model of your own takes",
        tmp_path / "cut.onnx": "not a whole ONNX model",
        tmp_path / "empty.onnx": "not a whole ONNX model",
        model_file.with_suffix(".checkpoint.npz"): "not a whole ONNX model",
        edited(model_file, tmp_path / "newer.onnx", version=2, rig="anything"): "version 2",
        edited(model_file, tmp_path / "rig.onnx", rig="anything"): "damaged",
        edited(model_file, tmp_path / "details.onnx", details={}): "damaged",
        edited(model_file, tmp_path / "kind.onnx", kind="other"): "cannot refine",
    }
    for path, message in cases.items():
        with pytest.raises(pv.InputError, match=message):
            refined(load_model(path), rig)


def test_weights_in_another_file_are_not_followed(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(model_file), "split.onnx", save_as_external_data=True, location="other.bin", size_threshold=0)
    assert (tmp_path / "other.bin").exists()
    with pytest.raises(pv.InputError, match="in one file"):
        load_model("split.onnx")


def test_a_replaced_file_is_read_again(model_file, tmp_path):
    path = edited(model_file, tmp_path / "model.onnx", network="first")
    assert load_model(path) is load_model(path)
    assert load_model(edited(model_file, path, network="the second")).info.network == "the second"


def test_models_load_with_no_torch_and_no_telemetry(model_file):
    script = """
import os, sys

class Watch:
    def find_spec(self, name, *_):
        assert name not in ("torch", "onnx"), name
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"])

sys.meta_path.insert(0, Watch())
from plenovol.cli.main import build_parser
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.models import load_model

build_parser()
print(load_model(sys.argv[1]).info.kind)
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script, model_file], env=environment, text=True)
    assert printed.split() == ["1", paper_networks.KIND]
