import os

import pytest

import plenovol as pv
from plenovol.learning.datasets.make import make_dataset
from plenovol.readers.phantom import heart

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="package")
def volume():
    return heart(64).volume


@pytest.fixture(scope="package")
def dataset(tmp_path_factory, volume):
    """Nothing is square, so that swapped axes show."""
    folder = tmp_path_factory.mktemp("training") / "set"
    return make_dataset(folder, [volume], train=2, validation=1, test=0, grid=(3, 4), size=(40, 28), angle=(2, 2))


@pytest.fixture(scope="package")
def train(dataset):
    """Trains something tiny."""
    from plenovol.learning.trainer import train

    def run(output, network="stacked-resnet", **options):
        settings = {"width": 4, "depth": 1, "steps": 4, "batch": 2, "patch": 12, "threads": 1, "validate_every": 2}
        return train(network, options.pop("data", dataset.folder), output, **settings | options)

    return run


@pytest.fixture(scope="package")
def model_file(tmp_path_factory, train):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    train(path, "stacked-edsr", regime="paper")
    return path


@pytest.fixture
def rig(dataset) -> pv.Rig:
    return dataset.split("train")[0].rig
