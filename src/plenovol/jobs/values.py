"""The many forms in which Python may give an option, each brought to the one that a `Recipe` holds."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from difflib import get_close_matches
from functools import partial
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from plenovol.core.scene import Box, ClipPlane, Lighting, Look, Overlay
from plenovol.core.settings import METHODS_TAKING
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.jobs.animation_options import NONE, ORBIT, Keyframe
from plenovol.jobs.options import option_types, types_in
from plenovol.jobs.places import corner_signs
from plenovol.jobs.scene_options import ALL_LABELS
from plenovol.support import checks
from plenovol.support.options import OptionSet, declared, first_key, listed, members, table_in
from plenovol.support.paths import user_path

_MOST_KEYFRAMES = 1000


def canonical(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` are the options that are not None, and `output`."""
    options = dict(given)
    changes = {"output": output_table(options.pop("output"))} | implied_method(options)
    if isinstance(options.get("transfer"), TransferFunction):
        if "look" in options:
            raise InputError("look is given exactly, so transfer cannot apply: remove one")
        options["look"] = Look(options.pop("transfer"), projection=options.pop("projection", "composite"))
        changes |= {"transfer": None, "projection": None}
    options = {name: _of_its_type(name, value, option_types()[name]) for name, value in options.items()}
    for name in options.keys() & {"size", "grid"}:
        pair = (options[name],) * 2 if isinstance(options[name], Integral) else options[name]
        checks.finite_array(name, pair, (2,), "two whole numbers")
        options[name] = tuple(pair)
    return options | changes


def _source(value: Any) -> Any:
    """A file's name as a Path. Anything else that holds voxels stays as it is."""
    return user_path(value) if isinstance(value, str | os.PathLike) else value


def _of_its_type(name: str, value: Any, annotation: Any) -> Any:
    """What an option's annotation settles. The function that receives a number checks its range."""
    if name in _SPECIAL:
        return _SPECIAL[name](value)
    if table := table_in(annotation):
        if listed(annotation):
            return tuple(_table(name, table, item) for item in _items(value))
        return _table(name, table, value)
    allowed = members(annotation)
    if Path in allowed:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be a file's name, not a {type(value).__name__}")
        return user_path(value)
    if isinstance(value, Mapping):
        return _from_dicts(name, value)
    only = allowed[0] if len(allowed) == 1 else None
    if isinstance(only, type) and is_dataclass(only):
        checks.instance(name, value, only, f"give a {only.__name__}, or a dict of the keys of a recipe's [{name}]")
    if get_origin(only) is Literal and name != "device":  # choose_backend explains a device that is gone
        checks.choice(name, value, get_args(only))
    return value


def _items(value: Any) -> Sequence[Any]:
    """One item may stand for a list of them."""
    return value if isinstance(value, list | tuple) else [value]


def _table(name: str, table: type, value: Any) -> Any:
    """`value` may be the table, a dict of its keys, or the value of its first key."""
    types = types_in(table)
    if isinstance(value, Overlay):
        look = Look(value.transfer, Lighting() if value.lit else None)
        value = {"volume": value.volume, "look": look, "opacity": value.opacity, "name": value.name or None}
    elif isinstance(value, OptionSet):
        value = value.given()
    elif not isinstance(value, dict):  # some images are mappings too
        value = {first_key(table): value}
    check_names(value, types, f"key of {name}")
    keys = {key: item for key, item in value.items() if item is not None}
    for field in fields(table):
        if field.default is MISSING and field.name not in keys:
            raise InputError(f"{name} needs the key {field.name}")
    if isinstance(keys.get("transfer"), TransferFunction) and "look" not in keys:
        keys["look"] = Look(keys.pop("transfer"))
    if "look" in keys and "chosen_with" not in keys and (clash := keys.keys() & {"preset", "transfer"}):
        raise InputError(f"the look of {name} is given exactly, so {min(clash)} cannot apply: remove one")
    return table(**{key: _of_its_type(key, item, types[key]) for key, item in keys.items()})


def _label_keys(name: str, value: Any) -> tuple[int | str, ...]:
    keys = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    for key in keys:
        if isinstance(key, bool) or not isinstance(key, Integral | str):
            raise InputError(f"{name} takes the names or numbers of labels, not {key!r}")
    return tuple(key if isinstance(key, str) else int(key) for key in keys)


def _by_label(name: str, value: Any, check: Callable[[str, Any], Any]) -> dict[str, Any]:
    """The keys become text, as those of a TOML table are."""
    if not isinstance(value, Mapping):
        raise InputError(f"{name} is a table whose keys are the names or numbers of labels")
    keys = _label_keys(name, value)
    return {
        str(key): check(f"{name} of {'all labels' if key == ALL_LABELS else key}", item)
        for key, item in zip(keys, value.values(), strict=True)
    }


def _share(name: str, value: Any) -> float:
    return checks.number(name, value, 0, 1)


def _label_opacity(value: Any) -> dict[str, float]:
    if isinstance(value, Mapping):
        return _by_label("label_opacity", value, _share)
    return {ALL_LABELS: _share("label_opacity", value)}


def _cutaway(value: Any) -> Any:
    if isinstance(value, str):
        if value == NONE:
            return None
        corner_signs(value)
        return value
    return _box("cutaway", value)


def _box(name: str, value: Any) -> Box:
    low, high = checks.finite_array(name, value, (2, 3), "two corners of three numbers")
    if (low >= high).any():
        raise InputError(f"the {name} box is empty: its first corner must be the lower on every axis")
    return checks.vector(name, low), checks.vector(name, high)


def _keyframes(value: Any) -> tuple[Keyframe, ...]:
    """In order of time. The scene checks what only it knows, such as the names of labels."""
    keyframes = []
    if len(_items(value)) > _MOST_KEYFRAMES:
        raise InputError(f"there are {len(value):,} keyframes; the limit is {_MOST_KEYFRAMES:,}")
    for number, item in enumerate(_items(value), 1):
        try:
            keyframes.append(_keyframe(item))
        except InputError as error:
            raise InputError(f"keyframe {number}: {error}") from None
    for earlier, later in pairwise(keyframes):
        if later.time <= earlier.time:
            raise InputError(f"keyframes go in order of time, but {later.time:g} s follows {earlier.time:g} s")
    return tuple(keyframes)


def _keyframe(value: Any) -> Keyframe:
    keys = value.given() if isinstance(value, Keyframe) else value
    checks.instance("it", keys, Mapping, "give a dict such as {'time': 2, 'azimuth': 90}")
    removed = {name: NONE for name in ("crop", "cutaway") if isinstance(keys.get(name), str) and keys[name] == NONE}
    keyframe = _table("a keyframe", Keyframe, {**keys, **dict.fromkeys(removed)})
    if keyframe.camera and (clash := keyframe.given(*ORBIT)):
        raise InputError(f"camera is given exactly, so {', '.join(clash)} cannot apply: remove one")
    checked = {name: _KEYFRAME_CHECKS[name](name, item) for name, item in keyframe.given(*_KEYFRAME_CHECKS).items()}
    return replace(keyframe, **checked, **removed)


def _shares(name: str, value: Any) -> float | tuple[float, ...]:
    return tuple(_share(name, each) for each in value) if isinstance(value, Iterable) else _share(name, value)


_KEYFRAME_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "time": partial(checks.number, low=0),
    **dict.fromkeys(("azimuth", "elevation"), partial(checks.number, low=-36_000, high=36_000)),
    **dict.fromkeys(("focus", "level"), checks.number),
    "zoom": partial(checks.number, low=0.1, high=100),
    "target": lambda name, value: str(value) if isinstance(value, str | Integral) else checks.vector(name, value),
    "window": checks.positive,
    "crop": _box,
    **dict.fromkeys(("overlay_opacity", "channel_opacity"), _shares),
}


def _colormap(value: Any) -> str:
    checks.instance("colormap", value, str, "give a name such as viridis or green")
    return value


def _from_dicts(name: str, value: Any) -> Any:
    from plenovol.jobs.tables import from_dicts  # It imports pydantic, which most jobs never need.

    return from_dicts(name, value)


def _clip_planes(clip: Any) -> tuple[ClipPlane, ...]:
    """A ClipPlane or a dict; or a list of those, or of pairs of a point and a normal."""
    planes = list(clip) if isinstance(clip, Iterable) and not isinstance(clip, Mapping) else [clip]
    for number, plane in enumerate(planes):
        if not isinstance(plane, ClipPlane | Mapping):
            point, normal = checks.finite_array("clip", plane, (2, 3), "a list of planes: [(point, normal), ...]")
            planes[number] = ClipPlane(point, normal)
    return _from_dicts("clip", planes) if any(isinstance(plane, Mapping) for plane in planes) else tuple(planes)


_SPECIAL: dict[str, Callable[[Any], Any]] = {
    "volume": _source,
    "chosen_with": dict,
    "background": partial(checks.colour, "background"),
    "text_color": partial(checks.colour, "text_color"),
    "colormap": _colormap,
    "clip": _clip_planes,
    "cutaway": _cutaway,
    "opacity": partial(_share, "opacity"),
    "occlusion": partial(_share, "occlusion"),
    "show": partial(_label_keys, "show"),
    "hide": partial(_label_keys, "hide"),
    "colors": lambda value: _by_label("colors", value, checks.colour),
    "label_opacity": _label_opacity,
    "keyframes": _keyframes,
}


def implied_method(options: Mapping[str, Any]) -> dict[str, Any]:
    """{"method": ...} where none is named and an option suits only one, as a model does; otherwise nothing."""
    if options.get("method") is None:
        for name, methods in METHODS_TAKING.items():
            if options.get(name) is not None and len(methods) == 1:
                return {"method": methods[0]}
    return {}


def with_output_table(options: Mapping[str, Any], saved: OutputOptions) -> dict[str, Any]:
    """`options` with the output options among them moved into `output`, which is `saved` unless they give one."""
    flat = {name: options[name] for name in declared(OutputOptions) if name in options}
    output = replace(output_table(options.get("output", saved)), **flat)
    return {name: value for name, value in options.items() if name not in flat} | {"output": output}


def output_table(output: Any) -> OutputOptions:
    if output is None or isinstance(output, Mapping):
        check_names(output or {}, declared(OutputOptions))
        return OutputOptions(**output or {})
    checks.instance("output", output, OutputOptions, "give a dict of output options, such as {'fps': 24}")
    return output


def check_names(names: Iterable[str], known: Collection[str], what: str = "option") -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise InputError(f"unknown {what} {name!r}: {advice}")
