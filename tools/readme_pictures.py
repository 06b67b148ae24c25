"""Draw the README's pictures into a folder."""

import math
import sys
from pathlib import Path

import plenovol as pv
from plenovol.readers.phantom import heart


def main(folder: Path) -> None:
    renderer = pv.Renderer(heart())
    # Name, views, degrees between them, and the size of each.
    for name, views, degrees, size in ("heart.jpg", 3, 14, (460, 410)), ("heart.gif", 8, 1.4, (460, 410)):
        camera = pv.frame(renderer, size=size, fov=14, zoom=0.97)
        rig = pv.Rig.grid(camera, 1, views, baseline=camera.distance * math.tan(math.radians(degrees)))
        print("wrote", pv.save(renderer.render(rig), folder / name))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
