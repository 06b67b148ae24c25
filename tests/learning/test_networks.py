from dataclasses import replace

import numpy as np
import pytest
import torch

from plenovol.learning.export import export, load_weights
from plenovol.learning.paper import networks
from plenovol.learning.paper.patches import Patches
from plenovol.learning.registry import find_network
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods import paper_networks
from plenovol.rendering.methods.warp import warp_to_rig
from plenovol.rendering.models import ModelInfo, load_model

NETWORKS = ["srinivasan3d", "stacked-resnet", "stacked-edsr", "angular-edsr", "direct3d"]


def small_task(name, dataset, **settings):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    kind = find_network(name).task
    return kind(dataset.folder, replace(kind.regimes["modern"], **{"width": 8, "depth": 2, "batch": 2} | settings))


def tensors(batch):
    return {name: torch.tensor(array) for name, array in batch.items()}


def paper_warp(item):
    whole, views = item.patch(), np.empty_like(item.patch().views)
    warp = replace(paper_networks.WARP, far=item.record.far)
    warp_to_rig(CpuBackend(1), whole.reference, whole.depth(warp.heuristic), item.rig, warp, views)
    return views, whole.disparity(warp.heuristic, far=True)


def convolution(before, after, taps=9):
    return (before * taps + 1) * after


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("srinivasan3d", sum(convolution(*pair, 27) for pair in [(65, 128), (128, 128), (128, 128), (128, 64)]) + 768),
        ("direct3d", sum(convolution(*pair, 27) for pair in [(2, 128), (128, 128), (128, 128), (128, 64)]) + 768),
        ("stacked-edsr", convolution(195, 256) + 21 * convolution(256, 256) + convolution(256, 192)),
        ("angular-edsr", 5699),
    ],
)
def test_the_default_sizes_are_the_papers(name, count):
    kind = find_network(name).task
    for settings in kind.regimes.values():
        with torch.device("meta"):
            module = kind.network((8, 8), settings.width, settings.depth)
        assert sum(weights.numel() for weights in module.parameters()) == count


def test_the_default_resnet_has_the_authors_blocks():
    settings = find_network("stacked-resnet").task.regimes["paper"]
    with torch.device("meta"):
        module = networks.StackedResNet((8, 8), settings.width, settings.depth)
    assert module.head[0].weight.shape == (64, 195, 5, 5)
    widths = [block.body[0].out_channels for block in (*module.blocks, module.last, module.tail)]
    assert widths == [64, 128, 128, 256, 256, 192, 192]


def test_the_mosaic_puts_each_pixels_views_side_by_side():
    views = torch.rand(2, 3 * 4, 3, 5, 6)
    mosaic = networks.AngularEdsr((3, 4), 2, 1).mosaic(views)
    for row, column in np.ndindex(3, 4):
        assert torch.equal(mosaic[:, :, row::3, column::4], views[:, 4 * row + column])


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_overfits_one_patch(name, dataset):
    task = small_task(name, dataset, width=24, depth=1, patch=6)
    patch = task.patches.cut(task.training[0], 17, 11)
    batch = tensors({key: picture[None] for key, picture in patch.items()})
    warp_error = np.mean((patch["views"] / 255 - patch["truth"] / 255) ** 2)
    first = task.losses(batch)["loss"].item()
    assert warp_error > 1e-4
    assert name == "direct3d" or first == pytest.approx(warp_error, rel=1e-3), "the residual starts at zero"

    optimiser = torch.optim.Adam(task.module.parameters(), 3e-3)
    for _ in range(400):
        optimiser.zero_grad()
        (loss := task.losses(batch)["loss"]).backward()
        optimiser.step()
        if loss < warp_error / 10:
            break
    assert loss < warp_error / 10


@pytest.mark.parametrize("name", NETWORKS)
def test_the_export_matches_torch_whole_and_in_tiles(name, dataset, tmp_path):
    task = small_task(name, dataset, zero_start=False, patch=8)
    task.losses(tensors(task.batch(np.random.default_rng(0))))  # moves batch normalisation's statistics
    path = tmp_path / "model.onnx"
    export(task.graph(), ModelInfo(network=name, kind=task.kind, rig=task.rig, details=task.details), path)
    model, item = load_model(path, 1), task.held_out[0]

    views, disparity = paper_warp(item)
    pictures = {
        "views": views.reshape(12, 28, 40, 3),
        "reference": views[1, 2],
        "disparity": paper_networks.disparity_picture(disparity, (disparity.min(), disparity.max())),
    }
    inputs = {key: np.moveaxis(np.float32([pictures[key]] * 2), -1, -3) / 255 for key in task.module.inputs}
    with torch.no_grad():
        expected = task.module(*tensors(inputs).values()).numpy()
    np.testing.assert_allclose(model.run(**inputs)[0], expected, atol=1e-4)

    levels = 255 * np.moveaxis(expected[0], 1, -1).reshape(views.shape)
    assert np.abs(levels - views).mean() > 5
    for tile in (None, 11):
        assert np.abs(paper_networks.apply(model, views, disparity, item.rig, tile=tile) - levels).max() < 0.53

    again = small_task(name, dataset).module.eval()
    load_weights(path, again)
    with torch.no_grad():
        np.testing.assert_allclose(again(*tensors(inputs).values()), expected, atol=1e-6)


def test_a_patch_is_what_the_network_will_be_given_in_use(dataset):
    item, random = dataset.split("train")[1], np.random.default_rng(0)
    views, disparity = paper_warp(item)
    colours = paper_networks.disparity_picture(disparity, (disparity.min(), disparity.max()))
    for left, top in [(0, 0), (30, 18), *random.integers((31, 19), size=(6, 2)).tolist()]:
        patch = {key: np.moveaxis(planes, -3, -1) for key, planes in Patches(10).cut(item, left, top).items()}
        window = np.s_[..., top : top + 10, left : left + 10, :]
        np.testing.assert_allclose(patch["views"].astype(int), views[window].reshape(12, 10, 10, 3), atol=1)
        np.testing.assert_array_equal(patch["truth"], item.patch().views[window].reshape(12, 10, 10, 3))
        np.testing.assert_array_equal(patch["disparity"], colours[window])


def test_gamma_changes_inputs_and_truth_alike(dataset):
    plain, bright = (Patches(10).cut(dataset.split("train")[0], 15, 9, gamma) for gamma in (1, 0.5))
    np.testing.assert_allclose(bright["truth"], 255 * np.sqrt(plain["truth"] / 255), atol=0.5)
    np.testing.assert_array_equal(bright["views"][6], bright["truth"][6])
    np.testing.assert_array_equal(bright["disparity"], plain["disparity"])
