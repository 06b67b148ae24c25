"""Compiled kernels load without Numba's compiler."""

import subprocess
import sys

_DRAW = """
import sys
import plenovol as pv
from plenovol.backends.cpu import CpuBackend
from plenovol.backends.parity import disagreement, tiny_scene

assert disagreement(CpuBackend(), CpuBackend()) is None
rig = pv.Rig.grid(pv.Camera((9, 16, 8), (2.5, 3, 3.5), size=(32, 32)))
assert pv.Renderer(tiny_scene(), device="cpu").render(rig, "learned").views.any()
print("numba.np.arraymath" in sys.modules)
"""


def test_cached_kernels_run_in_a_process_that_never_starts_the_compiler():
    for _ in range(2):  # the first may have to compile
        run = subprocess.run([sys.executable, "-c", _DRAW], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "False"
