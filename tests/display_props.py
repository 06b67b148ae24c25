"""Small scenes, light fields and calibrations for the tests of displays, writers and recipes."""

import json

import numpy as np
from PIL import Image

import plenovol as pv
from plenovol.cli.main import run

WHITE = pv.TransferFunction([[0.4, 1, 1, 1, 0], [0.6, 1, 1, 1, 1]], 0.2)
LOOK = pv.Look(WHITE, None)
SERIAL = "LKG-PORT-SECRET7"


def ball(shape, centre, radius):
    """1 inside, 0 outside and a half on the surface."""
    distance = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1)
    return np.clip(0.5 + (radius - distance) / 3, 0, 1).astype(np.float32)


def lopsided():
    """Two balls, away from the middle of their volume."""
    return np.maximum(ball((32, 28, 24), (8, 8, 9), 6), ball((32, 28, 24), (25, 20, 15), 4))


def moving_ball():
    """Nothing, and then a ball that rises and fades."""
    frames = [ball((16, 16, 40), (8, 8, z), 5) * level for z, level in ((8, 0), (8, 1), (20, 1), (32, 0.45))]
    return np.stack(frames, axis=-1)


def scan_file(folder, data=None):
    np.save(folder / "scan.npy", lopsided() if data is None else data)
    return folder / "scan.npy"


def numbered_field(display):
    """Every pixel of a view holds the view's number."""
    rig = pv.Rig.display(pv.Camera((0, 100, 0), (0, 0, 0), fov=14), display)
    views = np.empty((*rig.shape, *rig.camera.size[::-1], 3), np.uint8)
    views[:] = np.arange(rig.shape[1])[:, None, None, None]
    return pv.LightField(views, rig)


def visual_json(cells=None, **changes):
    values = {
        "pitch": 52.5741,
        "slope": -7.19256,
        "center": 0.565845,
        "DPI": 324,
        "viewCone": 40,
        "invView": 1,
    }
    values |= {"screenW": 96.0, "screenH": 128.0, **changes}
    bare = {"configVersion": "1.0", "serial": SERIAL} | ({"subpixelCells": cells} if cells else {})
    return json.dumps(bare | {name: {"value": value} for name, value in values.items()})


def calibration_file(folder, **changes):
    (folder / "visual.json").write_text(visual_json(**changes))
    return folder / "visual.json"


def command(*words):
    return run([str(word) for word in words])


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def video_frames(path):
    import av

    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def centroid(weights):
    """(x, y)"""
    y, x = np.indices(weights.shape)
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()
