"""Light fields in a browser: a live page, a page in one file, and a notebook widget."""

from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.jobs.recipe import Recipe


def view(source: Any, **options: Any) -> Any:
    """A notebook widget for a LightField, or for whatever `render` takes, with its `options`."""
    from plenovol.viewer.widget import FieldWidget, VolumeWidget  # It needs the notebook extra.

    if not isinstance(source, LightField):
        return VolumeWidget(source.changed(**options) if isinstance(source, Recipe) else Recipe(source, **options))
    if options:
        raise InputError(f"a light field is shown as it is, so {', '.join(options)} cannot apply")
    return FieldWidget(source)
