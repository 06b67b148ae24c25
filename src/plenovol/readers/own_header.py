"""What `save` adds to a NIfTI or NRRD header, as JSON, for the facts that those formats have no field for."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from plenovol.core.volume import Hints, Volume
from plenovol.errors import InputError
from plenovol.readers.image import Components, Image

OWN_KEY = "plenovol"


def own_header(volume: Volume) -> str:
    hints = volume.hints
    facts = {name: getattr(volume, name) for name in ("modality", "inverted", "anatomical")}
    facts |= {name: getattr(hints, name) for name in ("kind", "name", "unit", "color", "shown_range", "placed")}
    return json.dumps({OWN_KEY: 1, **facts, "coloured": volume.colors is not None}, default=lambda each: each.tolist())


def with_own_header(image: Image, text: str | bytes | None) -> Image:
    if text is None:
        return image
    from pydantic import TypeAdapter

    try:
        facts: dict[str, Any] = json.loads(text)
        stated = {name: facts[name] for name in ("kind", "name", "unit", "color", "shown_range") if facts[name]}
        TypeAdapter(Hints).validate_python(stated)
        modality, inverted, anatomical = facts["modality"], bool(facts["inverted"]), bool(facts["anatomical"])
        is_coloured, is_placed = facts["coloured"] and image.layout.length("C") == 4, facts["placed"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"the {OWN_KEY} entry in its header is damaged") from None
    stated = {name: tuple(value) if isinstance(value, list) else value for name, value in stated.items()}
    # Another program may since have given it a spacing, and copied this entry.
    lacks_spacing = not is_placed and np.allclose(np.linalg.norm(image.world_from_voxel[:3, :3], axis=0), 1)
    return replace(
        image,
        modality=modality and str(modality),
        inverted=inverted,
        anatomical=anatomical,
        from_volume=True,
        unknown_spacing="ijk" if lacks_spacing else image.unknown_spacing,
        hints=[replace(image.hints[0], **stated)],
        components=Components("coloured", 4) if is_coloured else image.components,
    )
