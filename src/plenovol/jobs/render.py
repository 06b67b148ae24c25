"""A job in one call, from Python."""

from collections.abc import Iterator
from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import recipe_of
from plenovol.jobs.signature import RenderFramesKeywords, RenderKeywords, signature_of


@signature_of(RenderKeywords)
def render(volume: Any, **options: Any) -> LightField:
    """Turn a volume into a light field, choosing from the data whatever is not given.

    Args:
        volume: A file, a folder, an array or a Volume; or a Recipe, which the options then change.
    """
    return Job(recipe_of(volume, **options)).render()


@signature_of(RenderFramesKeywords)
def render_frames(volume: Any, *, scheduler: str | None = None, **options: Any) -> Iterator[LightField]:
    """As `render`, for an animation: one light field at a time, for `save_animation`.

    Args:
        volume: As for `render`.
        scheduler: The address of a Dask cluster to draw them on.
    """
    return Job(recipe_of(volume, **options)).frames(scheduler=scheduler)
