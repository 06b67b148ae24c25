"""`plenovol train --network layered`."""

import logging

import numpy as np
import pytest
from rendering.props import RAINBOW, centred, clouds, oblique_camera

torch = pytest.importorskip("torch")

import plenovol as pv  # noqa: E402
from plenovol.cli.main import run  # noqa: E402
from plenovol.learning.datasets.make import make_dataset  # noqa: E402
from plenovol.learning.datasets.sources import SCANS  # noqa: E402
from plenovol.learning.export import load_weights, read_weights  # noqa: E402
from plenovol.learning.layered.examples import crop_item, example_of, varied  # noqa: E402
from plenovol.learning.layered.first_network import FirstNetwork  # noqa: E402
from plenovol.learning.layered.moments import add_moments, moments_path  # noqa: E402
from plenovol.learning.layered.network import LayerNetwork  # noqa: E402
from plenovol.learning.layered.views import draw_views  # noqa: E402
from plenovol.learning.trainer import train  # noqa: E402
from plenovol.rendering.backends.cpu import CpuBackend  # noqa: E402
from plenovol.rendering.backends.cpu_layers import LayerStack  # noqa: E402
from plenovol.rendering.backends.prepare import PreparedScene  # noqa: E402
from plenovol.rendering.backends.ray_setup import set_up_rays  # noqa: E402
from plenovol.rendering.methods import learned, paper_networks  # noqa: E402
from plenovol.rendering.models import load_model  # noqa: E402

SCENE = pv.Scene(centred(clouds()), RAINBOW)
SMALL = {"train": 2, "validation": 1, "test": 0, "grid": (3, 3), "size": (48, 48), "angle": (5, 6), "clipped": 0}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("layered") / "set", **SMALL)


@pytest.fixture(scope="module")
def inputs():
    image, moments = CpuBackend().depth_moments(
        set_up_rays(PreparedScene(SCENE), pv.Rig(oblique_camera(size=(64, 48))))
    )
    guess = learned.ReferenceView(image, moments, (0, 0, 0)).network_inputs((slice(None), slice(None)), 1200, 1 / 60)
    return {name: array[None] for name, array in guess.items()}


def layers_from(network, inputs):
    with torch.no_grad():
        return network(**{name: torch.tensor(array) for name, array in inputs.items()})[0].unflatten(0, (4, 5))


def test_the_shipped_model_matches_torch_and_keeps_the_opacity_of_the_picture(inputs):
    model = load_model(learned.SHIPPED)
    network = LayerNetwork(model.info.training["width"], model.info.training["depth"])
    load_weights(learned.SHIPPED, network)
    layers = layers_from(network, inputs).numpy()
    assert np.allclose(model.run(**inputs)[0].reshape(layers.shape), layers, atol=1e-3)
    picture = inputs["guess"][0, :15].reshape(3, 5, 48, 64)[:, :4].sum(axis=0)
    difference = np.abs(layers[:, :4].sum(axis=0) - picture)
    assert difference[3].max() < 1.1 / 255 and difference[:3].mean() < 1 / 255


def test_untrained_both_networks_give_the_same_guess(inputs):
    new, first = (layers_from(network(8, 1), inputs) for network in (LayerNetwork, FirstNetwork))
    assert torch.allclose(new, first, atol=1e-5)
    assert np.abs(new[:3].flatten(0, 1).numpy() - inputs["guess"][0, :15]).max() < 1.1 / 255


@pytest.mark.parametrize("drift", [-30.0, 30.0])
def test_corrections_that_cancel_between_layers_are_pulled_back(inputs, drift):
    network, drift = LayerNetwork(8, 1), torch.tensor(drift, requires_grad=True)
    unchanged, by_shape = layers_from(network, inputs), torch.zeros(17, 1, 1)
    by_shape[[1, 5, 9]] = 1
    network.smooth.register_forward_hook(lambda module, given, corrections: corrections + drift * by_shape)
    layers = network(**{name: torch.tensor(array) for name, array in inputs.items()})[0].unflatten(0, (4, 5))
    assert torch.allclose(layers, unchanged, atol=1e-3)
    (layers[0, :3] ** 2).sum().backward()
    assert drift.grad * drift.sign() > 1


def test_training_draws_the_views_that_the_kernels_draw(inputs):
    layers, across, down = layers_from(LayerNetwork(8, 1), inputs), [-1, 0, 0.5], [-0.25, 1]
    views = np.empty((2, 3, 48, 64, 3), np.uint8)
    LayerStack(layers.numpy(), across, down, 1).draw(views, (0.4, 0.4, 0.4))
    offsets = np.array([(x, y) for y in down for x in across])
    twins = draw_views(layers, offsets, torch.full((6, 3, 48, 64), 0.4)).clamp(0, 1).permute(0, 2, 3, 1).numpy()
    assert np.abs(255 * twins - views.reshape(twins.shape))[:, 12:-12, 12:-12].max() < 1.5


@pytest.mark.parametrize("channel", range(5))
def test_the_gradients_of_views_are_their_slopes(channel):
    torch.manual_seed(0)
    layers, step = 0.05 + torch.rand(4, 5, 24, 32) / 6, torch.zeros(4, 5, 24, 32)
    layers[:, 4] = torch.randint(-3, 4, (4, 24, 32)) + 0.1 + 0.8 * torch.rand(4, 24, 32)  # clear of the slabs' kinks
    step[:, channel] = 0.003 * torch.randn(4, 24, 32)
    offsets, (behind, weights) = np.array([[1, -1], [-0.3, 0], [0.5, 0.75]]), torch.rand(2, 3, 3, 24, 32)

    def total(layers):
        return (draw_views(layers, offsets, behind).double() * (weights - 0.5)).sum()

    total(layers.requires_grad_()).backward()
    slope = (total(layers + step) - total(layers - step)).item() / 2
    assert (layers.grad * step).sum().item() == pytest.approx(slope, rel=0.01)


def test_layers_that_show_nothing_leave_what_is_behind():
    layers, behind = torch.zeros(4, 5, 8, 16, requires_grad=True), torch.rand(1, 3, 8, 16)
    views = draw_views(layers, np.ones((1, 2)), behind)
    views.sum().backward()
    assert torch.equal(views, behind) and not layers.grad.any()


@pytest.mark.parametrize("one_depth", [False, True])
def test_examples_keep_their_geometry_when_turned(dataset, one_depth):
    add_moments(dataset, 1)
    for seed in range(8):
        random = np.random.default_rng(seed)
        example = example_of(varied(random, crop_item(random, dataset.item("train", seed % 2), 48, one_depth)))
        layers = layers_from(LayerNetwork(8, 1), {name: example[name][None] for name in ("guess", "known")})
        behind, truth, weights = (torch.tensor(example[name]) for name in ("behind", "truth", "weights"))
        right, mirrored = (
            ((draw_views(layers, sign * example["offsets"], behind) - truth).square().mean(1) * weights).sum()
            for sign in (1, -1)
        )
        assert right < mirrored


def test_a_run_of_the_first_network_resumes_renders_and_is_fine_tuned(dataset, tmp_path, monkeypatch):
    first, tuned = tmp_path / "first.onnx", tmp_path / "tuned.onnx"
    options = {"width": 8, "depth": 1, "patch": 36, "threads": 1}
    with monkeypatch.context() as patch:
        patch.setattr("plenovol.learning.layered.task.LayerNetwork", FirstNetwork)
        train("layered", dataset.folder, first, steps=1, **options)
    assert train("layered", dataset.folder, first, steps=2, **options).step == 2
    train("layered", dataset.folder, tuned, start=first, steps=1, **options)
    assert "encode.0.weight" in read_weights(tuned)
    assert pv.Renderer(SCENE, device="cpu").render(pv.Rig.grid(oblique_camera()), "learned", model=tuned).views.any()


def test_the_shipped_model_is_fine_tuned(dataset, tmp_path):
    record = train("layered", dataset.folder, tmp_path / "tuned.onnx", start=learned.SHIPPED, steps=1, patch=48)
    assert record.step == 1 and read_weights(tmp_path / "tuned.onnx").keys() == read_weights(learned.SHIPPED).keys()


def test_it_overfits_a_tiny_set_and_its_model_renders(dataset, tmp_path):
    options = {"steps": 120, "width": 8, "depth": 1, "patch": 48, "rate": 0.01, "validate_every": 20, "threads": 1}
    for held_out, item in zip(dataset.split("validation"), dataset.split("train"), strict=False):
        add_moments(dataset, 1)
        held_out.path.write_bytes(item.path.read_bytes())
        moments_path(held_out).write_bytes(moments_path(item).read_bytes())
    record = train("layered", dataset.folder, tmp_path / "mine.onnx", **options)
    assert record.best_loss < record.curves[0]["validation_loss"] - 0.1

    renderer, rig = pv.Renderer(SCENE, device="cpu"), pv.Rig.grid(oblique_camera(), 2, 5, 2)
    mine, shipped = (renderer.render(rig, "learned", model=model) for model in (tmp_path / "mine.onnx", None))
    assert not np.array_equal(mine.views, shipped.views)
    assert mine.estimated_psnr > renderer.render(rig, "warp").estimated_psnr
    with pytest.raises(pv.InputError, match="fit views of 48x48"):
        train("layered", dataset.folder, tmp_path / "large.onnx")


def test_scans_give_their_moments_once_they_are_beside_the_data_set(tmp_path, caplog):
    np.save(tmp_path / "scan.npy", clouds())
    dataset = make_dataset(tmp_path / "set", [tmp_path / "scan.npy"], looks=["random"], **SMALL)
    with caplog.at_level(logging.WARNING):
        add_moments(dataset, 1)
    assert "3 light fields teach only synthesis" in caplog.text
    (dataset.folder / SCANS).mkdir()
    (tmp_path / "scan.npy").rename(dataset.folder / SCANS / "scan.npy")
    add_moments(dataset, 1)
    assert all(moments_path(item).exists() for item in dataset.split("train"))


def test_a_network_of_the_paper_refines_the_warp_of_the_paper(dataset, tmp_path):
    path = tmp_path / "paper.onnx"
    train("stacked-resnet", dataset.folder, path, steps=2, width=4, depth=1, patch=16, batch=1, threads=1)
    renderer, rig = pv.Renderer(SCENE, device="cpu"), pv.Rig.grid(oblique_camera(), 3, 3, 6)
    warped = renderer.render(rig, "warp", warp=paper_networks.WARP)
    expected = paper_networks.apply(
        load_model(path), warped.views, rig.disparity(np.minimum(warped.depth, _far(rig))), rig
    )
    assert np.array_equal(renderer.render(rig, "learned", model=path).views, expected)
    with pytest.raises(pv.InputError, match="trained for 3x3 views, not 8x8"):
        renderer.render(pv.Rig.grid(rig.camera), "learned", model=path)


def _far(rig):
    return rig.camera.to_eye(SCENE.volume.corners)[:, 2].max()


def test_training_on_a_volume_learns_from_its_depth_moments_in_one_command(tmp_path, caplog):
    np.save(tmp_path / "scan.npy", clouds())
    (tmp_path / "edges.toml").write_text(
        f"version = 1\npoints = {RAINBOW.points.tolist()}\ngradient_opacity = [[0.0, 0.2], [20.0, 1.0]]"
    )
    options = "--network layered --spacing 1 --fields 2 --grid 3 --size 48 --steps 1 --patch 32"
    paths = ["--volume", tmp_path / "scan.npy", "--look", tmp_path / "edges.toml", "-o", tmp_path / "mine.onnx"]
    assert run(["train", *options.split(), *map(str, paths)]) == 0
    assert len(list((tmp_path / "mine.data").glob("*/*.survey.npy"))) == 4
    assert "teach only" not in caplog.text
