import json
from dataclasses import replace

import numpy as np
import pytest

from plenovol.benchmark import report, scenes
from plenovol.benchmark.targets import targets, targets_table


def scene(speedup, psnr, direct_psnr, estimated=None):
    auto = {"speedup": speedup, "psnr": psnr, "estimated_psnr": estimated or psnr, "over_direct": speedup / 4}
    direct = {"speedup": 4, "psnr": direct_psnr, "estimated_psnr": direct_psnr, "converged_psnr": 60}
    return {"rigs": {"grid": {"vtk_s": 10, "methods": {"direct": direct, "auto": auto}}}}


def test_scenes_are_summed_up_by_the_geometric_mean_without_the_heart():
    results = {"a": scene(10, 45, 50), "b": scene(1000, 30, 50, estimated=33), "heart": scene(1, 20, 20)}
    (row,) = (line for line in report.methods_table(results, "grid").splitlines() if "auto" in line)
    assert [cell.strip() for cell in row.split("|")[2:-1]] == ["100.0", "10.0", "30.0 to 45.0", "3.0"]


def test_the_report_names_the_scenes_that_miss():
    results = {"fine": scene(1e6, 90, 99), "hard": scene(1e6, 20, 19), "worse": scene(1e6, 20, 21, estimated=30)}
    found = targets({"scenes": results})
    assert [target.misses for target in found if target.name.startswith("auto") and target.misses] == [["worse"]] * 2
    assert targets_table(found).count("MISSED: worse") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scenes chest", "heart"),
        ("--data missing", "scenes.json"),
        ("--parts wide --seed -1", "seed"),
        ("--jobs 3", "--parts wide"),
        ("--parts wide --plot speed.png", "scenes"),
        ("--json missing/results.json", "does not exist"),
    ],
)
def test_bad_options_are_refused_before_any_work(command, monkeypatch, options, cause):
    monkeypatch.delenv("PLENOVOL_DATA", raising=False)
    status, printed = command(f"benchmark {options}")
    assert status == 1 and cause in printed and "Measuring" not in printed


def test_a_scene_of_ones_own_is_measured(command, tmp_path, monkeypatch, vtk_rendering):
    radius = np.linalg.norm(np.indices((20, 20, 20)) - 9.5, axis=0)
    np.save(tmp_path / "ball.npy", np.uint8(np.clip(255 - 25 * radius, 0, 255)))
    ball = {"volume": "ball.npy", "transfer": [[30, 1, 0, 0, 0], [255, 1, 1, 1, 0.5]], "unit_distance": 1}
    ball |= {"lighting": None, "target": [9.5] * 3, "towards_camera": [1, 2, 0], "up": [0, 0, 1], "half_height": 30}
    (tmp_path / "scenes.json").write_text(json.dumps({"ball": ball}))
    rig = scenes.Subject.rig
    monkeypatch.setattr(scenes.Subject, "rig", lambda *of: smaller(rig(*of)))

    options = "--parts scenes agreement --scenes ball --rigs grid --methods auto warp --repeats 1"
    status, printed = command(f"benchmark --data . {options} --json results.json --plot speed.png")
    results = json.loads((tmp_path / "results.json").read_text())
    methods = results["scenes"]["ball"]["rigs"]["grid"]["methods"]
    assert status == 0 and list(methods) == ["direct", "auto", "warp"] and (tmp_path / "speed.png").exists()
    assert methods["direct"]["converged_psnr"] > methods["direct"]["psnr"] > 35
    assert results["agreement"]["ball"]["corner_psnr"] > 30
    assert f"{methods['warp']['psnr']:.1f}" in printed and "Target" in printed


def smaller(rig):
    return replace(rig, camera=replace(rig.camera, size=(48, 48)))
