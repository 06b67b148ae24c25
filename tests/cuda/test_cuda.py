"""The CUDA back end without a GPU, and with one where there is one."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import plenovol as pv
from plenovol.backends import choose
from plenovol.backends.cpu import CpuBackend
from plenovol.backends.parity import disagreement, tiny_scene
from plenovol.phantom import heart

needs_extra = pytest.mark.skipif(find_spec("numba_cuda") is None, reason="the cuda extra is not installed")


def run_script(name, **environment):
    command = [sys.executable, Path(__file__).with_name(name)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@needs_extra
def test_every_kernel_compiles_to_ptx_without_float64():
    found = run_script("compile_to_ptx.py")
    assert found.pop("with_a_bare_literal"), "the search for float64 finds nothing"
    sources = "".join(path.read_text() for path in Path(pv.__file__).parent.glob("kernels/cuda/*.py"))
    assert len(found) == sources.count("@gpu_kernel")
    assert not any(found.values()), found


@needs_extra
def test_the_simulator_draws_what_the_cpu_does():
    results = run_script("simulate.py", NUMBA_ENABLE_CUDASIM="1")
    assert len(results) == 7
    assert not any(results.values()), results


def test_the_self_check_catches_a_wrong_back_end():
    class Mirrored(CpuBackend):
        def download(self, views):
            return views[..., ::-1, :]

    assert disagreement(CpuBackend(), CpuBackend()) is None
    assert "rays differ" in disagreement(Mirrored(), CpuBackend())


def test_asking_for_an_absent_gpu_says_what_to_install():
    if choose.choose_backend().name == "cuda":
        pytest.skip("there is a GPU")
    with pytest.raises(pv.InputError, match=r"cannot render with CUDA: .*install"):
        pv.Renderer(tiny_scene(), device="cuda")


@pytest.mark.parametrize("options", [{"method": "direct"}, {"method": "warp"}, {"method": "layers", "quality": 55}])
def test_a_real_gpu_is_within_one_grey_level(options):
    if choose.choose_backend().name != "cuda":
        pytest.skip("there is no GPU")
    gpu, cpu = pv.Renderer(scene := heart(), device="cuda"), pv.Renderer(scene, device="cpu")
    rig = pv.Rig.grid(pv.frame(cpu, size=(200, 200)), 4, 4)
    difference = np.abs(gpu.render(rig, **options).views.astype(int) - cpu.render(rig, **options).views)
    assert (difference <= 1).mean() > 0.995
