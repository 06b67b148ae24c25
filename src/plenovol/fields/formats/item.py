"""One item of a data set, read as a light field. `learning.datasets.store` writes items, and reads them in patches."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from plenovol.core.lightfield import LightField, check_size
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.fields.formats.record import MOST_BYTES
from plenovol.support.hdf5 import open_hdf5, require_h5py, stored_array

DESIGN_NAME = "dataset.json"


class ItemRecord(BaseModel, ser_json_inf_nan="strings"):
    """`estimated_psnr` is the views' dB from true pixels if `auto` drew them, and None if `direct` did."""

    rig: Rig
    estimated_psnr: float | None = None

    def field(self, views: Any, depth: Any) -> LightField:
        """The light field that this describes, given its `views` and `depth`."""
        if self.estimated_psnr is None:
            return LightField(views, self.rig, "direct", estimated_psnr=np.inf, depth=depth, psnr_against="direct")
        return LightField(views, self.rig, "auto", estimated_psnr=self.estimated_psnr, depth=depth)


def read_item(path: Path) -> LightField | None:
    """The item at `path`, with its MeanDepth; or None if the file is not an item."""
    if not require_h5py().is_hdf5(path):
        return None
    with open_hdf5(path) as file:
        if (text := stored_array(file, "record")) is None or (views := stored_array(file, "views")) is None:
            return None
        try:
            record = ItemRecord.model_validate_json(text[()] if text.nbytes <= MOST_BYTES else b"")
        except ValidationError:
            raise InputError("its description is damaged") from None
        check_size(*record.rig.shape, *record.rig.camera.size)
        depth, picture = stored_array(file, "depth/MeanDepth"), record.rig.camera.size[::-1]
        if views.shape != (*record.rig.shape, *picture, 3) or depth is None or depth.shape != picture:
            raise InputError("its arrays do not match its cameras")
        return record.field(views[...], depth[...])
