"""Cameras as transforms.json and COLMAP text, and a depth map for every view.

The files are read as those formats' manuals say, and must place a bead where the pictures show it.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rendering.props import centroid
from scipy.spatial.transform import Rotation

import plenovol as pv

BEAD, RADIUS = np.array([26.0, 10, 21]), 3.0
CAMERA = pv.Camera((70, 90, 50), (16, 16, 16), (0.2, 0, 1), 25, (96, 72))
RIGS = {
    "sheared": pv.Rig.grid(CAMERA, 2, 3, 12),
    "parallel": pv.Rig.grid(CAMERA, 3, 2, 4, parallel=True),
    "non-square pixels": pv.Rig(replace(CAMERA, aspect=0.9), (-20, -3, 15)),
}


def bead_volume():
    """Its surface is the level 0."""
    return pv.Volume(RADIUS - np.linalg.norm(np.moveaxis(np.indices((33, 33, 33)), 0, -1) - BEAD, axis=-1), np.eye(4))


@pytest.fixture(scope="module", params=RIGS)
def bead(request):
    white = pv.TransferFunction([[-0.1, 1, 1, 1, 0], [0.1, 1, 1, 1, 0.999]], 0.1)
    renderer, rig = pv.Renderer(pv.Scene(bead_volume(), white, None), device="cpu"), RIGS[request.param]
    field = renderer.render(rig, "reference", depth=True)
    return pv.LightField(field.views, rig, depth=field.depth, view_depths=pv.view_depths(renderer, rig))


def seen_at(path):
    """The bead's place in a picture, counted from the picture's corner."""
    return np.add(centroid(np.asarray(Image.open(path), float)[..., 0]), 0.5)


def test_transforms_json_projects_the_bead_and_its_depths_lie_on_it(bead, tmp_path):
    folder = pv.save(bead, tmp_path / "nerf", format="nerf")
    document = json.loads((folder / "transforms.json").read_text())
    assert len(document["frames"]) == np.prod(bead.rig.shape) and ("camera_angle_x" in document) == bead.rig.parallel
    for frame in document["frames"]:
        world_from_camera, focal = np.array(frame["transform_matrix"]), [document["fl_x"], -document["fl_y"]]
        *across, back, _ = np.linalg.solve(world_from_camera, [*BEAD / 1000, 1])
        centre = frame["cx"], frame["cy"]
        assert centre + np.multiply(across, focal) / -back == pytest.approx(
            seen_at(folder / frame["file_path"]), abs=0.1
        )

        depth = np.load(folder / frame["depth_file_path"]) / 1000
        assert depth.shape == (document["h"], document["w"]) and np.count_nonzero(depth) > 30
        slopes = (np.argwhere(depth)[:, ::-1] + 0.5 - centre) / focal
        points = np.column_stack([slopes, -np.ones(len(slopes))]) * depth[depth > 0, None]
        points = 1000 * (points @ world_from_camera[:3, :3].T + world_from_camera[:3, 3])
        assert np.linalg.norm(points - BEAD, axis=1) == pytest.approx(RADIUS, abs=0.4)


def test_colmap_text_projects_the_bead_and_its_points_lie_on_it(bead, tmp_path):
    folder = pv.save(bead, tmp_path / "colmap", format="colmap")
    cameras, images = (
        [line.split() for line in (folder / name).read_text().splitlines() if not line.startswith("#")]
        for name in ("cameras.txt", "images.txt")
    )
    assert images[1::2] == [[]] * np.prod(bead.rig.shape)
    for _, *pose, camera, name in images[::2]:
        w, x, y, z, *translation = map(float, pose)
        ((_, model, width, height, *intrinsics),) = (line for line in cameras if line[0] == camera)
        *across, depth = Rotation.from_quat([x, y, z, w]).apply(BEAD) + translation
        focal, centre = np.reshape(np.float64(intrinsics), (2, 2))
        assert (model, width, height) == ("PINHOLE", "96", "72")
        assert centre + focal * across / depth == pytest.approx(seen_at(folder / name), abs=0.1)
    points = np.loadtxt(folder / "points3D.txt")
    assert len(points) > 30 and np.linalg.norm(points[:, 1:4] - BEAD, axis=1) == pytest.approx(RADIUS, abs=0.4)


def test_the_commands_keep_every_views_depth(command):
    np.save("bead.npy", bead_volume().data)
    render = "render bead.npy --spacing 1 --grid 2x3 --size 24x16"
    assert command(f"{render} --view-depths --depth -o field.npz")[0] == 0
    assert command(f"{render} --format view-depths -o depths.npy")[0] == 0
    assert command("convert field.npz --format nerf -o nerf")[0] == 0
    field, again = pv.load_light_field("field.npz"), pv.load_light_field("nerf")
    assert np.isfinite(field.depth).any() and np.array_equal(field.view_depths[1, 1], field.depth)
    assert np.array_equal(np.load("depths.npy"), field.view_depths) and np.array_equal(
        again.view_depths, field.view_depths
    )
    assert again.rig == field.rig and np.array_equal(again.views, field.views)


def test_a_projection_of_several_volumes_has_the_nearest_ones_depth():
    white = pv.TransferFunction([[0, 1, 1, 1, 0], [1, 1, 1, 1, 1]])
    other = pv.Overlay(pv.Volume(bead_volume().data[::-1], np.eye(4)), white)
    renderer = pv.Renderer(pv.Scene(bead_volume(), white, projection="maximum", overlays=[other]), device="cpu")
    depth = renderer.render(pv.Rig(CAMERA), "direct", depth=True).depth
    assert np.isfinite(depth).any() and np.array_equal(pv.view_depths(renderer, RIGS["sheared"])[1, 1], depth)


@pytest.mark.parametrize(("name", "theirs"), [("nerf", "transforms.json"), ("colmap", "images.txt")])
def test_refusals(field, tmp_path, name, theirs):
    with pytest.raises(pv.InputError, match="needs the cameras"):
        pv.save(pv.LightField(field.views), tmp_path / "out", format=name)
    (tmp_path / theirs).write_text("mine")
    with pytest.raises(pv.InputError, match="which plenovol did not write"):
        pv.save(field, tmp_path, format=name)
    assert [path.read_text() for path in Path(tmp_path).iterdir()] == ["mine"]
