"""Draw the manual's pictures of the phantoms into a folder."""

import math
import sys
from pathlib import Path

from PIL import Image

import plenovol as pv
from plenovol.jobs.showcase import showcase
from plenovol.readers.phantom import heart


def main(folder: Path) -> None:
    Image.fromarray(showcase()).save(folder / "showcase.jpg", quality=90, subsampling=0)
    renderer = pv.Renderer(heart())
    camera = pv.frame(renderer, size=(460, 410), fov=14, zoom=0.97)
    rig = pv.Rig.grid(camera, 1, 8, baseline=camera.distance * math.tan(math.radians(1.4)))
    pv.save(renderer.render(rig), folder / "heart.gif")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
