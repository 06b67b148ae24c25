"""Draw the gallery into a folder, from the real scans in a data folder."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import plenovol as pv

_SIZE = 320


def main(data: Path, folder: Path) -> None:
    head, body = (pv.load_volume(data / "volumes" / name) for name in ("colin27_T1.nii.gz", "totalseg_body_CT.nii.gz"))
    strips = {
        "gallery-ct": [
            (body, {}),
            (body, {"preset": "ct-bone", "azimuth": 30}),
            (body, {"projection": "maximum"}),
        ],
        "gallery-mr": [
            (head, {"view": "left"}),
            (head, {"preset": "surface", "azimuth": 35, "elevation": 10}),
            (head, {"view": "superior", "colormap": "magma", "crop": ((-100, -130, -80), (100, 100, 20))}),
        ],
    }
    for name, jobs in strips.items():
        views = [pv.render(volume, size=_SIZE, grid=1, **options).views[0, 0] for volume, options in jobs]
        Image.fromarray(np.hstack(views)).save(folder / f"{name}.jpg", quality=88)
    quilt = pv.render(body, preset="ct-bone", display="portrait", size=(120, 160))
    pv.save(quilt, folder / "gallery-quilt.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
