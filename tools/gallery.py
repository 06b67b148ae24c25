"""Draw the gallery into a folder, from the real scans in a data folder."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import plenovol as pv

_SIZE = 320
_COLOURS = {
    "liver": "#b5583f",
    "spleen": "#9a5fb5",
    "pancreas": "#f2c879",
    "gallbladder": "#69b35a",
    "urinary_bladder": "#e8d35c",
    **dict.fromkeys(("kidney_left", "kidney_right"), "#e08a4e"),
    **dict.fromkeys(("aorta", "iliac_artery_left", "iliac_artery_right"), "#e8353a"),
    **dict.fromkeys(("inferior_vena_cava", "iliac_vena_left", "iliac_vena_right"), "#3f82e8"),
}
_ORGANS = {"show": list(_COLOURS), "colors": _COLOURS, "cutaway": "anterior", "spare_labels": True, "azimuth": 20}


def main(data: Path, folder: Path) -> None:
    head, body = (pv.load_volume(data / "volumes" / name) for name in ("colin27_T1.nii.gz", "totalseg_body_CT.nii.gz"))
    strips = {
        "gallery-ct": [
            (body, {}),
            (body, {"preset": "ct-bone", "azimuth": 30}),
            (body, {"projection": "maximum"}),
        ],
        "gallery-mr": [
            (head, {"azimuth": 35, "elevation": 10}),
            (head, {"preset": "mr", "view": "left"}),
            (
                head,
                {"preset": "mr", "view": "superior", "colormap": "magma", "crop": ((-100, -130, -80), (100, 100, 20))},
            ),
        ],
        "gallery-layers": [
            (body, {"labels": data / "overlays/totalseg_body_labels.nii.gz", **_ORGANS}),
            (head, {"cutaway": "anterior-superior-left", "azimuth": 35, "elevation": 15}),
            (data / "overlays/cells_two_channels.tif", {}),
        ],
    }
    for name, jobs in strips.items():
        views = [pv.render(volume, size=_SIZE, grid=1, **options).views[0, 0] for volume, options in jobs]
        Image.fromarray(np.hstack(views)).save(folder / f"{name}.jpg", quality=88)
    quilt = pv.render(body, preset="ct-bone", display="portrait", size=(120, 160))
    pv.save(quilt, folder / "gallery-quilt.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
