"""Show editors, type checkers and `help` the keywords that a function takes as `**options`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from plenovol.fields.options import OutputOptions
from plenovol.jobs.options import OPTIONS
from plenovol.jobs.recipe import Recipe

OPTIONS_HEADING = "\n\nOptions:\n"

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True)
class RenderKeywords(OutputOptions, Recipe):
    """Never built: its constructor has the signature of `render`."""


@dataclass(frozen=True, kw_only=True)
class RenderFramesKeywords(RenderKeywords):
    """Likewise for `render_frames`."""

    scheduler: str | None = None


def signature_of(
    model: Callable[_Parameters, Any],
) -> Callable[[Callable[..., _Result]], Callable[_Parameters, _Result]]:
    """Give a function of a volume and `**options` the keywords of `model`, and list the options in its docstring."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        first = next(iter(own.parameters.values()))
        _, *keywords = inspect.signature(model).parameters.values()
        function.__signature__ = own.replace(parameters=[first, *keywords])
        meanings = "\n".join(f"    {name}: {option.meaning}" for name, option in OPTIONS.items())
        function.__doc__ = f"{inspect.getdoc(function)}{OPTIONS_HEADING}{meanings}"
        return function

    return decorate
