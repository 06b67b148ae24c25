"""Generated scans of known content, for the tests of looks."""

import numpy as np
from scipy.ndimage import gaussian_filter

import plenovol as pv

X, Y, Z = np.meshgrid(*(np.linspace(-1, 1, n) for n in (70, 61, 56)), indexing="ij")
RADIUS = np.sqrt(X**2 + Y**2 + Z**2)
SPACING = np.diag([3.0, 3.4, 3.7, 1])


def ball(centre, radius):
    return np.sqrt((X - centre[0]) ** 2 + (Y - centre[1]) ** 2 + (Z - centre[2]) ** 2) < radius


def noise(sigma, blur=0.0, shape=X.shape):
    field = gaussian_filter(np.random.default_rng(0).normal(size=shape), blur)
    return sigma * field / field.std()


def scanned(ideal, sigma):
    return gaussian_filter(ideal.astype(float), 0.6) + noise(sigma)


BEAD = ball((0.3, 0, -0.2), 0.2)
OTHER_BEAD = ball((-0.3, 0, 0.2), 0.2)


def ct(sigma=12):
    image = scanned(np.select([BEAD, RADIUS < 0.7, RADIUS < 0.85], [900, 45, -100], -1000), sigma)
    return np.where(np.hypot(X, Y) > 1, -3024, image).round()


def whole_body_pet(focus=15.0, **keywords):
    """In SUV, with 4 mm voxels. A focus 16 mm wide lies at the world's origin, behind the liver."""
    x, y, z = np.ogrid[-220:220:4, -160:200:4, -400:700:4]

    def organ(centre, radii):
        return sum(((axis - at) / radius) ** 2 for axis, at, radius in zip((x, y, z), centre, radii, strict=True)) < 1

    organs = [
        (organ((0, 0, 0), (8, 8, 8)), focus),
        (organ((0, 30, 580), (62, 75, 55)), 6),
        (organ((0, 70, -250), (30, 30, 25)), 8),
        (organ((25, 75, 20), (100, 55, 70)), 2.5),
        (organ((0, 30, 50), (170, 120, 900)) & (z < 430) | organ((0, 30, 540), (75, 95, 125)), 0.7),
    ]
    ideal = gaussian_filter(np.select(*zip(*organs, strict=True), 0.0), 0.9)
    data = np.abs(ideal + np.sqrt(ideal) * noise(0.12, 0.8, ideal.shape)).astype(np.float32)
    return pv.Volume(data, np.array([[4, 0, 0, -220], [0, 4, 0, -160], [0, 0, 4, -400], [0, 0, 0, 1]]), **keywords)


PHANTOMS = {
    "ct": ct(),
    "head": np.abs(scanned(np.select([r > RADIUS for r in (0.5, 0.7, 0.78, 0.88)], [110, 80, 25, 190], 0), 4)),
    "brain": np.abs(scanned(np.select([RADIUS < 0.6, RADIUS < 0.8], [110, 80], 0), 4)),
    "angiogram": scanned(np.select([np.hypot(X, Y - Z / 3) < 0.05, RADIUS < 0.9], [800, 100], 0), 8),
    "cells": np.where(X < -0.8, 0, 400 + scanned(300 * BEAD * (1 + X), 10)),
    "cloud": np.exp(-8 * RADIUS**2) * (1.1 + X),
    "lobes": X * Z * np.exp(-7 * RADIUS),
    "t-map": (RADIUS < 0.9) * (noise(1, 1.5) + gaussian_filter(11.0 * BEAD - 6.0 * OTHER_BEAD, 1.5)),
    "tomogram": 100 + noise(20) + 25 * (np.abs(RADIUS - 0.5) < 0.08),
    "density": noise(1, 4) + 5,
    "labels": np.select([BEAD, np.hypot(X + 0.3, Y) < 0.2, RADIUS < 0.9], [7, 3, 1], 0),
    "mask": 1 * BEAD,
    "soft mask": gaussian_filter(1.0 * (RADIUS < 0.6), 0.7),
    "casting": np.where(BEAD, scanned(160 * BEAD, 5).clip(80), 80 * (RADIUS < 0.8)).round(),
}


def absorbed(look, values, mm=10.0):
    """How much light `mm` of each value stops."""
    return 1 - (1 - look.transfer(values)[..., 3]) ** (mm / look.transfer.unit_distance)
