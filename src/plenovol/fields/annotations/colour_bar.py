"""The colours of a volume's values, over a scale."""

import math
from collections.abc import Iterator

import numpy as np

from plenovol.core.scene import Scene
from plenovol.errors import InputError
from plenovol.fields.annotations.options import ColorBars
from plenovol.fields.annotations.scale_bar import round_down
from plenovol.fields.annotations.sketch import Box, Mark, Sketch, Text, rgb
from plenovol.fields.annotations.sources import Source, has_channels, sources_of
from plenovol.fields.annotations.typeface import Typeface

_WIDTH, _HEIGHT, _TEXT, _FRAME = 9.0, 3.0, 0.75, 0.05  # ems
_STEPS = 128


def colour_bars(scene: Scene, which: ColorBars | None, typeface: Typeface) -> Sketch:
    """A bar for each of the volumes of `scene` that `which` names and that is drawn, labelled in `typeface`."""
    which = which or ("all" if has_channels(scene) else "overlays" if scene.overlays else "scan")
    sources = sources_of(scene)[{"scan": slice(1), "overlays": slice(1, None), "all": slice(None)}[which]]
    if not sources:
        raise InputError("there are no overlays to give a colour bar: use --color-bar-for scan")
    if not (sources := [source for source in sources if source.volume.colors is None]):
        raise InputError("the voxels have colours of their own, so a colour bar cannot apply: remove it")
    if len(sources) > 1:
        sources = [source._replace(name=source.name or source.role) for source in sources]
    sources = [source for source in sources if source.opacity]
    marks = (mark for row, source in enumerate(sources) for mark in _bar(source, scene, typeface, row * _HEIGHT))
    return Sketch(_WIDTH, len(sources) * _HEIGHT, tuple(marks))


def _bar(source: Source, scene: Scene, typeface: Typeface, top: float) -> Iterator[Mark]:
    title = f"{source.name} ({source.unit})" if source.name and source.unit else source.name or source.unit
    title = typeface.shortened(typeface.checked(title, "a colour bar's title"), _WIDTH / _TEXT)
    yield Text(title, _WIDTH, top + 0.4, _TEXT, "r")

    upper, lower = top + 1.0, top + 1.7
    yield Box(-_FRAME, upper - _FRAME, _WIDTH + _FRAME, lower + _FRAME)
    colours, opacities = np.hsplit(source.ramp(_STEPS), [3])
    shown = opacities
    if scene.projection == "composite":  # as a ray through the whole of the volume would gather it
        length = np.median(source.volume.spacing * source.volume.data.shape)
        shown = 1 - (1 - opacities) ** (length / source.transfer.unit_distance)
    for step, colour in enumerate(shown * colours + (1 - shown) * scene.background):
        yield Box(_WIDTH * step / _STEPS, upper, _WIDTH * (step + 1) / _STEPS, lower, rgb(colour))

    for x, words in _ticks(*source.span, typeface):
        yield Box(x - _FRAME, lower, x + _FRAME, lower + 0.22)
        reach = max(_TEXT * typeface.width(words) / 2 - 0.3, 0)
        yield Text(words, min(max(x, reach), _WIDTH - reach), lower + 0.7, _TEXT, "m")


def _ticks(low: float, high: float, typeface: Typeface) -> list[tuple[float, str]]:
    """The place and text of as many round values as have room or, if that is under two, of the two ends."""
    step, values = round_down(high - low), [low, high]
    digits = max(3, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 2)

    def words(value: float) -> str:
        return f"{float(f'{value:.{digits}g}') + 0:.14g}"

    while True:
        finer = [step * index for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        widest = _TEXT * max(typeface.width(words(value)) for value in finer)
        if step / (high - low) * _WIDTH < max(1.4 * widest, 1.5):  # those at the ends are moved inwards
            return [((value - low) / (high - low) * _WIDTH, words(value)) for value in values]
        values, step = finer if len(finer) > 1 else values, round_down(0.99 * step)
