"""Light fields in a browser: a live page, a page in one file, and a notebook widget."""

from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.jobs.recipe import recipe_of
from plenovol.jobs.signature import RenderKeywords, signature_of


@signature_of(RenderKeywords)
def view(source: Any, **options: Any) -> Any:
    """The viewer, as a notebook widget. It needs the notebook extra.

    Args:
        source: A LightField; or whatever `render` takes, with its options.
    """
    from plenovol.viewer.widget import FieldWidget, VolumeWidget

    if not isinstance(source, LightField):
        return VolumeWidget(recipe_of(source, **options))
    if options:
        raise InputError(f"a light field is shown as it is, so {', '.join(options)} cannot apply")
    return FieldWidget(source)
