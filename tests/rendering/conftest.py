from functools import partial

import pytest

import plenovol as pv
from plenovol.rendering.backends.cpu import CpuBackend


@pytest.fixture(scope="module")
def device():
    """The mark `on_both_devices` adds the GPU."""
    return "cpu"


@pytest.fixture(scope="module")
def make_renderer(device, request):
    """The one place where these tests choose a back end."""
    if device == "cpu":
        return partial(pv.Renderer, device="cpu")
    emulated = request.getfixturevalue("gpu").kind == "software"

    def make(scene, **options):
        renderer = pv.Renderer(scene, device="gpu", **options)
        renderer.backend._give_up = lambda failure: pytest.fail(f"the GPU {failure}")
        if emulated:  # it only draws: scoring its views takes many times the rays, and has tests of its own
            renderer.backend.remote = False
            for name in "probe", "probe_means", "cast_squares":
                setattr(renderer.backend, name, getattr(CpuBackend(), name))
        return renderer

    return make


@pytest.fixture(scope="module")
def draw(make_renderer):
    """The views of a scene from a rig, or from a lone camera, as integers that can be subtracted."""

    def views(scene, rig, method="direct", **options):
        rig = pv.Rig(rig) if isinstance(rig, pv.Camera) else rig
        return make_renderer(scene).render(rig, method, **options).views.astype("int16")

    return views
