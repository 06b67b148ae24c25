"""Drop the copies of an image that exports and repeated transfers leave in a series."""

import hashlib
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.readers.dicom.images import Slice, grouped
from plenovol.readers.dicom.pixels import decode_each


def without_copies(slices: list[Slice], key: Callable[[Slice], Hashable]) -> list[Slice]:
    """Keep the first of slices that have the same `key`, labels and values. Only suspects' pixels are read."""
    alike = grouped(slices, lambda image: (key(image), *image.labels.items(), image.rescale, image.modality_scale))
    if len(alike) == len(slices):
        return slices
    # An instance UID names one image, unless an anonymiser gave the same one to every file.
    uids_are_real = len({image.file.instance_uid for image in slices}) > 1

    def instance(image: Slice) -> Hashable:
        return (uids_are_real and image.file.instance_uid) or image.file, image.index

    suspects = [[same[0] for same in grouped(group, instance).values()] for group in alike.values()]
    digests = _digests([image for group in suspects if len(group) > 1 for image in group])
    kept = {same[0] for group in suspects for same in grouped(group, digests.get).values()}
    return [image for image in slices if image in kept]


def _digests(slices: list[Slice]) -> dict[Slice, bytes]:
    digests = {}

    def receive(image: Slice, values: NDArray[Any]) -> None:
        digests[image] = hashlib.sha256(np.ascontiguousarray(values).data).digest()

    if slices:
        decode_each(slices, receive)
    return digests
