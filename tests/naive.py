"""Slow, obvious versions of the renderer's kernels, in float64. They share no code with the package."""

import numpy as np
from scipy.ndimage import map_coordinates


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def camera_axes(camera):
    forward = unit(np.subtract(camera.target, camera.position))
    right = unit(np.cross(forward, camera.up))
    return np.array([right, np.cross(forward, right), forward])


def rays(rig, row, column, side=1):
    """The eye, and unit directions [y, x, 3] through a window in the plane of focus, `side` of them across a pixel."""
    camera, (width, height) = rig.camera, rig.camera.size
    right, down, _ = camera_axes(camera)
    tall = 2 * np.linalg.norm(np.subtract(camera.target, camera.position)) * np.tan(np.radians(camera.fov / 2))
    wide = tall * (camera.aspect or width / height)
    y, x = (np.mgrid[: side * height, : side * width][..., None] + 0.5) / side
    window = camera.target + (x / width - 0.5) * wide * right + (y / height - 0.5) * tall * down
    eye = camera.position + rig.right[column] * right + rig.down[row] * down
    return eye, unit(window - (camera.position if rig.parallel else eye))


def to_voxels(volume, points):
    matrix = volume.world_from_voxel
    return (points - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T


def span(scene, eye, directions):
    """Millimetres along each ray to where it enters and leaves the part of the volume that is kept."""

    def margins(points):
        voxels = to_voxels(scene.volume, points)
        parts = [voxels, np.subtract(scene.volume.data.shape, 1) - voxels]
        parts += [((points - plane.point) @ plane.normal)[..., None] for plane in scene.clip_planes]
        parts += [points - scene.crop[0], scene.crop[1] - points] if scene.crop else []
        return np.concatenate(parts, axis=-1)

    start = margins(eye)
    rate = margins(eye + directions) - start
    rate[rate == 0] = 1e-30
    enter = np.where(rate > 0, -start / rate, 0).max(axis=-1).clip(0)
    leave = np.where(rate < 0, -start / rate, np.inf).min(axis=-1)
    return np.where(enter < leave, [enter, leave], 0)


def trilinear(array, voxels):
    return map_coordinates(array.astype(float), np.moveaxis(voxels, -1, 0), order=1, mode="nearest")


def gradient(volume, voxels):
    """In value per mm, along the world's axes."""
    slopes = np.gradient(np.pad(volume.data.astype(float), 1, "edge"))
    per_voxel = np.stack([trilinear(slope[1:-1, 1:-1, 1:-1], voxels) for slope in slopes], axis=-1)
    return per_voxel @ np.linalg.inv(volume.world_from_voxel[:3, :3])


def phong(colour, lighting, camera, normals, directions):
    light = lighting.direction @ camera_axes(camera)
    facing = (normals @ light)[..., None]
    towards_eye = -((light - 2 * facing * normals) * directions).sum(axis=-1, keepdims=True)
    highlight = lighting.specular * towards_eye.clip(0) ** lighting.shininess
    return colour * (lighting.ambient + lighting.diffuse * np.abs(facing)) + highlight


def cast(scene, rig, row=0, column=0, samples=200, side=1):
    """One view [y, x, rgb] from 0 to 255, with `samples` equal steps along each of `side` x `side` rays a pixel."""
    eye, directions = rays(rig, row, column, side)
    enter, leave = span(scene, eye, directions)
    step = (leave - enter) / samples
    distances = enter + step * (np.arange(samples) + 0.5)[:, None, None]
    voxels = to_voxels(scene.volume, eye + distances[..., None] * directions)
    colours, (width, height) = shade(scene, rig.camera, directions, voxels, step), rig.camera.size
    return colours.reshape(height, side, width, side, 3).mean(axis=(1, 3)).clip(0, 255)


def cast_plainly(scene, rig, row, column, step):
    """As `cast`, but as a textbook would: a sample every `step` mm from where the ray enters."""
    eye, directions = rays(rig, row, column)
    enter, leave = span(scene, eye, directions)
    starts = enter + step * np.arange(np.ceil((leave - enter).max() / step))[:, None, None]
    steps = (leave - starts).clip(0, step)
    voxels = to_voxels(scene.volume, eye + (starts + steps / 2)[..., None] * directions)
    return shade(scene, rig.camera, directions, voxels, steps).clip(0, 255)


def shade(scene, camera, directions, voxels, step):
    """Blend the samples at `voxels` [sample, y, x, 3], each `step` mm long. Colours may exceed 255."""
    values, transfer = trilinear(scene.volume.data, voxels), scene.transfer
    if scene.projection == "maximum":
        values = (np.min if scene.volume.inverted else np.max)(values, axis=0, keepdims=True)
    knots, *channels = transfer.points.T
    *colour, opacity = (np.interp(values, knots, channel) for channel in channels)
    colour = np.stack(colour, axis=-1)
    if scene.projection == "maximum":
        opacity = opacity * (step > 0)
    else:
        opacity = 1 - (1 - opacity) ** (step / transfer.unit_distance)
        if scene.lighting or transfer.gradient_opacity is not None:
            slopes = gradient(scene.volume, voxels)
        if transfer.gradient_opacity is not None:
            opacity *= np.interp(np.linalg.norm(slopes, axis=-1), *transfer.gradient_opacity.T)
        if scene.lighting:
            colour = phong(colour, scene.lighting, camera, unit(slopes), directions)

    pixels = np.array(scene.background)
    for shown, share in zip(colour[::-1], opacity[::-1, ..., None], strict=True):
        pixels = share * shown + (1 - share) * pixels
    return 255 * pixels


def z_buffer(depth, near, far):
    """What OpenGL's projection matrix writes for a point `depth` in front of the eye."""
    clip_z = depth * (far + near) / (far - near) - 2 * far * near / (far - near)
    return (clip_z / depth + 1) / 2


def warp_backward(image, disparity, across, down, interpolation, border):
    """Each pixel reads the image where the reference view's disparity at that pixel points."""
    height, width = disparity.shape
    y, x = np.mgrid[:height, :width] + disparity * np.array([down, across])[:, None, None]
    order = {"nearest": 0, "bilinear": 1}[interpolation]
    view = np.dstack(
        [map_coordinates(image[..., rgb].astype(float), [y, x], order=order, mode="nearest") for rgb in range(3)]
    )
    if border == "black":
        view[(x < 0) | (x > width - 1) | (y < 0) | (y > height - 1)] = 0
    return view


def warp_forward(image, disparity, across, down):
    """Each pixel is thrown a whole number of pixels; the last to land wins."""
    view = np.zeros_like(image)
    for (y, x), shift in np.ndenumerate(disparity):
        to_y, to_x = y - int(shift * down), x - int(shift * across)
        if to_y in range(view.shape[0]) and to_x in range(view.shape[1]):
            view[to_y, to_x] = image[y, x]
    return view


def psnr(pictures, truth):
    error = np.mean(np.subtract(pictures, truth, dtype=np.float32) ** 2, dtype=float)
    return 10 * np.log10(255**2 / max(error, 255**2 / 1e10))
