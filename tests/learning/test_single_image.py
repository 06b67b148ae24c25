import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from display_props import command, lopsided, pixels
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

import plenovol as pv
from plenovol.learning.datasets.captured import open_examples
from plenovol.rendering.models import ModelInfo, ValidRig, load_model
from plenovol.synthesis.predict import KIND, predict

torch = pytest.importorskip("torch")

from plenovol.learning.export import export  # noqa: E402
from plenovol.learning.reproduction.study import reproduce  # noqa: E402
from plenovol.learning.single_image import networks, rays  # noqa: E402
from plenovol.learning.task import Graph  # noqa: E402
from plenovol.learning.trainer import train  # noqa: E402


def texture(seed, height, width):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (2, 2, 0), mode="wrap")
    return np.uint8(np.clip(128 + 50 * noise / noise.std(), 0, 255))


def plane(seed, side=40, views=4):
    """A textured plane whose disparity is one pixel per view."""
    picture, offsets = texture(seed, side, side), np.arange(views) - views // 2
    return np.array([[np.roll(picture, (-down, -across), (0, 1)) for across in offsets] for down in offsets])


def save_views(views, folder):
    folder.mkdir(parents=True)
    for row, column in np.ndindex(views.shape[:2]):
        Image.fromarray(views[row, column]).save(folder / f"{row:02}_{column:02}.png")
    return folder


def tensor(picture):
    return torch.tensor(np.moveaxis(picture, -1, 0)[None] / 127.5 - 1, dtype=torch.float32)


def levels(field):
    return np.moveaxis(field[0].detach().numpy().clip(-1, 1), 2, -1) * 127.5 + 127.5


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    """A network whose random weights give every layer a say, and its exported file."""
    torch.manual_seed(0)
    module, path = networks.SingleImage((3, 4), 8, 2, 4.0), tmp_path_factory.mktemp("model") / "random.onnx"
    for _ in range(20):  # settles the batch norms
        module(tensor(texture(0, 24, 24)))
    info = ModelInfo(network=KIND, kind=KIND, rig=ValidRig(rows=3, columns=4), details={"reach": module.reach})
    export(Graph(module, {"image": torch.zeros(1, 3, 8, 8)}, module.outputs), info, path)
    return module, path


def test_the_depth_network_is_the_papers():
    layers = list(networks.SingleImage((8, 8), 128, 4, 4.0).depths)
    assert [layer.out_channels for layer in layers[::3]] == [16, 64, *[128] * 6, 64, 64]
    assert [layer.dilation[0] for layer in layers[::3]] == [1, 1, 1, 2, 4, 8, 16, 1, 1, 1]
    assert [type(layer).__name__ for layer in layers[-4:]] == ["Conv2d", "ELU", "BatchNorm2d", "Conv2d"]


@pytest.mark.parametrize("planes", [3, 4])
def test_the_banded_convolution_is_a_3d_one(planes):
    layer, given = networks.AcrossColour(5, 2, planes), torch.randn(2, 5, 4, 6, 7)
    assert torch.allclose(layer(given), torch.nn.Conv3d.forward(layer, given)[:, :, :planes], atol=1e-5)


@given(st.floats(-4, 4), st.integers(1, 4), st.integers(2, 4))
def test_consistency_is_zero_on_a_fronto_parallel_plane_and_not_if_one_view_disagrees(value, rows, columns):
    disparity = torch.full((2, rows, columns, 9, 11), value)
    assert rays.consistency(disparity) < 1e-6 and rays.total_variation(disparity) == 0
    disparity[:, -1, -1] += 0.5
    assert rays.consistency(disparity) > 0.01


def test_consistency_follows_rays_on_a_slanted_plane():
    """With D = a x + b y in the middle view, view (v, u) truly has D = (a x + b y) / (1 - a u - b v)."""
    v, u, y, x = np.ix_(np.arange(4) - 2, np.arange(4) - 2, np.arange(64) - 32, np.arange(64) - 32)
    true, reversed_, copied = (
        rays.consistency(torch.tensor((0.03 * x + 0.02 * y) / (1 - sign * (0.03 * u + 0.02 * v)))[None].float())
        for sign in (1, -1, 0)
    )
    assert 10 * true < copied < reversed_  # only rays that leave the picture count against the true one


def test_total_variation_of_a_ramp():
    assert rays.total_variation(0.1 * torch.arange(9.0).expand(1, 2, 2, 7, 9)) == pytest.approx(0.8)


def test_the_differentiable_render_matches_the_products_warp():
    picture = texture(1, 30, 44)
    disparity = (texture(2, 30, 44)[..., 0] - np.float32(128)) / 50
    warped = pv.synthesize(picture, disparity, depth_kind="disparity", grid=(3, 4), warp=pv.Warp.paper())
    each_ray = torch.tensor(disparity).expand(1, 3, 4, 30, 44)
    assert np.abs(levels(rays.lambertian(tensor(picture), each_ray)) - warped.views).max() < 1.5
    patch = rays.lambertian(tensor(picture), each_ray[..., 5:15, 20:32], torch.tensor([[20, 5]]))
    assert np.abs(levels(patch) - warped.views[:, :, 5:15, 20:32]).max() < 1.5


def test_a_known_shift_is_learnt_and_used_with_no_torch():
    for seed in range(2):
        save_views(plane(seed), Path(f"scenes/{seed}"))
    options = ["--steps", 80, "--width", 8, "--depth", 1, "--batch", 2, "--patch", 16, "--rate", 0.01, "--threads", 1]
    assert command("train", "--network", "single-image", "--data", "scenes", "-o", "shift.onnx", *options) == 0

    truth = plane(9)
    Image.fromarray(truth[2, 2]).save("photo.png")
    script = "import sys; sys.modules['torch'] = None; from plenovol.cli.main import main; main()"
    outputs = ["-o", "field.npz", "--lambertian", "plain.npy", "--ray-depths", "rays.npy"]
    subprocess.run(
        [sys.executable, "-c", script, "synthesize", "photo.png", "--model=shift.onnx", *outputs], check=True
    )
    field = pv.load_light_field("field.npz")
    assert np.median(np.load("rays.npy"), axis=(2, 3)) == pytest.approx(np.ones((4, 4)), abs=0.2)
    assert np.median(field.disparity) == pytest.approx(1, abs=0.2)
    copying = np.abs(truth.astype(int) - truth[2, 2]).mean()
    for views in (field.views, np.load("plain.npy")):
        assert np.abs(truth.astype(int) - views).mean() < copying / 3
    assert pv.refocus(field, 1).std() > 1.1 * pv.refocus(field, 0).std()


def test_the_export_matches_torch_and_tiles_change_nothing(untrained):
    module, path = untrained
    picture = texture(3, 101, 123)
    final, plain, disparity = module(tensor(picture))
    for tile in (None, 40):
        parts = predict(load_model(path), picture, tile=tile)
        assert np.abs(parts["disparity"] - disparity[0].detach().numpy()).max() < 1e-3
        assert np.abs(parts["lambertian"] - levels(plain)).max() < 0.6
        errors = np.abs(parts["field"] - levels(final)).max(axis=(2, 3, 4))
        assert np.delete(errors, 6).max() < 0.6 and np.array_equal(parts["field"][1, 2], picture)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 2)])
def test_a_picture_of_any_size(untrained, shape):
    assert pv.synthesize(texture(0, 9, 9)[: shape[0], : shape[1]], model=untrained[1]).views.shape == (3, 4, *shape, 3)


def test_grey_alpha_deep_and_rotated_pictures_are_read_as_they_look(untrained):
    grey = texture(4, 12, 20)[..., 0]
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(grey).save("grey.png")
    Image.fromarray(grey).convert("LA").save("alpha.png")
    Image.fromarray(grey * np.uint16(257)).save("deep.png")
    Image.fromarray(np.rot90(grey)).save("turned.png", exif=turned)
    expected = pv.synthesize(np.dstack([grey] * 3), model=untrained[1]).views
    for name in ("grey", "alpha", "deep", "turned"):
        assert np.array_equal(pv.synthesize(f"{name}.png", model=untrained[1]).views, expected)


def test_other_formats_grids_and_displays(untrained):
    Image.fromarray(texture(5, 24, 32)).save("a.png")
    start, own = ["synthesize", "a.png", "--model", untrained[1]], pv.synthesize("a.png", model=untrained[1])
    assert command(*start, "-o", "sweep.gif", "--lambertian", "plain", "--ray-depths", "rays.png") == 0
    assert np.array_equal(pv.load_light_field("plain").views, own.lambertian.views)
    assert pixels("rays.png").shape == (3 * 24, 4 * 32, 3)
    assert command(*start, "--display", "portrait", "-o", "quilt.jpg") == 0 and Path("quilt_qs8x6a0.75.jpg").exists()
    wider = pv.synthesize("a.png", model=untrained[1], grid=(1, 5))
    assert wider.views.shape[:2] == (1, 5) and wider.disparity == pytest.approx(own.ray_disparity[1, 2], abs=1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "plenovol train --network single-image"),
        (["--model", "absent.onnx"], "no model file"),
        (["--model", "MODEL", "--near", 1], "applies to a depth map"),
        (["--model", "MODEL", "--grid", 5, "--lambertian", "b.npy"], "model's own views"),
        (["--model", "MODEL", "--lambertian", "out.npy"], "named twice"),
        (["--depth", "a.png", "--ray-depths", "b.npy"], "come from --model"),
    ],
)
def test_refusals(untrained, capsys, words, cause):
    Image.fromarray(texture(5, 8, 8)).save("a.png")
    words = [untrained[1] if word == "MODEL" else word for word in words]
    assert command("synthesize", "a.png", "-o", "out.npy", *words) == 1
    assert cause in capsys.readouterr().err and not Path("out.npy").exists()


def first_views(examples, index=0):
    return examples.training[index].views(0, 0, 24)


def test_axes_that_disagree_are_noticed_and_an_order_can_be_stated(caplog):
    true = plane(0, 48, 3)
    stored = {"a": true, "b": true[::-1], "c": true.swapaxes(0, 1), "d": true[::-1, ::-1], "e": true[:, ::-1]}
    for name, views in stored.items():
        save_views(views, Path("scenes", name))
    examples = open_examples(Path("scenes"), ["d=up,left", "e=Down Left"])
    for index in range(5):
        assert np.array_equal(first_views(examples, index), true[:, :, :24, :24])
    assert "b: reversed the rows" in caplog.text and "c: swapped" in caplog.text and "a:" not in caplog.text
    assert np.array_equal(first_views(open_examples(Path("scenes/c"), ["right,down"])), true[:, :, :24, :24])
    assert np.array_equal(first_views(open_examples(Path("scenes/b"), ["down,right"])), true[::-1, :, :24, :24])


def test_lytro_files_keep_their_central_views_and_validation_is_apart():
    Path("lytro").mkdir()
    for seed in range(2):
        views = plane(seed, 32, 14)
        Image.fromarray(views.transpose(2, 0, 3, 1, 4).reshape(448, 448, 3)).save(f"lytro/IMG_{seed}_eslf.png")
    examples = open_examples(Path("lytro"), hold_out=["IMG_0_eslf.png"])
    assert len(examples.training) == 1 and examples.training[0].size == (32, 24)
    assert np.array_equal(first_views(examples), views[3:11, 3:11, :24, :24])
    assert np.array_equal(examples.validation[0].reference(0, 0, 8), views[7, 7, 24:, :8])
    assert open_examples(Path("lytro/IMG_1_eslf.png")).identity == examples.identity
    with pytest.raises(pv.InputError, match="put eslf in its name"):
        open_examples(Path("lytro/IMG_1_eslf.png").rename("flower.png"))


@pytest.mark.parametrize(
    ("network", "data", "options", "cause"),
    [
        ("single-image", "scenes", {}, "all scenes need one grid"),
        ("single-image", "scenes", {"hold_out": ["c"]}, "unknown scene"),
        ("single-image", "scenes", {"hold_out": ["a", "b"]}, "nothing to train on"),
        ("single-image", "scenes", {"view_order": "down,up"}, "a view order is like"),
        ("single-image", ".", {}, "holds no light fields"),
        ("angular-edsr", "scenes", {"hold_out": ["a"]}, "does not apply"),
    ],
)
def test_training_refusals(network, data, options, cause):
    save_views(plane(0, 16, 2), Path("scenes/a"))
    save_views(plane(0, 16, 3), Path("scenes/b"))
    with pytest.raises(pv.InputError, match=cause):
        train(network, data, "model.onnx", **options)


def test_reproduce_scores_every_rival():
    for seed in range(2):
        save_views(plane(seed, 24, 8), Path(f"data/photos/scene{seed}"))
    np.save("scan.npy", lopsided())
    volumes = {"heart": Path("scan.npy"), "head": Path("scan.npy"), "data": Path("data")}
    text = reproduce("study", ["single-image", "photographs"], budget="tiny", threads=1, **volumes).read_text()
    truth = plane(1, 24, 8).astype(int)
    errors = np.abs(truth - truth[4, 4]).mean(axis=(2, 3, 4))
    assert f"| scene1 | copy of the input | {(errors.sum() - errors[1:7, 1:7].sum()) / 28:.2f} |" in text
    assert text.count("| held-out cameras |") == 6 and "from scene0." in text
    assert Path("study/single-image.png").exists() and Path("study/photographs.png").exists()
    with pytest.raises(pv.InputError, match="predicts no depth"):
        pv.synthesize(plane(0)[0, 0], model="study/models/single-image-regression-rendered.onnx", grid=(2, 2))


def test_real_photographs_come_out_with_both_axes_agreeing(data):
    from plenovol.fields.analysis.parallax import disparity_range

    (example,) = open_examples(data / "photos" / "lytro_img0001").training
    views = example.views(0, 0, 192)
    assert disparity_range(views[4:5]) == pytest.approx(disparity_range(views[:, 4:5]), abs=0.25)
    assert disparity_range(views)[1] < -0.4
