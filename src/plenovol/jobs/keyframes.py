"""The scene of an animation between its keyframes. orbit.py moves the camera."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product, zip_longest
from typing import Any

import numpy as np

from plenovol.core.scene import ClipPlane
from plenovol.errors import InputError
from plenovol.jobs.animation_options import NONE, Keyframe
from plenovol.jobs.assembly import Assembly
from plenovol.jobs.easing import eased, key_before
from plenovol.jobs.places import bounds
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.scene_options import ALL_LABELS, LayerLook
from plenovol.jobs.styling import channel_styles, opacity_of
from plenovol.looks.adjust import rewindow, window_of


def waypoints(keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """The keyframes that motion passes through, from time 0. One that has only a caption does not hold it up."""
    moving = [key for key in keyframes if key.given().keys() != {"time", "caption"}]
    return moving if moving and moving[0].time == 0 else [Keyframe(time=0), *moving]


class Timeline:
    """The options that the keyframes of a pinned `recipe` change, at any time. `assembly` is its job's."""

    def __init__(self, recipe: Recipe, assembly: Assembly) -> None:
        self._recipe, self._assembly, self._bounds = recipe, assembly, bounds(assembly.scene)
        self._keys = waypoints(recipe.keyframes or ())
        self.times = [key.time for key in self._keys]
        self._named = {name for key in self._keys for name in key.given()}
        self._label_opacities = list(self._by_label()) if "label_opacity" in self._named else []
        for first, second in pairwise(self._track("clip", recipe.clip or ())):
            if any(np.dot(one.normal, other.normal) < -0.999 for one, other in zip(first, second, strict=False)):
                raise InputError("a clip plane turns right round between two keyframes: add one that shows which way")
        if not assembly.channels and (unused := self._named & {"window", "level", "opacity"}):
            raise InputError(f"the volume is drawn as labels, so a keyframe's {min(unused)} cannot apply")
        self.options_at(0)  # refuses a list of opacities of the wrong length

    def options_at(self, time: float) -> dict[str, Any]:
        """Only those that some keyframe names."""
        recipe, options = self._recipe, dict[str, Any]()
        for name, start in (("focus", recipe.focus or 0), ("opacity", self._assembly.opacity)):
            if name in self._named:
                options[name] = float(self._eased(self._track(name, start), time))
        if self._named & {"window", "level"}:
            options["look"] = self._look(time)
        if "overlay_opacity" in self._named:
            options["overlay"] = self._faded("overlay", recipe.overlay or (), time)
        if "channel_opacity" in self._named:
            styles = channel_styles(recipe.channel_looks, self._assembly.channels)
            options["channel_looks"] = self._faded("channel", styles, time)
        if self._label_opacities:
            labels = list(dict.fromkeys(key for table in self._label_opacities for key in table))
            rows = [[table.get(key, table[ALL_LABELS]) for key in labels] for table in self._label_opacities]
            options["label_opacity"] = dict(zip(labels, self._eased(rows, time).tolist(), strict=True))
        for name, cut in (("clip", self._clip), ("crop", self._crop), ("cutaway", self._cutaway)):
            if name in self._named:
                options[name] = cut(time)
        captions = [key.caption for key in recipe.keyframes or () if key.caption is not None and key.time <= time]
        return options | ({"caption": captions[-1] or None} if captions else {})

    def _track(self, name: str, start: Any) -> list[Any]:
        """The value at each keyframe."""
        values = [start]
        for key in self._keys:
            values.append(key.given(name).get(name, values[-1]))
        return [None if value == NONE else value for value in values[1:]]

    def _eased(self, values: Any, time: float) -> np.ndarray:
        return eased(self.times, values, time)

    def _look(self, time: float) -> Any:
        look = self._recipe.look
        assert look
        start, end = window_of(look)
        own = abs(end - start), (start + end) / 2
        rows = np.column_stack([self._track("window", own[0]), self._track("level", own[1])])
        window, level = self._eased(rows, time).tolist()
        return look if (window, level) == own else rewindow(look, window, level)

    def _faded(self, kind: str, layers: Sequence[LayerLook], time: float) -> list[LayerLook]:
        own = tuple(map(opacity_of, layers))
        rows = [(row,) * len(own) if isinstance(row, float) else row for row in self._track(f"{kind}_opacity", own)]
        if not own or any(len(row) != len(own) for row in rows):
            raise InputError(f"a keyframe's {kind}_opacity needs one number for each {kind}, and there are {len(own)}")
        return [replace(layer, opacity=share) for layer, share in zip(layers, self._eased(rows, time), strict=True)]

    def _by_label(self) -> Iterator[dict[str, float]]:
        """The opacities at each keyframe, by number, since two keyframes may call one label by different names."""
        labels = self._assembly.scene.labels
        if labels is None:
            raise InputError("there are no labels for a keyframe's label_opacity to apply to")
        table = {ALL_LABELS: 1.0}
        for number, given in enumerate([self._recipe.label_opacity, *(key.label_opacity for key in self._keys)]):
            changes: Any = given or {}
            table = {ALL_LABELS: changes[ALL_LABELS]} if ALL_LABELS in changes else dict(table)
            for key in (key for key in changes if key != ALL_LABELS):
                table |= dict.fromkeys(map(str, labels.numbers[labels.find(key)]), changes[key])
            if number:
                yield table

    def _cut(self, values: Sequence[Any], time: float, withdrawn: Callable[[Any], Any]) -> np.ndarray | None:
        """A cut that is None at some keyframes. There it stands `withdrawn`, where it cuts nothing."""
        before = key_before(self.times, time)
        ends = values[before : before + (1 if time <= self.times[before] else 2)]
        if not (present := [value for value in ends if value is not None]):
            return None
        absent = withdrawn(np.array(present[0]))
        return self._eased([absent if value is None else value for value in values], time)

    def _clip(self, time: float) -> list[ClipPlane]:
        corners = np.array(list(product(*self._bounds.T)))

        def withdrawn(plane: np.ndarray) -> Any:
            point, normal = plane
            return point + normal * ((corners - point) @ normal).min(initial=0), normal

        tracks = zip_longest(*self._track("clip", self._recipe.clip or ()))
        planes = (
            self._cut([each and (each.point, each.normal) for each in track], time, withdrawn) for track in tracks
        )
        return [ClipPlane(*plane) for plane in planes if plane is not None]

    def _crop(self, time: float) -> Any:
        box = self._cut(self._track("crop", self._recipe.crop), time, lambda _: self._bounds)
        # Each face has a curve of its own, so those of a thin box that moves can cross.
        return None if box is None else (tuple(box[0]), tuple(np.maximum(box[1], np.nextafter(box[0], np.inf))))

    def _cutaway(self, time: float) -> Any:
        def withdrawn(box: np.ndarray) -> Any:
            """Shrunk towards its sides that are nearest the outside, on each axis that it does not span."""
            gaps = np.maximum([box[0] - self._bounds[0], self._bounds[1] - box[1]], 0)
            spans = (gaps == 0).all(axis=0) & gaps.any()
            return np.where(spans, box, np.where(gaps[0] < gaps[1], *box))

        box = self._cut(self._track("cutaway", self._recipe.cutaway), time, withdrawn)
        return box if box is not None and (box[0] < box[1]).all() else None
