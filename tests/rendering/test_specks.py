"""Whatever raises a true pixel by 16 levels shows in the default method with at least half that."""

import itertools
import os
from dataclasses import replace

import numpy as np
import pytest
from rendering.props import centred, clouds, coordinates, favour_slabs, front_camera, oblique_camera

import plenovol as pv

SHAPE = 64, 40, 64
TRANSFERS = {
    "soft": pv.TransferFunction([[0, 1, 1, 1, 0], [40, 1, 1, 1, 0], [255, 1, 1, 1, 0.95]]),
    "hard": pv.TransferFunction([[0, 1, 1, 1, 0], [150, 1, 1, 1, 0], [160, 1, 1, 1, 1]]),
}
PIXELS_PER_VOXEL = {"minified": 0.6, "matched": 1, "magnified": 2.2}
RIGS = {
    "grid": lambda camera: pv.Rig.grid(camera, 6, 6),
    "row": lambda camera: pv.Rig(camera, camera.distance * np.tan(np.radians(np.linspace(-17, 17, 32)))),
    "single": pv.Rig,
}


def voxels_of(thing, rng):
    """The indices [n, 3] of about a dozen beads, or three wires, that are well apart as seen from the front."""
    if thing == "wires":
        along, depths = np.arange(8, 56), rng.integers(24, 37, 3)
        lines = [(along, depths[0], 9), (10, depths[1], along), (along, depths[2], along)]
        return np.concatenate([np.column_stack(np.broadcast_arrays(*line)) for line in lines])
    x, z = np.mgrid[8:56:12, 8:56:16].reshape(2, -1) + rng.integers(0, 5, (2, 12))
    corners, side = np.column_stack([x, rng.integers(14, 37, 12), z]), {"one voxel": 1, "two voxels": 2}[thing]
    return (corners[:, None] + list(np.ndindex((side,) * 3))).reshape(-1, 3)


def surroundings(name, transfer):
    """The voxels without the specks, and a transfer function that shows these dimly."""
    dim = pv.TransferFunction(
        np.vstack([[[0, 0.3, 0.2, 0.1, 0], [30, 0.3, 0.2, 0.1, 0.02]], transfer.points[transfer.points[:, 0] > 30]])
    )
    match name:
        case "alone":
            return np.zeros(SHAPE), transfer
        case "in noise":
            return 30 * clouds(SHAPE, 0.6), dim
        case "inside a haze":
            return 30.0 * (np.linalg.norm(coordinates(SHAPE) / (40, 30, 40), axis=-1) < 1), dim
        case "beside a block":
            data = np.zeros(SHAPE)
            data[27:29, :, :] = 255
            return data, transfer


def camera_for(pixels_per_voxel, oblique):
    distance, side = 170, round(76 * pixels_per_voxel)
    fov = np.degrees(2 * np.arctan(38 / distance))
    return (oblique_camera if oblique else front_camera)(distance, (side, side), fov)


def raises(make_renderer, scene, voxels, rig, most=150):
    """The true and the shown raise of the brightest pixel around each of `voxels`, in views where that is 16 or more.

    What is shown may lie a pixel away.
    """
    data = scene.volume.data.copy()
    data[tuple(voxels.T)] = 255
    bare, renderer = make_renderer(scene), make_renderer(replace(scene, volume=replace(scene.volume, data=data)))
    points = np.column_stack([voxels, np.ones(len(voxels))]) @ scene.volume.world_from_voxel[:3].T
    sightings = list(itertools.product(points, np.ndindex(rig.shape)))
    sightings = [sightings[i] for i in np.random.default_rng(0).permutation(len(sightings))[:most]]
    corners = np.floor([rig.project(point, *view) for point, view in sightings]).astype(int) - 1
    views = np.array([np.ravel_multi_index(view, rig.shape) for _, view in sightings])
    inside = ((corners >= 0) & (corners + 4 <= rig.camera.size)).all(axis=1)
    views, corners = views[inside], corners[inside]

    without, truth = (each.true_squares(rig, views, corners) for each in (bare, renderer))
    pictures = renderer.render(rig).views.reshape(-1, *rig.camera.size[::-1], 3)
    drawn = np.array([pictures[view, y : y + 4, x : x + 4] for view, (x, y) in zip(views, corners, strict=True)])
    true, shown = (truth - without)[:, 1:3, 1:3].max(axis=(1, 2, 3)), (drawn - without).max(axis=(1, 2, 3))
    return true[true >= 16], shown[true >= 16]


def job(thing, around, projection, transfer, scale, rig, seed=0):
    rng = np.random.default_rng(seed)
    data, transfer = surroundings(around, TRANSFERS[transfer])
    data[0, 0, 0] = 255  # so that something shows without the specks
    lighting = pv.Lighting() if rng.random() < 0.5 else None
    scene = pv.Scene(centred(data.astype(np.uint8)), transfer, lighting, projection=projection)
    return scene, voxels_of(thing, rng), RIGS[rig](camera_for(PIXELS_PER_VOXEL[scale], rng.random() < 0.6))


JOBS = list(
    itertools.product(
        ["one voxel", "two voxels", "wires"],
        ["alone", "in noise", "inside a haze", "beside a block"],
        ["composite", "maximum"],
        TRANSFERS,
        PIXELS_PER_VOXEL,
        RIGS,
    )
)
CHOSEN = np.random.default_rng(0).permutation(len(JOBS))[: int(os.environ.get("PLENOVOL_SEEDS", 40))]


@pytest.mark.parametrize("number", CHOSEN, ids=[", ".join(JOBS[number]) for number in CHOSEN])
def test_beads_and_wires_show(make_renderer, number):
    _, shown = raises(make_renderer, *job(*JOBS[number], seed=number))
    assert (shown >= 8).all(), f"{(shown < 8).sum()} of {len(shown)} are lost"


@pytest.mark.parametrize(
    "points",
    [
        [[0, 0, 0, 0, 0], [255, 1, 1, 1, 1]],
        [[0, 0, 0, 0, 1], [255, 1, 1, 1, 1]],
        [[100, 1, 1, 1, 0], [110, 1, 1, 1, 1]],
    ],
    ids=["colour and opacity rise", "colour rises", "a step"],
)
def test_beads_show_in_a_minified_maximum_projection_from_slabs(make_renderer, points):
    data = np.zeros(SHAPE, np.uint8)
    data[0, 0, 0] = 255
    scene = pv.Scene(centred(data), pv.TransferFunction(points), projection="maximum")
    beads, rig = voxels_of("one voxel", np.random.default_rng(0)), pv.Rig.grid(camera_for(0.6, oblique=False))
    true, shown = raises(lambda scene: favour_slabs(make_renderer(scene)), scene, beads, rig)
    assert len(true) > 50 and shown.min() >= 8
