"""The table of segments that 3D Slicer keeps in the keys of a .seg.nrrd file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from plenovol.core.volume import Hints
from plenovol.errors import InputError
from plenovol.readers.image import Image, Layout
from plenovol.readers.layers import Structures, layered
from plenovol.readers.text_header import Fields
from plenovol.support.checks import Vector

_KEY = re.compile(r"Segment(\d+)_(Name|Color|LabelValue|Layer)")


def with_segments(image: Image, keys: Mapping[str, str], has_time: bool) -> Image:
    """`image` as a segmentation if `keys` list segments. Unless `has_time`, its fourth axis holds their layers."""
    segments: dict[int, dict[str, str]] = defaultdict(dict)
    for key, value in keys.items():
        if match := _KEY.fullmatch(key):
            segments[int(match[1])][match[2]] = value
    if not segments or not set("XYZ") <= set(image.layout.axes):
        return image
    if not has_time:
        image = replace(image, layout=Layout(image.layout.axes.replace("T", "C"), image.layout.shape))
    count = image.layout.length("C")
    # Before version 4.11, Slicer gave each segment a layer, in which any value above 0 belongs to it.
    are_masks = count == len(segments) and not any("LabelValue" in each for each in segments.values())
    names: list[dict[int, str]] = [{} for _ in range(count)]
    colors: list[dict[int, Vector]] = [{} for _ in range(count)]
    for position, (index, segment) in enumerate(sorted(segments.items())):
        prefix = f"Segment{index}_"
        fields = Fields((prefix + name, value) for name, value in segment.items())
        layer = fields.integer(prefix + "Layer", position if are_masks else 0)
        if not 0 <= layer < count:
            raise InputError(f"{prefix}Layer in its header must be from 0 to {count - 1}")
        number = fields.integer(prefix + "LabelValue", position + 1)
        names[layer][number] = segment.get("Name", "")
        if "Color" in segment:
            red, green, blue = (min(max(each, 0.0), 1.0) for each in fields.numbers(prefix + "Color", 3))
            colors[layer][number] = red, green, blue
    if count == 1 and not are_masks:
        return replace(image, hints=[Hints("labels", label_names=names[0], label_colors=colors[0])])

    def read() -> Iterator[Structures]:
        for layer in range(count):
            voxels = image.read_whole(layer)
            yield Structures(voxels > 0 if are_masks else voxels, names[layer], colors[layer])

    return layered([image], read, image.files)
