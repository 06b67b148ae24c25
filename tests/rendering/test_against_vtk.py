"""Unlit `direct` against VTK's floating-point mapper."""

import json

import naive
import numpy as np
import pytest
from rendering.props import RAINBOW, centred, clouds, oblique_camera

import plenovol as pv
from plenovol.benchmark.peer import VtkPeer


def assert_close_to_vtk(draw, scene, camera, parallel=False):
    """In the centre view of the default grid, and in its farthest corner."""
    slide = -4 * camera.distance * np.tan(np.radians(0.5))
    rig = pv.Rig(camera, (slide, 0), (slide, 0), parallel)
    try:
        peer = VtkPeer(scene, "float")
    except pv.InputError as missing:
        pytest.skip(str(missing))
    try:
        theirs = [peer.view(rig, view, view) for view in (0, 1)]
    finally:
        peer.close()
    ours = draw(scene, rig)
    assert ours.std() > 10
    assert naive.psnr(ours[0, 0], theirs[0]) > 38 and naive.psnr(ours[1, 1], theirs[1]) > 38


@pytest.mark.parametrize("parallel", [False, True])
def test_a_generated_scene(draw, parallel):
    volume = centred(clouds((40, 48, 24), 3).astype(np.float32), (-1, 0.8, 1.7))
    scene = pv.Scene(volume, RAINBOW, None, background=(0.1, 0.2, 0.3))
    assert_close_to_vtk(draw, scene, oblique_camera(130, (96, 80)), parallel)


@pytest.mark.parametrize("name", ["vessels", "glass", "engine"])
def test_real_scenes(draw, data, name):
    entry = json.loads((data / "scenes.json").read_text())[name]
    transfer = pv.TransferFunction(entry["transfer"], entry["unit_distance"])
    back = naive.unit(np.array(entry["towards_camera"])) * entry["half_height"] / np.tan(np.radians(15))
    camera = pv.Camera(entry["target"] + back, entry["target"], entry["up"], size=(96, 96))
    assert_close_to_vtk(draw, pv.Scene(pv.load_volume(data / entry["volume"]), transfer, None), camera)
