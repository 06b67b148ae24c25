import pytest

import plenovol as pv


@pytest.fixture(scope="session")
def make_renderer():
    """The one place where these tests choose a back end."""
    return pv.Renderer


@pytest.fixture(scope="session")
def draw(make_renderer):
    """The views of a scene from a rig, or from a lone camera, as integers that can be subtracted."""

    def views(scene, rig, method="direct", **options):
        rig = pv.Rig(rig) if isinstance(rig, pv.Camera) else rig
        return make_renderer(scene).render(rig, method, **options).views.astype("int16")

    return views
