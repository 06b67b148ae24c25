import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from patience import PATIENCE

import plenovol as pv
from plenovol.cli.main import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# Its one note comes in whichever test is the first to compile, which may be one that expects no notes.
logging.getLogger("plenovol.kernels.compile").disabled = True


def pytest_addoption(parser):
    parser.addoption("--all-on-gpu", action="store_true", help="run every rendering test on the GPU too")


def pytest_generate_tests(metafunc):
    both = metafunc.definition.get_closest_marker("on_both_devices") or metafunc.config.option.all_on_gpu
    if both and "make_renderer" in metafunc.fixturenames:
        metafunc.parametrize("device", ["cpu", "gpu"], scope="module")


def _on_gpu(item):
    return item.callspec.params["device"] == "gpu"


def pytest_collection_modifyitems(config, items):
    if not config.option.all_on_gpu:
        large = [item for item in items if item.get_closest_marker("large") and _on_gpu(item)]
        items[:] = [item for item in items if item not in large]
        config.hook.pytest_deselected(items=large)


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
    probe = subprocess.run([sys.executable, "-c", _VTK_PROBE], capture_output=True, text=True, timeout=PATIENCE)
    if probe.returncode == 0:
        return
    if os.environ.get("PLENOVOL_REQUIRE_VTK"):
        pytest.fail(f"VTK cannot draw off screen:\n{probe.stderr}")
    pytest.skip("VTK cannot draw off screen: install OSMesa (Debian's libosmesa6)")


@pytest.fixture(scope="session")
def gpu():
    """The adapter that `device="gpu"` takes. Skips if there is none."""
    # For lavapipe: the tests already use every core, and their pictures take less time to draw than to optimise for.
    os.environ.setdefault("LP_NUM_THREADS", "1")
    os.environ.setdefault("GALLIVM_PERF", "nopt")
    from plenovol.rendering.backends.choose import best_adapter

    try:
        return best_adapter()
    except pv.InputError as error:
        if os.environ.get("PLENOVOL_REQUIRE_GPU"):
            raise
        pytest.skip(f"{error} (Debian's mesa-vulkan-drivers will do)")


@pytest.fixture
def field():
    """Noise, with nothing square or symmetric about it, so that any swap of axes shows."""
    random = np.random.default_rng(0)
    camera = pv.Camera((30, 400, -20), (5, 0, 10), up=(0.2, 0, 1), fov=25, size=(20, 14))
    depth = random.uniform(300, 500, (14, 20)).astype(np.float32)
    depth[:3, :5] = np.inf
    views = random.integers(0, 256, (3, 4, 14, 20, 3), np.uint8)
    return pv.LightField(views, pv.Rig.grid(camera, 3, 4, 2.5), "auto", {"layers": 0.25}, np.inf, depth)


@pytest.fixture
def plane():
    """Makes the views of a textured plane that moves left and up by a whole `disparity` per view."""
    from scipy.ndimage import gaussian_filter

    noise = gaussian_filter(np.random.default_rng(1).normal(size=(128, 144, 3)), (1.5, 1.5, 0))
    texture = np.clip(128 + 250 * noise, 0, 255).astype(np.uint8)

    def make(disparity, rows=5, columns=5):
        def view(row, column):
            top, left = 32 + disparity * (row - rows // 2), 32 + disparity * (column - columns // 2)
            return texture[top : top + 64, left : left + 80]

        return np.array([[view(row, column) for column in range(columns)] for row in range(rows)])

    return make


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder; returns its status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        status = run(line.split())
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call
