"""The many forms in which Python may give an option, each brought to the one that a `Recipe` holds."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import is_dataclass, replace
from difflib import get_close_matches
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from plenovol.core.scene import ClipPlane, Look
from plenovol.core.settings import METHODS_TAKING
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.jobs.options import option_types
from plenovol.support import checks
from plenovol.support.options import declared, members
from plenovol.support.paths import user_path


def canonical(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` are the options that are not None, and `output`."""
    options = dict(given)
    changes = {"output": output_table(options.pop("output"))} | implied_method(options)
    if isinstance(options.get("transfer"), TransferFunction):
        if "look" in options:
            raise InputError("look is given exactly, so transfer cannot apply: remove one")
        options["look"] = Look(options.pop("transfer"), projection=options.pop("projection", "composite"))
        changes |= {"transfer": None, "projection": None}
    if "clip" in options:
        options["clip"] = _clip_planes(options["clip"])
    options = {name: _of_its_type(name, value) for name, value in options.items()}
    for name in options.keys() & {"size", "grid"}:
        pair = (options[name],) * 2 if isinstance(options[name], Integral) else options[name]
        checks.finite_array(name, pair, (2,), "two whole numbers")
        options[name] = tuple(pair)
    if "background" in options:
        options["background"] = checks.colour("background", options["background"])
    return options | changes


def _of_its_type(name: str, value: Any) -> Any:
    """What an option's annotation settles. The function that receives a number checks its range."""
    allowed = members(option_types()[name])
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


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise InputError(f"unknown option {name!r}: {advice}")
