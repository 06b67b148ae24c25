"""Presets, colour maps and projections, chosen as the command chooses them."""

from collections.abc import Collection

from plenovol.core.scene import Look, Projection
from plenovol.errors import InputError
from plenovol.jobs.styling import adjusted
from plenovol.looks.adjust import as_maximum, window_of
from plenovol.looks.colormaps import colormap_colors
from plenovol.looks.curves import merge, stretch
from plenovol.looks.formats.native import LookTable
from plenovol.viewer.layers import adjustments_of, looks_in
from plenovol.viewer.messages import Restyle
from plenovol.viewer.settings import AUTOMATIC, CUSTOM, Layer, Settings
from plenovol.viewer.studio import Studio


def restyled(studio: Studio, request: Restyle) -> tuple[Layer, ...]:
    settings, number = request.settings, request.layer
    layers = list(settings.layers)
    if number >= len(layers):
        raise InputError(f"there is no layer {number}")
    if request.colormap is not None:
        layers[number] = _recoloured(layers[number], request.colormap)
    if request.preset is not None:
        plain = {"colormap": None, "windowed": False, "other_projection": None, "shown": True}
        layers[number] = layers[number].but(preset=request.preset, **plain)
        layers = _chosen(studio, settings.but(layers=layers), [number])
    if projection := request.projection:
        layers[0] = layers[0].but(projection=projection)
    layers = _projected(studio, settings.but(layers=layers), projection or layers[0].look.projection)

    if settings.own_lighting:
        layers[0] = layers[0].but(look=layers[0].look.model_copy(update={"lighting": settings.layers[0].look.lighting}))
    return tuple(layers)


def _recoloured(layer: Layer, colormap: str) -> Layer:
    opacity = layer.look.to_look().transfer.points[:, [0, 4]]
    points = merge(stretch(colormap_colors(colormap), layer.window), opacity)
    look = layer.look.model_copy(update={"points": points.tolist()})
    return layer.but(look=look, colormap=colormap, other_projection=None)


def _projected(studio: Studio, settings: Settings, projection: Projection) -> list[Layer]:
    """Each layer gets back the look that it had under `projection`; or else a curve that suits it."""
    layers, afresh = list(settings.layers), []
    for number, layer in enumerate(settings.layers):
        if layer.look.projection == projection:
            continue
        layers[number] = left = layer.but(other_projection=layer.look)
        if layer.other_projection:
            layers[number] = _with_look(left, layer.other_projection.to_look())
        elif layer.preset == CUSTOM and projection == "maximum":
            layers[number] = _with_look(left, as_maximum(layer.look.to_look()))
        else:
            layers[number] = left.but(preset=AUTOMATIC if layer.preset == CUSTOM else layer.preset)
            afresh.append(number)
    return _chosen(studio, settings.but(layers=layers), afresh) if afresh else layers


def _chosen(studio: Studio, settings: Settings, afresh: Collection[int]) -> list[Layer]:
    """The layers, with new looks for those whose numbers are in `afresh`."""
    recipe = studio.tight_recipe(settings.but(mode="parallax", display=None), afresh=afresh)
    with studio.job(studio.as_opened(recipe)) as job:
        looks = looks_in(job)
    return [
        _with_look(layer, adjusted(look, **adjustments_of(layer))) if number in afresh else layer
        for number, (layer, look) in enumerate(zip(settings.layers, looks, strict=True))
    ]


def _with_look(layer: Layer, look: Look) -> Layer:
    return layer.but(look=LookTable.from_look(look), window=window_of(look))
