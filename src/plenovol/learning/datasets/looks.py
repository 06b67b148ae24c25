"""Random transfer functions and lights."""

import colorsys

import numpy as np
from numpy.random import Generator

from plenovol.core.scene import Lighting, Look
from plenovol.core.transfer import TransferFunction
from plenovol.looks.statistics import VolumeStatistics


def random_look(rng: Generator, stats: VolumeStatistics) -> Look:
    """A look for the volume of `stats`, drawn with `rng`.

    It is clear up to some level of the content, and then a ramp, translucent peaks, a haze or a veiled core, in
    random colours.
    """
    start = stats.floor + (stats.top - stats.floor) * 0.5 * rng.random() ** 2
    knots = int(rng.integers(4, 8))
    values = start + (stats.top - start) * np.append(0, np.sort(rng.random(knots - 1)))

    # Optical depths across the whole volume: 1 is a mist, and 300 a hard surface.
    depths = np.exp(rng.uniform(np.log(2), np.log(300), knots))
    match rng.choice(["ramp", "peaks", "haze", "veil"], p=[0.35, 0.25, 0.15, 0.25]):
        case "ramp":
            depths.sort()
        case "peaks":
            depths[2::2] *= 0.02
        case "haze":
            depths = np.sqrt(depths)
        case "veil":  # faint matter around a hard core, as flesh around bone
            core = start + (stats.top - start) * rng.uniform(0.3, 0.55)
            values[1:3] = (start + core) / 2, core
            values[3:] = np.linspace(core + 0.1 * (stats.top - core), stats.top, knots - 3)
            depths[1:3], depths[3:] = rng.uniform(0, 3), rng.uniform(60, 500)
    depths[0] = 0

    hues = (rng.random() + rng.choice([0.05, 0.3]) * rng.normal(size=knots)) % 1
    colours = [colorsys.hsv_to_rgb(hue, rng.uniform(0, 0.9), rng.uniform(0.55, 1)) for hue in hues]
    across = float(np.ptp(stats.volume.corners, axis=0).mean())
    points = np.column_stack([stats.sign * values, colours, 1 - np.exp(-depths / 100)])
    return Look(TransferFunction(points, across / 100), _random_lighting(rng))


def _random_lighting(rng: Generator) -> Lighting | None:
    if rng.random() < 0.25:
        return None
    ambient = rng.uniform(0.15, 0.45)
    right, down = rng.normal(size=2) * rng.choice([0, 0.5])
    return Lighting(ambient, 1 - ambient, rng.uniform(0, 0.5), rng.uniform(8, 40), (right, down, 1))
