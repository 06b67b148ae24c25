"""Compiled kernels load without Numba's compiler."""

import subprocess
import sys

_DRAW = """
import sys
import numpy as np
import plenovol as pv

data = np.random.default_rng(0).random((8, 8, 8))
renderer = pv.Renderer(pv.Scene(pv.Volume(data), pv.TransferFunction([(0, 1, 0, 0, 0), (1, 0, 1, 1, 0.5)])))
rig = pv.Rig.grid(pv.Camera((9, 16, 8), (2.5, 3, 3.5), size=(32, 32)))
for method in ("auto", "layers", "direct", "warp", "learned"):
    assert renderer.render(rig, method).views.any()
print("numba.np.arraymath" in sys.modules)
"""


def test_cached_kernels_run_in_a_process_that_never_starts_the_compiler():
    for _ in range(2):  # the first may have to compile
        run = subprocess.run([sys.executable, "-c", _DRAW], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "False"
