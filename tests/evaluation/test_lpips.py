import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter

import plenovol as pv
from plenovol.evaluation.lpips import Lpips

torch = pytest.importorskip("torch")
torchmetrics_lpips = pytest.importorskip("torchmetrics.functional.image.lpips")

# Index in torchvision's features, channels in and out, kernel, stride, padding, and whether pooling comes first.
ALEXNET = [
    (0, 3, 64, 11, 4, 2, False),
    (3, 64, 192, 5, 1, 2, True),
    (6, 192, 384, 3, 1, 1, True),
    (8, 384, 256, 3, 1, 1, False),
    (10, 256, 256, 3, 1, 1, False),
]


@pytest.fixture(autouse=True)
def alexnet(monkeypatch):
    """Where torchvision is not installed, its AlexNet's layers are built here. Asking for a download fails."""
    original = torchmetrics_lpips._get_tv_model_features
    has_torchvision = find_spec("torchvision")

    def features(net, pretrained):
        assert not pretrained
        if has_torchvision:
            return original(net, pretrained)
        layers = []
        for _, *convolution, pools in ALEXNET:
            layers += [torch.nn.MaxPool2d(3, 2)] * pools + [torch.nn.Conv2d(*convolution), torch.nn.ReLU()]
        return layers

    monkeypatch.setattr(torchmetrics_lpips, "_get_tv_model_features", features)
    if not has_torchvision:
        monkeypatch.setitem(sys.modules, "torchvision", ModuleType("torchvision"))


@pytest.fixture(scope="module")
def weights():
    random, trunk, heads = np.random.default_rng(0), {}, {}
    for stage, (index, before, after, size, *_) in enumerate(ALEXNET):
        trunk[f"features.{index}.weight"] = random.normal(size=(after, before, size, size)) / size / before**0.5
        trunk[f"features.{index}.bias"] = random.normal(size=after) / 10
        heads[f"lin{stage}.model.1.weight"] = random.random((1, after, 1, 1))
    return trunk, heads


def naive_features(image, trunk):
    values = np.moveaxis((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], 2, 0)
    for index, _, _, size, stride, padding, pools in ALEXNET:
        if pools:
            values = maximum_filter(values, (1, 3, 3))[:, 1:-1:2, 1:-1:2]
        padded = np.pad(values, ((0, 0), (padding, padding), (padding, padding)))
        windows = sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
        sums = np.einsum("cyxij,ocij->oyx", windows, trunk[f"features.{index}.weight"], optimize=True)
        values = np.maximum(sums + trunk[f"features.{index}.bias"][:, None, None], 0)
        yield values / np.sqrt((values**2).sum(axis=0))


def test_lpips_equals_a_naive_twin(plane, weights, tmp_path):
    trunk, heads = weights
    np.savez(tmp_path / "trunk.npz", **trunk)
    np.savez(tmp_path / "heads.npz", **heads)
    views, truth = plane(3, 1, 2), plane(0, 1, 2)
    stages = zip(naive_features(views[0, 0], trunk), naive_features(truth[0, 0], trunk), heads.values(), strict=True)
    expected = sum((head[0] * (one - other) ** 2).sum(axis=0).mean() for one, other, head in stages)
    result = pv.evaluate(views, truth, metrics=[], lpips=list(tmp_path.iterdir()))
    assert expected > 0.01 and result.scores["lpips"][0].tolist() == pytest.approx([expected, 0], rel=1e-4)
    with pytest.raises(pv.InputError, match=r"no usable features\.0\.weight"):
        Lpips([tmp_path / "heads.npz"])


def test_the_network_alone_will_do_and_a_torch_file_gives_only_tensors(plane, weights, tmp_path):
    trunk, _ = weights
    np.savez(tmp_path / "a.npz", **trunk)
    torch.save({name: torch.tensor(array) for name, array in trunk.items()}, tmp_path / "a.pth")
    pictures = plane(3, 1, 2)[0]
    assert Lpips([tmp_path / "a.pth"])(*pictures) == Lpips([tmp_path / "a.npz"])(*pictures) > 0
    torch.save({"path": Path("not a tensor")}, tmp_path / "b.pth")
    with pytest.raises(pv.InputError, match="not what its name says"):
        Lpips([tmp_path / "b.pth"])
