"""A small scan with labels, an overlay and a mask, and a stack of two channels."""

import nibabel
import numpy as np
import tifffile
from display_props import ball

SHAPE = (32, 28, 24)
AFFINE = np.array([[2, 0, 0, -31], [0, 2, 0, -27], [0, 0, 2, -23], [0, 0, 0, 1.0]])
RIGHT, LEFT = (22, 14, 12), (10, 14, 12)  # the centres of labels 3 and 7


def body():
    ripple = 0.1 * np.sin(np.indices(SHAPE).sum(axis=0))
    return (ball(SHAPE, (16, 14, 12), 10.5) * (1 + ripple)).astype(np.float32)


def labels():
    return (3 * (ball(SHAPE, RIGHT, 3) > 0.5) + 7 * (ball(SHAPE, LEFT, 3) > 0.5)).astype(np.uint8)


def hot_spot(height=17):
    distance = np.linalg.norm(np.moveaxis(np.indices(SHAPE), 0, -1) - (16, 14, height), axis=-1)
    return np.exp(-(distance**2) / 8).astype(np.float32)


def write_files(folder):
    mask = (np.indices(SHAPE)[2] >= 8).astype(np.uint8)
    for name, data in {"scan": body(), "labels": labels(), "pet": hot_spot(), "mask": mask}.items():
        nibabel.Nifti1Image(data, AFFINE).to_filename(folder / f"{name}.nii")
    stack = np.stack([ball(SHAPE, centre, 4).T * 200 for centre in (RIGHT, LEFT)], axis=1).astype(np.uint8)
    tifffile.imwrite(folder / "stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
