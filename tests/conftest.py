import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real scans and files from other tools."""
    folder = Path(os.environ.get("PLENOVOL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set PLENOVOL_DATA to its folder")
    return folder


_VTK_PROBE = """
import numpy as np
import plenovol as pv
from plenovol.benchmark.peer import VtkPeer

scene = pv.Scene(pv.Volume(np.ones((4, 4, 4), np.uint8)), pv.TransferFunction([(0, 1, 1, 1, 1)]), None)
rig = pv.Rig(pv.Camera((1.5, 12, 1.5), (1.5, 1.5, 1.5), size=(16, 16)))
assert VtkPeer(scene).view(rig, 0, 0).any()
"""


@pytest.fixture(scope="session")
def vtk_rendering():
    """Skips unless VTK can draw off screen. Probed in another process: with no OSMesa, VTK can crash."""
    probe = subprocess.run([sys.executable, "-c", _VTK_PROBE], capture_output=True, text=True, timeout=120)
    if probe.returncode == 0:
        return
    if os.environ.get("PLENOVOL_REQUIRE_VTK"):
        pytest.fail(f"VTK cannot draw off screen:\n{probe.stderr}")
    pytest.skip("VTK cannot draw off screen: install OSMesa (Debian's libosmesa6)")
