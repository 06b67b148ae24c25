"""A slow, obvious renderer for mixtures, after docs/conventions.md. It shares no code with the package."""

from types import SimpleNamespace

import naive
import numpy as np
from scipy.ndimage import convolve, map_coordinates

_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
_BORDER = 4


def cast(scene, rig, row=0, column=0, step=0.05, side=1):
    """One view [y, x, rgb] from 0 to 255, with a sample every `step` mm along `side` x `side` rays a pixel."""
    eye, directions = naive.rays(rig, row, column, side)
    base = SimpleNamespace(volume=scene.volume, transfer=scene.transfer, opacity=scene.opacity, lit=True)
    volumes, layers = [base, *scene.overlays], scene.labels.layers if scene.labels else ()
    grids = [each.volume for each in volumes] + list(layers)
    reach = np.linalg.norm(np.concatenate([grid.corners for grid in grids]) - eye, axis=1)
    radius = max(np.linalg.norm(np.ptp(grid.corners, axis=0)) for grid in grids)
    distances = np.arange(max(reach.min() - radius / 3, step), reach.max() + 2, step)
    points = eye + distances[:, None, None, None] * directions
    uncut = _uncut(scene, points)
    in_mask = True if scene.mask is None else _labels_at(scene.mask, scene.mask.data != 0, points) > 0

    labels_kept = in_mask & (uncut | scene.spare_labels)
    surfaces = [_surfaces(scene, rig.camera, layer, points, directions, labels_kept) for layer in layers]
    if scene.projection == "maximum":
        pictures = [_peak(each, points, uncut & in_mask) for each in volumes]
        pixels = (
            scene.background
            + sum(_blend([each], scene.background) - scene.background for each in pictures)
            + (_blend(surfaces, scene.background) - scene.background if surfaces else 0)
        )
    else:
        media = [_medium(scene, rig.camera, each, points, directions, uncut & in_mask) for each in volumes]
        density = sum(density for density, _ in media)
        colour = sum(density[..., None] * colour for density, colour in media) / density[..., None].clip(1e-30)
        faces = [_face(scene, points, uncut, in_mask)] if scene.cut_face else []
        pixels = _blend([*surfaces, *faces, (1 - np.exp(-density * step), colour)], scene.background)
    width, height = rig.camera.size
    return (255 * pixels).reshape(height, side, width, side, 3).mean(axis=(1, 3)).clip(0, 255)


def _blend(layers, background):
    """Each layer is opacities [sample, y, x] and their colours. At one sample, the first layer is in front."""
    pixels = np.array(background)
    for sample in reversed(range(len(layers[0][0]))):
        for opacity, colour in reversed(layers):
            pixels = pixels + opacity[sample, ..., None] * (colour[sample] - pixels)
    return pixels


def _uncut(scene, points):
    kept = np.ones(points.shape[:-1], bool)
    for plane in scene.clip_planes:
        kept &= (points - plane.point) @ plane.normal >= 0
    if scene.crop:
        kept &= ((points >= scene.crop[0]) & (points <= scene.crop[1])).all(axis=-1)
    if scene.cutaway:
        kept &= ~((points > scene.cutaway[0]) & (points < scene.cutaway[1])).all(axis=-1)
    return kept


def _within(volume, points):
    voxels = naive.to_voxels(volume, points)
    return voxels, ((voxels >= 0) & (voxels <= np.subtract(volume.data.shape, 1))).all(axis=-1)


def _classified(transfer, values):
    knots, *channels = transfer.points.T
    *colour, opacity = (np.interp(values, knots, channel) for channel in channels)
    return opacity, np.stack(colour, axis=-1)


def _medium(scene, camera, entry, points, directions, kept):
    """Absorption per mm, and colour."""
    volume, (voxels, inside) = entry.volume, _within(entry.volume, points)
    opacity, colour = _classified(entry.transfer, naive.trilinear(volume.data, voxels))
    if volume.colors is not None:
        weights = np.interp(volume.data, volume.value_range, (1, 255)).astype(int)
        channels = [naive.trilinear(weights * volume.colors[..., rgb], voxels) for rgb in range(3)]
        colour = np.stack(channels, axis=-1) / (255 * naive.trilinear(weights, voxels)[..., None])
    if scene.lighting and entry.lit:
        colour = naive.phong(colour, scene.lighting, camera, naive.unit(naive.gradient(volume, voxels)), directions)
    return -np.log(1 - opacity * entry.opacity) / entry.transfer.unit_distance * (inside & kept), colour


def _peak(entry, points, kept):
    voxels, inside = _within(entry.volume, points)
    values = np.where(inside & kept, naive.trilinear(entry.volume.data, voxels), -np.inf).max(axis=0, keepdims=True)
    opacity, colour = _classified(entry.transfer, values)
    return opacity * entry.opacity * np.isfinite(values), colour


def _before(flags):
    return np.concatenate([flags[:1], flags[:-1]])


def _face(scene, points, uncut, in_mask):
    voxels, inside = _within(scene.volume, points)
    opacity, colour = _classified(scene.cut_face, naive.trilinear(scene.volume.data, voxels))
    return opacity * (uncut & ~_before(uncut) & inside & _before(inside) & in_mask), colour


def _margins(numbers):
    """The label map with a border of background, and how deep each voxel lies in its label."""
    numbers, kernel = np.pad(numbers, _BORDER), np.einsum("i,j,k", *[_BINOMIAL] * 3)
    share = sum(
        (numbers == each) * convolve((numbers == each) * 1.0, kernel, mode="nearest") for each in np.unique(numbers)
    )
    excess = share - 0.5
    return numbers, np.where(excess >= 0, excess.clip(1 / 16), (1 / 16 + 2 * excess**2).clip(max=0.5))


def _labels_at(volume, numbers, points):
    (numbers, margins), voxels = _margins(numbers), naive.to_voxels(volume, points) + _BORDER
    present = np.unique(numbers)
    return present[np.argmax([naive.trilinear(margins * (numbers == each), voxels) for each in present], axis=0)]


def _surfaces(scene, camera, layer, points, directions, kept):
    found = _labels_at(layer, layer.data, points) * kept
    entered, (numbers, margins) = np.where(found != _before(found), found, 0), _margins(layer.data)
    opacity, colour = np.zeros(found.shape), np.zeros(points.shape)
    for label in scene.labels:
        here = entered == label.number
        opacity[here], colour[here] = label.opacity, label.color
        lit = here & _before(kept)  # a cut leaves a flat cap
        if scene.lighting and lit.any():
            signed, voxels = np.where(numbers == label.number, margins, -margins), naive.to_voxels(layer, points[lit])
            rise = [
                np.subtract(
                    *(map_coordinates(signed, (voxels + _BORDER + way * axis).T, prefilter=False) for way in (1, -1))
                )
                for axis in 1e-3 * np.eye(3)
            ]
            normals = naive.unit(np.transpose(rise) @ np.linalg.inv(layer.world_from_voxel[:3, :3]))
            headings = np.broadcast_to(directions, points.shape)[lit]
            colour[lit] = naive.phong(colour[lit], scene.lighting, camera, normals, headings)
    return opacity, colour
